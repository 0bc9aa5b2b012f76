import ctypes as c

import pytest
import snapwire as sw
from snapwire import classic


def entity(number, x):
    state = classic.Entity(number=number, eType=1)
    state.pos.trBase[0] = x
    return state


def test_every_sort_of_delta_comes_back():
    player, command = classic.Player(commandTime=50, weapon=3), classic.Command(serverTime=9, forwardmove=-5)
    old, new = [entity(1, 0.5), entity(2, 8)], [entity(2, 9), entity(700, 1e9)]
    with classic.Codec() as codec:
        message = classic.Message()
        codec.write_value(message, -2, 10)
        codec.write_string(message, "50% off")
        codec.write_player(message, None, player)
        codec.write_entities(message, old, new, [entity(700, 3)])
        codec.write_entity(message, old[0], None)
        codec.write_command(message, 0xBEEF, None, command)

        message = classic.Message(bytes(message))
        assert (codec.read_value(message, 10), codec.read_string(message)) == (1022, "50. off")
        assert bytes(codec.read_player(message, None)) == bytes(player)
        assert list(map(bytes, codec.read_entities(message, old, [entity(700, 3)]))) == list(map(bytes, new))
        assert codec.read_entity(message, codec.read_value(message, 10), old[0]) is None
        assert bytes(codec.read_command(message, 0xBEEF, None)) == bytes(command)
        with pytest.raises(sw.FormatError):
            codec.read_value(message, 32)
    assert classic.decompress(classic.compress(bytes(range(256)) * 3)) == bytes(range(256)) * 3


def test_a_fork_has_its_own_table():
    class Tank(c.Structure):
        _fields_ = [("number", c.c_int32), ("at", c.c_float * 2), ("tilt", c.c_int32)]

    tables = classic.Tables(entity=classic.table(Tank, {"tilt": 5, "at[1]": 0}), number_bits=12)
    with classic.Codec(tables) as codec:
        message = classic.Message()
        codec.write_entities(message, [], [Tank(3000, (1, 2), -7)])
        [tank] = codec.read_entities(classic.Message(bytes(message)), [])
    assert (tank.number, list(tank.at), tank.tilt) == (3000, [0, 2], -7)


def test_a_demo_reads_back_and_a_cut_one_says_where(tmp_path):
    path = tmp_path / "a.dm_68"
    with classic.Writer(path) as writer:
        writer.gamestate(4, {0: "\\mapname\\x"}, [entity(5, 1)])
        writer.command('cs 9 "nine"')
        writer.snapshot(100, {"commandTime": 92}, [entity(5, 2)], areas=b"\x01")
    with classic.Demo(path) as demo:
        gamestate, _, changed, snapshot = demo.events()
        assert (gamestate.number, changed.text, demo.config_string(0)) == (4, "nine", "\\mapname\\x")
        assert (snapshot.time, snapshot.player.commandTime, snapshot.areas) == (100, 92, b"\x01")
        assert snapshot.entities[0].pos.trBase[0] == 2
    path.write_bytes(path.read_bytes()[:-10])
    with classic.Demo(path) as demo, pytest.raises(sw.FormatError, match="message 3, at byte .* cut short"):
        list(demo.events())


def test_a_table_has_only_plain_members():
    class Tank(c.Structure):
        _fields_ = [("number", c.c_int32), ("tilt", c.c_int32, 5)]

    with pytest.raises(sw.SchemaError, match="tilt"):
        classic.Codec(classic.Tables(entity=sw.Type(Tank, hints={"number": sw.Hint(skip=True)})))
