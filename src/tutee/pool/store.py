"""A pool on disk: a SQLite index, and files named by their SHA-256."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tutee.errors import TuteeError
from tutee.files import explained, write_atomically

FORMAT_VERSION = 1
INDEX = "index.sqlite"
_OBJECTS = "objects"
_APPLICATION_ID = int.from_bytes(b"tute")
_LOCK_WAIT_SECONDS = 120
_SCHEMA = (
    # The long columns come last, so that a scan of the others stays quick.
    """CREATE TABLE sources (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, folded_name TEXT NOT NULL UNIQUE,
        model TEXT NOT NULL, card TEXT NOT NULL, prior_up_to INTEGER, entry BLOB NOT NULL, overview BLOB NOT NULL)""",
    "CREATE INDEX by_model ON sources (model)",
    "CREATE INDEX by_card ON sources (card)",
    """CREATE TABLE parts (
        modality TEXT NOT NULL, source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE, name TEXT NOT NULL,
        model_bytes INTEGER NOT NULL, modalities INTEGER NOT NULL, guessed INTEGER, statistics TEXT,
        moments BLOB NOT NULL, PRIMARY KEY (source, modality))""",
    "CREATE INDEX by_seniority ON parts (modality, guessed, source)",
    """CREATE TABLE parents (
        source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
        parent INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE, PRIMARY KEY (parent, source))""",
    "CREATE TABLE totals (name TEXT, modality TEXT, content BLOB NOT NULL, PRIMARY KEY (name, modality))",
    "CREATE TABLE blocks (modality TEXT, digest TEXT, content BLOB NOT NULL, PRIMARY KEY (modality, digest))",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Store:
    """Files are written before the index names them and deleted after it stops, always under its write lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def create(self) -> None:
        with explained(f"create a pool in {self.folder}"):
            self.folder.mkdir(parents=True, exist_ok=True)
            if not (self.folder / INDEX).exists() and any(self.folder.iterdir()):
                raise TuteeError(f"{self.folder} is not empty: give a new or empty folder")
            with self._transaction("rwc", "IMMEDIATE") as index:
                if index.execute("SELECT 1 FROM sqlite_master").fetchone():
                    raise TuteeError(f"there is already a pool in {self.folder}: open it, or give another folder")
                for statement in _SCHEMA:
                    index.execute(statement)
                (self.folder / _OBJECTS).mkdir(exist_ok=True)

    @contextmanager
    def index(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction, committed unless it raises. Writers take turns."""
        with explained(f"open the pool {self.folder}"):
            if not (self.folder / INDEX).is_file():
                raise TuteeError(f"there is no pool in {self.folder}: make one with tutee pool create")
        with self._transaction("rw", "IMMEDIATE" if write else "DEFERRED") as index:
            if index.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise TuteeError(f"{self.folder / INDEX} is not a pool's index: make a pool with tutee pool create")
            if (version := index.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
                raise TuteeError(
                    f"the pool {self.folder} has format version {version}, newer than {FORMAT_VERSION}: upgrade tutee"
                )
            yield index

    def put(self, content: bytes) -> str:
        digest = digest_of(content)
        with explained(f"write to {self.folder}"):
            (self.folder / _OBJECTS).mkdir(exist_ok=True)  # Some ways of copying a new pool drop the empty folder.
        write_atomically(self.folder / _OBJECTS / digest, content)
        return digest

    def get(self, digest: str, what: str) -> bytes:
        try:
            content = (self.folder / _OBJECTS / digest).read_bytes() if digest.isalnum() else b""
        except OSError as error:
            raise TuteeError(f"{what} cannot be read ({error.strerror}): remove the source and add it again") from error
        if digest_of(content) != digest:
            raise TuteeError(f"{what} is damaged: remove the source and add it again")
        return content

    def sweep(self) -> None:
        """Delete the files that no source uses: a removed one's, or what an interrupted write left."""
        with self.index(write=True) as index, explained(f"delete from {self.folder}"):
            rows = index.execute("SELECT model, card, statistics FROM sources JOIN parts ON source = id")
            used = {digest for row in rows for digest in row}
            for name in {path.name for path in (self.folder / _OBJECTS).glob("*")} - used:
                (self.folder / _OBJECTS / name).unlink()

    @contextmanager
    def snapshot(self) -> Iterator[sqlite3.Connection]:
        """A copy of the index, for long work that must not keep writers waiting."""
        with closing(sqlite3.connect(":memory:")) as copy:
            with self.index() as index:
                index.backup(copy)
            with self._explained():
                yield copy

    @contextmanager
    def _transaction(self, mode: str, lock: str) -> Iterator[sqlite3.Connection]:
        uri = f"{(self.folder / INDEX).resolve().as_uri()}?mode={mode}"
        with (
            self._explained(),
            closing(sqlite3.connect(uri, _LOCK_WAIT_SECONDS, isolation_level=None, uri=True)) as index,
        ):
            index.execute("PRAGMA secure_delete = ON")  # A removed source must not linger in free pages.
            index.execute("PRAGMA foreign_keys = ON")
            index.execute("PRAGMA synchronous = EXTRA")  # Otherwise a power cut can undo the last commit.
            index.execute(f"BEGIN {lock}")
            yield index
            index.execute("COMMIT")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise TuteeError(f"cannot use the pool {self.folder}: {error}") from error
        except sqlite3.DatabaseError as error:
            raise TuteeError(f"the index of {self.folder} is damaged ({error}): restore it from a copy") from error
