"""From samples to a network's input, through the same code that a stream runs."""

from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from joblib import Parallel, delayed

from mer_sdk.arrays import Floats
from mer_sdk.clips import Pair, peak_pair
from mer_sdk.errors import InputError, NoFaceError, SourceError
from mer_sdk.faces.yunet import Detector, load_detector
from mer_sdk.features import MotionSpec, adopt_motion_map, crop_pair, motion_map
from mer_sdk.frames.naming import naming
from mer_trainer.corpora.cache import FeatureCache
from mer_trainer.corpora.corpus import Corpus
from mer_trainer.corpora.footage import sample_files, sample_frames
from mer_trainer.corpora.maps import SIDES, MapReader
from mer_trainer.corpora.table import Sample
from mer_trainer.progress import Report, silent

Apex = Literal["estimate", "middle"]
"""What stands in for a missing apex: the frame that has moved most, or the middle one."""

UNUSABLE = (InputError, NoFaceError, SourceError)
"""What can be wrong with one sample, and is no reason to give up on the rest."""


def extract(
    corpus: Corpus,
    spec: MotionSpec,
    *,
    apex: Apex = "estimate",
    cache: Path | None = None,
    jobs: int = 1,
    report: Report = silent,
) -> tuple[Corpus, Floats]:
    """The usable samples, with a note for each of the others, and their features.

    Args:
        corpus: Of clips, ready motion maps, or both.
        spec: How to make a clip's map.
        apex: What stands in where a sample has none.
        cache: Where clips' maps are kept between calls. By default, in the user's cache folder.
        jobs: How many clips are worked on at once.
        report: Hears of each finished sample.

    Returns:
        The features are N x 3 x side x side, in float16. Coarse ready maps keep their side, unless
        they are mixed with finer ones.
    """
    samples, notes, maps = [], list(corpus.notes), []
    results = zip(corpus.samples, _results(corpus, spec, apex, cache, jobs), strict=True)
    for done, (sample, result) in enumerate(results, start=1):
        if isinstance(result, str):
            notes.append(f"left out {result}")
        else:
            samples.append(sample)
            maps.append(result)
        report("Reading samples", done, len(corpus.samples))
    if not samples:
        raise InputError(f"{corpus.folder} has no usable sample; {notes[len(corpus.notes)]}")
    side = max(motion.shape[-1] for motion in maps)
    return Corpus(corpus.folder, samples, notes), np.stack([_enlarged(m, side) for m in maps])


def sample_pair(folder: Path, sample: Sample, detector: Detector, apex: Apex = "estimate") -> Pair:
    """The face at a clip's onset and at its apex."""
    with naming(folder / sample.file):
        peak = sample.apex
        if peak is None and apex == "middle":
            peak = (sample.onset or 0) + sum(1 for _ in sample_frames(folder, sample)) // 2
        with closing(sample_frames(folder, sample)) as frames:
            return peak_pair(frames, detector, sample.onset, peak, sample.offset)


def clip_features(pair: Pair, spec: MotionSpec) -> Floats:
    return motion_map(*crop_pair(pair.onset, pair.apex, spec), spec).astype(np.float16)


def stored_features(stored: Floats, spec: MotionSpec) -> Floats:
    """A ready map as the network takes it. Enlarging a coarse one would only add to the cost."""
    if stored.dtype == np.uint8:  # a picture
        _, height, width = stored.shape
        if height == width and height in SIDES:
            spec = spec.model_copy(update={"size": min(height, spec.size)})
        stored = adopt_motion_map(stored.transpose(1, 2, 0), spec)
    return stored.astype(np.float16)


def _results(
    corpus: Corpus, spec: MotionSpec, apex: Apex, cache: Path | None, jobs: int
) -> Iterator[Floats | str]:
    """For each sample in turn, its features or what is wrong with it."""
    folder, maps, detector = corpus.folder, MapReader(corpus.folder), lru_cache(load_detector)
    kept = FeatureCache(cache)

    def features(sample: Sample) -> Floats:
        if (stored := maps.read(sample)) is not None:
            return stored_features(stored, spec)
        cut = (sample.onset, sample.apex or apex, sample.offset, sample.fps)
        return kept.get(
            sample_files(folder, sample),
            (spec.model_dump_json(), detector().name, cut),
            lambda: clip_features(sample_pair(folder, sample, detector(), apex), spec),
        )

    def attempt(sample: Sample) -> Floats | str:
        try:
            return features(sample)
        except UNUSABLE as error:
            return str(error)

    # Threads are enough: decoding, OpenCV and the flow all release the GIL.
    with Parallel(jobs, prefer="threads", return_as="generator") as parallel:
        yield from parallel(map(delayed(attempt), corpus.samples))


def _enlarged(motion: Floats, side: int) -> Floats:
    if motion.shape[-1] == side:
        return motion
    planes = [cv2.resize(p, (side, side), interpolation=cv2.INTER_AREA) for p in motion.astype("f")]
    return np.array(planes, np.float16)
