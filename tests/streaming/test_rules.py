import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tutee import Labeller, Teacher, TuteeError

TEACHERS = {
    "face": Teacher(["happy", "sad", "very angry"]),
    "arm": Teacher(["still", "moved"]),
    "belt": Teacher(["running", "stopped"]),
}


def said(rules, **outputs):
    return Labeller(rules, **TEACHERS)(**outputs)


def test_many_classes_to_one_add_up_and_otherwise_covers_the_rest():
    rules = 'face.sad or face."very angry" => item.bad\notherwise => item.good'
    assert said(rules, face=[0.2, 0.5, 0.3])["item"].likelihood == pytest.approx({"bad": 1, "good": 0.25})


def test_nothing_is_learned_when_no_rule_fires_or_a_teacher_has_nothing_to_say():
    rules = "face.happy => item.good; face.sad => item.bad"
    assert said(rules, face="very angry") == said(rules, face=None) == {}


def test_one_rule_teaches_several_students():
    rules = "arm.moved and not belt.stopped => part.bad and line.alert\notherwise => part.good and line.calm"
    evidence = said(rules, arm=0.9, belt=0.2)
    assert {name: one.verdict for name, one in evidence.items()} == {"part": "bad", "line": "alert"}
    assert evidence["part"].likelihood["good"] == pytest.approx(0.28 / 0.72)


def test_a_denial_only_narrows_the_choice():
    evidence = said("arm.moved => not part.good; arm.still => part.good", arm="moved")["part"]
    assert (evidence.verdict, evidence.values.tolist()) == (None, [0, 1])


def test_teachers_that_disagree_combine_as_evidence():
    rules = "arm.moved => part.bad; arm.still => part.good; belt.stopped => part.bad; belt.running => part.good"
    likelihood = said(rules, arm=0.9, belt=0.4)["part"].likelihood
    assert likelihood == pytest.approx({"bad": 1, "good": (0.1 * 0.6) / (0.9 * 0.4)})


def test_rules_as_people_type_them():
    typed = "\ufeff# Reactions\r\n\r\n  Face.HAPPY  ->  item.good  # smiles\r\nOtherwise => Item.bad\r\n"
    assert said(typed, FACE="Happy")["item"].verdict == "good"


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("", "there are no rules"),
        ("face.happy => item.good\nface.sad item.bad", "line 2, column 10: expected"),
        ("(face.happy => item.good", "line 1, column 13"),
        ("face.happy => item.good\n  eye.shut => item.bad", "line 2, column 3: there is no teacher named eye"),
        ("face.glad => item.good", "face has no class glad"),
        ("face.happy => arm.moved", "arm is a teacher"),
        ("face.happy => item.good; face.sad => item.good", "only ever say one thing"),
        ("face.happy => item.good\nface.happy => item.bad", "line 2, column 15: this contradicts line 1"),
        ("else => item.bad", "otherwise => item.bad"),
        ("arm.moved => item.good\narm.moved and belt.stopped => item.bad", "contradicts line 1"),
        ("face.happy => item.good and item.bad", "contradicts itself"),
        ("face.happy and face.sad => item.good", "can never fire"),
        ("not " * 100 + "face.happy => item.good", "nested more than"),
    ],
)
def test_bad_rules_are_refused_with_their_place(rules, message):
    with pytest.raises(TuteeError, match=message):
        Labeller(rules, **TEACHERS)


FACTS = ["face.happy", "face.sad", "arm.moved", "belt.stopped"]
conditions = st.recursive(
    st.sampled_from(FACTS),
    lambda parts: (
        st.builds("not {}".format, parts)
        | st.builds("({})".format, parts)
        | st.builds("{} {} {}".format, parts, st.sampled_from(["and", "or"]), parts)
    ),
)


@given(conditions, st.integers(0, 1000))
def test_a_condition_has_the_probability_of_the_worlds_where_python_finds_it_true(condition, seed):
    rng, chance, outcomes = np.random.default_rng(seed), 0, set()
    outputs = {name: rng.dirichlet(np.ones(len(teacher.classes))) for name, teacher in TEACHERS.items()}
    for world in itertools.product(*(zip(t.classes, outputs[name], strict=True) for name, t in TEACHERS.items())):
        true = [f"{name}.{seen}" for name, (seen, _) in zip(TEACHERS, world, strict=True)]
        holds = eval(condition.replace(".", "_"), {fact.replace(".", "_"): fact in true for fact in FACTS})
        chance += holds * np.prod([p for _, p in world])
        outcomes.add(holds)
    rules = f"{condition} => s.yes; otherwise => s.no"
    if len(outcomes) == 1:
        with pytest.raises(TuteeError, match=r"never fire|one thing"):
            Labeller(rules, **TEACHERS)
    else:
        likelihood = said(rules, **outputs)["s"].likelihood
        assert likelihood["yes"] / sum(likelihood.values()) == pytest.approx(chance)
