"""Action units in plain words."""

from mer_sdk.types import Prediction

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


def describe_movement(prediction: Prediction) -> str:
    """The action units that are more likely than not, likeliest first, as one phrase."""
    units = sorted(prediction.action_units.items(), key=lambda item: -item[1])
    return ", ".join(ACTION_UNIT_WORDS.get(unit, unit) for unit, chance in units if chance >= 0.5)
