"""The samples, run as their usage lines say. The camera demo is with the other live tests."""

import csv
import re
import shutil
import subprocess
import sys

from footage import ROOT, SAMPLE


def sample(name, *arguments):
    command = [sys.executable, ROOT / "samples" / name, *arguments]
    return subprocess.check_output(command, text=True).splitlines()


def test_pushing_your_own_frames():
    *events, summary = sample("push_frames.py", SAMPLE)
    assert [line.split()[-1] for line in events] == ["surprise", "negative", "positive", "positive"]
    assert summary == "9.0 of 9.0 s were usable"


def test_training_on_your_own_clips_then_deploying(clips, tmp_path):
    with (clips / "labels.csv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table):
            label = "smile" if row["label"] == "positive" else "other"
            folder = tmp_path / "clips" / row["subject"] / label
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(clips / row["file"], folder)
    options = ["--epochs", "1", "--threads", "1", "--cache", tmp_path / "cache"]
    lines = sample("train_then_deploy.py", tmp_path / "clips", tmp_path, SAMPLE, *options)
    events = lines[lines.index("labels: other, smile") + 1 :]
    assert events
    assert all(re.fullmatch(r"[\d.]+ s: (other|smile) [\d.]+", line) for line in events)
