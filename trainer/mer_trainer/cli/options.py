"""Options that several verbs share."""

from typing import Annotated

import typer

Seed = Annotated[int | None, typer.Option(min=0, help="The same seed gives the same result.")]
