"""Keeping a stream's checkpoint and models on disk, and going on from them."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tutee.errors import TuteeError
from tutee.files import drop_drafts
from tutee.model.model import Model
from tutee.state import restore, state_of
from tutee.streaming import checkpoint
from tutee.streaming.flow import Flow
from tutee.streaming.learner import Learner

_USUAL_SECONDS = 30
_BYTES_A_SECOND = 100_000
"""Unless told how often, a large checkpoint is written seldom enough not to wear out a memory card."""


class Resumption:
    """`setup` is whatever must stay the same for a checkpoint to apply. With no `path`, only the models are kept.

    `in_place` says that a student is written over its own file.
    """

    def __init__(
        self,
        path: Path | None,
        seconds: float | None,
        setup: dict[str, str],
        students: Mapping[str, Model],
        outs: Mapping[str, Path],
        in_place: bool,
    ) -> None:
        self._path, self._seconds, self._setup, self._outs = path, seconds, setup, outs
        self._in_place = in_place
        self._given = {name: model.digest for name, model in students.items()}
        self._written, self._known = dict(self._given), {name: [digest] for name, digest in self._given.items()}
        self._due = time.monotonic() + (seconds or _USUAL_SECONDS)
        self._seen = 0
        self._saved: dict[str, Any] | None = None

    def learners(self) -> dict[str, Learner] | None:
        """Those to go on with, or None to begin afresh.

        An interrupted run goes on. So does one whose pipe ended, since that may have been a crash. One that finished
        its files does only if its own models are given as the students.
        """
        if self._path is None or not self._path.exists():
            return None
        with checkpoint.opened(self._path) as saved:
            if "setup" not in saved:
                raise TuteeError(f"{self._path} was saved by a program: name another --checkpoint")
            own = saved["students"]
            changed = [name for name, digest in self._setup.items() if saved["setup"].get(name) != digest]
            changed += ["student" for name, digest in self._given.items() if digest not in own.get(name, ())]
            if changed and saved["finished"]:
                return None
            if changed:
                raise TuteeError(
                    f"{self._path} is from an unfinished run with another {changed[0]}: give the same to go on, or "
                    "pass --restart, with that run's output as --student to keep its weights"
                )
            self._saved, self._known = saved, own
            return {name: Learner.revived(learner) for name, learner in saved["learners"].items()}

    def resume(self, flow: Flow) -> None:
        for path in filter(None, (self._path, *self._outs.values())):
            drop_drafts(path)
        if (saved := self._saved) and not saved["finished"]:
            restore(flow.room, saved["room"])
            if len(saved["feeds"]) == len(flow.feeds):
                for feed, position in zip(flow.feeds, saved["feeds"], strict=True):
                    restore(feed, position)
            if flow.pairing is not None and saved["pairing"] and saved["pairing"]["by"] == flow.pairing.by:
                restore(flow.pairing, saved["pairing"])
        self._saved = None

    def save_if_due(self, flow: Flow) -> None:
        """A full disk does not stop the answers or the learning."""
        if time.monotonic() < self._due:
            return
        if (seen := sum(learner.seen for learner in flow.room.learners.values())) != self._seen:
            try:
                self.save(flow, finished=False, is_last=False)
                self._seen = seen
            except TuteeError as error:
                logging.getLogger("tutee").warning("%s. The earlier checkpoint stays", error)
        size = self._path.stat().st_size if self._path and self._path.exists() else 0
        self._due = time.monotonic() + (self._seconds or max(_USUAL_SECONDS, size / _BYTES_A_SECOND))

    def save(self, flow: Flow, finished: bool, is_last: bool = True) -> None:
        """The checkpoint goes first, and knows every model that a crash may leave in a student's own file.

        A finished run would be repeated from its students' files, so it says so only once those are written.
        """
        learners = flow.room.learners
        if not any(learner.seen for learner in learners.values()):
            return
        models = {name: learner.model for name, learner in learners.items()}
        if self._path:
            for name, model in models.items():
                self._known[name] = [self._known[name][0], self._given[name], self._written[name], model.digest]
            try:
                self._write(flow, self._path, finished and not self._in_place)
            except TuteeError:
                if is_last:  # The models may still fit on the disk.
                    self._write_models(models)
                raise
        self._write_models(models)
        if self._path and finished and self._in_place:
            self._write(flow, self._path, finished=True)

    def _write_models(self, models: Mapping[str, Model]) -> None:
        for name, model in models.items():
            model.save(self._outs[name])
            self._written[name] = model.digest

    def _write(self, flow: Flow, path: Path, finished: bool) -> None:
        is_done = finished and not flow.has_live_student
        content = {
            "setup": self._setup,
            "finished": finished,
            "students": {name: known[-1:] if is_done else known for name, known in self._known.items()},
            "learners": {name: learner.saved() for name, learner in flow.room.learners.items()},
            "room": state_of(flow.room),
            "feeds": [state_of(feed) for feed in flow.feeds],
            "pairing": None if flow.pairing is None else state_of(flow.pairing),
        }
        checkpoint.write(path, content)
