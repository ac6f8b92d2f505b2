"""`mer evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from mer_sdk.cli.analyse import Sensitivity
from mer_sdk.cli.console import Threads, limit_threads, printable, progress


def evaluate(
    data: Annotated[Path, typer.Option(help="A folder with labels.csv or truth.json.")],
    model: Annotated[Path | None, typer.Argument(help="A bundle, in place of the default.")] = None,
    out: Annotated[Path | None, typer.Option(help="A new folder, for scores.json.")] = None,
    split: Annotated[str | None, typer.Option(help="Only this split of labels.csv.")] = None,
    sensitivity: Sensitivity = 1.0,
    threads: Threads = None,
) -> None:
    """Score a model on cut samples (labels.csv), or its spotting on long videos (truth.json).

    Example: mer evaluate my-model/ --data recordings/
    """
    limit_threads(threads)
    from mer_sdk import Config, Recognizer
    from mer_sdk.files import require_vacant
    from mer_trainer.corpora.truth import TRUTH
    from mer_trainer.evaluation.recognition import score_recognition
    from mer_trainer.evaluation.report import save_scores, score_table
    from mer_trainer.evaluation.spotting import score_spotting

    spotting = (data / TRUTH).exists()
    if spotting and split:
        raise typer.BadParameter(f"{TRUTH} has no splits", param_hint="--split")
    if out:
        require_vacant(out)
    config = Config(sensitivity=sensitivity, threads=threads or 1)
    with Recognizer(model, config=config) as recognizer, progress() as report:
        if spotting:
            scores = score_spotting(recognizer, data, report)
        else:
            scores = score_recognition(recognizer, data, split, report)
    for line in score_table(scores):
        print(printable(line))
    if out:
        save_scores(scores, out)
