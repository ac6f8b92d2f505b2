"""Scores and predictions as text and as files."""

import csv
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from mer_sdk.files import staged
from mer_trainer.evaluation.recognition import Result, grouped
from mer_trainer.evaluation.scores import Scores

_FORMULA = re.compile(r"^(?='*[=+\-@])")


def score_table(groups: dict[str, Scores], cost: Mapping[str, int]) -> Iterator[str]:
    for group, scores in groups.items():
        yield group
        for name, score in scores.items():
            yield f"  {name:<22} {score.value:6.3f}  ({score.low:.3f} to {score.high:.3f})"
    yield "In brackets: the 95% interval over subjects."
    if cost:
        yield ", ".join(f"{count:,} {name.replace('_', '-')}" for name, count in cost.items())


def save_scores(groups: dict[str, Scores], cost: Mapping[str, int], folder: Path) -> None:
    with staged(folder / "scores.json") as path:
        text = json.dumps({**groups, "model": cost}, default=asdict, indent=2)
        path.write_text(text + "\n", encoding="utf-8")
    with staged(folder / "report.txt") as path:
        path.write_text("\n".join(score_table(groups, cost)) + "\n", encoding="utf-8")


def save_predictions(results: Sequence[Result], folder: Path) -> None:
    """`predictions.csv`, and a confusion matrix for each group of samples."""
    from mer_trainer.evaluation.confusion import draw_confusion  # Matplotlib is slow to load

    labels = sorted({label for _, prediction in results for label in prediction.scores})
    with (
        staged(folder / "predictions.csv") as path,
        path.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(
            ["file", "subject", "label", "predicted", *(f"score_{label}" for label in labels)]
        )
        for sample, prediction in results:
            texts = sample.file, sample.subject, sample.label, prediction.label or ""
            scores = (round(prediction.scores.get(label, 0), 6) for label in labels)
            writer.writerow([*(_FORMULA.sub("'", text) for text in texts), *scores])

    for number, (group, members) in enumerate(grouped(results).items()):
        name = "-".join(re.findall(r"\w+", group))[:60]
        with staged(folder / f"confusion-{number}-{name}.png") as path:
            draw_confusion(members, group, path)
