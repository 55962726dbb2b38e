import numpy as np
import pytest
import torch
from synthetic import CLASSES, accuracy, person

import tutee
from tutee import Labeller, Learner, Teacher, TuteeError
from tutee.training import restore

POINTS = ["a", "b", "c"]


def blobs(rng, count, shares=None, apart=2.5):
    y = rng.choice(3, count, p=shares)
    return tutee.Samples(rng.normal(size=(count, 12)) + apart * np.eye(12)[y], np.array(POINTS)[y])


def first_student(rng, count=6):
    examples = blobs(rng, 60)
    rows = [row for name in POINTS for row in np.flatnonzero(np.array(examples.labels) == name)[: count // 3]]
    return tutee.start_student(examples[rows])


def evidence(rng, labels, table, **options):
    """From a teacher that says each class with the chances in the true class's row of `table`."""

    def said(names):
        return [rng.choice(POINTS, p=table[POINTS.index(name)]) for name in names]

    teacher = Teacher(POINTS, (said(POINTS * 300), POINTS * 300), **options)
    labeller = Labeller("; ".join(f"t.{name} => s.{name}" for name in POINTS), t=teacher)
    return [labeller(t=output)["s"] for output in said(labels)]


def taught(student, samples, labels=None, recipe="auto", **options):
    learner = Learner(student, recipe, **options)
    learner.learn_many(samples.x, labels or samples.labels)
    return learner


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_auto_learns_a_class_that_its_teacher_mostly_mistakes_and_kt_does_not(rng):
    student, stream, later = first_student(rng), blobs(rng, 2500), blobs(rng, 600, [0, 0, 1])
    table = [[0.9, 0.05, 0.05], [0.05, 0.9, 0.05], [0.6, 0.05, 0.35]]
    labels = evidence(rng, stream.labels, table)
    assert accuracy(taught(student, stream, labels).model, later) > 0.8
    assert accuracy(taught(student, stream, labels, "kt").model, later) < 0.5


def test_a_rare_class_stays_alive(rng):
    stream = blobs(rng, 4000, [0.49, 0.49, 0.02], apart=3.5)
    learner = taught(first_student(rng), stream, evidence(rng, stream.labels, 0.05 + 0.85 * np.eye(3)))
    assert accuracy(learner.model, blobs(rng, 300, [0, 0, 1], apart=3.5)) > 0.7


def test_a_good_student_is_not_dragged_down_by_a_steadily_wrong_teacher(model):
    stream = person(0, sitting=1, rows=30)
    stream = stream[np.random.default_rng(0).permutation(len(stream))]
    labeller = Labeller("; ".join(f"t.{name} => s.{name}" for name in CLASSES), t=Teacher(CLASSES))
    beliefs = dict(zip(CLASSES, 0.1 + 0.6 * np.eye(4), strict=True)) | {"run": [0.05, 0.3, 0.05, 0.6]}
    labels, later = [labeller(t=beliefs[name])["s"] for name in stream.labels], person(0, sitting=2)
    assert accuracy(taught(model, stream, labels).model, later) >= accuracy(model, later) - 0.02
    assert accuracy(taught(model, stream, labels, "kt").model, later) < 0.85


@pytest.mark.parametrize("recipe", ["auto", "kt"])
def test_learn_many_equals_a_loop_and_the_model_answers_as_the_learner_does(model, recipe):
    samples, looped, batched = person(3), Learner(model, recipe, seed=4), Learner(model, recipe, seed=4)
    labels = [None if row % 5 == 0 else label for row, label in enumerate(samples.labels)]
    answers = [looped.learn_one(x, label) for x, label in zip(samples.x, labels, strict=True)]
    assert batched.learn_many(samples.x, labels) == answers
    assert batched.model.content == looped.model.content != model.content
    assert (looped.status.seen, looped.status.learned) == (96, 76)
    np.testing.assert_allclose(
        looped.predict_proba_one(samples.x[0]), looped.model.predict_proba(samples.x[:1])[0], 1e-3
    )


def test_an_answer_is_given_before_the_sample_is_learned(rng):
    learner, samples = Learner(first_student(rng), "kt"), blobs(rng, 300)
    assert all(learner.predict_one(x) == learner.learn_one(x, rng.choice(POINTS)) for x in samples.x)


@pytest.mark.parametrize("recipe", ["auto", "kt"])
@pytest.mark.parametrize(
    ("change", "label", "message"),
    [
        (lambda x: x * np.nan, "sit", "NaN"),
        (lambda x: x * 1e30, "sit", "enormous"),
        (lambda x: x.T, "sit", "shape"),
        (lambda x: "text", "sit", "numbers"),
        (lambda x: x, "fly", "not among"),
    ],
)
def test_a_bad_sample_raises_and_leaves_no_trace(model, recipe, change, label, message):
    samples = person(1)[::9]
    learner = Learner(model, recipe)
    with pytest.raises(TuteeError, match=message):
        learner.learn_one(change(samples.x[0]), label)
    learner.learn_many(samples.x, samples.labels)
    assert learner.model.content == taught(model, samples, recipe=recipe).model.content


def test_streams_of_unequal_length_are_refused(model):
    with pytest.raises(TuteeError, match="2 samples and 1 labels"):
        Learner(model).learn_many(person(1).x[:2], ["sit"])


def test_a_new_class_changes_no_answer_and_keeps_the_optimisers_state(rng):
    student, stream, more = first_student(rng), blobs(rng, 300), blobs(rng, 5)
    grown, plain = (taught(student, stream, recipe="kt") for _ in range(2))
    grown.add_class("d")
    assert grown.model.predict(stream.x) == plain.model.predict(stream.x)
    fresh = Learner(plain.model, "kt")
    for learner in (grown, plain, fresh):
        learner.learn_many(more.x, more.labels)
    kept, unchanged, restarted = (learner.model.weights()["head.weight"][:3] for learner in (grown, plain, fresh))
    assert np.abs(kept - unchanged).mean() < np.abs(restarted - unchanged).mean() / 3


def test_the_rules_add_a_class_and_report_one_that_they_cannot_reach(model):
    labeller = Labeller("t.x => s.swim; t.y => s.walk", t=Teacher(["x", "y"]))
    stream = person(0, ("swim", "walk"), rows=40)
    stream = stream[np.random.default_rng(0).permutation(len(stream))]
    learner = taught(model, stream, [labeller(t="xy"[label == "walk"])["s"] for label in stream.labels])
    assert accuracy(learner.model, person(0, ("swim",), sitting=1)) > 0.9
    added, unreachable = learner.status.notes
    assert "swim" in added
    assert "no rule can reach jump, run, sit" in unreachable
    assert restore(learner.model).head.out_features == 5


def test_it_stops_when_ready_and_learns_again_after_a_drift(rng):
    learner = taught(first_student(rng), blobs(rng, 1500, apart=4), until_accuracy=0.9)
    before = learner.status
    assert before.ready
    assert before.learned < 1000
    assert before.accuracy.balanced.low > 0.9
    moved = blobs(rng, 2500, apart=4)
    learner.learn_many(np.roll(moved.x, 1, axis=1), moved.labels)
    assert learner.status.drifts == 1
    assert np.mean(np.array(learner.model.predict(np.roll(moved.x, 1, axis=1))) == moved.labels) > 0.9


def test_an_uncalibrated_teacher_gives_agreement_and_no_accuracy(rng):
    stream = blobs(rng, 600, apart=5)
    learner = taught(first_student(rng), stream, evidence(rng, stream.labels, np.eye(3), hard=True), until_accuracy=0.5)
    status = learner.status
    assert (status.accuracy, status.ready, learner.model.calibrated) == (None, False, False)
    assert "cannot be judged" in status.notes[0]
    assert min(status.agreement, *(score.f1 for score in status.per_class.values())) > 0.9


def test_the_status_says_which_layers_learn(shared_pool):
    status = Learner(shared_pool.source("person-3").model).status
    assert status.learning == ("head.weight", "head.bias")
    assert status.frozen
    assert "only head.weight, head.bias learn" in str(status)


def test_kts_network_has_its_published_size_and_is_the_same_with_and_without_pytorch(rng):
    samples = tutee.Samples(rng.normal(size=(7, 3, 40, 40)), list("abcdefg"))
    student = tutee.start_student(samples)
    network = restore(student)
    assert sum(parameter.numel() for parameter in network.parameters()) == 8479
    assert "Dropout" in {node.op_type for node in student.graph().graph.node}
    expected = network.infer(torch.from_numpy(samples.x))[1].softmax(1)
    np.testing.assert_allclose(student.predict_proba(samples), expected, atol=1e-4)


@pytest.mark.parametrize("options", [{}, {"hard": True}])
def test_a_drift_is_noticed_by_a_teacher_that_first_speaks_after_it(rng, options):
    learner = taught(first_student(rng), blobs(rng, 500, apart=5), until_accuracy=0.9)
    assert learner.ready
    moved = blobs(rng, 2000, apart=5)
    x = np.roll(moved.x, 1, axis=1)
    learner.learn_many(x, evidence(rng, moved.labels, 0.02 + 0.94 * np.eye(3), **options))
    assert np.mean(np.array(learner.model.predict(x)) == moved.labels) > 0.9


def test_empty_labels_teach_nothing_and_a_whole_dict_of_evidence_is_explained(model):
    learner, x = Learner(model), person(1).x
    learner.learn_many(x[:3], [None, " ", np.nan])
    assert (learner.status.seen, learner.status.learned) == (3, 0)
    with pytest.raises(TuteeError, match="evidence for each student"):
        learner.learn_one(x[0], {})


def test_a_goal_that_cannot_be_judged_is_noted_though_most_samples_teach_nothing(model):
    labeller = Labeller("t.on => s.sit; otherwise => s.walk", t=Teacher(["off", "on"]))
    learner, x = Learner(model, "kt", until_accuracy=0.9), person(0).x[0]
    for row in range(1000):
        learner.learn_one(x, None if row % 4 else labeller(t="on")["s"])
    assert any("cannot be judged" in note for note in learner.status.notes)
