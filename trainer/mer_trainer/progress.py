"""How long jobs tell their caller where they are."""

from collections.abc import Callable

Report = Callable[[str, int, int], None]
"""Called with what is being done, how much of it is done, and how much there is."""


def silent(doing: str, done: int, total: int) -> None:
    """The report that says nothing."""
