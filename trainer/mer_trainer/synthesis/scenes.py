"""Longer synthetic videos for testing a spotter: brief events under one condition each."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from mer_sdk.arrays import Image
from mer_trainer.corpora.truth import Recording, TrueEvent
from mer_trainer.synthesis import distractions, disturbances
from mer_trainer.synthesis.anatomy import Pull
from mer_trainer.synthesis.clips import Action, render
from mer_trainer.synthesis.disturbances import Effect, disturb
from mer_trainer.synthesis.expressions import PROTOTYPES, Expression, draw_expression, express
from mer_trainer.synthesis.portraits import Portrait, sample

SECONDS = 10.0
CONDITIONS = (
    "plain", "dim light", "side light", "flicker", "exposure steps", "camera shake", "head motion",
    "speech", "hand", "small face", "15 fps", "240 fps",
)  # fmt: skip
_LID_UNITS = {5, 7}  # the spotter leaves the eyes out, so it cannot see these on their own
_HAND_S = (4.4, 6.4)


@dataclass(frozen=True)
class Scene:
    frames: Iterator[Image]
    fps: float
    truth: Recording


def draw_scene(rng: np.random.Generator, portrait: Portrait, condition: str) -> Scene:
    """Ten seconds with blinks, glances and four events; three if a hand takes one's place."""
    fps = int(condition.split()[0]) if condition.endswith("fps") else 30
    actions, events = _eye_movements(rng), []
    for slot_s in (1.0, 3.0, 5.0, 7.6):
        if condition == "hand" and _HAND_S[0] < slot_s < _HAND_S[1]:
            continue
        expression = express(rng, "surprise", (1, 2)) if condition == "speech" else _visible(rng)
        seconds = distractions.log_uniform(rng, max(0.04, 4 / fps), 0.5)
        action = _pulse(
            rng, expression.pulls, rng.uniform(0.02, 0.05), slot_s + rng.uniform(0, 0.6), seconds
        )
        actions.append(action)
        events.append(
            TrueEvent(onset_s=action.onset_s, offset_s=action.offset_s, label=expression.label)
        )
    if condition == "speech":
        actions += _speech(rng)

    sway = 0.05 if condition == "head motion" else 0.01
    frames = render(rng, portrait, actions, seconds=SECONDS, fps=fps, sway=sway)
    groups = {"condition": condition, "skin": _skin_tone(portrait)}
    truth = Recording(events=events, subject=portrait.name, groups=groups)
    return Scene(disturb(frames, fps, *_effects(rng, condition)), fps, truth)


def _effects(rng: np.random.Generator, condition: str) -> list[Effect]:
    effects = {
        "dim light": disturbances.dim_light(rng),
        "side light": disturbances.side_light(rng),
        "flicker": disturbances.flicker(rng),
        "exposure steps": disturbances.exposure_steps(rng),
        "camera shake": disturbances.shake(rng),
        "hand": disturbances.passing_hand(rng, *_HAND_S),
        "small face": disturbances.shrink_to(40),
    }
    return [effects[condition]] if condition in effects else []


def _visible(rng: np.random.Generator) -> Expression:
    label = str(rng.choice(list(PROTOTYPES)))
    while set((expression := draw_expression(rng, label)).action_units) <= _LID_UNITS:
        pass
    return expression


def _pulse(
    rng: np.random.Generator, pulls: list[Pull], amplitude: float, onset_s: float, seconds: float
) -> Action:
    """A rise and fall of no fixed shape: lopsided, sharp or blunt, sometimes with a flat top."""
    return Action(
        pulls=pulls,
        amplitude=amplitude,
        onset_s=onset_s,
        apex_s=onset_s + seconds * rng.uniform(0.25, 0.55),
        hold_s=seconds * rng.choice([0, 0, 0.2]),
        offset_s=onset_s + seconds,
        easing=rng.uniform(0.5, 1.6),
    )


def _eye_movements(rng: np.random.Generator) -> list[Action]:
    blinks = [
        _pulse(rng, distractions.draw_blink(rng), 0.12, onset_s, rng.uniform(0.2, 0.4))
        for onset_s in rng.uniform(0, SECONDS, 3)
    ]
    glances = [
        _pulse(rng, distractions.draw_glance(rng), 0.05, onset_s, rng.uniform(0.3, 1.5))
        for onset_s in rng.uniform(0, SECONDS, 3)
    ]
    return blinks + glances


def _speech(rng: np.random.Generator) -> list[Action]:
    """Four or five syllables a second, with a pause now and then."""
    syllables, time_s = [], 0.0
    while time_s < SECONDS:
        seconds = rng.uniform(0.16, 0.32)
        opening = rng.uniform(0.03, 0.12)
        syllables.append(_pulse(rng, distractions.draw_syllable(rng), opening, time_s, seconds))
        time_s += 0.9 * seconds + (rng.uniform(0.2, 0.6) if rng.random() < 0.12 else 0)
    return syllables


def _skin_tone(portrait: Portrait) -> str:
    """By the CIELAB lightness of the cheeks, as photographed."""
    cheeks = np.linspace(0.45, 0.65, 8) * np.array([[-1], [1]]) + 0.55j
    pixels = sample(portrait.pixels, cheeks).astype(np.float32) / 255
    lightness = np.median(cv2.cvtColor(pixels, cv2.COLOR_BGR2Lab)[..., 0])
    return "dark" if lightness < 55 else "medium" if lightness < 68 else "light"
