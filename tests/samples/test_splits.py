import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tutee import Samples
from tutee.samples.splits import hold_out, recordings


def split(labels, seed=0, **columns):
    return hold_out(Samples(np.zeros((len(labels), 1)), labels, **columns), np.random.default_rng(seed))


@given(st.lists(st.lists(st.integers(6, 12), min_size=2, max_size=6), min_size=2, max_size=4), st.integers(0, 99))
def test_recordings_stay_whole_and_every_class_is_on_both_sides(sizes, seed):
    rows = [(f"c{c}", f"{c}-{r}") for c, takes in enumerate(sizes) for r, n in enumerate(takes) for _ in range(n)]
    labels, takes = np.array(rows).T
    result = split(labels, seed, recording=takes)
    assert result.kind == "recordings"
    assert not set(takes[result.held]) & set(takes[~result.held])
    assert set(labels[result.held]) == set(labels[~result.held]) == set(labels)


def test_a_sitting_of_every_class_is_held_out_whole():
    result = split(list("ab") * 20, recording=np.repeat([0, 1], 20))
    assert result.held.tolist() in ([True] * 20 + [False] * 20, [False] * 20 + [True] * 20)


def test_people_are_held_out_before_recordings():
    people = np.repeat(range(5), 20)
    result = split(list("ab") * 50, domain=people, recording=np.arange(100) // 5)
    assert (result.kind, len(set(people[result.held])), result.held.sum()) == ("domains", 1, 20)


def test_without_recordings_each_class_gives_its_last_stretch():
    result = split(["a"] * 20 + ["b"] * 10 + ["c"])
    assert (result.kind, np.flatnonzero(result.held).tolist()) == ("stretches", [16, 17, 18, 19, 28, 29])


def test_a_few_rows_give_nothing():
    assert split(list("aabbcc")) is None


def test_two_domains_do_not_share_a_recording():
    assert len(set(recordings(Samples(np.zeros((4, 1)), recording=[1, 1, 1, 2], domain=list("aabb"))))) == 3
