"""Typed effects."""

from typing import Any

import pytest
import snapwire as sw
from session import Player, Rocket, Session, of_kind
from snapwire import EventKind


@pytest.mark.parametrize("types", [(Rocket, Player), ()])
def test_an_effect_arrives_as_its_struct(types: tuple[Any, ...]) -> None:
    s = Session(types)
    tick = s.client.status().tick + 1
    s.server.send_effect(Player(position=(1.1, 2, 3)))
    s.server.send(s.id, b"not one")
    s.run()
    (event,) = of_kind(s.at_client, EventKind.EFFECT)
    assert event.type.name == "Player" and event.tick == tick
    position = event.effect.position if types else event.effect["position"]
    assert list(position) == [1, 2, 3]
    assert of_kind(s.at_client, EventKind.MESSAGE)[0].effect is None


def test_the_options_pick_the_clients() -> None:
    s = Session()
    s.server.set(0, Player())
    s.server.set(1, Player())
    s.server.set_view(1, s.id, sw.View.HIDDEN)
    s.server.set_viewpoints(s.id, [sw.Viewpoint((0, 0, 0))])
    s.run()
    s.server.send_effect(Player(health=1), viewers_of=0)
    s.server.send_effect(Player(health=2), viewers_of=1)
    s.server.send_effect(Player(health=3), position=(1, 0, 0), range=10)
    s.server.send_effect(Player(health=4), position=(11, 0, 0), range=10)
    s.server.send_effect(Player(health=5), audience=sw.Audience.ONLY, clients=[s.id], with_private=True)
    s.server.send_effect(Player(health=6), clients=[s.id])
    with pytest.raises(sw.NotFoundError):
        s.server.send_effect(Player(), viewers_of=2)
    s.run()
    assert [event.effect.health for event in of_kind(s.at_client, EventKind.EFFECT)] == [1, 3, 5]
