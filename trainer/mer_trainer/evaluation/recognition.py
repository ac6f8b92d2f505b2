"""How well cut samples are labelled."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mer_sdk import Prediction, Recognizer
from mer_sdk.arrays import Floats
from mer_sdk.errors import InputError
from mer_trainer.corpora.extraction import UNUSABLE, Apex, sample_clip
from mer_trainer.corpora.maps import MapReader
from mer_trainer.corpora.notes import Note, unheard
from mer_trainer.corpora.reading import read_corpus
from mer_trainer.corpora.splits import rows_in
from mer_trainer.corpora.table import NO_EXPRESSION, Sample
from mer_trainer.evaluation.scores import Scores, f1, over_subjects
from mer_trainer.progress import Report, silent

_CONFIDENCE_BINS = 5

Result = tuple[Sample, Prediction]


def classify_samples(
    recognizer: Recognizer,
    folder: Path,
    split: str | None = None,
    report: Report = silent,
    *,
    labels: str | None = None,
    apex: Apex = "estimate",
    note: Note = unheard,
) -> list[Result]:
    """What the SDK says about each expression of a data folder. `note` hears of unusable ones."""
    corpus = read_corpus(folder, labels, photos=not recognizer.needs.movement)
    for line in corpus.notes:
        note(line)
    chosen = (corpus.samples[row] for row in rows_in(corpus.samples, split))
    samples = [sample for sample in chosen if sample.label != NO_EXPRESSION]
    if not samples:
        raise InputError(f"{folder} has no expression in the split {split!r}")
    if unknown := {sample.label for sample in samples} - set(recognizer.labels):
        raise InputError(
            f"{folder}: the model knows {', '.join(recognizer.labels)}, "
            f"but not {', '.join(sorted(unknown))}: choose the data's label set with --labels"
        )

    maps, detector, needs = MapReader(corpus.folder), recognizer.detector, recognizer.needs

    def classify(sample: Sample) -> Prediction:
        if needs.movement and (motion := maps.read(sample)) is not None:
            return recognizer.classify_motion(motion.transpose(1, 2, 0))
        return recognizer.classify_clip(sample_clip(corpus.folder, sample, detector, needs, apex))

    results = []
    for done, sample in enumerate(samples, start=1):
        try:
            results.append((sample, classify(sample)))
        except UNUSABLE as error:
            note(f"left out {error}")
        report("Classifying", done, len(samples))
    if not results:
        raise InputError(f"{folder} has no usable sample")
    return results


def grouped(results: Sequence[Result]) -> dict[str, list[Result]]:
    """All of them under "all", then under "corpus: name" and "split: name" if there are several."""
    groups = {"all": list(results)}
    for column in ("corpus", "split"):
        names = {getattr(sample, column) for sample, _ in results}
        for name in sorted(names - {None}) if len(names) > 1 else ():
            members = [result for result in results if getattr(result[0], column) == name]
            groups[f"{column}: {name}"] = members
    return groups


def score_results(results: Sequence[Result]) -> dict[str, Scores]:
    scores = {name: score_predictions(members) for name, members in grouped(results).items()}
    scores["all"] |= _score_action_units(results)
    return scores


def score_predictions(results: Sequence[Result]) -> Scores:
    """Pooled over the samples. An abstention counts as a miss."""
    labels = sorted({sample.label for sample, _ in results})
    subjects = [sample.subject for sample, _ in results]
    true = np.array([[sample.label == label for label in labels] for sample, _ in results])
    given = np.array([[result.label == label for label in labels] for _, result in results])
    abstained = np.array([result.label is None for _, result in results])

    # Per sample, in the bin of its confidence: a count, the confidence, and whether it was right.
    bins = np.zeros((len(results), 3, _CONFIDENCE_BINS))
    for row, (sample, result) in zip(bins, results, strict=True):
        if result.label is not None:
            place = min(int(result.confidence * _CONFIDENCE_BINS), _CONFIDENCE_BINS - 1)
            row[:, place] = 1, result.confidence, result.label == sample.label

    return (
        over_subjects(subjects, np.stack([true & given, true, given], axis=1), _label_figures)
        | over_subjects(
            subjects, np.c_[abstained, ~abstained], lambda n: {"abstained": n[0] / n.sum()}
        )
        | over_subjects(subjects, bins, _calibration_figures)
    )


def _label_figures(counts: Floats) -> dict[str, float]:
    hits, true, given = counts[:, counts[1] > 0]
    return {
        "uf1": f1(hits, true, given).mean(),
        "uar": (hits / true).mean(),
        "accuracy": hits.sum() / true.sum(),
    }


def _calibration_figures(bins: Floats) -> dict[str, float]:
    count, confidence, right = bins
    return {
        "mean_confidence": confidence.sum() / count.sum(),
        "calibration_error": np.abs(confidence - right).sum() / count.sum(),
    }


def _score_action_units(results: Sequence[Result]) -> Scores:
    """Each action unit's F1 at a probability of 0.5, where the samples have it coded."""
    coded = [(sample, result) for sample, result in results if sample.aus is not None]
    if not (units := list(dict.fromkeys(unit for _, r in coded for unit in r.action_units))):
        return {}
    true = np.array(
        [[int(unit[2:]) in (sample.aus or ()) for unit in units] for sample, _ in coded]
    )
    given = np.array([[r.action_units.get(unit, 0) >= 0.5 for unit in units] for _, r in coded])
    present = true.any(axis=0)

    def figures(counts: Floats) -> dict[str, float]:
        return {f"f1_{units[i]}": f1(*counts[:, i]).item() for i in np.flatnonzero(present)}

    counts = np.stack([true & given, true, given], axis=1)
    return over_subjects([sample.subject for sample, _ in coded], counts, figures)
