"""Training a model on labelled samples."""

import numpy as np
import torch

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.model.metadata import Lineage
from tutee.model.model import Model
from tutee.progress import Progress, silent
from tutee.samples.checks import as_seed
from tutee.samples.samples import Samples, require_samples
from tutee.samples.splits import hold_out
from tutee.stats.calibration import Calibration
from tutee.stats.classes import positions
from tutee.training import architectures, devices, loop
from tutee.training.augmentation import GENTLE
from tutee.training.conversion import Seen, export

BATCH_SIZE = 32
LEARNING_RATE = 3e-3
EPOCHS = 12
FEWEST_STEPS = 200


def train(
    samples: Samples,
    architecture: architectures.Design | None = None,
    *,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = silent,
) -> Model:
    """A model of the labelled rows.

    It first trains with whole recordings held out, which calibrate and score it, and then goes on with every row.
    With too little to hold out it is left uncalibrated.
    """
    require_samples(samples)
    seed, classes = as_seed(seed), samples.classes
    if len(classes) < 2:
        raise TuteeError(f"training needs labels of at least two classes, and the samples have {len(classes)}")
    labelled = samples[samples.labelled]
    y = positions(labelled.labels, classes)
    split = hold_out(labelled, np.random.default_rng(seed))
    steps = max(FEWEST_STEPS, EPOCHS * len(y) // BATCH_SIZE)
    calibration = None
    with devices.seeded(seed, device) as place:
        network = architectures.build(architecture, samples.layout, classes, published=True)
        network.fit_scaling(prepared := network.prepare(labelled.values, progress))
        network.to(place)
        x, targets = devices.placed(prepared, place), torch.from_numpy(y).to(place)
        vary = GENTLE.for_samples(network.prepared, x, place)

        def fit(rows: Array, steps: int, learning_rate: float, task: str) -> None:
            batches = loop.batches(torch.from_numpy(rows).to(place), BATCH_SIZE)
            lessons = ((network.take(x, batch), targets[batch]) for batch in batches)
            loop.fit(network, lessons, steps, learning_rate, task, progress, vary)

        if split is None:
            fit(np.arange(len(y)), steps, LEARNING_RATE, "Training")
        else:
            fit(np.flatnonzero(~split.held), steps, LEARNING_RATE, "Training")
            logits = network.infer(x, torch.from_numpy(np.flatnonzero(split.held)))[1].cpu().numpy()
            calibration = Calibration.fit(logits, y[split.held], split.kind)
            calibration = calibration.replace(shares=tuple((np.bincount(y) / len(y)).tolist()))
            fit(np.arange(len(y)), steps // 2, LEARNING_RATE / 2, "Training on all rows")
        return export(network, Lineage(made_by="train"), calibration, Seen(labelled.values, x))
