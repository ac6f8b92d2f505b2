"""Our TV-L1 beside OpenCV's DualTVL1 and DIS: time and end-point error, on one thread.

usage: make bench

With MER_TEST_DATA set, the faces are its `portraits/neutral`, and `middlebury` is scored too.
"""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from skimage.data import astronaut

from mer_sdk.arrays import Floats, Image
from mer_sdk.faces.geometry import Window
from mer_sdk.motion import optical_flow
from mer_trainer.synthesis.anatomy import displacement
from mer_trainer.synthesis.expressions import PROTOTYPES, draw_expression

Pair = tuple[Image, Image, Floats]
SIZE = 224
PEAKS_PIXELS = (0.5, 1, 2, 5)
PAIRS = 24


def faces(data: Path | None) -> list[Image]:
    """Crops from the brows to the chin. The portraits are all framed alike."""
    if data:
        paths = sorted((data / "portraits/neutral").glob("*.jpg"))[-PAIRS:]
        crops = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)[260:460, 237:437] for path in paths]
    else:
        crops = [cv2.cvtColor(astronaut(), cv2.COLOR_RGB2GRAY)[80:164, 183:267]] * PAIRS
    return [cv2.resize(crop, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC) for crop in crops]


def facial_pairs(crops: list[Image], noise: float) -> Iterator[Pair]:
    """Expressions of known flow: the first frame is the face, sampled where the flow points."""
    rng = np.random.default_rng(1)
    grid = Window(SIZE, span=1.9, top=-0.46).points()
    rows, columns = np.indices((SIZE, SIZE), np.float32)
    for index, face in enumerate(crops):
        pulls = draw_expression(rng, list(PROTOTYPES)[index % len(PROTOTYPES)]).pulls
        field = displacement(pulls, grid[0].real, grid[:, 0].imag)
        field *= PEAKS_PIXELS[index % len(PEAKS_PIXELS)] / np.abs(field).max()
        at = columns + field.real, rows + field.imag
        moved = cv2.remap(
            face.astype(np.float32), *at, cv2.INTER_LANCZOS4, None, cv2.BORDER_REFLECT
        )
        first, second = (
            (frame + rng.normal(0, noise, frame.shape)).round().clip(0, 255).astype(np.uint8)
            for frame in (moved, face)
        )
        yield first, second, np.dstack([field.real, field.imag])


def middlebury_pair(folder: Path) -> Pair:
    first, second = (
        cv2.imread(str(folder / f"frame{n}.png"), cv2.IMREAD_GRAYSCALE) for n in (10, 11)
    )
    return first, second, cv2.readOpticalFlow(str(folder / "flow10.flo"))


def compare(title: str, pairs: list[Pair], methods: dict[str, Callable[..., Floats]]) -> None:
    """The methods take turns on each pair, so that they meet the same machine."""
    seconds = {name: [] for name in methods}
    errors = {name: [] for name in methods}
    for first, second, truth in pairs:
        known = np.abs(truth).max(axis=2) < 1e8
        size = np.linalg.norm(np.where(known[..., None], truth, 0), axis=2)
        for name, method in methods.items():
            start = time.perf_counter()
            flow = method(first, second)
            seconds[name].append(time.perf_counter() - start)
            error = np.linalg.norm(np.where(known[..., None], flow - truth, 0), axis=2)
            errors[name].append([error[known].mean(), error[size > 0.2 * size.max()].mean()])

    print(f"\n{title}\n{'':12}{'ms (quartiles)':>26}{'x ours':>9}{'error px':>10}{'moving':>8}")
    for name in methods:
        low, median, high = 1000 * np.percentile(seconds[name], [25, 50, 75])
        ratio = np.median(seconds[name]) / np.median(seconds["ours"])
        everywhere, moving = np.mean(errors[name], axis=0)
        timing = f"{median:.1f} ({low:.1f}-{high:.1f})"
        print(f"{name:12}{timing:>26}{ratio:9.1f}{everywhere:10.3f}{moving:8.3f}")


def main() -> None:
    cv2.setNumThreads(1)
    data = Path(folder) if (folder := os.environ.get("MER_TEST_DATA")) else None
    dual = cv2.optflow.DualTVL1OpticalFlow_create()
    dis = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    methods = {
        "ours": optical_flow,
        "DualTVL1": lambda first, second: dual.calc(first, second, None),
        "DIS medium": lambda first, second: dis.calc(first, second, None),
    }
    crops = faces(data)
    for method in methods.values():
        method(crops[0], crops[0])

    for noise in (0, 1.5, 3):
        title = f"Faces, {SIZE} x {SIZE}, peaks of 0.5 to 5 px, noise of {noise} grey levels"
        compare(title, list(facial_pairs(crops, noise)), methods)
    for scene in sorted((data / "middlebury").iterdir()) if data else []:
        compare(f"Middlebury {scene.name}", [middlebury_pair(scene)], methods)


if __name__ == "__main__":
    main()
