"""Build a TensorRT engine for this GPU, then load it as an app would.

Usage: python samples/build_engine.py [BUNDLE]
"""

import sys

from mer_converters.build import build_engine
from mer_sdk import MerError, Recognizer
from mer_sdk.bundle import Bundle


def main(folder: str | None = None) -> None:
    engine = build_engine(Bundle.load(folder))
    with Recognizer(folder, device="tensorrt") as recognizer:
        print(f"{engine} is ready on {recognizer.device}: {', '.join(recognizer.labels)}")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:2])
    except MerError as error:
        sys.exit(str(error))
