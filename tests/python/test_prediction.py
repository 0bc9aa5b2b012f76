"""The predicted set, the restore hook, spawns, and rewinding many."""

import ctypes as c

import numpy as np
import pytest
import snapwire as sw
from session import TICK, Input, Session, of_kind
from snapwire import EventKind


class Body(sw.Struct):
    _fields_ = [("x", c.c_float), ("health", c.c_uint8)]
    _hints_ = {"x": sw.Hint(tolerance=0.5), "health": sw.Hint(flags=sw.FieldFlag.UNPREDICTED)}


class Shot(sw.Struct):
    _fields_ = [("x", c.c_float), ("serial", c.c_uint8)]
    _hints_ = {"serial": sw.Hint(flags=sw.FieldFlag.SPAWN_KEY)}


def yard(server_flags: int = 0) -> Session:
    """The client controls body 0. Body 1 and shot 3 are near it, and body 2 is far."""
    s = Session((Body, Shot), server_flags, server_types=(Body, Shot))
    s.server.set_many(Body, (Body * 3)(Body(0), Body(5), Body(50)))
    s.server.set(3, Shot(1))
    s.server.set_controller(0, s.id)
    s.run()
    return s


def push_all(step: sw.Step) -> None:
    for state in step.states.values():
        state.x += step.command.forward


def test_a_set_is_chosen_by_list_or_distance() -> None:
    s = yard()
    s.client.set_predicted(radius=10, position="x")
    s.run()
    assert s.client.predicted() == [1, 3]
    s.client.set_predicted({2}, radius=10, position="x", types=[Body])
    s.run()
    assert s.client.predicted() == [1, 2]
    s.client.set_predicted()
    assert s.client.predicted() == []


def test_a_set_is_restored_and_stepped() -> None:
    s, restores = yard(), list[sw.Step]()
    s.client.set_predicted([1])
    s.client.set_restore(restores.append)
    s.client.set_predict(push_all)
    s.run()
    [restore] = restores
    assert (restore.command, restore.controlled, list(restore.states)) == (None, (0,), [0, 1])
    assert restore.tick * TICK == restore.time
    s.client.command(Input(2), TICK)
    assert [s.client.read(entity).x for entity in range(3)] == [2, 7, 50]
    s.run()
    assert len(restores) == 2 and restores[1].states[1].x == 5
    s.client.set_restore(lambda step: step.world.spawn(Shot()))
    with pytest.raises(sw.StateError, match="restore"):
        s.client.command(Input())
    s.client.set_restore(None)
    s.client.command(Input())


def test_the_loop_can_be_driven_from_plain_data() -> None:
    s = yard(sw.ServerFlag.HOLD_COMMANDS)
    s.client.set_predicted([1], by_tick=True, max_replay=64)
    s.run()
    s.client.frame()
    s.client.command(Input(2))
    status = s.client.status()
    assert (status.rollback_tick, status.rollback_command) == (status.tick, 0)
    assert s.client.pending_tick(1) > status.rollback_tick
    s.server.set(1, Body(6))
    s.run(2)
    assert (s.client.read_at(1, status.rollback_tick).x, s.client.latest(1).x) == (5, 6)
    assert s.client.read_at_with_info(3, status.rollback_tick).info.type.struct is Shot


def test_a_small_error_and_an_unpredicted_field_cause_no_replay() -> None:
    s = yard()
    s.client.set_predict(push_all)
    s.server.set(0, Body(0.25, health=7))
    s.run()
    assert s.client.misprediction() is None and s.client.read(0).health == 7
    s.server.set(0, Body(1, health=7))
    s.run()
    assert s.client.stats().mispredictions == 1


@pytest.mark.parametrize(("switch_time", "is_ahead"), [(0, True), (10 * sw.SECOND, False)])
def test_a_switch_takes_its_time(switch_time: int, is_ahead: bool) -> None:
    s = yard()
    s.client.set_smoothing(delay=10 * TICK, switch_time=switch_time)
    s.client.set_predict(push_all)
    s.client.frame()
    s.client.set_predicted([1])
    s.run(3)
    view = s.client.frame().time
    assert s.client.draw_time(2) == view
    assert (s.client.draw_time(1) > view + 5 * TICK) == is_ahead


@pytest.mark.parametrize("is_made", [True, False])
def test_a_spawn_is_confirmed_or_refused(is_made: bool) -> None:
    s, numbers = yard(), list[int]()

    def fire(step: sw.Step) -> None:
        with pytest.raises(sw.SchemaError, match="no spawn key"):
            step.world.spawn({"x": 1}, "Body")
        numbers.append(step.world.spawn(Shot(9, serial=4)))

    s.client.set_predict(fire)
    s.client.command(Input(), TICK)
    local = numbers[0]
    assert local >= sw.FIRST_LOCAL_ENTITY and s.client.read(local).x == 9
    if is_made:
        s.server.set(8, Shot(9, serial=4))
    s.run()
    confirmed = [(e.number, e.entity, e.type) for e in of_kind(s.at_client, EventKind.SPAWN_CONFIRMED)]
    refused = [(e.entity, e.type) for e in of_kind(s.at_client, EventKind.SPAWN_REFUSED)]
    shot = s.client.types[1]
    assert (confirmed, refused) == (([(local, 8, shot)], []) if is_made else ([], [(local, shot)]))
    assert s.client.entities() == [0, 1, 2, 3] + [8] * is_made


def test_many_are_rewound() -> None:
    s = yard()
    then = s.now
    s.server.set(2, Body(60))
    s.run(3)
    states, numbers = np.zeros(3, s.server.types[0].dtype), np.zeros(3, np.uint32)
    assert s.server.rewind_many(Body, then, states, numbers) == 3
    assert list(states["x"]) == [0, 5, 50] and list(numbers) == [0, 1, 2]
    assert s.server.rewind_many(Body, s.now, states, numbers, among=[2, 3, 1]) == 2
    assert list(states["x"][:2]) == [60, 5] and list(numbers[:2]) == [2, 1]
    assert s.server.rewind_many(Body, then, states[:1]) == 3
    assert s.server.rewind_many(Body, then, states, among=[]) == 0
