"""Typed, immutable records that travel and rest as MessagePack."""

import io
from base64 import b64decode, b64encode
from typing import Annotated, Any, Self, TypeAlias

import msgpack
import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from tutee.arrays import Array

_NPY_EXTENSION = 1


def _to_npy(array: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _from_npy(content: bytes) -> Any:
    return np.load(io.BytesIO(content), allow_pickle=False)


ArrayField: TypeAlias = Annotated[
    Array,
    PlainValidator(lambda value: _from_npy(b64decode(value)) if isinstance(value, str) else np.asarray(value)),
    PlainSerializer(lambda array: b64encode(_to_npy(array)).decode(), when_used="json"),
]
"""An array in a record: NumPy's own format, which in JSON is spelled in base 64."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def __eq__(self, other: object) -> bool:
        # Comparing field by field would stumble over arrays.
        return type(other) is type(self) and other.to_bytes() == self.to_bytes()

    def __hash__(self) -> int:
        return hash(self.to_bytes())

    def to_bytes(self) -> bytes:
        return bytes(msgpack.packb(self.model_dump(), default=lambda a: msgpack.ExtType(_NPY_EXTENSION, _to_npy(a))))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls.model_validate(msgpack.unpackb(content, ext_hook=lambda _, npy: _from_npy(npy)))
