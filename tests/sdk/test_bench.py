import re

import pytest

from footage import SAMPLE, mer


def test_every_stage_is_timed_and_they_add_up():
    done = mer("bench", SAMPLE, "--seconds", 2, "--device", "cpu")
    *stages, total = map(float, re.findall(r"([\d.]+) +\d+%", done.stdout))
    assert len(stages) == 4
    assert min(stages) > 0
    assert sum(stages) == pytest.approx(total, abs=0.01)
    assert "60 frames at" in done.stdout
    assert "judged on the CPU: 1" in done.stdout
