import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tutee import Labeller, Pairing, Teacher, TuteeError
from tutee.streaming import clocks, tracks

LINE = "worker.removes within 2s..5s => part.bad; otherwise => part.good"
NOW = "worker.removes => part.bad; otherwise => part.good"


def pairing_of(rules=LINE, **options):
    return Pairing(Labeller(rules, worker=Teacher(["idle", "removes", "waves"])), **options)


def verdicts(pairing, final=False):
    return [(sample, evidence["part"].verdict if evidence else None) for sample, evidence in pairing.ready(final)]


def watch(pairing, times, removing=(), **fields):
    for moment in times:
        pairing.hear("worker", "removes" if moment in removing else "idle", time=moment, **fields)


@given(st.integers(0, 10**6), st.sampled_from([0, 0.05, 0.3]), st.booleans(), st.sampled_from([LINE, NOW]))
def test_late_lost_repeated_and_disordered_messages_never_mislabel(seed, share, numbered, rules):
    rng, pairing = np.random.default_rng(seed), pairing_of(rules)
    times = np.arange(600) / 4
    removes, parts = rng.random(600) < 0.04, np.arange(1, 140, 1.5)
    window = (2, 5) if rules == LINE else (0, 0)
    truth = {t: "bad" if removes[(times >= t + window[0]) & (times <= t + window[1])].any() else "good" for t in parts}
    sent = [i for i in range(600) for _ in range(rng.choice(3, p=[share, 1 - 2 * share, share]))]
    events = [(times[i] + (rng.random() < share) * rng.exponential(4), i, None) for i in sent]
    found = []
    for _, i, part in sorted([*events, *((t, -1, t) for t in parts)]):
        if part is None:
            pairing.hear("worker", "removes" if removes[i] else "idle", time=times[i], seq=i if numbered else None)
        else:
            pairing.show(part, time=part)
        found += verdicts(pairing)
    found += verdicts(pairing, final=True)
    assert [part for part, _ in found] == list(parts)
    assert all(verdict in (None, truth[part]) for part, verdict in found)
    assert share or all(verdict for _, verdict in found)


def test_nothing_seen_counts_only_while_the_teacher_ran():
    pairing = pairing_of()
    for part in (0, 10, 20, 30, 40):
        pairing.show(part, time=part)
    watch(pairing, [*range(3, 13), *range(14, 23), *range(24, 37)], removing=[24])
    assert verdicts(pairing, final=True) == [(0, None), (10, None), (20, "bad"), (30, "good"), (40, None)]


def test_a_teacher_that_stalls_or_starts_again_is_not_known_to_have_run():
    for times, numbers in (([0, 1, 2, 3, 9, 10], range(6)), (range(7), [5, 6, 7, 0, 1, 2, 3])):
        (pairing := pairing_of()).show("part", time=0)
        for moment, seq in zip(times, numbers, strict=True):
            pairing.hear("worker", "idle", time=moment, seq=seq)
        assert verdicts(pairing, final=True) == [("part", None)]


def test_a_sample_waits_just_until_its_window_is_covered_whatever_one_wild_time_says():
    (pairing := pairing_of()).show("part", time=0)
    watch(pairing, [0, 1, 2, 1e15, 3, 4])
    assert verdicts(pairing) == []
    watch(pairing, [5])
    assert verdicts(pairing) == [("part", "good")]


def test_a_sighting_that_may_be_a_neighbours_counts_for_less():
    def likelihood(gap):
        pairing = pairing_of()
        watch(pairing, range(400), removing=range(3, 400, 5))
        for part in range(0, 300, gap):
            pairing.show(part, time=part)
        return [
            evidence["part"].likelihood["good"] for _, evidence in pairing.ready() if evidence["part"].verdict == "bad"
        ]

    assert (max(likelihood(10)), 0.3 < likelihood(1)[-1] < 1) == (0, True)


def test_a_window_takes_the_mean_of_what_overlaps_it():
    pairing = pairing_of(NOW)
    pairing.show("window", time=1, end=3)
    pairing.hear("worker", "idle", time=-0.5, end=1.5)
    pairing.hear("worker", {"Removes": 1, "waves": 0, "idle": 0}, time=1.5, end=3.5)
    [(_, evidence)] = pairing.ready()
    assert evidence["part"].likelihood == pytest.approx({"bad": 1, "good": 1 / 3}, abs=1e-3)


def test_by_id_in_any_order_and_past_a_lost_one():
    pairing, rng = pairing_of(NOW, by="id"), np.random.default_rng(0)
    for part in range(100):
        pairing.show(part, id=part)
    for part in [*rng.permutation(np.arange(1, 100)), 7]:
        pairing.hear("worker", "removes" if part % 2 else "idle", id=str(part))
    assert verdicts(pairing) == [(0, None), *((part, "bad" if part % 2 else "good") for part in range(1, 100))]


def test_buffers_are_bounded_and_a_silent_teacher_is_given_up_on(monkeypatch):
    monkeypatch.setattr(tracks, "MOST_READINGS", 100)
    pairing = pairing_of(most_waiting=10)
    for part in range(50):
        pairing.show(part, time=5000 + part)
    watch(pairing, range(1000))
    assert (len(verdicts(pairing)), len(pairing), len(pairing._times["worker"]._readings) <= 100) == (40, 10, True)
    assert "to 999.0, and a sample is of 5039.0" in pairing.notes["worker"]
    (pairing := pairing_of(patience=0)).show("part", time=0)
    assert verdicts(pairing) == [("part", None)]


@pytest.mark.parametrize(("lead", "offset", "verdict"), [(3, 0, None), (-3, 0, None), (3, 3, "bad"), (0.1, 0, "bad")])
def test_a_clock_that_is_off_is_reported_and_teaches_nothing(monkeypatch, lead, offset, verdict):
    pairing, now, found = pairing_of(offsets={"worker": offset}), 1e9, []
    monkeypatch.setattr(time, "time", lambda: now)
    for tick in range(60):
        now += 0.25
        if tick == 10:
            pairing.show("part", time=now)
        pairing.hear("worker", "removes" if tick == 24 else "idle", time=now + lead, sent=now + lead)
        found += verdicts(pairing)
    assert found == [("part", verdict)]
    assert pairing.notes == {} if verdict else f"--clock-offset worker={lead:.1f}s" in pairing.notes["worker"]


def test_a_teacher_that_mostly_says_nothing_is_explained():
    never, sparse, strange = pairing_of(), pairing_of(), pairing_of(NOW, by="id")
    watch(sparse, [3, 33, 70], removing=[3, 33, 70])
    strange.hear("worker", "idle", id="p1")
    for pairing, why in ((never, "has not been heard"), (sparse, "speak regularly"), (strange, "look like 'p1'")):
        for part in range(0, 70, 5):
            pairing.show(part, time=part, id=f"P{part}")
        verdicts(pairing, final=True)
        assert why in pairing.notes["worker"]


@pytest.mark.parametrize(("lead", "advice"), [(3, "worker=3.0s"), (-7, "worker=-7.0s"), (-2, None)])
def test_a_teacher_that_does_not_say_when_it_sent_is_judged_by_its_times(lead, advice):
    """Times a little in the past may be those of a teacher that is slow to speak."""
    (pairing := pairing_of()).show("part", time=(now := time.time()))
    for tick in range(40):
        pairing.hear("worker", "idle", time=now + tick / 4 + lead, arrived=now + tick / 4)
    assert verdicts(pairing) == [("part", None if advice else "good")]
    assert [note.split()[-1] for note in pairing.notes.values()] == [advice] * bool(advice)


def test_when_both_count_from_zero_again_nothing_from_before_is_used():
    pairing, found = pairing_of(), []
    for removing in ([13], []):
        for second in range(20):
            if second % 9 == 0:
                pairing.show(second, time=second)
            watch(pairing, [second], removing)
            found += verdicts(pairing)
    assert found == [(0, "good"), (9, "bad"), (18, None), (0, "good"), (9, "good")]


def test_a_backlog_is_no_slow_clock():
    skew = clocks.Skew()
    for old in range(100):
        skew.note(sent=old, arrived=100 + old / 100, slack=0)
        assert not skew.is_certain
    skew.note(sent=101, arrived=101.01, slack=0)
    assert not skew.is_doubted


@pytest.mark.parametrize(
    ("spelling", "window"),
    [("2s..5s", (2, 5)), ("2 .. 5 S", (2, 5)), ("5s", (0, 5)), ("-500ms to 1,5s", (-0.5, 1.5)), ("1s…1min", (1, 60))],
)
def test_windows_as_people_write_them(spelling, window):
    labeller = Labeller(f"not a.x WITHIN {spelling} and a.y => b.p; otherwise => b.q", a=Teacher(["x", "y"]))
    assert [(s.earliest, s.latest) for s in labeller.sightings.values()] == [window]
    with pytest.raises(TuteeError, match=r"use tutee\.Pairing"):
        labeller(a="x")


@pytest.mark.parametrize(
    ("spelling", "message"), [("5s..2s", "earlier time"), ("2..5", "needs its unit"), ("soon", "a time such as 2s")]
)
def test_bad_windows(spelling, message):
    with pytest.raises(TuteeError, match=f"line 1, column .*{message}"):
        pairing_of(LINE.replace("2s..5s", spelling))
