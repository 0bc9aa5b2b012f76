"""Status queries, and finding servers on a LAN."""

from ._library import call_with_error
from ._memory import make, struct_array, text
from ._native import types as t
from ._values import Address, ServerInfo, copied

# The most that snw_discover finds. A second call with more room would ask again.
MAX_DISCOVERED = 1024


def _copy(info: t.snw_server_info) -> ServerInfo:
    return copied(ServerInfo, info, address=Address._of(info.address), compatible=bool(info.compatible))


def query(address: str, timeout: int = 1_000_000) -> ServerInfo:
    """Asks the server at "host:port" for its status. With no answer in time it raises NotFoundError."""
    info = make(t.snw_server_info)
    call_with_error("snw_query", text(address), timeout, info)
    return _copy(info)


def discover(address: str, timeout: int = 1_000_000) -> list[ServerInfo]:
    """Lists the servers that answer a broadcast to "host:port", such as "255.255.255.255:27960", in time."""
    found = struct_array(t.snw_server_info, [make(t.snw_server_info)] * MAX_DISCOVERED)
    count = call_with_error("snw_discover", text(address), timeout, found, len(found))
    return [_copy(info) for info in found[:count]]
