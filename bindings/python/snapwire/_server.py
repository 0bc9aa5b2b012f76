"""The server."""

import ctypes as c
from collections.abc import Iterable, Sequence
from typing import Any

from ._client import Client
from ._endpoint import Endpoint, send_flags
from ._enums import Audience, ClientFlag, Reason, SendFlag, ServerFlag, View
from ._errors import ArgumentError
from ._library import call_with_error
from ._memory import (
    Buffer,
    exactly,
    integers,
    is_flat,
    make,
    outputs,
    readable,
    rows,
    struct_array,
    text,
    vector,
    writable,
)
from ._native import constants as k
from ._native import types as t
from ._schema import Schema, State, TypeKey, TypeLike, as_type
from ._values import Address, Content, Sample, Stats, Totals, copied, native_address, native_contents
from ._visibility import Map, Place, Viewpoint


class Server(Endpoint):
    """Replicates a world to its clients.

    The options are those of snw_server_config, where 0 is the default. With `address` None, the caller
    moves the datagrams and sets the clock.
    """

    _prefix = "snw_server_"

    def __init__(
        self,
        address: str | None,
        types: Iterable[TypeLike] = (),
        command: TypeLike | None = None,
        *,
        flags: ServerFlag | int = 0,
        tick_rate: float = 0,
        name: str | None = None,
        secret_key: bytes | None = None,
        model: bytes | None = None,
        history: int = 0,
        timeout: int = 0,
        loading_timeout: int = 0,
        command_allowance: int = 0,
        max_rewind: int = 0,
        seed: int = 0,
        max_clients: int = 0,
        max_entities: int = 0,
        datagram_size: int = 0,
        rate: int = 0,
        packet_rate: int = 0,
        max_message: int = 0,
        threads: int = 0,
        reserved_slots: int = 0,
        max_transfer: int = 0,
    ) -> None:
        super().__init__()
        self._schema = Schema(types)
        self._command = None if command is None else as_type(command)
        model = None if model is None else memoryview(model).tobytes()
        config = make(
            t.snw_server_config,
            address=text(address),
            types=self._schema.native(self._accessors),
            type_count=len(self.types),
            command=c.pointer(self._command._native(self._accessors)) if self._command else None,
            flags=flags,
            tick_rate=tick_rate,
            name=text(name),
            secret_key=None if secret_key is None else exactly(k.SNW_KEY_BYTES, secret_key, "a key"),
            model=model,
            model_length=len(model or b""),
            history=history,
            timeout=timeout,
            loading_timeout=loading_timeout,
            command_allowance=command_allowance,
            max_rewind=max_rewind,
            seed=seed,
            max_clients=max_clients,
            max_entities=max_entities,
            datagram_size=datagram_size,
            rate=rate,
            packet_rate=packet_rate,
            max_message=max_message,
            threads=threads,
            reserved_slots=reserved_slots,
            max_transfer=max_transfer,
        )
        self._create(config)

    def set(self, entity: int, state: State, type: TypeKey | None = None) -> None:
        """Creates or updates an entity for the next commit. By default the state's class gives its type."""
        index, entry = self._schema.find(state.__class__ if type is None else type)
        self._call("set", entity, index, *entry._argument(state))

    def set_many(
        self,
        type: TypeKey,
        states: Buffer,
        entities: Iterable[int] | None = None,
        *,
        first: int = 0,
        stride: int | None = None,
    ) -> None:
        """Sets all or none of an array of states, numbered by `entities` or else from `first`."""
        index, entry = self._schema.find(type)
        view = memoryview(states)
        count, stride = rows(view, entry.size, stride)
        self._call("set_many", _numbers(entities, count), first, count, index, readable(view)[0], stride)

    def set_for(self, entity: int, client: int, state: State | None, type: TypeKey | None = None) -> None:
        """Gives one client this state of a live entity in place of the usual one. None ends that."""
        if state is None:
            self._call("set_for", entity, client, None, 0)
        else:
            _, entry = self._schema.find(state.__class__ if type is None else type)
            self._call("set_for", entity, client, *entry._argument(state))

    def submit(self, entity: int, client: int, state: State, type: TypeKey | None = None) -> None:
        """In immediate mode: sets an entity as one client is to see it in this tick. Others do not see it."""
        index, entry = self._schema.find(state.__class__ if type is None else type)
        self._call("submit", entity, client, index, *entry._argument(state))

    def remove(self, entity: int) -> None:
        """Destroys an entity at the next commit."""
        self._call("remove", entity)

    def finish(self, entity: int) -> None:
        """Makes an entity's state its last: the next commit sends it, and the one after destroys the entity.

        Its viewers get that state as the `last_state` of their DESTROYED event.
        """
        self._call("finish", entity)

    def teleport(self, entity: int) -> None:
        """Keeps clients from blending between an entity's old state and this tick's."""
        self._call("teleport", entity)

    def commit(self, time: int, *, time_jump: bool = False) -> None:
        """Ends a tick at this game time, and sends the snapshots."""
        self._call("commit", time, k.SNW_TIME_JUMP if time_jump else 0)

    def set_tick(self, tick: int) -> None:
        """Numbers the tick under way; call it before that tick's polls. Within a level the numbers rise."""
        self._call("set_tick", tick)

    def set_tick_rate(self, tick_rate: float) -> None:
        """Changes the ticks a second, from the next commit on. The history keeps its number of ticks."""
        self._call("set_tick_rate", tick_rate)

    def rewind(self, entity: int, time: int) -> Sample:
        """An entity as it was at a game time. With a command's `time`, that is what the client drew."""
        return self._sample("rewind", entity, time)

    def rewind_many(
        self,
        type: TypeKey,
        time: int,
        states: Buffer,
        entities: Buffer | None = None,
        *,
        among: Iterable[int] | None = None,
        stride: int | None = None,
    ) -> int:
        """Rewinds all entities of one type, or those `among` some, into an array.

        Their numbers go into one of uint32. It returns their full count, which may exceed the array's length.
        """
        index, entry = self._schema.find(type)
        listed = None if among is None else integers(among)
        arrays = outputs(states, entities, entry.size, stride)
        return self._call("rewind_many", index, time, listed, 0 if listed is None else len(listed), *arrays)

    def quantize(self, state: Buffer, type: TypeKey | None = None) -> None:
        """Rounds a state in place as the wire would."""
        index, entry = self._schema.find(state.__class__ if type is None else type)
        self._call(
            "quantize", index, *(entry._argument if isinstance(state, c.Structure) else writable)(state)
        )

    def set_controller(self, entity: int, client: int | None) -> None:
        """Gives an entity to a client, who sees it privately and predicts it."""
        self._call("set_controller", entity, client or 0)

    def set_group(self, entity: int, group: int | None) -> None:
        """Puts an entity in a group whose members arrive together or not at all."""
        self._call("set_group", entity, group or 0)

    def set_priority(self, entity: int, priority: float, client: int | None = None) -> None:
        """Weights an entity, for one client or all, for when a tick exceeds the rate."""
        self._call("set_priority", entity, client or 0, priority)

    def set_map(self, map: Map) -> None:
        """Replaces the map, with every door closed."""
        self._call("set_map", map._native())

    def set_door(self, area: int, other_area: int, open: bool) -> None:
        self._call("set_door", area, other_area, bool(open))

    def set_place(self, entity: int, place: Place) -> None:
        """Says where an entity is. One with no place is seen from anywhere."""
        self._call("set_place", entity, place._native())

    def set_positions(
        self,
        positions: Iterable[Sequence[float]] | Buffer,
        entities: Iterable[int] | None = None,
        *,
        first: int = 0,
    ) -> None:
        """Sets only the positions of entities named as for `set_many`. A float32 buffer is the fast way."""
        try:
            view = memoryview(positions)  # type: ignore[arg-type]
        except TypeError:
            view = None
        if view is not None and is_flat(view, "f", 4) and (view.shape or ())[1:] in ((), (3,)):
            data = view.tobytes()
        else:
            data = b"".join(vector(position) for position in positions)
        count, stride = rows(data, c.sizeof(c.c_float * 3), None)
        floats = (c.c_float * (3 * count)).from_buffer_copy(data)
        self._call("set_positions", _numbers(entities, count), first, count, floats, stride)

    def set_viewpoints(self, client: int, viewpoints: Iterable[Viewpoint]) -> None:
        """A client sees what any of its viewpoints sees; with none, everything."""
        native = struct_array(t.snw_viewpoint, [viewpoint._native() for viewpoint in viewpoints])
        self._call("set_viewpoints", client, native, len(native))

    def set_audience(self, entity: int, audience: Audience, clients: Iterable[int]) -> None:
        """Limits whom the rules may show an entity to."""
        native = integers(clients, c.c_uint64)
        self._call("set_audience", entity, audience, native, len(native))

    def set_circle(self, entity: int, circle: int, clients: Iterable[int]) -> None:
        """Says which clients get an entity's fields that have this `Hint.circle`, 1 to 8."""
        native = integers(clients, c.c_uint64)
        self._call("set_circle", entity, circle, native, len(native))

    def set_view(self, entity: int, client: int, view: View) -> None:
        """Sets how one client sees one entity."""
        self._call("set_view", entity, client, view)

    def set_visible(self, client: int, entities: Iterable[int] | None) -> None:
        """Limits a client to these entities. None lifts the limit."""
        if entities is None:
            self._call("set_visible_bits", client, None, 0)
        else:
            native = integers(entities)
            self._call("set_visible", client, native, len(native))

    def set_visible_bits(self, client: int, bits: Buffer) -> None:
        """The same as a bit set: entity k is bit k % 8 of byte k // 8."""
        self._call("set_visible_bits", client, *readable(bits))

    def visible(self, client: int) -> list[int]:
        """The entities that a client would see if the tick ended now."""
        return self._list("visible", c.c_uint32, client)

    def send(self, client: int, data: Buffer, flags: SendFlag | int = 0, *, channel: int = 0) -> int:
        """Sends a message: by default reliably, and in order on a `channel` below CHANNELS.

        A full queue raises FullError. With SKIP_FULL it returns 1 instead of 0, and a MESSAGES_SKIPPED
        event follows.
        """
        return self._call("send", client, *readable(data), send_flags(flags, channel))

    def broadcast(self, data: Buffer, flags: SendFlag | int = 0, *, channel: int = 0) -> int:
        """Sends to every client that has a slot. If one's queue is full, nobody gets it.

        With SKIP_FULL the others do. It returns how many were skipped, and a MESSAGES_SKIPPED event
        names each.
        """
        return self._call("broadcast", *readable(data), send_flags(flags, channel))

    def send_to_viewers(self, entity: int, data: Buffer, flags: SendFlag = SendFlag.ONE_SHOT) -> None:
        """Sends to whoever sees an entity. It cannot be reliable."""
        self._call("send_to_viewers", entity, *readable(data), flags)

    def send_near(
        self, position: Sequence[float], range: float, data: Buffer, flags: SendFlag = SendFlag.ONE_SHOT
    ) -> None:
        """Sends to clients with a viewpoint in range. It cannot be reliable."""
        self._call("send_near", vector(position), range, *readable(data), flags)

    def send_effect(
        self,
        state: State,
        type: TypeKey | None = None,
        *,
        viewers_of: int | None = None,
        position: Sequence[float] | None = None,
        range: float | None = None,
        audience: Audience = Audience.EXCEPT,
        clients: Iterable[int] = (),
        with_private: bool = False,
    ) -> None:
        """Sends a struct as an effect of the next commit. By default the state's class gives its type.

        It goes to whoever sees the entity `viewers_of`, to those within `range` of `position`, or else to
        all; and of those, to the `audience` of `clients`.
        """
        index, entry = self._schema.find(state.__class__ if type is None else type)
        if (position is None) != (range is None):
            raise ArgumentError("give both position and range, or neither")
        listed = integers(clients, c.c_uint64)
        flags = 0 if viewers_of is None else k.SNW_TO_VIEWERS
        reach = make(
            t.snw_reach,
            flags=flags | (k.SNW_WITH_PRIVATE if with_private else 0),
            position=None if position is None else vector(position),
            clients=listed,
            client_count=len(listed),
            audience=audience,
            entity=viewers_of or 0,
            range=range or 0,
        )
        self._call("send_effect", index, *entry._argument(state), reach)

    def transfer(self, client: int, tag: int, data: Buffer) -> None:
        """Sends up to 1 GiB in the rate that snapshots and messages leave."""
        self._call("transfer", client, tag, *readable(data))

    def cancel(self, client: int, tag: int, *, outgoing: bool = False) -> None:
        """Cancels a transfer from the client, or to it."""
        self._call("cancel", client, tag, k.SNW_OUTGOING if outgoing else 0)

    def set_table(self, key: int, data: Buffer, *, timed: bool = False) -> None:
        """Sets a value of the keyed table, which every client gets. An empty one is no value."""
        self._call("set_table", key, *readable(data), k.SNW_TIMED if timed else 0)

    def set_level(
        self, name: str | None = None, contents: Iterable[Content] = (), *, allow_downloads: bool = False
    ) -> None:
        """Starts a level. Every entity, the map and all viewpoints go."""
        native, flags = native_contents(contents), k.SNW_ALLOW_DOWNLOADS if allow_downloads else 0
        self._call(
            "set_level",
            make(t.snw_level, name=text(name), contents=native, content_count=len(native), flags=flags),
        )

    def connect_local(
        self,
        types: Iterable[TypeLike] | None = None,
        command: TypeLike | None = None,
        *,
        flags: ClientFlag | int = 0,
        join_data: bytes = b"",
        contents: Iterable[Content] = (),
        timeout: int = 0,
        max_memory: int = 0,
        seed: int = 0,
        snapshot_rate: int = 0,
        max_transfer: int = 0,
    ) -> Client:
        """Makes a client in this process, with no socket and no encryption. Either may be closed first.

        By default it has this server's classes. The options are those of `Client`.
        """
        return _LocalClient(
            self,
            self.types if types is None else types,
            self._command if command is None else command,
            flags=flags,
            join_data=join_data,
            contents=contents,
            timeout=timeout,
            max_memory=max_memory,
            seed=seed,
            snapshot_rate=snapshot_rate,
            max_transfer=max_transfer,
        )

    def clients(self) -> list[int]:
        """The clients that have a slot, in slot order."""
        return self._list("clients", c.c_uint64)

    def accept(self, client: int, slot: int | None = None) -> None:
        """Answers a JOIN event with this slot, or the lowest open one."""
        self._call("accept", client, k.SNW_NONE if slot is None else slot)

    def refuse(self, client: int, reason: Reason = Reason.REFUSED, message: str | None = None) -> None:
        """The other answer to a JOIN event."""
        self._call("refuse", client, reason, text(message))

    def kick(self, client: int, message: str | None = None) -> None:
        self._call("kick", client, text(message))

    def shutdown(self, message: str | None = None) -> int:
        """Ends every session. Poll and call it again until it returns 0, the number still ending."""
        return self._call("shutdown", text(message))

    def set_rate(self, client: int, rate: int = 0, snapshot_rate: int = 0) -> None:
        """Caps one client's bytes and snapshots a second."""
        self._call("set_rate", client, rate, snapshot_rate)

    def stats(self, client: int | None = None) -> Stats:
        """The figures of one connection. With no client, only `datagrams_dropped`."""
        return copied(Stats, self._filled("stats", t.snw_stats, client or 0))

    def totals(self) -> Totals:
        """The figures of the whole server, fit for a metrics endpoint."""
        return copied(Totals, self._filled("totals", t.snw_totals))

    def address(self, client: int | None = None) -> Address:
        """The address of the server's socket, or of a client."""
        return Address._of(self._filled("address", t.snw_address, client or 0))

    def public_key(self) -> bytes:
        """What clients pin as `server_key`."""
        key = (c.c_uint8 * k.SNW_KEY_BYTES)()
        self._call("public_key", key)
        return bytes(key)

    def save_model(self) -> bytes:
        """The newest learnt model, for another server's `model`."""
        return self._bytes("save_model")

    def receive(self, sender: Address | str, data: Buffer) -> None:
        """Own transport: hands over a datagram. A bad one is dropped and counted."""
        self._call("receive", native_address(sender), *readable(data))


class _LocalClient(Client):
    def __init__(self, server: Server, *arguments: Any, **options: Any) -> None:
        self._server = server
        super().__init__(None, *arguments, **options)
        del self._server

    def _create(self, *arguments: Any) -> None:
        with self._server._lock:
            self._server._require_open()
            server = self._server._pointer
            self._guard.call(call_with_error, "snw_server_connect_local", server, *arguments, self._pointer)


def _numbers(entities: Iterable[int] | None, count: int) -> Any:
    numbers = None if entities is None else integers(entities)
    if numbers is not None and len(numbers) != count:
        raise ArgumentError(f"there are {len(numbers)} entity numbers for {count} items")
    return numbers
