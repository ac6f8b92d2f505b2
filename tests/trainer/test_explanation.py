import cv2
import numpy as np
import pytest

from footage import SAMPLE, expression, film, mer
from mer_sdk.errors import InputError
from mer_trainer.explanation.cam import explain
from mer_trainer.explanation.movement import Movement
from mer_trainer.pretrained import Trained

# Rows of the 14 x 14 tokens.
BROWS, MOUTH = slice(0, 4), slice(7, 13)


@pytest.fixture(scope="module")
def model():
    trained = Trained.load()
    return trained.network, trained.inputs["motion"]


def pictures(folder, *labels):
    frames = film(*(expression(label, 0) for label in labels), seconds=5 / 30)
    paths = folder / "onset.png", folder / "apex.png"
    for path, frame in zip(paths, (frames[0], frames[-1]), strict=True):
        cv2.imwrite(str(path), frame)
    return paths


def share(explanation, rows):
    return explanation.heat[rows].sum() / explanation.heat.sum()


@pytest.mark.parametrize(
    ("label", "rows"), [("surprise", BROWS), ("negative", BROWS), ("positive", MOUTH)]
)
def test_the_heat_lies_on_the_planted_movement(model, tmp_path, label, rows):
    network, spec = model
    explanation = explain(network, Movement.of_pictures(*pictures(tmp_path, label), spec).motion)
    assert explanation.label == label
    assert share(explanation, rows) > 0.6


def test_of_two_movements_the_heat_picks_the_labels_own(model, tmp_path):
    network, spec = model
    motion = Movement.of_pictures(*pictures(tmp_path, "surprise", "positive"), spec).motion
    surprise, positive = (explain(network, motion, label) for label in ("surprise", "positive"))
    assert share(surprise, BROWS) > 2 * share(positive, BROWS)
    assert share(positive, MOUTH) > 1.3 * share(surprise, MOUTH)
    with pytest.raises(InputError, match="choose negative, positive, surprise"):
        explain(network, motion, "joy")


def test_a_ready_map_is_explained_like_its_clip(model, tmp_path):
    network, spec = model
    motion = Movement.of_file(SAMPLE, spec, onset=28, offset=42).motion
    planes = [cv2.normalize(plane, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U) for plane in motion]
    coarse = cv2.resize(np.dstack(planes[::-1]), (28, 28), interpolation=cv2.INTER_AREA)
    cv2.imwrite(str(tmp_path / "map.png"), coarse)
    of_clip = explain(network, motion)
    of_map = explain(network, Movement.of_file(tmp_path / "map.png", spec).motion)
    assert of_map.label == of_clip.label == "surprise"
    np.testing.assert_allclose(of_map.heat, of_clip.heat, atol=0.15)


def test_stillness_noise_and_a_lone_photograph_are_refused(model, tmp_path):
    _, spec = model
    onset, _ = pictures(tmp_path, "positive")
    with pytest.raises(InputError, match="nothing moves"):
        Movement.of_pictures(onset, onset, spec)
    with pytest.raises(InputError, match="a photograph"):
        Movement.of_file(onset, spec)
    np.save(tmp_path / "noise.npy", np.random.default_rng(0).normal(size=(1, 3, 28, 28)))
    with pytest.raises(InputError, match="nothing moves"):
        Movement.of_file(tmp_path / "noise.npy", spec, row=0)


def test_the_command_draws_the_heat_beside_the_flow(tmp_path):
    onset, apex = pictures(tmp_path, "positive")
    done = mer("explain", onset, apex, "--out", tmp_path / "why.png")
    assert done.stdout.startswith("positive"), done.stderr

    picture = cv2.imread(str(tmp_path / "why.png")).astype(int)
    height, width, _ = picture.shape
    blue, green, red = np.moveaxis(picture[:, : int(0.88 * width)], 2, 0)  # without the colour bar
    hot, arrows = np.argwhere(red > green + 50), np.argwhere((green > blue + 200) & (red == green))
    assert hot[:, 0].mean() > height / 2
    assert arrows[:, 1].mean() < width / 2 < hot[:, 1].mean()

    before = apex.read_bytes()
    assert mer("explain", onset, apex, "--out", apex).returncode == 2
    assert apex.read_bytes() == before
