"""A pool's server in a process of its own."""

import json
import subprocess
import sys
from contextlib import contextmanager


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
