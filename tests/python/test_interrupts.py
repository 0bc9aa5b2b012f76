"""Ctrl-C reaches the caller wherever in a hook it comes."""

import ctypes as c
import gc
import itertools
import signal
import subprocess
import sys
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
import snapwire as sw
from session import TICK, Input, Session
from snapwire import _accessors, _callbacks, _handle

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")


class Dot(sw.Struct):
    _fields_ = [("x", c.c_int32)]


class Wide(sw.Struct):
    _fields_ = [("x", c.c_int32), ("extra", c.c_uint8)]


class Tripwire:
    """Puts tripwire.c before the next callback that is made."""

    def __init__(self, path: Path) -> None:
        self._library = c.CDLL(str(path))
        self._callback = None
        self.set(before=0, after=0, also=0)

    def set(self, **values: int) -> None:
        for name, value in values.items():
            c.c_int.in_dll(self._library, name).value = value

    def result(self) -> int:
        return c.c_int32.in_dll(self._library, "result").value

    def wrap(self, kind: Any, work: Callable[..., object]) -> Any:
        native = _callbacks.callback(kind, work)
        if self._callback is not None:
            return native
        self._callback = native
        c.c_void_p.in_dll(self._library, "target").value = c.cast(native, c.c_void_p).value
        return c.cast(self._library.relay, kind)


@pytest.fixture(scope="module")
def library(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("tripwire") / "tripwire.so"
    subprocess.run(["cc", "-shared", "-fPIC", Path(__file__).with_name("tripwire.c"), "-o", path], check=True)
    return path


@pytest.fixture
def wire(library: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Tripwire]:
    wire = Tripwire(library)
    monkeypatch.setattr(_handle, "callback", wire.wrap)
    monkeypatch.setattr(_accessors, "callback", wire.wrap)
    # A background job starts with SIGINT ignored.
    interrupt = signal.signal(signal.SIGINT, signal.default_int_handler)
    terminate = signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    yield wire
    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, terminate)


Hook = Callable[..., Any]
Call = Callable[[], object]


def with_accessor(**accessor: Any) -> sw.Type:
    return sw.Type(Dot, name="Wide", hints={"extra": sw.Hint(element=sw.Element.U8, **accessor)})


def controlling(client_type: Any = Wide) -> Session:
    """The server has no accessors, so the first callback is the client's."""
    s = Session([client_type], server_types=[Wide])
    s.server.set(0, Wide())
    s.server.set_controller(0, s.id)
    s.run()
    return s


def predict(hook: Hook) -> Call:
    client = controlling().client
    client.set_predict(hook)
    return lambda: client.command(Input(), TICK)


def restore(hook: Hook) -> Call:
    s = controlling()
    s.client.set_restore(hook)
    s.client.set_predict(lambda step: None)

    def call() -> None:
        # A new prediction hook starts from a restore.
        s.client.set_predict(lambda step: None)
        s.client.command(Input(), TICK)

    return call


def log(hook: Hook) -> Call:
    server, clock = sw.Server(None, [Dot]), itertools.count(0, 2 * sw.SECOND)
    server.set_log(hook)

    def call() -> None:
        server.set_clock(next(clock))
        server.receive(sw.Address(b"a"), b"\x90")
        list(server.events())

    return call


def getter(hook: Hook) -> Call:
    server = sw.Server(None, [with_accessor(get=lambda state: hook() or 0)])
    return lambda: server.set(0, Dot())


def setter(hook: Hook) -> Call:
    codec = sw.Codec(with_accessor(set=hook))
    data = codec.encode(Dot())
    return lambda: codec.decode(data)


def setter_within_a_step(hook: Hook) -> Call:
    client = controlling(with_accessor(set=hook)).client
    client.set_predict(lambda step: step.world.read(0))
    return lambda: client.command(Input(), TICK)


KINDS = [predict, restore, log, getter, setter, setter_within_a_step]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("moment", ["before", "after"])
def test_ctrl_c_as_a_hook_is_entered_or_left(
    wire: Tripwire, kind: Callable[[Hook], Call], moment: str
) -> None:
    runs: list[object] = []
    call = kind(lambda *arguments: runs.append(None))
    runs.clear()
    wire.set(**{moment: 1})
    with pytest.raises(KeyboardInterrupt):
        call()
    assert (len(runs), wire.result()) == ((0, 1) if moment == "before" else (1, 0))
    call()
    assert len(runs) > (moment == "after")


@pytest.mark.parametrize("kind", KINDS)
def test_two_signals_at_once(wire: Tripwire, kind: Callable[[Hook], Call]) -> None:
    call = kind(lambda *arguments: None)
    wire.set(before=1, also=signal.SIGTERM)
    with pytest.raises(SystemExit):
        call()
    call()


@pytest.mark.parametrize("kind", KINDS)
def test_a_hooks_own_exception_does_not_hide_ctrl_c(wire: Tripwire, kind: Callable[[Hook], Call]) -> None:
    call = kind(lambda *arguments: 1 // 0)
    wire.set(after=1)
    with pytest.raises(KeyboardInterrupt):
        call()


def test_an_interrupted_getter_changes_nothing(wire: Tripwire) -> None:
    server = sw.Server(None, [with_accessor(get=lambda state: 1)])
    wire.set(before=2)
    with pytest.raises(KeyboardInterrupt):
        server.set_many(0, (Dot * 3)())
    with pytest.raises(sw.NotFoundError):
        server.remove(0)


def test_ctrl_c_outranks_an_earlier_exception_and_stops_later_setters(wire: Tripwire) -> None:
    def fail(*arguments: object) -> None:
        runs.append(None)
        raise KeyError

    runs: list[object] = []
    s = controlling(with_accessor(set=fail))
    s.server.set_many(0, (Wide * 5)())
    s.run()
    s.client.frame()
    wire.set(before=3)
    with pytest.raises(KeyboardInterrupt):
        list(s.client.states())
    assert len(runs) == 2


def test_a_hook_lives_if_setting_it_is_interrupted(monkeypatch: pytest.MonkeyPatch) -> None:
    def interrupted(*arguments: Any) -> None:
        sw.Client._call(client, *arguments)
        raise KeyboardInterrupt

    client = controlling().client
    hook = lambda step: None  # noqa: E731
    alive = weakref.ref(hook)
    monkeypatch.setattr(client, "_call", interrupted)
    with pytest.raises(KeyboardInterrupt):
        client.set_predict(hook)
    monkeypatch.undo()
    del hook
    gc.collect()
    assert alive()
    client.command(Input(), TICK)
    client.set_predict(None)
    gc.collect()
    assert not alive()
