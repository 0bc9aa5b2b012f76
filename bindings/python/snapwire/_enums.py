"""The header's constants, in groups. snapwire.h describes each."""

from enum import IntEnum, IntFlag
from typing import Any

from ._native import constants as k


class _OpenEnum(IntEnum):
    """A newer library or peer may give values that have no name here."""

    @classmethod
    def _missing_(cls, value: object) -> Any:
        if not isinstance(value, int):
            return None
        member = int.__new__(cls, value)
        member._name_, member._value_ = f"UNKNOWN_{value}", value
        return member


class EventKind(IntEnum):
    """What an `Event` tells."""

    CONNECTED = k.SNW_EVENT_CONNECTED
    READY = k.SNW_EVENT_READY
    DISCONNECTED = k.SNW_EVENT_DISCONNECTED
    MESSAGE = k.SNW_EVENT_MESSAGE
    COMMAND = k.SNW_EVENT_COMMAND
    SPAWN = k.SNW_EVENT_SPAWN
    OUT_OF_VIEW = k.SNW_EVENT_OUT_OF_VIEW
    DESTROYED = k.SNW_EVENT_DESTROYED
    WORLD_COMPLETE = k.SNW_EVENT_WORLD_COMPLETE
    JOIN = k.SNW_EVENT_JOIN
    LEVEL = k.SNW_EVENT_LEVEL
    CONTENT = k.SNW_EVENT_CONTENT
    TABLE = k.SNW_EVENT_TABLE
    TRANSFER_PROGRESS = k.SNW_EVENT_TRANSFER_PROGRESS
    TRANSFER_DONE = k.SNW_EVENT_TRANSFER_DONE
    TRANSFER_CANCELLED = k.SNW_EVENT_TRANSFER_CANCELLED
    FOREIGN = k.SNW_EVENT_FOREIGN
    RECORDING_FAILED = k.SNW_EVENT_RECORDING_FAILED
    PLAYBACK_ENDED = k.SNW_EVENT_PLAYBACK_ENDED
    MESSAGES_SKIPPED = k.SNW_EVENT_MESSAGES_SKIPPED
    EFFECT = k.SNW_EVENT_EFFECT
    SPAWN_CONFIRMED = k.SNW_EVENT_SPAWN_CONFIRMED
    SPAWN_REFUSED = k.SNW_EVENT_SPAWN_REFUSED
    SNAPSHOT = k.SNW_EVENT_SNAPSHOT


class CostPart(_OpenEnum):
    """What a `Cost` is for."""

    FIELD = k.SNW_COST_FIELD
    MASKS = k.SNW_COST_MASKS
    FRAMING = k.SNW_COST_FRAMING


class LogLevel(_OpenEnum):
    """How much a line of the log matters."""

    INFO = k.SNW_LOG_INFO
    WARNING = k.SNW_LOG_WARNING
    ERROR = k.SNW_LOG_ERROR


class PlaybackFlag(IntFlag):
    """Bits of `Playback.flags`."""

    WHOLE_WORLD = k.SNW_WHOLE_WORLD


class Reason(_OpenEnum):
    """Why a session ended."""

    REFUSED = k.SNW_REASON_REFUSED
    FULL = k.SNW_REASON_FULL
    VERSION = k.SNW_REASON_VERSION
    SCHEMA = k.SNW_REASON_SCHEMA
    CONTENT = k.SNW_REASON_CONTENT
    WRONG_KEY = k.SNW_REASON_WRONG_KEY
    TIMED_OUT = k.SNW_REASON_TIMED_OUT
    KICKED = k.SNW_REASON_KICKED
    LEFT = k.SNW_REASON_LEFT
    SHUTDOWN = k.SNW_REASON_SHUTDOWN
    PROTOCOL = k.SNW_REASON_PROTOCOL
    STUCK = k.SNW_REASON_STUCK
    RESET = k.SNW_REASON_RESET


class ClientState(_OpenEnum):
    """Where a client stands."""

    CONNECTING = k.SNW_STATE_CONNECTING
    LOADING = k.SNW_STATE_LOADING
    PLAYING = k.SNW_STATE_PLAYING
    CLOSING = k.SNW_STATE_CLOSING
    CLOSED = k.SNW_STATE_CLOSED


class Element(IntEnum):
    """The type of a field's elements."""

    U8 = k.SNW_U8
    I8 = k.SNW_I8
    U16 = k.SNW_U16
    I16 = k.SNW_I16
    U32 = k.SNW_U32
    I32 = k.SNW_I32
    U64 = k.SNW_U64
    I64 = k.SNW_I64
    BOOL = k.SNW_BOOL
    F32 = k.SNW_F32
    F64 = k.SNW_F64
    QUAT = k.SNW_QUAT
    STRING = k.SNW_STRING
    BYTES = k.SNW_BYTES
    STRUCT = k.SNW_STRUCT


class Lerp(_OpenEnum):
    """How a field is blended between ticks."""

    STEP = k.SNW_LERP_STEP
    LINEAR = k.SNW_LERP_LINEAR
    DEGREES = k.SNW_LERP_DEGREES
    RADIANS = k.SNW_LERP_RADIANS
    WRAPPED = k.SNW_LERP_WRAPPED
    STRAIGHT = k.SNW_LERP_STRAIGHT


class View(IntEnum):
    """How one client sees one entity."""

    RULES = k.SNW_VIEW_RULES
    HIDDEN = k.SNW_VIEW_HIDDEN
    PUBLIC = k.SNW_VIEW_PUBLIC
    PRIVATE = k.SNW_VIEW_PRIVATE


class Audience(IntEnum):
    """Whom the rules may show an entity to."""

    EXCEPT = k.SNW_AUDIENCE_EXCEPT
    ONLY = k.SNW_AUDIENCE_ONLY


class LagGraph(IntEnum):
    """The graphs of the lagometer."""

    FRAMES = k.SNW_LAG_FRAMES
    SNAPSHOTS = k.SNW_LAG_SNAPSHOTS


class Preset(IntEnum):
    """Typical links, for `simulate`."""

    LAN = k.SNW_PRESET_LAN
    DSL = k.SNW_PRESET_DSL
    WIFI = k.SNW_PRESET_WIFI
    MOBILE = k.SNW_PRESET_MOBILE


class TrajectoryKind(IntEnum):
    """The shape of a `Trajectory`."""

    STATIONARY = k.SNW_TRAJECTORY_STATIONARY
    LINEAR = k.SNW_TRAJECTORY_LINEAR
    LINEAR_STOP = k.SNW_TRAJECTORY_LINEAR_STOP
    SINE = k.SNW_TRAJECTORY_SINE
    GRAVITY = k.SNW_TRAJECTORY_GRAVITY


class FieldFlag(IntFlag):
    """Options of a field."""

    PRIVATE = k.SNW_PRIVATE
    WRAP = k.SNW_WRAP
    CLAMP = k.SNW_CLAMP
    KIND = k.SNW_KIND
    CLOCK = k.SNW_CLOCK
    EITHER_SIGN = k.SNW_EITHER_SIGN
    UNPREDICTED = k.SNW_UNPREDICTED
    SPAWN_KEY = k.SNW_SPAWN_KEY
    REFERS = k.SNW_REFERS


class SendFlag(IntFlag):
    """How a message travels. With none, it arrives once, and in order on its channel."""

    UNRELIABLE = k.SNW_UNRELIABLE
    REPEATED = k.SNW_REPEATED
    TIMED = k.SNW_TIMED
    ONE_SHOT = k.SNW_ONE_SHOT
    UNORDERED = k.SNW_UNORDERED
    SKIP_FULL = k.SNW_SKIP_FULL


class EventFlag(IntFlag):
    """Bits of `Event.flags`."""

    UNRELIABLE = k.SNW_UNRELIABLE
    COMMAND_CUT = k.SNW_COMMAND_CUT
    OUTGOING = k.SNW_OUTGOING
    UNORDERED = k.SNW_UNORDERED
    EARLIER_LEVEL = k.SNW_EARLIER_LEVEL
    DEFERRED = k.SNW_DEFERRED


class ServerFlag(IntFlag):
    """Options of a `Server`."""

    PLAINTEXT = k.SNW_PLAINTEXT
    IO_THREAD = k.SNW_IO_THREAD
    FOREIGN = k.SNW_FOREIGN
    HOLD_COMMANDS = k.SNW_HOLD_COMMANDS
    NO_SKIP_CORRECTION = k.SNW_NO_SKIP_CORRECTION
    APPROVE_JOINS = k.SNW_APPROVE_JOINS
    NO_STATUS = k.SNW_NO_STATUS
    NO_LEARNING = k.SNW_NO_LEARNING
    IMMEDIATE = k.SNW_IMMEDIATE


class ClientFlag(IntFlag):
    """Options of a `Client`."""

    PLAINTEXT = k.SNW_PLAINTEXT
    IO_THREAD = k.SNW_IO_THREAD
    FOREIGN = k.SNW_FOREIGN
    EVENTS_ON_ARRIVAL = k.SNW_EVENTS_ON_ARRIVAL
    MANUAL_READY = k.SNW_MANUAL_READY
    SNAPSHOT_EVENTS = k.SNW_SNAPSHOT_EVENTS


class EntityFlag(IntFlag):
    """Bits of `EntityInfo.flags`."""

    PRIVATE = k.SNW_ENTITY_PRIVATE
    CONTROLLED = k.SNW_ENTITY_CONTROLLED
    PREDICTED = k.SNW_ENTITY_PREDICTED
    EXTRAPOLATED = k.SNW_ENTITY_EXTRAPOLATED
    GONE = k.SNW_ENTITY_GONE
    TELEPORTED = k.SNW_ENTITY_TELEPORTED


class FrameFlag(IntFlag):
    """Bits of `Frame.flags`."""

    EXTRAPOLATED = k.SNW_FRAME_EXTRAPOLATED
