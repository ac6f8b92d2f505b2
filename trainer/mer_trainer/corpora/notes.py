"""How readers tell their caller of a row that they repaired or left out."""

from collections.abc import Callable

Note = Callable[[str], None]
"""Called with one line for each."""


def unheard(line: str) -> None:
    """The note that goes nowhere."""


def prefixed(note: Note, place: str) -> Note:
    """The same, with each line saying which row it is about."""
    return lambda line: note(f"{place}: {line}")
