"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from tutee.errors import TuteeError, listing

if TYPE_CHECKING:
    from tutee.samples.samples import Samples

Data = Annotated[Path, Argument(metavar="DATA", help="Samples in an .npz file.")]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model's .onnx file.")]
PoolFolder = Annotated[Path, Argument(metavar="POOL", help="The pool's folder.")]
Out = Annotated[Path, Option("--out", "-o", metavar="FILE", help="Where to write the model.")]
Domain = Annotated[str | None, Option(metavar="NAME", help="Use only this domain's rows.")]
Rows = Annotated[Literal["all", "train", "test"], Option(help="Use only one side of the file's test mark.")]
Architecture = Annotated[
    str | None,
    Option(metavar="NAME", help="bands-, tpn-, convnet-, rnn- or cpc-, followed by s, m or l; or squeezenet-mini."),
]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same model.")]
SameUnits = Annotated[bool, Option("--same-units", help="Accept data whose scale is far from the pool's.")]
Json = Annotated[bool, Option("--json", help="Write the result as JSON.")]


def check_out(out: Path, *inputs: Path) -> None:
    """Fail before the work, not after it."""
    if out.is_dir() or not out.parent.is_dir():
        raise TuteeError(f"cannot write {out}: give --out a file name in a folder that exists")
    if any(out.resolve().is_relative_to(path.resolve()) for path in inputs):
        raise TuteeError(f"writing {out} would change the command's own input: give --out another place")


def require_one_domain(samples: "Samples", path: Path) -> None:
    if samples.domain is not None and len(names := dict.fromkeys(samples.domain.tolist())) > 1:
        raise TuteeError(f"{path} holds {len(names)} domains: pick one with --domain, from {listing(names)}")
