"""What servers and clients share."""

import ctypes as c
from collections.abc import Callable, Iterator
from typing import Any

from ._enums import EventFlag, EventKind, LogLevel, Reason
from ._errors import ArgumentError
from ._handle import Caller
from ._host import Host
from ._memory import Buffer, make, readable
from ._native import constants as k
from ._native import types as t
from ._schema import Schema, Type
from ._values import Address, Cost, EntityInfo, Event, Sample, copied, native_address, optional

_KINDS = {kind.value: kind for kind in EventKind}


def send_flags(flags: int, channel: int) -> int:
    """The C flags for a send call's arguments. The library refuses those that do not go together."""
    if not 0 <= channel < k.SNW_CHANNELS:
        raise ArgumentError(f"channel is {channel}; it must be 0 to {k.SNW_CHANNELS - 1}")
    return int(flags) | channel << k.SNW_CHANNEL_SHIFT


class Reader(Caller):
    """Reads entities of any type."""

    _schema: Schema

    @property
    def types(self) -> tuple[Type, ...]:
        """The entity types. A client that takes the server's has none before CONNECTED."""
        return self._schema.types

    def _read(self, name: str, *arguments: Any, info: t.snw_entity_info | None = None) -> Any:
        with self._lock:
            if len(self.types) == 1:
                entry = self.types[0]
            else:
                probe = t.snw_entity_info(c.sizeof(t.snw_entity_info))
                self._call(name, *arguments, None, 0, probe)
                entry = self.types[probe.type]
            state = entry.struct()
            self._call(name, *arguments, c.byref(state), entry.size, info)
            return state

    def _sample(self, name: str, *arguments: Any) -> Sample:
        info = make(t.snw_entity_info)
        return Sample(self._read(name, *arguments, info=info), self._info(info))

    def _info(self, info: t.snw_entity_info) -> EntityInfo:
        return copied(EntityInfo, info, type=self.types[info.type])


class Endpoint(Reader, Host):
    """The base of `Server` and `Client`."""

    _command: Type | None

    @property
    def command_type(self) -> Type | None:
        return self._command

    def poll(self) -> Event | None:
        """Takes in datagrams and gives the next event, if there is one."""
        event = t.snw_event(c.sizeof(t.snw_event))
        with self._lock:
            while self._call("poll", event):
                if event.kind in _KINDS:
                    return self._event(event)
        return None

    def events(self) -> Iterator[Event]:
        """Polls until no event is left. Run it to its end each tick or frame."""
        while event := self.poll():
            yield event

    def _event(self, event: t.snw_event) -> Event:
        kind, command = _KINDS[event.kind], None
        data = c.string_at(event.data, event.length) if event.length else b""
        if kind is EventKind.COMMAND and self._command:
            command = self._command.struct.from_buffer_copy(data)
        return Event(
            kind=kind,
            client=event.client,
            slot=optional(event.slot),
            entity=optional(event.entity),
            type=None if event.type == k.SNW_NONE else self.types[event.type],
            data=data,
            command=command,
            number=event.number,
            tick=event.tick,
            duration=event.duration,
            time=event.time,
            flags=EventFlag(event.flags),
            reason=Reason(event.reason) if event.reason else None,
            done=event.done,
            total=event.total,
            address=Address._of(event.address) if event.address.length else None,
        )

    def table(self, key: int) -> bytes:
        """A value of the keyed table; empty if it has none."""
        return self._bytes("table", key)

    def clock(self) -> int:
        """The link's clock."""
        now = c.c_int64()
        self._call("clock", now)
        return now.value

    def flush(self) -> None:
        """Sends what is due now."""
        self._call("flush")

    def send_foreign(self, to: Address | str, data: Buffer) -> None:
        """Sends a datagram of another protocol from the same port."""
        self._call("send_foreign", native_address(to), *readable(data))

    def set_profiling(self, on: bool) -> None:
        """Starts counting, from zero, where the snapshots' bits go; or stops."""
        self._call("set_profiling", int(on))

    def costs(self) -> list[Cost]:
        """The profile so far. Its rows add up to all the bits of the snapshots."""
        return [copied(Cost, native) for native in self._indexed("cost", t.snw_cost)]

    def set_log(self, hook: Callable[[LogLevel, str], object] | None) -> None:
        """Sets the hook for the library's diagnostics. What it raises comes out of the poll that ran it."""

        def run(_user: object, level: int, line: bytes) -> None:
            if hook is not None:
                hook(LogLevel(level), line.decode())

        self._set_hook("set_log", t.snw_log_fn, None if hook is None else run)
