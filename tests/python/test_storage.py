"""Lists, arrays of structs, bit fields, masks, accessors and references."""

import ctypes as c
import gc
from typing import Any

import numpy as np
import pytest
import snapwire as sw
from session import Session, of_kind


class Item(sw.Struct):
    _fields_ = [("id", c.c_uint16), ("worn", c.c_uint8, 1), ("owner", c.c_int32), ("label", c.c_char * 4)]
    _hints_ = {"id": sw.Hint(bits=10), "owner": sw.Hint(refers=-1)}


class Pack(sw.Struct):
    _fields_ = [
        ("item_count", c.c_uint32),
        ("items", Item * 4),
        ("hands", Item * 2),
        ("scores", c.c_uint16 * 5),
        ("score_count", c.c_uint8),
        ("blob", c.c_char * 6),
        ("blob_length", c.c_uint8),
        ("stance", c.c_uint32, 2),
        ("unsent", c.c_uint32, 9),
        ("lean", c.c_int32, 5),
        ("flags", c.c_uint32),
        ("marks", c.c_int16),
        ("target", c.c_int32),
    ]
    _hints_ = {
        "items": sw.Hint(length="item_count"),
        "hands": sw.Hint(element=sw.Element.STRUCT),
        "scores": sw.Hint(length="score_count"),
        "blob": sw.Hint(length="blob_length"),
        "unsent": sw.Hint(skip=True),
        "ducked": sw.Hint(member="flags", mask=0x100, element=sw.Element.BOOL),
        "team": sw.Hint(member="flags", mask=0x8000_0001),
        "marks": sw.Hint(mask=0x0FF0),
        "target": sw.Hint(refers=-1),
    }


class Body(sw.Struct):
    _fields_ = [("half", c.c_int32)]
    _hints_ = {"whole": sw.Hint(element=sw.Element.I32), "name": sw.Hint(element=sw.Element.STRING, count=8)}
    _name = ""

    @property
    def whole(self) -> int:
        if self.half == 13:
            raise KeyError("getter")
        return int(2 * self.half)

    @whole.setter
    def whole(self, value: int) -> None:
        if value == 14:
            raise KeyError("setter")
        self.half = value // 2

    @property
    def name(self) -> str:
        return self._name

    @name.setter
    def name(self, value: str) -> None:
        self._name = value


PACK = sw.Type(Pack)
VALUES = {
    "items": [{"id": 700, "worn": 1, "owner": 0, "label": "axe"}, Item(id=3, owner=9)],
    "hands": [{"id": 1}, {"id": 2}],
    "scores": [7],
    "blob": b"a\0b",
    "stance": 3,
    "lean": -16,
    "ducked": True,
    "team": 2,
    "marks": 0xAB,
    "target": -1,
}


def session_of(*types: Any) -> Session:
    return Session(types, server_types=types)


def test_every_kind_of_storage_arrives_and_nothing_else_does() -> None:
    session, pack = session_of(Pack), PACK.new(VALUES)
    assert (pack.item_count, pack.stance, pack.lean, pack.flags, pack.marks) == (
        2,
        3,
        -16,
        0x8000_0100,
        0xAB0,
    )
    pack.unsent, pack.items[2].id = 511, 5
    pack.flags |= 0xF0
    pack.marks |= 0xF
    session.server.set(0, pack)
    session.run()
    read = session.client.latest(0)
    items = [(item.id, item.worn, item.owner, item.label) for item in PACK.fields["items"].get(read)]
    assert items == [(700, 1, 0, b"axe"), (3, 0, -1, b"")]
    assert [hand.id for hand in read.hands] == [1, 2]
    assert (read.unsent, read.items[2].id, read.flags, read.marks) == (0, 0, 0x8000_0100, 0xAB0)
    for name in set(VALUES) - {"items", "hands"}:
        assert PACK.fields[name].get(read) == ((7,) if name == "scores" else VALUES[name])


def test_a_client_with_no_types_gets_plain_fields() -> None:
    session = Session((), server_types=[Pack])
    session.server.set(0, VALUES, Pack)
    session.run()
    record = session.client.latest(0)
    assert (record["items.length"], record["items.id"], record["lean"]) == (2, (700, 3, 0, 0), -16)


def test_numpy_has_lengths_items_and_whole_words() -> None:
    session, packs = session_of(Pack), np.zeros(2, PACK.dtype)
    packs["item_count"], packs["flags"] = 1, 0x1FF
    packs["items"]["id"][1, 0] = 44
    session.server.set_many(Pack, packs)
    session.run()
    read = session.client.latest(1)
    assert (read.item_count, read.items[0].id, read.flags) == (1, 44, 0x101)


def test_a_reference_ends_with_its_entity() -> None:
    session = session_of(Pack)
    session.server.set(0, Pack(target=9))
    session.server.set(9, Pack(target=-1))
    session.run()
    assert session.client.latest(0).target == 9
    session.server.remove(9)
    session.server.set(9, Pack(target=-1))
    session.run()
    assert session.client.latest(0).target == -1


def test_a_large_entity_arrives() -> None:
    large = type("Large", (sw.Struct,), {"_fields_": [("cells", c.c_uint32 * 2048)]})
    session, cells = session_of(large), np.random.default_rng(1).bytes(8192)
    session.server.set(0, cells, large)
    session.run()
    assert bytes(session.client.latest(0)) == cells


def test_accessors_get_the_callers_own_object() -> None:
    session = session_of(Body)
    gc.collect()
    session.server.set(0, Body(half=21, name="Ada"))
    session.server.set(1, {"whole": 8, "name": "Bo"}, Body)
    session.server.set_many(Body, (Body * 1)(Body(5)), first=2)
    session.run()
    session.client.frame()
    assert [(body.half, body.name) for body in map(session.client.read, (0, 1))] == [(21, "Ada"), (4, "Bo")]
    assert [body.half for _, body in session.client.states()] == [21, 4, 5]


def test_accessors_of_nested_structs_items_and_foreign_structs() -> None:
    def put(state: Any, value: tuple[float, float]) -> None:
        state.x = value[1] - value[0]

    fields = [("x", c.c_float), ("body", Body), ("bodies", Body * 2)]
    outer = type("Outer", (c.Structure,), {"_fields_": fields})
    hints = {
        "x": sw.Hint(element=sw.Element.F32, count=2, get=lambda state: (state.x, 2 * state.x), set=put),
        "bodies": sw.Hint(element=sw.Element.STRUCT),
        "bodies.name": sw.Hint(skip=True),
    }
    codec = sw.Codec(sw.Type(outer, hints=hints))
    read, _ = codec.decode(codec.encode(outer(1.5, Body(2), (Body(3), Body(4)))))
    assert (read.x, read.body.half, [body.half for body in read.bodies]) == (1.5, 2, [3, 4])


def test_what_an_accessor_raises_reaches_the_caller() -> None:
    session = session_of(Body)
    session.server.set(5, Body(1))
    for call in (
        lambda: session.server.set(0, Body(13)),
        lambda: session.server.set_many(Body, (Body * 2)(Body(1), Body(13))),
        lambda: session.server.set_for(5, session.id, Body(13)),
        lambda: session.server.send_effect(Body(13)),
        lambda: sw.Codec(Body).encode(Body(13)),
    ):
        with pytest.raises(KeyError, match="getter"):
            call()
    with pytest.raises(sw.FieldValueError, match="name"):
        session.server.set(0, Body(name="far too long"))
    with pytest.raises(sw.NotFoundError):
        session.server.remove(0)
    session.server.set(0, Body(7))
    session.server.set_controller(0, session.id)
    session.run()
    session.client.frame()
    session.client.set_predict(lambda step: step.world.read(0))
    for call in (
        lambda: session.client.latest(0),
        lambda: list(session.client.states()),
        lambda: session.server.rewind(0, session.now),
        lambda: session.client.command({}),
    ):
        with pytest.raises(KeyError, match="setter"):
            call()
    assert session.client.entities() == [0, 5]
    assert not of_kind(session.at_client, sw.EventKind.EFFECT)


@pytest.mark.parametrize("method", ["close", "totals"])
def test_an_accessor_cannot_call_its_handle(method: str) -> None:
    hint = sw.Hint(element=sw.Element.U8, get=lambda _: getattr(server, method)())
    server: sw.Server = sw.Server(None, [sw.Type(Item, hints={"extra": hint})])
    with pytest.raises(sw.ReenteredError):
        server.set(0, Item())
    assert server.totals().commits == 0


@pytest.mark.parametrize(
    ("name", "hint", "fault"),
    [
        ("scores", sw.Hint(length="absent"), "not a whole integer"),
        ("scores", sw.Hint(length="stance"), "not a whole integer"),
        ("scores", sw.Hint(length="score_count", lerp=sw.Lerp.LINEAR), "do not blend"),
        ("scores", sw.Hint(element=sw.Element.STRUCT), "no structs"),
        ("target", sw.Hint(length="score_count"), "not an array"),
        ("items", sw.Hint(length="item_count", element=sw.Element.U32), "one element or a struct"),
        ("items.absent", sw.Hint(), "no field"),
        ("marks", sw.Hint(mask=0x10000), "within the 2 bytes"),
        ("extra", sw.Hint(member="flags"), "mask"),
        ("extra", sw.Hint(member="flags", mask=1), "overlaps"),
        ("extra", sw.Hint(get=id), "element"),
        ("target", sw.Hint(circle=9), "circle"),
    ],
)
def test_a_bad_declaration_names_its_fault(name: str, hint: sw.Hint, fault: str) -> None:
    with pytest.raises(sw.SchemaError, match=fault):
        sw.Codec(sw.Type(Pack, hints={name: hint}))


def test_values_that_do_not_fit_are_refused() -> None:
    values: dict[str, Any]
    for values in ({"scores": range(6)}, {"hands": []}, {"lean": 16}, {"team": 4}, {"blob": bytes(7)}):
        with pytest.raises(sw.FieldValueError, match=next(iter(values))):
            PACK.new(values)
    with pytest.raises(OverflowError, match="stance"):
        Pack(stance=4)
    with pytest.raises(sw.FieldValueError, match="items"):
        sw.Codec(Pack).encode(Pack(item_count=5))
