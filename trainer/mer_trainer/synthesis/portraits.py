"""Portraits set upright on a canvas, ready to be moved."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mer_sdk.arrays import Image, Points
from mer_sdk.errors import NoFaceError
from mer_sdk.faces.finding import largest_face
from mer_sdk.faces.geometry import Pose, Window
from mer_sdk.faces.patch import Patch
from mer_sdk.faces.yunet import Detector, load_detector
from mer_sdk.frames.images import list_images, read_image, to_grey
from mer_trainer.synthesis.anatomy import Pull, displacement

CANVAS = Window(size=384, span=4.0, top=-1.7)


@dataclass(frozen=True)
class Portrait:
    """One person.

    Attributes:
        name: The file's stem, which serves as the subject.
        pixels: BGR, framed as `CANVAS`.
        eyes: The image-right eye in face coordinates; the other mirrors it.
        mouth: The image-right mouth corner, likewise.
    """

    name: str
    pixels: Image
    eyes: complex
    mouth: complex

    @classmethod
    def of(cls, name: str, image: Image, detector: Detector) -> Portrait:
        landmarks = largest_face(detector, to_grey(image), looks=6)
        pose = Pose.of_landmarks(landmarks)
        planes = [Patch.cut(plane, pose, CANVAS.span).render(CANVAS) for plane in cv2.split(image)]
        left_eye, right_eye, _, left_corner, right_corner = pose.inverse()(landmarks)
        return cls(
            name,
            cv2.merge(planes),
            eyes=(right_eye - left_eye.conjugate()) / 2,
            mouth=(right_corner - left_corner.conjugate()) / 2,
        )

    def field(self, pulls: list[Pull], grid: Points) -> Points:
        """The pulls' displacement on an upright grid, stretched to this person's proportions."""
        y = (grid[:, 0].imag - self.eyes.imag) / (self.mouth.imag - self.eyes.imag)
        return displacement(pulls, grid[0].real / (2 * self.eyes.real), y)


def load_portraits(folder: Path) -> tuple[list[Portrait], list[Path]]:
    """A portrait for each picture with a face, and the pictures that have none."""
    detector = load_detector()
    portraits, faceless = [], []
    for path in list_images(folder):
        try:
            portraits.append(Portrait.of(path.stem, read_image(path, colour=True), detector))
        except NoFaceError:
            faceless.append(path)
    if not portraits:
        raise NoFaceError(f"{folder}: no picture has a face")
    return portraits, faceless


def sample(pixels: Image, points: Points) -> Image:
    """A canvas's pixels at `points`, given in face coordinates."""
    at = CANVAS.to_face.inverse()(points).astype(np.complex64)
    coordinates = at.view(np.float32).reshape(*at.shape, 2)
    return cv2.remap(
        pixels, coordinates[..., 0], coordinates[..., 1], cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT
    )
