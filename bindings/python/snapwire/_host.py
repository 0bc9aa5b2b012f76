"""A handle with a socket or the caller's own transport."""

import ctypes as c
import os
from collections.abc import Iterator

from ._enums import Preset
from ._handle import Handle
from ._library import call
from ._memory import make, text
from ._native import types as t
from ._values import Address, Datagram


class Host(Handle):
    """The base of `Server`, `Client` and `classic.Client`."""

    def timeout(self) -> int:
        """How long it may be left alone if no datagram arrives."""
        return self._call("timeout")

    def wait(self, most: int) -> None:
        """Sleeps until there may be something to poll, or for `most` microseconds."""
        self._call("wait", most)

    def fileno(self) -> int:
        """The socket's descriptor, for `select` or an event loop. Do not read or close it."""
        socket = c.c_int64()
        self._call("socket", socket)
        return socket.value

    def set_clock(self, now: int) -> None:
        """Own transport: sets the link's clock, which never goes back."""
        self._call("set_clock", now)

    def transmit(self) -> Iterator[Datagram]:
        """Own transport: the datagrams to send."""
        native = t.snw_datagram(c.sizeof(t.snw_datagram))
        while True:
            with self._lock:
                if not self._call("transmit", native):
                    return
                datagram = Datagram(c.string_at(native.data, native.length), Address._of(native.to))
            yield datagram

    def simulate(
        self,
        preset: Preset | None = None,
        *,
        delay: int | None = None,
        jitter: int | None = None,
        loss: float | None = None,
        burst: float | None = None,
        duplicate: float | None = None,
        reorder: float | None = None,
        bandwidth: int | None = None,
        queue: int | None = None,
        seed: int | None = None,
        stall_length: int | None = None,
        stall_spacing: int | None = None,
    ) -> None:
        """Puts a simulated link on both directions. With no arguments it is perfect again.

        The keywords replace single figures of `preset`.
        """
        changes = {
            "delay": delay,
            "jitter": jitter,
            "loss": loss,
            "burst": burst,
            "duplicate": duplicate,
            "reorder": reorder,
            "bandwidth": bandwidth,
            "queue": queue,
            "seed": seed,
            "stall_length": stall_length,
            "stall_spacing": stall_spacing,
        }
        base = make(t.snw_conditions)
        if preset is not None:
            call("snw_conditions_preset", preset, base)
        figures = {name: getattr(base, name) if value is None else value for name, value in changes.items()}
        self._call("simulate", make(t.snw_conditions, **figures) if any(figures.values()) else None)

    def record(self, path: str | os.PathLike[str] | None) -> None:
        """Starts recording to a new file; None finishes it."""
        self._call("record", None if path is None else text(os.fspath(path)))
