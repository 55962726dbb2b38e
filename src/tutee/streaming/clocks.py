"""Noticing that a teacher's clock differs from this machine's."""

import math
from collections import deque

TOLERANCE = 0.5
_MEMORY = 3
"""Seconds of messages that are judged together. The quickest of them shows the clocks' difference best."""


class Skew:
    def __init__(self) -> None:
        self._leads: deque[tuple[float, float]] = deque()
        self._doubted_since, self._now = math.inf, -math.inf

    def note(self, sent: float, arrived: float, slack: float) -> None:
        """`slack` is how long before its sending the stamp may be from."""
        lead, self._now = sent - arrived, arrived
        while self._leads and self._leads[-1][1] <= lead:
            self._leads.pop()
        self._leads.append((arrived, lead))
        while self._leads[0][0] < arrived - _MEMORY:
            self._leads.popleft()
        is_right = -TOLERANCE - slack <= self.lead <= TOLERANCE
        self._doubted_since = math.inf if is_right else min(self._doubted_since, arrived)

    @property
    def lead(self) -> float:
        """The seconds by which the teacher's clock is ahead."""
        return self._leads[0][1] if self._leads else 0

    @property
    def is_doubted(self) -> bool:
        return self._doubted_since < math.inf

    @property
    def is_certain(self) -> bool:
        """A backlog after an outage looks like a slow clock too, but it passes."""
        return self._now - self._doubted_since > _MEMORY
