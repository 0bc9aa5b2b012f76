"""Lets the library call Python without losing an exception.

ctypes drops what a callback raises, and gives C an undefined result. A function cannot prevent that: Python
runs signal handlers as it enters one, before any `try`. Ctrl-C during the library's work lands just there.
So ctypes calls only built-ins, and they resume a generator that is already inside its `try`.
"""

import ctypes as c
import threading
from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from typing import Any

_SUCCESS, _FAILURE = 0, 1


class _Request(Exception):
    """A callback's work and arguments, in `args`. It is never raised: this base stores them in C."""

    error: BaseException | None = None


def _serve(request: _Request) -> Iterator[int]:
    try:
        result = _FAILURE
        while True:
            try:
                yield result
                request.args[0](*request.args[1:])
                result = _SUCCESS
            except Exception as error:
                result = _FAILURE
                if request.error is None:
                    request.error = error
            except BaseException as interrupt:
                request.error = interrupt
                return
    # A signal can also come between two rounds, or while another is being caught.
    except BaseException as interrupt:
        request.error = interrupt


class _Runner:
    """Runs the callbacks of one call at a time. It lasts, since a generator's finaliser can lose a signal."""

    def __init__(self) -> None:
        self.arguments: tuple[Any, ...] = ()
        # For the calls that a callback makes, since a generator cannot be resumed while it runs.
        self.inner: _Runner | None = None
        self.request = _Request()
        self.receive = self.request.__init__  # type: ignore[misc]
        self.loop: Any = None

    def start(self) -> None:
        loop = _serve(self.request)
        # Once the loop has ended, every callback fails.
        self.loop, self.resume = loop, partial(next, loop, _FAILURE)
        self.resume()


class _Thread(threading.local):
    def __init__(self) -> None:
        self.runner = _Runner()


_thread = _Thread()


class _Entry:
    """What ctypes calls. Making one hands over the arguments, and converting it to C's int does the work."""

    __slots__ = ()
    thread = _thread
    __init__ = property(attrgetter("thread.runner.receive"))
    __index__ = property(attrgetter("thread.runner.resume"))


def callback(kind: Any, work: Callable[..., object]) -> Any:
    """A C function of that type, which returns 0 if `work` ran to its end. Run it through `Guard.call`."""
    # Also where C expects no result, since ctypes would not convert one.
    with_result = c.CFUNCTYPE(c.c_int32, *kind._argtypes_)
    return c.cast(with_result(partial(_Entry, work)), kind)


def call_arguments() -> tuple[Any, ...]:
    """The arguments of the call that is running this callback."""
    return _thread.runner.arguments


class Guard:
    """Keeps one handle's callbacks alive, and makes the calls that may run them."""

    def __init__(self) -> None:
        # By their purpose. While there are none, calls need no guard.
        self.callbacks: dict[str, list[object]] = {}
        # How many calls are under way. A prediction hook's reads run within another.
        self.depth = 0

    def call(self, function: Callable[..., int], *arguments: Any) -> int:
        """Calls into the library, and raises a callback's interrupt, or else its first exception."""
        outer = _thread.runner
        runner = outer.inner = outer.inner or _Runner()
        request = runner.request
        self.depth += 1
        try:
            _thread.runner, runner.arguments = runner, arguments
            if runner.loop is None or runner.loop.gi_frame is None:
                runner.start()
            return function(*arguments)
        except Exception:
            raise
        except BaseException:
            # An interrupt is on its way to the caller, and nothing may replace it.
            request.error = None
            raise
        finally:
            # Nothing is called here, so no signal handler can run.
            self.depth -= 1
            raised, request.error = request.error, None
            _thread.runner, runner.arguments, request.args = outer, (), ()
            if raised is not None:
                raise raised
