"""The front door."""

from __future__ import annotations

import os
from collections.abc import Generator

import numpy as np

from mer_sdk.arrays import Floats, Image
from mer_sdk.bundle import Bundle
from mer_sdk.classifier import Classifier
from mer_sdk.clips import Pair, peak_pair, still_pair, warm_kernels
from mer_sdk.config import Config, Device
from mer_sdk.errors import InputError
from mer_sdk.faces.yunet import load_detector
from mer_sdk.frames import Source, describe, read_frames
from mer_sdk.frames.images import to_grey
from mer_sdk.frames.naming import is_url, naming
from mer_sdk.stream import Stream
from mer_sdk.types import Event, Prediction


class Recognizer:
    """Finds and labels facial movements. It owns the models, and may be shared between threads.

        with Recognizer() as recognizer:
            for event in recognizer.recognize("talk.mp4"):
                print(event.onset_s, event.kind, event.label)

    Args:
        model: A bundle's folder. By default, the model that ships with the SDK.
        device: Where flow and network run. "auto" takes the best device that is ready.
        config: Further settings.

    Raises:
        BundleError: The model is missing or damaged.
        SetupError: The device or the face detector is not available.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        device: Device = "auto",
        config: Config | None = None,
    ) -> None:
        self.config = config or Config()
        bundle = Bundle.load(model)
        self._detector = load_detector(self.config.face_model)
        self._classifier = Classifier(bundle, device, self.config)

    @property
    def device(self) -> str:
        """The device in use."""
        return self._classifier.runner.device

    @property
    def labels(self) -> tuple[str, ...]:
        return self._classifier.vocabulary.labels

    def recognize(
        self, source: Source, *, fps: float | None = None
    ) -> Generator[Event, None, None]:
        """The events of a video file, frame folder, camera index or stream URL, as each one ends.

        Args:
            source: What to read. Nothing is opened until the first event is asked for.
            fps: A frame folder's rate.

        Raises:
            SourceError: The source cannot be read.
            PartialReadError: Part of it could not; raised after the events of the rest.
        """
        return self.stream().read(source, fps=fps)

    def stream(self) -> Stream:
        """A new stream, for an app that has its own frames."""
        return Stream(self._detector, self._classifier, self.config)

    def classify(self, clip: str | os.PathLike[str], *, fps: float | None = None) -> Prediction:
        """The largest movement of the largest face in a video or frame folder that starts at rest.

        Raises:
            NoFaceError: No frame has a face.
        """
        if isinstance(clip, int) or is_url(clip):
            raise InputError(f"{describe(clip)}: classify takes a file or folder; use recognize")
        with naming(clip):
            return self._classify(
                peak_pair(read_frames(clip, fps, self.config.threads), self._detector)
            )

    def classify_pair(self, onset: Image, apex: Image, *, rgb: bool = False) -> Prediction:
        """The movement of the largest face from one BGR or grey picture (or RGB) to another.

        That both show the same person is not checked: a broad smile changes a face as much.

        Raises:
            NoFaceError: Either picture has no face.
        """
        greys = to_grey(onset, rgb=rgb), to_grey(apex, rgb=rgb)
        return self._classify(still_pair(*greys, self._detector))

    def classify_motion(self, uvs: Floats) -> Prediction:
        """A ready H x W x 3 map of u (right), v (down) and strain, of any size and scale.

        It should frame the face with the pupils near (0.24, 0.24) and (0.75, 0.24) of its width
        and height, and the lips near 0.8.
        """
        return self._classifier.of_motion_map(uvs)

    def warmup(self) -> None:
        """Compile or load every kernel now, so that the first frames and event are not slow."""
        pair = warm_kernels()
        self._detector.detect(np.zeros((32, 32), np.uint8))
        self._classifier.of_pair(pair.onset, pair.apex)

    def close(self) -> None:
        self._classifier.close()

    def __enter__(self) -> Recognizer:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _classify(self, pair: Pair) -> Prediction:
        if not pair.moved(self.config.sensitivity):
            return self._classifier.of_stillness()
        least = pair.least_presence(self.config.sensitivity)
        return self._classifier.of_pair(pair.onset, pair.apex, least=least)[0]
