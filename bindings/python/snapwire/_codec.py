"""Delta coding without a session."""

import ctypes as c
from typing import Any

from ._handle import Handle
from ._memory import Buffer, readable
from ._schema import State, TypeLike, as_type


class Codec(Handle):
    """Codes one state against a baseline that is `elapsed` older, or against the defaults."""

    _prefix = "snw_codec_"

    def __init__(self, type: TypeLike) -> None:
        super().__init__()
        self.type = as_type(type)
        self._create(self.type._native(self._accessors))

    def max_bytes(self) -> int:
        """The most bytes that `encode` gives."""
        return self._call("max_bytes")

    def encode(self, state: State, baseline: State | None = None, elapsed: int = 0) -> bytes:
        data = c.create_string_buffer(self.max_bytes())
        length = self._call(
            "encode", self._baseline(baseline), *self.type._argument(state), elapsed, data, len(data)
        )
        return data.raw[:length]

    def decode(self, data: Buffer, baseline: State | None = None, elapsed: int = 0) -> tuple[Any, int]:
        """The state, and the number of bytes that it used."""
        state = self.type.struct()
        return state, self._call(
            "decode", self._baseline(baseline), *self.type._argument(state), elapsed, *readable(data)
        )

    def _baseline(self, baseline: State | None) -> Any:
        return None if baseline is None else self.type._argument(baseline)[0]
