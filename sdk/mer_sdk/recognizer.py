"""The front door."""

from __future__ import annotations

import os
from collections.abc import Generator
from pathlib import Path

import numpy as np

from mer_sdk.arrays import Floats, Image
from mer_sdk.bundle import Bundle
from mer_sdk.classifier import Classifier
from mer_sdk.clips import has_moved, least_presence, pair_clip, peak_clip, photo_clip, warm_kernels
from mer_sdk.config import Config, Device
from mer_sdk.errors import InputError
from mer_sdk.faces.fan import Fan
from mer_sdk.faces.finding import largest_face
from mer_sdk.faces.geometry import Pose
from mer_sdk.faces.yunet import load_detector
from mer_sdk.features import Clip, Needs
from mer_sdk.frames import Frame, Source, describe, read_frames
from mer_sdk.frames.images import IMAGE_SUFFIXES, read_image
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
        self.detector = load_detector(self.config.face_model)
        if self.config.faces == "fan":
            self.detector = Fan(self.detector, self.config.threads)
        self.classifier = Classifier(bundle, device, self.config)

    @property
    def device(self) -> str:
        """The device in use."""
        return self.classifier.runner.device

    @property
    def labels(self) -> tuple[str, ...]:
        return self.classifier.vocabulary.labels

    @property
    def needs(self) -> Needs:
        """What the model's inputs ask for. Without `needs.movement`, it labels still pictures."""
        return self.classifier.needs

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
        return Stream(self.detector, self.classifier, self.config)

    def classify(self, clip: str | os.PathLike[str], *, fps: float | None = None) -> Prediction:
        """The largest movement of the largest face in a video or frame folder that starts at rest.

        A still-image model also takes a picture's file.

        Raises:
            NoFaceError: No frame has a face.
        """
        if isinstance(clip, int) or is_url(clip):
            raise InputError(f"{describe(clip)}: classify takes a file or folder; use recognize")
        with naming(clip):
            path = Path(clip)
            if not self.needs.movement and path.suffix.lower() in IMAGE_SUFFIXES and path.is_file():
                return self.classify_photo(read_image(path, colour=True))
            frames = read_frames(clip, fps, self.config.threads)
            return self.classify_clip(peak_clip(frames, self.detector, self.needs))

    def classify_photo(self, photo: Image, *, rgb: bool = False) -> Prediction:
        """The largest face of a BGR or grey picture (or RGB), by a still-image model.

        Raises:
            NoFaceError: The picture has no face.
        """
        frame = Frame.of(0, 0, photo, rgb=rgb)
        if self.needs.movement:
            raise InputError("one picture shows no movement: this model needs a clip")
        pose = Pose.of_landmarks(largest_face(self.detector, frame.grey))
        return self.classify_clip(photo_clip(frame, pose, self.needs))

    def classify_pair(self, onset: Image, apex: Image, *, rgb: bool = False) -> Prediction:
        """The movement of the largest face from one BGR or grey picture (or RGB) to another.

        That both show the same person is not checked: a broad smile changes a face as much.

        Raises:
            NoFaceError: Either picture has no face.
        """
        first, second = (Frame.of(0, 0, picture, rgb=rgb) for picture in (onset, apex))
        return self.classify_clip(pair_clip(first, second, self.detector, self.needs))

    def classify_motion(self, uvs: Floats) -> Prediction:
        """A ready H x W x 3 map of u (right), v (down) and strain, of any size and scale.

        It should frame the face with the pupils near (0.24, 0.24) and (0.75, 0.24) of its width
        and height, and the lips near 0.8.
        """
        return self.classifier.of_motion_map(uvs)

    def classify_clip(self, clip: Clip) -> Prediction:
        """A movement that `mer_sdk.clips` has cut out already, with this model's `needs`."""
        if not self.needs.movement:
            return self.classifier.of_clip(clip)[0]
        if not has_moved(clip, self.config.sensitivity):
            return self.classifier.of_stillness()
        return self.classifier.of_clip(clip, least_presence(clip, self.config.sensitivity))[0]

    def warmup(self) -> None:
        """Compile or load every kernel now, so that the first frames and event are not slow."""
        self.detector.detect(np.zeros((32, 32), np.uint8))
        self.classifier.of_clip(warm_kernels(self.needs))

    def close(self) -> None:
        self.classifier.close()

    def __enter__(self) -> Recognizer:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
