"""Corpora of still pictures, as invented look-alikes."""

import csv
import shutil

import cv2
import numpy as np
import pytest

from footage import person, stranger
from mer_sdk.errors import InputError
from mer_sdk.faces.geometry import Window
from mer_trainer.checkpoint import Checkpoint
from mer_trainer.corpora.dataset import Dataset
from mer_trainer.corpora.reading import read_corpus
from mer_trainer.synthesis.portraits import sample
from systems import mer_here, small_options, small_recipe

VOTES = {
    "happiness": "1,8,1,0,0,0,0,0,0,0",
    "contempt": "3,0,0,1,0,0,0,6,0,0",
    "unknown": "3,0,0,0,0,0,0,0,7,0",
    "tied": "5,0,0,5,0,0,0,0,0,0",
    "anger": "2,0,0,0,5,3,0,0,0,0",
}


def cut_out(side, who=None):
    pixels = sample((who or person()).pixels, Window(288, 2.5, -0.95).points())
    return cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content)
    else:
        cv2.imwrite(str(path), content)


def raf_db(root):
    rows = {"train_00001": 4, "train_00002": 7, "test_0001": 6}
    listing = "".join(f"{name}.jpg {code}\r\n" for name, code in rows.items())
    write(root / "basic/EmoLabel/list_patition_label.txt", listing)
    for name in rows:
        write(root / f"basic/Image/aligned/{name}_aligned.jpg", cut_out(100))
    return [("happiness", "train"), ("neutral", "train"), ("anger", "test")]


def ferplus_table(root):
    usages = ["Training"] * 4 + ["PrivateTest"]
    votes = "".join(f"{u},fer.png,{v}\n" for u, v in zip(usages, VOTES.values(), strict=True))
    write(root / "fer2013new.csv", f"Usage,Image name,neutral,etc\n{votes}")
    pixels = " ".join(map(str, cut_out(48)[..., 1].ravel()))
    write(root / "fer2013.csv", "emotion,pixels,Usage\n" + f"0,{pixels},Training\n" * 5)
    write(root / "data/FER2013Train/label.csv", "as cloned, with no pictures yet")
    return [("happiness", "train"), ("contempt", "train"), ("anger", "test")]


def ferplus_folders(root):
    for split, labels in {"Train": ["happiness", "tied"], "Valid": ["anger"]}.items():
        rows = "".join(f'{label}.png,"(0, 0, 48, 48)",{VOTES[label]}\n' for label in labels)
        write(root / f"data/FER2013{split}/label.csv", rows)
        for label in labels:
            write(root / f"data/FER2013{split}/{label}.png", cut_out(48)[..., 1])
    return [("happiness", "train"), ("anger", "val")]


def affectnet_small(root):
    for split, number, code in [("train", 0, "2"), ("train", 7, "7"), ("val", 0, "3")]:
        write(root / f"{split}_set/images/{number}.jpg", cut_out(224))
        (root / f"{split}_set/annotations").mkdir(exist_ok=True)
        np.save(root / f"{split}_set/annotations/{number}_exp.npy", code)
        np.save(root / f"{split}_set/annotations/{number}_val.npy", "0.5")
    return [("sadness", "train"), ("contempt", "train"), ("surprise", "val")]


def affectnet_full(root):
    header = "subDirectory_filePath,face_x,face_y,face_width,face_height,landmarks,expression\n"
    lists = root / "Manually_Annotated_file_lists"
    write(
        lists / "training.csv", f"{header}1/a.jpg,0,0,9,9,1;2,4,0,0\n1/b.jpg,0,0,9,9,1;2,10,-2,-2\n"
    )
    write(lists / "validation.csv", "2/c.jpg,0,0,9,9,1;2,5,0,0\n")
    for name in ("1/a", "1/b", "2/c"):
        write(root / f"Manually_Annotated_Images/{name}.jpg", person().pixels)
    return [("fear", "train"), ("disgust", "val")]


def class_folders(root):
    for split in ("train", "test"):
        for label, who in {"Calm": person(), "Glad": stranger()}.items():
            write(root / split / label / f"{split}.png", who.pixels)
    write(root / "train/.thumbnails/a.png", cut_out(48))
    return [("calm", "test"), ("glad", "test"), ("calm", "train"), ("glad", "train")]


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder := tmp_path_factory.mktemp("cache")))
    return folder


def load(folder, **options):
    return Dataset.load(folder, small_recipe("dffvit").inputs, **options)


@pytest.mark.parametrize(
    "make", [raf_db, ferplus_table, ferplus_folders, affectnet_small, affectnet_full, class_folders]
)
def test_each_layout_gives_its_labels_splits_and_faces(tmp_path, make):
    expected = make(tmp_path)
    data = load(tmp_path)
    assert [(sample.label, sample.split) for sample in data.samples] == expected
    write(tmp_path / "own/label/face.png", person().pixels)
    crops = [each.batch([0])[0][0].mean(dim=0).ravel() for each in (data, load(tmp_path / "own"))]
    assert np.corrcoef(crops)[0, 1] > 0.75


def test_label_sets_and_what_is_left_out_are_stated(tmp_path):
    ferplus_table(tmp_path)
    corpus = read_corpus(tmp_path, "7-class", photos=True)
    assert corpus.notes == ["3 pictures are not in the label set (contempt 1, unknown 1, tied 1)"]
    with pytest.raises(InputError, match="choose all, 7-class"):
        read_corpus(tmp_path, "3-class", photos=True)


def test_the_real_ferplus_votes_are_read(data, tmp_path):
    shutil.copy(data / "annotations" / "fer2013new.csv", tmp_path)
    (tmp_path / "fer2013.csv").touch()
    samples = read_corpus(tmp_path, photos=True).samples
    assert 33_000 < len(samples) < 35_887 - 173
    assert len({sample.label for sample in samples}) == 8
    assert {sample.split for sample in samples if sample.row < 28_709} == {"train"}


def test_an_incomplete_corpus_says_what_is_missing(tmp_path):
    with pytest.raises(InputError, match="folder of photos for each label"):
        load(tmp_path)
    ferplus_table(fer := tmp_path / "fer")
    write(fer / "fer2013.csv", "emotion,pixels\n0,1 2 3\n")
    with pytest.raises(InputError, match="48 x 48"):
        load(fer)
    (fer / "fer2013.csv").unlink()
    with pytest.raises(InputError, match="only the votes"):
        load(fer)
    raf_db(raf := tmp_path / "raf")
    write(raf / "basic/EmoLabel/list_patition_label.txt", "train_00001.jpg 0\n")
    with pytest.raises(InputError, match="not as its owners ship it"):
        load(raf)


def test_a_stray_table_beside_class_folders_is_only_noted(tmp_path):
    class_folders(tmp_path)
    write(tmp_path / "people.csv", "name,age\nanna,30\n")
    corpus = read_corpus(tmp_path, photos=True)
    assert (len(corpus.samples), corpus.notes) == (4, ["people.csv is no known table"])


def test_a_photo_with_no_face_or_no_pixels_is_left_out_and_listed(tmp_path):
    class_folders(tmp_path)
    write(tmp_path / "train/Calm/wall.png", np.full((300, 200), 99, np.uint8))
    write(tmp_path / "train/Calm/empty.png", "")
    notes = []
    assert len(load(tmp_path, note=notes.append)) == 4
    assert [note.rpartition("/")[2] for note in notes] == [
        "empty.png: not a readable picture",
        "wall.png: no face found",
    ]


def test_only_the_training_split_is_learnt_from_and_the_rest_is_scored(tmp_path):
    class_folders(photos := tmp_path / "photos")
    mer_here("train", *small_options("dffvit"), "--data", photos, "--out", tmp_path / "run")
    assert Checkpoint.load(tmp_path / "run").info.samples == 2
    shutil.copy(photos / "test/Calm/test.png", photos / "train/Calm")
    mer_here("evaluate", *small_options("dffvit"), "--data", photos, "--out", tmp_path / "scores")
    with (tmp_path / "scores/predictions.csv").open(encoding="utf-8-sig") as file:
        scored = [row["file"] for row in csv.DictReader(file)]
    assert scored == ["test/Calm/test.png", "test/Glad/test.png"]
    assert "1 samples are kept from training" in (tmp_path / "scores/data-notes.txt").read_text()


def test_no_picture_of_a_face_is_cached_unasked(clips, cache, tmp_path):
    def kept(folder):
        return {np.load(path).dtype.name for path in folder.rglob("*.npy")}

    class_folders(tmp_path / "photos")
    load(tmp_path / "photos")
    Dataset.load(clips, small_recipe("dscen").inputs)
    assert kept(cache) == {"complex128", "float16"}
    Dataset.load(clips, small_recipe("dscen").inputs, cache=tmp_path / "asked")
    assert kept(tmp_path / "asked") == {"uint8", "float16"}
