"""What a caller may push, and what is refused."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from footage import expression, film, watch
from mer_sdk import Config
from mer_sdk.errors import InputError
from mer_sdk.frames import Frame

BLANK = np.zeros((9, 9), np.uint8)
LAYOUTS = {
    "grey": (lambda bgr: cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), False),
    "grey with an axis": (lambda bgr: cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)[..., None], False),
    "grey by columns": (
        lambda bgr: np.asfortranarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)),
        False,
    ),
    "bgra": (lambda bgr: cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA), False),
    "rgb as a view": (lambda bgr: bgr[..., ::-1], True),
    "rgba": (lambda bgr: cv2.cvtColor(bgr, cv2.COLOR_BGR2RGBA), True),
    "strided": (lambda bgr: bgr.repeat(2, axis=1)[:, ::2], False),
    "read-only": (lambda bgr: np.frombuffer(bgr.tobytes(), np.uint8).reshape(bgr.shape), False),
}


@pytest.fixture(scope="module")
def smile():
    return film(expression("positive", 0.5), seconds=1.3)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_updates(recognizer, smile, layout):
    convert, rgb = LAYOUTS[layout]
    plain, other = recognizer.stream(), recognizer.stream()
    events = []
    for index, picture in enumerate(smile):
        update = plain.push(picture, index / 30)
        assert other.push(convert(picture), index / 30, rgb=rgb) == update
        events += update.events
    assert [event.label for event in events] == ["positive"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_its_colour_back(smile, layout):
    convert, rgb = LAYOUTS[layout]
    frame = Frame.of(0, 0, convert(smile[0]), rgb=rgb)
    expected = np.dstack([frame.grey] * 3) if "grey" in layout else smile[0]
    assert np.array_equal(frame.colour, expected)


@pytest.mark.parametrize("dtype", [np.uint16, np.float32, np.float64, np.int64, bool])
def test_other_depths_are_refused_with_the_remedy(recognizer, dtype):
    with pytest.raises(InputError, match=f"got {np.dtype(dtype)}: convert it with"):
        recognizer.stream().push(BLANK.astype(dtype), 0)


@pytest.mark.parametrize("time_s", [None, "soon", [1], 1j, 10**400, 0, -1, float("inf")], ids=type)
def test_what_is_no_later_time_is_refused(recognizer, time_s):
    stream = recognizer.stream()
    stream.push(BLANK, 0)
    with pytest.raises(InputError, match="time_s must be"):
        stream.push(BLANK, time_s)
    assert stream.summary.frames == 1


def test_times_in_milliseconds_are_unusable_and_warned_of_once(recognizer, smile, caplog):
    events, _, summary = watch(recognizer, smile, fps=0.03)
    assert (events, summary.usable_s) == ([], 0)
    assert summary.unusable_s == {"frames too far apart": summary.seconds}
    assert ["in seconds?" in message for message in caplog.messages] == [True]


@given(st.lists(st.floats(0.001, 2), max_size=20))
def test_all_time_is_accounted_for(recognizer, steps_s):
    stream, times = recognizer.stream(), np.cumsum([0, *steps_s])
    for time_s in times:
        stream.push(BLANK, time_s)
    steps = np.diff(times)
    lost = stream.summary.unusable_s
    assert lost.get("frames too far apart", 0) == pytest.approx(steps[steps > 0.5].sum())
    assert lost.get("no face", 0) == pytest.approx(steps[steps <= 0.5].sum())


def test_a_faces_motion_peaks_at_the_apex(recognizer, smile):
    stream = recognizer.stream()
    motion = [stream.push(frame, index / 30).faces[0].motion for index, frame in enumerate(smile)]
    assert np.argmax(motion) / 30 == pytest.approx(0.63, abs=0.05)
    assert max(motion) > 4 * max(motion[:14] + motion[28:])


@pytest.mark.parametrize(
    "setting",
    [
        {"threads": 1.5},
        {"threads": True},
        {"max_faces": "8"},
        {"gpu": None},
        {"sensitivity": float("nan")},
        {"emotions": "no"},
        {"face_model": 3},
        {"faces": "dlib"},
    ],
    ids=str,
)
def test_a_setting_of_the_wrong_kind_is_refused(setting):
    with pytest.raises(InputError, match=f"{next(iter(setting))} must be"):
        Config(**setting)
