"""Our TV-L1 beside OpenCV's DualTVL1 and DIS: time and end-point error, on one thread.

usage: make bench-more

With MER_TEST_DATA set, the faces are its `portraits/neutral`, and `middlebury` is scored too.
"""

import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from timing import DATA, Peers, spread

# isort: split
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
METHODS = "ours", "DualTVL1", "DIS medium"


def faces() -> list[Image]:
    """Crops from the brows to the chin. The portraits are all framed alike."""
    if DATA:
        paths = sorted((DATA / "portraits/neutral").glob("*.jpg"))[-PAIRS:]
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


def measure(pairs: Iterable[Pair], peers: Peers) -> dict[str, Floats]:
    """For each method, three rows: seconds, the mean error, and the error where things move."""
    rows = {method: [] for method in METHODS}
    for first, second, truth in pairs:
        known = np.abs(truth).max(axis=2) < 1e8
        size = np.linalg.norm(np.where(known[..., None], truth, 0), axis=2)
        for method in METHODS:
            for _ in range(1 if method == "DualTVL1" else 2):  # the second finds the caches warm
                if method == "ours":
                    start, flow = time.perf_counter(), optical_flow(first, second)
                    seconds = time.perf_counter() - start
                else:
                    seconds, flow = peers.flow(method, first, second)
            error = np.linalg.norm(np.where(known[..., None], flow - truth, 0), axis=2)
            rows[method].append([seconds, error[known].mean(), error[size > size.max() / 5].mean()])
    return {method: np.transpose(values) for method, values in rows.items()}


def show(title: str, results: dict[str, Floats]) -> None:
    print(f"\n{title}\n{'':12}{'ms':>24}{'x ours':>22}{'error px':>10}{'moving':>8}")
    for method, (seconds, everywhere, moving) in results.items():
        ratio = spread(seconds / results["ours"][0], 1)
        errors = f"{everywhere.mean():10.3f}{moving.mean():8.3f}"
        print(f"{method:12}{spread(1000 * seconds, 1):>24}{ratio:>22}{errors}")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        peers = Peers(Path(scratch))
        for noise in (0, 1.5, 3):
            title = f"Faces, {SIZE} x {SIZE}, peaks of 0.5 to 5 px, noise of {noise} grey levels"
            show(title, measure(facial_pairs(faces(), noise), peers))
        for scene in sorted((DATA / "middlebury").iterdir()) if DATA else []:
            show(f"Middlebury {scene.name}", measure([middlebury_pair(scene)], peers))


if __name__ == "__main__":
    main()
