import cv2
import numpy as np
import pytest

from footage import expression, film, stranger, watch
from mer_sdk.clips import peak_clip
from mer_sdk.errors import InputError
from mer_sdk.faces.yunet import load_detector
from mer_sdk.features import Needs
from mer_sdk.frames import Frame


@pytest.fixture
def classify(recognizer, tmp_path):
    def run(frames, fps=30):
        for index, frame in enumerate(frames):
            cv2.imwrite(str(tmp_path / f"{index}.bmp"), frame)
        return recognizer.classify(tmp_path, fps=fps)

    return run


@pytest.mark.parametrize("blank", [0, 5, 8])
def test_a_blank_frame_does_not_turn_a_raise_into_a_frown(classify, blank):
    frames = film(expression("surprise", 0.05, seconds=0.45), seconds=0.55)
    frames[blank] = np.zeros_like(frames[0])
    assert classify(frames).label == "surprise"


def test_the_larger_face_counts_though_the_smaller_is_seen_first(classify):
    large = film(expression("positive", 0.15, seconds=0.45), seconds=0.7)
    small = film(expression("negative", 0.15, seconds=0.45), seconds=0.7, who=stranger())
    small = [cv2.copyMakeBorder(cv2.pyrDown(f), 0, len(f) // 2, 0, 0, 0) for f in small]
    large[0] = np.zeros_like(large[0])
    assert classify(map(np.hstack, zip(large, small, strict=True))).label == "positive"


def test_frames_far_apart_are_still_one_clip(classify):
    assert classify(film(expression("positive", 0), seconds=0.15)[::2], fps=0.5).label == "positive"


def test_an_apex_past_the_end_is_named():
    frames = [Frame.of(index, index / 30, frame) for index, frame in enumerate(film(seconds=0.1))]
    with pytest.raises(InputError, match="frame 9, is past the last frame, 2"):
        peak_clip(frames, load_detector(), Needs(), apex=9)


def test_a_face_cropped_as_the_corpora_crop_it(recognizer):
    frames = film(expression("surprise", 0.8))
    box = recognizer.stream().push(frames[0], 0).faces[0].box
    rows = slice(box.y + box.height // 9, box.y + box.height * 19 // 20)
    columns = slice(box.x + box.width // 20, box.x + box.width * 19 // 20)
    events, _, summary = watch(recognizer, [frame[rows, columns] for frame in frames])
    assert [event.label for event in events] == ["surprise"]
    assert summary.unusable_s == {}
