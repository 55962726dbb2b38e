"""Typed, immutable records that travel and rest as MessagePack."""

import io
from typing import Annotated, Any, Self, TypeAlias

import msgpack
import numpy as np
from pydantic import BaseModel, ConfigDict, PlainValidator

from tutee.arrays import Array

_NPY_EXTENSION = 1

ArrayField: TypeAlias = Annotated[Array, PlainValidator(np.asarray)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def to_bytes(self) -> bytes:
        return bytes(msgpack.packb(self.model_dump(), default=_pack_array))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls.model_validate(msgpack.unpackb(content, ext_hook=_unpack_array))


def _pack_array(array: Array) -> Any:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return msgpack.ExtType(_NPY_EXTENSION, buffer.getvalue())


def _unpack_array(code: int, content: bytes) -> Any:
    return np.load(io.BytesIO(content), allow_pickle=False)
