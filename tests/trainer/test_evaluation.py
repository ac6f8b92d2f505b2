import json
import shutil

import pytest

from footage import SAMPLE, mer
from mer_sdk import Prediction
from mer_sdk.errors import InputError
from mer_trainer.corpora.table import Sample
from mer_trainer.evaluation.recognition import classify_samples, score_predictions
from mer_trainer.evaluation.spotting import score_spotting


def values(scores):
    return {name: score.value for name, score in scores.items()}


def with_truth(folder, **recording):
    shutil.copy(SAMPLE, folder / "a.mp4")
    (folder / "truth.json").write_text(json.dumps({"a.mp4": recording}))
    return folder


def test_spotting_scores_against_a_truth_that_is_partly_wrong(recognizer, tmp_path):
    events = [
        {"onset_s": 1.0, "offset_s": 1.33, "label": "Surprise"},
        {"onset_s": 1.02, "offset_s": 1.35, "label": "surprise"},  # its event is taken
        {"onset_s": 3.4, "offset_s": 3.8, "label": "positive"},  # found, under another label
        {"onset_s": 5.25, "offset_s": 5.6, "label": "positive"},  # overlaps too little
        {"onset_s": 6.6, "offset_s": 8.0, "label": "joy"},  # ignored, so not missed
    ]
    folder, notes = with_truth(tmp_path, events=events, ignore=[[6, 8], [7, 20]], subject=7), []
    assert values(score_spotting(recognizer, folder, note=notes.append)["all"]) == pytest.approx(
        {
            "f1": 4 / 7,
            "recall": 2 / 4,
            "precision": 2 / 3,
            "false_alarms_per_min": 10,
            "label_accuracy": 1 / 2,
            "spot_then_recognise": 2 / 7,
        }
    )
    assert [note.startswith("the model never says joy") for note in notes] == [True]


@pytest.mark.parametrize(
    ("recording", "cause"),
    [
        ({"events": [{"onset_s": 2, "offset_s": 1}]}, r"a\.mp4\.events\.0.*after onset_s"),
        ({"events": [], "ignore": [[5, 2]]}, "must end after its start"),
        ({"events": [{"onset_s": 30, "offset_s": 40}]}, "ends at 9.0 s.*times are in seconds"),
    ],
)
def test_times_that_cannot_be_meant_are_refused(recognizer, tmp_path, recording, cause):
    with pytest.raises(InputError, match=cause):
        score_spotting(recognizer, with_truth(tmp_path, **recording))


def test_label_scores_are_pooled_and_an_abstention_is_a_miss():
    rows = [
        ("s1", "a", "a"),
        ("s1", "a", "a"),
        ("s2", "a", "b"),
        ("s2", "b", "b"),
        ("s3", "b", None),
    ]
    scores = score_predictions(
        [
            (
                Sample(file="f", subject=subject, label=true),
                Prediction(label=given, confidence=0.9, scores={}, action_units={}),
            )
            for subject, true, given in rows
        ]
    )
    assert values(scores) == pytest.approx(
        {
            "uf1": (4 / 5 + 2 / 4) / 2,
            "uar": (2 / 3 + 1 / 2) / 2,
            "accuracy": 3 / 5,
            "abstained": 1 / 5,
            "mean_confidence": 0.9,
            "calibration_error": 0.9 - 3 / 4,
        }
    )
    assert scores["accuracy"].low < 0.3 < 0.9 < scores["accuracy"].high


def test_clips_are_scored_and_an_unknown_split_is_refused(recognizer, clips):
    assert score_predictions(classify_samples(recognizer, clips))["accuracy"].value > 0.8
    with pytest.raises(InputError, match="split 'test'"):
        classify_samples(recognizer, clips, "test")


def test_scenes_are_made_and_scored_from_the_command_line(portraits, tmp_path):
    mer("synthesize", "--portraits", portraits, "--scenes", 2, "--out", tmp_path / "scenes")
    done = mer("evaluate", "--data", tmp_path / "scenes", "--out", tmp_path / "out")
    assert "condition: dim light" in done.stdout, done.stderr
    assert json.loads((tmp_path / "out" / "scores.json").read_text())["all"]["f1"]["value"] > 0.6
