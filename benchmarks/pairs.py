"""Streams for the benchmarks: a student's samples, each beside what a teacher made of the same moment."""

import gzip
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

import tutee
from tutee.stats.probabilities import softmax
from tutee.streaming.labeller import Evidence

FASHION = Path("/usr/share/datasets/fashion-mnist")
ITEMS = np.array(["tshirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt"])


@dataclass(frozen=True)
class Stream:
    student: tutee.Model
    x: np.ndarray
    truth: np.ndarray
    evidence: list[Evidence]
    hard_evidence: list[Evidence]
    test_x: np.ndarray
    test_truth: np.ndarray
    test_evidence: tuple[Evidence, ...] = ()

    def labels(self, kind):
        return {"auto": self.evidence, "kt": self.hard_evidence, "true": self.truth.tolist()}[kind]

    def run(self, kind):
        """The final model's answers for the test rows."""
        learner = tutee.Learner(self.student, "kt" if kind == "kt" else "auto")
        learner.learn_many(self.x, self.labels(kind))
        return np.array(learner.model.predict(self.test_x))

    def accuracy(self, kind):
        answers = self.student.predict(self.test_x) if kind == "start" else self.run(kind)
        return 100 * np.mean(answers == self.test_truth)

    def f1(self, kind):
        classes = np.unique(self.test_truth)
        said, true = (names[:, None] == classes for names in (self.run(kind), self.test_truth))
        return dict(zip(classes, 200 * (said & true).sum(0) / (said.sum(0) + true.sum(0)), strict=True))

    @property
    def teacher_accuracy(self):
        return 100 * np.mean([evidence.verdict for evidence in self.hard_evidence] == self.truth)


def judged(source, outputs, items=None, **options):
    """Calibrated and hard evidence from a teacher whose classes map, in order, to `items`."""
    both = []
    for teacher in (tutee.Teacher(source, **options), tutee.Teacher(source, hard=True)):
        pairs = zip(teacher.classes, teacher.classes if items is None else items, strict=True)
        labeller = tutee.Labeller("\n".join(f'teacher."{a}" => item."{b}"' for a, b in pairs), teacher=teacher)
        both.append([labeller(teacher=output)["item"] for output in outputs])
    return both


@cache
def fashion(part):
    def content(kind, header):
        return np.frombuffer(gzip.decompress((FASHION / f"{part}-{kind}-ubyte.gz").read_bytes()), "u1", offset=header)

    x, y = content("images-idx3", 16).reshape(-1, 1, 28, 28), content("labels-idx1", 8)
    return x[y < len(ITEMS)], ITEMS[y[y < len(ITEMS)]]


def _clothes(counts, rng, seed):
    """A student from one example of each item, and a shuffled stream with so many of each."""
    x, names = fashion("train")
    drawn = [rng.choice(np.flatnonzero(names == name), count + 1, replace=False) for name, count in counts.items()]
    first, rows = [mine[0] for mine in drawn], rng.permutation(np.concatenate([mine[1:] for mine in drawn]))
    return tutee.train(tutee.Samples(x[first], names[first]), "squeezenet-mini", seed=seed), x[rows], names[rows]


def weak_teacher(folder, seed):
    """Clothes, labelled by a network that reads faces and is right 39% of the time."""
    rng, weak = np.random.default_rng(seed), dict(np.load(folder / "weak_teacher.npz"))
    student, x, truth = _clothes(dict.fromkeys(ITEMS, 1500), rng, seed)
    faces = {name: np.flatnonzero(weak["stream_y"] == c) for c, name in enumerate(ITEMS)}
    outputs = softmax(weak["stream_logits"])[[rng.choice(faces[name]) for name in truth]]
    checked = softmax(weak["calibration_logits"]), weak["classes"][weak["calibration_y"]]
    return Stream(student, x, truth, *judged(weak["classes"], outputs, ITEMS, calibration=checked), *fashion("t10k"))


def rare_class(rare, others, seed, length):
    """One item is 2% of the stream and of the test rows. The teacher names a class, and is right 90% of the time."""
    rng, classes = np.random.default_rng(seed), np.array([rare, *others])
    counts = {rare: length // 50} | dict.fromkeys(others, length * 49 // 50 // len(others))
    student, x, truth = _clothes(counts, rng, seed)

    def said(names):
        slips = np.where(rng.random(len(names)) < 0.9, 0, rng.integers(1, len(classes), len(names)))
        return classes[((names[:, None] == classes).argmax(1) + slips) % len(classes)]

    checked = np.repeat(classes, 100)
    test_x, test_truth = fashion("t10k")
    # The common classes' rows repeat, so that all 1,000 of the rare one can count.
    common = np.tile(np.flatnonzero(np.isin(test_truth, others)), 49)[:49_000]
    test = np.r_[np.flatnonzero(test_truth == rare), common]
    evidence = judged(classes, said(truth), calibration=(said(checked), checked))
    return Stream(student, x, truth, *evidence, test_x[test], test_truth[test])


class Sensors:
    """Two sensors recorded together. Each person's teacher is trained and calibrated on the other people."""

    def __init__(self, folder, name, teacher, student):
        arrays = dict(np.load(folder / f"{name}.npz"))
        self.x, self.names = arrays[student].astype(np.float32), arrays["classes"][arrays["y"]]
        self.domain, self.recording, self.is_test = arrays["domain"], arrays["recording"], arrays["test"]
        self.people = np.unique(self.domain).tolist()
        watched = arrays[teacher].reshape(len(self.x), -1, *arrays[teacher].shape[2:][-1:])
        everyone = tutee.Samples(watched, self.names, domain=self.domain, recording=self.recording)
        self.evidence = np.empty((2, len(self.x)), object)
        for person in self.people:
            model = tutee.train(everyone[self.domain != person], "bands-l")
            self.evidence[:, self.domain == person] = judged(model, watched[self.domain == person])

    def stream(self, people, seed, by_recording=False, examples=1):
        rng, mine = np.random.default_rng(seed), np.isin(self.domain, people)
        rows, test = rng.permutation(np.flatnonzero(mine & ~self.is_test)), mine & self.is_test
        first = np.concatenate([rows[self.names[rows] == name][:examples] for name in np.unique(self.names)])
        rows = rows[~np.isin(rows, first)]
        if by_recording:
            rows = rows[np.lexsort([rows, rng.permutation(self.recording.max() + 1)[self.recording[rows]]])]
        student = tutee.start_student(tutee.Samples(self.x[first], self.names[first]), seed=seed)
        later = self.x[test], self.names[test], tuple(self.evidence[0, test])
        return Stream(student, self.x[rows], self.names[rows], *self.evidence[:, rows].tolist(), *later)
