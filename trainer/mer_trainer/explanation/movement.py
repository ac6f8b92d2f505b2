"""What there is to explain: a face's movement, from a clip, two pictures or a ready map."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from mer_sdk.arrays import Floats, Image
from mer_sdk.clips import has_moved, pair_clip
from mer_sdk.errors import InputError
from mer_sdk.faces.yunet import load_detector
from mer_sdk.features import Clip, MotionSpec, Needs, is_coherent
from mer_sdk.frames import Frame
from mer_sdk.frames.images import read_image
from mer_sdk.frames.naming import naming
from mer_trainer.corpora.extraction import clip_features, sample_clip, stored_features
from mer_trainer.corpora.maps import MapReader
from mer_trainer.corpora.table import Sample

# The network would normalise noise into a signal, and the heat would lend it credit.
_NOTHING = "nothing moves but noise, so there is no label to explain"


@dataclass(frozen=True)
class Movement:
    """A network's input, and the face at the apex in the same framing. A ready map has no face."""

    motion: Floats
    face: Image | None = None

    @classmethod
    def of_file(cls, path: Path, spec: MotionSpec, **cut: int | None) -> Movement:
        """Of a clip or a map, read as a table's row would be; `cut` has its further cells."""
        folder = Path()
        sample = Sample.model_validate({"file": str(path), "subject": "", "label": "", **cut})
        with naming(path):
            if (stored := MapReader(folder).read(sample)) is None:
                return cls._of_clip(sample_clip(folder, sample, load_detector(), Needs()), spec)
            motion = stored_features(stored, spec).astype("float32")
            if not is_coherent(motion):
                raise InputError(_NOTHING)
        return cls(motion)

    @classmethod
    def of_pictures(cls, onset: Path, apex: Path, spec: MotionSpec) -> Movement:
        with naming(f"{onset} and {apex}"):
            first, second = (Frame.of(0, 0, read_image(path)) for path in (onset, apex))
            return cls._of_clip(pair_clip(first, second, load_detector(), Needs()), spec)

    @classmethod
    def _of_clip(cls, clip: Clip, spec: MotionSpec) -> Movement:
        if not has_moved(clip, sensitivity=1):
            raise InputError(_NOTHING)
        face = clip.telling.patch.render(spec.window)
        return cls(clip_features(clip, spec).astype("float32"), face)
