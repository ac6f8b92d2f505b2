"""A confusion matrix as a picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mer_trainer.evaluation.recognition import Result

_ABSTAINED = "(no label)"


def draw_confusion(results: Sequence[Result], title: str, path: Path) -> None:
    """Each cell shows its count, and is shaded by its share of the row."""
    pairs = [(sample.label, prediction.label or _ABSTAINED) for sample, prediction in results]
    rows = sorted({true for true, _ in pairs})
    columns = rows + sorted({given for _, given in pairs} - set(rows))
    counts = np.array([[pairs.count((true, given)) for given in columns] for true in rows])
    shares = counts / counts.sum(axis=1, keepdims=True)

    figure = Figure((2 + 0.9 * len(columns), 1.6 + 0.9 * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        text, colour = f"{counts[row, column]}\n{share:.0%}", "white" if share > 0.6 else "black"
        axes.text(column, row, text, ha="center", va="center", color=colour)
    # Names are the user's text, in which a $ starts no formula.
    axes.set_xticks(range(len(columns)), columns, rotation=30, ha="right", parse_math=False)
    axes.set_yticks(range(len(rows)), rows, parse_math=False)
    axes.set_title(title, parse_math=False)
    axes.set(xlabel="predicted", ylabel="true")
    figure.savefig(path, dpi=120)
