"""Cutting every file alike, and gathering the windows into samples."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tutee.arrays import Array, allocate
from tutee.errors import TuteeError, listing, located
from tutee.files import explained
from tutee.progress import Progress, track
from tutee.reading import folders, logs, ninapro, npy
from tutee.reading.folders import Found
from tutee.reading.labels import Labels
from tutee.reading.request import Request, count
from tutee.reading.roles import words
from tutee.reading.takes import Cut, Take, cut, measured_rate, rounded_rate, stretches, without_holes
from tutee.samples.places import Clock, Places
from tutee.samples.samples import Samples


def gather(path: Path | None, frame: object, request: Request, progress: Progress) -> Samples:
    """The samples of a file or folder, or without a `path` those of the `frame`."""
    with explained(f"read {path}"):
        kind, files = folders.find(path, request) if path else ("tables", [Found(Path(), "the frame", ())])
    gathering = _Gathering(request)
    if kind == "pictures":
        from tutee.reading import pictures

        samples = gathering.of_whole_files(files, pictures.read([found.path for found in files], request, progress))
    else:
        if kind == "sounds":
            from tutee.reading import sounds

            gathering.rate_hz, gathering.length = sounds.format_of([found.path for found in files], request)
        elif request.like and request.like.kind in ("picture", "video"):
            raise TuteeError(f"{path} holds {kind}, and samples of {request.like} are needed")
        for found in track(files, "Reading", progress):
            with explained(f"read {found.path}"), located(found.path if path else found.name):
                gathering.add(kind, found, found.path if path else frame)
        samples = gathering.samples(path or "the frame")
    if gathering.labels:
        samples.marks = gathering.labels.placed(len(files))
    return samples


class _Gathering:
    """The first take sets the rate, window and channels, where the request does not."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.labels = Labels(Path(request.labels), request.time_format) if request.labels else None
        self.channels = request.channels or (request.like.channels if request.like else None)
        self.rate_hz, self.length = request.wanted_rate, 0
        self._cuts: list[tuple[Cut, int, str | None]] = []
        self._files: list[str] = []
        self._clocks: list[Clock] = []
        self._longest, self._first_header = 0, set[str]()

    def add(self, kind: str, found: Found, source: object) -> None:
        if kind == "sounds":
            from tutee.reading import sounds

            assert self.rate_hz
            take = sounds.load(found.path, self.rate_hz)
            has_spans = self.labels is not None and any(mark.span for mark in self.labels.of_file(found.name))
            is_clip = take.steps < (1 if has_spans else 2) * self.length
            self._add_takes(found, [sounds.as_clip(take, self.length) if is_clip else take], whole=is_clip)
        elif kind == "tables":
            self._add_takes(found, logs.of_table(source, self._request, self._request.channels or self.channels))
        elif kind == "arrays":
            self._add_takes(found, [Take.of_array(npy.load(found.path), self._request)])
        else:
            self._add_takes(found, [ninapro.load(found.path, self._request)])

    def _add_takes(self, found: Found, takes: Iterable[Take], whole: bool = False) -> None:
        """A `whole` file is one sample, without times."""
        clock = Clock()
        for take in takes:
            self._require_no_more_channels(take)
            label, domain = self._named(found, is_labelled=take.labels is not None or any(take.classes))
            take, clock = replace(take, domain=take.domain or domain), take.clock
            if label:
                take = replace(take, labels=None, classes=(label,))
            for part in self._cut(take, found.name):
                self._cuts.append((replace(part, times=None) if whole else part, len(self._files), take.domain))
        self._files.append(found.name)
        self._clocks.append(clock)

    def _require_no_more_channels(self, take: Take) -> None:
        """A first file that lacks some must not take them from all the others."""
        self._first_header = self._first_header or {*map(words, take.header)}
        more = [name for name in take.spare if words(name) not in self._first_header]
        if more and not (self._request.channels or self._request.like):
            raise TuteeError(f"it has the columns {listing(more)}, which earlier files lack: pick some with --channels")

    def samples(self, source: object) -> Samples:
        if not self._cuts:
            raise TuteeError(
                f"{source} gives no window of {self.length or 'enough'} samples: its longest stretch without a gap has "
                f"{self._longest}, and a change of label also ends one. If its times are not those of the samples, "
                "give --time-column none and --rate in Hz"
            )
        cuts, files, domains = zip(*self._cuts, strict=True)
        sizes = [len(part.x) for part in cuts]
        if len({part.x.shape[1] for part in cuts}) > 1:
            raise TuteeError(f"the files of {source} differ in their number of channels")
        x = (
            cuts[0].x
            if len(cuts) == 1
            else np.concatenate([p.x for p in cuts], out=allocate((sum(sizes), *cuts[0].x.shape[1:])))
        )
        firsts = np.cumsum([0, *(part.recordings[-1] + 1 for part in cuts)])
        times = None
        if any(part.times is not None for part in cuts):
            clip = np.array([[0, self.length / (self.rate_hz or 1)]])
            times = np.concatenate([clip if part.times is None else part.times for part in cuts])
        is_reading = self.length == 1 and not (self._request.like and len(self._request.like.shape) == 2)
        samples = self._request.samples_type(
            x[:, :, 0] if is_reading else x,
            [label for part in cuts for label in part.labels],
            rate_hz=None if self.length == 1 else self.rate_hz,
            recording=np.concatenate([first + part.recordings for first, part in zip(firsts, cuts, strict=False)]),
            domain=np.repeat([name or "" for name in domains], sizes) if any(domains) else None,
            channels=self.channels,
        )
        samples.places = Places(tuple(self._files), tuple(self._clocks), np.repeat(files, sizes), times)
        return samples

    def of_whole_files(self, files: Sequence[Found], x: Array) -> Samples:
        labels, domains = zip(*(self._named(found, is_labelled=False) for found in files), strict=True)
        samples = Samples(x, labels, domain=[name or "" for name in domains] if any(domains) else None)
        samples.places = Places(tuple(found.name for found in files), (Clock(),) * len(files), np.arange(len(files)))
        return samples

    def _named(self, found: Found, is_labelled: bool) -> tuple[str | None, str | None]:
        """The label of a whole file, and its domain."""
        roles = self._request.folders or (
            ("domain",) if is_labelled and len(found.folders) < 2 else ("domain", "label")
        )
        label = None if is_labelled else found.named("label", roles)
        return (self.labels and self.labels.whole(found.name)) or label, found.named("domain", roles)

    def _cut(self, take: Take, file: str) -> list[Cut]:
        request = self._request
        if not self.length:
            is_reading = request.is_one_reading or (request.like and request.like.steps == 1)
            if take.steps < 2 and not is_reading:  # It has no rate to set.
                return []
            own = None if is_reading else measured_rate(take)
            self.rate_hz = self.rate_hz or (own and rounded_rate(own))
            self.length = request.length(self.rate_hz, "2s")
            self.channels = take.channels or (None if request.channels else self.channels)
        if self.length == 1:  # Single readings stand alone: they have no gaps, and nothing to resample.
            times = np.arange(take.steps, dtype=float) if take.times is None else take.times
            take = replace(take, times=times)
            parts = [take if request.sensor else without_holes(take, file)]
        else:
            parts = stretches(take, self.rate_hz, file)
        if self.labels and (parts := [part for part in parts if part.steps]):
            first = float(parts[0].times[0])  # type: ignore[index]
            parts = [self.labels.applied(part, file, first) for part in parts]
        self._longest = max([self._longest, *(part.steps for part in parts)])
        step = self.length if request.step is None else count(request.step, self.rate_hz, "step")
        return [windows for part in parts if (windows := cut(part, self.length, step, self.rate_hz))]
