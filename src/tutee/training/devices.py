"""Where training runs, and making the most of a GPU."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from tutee.arrays import Array
from tutee.errors import TuteeError

_SHARE_FOR_DATA = 0.4
_STEPS_BEFORE_RECORDING = 3

Step = Callable[[Tensor, Tensor], None]


def device_named(name: str) -> torch.device:
    """`auto` is the current GPU if there is one."""
    gpus, wanted = torch.cuda.device_count(), str(name).strip().lower()
    names = ["cpu", *["cuda"] * bool(gpus), *(f"cuda:{i}" for i in range(gpus))]
    if (wanted := ("cuda" if gpus else "cpu") if wanted == "auto" else wanted) not in names:
        raise TuteeError(f"there is no device {name!r} here: pick auto or {' or '.join(names)}")
    return torch.device(f"cuda:{torch.cuda.current_device()}" if wanted == "cuda" else wanted)


@contextmanager
def seeded(seed: int, name: str = "cpu") -> Iterator[torch.device]:
    """Make what follows repeatable, leave the caller's random state alone, and give the device to train on."""
    device = device_named(name)
    gpu = device.index if device.type == "cuda" else -1
    with (
        torch.random.fork_rng([gpu] if gpu >= 0 else []),
        torch.cuda.device(gpu),
        torch.backends.cudnn.flags(enabled=True, deterministic=True),
        torch.enable_grad(),  # In case the caller has it off.
    ):
        torch.default_generator.manual_seed(seed)
        if gpu >= 0:
            torch.cuda.manual_seed(seed)
        yield device


def placed(values: Array, device: torch.device) -> Tensor:
    """On the device if there is room. Otherwise `Network.take` brings each batch over."""
    fits = device.type == "cuda" and values.nbytes < _SHARE_FOR_DATA * torch.cuda.mem_get_info(device)[0]
    return torch.from_numpy(values).to(device if fits else "cpu")


class Recorded:
    """A step as a CUDA graph, one for each size of batch. A small network's time goes on launching its kernels."""

    def __init__(self, step: Step) -> None:
        self._step, self._taken = step, Counter[int]()
        self._graphs: dict[int, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}
        self._side = torch.cuda.Stream()  # type: ignore[no-untyped-call]

    def __call__(self, x: Tensor, targets: Tensor) -> None:
        self._taken[len(x)] += 1
        if self._taken[len(x)] <= _STEPS_BEFORE_RECORDING:  # These set up Adam and the libraries' workspaces.
            self._side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._side):
                self._step(x, targets)
            torch.cuda.current_stream().wait_stream(self._side)
            return
        if len(x) not in self._graphs:
            self._graphs[len(x)] = graph, own_x, own_targets = torch.cuda.CUDAGraph(), x.clone(), targets.clone()
            with torch.cuda.graph(graph, stream=self._side):
                self._step(own_x, own_targets)
        graph, own_x, own_targets = self._graphs[len(x)]
        own_x.copy_(x)
        own_targets.copy_(targets)
        graph.replay()
