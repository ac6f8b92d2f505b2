import os
import signal
from pathlib import Path

import pytest


def pytest_configure():
    # A shell starts a background job with Ctrl-C ignored, and some tests press it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The networks are tiny, and on a busy machine torch's threads mostly wait for each other.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # some tests import it before the SDK
    # Imported here, so that the GPU tests can run on a machine without these.
    try:
        from hypothesis import settings
    except ImportError:
        return
    settings.register_profile(
        "quick", max_examples=25, deadline=None, derandomize=True, database=None
    )
    settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Features cached by an earlier run would hide a change to the flow."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def recognizer():
    from mer_sdk import Recognizer

    with Recognizer(device="cpu") as recognizer:
        yield recognizer


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("MER_TEST_DATA")):
        pytest.skip("needs real footage and corpora, which cannot be shipped: set MER_TEST_DATA")
    return Path(folder)


@pytest.fixture(scope="session")
def portraits(tmp_path_factory):
    """A folder of two faces and one picture without a face."""
    import cv2
    import numpy as np

    from footage import person, stranger

    folder = tmp_path_factory.mktemp("portraits")
    for portrait in (person(), stranger()):
        cv2.imwrite(str(folder / f"{portrait.name}.png"), portrait.pixels)
    cv2.imwrite(str(folder / "wall.png"), np.full((200, 200, 3), 180, np.uint8))
    return folder


@pytest.fixture(scope="session")
def clips(portraits, tmp_path_factory):
    from footage import mer

    folder = tmp_path_factory.mktemp("corpus") / "clips"
    done = mer("synthesize", "--portraits", portraits, "--clips", 6, "--out", folder)
    assert done.returncode == 0, done.stderr
    assert "wall.png: no face found" in done.stderr
    return folder
