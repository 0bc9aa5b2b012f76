"""The client."""

import ctypes as c
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ._endpoint import Endpoint, send_flags
from ._enums import ClientFlag, LagGraph, SendFlag
from ._errors import StateError
from ._memory import Buffer, exactly, integers, make, outputs, readable, text
from ._native import constants as k
from ._native import types as t
from ._prediction import Runner, Step, run_restore, run_step
from ._schema import Schema, State, Type, TypeKey, TypeLike, as_type, received_type
from ._values import (
    Content,
    Event,
    Frame,
    Misprediction,
    Playback,
    Sample,
    Stats,
    Status,
    copied,
    native_contents,
)

_NEWEST_TICK = 2**64 - 1


class Client(Endpoint):
    """One session with a server. It connects as it is polled.

    With no `types` or no `command` it takes the server's, whose states are `Record`s. The options are
    those of snw_client_config, where 0 is the default. With `address` None, the caller moves the datagrams
    and sets the clock, or the client plays a `recording`.
    """

    _prefix = "snw_client_"

    def __init__(
        self,
        address: str | None,
        types: Iterable[TypeLike] = (),
        command: TypeLike | None = None,
        *,
        recording: str | os.PathLike[str] | None = None,
        flags: ClientFlag | int = 0,
        server_key: bytes | None = None,
        join_data: bytes = b"",
        contents: Iterable[Content] = (),
        timeout: int = 0,
        max_memory: int = 0,
        seed: int = 0,
        rate: int = 0,
        snapshot_rate: int = 0,
        packet_rate: int = 0,
        max_transfer: int = 0,
    ) -> None:
        super().__init__()
        self._schema = Schema(types)
        self._command = None if command is None else as_type(command)
        join_data, have = memoryview(join_data).tobytes(), native_contents(contents)
        config = make(
            t.snw_client_config,
            address=text(address),
            recording=None if recording is None else text(os.fspath(recording)),
            types=self._schema.native(self._accessors),
            type_count=len(self.types),
            command=c.pointer(self._command._native(self._accessors)) if self._command else None,
            flags=flags,
            server_key=None if server_key is None else exactly(k.SNW_KEY_BYTES, server_key, "a key"),
            join_data=join_data,
            join_length=len(join_data),
            contents=have,
            content_count=len(have),
            timeout=timeout,
            max_memory=max_memory,
            seed=seed,
            rate=rate,
            snapshot_rate=snapshot_rate,
            packet_rate=packet_rate,
            max_transfer=max_transfer,
        )
        self._create(config)

    def _event(self, event: t.snw_event) -> Event:
        copy = super()._event(event)
        if event.kind == k.SNW_EVENT_CONNECTED:
            if not self.types:
                types: list[Type] = []
                while entry := self._server_type(len(types)):
                    types.append(entry)
                self._schema = Schema(types)
            self._command = self._command or self._server_type(k.SNW_NONE)
        return copy

    def _server_type(self, index: int) -> Type | None:
        native = make(t.snw_type)
        if not self._call("type", index, native):
            return None
        return received_type(
            native, (self._filled("field", t.snw_field, index, i) for i in range(native.field_count))
        )

    def _require_types(self) -> None:
        if not self.types:
            self._require_open()
            raise StateError("the client has no types; it takes the server's at CONNECTED")

    def _read(self, name: str, *arguments: Any, info: t.snw_entity_info | None = None) -> Any:
        self._require_types()
        return super()._read(name, *arguments, info=info)

    def status(self) -> Status:
        return copied(Status, self._filled("status", t.snw_status))

    def stats(self) -> Stats:
        return copied(Stats, self._filled("stats", t.snw_stats))

    def frame(self) -> Frame:
        """Fixes the view time for this frame's reads. Call it after polling."""
        return copied(Frame, self._filled("frame", t.snw_frame))

    def command(self, command: State = b"", duration: int | None = None) -> None:
        """Predicts a command and sends it. By default it covers the time since the last one."""
        if self._command is None and command != b"" and not self.closed:
            raise StateError("the client has no command type; it takes the server's at CONNECTED")
        argument = self._command._argument(command) if self._command else (None, 0)
        self._call("command", *argument, k.SNW_AUTO if duration is None else duration)

    def pending(self, number: int) -> tuple[Any, int]:
        """A command after the status's `rollback_command`, and its duration."""
        if self._command is None:
            return None, self._call("pending", number, None, 0)
        command = self._command.struct()
        return command, self._call("pending", number, c.byref(command), self._command.size)

    def pending_tick(self, number: int) -> int:
        """The tick that a pending command is for; 0 unless the server holds commands."""
        tick = c.c_uint64()
        self._call("pending_tick", number, tick)
        return tick.value

    def set_predict(self, hook: Callable[[Step], object] | None) -> None:
        """Sets the hook that predicts commands. What it raises comes out of the call that ran it."""
        self._set_step_hook("set_predict", run_step, hook)

    def set_restore(self, hook: Callable[[Step], object] | None) -> None:
        """Sets the hook that puts the engine's own world back to a step's `states`, as before a replay."""
        self._set_step_hook("set_restore", run_restore, hook)

    def _set_step_hook(self, name: str, run: Runner, hook: Callable[[Step], object] | None) -> None:
        work = None if hook is None else lambda _user, step: run(self, hook, step.contents)
        self._set_hook(name, t.snw_predict_fn, work)

    def set_predicted(
        self,
        entities: Iterable[int] | None = None,
        *,
        radius: float = 0,
        position: str | None = None,
        types: Iterable[TypeKey] = (),
        by_tick: bool = False,
        max_replay: int = 0,
    ) -> None:
        """Replaces all the settings of snw_predicted_set. With no arguments there is no set at all."""
        if keys := list(types):
            self._require_types()
        listed = integers(() if entities is None else entities)
        taken = integers(self._schema.find(key)[0] for key in keys)
        native = make(
            t.snw_predicted_set,
            flags=k.SNW_STEP_BY_TICK if by_tick else 0,
            entities=listed,
            entity_count=len(listed),
            radius=radius,
            position=text(position),
            types=taken,
            type_count=len(taken),
            max_replay=max_replay,
        )
        has_settings = entities is not None or radius or position or keys or by_tick or max_replay
        self._call("set_predicted", native if has_settings else None)

    def predicted(self) -> list[int]:
        """The predicted set as of the status's `rollback_tick`, without what this client controls."""
        return self._list("predicted", c.c_uint32)

    def misprediction(self) -> Misprediction | None:
        """The latest misprediction, if there has been one."""
        native = make(t.snw_misprediction)
        return copied(Misprediction, native) if self._call("misprediction", native) else None

    def entities(self) -> list[int]:
        """The numbers of the entities in view, in rising order."""
        return self._list("entities", c.c_uint32)

    def controlled(self) -> list[int]:
        """The numbers of the entities that this client controls."""
        return self._list("controlled", c.c_uint32)

    def states(self, type: TypeKey | None = None) -> Iterator[tuple[int, Any]]:
        """The number and state of each entity in view, type by type, or of one type."""
        self._require_types()
        for index, entry in enumerate(self.types) if type is None else [self._schema.find(type)]:
            with self._lock:
                total = self._call("read_many", index, None, None, entry.size, 0)
                numbers, states = (c.c_uint32 * total)(), (entry.struct * total)()
                self._call("read_many", index, numbers, states, entry.size, total)
            yield from zip(numbers, states, strict=True)

    def read(self, entity: int) -> Any:
        """The state to draw: the hook's prediction if it has the entity, else interpolated."""
        return self._read("read", entity)

    def read_with_info(self, entity: int) -> Sample:
        return self._sample("read", entity)

    def draw_time(self, entity: int) -> int:
        """The game time that `read` shows an entity for. Evaluate its trajectory at that time."""
        time = c.c_int64()
        self._call("draw_time", entity, time)
        return time.value

    def read_many(
        self, type: TypeKey, states: Buffer, entities: Buffer | None = None, *, stride: int | None = None
    ) -> int:
        """Reads all entities of one type into an array, and their numbers into one of uint32.

        It returns their full count, which may exceed the array's length.
        """
        self._require_types()
        index, entry = self._schema.find(type)
        return self._call("read_many", index, *outputs(states, entities, entry.size, stride))

    def latest(self, entity: int) -> Any:
        """The newest state that the server sent, neither blended nor predicted."""
        return self._read("latest", entity)

    def latest_with_info(self, entity: int) -> Sample:
        return self._sample("latest", entity)

    def read_at(self, entity: int, tick: int) -> Any:
        """The server's state at a tick, neither blended nor predicted."""
        return self._read("read_at", entity, tick)

    def read_at_with_info(self, entity: int, tick: int) -> Sample:
        return self._sample("read_at", entity, tick)

    def entities_at(self, tick: int) -> list[int]:
        """The entities that `read_at` can give for a tick, in rising order."""
        return self._list("entities_at", c.c_uint32, tick)

    def changed(self, tick: int | None = None) -> list[int]:
        """The entities that have changed, come or gone through a tick, or the newest, since the last call.

        The first call lists all. Read each with `read_at`, where NotFoundError means that it is gone.
        """
        through = _NEWEST_TICK if tick is None else tick
        with self._lock:
            # What a call has room for is not listed again, so `_list` would lose it.
            numbers = (c.c_uint32 * self._call("changed", through, None, 0))()
            return list(numbers[: self._call("changed", through, numbers, len(numbers))])

    def pair(self, entity: int, time: int) -> tuple[Sample, Sample]:
        """The unblended states at or before a game time, and after it."""
        self._require_types()
        first, second = make(t.snw_entity_info), make(t.snw_entity_info)
        with self._lock:
            self._call("pair", entity, time, None, None, 0, first, second)
            entry = self.types[first.type]
            before, after = entry.struct(), entry.struct()
            self._call("pair", entity, time, c.byref(before), c.byref(after), entry.size, first, second)
        return Sample(before, self._info(first)), Sample(after, self._info(second))

    def set_smoothing(
        self,
        *,
        interpolate: bool = True,
        delay: int | None = None,
        nudge: int = 0,
        max_extrapolation: int | None = None,
        error_time: int | None = None,
        snap_distance: float | None = None,
        max_delay: int | None = None,
        switch_time: int | None = None,
    ) -> None:
        """Replaces all the settings of snw_smoothing. None is the default, and a time of 0 is none at all."""
        times = {
            "delay": delay,
            "max_delay": max_delay,
            "max_extrapolation": max_extrapolation,
            "error_time": error_time,
            "switch_time": switch_time,
        }
        native = make(
            t.snw_smoothing,
            flags=0 if interpolate else k.SNW_NO_INTERPOLATION,
            nudge=nudge,
            snap_distance=snap_distance,
            **{name: k.SNW_ZERO if time == 0 else time for name, time in times.items()},
        )
        self._call("set_smoothing", native)

    def lagometer(self, graph: LagGraph) -> list[int]:
        """A graph's samples, newest first. Those of SNAPSHOTS may be LAG_LOST or LAG_DEFERRED."""
        return self._list("lagometer", c.c_int32, graph)

    def send(self, data: Buffer, flags: SendFlag | int = 0, *, channel: int = 0) -> None:
        """Sends a message: by default reliably, and in order on a `channel` below CHANNELS."""
        self._call("send", *readable(data), send_flags(flags, channel))

    def transfer(self, tag: int, data: Buffer) -> None:
        """Sends a large block in the rate that commands and messages leave."""
        self._call("transfer", tag, *readable(data))

    def cancel(self, tag: int, *, outgoing: bool = False) -> None:
        """Cancels a transfer from the server, or to it."""
        self._call("cancel", tag, k.SNW_OUTGOING if outgoing else 0)

    def contents(self) -> list[Content]:
        """What the level requires."""
        return [copied(Content, native) for native in self._indexed("content", t.snw_content)]

    def ready(self, contents: Iterable[Content] = ()) -> bool:
        """Says that the level is loaded, with this content. Returns whether that matches the server's."""
        native = native_contents(contents)
        return bool(self._call("ready", native, len(native)))

    def set_rate(self, rate: int = 0, snapshot_rate: int = 0) -> None:
        """Asks for at most so many bytes and snapshots a second."""
        self._call("set_rate", rate, snapshot_rate)

    def disconnect(self, message: str | None = None) -> None:
        """Leaves after delivering the queued messages. Poll until the state is CLOSED."""
        self._call("disconnect", text(message))

    def receive(self, data: Buffer) -> None:
        """Own transport: hands over a datagram from the server."""
        self._call("receive", *readable(data))

    def playback(self) -> Playback:
        return copied(Playback, self._filled("playback", t.snw_playback))

    def set_speed(self, speed: float) -> None:
        """Sets the speed of playback; 0 pauses."""
        self._call("set_speed", speed)

    def seek(self, position: int) -> None:
        """Moves playback to a time from the recording's start."""
        self._call("seek", position)
