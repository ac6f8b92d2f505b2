"""Timing queued work, on a made-up clock."""

from types import SimpleNamespace

import pytest

from mer_sdk.gpu import timing


def test_neither_a_slow_first_call_nor_the_wait_is_counted(monkeypatch):
    spent = []
    monkeypatch.setattr(timing, "time", SimpleNamespace(perf_counter=lambda: sum(spent)))
    milliseconds = timing.time_ms(
        enqueue=lambda: spent.append(1e-4 if spent else 2), wait=lambda: spent.append(1e-4)
    )
    assert milliseconds == pytest.approx(0.1, rel=0.01)
