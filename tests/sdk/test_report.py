"""The report, in a real browser."""

import base64
import shutil

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from footage import SAMPLE
from mer_sdk import Box, Face, Summary
from mer_sdk.batch import Batch
from mer_sdk.frames import read_frames
from mer_sdk.outputs.report.page import Section, write_report
from mer_sdk.outputs.report.timeline import summarise
from recordings import HOSTILE, encode, event

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """A page that must raise no error, and fetch nothing but itself."""
    expect.set_options(timeout=60_000)
    page, trouble = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda sent: sent.url.endswith("report.html") or trouble.append(sent.url))
    yield page
    page.close()
    assert trouble == []


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    shutil.copy(SAMPLE, folder / HOSTILE)
    face = next(read_frames(SAMPLE)).colour
    encode(folder / "late.mp4", [np.zeros_like(face)] * 30 + [face] * 30)
    (folder / "z<i>.mp4").touch()
    list(Batch([folder], folder / "out", device="cpu", report=True).run())
    return (folder / "out" / "report.html").as_uri()


def test_filters_narrow_the_events_and_a_click_shows_one(page, report):
    page.goto(report)
    rows, marks = page.locator(".events tbody tr:visible"), page.locator(".lane button:visible")
    expect(rows).to_have_count(4)
    page.get_by_label("positive").click()
    expect(rows).to_contain_text(["surprise", "negative"])
    expect(marks).to_have_count(2)

    marks.last.click()
    expect(page.locator("#details h3")).to_contain_text("micro negative")
    expect(page.locator("#details")).to_contain_text("AU4 brows lowered")
    for picture in page.locator("#details img").all():
        expect(picture).to_have_js_property("naturalWidth", 192)
    page.keyboard.press("ArrowUp")
    expect(page.locator("#details h3")).to_contain_text("micro surprise")

    page.get_by_label("positive").click()
    page.get_by_label("micro").click()
    expect(rows).to_contain_text(["macro"])
    page.get_by_label("Confidence from").fill("1")
    expect(page.locator("#shown")).to_have_text("0 of 4 events")


def test_the_arrows_lie_on_what_moved_and_the_two_pictures_differ_there(page, report):
    page.goto(report)
    page.locator(".events tbody tr", has_text="surprise").click()
    arrows = page.locator(".flow path").evaluate("path => (b => [b.y, b.height])(path.getBBox())")
    assert arrows[1] > 20
    assert sum(arrows) < 96
    onset, apex = (decoded(image) for image in page.locator(".flicker img").all())
    change = cv2.absdiff(onset, apex)
    assert change[30:70].mean() > 1.5 * change[110:150].mean()


def decoded(image):
    data = base64.b64decode(image.get_attribute("src").partition(",")[2])
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)


def test_names_stay_text_and_lost_time_is_shown(page, report):
    page.goto(report)
    expect(page.locator("h2")).to_contain_text([HOSTILE, "late.mp4", "z<i>.mp4"])
    expect(page.locator("h2 *")).to_have_count(0)
    expect(page.locator(".problem")).to_contain_text("not a video")
    lost = page.locator(".unusable", has_text="no face")
    share = lost.evaluate("stretch => parseFloat(stretch.style.width)")
    assert 50 < share < 65


def test_an_hour_stays_small_and_its_last_event_can_be_reached(page, tmp_path):
    box, motion = Box(x=0, y=0, width=1, height=1), np.random.default_rng(0).random(108_000) / 50
    sightings = [
        (index / 30, (Face(face_id=0, box=box, motion=value, hindrance=None),))
        for index, value in enumerate(motion.tolist())
    ]
    events = [event(3.6 * number, label="<script>") for number in range(1000)]
    counts = {"frames": 108_000, "faces": 1, "dropped_frames": 0, "retimed_frames": 0}
    summary = Summary(seconds=3600, usable_s=3600, unusable_s={}, **counts)
    scene = {"timeline": summarise(sightings), "pictures": [None] * len(events)}
    with (tmp_path / "report.html").open("w", encoding="utf-8") as file:
        write_report(file, [Section("hour.mp4", None, summary, events, scene)], ["<script>"])
    assert (tmp_path / "report.html").stat().st_size < 2_000_000

    page.goto((tmp_path / "report.html").as_uri())
    page.get_by_label("Zoom").fill("1")
    page.locator(".events tbody tr").last.click()
    expect(page.locator("#details")).to_contain_text("00:59:56.400")
    expect(page.locator("#details h3")).to_have_text("micro <script> 0.90")
    expect(page.locator(".lane button.chosen")).to_be_in_viewport()
    assert page.locator(".lane button.chosen").bounding_box()["width"] > 15
