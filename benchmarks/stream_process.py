"""Start-up time, speed and memory of the `tutee stream` process. For Linux."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import chdir
from pathlib import Path

import numpy as np

import tutee

RULES = "switch.on => item.good; otherwise => item.bad"
COMMAND = [sys.executable, "-m", "tutee", "stream", RULES, "--teacher", "switch=off,on", "--student", "student.onnx"]


def run(lines, count, cache):
    """Seconds to the first answer, microseconds for each later one, and the peak MB after each tenth."""
    start, peaks = time.perf_counter(), []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    with subprocess.Popen([*COMMAND, "-o", "out.onnx", "--json"], env=environment, **pipes) as process:

        def feed():
            process.stdin.writelines(lines[i % len(lines)] for i in range(count))
            process.stdin.flush()

        threading.Thread(target=feed).start()
        for i in range(count):
            assert b"learned" in process.stdout.readline()
            if i == 0:
                first = time.perf_counter()
            if (i + 1) % (count // 10) == 0:
                status = Path(f"/proc/{process.pid}/status").read_text()
                peaks.append(int(status.split("VmHWM:")[1].split()[0]) / 1000)
        each = 1e6 * (time.perf_counter() - first) / count
        process.communicate()
    return first - start, each, peaks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1_000_000)
    count, rng = parser.parse_args().samples, np.random.default_rng(0)
    x = rng.integers(200, size=(1000, 1, 28, 28)) + 50 * (np.arange(1000) % 2).reshape(-1, 1, 1, 1)
    lines = [f"{json.dumps({'item': one.tolist(), 'switch': i % 2})}\n".encode() for i, one in enumerate(x)]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        tutee.start_student(tutee.Samples(x[:2], ["bad", "good"])).save("student.onnx")
        seconds, _, peaks = run(lines, 100, folder)
        print(f"The first start ever: {seconds:.1f} s, {peaks[-1]:.0f} MB")
        seconds, each, peaks = run(lines, count, folder)
        print(f"Later: {seconds:.1f} s, then {each:.0f} µs a sample. MB after each tenth: {np.round(peaks).tolist()}")


if __name__ == "__main__":
    main()
