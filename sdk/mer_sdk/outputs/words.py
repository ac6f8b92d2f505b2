"""Results in plain words, and other people's text made safe to write down."""

import re

from mer_sdk.types import Event, Prediction

ACTION_UNIT_WORDS = {
    "AU1": "inner brows raised",
    "AU2": "outer brows raised",
    "AU4": "brows lowered",
    "AU5": "eyes widened",
    "AU6": "cheeks raised",
    "AU7": "lids tightened",
    "AU9": "nose wrinkled",
    "AU10": "upper lip raised",
    "AU12": "lip corners pulled up",
    "AU14": "dimples",
    "AU15": "lip corners pulled down",
    "AU17": "chin raised",
    "AU20": "lips stretched",
    "AU24": "lips pressed",
    "AU25": "lips parted",
    "AU26": "jaw dropped",
}


# Control characters, and the surrogates that stand for the stray bytes of a file's name.
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def likely_units(prediction: Prediction) -> list[str]:
    """The action units that are more likely than not, likeliest first."""
    units = prediction.action_units
    return sorted((unit for unit in units if units[unit] >= 0.5), key=lambda unit: -units[unit])


def describe_movement(prediction: Prediction) -> str:
    """The likely action units as one phrase."""
    return ", ".join(ACTION_UNIT_WORDS.get(unit, unit) for unit in likely_units(prediction))


def headline(event: Event) -> str:
    """Such as 'micro surprise 0.96'."""
    label = "movement" if event.label is None else f"{event.label} {event.confidence:.2f}"
    return f"{event.kind} {label}"


def clock(time_s: float) -> str:
    """Such as '01:02:03.450'."""
    seconds, milliseconds = divmod(round(time_s * 1000), 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{milliseconds:03}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def writable(text: str) -> str:
    """The text on one line, with what UTF-8 or XML cannot hold spelled out as in Python."""
    return _UNWRITABLE.sub(lambda match: ascii(match[0])[1:-1], text)
