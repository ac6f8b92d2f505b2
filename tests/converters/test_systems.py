"""DSCEN, attention ResNet-10 and DFFViT, from a corpus to a Recognizer."""

import json
import weakref
from functools import cache

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest

from footage import expression, film, person, watch
from mer_converters.rewrites import engine_graph
from mer_sdk import Config, Recognizer
from mer_sdk.bundle import Bundle
from mer_sdk.errors import InputError, NoFaceError
from mer_sdk.faces.patch import Patch
from mer_trainer.checkpoint import Checkpoint
from mer_trainer.corpora.dataset import Dataset
from mer_trainer.learner import predict
from systems import SMALL, mer_here, train_and_export

VIDEO_MODELS = ["dscen", "attention-resnet10"]


@pytest.fixture(scope="module")
def trained(clips, tmp_path_factory):
    return cache(lambda name: train_and_export(name, clips, tmp_path_factory.mktemp(name)))


def trainers_scores(folder, file, scratch):
    """On a file that is listed with no onset, apex or offset, as `mer classify` gets it."""
    (scratch / "labels.csv").write_text(f"file,subject,label\n{file},someone,positive\n")
    checkpoint = Checkpoint.load(folder / "run")
    data = Dataset.load(scratch, checkpoint.info.recipe.inputs, cache=scratch / "cache")
    scores = predict(checkpoint.network(), data)["scores"][0].tolist()
    return dict(zip(checkpoint.info.vocabulary.labels, scores, strict=True))


def classified(folder, file):
    output = mer_here("classify", file, "--model", folder / "bundle", "--format", "jsonl")
    return json.loads(output)["scores"]


@pytest.mark.parametrize("name", SMALL)
def test_the_sdk_scores_a_clip_as_the_trainer_does(trained, clips, tmp_path, name):
    files = [clips / "clip-00001.mp4", clips / "clip-00005.mp4"]
    scores = [classified(trained(name), file) for file in files]
    assert scores[0] != scores[1]
    for file, actual in zip(files, scores, strict=True):
        assert actual == pytest.approx(trainers_scores(trained(name), file, tmp_path), abs=1e-3)


@pytest.mark.parametrize("name", SMALL)
def test_the_fp16_graph_gives_the_bundles_outputs(trained, name):
    bundle = Bundle.load(trained(name) / "bundle")
    model = engine_graph(bundle, fused=True)
    onnx.checker.check_model(model, full_check=True)
    inputs = {name: bundle.check[name].astype(np.float32) for name in bundle.manifest.inputs}
    (actual,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)
    expected = np.hstack([bundle.check[name] for name in bundle.manifest.vocabulary.output_sizes()])
    np.testing.assert_allclose(actual, expected, atol=0.01)


@pytest.mark.parametrize("name", SMALL)
def test_a_bundle_is_scored_and_verified(trained, clips, name):
    bundle = trained(name) / "bundle"
    assert "uf1" in mer_here("evaluate", bundle, "--data", clips).lower()
    assert mer_here("verify", bundle).split()[:2] == ["ok", "cpu"]


@pytest.mark.parametrize("name", VIDEO_MODELS)
def test_a_video_model_labels_a_streams_movements_and_nothing_else(trained, name):
    frames = film(expression("surprise", 1.0), seconds=2)
    with Recognizer(trained(name) / "bundle", "cpu") as recognizer:
        recognizer.warmup()
        (event,), _, _ = watch(recognizer, frames)
        assert (event.kind, event.apex_s) == ("micro", pytest.approx(1.13, abs=0.07))
        assert event.label in recognizer.labels
        assert recognizer.classify_pair(frames[29], frames[34]).label in recognizer.labels
        assert recognizer.classify_pair(frames[0], frames[0]).label is None
        with pytest.raises(InputError, match="needs a clip"):
            recognizer.classify_photo(frames[0])
        with pytest.raises(InputError, match="not one motion map"):
            recognizer.classify_motion(np.zeros((28, 28, 3)))


def test_a_long_stream_keeps_a_bounded_number_of_colour_crops(trained, monkeypatch):
    kept, with_colour = [], Patch.with_colour

    def noted(patch, bgr):
        kept.append(weakref.ref((patch := with_colour(patch, bgr)).colour))
        return patch

    monkeypatch.setattr(Patch, "with_colour", noted)
    (frame,) = film(seconds=1, fps=1)
    with Recognizer(trained("dscen") / "bundle", "cpu") as recognizer:
        stream = recognizer.stream()
        for index in range(360):
            stream.push(frame, index / 30)
        assert len(kept) == 360
        assert 60 <= sum(crop() is not None for crop in kept) <= 90


def test_a_still_image_model_labels_photos(trained, tmp_path):
    cv2.imwrite(str(photo := tmp_path / "photo.png"), person().pixels)
    scores = classified(trained("dffvit"), photo)
    assert scores == pytest.approx(trainers_scores(trained("dffvit"), photo, tmp_path), abs=1e-3)
    with Recognizer(trained("dffvit") / "bundle", "cpu") as recognizer:
        as_rgb = recognizer.classify_photo(person().pixels[..., ::-1].copy(), rgb=True)
        assert as_rgb.scores == pytest.approx(scores, abs=1e-4)
        with pytest.raises(NoFaceError):
            recognizer.classify_photo(np.full((300, 300), 128, np.uint8))


def test_a_still_image_model_labels_a_resting_face_at_the_interval(trained):
    with Recognizer(trained("dffvit") / "bundle", "cpu", Config(interval_s=0.4)) as recognizer:
        events, _, _ = watch(recognizer, film(seconds=1.1, fps=10), fps=10)
    frames = [(event.onset_frame, event.apex_frame, event.offset_frame) for event in events]
    assert frames == [(0, 2, 4), (4, 6, 8), (8, 10, 10)]
    assert [event.truncated for event in events] == [False, False, True]
    assert all(event.kind == "macro" and event.label for event in events)


def test_the_command_takes_the_interval(trained, clips):
    options = ["--model", trained("dffvit") / "bundle", "--interval", 0.2, "--format", "jsonl"]
    lines = mer_here("recognize", clips / "clip-00001.mp4", *options).splitlines()
    assert [json.loads(line)["onset_frame"] for line in lines[:3]] == [0, 6, 12]


def test_attention_maps_are_drawn(trained, portraits, tmp_path):
    photo, out = portraits / "astronaut.png", tmp_path / "why.png"
    assert "positive" in mer_here(
        "explain", photo, "--model", trained("dffvit") / "run", "--out", out
    )
    face, *maps = np.split(cv2.imread(str(out)), 4, axis=1)
    assert all(cv2.absdiff(face, panel).mean() > 5 for panel in maps)
    with pytest.raises(InputError, match="only MiER-CvT and DFFViT"):
        mer_here("explain", photo, "--model", trained("dscen") / "run", "--out", out)
