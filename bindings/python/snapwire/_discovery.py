"""Finds the fields of a ctypes struct."""

import ctypes as c
import struct
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ._enums import Element
from ._errors import SchemaError
from ._fields import CODES, Field, Hint
from ._memory import RANGES, bit_widths, members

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
_UNSIGNED = {1: Element.U8, 2: Element.U16, 4: Element.U32, 8: Element.U64}
_FOREIGN_ORDER = c.BigEndianStructure if sys.byteorder == "little" else c.LittleEndianStructure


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
    own = {name: hint for name, hint in _within(prefix, hints).items() if name.isidentifier()}
    # A list's length and a word of flags travel in the fields that name them.
    spoken_for = {name for hint in own.values() for name in (hint.length, hint.member)}

    def integer(name: str, user: str) -> Field:
        kind: Any = members(cls).get(name)
        if kind not in RANGES or name in bit_widths(cls):
            raise SchemaError(f"{prefix}{user}: {name!r} is not a whole integer member of {cls.__name__}")
        place = offset + getattr(cls, name).offset
        return Field(prefix + name, place, _ELEMENTS[kind], c.sizeof(kind), 1, Hint())

    for name in {**members(cls), **own}:
        hint, full_name = own.get(name, Hint()), prefix + name
        is_member = name in members(cls)
        is_property = bool(hint.get or hint.set) or isinstance(getattr(cls, name, None), property)
        if not (is_member or is_property or hint.member):
            continue
        hints.pop(full_name, None)
        if hint.skip or name in spoken_for and name not in own:
            continue
        if is_property:
            yield _property(cls, name, full_name, offset, hint)
        elif hint.mask or hint.member:
            yield _masked(integer(hint.member or name, name), full_name, hint)
        elif name in bit_widths(cls):
            yield _bit_field(cls, name, full_name, offset, hint)
        else:
            kind, place = members(cls)[name], offset + getattr(cls, name).offset
            if hint.length:
                yield _list(kind, full_name, place, hint, hints, integer(hint.length, name))
            else:
                yield from _walk(kind, full_name, place, hint, hints)


def _within(prefix: str, hints: Mapping[str, Hint]) -> dict[str, Hint]:
    return {name.removeprefix(prefix): hint for name, hint in hints.items() if name.startswith(prefix)}


def _walk(kind: Any, name: str, offset: int, hint: Hint, hints: dict[str, Hint]) -> Iterator[Field]:
    item = kind
    if hint.skip:
        return
    while issubclass(item, c.Array):
        item = item._type_
    # An array of strings is many fields, where one of numbers is a single one.
    strings = item is c.c_char and item is not kind and kind._type_ is not item and not hint.element
    if hint.element is Element.STRUCT:
        yield _structs(item, c.sizeof(kind), name, offset, hint, hints)
    elif issubclass(item, c.Structure) and not hint.element or strings:
        if hint != Hint():
            raise SchemaError(f"{name} is several fields: give each its hint, or give `element`")
        if kind is item:
            yield from _walk_struct(kind, name + ".", offset, hints)
        else:
            for index in range(kind._length_):
                indexed, place = f"{name}[{index}]", offset + index * c.sizeof(kind._type_)
                yield from _walk(kind._type_, indexed, place, hints.pop(indexed, Hint()), hints)
    elif item in _ELEMENTS or hint.element and issubclass(item, c.Structure):
        element = Element(hint.element or _ELEMENTS[item])
        size = c.sizeof(item) if item in _ELEMENTS else _size_of(element)
        yield Field(name, offset, element, size, c.sizeof(kind) // size, hint)
    else:
        raise SchemaError(f"{name}: a {item.__name__} cannot be sent; leave it out with Hint(skip=True)")


def _size_of(element: Element) -> int:
    return struct.calcsize("=" + CODES[element])


def _element(name: str, element: Element | None) -> Element:
    if element not in CODES:
        raise SchemaError(f"{name} needs an `element` other than STRUCT")
    return Element(element)


def _structs(item: Any, size: int, name: str, offset: int, hint: Hint, hints: dict[str, Hint]) -> Field:
    if not issubclass(item, c.Structure) or not size:
        raise SchemaError(f"{name} holds no structs")
    inner = _within(name + ".", hints)
    for member, given in inner.items():
        del hints[f"{name}.{member}"]
        inner[member] = replace(given, rate=given.rate and given.rate.removeprefix(name + "."))
    fields, item_size = tuple(find_fields(item, inner)), c.sizeof(item)
    return Field(
        name, offset, Element.STRUCT, item_size, size // item_size, hint, members=fields, _struct=item
    )


def _list(kind: Any, name: str, offset: int, hint: Hint, hints: dict[str, Hint], length: Field) -> Field:
    if not issubclass(kind, c.Array):
        raise SchemaError(f"{name} has a length, but is not an array")
    if not hint.element and issubclass(kind._type_, c.Structure):
        hint = replace(hint, element=Element.STRUCT)
    elif not hint.element and kind._type_ is c.c_char:
        hint = replace(hint, element=Element.BYTES)
    if hint.element or not issubclass(kind._type_, c.Array):
        (field,) = _walk(kind, name, offset, hint, hints)
        if field.element is Element.QUAT or field.count == kind._length_:
            return replace(field, length=length)
    raise SchemaError(f"{name}: an item of a list is one element or a struct; put an array in a struct")


def _masked(word: Field, name: str, hint: Hint) -> Field:
    if not 0 < hint.mask < 256**word.element_size:
        raise SchemaError(f"{name} needs a `mask` within the {word.element_size} bytes of {word.name}")
    element = _element(name, hint.element or _UNSIGNED[word.element_size])
    return Field(name, word.offset, element, _size_of(element), 1, hint, mask=hint.mask, _word=word)


def _bit_field(cls: Any, member: str, name: str, offset: int, hint: Hint) -> Field:
    kind = members(cls)[member]
    if kind not in RANGES:
        raise SchemaError(f"{name}: ctypes gives a bool bit field a whole byte; make it an unsigned integer")
    # Where the bits lie depends on the platform and on Python's version, so ask ctypes itself.
    probe = cls.from_buffer_copy(bytes(c.sizeof(cls)))
    getattr(cls, member).__set__(probe, -1)
    bits = bytes(probe).lstrip(b"\0")
    element = _element(name, hint.element or _ELEMENTS[kind])
    place = offset + c.sizeof(cls) - len(bits)
    return Field(name, place, element, _size_of(element), 1, hint, mask=int.from_bytes(bits, "little"))


def _property(cls: Any, member: str, name: str, offset: int, hint: Hint) -> Field:
    if not (hint.get or hint.set):
        hint = replace(hint, get=getattr(cls, member).fget, set=getattr(cls, member).fset)
    element = _element(name, hint.element)
    count = hint.count or (4 if element is Element.QUAT else 1)
    return Field(name, offset, element, _size_of(element), count, hint, _struct=cls)
