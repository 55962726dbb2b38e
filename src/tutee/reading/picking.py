"""Keeping only the domain or the channels that a user asks for."""

from collections.abc import Sequence

import numpy as np

from tutee.arrays import Array
from tutee.errors import TuteeError, listing
from tutee.samples.samples import Samples


def in_domain(domains: Array | None, wanted: str | None, n: int) -> Array:
    if wanted is None:
        return np.ones(n, bool)
    if domains is None:
        raise TuteeError("there is no domain array, column or folder to pick from")
    names = list(dict.fromkeys(domains.tolist()))
    matches = [wanted] if wanted in names else [name for name in names if name.casefold() == str(wanted).casefold()]
    if len(matches) != 1:
        raise TuteeError(f"there is no domain {wanted!r}: pick one of {listing(names)}")
    result: Array = domains == matches[0]
    return result


def channel_positions(wanted: Sequence[str], count: int, names: Sequence[str] | None = None) -> list[int]:
    """By name in any letter case, or else by number from 1."""
    numbers = [str(i + 1) for i in range(count)]
    index = {name.casefold(): i for spelled in (numbers, names or ()) for i, name in enumerate(spelled)}
    if lacking := [name for name in wanted if name.casefold() not in index]:
        raise TuteeError(f"it has no channel {lacking[0]}, only {listing(names or numbers)}")
    if len(set(picked := [index[name.casefold()] for name in wanted])) < len(picked):
        raise TuteeError(f"a channel is picked twice in {listing(wanted)}: give each once")
    return picked


def with_channels(samples: Samples, wanted: Sequence[str] | None) -> Samples:
    if not wanted:
        return samples
    if samples.layout.parts:
        raise TuteeError(f"it has {samples.layout}: pick one with --modalities, to pick channels from it")
    return samples.with_channels(channel_positions(wanted, samples.layout.shape[0], samples.channels))
