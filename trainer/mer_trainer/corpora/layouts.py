"""The corpora as their owners ship them: one entry each, read by `owners.py`.

The entries rest on circulating copies of the tables and on how public code opens the folders. No
owner's archive has been opened, so patterns are loose: they match the end of a path, in any case.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from mer_trainer.corpora import labels
from mer_trainer.corpora.labels import THREE_CLASSES, LabelSet, Row
from mer_trainer.corpora.sheets import Records, Sheet, find_records, records


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How to read one corpus.

    Attributes:
        name: What its samples carry as their `corpus`.
        title: What its owners call it.
        table: Finds its rows in a workbook. None if the folders' names are all there is.
        clip: What a clip's name looks like. It tells apart tables with the same headings, and its
            groups become cells of the row.
        places: Where frames may lie. Each group must equal the row's cell of that name.
        example: One such path, for messages.
        label_sets: By name. The first is the default.
        people: The corpus whose subjects these are, if it is another.
    """

    name: str
    title: str
    fps: float
    table: Callable[[list[Sheet]], Records | None] | None
    clip: str
    places: tuple[str, ...]
    example: str
    label_sets: Mapping[str, LabelSet]
    people: str | None = None


def plain(name: str) -> str:
    """A name without what varies between tables and folders: sub01, s1 and 001 are all 1."""
    return re.sub(r"^(sub|spno\.|s)?0*(?=\d)", "", name.lower())


def _headed(**columns: str) -> Callable[[list[Sheet]], Records | None]:
    return partial(find_records, columns={"subject": "Subject", "clip": "Filename"} | columns)


def _casme_squared(sheets: list[Sheet]) -> Records | None:
    """It has no header, and two more sheets translate its names into those of the folders."""
    if len(sheets) < 3:
        return None
    events, subjects, videos = sheets[:3]
    folders = {row[2]: row[0] for row in subjects if len(row) > 2}
    codes = {row[1]: row[0] for row in videos if len(row) > 1}
    rows = records(events, ["subject", "clip", "onset", "apex", "offset", "aus", "label", "kind"])
    return {
        number: row
        | {
            "subject": folders.get(row.get("subject", ""), ""),
            "video": codes.get(row.get("clip", "").partition("_")[0], ""),
        }
        for number, row in rows.items()
    }


# MEGC 2019 dropped the first two for their apexes. The rest were sadness until the 2019 table.
_NOT_IN_MEGC = {"4/ep12_01f", "5/ep09_05f", "24/ep07_01", "24/ep07_04f", "24/ep10_03"}
_CASME_VALENCE = labels.valence("disgust", "repression")


def _casme2_three_classes(row: Row) -> str | None:
    name = f"{plain(row['subject'])}/{plain(row['clip'])}"
    return None if name in _NOT_IN_MEGC else _CASME_VALENCE(row)


_CODED_FRAMES = _headed(
    onset="Onset Frame",
    apex="Apex Frame",
    offset="Offset Frame",
    aus="Action Units",
    label="Estimated Emotion",
)
_CASME_PLACES = (r"(?P<subject>sub\d+)/(?P<clip>ep[^/]+)",)
_SMIC_CLIP = r"s\d+_[a-z]+_\d+"
_USUAL_SETS = {"3-class": THREE_CLASSES, "all": labels.every_label}

LAYOUTS = (
    Layout(
        name="casme",
        title="CASME",
        fps=60,
        table=_headed(onset="OnsetF", apex="ApexF1", offset="OffsetF", aus="AU", label="Emotion"),
        clip=r"ep.+",
        places=_CASME_PLACES,
        example="sub01/EP01_12/",
        label_sets=_USUAL_SETS
        | {"4-class": labels.only("disgust", "repression", "surprise", "tense")},
    ),
    Layout(
        name="casme2",
        title="CASME II",
        fps=200,
        table=_CODED_FRAMES,
        clip=r"ep.+",
        places=_CASME_PLACES,
        example="sub01/EP02_01f/img46.jpg",
        label_sets={
            "3-class": _casme2_three_classes,
            "5-class": labels.only("disgust", "happiness", "others", "repression", "surprise"),
            "all": labels.every_label,
        },
    ),
    Layout(
        name="casme-squared",
        title="CAS(ME)^2",
        fps=30,
        table=_casme_squared,
        clip=r"[a-z]+\d_\d+",
        places=(
            r"(?P<subject>s\d+)/\d+_(?P<video>\d{4})[^/]*",
            r"(?P<subject>s?\d+)/(?P<clip>[a-z]+\d_\d+)",
        ),
        example="s15/15_0101disgustingteeth/img001.jpg",
        label_sets=_USUAL_SETS | {"with-macro": labels.with_macro, "micro-macro": labels.by_length},
    ),
    Layout(
        name="casme3",
        title="CAS(ME)^3",
        fps=30,
        table=_headed(onset="Onset", apex="Apex", offset="Offset", aus="AU", label="Emotion"),
        clip=r"[a-z]",
        places=(
            r"(?P<subject>spno\.\d+)/(?P<clip>[a-z])/color",
            r"(?P<subject>spno\.\d+)_(?P<clip>[a-z])_(?P<onset>\d+)",
        ),
        example="spNO.1/b/color/166.jpg",
        label_sets=_USUAL_SETS
        | {"4-class": lambda row: THREE_CLASSES(row) or labels.every_label(row)},
    ),
    Layout(
        name="samm",
        title="SAMM",
        fps=200,
        table=_CODED_FRAMES,
        clip=r"\d+_\d+_\d+",
        places=(r"\d+/(?P<clip>\d+_\d+_\d+)",),
        example="006/006_1_2/006_05562.jpg",
        label_sets=_USUAL_SETS
        | {"5-class": labels.only("anger", "contempt", "happiness", "others", "surprise")},
    ),
    Layout(
        name="samm-lv",
        title="SAMM-LV",
        fps=200,
        table=_headed(onset="Onset", apex="Apex", offset="Offset", aus="Action Units", kind="Type"),
        clip=r"(?P<video>\d+_\d+)_\d+",
        places=(r"(?P<video>\d+_\d+)",),
        example="006_1/006_1_0001.jpg",
        label_sets={"micro-macro": labels.by_length},  # its table has no emotions
        people="samm",
    ),
    Layout(
        name="smic",
        title="SMIC",
        fps=100,
        table=None,
        clip=_SMIC_CLIP,
        places=(rf"(?P<subject>s\d+)/micro/(?P<label>[a-z]+)/(?P<clip>{_SMIC_CLIP})",),
        example="s1/micro/negative/s1_ne_01/",
        label_sets=_USUAL_SETS,
    ),
    Layout(
        name="smic-e",
        title="SMIC-E",
        fps=100,
        table=_headed(onset="OnsetF", offset="OffsetF", label="Emotion"),
        clip=_SMIC_CLIP,
        places=(rf"s\d+/(?P<clip>{_SMIC_CLIP})",),
        example="s20/s20_ne_01/",
        label_sets=_USUAL_SETS,
        people="smic",
    ),
    Layout(
        name="mmew",
        title="MMEW",
        fps=90,
        table=_CODED_FRAMES,
        clip=r"s\d+-\d+-\d+",
        places=(r"(?:s\d+/)?(?:[a-z]+/)?(?P<clip>s\d+-\d+-\d+)",),
        example="happiness/S03-01-002/1.jpg",
        label_sets=_USUAL_SETS,
    ),
)
