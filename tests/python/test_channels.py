"""Channels, unordered messages, full queues, and a server that restarts."""

from typing import Any

import pytest
import snapwire as sw
from session import Input, Player, Rocket, Session, of_kind
from snapwire import EventFlag, EventKind

QUEUED_MESSAGES = 4096


def messages(events: list[sw.Event]) -> list[tuple[str, int, int]]:
    return sorted((event.text, event.channel, event.flags) for event in of_kind(events, EventKind.MESSAGE))


def test_a_message_tells_how_it_came() -> None:
    s = Session()
    s.server.send(s.id, b"a", channel=3)
    s.server.broadcast(b"b", sw.SendFlag.TIMED, channel=sw.CHANNELS - 1)
    s.server.send(s.id, b"c", sw.SendFlag.UNORDERED)
    s.server.broadcast(b"d", sw.SendFlag.UNORDERED)
    s.client.send(b"e", channel=5)
    s.client.send(b"f", sw.SendFlag.UNORDERED)
    s.run()
    unordered = EventFlag.UNORDERED
    assert messages(s.at_client) == [("a", 3, 0), ("b", 7, 0), ("c", 0, unordered), ("d", 0, unordered)]
    assert messages(s.at_server) == [("e", 5, 0), ("f", 0, unordered)]


def test_a_message_from_an_earlier_level_is_marked() -> None:
    s = Session()
    s.client.send(b"old")
    s.server.set_level("next")
    s.run()
    s.client.send(b"new")
    s.run()
    marks = [(event.text, event.from_earlier_level) for event in of_kind(s.at_server, EventKind.MESSAGE)]
    assert marks == [("old", True), ("new", False)]


def test_a_full_queue_is_skipped_and_reported() -> None:
    s = Session()
    for _ in range(QUEUED_MESSAGES):
        s.server.send(s.id, b"x", channel=1)
    with pytest.raises(sw.FullError):
        s.server.broadcast(b"x", channel=1)
    assert s.server.broadcast(b"x", sw.SendFlag.SKIP_FULL, channel=1) == 1
    assert s.server.broadcast(b"x", sw.SendFlag.SKIP_FULL, channel=1) == 1
    assert s.server.send(s.id, b"x", sw.SendFlag.SKIP_FULL, channel=1) == 1
    assert s.server.broadcast(b"x", sw.SendFlag.SKIP_FULL, channel=2) == 0
    events = [(event.kind, event.client, event.number, event.channel) for event in s.server.events()]
    assert events == [(EventKind.MESSAGES_SKIPPED, s.id, 3, 0)]


@pytest.mark.parametrize(
    "options",
    [
        {"channel": -1},
        {"channel": sw.CHANNELS},
        {"channel": 1 << 24},
        {"channel": 1, "flags": sw.SendFlag.UNORDERED},
        {"channel": 1, "flags": sw.SendFlag.UNRELIABLE},
        {"flags": sw.SendFlag.UNORDERED | sw.SendFlag.REPEATED},
    ],
)
def test_bad_options_are_refused(options: dict[str, Any]) -> None:
    s = Session()
    with pytest.raises(sw.ArgumentError):
        s.server.send(s.id, b"x", **options)
    with pytest.raises(sw.ArgumentError):
        s.server.broadcast(b"x", **options)
    with pytest.raises(sw.ArgumentError):
        s.client.send(b"x", **options)


def test_stats_give_the_datagram_size() -> None:
    s = Session()
    for stats in (s.server.stats(s.id), s.client.stats()):
        assert (stats.datagram_size, stats.send_failures) == (1200, 0)


def test_a_restarted_server_resets_its_clients() -> None:
    key = sw.generate_key()
    s = Session(secret_key=key)
    s.server.close()
    s.server = sw.Server(None, [Player, Rocket], Input, secret_key=key)
    s.run()
    assert [event.reason for event in of_kind(s.at_client, EventKind.DISCONNECTED)] == [sw.Reason.RESET]
