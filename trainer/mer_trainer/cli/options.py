"""Options that several verbs share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Seed = Annotated[int | None, typer.Option(min=0, help="The same seed gives the same result.")]
Epochs = Annotated[int | None, typer.Option(min=1, help="In place of the recipe's.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a field of the recipe; repeatable."),
]
DeviceOption = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="Where to run.")]
Data = Annotated[
    Path, typer.Option(help="A corpus as its owners ship it, or a folder with labels.csv.")
]
Labels = Annotated[
    str | None, typer.Option(metavar="SET", help="The corpus's label set: 3-class, 5-class, all.")
]
ApexOption = Annotated[
    Literal["estimate", "middle"],
    typer.Option(help="For a clip with no apex: the peak of its motion, or its middle."),
]
Cache = Annotated[
    Path | None,
    typer.Option(help="Keep features here, crops of faces too; not in your user's cache folder."),
]
