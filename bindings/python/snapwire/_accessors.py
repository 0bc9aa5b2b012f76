"""Runs the getters and setters of one handle's types."""

import ctypes as c
from collections.abc import Callable
from typing import Any

from ._callbacks import Guard, call_arguments, callback
from ._fields import Field
from ._native import types as t


class Accessors:
    """Makes the C callbacks, which `guard` keeps."""

    def __init__(self, guard: Guard) -> None:
        self._callbacks = guard.callbacks

    def getter(self, field: Field, struct: Any) -> Any:
        def get(_user: object, state: int, value: int) -> None:
            data = field._pack(field.get(self._state(struct, state)))
            c.memmove(value, data, len(data))

        return self._callback(t.snw_get_fn, get) if field.hint.get else None

    def setter(self, field: Field, struct: Any) -> Any:
        def set(_user: object, state: int, value: int) -> None:
            target = self._state(struct, state)
            field.set(target, field._unpack(c.string_at(value, field.count * field.element_size)))
            c.memmove(state, c.byref(target), c.sizeof(struct))

        return self._callback(t.snw_set_fn, set) if field.hint.set else None

    def _state(self, struct: Any, address: int) -> Any:
        """The caller's own object if it is the one at that address, and otherwise a copy."""
        for argument in call_arguments():
            given = getattr(argument, "_obj", None)
            if isinstance(given, struct) and c.addressof(given) == address:
                return given
        return struct.from_buffer_copy(c.string_at(address, c.sizeof(struct)))

    def _callback(self, kind: Any, work: Callable[[object, int, int], None]) -> Any:
        native = callback(kind, work)
        self._callbacks.setdefault("accessors", []).append(native)
        return native
