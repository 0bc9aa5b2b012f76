"""Snapshot netcode. Every time is an integer count of microseconds, as in the C API."""

import importlib
from typing import TYPE_CHECKING

from ._allocator import set_allocator
from ._client import Client
from ._codec import Codec
from ._enums import (
    Audience,
    ClientFlag,
    ClientState,
    CostPart,
    Element,
    EntityFlag,
    EventFlag,
    EventKind,
    FieldFlag,
    FrameFlag,
    LagGraph,
    Lerp,
    LogLevel,
    PlaybackFlag,
    Preset,
    Reason,
    SendFlag,
    ServerFlag,
    TrajectoryKind,
    View,
)
from ._errors import (
    ArgumentError,
    ClosedError,
    Error,
    FieldValueError,
    FormatError,
    FullError,
    HookError,
    InternalError,
    LibraryError,
    LimitError,
    NotFoundError,
    OperatingSystemError,
    ReenteredError,
    SchemaError,
    ShortBufferError,
    StateError,
)
from ._fields import Field, Hint, Record, Struct
from ._keys import digest, generate_key, load_key, public_key, save_key
from ._library import library_version
from ._native import constants as _k
from ._prediction import Step, World
from ._query import discover, query
from ._schema import Type
from ._server import Server
from ._trajectory import Trajectory
from ._values import (
    Address,
    Content,
    Cost,
    Datagram,
    EntityInfo,
    Event,
    Frame,
    Misprediction,
    Playback,
    Sample,
    ServerInfo,
    Stats,
    Status,
    Totals,
)
from ._visibility import Map, Place, Viewpoint

MILLISECOND = 1_000
SECOND = 1_000_000
NONE = _k.SNW_NONE
CHANNELS = _k.SNW_CHANNELS
FIRST_LOCAL_ENTITY = _k.SNW_FIRST_LOCAL_ENTITY
LAG_LOST = _k.SNW_LAG_LOST
LAG_DEFERRED = _k.SNW_LAG_DEFERRED

if TYPE_CHECKING:
    from . import classic as classic
else:

    def __getattr__(name):
        if name == "classic":
            return importlib.import_module(".classic", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "Address",
    "ArgumentError",
    "Audience",
    "CHANNELS",
    "Client",
    "ClientFlag",
    "ClientState",
    "ClosedError",
    "Codec",
    "Content",
    "Cost",
    "CostPart",
    "Datagram",
    "Element",
    "EntityFlag",
    "EntityInfo",
    "Error",
    "Event",
    "EventFlag",
    "EventKind",
    "FIRST_LOCAL_ENTITY",
    "Field",
    "FieldFlag",
    "FieldValueError",
    "FormatError",
    "Frame",
    "FrameFlag",
    "FullError",
    "Hint",
    "HookError",
    "InternalError",
    "LAG_DEFERRED",
    "LAG_LOST",
    "LagGraph",
    "Lerp",
    "LibraryError",
    "LimitError",
    "LogLevel",
    "MILLISECOND",
    "Map",
    "Misprediction",
    "NONE",
    "NotFoundError",
    "OperatingSystemError",
    "Place",
    "Playback",
    "PlaybackFlag",
    "Preset",
    "Reason",
    "Record",
    "ReenteredError",
    "SECOND",
    "Sample",
    "SchemaError",
    "SendFlag",
    "Server",
    "ServerFlag",
    "ServerInfo",
    "ShortBufferError",
    "StateError",
    "Stats",
    "Status",
    "Step",
    "Struct",
    "Totals",
    "Trajectory",
    "TrajectoryKind",
    "Type",
    "View",
    "Viewpoint",
    "World",
    "digest",
    "discover",
    "generate_key",
    "library_version",
    "load_key",
    "public_key",
    "query",
    "save_key",
    "set_allocator",
]
