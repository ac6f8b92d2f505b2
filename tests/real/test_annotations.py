"""Circulating copies of the owners' tables, beside empty files that are named like their frames."""

import csv
import shutil
from collections import Counter

import pytest
from python_calamine import CalamineWorkbook

from mer_trainer.corpora.corpus import summary
from mer_trainer.corpora.reading import read_corpus

MEGC_LIST = "combined_3class_gt.csv"
VALENCES = ("negative", "positive", "surprise")


def sheets(table):
    book = CalamineWorkbook.from_path(table)
    return [
        book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in book.sheet_names
    ]


def touch(clip, name, numbers):
    clip.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        if number != "/" and float(number) > 0:
            (clip / name.format(round(float(number)))).touch()


def casme2(folder, rows, *_):
    for row in rows[1:]:
        touch(folder / f"Cropped/sub{row[0]}/{row[1]}", "reg_img{}.jpg", row[3:6])


def casme_squared(folder, rows, subjects, videos):
    names, codes = {row[2]: row[1] for row in subjects}, {row[1]: row[0] for row in videos}
    for row in rows:
        subject, code = names[row[0]], codes[row[1].split("_")[0]]
        touch(folder / f"rawpic/{subject}/{subject[1:]}_{code}film", "img{:03}.jpg", row[2:5])


def casme3(folder, rows, *_):
    for row in rows[1:]:
        touch(folder / f"part_A/{row[0]}/{row[1].lower()}/color", "{}.jpg", [1, *row[2:5]])


def samm(folder, rows):
    for row in rows[14:]:
        touch(folder / f"SAMM/{row[0]}/{row[1]}", row[0] + "_{:05}.jpg", row[3:6])


def samm_lv(folder, rows):
    for row in rows[10:]:
        video = row[1].rpartition("_")[0]
        touch(folder / f"SAMM_longvideos/{video}", video + "_{:04}.jpg", [1, *row[3:6]])


def smic_e(folder, rows, *_):
    for row in rows[1:]:
        touch(folder / f"HS_long/s{row[0]:.0f}/{row[1]}", "image{}.jpg", row[3:5])


TABLES = {
    casme2: "CASME2-coding-20140508.xlsx",
    casme_squared: "CASME_sq_gt.xlsx",
    casme3: "cas(me)3_part_A_ME_label_JpgIndex_v2.xlsx",
    samm: "SAMM_Micro_FACS_Codes_v2.xlsx",
    samm_lv: "SAMMLV_gt.xlsx",
    smic_e: "SMIC-HS-E_annotation.xlsx",
}


@pytest.fixture(scope="module")
def megc(data):
    with (data / "annotations" / MEGC_LIST).open() as file:
        return list(csv.reader(file))


@pytest.fixture(scope="module")
def corpora(data, megc, tmp_path_factory):
    root = tmp_path_factory.mktemp("corpora")
    for frames, table in TABLES.items():
        folder = root / ("composite" if frames in (casme2, samm) else "") / frames.__name__
        frames(folder, *sheets(data / "annotations" / table))
        shutil.copy(data / "annotations" / table, folder)
    for corpus, subject, clip, label in megc:
        if corpus == "smic":
            place = f"{subject}/micro/{VALENCES[int(label)]}/{clip}".replace("s0", "s")
            touch(root / "composite/smic/SMIC_all_cropped/HS" / place, "reg_image{}.bmp", [8, 9])
    return root


@pytest.mark.parametrize(
    ("folder", "labels", "subjects", "counts"),
    [
        ("composite", None, 68, "negative 250, positive 109, surprise 83"),
        ("composite/casme2", None, 24, "negative 88, positive 32, surprise 25"),
        ("composite/samm", None, 28, "negative 92, positive 26, surprise 15"),
        ("composite/smic", None, 16, "negative 70, positive 51, surprise 43"),
        (
            "composite/casme2",
            "5-class",
            26,
            "others 99, disgust 63, happiness 32, repression 27, surprise 25",
        ),
        (
            "composite/casme2",
            "all",
            26,
            "others 99, disgust 63, happiness 32, repression 27, surprise 25, sadness 7, fear 2",
        ),
        (
            "composite/samm",
            "5-class",
            27,
            "anger 57, happiness 26, others 26, surprise 15, contempt 12",
        ),
        (
            "composite/samm",
            "all",
            29,
            "anger 57, happiness 26, others 26, surprise 15, contempt 12, disgust 9, fear 8, "
            "sadness 6",
        ),
        ("casme_squared", "all", 14, "negative 21, others 19, surprise 9, positive 8"),
        ("casme_squared", "micro-macro", 22, "macro 300, micro 57"),
        (
            "casme3",
            "all",
            94,
            "disgust 250, surprise 187, others 161, fear 86, anger 64, sadness 57, happiness 55",
        ),
        ("casme3", "4-class", 94, "negative 457, surprise 187, others 161, positive 55"),
        ("samm_lv", None, 30, "macro 343, micro 159"),
        ("smic_e", None, 16, "negative 66, positive 51, surprise 40"),
    ],
)
def test_the_published_counts(corpora, folder, labels, subjects, counts):
    samples = read_corpus(corpora / folder, labels).samples
    expected = {label: int(count) for label, count in map(str.split, counts.split(", "))}
    assert Counter(sample.label for sample in samples) == expected
    assert len({sample.subject for sample in samples}) == subjects


def test_the_composite_is_the_challenges_own_list(corpora, data, megc, tmp_path):
    def clip(name):
        return name.rpartition("/")[2].replace("s0", "s")

    composite = read_corpus(corpora / "composite")
    assert Counter((s.corpus, clip(s.file), s.label) for s in composite.samples) == Counter(
        (corpus, clip(name), VALENCES[int(label)]) for corpus, _, name, label in megc
    )

    for corpus in (corpora / "composite").iterdir():
        (tmp_path / corpus.name).symlink_to(corpus)
    shutil.copy(data / "annotations" / MEGC_LIST, tmp_path)
    assert read_corpus(tmp_path).samples == composite.samples


@pytest.mark.parametrize(
    ("folder", "labels", "repair"),
    [
        ("composite/casme2", "all", "04/EP12_01f: apex is '/'"),
        ("composite/casme2", "all", "05/EP09_05f: apex 69 is not after the onset"),
        ("composite/samm", "all", "028_4_1: apex 1143 is after the offset, 1134"),
        ("composite/samm", "all", "032_3_1: apex 1930 is not after the onset, 4896"),
        ("casme_squared", "with-macro", "15/anger2_1: offset 0 is not after the onset"),
        ("samm_lv", None, "006_1_1: onset 566.4 is not a whole frame"),
    ],
)
def test_known_faults_are_repaired_and_listed(corpora, folder, labels, repair):
    assert any(repair in note for note in read_corpus(corpora / folder, labels).notes)


def test_the_published_flow_maps(data):
    corpus = read_corpus(data / "megc2019-flows")
    counts = "442 samples of 68 subjects: negative 250, positive 109, surprise 83"
    assert summary(corpus.samples) == counts
    assert not corpus.notes
