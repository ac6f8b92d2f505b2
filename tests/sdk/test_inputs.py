"""What each kind of input makes of a clip."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from footage import expression, film
from mer_sdk.clips import peak_clip
from mer_sdk.faces.geometry import Pose
from mer_sdk.faces.moments import Moment, Reel
from mer_sdk.faces.patch import Patch
from mer_sdk.faces.yunet import load_detector
from mer_sdk.features import Clip, FlowSpec, FramesSpec, MotionSpec, Needs, PhotoSpec
from mer_sdk.frames import Frame
from mer_sdk.motion import Magnification

BROWS = (..., slice(2, 12), slice(8, 56))


def cut(label, **known):
    pictures = film(expression(label, 0.3, seconds=0.5), seconds=1.2, sway=0.004)
    frames = (Frame.of(index, index / 30, picture) for index, picture in enumerate(pictures))
    return peak_clip(frames, load_detector(), Needs(between=True, colour=True), **known)


@pytest.fixture(scope="module")
def clip():
    return cut("surprise")


def made(spec, clip):
    tensor = spec.tensor(spec.crops(clip))
    assert (tensor.shape, tensor.dtype) == (spec.shape, np.float32)
    return tensor


def test_a_clip_is_trimmed_to_its_movement_unless_it_is_marked(clip):
    def numbers(clip):
        return clip.onset.frame, clip.apex.frame, clip.offset.frame

    assert numbers(clip) == pytest.approx((9, 15, 24), abs=2)
    assert numbers(cut("surprise", onset=3, apex=14, offset=30)) == (3, 14, 30)


def test_stacked_flow_rises_and_returns_and_adds_up(clip):
    spec = FlowSpec(size=64, phases=(0, 0.5, 1, 1.5, 2))
    steps = made(spec, clip)[:, 1][BROWS].mean(axis=(1, 2))
    assert np.sign(steps).tolist() == [-1, -1, 1, 1]
    totals = made(spec.model_copy(update={"pairs": "from-first"}), clip)[:, 1][BROWS]
    np.testing.assert_allclose(totals.mean(axis=(1, 2)), steps.cumsum(), atol=0.15)


def test_frames_are_rgb_and_magnified_if_asked(clip):
    spec = FramesSpec(size=64, phases=(0, 1))
    plain = made(spec, clip)
    assert plain[:, 0].mean() > plain[:, 2].mean() + 20, "skin is redder than it is blue"
    magnified = made(spec.model_copy(update={"magnification": Magnification()}), clip)
    np.testing.assert_array_equal(magnified[0], plain[0])
    changes = [np.abs(frames[1] - frames[0])[BROWS].mean() for frames in (magnified, plain)]
    assert 2.5 < changes[0] / changes[1] < 4
    assert made(FramesSpec(size=32, colour=False), clip).shape == (1, 1, 32, 32)


def test_a_talking_mouth_is_shown_at_rest():
    smile, spec = cut("positive"), FramesSpec(size=64, phases=(0, 1))
    moving, stilled = (made(spec, c) for c in (smile, replace(smile, brows_only=True)))
    assert np.abs(moving[1] - moving[0])[:, 36:].max() > 10
    np.testing.assert_array_equal(stilled[1, :, 36:], stilled[0, :, 36:])


@pytest.mark.parametrize("illumination", ["both", "equalise", "stretch"])
def test_illumination_normalisation_undoes_a_dim_exposure(clip, illumination):
    patch = clip.apex.patch
    dim = replace(patch, colour=patch.colour // 3 + 10)
    spec = PhotoSpec(size=64, illumination=illumination)
    bright, dark = (made(spec, Clip.of_pair(each, each)) for each in (patch, dim))
    assert np.abs(bright - dark).mean() < 4
    raw = made(PhotoSpec(size=64, illumination="none"), Clip.of_pair(dim, dim))
    assert np.abs(bright - raw).mean() > 40


def test_a_model_is_given_only_what_its_inputs_need():
    assert Needs.of({"a": MotionSpec()}) == Needs(movement=True, between=False, colour=False)
    assert Needs.of({"a": FramesSpec(colour=False)}) == Needs(between=True)
    assert Needs.of({"a": PhotoSpec()}) == Needs(movement=False, colour=True)


@pytest.mark.parametrize("phases", [(), (1,), (1, 0.5), (0, 2.5), (0, float("nan"))])
def test_flow_needs_phases_that_ascend_within_the_movement(phases):
    with pytest.raises(ValidationError):
        FlowSpec(phases=phases)


@given(st.floats(10, 400), st.complex_numbers(max_magnitude=700))
def test_a_patchs_colour_lies_on_its_grey(eye_px, origin):
    grey = np.random.default_rng(0).integers(0, 256, (501, 643), np.uint8)
    patch = Patch.cut(grey, Pose(eye_px, origin)).with_colour(np.dstack([grey] * 3))
    np.testing.assert_allclose(patch.colour[..., 1], patch.pixels, atol=1)


@given(st.floats(10, 1000))
def test_a_reel_is_bounded_and_still_spans_the_longest_event(fps):
    reel = Reel()
    for index in range(round(6 * fps)):
        reel.append(Moment(index / fps, index, None))
    times = [moment.time_s for moment in reel.moments()]
    assert len(times) <= 165
    assert times == sorted(times)
    assert times[-1] - times[0] > 4.2
