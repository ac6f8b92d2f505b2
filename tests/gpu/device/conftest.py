"""These tests need a CUDA driver: the real one, or the stand-in that tests/gpu/run provides."""

import pytest

from mer_sdk.gpu import driver
from mer_sdk.gpu.device import Gpu


def pytest_configure(config):
    config.addinivalue_line("markers", "stand_in: counts what only the stand-in can count")


def pytest_collection_modifyitems(config, items):
    if not hasattr(driver.library(), "stand_in_held"):
        left_out = [item for item in items if item.get_closest_marker("stand_in")]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"GPU tests ran on: {driver.identify(0)[0]}")


@pytest.fixture
def gpu():
    with Gpu() as gpu, gpu.active():
        yield gpu


@pytest.fixture(autouse=True)
def empty_engine_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
