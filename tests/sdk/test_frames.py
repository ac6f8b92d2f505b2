import itertools
from fractions import Fraction

import cv2

# isort: split
import av
import numpy as np
import pytest

from footage import SAMPLE
from mer_sdk.errors import InputError, PartialReadError, SourceError
from mer_sdk.frames import describe, read_frames

PICTURE = np.add.outer(np.arange(48), 2 * np.arange(64)).astype(np.uint8) + 30


def save(path, times_ms, *, codec="libx264", pixels="yuv420p", aspect=1, rotation=0):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=25)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = 64, 48, pixels
        encoder.time_base, encoder.sample_aspect_ratio = Fraction(1, 1000), Fraction(aspect)
        if rotation:
            stream.set_display_rotation(rotation)
        for time_ms in times_ms:
            frame = av.VideoFrame.from_ndarray(PICTURE, format="gray")
            frame.pts = time_ms
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def remux(path, **options):
    with av.open(str(SAMPLE)) as source, av.open(str(path), "w", options=options) as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.dts is not None:
                packet.stream = stream
                target.mux(packet)
    return path


def assert_shows(frame, picture):
    assert frame.grey.shape == picture.shape
    assert np.corrcoef(frame.grey.ravel(), picture.ravel())[0, 1] > 0.99
    assert frame.colour.shape == (*picture.shape, 3)
    assert np.abs(frame.colour - picture[..., None].astype(int)).mean() < 3


def test_time_is_the_containers_counted_from_the_first_frame(tmp_path):
    frames = read_frames(save(tmp_path / "late.mkv", [5000, 5040, 5200, 5240, 5600]))
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.04, 0.2, 0.24, 0.6])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("take:1 café 100%d.MP4", {}),
        ("ten_bit.mkv", {"codec": "ffv1", "pixels": "yuv420p10le"}),
        ("rgb.mov", {"codec": "png", "pixels": "rgb24"}),
    ],
)
def test_names_and_pixel_formats(tmp_path, monkeypatch, name, options):
    save(tmp_path / name, [0, 40], **options)
    monkeypatch.chdir(tmp_path)
    assert_shows(next(read_frames(name)), PICTURE)


def test_metadata_need_not_be_utf8(tmp_path):
    path = save(tmp_path / "old.mov", [0, 40])
    assert b"VideoHandler" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    assert_shows(next(read_frames(path)), PICTURE)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_rotation_tag_is_applied(tmp_path, degrees):
    path = save(tmp_path / "phone.mp4", [0, 40], rotation=degrees)
    assert_shows(next(read_frames(path)), np.rot90(PICTURE, degrees // 90))


def test_pixels_come_out_square(tmp_path):
    path = save(tmp_path / "wide.mp4", [0, 40], aspect=2)
    assert_shows(next(read_frames(path)), cv2.resize(PICTURE, (128, 48)))


@pytest.mark.parametrize(("name", "options"), [("a.mkv", {}), ("a.mp4", {"movflags": "faststart"})])
def test_a_truncated_file_gives_its_events_and_then_says_so(recognizer, tmp_path, name, options):
    path = remux(tmp_path / name, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    labels = []
    with pytest.raises(PartialReadError, match=r"cut short; read \d+ frames"):
        labels.extend(event.label for event in recognizer.recognize(path))
    assert labels[:2] == ["surprise", "negative"]


def test_damage_in_the_middle_is_not_taken_for_the_end(tmp_path):
    data = bytearray(SAMPLE.read_bytes())
    data[30_000:33_000] = bytes(3_000)
    (tmp_path / "holed.mp4").write_bytes(data)
    times = []
    with pytest.raises(PartialReadError, match="damaged"):
        times.extend(frame.time_s for frame in read_frames(tmp_path / "holed.mp4"))
    assert times[-1] > 8.9


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.mp4", None, "No such file"),
        ("empty.mp4", b"", "not a video"),
        ("notes.mp4", b"not a film\n", "not a video"),
        ("notes.txt", b"not a film\n" * 500, "no video"),
    ],
)
def test_what_is_no_video_is_named(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(SourceError, match=f"{name}: .*{cause}"):
        next(read_frames(tmp_path / name))


def test_a_folder_is_read_in_natural_order_without_its_litter(tmp_path):
    for number in (1, 2, 10):
        cv2.imwrite(str(tmp_path / f"img{number}.PNG"), np.full((4, 4), number, np.uint8))
    for litter in ("Thumbs.db", "._img1.png"):
        (tmp_path / litter).write_bytes(b"\0")
    frames = [(frame.time_s, frame.grey[0, 0]) for frame in read_frames(tmp_path, fps=10)]
    assert frames == [(0, 1), (0.1, 2), (0.2, 10)]
    with pytest.raises(InputError, match="--fps"):
        next(read_frames(tmp_path))


def test_a_broken_picture_keeps_its_place_in_time(tmp_path):
    for name in ("1.png", "3.png"):
        cv2.imwrite(str(tmp_path / name), PICTURE)
    (tmp_path / "2.png").touch()
    times = []
    with pytest.raises(PartialReadError, match=r"1 of 3 .* 2\.png"):
        times.extend(frame.time_s for frame in read_frames(tmp_path, fps=10))
    assert times == [0, 0.2]


def test_a_camera_is_timed_as_it_delivers_and_named_when_it_stops(monkeypatch):
    capture = cv2.VideoCapture(str(SAMPLE))
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: capture)
    times = []
    with pytest.raises(SourceError, match="camera 2: stopped after 270 frames"):
        times.extend(frame.time_s for frame in read_frames(2))
    assert times[0] == 0
    assert all(earlier < later for earlier, later in itertools.pairwise(times))
    assert not capture.isOpened()


def test_a_urls_secrets_are_not_part_of_its_name():
    assert describe("rtsp://me:p@ss/w?rd@cam.example/live?token=t") == "rtsp://cam.example/live"
    assert describe("me@home?.mp4") == "me@home?.mp4"
