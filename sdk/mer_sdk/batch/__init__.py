"""Many recordings into one results folder, in a way that can be stopped and taken up again."""

import hashlib
import os
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from mer_sdk.batch.job import Job, Models, Progress
from mer_sdk.batch.result import Result, Settings
from mer_sdk.batch.store import SCENE, VIDEO, Store
from mer_sdk.bundle import Bundle
from mer_sdk.config import Config, Device
from mer_sdk.errors import InputError
from mer_sdk.frames import Source
from mer_sdk.frames.finding import find_recordings, may_need_rate
from mer_sdk.parallel import run_jobs

__all__ = ["Batch", "Result"]

_INCIDENTAL = ("threads", "gpu", "face_model")


class Batch:
    """The recordings in some files and folders, and what remains to be done about them.

        for result in Batch(["interviews/"], "results/", report=True).run(jobs=4):
            print(result.source, result.status, len(result.events))

    Args:
        sources: Videos, frame folders, and folders with either at any depth.
        out: The results folder.
        model: As for `Recognizer`. Likewise `device` and `config`.
        fps: The rate of those that have none of their own, such as frame folders.
        video: Also save a copy of each with its results drawn on it.
        report: Also write a page with timelines, and pictures of each event.

    Attributes:
        sources: The recordings' names.
        written: The tables and the page, once `run` has ended.
        done: The results that an earlier run left, which will not be made again.

    Raises:
        InputError: `out` holds results that were made with other settings.
    """

    def __init__(
        self,
        sources: Iterable[Source],
        out: str | os.PathLike[str],
        *,
        model: str | os.PathLike[str] | None = None,
        device: Device = "auto",
        config: Config | None = None,
        fps: float | None = None,
        video: bool = False,
        report: bool = False,
    ) -> None:
        models = _models(model, device, config or Config())
        settings = _settings(models)
        self._store, self._report = Store(Path(out), settings), report
        pictures = frozenset([VIDEO] * video + [SCENE] * report)

        self.sources: list[str] = []
        self.written: list[Path] = []
        self.done: list[Result] = []
        self._jobs: list[Job] = []
        sources = [sources] if isinstance(sources, str | os.PathLike) else sources
        for path in find_recordings(sources, has_fps=fps is not None):
            own = settings | {"fps": fps} if may_need_rate(path) else settings
            job = Job(self._store.slot(path), models, own, fps, pictures)
            if earlier := job.slot.earlier:
                self._store.require_same(earlier, own)
            if earlier and job.is_done:
                self.done.append(earlier)
            else:
                self._jobs.append(job)
            self.sources.append(job.slot.source)

    def run(
        self,
        *,
        jobs: int | None = None,
        ray: str | None = None,
        fork: bool = False,
        progress: Progress | None = None,
    ) -> Generator[Result, None, None]:
        """Each recording's result, as it comes. The tables are written at the end, or on a stop.

        Args:
            jobs: As for `run_jobs`. Likewise `ray` and `fork`.
            progress: Is told of each frame, if the work is done in this process.

        Raises:
            InputError: Another run is using the folder.
        """
        if not ray:
            jobs = min(jobs or 1, len(self._jobs))
        is_here = jobs == 1 and not ray
        work = partial(Job.run, progress=progress) if progress and is_here else Job.run
        failures = []
        results = run_jobs(work, self._jobs, jobs=jobs, ray=ray, ordered=False, fork=fork)
        with self._store.claimed():
            try:
                yield from self.done
                with closing(results):  # so that the workers have ended before the tables are made
                    for result in results:
                        if result.summary is None:
                            failures.append(result)
                        yield result
            except BaseException:
                with suppress(OSError, InputError):  # the first error is the one to tell
                    self._store.publish(failures, report=self._report)
                raise
            self.written = self._store.publish(failures, report=self._report)


def _models(model: str | os.PathLike[str] | None, device: Device, config: Config) -> Models:
    """With paths in full, as a worker has a current folder of its own."""
    manifest = Bundle.load(model).manifest
    digest = hashlib.sha256(manifest.model_dump_json().encode()).hexdigest()[:12]
    if config.face_model:
        config = replace(config, face_model=Path(config.face_model).absolute())
    bundle = None if model is None else Path(model).absolute()
    return Models(bundle, f"{manifest.name} ({digest})", device, config)


def _settings(models: Models) -> Settings:
    """Not those that say where and how fast to run, which change no more than rounding."""
    settings = {"mer-sdk": version("mer-sdk"), "model": models.digest, **asdict(models.config)}
    return {name: value for name, value in settings.items() if name not in _INCIDENTAL}
