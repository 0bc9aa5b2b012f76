"""Runs the getters and setters of one handle's types."""

import ctypes as c
from collections.abc import Callable
from typing import Any

from ._fields import Field
from ._native import types as t


class Accessors:
    """Owns the C callbacks, and keeps what they raise, which must not unwind through the library."""

    def __init__(self) -> None:
        self.callbacks: list[object] = []
        # How many calls are under way. A prediction hook's reads run within another.
        self.depth = 0
        self._arguments: tuple[Any, ...] = ()
        self._error: BaseException | None = None

    def call(self, function: Callable[..., int], *arguments: Any) -> int:
        """Calls into the library, and raises the first exception of an accessor that this ran."""
        outer = self._arguments, self._error
        self._arguments, self._error = arguments, None
        self.depth += 1
        try:
            return function(*arguments)
        finally:
            self.depth -= 1
            raised = self._error
            self._arguments, self._error = outer
            if raised is not None:
                raise raised

    def getter(self, field: Field, struct: Any) -> Any:
        def get(state: int, value: int) -> None:
            data = field._pack(field.get(self._state(struct, state)))
            c.memmove(value, data, len(data))

        return self._callback(t.snw_get_fn, get) if field.hint.get else None

    def setter(self, field: Field, struct: Any) -> Any:
        def set(state: int, value: int) -> None:
            target = self._state(struct, state)
            field.set(target, field._unpack(c.string_at(value, field.count * field.element_size)))
            c.memmove(state, c.byref(target), c.sizeof(struct))

        return self._callback(t.snw_set_fn, set) if field.hint.set else None

    def _state(self, struct: Any, address: int) -> Any:
        """The caller's own object if it is the one at that address, and otherwise a copy."""
        for argument in self._arguments:
            given = getattr(argument, "_obj", None)
            if isinstance(given, struct) and c.addressof(given) == address:
                return given
        return struct.from_buffer_copy(c.string_at(address, c.sizeof(struct)))

    def _callback(self, kind: Any, work: Callable[[int, int], None]) -> Any:
        def run(_user: object, state: int, value: int) -> int:
            try:
                work(state, value)
            except BaseException as error:
                self._error = error if self._error is None else self._error
                return 1
            return 0

        self.callbacks.append(kind(run))
        return self.callbacks[-1]
