"""Scores and predictions as text and as files."""

import csv
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from mer_sdk import Prediction
from mer_sdk.files import staged, writing
from mer_sdk.outputs.tables import defuse
from mer_trainer.corpora.table import Sample
from mer_trainer.evaluation.recognition import Result, grouped
from mer_trainer.evaluation.scores import Scores


def score_table(groups: dict[str, Scores], cost: Mapping[str, int]) -> Iterator[str]:
    for group, scores in groups.items():
        yield group
        for name, score in scores.items():
            yield f"  {name:<22} {score.value:6.3f}  ({score.low:.3f} to {score.high:.3f})"
    yield "In brackets: the 95% interval over subjects."
    if cost:
        yield ", ".join(f"{count:,} {name.replace('_', '-')}" for name, count in cost.items())


def save_scores(groups: dict[str, Scores], cost: Mapping[str, int], folder: Path) -> None:
    with writing(folder / "scores.json") as file:
        print(json.dumps({**groups, "model": cost}, default=asdict, indent=2), file=file)
    with writing(folder / "report.txt") as file:
        print(*score_table(groups, cost), sep="\n", file=file)


def save_predictions(results: Sequence[Result], folder: Path) -> None:
    """`predictions.csv`, and a confusion matrix for each group of samples."""
    from mer_trainer.evaluation.confusion import draw_confusion  # Matplotlib is slow to load

    rows = [_row(*result) for result in results]
    with writing(folder / "predictions.csv") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)

    for number, (group, members) in enumerate(grouped(results).items()):
        name = "-".join(re.findall(r"\w+", group))[:60]
        with staged(folder / f"confusion-{number}-{name}.png") as path:
            draw_confusion(members, group, path)


def _row(sample: Sample, prediction: Prediction) -> dict[str, object]:
    texts = sample.model_dump(include={"file", "subject", "label"})
    texts["predicted"] = prediction.label or ""
    scores = {defuse(f"score_{name}"): round(score, 6) for name, score in prediction.scores.items()}
    more = sample.model_dump(include={"onset", "row", "corpus", "split"}, exclude_none=True)
    return {
        name: defuse(value) if isinstance(value, str) else value
        for name, value in (texts | scores | more).items()
    }
