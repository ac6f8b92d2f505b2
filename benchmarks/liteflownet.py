"""A run's LiteFlowNet beside TV-L1, on faces that make movements whose flow is known.

Usage: python benchmarks/liteflownet.py RUN PORTRAITS, with portraits that the run has not seen.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch

from mer_sdk.faces.geometry import Pose
from mer_sdk.faces.patch import Patch
from mer_sdk.features import Clip
from mer_sdk.motion import optical_flow
from mer_trainer.checkpoint import Checkpoint
from mer_trainer.synthesis.pairs import draw_pair
from mer_trainer.synthesis.portraits import CANVAS, load_portraits

PAIRS_EACH = 10


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("portraits", type=Path)
    options = parser.parse_args()
    checkpoint = Checkpoint.load(options.run)
    estimator, (spec,) = (
        checkpoint.network().backbone.estimator,
        checkpoint.info.recipe.inputs.values(),
    )

    rng, errors = np.random.default_rng(0), []
    for portrait in load_portraits(options.portraits)[0]:
        grey = cv2.cvtColor(portrait.pixels, cv2.COLOR_BGR2GRAY)
        patch = Patch(grey, CANVAS.to_face.inverse(), Pose(1, 0), portrait.pixels)
        face = spec.crops(Clip.of_pair(patch, patch))[0]
        for _ in range(PAIRS_EACH):
            *pair, true = draw_pair(rng, face, spec.window)
            pair = [picture.round() for picture in pair]
            learnt = estimator(*(torch.from_numpy(picture)[None] for picture in pair))[0].numpy()
            solved = optical_flow(*(picture.mean(axis=0).round().astype("u1") for picture in pair))
            flows = (0, np.moveaxis(solved, 2, 0), learnt)
            errors.append([np.hypot(*(flow - true)).mean() for flow in flows])

    print(f"Mean endpoint error on {len(errors)} pairs of {spec.size} x {spec.size} pixels")
    for name, error in zip(("no flow", "TV-L1", "LiteFlowNet"), np.mean(errors, 0), strict=True):
        print(f"{name:12} {error:.3f} px")


if __name__ == "__main__":
    main()
