"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tutee.errors import TuteeError, listing

if TYPE_CHECKING:
    from tutee.samples.samples import Samples

Data = Annotated[Path, Argument(metavar="DATA", help="A file or folder of logs, pictures, sounds or arrays.")]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model's .onnx file.")]
PoolFolder = Annotated[Path, Argument(metavar="POOL", help="The pool's folder.")]
Out = Annotated[Path, Option("--out", "-o", metavar="FILE", help="Where to write the model.")]
Architecture = Annotated[
    str | None,
    Option(metavar="NAME", help="Such as bands-l, tpn-m, resnet18 or adnet-s: see docs/models.md."),
]
Device = Annotated[str, Option(metavar="NAME", help="Where networks train: auto, cpu or cuda.")]
Report = Annotated[Path | None, Option(metavar="FILE", help="Also write an HTML page with plots.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same model.")]
SameUnits = Annotated[bool, Option("--same-units", help="Accept data whose scale is far from the pool's or model's.")]
Json = Annotated[bool, Option("--json", help="Write the result as JSON.")]


def check_out(out: Path | None, *inputs: Path | None) -> None:
    """Fail before the work, not after it."""
    if out is None:
        return
    if out.is_dir() or not out.parent.is_dir():
        raise TuteeError(f"cannot write {out}: give a file name in a folder that exists")
    if any(out.resolve().is_relative_to(path.resolve()) for path in inputs if path):
        raise TuteeError(f"writing {out} would change the command's own input or other output: give another place")


def require_one_domain(samples: "Samples", path: Path) -> None:
    if samples.domain is not None and len(names := dict.fromkeys(samples.domain.tolist())) > 1:
        raise TuteeError(f"{path} holds {len(names)} domains: pick one with --domain, from {listing(names)}")
