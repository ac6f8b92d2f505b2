import pytest
from hypothesis import given
from hypothesis import strategies as st

from mer_sdk.errors import InputError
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


def test_numbers_as_spreadsheets_write_them(tmp_path):
    (sample,) = read(tmp_path, "file;subject;label;aus;fps\nclip;1;negative;10.0;29,97\n")
    assert (sample.aus, sample.fps) == ((10,), 29.97)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("subject", "who"), "no header row"),
        (CLEAN.replace("aus", "label"), "label appears twice"),
        (CLEAN.replace("12", "/"), "line 2: apex"),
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
