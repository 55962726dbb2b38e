"""The one compiled entry point: predict, then go backward and update. It is the same for every model."""

import hashlib
import logging
from collections.abc import Callable
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from numba.core import event

from tutee.arrays import Array
from tutee.engine.kernels import adam, execute, is_tame, kernel

NO_ANSWER = -1
NOT_FINITE, DROPPED = -1, -2
"""What `step` gives for a bad sample; and, less the answer, for an update that was not finite."""
_LEAST_PROBABILITY = 1e-15


class At(IntEnum):
    """Positions in the header, the int64 array that says where things are."""

    INPUT = 0
    LOGITS = 1
    LOGIT_GRADIENTS = 2
    ANSWER = 3
    SCRATCH = 4
    SLOT_SIZE = 5
    UPDATES = 6
    SHARED = 7
    """Where the shared part of the live forward pass ends, and the rest of its inference begins."""
    TRAIN = 8
    AVERAGE = 9
    START = 10
    BACKWARD = 11
    END = 12


class Loss(IntEnum):
    """Rows of the array that shapes the loss, with a column for each class."""

    OFFSETS = 0
    FLOORS = 1


class Slot(IntEnum):
    """Memory starts with these arrays, each laid out like the weights."""

    WEIGHTS = 0
    GRADIENTS = 1
    FIRST_MOMENT = 2
    SECOND_MOMENT = 3
    AVERAGE = 4
    START = 5


@kernel
def _seed_gradient(m: Array, header: Array, likelihood: Array, loss: Array, weight: float) -> None:
    """With p = softmax(logits + offsets), the gradient of −log Σ p(c)·likelihood(c) is p minus the posterior.

    In the posterior p is raised by a floor. Without one, a class that the model rules out gets no gradient.
    """
    logits, to, n = header[At.LOGITS], header[At.LOGIT_GRADIENTS], len(likelihood)
    top = -np.inf
    for c in range(n):
        top = max(top, m[logits + c] + loss[Loss.OFFSETS, c])
    total = total_possible = 0.0
    for c in range(n):
        m[to + c] = np.exp(m[logits + c] + loss[Loss.OFFSETS, c] - top) + _LEAST_PROBABILITY
        total += m[to + c]
    for c in range(n):
        total_possible += likelihood[c] * (m[to + c] / total + loss[Loss.FLOORS, c])
    for c in range(n):
        p = m[to + c] / total
        m[to + c] = weight * (p - likelihood[c] * (p + loss[Loss.FLOORS, c]) / total_possible)


class _Announce(event.Listener):
    def on_start(self, happening: Any) -> None:
        if happening.data["dispatcher"].py_func.__name__ == "step":
            logging.getLogger("tutee").warning("Compiling the learning kernels, once for this installation...")

    def on_end(self, happening: Any) -> None:
        pass


@cache
def compiled() -> Callable[..., int]:
    # Numba's cache watches only this file, but its key includes what a function closes over.
    sources = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
    version = int.from_bytes(sources.digest()[:6])

    def step(
        m: Array,
        t: Array,
        program: Array,
        header: Array,
        random: Array,
        loss: Array,
        x: Array,
        likelihood: Array,
        answer_from: int,
        weight: float,
        rate: float,
        averaging: float,
    ) -> int:
        """Give the likeliest class by the weights in slot `answer_from`, unless it is NO_ANSWER, and store its logits.

        Then, if `weight` is not 0, add this sample's gradient. Then, if `rate` is not 0, update.
        """
        at, size, best = header[At.INPUT], header[At.SLOT_SIZE], version - version
        for i in range(len(x)):
            m[np.uintp(at + i)] = x[i]
        if not is_tame(m, at, len(x), header[At.SCRATCH]):
            return NOT_FINITE
        if answer_from == Slot.WEIGHTS:
            execute(m, t, random, program, 0, header[At.TRAIN])
        elif answer_from == Slot.AVERAGE:
            execute(m, t, random, program, header[At.AVERAGE], header[At.START])
        elif answer_from == Slot.START:
            execute(m, t, random, program, header[At.START], header[At.BACKWARD])
        if answer_from >= 0:
            for c in range(len(likelihood)):
                m[header[At.ANSWER] + c] = m[header[At.LOGITS] + c]
                best = c if m[header[At.LOGITS] + c] > m[header[At.LOGITS] + best] else best
        if weight:
            if answer_from != Slot.WEIGHTS:
                execute(m, t, random, program, 0, header[At.SHARED])
            execute(m, t, random, program, header[At.TRAIN], header[At.AVERAGE])
            _seed_gradient(m, header, likelihood, loss, weight)
            execute(m, t, random, program, header[At.BACKWARD], header[At.END])
        if rate:
            if not is_tame(m, size, size, header[At.SCRATCH]):
                for i in range(size, 2 * size):
                    m[i] = 0
                return DROPPED - best
            header[At.UPDATES] += 1
            adam(m, 0, size, 2 * size, 3 * size, 4 * size, size, rate, float(header[At.UPDATES]), averaging)
        return best

    state = "f4[::1], i8[::1], i8[:, ::1], i8[::1], u8[::1], f8[:, ::1]"
    signature = f"i8({state}, Array(f4, 1, 'C', True), f8[::1], i8, f8, f8, f8)"
    with event.install_listener("numba:compile", _Announce()):
        function: Callable[..., int] = njit(signature, cache=True, error_model="numpy", _nrt=False)(step)
    return function
