"""KT's experiments, with `auto` beside `kt`. Stopped, it goes on where it was."""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import pairs
from results import Results, plot, table, with_error
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score, log_loss, precision_score, recall_score

import tutee
from tutee.engine.engine import Engine
from tutee.engine.step import NO_ANSWER, Slot

WEAK, IMBALANCED, STRONG, LEAKY = SETUPS = ("weak, balanced", "weak, imbalanced", "strong", "weak, repeated first")
COUNTS = {WEAK: [1500] * 7, IMBALANCED: [953, 1158, 621, 1489, 1077, 1004, 1198], STRONG: [4000] * 7}
"""Of each class in the stream."""
COUNTS[LEAKY] = COUNTS[WEAK]
COPIES = np.array([1, 14, 1, 1, 1, 2, 1])
"""The paper's count of each emotion over FER2013's."""
STRONG_TEACHER_ROWS = 3000
LEARNERS = {"expected": ("kt", "true"), "kt": ("kt", "kt"), "auto": ("auto", "auto")}
"""Each one's recipe and labels."""
EMOTIONS = ["angry", "disgust", "fear", "happy", "sad", "surprise", "neutral"]


def faces(folder):
    arrays = np.load(folder / "fer2013.npz")
    x, y = (
        arrays["x"].reshape(-1, 1, 40, 40),
        np.array([EMOTIONS.index(c.lower()) for c in arrays["classes"]])[arrays["y"]],
    )
    return (x[~arrays["test"]], y[~arrays["test"]]), (x[arrays["test"]], y[arrays["test"]])


def clothes(_):
    return [(x, (names[:, None] == pairs.ITEMS).argmax(1)) for x, names in map(pairs.fashion, ("train", "t10k"))]


def repeated(rows, count):
    """A class with too few pictures repeats them. That comes after any split, so none is on both sides."""
    return np.resize(rows, count)


def teacher_of(x, y, names, epochs):
    """Table 2: Adam in batches of 128, keeping the epoch with the lowest loss on a fifth of the rows.

    Where a scarce class is repeated, its loss on that fifth soars within a few epochs, before the others are learned.
    The epoch with the best balanced accuracy is then kept. Gives the model, and that fifth as its checked cases.
    """
    rng = np.random.default_rng(0)
    parts = [np.split(rng.permutation(np.flatnonzero(y == c)), [(y == c).sum() // 5]) for c in range(len(names))]
    usual = int(np.median([len(training) for _, training in parts]))
    held = np.concatenate([held for held, _ in parts])
    rows = np.concatenate([repeated(own, usual) if len(own) < usual / 2 else own for _, own in parts])
    firsts = [training[0] for _, training in parts]
    start = tutee.start_student(tutee.Samples(x[firsts], names))
    engine, values, targets = Engine(start, 0), x.reshape(len(x), -1).astype(np.float32), np.eye(len(names))[y]

    def epoch():
        for batch in np.array_split(rng.permutation(rows), -(-len(rows) // 128)):
            for i, row in enumerate(batch, 1):
                engine.step(values[row], targets[row], NO_ANSWER, 1 / len(batch), 1e-3 * (i == len(batch)), 0.0)
        return start.with_weights(engine.read(Slot.WEIGHTS))

    def loss(model):
        outputs, has_repeats = model.predict_proba(x[held]), len(rows) + len(held) > len(y)
        return -balanced_accuracy_score(y[held], outputs.argmax(1)) if has_repeats else log_loss(y[held], outputs)

    return min((epoch() for _ in range(epochs)), key=loss), held


class Bench:
    def __init__(self, args):
        self.args, self.results = args, Results(args.work / "kt.jsonl")
        self.data, self.teacher = cache(lambda load: load(args.data)), cache(self._teacher)

    def epochs(self, setup):
        return self.args.epochs if setup == STRONG else self.args.face_epochs

    def _teacher(self, setup, k):
        """Its probabilities for the rows that it never saw, by class, and for its checked cases."""
        kind, is_strong = {STRONG: "strong", LEAKY: "leaky"}.get(setup, "weak"), setup == STRONG
        if not (path := self.args.work / f"kt-teacher-{kind}-{k}-{self.epochs(setup)}.npz").exists():
            x, y = map(np.concatenate, zip(*self.data(clothes if is_strong else faces), strict=True))
            if setup == LEAKY:
                x, y = x.repeat(COPIES[y], 0), y.repeat(COPIES[y])
            shuffled = [np.random.default_rng(c).permutation(np.flatnonzero(y == c)) for c in range(k)]
            cuts = [STRONG_TEACHER_ROWS if is_strong else len(rows) - min(1500, len(rows) // 3) for rows in shuffled]
            seen, unseen = (np.concatenate(part) for part in zip(*map(np.split, shuffled, np.c_[cuts]), strict=True))
            model, held = teacher_of(x[seen], y[seen], [f"c{c}" for c in range(k)], self.epochs(setup))
            outputs, checked = (model.predict_proba(x[rows]) for rows in (unseen, seen[held]))
            np.savez(
                draft := path.with_suffix(".part.npz"),
                outputs=outputs,
                y=y[unseen],
                checked=checked,
                true=y[seen[held]],
            )
            draft.rename(path)
        return dict(np.load(path))

    def said(self, setup, k, rng):
        """The stream's classes, and the teacher's output for each."""
        teacher, y = self.teacher(setup, k), rng.permutation(np.repeat(np.arange(k), COUNTS[setup][:k]))
        return y, teacher["outputs"][matched(teacher["y"], y, rng)]

    def run(self, setup, k, learner):
        key = (setup, k, self.epochs(setup), learner)
        return [self.results.get((*key, seed), self._run, setup, k, learner, seed) for seed in range(self.args.seeds)]

    def _run(self, setup, k, name, seed):
        rng, names, teacher = (
            np.random.default_rng(seed),
            np.array([f"c{c}" for c in range(k)]),
            self.teacher(setup, k),
        )
        (x, y), (test_x, test_y) = self.data(faces if setup == STRONG else clothes)
        truth, outputs = self.said(setup, k, rng)
        first = np.array([rng.choice(np.flatnonzero(y == c)) for c in range(k)])
        stream = x[matched(np.where(np.isin(np.arange(len(y)), first), -1, y), truth, rng)]
        soft, hard = pairs.judged(names, outputs, calibration=(teacher["checked"], names[teacher["true"]]))
        recipe, kind = LEARNERS[name]
        learner = tutee.Learner(tutee.start_student(tutee.Samples(x[first], names), seed=seed), recipe, seed=seed)
        labels = {"true": names[truth].tolist(), "kt": hard, "auto": soft}[kind]
        is_right, was_told = (
            learner.learn_many(stream, labels) == names[truth],
            (outputs.argmax(1) == truth) | (kind == "true"),
        )
        on = {"stream": (stream, truth), "held out": (test_x[test_y < k], test_y[test_y < k])}
        scores = {
            part: f1_score(names[true], learner.model.predict(rows), average=None).tolist()
            for part, (rows, true) in on.items()
        }
        cases = [np.mean((is_right == a) & (was_told == b)) for a, b in ((1, 0), (1, 1), (0, 1), (0, 0))]
        return scores | {
            "cases": cases,
            "curve": [block.mean() for block in np.array_split(is_right, len(truth) // 100)],
        }


def matched(available, wanted, rng):
    """For each wanted class, a row of that class."""
    rows = np.zeros(len(wanted), int)
    for c in np.unique(wanted):
        rows[wanted == c] = repeated(rng.permutation(np.flatnonzero(available == c)), (wanted == c).sum())
    return rows


def teachers(bench):
    """Tables 3, 4, 7 and 8."""
    for setup in bench.args.setups:
        rows = {}
        for k in bench.args.classes:
            truth, outputs = bench.said(setup, k, np.random.default_rng(0))
            pair = truth, outputs.argmax(1)
            macro = [
                f"{score(*pair, average='macro', zero_division=0):.2f}"
                for score in (precision_score, recall_score, f1_score)
            ]
            rows[k] = [
                f"{100 * accuracy_score(*pair):.1f}",
                *macro,
                " ".join(f"{f1:.2f}" for f1 in f1_score(*pair, average=None)),
            ]
        table([f"Teacher: {setup}", "Accuracy", "Precision", "Recall", "F1", "F1 of each class"], rows)


def students(bench):
    """Tables 5, 6, 9 and 10, and Figures 9 to 12."""
    most, curves = max(bench.args.classes), {}
    for setup in bench.args.setups:
        runs = {(k, name): bench.run(setup, k, name) for k in bench.args.classes for name in LEARNERS}
        columns = [(name, part) for part in ("stream", "held out") for name in LEARNERS]
        rows = {
            k: [with_error([np.mean(r[part]) for r in runs[k, name]], 2) for name, part in columns]
            for k in bench.args.classes
        }
        table([f"Macro F1: {setup}", *(f"{name}, {part}" for name, part in columns)], rows)
        means = {
            name: {part: np.mean([r[part] for r in runs[most, name]], 0) for part in ("stream", "cases")}
            for name in LEARNERS
        }
        rows = {
            n: [" ".join(f"{v:.2f}" for v in m["stream"]), *(f"{v:.0%}" for v in m["cases"])] for n, m in means.items()
        }
        table([f"{most} classes: {setup}", "F1 of each class, stream", *(f"Case {i}" for i in range(1, 5))], rows)
        curves[setup] = {name: _smoothed([r["curve"] for r in runs[most, name]]) for name in LEARNERS}
    plot(bench.args.work / "kt-curves.png", curves, "samples", "right before learning, %")


def _smoothed(curves):
    """By the count of samples, each seed's share of right answers among the last 500."""
    smooth = np.transpose([np.convolve(curve, np.ones(5) / 5, "valid") for curve in curves])
    return {100 * (i + 5): 100 * values for i, values in enumerate(smooth)}


def main():
    experiments = {f.__name__: f for f in (teachers, students)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("data", type=Path, help="the folder with fer2013.npz")
    parser.add_argument("work", type=Path, help="a folder for teachers, results and plots")
    parser.add_argument("--setups", nargs="+", default=SETUPS[:3], choices=SETUPS)
    parser.add_argument("--classes", nargs="+", type=int, default=range(2, 8), choices=range(2, 8))
    parser.add_argument("--epochs", type=int, default=100, help="of the teachers of clothes")
    parser.add_argument("--face-epochs", type=int, default=50, help="of the teachers of faces; the paper's are 100")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    experiments[args.experiment](Bench(args))


if __name__ == "__main__":
    main()
