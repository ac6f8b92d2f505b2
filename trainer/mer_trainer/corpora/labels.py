"""Label sets: which of a corpus's rows count, and under what name."""

from collections.abc import Callable, Mapping

Row = Mapping[str, str]
"""An annotation's cells: subject, clip, label, kind (micro or macro), aus, onset and so on."""

LabelSet = Callable[[Row], str | None]
"""A row's label, or None if the set leaves it out."""

_SPELLINGS = {"comtempt": "contempt", "happy": "happiness", "other": "others", "sad": "sadness"}


def with_macro(row: Row) -> str | None:
    """The owner's label, spelled as the other corpora spell it."""
    label = row.get("label", "").lower()
    return _SPELLINGS.get(label, label) or None


def by_length(row: Row) -> str:
    return "macro" if "macro" in row.get("kind", "").lower() else "micro"


def every_label(row: Row) -> str | None:
    """The owner's label, for micro-expressions only."""
    return with_macro(row) if by_length(row) == "micro" else None


def only(*labels: str) -> LabelSet:
    return _renaming({label: label for label in labels})


def valence(*negative: str) -> LabelSet:
    """The three classes of MEGC 2019, which merge these labels into negative."""
    positive = {"happiness": "positive", "positive": "positive", "surprise": "surprise"}
    return _renaming(positive | dict.fromkeys((*negative, "negative"), "negative"))


def _renaming(names: Mapping[str, str]) -> LabelSet:
    return lambda row: names.get(every_label(row) or "")


THREE_CLASSES = valence("anger", "contempt", "disgust", "fear", "repression", "sadness")
