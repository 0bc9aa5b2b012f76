"""Entity and command types."""

import ctypes as c
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from ._accessors import Accessors
from ._discovery import find_fields
from ._enums import Element, FieldFlag, Lerp
from ._errors import ArgumentError, SchemaError
from ._fields import Field, Hint, Record, assign
from ._memory import Buffer, make, readable, struct_array, text
from ._native import types as t

# An instance of a type's struct, a mapping from field names to values, or the struct's bytes.
State: TypeAlias = c.Structure | Mapping[str, Any] | Buffer


class Type:
    """A struct with the options of snw_type. `hints`, by full field name, override its `_hints_`."""

    def __init__(
        self,
        struct: type[c.Structure],
        name: str | None = None,
        *,
        hints: Mapping[str, Hint] | None = None,
        defaults: c.Structure | Mapping[str, Any] | None = None,
        send_interval: int = 0,
        priority: float = 0,
    ) -> None:
        if not (isinstance(struct, type) and issubclass(struct, c.Structure)):
            raise TypeError(f"a type needs a subclass of ctypes.Structure, not {struct!r}")
        self.struct = struct
        self.name = struct.__name__ if name is None else name
        self.size = c.sizeof(struct)
        found = struct._by_name.values() if issubclass(struct, Record) else find_fields(struct, hints or {})
        self.fields: Mapping[str, Field] = {field.name: field for field in found}
        self.send_interval, self.priority = send_interval, priority
        self._defaults = bytes(self.size)
        if defaults is not None:
            self._defaults = c.string_at(*self._argument(defaults))

    def __repr__(self) -> str:
        return f"<Type {self.name}: {', '.join(self.fields)}>"

    def new(self, values: Mapping[str, Any] | None = None) -> Any:
        """A state that has the defaults, and these values by field name."""
        state = self.struct.from_buffer_copy(self._defaults)
        assign(self.name, self.fields, state, values or {})
        return state

    @property
    def dtype(self) -> Any:
        """The layout, in a form that NumPy takes as a dtype."""
        return _dtype(self.fields.values(), self.size)

    def _argument(self, state: State) -> tuple[Any, int]:
        if isinstance(state, self.struct):
            return c.byref(state), self.size
        if isinstance(state, Mapping):
            return c.byref(self.new(state)), self.size
        if isinstance(state, c.Structure):
            raise TypeError(f"a {type(state).__name__} is not a {self.name}")
        pointer, length = readable(state)
        if length != self.size:
            raise ArgumentError(f"a {self.name} has {self.size} bytes, not {length}")
        return pointer, length

    def _native(self, accessors: Accessors | None = None) -> t.snw_type:
        """Without `accessors` it is for id Tech 3's codec, which takes only plain members."""
        fields = _native_fields(self.fields.values(), self.struct, accessors)
        return make(
            t.snw_type,
            struct_size=self.size,
            name=text(self.name),
            fields=fields,
            field_count=len(fields),
            defaults=self._defaults,
            send_interval=self.send_interval,
            priority=self.priority,
        )


TypeLike: TypeAlias = Type | type[c.Structure]
# Names one of a handle's types.
TypeKey: TypeAlias = TypeLike | str | int


def as_type(given: TypeLike) -> Type:
    return given if isinstance(given, Type) else Type(given)


class Schema:
    """A handle's entity types."""

    def __init__(self, types: Iterable[TypeLike]) -> None:
        self.types = tuple(as_type(given) for given in types)
        structs = [entry.struct for entry in self.types]
        self._indices: dict[object, int] = {}
        for index, entry in enumerate(self.types):
            self._indices.update({entry: index, entry.name: index, index: index})
            if structs.count(entry.struct) == 1:
                self._indices[entry.struct] = index

    def find(self, key: object) -> tuple[int, Type]:
        index = self._indices.get(key)
        if index is None:
            names = ", ".join(entry.name for entry in self.types)
            raise ArgumentError(f"{key!r} does not name exactly one of the types ({names})")
        return index, self.types[index]

    def native(self, accessors: Accessors) -> Any:
        types = [entry._native(accessors) for entry in self.types]
        return struct_array(t.snw_type, types) if types else None


def received_type(native: t.snw_type, fields: Iterable[t.snw_field]) -> Type:
    """A type that a client has taken from its server."""
    by_name = {field.name: field for field in map(_received_field, fields)}
    # The server picks the names, so they never become attributes.
    namespace = {"_fields_": [("_bytes", c.c_uint8 * native.struct_size)], "_by_name": by_name}
    name = (native.name or b"").decode(errors="replace")
    struct: type[Record] = type("Record", (Record,), namespace)
    defaults = (
        struct.from_buffer_copy(c.string_at(native.defaults, native.struct_size)) if native.defaults else None
    )
    return Type(struct, name, defaults=defaults, send_interval=native.send_interval, priority=native.priority)


def _received_field(field: t.snw_field) -> Field:
    hint = Hint(
        bits=field.bits,
        step=field.step,
        grid=field.grid,
        lerp=Lerp(field.lerp) if field.lerp else None,
        rate=field.rate.decode(errors="replace") if field.rate else None,
        rate_scale=field.rate_scale,
        time_unit=field.time_unit,
        tolerance=field.tolerance,
        flags=FieldFlag(field.flags),
    )
    name = field.name.decode(errors="replace")
    return Field(name, field.offset, Element(field.type), field.element_size, field.count or 1, hint)


def _native_fields(fields: Iterable[Field], struct: Any, accessors: Accessors | None) -> Any:
    return struct_array(t.snw_field, [_native_field(field, struct, accessors) for field in fields])


def _native_field(field: Field, struct: Any, accessors: Accessors | None) -> t.snw_field:
    if not field.count:
        raise SchemaError(f"{field.name} is an empty array")
    if not accessors and (field._has_accessors or field.mask or field.length):
        raise SchemaError(f"{field.name}: id Tech 3's tables have no bit fields, masks, lists or properties")
    hint = field.hint
    return make(
        t.snw_field,
        name=text(field.name),
        offset=0 if field._has_accessors else field.offset,
        type=field.element,
        element_size=field.element_size,
        count=field.count,
        bits=hint.bits,
        step=hint.step,
        grid=hint.grid,
        lerp=hint.lerp,
        rate=text(hint.rate),
        rate_scale=hint.rate_scale,
        time_unit=hint.time_unit,
        tolerance=hint.tolerance,
        flags=hint.flags if hint.refers is None else hint.flags | FieldFlag.REFERS,
        none=hint.refers,
        circle=hint.circle,
        mask=field.mask,
        members=_native_fields(field.members, field._struct, accessors) if field.members else None,
        member_count=len(field.members),
        length_offset=field.length.offset if field.length else 0,
        length_size=field.length.element_size if field.length else 0,
        get=accessors.getter(field, struct) if accessors else None,
        set=accessors.setter(field, struct) if accessors else None,
    )


def _dtype(fields: Iterable[Field], size: int) -> Any:
    """NumPy has no bit fields and no accessors. It gets a list's length, and a word of flags whole."""
    stored = {
        part.name: part
        for field in fields
        for part in (field.length, field._word or field)
        if part and not part.mask and not part._has_accessors
    }
    # An array is a buffer only if its fields are in order.
    stored = dict(sorted(stored.items(), key=lambda entry: entry[1].offset))
    return {
        "names": list(stored),
        "formats": [_numpy_format(field) for field in stored.values()],
        "offsets": [field.offset for field in stored.values()],
        "itemsize": size,
    }


def _numpy_format(field: Field) -> Any:
    if field.element is Element.STRUCT:
        return _dtype(field.members, field.element_size), (field.count,)
    if field.element is Element.STRING:
        return f"S{field.count}"
    code = "B" if field.element is Element.BYTES else field._code
    return code if field.count == 1 else (code, field.count)
