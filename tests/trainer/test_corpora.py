import shutil
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lookalikes
from lookalikes import APEX, CASME2_HEADER, EVENTS, OFFSET, ONSET, number_of, save_workbook
from mer_sdk.errors import InputError
from mer_trainer.corpora.footage import sample_frames
from mer_trainer.corpora.reading import read_corpus

OTHER_COPIES = [
    partial(lookalikes.casme2, copy="CASME2_compressed"),
    partial(lookalikes.mmew, by_subject=True),
]


@pytest.mark.parametrize("write", lookalikes.WRITERS + OTHER_COPIES)
def test_a_corpus_is_read_as_shipped(tmp_path, write):
    write(tmp_path)
    corpus = read_corpus(tmp_path)
    samples = sorted(corpus.samples, key=lambda s: (s.subject, s.label in ("negative", "micro")))

    labels = ["macro", "micro"] if write is lookalikes.samm_lv else ["positive", "negative"]
    assert [sample.label for sample in samples] == 2 * labels
    assert len({sample.subject for sample in samples}) == 2
    assert all("not in the label set" in note for note in corpus.notes)
    for sample, event in zip(samples, EVENTS, strict=True):
        assert not {"depth", "NIR"} & set(sample.file.split("/"))
        frames = list(sample_frames(tmp_path, sample))
        assert [number_of(frame.grey) for frame in frames] == list(range(ONSET, OFFSET + 1))
        if not sample.corpus.startswith("smic"):
            assert sample.apex == frames[APEX - ONSET].index
            assert sample.aus == {"positive": (12,), "negative": (4, 9)}[event.valence]


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    """Every corpus, side by side."""
    folder = tmp_path_factory.mktemp("shelf")
    for write in lookalikes.WRITERS:
        write(folder / write.__name__)
    return folder


def test_corpora_side_by_side_keep_their_own_frames_and_people(shelf):
    corpus = read_corpus(shelf)
    assert all(s.file.startswith(s.corpus.replace("-", "_") + "/") for s in corpus.samples)
    assert len(corpus.samples) == 8 * len(EVENTS)
    # SMIC-E shows the people of SMIC.
    assert len({sample.subject for sample in corpus.samples}) == 7 * 2
    assert any(note.startswith("SAMM-LV: left out") for note in corpus.notes)


def test_the_challenges_list_picks_and_labels_the_composite(shelf, tmp_path):
    (tmp_path / "corpora").symlink_to(shelf)
    rows = ["casme2,sub01,EP01_01f,2", "samm,2,002_2_1,0", "smic,s01,s01_po_01,1", "smic,s9,s9_x,0"]
    (tmp_path / "combined_3class_gt.csv").write_text("\n".join(rows))
    corpus = read_corpus(tmp_path)
    assert [(sample.subject, sample.label) for sample in corpus.samples] == [
        ("casme2-01", "surprise"),
        ("samm-02", "negative"),
        ("smic-01", "positive"),
    ]
    assert any("s9_x was not found" in note for note in corpus.notes)
    for faulty in ("samm,1,001_1_1,7", "casme ii,sub01,EP02_01f,0"):
        (tmp_path / "combined_3class_gt.csv").write_text("\n".join([*rows, faulty]))
        with pytest.raises(InputError, match="line 5: expected"):
            read_corpus(tmp_path)


def test_label_sets(shelf):
    def labels(folder, name):
        return sorted(sample.label for sample in read_corpus(shelf / folder, name).samples)

    assert labels("casme2", "5-class") == ["disgust"] * 2 + ["happiness"] * 2
    assert labels("samm", "5-class") == ["happiness"] * 2
    assert labels("casme_squared", "micro-macro") == ["macro"] + ["micro"] * 4
    with pytest.raises(InputError, match="choose 3-class, 5-class, all"):
        labels("casme2", "7-class")


def test_the_fullest_copy_is_read_and_of_equals_the_least_altered(tmp_path):
    for copy in ("Cropped", "CASME2_compressed", "RAW"):
        lookalikes.casme2(tmp_path, copy)
    assert {s.file.split("/")[0] for s in read_corpus(tmp_path).samples} == {"RAW"}
    shutil.rmtree(tmp_path / "RAW/sub02")
    assert {s.file.split("/")[0] for s in read_corpus(tmp_path).samples} == {"Cropped"}


def test_smic_has_no_table_to_be_beside_so_its_whole_frames_are_read(shelf, tmp_path):
    for copy in ("SMIC_all_cropped", "SMIC_all_raw"):
        (tmp_path / copy).symlink_to(shelf / "smic/SMIC_all_raw")
    assert {s.file.split("/")[0] for s in read_corpus(tmp_path).samples} == {"SMIC_all_raw"}


def one_row(folder, cells, frames):
    """The notes and timing of a CASME II row whose folder has these frames, beside a sound row."""
    for clip, numbers in {"EP01_01": frames, "EP01_02": (1, 2, 3)}.items():
        (folder / "sub01" / clip).mkdir(parents=True)
        for number in numbers:
            (folder / "sub01" / clip / f"img{number}.jpg").touch()
    rows = [["01", "EP01_01", "", *cells], ["01", "EP01_02", "", 1, 2, 3]]
    save_workbook(folder / "t.xlsx", [CASME2_HEADER, *[[*r, "", 4, "disgust"] for r in rows]])
    corpus = read_corpus(folder)
    return corpus.notes, [(s.onset, s.apex, s.offset) for s in corpus.samples[:-1]]


@pytest.mark.parametrize(
    ("cells", "frames", "timing", "reason"),
    [
        ((8, "/", 12), range(8, 13), [(0, None, 4)], "apex is '/'"),
        ((8, 30, 12), range(8, 13), [(0, None, 4)], "apex 30 is after the offset"),
        ((8, 10, 0), range(1, 30), [(7, 9, 11)], "as long after the apex"),
        ((8, 10, 12), [9, 11, 12], [(0, 1, 2)], "the onset, frame 8, is missing: frame 9 is used"),
        ((8, 10, 12), range(1, 6), [(0, 2, 4)], "numbered from 1"),
        ((8, 10, 12), range(20, 30), [], "left out, as frames 8 to 12 are missing"),
        ((8, 10, 12), [], [], "left out, as its frames were not found"),
    ],
)
def test_a_bad_row_is_repaired_or_left_out_and_listed(tmp_path, cells, frames, timing, reason):
    (note,), timings = one_row(tmp_path, cells, frames)
    assert timings == timing
    assert note.startswith("CASME II 01/EP01_01: ")
    assert reason in note


NUMBERS = st.integers(-1, 12)


@given(st.tuples(*[NUMBERS | st.sampled_from(["/", None, 4.5])] * 3), st.sets(st.integers(0, 12)))
def test_whatever_a_row_says_its_sample_lies_in_its_clip(tmp_path_factory, cells, frames):
    notes, timings = one_row(tmp_path_factory.mktemp("row"), cells, frames)
    assert timings or "left out" in notes[0]
    for onset, apex, offset in timings:
        assert 0 <= onset < (apex or offset) <= offset < len(frames)


def test_a_wrong_folder_is_told_what_was_expected(shelf, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_corpus(tmp_path / "typo")
    for folder in (tmp_path, shelf / "samm/SAMM"):
        with pytest.raises(InputError, match=r"expected a labels\.csv .* spreadsheet .* CASME II"):
            read_corpus(folder)
    with pytest.raises(InputError, match="001/001_1_1 looks like SAMM, but no table lists it"):
        read_corpus(shelf / "samm/SAMM")
    shutil.copy(shelf / "samm/SAMM_Micro_FACS_Codes_v2.xlsx", tmp_path)
    with pytest.raises(InputError, match=r"SAMM: .* no frames such as 006/006_1_2/"):
        read_corpus(tmp_path)
