"""An explanation as a picture: the flow, and beside it the heat over the face."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mer_sdk.arrays import Floats
from mer_sdk.files import staged
from mer_trainer.explanation.cam import Explanation
from mer_trainer.explanation.movement import Movement

_ARROWS = 19  # along each side
_SQUARE = (0, 1, 1, 0)


def draw(movement: Movement, explanation: Explanation, out: Path) -> None:
    """Write the picture, in the format that the suffix of `out` names."""
    figure = Figure((8.6, 4.5), layout="constrained")
    left, right = figure.subplots(1, 2)
    # A ready map has lost its zero point, and most of a face is still.
    flow = movement.motion[:2] - np.median(movement.motion[:2], axis=(1, 2), keepdims=True)
    backdrop = np.hypot(*flow) if movement.face is None else movement.face
    for axes in (left, right):
        axes.imshow(backdrop, cmap="gray", extent=_SQUARE, interpolation="bicubic")
        axes.set_axis_off()

    _draw_arrows(left, flow)
    left.set_title("Flow from onset to apex, not to scale")

    heat = cv2.resize(explanation.heat, (224, 224), interpolation=cv2.INTER_CUBIC).clip(0, 1)
    shown = right.imshow(heat, cmap="turbo", vmin=0, vmax=1, alpha=0.7 * heat**0.7, extent=_SQUARE)
    figure.colorbar(shown, shrink=0.8)
    # Labels are the user's text, in which a $ starts no formula.
    right.set_title(f"XGrad-CAM for {explanation.label}", parse_math=False)
    figure.supxlabel(describe_scores(explanation.scores), parse_math=False, wrap=True)
    with staged(out) as path:
        figure.savefig(path, dpi=110)


def describe_scores(scores: dict[str, float]) -> str:
    ranked = sorted(scores.items(), key=lambda item: -item[1])
    return ", ".join(f"{label} {score:.2f}" for label, score in ranked)


def _draw_arrows(axes: Axes, flow: Floats) -> None:
    u, v = (cv2.resize(plane, (_ARROWS, _ARROWS), interpolation=cv2.INTER_AREA) for plane in flow)
    centres = (np.arange(_ARROWS) + 0.5) / _ARROWS
    scale = float(np.hypot(u, v).max()) * _ARROWS / 1.5  # the longest spans a cell and a half
    style: dict[str, Any] = {
        "color": "yellow",
        "edgecolor": "black",
        "linewidth": 0.4,
        "width": 0.007,
    }
    axes.quiver(centres, centres, u, v, angles="xy", scale_units="xy", scale=scale, **style)
