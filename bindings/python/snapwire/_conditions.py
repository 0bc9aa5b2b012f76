"""The link simulator's settings."""

from dataclasses import dataclass

from ._enums import Preset
from ._library import call
from ._memory import make
from ._native import types as t
from ._values import copied


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """What the link simulator does to each direction; see `snw_conditions`. The default is a perfect link."""

    delay: int = 0
    jitter: int = 0
    loss: float = 0
    burst: float = 0
    duplicate: float = 0
    reorder: float = 0
    bandwidth: int = 0
    queue: int = 0
    seed: int = 0
    stall_length: int = 0
    stall_spacing: int = 0

    @staticmethod
    def preset(preset: Preset) -> "Conditions":
        """The figures of a typical link."""
        native = make(t.snw_conditions)
        call("snw_conditions_preset", preset, native)
        return copied(Conditions, native)
