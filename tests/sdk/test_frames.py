import itertools
from contextlib import suppress
from fractions import Fraction

import cv2

# isort: split
import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mer_sdk.errors import InputError, PartialReadError, SourceError
from mer_sdk.frames import describe, read_frames
from mer_sdk.frames.clock import keep_time
from recordings import encode, remux, streaming

PICTURE = np.add.outer(np.arange(48), 2 * np.arange(64)).astype(np.uint8) + 30


def save(path, times_ms, *, codec="libx264", pixels="yuv420p", aspect=1, turn=None):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=25)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = 64, 48, pixels
        encoder.time_base, encoder.sample_aspect_ratio = Fraction(1, 1000), Fraction(aspect)
        if turn:
            stream.set_display_rotation(**turn)
        for time_ms in times_ms:
            frame = av.VideoFrame.from_ndarray(PICTURE, format="gray")
            frame.pts = time_ms
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def assert_shows(frame, picture):
    assert frame.grey.shape == picture.shape
    assert np.corrcoef(frame.grey.ravel(), picture.ravel())[0, 1] > 0.99
    assert frame.colour.shape == (*picture.shape, 3)
    assert np.abs(frame.colour - picture[..., None].astype(int)).mean() < 3


def first_times(frames):
    return [frame.time_s for frame in itertools.islice(frames, 3)]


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


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_rotation_or_mirror_tag_is_applied(tmp_path, degrees, mirrored):
    path = save(tmp_path / "phone.mp4", [0, 40], turn={"degrees": degrees, "hflip": mirrored})
    turned = np.rot90(PICTURE, degrees // 90)
    assert_shows(next(read_frames(path)), np.fliplr(turned) if mirrored else turned)


def test_pixels_come_out_square(tmp_path):
    path = save(tmp_path / "wide.mp4", [0, 40], aspect=2)
    assert_shows(next(read_frames(path)), cv2.resize(PICTURE, (128, 48)))


@pytest.mark.parametrize(
    ("name", "options"), [("a.mkv", {}), ("a.mp4", {"movflags": "faststart"}), ("a.ts", {})]
)
def test_a_truncated_file_gives_its_events_and_then_says_so(recognizer, tmp_path, name, options):
    path = remux(tmp_path / name, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 1])
    labels = []
    with pytest.raises(PartialReadError, match=r"cut short; read \d+ frames"):
        labels.extend(event.label for event in recognizer.recognize(path))
    assert labels[:2] == ["surprise", "negative"]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.mkv", "libx264"),
        ("a.ts", "libx264"),
        ("a.flv", "libx264"),
        ("a.webm", "libvpx"),
        ("b_frames.avi", "libx264"),
        ("mjpeg.avi", "mjpeg"),
    ],
)
def test_damage_in_the_middle_is_skipped_and_reported(tmp_path, name, codec):
    noise = np.random.default_rng(0).integers(256, size=(90, 48, 64, 3), dtype=np.uint8)
    path = encode(tmp_path / name, noise, codec)
    whole = [(frame.time_s, frame.retimed) for frame in read_frames(path)]
    assert whole == [(pytest.approx(index / 30, abs=1e-3), False) for index in range(90)]

    data = bytearray(path.read_bytes())
    start, length = len(data) // 3, len(data) // 8
    data[start : start + length] = bytes(length)
    path.write_bytes(data)
    times = []
    with pytest.raises(PartialReadError, match="damaged; read"):
        times.extend(frame.time_s for frame in read_frames(path))
    assert len(times) < 90
    assert times[-1] == pytest.approx(whole[-1][0])


def test_joined_recordings_keep_one_clock_and_one_size(recognizer, tmp_path):
    picture = np.dstack([PICTURE] * 3)
    first = encode(tmp_path / "a.ts", [picture] * 30)
    second = encode(tmp_path / "b.ts", [cv2.resize(picture, (32, 24))] * 30)
    first.write_bytes(first.read_bytes() + second.read_bytes())
    stream, seen = recognizer.stream(), []
    with suppress(PartialReadError):  # a join looks like damage to FFmpeg, and may be
        list(stream.follow(read_frames(first), lambda frame, _: seen.append(frame)))
    assert [frame.time_s for frame in seen] == pytest.approx(np.arange(60) / 30)
    assert {frame.grey.shape for frame in seen} == {PICTURE.shape}
    assert stream.summary.retimed_frames == 1


@pytest.mark.parametrize(
    ("stamps", "times", "repairs"),
    [
        ([7.0, 7.1, 7.1, 7.3], [0, 0.1, 0.2, 0.3], 1),
        ([0, 0.1, 0.1, 0.2, 0.3, 0.4], [0, 0.1, 0.2, 0.25, 0.3, 0.4], 2),
        ([0, 0.1, 900, 0.3, 0.5], [0, 0.1, 0.2, 0.3, 0.5], 1),
        ([50, 50.1, 0, 50.3], [0, 0.1, 0.2, 0.3], 1),
        ([50, 50.1, 0, 0.1, 0.4], [0, 0.1, 0.2, 0.3, 0.6], 1),
        ([0, 0.1, 9, 9.1], [0, 0.1, 9, 9.1], 0),
        ([None, None, None], [0, 0.1, 0.2], 3),
    ],
    ids=["repeated", "late", "stray", "stray zero", "restart", "true gap", "none"],
)
def test_bad_timestamps_are_repaired_and_the_rest_kept(stamps, times, repairs):
    _, kept, repaired = zip(*keep_time(enumerate(stamps), 0.1), strict=True)
    assert (kept, sum(repaired)) == (pytest.approx(times), repairs)


@given(st.lists(st.none() | st.floats(-3, 3) | st.sampled_from([0, 1e6]), min_size=1))
def test_any_timestamps_become_times_that_start_at_zero_and_increase(stamps):
    items, times, _ = zip(*keep_time(enumerate(stamps), 0.04), strict=True)
    assert items == tuple(range(len(stamps)))
    assert times[0] == 0
    assert all(earlier < later for earlier, later in itertools.pairwise(times))


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_photo_honours_its_exif_rotation(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be shown turned clockwise
    Image.fromarray(np.rot90(PICTURE)).save(tmp_path / f"photo.{suffix}", exif=exif, quality=95)
    for source in (tmp_path / f"photo.{suffix}", tmp_path):
        (frame,) = read_frames(source, fps=1)
        assert_shows(frame, PICTURE)


@pytest.mark.parametrize("name", ["wide.png", "wide.mov"])
def test_an_oversized_picture_is_refused(tmp_path, name):
    encode(tmp_path / name, [np.zeros((2, 8200, 3), np.uint8)], "png")
    with pytest.raises(SourceError, match="8200 x 2 is over the limit of 8192"):
        next(read_frames(tmp_path / name))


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


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [10, 12, 16])
def test_a_deep_picture_fills_the_range_however_many_bits_it_uses(tmp_path, suffix, bits):
    ramp = np.arange(240, dtype=np.uint16).reshape(12, 20)
    cv2.imwrite(str(path := tmp_path / f"deep{suffix}"), ramp << (bits - 8))
    (frame,) = read_frames(path)
    np.testing.assert_allclose(frame.grey, ramp, atol=1)
    np.testing.assert_allclose(frame.colour[..., 2], ramp, atol=1)


def test_a_folder_is_read_in_natural_order_without_its_litter(tmp_path):
    for number in (1, 2, 10):
        cv2.imwrite(str(tmp_path / f"img{number}.PNG"), np.full((4, 4), number, np.uint8))
    for litter in ("Thumbs.db", "._img1.png"):
        (tmp_path / litter).write_bytes(b"\0")
    frames = [(frame.time_s, frame.grey[0, 0]) for frame in read_frames(tmp_path, fps=10)]
    assert frames == [(0, 1), (0.1, 2), (0.2, 10)]
    with pytest.raises(InputError, match="--fps"):
        next(read_frames(tmp_path))


@pytest.mark.parametrize(
    ("numbers", "indices"), [((7, 8, 9, 30, 31), [0, 1, 2, 23, 24]), ((0, 33, 67), [0, 1, 2])]
)
def test_missing_pictures_leave_a_gap_and_two_series_are_refused(tmp_path, numbers, indices):
    for number in numbers:
        cv2.imwrite(str(tmp_path / f"s01_{number}.png"), PICTURE)
    frames = [(frame.index, frame.time_s) for frame in read_frames(tmp_path, fps=10)]
    assert frames == [(index, index / 10) for index in indices]
    cv2.imwrite(str(tmp_path / f"s01_{numbers[0]} copy.jpg"), PICTURE)
    with pytest.raises(SourceError, match=r"copy\.jpg.* the same number"):
        next(read_frames(tmp_path, fps=10))


def test_a_stream_with_no_timestamps_is_given_no_made_up_rate(tmp_path, monkeypatch):
    jpeg = cv2.imencode(".jpg", PICTURE)[1].tobytes()
    part = b"--next\r\nContent-type: image/jpeg\r\nContent-length: %d\r\n\r\n" % len(jpeg)
    (path := tmp_path / "camera.mjpg").write_bytes(60 * (part + jpeg + b"\r\n"))
    with pytest.raises(InputError, match="--fps"):
        next(read_frames(path))
    assert first_times(read_frames(path, fps=100)) == [0, 0.01, 0.02]
    # From a camera, a frame's time is when it came.
    monkeypatch.setattr("time.perf_counter", itertools.count(5, 0.125).__next__)
    with streaming(path) as url:
        assert first_times(read_frames(url)) == [0, 0.125, 0.25]


def test_a_broken_picture_keeps_its_place_in_time(tmp_path):
    for name in ("1.png", "3.png"):
        cv2.imwrite(str(tmp_path / name), PICTURE)
    (tmp_path / "2.png").touch()
    times = []
    with pytest.raises(PartialReadError, match=r"1 of 3 .* 2\.png"):
        times.extend(frame.time_s for frame in read_frames(tmp_path, fps=10))
    assert times == [0, 0.2]


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("rtsp://me:p@ss/w?rd@cam.example/live?token=t", "rtsp://cam.example/live"),
        (
            "rtsp://cam.example/user=admin_password=secret_channel=1",
            "rtsp://cam.example/user=admin_",
        ),
        ("http://cam.example/video;pwd=secret#more", "http://cam.example/video"),
        ("http://cam.example/video?password=s@cret", "http://..."),
        ("rtsp:/me:secret@cam.example/live", "rtsp:/cam.example/live"),
        ("rtspsrc location=rtsp://me:secret@cam.example ! appsink", "pipeline rtspsrc"),
        ("me@home?.mp4", "me@home?.mp4"),
        (2, "camera 2"),
    ],
)
def test_a_sources_name_leaves_out_its_secrets(source, name):
    assert describe(source) == name


@given(st.text(), st.text())
def test_no_password_shows_whatever_it_holds(before, after):
    secret = f"{before}hunter2{after}"
    assert "hunter2" not in describe(f"rtsp://me:{secret}@cam.example/live")
    assert "hunter2" not in describe(f"http://cam.example/live?user=me&password={secret}")
