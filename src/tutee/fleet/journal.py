"""An expansion's folder: each finished domain's model, card and record, from which a later run goes on."""

from pathlib import Path

from tutee.errors import TuteeError
from tutee.files import explained, write_atomically
from tutee.fleet.jobs import Job, Made
from tutee.model import file
from tutee.model.model import Model
from tutee.onboarding.report import Report
from tutee.pool.description import SUFFIX, Description
from tutee.pool.pool import Pool
from tutee.pool.store import digest_of
from tutee.records import Record


class Finished(Record):
    round: int
    fingerprint: str
    architecture: str
    digest: str
    """Of the model."""
    has_joined: bool = False
    report: Report | None


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with explained(f"create {folder}"):
            folder.mkdir(parents=True, exist_ok=True)

    def write(self, job: Job, made: Made) -> Finished:
        """The card marks the model's file as ours, and the record vouches for both."""
        made.description.save(self._path(job.name, SUFFIX))
        made.model.save(self._path(job.name, ".onnx"))
        model = {"architecture": made.model.architecture, "digest": made.model.digest}
        return self.note(
            job.name, Finished(round=job.round, fingerprint=job.fingerprint(), report=made.report, **model)
        )

    def note(self, name: str, record: Finished) -> Finished:
        write_atomically(self._path(name, ".json"), record.model_dump_json(indent=1).encode())
        return record

    def mend(self, name: str, record: Finished, pool: Pool) -> bool:
        """Whether the domain is whole, so that it need not be made again.

        A model's file that has gone comes back from the pool. One that has changed may be the user's work.
        """
        path, entry = self._path(name, ".onnx"), pool.entry(name)
        if path.exists() and digest_of(file.read(path)) not in (record.digest, entry and entry.digest):
            remedy = "the pool's copy takes its place" if entry else "it is made again"
            raise TuteeError(f"{path} is not the model that was made: move it, and {remedy}")
        if entry is None:
            return path.exists() and self._path(name, SUFFIX).exists()
        if not path.exists():
            pool.source(name).model.save(path)
        return True

    def finished(self, job: Job) -> Finished | None:
        """None if the job is still to do. Files that are not this job's are never written over."""
        if not (path := self._path(job.name, ".json")).exists():
            if (model := self._path(job.name, ".onnx")).exists() and not self._path(job.name, SUFFIX).exists():
                raise TuteeError(f"{model} is in the way: move it, or give another --out")
            return None
        try:
            with explained(f"read {path}"):
                record = Finished.model_validate_json(path.read_bytes())
        except ValueError as error:
            raise TuteeError(f"{path} is not a record of tutee expand: move it, or give another --out") from error
        if record.fingerprint != job.fingerprint():
            raise TuteeError(
                f"{path} was made from other data or settings: delete it and remove the source to make it again, "
                "or begin with a new pool and --out"
            )
        return record

    def load(self, name: str) -> tuple[Model, Description]:
        return Model.load(self._path(name, ".onnx")), Description.load(self._path(name, SUFFIX))

    def _path(self, name: str, suffix: str) -> Path:
        return self._folder / f"{name}{suffix}"
