"""Train a model on your own clips, export it, and use it as an app would.

Usage: python samples/train_then_deploy.py CLIPS WORK VIDEO [options for mer train]

CLIPS holds short videos as PERSON/LABEL/NAME.mp4, each starting with the face at rest. WORK gets
the training run and the bundle. If training is stopped, the same command carries on.
"""

import csv
import subprocess
import sys
from pathlib import Path

from mer_sdk import Recognizer


def list_clips(clips: Path) -> None:
    """Write the table that `mer train` reads, unless you have made your own."""
    if (clips / "labels.csv").exists():
        return
    files = [path.relative_to(clips) for path in sorted(clips.glob("*/*/[!.]*.mp4"))]
    if not files:
        sys.exit(f"{clips} has no PERSON/LABEL/NAME.mp4")
    with (clips / "labels.csv").open("w", encoding="utf-8", newline="") as table:
        rows = [(file.as_posix(), *file.parts[:2]) for file in files]
        csv.writer(table).writerows([("file", "subject", "label"), *rows])


def mer(*arguments: str | Path) -> None:
    if status := subprocess.call([sys.executable, "-m", "mer_sdk", *arguments]):
        sys.exit(status)


def main(clips: str, work: str, video: str, *options: str) -> None:
    run, bundle = Path(work, "run"), Path(work, "bundle")
    if not bundle.exists():
        list_clips(Path(clips))
        mer("train", "mier-cvt", "--data", clips, "--out", run, *options)
        mer("export", run, "--out", bundle)

    # From here on torch is not needed: copy the bundle's folder to a device that has only the SDK.
    with Recognizer(bundle) as recognizer:
        print("labels:", ", ".join(recognizer.labels))
        for event in recognizer.recognize(video):
            print(f"{event.onset_s:.2f} s: {event.label} {event.confidence:.2f}")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
