"""Mistakes raise; they never crash or wrap."""

import copy
import ctypes as c
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import snapwire as sw
from session import Gun, Player, Rocket, Session

DTYPE, SIZE = sw.Type(Player).dtype, c.sizeof(Player)
MISTAKES: list[tuple[type[Exception], str, Callable[[Session], object]]] = [
    (OverflowError, "-1", lambda s: s.server.set(-1, Player())),
    (OverflowError, "4294967296", lambda s: s.server.remove(1 << 32)),
    (OverflowError, "max_clients", lambda s: sw.Server(None, max_clients=1 << 32)),
    (OverflowError, "health", lambda s: Player(health=256)),
    (OverflowError, "", lambda s: s.server.set_visible(s.id, np.array([-1]))),
    (AttributeError, "helth", lambda s: Player(helth=1)),
    (TypeError, "snw_server_commit", lambda s: s.server.commit(1.5)),  # type: ignore[arg-type]
    (TypeError, "Rocket", lambda s: s.server.set(0, Rocket(), Player)),
    (TypeError, "copied", lambda s: copy.copy(s.server)),
    (sw.FieldValueError, "ammo", lambda s: s.server.set(0, Player(guns=(Gun(512), Gun())))),
    (sw.FieldValueError, "name", lambda s: s.server.set(0, {"name": "12345678"}, Player)),
    (sw.NotFoundError, "not in view", lambda s: s.client.read(77)),
    (sw.StateError, "types", lambda s: sw.Client(None).read(0)),
    (sw.ArgumentError, "Gun", lambda s: s.server.set(0, Gun())),
    (sw.ArgumentError, "not 1", lambda s: s.server.set(0, b"x", Player)),
    (sw.ArgumentError, "zero", lambda s: s.server.kick(s.id, "a\0b")),
    (sw.ArgumentError, "key", lambda s: sw.public_key(b"short")),
    (sw.ArgumentError, "31", lambda s: s.server.receive(sw.Address(bytes(32)), b"x")),
    (sw.ArgumentError, "rows", lambda s: s.server.set_map(sw.Map(64, rows=b"x"))),
    (sw.ArgumentError, "coordinates", lambda s: s.server.set_positions([(1, 2)])),
    (sw.ArgumentError, "numbers", lambda s: s.server.set_many(Player, (Player * 2)(), [0])),
    (sw.ArgumentError, "stride", lambda s: s.server.set_many(Player, (Rocket * SIZE)())),
    (sw.ArgumentError, "whole", lambda s: s.server.set_many(Player, bytes(SIZE + 1))),
    (sw.ArgumentError, "writable", lambda s: s.client.read_many(Player, bytes(SIZE))),
    (sw.ArgumentError, "contiguous", lambda s: s.client.read_many(Player, np.zeros(4, DTYPE)[::2])),
    (sw.ArgumentError, "objects", lambda s: s.client.read_many(Player, np.zeros(8, object), stride=64)),
    (sw.ArgumentError, "uint32", lambda s: s.client.read_many(Player, (Player * 2)(), np.zeros(1, "u4"))),
    (sw.ArgumentError, "uint32", lambda s: s.client.read_many(Player, (Player * 2)(), np.zeros(2, "i8"))),
    (
        sw.ArgumentError,
        "uint32",
        lambda s: s.server.rewind_many(Player, 0, (Player * 2)(), np.zeros(1, "u4")),
    ),
    (sw.ArgumentError, "position", lambda s: s.client.set_predicted(radius=1)),
    (sw.ArgumentError, "Gun", lambda s: s.client.set_predicted(radius=1, position="position", types=[Gun])),
    (sw.StateError, "types", lambda s: sw.Client(None).set_predicted(types=["Player"])),
    (sw.LimitError, "1024", lambda s: s.client.set_predicted(range(1025))),
    (sw.NotFoundError, "pending", lambda s: s.client.pending_tick(1)),
    (sw.NotFoundError, "not in view", lambda s: s.client.draw_time(77)),
    (sw.SchemaError, "helth", lambda s: sw.Type(Player, hints={"helth": sw.Hint()})),
    (sw.SchemaError, "health", lambda s: sw.Codec(sw.Type(Player, hints={"health": sw.Hint(bits=9)}))),
]


@pytest.mark.parametrize(("error", "message", "mistake"), MISTAKES)
def test_mistake(error: type[Exception], message: str, mistake: Callable[[Session], object]) -> None:
    session = Session()
    with pytest.raises(error, match=message or None):
        mistake(session)


@pytest.mark.parametrize("member", [("bad", c.c_void_p), ("bad", c.c_bool, 1), ("bad", c.c_char_p * 2)])
def test_members_that_cannot_be_sent_must_be_skipped(member: Any) -> None:
    struct = type("Odd", (c.Structure,), {"_fields_": [("names", c.c_char * 4 * 2), member]})
    with pytest.raises(sw.SchemaError, match="bad"):
        sw.Type(struct)
    assert list(sw.Type(struct, hints={"bad": sw.Hint(skip=True)}).fields) == ["names[0]", "names[1]"]


def test_closing_while_another_thread_calls() -> None:
    running, ended = threading.Event(), list[type]()

    def work() -> None:
        try:
            while True:
                server.set_many(Player, (Player * 1000)())
                running.set()
        except sw.Error as error:
            ended.append(type(error))

    thread = threading.Thread(target=work, daemon=True)
    with sw.Server(None, [Player]) as server:
        thread.start()
        running.wait(10)
    thread.join(10)
    server.close()
    assert ended == [sw.ClosedError] and server.closed
