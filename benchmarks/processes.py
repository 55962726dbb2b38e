"""A pool's server in a process of its own, and a process's peak memory."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def served(folder):
    """Gives its URL, the token that writes, and its process number."""
    command = [sys.executable, "-m", "tutee", "serve", folder, "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        facts = json.loads(server.stdout.readline())
        try:
            yield facts["url"], facts["write_token"], server.pid
        finally:
            server.terminate()


def peak_kilobytes(process="self"):
    """Linux's figure. That of `getrusage` would include the parent's peak."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1])
