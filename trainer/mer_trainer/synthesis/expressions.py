"""Random expressions: which action units, how strong, on which side, and of what shape."""

import cmath
from dataclasses import dataclass, replace

import numpy as np

from mer_trainer.synthesis.anatomy import ACTION_UNITS, Pull

# The combinations that each label stands for, with how often to draw them.
PROTOTYPES: dict[str, dict[tuple[int, ...], float]] = {
    "negative": {
        (4,): 5, (4, 7): 5, (7,): 2.5, (9,): 2, (10,): 2, (4, 9): 1, (4, 7, 9): 1, (4, 10): 0.5,
        (9, 10): 0.5, (6, 9): 0.7, (9, 10, 25): 0.5,
        (4, 6, 7): 0.5, (1, 4): 0.5, (14,): 1.2, (14, 17): 0.7, (15,): 2,
        (15, 17): 1, (17,): 2, (17, 24): 1, (20,): 1, (24,): 0.5,
    },
    "positive": {
        (12,): 8, (6, 12): 5, (6, 7, 12): 1, (12, 14): 1, (12, 25): 1.5, (6, 12, 25): 2,
    },
    "surprise": {
        (1, 2): 8, (2,): 3.5, (1,): 1, (5,): 2, (1, 2, 5): 3, (1, 2, 26): 0.6,
        (1, 2, 5, 25, 26): 0.4,
    },
}  # fmt: skip


@dataclass(frozen=True)
class Expression:
    """A movement whose strongest action unit has an amplitude near 1."""

    label: str
    action_units: tuple[int, ...]
    pulls: list[Pull]


def draw_expression(rng: np.random.Generator, label: str) -> Expression:
    choices, weights = zip(*PROTOTYPES[label].items(), strict=True)
    units = choices[rng.choice(len(choices), p=np.divide(weights, sum(weights)))]
    return express(rng, label, units, one_sided=rng.random() < (0.6 if units[0] == 14 else 0.3))


def express(
    rng: np.random.Generator, label: str, units: tuple[int, ...], *, one_sided: bool = False
) -> Expression:
    """One person's way of making these action units."""
    sides = rng.permutation([1, rng.uniform(0, 0.3) if one_sided else rng.uniform(0.6, 1)])
    strengths = rng.uniform(0.35, 1, len(units))
    if label == "positive":  # whatever joins it, the lip corners lead a smile
        strengths[units.index(12)] = max(strengths[units.index(12)], 0.8)
    pulls = [
        pull
        for unit, strength in zip(units, strengths / strengths.max(), strict=True)
        for pull in on_both_sides(rng, ACTION_UNITS[unit], *(strength * sides))
    ]
    return Expression(label, units, pulls)


def on_both_sides(
    rng: np.random.Generator, pulls: tuple[Pull, ...], right: float, left: float
) -> list[Pull]:
    """The pulls on each half of the face at these strengths, the halves nearly alike."""
    both = []
    for pull in pulls:
        personal = _vary(rng, pull, 1)
        mirror = _vary(rng, personal, 0.4)
        both += [
            replace(personal, by=right * personal.by),
            replace(mirror, at=-mirror.at.conjugate(), by=-left * mirror.by.conjugate()),
        ]
    return both


def _vary(rng: np.random.Generator, pull: Pull, amount: float) -> Pull:
    dx, dy, gain, turn, wide, tall = amount * rng.normal(0, [0.2, 0.2, 0.25, 0.25, 0.22, 0.22])
    return Pull(
        at=pull.at + complex(dx * pull.wide, dy * min(pull.above, pull.below)),
        by=pull.by * cmath.exp(complex(gain, turn)),
        wide=pull.wide * np.exp(wide),
        above=pull.above * np.exp(tall),
        below=pull.below * np.exp(tall),
    )
