"""faces="fan" against the real face-alignment library, but never with its trained weights."""

import sys
from urllib.error import URLError

import cv2
import numpy as np
import pytest

from footage import expression, film, watch
from mer_sdk import Config, Recognizer
from mer_sdk.errors import SetupError
from mer_sdk.faces.fan import Fan
from mer_sdk.faces.yunet import load_detector

face_alignment = pytest.importorskip("face_alignment", reason="needs the extra 'fan'")
torch = pytest.importorskip("torch")

# Which of the 68 points go with each of our five, by the 300-W numbering counted from 0.
POINTS = (range(36, 42), range(42, 48), [30], [48], [54])


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    def refuse(*arguments, **options):
        raise URLError("offline")

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(face_alignment.utils, "download_url_to_file", refuse)


@pytest.fixture
def sighted(monkeypatch):
    """The network replaced by one whose heat maps peak where YuNet sees the landmarks.

    Cropping for it and reading its maps are still the library's.
    """
    detector, (rows, columns) = load_detector(), np.mgrid[:64, :64]

    def network(batch):
        crop = (255 * batch[0, 0].numpy()).astype(np.uint8)
        found, maps = detector.detect(cv2.resize(crop, (128, 128))), np.zeros((1, 68, 64, 64))
        for numbers, at in zip(POINTS, found[0].landmarks, strict=True):
            maps[0, numbers] = np.exp(-(abs(columns + 1j * rows - (at - 0.5) / 2) ** 2) / 4)
        return torch.from_numpy(maps)

    monkeypatch.setattr(face_alignment.FaceAlignment, "_load_native", lambda *_: network)


def test_the_real_network_runs_with_weights_from_torchs_cache(tmp_path):
    file = tmp_path / "hub/checkpoints" / face_alignment.api.models_urls["2DFAN-4"].split("/")[-1]
    file.parent.mkdir(parents=True)
    torch.manual_seed(0)
    torch.save(face_alignment.models.FAN(4).state_dict(), file)
    grey = cv2.cvtColor(film(seconds=0.04)[0], cv2.COLOR_BGR2GRAY)
    ((found,), (rough,)) = Fan(load_detector()).detect(grey), load_detector().detect(grey)
    assert found.score == rough.score
    assert np.isfinite(found.landmarks).all()
    assert not np.allclose(found.landmarks, rough.landmarks, atol=5)  # untrained, and used


@pytest.mark.parametrize("degrees", [0, 20])
def test_its_points_come_back_in_the_frames_pixels(sighted, degrees):
    grey = cv2.cvtColor(film(seconds=0.04)[0], cv2.COLOR_BGR2GRAY)
    matrix, (upright,) = (
        cv2.getRotationMatrix2D((200, 150), degrees, 0.7),
        load_detector().detect(grey),
    )
    expected = [1, 1j] @ matrix @ [upright.landmarks.real, upright.landmarks.imag, np.ones(5)]
    (found,) = Fan(load_detector()).detect(cv2.warpAffine(grey, matrix, (400, 300)))
    assert abs(found.landmarks - expected).mean() < 0.15 * abs(expected[1] - expected[0])


def test_a_stream_finds_its_event_with_them(sighted):
    with Recognizer(device="cpu", config=Config(faces="fan")) as recognizer:
        events, _, _ = watch(recognizer, film(expression("surprise", 0.6), seconds=1.4))
    assert [event.label for event in events] == ["surprise"]


def test_missing_weights_or_a_missing_extra_are_named(monkeypatch):
    with pytest.raises(SetupError, match="cannot fetch or load FAN's weights"):
        Recognizer(device="cpu", config=Config(faces="fan"))
    monkeypatch.setitem(sys.modules, "face_alignment", None)
    with pytest.raises(SetupError, match=r"pip install '\.\[fan\]'"):
        Recognizer(device="cpu", config=Config(faces="fan"))
