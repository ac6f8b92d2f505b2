"""Corpora of still pictures: RAF-DB, FERPlus and AffectNet as shipped, and a folder for each class.

None of the three says who is pictured, so each picture is its own subject, and what keeps a test
apart is the owners' split.
"""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from mer_sdk.errors import InputError, SourceError
from mer_sdk.frames.images import list_images
from mer_trainer.corpora.corpus import Corpus, tally
from mer_trainer.corpora.table import Sample

_RAF_LABELS = ("surprise", "fear", "disgust", "happiness", "sadness", "anger", "neutral")
_FER_LABELS = (
    "neutral", "happiness", "surprise", "sadness", "anger", "disgust", "fear", "contempt",
    "unknown", "no face",
)  # fmt: skip
_AFFECTNET_LABELS = (
    "neutral", "happiness", "sadness", "surprise", "fear", "disgust", "anger", "contempt",
    "other", "uncertain", "no face",
)  # fmt: skip
_NO_CLASS = {"unknown", "no face", "other", "uncertain", "tied"}
_LABEL_SETS = {"all": _NO_CLASS, "7-class": _NO_CLASS | {"contempt"}}
_SPLITS = {
    **dict.fromkeys(("train", "training", "train_set", "fer2013train"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "val_set", "publictest", "fer2013valid"), "val"),
    **dict.fromkeys(("test", "testing", "privatetest", "fer2013test"), "test"),
}

_Entry = tuple[Path, int | None, str, str]
"""A picture's file, its row if that file holds many, its label, and what its split is called."""


def read_shipped_photos(folder: Path, labels: str | None) -> Corpus | None:
    for name, marker, read in (
        ("raf-db", "list_patition_label.txt", _raf_db),
        ("ferplus", "FER2013*/label.csv", _ferplus_folders),
        ("ferplus", "fer2013new.csv", _ferplus_table),
        ("affectnet", "*_set/annotations", _affectnet_small),
        ("affectnet", "Manually_Annotated_Images", _affectnet_full),
    ):
        # The FERPlus repository has these folders even before its pictures are put into them.
        found = [path for path in _find(folder, marker) if path.name != "label.csv" or _png(path)]
        if found:
            try:
                entries = [entry for path in found for entry in read(path)]
            except (ValueError, LookupError, csv.Error) as error:
                raise InputError(f"{found[0]}: not as its owners ship it ({error})") from error
            return _corpus(folder, name, entries, labels)
    return None


def read_class_folders(folder: Path, labels: str | None) -> Corpus | None:
    """Pictures with one name, such as happy/anna.jpg and sad/anna.jpg, are of one subject."""
    splits = [path for path in _folders(folder) if path.name.lower() in _SPLITS]
    entries: list[_Entry] = []
    for split in splits or [folder]:
        for members in _folders(split):
            try:
                pictures = list_images(members)
            except SourceError:  # it has none, and is no class
                continue
            entries += [
                (path, None, members.name, split.name if splits else "") for path in pictures
            ]
    if not entries:
        return None
    if labels not in (None, "all"):
        raise InputError(f"{folder} has no label set {labels!r}: its folders are its labels")
    name = folder.resolve().name
    return Corpus(folder, [_sample(folder, name, entry, entry[0].stem) for entry in entries])


def _corpus(folder: Path, name: str, entries: list[_Entry], labels: str | None) -> Corpus:
    if (outside := _LABEL_SETS.get(labels or "all")) is None:
        raise InputError(f"{folder} has no label set {labels!r}: choose {', '.join(_LABEL_SETS)}")
    samples = [
        _sample(folder, name, entry, f"{name}-{number}")
        for number, entry in enumerate(entries)
        if entry[2] not in outside
    ]
    dropped = [label for _, _, label, _ in entries if label in outside]
    notes = [f"{len(dropped)} pictures are not in the label set ({tally(dropped)})"]
    return Corpus(folder, samples, notes if dropped or not samples else [])


def _sample(folder: Path, corpus: str, entry: _Entry, subject: str) -> Sample:
    path, row, label, split = entry
    return Sample(
        file=path.relative_to(folder).as_posix(),
        row=row,
        subject=subject,
        label=label,
        corpus=corpus,
        split=_SPLITS.get(split.lower()),
    )


def _raf_db(listing: Path) -> Iterator[_Entry]:
    """The aligned pictures are preferred, as an original may show several people."""
    images = listing.parent.parent / "Image"
    kind = "aligned" if (images / "aligned").is_dir() else "original"
    if not (images / kind).is_dir():
        raise InputError(f"{listing}: expected Image/aligned or Image/original beside its folder")
    labels = dict(enumerate(_RAF_LABELS, start=1))
    for name, code in (row[:2] for row in _rows(listing, " ")):
        file = name.replace(".", "_aligned.") if kind == "aligned" else name
        yield images / kind / file, None, labels[int(code)], name.partition("_")[0]


def _ferplus_folders(table: Path) -> Iterator[_Entry]:
    for name, _, *votes in _rows(table):
        yield table.parent / name, None, _most_voted(votes), table.parent.name


def _ferplus_table(table: Path) -> Iterator[_Entry]:
    if not (pixels := table.with_name("fer2013.csv")).is_file():
        raise InputError(f"{table} has only the votes: put FER2013's {pixels.name} beside it")
    _, *rows = _rows(table)
    for row, (usage, _, *votes) in enumerate(rows):
        yield pixels, row, _most_voted(votes), usage


def _most_voted(cells: Iterable[str]) -> str:
    votes = dict(zip(_FER_LABELS, map(int, cells), strict=True))
    winners = [label for label, count in votes.items() if count == max(votes.values())]
    return winners[0] if len(winners) == 1 else "tied"


def _affectnet_small(annotations: Path) -> Iterator[_Entry]:
    split = annotations.parent
    for path in sorted(annotations.glob("*_exp.npy")):
        label = _AFFECTNET_LABELS[int(np.load(path, allow_pickle=False).item())]
        yield split / "images" / path.name.replace("_exp.npy", ".jpg"), None, label, split.name


def _affectnet_full(images: Path) -> Iterator[_Entry]:
    # The archives unpack into a second folder of the same name.
    if (images / images.name).is_dir():
        return
    root = images.parent.parent if images.parent.name == images.name else images.parent
    tables = [table for name in ("training.csv", "validation.csv") for table in _find(root, name)]
    if not tables:
        raise InputError(f"{images}: expected training.csv and validation.csv beside it")
    for table in tables:
        for file, *cells in _rows(table):
            if file != "subDirectory_filePath":  # some copies have no header
                yield images / file, None, _AFFECTNET_LABELS[int(cells[5])], table.stem


def _rows(path: Path, delimiter: str = ",") -> Iterator[Sequence[str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from filter(any, csv.reader(file, delimiter=delimiter, skipinitialspace=True))


def _png(table: Path) -> bool:
    return any(table.parent.glob("*.png"))


def _find(folder: Path, pattern: str) -> list[Path]:
    """Near the top only, which spares listing a million pictures."""
    return sorted(path for depth in range(3) for path in folder.glob("*/" * depth + pattern))


def _folders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.is_dir())
