import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

import lookalikes
from lookalikes import APEX, EVENTS, OFFSET, ONSET, save_frames
from mer_sdk.errors import InputError
from mer_sdk.features import MotionSpec, adopt_motion_map
from mer_trainer.corpora.corpus import Corpus
from mer_trainer.corpora.extraction import extract
from mer_trainer.corpora.reading import read_corpus
from mer_trainer.corpora.table import Sample

SPEC = MotionSpec(size=56)


def motions(corpus, spec, **options):
    kept, inputs = extract(corpus, {"motion": spec}, **options)
    return kept, inputs["motion"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    return tmp_path / "home/mer-sdk/features"


@pytest.fixture
def corpus(tmp_path):
    lookalikes.casme_squared(tmp_path / "corpus")
    return read_corpus(tmp_path / "corpus")


def listing(folder, *cells):
    return Corpus(folder, [Sample(subject="1", label="positive", **each) for each in cells])


def entries(cache):
    return {path: path.stat().st_ino for path in cache.glob("*.npy")}


def likeness(first, second):
    return np.corrcoef(first[:2].ravel(), second[:2].ravel())[0, 1]


def test_the_maps_show_the_movement_however_many_jobs_made_them(corpus, tmp_path):
    kept, motion = motions(corpus, SPEC)
    assert kept == corpus
    assert motion.shape == (4, 3, 56, 56)
    moved_rows = np.abs(motion[:, :2].astype(float)).sum(axis=(1, 3)).argmax(axis=1)
    assert [row > 28 for row in moved_rows] == [event.valence == "positive" for event in EVENTS]
    np.testing.assert_array_equal(motions(corpus, SPEC, jobs=2, cache=tmp_path / "2")[1], motion)


def test_a_stopped_extraction_carries_on(corpus, cache):
    def stop(doing, done, total):
        if done == 2:
            raise KeyboardInterrupt

    before = set(corpus.folder.rglob("*"))
    with pytest.raises(KeyboardInterrupt):
        motions(corpus, SPEC, report=stop)
    first = entries(cache)
    motion = motions(corpus, SPEC)[1]
    assert (len(first), len(entries(cache))) == (2, 4)
    assert first.items() <= entries(cache).items()
    assert set(corpus.folder.rglob("*")) == before

    next(iter(first)).write_bytes(b"\x93NUMPY")
    np.testing.assert_array_equal(motions(corpus, SPEC)[1], motion)


def test_the_cache_follows_the_frames_the_numbers_and_the_specification(corpus):
    corpus = replace(corpus, samples=corpus.samples[:1])
    (sample,), (motion,) = corpus.samples, motions(corpus, SPEC)[1]
    earlier = replace(corpus, samples=[sample.model_copy(update={"apex": APEX - 1})])
    assert not np.array_equal(motions(earlier, SPEC)[1][0], motion)
    assert motions(corpus, MotionSpec(size=28))[1].shape[-1] == 28

    frames = sorted((corpus.folder / sample.file).iterdir())
    frames[APEX].write_bytes(frames[ONSET].read_bytes())
    assert np.abs(motions(corpus, SPEC)[1]).max() < 0.2 * np.abs(motion).max()


def test_a_missing_apex_is_estimated_or_the_middle_frame(tmp_path):
    save_frames(tmp_path / "clip", "{}.png", EVENTS[0], 0, cut=False)
    clip = {"file": "clip", "onset": 0, "offset": OFFSET}
    corpus = listing(tmp_path, clip, clip | {"apex": APEX}, clip | {"apex": OFFSET // 2})
    estimated, true, middle = motions(corpus, SPEC)[1]
    np.testing.assert_array_equal(estimated, true)
    np.testing.assert_array_equal(motions(corpus, SPEC, apex="middle")[1], [middle, true, middle])


def test_only_the_samples_own_pictures_are_opened(corpus):
    for sample in corpus.samples:
        frames = sorted((corpus.folder / sample.file).iterdir())
        for frame in frames[:ONSET] + frames[OFFSET + 1 :]:
            frame.write_bytes(b"not a picture")
    assert motions(corpus, SPEC)[0] == corpus


@pytest.mark.parametrize("copy", ["Cropped", "CASME2_compressed"])
def test_every_copy_gives_the_motion_of_the_raw_frames(tmp_path, copy):
    found = []
    for name in ("CASME2_RAW_selected", copy):
        lookalikes.casme2(tmp_path / name, name)
        found.append(motions(read_corpus(tmp_path / name), SPEC)[1])
    assert min(likeness(*pair) for pair in zip(*found, strict=True)) > 0.8


def test_unusable_samples_are_left_out_and_listed(tmp_path):
    for name in ("good", "broken"):
        save_frames(tmp_path / name, "{}.png", EVENTS[0], 0)
    (tmp_path / f"broken/{APEX}.png").write_bytes(b"")
    (tmp_path / "wall").mkdir()
    for index in range(3):
        cv2.imwrite(str(tmp_path / f"wall/{index}.png"), np.full((99, 99), 180, np.uint8))
    np.save(tmp_path / "maps.npy", np.zeros((1, 3, 28, 28)))
    faults = {
        "not a readable picture": {"file": "broken"},
        "no face": {"file": "wall"},
        "no such file": {"file": "gone.mp4"},
        "apex, frame 50 counted from 0, is past the clip's end": {"file": "good", "apex": 50},
        "say which map of this stack": {"file": "maps.npy"},
        "no row 1": {"file": "maps.npy", "row": 1},
        "a photograph is no motion map": {"file": f"good/{APEX}.png"},
    }
    kept, motion = motions(listing(tmp_path, *faults.values(), {"file": "good"}), SPEC)
    assert [sample.file for sample in kept.samples] == ["good"]
    assert len(motion) == 1
    for note, (cause, cells) in zip(kept.notes, faults.items(), strict=True):
        assert cause in note
        assert cells["file"] in note
    with pytest.raises(InputError, match=r"no usable sample.*no face"):
        motions(listing(tmp_path, {"file": "wall"}), SPEC)


def test_ready_maps_keep_their_side_unless_mixed_and_are_not_cached(tmp_path, cache):
    uvs = np.random.default_rng(0).integers(20, 200, (28, 28, 3), np.uint8)
    cv2.imwrite(str(tmp_path / "coarse.png"), uvs[..., ::-1])
    np.save(tmp_path / "fine.npy", np.ones((1, 3, 224, 224)))
    coarse, fine = {"file": "coarse.png"}, {"file": "fine.npy", "row": 0}
    for cells, size in (([coarse], 28), ([coarse, fine], 224)):
        motion = motions(listing(tmp_path, *cells), MotionSpec())[1]
        np.testing.assert_allclose(motion[0], adopt_motion_map(uvs, MotionSpec(size=size)), 1e-3)
    assert not cache.exists()


def test_reading_and_extracting_need_no_torch():
    modules = "sys, mer_trainer.corpora.reading, mer_trainer.corpora.extraction"
    code = f"import {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
