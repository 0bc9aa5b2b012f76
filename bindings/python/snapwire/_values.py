"""Copies of the C structs; snapwire.h describes their members. Times are in microseconds."""

import ctypes as c
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from enum import Enum
from functools import cache
from typing import Any, NamedTuple, TypeVar, get_type_hints

from ._enums import ClientState, CostPart, EntityFlag, EventFlag, EventKind, FrameFlag, PlaybackFlag, Reason
from ._errors import ArgumentError
from ._library import call
from ._memory import exactly, make, struct_array, text
from ._native import constants as k
from ._native import types as t
from ._schema import Type

V = TypeVar("V")
DIGEST_BYTES = 32


def optional(number: int) -> int | None:
    return None if number == k.SNW_NONE else number


@cache
def _conversions(cls: Any) -> list[tuple[str, Callable[[Any], Any] | None]]:
    known: dict[Any, Callable[[Any], Any]] = {
        str: lambda raw: raw.decode(errors="replace"),
        bytes: bytes,
        int | None: optional,
    }
    return [
        (name, kind if isinstance(kind, type) and issubclass(kind, Enum) else known.get(kind))
        for name, kind in get_type_hints(cls).items()
        if kind is not KW_ONLY
    ]


def copied(cls: type[V], native: c.Structure, **given: Any) -> V:
    """Fills a dataclass from the struct's members of the same names."""
    for name, convert in _conversions(cls):  # type: ignore[arg-type]
        if name not in given:
            given[name] = convert(getattr(native, name)) if convert else getattr(native, name)
    return cls(**given)


@dataclass(frozen=True)
class Address:
    """Names a peer by up to 31 bytes, which an own transport may choose freely."""

    data: bytes

    @staticmethod
    def parse(string: str) -> "Address":
        """Reads "1.2.3.4:port", "[ipv6]:port" or "[ipv6%interface]:port"."""
        native = t.snw_address()
        encoded = text(string)
        try:
            call("snw_address_parse", encoded, native)
        except ArgumentError:
            # The C function gives only a code.
            message = f"{string!r} is not an IP address and port, or names an unknown interface"
            raise ArgumentError(message) from None
        return Address._of(native)

    def __str__(self) -> str:
        string = c.create_string_buffer(k.SNW_ADDRESS_TEXT)
        call("snw_address_format", self._native(), string, len(string))
        return string.value.decode()

    @staticmethod
    def _of(native: t.snw_address) -> "Address":
        return Address(bytes(native.bytes)[: native.length])

    def _native(self) -> t.snw_address:
        native = t.snw_address()
        if len(self.data) > len(native.bytes):
            raise ArgumentError(f"an address has up to {len(native.bytes)} bytes, not {len(self.data)}")
        native.length = len(self.data)
        native.bytes[: len(self.data)] = self.data
        return native


def native_address(address: Address | str) -> t.snw_address:
    return (Address.parse(address) if isinstance(address, str) else address)._native()


class Datagram(NamedTuple):
    """For an own transport to send. From a client, `to` is empty."""

    data: bytes
    to: Address


@dataclass(slots=True)
class Event:
    """What a poll gives. Members that its kind does not set are 0, empty or None."""

    kind: EventKind
    client: int
    slot: int | None
    entity: int | None
    type: Type | None
    data: bytes
    # Of a COMMAND event: `data` as the command struct.
    command: Any
    number: int
    tick: int
    duration: int
    time: int
    flags: EventFlag
    reason: Reason | None
    done: int
    total: int
    address: Address | None

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")

    @property
    def last_state(self) -> Any:
        """The state that a destroyed entity was finished with. It is None if the entity was only removed."""
        if self.kind is not EventKind.DESTROYED or self.type is None or not self.data:
            return None
        return self.type.struct.from_buffer_copy(self.data)

    @property
    def effect(self) -> Any:
        """The struct of an EFFECT event. It is None for other events."""
        if self.kind is not EventKind.EFFECT or self.type is None:
            return None
        return self.type.struct.from_buffer_copy(self.data)

    @property
    def channel(self) -> int:
        """The channel that a message came on. It is 0 for one that has none, and for other events."""
        return self.number if self.kind is EventKind.MESSAGE else 0

    @property
    def from_earlier_level(self) -> bool:
        """Whether the client sent a message before it knew of the server's present level."""
        return EventFlag.EARLIER_LEVEL in self.flags

    @property
    def deferred(self) -> bool:
        """Whether the bandwidth limit left some entities of a SNAPSHOT with older states."""
        return EventFlag.DEFERRED in self.flags


@dataclass(frozen=True)
class Content:
    """Something that both sides must agree on. Never use a server's `name` as a path unchecked."""

    name: str
    digest: bytes


def native_contents(contents: Iterable[Content]) -> Any:
    items = [
        make(t.snw_content, name=text(item.name), digest=exactly(DIGEST_BYTES, item.digest, "a digest"))
        for item in contents
    ]
    return struct_array(t.snw_content, items)


@dataclass(slots=True)
class EntityInfo:
    """What is known of the state that a read gave."""

    type: Type
    tick: int
    time: int
    known_tick: int
    known_time: int
    generation: int
    teleports: int
    flags: EntityFlag


@dataclass(slots=True)
class Stats:
    """The figures of one connection."""

    rate: int
    round_trip: int
    jitter: int
    delay: int
    loss_out: float
    loss_in: float
    datagrams_sent: int
    datagrams_received: int
    datagrams_dropped: int
    bytes_sent: int
    bytes_received: int
    header_bytes: int
    message_bytes: int
    snapshot_bytes: int
    command_bytes: int
    snapshots: int
    deferred: int
    mispredictions: int
    prediction_steps: int
    _: KW_ONLY
    send_failures: int = 0
    datagram_size: int = 0
    controlled_mispredictions: int = 0


@dataclass(slots=True, kw_only=True)
class Totals:
    """The figures of a whole server. From `commits` on they are counters, which never fall."""

    clients: int
    entities: int
    worst_loss: float
    worst_round_trip: int
    commits: int
    joins: int
    datagrams_sent: int
    datagrams_received: int
    datagrams_dropped: int
    send_failures: int
    bytes_sent: int
    bytes_received: int
    snapshot_bytes: int
    message_bytes: int
    snapshots: int
    deferred: int


@dataclass(slots=True)
class Status:
    """Where a client stands."""

    state: ClientState
    tick_interval: int
    tick: int
    time: int
    complete_tick: int
    applied_tick: int
    applied_command: int
    next_command: int
    server_key: bytes
    slot: int | None
    _: KW_ONLY
    rollback_tick: int = 0
    rollback_command: int = 0


@dataclass(slots=True)
class Frame:
    """The times of one frame."""

    flags: FrameFlag
    time: int
    tick: int
    fraction: float
    delay: int
    command_tick: int
    command_fraction: float
    commands_due: int


@dataclass(slots=True)
class Playback:
    """Where playback stands."""

    flags: PlaybackFlag
    position: int
    duration: int
    first_tick: int
    speed: float
    fault: str
    _: KW_ONLY
    tick_interval: int = 0


@dataclass(slots=True)
class Cost:
    """One row of a profile."""

    part: CostPart
    type_name: str
    field: str
    bits: int
    count: int


@dataclass(slots=True)
class Misprediction:
    """The first differing field of a misprediction."""

    entity: int
    command: int
    predicted: float
    actual: float
    field: str
    element: int


@dataclass(slots=True)
class ServerInfo:
    """What a server tells anyone who asks. Nothing in it is authenticated."""

    players: int
    max_clients: int
    round_trip: int
    name: str
    level: str
    _: KW_ONLY
    address: Address = Address(b"")
    protocol: int = 0
    compatible: bool = False


class Sample(NamedTuple):
    """A state, with what is known of it."""

    state: Any
    info: EntityInfo
