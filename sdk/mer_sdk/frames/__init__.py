"""Timed frames from video files, frame folders, photos, cameras and network streams."""

from mer_sdk.frames.frame import Frame
from mer_sdk.frames.live import Camera
from mer_sdk.frames.naming import Source, describe
from mer_sdk.frames.reading import read_frames

__all__ = ["Camera", "Frame", "Source", "describe", "read_frames"]
