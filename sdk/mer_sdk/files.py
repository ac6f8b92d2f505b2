"""Writing that a crash cannot leave half done, and reading that explains itself."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from pydantic import ValidationError

from mer_sdk.errors import InputError


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A path to write a file or folder at. It becomes `target` only if the block succeeds."""
    target = target.resolve()
    if target.is_dir() and target == Path.cwd().resolve():
        raise InputError(f"{target} is the current folder, and would be replaced: name a new one")
    target.parent.mkdir(parents=True, exist_ok=True)
    workspace = Path(tempfile.mkdtemp(prefix=f".{target.name}.", dir=target.parent))
    try:
        yield workspace / target.name
        (workspace / target.name).replace(target)
    finally:
        shutil.rmtree(workspace)


@contextmanager
def writing(target: Path) -> Iterator[TextIO]:
    """The same for a text file, which is opened for you."""
    with staged(target) as path, path.open("w", encoding="utf-8", newline="") as file:
        yield file


def require_vacant(folder: Path) -> None:
    """Refuse to write where something already is."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is not empty: choose a new folder")


def first_problem(error: ValidationError) -> str:
    """One line for a schema error, such as 'epochs: Input should be greater than 0'."""
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    return f"{place}: {problem['msg']}" if place else problem["msg"]
