import itertools
import socket
import threading
import time
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tutee
from tutee.reading import growing, video, watching
from tutee.reading.request import Request
from tutee.samples.layout import Layout

LIKE = Layout(shape=(2, 20), rate_hz=50, channels=("a", "b"))
GREY = Layout(shape=(1, 16, 16))


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(watching, "_PAUSE_SECONDS", 0)


def followed(path, pieces):
    """The windows and complaints, as the pieces are written one by one."""
    path.write_bytes(b"")
    reader, found = growing.windows(path, Request(like=LIKE, sensor="s")), []
    for piece in pieces:
        with path.open("ab") as log:
            log.write(piece)
        found += (cut for _, cut in iter(reader.__next__, None))
    cuts = [cut for cut in found if not isinstance(cut, str)]
    return np.concatenate([c.x for c in cuts]), [n for c in cuts for n in c.labels], len(found) - len(cuts)


def log_of(rate=50, timed=True):
    times = np.r_[np.arange(3 * rate), 5 * rate + np.arange(2 * rate)] / rate
    rows = [[t] * timed + [np.sin(3 * t), np.cos(t), "up" if t < 1.3 else "down"] for t in times.tolist()]
    lines = ["Bench 7", ";".join(["time"] * timed + ["A", "b", "label"]), *(";".join(map(str, row)) for row in rows)]
    return "\r\n".join([*lines, ""]).replace(".", ",").encode()


@settings(max_examples=8)
@given(st.lists(st.integers(0, 12_000), max_size=12), st.booleans())
def test_a_log_gives_the_same_windows_however_it_grows(tmp_path_factory, breaks, timed):
    text, path = log_of(timed=timed), tmp_path_factory.mktemp("log") / "log.csv"
    edges = [0, *sorted(breaks), len(text)]
    x, labels, complaints = followed(path, [text[a:b] for a, b in itertools.pairwise(edges)])
    whole = tutee.read(path, like=LIKE)
    assert (x.tolist(), tuple(labels), complaints) == (whole.x.tolist(), whole.labels, 0)


def test_a_log_at_another_rate_is_resampled_without_seams(tmp_path):
    lines = log_of(rate=100).splitlines(keepends=True)
    x, _, _ = followed(tmp_path / "log.csv", [b"".join(lines[i : i + 25]) for i in range(0, len(lines), 25)])
    np.testing.assert_allclose(x[1:6], tutee.read(tmp_path / "log.csv", like=LIKE).x[1:6], atol=0.04)


def test_a_garbled_line_costs_only_itself(tmp_path):
    lines = log_of().splitlines(keepends=True)
    x, _, complaints = followed(tmp_path / "log.csv", [b"".join([*lines[:90], b"\xff;oops\n", *lines[90:]])])
    assert (len(x), complaints) == (12, 1)


def test_a_logger_that_counts_from_zero_again_loses_no_window(tmp_path):
    lines = log_of().splitlines(keepends=True)
    x, _, _ = followed(tmp_path / "log.csv", [b"".join([*lines, *lines[2:30]]), b"".join(lines[30:])])
    assert x[:12].tolist() == x[12:].tolist()


def test_a_log_that_is_replaced_is_read_from_its_start(tmp_path):
    (path := tmp_path / "log").write_text("a\nb\nhalf")
    looks = watching.new_lines(path)
    assert (next(looks), next(looks)) == ([b"a\n", b"b\n"], [])
    path.rename(tmp_path / "old")
    path.write_text("c\n")
    assert (next(looks), next(looks)) == (None, [b"c\n"])


def film(target, rotation=0, **options):
    """Ten frames a second, bright at the top."""
    with av.open(target, "w", **options) as container:
        stream = container.add_stream("libx264", Fraction(10), width=64, height=32)
        if rotation:
            stream.set_display_rotation(rotation)
        for _ in range(20):
            picture = np.zeros((32, 64, 3), np.uint8)
            picture[:16] = 255
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())


def test_a_video_is_thinned_scaled_and_turned_upright(tmp_path):
    film(path := str(tmp_path / "film.mp4"), rotation=90)
    times, pictures = zip(*video.frames(path, GREY, step=0.5), strict=True)
    assert (times, pictures[0].shape) == ((0, 0.5, 1, 1.5), (1, 16, 16))
    assert (pictures[0][..., :7].min() > 245, pictures[0][..., 9:].max() < 10) == (True, True)


def test_a_network_camera_is_timed_by_the_clock_also_after_its_own_starts_again():
    with socket.create_server(("127.0.0.1", 0)) as camera:

        def send():
            with camera.accept()[0] as wire, wire.makefile("wb") as file:
                film(file, format="mpegts")
                film(file, format="mpegts")

        threading.Thread(target=send).start()
        times = [moment for moment, _ in video.frames(f"tcp://127.0.0.1:{camera.getsockname()[1]}", GREY)]
    assert (len(times), abs(times[-1] - time.time()) < 60) == (40, True)


def test_a_file_of_two_videos_is_refused_where_its_times_go_back(tmp_path):
    film(str(path := tmp_path / "film.ts"))
    path.write_bytes(2 * path.read_bytes())
    with pytest.raises(tutee.TuteeError, match="go back"):
        list(video.frames(str(path), GREY))


def test_a_file_that_is_no_video_or_names_others(tmp_path):
    film(str(tmp_path / "private.mp4"))
    for text in ("junk", "ffconcat version 1.0\nfile private.mp4\n"):
        (path := tmp_path / "film.mp4").write_text(text)
        with pytest.raises(tutee.TuteeError, match="as video"):
            next(video.frames(str(path), GREY))
