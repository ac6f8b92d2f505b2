"""Figures with confidence intervals, from counts that add up over subjects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mer_sdk.arrays import Floats

_RESAMPLES = 2000


@dataclass(frozen=True)
class Score:
    """A figure, and its 95% interval when whole subjects are resampled."""

    value: float
    low: float
    high: float


Scores = dict[str, Score]


def over_subjects(
    subjects: Sequence[str], counts: Floats, figures: Callable[[Floats], dict[str, float]]
) -> Scores:
    """The `figures` of the summed `counts`, whose rows belong to `subjects`.

    A figure that is not defined for these counts, and so is NaN, is left out.
    """
    names, owner = np.unique(subjects, return_inverse=True)
    totals = np.zeros((len(names), *counts.shape[1:]))
    np.add.at(totals, owner, counts)
    draws = np.random.default_rng(0).integers(len(names), size=(_RESAMPLES, len(names)))
    with np.errstate(invalid="ignore", divide="ignore"):
        whole = figures(totals.sum(axis=0))
        resampled = [figures(totals[draw].sum(axis=0)) for draw in draws]
    return {
        name: Score(
            float(value),
            *np.nanpercentile([again[name] for again in resampled], [2.5, 97.5]).tolist(),
        )
        for name, value in whole.items()
        if np.isfinite(value)
    }


def f1(hits: Floats, true: Floats, found: Floats) -> Floats:
    return 2 * hits / (true + found)
