"""`mer extract`."""

from pathlib import Path
from typing import Annotated

import typer

from mer_sdk.cli.console import Jobs, limit_threads, printable, progress, say
from mer_sdk.errors import needing
from mer_trainer.cli.notes import Notes
from mer_trainer.cli.options import ApexOption, Assignments, Cache, Data, Labels


def extract(
    data: Data,
    recipe: Annotated[str, typer.Argument(help="The recipe whose features to make.")] = "mier-cvt",
    out: Annotated[
        Path | None, typer.Option(help="Also write a new data folder of the maps, without faces.")
    ] = None,
    labels: Labels = None,
    apex: ApexOption = "estimate",
    cache: Cache = None,
    jobs: Jobs = None,
    assignments: Assignments = None,
) -> None:
    """Check a corpus and cache its features. If it is stopped, the same command carries on.

    Example: mer extract --data CASME2/ --labels 5-class --jobs 4
    """
    limit_threads(1)  # the clips are worked on in parallel instead
    with needing("train"):
        from mer_sdk.files import require_vacant
        from mer_trainer.corpora.corpus import summary
        from mer_trainer.corpora.dataset import Dataset
        from mer_trainer.corpora.maps import write_maps
        from mer_trainer.recipes import load_recipe

    specs, notes = load_recipe(recipe, assignments or ()).inputs, Notes()
    if out:
        require_vacant(out)
        if [spec.kind for spec in specs.values()] != ["motion"]:
            raise typer.BadParameter(f"{recipe} needs more than one map a clip", param_hint="--out")
    with progress() as report:
        dataset = Dataset.load(
            data, specs, report, labels=labels, apex=apex, cache=cache, jobs=jobs, note=notes.add
        )
    print(printable(summary(dataset.samples)))
    if out:
        (motion,) = dataset.inputs.values()
        write_maps(dataset.samples, motion, out)
        notes.save(out)
        say(f"Wrote {out}. Next: mer evaluate {recipe} --data {out} --out RESULTS")
