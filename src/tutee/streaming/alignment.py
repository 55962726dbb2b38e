"""Whether the recordings of several sensors tell of the same times."""

import itertools
import logging
from collections.abc import Mapping

import numpy as np

from tutee.arrays import Array
from tutee.errors import TuteeError, listing
from tutee.samples.samples import Samples
from tutee.streaming.witness import LATENESS


def clock_of(samples: Samples) -> str | None:
    """How its file spells times, if it states any."""
    places = samples.places
    is_stated = places and places.times is not None and all(clock.is_stated for clock in places.clocks)
    return places.clocks[0].style if places and is_stated else None


def times_of(samples: Samples) -> Array | None:
    """Each row's start and end in seconds. Readings with neither a rate nor stated times are only numbered."""
    return samples.places.times if samples.places and (samples.rate_hz or clock_of(samples)) else None


def require_in_step(sensors: Mapping[str, Samples], offsets: Mapping[str, float]) -> None:
    """For pairing by row. Logs that start apart or are cut differently would give windows the wrong labels."""
    if len({len(samples) for samples in sensors.values()}) > 1:
        lengths = listing(f"{len(samples)} for {name}" for name, samples in sensors.items())
        raise TuteeError(f"the streams differ in length, so their rows cannot be paired: {lengths}")
    windows = {name: times for name, own in sensors.items() if own.rate_hz and (times := times_of(own)) is not None}
    for (a, mine), (b, theirs) in itertools.combinations(windows.items(), 2):
        leads, tolerance = theirs[:, 0] - mine[:, 0] + offsets.get(a, 0), (mine[:, 1] - mine[:, 0]) / 2
        if (apart := np.abs(leads - leads[0]) > tolerance).any():
            raise TuteeError(
                f"the windows of {a} and {b} are out of step at row {apart.argmax()}, by "
                f"{abs(leads[apart][0] - leads[0]):g} s: give them the same window, or pass --pair-by time"
            )
        clock, lag = clock_of(sensors[a]), abs(leads[0] - offsets.get(b, 0))
        if clock and clock == clock_of(sensors[b]) and lag > tolerance[0]:
            raise TuteeError(
                f"the windows of {a} and {b} start {lag:g} s apart: pass --pair-by time, or if only their clocks "
                f"differ, {_offset_option(b, leads[0])}"
            )


def shifts(sensors: Mapping[str, Samples], student: str, offsets: Mapping[str, float]) -> dict[str, float]:
    """For pairing by time. Logs that spell times differently are taken to start together. The others must overlap."""
    spans = {}
    for name, own in sensors.items():
        if (times := times_of(own)) is None:
            raise TuteeError(f"the data of {name} has no times to be paired by: give it a time column, or --pair-by id")
        if (np.diff(times[:, 0]) < -LATENESS).any():
            raise TuteeError(f"the times of {name} go back, as if in several recordings: give one, or --pair-by row")
        spans[name] = times[0, 0], times[-1, 1]
    found = {}
    for name in (name for name in spans if student in spans and name not in offsets):
        lead = spans[name][0] - spans[student][0]
        if clock_of(sensors[name]) != clock_of(sensors[student]):
            found[name] = -lead
            logging.getLogger("tutee").warning(
                "%s and %s have different clocks: taken to start together", name, student
            )
        elif spans[name][0] > spans[student][1] or spans[name][1] < spans[student][0]:
            raise TuteeError(
                f"{name} and {student} have no time in common: if their clocks differ, say by how much, "
                f"as in {_offset_option(name, lead)}"
            )
    return found


def _offset_option(name: str, lead: float) -> str:
    return f"--clock-offset {name}={lead:.3f}s"
