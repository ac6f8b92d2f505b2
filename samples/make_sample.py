"""Makes the synthetic sample video from NASA's public-domain portrait, which scikit-image ships.

usage: python samples/make_sample.py OUT.mp4
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from skimage.data import astronaut

from mer_sdk.faces.yunet import load_detector
from mer_trainer.synthesis.clips import Action, render, write_video
from mer_trainer.synthesis.distractions import draw_blink
from mer_trainer.synthesis.expressions import express
from mer_trainer.synthesis.portraits import Portrait

FPS = 30
# label, action units, amplitude, onset, rise, hold, fall
SCRIPT = [
    ("surprise", (1, 2), 0.05, 1.0, 0.13, 0.0, 0.20),
    ("negative", (4,), 0.05, 3.4, 0.17, 0.0, 0.23),
    ("positive", (12,), 0.05, 5.0, 0.13, 0.0, 0.23),
    ("positive", (6, 12), 0.10, 6.6, 0.40, 0.7, 0.40),
]


def main(out: Path) -> None:
    rng = np.random.default_rng(0)
    image = cv2.cvtColor(astronaut(), cv2.COLOR_RGB2BGR)
    portrait = Portrait.of("astronaut", image, load_detector())
    actions = [
        Action(
            pulls=express(rng, label, units).pulls,
            amplitude=amplitude,
            onset_s=onset,
            apex_s=onset + rise,
            hold_s=hold,
            offset_s=onset + rise + hold + fall,
        )
        for label, units, amplitude, onset, rise, hold, fall in SCRIPT
    ]
    blink = Action(pulls=draw_blink(rng), amplitude=0.12, onset_s=2.3, apex_s=2.4, offset_s=2.6)
    write_video(out, render(rng, portrait, [*actions, blink], seconds=9, fps=FPS), FPS, crf=20)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
