"""From a folder as its owners ship it to a model that the SDK runs."""

import pytest

import lookalikes
from footage import SAMPLE, mer
from mer_converters.export import export_bundle
from mer_sdk import Recognizer
from mer_trainer.corpora.dataset import Dataset
from mer_trainer.corpora.table import Sample, write_table
from mer_trainer.evaluation.recognition import classify_samples
from mer_trainer.explanation.cam import explain
from mer_trainer.pretrained import load_network
from mer_trainer.recipes import load_recipe
from mer_trainer.training import train

# One small block, which exports quickly.
TINY = load_recipe("mier-cvt-paper", ["model.blocks=[1]", "model.projection=linear"], epochs=12)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))


@pytest.mark.parametrize("write", lookalikes.WRITERS)
def test_each_corpus_trains_a_bundle_that_knows_its_samples(tmp_path, write):
    corpus, run, bundle = tmp_path / "corpus", tmp_path / "run", tmp_path / "bundle"
    write(corpus)
    data = Dataset.load(corpus, TINY.inputs)
    train(TINY, data, run)
    export_bundle(run, bundle)

    labels = [sample.label for sample in data.samples]
    with Recognizer(bundle, "cpu") as recognizer:
        assert [said.label for _, said in classify_samples(recognizer, corpus)] == labels
    assert len(labels) == len(lookalikes.EVENTS)
    assert explain(load_network(run), data.inputs["motion"][0]).label == labels[0]


def test_a_bundle_is_scored_on_each_samples_own_frames(recognizer, tmp_path):
    cuts = [("surprise", 28, 42), ("positive", 148, 162), ("negative", 9000, 9010)]
    write_table(
        tmp_path,
        [
            Sample(file=str(SAMPLE), subject="1", label=label, onset=onset, offset=offset)
            for label, onset, offset in cuts
        ],
    )
    notes = []
    results = classify_samples(recognizer, tmp_path, note=notes.append)
    assert [said.label for _, said in results] == ["surprise", "positive"]
    assert ["past the clip's end" in note for note in notes] == [True]


def test_extract_lists_its_repairs_and_writes_a_folder_without_faces(tmp_path):
    corpus, out = tmp_path / "corpus", tmp_path / "maps"
    lookalikes.casme_squared(corpus)
    options = ["--labels", "with-macro", "--jobs", 2, "--cache", tmp_path / "cache"]
    done = mer("extract", "--data", corpus, "--out", out, *options)
    assert done.stdout == "5 samples of 2 subjects: negative 3, positive 2\n", done.stderr
    for text in (done.stderr, (out / "data-notes.txt").read_text()):
        assert "16/disgust1_2: offset 0 is not after the onset" in text
    assert [path.suffix for path in (tmp_path / "cache").iterdir()] == [".npy"] * 5

    extracted = Dataset.load(out, TINY.inputs)
    original = Dataset.load(corpus, TINY.inputs, labels="with-macro", cache=tmp_path / "cache")
    assert extracted.fingerprint() == original.fingerprint()
