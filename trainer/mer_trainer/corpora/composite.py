"""The list with which MEGC 2019 picks and labels its clips of CASME II, SAMM and SMIC."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from mer_sdk.errors import InputError
from mer_trainer.corpora.labels import LabelSet, Row
from mer_trainer.corpora.layouts import plain
from mer_trainer.corpora.notes import Note
from mer_trainer.corpora.owners import Shipment
from mer_trainer.corpora.sheets import read_sheets, records

MEGC_LIST = "combined_3class_gt.csv"
_CORPORA = ("casme2", "samm", "smic")
_EXPECTED = "expected casme2, samm or smic, a subject, a clip, and 0, 1 or 2"
_CLASSES = {"0": "negative", "1": "positive", "2": "surprise"}


def read_megc_list(path: Path, shipments: list[Shipment], note: Note) -> dict[str, LabelSet]:
    """A label set for each corpus that the list names."""
    rows = list(_listed(path))
    if not rows:
        raise InputError(f"{path}: {_EXPECTED}")

    present = {shipment.layout.name: set(map(_key, shipment.rows)) for shipment in shipments}
    label_sets = {}
    for corpus in sorted({row["corpus"] for row in rows}):
        listed = [row for row in rows if row["corpus"] == corpus]
        if corpus not in present:
            note(f"{path.name}: {corpus} was not found, so its {len(listed)} clips are left out")
            continue
        for row in listed:
            if _key(row) not in present[corpus]:
                note(f"{path.name}: {corpus} {row['subject']}/{row['clip']} was not found")
        label_sets[corpus] = _label_set(listed)
    return label_sets


def _listed(path: Path) -> Iterator[Row]:
    for sheet in read_sheets(path):
        for number, row in records(sheet, ["corpus", "subject", "clip", "label"]).items():
            corpus = row.get("corpus", "").lower()
            label = _CLASSES.get(row.get("label", "").removesuffix(".0"))
            if corpus in _CORPORA and label and len(row) == 4:
                yield row | {"corpus": corpus, "label": label}
            elif corpus in _CORPORA or label:  # a title or a header has neither
                raise InputError(f"{path}, line {number}: {_EXPECTED}")


def _label_set(listed: Iterable[Row]) -> LabelSet:
    labels = {_key(row): row["label"] for row in listed}
    return lambda row: labels.get(_key(row))


def _key(row: Row) -> tuple[str, str]:
    return plain(row["subject"]), plain(row["clip"])
