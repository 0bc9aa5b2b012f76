"""Turns Python values into memory that C can safely be pointed at."""

import ctypes as c
import re
from array import array
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar

from ._errors import ArgumentError

# Anything with the buffer protocol. NumPy's stubs declare it only from Python 3.12 on.
Buffer: TypeAlias = Any
S = TypeVar("S", bound=c.Structure)

RANGES: dict[Any, tuple[int, int]] = {
    **{kind: (0, 256 ** c.sizeof(kind) - 1) for kind in (c.c_uint8, c.c_uint16, c.c_uint32, c.c_uint64)},
    **{
        kind: (-(256 ** c.sizeof(kind)) // 2, 256 ** c.sizeof(kind) // 2 - 1)
        for kind in (c.c_int8, c.c_int16, c.c_int32, c.c_int64)
    },
}


def out_of_range(name: str, value: int, low: int, high: int) -> OverflowError:
    return OverflowError(f"{name} is {value}, outside {low} to {high}")


@lru_cache(maxsize=1024)
def members(struct: Any) -> dict[str, Any]:
    """The C type of each member, inherited ones first."""
    return {entry[0]: entry[1] for cls in reversed(struct.__mro__) for entry in vars(cls).get("_fields_", ())}


@lru_cache(maxsize=1024)
def bit_widths(struct: Any) -> dict[str, int]:
    """The width of each member that is a bit field."""
    entries = (entry for cls in struct.__mro__ for entry in vars(cls).get("_fields_", ()))
    return {entry[0]: entry[2] for entry in entries if entry[2:]}


def range_of_bits(width: int, signed: bool) -> tuple[int, int]:
    low = -(1 << width - 1) if signed else 0
    return low, low + (1 << width) - 1


def check_range(name: str, kind: Any, value: Any) -> None:
    if kind in RANGES:
        low, high = RANGES[kind]
        if not isinstance(value, kind) and not low <= value <= high:
            raise out_of_range(name, value, low, high)
    elif isinstance(value, tuple) and hasattr(kind, "_length_"):
        for item in value:
            check_range(name, kind._type_, item)


def make(struct: type[S], **values: Any) -> S:
    """One of the header's structs, with `size` set. It keeps what its members point at alive."""
    result, kinds = struct(), members(struct)
    if "size" in kinds:
        result.size = c.sizeof(struct)
    for name, value in values.items():
        if value is not None:
            check_range(name, kinds[name], value)
            setattr(result, name, c.cast(value, c.c_void_p).value if kinds[name] is c.c_void_p else value)
    result.referents = values
    return result


def struct_array(struct: type[S], items: Sequence[S]) -> "c.Array[S]":
    result = (struct * len(items))(*items)
    vars(result)["referents"] = items
    return result


def text(value: str | None) -> bytes | None:
    if value is not None and "\0" in value:
        raise ArgumentError("text cannot hold a zero character")
    return None if value is None else value.encode()


def exactly(length: int, data: Buffer, name: str) -> Any:
    """A copy of a key or digest."""
    data = memoryview(data).tobytes()
    if len(data) != length:
        raise ArgumentError(f"{name} has {len(data)} bytes, not {length}")
    return (c.c_uint8 * length).from_buffer_copy(data)


def vector(values: Iterable[float]) -> Any:
    floats = tuple(values)
    if len(floats) != 3:
        raise ArgumentError(f"a position has 3 coordinates, not {len(floats)}")
    return (c.c_float * 3)(*floats)


def is_flat(view: memoryview, codes: str, size: int) -> bool:
    """Whether the items are plain native numbers of this kind."""
    return view.itemsize == size and view.format.lstrip("@=<") in tuple(codes)


def integers(values: Iterable[int], kind: Any = c.c_uint32) -> Any:
    """A C array of unsigned numbers."""
    size = c.sizeof(kind)
    try:
        view = memoryview(values)  # type: ignore[arg-type]
    except TypeError:
        view = None
    if view is None or view.ndim != 1 or not is_flat(view, "ILQ", size):
        view = memoryview(array("I" if size == 4 else "Q", list(values)))
    return (kind * len(view)).from_buffer_copy(view if view.c_contiguous else view.tobytes())


def readable(data: Buffer) -> tuple[Any, int]:
    """A pointer argument and its length. It pins the buffer, or is a copy if that is read-only or strided."""
    if type(data) is bytes:
        return data, len(data)
    view = memoryview(data)
    if view.readonly or not view.c_contiguous or not view.nbytes:
        return view.tobytes(), view.nbytes
    return c.byref(c.c_char.from_buffer(view)), view.nbytes


def writable(data: Buffer, kind: Any = c.c_char) -> tuple[Any, int]:
    """The same for a buffer that C fills."""
    view = memoryview(data)
    if view.readonly or not view.c_contiguous:
        raise ArgumentError("an output buffer must be writable and contiguous")
    # Python would later follow whatever was written over a pointer.
    if re.search("[OPXzZ&]", re.sub(":[^:]*:", "", view.format)):
        raise ArgumentError("an output buffer cannot hold objects or pointers")
    first = kind.from_buffer(view) if view.nbytes else kind()
    if c.addressof(first) % c.alignment(kind):
        raise ArgumentError("an output buffer must be aligned for its items")
    return c.byref(first), view.nbytes


def outputs(
    states: Buffer, entities: Buffer | None, size: int, stride: int | None
) -> tuple[Any, Any, int, int]:
    """The arguments of a call that fills two arrays: numbers, states, stride and capacity."""
    view = memoryview(states)
    capacity, stride = rows(view, size, stride)
    if entities is None:
        numbers = (c.c_uint32 * capacity)()
    else:
        numbers, length = writable(entities, c.c_uint32)
        if not is_flat(memoryview(entities), "IL", 4) or length < 4 * capacity:
            raise ArgumentError(f"`entities` must hold at least {capacity} uint32")
    return numbers, writable(view)[0], stride, capacity


def rows(data: Buffer, size: int, stride: int | None) -> tuple[int, int]:
    """The count and stride of the structs of `size` bytes in a buffer."""
    view = memoryview(data)
    if stride is None:
        stride = size
        untyped = view.ndim == 1 and is_flat(view, "Bbc", 1)
        row = view.nbytes // len(view) if view.ndim > 1 and len(view) else view.itemsize
        if view.nbytes and not untyped and row != size:
            raise ArgumentError(
                f"the items have {row} bytes and the type {size}; pass stride= if that is meant"
            )
    if stride < max(size, 1) or view.nbytes % stride:
        raise ArgumentError(f"{view.nbytes} bytes are not whole structs of {size} bytes, {stride} apart")
    return view.nbytes // stride, stride
