"""Parameters, multiply-adds and CPU latency of the four systems at full size.

The weights are random, which changes no figure. Latency is from a tracked clip to probabilities:
alignment, crops, any magnification and flow, and the network in onnxruntime.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import cv2

from mer_converters.export import export_bundle
from mer_sdk.backends.cpu import CpuRunner
from mer_sdk.bundle import Bundle, Vocabulary
from mer_sdk.clips import peak_clip
from mer_sdk.faces.yunet import load_detector
from mer_sdk.features import Needs, make_crops
from mer_sdk.frames import read_frames
from mer_trainer.checkpoint import Checkpoint, RunInfo
from mer_trainer.recipes import load_recipe

RECIPES = ("mier-cvt", "dscen", "attention-resnet10", "dffvit")
SAMPLE = Path(__file__).parents[1] / "samples" / "astronaut.mp4"
ONSET, APEX, OFFSET = 30, 35, 42  # 0.4 s
REPEATS = 11


def untrained_bundle(name: str) -> Bundle:
    recipe, vocabulary = load_recipe(name), Vocabulary(labels=("a", "b", "c"))
    info = RunInfo(recipe=recipe, vocabulary=vocabulary, samples=0, data_sha256="", step=1)
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder)
        Checkpoint(info, recipe.network(vocabulary).state_dict(prefix="network.")).save(run)
        export_bundle(run, run / "bundle")
        return Bundle.load(run / "bundle")


def latency_ms(bundle: Bundle, threads: int) -> float:
    specs, times = bundle.manifest.inputs, []
    clip = peak_clip(read_frames(SAMPLE), load_detector(), Needs.of(specs), ONSET, APEX, OFFSET)
    with closing(CpuRunner(bundle, threads)) as runner:
        for _ in range(REPEATS):
            start = time.perf_counter()
            runner.run_crops(make_crops(clip, specs))
            times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=RECIPES)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    cv2.setNumThreads(options.threads)
    print(f"{'recipe':20} {'parameters':>11} {'multiply-adds':>14} {'graph':>8} {'latency':>10}")
    for name in options.recipes:
        bundle = untrained_bundle(name)
        cost = bundle.manifest.provenance
        print(
            f"{name:20} {cost['parameters'] / 1e6:9.1f} M {cost['multiply_adds'] / 1e9:12.2f} G "
            f"{len(bundle.graph) / 1e6:5.0f} MB {latency_ms(bundle, options.threads):7.1f} ms",
            flush=True,
        )


if __name__ == "__main__":
    main()
