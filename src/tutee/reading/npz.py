"""Samples that are already cut, from an `.npz` file."""

import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tutee.arrays import Array
from tutee.errors import TuteeError, listing, located
from tutee.files import explained
from tutee.reading.picking import in_domain, with_channels
from tutee.reading.request import Request, Rows
from tutee.samples import checks
from tutee.samples.samples import Samples
from tutee.units import format_bytes

LARGEST_UNPACKED = 16 * 10**9
_BESIDE_X = ("y", "classes", "domain", "domains", "recording", "test", "rate_hz", "channels")


def read(path: Path, request: Request) -> Samples:
    """All modalities or the named ones. For a sensor, the array of its name if there is one."""
    if (request.window, request.step, request.size) != (None,) * 3:
        raise TuteeError(f"{path} is already cut into samples: leave out --window, --step and --size")
    arrays = _load(path, request.modalities, request.sensor)
    with located(path):
        return with_channels(_samples(arrays, request), request.channels)


def _load(path: Path, modalities: Sequence[str] | None, sensor: str | None) -> dict[str, Array]:
    with explained(f"read {path}"), path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                assert archive.zip is not None
                if sum(member.file_size for member in archive.zip.infolist()) > LARGEST_UNPACKED:
                    raise TuteeError(f"{path} unpacks to more than {format_bytes(LARGEST_UNPACKED)}: split it")
                with located(path):
                    wanted = _wanted(archive.files, modalities, sensor)
                return {key: np.asarray(archive[name]) for key, name in wanted.items()}
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise TuteeError(f"{path} is not an .npz file, or is truncated: save it with numpy.savez") from error
        except (ValueError, MemoryError) as error:
            if "allow_pickle" in str(error):
                raise TuteeError(
                    f"{path} holds pickled Python objects, which are never loaded: store names as text arrays, "
                    'with "" for an unlabelled row'
                ) from error
            raise TuteeError(f"{path} holds a damaged array: {error}") from error


def _wanted(stored: Sequence[str], modalities: Sequence[str] | None, sensor: str | None) -> dict[str, str]:
    """The arrays to load, by the names that they go by here."""
    names = {name.lower(): name for name in stored}
    if "y" not in names and (other := names.get("labels") or names.get("label")):
        names["y"] = other

    def array_of(modality: str) -> str | None:
        return names.get(f"x_{modality.lower()}") or names.get(modality.lower())

    if sensor and (own := array_of(sensor)):
        x = {"x": own}
    elif modalities:
        if lacking := [name for name in modalities if not array_of(name)]:
            raise TuteeError(f"it has no modality {lacking[0]}, only the arrays {listing(stored)}")
        x = {"x" if name == "x" else f"x_{name}": str(array_of(name)) for name in modalities}
    else:
        x = {"x": names["x"]} if "x" in names else {key: name for key, name in names.items() if key.startswith("x_")}
    if not x:
        raise TuteeError(f"it has no array named x, only {listing(stored) or 'nothing'}")
    is_x = x == {"x": names.get("x")}  # The file's channel names are those of x.
    return x | {key: name for key, name in names.items() if key in _BESIDE_X and (is_x or key != "channels")}


def _samples(arrays: dict[str, Array], request: Request) -> Samples:
    x = {name.removeprefix("x_"): values for name, values in arrays.items() if name.startswith("x_")}
    x = {"x": arrays["x"]} if "x" in arrays else x
    first = next(iter(x.values()))
    n = len(first) if first.ndim else 0
    if n == 0:
        raise TuteeError("x holds no samples")
    for name in ("y", "domain", "recording", "test"):
        if name in arrays:
            column = arrays[name][:, 0] if arrays[name].shape[1:] == (1,) else arrays[name]
            arrays[name] = np.array(checks.one_a_row(column.tolist(), n, name))
    if any(np.shape(values)[:1] != (n,) for values in x.values()):
        raise TuteeError(f"the modalities {listing(x)} differ in their number of samples")
    domains = _names(arrays, "domain", "domains")
    keep = in_domain(domains, request.domain, n) & _on_side(arrays.get("test"), request.rows, n)
    if not keep.any():
        raise TuteeError(f"there are no {request.rows} rows" + (f" for {request.domain}" if request.domain else ""))
    picked = slice(None) if keep.all() else keep
    labels = _names(arrays, "y", "classes")
    return request.samples_type(
        x["x"][picked] if "x" in x else {name: values[picked] for name, values in x.items()},
        None if labels is None else labels[picked],
        rate_hz=_rate(arrays.get("rate_hz"), request.rate_hz),
        recording=arrays["recording"][picked] if "recording" in arrays else None,
        domain=None if domains is None else domains[picked],
        channels=_text(arrays["channels"]).ravel().tolist() if "channels" in arrays else None,
    )


def _names(arrays: dict[str, Array], column: str, table: str) -> Array | None:
    """A column as text, looked up in its table of names where it has one. -1 and NaN become the empty name."""
    if column not in arrays:
        return None
    values = arrays[column]
    if values.dtype.kind in "SU":
        return np.where(_text(values) == "-1", "", _text(values))
    if values.dtype.kind not in "biuf":
        raise TuteeError(f"{column} must hold whole numbers or names, not {values.dtype}")
    numbers = np.nan_to_num(values.astype(float), nan=-1)
    if (numbers % 1 != 0).any() or (numbers < -1).any() or (numbers > 2**53).any():
        raise TuteeError(f"{column} must hold names, or whole numbers from 0 with -1 for none")
    numbers = numbers.astype(np.int64)
    if table not in arrays:
        return np.where(numbers == -1, "", numbers.astype(str))
    names = _text(arrays[table]).ravel()
    if numbers.max() >= len(names):
        raise TuteeError(f"{column} goes up to {numbers.max()}, and {table} has {len(names)} names: count from 0")
    result: Array = np.append(names, "")[numbers]
    return result


def _text(values: Array) -> Array:
    return np.char.strip(np.char.decode(values, errors="replace") if values.dtype.kind == "S" else values.astype(str))


def _on_side(test: Array | None, rows: Rows, n: int) -> Array:
    if rows == "all":
        return np.ones(n, bool)
    if rows not in ("train", "test"):
        raise TuteeError(f"rows must be all, train or test, not {rows!r}")
    if test is None or test.dtype.kind not in "biu":
        raise TuteeError(f"there is no test array of true and false to pick the {rows} rows by")
    result: Array = test.astype(bool) == (rows == "test")
    return result


def _rate(stored: Array | None, given: float | None) -> float | None:
    if stored is None:
        return given
    rate = checks.as_rate(stored.item() if stored.size == 1 else stored.tolist())
    if given is not None and given != rate:
        raise TuteeError(f"the file says {rate:g} Hz, not {given} Hz: leave the rate out")
    return rate
