//! Server and client handles, and the flags that both take.

use super::handle::{Handle, opaque};
use crate::{Client, Server};

/// Replicates a world to its clients.
pub struct snw_server(Handle<Server>);
opaque!(snw_server, Server);

/// One session with a server.
pub struct snw_client(Handle<Client>);
opaque!(snw_client, Client);

/// Names one client's session on a server. It is never 0, and never names another session. It is valid
/// from its first event until its SNW_EVENT_DISCONNECTED is polled.
pub type snw_client_id = u64;

/// A bit of a server's or client's config `flags`: nothing is encrypted. For transports that encrypt; both
/// sides must agree.
pub const SNW_PLAINTEXT: u32 = 1;

/// A bit of a server's or client's config `flags`: a thread takes and timestamps datagrams as they come, and
/// keeps the link alive while the engine makes no call, as when it loads. It answers no status queries. It
/// needs an address. Sleep with the wait function, not by selecting the socket.
pub const SNW_IO_THREAD: u32 = 8;

/// A bit of a server's or client's config `flags`: datagrams whose first byte is outside 0x90 to 0x9f become
/// SNW_EVENT_FOREIGN. Up to 64 wait.
pub const SNW_FOREIGN: u32 = 16;
