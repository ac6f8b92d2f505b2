"""Options that several verbs share."""

from enum import Enum
from typing import Annotated

import typer

Seed = Annotated[int | None, typer.Option(min=0, help="The same seed gives the same result.")]
Epochs = Annotated[int | None, typer.Option(min=1, help="In place of the recipe's.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a field of the recipe; repeatable."),
]


class TorchDevice(str, Enum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


DeviceOption = Annotated[TorchDevice, typer.Option(help="Where to run.")]
