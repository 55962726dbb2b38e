import numpy as np
import pytest
import soundfile
from PIL import Image
from scipy.io import savemat

import tutee
from tutee import TuteeError, arrays

RNG = np.random.default_rng(0)


def log(path, steps=20, header="a,b", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, RNG.normal(size=(steps, 2)), header=header, comments="", **{"delimiter": ","} | options)


def test_folders_name_domains_and_labels_and_no_window_spans_two_files(tmp_path):
    for name in ("p10/walk/1.csv", "p2/sit/1.CSV", "p2/sit/2.csv", "p2/unlabelled/1.csv", "p2/loose.csv", "p2/._1.csv"):
        log(tmp_path / name, 15)
    (tmp_path / "README.txt").write_text("Our data")
    samples = tutee.read(tmp_path, window=10)
    assert list(zip(samples.domain, samples.labels, strict=True)) == [
        *(("p2", label) for label in (None, "sit", "sit", None)),
        ("p10", "walk"),
    ]
    assert len(set(samples.recording)) == 5
    assert tutee.read(tmp_path / "p2", window=10, folders="none").classes == ()


def test_files_may_order_their_columns_differently(tmp_path):
    (tmp_path / "1.csv").write_text("a,b\n1,2\n")
    (tmp_path / "2.csv").write_text("B,A\n2,1\n")
    assert tutee.read(tmp_path, window=1).x.tolist() == [[1, 2], [1, 2]]


@pytest.mark.parametrize(
    "text", ["start,end,label\n1,3,sit\n3,4,\n", "Labels\n\nLabel;From (ms);To (ms)\r\nsit;1000,0;3000\r\n"]
)
def test_a_file_of_labels_marks_stretches(tmp_path, text):
    log(tmp_path / "log.csv", 55)
    (tmp_path / "labels.csv").write_text(text)
    samples = tutee.read(tmp_path, window="1s", rate_hz=10, labels=tmp_path / "labels.csv")
    assert samples.labels == (None, "sit", "sit", None, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,end,label\n90,95,sit\n", "for 90 to 95 matches nothing"),
        ("start,end,label\n1,3,sit\n2,4,run\n", "two labels"),
        ("start,end,label\n3,1,sit\n", "does not end after"),
        ("file,label\nother.csv,sit\n", "other.csv matches nothing"),
        ("when,label\n1,sit\n", "its columns must be"),
    ],
)
def test_no_label_is_lost_in_silence(tmp_path, text, message):
    log(tmp_path / "log.csv", 55)
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(TuteeError, match=message):
        tutee.read(tmp_path / "log.csv", window=10, rate_hz=10, labels=tmp_path / "labels.csv")


def test_harbox(tmp_path):
    for name in ("1/Call_train.txt", "1/typing_train.txt", "2/Walk_train.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.savetxt(tmp_path / name, np.c_[1.6e12 + np.arange(210) // 3 * 60, RNG.normal(size=(210, 9))])
    samples = tutee.read(tmp_path)
    assert (str(samples.layout), samples.classes) == ("9×100 at 50 Hz", ("call", "typing", "walk"))
    assert samples.domain.tolist() == ["1"] * 4 + ["2"] * 2


def test_ninapro(tmp_path):
    movements = np.repeat([0, 3, 0, 3], 60)[:, None]
    savemat(
        tmp_path / "S4_E2_A1.mat",
        {"emg": RNG.normal(size=(240, 16)), "restimulus": movements, "exercise": 2, "frequency": 200},
    )
    samples = tutee.read(tmp_path, window="260ms")
    assert (str(samples.layout), samples.labels) == ("16×52 at 200 Hz", ("rest", "e2-3") * 2)
    assert (set(samples.domain), len(set(samples.recording))) == ({"s4"}, 4)


def test_npy_as_samples_or_as_a_log(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(40).reshape(20, 2))
    np.save(tmp_path / "pickled.npy", np.array([{}]))
    assert tutee.read(tmp_path / "a.npy").x.shape == (20, 2)
    assert tutee.read(tmp_path / "a.npy", window=5).x[1, 1].tolist() == [11, 13, 15, 17, 19]
    with pytest.raises(TuteeError, match="pickled"):
        tutee.read(tmp_path / "pickled.npy")


def test_pictures_of_every_kind_come_out_alike(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "MOST_IN_MEMORY", 100)
    (folder := tmp_path / "cat").mkdir()
    upright = np.zeros((40, 40), np.uint8)
    upright[:20] = 255
    Image.fromarray(upright).save(folder / "grey.png")
    Image.fromarray(upright).convert("RGB").resize((300, 200), 0).save(folder / "large.JPG")
    Image.fromarray(upright.astype(np.uint16) * 257).save(folder / "deep.png")
    Image.fromarray(np.dstack([0 * upright] * 3 + [255 - upright])).save(folder / "alpha.png")
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(np.rot90(upright)).save(folder / "turned.jpg", exif=exif)
    (tmp_path / "list.csv").write_text("name\n")
    samples = tutee.read(tmp_path)
    assert (samples.x.shape, samples.classes) == ((5, 3, 40, 40), ("cat",))
    assert np.abs(samples.x - upright).mean((1, 2, 3)).max() < 3
    assert isinstance(samples[[0, 2]].x, np.memmap)
    (folder / "cut.png").write_bytes((folder / "grey.png").read_bytes()[:50])
    with pytest.raises(TuteeError, match=r"cut\.png cannot be read as a picture"):
        tutee.read(tmp_path)


def test_sounds_of_mixed_rates_and_lengths(tmp_path):
    for name, rate, seconds, channels in [
        ("a.wav", 44_100, 0.4, 2),
        ("b.flac", 8000, 1.5, 1),
        ("c.wav", 16_000, 3.2, 1),
    ]:
        tone = 0.5 * np.sin(2 * np.pi * 1000 * np.arange(rate * seconds) / rate)
        soundfile.write(tmp_path / name, np.tile(tone[:, None], channels), rate)
    samples = tutee.read(tmp_path, window="1s")
    assert (str(samples.layout), samples.layout.kind) == ("1×16000 at 16000 Hz", "audio")
    assert np.abs(np.fft.rfft(samples.x[:, 0])).argmax(1).tolist() == [1000] * 5
    assert samples.place(4) == {"file": "c.wav", "start": 2, "end": 3}


def test_one_file_labels_logs_with_different_clocks(tmp_path):
    (logs := tmp_path / "logs").mkdir()
    (logs / "a.csv").write_text("time,v\n" + "".join(f"{1.7e12 + 1000 * i},{i % 3}\n" for i in range(8)))
    (logs / "b.csv").write_text(
        "date,time,v\n" + "".join(f"{13 + i // 4}/03/2024,9:00:0{i % 4},{i % 3}\n" for i in range(8))
    )
    places = map(tutee.read(logs, window=4).place, (1, 3))
    (tmp_path / "l.csv").write_text(
        "file,start,end,label\n" + "".join("{file},{start},{end},sit\n".format(**p) for p in places)
    )
    assert "2024-03-14 09:00:00.000" in (tmp_path / "l.csv").read_text()
    assert tutee.read(logs, window=4, labels=tmp_path / "l.csv").labels == (None, "sit", None, "sit")


def test_ninapro_exercises_keep_their_classes_apart(tmp_path):
    (folder := tmp_path / "s1").mkdir()
    for exercise in (1, 2):
        arrays = {"emg": RNG.normal(size=(104, 16)), "restimulus": np.repeat([0, 1], 52)[:, None]}
        savemat(folder / f"S1_E{exercise}_A1.mat", arrays)
    assert tutee.read(tmp_path, window=52, rate_hz=200).labels == ("rest", "e1-1", "rest", "e2-1")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.npy", {}),
        ("a.npy", {"window": 5}),
        ("a.mat", {"window": 5}),
        ("Hop_train.txt", {"window": 5}),
        ("a.npz", {}),
    ],
)
def test_channels_are_picked_by_number_from_any_file(tmp_path, name, options):
    values = np.tile(np.arange(1.0, 11), (20, 1))
    np.save(tmp_path / "a.npy", values)
    np.savez(tmp_path / "a.npz", x=values, channels=list("abcdefghij"))
    savemat(tmp_path / "a.mat", {"emg": values})
    np.savetxt(tmp_path / "Hop_train.txt", values)
    samples = tutee.read(tmp_path / name, channels="4,2", **options)
    assert samples.windows[0, :, 0].tolist() == [4, 2]
    with pytest.raises(TuteeError, match=r"has no \w+ 11"):
        tutee.read(tmp_path / name, channels="11", **options)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (np.ones((9, 2)), {"modalities": "emg,glove"}, "several modalities"),
        (np.ones((9, 2)), {"domain": "anna"}, "no domain"),
        (np.ones((0, 2)), {"window": 5}, "no samples"),
    ],
)
def test_what_an_array_cannot_give_is_refused(tmp_path, values, options, message):
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(TuteeError, match=message):
        tutee.read(tmp_path / "a.npy", **options)


def test_a_matlab_file_of_another_kind_or_a_damaged_one(tmp_path):
    savemat(path := tmp_path / "a.mat", {"emg": RNG.normal(size=(500, 2)), "subject": "anna"}, do_compression=True)
    assert tutee.read(path, window=5).x.shape == (100, 2, 5)
    path.write_bytes((content := path.read_bytes())[:300] + bytes(10) + content[310:])
    with pytest.raises(TuteeError, match="not a whole MATLAB file"):
        tutee.read(path, window=5)
