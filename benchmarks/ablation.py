"""MiER-CvT's ablations on the real maps: five folds by subject, each with two seeds.

usage: MER_TEST_DATA=folder python benchmarks/ablation.py OUT [KEY=VALUE ...]

The same command carries on after a stop. The assignments change every recipe.
"""

import os
import statistics
import sys
from pathlib import Path

from mer_trainer.corpora.dataset import Dataset
from mer_trainer.evaluation.crossval import cross_validate
from mer_trainer.evaluation.folds import by_subject
from mer_trainer.evaluation.recognition import score_predictions
from mer_trainer.recipes import load_recipe

SEEDS = 0, 1
# A tenth of the paper's epochs, so that the table takes half an hour.
SCRATCH = "mier-cvt-paper", "epochs=20", "schedule=cosine"
ROWS = {
    "from scratch": SCRATCH,
    "no strain": (*SCRATCH, "model.strain=false"),
    "linear projection": (*SCRATCH, "model.projection=linear"),
    "no SeqSoftmax": (*SCRATCH, "model.seq_softmax=none"),
    "no adversary": (*SCRATCH, "adversary_weight=0"),
    "synthetic pretraining": ("mier-cvt",),
}


def main(out: str, *changes: str) -> None:
    folder = Path(os.environ["MER_TEST_DATA"]) / "megc2019-flows"
    data = Dataset.load(folder, load_recipe("mier-cvt").inputs)
    folds, variances = by_subject(data.samples, 5), []
    for row, (name, *assignments) in ROWS.items():
        scores = []
        for seed in SEEDS:
            recipe = load_recipe(name, [*assignments, *changes], seed=seed)
            results = cross_validate(recipe, data, folds, Path(out, f"{row} {seed}"))
            scores.append(score_predictions(results)["uf1"].value)
        variances.append(statistics.variance(scores))
        each = ", ".join(f"{score:.3f}" for score in scores)
        print(f"{row:<22} UF1 {statistics.mean(scores):.3f} ({each})", flush=True)
    print(f"Standard deviation between seeds, pooled: {statistics.mean(variances) ** 0.5:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
