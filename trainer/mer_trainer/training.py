"""A training run in a folder. One that is stopped and resumed ends with the same weights."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from mer_sdk.errors import InputError
from mer_trainer.checkpoint import CHECKPOINT, Checkpoint, RunInfo
from mer_trainer.corpora.dataset import Dataset
from mer_trainer.corpora.splits import marks_of
from mer_trainer.learner import Learner
from mer_trainer.progress import Report, silent
from mer_trainer.recipes import Recipe

_LOGS = "logs"
_SAVE_EVERY_S = 60


def train(
    recipe: Recipe,
    data: Dataset,
    run: Path,
    report: Report = silent,
    *,
    device: str = "auto",
) -> RunInfo:
    """Train into the folder `run`, carrying on from its checkpoint if it has one."""
    learner = Learner(recipe, data, device)
    info = RunInfo(
        recipe=recipe,
        vocabulary=learner.network.vocabulary,
        samples=len(data),
        data_sha256=data.fingerprint(),
        seen=marks_of(data.samples, learner.inherited),
    )
    if (run / CHECKPOINT).exists():
        earlier = Checkpoint.load(run)
        _check_resumable(earlier.info, info, learner.total, run)
        learner.restore(earlier)
        info.step, info.losses = earlier.info.step, earlier.info.losses

    (run / _LOGS).mkdir(parents=True, exist_ok=True)  # an unusable folder fails before the work
    saved_at = time.monotonic()
    with SummaryWriter(run / _LOGS, purge_step=info.step + 1) as log, _deferred_ctrl_c() as stop:
        for doing, done, total in _steps(learner, info, log):
            stopping = stop.is_set()
            if (
                stopping
                or info.step == learner.total
                or time.monotonic() - saved_at >= _SAVE_EVERY_S
            ):
                Checkpoint(info, learner.tensors()).save(run)
                saved_at = time.monotonic()
            report(doing, done, total)
            if stopping:
                raise KeyboardInterrupt
    return info


def _steps(learner: Learner, info: RunInfo, log: SummaryWriter) -> Iterator[tuple[str, int, int]]:
    """Take and record each step that remains, and say how far that is."""
    for lesson, loss in learner.lessons():
        log.add_scalar(f"lessons/{lesson.title}", loss, int(lesson.done))
        yield f"{lesson.title}, loss {loss:.3f}", int(lesson.done), lesson.total
    for loss in learner.steps():
        epoch, batch = divmod(info.step, learner.batches)
        if batch == 0:
            info.losses.append(0)
        info.losses[-1] += (loss - info.losses[-1]) / (batch + 1)
        info.step = learner.step
        log.add_scalar("loss", loss, info.step)
        doing = f"Epoch {epoch + 1}/{info.recipe.epochs}, loss {info.losses[-1]:.3f}"
        yield doing, info.step, learner.total


def _check_resumable(earlier: RunInfo, now: RunInfo, total: int, run: Path) -> None:
    if earlier.recipe.model_copy(update={"epochs": now.recipe.epochs}) != now.recipe:
        raise InputError(f"{run} holds a run of another recipe: choose a new folder")
    if earlier.data_sha256 != now.data_sha256:
        raise InputError(f"{run} holds a run on other data: choose a new folder")
    if earlier.step > total:
        raise InputError(f"{run} is already past epoch {now.recipe.epochs}: choose a new folder")


@contextmanager
def _deferred_ctrl_c() -> Iterator[threading.Event]:
    """A first Ctrl-C only sets the event, so that the step under way can be finished and saved."""
    pressed, before = threading.Event(), signal.getsignal(signal.SIGINT)
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or before is not signal.default_int_handler:
        yield pressed
        return

    def note(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, before)

    signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, before)
