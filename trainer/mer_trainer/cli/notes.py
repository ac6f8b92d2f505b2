"""The rows that were repaired or left out: said at once, and kept with the results."""

from pathlib import Path

from mer_sdk.cli.console import printable, say


class Notes:
    def __init__(self) -> None:
        self._lines: list[str] = []

    def add(self, line: str) -> None:
        say(line)
        self._lines.append(f"{printable(line)}\n")

    def save(self, folder: Path) -> None:
        if self._lines:
            (folder / "data-notes.txt").write_text("".join(self._lines), encoding="utf-8")
