"""The model card's checks that `mer evaluate` does not make: framing, real smiles, noise, speech.

usage: MER_TEST_DATA=folder python benchmarks/robustness.py dev|test [BUNDLE]
"""

import os
import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from mer_sdk import Recognizer
from mer_sdk.arrays import Floats
from mer_sdk.features import with_strain
from mer_trainer.corpora.maps import MapReader
from mer_trainer.corpora.table import read_table
from mer_trainer.evaluation.recognition import score_predictions

# zoom, then the shift right and down as shares of the side
FRAMINGS = {
    "as given": (1, 0, 0),
    "8% left": (1, -0.08, 0),
    "8% right": (1, 0.08, 0),
    "8% up": (1, 0, -0.08),
    "8% down": (1, 0, 0.08),
    "8% smaller": (0.92, 0, 0),
    "8% larger": (1.08, 0, 0),
}


def reframe(uvs: Floats, zoom: float, right: float, down: float) -> Floats:
    side = len(uvs)
    matrix = cv2.getRotationMatrix2D(((side - 1) / 2, (side - 1) / 2), 0, zoom)
    matrix[:, 2] += right * side, down * side
    return cv2.warpAffine(uvs, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)


def framing(recognizer: Recognizer, folder: Path, split: str) -> None:
    samples = [sample for sample in read_table(folder) if sample.split == split]
    maps = [
        MapReader(folder).read(sample).transpose(1, 2, 0).astype(np.float32) for sample in samples
    ]
    for name, change in FRAMINGS.items():
        predictions = [recognizer.classify_motion(reframe(uvs, *change)) for uvs in maps]
        score = score_predictions(list(zip(samples, predictions, strict=True)))["uf1"]
        print(f"UF1, framing {name}: {score.value:.3f}")


def smiles(recognizer: Recognizer, folder: Path) -> None:
    labels, same = Counter(), Counter()
    for path in sorted((folder / "neutral").glob("*.jpg")):
        neutral, smiling = (
            cv2.imread(str(folder / kind / path.name)) for kind in ("neutral", "smiling")
        )
        labels[recognizer.classify_pair(neutral, smiling).label] += 1
        noisy = (neutral + np.random.default_rng(0).normal(0, 4, neutral.shape)).clip(0, 255)
        same[recognizer.classify_pair(neutral, noisy.astype(np.uint8)).label] += 1
    print(f"Neutral to smiling: {dict(labels)}\nNeutral to itself with noise: {dict(same)}")


def noise(recognizer: Recognizer) -> None:
    rng, labels = np.random.default_rng(0), Counter()
    for side in (28, 64, 224) * 20:
        flow = rng.standard_normal((side, side, 2), np.float32)
        labels[recognizer.classify_motion(with_strain(flow).transpose(1, 2, 0)).label] += 1
        labels[recognizer.classify_motion(rng.random((side, side, 3))).label] += 1
    print(f"Maps of pure noise: {dict(labels)}")


def speech(recognizer: Recognizer, folder: Path) -> None:
    for name in ("d10.mp4", "two_faces.mp4"):
        stream = recognizer.stream()
        kinds = Counter(event.kind for event in stream.read(folder / name))
        print(f"Speech, {name}: {dict(kinds)} in {stream.summary.seconds:.1f} s")


def main(split: str, bundle: str | None = None) -> None:
    data = Path(os.environ["MER_TEST_DATA"])
    with Recognizer(bundle) as recognizer:
        framing(recognizer, data / "megc2019-flows", split)
        smiles(recognizer, data / "portraits")
        noise(recognizer)
        speech(recognizer, data / "videos")


if __name__ == "__main__":
    main(*sys.argv[1:])
