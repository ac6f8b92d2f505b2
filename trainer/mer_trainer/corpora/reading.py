"""From any data folder to its samples."""

from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

from mer_sdk.errors import InputError
from mer_trainer.corpora.composite import MEGC_LIST, read_megc_list
from mer_trainer.corpora.corpus import Corpus, tally
from mer_trainer.corpora.labels import THREE_CLASSES
from mer_trainer.corpora.layouts import LAYOUTS
from mer_trainer.corpora.owners import find_shipments
from mer_trainer.corpora.photo_readers import read_class_folders, read_shipped_photos
from mer_trainer.corpora.sheets import SHEET_SUFFIXES
from mer_trainer.corpora.survey import Survey
from mer_trainer.corpora.table import NO_EXPRESSION, TABLE, Sample, find_table, read_table

_EXPECTED = (
    f"expected a {TABLE} or labels.xlsx with the columns file, subject and label, or the owner's "
    f"spreadsheet and frame folders of {', '.join(layout.title for layout in LAYOUTS)}"
)
_EXPECTED_PHOTOS = "RAF-DB, FERPlus, AffectNet, or a folder of photos for each label"


def read_corpus(folder: Path, labels: str | None = None, *, photos: bool = False) -> Corpus:
    """The samples of a folder, which is recognised by what it holds.

    Args:
        folder: One with the user's own table (or that table itself), a corpus as its owners ship
            it, or several such corpora side by side.
        labels: A label set's name. By default the user's labels are kept, and the owners' are
            merged into three classes.
        photos: Corpora of still pictures are looked for too.

    Raises:
        InputError: The folder is none of these, or has no usable sample.
    """
    if not folder.exists():
        raise InputError(f"{folder} does not exist")
    if folder.is_file() and folder.suffix.lower() not in SHEET_SUFFIXES:
        raise InputError(f"{folder} is neither a folder nor a table: {_EXPECTED}")
    clues: list[str] = []
    read_clips = partial(_read_shipped, clues=clues)
    readers = [read_shipped_photos, read_clips, read_class_folders] if photos else [read_clips]
    for reader in (_read_own, *readers):
        if corpus := reader(folder, labels):
            if not corpus.samples:
                raise InputError(f"{folder} has no usable sample; {corpus.notes[0]}")
            return replace(corpus, notes=clues + corpus.notes)
    expected = f"{_EXPECTED}; or {_EXPECTED_PHOTOS}" if photos else _EXPECTED
    raise InputError(f"{folder} is not a data folder: {'; '.join([*clues[:2], expected])}")


def _read_own(folder: Path, labels: str | None) -> Corpus | None:
    if (table := folder if folder.is_file() else find_table(folder)) is None:
        return None
    if labels not in (None, "all", "3-class"):
        raise InputError(f"{table} has no label set {labels!r}: choose all or 3-class")
    notes: list[str] = []
    samples = read_table(table, notes.append)
    if labels == "3-class":
        samples = _in_three_classes(samples, notes)
    return Corpus(table.parent, _told_apart(samples, table.resolve().parent.name, notes), notes)


def _in_three_classes(samples: list[Sample], notes: list[str]) -> list[Sample]:
    merged = {sample.label: THREE_CLASSES({"label": sample.label}) for sample in samples}
    merged[NO_EXPRESSION] = NO_EXPRESSION
    if outside := [sample.label for sample in samples if not merged[sample.label]]:
        notes.append(f"{len(outside)} rows are not in the label set ({tally(outside)})")
    return [
        sample.model_copy(update={"label": label})
        for sample in samples
        if (label := merged[sample.label])
    ]


def _told_apart(samples: list[Sample], unnamed: str, notes: list[str]) -> list[Sample]:
    """Every corpus numbers its subjects from 1, so a name that two of them use is two people."""
    people = {(sample.subject, sample.corpus) for sample in samples if sample.corpus}
    shared = {name for name, count in Counter(name for name, _ in people).items() if count > 1}
    if shared:
        notes.append(f"subjects {', '.join(sorted(shared))}: taken as other people in each corpus")

    def renamed(sample: Sample) -> Sample:
        corpus = sample.corpus or unnamed
        subject = f"{corpus}-{sample.subject}" if sample.subject in shared else sample.subject
        return sample.model_copy(update={"corpus": corpus, "subject": subject})

    return [renamed(sample) for sample in samples]


def _read_shipped(folder: Path, labels: str | None, clues: list[str]) -> Corpus | None:
    """Where there is no corpus, what looked like part of one is added to `clues`."""
    notes: list[str] = []
    survey = Survey.of(folder)
    if not (shipments := find_shipments(survey, notes.append)):
        clues += notes or [f"{table} is no known table" for table in survey.tables]
        return None

    layouts = [shipment.layout for shipment in shipments]
    offered = list(dict.fromkeys(name for layout in layouts for name in layout.label_sets))
    labels = labels or ("3-class" if "3-class" in offered else offered[0])
    if labels not in offered:
        raise InputError(f"{folder} has no label set {labels!r}: choose {', '.join(offered)}")
    label_sets = {layout.name: layout.label_sets.get(labels) for layout in layouts}
    lists = [table for table in survey.tables if Path(table).name.lower() == MEGC_LIST]
    if lists and labels == "3-class":
        label_sets = dict(read_megc_list(folder / lists[0], shipments, notes.append))

    samples = []
    for shipment in shipments:
        if label_set := label_sets.get(shipment.layout.name):
            samples += shipment.samples(label_set, notes.append)
        else:
            notes.append(f"{shipment.layout.title}: left out, as it has no part in {labels}")
    return Corpus(folder, samples, notes)
