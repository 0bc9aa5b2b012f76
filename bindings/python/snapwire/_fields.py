"""Fields: how they are found in a ctypes struct, and read and written by name."""

import ctypes as c
import struct
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from ._enums import Element, FieldFlag, Lerp
from ._errors import FieldValueError, SchemaError
from ._memory import Buffer, check_range, members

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
_ELEMENTS: dict[Any, Element] = {
    c.c_uint8: Element.U8,
    c.c_int8: Element.I8,
    c.c_uint16: Element.U16,
    c.c_int16: Element.I16,
    c.c_uint32: Element.U32,
    c.c_int32: Element.I32,
    c.c_uint64: Element.U64,
    c.c_int64: Element.I64,
    c.c_bool: Element.BOOL,
    c.c_float: Element.F32,
    c.c_double: Element.F64,
    c.c_char: Element.STRING,
}
_FOREIGN_ORDER = c.BigEndianStructure if sys.byteorder == "little" else c.LittleEndianStructure


@dataclass(frozen=True, kw_only=True)
class Hint:
    """How one field is coded, blended and predicted, as in snw_field.

    `element` overrides the C type's own (QUAT, BYTES), or makes one field of a struct such as a vec3.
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


class Struct(c.Structure):
    """A ctypes.Structure that refuses an integer out of its member's range, and a misspelt member."""

    _hints_: ClassVar[Mapping[str, Hint]] = {}

    def __setattr__(self, name: str, value: Any) -> None:
        kind = members(type(self)).get(name)
        if kind is None and not hasattr(type(self), name):
            raise AttributeError(f"{type(self).__name__} has no member {name!r}")
        check_range(name, kind, value)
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

    @property
    def _format(self) -> str:
        doubles = self.element is Element.QUAT and self.element_size == 8
        return f"={self.count}{'d' if doubles else CODES[self.element]}"

    def get(self, state: Buffer) -> Any:
        """A number, a tuple of numbers, a str or bytes."""
        values = struct.unpack_from(self._format, state, self.offset)
        if self.element is Element.STRING:
            return values[0].partition(b"\0")[0].decode(errors="replace")
        return values[0] if len(values) == 1 else values

    def set(self, state: Buffer, value: Any) -> None:
        if self.element in (Element.STRING, Element.BYTES):
            value = value.encode() if isinstance(value, str) else memoryview(value).tobytes()
            if len(value) + (self.element is Element.STRING) > self.count:
                raise FieldValueError(f"{self.name}: {len(value)} bytes do not fit")
            value = (value,)
        try:
            data = struct.pack(self._format, *(value if hasattr(value, "__iter__") else (value,)))
        except (struct.error, OverflowError) as error:
            raise FieldValueError(f"{self.name}: {error}") from None
        struct.pack_into(f"{len(data)}s", state, self.offset, data)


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


def find_fields(cls: Any, hints: Mapping[str, Hint]) -> list[Field]:
    """The fields of a struct, named as the C macros would name them: `path.base`, `guns[1].ammo`."""
    unused = dict(hints)
    fields = list(_walk_struct(cls, "", 0, unused))
    if unused:
        raise SchemaError(f"{cls.__name__}: no field for the hints {sorted(unused)}")
    return fields


def _walk_struct(cls: Any, prefix: str, offset: int, hints: dict[str, Hint]) -> Iterator[Field]:
    if issubclass(cls, _FOREIGN_ORDER):
        raise SchemaError(f"{cls.__name__} is not in this machine's byte order")
    for name, hint in getattr(cls, "_hints_", {}).items():
        hints.setdefault(prefix + name, replace(hint, rate=hint.rate and prefix + hint.rate))
    bit_fields = {entry[0] for base in cls.__mro__ for entry in vars(base).get("_fields_", ()) if entry[2:]}
    for name, kind in members(cls).items():
        if name in bit_fields and not hints.get(prefix + name, Hint()).skip:
            raise SchemaError(f"{prefix}{name} is a bit field; use a whole integer with Hint(bits=...)")
        yield from _walk(kind, prefix + name, offset + getattr(cls, name).offset, hints)


def _walk(kind: Any, name: str, offset: int, hints: dict[str, Hint]) -> Iterator[Field]:
    hint, item = hints.pop(name, Hint()), kind
    if hint.skip:
        return
    while issubclass(item, c.Array):
        item = item._type_
    # An array of strings is many fields, where one of numbers is a single one.
    strings = item is c.c_char and item is not kind and kind._type_ is not item and not hint.element
    if issubclass(item, c.Structure) and not hint.element or strings:
        if hint != Hint():
            raise SchemaError(f"{name} is several fields: give each its hint, or give `element`")
        if kind is item:
            yield from _walk_struct(kind, name + ".", offset, hints)
        else:
            for index in range(kind._length_):
                yield from _walk(
                    kind._type_, f"{name}[{index}]", offset + index * c.sizeof(kind._type_), hints
                )
    elif item in _ELEMENTS or hint.element and issubclass(item, c.Structure):
        element = Element(hint.element or _ELEMENTS[item])
        size = c.sizeof(item) if item in _ELEMENTS else struct.calcsize("=" + CODES[element])
        yield Field(name, offset, element, size, c.sizeof(kind) // size, hint)
    else:
        raise SchemaError(f"{name}: a {item.__name__} cannot be sent; leave it out with Hint(skip=True)")
