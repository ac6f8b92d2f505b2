import tracemalloc

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from footage import UNITS, expression, film, watch
from mer_sdk import Config, Recognizer
from mer_sdk.faces.geometry import depth
from mer_sdk.types import interval_overlap
from mer_trainer.synthesis import distractions, disturbances
from mer_trainer.synthesis.clips import SHOT, Action


def overlap(event, action):
    return interval_overlap((event.onset_s, event.offset_s), (action.onset_s, action.offset_s))


@settings(max_examples=10)
@given(
    label=st.sampled_from(list(UNITS)),
    seconds=st.floats(0.2, 0.42),
    amplitude=st.floats(0.035, 0.07),
    easing=st.floats(0.6, 1.5),
    seed=st.integers(0, 99),
)
def test_a_brief_expression_of_any_shape_is_one_prompt_event(
    recognizer, label, seconds, amplitude, easing, seed
):
    action = expression(label, 0.7, seconds=seconds, amplitude=amplitude, easing=easing)
    (event,), _, _ = watch(recognizer, film(action, seconds=1.6, seed=seed))
    assert (event.label, event.kind, event.truncated) == (label, "micro", False)
    assert overlap(event, action) >= 0.5
    assert event.apex_s == pytest.approx(action.apex_s, abs=0.07)
    assert event.onset_frame < event.apex_frame < event.offset_frame
    assert event.apex_frame / 30 == pytest.approx(event.apex_s)
    assert 0 <= event.emitted_s - event.offset_s <= 0.3
    assert sum(event.scores.values()) == pytest.approx(1)


@pytest.mark.parametrize(("fps", "seconds"), [(15, 0.4), (60, 0.12), (120, 0.06), (240, 0.04)])
def test_the_briefest_event_that_a_frame_rate_allows(recognizer, fps, seconds):
    action = expression("surprise", 0.6, seconds=seconds)
    (event,), _, _ = watch(recognizer, film(action, seconds=1.4, fps=fps), fps)
    assert event.label == "surprise"
    assert overlap(event, action) >= 0.5


def test_a_face_with_forty_pixels_between_the_pupils(recognizer):
    frames = disturbances.disturb(film(expression("positive", 0.8)), 30, disturbances.shrink_to(40))
    assert [event.label for event in watch(recognizer, frames)[0]] == ["positive"]


def test_a_brief_movement_on_top_of_a_held_one(recognizer):
    held = expression("positive", 0.5, seconds=0.7, hold_s=2, amplitude=0.1)
    brief = expression("surprise", 1.7)
    (first, second), _, _ = watch(recognizer, film(held, brief, seconds=3.8))
    assert (first.kind, first.label) == ("micro", "surprise")
    assert (second.kind, second.label, second.truncated) == ("macro", "positive", False)
    assert min(overlap(first, brief), overlap(second, held)) > 0.7


@pytest.mark.parametrize(("seconds", "offset_s"), [(2, 2), (7, 4.5)])
def test_a_long_hold_is_cut_off_once_and_its_release_is_no_event(recognizer, seconds, offset_s):
    held = expression("positive", 0.5, seconds=0.7, hold_s=5, amplitude=0.12)
    (event,), _, _ = watch(recognizer, film(held, seconds=seconds))
    assert (event.label, event.truncated) == ("positive", True)
    assert event.offset_s == pytest.approx(offset_s, abs=0.15)


@pytest.mark.parametrize(
    "effect",
    [
        disturbances.shake,
        disturbances.flicker,
        disturbances.exposure_steps,
        disturbances.dim_light,
    ],
)
def test_a_disturbance_neither_makes_an_event_nor_hides_one(recognizer, effect):
    action = expression("surprise", 2.2)
    frames = disturbances.disturb(film(action, seconds=3), 30, effect(np.random.default_rng(0)))
    (event,), ids, _ = watch(recognizer, frames)
    assert overlap(event, action) >= 0.5
    assert ids[-1] == [0]


def test_blinks_glances_and_a_wandering_head_are_no_events(recognizer):
    rng = np.random.default_rng(0)
    blink, glance = distractions.draw_blink(rng), distractions.draw_glance(rng)
    actions = [
        Action(pulls=blink, amplitude=0.12, onset_s=0.8, apex_s=0.9, offset_s=1.1),
        Action(pulls=glance, amplitude=0.06, onset_s=2, apex_s=2.1, hold_s=0.2, offset_s=2.4),
    ]
    assert watch(recognizer, film(*actions, seconds=4, sway=0.04))[0] == []


def test_a_brief_movement_is_found_while_the_head_nods(recognizer):
    grid, action = SHOT.points(), expression("surprise", 2.6, amplitude=0.03)
    rows, columns = np.indices(grid.shape, np.float32)
    pitch = (1 + 0.8 * depth(grid)) / abs(SHOT.to_face.scale)  # the nose goes farthest
    frames = [
        cv2.remap(frame, columns, rows - float(0.2 * np.sin(index / 6)) * pitch, cv2.INTER_LINEAR)
        for index, frame in enumerate(film(action, seconds=3.5, sway=0))
    ]
    (event,), _, _ = watch(recognizer, frames)
    assert overlap(event, action) >= 0.5


def test_a_passing_hand_is_no_event(recognizer):
    hand = disturbances.passing_hand(np.random.default_rng(1), 1, 3)
    assert watch(recognizer, disturbances.disturb(film(seconds=4), 30, hand))[0] == []


@pytest.mark.parametrize("onset_s", [1.5, 2.4, 3.3])
def test_speech_is_set_aside_but_a_brow_flash_in_it_is_found(recognizer, onset_s):
    rng = np.random.default_rng(0)
    syllables = [
        Action(
            pulls=distractions.draw_syllable(rng),
            amplitude=rng.uniform(0.04, 0.1),
            onset_s=start,
            apex_s=start + 0.11,
            offset_s=start + 0.25,
        )
        for start in np.arange(0.3, 4.5, 0.23)
    ]
    flash = expression("surprise", onset_s, amplitude=0.035)
    (event,), _, summary = watch(recognizer, film(*syllables, flash, seconds=4.5))
    assert event.label == "surprise"
    assert overlap(event, flash) >= 0.5
    assert summary.unusable_s["speech"] > 3


def test_sensitivity_decides_whether_a_faint_movement_counts():
    frames = film(expression("surprise", 1.2, amplitude=0.018))
    found = {}
    for sensitivity in (0.25, 2):
        with Recognizer(device="cpu", config=Config(sensitivity=sensitivity)) as recognizer:
            found[sensitivity] = [event.label for event in watch(recognizer, frames)[0]]
    assert found == {0.25: [], 2: ["surprise"]}


def test_memory_does_not_grow_with_the_length_of_a_stream(recognizer):
    frames = film(expression("positive", 0.8))
    frames += frames[::-1]
    stream, held = recognizer.stream(), []
    tracemalloc.start()
    for lap in range(7):
        for index, frame in enumerate(frames):
            stream.push(frame, (lap * len(frames) + index) / 30)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] < 1.05 * held[3]
