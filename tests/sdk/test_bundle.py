import hashlib
import json
import shutil

import pytest

from mer_sdk import Recognizer
from mer_sdk.bundle import default_folder
from mer_sdk.errors import BundleError


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(default_folder(), tmp_path / "bundle")


def edit(bundle, **changes):
    path = bundle / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_default_bundle_fits_in_sixteen_megabytes():
    assert sum(path.stat().st_size for path in default_folder().iterdir()) < 16e6


@pytest.mark.parametrize("name", ["manifest.json", "model.onnx", "check.npz"])
@pytest.mark.parametrize("keep", [None, 0, 0.5])
def test_a_missing_or_truncated_file_is_named(bundle, name, keep):
    data = (bundle / name).read_bytes()
    (bundle / name).unlink()
    if keep is not None:
        (bundle / name).write_bytes(data[: int(keep * len(data))])
    with pytest.raises(BundleError, match=name):
        Recognizer(bundle)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 2, "novelty": 1}, "format 2 .* upgrade"),
        ({"graph": {"name": "../model.onnx", "sha256": ""}}, "graph.name"),
        ({"inputs": {}}, "inputs"),
        ({"vocabulary": {"labels": ["yes", "no"]}}, "manifest says"),
    ],
)
def test_a_wrong_manifest_is_explained(bundle, changes, cause):
    edit(bundle, **changes)
    with pytest.raises(BundleError, match=cause):
        Recognizer(bundle, "cpu")


@pytest.mark.parametrize(("entry", "cause"), [("graph", "does not load"), ("check", "not an .npz")])
def test_nonsense_with_the_right_hash_is_still_refused(bundle, entry, cause):
    (bundle / "nonsense").write_bytes(b"nonsense")
    edit(bundle, **{entry: {"name": "nonsense", "sha256": hashlib.sha256(b"nonsense").hexdigest()}})
    with pytest.raises(BundleError, match=cause):
        Recognizer(bundle, "cpu")


def test_a_manifest_saved_on_windows_loads(bundle):
    path = bundle / "manifest.json"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert Recognizer(bundle, "cpu").labels == ("negative", "positive", "surprise")
