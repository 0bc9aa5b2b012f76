"""An engine's own ticks and interpolation, states that differ by client, a listen server, the allocator."""

import ctypes as c
import subprocess
import sys
from pathlib import Path

import pytest
import snapwire as sw
from session import TICK, Input, Player, Session, of_kind

ALLOCATOR = """
#include <stdlib.h>
void *allocate(void *user, size_t size, size_t alignment) {
    __atomic_fetch_add((long *)user, 1, __ATOMIC_RELAXED);
    return aligned_alloc(alignment, size);
}
void release(void *user, void *memory, size_t size, size_t alignment) { free(memory); }
long count;
"""
USE_ALLOCATOR = """
import ctypes, sys, snapwire
engine = ctypes.CDLL(sys.argv[1])
count = ctypes.c_long.in_dll(engine, "count")
snapwire.set_allocator(engine.allocate, engine.release, ctypes.addressof(count))
server = snapwire.Server(None, threads=2)
server.commit(0)
assert count.value > 0
"""


def play(server: sw.Server, clients: list[sw.Client], ticks: int = 10) -> list[sw.Event]:
    events: list[sw.Event] = []
    for _ in range(ticks):
        now = server.totals().commits * TICK
        server.set_clock(now)
        events += server.events()
        server.commit(now)
        for client in clients:
            client.set_clock(now)
            list(client.events())
    return events


def test_a_listen_server() -> None:
    server = sw.Server(None, [Player], Input)
    client = server.connect_local([Player], join_data=b"host")
    server.set(0, Player(health=9))
    (joined,) = of_kind(play(server, [client]), sw.EventKind.CONNECTED)
    assert joined.data == b"host"
    assert client.frame().tick >= server.totals().commits - 1
    assert client.read(0).health == 9
    client.command(Input(3))
    assert of_kind(play(server, [client]), sw.EventKind.COMMAND)[0].command.forward == 3
    totals = server.totals()
    assert (totals.clients, totals.entities, totals.commits, totals.joins) == (1, 1, 20, 1)
    assert totals.bytes_sent == server.stats(joined.client).bytes_sent
    server.close()
    assert [event.reason for event in client.events() if event.reason] == [sw.Reason.SHUTDOWN]
    with pytest.raises(sw.ClosedError):
        server.connect_local()


def test_circles_and_a_state_for_one_client() -> None:
    server = sw.Server(None, [sw.Type(Player, hints={"health": sw.Hint(circle=2)})])
    clients = [server.connect_local(join_data=bytes([index])) for index in range(2)]
    ids = {event.data[0]: event.client for event in of_kind(play(server, clients), sw.EventKind.CONNECTED)}

    def seen() -> list[tuple[int, bytes]]:
        play(server, clients)
        return [(client.latest(0).health, client.latest(0).name) for client in clients]

    server.set(0, Player(health=50, name=b"spy"))
    server.set_circle(0, 2, [ids[0]])
    server.set_for(0, ids[1], Player(health=1, name=b"medic"))
    assert seen() == [(50, b"spy"), (0, b"medic")]
    server.set_circle(0, 2, [ids[1]])
    server.set_for(0, ids[1], None)
    assert seen() == [(0, b"spy"), (50, b"spy")]


def test_own_ticks_and_rate() -> None:
    session = Session(flags=sw.ClientFlag.SNAPSHOT_EVENTS)
    session.server.set_level("next")
    session.server.set_tick(5000)
    session.run()
    session.server.set_tick(5032)
    session.server.set_tick_rate(50)
    session.run(1)
    snapshot = of_kind(session.at_client, sw.EventKind.SNAPSHOT)[-1]
    assert (snapshot.tick, snapshot.time, snapshot.flags) == (5032, session.now, sw.EventFlag(0))
    assert session.client.status().tick_interval == 20 * sw.MILLISECOND
    with pytest.raises(sw.ArgumentError):
        session.server.set_tick(5032)


def test_a_snapshot_tells_of_deferred_entities() -> None:
    session = Session(flags=sw.ClientFlag.SNAPSHOT_EVENTS)
    assert not any(event.deferred for event in session.at_client)
    session.server.set_rate(session.id, 10_000)
    for entity in range(500):
        session.server.set(entity, Player(name=b"%07x" % (entity * 0x9E3779B1 % 2**28)))
    session.run()
    assert any(event.deferred for event in of_kind(session.at_client, sw.EventKind.SNAPSHOT))


def test_immediate_mode_and_the_list_of_changes() -> None:
    session = Session(server_flags=sw.ServerFlag.IMMEDIATE)
    session.server.set_many(Player, (Player * 600)())
    session.run(1)
    first = session.client.status().tick
    assert session.client.changed() == list(range(600))
    assert session.client.changed() == []
    session.server.set_many(Player, (Player * 599)())
    session.server.set(7, Player(health=1))
    session.run(1)
    assert session.client.changed(first) == []
    assert session.client.changed(first + 1) == [7, 599]
    assert session.client.entities_at(first) == list(range(600))
    assert session.client.entities_at(first + 1) == list(range(599))
    with pytest.raises(sw.NotFoundError):
        session.client.read_at(599, first + 1)


def test_a_client_has_what_was_submitted_for_it() -> None:
    session = Session(server_flags=sw.ServerFlag.IMMEDIATE)
    session.server.submit(3, session.id, Player(health=9))
    session.run(1)
    assert session.client.entities_at(session.client.status().tick) == [3]
    session.run(1)
    assert session.client.entities_at(session.client.status().tick) == []


def test_the_allocator_is_c_and_comes_first(tmp_path: Path) -> None:
    library = str(tmp_path / "engine.so")
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=ALLOCATOR, text=True, check=True
    )
    subprocess.run([sys.executable, "-c", USE_ALLOCATOR, library], check=True)
    engine = c.CDLL(library)
    for python in (print, c.CFUNCTYPE(None)(print)):
        with pytest.raises(sw.ArgumentError, match="C function"):
            sw.set_allocator(python, engine.release)
    with sw.Server(None), pytest.raises(sw.StateError):
        sw.set_allocator(engine.allocate, engine.release)
