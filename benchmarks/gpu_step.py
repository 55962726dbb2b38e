"""One training step at batch 32 on a GPU: tutee's loop beside a plain PyTorch one, in one run."""

import time

import torch

from tutee.progress import silent
from tutee.samples.layout import Layout
from tutee.training import architectures, devices, loop

CASES = {"tpn-m": (6, 100), "resnet18": (3, 224, 224)}
WARM_UP, TIMED, BATCH_SIZE = 64, 480, 32


def timed(batches, marks):
    """The batches, with the clock read when the warm-up ends."""
    for i, batch in enumerate(batches):
        if i == WARM_UP:
            torch.cuda.synchronize()
            marks.append(time.perf_counter())
        yield batch


def plain(network, lessons):
    adam = torch.optim.Adam(network.to(memory_format=torch.contiguous_format).train().parameters())
    network.encoder.is_heavy = False
    for _, (x, y) in zip(range(WARM_UP + TIMED), lessons, strict=False):
        adam.zero_grad()
        torch.nn.functional.cross_entropy(network(x)[1], y).backward()
        adam.step()


def ours(network, lessons):
    with devices.seeded(0, "cuda"):
        loop.fit(network, lessons, WARM_UP + TIMED, 1e-3, "", silent)


def main():
    print(f"| {torch.cuda.get_device_name()} | Plain loop, ms | tutee, ms | Ratio |\n|---|---|---|---|")
    for name, shape in CASES.items():
        x, y, times = torch.randn(1024, *shape, device="cuda"), torch.randint(7, (1024,), device="cuda"), []
        for run in (plain, ours):
            network, marks = architectures.build(name, Layout(shape=shape), tuple("abcdefg")).cuda(), []
            run(network, timed(((x[at], y[at]) for at in loop.batches(torch.arange(1024).cuda(), BATCH_SIZE)), marks))
            torch.cuda.synchronize()
            times.append(1000 * (time.perf_counter() - marks[0]) / TIMED)
        print(f"| {name} | {times[0]:.2f} | {times[1]:.2f} | {times[0] / times[1]:.1f} |")


if __name__ == "__main__":
    main()
