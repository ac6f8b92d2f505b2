"""From samples to a network's inputs, through the same code that a stream runs."""

from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from joblib import Parallel, delayed

from mer_sdk.arrays import Floats
from mer_sdk.clips import peak_clip
from mer_sdk.errors import InputError, NoFaceError, SourceError
from mer_sdk.faces.geometry import Pose
from mer_sdk.faces.yunet import Detector, load_detector
from mer_sdk.features import Clip, InputSpec, MotionSpec, Needs, Specs, adopt_motion_map, lone_map
from mer_sdk.frames.naming import naming
from mer_trainer.corpora.cache import FeatureCache
from mer_trainer.corpora.corpus import Corpus
from mer_trainer.corpora.footage import sample_files, sample_frames
from mer_trainer.corpora.maps import SIDES, MapReader
from mer_trainer.corpora.photos import LazyCrops, Photo, is_photo
from mer_trainer.corpora.table import Sample
from mer_trainer.progress import Report, silent

Apex = Literal["estimate", "middle"]
"""What stands in for a missing apex: the frame that has moved most, or the middle one."""

UNUSABLE = (InputError, NoFaceError, SourceError)
"""What can be wrong with one sample, and is no reason to give up on the rest."""


_Features = dict[str, Floats | LazyCrops]


def extract(
    corpus: Corpus,
    specs: Specs,
    *,
    apex: Apex = "estimate",
    cache: Path | None = None,
    jobs: int | None = None,
    report: Report = silent,
) -> tuple[Corpus, dict[str, Floats]]:
    """The usable samples, with a note for each of the others, and their features.

    Args:
        corpus: Of clips, ready motion maps or photos.
        specs: How to make each input.
        apex: What stands in where a sample has none.
        cache: Where features are kept between calls. By default that is the user's cache folder,
            which is given no pictures of faces.
        jobs: How many samples are worked on at once; by default one.
        report: Hears of each finished sample.

    Returns:
        Each input has a row for each sample: flow in float16, and pictures in uint8. Coarse ready
        maps keep their side, unless they are mixed with finer ones. A photo's row is a `LazyCrops`.
    """
    samples, notes, made = [], list(corpus.notes), []
    results = zip(corpus.samples, _results(corpus, specs, apex, cache, jobs), strict=True)
    for done, (sample, result) in enumerate(results, start=1):
        if isinstance(result, str):
            notes.append(f"left out {result}")
        else:
            samples.append(sample)
            made.append(result)
        report("Reading samples", done, len(corpus.samples))
    if not samples:
        raise InputError(f"{corpus.folder} has no usable sample; {notes[len(corpus.notes)]}")
    inputs = {name: _stacked([features[name] for features in made]) for name in specs}
    return Corpus(corpus.folder, samples, notes), inputs


def sample_clip(
    folder: Path, sample: Sample, detector: Detector, needs: Needs, apex: Apex = "estimate"
) -> Clip:
    """The face of a clip or a photo, as a model with these needs is shown it."""
    if is_photo(sample) and not needs.movement:
        return Photo.find(folder / sample.file, detector, sample.row).clip(needs)
    with naming(folder / sample.file):
        peak = sample.apex
        if peak is None and apex == "middle":
            peak = (sample.onset or 0) + sum(1 for _ in sample_frames(folder, sample)) // 2
        with closing(sample_frames(folder, sample)) as frames:
            return peak_clip(frames, detector, needs, sample.onset, peak, sample.offset)


def clip_features(clip: Clip, spec: InputSpec) -> Floats:
    """As compact as it can be kept: pixels need only be made float to become their tensor."""
    crops = spec.crops(clip)
    return spec.tensor(crops).astype(np.float16) if spec.is_flow else crops


def stored_features(stored: Floats, spec: MotionSpec) -> Floats:
    """A ready map as the network takes it. Enlarging a coarse one would only add to the cost."""
    if stored.dtype == np.uint8:  # a picture
        _, height, width = stored.shape
        if height == width and height in SIDES:
            spec = spec.model_copy(update={"size": min(height, spec.size)})
        stored = adopt_motion_map(stored.transpose(1, 2, 0), spec)
    return stored.astype(np.float16)


def _results(
    corpus: Corpus, specs: Specs, apex: Apex, cache: Path | None, jobs: int | None
) -> Iterator[_Features | str]:
    """For each sample in turn, its features or what is wrong with it."""
    folder, maps, detector = corpus.folder, MapReader(corpus.folder), lru_cache(load_detector)
    kept, needs = FeatureCache(cache), Needs.of(specs)

    def of_photo(sample: Sample) -> _Features:
        def find() -> Floats:
            pose = Photo.find(folder / sample.file, detector(), sample.row).pose
            return np.array([pose.scale, pose.origin])

        pose = kept.get(sample_files(folder, sample), (detector().name, sample.row), find)
        photo = Photo(folder / sample.file, sample.row, Pose(*pose.tolist()))
        return {name: LazyCrops(photo, spec) for name, spec in specs.items()}

    def of_clip(sample: Sample) -> _Features:
        files = sample_files(folder, sample)
        cut = (sample.onset, sample.apex or apex, sample.offset, sample.fps)
        clip = lru_cache(partial(sample_clip, folder, sample, detector(), needs, apex))

        def of_input(spec: InputSpec) -> Floats:
            if not spec.is_flow and cache is None:
                return clip_features(clip(), spec)
            settings = (spec.model_dump_json(), needs.between, detector().name, cut)
            return kept.get(files, settings, lambda: clip_features(clip(), spec))

        return {name: of_input(spec) for name, spec in specs.items()}

    def features(sample: Sample) -> _Features:
        if is_photo(sample) and not needs.movement:
            return of_photo(sample)
        if (stored := maps.read(sample)) is None:
            return of_clip(sample)
        with naming(folder / sample.file):
            name, spec = lone_map(specs)
        return {name: stored_features(stored, spec)}

    def attempt(sample: Sample) -> _Features | str:
        try:
            return features(sample)
        except UNUSABLE as error:
            return str(error)

    # Threads are enough: decoding, OpenCV and the flow all release the GIL.
    with Parallel(jobs, prefer="threads", return_as="generator") as parallel:
        yield from parallel(map(delayed(attempt), corpus.samples))


def _stacked(rows: list[Floats | LazyCrops]) -> Floats:
    arrays = [row for row in rows if isinstance(row, np.ndarray)]
    if len(arrays) < len(rows):
        return np.fromiter(rows, object)
    side = max(array.shape[-1] for array in arrays)
    return np.stack([_enlarged(array, side) for array in arrays])


def _enlarged(motion: Floats, side: int) -> Floats:
    if motion.shape[-1] == side:
        return motion
    planes = [cv2.resize(p, (side, side), interpolation=cv2.INTER_AREA) for p in motion.astype("f")]
    return np.array(planes, np.float16)
