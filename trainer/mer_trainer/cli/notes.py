"""The rows that were repaired or left out: said at once, and kept with the results."""

from pathlib import Path

from mer_sdk.cli.console import printable, say
from mer_sdk.files import writing


class Notes:
    def __init__(self) -> None:
        self._lines: list[str] = []

    def add(self, line: str) -> None:
        say(line)
        self._lines.append(f"{printable(line)}\n")

    def save(self, folder: Path) -> None:
        if self._lines:
            with writing(folder / "data-notes.txt") as file:
                file.writelines(self._lines)
