"""The work on one recording, which may run in another process or on another machine."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from mer_sdk.batch.result import Result, Settings, stamp_of
from mer_sdk.batch.store import RESULT, SCENE, VIDEO, Slot
from mer_sdk.config import Config, Device
from mer_sdk.errors import InputError, PartialReadError, SetupError, SourceError
from mer_sdk.files import staged
from mer_sdk.frames import Frame, read_frames
from mer_sdk.frames.finding import MARKER
from mer_sdk.outputs.elan import to_elan
from mer_sdk.outputs.lines import json_line
from mer_sdk.outputs.report.page import Scene
from mer_sdk.outputs.report.pictures import Photographer
from mer_sdk.outputs.report.timeline import Sighting, summarise
from mer_sdk.outputs.webvtt import to_webvtt
from mer_sdk.recognizer import Recognizer
from mer_sdk.types import Event, Face, Update

Progress = Callable[[str, Frame], object]
"""Is told what is being done, and to which frame."""


@dataclass(frozen=True)
class Models:
    """What a Recognizer is made from. The digest tells a bundle from a later one in its place."""

    bundle: Path | None
    digest: str
    device: Device
    config: Config


@dataclass(frozen=True)
class Job:
    """`pictures` names the files with faces in them that are wanted: VIDEO, SCENE or both."""

    slot: Slot
    models: Models
    settings: Settings
    fps: float | None
    pictures: frozenset[str]

    @property
    def is_done(self) -> bool:
        """One that was read in part is not: the fault may have been the disk's, and be over."""
        earlier = self.slot.earlier
        if earlier is None or earlier.problem or earlier.stamp != stamp_of(self.slot.path):
            return False
        return all((self.slot.folder / name).exists() for name in self.pictures)

    def run(self, progress: Progress = lambda *_: None) -> Result:
        """A recording that cannot be read is a result too, but is not stored: it is tried again."""
        if not (self.slot.folder.parent / MARKER).exists():
            raise SetupError(f"a worker cannot see {self.slot.folder.parent}: use a shared disk")
        result, sightings = self._analyse(progress)
        if result.summary is None:
            return result

        folder = self.slot.folder
        texts = {
            "events.jsonl": "".join(f"{json_line(result.source, e)}\n" for e in result.events),
            "events.eaf": to_elan(result.events, self.slot.path),
            "events.vtt": to_webvtt(result.events),
        }
        with ExitStack() as stack:  # it moves them into place in reverse, so the result goes last
            aside = {
                name: stack.enter_context(staged(folder / name))
                for name in (RESULT, *texts, *self.pictures)
            }
            if self.pictures:
                self._illustrate(result.events, sightings, aside, progress)
            for name, text in {RESULT: result.to_json(), **texts}.items():
                aside[name].write_text(text, encoding="utf-8")
            if not (self.slot.earlier and self.slot.earlier.looks_like(result)):
                for name in (RESULT, SCENE, VIDEO):
                    (folder / name).unlink(missing_ok=True)
        return result

    def _analyse(self, progress: Progress) -> tuple[Result, list[Sighting]]:
        slot, stream = self.slot, _recognizer(self.models).stream()
        stamp, sightings, events = stamp_of(slot.path), list[Sighting](), list[Event]()
        result = Result(
            source=slot.source, path=str(slot.path), route=slot.route, settings=self.settings
        )

        def note(frame: Frame, update: Update) -> None:
            progress("Reading", frame)
            if self.pictures:
                sightings.append((frame.time_s, update.faces))

        try:
            for event in stream.follow(self._frames(), note):
                events.append(event)
        except (SourceError, InputError) as error:
            result = replace(result, problem=str(error).removeprefix(f"{slot.path}: "))
            if not isinstance(error, PartialReadError):
                return result, []
        return replace(result, stamp=stamp, summary=stream.summary, events=tuple(events)), sightings

    def _illustrate(
        self,
        events: Sequence[Event],
        sightings: Sequence[Sighting],
        aside: dict[str, Path],
        progress: Progress,
    ) -> None:
        """A second pass, as an event is known only when it is over and its frames have gone."""
        photographer = Photographer(events if SCENE in aside else ())
        with ExitStack() as stack:
            viewers: list[Callable[[Frame, tuple[Face, ...]], None]] = [photographer.see]
            if VIDEO in aside:
                from mer_sdk.outputs.video import annotated_video

                fps = (len(sightings) - 1) / sightings[-1][0] if len(sightings) > 1 else 1
                video = annotated_video(aside[VIDEO], events, fps, self.models.config.threads)
                viewers.append(stack.enter_context(video))
            with suppress(PartialReadError):  # the first pass has said so
                for (_, faces), frame in zip(sightings, self._frames(), strict=False):
                    progress("Drawing", frame)
                    for view in viewers:
                        view(frame, faces)
        if SCENE in aside:
            scene = Scene(timeline=summarise(sightings), pictures=photographer.pictures)
            aside[SCENE].write_text(json.dumps(scene), encoding="utf-8")

    def _frames(self) -> Iterator[Frame]:
        return read_frames(self.slot.path, self.fps, self.models.config.threads)


@lru_cache(maxsize=1)
def _recognizer(models: Models) -> Recognizer:
    """One for all the jobs that a process is given."""
    return Recognizer(models.bundle, models.device, models.config)
