"""`mer synthesize`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from mer_sdk.cli.console import Threads, limit_threads, progress, say
from mer_sdk.errors import needing
from mer_trainer.cli.options import Seed


def synthesize(
    portraits: Annotated[Path, typer.Option(help="A folder of pictures, one neutral face each.")],
    out: Annotated[Path, typer.Option(help="A new folder for the samples and their labels.")],
    clips: Annotated[int | None, typer.Option(min=1, help="Make this many short videos.")] = None,
    maps: Annotated[int | None, typer.Option(min=1, help="Or this many motion maps.")] = None,
    scenes: Annotated[
        int | None, typer.Option(min=1, help="Or this many videos to spot in.")
    ] = None,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Make synthetic micro-expressions from portraits.

    Example: mer synthesize --portraits faces/ --clips 300 --out data/
    """
    if [clips, maps, scenes].count(None) != 2:
        raise typer.BadParameter("give one of --clips N, --maps N and --scenes N")
    limit_threads(1)  # the files are made in parallel instead
    with needing("train"):
        from mer_sdk.files import require_vacant
        from mer_trainer.synthesis.corpus import Synthesiser
        from mer_trainer.synthesis.portraits import load_portraits

    require_vacant(out)
    people, faceless = load_portraits(portraits)
    for path in faceless:
        say(f"{path}: no face found, left out")
    with progress() as report:
        synthesiser = Synthesiser(people, seed or 0, threads or os.cpu_count() or 1, report)
        if clips:
            synthesiser.write_clips(clips, out)
        elif maps:
            synthesiser.write_maps(maps, out)
        elif scenes:
            synthesiser.write_scenes(scenes, out)
    then = f"evaluate --data {out}" if scenes else f"train mier-cvt --data {out} --out RUN"
    say(f"Wrote {out}. Next: mer {then}")
