import numpy as np

from tutee.streaming.replay import Replay


def test_a_full_store_keeps_a_rare_class_and_lets_rows_from_before_a_drift_go():
    replay = Replay(1, 2, np.random.default_rng(0))
    capacity = len(replay.samples)

    def add(value, label, count):
        for _ in range(count):
            replay.add(np.array([value]), np.eye(2)[label], np.zeros(2), False)

    add(1, 0, 30)
    add(2, 1, 3 * capacity)
    assert (replay.count, (replay.samples == 1).sum()) == (capacity, 30)
    replay.outdate()
    add(3, 1, 10)
    assert np.mean(replay.samples[replay.draw(200)] == 3) > 0.7
    add(3, 1, capacity)
    assert (replay.samples == 3).all()
