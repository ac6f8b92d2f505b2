"""The speed targets, each beside what it is measured against, on one core.

usage: make bench

With MER_TEST_DATA set, the clips are its `probes` and the faces its `portraits`; else the sample's.
"""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from timing import CORES, DATA, MER, SAMPLE, Peers, drain, in_turn, mer, seconds, spread

# isort: split
import cv2
import numpy as np
import onnxruntime
import torch

from flow import faces, facial_pairs, measure
from mer_sdk import Recognizer
from mer_sdk.features import with_strain
from mer_trainer.pretrained import load_network
from scenery import FPS, room_video, sample_frames

Row = tuple[str, str, str, str]  # the work, what it is set against, the target, the result


def videos(recognizer: Recognizer, peers: Peers, scratch: Path) -> Iterator[Row]:
    def ours(path: Path) -> float:
        return seconds(drain, recognizer.recognize(path))

    def decode(path: Path) -> None:
        import av  # after OpenCV

        with av.open(path) as container:
            container.streams.video[0].codec_context.thread_count = 1
            drain(container.decode(video=0))

    clips = sorted(DATA.glob("probes/*.mp4")) if DATA else [SAMPLE]
    times = sum(in_turn(3, partial(ours, clip), partial(peers.face_mesh, clip)) for clip in clips)
    frames = sum(cv2.VideoCapture(clip).get(cv2.CAP_PROP_FRAME_COUNT) for clip in map(str, clips))
    mine, theirs = 1000 * np.median(times, axis=1) / frames
    result = f"{spread(times[1] / times[0])} x; {mine:.2f} against {theirs:.2f} ms a frame"
    yield "Video to events", "Face Mesh", "4 x", result

    for height in (1080, 2160):
        path = room_video(scratch, height)
        mine, bare = in_turn(3, partial(ours, path), partial(seconds, decode, path))
        count = len(sample_frames())
        work = f"The same, {height}p at {path.stat().st_size * 8e-6 * FPS / count:.0f} Mb/s"
        result = f"{spread(mine / bare)} x; {1000 * np.median(mine) / count:.1f} ms a frame"
        yield work, "decoding", "at most 1.25 x", result


def pushes(recognizer: Recognizer) -> Iterator[Row]:
    slowest = {}

    def run(count: int) -> float:
        stream, rows = recognizer.stream(), [np.hstack([each] * count) for each in sample_frames()]
        waits = [seconds(stream.push, row, index / FPS) for index, row in enumerate(rows)]
        assert stream.summary.faces == count
        slowest[count] = max(slowest.get(count, 0), 1000 * max(waits))
        return np.mean(waits)

    one, eight = in_turn(5, partial(run, 1), partial(run, 8))
    result = f"{spread(1 / one, 0)} a second; slowest {slowest[1]:.0f} ms"
    yield "Pushed frames, one face", "", "1,000 a second", result
    result = f"{spread(eight / one)} x; slowest {slowest[8]:.0f} ms"
    yield "Eight faces, moving at once", "one face", "at most 8 x", result


def pairs(recognizer: Recognizer, peers: Peers, scratch: Path) -> Iterator[Row]:
    examples = list(facial_pairs(faces(), noise=1.5))
    flows = measure(examples, peers)
    for method, target in (("DualTVL1", "100 x"), ("DIS medium", "2 x")):
        ours, theirs = flows["ours"], flows[method]
        errors = f"error {ours[1].mean():.3f} against {theirs[1].mean():.3f} px"
        result = f"{spread(theirs[0] / ours[0], 1)} x; {1000 * np.median(ours[0]):.1f} ms; {errors}"
        yield "TV-L1, 224 x 224", method, target, result

    network, runner = load_network(), recognizer.classifier.runner
    first, second, truth = examples[2]
    motion = with_strain(truth)[None]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        torch.onnx.export(network, torch.from_numpy(motion), scratch / "plain.onnx", verbose=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(scratch / "plain.onnx", options)

    def plain(maps: np.ndarray) -> None:
        session.run(None, {session.get_inputs()[0].name: maps})

    @torch.inference_mode()
    def eager(maps: np.ndarray) -> None:
        network(torch.from_numpy(maps))

    def warm(job: object, argument: object) -> float:
        return min(seconds(job, argument) for _ in range(3))

    ours, theirs = in_turn(
        40, partial(warm, runner.run, {"motion": motion}), partial(warm, plain, motion)
    )
    result = f"{spread(theirs / ours)} x; {1000 * np.median(ours):.1f} ms"
    yield "MiER-CvT, batch 1", "its plain export", "2 x", result

    def stock(method: str, classify: object) -> float:
        spent, flow = peers.flow(method, first, second)
        return spent + seconds(lambda: classify(with_strain(flow)[None]))

    ours, paper, best = in_turn(
        15,
        partial(seconds, runner.run_crops, {"motion": np.stack([first, second])}),
        partial(stock, "DualTVL1", eager),
        partial(stock, "DIS medium", plain),
    )
    result = f"{spread(paper / ours, 0)} x; {1000 * np.median(ours):.1f} ms"
    yield "Two crops to a label", "DualTVL1, PyTorch", "100 x", result
    yield "Two crops to a label", "DIS, plain export", "2 x", f"{spread(best / ours)} x"


def folder(scratch: Path) -> Iterator[Row]:
    (recordings := scratch / "recordings").mkdir()
    for index in range(24):
        shutil.copy(room_video(scratch, 1080), recordings / f"{index}.mp4")

    def run(jobs: int) -> float:
        shutil.rmtree(out := scratch / "results", ignore_errors=True)
        os.sched_setaffinity(0, CORES[:jobs])
        spent = seconds(mer, "recognize", recordings, "--out", out, "--jobs", jobs, "--threads", 1)
        os.sched_setaffinity(0, CORES[:1])
        return spent

    one, two = in_turn(2, partial(run, 1), partial(run, 2))
    yield "Two cores, 24 files of 1080p", "one core", "1.8 x", f"{spread(one / two)} x"


def memory(scratch: Path) -> Iterator[Row]:
    command = [sys.executable, Path(__file__).with_name("memory.py"), room_video(scratch, 1080)]
    minute, hour = map(float, subprocess.check_output(command).split())
    result = f"{minute:.0f} MB after a minute, {hour:.0f} after an hour"
    yield "Peak memory, 1080p", "", "under 400 MB", result


def start() -> Iterator[Row]:
    def first_event() -> float:
        began, command = time.perf_counter(), [MER, "recognize", SAMPLE, "--format", "jsonl"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
            assert run.stdout.readline()
            return time.perf_counter() - began

    usage, event = in_turn(7, partial(seconds, mer, "--help"), first_event)
    yield "mer --help", "", "0.3 s", f"{spread(usage)} s"
    yield "The sample's first event", "", "1.5 s", f"{spread(event)} s"


def main() -> None:
    print("| Work | Against | Target | Median (quartiles) |\n|---|---|---|---|")
    with Recognizer(device="cpu") as recognizer, tempfile.TemporaryDirectory() as name:
        recognizer.warmup()
        scratch = Path(name)
        peers = Peers(scratch)
        for rows in (
            videos(recognizer, peers, scratch),
            pushes(recognizer),
            pairs(recognizer, peers, scratch),
            folder(scratch),
            memory(scratch),
            start(),
        ):
            for row in rows:
                print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
