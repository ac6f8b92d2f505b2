"""The frames of one sample."""

from collections.abc import Generator
from contextlib import closing
from functools import partial
from pathlib import Path

from mer_sdk.errors import InputError, SourceError
from mer_sdk.frames import Frame, read_frames
from mer_sdk.frames.images import list_images, read_image
from mer_trainer.corpora.table import Sample

# The rate only sets how often the face is looked for again.
_DEFAULT_FPS = 30


def sample_files(folder: Path, sample: Sample) -> list[Path]:
    """The sample's video, or its pictures from onset to offset."""
    path = folder / sample.file
    end = None if sample.offset is None else sample.offset + 1
    files = list_images(path)[sample.onset : end] if path.is_dir() else [path]
    if missing := [file for file in files if not file.exists()]:
        raise SourceError(f"{missing[0]}: no such file or folder")
    return files


def sample_frames(folder: Path, sample: Sample) -> Generator[Frame, None, None]:
    """From onset to offset, numbered as in the whole clip. No picture outside them is opened."""
    path, onset = folder / sample.file, sample.onset or 0
    if path.is_dir():
        fps = sample.fps or _DEFAULT_FPS
        pictures = enumerate(sample_files(folder, sample), start=onset)
        frames = (
            Frame(index, index / fps, read_image(file), partial(read_image, file, colour=True))
            for index, file in pictures
        )
    else:
        frames = read_frames(path)

    last = -1
    with closing(frames):
        for frame in frames:
            if (last := frame.index) >= onset:
                yield frame
            if last == sample.offset:
                return
    for name, number in (("onset", onset), ("apex", sample.apex or 0)):
        if number > last:
            raise InputError(f"its {name}, frame {number} counted from 0, is past the clip's end")
