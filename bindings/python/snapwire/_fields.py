"""Fields: their hints, and how they are read and written by name."""

import ctypes as c
import struct
from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from ._enums import Element, FieldFlag, Lerp
from ._errors import ArgumentError, FieldValueError
from ._memory import RANGES, Buffer, bit_widths, check_range, members, out_of_range, range_of_bits

# The struct module's code for each element type. NumPy shares them.
CODES = {
    Element.U8: "B",
    Element.I8: "b",
    Element.U16: "H",
    Element.I16: "h",
    Element.U32: "I",
    Element.I32: "i",
    Element.U64: "Q",
    Element.I64: "q",
    Element.BOOL: "?",
    Element.F32: "f",
    Element.F64: "d",
    Element.QUAT: "f",
    Element.STRING: "s",
    Element.BYTES: "s",
}
_SIGNED = (Element.I8, Element.I16, Element.I32, Element.I64)


@dataclass(frozen=True, kw_only=True)
class Hint:
    """How one field is coded, blended and predicted, as in snw_field.

    `element` overrides the C type's own (QUAT, BYTES), or makes one field of a struct such as a vec3.
    STRUCT makes one field of an array of structs, as SNW_MEMBERS does.
    `skip` leaves a member out.
    """

    bits: int = 0
    step: float = 0
    grid: float = 0
    lerp: Lerp | None = None
    rate: str | None = None
    rate_scale: float = 0
    time_unit: int = 0
    tolerance: float = 0
    flags: FieldFlag = FieldFlag(0)
    element: Element | None = None
    skip: bool = False
    # Makes an array a list: this integer member of the same struct says how many items are in use.
    length: str | None = None
    # Sends only these bits of the member. With `member`, they are that one's, and the hint's name is free.
    mask: int = 0
    member: str | None = None
    # Makes each integer the number of another entity, or this value for no entity.
    refers: int | None = None
    # 1 to 8 makes the field private, and sends it also to that circle of `Server.set_circle`.
    circle: int = 0
    # `get(state)` and `set(state, value)` stand for a member of `count` elements. A hint for a `property`
    # takes that one's. Either way it needs an `element`.
    get: Callable[[Any], Any] | None = None
    set: Callable[[Any, Any], object] | None = None
    count: int = 0


class Struct(c.Structure):
    """A ctypes.Structure that refuses an integer out of its member's range, and a misspelt member."""

    _hints_: ClassVar[Mapping[str, Hint]] = {}

    def __setattr__(self, name: str, value: Any) -> None:
        kind = members(type(self)).get(name)
        if kind is None and not hasattr(type(self), name):
            raise AttributeError(f"{type(self).__name__} has no member {name!r}")
        check_range(name, kind, value)
        width = bit_widths(type(self)).get(name)
        if width and kind in RANGES and isinstance(value, int):
            low, high = range_of_bits(width, RANGES[kind][0] < 0)
            if not low <= value <= high:
                raise out_of_range(name, value, low, high)
        super().__setattr__(name, value)


@dataclass(frozen=True)
class Field:
    """One field of a `Type`."""

    name: str
    offset: int
    element: Element
    element_size: int
    count: int
    hint: Hint
    _: KW_ONLY
    # The value is only these bits of the bytes at `offset`.
    mask: int = 0
    # Of a list: the integer that says how many items are in use.
    length: "Field | None" = None
    # Of a STRUCT: the fields of each item.
    members: "tuple[Field, ...]" = ()
    # The class of a STRUCT's items, or the one at `offset` that has the accessors.
    _struct: Any = None
    # The whole integer that a hint's mask is for.
    _word: "Field | None" = None

    @property
    def _code(self) -> str:
        return "d" if self.element is Element.QUAT and self.element_size == 8 else CODES[self.element]

    @property
    def _per_item(self) -> int:
        return 4 if self.element is Element.QUAT else 1

    @property
    def _has_accessors(self) -> bool:
        return bool(self.hint.get or self.hint.set)

    def get(self, state: Buffer) -> Any:
        """A number, a str, bytes, or a tuple of numbers or of copied structs. A list gives those in use."""
        if self._has_accessors:
            if self.hint.get is None:
                raise ArgumentError(f"{self.name} has no getter")
            return self.hint.get(self._owner(state))
        if self.mask:
            return self._get_masked(state)
        count = self.count
        if self.length:
            count = max(0, min(count, self.length.get(state) * self._per_item))
        return self._unpack(struct.unpack_from(f"{count * self.element_size}s", state, self.offset)[0])

    def set(self, state: Buffer, value: Any) -> None:
        """Takes what `get` gives. A struct may be a mapping by field name. It sets a list's length too."""
        if self._has_accessors:
            if self.hint.set is None:
                raise ArgumentError(f"{self.name} has no setter")
            self.hint.set(self._owner(state), value)
        elif self.mask:
            self._set_masked(state, value)
        else:
            data = self._pack(value)
            if self.length:
                self.length.set(state, len(data) // (self.element_size * self._per_item))
            struct.pack_into(f"{len(data)}s", state, self.offset, data)

    def _owner(self, state: Buffer) -> Any:
        return state if isinstance(state, self._struct) else self._struct.from_buffer(state, self.offset)

    def _unpack(self, data: bytes) -> Any:
        if self.element is Element.STRUCT:
            starts = range(0, len(data), self.element_size)
            return tuple(self._struct.from_buffer_copy(data, start) for start in starts)
        if self.element is Element.STRING:
            return data.partition(b"\0")[0].decode(errors="replace")
        if self.element is Element.BYTES:
            return data
        values = struct.unpack(f"={len(data) // self.element_size}{self._code}", data)
        return values[0] if len(values) == 1 and not self.length else values

    def _pack(self, value: Any) -> bytes:
        """All of the field's bytes, or those of a list's items."""
        if self.element in (Element.STRING, Element.BYTES):
            data = value.encode() if isinstance(value, str) else memoryview(value).tobytes()
            if len(data) + (self.element is Element.STRING) > self.count:
                raise FieldValueError(f"{self.name}: {len(data)} bytes do not fit")
            return data if self.length else data.ljust(self.count, b"\0")
        values = tuple(value) if hasattr(value, "__iter__") or isinstance(value, c.Array) else (value,)
        count = len(values)
        if count > self.count or count % self._per_item or count < self.count and not self.length:
            most = "up to " if self.length else ""
            raise FieldValueError(f"{self.name} takes {most}{self.count} values, not {count}")
        if self.element is Element.STRUCT:
            return b"".join(map(self._pack_item, values))
        try:
            return struct.pack(f"={count}{self._code}", *values)
        except (struct.error, OverflowError) as error:
            raise FieldValueError(f"{self.name}: {error}") from None

    def _pack_item(self, item: Any) -> bytes:
        if isinstance(item, self._struct):
            return bytes(item)[: self.element_size]
        if not isinstance(item, Mapping):
            raise TypeError(f"{self.name}: a {type(item).__name__} is not a {self._struct.__name__}")
        made = self._struct.from_buffer_copy(bytes(self.element_size))
        assign(self.name, {member.name: member for member in self.members}, made, item)
        return bytes(made)

    def _masked_bytes(self, state: Buffer) -> memoryview:
        return memoryview(state).cast("B")[self.offset : self.offset + (self.mask.bit_length() + 7) // 8]

    def _positions(self) -> list[int]:
        return [position for position in range(self.mask.bit_length()) if self.mask >> position & 1]

    def _get_masked(self, state: Buffer) -> int:
        word, width = int.from_bytes(self._masked_bytes(state), "little"), self.mask.bit_count()
        value = sum((word >> position & 1) << place for place, position in enumerate(self._positions()))
        if self.element is Element.BOOL:
            return bool(value)
        return value - (1 << width) if self.element in _SIGNED and value >> width - 1 else value

    def _set_masked(self, state: Buffer, value: Any) -> None:
        number = int(self._unpack(self._pack(value)))
        low, high = range_of_bits(self.mask.bit_count(), self.element in _SIGNED)
        if not low <= number <= high:
            raise FieldValueError(f"{self.name} is {number}, outside {low} to {high}")
        view = self._masked_bytes(state)
        bits = sum((number >> place & 1) << position for place, position in enumerate(self._positions()))
        view[:] = (int.from_bytes(view, "little") & ~self.mask | bits).to_bytes(len(view), "little")


def assign(owner: str, fields: Mapping[str, Field], state: Buffer, values: Mapping[str, Any]) -> None:
    """Sets fields by name."""
    for name, value in values.items():
        if name not in fields:
            raise ArgumentError(f"{owner} has no field {name!r}, only {', '.join(fields)}")
        fields[name].set(state, value)


class Record(c.Structure):
    """A state whose type came from the server. It is indexed by field name, and `dict(record)` works."""

    _by_name: ClassVar[Mapping[str, Field]] = {}

    def keys(self) -> list[str]:
        return list(self._by_name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __getitem__(self, name: str) -> Any:
        return self._by_name[name].get(self)

    def __setitem__(self, name: str, value: Any) -> None:
        self._by_name[name].set(self, value)

    def __repr__(self) -> str:
        return f"Record({dict(self)})"
