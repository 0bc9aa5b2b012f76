"""A server and a client on a virtual clock."""

import ctypes as c
from collections.abc import Sequence
from typing import Any

import snapwire as sw

TICK = sw.SECOND // 60


class Gun(sw.Struct):
    _fields_ = [("ammo", c.c_uint16)]
    _hints_ = {"ammo": sw.Hint(bits=9)}


class Player(sw.Struct):
    _fields_ = [("position", c.c_float * 3), ("health", c.c_uint8), ("name", c.c_char * 8), ("guns", Gun * 2)]
    _hints_ = {"position": sw.Hint(step=0.25, lerp=sw.Lerp.LINEAR)}


class Rocket(sw.Struct):
    _fields_ = [("path", sw.Trajectory), ("live", c.c_bool)]


class Input(sw.Struct):
    _fields_ = [("forward", c.c_int8)]


class Session:
    def __init__(
        self,
        types: Sequence[Any] = (Player, Rocket),
        server_flags: int = 0,
        secret_key: bytes | None = None,
        server_types: Sequence[Any] = (Player, Rocket),
        **options: Any,
    ) -> None:
        self.server = sw.Server(None, server_types, Input, flags=server_flags, secret_key=secret_key)
        self.client = sw.Client(None, types, Input if types else None, **options)
        self.now = 0
        self.at_server: list[sw.Event] = []
        self.at_client: list[sw.Event] = []
        self.run()
        self.id = self.at_server[0].client

    def run(self, ticks: int = 30) -> None:
        for _ in range(ticks):
            self.now += TICK
            self.server.set_clock(self.now)
            self.client.set_clock(self.now)
            for datagram in self.client.transmit():
                self.server.receive(sw.Address(b"peer"), datagram.data)
            self.at_server += self.server.events()
            self.server.commit(self.now)
            for datagram in self.server.transmit():
                self.client.receive(datagram.data)
            self.at_client += self.client.events()


def of_kind(events: list[sw.Event], kind: sw.EventKind) -> list[sw.Event]:
    return [event for event in events if event.kind is kind]
