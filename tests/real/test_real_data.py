"""Real footage and real maps. Each bound is a release target, below the figure in the docs."""

from importlib.util import find_spec
from itertools import pairwise

import cv2
import numpy as np
import pytest

from footage import SAMPLE, watch
from mer_sdk import Config, Recognizer
from mer_sdk.frames import read_frames
from mer_sdk.motion import optical_flow
from mer_trainer.evaluation.recognition import classify_samples, score_predictions
from mer_trainer.evaluation.spotting import score_spotting


def portraits(data, kind):
    return [cv2.imread(str(path)) for path in sorted((data / "portraits" / kind).iterdir())[:30]]


def test_probes(recognizer, data):
    scores = score_spotting(recognizer, data / "probes")["all"]
    assert scores["f1"].value >= 0.88
    assert scores["label_accuracy"].value >= 0.9


def test_real_maps(recognizer, data):
    results = classify_samples(recognizer, data / "megc2019-flows", "dev")
    assert score_predictions(results)["uf1"].value >= 0.7


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("d9.mp4", {11: "positive", 15.7: "surprise", 17: "surprise"}),
        (
            "d19.mp4",
            {0.5: "positive", 3: "positive", 4: "negative", 5.6: "positive", 8: "positive"},
        ),
    ],
)
def test_posed_smiles_and_brow_raises(recognizer, data, name, expected):
    events = list(recognizer.recognize(data / "videos" / name))
    assert {event.face_id for event in events} == {0}
    for time_s, label in expected.items():
        assert label in [event.label for event in events if event.onset_s < time_s < event.offset_s]


@pytest.mark.parametrize(
    ("name", "faces"), [("no_face.mp4", 0), ("no.mkv", 1), ("two_faces.mp4", 2)]
)
def test_faces_are_counted(recognizer, data, name, faces):
    stream = recognizer.stream()
    list(stream.read(data / "videos" / name))
    assert stream.summary.faces == faces


def test_cuts_between_people_posed_alike_never_pass_an_id_on(recognizer, data):
    frames = [picture for picture in portraits(data, "neutral") for _ in range(12)]
    events, ids, _ = watch(recognizer, frames)
    assert all(earlier < later for earlier, later in pairwise(ids[11::12]))
    assert events == []


def test_real_smiles(recognizer, data):
    pairs = zip(portraits(data, "neutral"), portraits(data, "smiling"), strict=True)
    assert np.mean([recognizer.classify_pair(*pair).label == "positive" for pair in pairs]) >= 0.9


@pytest.mark.parametrize("scene", ["Dimetrodon", "RubberWhale"])
def test_middlebury(data, scene):
    folder = data / "middlebury" / scene
    frames = (cv2.imread(str(folder / f"frame{n}.png"), cv2.IMREAD_GRAYSCALE) for n in (10, 11))
    truth = cv2.readOpticalFlow(str(folder / "flow10.flo"))
    known = np.abs(truth).max(axis=2) < 1e8
    assert np.linalg.norm((optical_flow(*frames) - truth)[known], axis=1).mean() < 0.2


@pytest.mark.skipif(not find_spec("yuface"), reason="this platform has only one source of YuNet")
def test_both_sources_of_yunet_frame_the_face_alike(recognizer, data):
    config = Config(face_model=data / "yunet" / "face_detection_yunet_2023mar.onnx")
    with Recognizer(device="cpu", config=config) as from_file:
        for ours, theirs in zip(
            recognizer.recognize(SAMPLE), from_file.recognize(SAMPLE), strict=True
        ):
            assert ours.label == theirs.label
            assert vars(ours.box) == pytest.approx(vars(theirs.box), abs=0.04 * ours.box.width)


@pytest.mark.parametrize("name", ["quiet_d9_eyes.mp4", "quiet_d9_nods.mp4", "quiet_s18.mp4"])
def test_real_blinks_nods_and_stillness_get_no_label(recognizer, data, name):
    frames = [frame.grey.copy() for frame in read_frames(data / "probes" / name)]
    labels = [recognizer.classify_pair(*pair).label for pair in pairwise(frames[::8])]
    assert labels.count(None) >= 0.9 * len(labels)
