"""Scores as text and as JSON."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from mer_sdk.files import staged
from mer_trainer.evaluation.scores import Scores


def score_table(groups: dict[str, Scores]) -> Iterator[str]:
    for group, scores in groups.items():
        yield group
        for name, score in scores.items():
            yield f"  {name:<22} {score.value:6.3f}  ({score.low:.3f} to {score.high:.3f})"
    yield "In brackets: the 95% interval over subjects."


def save_scores(groups: dict[str, Scores], folder: Path) -> None:
    with staged(folder / "scores.json") as path:
        path.write_text(json.dumps(groups, default=asdict, indent=2) + "\n", encoding="utf-8")
