"""The library's allocator."""

import ctypes as c
from typing import Any

from ._errors import ArgumentError
from ._library import call
from ._memory import check_range, make
from ._native import types as t


def set_allocator(allocate: Any, free: Any, user: int = 0) -> None:
    """Makes the library take its memory from two C functions, for good. It must be the first call into it.

    Each is a function of a `ctypes.CDLL` or its address, with the signature of snw_allocate_fn or
    snw_free_fn. Python functions are refused: the library's threads call these, also while the interpreter
    exits, and a garbage collection within one could call the library again.
    """
    check_range("user", c.c_size_t, user)
    allocator = make(
        t.snw_allocator,
        allocate=t.snw_allocate_fn(_address("allocate", allocate)),
        free=t.snw_free_fn(_address("free", free)),
        user=user,
    )
    call("snw_set_allocator", allocator)


def _address(name: str, function: Any) -> int:
    if isinstance(function, int):
        check_range(name, c.c_size_t, function)
        return function
    # A ctypes callback keeps the thunk that leads back into Python.
    kept = getattr(function, "_objects", None) or {}
    is_callback = any(type(item).__name__ == "CThunkObject" for item in kept.values())
    if is_callback or not isinstance(function, c._CFuncPtr):  # type: ignore[attr-defined]
        raise ArgumentError(f"`{name}` must be a C function or its address; Python cannot serve as one")
    return c.cast(function, c.c_void_p).value or 0
