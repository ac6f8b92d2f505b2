"""Synthetic footage with known events, made from the one portrait that scikit-image ships."""

import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from skimage.data import astronaut

from mer_sdk.faces.yunet import load_detector
from mer_trainer.synthesis.clips import Action, render
from mer_trainer.synthesis.distractions import draw_drift, patchy
from mer_trainer.synthesis.expressions import express
from mer_trainer.synthesis.portraits import CANVAS, Portrait, sample

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "samples" / "astronaut.mp4"
UNITS = {"surprise": (1, 2), "negative": (4,), "positive": (12,)}


@cache
def person():
    return Portrait.of("astronaut", cv2.cvtColor(astronaut(), cv2.COLOR_RGB2BGR), load_detector())


@cache
def stranger():
    """Another face in the same pose: mirrored, reshaped, and with skin of its own."""
    rng = np.random.default_rng(0)
    pixels = sample(person().pixels[:, ::-1], CANVAS.points() + 0.04 * draw_drift(rng, CANVAS.size))
    pixels = pixels * (1 + 0.05 * patchy(rng, CANVAS.size, 90))[..., None]
    return replace(person(), name="stranger", pixels=pixels.clip(0, 255).astype(np.uint8))


def expression(label, onset_s, *, seconds=0.33, amplitude=0.045, hold_s=0.0, easing=1.0):
    return Action(
        pulls=express(np.random.default_rng(3), label, UNITS[label]).pulls,
        amplitude=amplitude,
        onset_s=onset_s,
        apex_s=onset_s + 0.4 * seconds,
        hold_s=hold_s,
        offset_s=onset_s + seconds + hold_s,
        easing=easing,
    )


def film(*actions, seconds=2.0, fps=30, who=None, seed=0, **camera):
    rng = np.random.default_rng(seed)
    return list(render(rng, who or person(), actions, seconds=seconds, fps=fps, **camera))


def watch(recognizer, frames, fps=30):
    """The events of these frames, each frame's face ids, and the summary."""
    stream = recognizer.stream()
    updates = [stream.push(frame, index / fps) for index, frame in enumerate(frames)]
    events = [event for update in updates for event in update.events] + list(stream.flush())
    return events, [[face.face_id for face in update.faces] for update in updates], stream.summary


def mer(*arguments, **options):
    """Run the installed command."""
    command = [Path(sys.executable).with_name("mer"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)
