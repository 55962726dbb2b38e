"""The data sets of HaT's experiments, with their networks, and each domain's rows under a split."""

import re
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

import tutee
from tutee.pool.card import rows_by_class
from tutee.samples.splits import later_half

RANDOM, RECORDING = SPLITS = ("random", "by recording")


def sized(*families):
    return [f"{family}-{size}" for family in families for size in "sml"]


MOTION, EMG = (sized("tpn"), sized("tpn", "cpc")), (sized("convnet"), sized("convnet", "rnn"))
RESNETS = ["resnet18", "resnet34", "resnet50"]
PICTURES = RESNETS, ["googlenet", "mobilenetv3-small", "mobilenetv3-large", *RESNETS]
SEVERAL = sized("tinyadnet"), sized("adnet", "tinyadnet")
_STYLES, _PICTURES_A_STYLE = 8, 500


def unpacked(archive, **options):
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(archive).extractall(folder)
        return tutee.read(folder, **options)


def _by_style(samples):
    """ImageNet-R's files are named like art_0.jpg. HaT keeps the eight largest clear styles."""
    samples.domain = np.array([re.sub(r"_\d+$", "", Path(file).stem) for file in samples.places.files])
    styles, counts = np.unique(samples.domain[samples.domain != "misc"], return_counts=True)
    return samples[np.isin(samples.domain, styles[np.argsort(-counts)[:_STYLES]])]


def _six_gestures(samples):
    """HaT does not name its six. These are the open hand, the fist and the four bends of the wrist."""
    return samples[np.isin(samples.labels, [f"e2-{number}" for number in (5, 6, 13, 14, 15, 16)])]


def _without_depth(samples):
    return tutee.Samples.joined([part for part in samples.modalities if part.layout.name != "depth"])


def _some_of_each(samples):
    drawn = np.random.default_rng(0).permutation(len(samples))
    styles = (drawn[samples.domain[drawn] == style] for style in np.unique(samples.domain))
    return samples[np.concatenate([rows[:_PICTURES_A_STYLE] for rows in styles])]


@dataclass(frozen=True)
class DataSet:
    file: str
    networks: tuple[list[str], list[str]]
    """Those that the domains have, and the whole library."""
    reading: dict = field(default_factory=dict)
    cut: Callable = lambda samples: samples


SETS = {
    "motionsense": DataSet("motionsense.npz", MOTION),
    "myo": DataSet("myo.npz", EMG),
    "ninapro": DataSet("ninapro.npz", EMG),
    "watch": DataSet("watch.npz", MOTION),
    "spoken_digits": DataSet("spoken_digits.zip", MOTION),
    "utd_mhad": DataSet("utd_mhad.npz", SEVERAL),
    "utd_mhad-light": DataSet("utd_mhad.npz", SEVERAL, cut=_without_depth),
    "pacs": DataSet("pacs.zip", PICTURES),
    "pacs-light": DataSet("pacs.zip", (["mobilenetv3-small"], PICTURES[1]), {"size": 64}, _some_of_each),
    "harbox": DataSet("HARBox", MOTION, {"window": "2s"}),
    "imagenet-r": DataSet("imagenet-r", PICTURES, {"size": 224}, _by_style),
    "ninapro-full": DataSet("NinaPro", EMG, {"window": 52, "rate_hz": 200}, _six_gestures),
}


@dataclass(frozen=True)
class Target:
    samples: tutee.Samples
    """Shuffled and without recordings, since either would give labels away."""
    truth: np.ndarray
    validation: tutee.Samples | None
    test: tutee.Samples


class Domains:
    def __init__(self, folder, work, name, most):
        """At `most` so many domains, drawn by lot."""
        known = SETS[name]
        path, self.name, self._work = folder / known.file, name, work / "models"
        self.skeletons, self.library = known.networks
        samples = known.cut((unpacked if path.suffix == ".zip" else tutee.read)(path, **known.reading))
        self._all = samples[samples.labelled]
        self.splits = [RANDOM] if samples.layout.kind == "picture" else SPLITS
        self._marks = np.load(path)["test"][samples.labelled] if path.suffix == ".npz" else None
        tested = np.unique(self._all.domain[self._later])
        self.names = np.random.default_rng(0).permutation(tested)[:most].tolist()

    @cached_property
    def _later(self):
        if self._marks is not None:
            return self._marks
        later, takes = np.zeros(len(self._all), bool), self._all.recording
        for rows in rows_by_class(self._all).values():
            for name in np.unique(self._all.domain[rows]):
                own = rows[self._all.domain[rows] == name]
                later[own] = later_half(len(own), None if takes is None else takes[own], 1)
        return later

    def architecture(self, name):
        return self.skeletons[self.names.index(name) % len(self.skeletons)]

    def add_source(self, pool, name):
        """All sources start from one seed, without which their weights could not be made into a soup."""
        own = self._all[self._all.domain == name]
        if not (path := self._work / f"{self.name}-{name}-{self.architecture(name)}.onnx").exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            tutee.train(own, self.architecture(name)).save(path)
        pool.add(name, tutee.Model.load(path), own, same_units=True)

    def target(self, name, split, seed, share=0.1):
        """The paper's split is 60, 20 and 20% of the windows at random. `share` of the first are labelled."""
        rows = np.random.default_rng([seed, self.names.index(name)]).permutation(
            np.flatnonzero(self._all.domain == name)
        )
        if split == RANDOM:
            training, validation, test = np.split(rows, [len(rows) * 3 // 5, len(rows) * 4 // 5])
        else:
            training, validation, test = rows[~self._later[rows]], None, rows[self._later[rows]]
        truth = np.array((own := self._all[training]).labels)
        own = own.with_labels(np.where(np.arange(len(own)) < max(2, share * len(own)), truth, ""))
        own.recording = None
        return Target(own, truth, None if validation is None else self._all[validation], self._all[test])
