import pytest
from hypothesis import given
from hypothesis import strategies as st

from lookalikes import save_workbook
from mer_sdk.errors import InputError
from mer_trainer.corpora.reading import read_corpus
from mer_trainer.corpora.table import Sample, read_table, write_table

CLEAN = "file,subject,label,aus,apex\na.mp4,006,negative,4+7,12\nb.mp4,007,positive,,\n"
SAMPLES = [
    Sample(file="a.mp4", subject="006", label="negative", aus=(4, 7), apex=12),
    Sample(file="b.mp4", subject="007", label="positive"),
]


def read(folder, text):
    (folder / "labels.csv").write_bytes(text.encode())
    return read_table(folder)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "My clips\n\n" + CLEAN.replace("\nb", "\n,,,,\n\nb"),
        CLEAN.replace("file,subject", "File,SUBJECT").replace("negative", "Negative"),
        CLEAN.replace("4+7", "AU4 + R7").replace("12", "12.0"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == SAMPLES


def test_a_workbook_reads_like_a_csv_file(tmp_path):
    rows = [
        ["My clips"],
        [],
        [None, "File", "Subject", "Label", "AUs", "Apex", "Remarks"],
        [None, "a.mp4", "006", "Negative ", "4+7", 12, "blinks"],
        [],
        [None, "b.mp4", "007", "positive"],
    ]
    save_workbook(tmp_path / "Labels.XLSX", [["Read me first"]], rows)
    assert read_table(tmp_path) == SAMPLES

    (tmp_path / "labels.csv").write_text(CLEAN)
    with pytest.raises(InputError, match=r"both Labels\.XLSX and labels\.csv"):
        read_table(tmp_path)
    assert read_corpus(tmp_path / "labels.csv").folder == tmp_path


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("labels.csv", CLEAN.encode("utf-16"), "not UTF-8"),
        ("labels.xlsx", CLEAN.encode(), "not a readable workbook"),
    ],
)
def test_an_unreadable_table_is_explained(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path)


@pytest.mark.parametrize(
    ("cells", "timing", "repair"),
    [
        ("3,/,9", (3, None, 9), "apex is '/'"),
        ("3,12,9", (3, None, 9), "apex 12 is after the offset"),
        ("3,3,9", (3, None, 9), "apex 3 is not after the onset"),
        ("3,5,0", (3, 5, None), "offset 0 is not after the onset"),
        ("2.6,5,9", (3, 5, 9), "onset 2.6 is not a whole frame"),
    ],
)
def test_a_bad_row_is_repaired_and_listed(tmp_path, cells, timing, repair):
    (tmp_path / "labels.csv").write_text(f"file,subject,label,onset,apex,offset\na,1,x,{cells}")
    corpus = read_corpus(tmp_path)
    assert [(s.onset, s.apex, s.offset) for s in corpus.samples] == [timing]
    assert [note.startswith(f"labels.csv, line 2: {repair}") for note in corpus.notes] == [True]


def test_a_subject_is_one_person_in_any_case_but_not_across_corpora(tmp_path):
    rows = ["file,subject,label,corpus", "a,S1,x,lab", "b,s1,x,Lab", "c,s1,x,web", "d,s2,x,web"]
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    corpus = read_corpus(tmp_path)
    assert [sample.subject for sample in corpus.samples] == ["lab-S1", "lab-S1", "web-S1", "s2"]
    assert "S1" in corpus.notes[0]


def test_own_labels_are_kept_or_merged_into_three(tmp_path):
    own = ["happy", "fear", "none", "bored"]
    write_table(tmp_path, [Sample(file="a", subject="1", label=label) for label in own])
    assert [sample.label for sample in read_corpus(tmp_path).samples] == own
    merged = read_corpus(tmp_path, "3-class")
    assert [sample.label for sample in merged.samples] == ["positive", "negative", "none"]
    assert "bored 1" in merged.notes[-1]


def test_numbers_as_spreadsheets_write_them(tmp_path):
    (sample,) = read(tmp_path, "file;subject;label;aus;fps\nclip;1;negative;10.0;29,97\n")
    assert (sample.aus, sample.fps) == ((10,), 29.97)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("subject", "who"), "no header row"),
        (CLEAN.replace("aus", "label"), "label appears twice"),
        (CLEAN.replace("12", "1.200"), "line 2: apex: '1.200' is not a frame number"),
        (CLEAN.replace("4+7", "4,7"), "line 2 has more cells than the header"),
        (CLEAN.replace("12", "00:12"), "line 2: apex"),
        (CLEAN.replace("positive", ""), "line 3: label"),
        (CLEAN.splitlines()[0], "no samples"),
    ],
)
def test_a_faulty_table_is_explained(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@given(st.text("=+-@'\",;a1é", min_size=1))
def test_a_name_comes_back_whole_and_is_never_a_formula(tmp_path_factory, name):
    folder = tmp_path_factory.mktemp("table")
    samples = [Sample(file="a.mp4", subject=name, label="positive")]
    write_table(folder, samples)
    assert read_table(folder) == samples
    cell = (
        (folder / "labels.csv").read_text(encoding="utf-8").splitlines()[1].removeprefix("a.mp4,")
    )
    assert cell.removeprefix('"')[0] not in "=+-@"


def test_leading_zeros_make_no_second_subject_and_a_repeated_sample_is_noted(tmp_path):
    rows = "file,subject,label\na,007,x\nb,7,x\nc,S01,x\nd,s1,x\ne,s10,x\na,8,x\n"
    (tmp_path / "labels.csv").write_text(rows)
    samples = read_table(tmp_path, (notes := []).append)
    assert [sample.subject for sample in samples] == ["007", "007", "S01", "S01", "s10", "8"]
    assert notes == ["labels.csv, line 7: the same sample as line 2"]


def test_a_column_that_is_nearly_one_of_ours_is_noted(tmp_path):
    header = "file,subject,label,onset_s,Apex Frame,AU,Notes,age,gender,source"
    (tmp_path / "labels.csv").write_text(f"{header}\na,1,x,0.5,9,4,,,,")
    assert [note.split()[-1] for note in read_corpus(tmp_path).notes] == ["onset", "apex", "aus"]
