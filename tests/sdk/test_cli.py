import json
import os
import re
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
import typer

from footage import ROOT, SAMPLE, mer
from mer_sdk.cli import build_app
from mer_trainer.corpora.table import read_table
from mer_trainer.synthesis.clips import write_video


def test_the_readme_shows_what_the_demo_prints():
    done = mer("recognize", "samples/astronaut.mp4", cwd=ROOT)
    assert done.returncode == 0
    assert "4 events from 1 face in 270 frames" in done.stderr
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    # Digits may differ in the last place from one processor to another.
    for line in done.stdout.splitlines():
        assert re.sub(r"\d", "0", line[:60]) in re.sub(r"\d", "0", readme)


def test_jsonl_is_the_python_result(recognizer):
    done = mer("recognize", SAMPLE, "--format", "jsonl", "--threads", 1, "--device", "cpu")
    expected = [{"source": str(SAMPLE), **asdict(event)} for event in recognizer.recognize(SAMPLE)]
    assert [json.loads(line) for line in done.stdout.splitlines()] == expected


def test_a_run_leaves_no_telemetry_behind(tmp_path):
    environment = {"HOME": tmp_path, "XDG_CACHE_HOME": tmp_path}
    assert mer("recognize", SAMPLE, "--device", "cpu", env=environment).returncode == 0
    assert not [*tmp_path.rglob("Microsoft")]


def test_no_face_is_said_plainly_and_is_no_failure(tmp_path):
    write_video(tmp_path / "wall.mp4", [np.zeros((64, 64, 3), np.uint8)] * 10, 30)
    done = mer("recognize", tmp_path / "wall.mp4")
    assert (done.returncode, done.stdout) == (0, "")
    assert "wall.mp4: no face found in 10 frames" in done.stderr


def test_one_bad_clip_does_not_stop_the_rest(clips, portraits):
    samples = read_table(clips)[:3]
    names = [portraits / "stranger.png", *(clips / sample.file for sample in samples)]
    done = mer("classify", *names, "--format", "jsonl")
    assert done.returncode == 1
    assert re.fullmatch(r"mer: .*stranger\.png: one picture shows no movement.*\n", done.stderr)
    labels = [json.loads(line)["label"] for line in done.stdout.splitlines()]
    assert labels == [sample.label for sample in samples]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["recognize", "missing\n.mp4"], r"missing\n.mp4: No such file"),
        (["recognize", ROOT / "LICENSE"], "not a video"),
        (["recognize", SAMPLE, "--model", ROOT / "docs"], "cannot read manifest.json"),
        (["export", ROOT / "docs", "--out", "unused"], "not a training run"),
        (["train", "unknown", "--data", ".", "--out", "unused"], "dscen, mier-cvt,"),
    ],
)
def test_a_failure_is_one_line(tmp_path, arguments, cause):
    done = mer(*arguments, cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert cause in line
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "arguments",
    [
        ["recognize"],
        ["recognize", SAMPLE, "--format", "xml"],
        ["recognize", SAMPLE, "--device", "gpu"],
        ["recognize", SAMPLE, "--report"],
        ["recognize", SAMPLE, SAMPLE, "--format", "vtt"],
        ["synthesize", "--portraits", ".", "--out", "unused"],
    ],
)
def test_wrong_usage_exits_with_two(arguments):
    assert mer(*arguments).returncode == 2


def test_every_verbs_help_has_an_example():
    verbs = typer.main.get_command(build_app()).commands
    assert {"recognize", "camera", "train"} <= set(verbs)
    assert [name for name, verb in verbs.items() if f"Example: mer {name}" not in verb.help] == []


def test_a_server_without_libgl_is_told_what_to_install(tmp_path):
    failure = "libGL.so.1: cannot open shared object file: No such file or directory"
    (tmp_path / "cv2.py").write_text(f"raise ImportError({failure!r})")
    done = mer("recognize", SAMPLE, "--out", tmp_path, env={**os.environ, "PYTHONPATH": tmp_path})
    assert done.returncode == 1
    assert re.fullmatch(r"mer: OpenCV needs libGL\.so\.1: .*opencv-python-headless\n", done.stderr)


def test_doctor_passes_and_fails(tmp_path):
    assert mer("doctor").returncode == 0
    done = mer("doctor", "--model", tmp_path)
    assert done.returncode == 1
    assert re.search(r"FAILED +model", done.stdout)


def test_help_loads_nothing_heavy_and_a_missing_extra_names_its_install():
    program = """
import sys
from mer_sdk.cli import build_app, main
build_app()
assert not {"cv2", "numba", "numpy", "torch"} & set(sys.modules)
sys.modules["torch"] = None
sys.argv = ["mer", "train", "mier-cvt", "--data", ".", "--out", "unused"]
main()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert re.fullmatch(r"mer: torch is not installed.*pip install '\.\[train\]'\n", done.stderr)
