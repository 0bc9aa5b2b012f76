"""Entities, commands, prediction and visibility."""

import ctypes as c
from typing import Any

import numpy as np
import pytest
import snapwire as sw
from session import TICK, Gun, Input, Player, Rocket, Session, of_kind
from snapwire import EventKind


def test_states_of_each_type_arrive() -> None:
    s = Session()
    player = Player((1.1, 2, 3), 99, b"Ada", (Gun(5), Gun(300)))
    s.server.set(4, player)
    s.server.set(7, {"live": True}, "Rocket")
    s.run()
    s.server.quantize(player)
    assert player.position[0] == 1
    assert bytes(s.client.read(4)) == bytes(s.client.latest(4)) == bytes(player)
    assert bytes(s.server.rewind(4, s.now).state) == bytes(s.client.pair(4, s.now)[0].state) == bytes(player)
    assert s.client.read_with_info(7).info.type.struct is Rocket and s.client.read(7).live
    assert [(number, type(state)) for number, state in s.client.states()] == [(4, Player), (7, Rocket)]
    s.server.teleport(4)
    s.server.remove(7)
    s.run()
    assert s.client.latest_with_info(4).info.teleports == 1
    assert [(e.entity, e.type) for e in of_kind(s.at_client, EventKind.DESTROYED)] == [(7, s.client.types[1])]
    assert 0 < s.client.frame().time <= s.now


@pytest.mark.parametrize("types", [(Player, Rocket), (Rocket, Player), ()])
def test_a_finished_entity_leaves_its_last_state(types: tuple[Any, ...]) -> None:
    s = Session(types=types, snapshot_rate=10)
    s.server.set(4, Player(health=99))
    s.server.set(7, Player(health=98))
    s.run()
    s.server.set(4, Player(health=3))
    s.server.finish(4)
    s.server.remove(7)
    with pytest.raises(sw.StateError, match="finished"):
        s.server.set(4, Player())
    with pytest.raises(sw.NotFoundError):
        s.server.finish(7)
    s.server.send(s.id, bytes(Player()))
    s.run()
    assert sorted(e.entity for e in of_kind(s.at_client, EventKind.DESTROYED)) == [4, 7]
    [event] = [e for e in s.at_client if e.last_state is not None]
    assert (event.kind, event.entity) == (EventKind.DESTROYED, 4)
    assert (event.last_state.health if types else event.last_state["health"]) == 3


def test_a_client_without_types_goes_by_field_name() -> None:
    s = Session(types=())
    s.server.set(0, Player((1, 2, 3), 99, b"Ada", (Gun(5), Gun(300))))
    s.server.set(1, Rocket(sw.Trajectory(kind=sw.TrajectoryKind.LINEAR, delta=(2, 0, 0))))
    s.client.command({"forward": -3}, TICK)
    assert s.client.pending(1)[0]["forward"] == -3
    s.run()
    expected = {"position": (1, 2, 3), "health": 99, "name": "Ada", "guns[0].ammo": 5, "guns[1].ammo": 300}
    assert dict(s.client.read(0)) == expected
    assert s.client.types[0].fields["guns[1].ammo"].hint.bits == 9
    assert sw.Trajectory.from_record(s.client.read(1), "path").evaluate(2 * sw.SECOND) == (
        (4, 0, 0),
        (2, 0, 0),
    )
    assert [(e.command.forward, e.duration) for e in of_kind(s.at_server, EventKind.COMMAND)] == [(-3, TICK)]
    with pytest.raises(sw.FieldValueError, match="forward"):
        s.client.command({"forward": 128})
    with pytest.raises(sw.ArgumentError, match="backward"):
        s.client.command({"backward": 1})


def test_bulk_calls() -> None:
    s = Session()
    sent: Any = np.zeros(600, s.server.types[0].dtype)
    sent["health"] = np.arange(600) % 200
    s.server.set_many(Player, sent[::2], np.arange(300) * 3)
    s.server.set_many(Rocket, (Rocket * 2)(), first=1)
    s.run()
    got, numbers = np.zeros(300, sent.dtype), np.zeros(300, np.uint32)
    assert s.client.read_many(Player, got[:10], numbers) == 300
    assert not got["health"][10:].any()
    s.client.read_many(Player, got, numbers)
    assert (got == sent[::2]).all() and list(numbers) == list(range(0, 900, 3))
    assert s.client.read_many("Rocket", bytearray(c.sizeof(Rocket))) == 2
    assert len(s.client.entities()) == 302


def controlling() -> Session:
    s = Session()
    s.server.set(0, Player(health=9))
    s.server.set_controller(0, s.id)
    s.run()
    return s


def test_prediction() -> None:
    s, steps = controlling(), []

    def predict(step: sw.Step) -> None:
        step.states[0].health = step.world.read(step.world.entities()[0]).health + step.command.forward
        steps.append(step)

    s.client.set_predict(predict)
    s.client.command(Input(2), TICK)
    assert s.client.controlled() == [0] and steps[0].first_run
    assert (s.client.read(0).health, s.client.latest(0).health) == (11, 9)
    assert s.client.misprediction() is None
    s.run()
    wrong = s.client.misprediction()
    assert wrong and (wrong.field, wrong.predicted, wrong.actual) == ("health", 11, 9)
    assert steps[0].states[0].health == 11
    with pytest.raises(sw.ClosedError):
        steps[0].world.entities()


def test_what_a_hook_raises_reaches_the_caller() -> None:
    s = controlling()
    s.client.set_predict(lambda step: 1 // 0)
    with pytest.raises(ZeroDivisionError):
        s.client.command(Input())
    for reenter in (lambda step: s.client.close(), lambda step: s.client.status()):
        s.client.set_predict(None)
        with pytest.raises(sw.ReenteredError):
            s.client.set_predict(reenter)
            s.client.command(Input())
    s.client.set_predict(None)
    s.client.command(Input())


def test_visibility() -> None:
    s = Session()
    server, client = s.server, s.id
    server.set_many(Player, (Player * 3)())
    server.set_viewpoints(client, [sw.Viewpoint((0, 0, 0), radius=10)])
    server.set_positions([(0, 0, 0), (50, 0, 0), (5, 0, 0)])
    assert server.visible(client) == [0, 2]
    server.set_positions(np.array([[1, 0, 0], [0, 50, 0]], np.float32), [1, 2])
    assert server.visible(client) == [0, 1]
    server.set_map(sw.Map(2, 2, b"\x01\x02"))
    server.set_viewpoints(client, [sw.Viewpoint(clusters=[0])])
    for entity, place in enumerate(
        [sw.Place(clusters=[]), sw.Place(clusters=[1]), sw.Place(clusters=[0], areas=[1])]
    ):
        server.set_place(entity, place)
    assert server.visible(client) == []
    server.set_door(0, 1, True)
    assert server.visible(client) == [2]
    server.set_place(2, sw.Place(portal=sw.Viewpoint(clusters=[1])))
    assert server.visible(client) == [1, 2]
    server.set_viewpoints(client, [])
    server.set_visible(client, {1})
    assert server.visible(client) == [1]
    server.set_visible_bits(client, b"\x05")
    assert server.visible(client) == [0, 2]
    server.set_visible(client, None)
    server.set_audience(0, sw.Audience.EXCEPT, [client])
    server.set_view(2, client, sw.View.HIDDEN)
    assert server.visible(client) == [1]
