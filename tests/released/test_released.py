"""What each release wrote still opens whole. Add a folder for a new format; never edit one."""

import csv
from pathlib import Path

import pytest
import torch

from footage import SAMPLE
from mer_sdk import Recognizer
from mer_sdk.backends.cpu import CpuRunner
from mer_sdk.backends.runner import check_error
from mer_sdk.batch import Result
from mer_sdk.bundle import Bundle
from mer_trainer.pretrained import load_network

pytestmark = pytest.mark.parametrize("release", sorted(Path(__file__).parent.glob("[0-9]*")))


def test_its_bundle_gives_the_answers_that_it_stored(release):
    bundle = Bundle.load(release / "bundle")
    assert check_error(CpuRunner(bundle), bundle) < 1e-3
    with Recognizer(release / "bundle", "cpu") as recognizer:
        assert sum(recognizer.classify(SAMPLE).scores.values()) == pytest.approx(1)


@torch.no_grad()
def test_its_checkpoint_gives_them_too(release):
    check = Bundle.load(release / "bundle").check
    outputs = load_network(release / "run")(torch.from_numpy(check["motion"]).float())
    for name, values in outputs.items():
        assert values.numpy() == pytest.approx(check[name], abs=1e-4)


def test_its_results_hold_the_events_of_its_table(release):
    (path,) = release.glob("results/sources/*/result.json")
    table = list(csv.DictReader((release / "results/events.csv").read_text().splitlines()))
    assert len(table) == 4
    assert [(event.label, event.apex_frame) for event in Result.load(path).events] == [
        (row["label"], int(row["apex_frame"])) for row in table
    ]
