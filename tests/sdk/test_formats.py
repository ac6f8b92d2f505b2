"""Each format, read back by someone else's reader."""

import csv
import io
import itertools
from dataclasses import replace

import av
import pandas as pd
import pympi
import pytest
from hypothesis import given
from hypothesis import strategies as st

from footage import SAMPLE, mer
from mer_sdk.outputs.elan import to_elan
from mer_sdk.outputs.tables import EVENT_COLUMNS, rows, write_csv
from mer_sdk.outputs.webvtt import to_webvtt
from recordings import HOSTILE, event

TEXT = st.text(st.characters() | st.sampled_from('=+-@;,"\t\r\n<>& \udce9'), min_size=1)
EVENTS = st.lists(
    st.builds(event, st.floats(0, 5), st.floats(0.05, 4), face_id=st.integers(0, 1), label=TEXT),
    max_size=8,
)


def as_csv(events, source):
    file = io.StringIO(newline="")
    write_csv(file, rows(events, source))
    return file.getvalue().encode()


def test_events_go_into_a_data_frame_in_one_line(recognizer):
    table = pd.DataFrame(rows(recognizer.recognize(SAMPLE)))
    assert list(table.label) == ["surprise", "negative", "positive", "positive"]
    assert list(table.score_surprise > 0.5) == list(table.AU2 > 0.5) == [True, False, False, False]
    assert table.box_width.dtype == int


def test_a_csv_keeps_numbers_as_numbers_and_has_a_header_when_empty():
    (row,) = pd.read_csv(io.BytesIO(as_csv([event(1.25)], "é.mp4"))).to_dict("records")
    assert (row["source"], row["onset_s"], row["box_x"], row["format"]) == ("é.mp4", 1.25, -4, 1)
    assert list(row)[: len(EVENT_COLUMNS)] == list(EVENT_COLUMNS)
    assert list(pd.read_csv(io.BytesIO(as_csv([], "")))) == [*EVENT_COLUMNS, "format"]


@given(TEXT, TEXT, st.sampled_from(",;"))
def test_no_text_becomes_a_formula(source, label, separator):
    text = as_csv([replace(event(1, label=label), action_units={label: 1.0})], source).decode()
    table = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
    assert len(table) == 2 or separator == ";"
    for cell in itertools.chain(*table):
        assert cell == "-4" or not cell.lstrip().startswith(("=", "+", "-", "@"))


@pytest.mark.filterwarnings("ignore:Parsing unknown version")
@given(EVENTS, TEXT)
def test_elan_holds_every_event_and_no_tier_overlaps(tmp_path_factory, events, source):
    path = tmp_path_factory.getbasetemp() / "events.eaf"
    path.write_text(to_elan(events, source), encoding="utf-8")
    document, found = pympi.Elan.Eaf(path), []
    for tier in document.get_tier_ids_for_linguistic_type("event"):
        spans = sorted(row[:2] for row in document.get_annotation_data_for_tier(tier))
        assert all(a[1] <= b[0] for a, b in itertools.pairwise(spans))
        units = document.get_annotation_data_for_tier(f"{tier} action units")
        assert [row[2] for row in units] == ["AU12+AU6"] * len(spans)
        found += [(int(tier.split()[1]), *span) for span in spans]
    wanted = [(e.face_id, round(1000 * e.onset_s), round(1000 * e.offset_s)) for e in events]
    assert sorted(found) == sorted(wanted)


@given(EVENTS.filter(bool))
def test_webvtt_has_a_cue_for_each_event_and_no_markup(events):
    with av.open(io.BytesIO(to_webvtt(events).encode()), format="webvtt") as subtitles:
        cues = [(cue.pts, bytes(cue)) for cue in subtitles.demux() if cue.size]
    assert {start for start, _ in cues} == {round(1000 * e.onset_s) for e in events}
    assert not any(b"<" in text or b">" in text for _, text in cues)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("csv", f"\n'{HOSTILE},surprise,0.9"),
        ("vtt", "WEBVTT\n\n00:00:01.000 --> 00:00:01.3"),
        ("eaf", '<PROPERTY NAME="source">=cmd|&lt;b&gt;x.mp4<'),
    ],
)
def test_the_command_prints_each_format(tmp_path, output, expected):
    (tmp_path / HOSTILE).symlink_to(SAMPLE)
    assert expected in mer("recognize", HOSTILE, "--format", output, cwd=tmp_path).stdout
