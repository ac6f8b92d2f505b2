"""How well events are found in long videos."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from mer_sdk import Event, Recognizer
from mer_sdk.arrays import Floats
from mer_sdk.errors import InputError
from mer_sdk.types import interval_overlap
from mer_trainer.corpora.notes import Note, unheard
from mer_trainer.corpora.truth import TRUTH, Recording, read_truth
from mer_trainer.evaluation.scores import Scores, f1, over_subjects
from mer_trainer.progress import Report, silent

MIN_OVERLAP = 0.5


@dataclass(frozen=True)
class Tally:
    """One video's counts. `labelled` hits have a true label, and `right` ones were given it."""

    true: int
    found: int
    hits: int
    labelled: int
    right: int
    minutes: float


def score_spotting(
    recognizer: Recognizer, folder: Path, report: Report = silent, *, note: Note = unheard
) -> dict[str, Scores]:
    """The scores of all videos under "all", and of each group under "condition: value"."""
    recordings = read_truth(folder)
    labels = {event.label for each in recordings.values() for event in each.events if event.label}
    if unknown := sorted(labels - set(recognizer.labels)):
        note(f"the model never says {', '.join(unknown)}, so such hits count as labelled wrong")
    members: dict[str, list[tuple[str, Tally]]] = {"all": []}
    for done, (name, recording) in enumerate(recordings.items(), start=1):
        stream = recognizer.stream()
        events = list(stream.read(folder / name, fps=recording.fps))
        seconds = stream.summary.seconds
        if late := [event.onset_s for event in recording.events if event.onset_s > seconds]:
            raise InputError(
                f"{folder / TRUTH}: {name} ends at {seconds:.1f} s, before its event at "
                f"{late[0]:g}: times are in seconds"
            )
        entry = recording.subject or name, tally(recording, events, seconds)
        for group in ("all", *(f"{key}: {value}" for key, value in recording.groups.items())):
            members.setdefault(group, []).append(entry)
        report("Spotting", done, len(recordings))

    return {
        group: over_subjects(
            [subject for subject, _ in members[group]],
            np.array([astuple(counts) for _, counts in members[group]]),
            _figures,
        )
        for group in sorted(members, key=lambda group: (group != "all", group))
    }


def tally(recording: Recording, events: Sequence[Event], seconds: float) -> Tally:
    """Match found events to true ones, one to one, where they overlap by half their union."""
    found = [event for event in events if not recording.ignores(event.apex_s)]
    wanted = [e for e in recording.events if not recording.ignores((e.onset_s + e.offset_s) / 2)]
    unmatched, hits, labelled, right = list(found), 0, 0, 0
    for true in wanted:
        overlaps = [
            interval_overlap((true.onset_s, true.offset_s), (event.onset_s, event.offset_s))
            for event in unmatched
        ]
        if max(overlaps, default=0) >= MIN_OVERLAP:
            match = unmatched.pop(int(np.argmax(overlaps)))
            hits += 1
            if true.label:
                labelled += 1
                right += match.label == true.label

    ignored_s, reached_s = 0.0, 0.0
    for start, end in sorted(recording.ignore):
        ignored_s += max(min(end, seconds) - max(start, reached_s), 0)
        reached_s = max(reached_s, end)
    minutes = (seconds - ignored_s) / 60
    return Tally(len(wanted), len(found), hits, labelled, right, minutes)


def _figures(counts: Floats) -> dict[str, float]:
    true, found, hits, labelled, right, minutes = counts
    spotting = float(f1(hits, true, found))
    return {
        "f1": spotting,
        "recall": hits / true,
        "precision": hits / found,
        "false_alarms_per_min": (found - hits) / minutes,
        "label_accuracy": right / labelled,
        # The F1 when a hit needs the right label too.
        "spot_then_recognise": spotting * right / labelled,
    }
