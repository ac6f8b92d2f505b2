"""What choosing each fold's epoch by its own test subject adds to a leave-one-subject-out score.

usage: MER_TEST_DATA=folder python benchmarks/epoch_picking.py RECIPE [KEY=VALUE ...]

The second figure is a leak, and is measured only to show its size. Only `dev` is used.
"""

import os
import sys
from pathlib import Path

from mer_trainer.corpora.dataset import Dataset
from mer_trainer.evaluation.crossval import label_samples
from mer_trainer.evaluation.folds import by_subject
from mer_trainer.evaluation.recognition import Result, score_predictions
from mer_trainer.learner import Learner
from mer_trainer.recipes import load_recipe


def correct(results: list[Result]) -> int:
    return sum(sample.label == prediction.label for sample, prediction in results)


def main(name: str, *changes: str) -> None:
    recipe = load_recipe(name, changes)
    data = Dataset.load(Path(os.environ["MER_TEST_DATA"]) / "megc2019-flows", recipe.inputs)
    data = data.subset([row for row, sample in enumerate(data.samples) if sample.split == "dev"])
    last, picked = [], []
    for fold in by_subject(data.samples):
        learner, test = Learner(recipe, data.subset(fold.train)), data.subset(fold.test)
        epochs = [
            list(zip(test.samples, label_samples(learner.network, test), strict=True))
            for _ in learner.steps()
            if learner.step % learner.batches == 0
        ]
        last += epochs[-1]
        picked += max(epochs, key=correct)
    for rule, results in (("the last epoch", last), ("the test subject's best epoch", picked)):
        print(f"UF1 with {rule}: {score_predictions(results)['uf1'].value:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
