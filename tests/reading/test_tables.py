import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tutee
from tutee import TuteeError
from tutee.reading.dialect import sniff
from tutee.samples.layout import Layout

STEPS = 60
VALUES = np.round(np.random.default_rng(0).normal(size=(STEPS, 3)), 2)
LABELS = ["sit"] * 25 + [""] * 10 + ["walk"] * 25
HEADER = ["time", "x", "y", "z", "label"]
ROWS = [[f"{i / 10:.1f}", *map(str, VALUES[i]), LABELS[i]] for i in range(STEPS)]
STARTS = [0, 10, 25, 35, 45]
CLEAN = "".join(",".join(row) + "\n" for row in [HEADER, *ROWS])
FRAME = {"time": np.arange(STEPS) / 10, **dict(zip("xyz", VALUES.T, strict=True)), "label": [c or None for c in LABELS]}


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, name="log [1].csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tutee.read(tmp_path / name, **{"window": "1s"} | options)

    return write_and_read


def check(samples):
    np.testing.assert_allclose(samples.x, [VALUES[start : start + 10].T for start in STARTS], atol=1e-4)
    assert samples.labels == ("sit", "sit", None, "walk", "walk")
    assert (samples.rate_hz, [name.lower() for name in samples.channels]) == (10, ["x", "y", "z"])


def timed(spell, name="time"):
    return "".join(
        f"{time},{','.join(row[1:])}\n"
        for time, row in zip([name, *map(spell, range(STEPS))], [HEADER, *ROWS], strict=True)
    )


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",\n", ",NA\n").replace(",", "   "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r\n", 20),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,,,\n  \n"),
        CLEAN.replace("time,x,y,z,label", "TIME,X,Y,Z,Activity").replace("sit", "Sit", 3).replace("Sit", "sit", 1),
        'Export of "wrist, left\nDevice 7,,,,\n\n' + CLEAN,
        "# " + CLEAN,
        CLEAN.replace("label\n", "label\ns,g,g,g,\n"),
        "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in [HEADER, *ROWS]),
        "".join(f"{i - 1 if i else ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
        "".join(",".join(row) + "\n" for row in [HEADER, *ROWS[::-1]]),
        timed(lambda i: 100 * i, "time (ms)"),
        timed(lambda i: 1_700_000_000_000 + 100 * i, "timestamp"),
        timed(lambda i: (1_700_000_000_000 + 100 * i) * 10**6, "ts"),
        timed(lambda i: i / 10, "Zeit"),
        timed(lambda i: f"59:{i / 10:04.1f}"),
        timed(lambda i: f"{45366.5 + i / 864_000:.10f}"),
        "Title\n\n" + CLEAN.replace("\n", "\r\n"),
        ("Title\n\n\n" + CLEAN).replace("\n", "\r\n"),
        timed(lambda i: f"2024-02-29T10:00:{i / 10:06.3f}+02:00"),
        timed(lambda i: f"29.02.2024 10:00:{i / 10:04.1f}"),
        timed(lambda i: f"2/29/24 1:00:{i / 10:05.2f} PM"),
        timed(lambda i: f"9:00:{i / 10:04.1f}"),
        timed(lambda i: f"2024-02-29 10:00:{i // 10:02}"),
    ],
    ids=range(30),
)
def test_every_spelling_gives_the_same_windows(read, text):
    check(read(text))


def test_other_formats_give_the_same_windows(read, tmp_path):
    frame = pd.DataFrame(FRAME)
    pl.DataFrame(FRAME).write_parquet(tmp_path / "log.parquet")
    dated = frame.drop(columns="time").set_index(pd.date_range("2024-01-01", periods=STEPS, freq="100ms"))
    for source in (frame, dated, pl.DataFrame(FRAME), tmp_path / "log.parquet"):
        check(tutee.read(source, window=10))
    check(read("\n".join(map(json.dumps, pl.DataFrame(FRAME).to_dicts())), "log.jsonl"))


def test_nothing_that_a_sniffer_would_guess_is_lost(read):
    text = "a,label\n" + "1,yes\n" * 31_000 + "1.5,no\n"
    samples = read(text, window=1)
    assert (len(samples), samples.x[-1, 0], samples.classes) == (31_001, 1.5, ("no", "yes"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "\n6.0,1,2\n", r"\.csv: line 63: it has fewer values"),
        (CLEAN + "6.0,1,2,3,walk,7\n", "line 62: it has more values"),
        ("Title\n" + CLEAN.replace(ROWS[3][1], "oops", 1), "line 6: 'oops' in column x is not a number"),
        (timed(lambda i: f"2024-02-29 10:00:{i / 10:04.1f}" if i != 9 else "soon"), "line 11: 'soon' is not like"),
        (timed(lambda i: f"01/02/2024 10:00:{i / 10:04.1f}"), "day or its month first"),
        (timed(lambda i: 100 * i), "go up by 100, of what"),
        ("a\tb\n" + "1,234\t5,678\n" * 9, "decimal or thousands"),
        (CLEAN.replace("label", "mood"), "column mood holds text"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("", "is empty"),
        ("time,x\n", "no rows"),
        ("x,y\n1,2\n3,1\n", "needs the rate"),
        (CLEAN[:100], "no window of 10|fewer values"),
    ],
    ids=range(13),
)
def test_a_fault_is_named_with_its_line(read, text, message):
    with pytest.raises(TuteeError, match=message):
        read(text)


def test_an_ambiguous_time_is_settled_by_its_format(read):
    samples = read(timed(lambda i: f"01/02/2024 10:00:{i / 10:04.1f}"), time_format="%d/%m/%Y %H:%M:%S.%f")
    assert samples.place(1) == {
        "file": "log [1].csv",
        "start": "2024-02-01 10:00:01.000",
        "end": "2024-02-01 10:00:02.000",
    }
    assert read(timed(lambda i: 100 * i), time_format="ms").place(1)["start"] == 1000


def test_one_table_holds_many_people_even_row_by_row(read):
    text = "Subject ID,trial,t,a\n" + "".join(f"{p},1,{i / 10},{10 * p + i % 7}\n" for i in range(20) for p in (1, 2))
    assert read(text).domain.tolist() == ["1", "1", "2", "2"]
    second = read(text, domain="2")
    assert (second.channels, second.x.min()) == (("a",), 20)


def test_spellings_of_a_person_are_one_person(read):
    names = ["ZOE\u0308", *["Zoë"] * 19]
    text = "person,t,a\n" + "".join(f"{name},{i / 10},{i % 7}\n" for i, name in enumerate(names))
    assert read(text).domain.tolist() == ["Zoë", "Zoë"]


def test_a_log_is_brought_to_a_models_channels_rate_and_window(read):
    rng = np.random.default_rng(0)
    times = np.sort(np.arange(0, 8, 0.005) + rng.uniform(-0.002, 0.002, 1600))
    slow, fast = np.sin(2 * np.pi * times), np.sin(2 * np.pi * 45 * times)
    text = "millis,note,B,A\n" + "".join(f"{1000 * t},hi,{9.8},{a}\n" for t, a in zip(times, slow + fast, strict=True))
    samples = read(text, window=None, like=Layout(shape=(2, 100), rate_hz=50, channels=("a", "b")))
    assert (samples.layout.shape, samples.rate_hz) == ((2, 100), 50)
    np.testing.assert_allclose(
        samples.x[1], [np.sin(2 * np.pi * (times[0] + np.arange(100) / 50)), [9.8] * 100], atol=0.15
    )


@given(
    st.lists(st.tuples(st.integers(1, 40), st.sampled_from("ab"), st.booleans()), min_size=1, max_size=8),
    st.integers(1, 9),
)
def test_no_window_spans_a_gap_or_a_change_of_label(runs, step):
    times, labels, stretch = [], [], []
    for count, label, gap in [(200, "a", False), *runs]:
        start = times[-1] + (5 if gap else 0.1) if times else 0
        stretch += [(stretch[-1] + (gap or label != labels[-1])) if stretch else 0] * count
        times, labels = [*times, *(start + np.arange(count) / 10)], labels + [label] * count
    frame = pl.DataFrame({"time": times, "value": np.array(stretch, float), "label": labels})
    samples = tutee.read(frame, window=8, step=step)
    assert np.ptp(samples.x, axis=2).max() == 0
    assert len(samples) == sum((count - 8) // step + 1 for count in np.bincount(stretch) if count >= 8)


def test_a_missing_value_is_a_gap_in_a_log_without_times(read, caplog):
    samples = read("a,b\n" + "".join(f"{i % 9},{'' if i == 5 else i}\n" for i in range(26)), window=10)
    assert samples.x[:, 1, 0].tolist() == [6, 16]
    assert "1 rows lack a value" in caplog.text


def test_rows_of_two_wearers_are_not_merged(read):
    text = "time,name,a\n" + "".join(f"{i / 10},{name},{i % 7}\n" for i in range(20) for name in ("left", "right"))
    with pytest.raises(TuteeError, match="same time differ in column name"):
        read(text, channels="a")
    assert read(text, domain_column="name").domain.tolist() == ["left", "left", "right", "right"]


def test_tabs_keep_a_date_with_its_time(tmp_path):
    rows = "".join(f"2026-03-14 10:00:{second:02}\tidle\n" for second in range(40))
    (path := tmp_path / "said.tsv").write_text(f"time\tworker\n{rows}")
    assert (sniff(path).separator, sniff(path, needs_header=True).separator) == ("\t", "\t")


@pytest.mark.parametrize(("gap", "label"), [(", ", "sit, still"), ("   ", "sit  still")])
def test_padding_goes_and_what_is_quoted_stays(read, gap, label):
    assert read(f"a{gap}label\n" + f'1{gap}"{label}"\n' * 9 + "# end\n", window=1).classes == (label,)
