"""Machines that are cold, read-only, short of memory or out of disk."""

import os
import resource
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import mer_sdk
from footage import SAMPLE, mer
from systems import mer_here


def limit(kind, size):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (size, size))}


def test_threads_started_cold_where_nothing_can_be_cached_get_what_one_gets(recognizer, tmp_path):
    # A file where each cache folder should be stops even root from making it.
    copy = shutil.copytree(
        Path(mer_sdk.__file__).parent,
        tmp_path / "mer_sdk",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for module in list(copy.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    program = f"""
import sys
sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in repr(finder)]
from concurrent.futures import ThreadPoolExecutor
import mer_sdk
assert mer_sdk.__file__.startswith({str(tmp_path)!r})
with mer_sdk.Recognizer(device="cpu") as shared, ThreadPoolExecutor(3) as pool:
    for events in pool.map(lambda _: list(shared.recognize({str(SAMPLE)!r})), range(3)):
        print([(event.apex_frame, round(event.confidence, 3)) for event in events])
"""
    environment = {name: text for name, text in os.environ.items() if "CACHE" not in name}
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=tmp_path,
        env=environment | {"HOME": str(tmp_path / "home")},
        capture_output=True,
        text=True,
    )
    alone = [(e.apex_frame, round(e.confidence, 3)) for e in recognizer.recognize(SAMPLE)]
    assert done.stdout.splitlines() == [str(alone)] * 3, done.stderr


def test_a_small_file_that_holds_a_huge_picture_is_refused_within_little_memory(tmp_path):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    side = 32_000
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes(side * (side // 8 + 1)), 1))
    for name in ("0.png", "1.png"):
        (tmp_path / name).write_bytes(b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b""))
    cap = limit(resource.RLIMIT_DATA, 900_000_000)
    for source in ([tmp_path, "--fps", 30], [tmp_path / "0.png"]):
        done = mer("recognize", *source, "--threads", 1, "--device", "cpu", **cap)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert "8192" in done.stderr


def test_a_full_disk_leaves_the_checkpoint_whole_and_no_half_bundle(clips, tmp_path):
    train = ["train", "mier-cvt-paper", "--set=model.blocks=[1]", "--data", clips, "--out"]
    mer_here(*train, tmp_path / "run", "--epochs", 1)
    before = (tmp_path / "run/checkpoint.safetensors").read_bytes()
    for command in (
        [*train, tmp_path / "run", "--epochs", 2],
        ["export", tmp_path / "run", "--out", tmp_path / "bundle"],
    ):
        done = mer(*command, **limit(resource.RLIMIT_FSIZE, 300_000))
        assert done.returncode == 1
        assert "too large" in done.stderr.splitlines()[-1]
        assert "Traceback" not in done.stderr
    assert (tmp_path / "run/checkpoint.safetensors").read_bytes() == before
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
