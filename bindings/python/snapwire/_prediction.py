"""What a prediction or restore hook gets."""

import ctypes as c
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

from ._endpoint import Endpoint, Reader
from ._library import call_with_error
from ._native import constants as k
from ._native import types as t
from ._schema import State, Type, TypeKey
from ._values import Sample


def _spawn(*arguments: Any) -> int:
    return call_with_error("snw_world_spawn", *arguments)


class World(Reader):
    """Every entity as the server last sent it. It is closed when the hook returns."""

    _prefix = "snw_world_"

    def __init__(self, client: Endpoint, pointer: int) -> None:
        self._pointer, self._lock, self._schema = c.c_void_p(pointer), client._lock, client._schema
        self._guard = client._guard

    def entities(self) -> list[int]:
        return self._list("entities", c.c_uint32)

    def read(self, entity: int) -> Any:
        return self._read("read", entity)

    def read_with_info(self, entity: int) -> Sample:
        return self._sample("read", entity)

    def spawn(self, state: State, type: TypeKey | None = None) -> int:
        """Makes an entity that the server will make too, with the same SPAWN_KEY fields. Returns its number.

        Call it in replays too. By default the state's class gives its type.
        """
        index, entry = self._schema.find(state.__class__ if type is None else type)
        with self._lock:
            self._require_open()
            return self._guard.call(_spawn, self._pointer, index, *entry._argument(state))


@dataclass(slots=True)
class Step:
    """One command to apply. The hook changes the predicted entities' `states`, which go by entity number."""

    number: int
    duration: int
    # False in a replay, when sounds and effects should not fire again.
    first_run: bool
    # None for the restore hook.
    command: Any
    # The controlled entities, then the predicted set, then the spawns.
    states: dict[int, Any]
    world: World
    _: KW_ONLY
    # The numbers of the entities that the client controls.
    controlled: tuple[int, ...] = ()
    # The server tick and the game time of the states that this step makes, or that the restore hook is given.
    tick: int = 0
    time: int = 0


Runner: TypeAlias = Callable[[Endpoint, Callable[[Step], object], t.snw_step], None]


def run_step(client: Endpoint, hook: Callable[[Step], object], native: t.snw_step) -> None:
    states = _run_on_copies(client, hook, native)
    for i in range(native.count):
        c.memmove(native.states[i], *client.types[native.types[i]]._argument(states[native.entities[i]]))


def run_restore(client: Endpoint, hook: Callable[[Step], object], native: t.snw_step) -> None:
    _run_on_copies(client, hook, native)


def _copy(entry: Type, address: int) -> Any:
    return entry.struct.from_buffer_copy(c.string_at(address, entry.size))


def _run_on_copies(client: Endpoint, hook: Callable[[Step], object], native: t.snw_step) -> dict[int, Any]:
    """Nothing that the hook keeps points into the library. Returns the states as it left them."""
    states = {
        native.entities[i]: _copy(client.types[native.types[i]], native.states[i])
        for i in range(native.count)
    }
    layout = client.command_type
    world = World(client, native.world)
    step = Step(
        number=native.number,
        duration=native.duration,
        first_run=bool(native.flags & k.SNW_FIRST_RUN),
        command=_copy(layout, native.command) if layout and native.command else None,
        states=states,
        world=world,
        controlled=tuple(native.entities[: native.controlled]),
        tick=native.tick,
        time=native.time,
    )
    try:
        hook(step)
    finally:
        world._pointer.value = None
    return states
