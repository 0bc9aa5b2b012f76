"""Scaled rates, an entity's clock and quaternions of either sign."""

import ctypes as c
from typing import Any

import pytest
import snapwire as sw
from session import TICK


def tee(scale: float) -> Any:
    class Tee(sw.Struct):
        _fields_ = [("x", c.c_int32), ("speed", c.c_float), ("tick", c.c_int32), ("turn", c.c_float * 4)]
        _hints_ = {
            "x": sw.Hint(rate="speed", rate_scale=scale),
            "tick": sw.Hint(time_unit=TICK, flags=sw.FieldFlag.CLOCK),
            "turn": sw.Hint(element=sw.Element.QUAT, step=1 / 1024, flags=sw.FieldFlag.EITHER_SIGN),
        }

    return Tee


@pytest.mark.parametrize("scale", [0, 1e-12, 50 / 256, -1, -1e12])
def test_a_client_learns_the_hints_and_sees_no_flip(scale: float) -> None:
    struct = tee(scale)
    with sw.Server(None, [struct]) as server, sw.Client(None) as client:
        for tick in range(1, 31):
            server.set_clock(tick * TICK)
            client.set_clock(tick * TICK)
            for datagram in client.transmit():
                server.receive(sw.Address(b"peer"), datagram.data)
            list(server.events())
            server.set(0, struct(x=tick, tick=tick, turn=(0, 0, 0, 1 if tick == 1 else -1)))
            server.commit(tick * TICK)
            for datagram in server.transmit():
                client.receive(datagram.data)
            list(client.events())
        hints = {name: field.hint for name, field in client.types[0].fields.items()}
        assert hints["x"].rate_scale == scale
        assert hints["tick"].flags == sw.FieldFlag.CLOCK
        assert hints["turn"].flags == sw.FieldFlag.EITHER_SIGN
        state = client.latest(0)
        assert (state["x"], state["turn"]) == (30, (0, 0, 0, 1))


def test_a_scale_out_of_range_is_refused() -> None:
    with pytest.raises(sw.SchemaError, match="rate_scale"):
        sw.Server(None, [tee(1e13)])
