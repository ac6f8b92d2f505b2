import hashlib
import json
import shutil

import numpy as np
import onnx
import pytest

from mer_sdk import Recognizer
from mer_sdk.bundle import default_folder
from mer_sdk.errors import BundleError
from mer_sdk.gpu.graph import Graph


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(default_folder(), tmp_path / "bundle")


def edit(bundle, **changes):
    path = bundle / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def replace_file(bundle, entry, data):
    (bundle / "other").write_bytes(data)
    edit(bundle, **{entry: {"name": "other", "sha256": hashlib.sha256(data).hexdigest()}})
    edit(bundle, cpu_graph=None)


def test_the_default_bundle_fits_in_sixteen_megabytes():
    assert sum(path.stat().st_size for path in default_folder().iterdir()) < 16e6


@pytest.mark.parametrize("name", ["manifest.json", "model.onnx", "cpu.onnx", "check.npz"])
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
    replace_file(bundle, entry, b"nonsense")
    with pytest.raises(BundleError, match=cause):
        Recognizer(bundle, "cpu")


def test_the_tuned_graph_is_refused_beside_other_weights(bundle):
    tuned = json.loads((bundle / "manifest.json").read_text())["cpu_graph"]
    replace_file(bundle, "graph", b"\0" * 64 + (bundle / "model.onnx").read_bytes())
    edit(bundle, cpu_graph=tuned)
    with pytest.raises(BundleError, match="do not belong together"):
        Recognizer(bundle, "cpu")


def test_a_manifest_saved_on_windows_loads(bundle):
    path = bundle / "manifest.json"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert Recognizer(bundle, "cpu").labels == ("negative", "positive", "surprise")


def test_a_graph_cannot_take_its_weights_from_another_file(bundle, tmp_path, monkeypatch):
    model = onnx.load(bundle / "model.onnx")
    onnx.save(model, tmp_path / "split.onnx", save_as_external_data=True, location="outside")
    replace_file(bundle, "graph", (tmp_path / "split.onnx").read_bytes())
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BundleError, match=r"bundle.*outside"):
        Recognizer(bundle, "cpu")
    with pytest.raises(BundleError, match="outside"):
        Graph.load((bundle / "other").read_bytes())


def test_a_link_out_of_the_folder_is_followed_only_to_the_same_bytes(bundle, tmp_path):
    """A model hub's cache is made of such links."""
    (bundle / "model.onnx").rename(tmp_path / "blob")
    (bundle / "model.onnx").symlink_to(tmp_path / "blob")
    Recognizer(bundle, "cpu").close()
    (tmp_path / "blob").write_text("a secret")
    with pytest.raises(BundleError, match=r"model\.onnx is damaged or altered"):
        Recognizer(bundle, "cpu")


def test_a_pickle_is_never_loaded(bundle, tmp_path):
    class Witness:
        def __reduce__(self):
            return (tmp_path / "unpickled").touch, ()

    np.savez(tmp_path / "check.npz", motion=np.array([Witness()]))
    replace_file(bundle, "check", (tmp_path / "check.npz").read_bytes())
    with pytest.raises(BundleError, match=r"not an \.npz"):
        Recognizer(bundle, "cpu")
    assert not (tmp_path / "unpickled").exists()
