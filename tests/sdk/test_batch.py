"""`mer recognize --out`, and the Batch behind it."""

import json
import resource
import shutil
import signal
import subprocess
import time
from contextlib import closing
from dataclasses import asdict

import cv2
import numpy as np
import pandas as pd
import pympi
import pytest

from cluster import ray_cluster
from footage import SAMPLE, mer
from mer_sdk import Config
from mer_sdk.batch import Batch
from mer_sdk.errors import InputError
from mer_sdk.frames import read_frames
from recordings import HOSTILE, MER, encode, remux


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    """The sample's first two seconds, which hold one event."""
    return remux(tmp_path_factory.mktemp("short") / "short.mp4", seconds=2)


@pytest.fixture
def here(tmp_path, monkeypatch, short):
    """A current folder with in/a.mp4 and in/b.mp4."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    for name in ("a.mp4", "b.mp4"):
        shutil.copy(short, tmp_path / "in" / name)
    return tmp_path


def run(*sources, out="out", **options):
    return list(Batch(sources, out, device="cpu", **options).run())


def sources_of_events(out="out"):
    return list(pd.read_csv(f"{out}/events.csv").source)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_mixed_folder_gives_tables_and_one_bad_file_does_not_stop_it(recognizer, here, short):
    (here / "in/deep/er").mkdir(parents=True)
    shutil.copy(short, here / "in/deep/er/a.mp4")
    shutil.copy(short, here / "in/caf\udce9.MOV")
    (here / "in/deep/loop").symlink_to(here / "in")
    cut = remux(here / "in/cut.mkv")
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 3])
    for litter in ("bad.mp4", "._a.mp4", "notes.txt", "a.jpg", "b.jpg"):
        (here / "in" / litter).write_text("no video")

    done = mer("recognize", "in", here / "in/a.mp4", "--out", "in/out", "--jobs", 2)
    assert (done.returncode, done.stdout) == (1, "")
    assert "mer: in/bad.mp4: not a video" in done.stderr
    summary = pd.read_csv("in/out/summary.csv", index_col="source")
    assert summary.status.to_dict() == {
        "in/a.mp4": "done",
        "in/b.mp4": "done",
        "in/bad.mp4": "failed",
        r"in/caf\udce9.MOV": "done",
        "in/cut.mkv": "partial",
        "in/deep/er/a.mp4": "done",
    }
    assert summary.loc["in/a.mp4", ["events", "frames", "faces"]].tolist() == [1, 62, 1]
    assert sources_of_events("in/out") == list(summary.index.drop("in/bad.mp4"))
    (lines,) = here.glob("in/out/sources/b.mp4-*/events.jsonl")
    (alone,) = recognizer.recognize(short)
    assert json.loads(lines.read_text()) == {"source": "in/b.mp4", **asdict(alone)}
    # No picture is saved unasked.
    suffixes = {path.suffix for path in here.glob("in/out/sources/*/*")}
    assert suffixes == {".jsonl", ".eaf", ".vtt", ".json"}
    assert not [*here.glob("in/out/**/scene.json")]

    again = Batch(["in"], "in/out")
    assert (len(again.sources), len(again.done)) == (6, 4)  # not the failed one, nor the partial


def test_a_hostile_name_stays_text(here, short):
    shutil.copy(short, HOSTILE)
    run(HOSTILE)
    assert sources_of_events() == list(pd.read_csv("out/summary.csv").source) == [f"'{HOSTILE}"]
    (path,) = here.glob("out/sources/*/events.eaf")
    document = pympi.Elan.Eaf(path, suppress_version_warning=True)
    ((onset, offset, label),) = document.get_annotation_data_for_tier("face 0")
    assert ((onset, offset), label) == (pytest.approx((1000, 1333), abs=70), "surprise")
    assert document.get_properties() == [("source", str(here / HOSTILE))]
    assert document.get_linked_files()[0]["MEDIA_URL"] == (here / HOSTILE).as_uri()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_with_nothing_lost_or_doubled(here, stop):
    shutil.copy(SAMPLE, "in/b.mp4")
    with subprocess.Popen([MER, "recognize", "in", "--out", "out", "--video"]) as process:
        while process.poll() is None and not [*here.glob("out/sources/b*/.*/annotated.mp4")]:
            time.sleep(0.005)
        process.send_signal(stop)
    assert process.returncode in (-stop, 130)
    if stop == signal.SIGINT:
        assert sources_of_events() == ["in/a.mp4"]

    batch = Batch(["in"], "out", device="cpu")
    assert [result.source for result in batch.done] == ["in/a.mp4"]
    list(batch.run())
    assert sources_of_events() == ["in/a.mp4"] + ["in/b.mp4"] * 4
    assert {path.name for path in here.glob("out/**/.*")} <= {".mer-results", ".lock"}


def test_two_runs_on_one_folder_are_kept_apart(here):
    other = Batch(["in/b.mp4"], "out", config=Config(sensitivity=2))
    with closing(Batch(["in"], "out", device="cpu").run()) as first:
        next(first)
        second = mer("recognize", "in", "--out", "out")
    assert (second.returncode, second.stderr.count("\n")) == (1, 1)
    assert "out is in use by another run" in second.stderr
    with pytest.raises(InputError, match=r"made with sensitivity 1\.0"):
        list(other.run())
    assert sources_of_events() == ["in/a.mp4"]


def test_a_full_disk_is_one_line_and_leaves_the_earlier_results_whole(here):
    run("in")
    before = contents(here / "out")
    limit = 1000  # bytes a file, which fails a write as a full disk does
    done = mer(
        *("recognize", "in", "--out", "out", "--video"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert "File too large" in line
    assert contents(here / "out") == before


def test_results_of_other_settings_are_never_overwritten(here):
    (here / "frames").mkdir()
    for name in ("1.png", "2.png"):
        cv2.imwrite(f"frames/{name}", np.zeros((8, 8), np.uint8))
    assert "--fps" in run("frames")[0].problem
    assert [result.status for result in run("in/a.mp4", "frames", fps=30)] == ["done", "done"]
    before = contents(here / "out")
    with pytest.raises(InputError, match=r"made with sensitivity 1\.0, not 2"):
        run("in/b.mp4", config=Config(sensitivity=2))
    with pytest.raises(InputError, match=r"made with fps 30\.0, not 60"):
        run("frames", fps=60)
    assert contents(here / "out") == before


def test_someone_elses_files_and_newer_formats_are_refused(here):
    (here / "events.csv").write_text("mine")
    with pytest.raises(InputError, match=r"events\.csv was not made by mer"):
        run("in", out=".")
    shutil.copytree("in", "project/sources")
    with pytest.raises(InputError, match=r"sources/[ab]\.mp4 was not made by mer"):
        run("project", out="project")
    run("in/a.mp4", report=True)
    (stored,) = here.glob("out/sources/*/result.json")
    stored.with_name("scene.json").write_text("{")
    with pytest.raises(InputError, match=r"scene\.json is damaged"):
        run("in/a.mp4")
    for text, cause in [('{"format": 2}', "has format 2"), ("{", "is damaged")]:
        stored.write_text(text)
        with pytest.raises(InputError, match=cause):
            run("in")


def test_later_runs_add_to_the_tables_and_redo_only_what_changed(here):
    run("in/a.mp4", video=True)
    run("in/b.mp4")
    assert sources_of_events() == ["in/a.mp4", "in/b.mp4"]
    shutil.copy(SAMPLE, "in/a.mp4")
    (here / "in/b.mp4").unlink()
    assert [result.status for result in run("in/a.mp4", "in/b.mp4")] == ["done", "failed"]
    assert sources_of_events() == ["in/a.mp4"] * 4 + ["in/b.mp4"]
    assert list(pd.read_csv("out/summary.csv").status) == ["done", "failed"]
    assert not [*here.glob("out/**/annotated.mp4")]  # it showed the file as it was


def test_a_moved_project_is_not_doubled_and_a_namesake_is_not_mistaken(here, monkeypatch):
    run("in")
    (here / "moved").mkdir()
    for name in ("in", "out"):
        (here / name).rename(here / "moved" / name)
    monkeypatch.chdir(here / "moved")
    assert len(Batch(["in"], "out").done) == 2

    run("in/a.mp4", out=here / "shared")
    shutil.copytree("in", here / "in")
    monkeypatch.chdir(here)
    run("in/a.mp4", out="shared")
    assert sources_of_events("shared") == [str(here / "in/a.mp4"), "in/a.mp4"]


def test_a_namesake_does_not_replace_a_recording_that_has_been_put_away(here, monkeypatch):
    monkeypatch.chdir(here / "in")
    run("a.mp4", out=here / "out")
    (here / "in/a.mp4").unlink()
    monkeypatch.chdir(here)
    remux("a.mp4", seconds=2.5)
    run("a.mp4")
    assert sources_of_events() == [str(here / "a.mp4"), "a.mp4"]


@pytest.mark.parametrize("copy", [shutil.copy, shutil.copy2])
def test_a_copied_project_is_not_doubled(here, monkeypatch, copy):
    run(here / "in/a.mp4")
    for name in ("in", "out"):
        shutil.copytree(here / name, here / "copy" / name, copy_function=copy)
    monkeypatch.chdir(here / "copy")
    run("in/a.mp4")
    assert sources_of_events("out") == [str(here / "in/a.mp4")]


def test_the_annotated_copy_keeps_the_times_and_captions_the_event(here):
    encode(here / "in/wall.avi", np.zeros((3, 31, 45, 3), np.uint8), "png")
    run("in/a.mp4", "in/wall.avi", video=True)
    face, wall = (list(read_frames(path)) for path in sorted(here.glob("out/sources/*/*.mp4")))
    times = [frame.time_s for frame in read_frames("in/a.mp4")]
    assert [frame.time_s for frame in face] == pytest.approx(times, abs=1e-4)
    assert len(wall) == 3
    caption = np.s_[600:620, 130:290]  # dark once the event has begun, at frame 30
    assert np.median(face[29].grey[caption]) > 2 * np.median(face[30].grey[caption])


def test_a_cluster_gives_what_one_process_gives(here, tmp_path_factory):
    with ray_cluster(tmp_path_factory.mktemp("home")) as address:
        done = mer("recognize", "in", "--out", "far", "--ray", address)
    assert done.returncode == 0, done.stderr
    run("in")
    assert (here / "far/events.csv").read_text() == (here / "out/events.csv").read_text()
