"""A model that keeps learning, one sample at a time."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.engine.engine import Engine
from tutee.engine.step import Slot
from tutee.errors import TuteeError, listing
from tutee.files import PathLike
from tutee.model.model import Model
from tutee.samples.checks import as_label, as_seed
from tutee.samples.layout import Layout
from tutee.state import restore, state_of
from tutee.stats.calibration import Calibration
from tutee.stats.classes import ABSENT, key, missing, positions
from tutee.stats.probabilities import softmax
from tutee.streaming import checkpoint
from tutee.streaming.growth import with_class
from tutee.streaming.judge import Judge
from tutee.streaming.labeller import Evidence, Lesson
from tutee.streaming.readiness import Errors
from tutee.streaming.recipes import RECIPES, recipe_name
from tutee.streaming.status import Status, class_scores
from tutee.streaming.trainer import Trainer

if TYPE_CHECKING:
    from tutee.pool.description import Description
    from tutee.pool.pool import Pool
    from tutee.pool.tally import Tally

Sample: TypeAlias = ArrayLike | dict[str, ArrayLike]
Label: TypeAlias = str | Evidence | None
_FEWEST_TO_CALIBRATE = 30
_PATIENCE_FOR_EVIDENCE = 200


class Learner:
    """Given a goal, it stops learning once the lower bound of its estimate passes, and goes on after a drift.

    `until_accuracy` is a goal for the balanced accuracy, and `until_recall` gives goals for single classes.
    With `card`, it keeps the sums from which it can join a pool: pass that pool, or True if it is not at hand.
    """

    STATE = ("_trainer", "_judge", "_tally", "_seen", "_learned", "_notes", "_mixes_rules")

    def __init__(
        self,
        model: Model,
        recipe: str = "auto",
        *,
        seed: int = 0,
        until_accuracy: float | None = None,
        until_recall: Mapping[str, float] | None = None,
        card: "bool | Pool | Layout" = False,
    ) -> None:
        if not isinstance(model, Model):
            raise TuteeError(f"expected a tutee.Model, not {type(model).__name__}: load a file with tutee.Model.load")
        self._model, self._recipe, self._seed = model, recipe_name(recipe), as_seed(seed)
        self._shape = model.layout.shape
        self._judge = Judge(model.classes, until_accuracy, dict(until_recall or {}))
        self._trainer = Trainer(RECIPES[self._recipe], model, seed)
        self._goals = {"until_accuracy": until_accuracy, "until_recall": dict(until_recall or {})}
        self._tally = None if card is False else _tally(model, card)
        self._mixes_rules = False
        self._seen = self._learned = 0
        self._notes: list[str] = []
        self._index_classes()

    def save(self, path: PathLike) -> None:
        """A checkpoint, from which `load` goes on exactly. Unlike `model`, it holds replayed samples."""
        checkpoint.write(Path(path), {"learners": {"": self.saved()}})

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """From `save`, or from a checkpoint of `tutee stream` with one student."""
        with checkpoint.opened(Path(path)) as content:
            if len(content["learners"]) > 1:
                raise TuteeError(f"{path} holds the students {listing(content['learners'])}: resume with tutee stream")
            return cls.revived(*content["learners"].values())

    def saved(self) -> dict[str, Any]:
        card = self._tally is not None and (self._tally.pool is None or self._tally.pool.to_bytes())
        settings = {"recipe": self._recipe, "seed": self._seed, **self._goals}
        return {"model": self._model.content, "settings": settings, "card": card, "state": state_of(self)}

    @classmethod
    def revived(cls, saved: dict[str, Any]) -> Self:
        card = Layout.from_bytes(saved["card"]) if isinstance(saved["card"], bytes) else saved["card"]
        restore(learner := cls(Model(saved["model"]), card=card, **saved["settings"]), saved["state"])
        return learner

    @property
    def classes(self) -> list[str]:
        return self._model.classes

    @property
    def seen(self) -> int:
        return self._seen

    @property
    def ready(self) -> bool:
        return self._judge.ready

    @property
    def history(self) -> dict[int, float]:
        """The agreement with the labels as the stream went on, by the number of labels so far."""
        return dict(self._judge.monitor.history)

    def learn_one(self, x: Sample, label: Label) -> str:
        """Learn from a sample, and give the class that the student took it for before that.

        `label` is a true class name, evidence from a `Labeller`, or None for nothing to learn.
        """
        encoded = self._trainer.engine.encode(sample := self._sample(x))
        if label is None or (not isinstance(label, Evidence) and (label := self._name_in(label)) is None):
            answer = self._trainer.answer(encoded)
            self._seen += 1
            return self._names[answer]
        if isinstance(label, Evidence):
            if label.lesson not in self._places:
                self.meet(label.lesson)
            true, likelihood = False, label.values.take(self._places[label.lesson])
            top = max(listed := likelihood.tolist())
            verdict = listed.index(top) if listed.count(top) == 1 else ABSENT
        else:
            true, verdict, top = True, self._number_of(label), 1
            likelihood = self._trainer.certain[verdict]
        if top > 0 and not self._judge.ready:
            answer = self._trainer.learn(encoded, likelihood, verdict, true)
            self._learned += 1
            if self._learned == _PATIENCE_FOR_EVIDENCE and self._judge.is_blind:
                self._note("the goal cannot be judged, and so not reached, without true labels or calibrated teachers")
        else:
            answer = self._trainer.answer(encoded)
        self._seen += 1
        if verdict != ABSENT and self._judge.record(verdict, answer, true) and self._trainer.replay:
            self._trainer.replay.outdate()
        if self._tally and verdict != ABSENT and (true or verdict == answer):
            self._tally.add(sample, self._names[verdict], true)
        return self._names[answer]

    def learn_many(self, x: Iterable[Sample], labels: Iterable[Label]) -> list[str]:
        """`learn_one` for each sample in turn."""
        samples, labels = list(x), list(labels)
        if len(samples) != len(labels):
            raise TuteeError(f"there are {len(samples)} samples and {len(labels)} labels: give one for each sample")
        return [self.learn_one(sample, label) for sample, label in zip(samples, labels, strict=True)]

    def predict_one(self, x: Sample) -> str:
        return self._names[self._trainer.answer(self._encode(x))]

    def predict_proba_one(self, x: Sample) -> Array:
        """Uncalibrated probabilities, in the order of `classes`."""
        self._trainer.answer(self._encode(x))
        return softmax(self._trainer.engine.logits.astype(float))

    def add_class(self, name: str) -> None:
        """Grow the head by a class. The other weights, the optimiser's state and the replay are kept."""
        if not isinstance(name, str) or not name.strip() or not missing([name.strip()], self.classes):
            raise TuteeError(f"{name!r} cannot be a new class: the student has {listing(self.classes)}")
        self._model = with_class(self.model, name.strip())
        self._trainer.grow(Engine(self._model, self._seed))
        self._judge.grow(name.strip())
        self._mixes_rules = False
        self._index_classes()

    def meet(self, lesson: Lesson) -> None:
        """Check the student against the rules. `learn_one` does this when their first evidence comes."""
        for name in missing(lesson.classes, self.classes):
            if lesson.reachable[lesson.classes.index(name)]:
                self._note(f"the rules name {name}, which the student did not have: it was added")
                self.add_class(name)
        self._places[lesson] = at = positions(self.classes, lesson.classes)
        if unreachable := [name for name, i in zip(self.classes, at, strict=True) if not lesson.reachable[i]]:
            self._note(
                f"no rule can reach {listing(unreachable)}, so the student will unlearn that without true labels"
            )
        self._judge.check_goals()
        # Verdicts from several sets of rules are counted together, so no one table of errors describes them.
        self._mixes_rules |= len(self._places) > 1
        self._judge.errors = None if self._mixes_rules else Errors.of(lesson, at)

    @property
    def model(self) -> Model:
        """The model as it is now. It holds none of the replayed samples."""
        if not self._learned:
            return self._model
        by_truth, calibration = self._judge.monitor.counts()[1], None
        if by_truth.sum() >= _FEWEST_TO_CALIBRATE:
            calibration = Calibration(temperature=1, confusion=by_truth.tolist(), held_out="true labels of a stream")
        lineage = self._model.metadata.lineage.replace(made_by=f"{self._recipe} on a stream")
        learned = self._model.with_weights(self._trainer.engine.read(Slot(self._trainer.slot)))
        return learned.with_metadata(calibration=calibration, familiarity=None, lineage=lineage)

    @property
    def card(self) -> "Description":
        """Goes with `model` into `Pool.add`. It sums up the true labels, and those that the student agreed with."""
        if self._tally is None:
            raise TuteeError("the learner keeps no sums for a card: make it with card=True")
        return self._tally.describe(self.model)

    @property
    def status(self) -> Status:
        counts, learning = self._judge.monitor.counts().sum(0), self._trainer.engine.learning
        return Status(
            seen=self._seen,
            learned=self._learned,
            dropped=self._trainer.dropped,
            agreement=np.trace(counts) / counts.sum() if counts.any() else None,
            per_class=class_scores(self.classes, counts),
            confusion=counts.tolist(),
            accuracy=self._judge.estimate(),
            ready=self.ready,
            drifts=self._judge.monitor.drifts,
            learning=learning,
            frozen=tuple(name for name in self._model.metadata.trainable if name not in learning),
            notes=tuple(self._notes),
        )

    def _encode(self, x: Sample) -> Array:
        return self._trainer.engine.encode(self._sample(x))

    def _sample(self, x: Sample) -> Array:
        if isinstance(x, dict):
            x = self._model.one(x)
        try:
            sample = np.asarray(x, np.float32, order="C")
        except (TypeError, ValueError) as error:
            raise TuteeError(f"a sample must be numbers of shape {self._shape}") from error
        if sample.shape != self._shape:
            raise TuteeError(f"the student takes one sample of shape {self._shape}, not {sample.shape}")
        return sample

    def _name_in(self, label: object) -> str | None:
        if isinstance(label, dict):
            raise TuteeError('a labeller gives evidence for each student: pass one, as in labeller(...).get("item")')
        return (label.strip() or None) if isinstance(label, str) else as_label(label)

    def _number_of(self, label: str) -> int:
        if (number := self._numbers.get(key(label))) is None:
            raise TuteeError(
                f"the label {label!r} is not among {listing(self.classes)}: a new class needs add_class or --add-class"
            )
        return number

    def _index_classes(self) -> None:
        self._names = self.classes
        self._numbers = {key(name): number for number, name in enumerate(self._names)}
        self._places: dict[Lesson, Array] = {}

    def _note(self, note: str) -> None:
        if note not in self._notes:
            self._notes.append(note)
            logging.getLogger("tutee").warning(note)


def _tally(model: Model, card: object) -> "Tally":
    from tutee.pool.tally import Tally  # Only cards need the pool's modules, which are slow to load.

    return Tally(model.layout, card if isinstance(card, Layout) else getattr(card, "layout", None))
