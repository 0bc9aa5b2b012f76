"""Joining, messages, levels, keys, the codec and maps."""

import hashlib
import struct
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import snapwire as sw
from session import Player, Session, of_kind
from snapwire import EventKind
from snapwire.classic import Bsp


def test_messages_tables_and_transfers() -> None:
    s = Session()
    s.server.set(0, Player())
    s.server.set_viewpoints(s.id, [sw.Viewpoint((0, 0, 0))])
    s.run()
    s.server.send(s.id, b"a\0b")
    s.server.broadcast(bytearray(b"all"))
    s.server.send_to_viewers(0, b"seen")
    s.server.send_near((1, 0, 0), 10, b"near")
    s.server.set_table(3, b"value")
    s.server.transfer(s.id, 1, bytes(5000))
    s.client.send(b"up", sw.SendFlag.UNRELIABLE)
    s.client.transfer(2, b"block")
    s.client.transfer(3, bytes(1 << 20))
    s.client.cancel(3, outgoing=True)
    s.run()
    assert {e.data for e in of_kind(s.at_client, EventKind.MESSAGE)} == {b"a\0b", b"all", b"seen", b"near"}
    assert [(e.text, e.flags) for e in of_kind(s.at_server, EventKind.MESSAGE)] == [
        ("up", sw.EventFlag.UNRELIABLE)
    ]
    assert (s.client.table(3), s.server.table(3), s.client.table(4)) == (b"value", b"value", b"")
    assert b"block" in [e.data for e in of_kind(s.at_server, EventKind.TRANSFER_DONE)]
    assert bytes(5000) in [e.data for e in of_kind(s.at_client, EventKind.TRANSFER_DONE)]
    assert [e.number for e in of_kind(s.at_client, EventKind.TRANSFER_CANCELLED)] == [3]


def test_approval_levels_and_kicks() -> None:
    s = Session(
        server_flags=sw.ServerFlag.APPROVE_JOINS, join_data=b"ticket", flags=sw.ClientFlag.MANUAL_READY
    )
    assert (s.at_server[0].kind, s.at_server[0].data, s.at_server[0].slot) == (
        EventKind.JOIN,
        b"ticket",
        None,
    )
    contents = [sw.Content("map", sw.digest(b"map"))]
    assert contents[0].digest == hashlib.blake2s(b"map").digest()
    s.server.set_level("dm1", contents, allow_downloads=True)
    s.server.accept(s.id, 5)
    s.run()
    assert s.client.contents() == contents and not s.client.ready() and s.client.ready(contents)
    s.run()
    status = s.client.status()
    assert (status.state, status.slot, status.server_key) == (
        sw.ClientState.PLAYING,
        5,
        s.server.public_key(),
    )
    assert s.server.clients() == [s.id] and s.server.address(s.id) == sw.Address(b"peer")
    s.server.kick(s.id, "adiós")
    s.run()
    assert (s.at_client[-1].reason, s.at_client[-1].text) == (sw.Reason.KICKED, "adiós")


def test_a_preset_can_be_changed() -> None:
    s = Session()
    s.client.simulate(sw.Preset.MOBILE, stall_length=0)
    s.run(200)
    assert s.server.stats(s.id).round_trip > 60 * sw.MILLISECOND
    with pytest.raises(sw.ArgumentError, match="stall_length"):
        s.client.simulate(sw.Preset.MOBILE, stall_spacing=300 * sw.MILLISECOND)


@pytest.mark.parametrize(
    "link",
    [
        dict(stall_length=sw.SECOND // 2, stall_spacing=sw.SECOND),
        dict(loss=0.5, burst=40),
        dict(bandwidth=100, queue=sw.SECOND // 10),
    ],
)
def test_stalls_bursts_and_a_bottleneck_hold_up_ticks(link: dict) -> None:
    s = Session()
    s.client.simulate(**link)
    ticks = []
    for _ in range(200):
        s.server.set(0, Player(health=len(ticks)))
        s.run(1)
        ticks.append(s.client.status().tick)
    assert 15 < max(map(ticks.count, ticks)) < 200


def test_link_settings() -> None:
    s = Session()
    s.server.set_rate(s.id, 5000)
    s.client.simulate(delay=50 * sw.MILLISECOND)
    s.client.set_smoothing(delay=300 * sw.MILLISECOND, error_time=0)
    s.run(200)
    stats = s.server.stats(s.id)
    assert stats.rate <= 5000 and stats.round_trip > 80 * sw.MILLISECOND
    assert s.client.frame().delay > 250 * sw.MILLISECOND
    assert len(s.client.lagometer(sw.LagGraph.SNAPSHOTS)) == 128
    sw.Server(None, s.server.types, s.server.command_type, model=s.server.save_model()).close()
    with pytest.raises(sw.FormatError):
        sw.Server(None, [Player], model=b"damaged")


def test_keys(tmp_path: Path) -> None:
    key = sw.generate_key()
    sw.save_key(tmp_path / "key", key)
    with sw.Server(None, secret_key=sw.load_key(tmp_path / "key")) as server:
        assert server.public_key() == sw.public_key(key) != key
    with pytest.raises(sw.OperatingSystemError):
        sw.save_key(tmp_path / "key", key)


def test_an_unknown_interface_is_named() -> None:
    with pytest.raises(sw.ArgumentError, match="absent0"):
        sw.Address.parse("[fe80::1%absent0]:5")


def test_queries_and_foreign_datagrams() -> None:
    with sw.Server(
        "127.0.0.1:0", name="mine", flags=sw.ServerFlag.IO_THREAD | sw.ServerFlag.FOREIGN
    ) as server:
        address = server.address()
        assert sw.Address.parse(str(address)) == address and server.fileno() > 2
        with ThreadPoolExecutor() as pool:
            answer = pool.submit(sw.query, str(address), 5 * sw.SECOND)
            while not answer.done():
                server.poll()
                server.wait(10 * sw.MILLISECOND)
        assert (answer.result().name, answer.result().address) == ("mine", address)
        server.send_foreign(address, b"ping")
        while not (event := server.poll()) and server.clock() < 10 * sw.SECOND:
            server.wait(10 * sw.MILLISECOND)
        assert event and (event.data, event.address) == (b"ping", address)


def test_codec() -> None:
    old, new = Player(name=b"Ada"), Player(name=b"Ada", health=3)
    with sw.Codec(sw.Type(Player, defaults={"health": 100})) as codec:
        delta = codec.encode(new, old)
        state, used = codec.decode(delta + b"more", old)
        assert (bytes(state), used) == (bytes(new), len(delta)) and used < len(codec.encode(new))
        assert codec.decode(codec.encode({}))[0].health == 100


def two_rooms() -> bytes:
    """A map that the plane x = 0 splits into two clusters, each blind to the other."""
    lumps = {
        2: struct.pack("<4f", 1, 0, 0, 0),
        3: struct.pack("<9i", 0, -1, -2, *[0] * 6),
        4: b"".join(struct.pack("<12i", room, room, *[0] * 10) for room in range(2)),
        16: struct.pack("<2i2B", 2, 1, 1, 2),
    }
    header, body = b"IBSP" + struct.pack("<i", 46), b""
    for index in range(17):
        header += struct.pack("<2i", 144 + len(body), len(lumps.get(index, b"")))
        body += lumps.get(index, b"")
    return header + body


def test_bsp() -> None:
    with Bsp(two_rooms()) as bsp:
        assert (bsp.map().cluster_count, bsp.map().rows) == (2, b"\x01\x02")
        assert bsp.locate(sw.Viewpoint((-5, 0, 0), 9)) == sw.Viewpoint((-5, 0, 0), 9, clusters=[1], area=1)
        assert sorted(bsp.touch((-1, 0, 0), (1, 1, 1)).clusters or ()) == [0, 1]
    with pytest.raises(sw.FormatError):
        Bsp(b"IBSP")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a broadcast address on loopback")
def test_a_broadcast_finds_a_server_once() -> None:
    with sw.Server(":0", name="near") as server, ThreadPoolExecutor() as pool:
        port = str(server.address()).rpartition(":")[2]
        found = pool.submit(sw.discover, f"127.255.255.255:{port}", sw.SECOND)
        while not found.done():
            server.poll()
            server.wait(10 * sw.MILLISECOND)
        assert [(info.name, str(info.address)) for info in found.result()] == [("near", f"127.0.0.1:{port}")]
