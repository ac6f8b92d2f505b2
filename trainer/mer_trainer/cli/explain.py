"""`mer explain`."""

from pathlib import Path
from typing import Annotated

import typer

from mer_sdk.cli.console import Threads, limit_threads, printable, say
from mer_sdk.errors import InputError, needing

_FORMATS = (".png", ".jpg", ".jpeg", ".pdf", ".svg")

FrameNumber = Annotated[int | None, typer.Option(min=0, help="This frame of the clip, from 0.")]


def explain(
    inputs: Annotated[
        list[Path],
        typer.Argument(help="A cut clip, a motion map, or two pictures: onset, then apex."),
    ],
    out: Annotated[Path, typer.Option(help="The picture to write, such as why.png.")],
    model: Annotated[
        Path | None, typer.Option(help="A training run or a bundle, in place of the default.")
    ] = None,
    label: Annotated[str | None, typer.Option(help="Explain this, not the likeliest.")] = None,
    onset: FrameNumber = None,
    apex: FrameNumber = None,
    offset: FrameNumber = None,
    row: Annotated[int | None, typer.Option(min=0, help="Which map of an .npy stack.")] = None,
    threads: Threads = None,
) -> None:
    """Draw where on the face a model finds its label (XGrad-CAM), beside the flow.

    With a run of dffvit and a photo, it draws the attention maps.

    Example: mer explain clip.mp4 --out why.png
    """
    if len(inputs) > 2:
        raise typer.BadParameter("give one clip or map, or two pictures")
    numbers = [number for number in (onset, apex, offset) if number is not None]
    if numbers != sorted(numbers) or (onset or 0) in (apex, offset):
        raise typer.BadParameter("--onset, --apex and --offset must follow each other")
    if numbers and len(inputs) == 2:
        raise typer.BadParameter("frame numbers are for a clip, not for two pictures")
    if out.suffix.lower() not in _FORMATS:
        raise typer.BadParameter(f"its name must end in {', '.join(_FORMATS)}", param_hint="--out")
    if out.resolve() in [path.resolve() for path in inputs]:
        raise typer.BadParameter("it would replace the input", param_hint="--out")
    limit_threads(threads)
    with needing("train"):
        from mer_trainer.explanation import cam
        from mer_trainer.explanation.attention import draw_attention
        from mer_trainer.explanation.drawing import describe_scores, draw
        from mer_trainer.explanation.movement import Movement
        from mer_trainer.pretrained import DEFAULT, Trained

    trained = Trained.load(model or DEFAULT)
    network, spec = trained.network, next(iter(trained.inputs.values()))
    if spec.kind == "photo":
        if len(inputs) > 1 or label:
            raise typer.BadParameter("a still-image model takes one photo, and no --label")
        print(printable(describe_scores(draw_attention(network, spec, inputs[0], out))))
        say(f"Wrote {out}, with the attention maps")
        return
    if spec.kind != "motion":
        raise InputError("only MiER-CvT and DFFViT models can be explained")
    if len(inputs) == 2:
        movement = Movement.of_pictures(inputs[0], inputs[1], spec)
    else:
        movement = Movement.of_file(inputs[0], spec, onset=onset, apex=apex, offset=offset, row=row)
    explanation = cam.explain(network, movement.motion, label and label.lower())
    draw(movement, explanation, out)
    print(printable(describe_scores(explanation.scores)))
    say(f"Wrote {out}, with the heat for {explanation.label}")
