"""Fetched models and cards, kept under their SHA-256. If the cache cannot be used, they are fetched each time."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from tutee.errors import TuteeError
from tutee.files import write_atomically
from tutee.pool.store import digest_of

MOST_BYTES = 10**9


def folder() -> Path:
    return Path(os.environ.get("TUTEE_CACHE") or platformdirs.user_cache_dir("tutee")) / "fetched"


def recall(digest: str) -> bytes | None:
    with suppress(OSError):
        if digest.isalnum() and digest_of(content := (folder() / digest).read_bytes()) == digest:
            os.utime(folder() / digest)
            return content
    return None


def keep(digest: str, content: bytes) -> None:
    """Past the limit, the files that have gone longest unused are dropped."""
    with suppress(OSError, TuteeError):
        folder().mkdir(0o700, parents=True, exist_ok=True)
        write_atomically(folder() / digest, content)
        room = MOST_BYTES
        for file in sorted(os.scandir(folder()), key=lambda file: -file.stat().st_mtime):
            if (room := room - file.stat().st_size) < 0:
                Path(file).unlink()
