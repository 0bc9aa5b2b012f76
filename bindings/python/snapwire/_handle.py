"""The life of an opaque handle."""

import ctypes as c
import threading
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from ._accessors import Accessors
from ._callbacks import Guard, callback
from ._errors import ClosedError, ReenteredError
from ._library import call, call_with_error, failure, function
from ._memory import S, make
from ._native import types as t

H = TypeVar("H", bound="Handle")


class Caller:
    """Calls the functions that start with `_prefix` on one pointer."""

    _prefix: ClassVar[str]

    def __init__(self) -> None:
        self._pointer = c.c_void_p()
        # ctypes drops the GIL. This keeps other threads from freeing the handle, or what it has lent.
        self._lock = threading.RLock()
        self._guard = Guard()

    def _require_open(self) -> None:
        if not self._pointer:
            raise ClosedError(f"this {type(self).__name__} is closed")

    def _call(self, name: str, *arguments: Any) -> int:
        with self._lock:
            self._require_open()
            export = function(self._prefix + name)
            result: int = (
                self._guard.call(export, self._pointer, *arguments)
                if self._guard.callbacks
                else export(self._pointer, *arguments)
            )
            if result < 0:
                raise self._failure(name, result)
            return result

    def _failure(self, name: str, code: int) -> BaseException:
        return failure(self._prefix + name, code)

    def _filled(self, name: str, struct: type[S], *arguments: Any) -> S:
        result = make(struct)
        self._call(name, *arguments, result)
        return result

    def _list(self, name: str, kind: Any, *arguments: Any) -> list[int]:
        capacity = 256
        while True:
            items = (kind * capacity)()
            count = self._call(name, *arguments, items, capacity)
            if count <= capacity:
                return list(items[:count])
            capacity = 1 << count.bit_length()

    def _indexed(self, name: str, struct: type[S]) -> list[S]:
        found: list[S] = []
        with self._lock:
            while self._call(name, len(found), native := make(struct)):
                found.append(native)
        return found

    def _bytes(self, name: str, *arguments: Any) -> bytes:
        with self._lock:
            data = c.create_string_buffer(self._call(name, *arguments, None, 0))
            self._call(name, *arguments, data, len(data))
            return data.raw


class Handle(Caller):
    """Owns a handle that has create, destroy and last_error functions."""

    def __init__(self) -> None:
        super().__init__()
        self._accessors = Accessors(self._guard)

    def _create(self, *arguments: Any) -> None:
        self._guard.call(call_with_error, self._prefix + "create", *arguments, self._pointer)

    def _failure(self, name: str, code: int) -> BaseException:
        error = t.snw_error()
        function(self._prefix + "last_error")(self._pointer, error)
        return failure(self._prefix + name, code, error.message if error.code == code else b"")

    def _set_hook(self, name: str, kind: Any, work: Callable[..., object] | None) -> None:
        native = kind() if work is None else callback(kind, work)
        with self._lock:
            # If this is interrupted, the library may have the old hook or the new, so both must live.
            kept = self._guard.callbacks.setdefault(name, [])
            kept.append(native)
            self._call(name, native, None)
            del kept[:-1]
            if work is None:
                del self._guard.callbacks[name]

    @property
    def closed(self) -> bool:
        return not self._pointer

    def close(self) -> None:
        """Frees the handle. Any later call but this one raises ClosedError."""
        with self._lock:
            if self._guard.depth:
                raise ReenteredError("a hook cannot close the handle that runs it")
            pointer, self._pointer.value = self._pointer.value, None
            if pointer:
                call(self._prefix + "destroy", pointer)

    def __enter__(self: H) -> H:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        if getattr(self, "_pointer", None):
            self.close()

    def __reduce__(self) -> Any:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled")
