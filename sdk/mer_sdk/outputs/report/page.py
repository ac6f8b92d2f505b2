"""The page itself. Its template, style and script lie beside this file."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TextIO, TypedDict

from jinja2 import Environment, PackageLoader, StrictUndefined

from mer_sdk.outputs import lines, words
from mer_sdk.outputs.report.pictures import PORTRAIT, Pictures
from mer_sdk.outputs.report.timeline import COLUMNS, ROWS, Timeline
from mer_sdk.types import Event, Summary


class Scene(TypedDict):
    """What only a look at the frames can give. It is plain JSON, so that it can be stored."""

    timeline: Timeline
    pictures: list[Pictures | None]  # one for each event


@dataclass(frozen=True)
class Section:
    """One recording. One that could not be read has only a name and a problem."""

    source: str
    problem: str | None
    summary: Summary | None = None
    events: Sequence[Event] = ()
    scene: Scene | None = None

    @cached_property
    def by_face(self) -> dict[int, list[tuple[int, Event]]]:
        """Each face's events, with their places among all."""
        grouped = defaultdict(list)
        for place, event in enumerate(self.events):
            grouped[event.face_id].append((place, event))
        return grouped


def write_report(file: TextIO, sections: Iterable[Section], labels: Sequence[str]) -> None:
    """Write the page a section at a time, so that only one's pictures are in memory."""
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: words.writable(value) if type(value) is str else value,
    )
    page = environment.get_template("page.html").generate(
        sections=sections,
        labels=labels,
        lines=lines,
        words=words,
        grid=f"0 0 {COLUMNS} {ROWS}",
        side=PORTRAIT.size,
    )
    file.writelines(page)
