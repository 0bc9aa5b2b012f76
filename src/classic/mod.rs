//! id Tech 3's formats. Nothing else in the library depends on this.
//!
//! - **Owns** a Quake 3 engine's field tables and their [`Codec`], what a server has said so far in a [`Stream`], and
//!   a [`Client`]'s connection. It also reads and writes demos, and reads a map's visibility data.
//! - **In:** a Quake 3 server's datagrams, demo and map files, and the engine's structs and commands.
//! - **Out:** [`Item`]s, which are gamestates, commands and snapshots; datagrams for the server; and messages and
//!   demos with the original's very bytes.

mod adaptive;
mod bsp;
mod channel;
mod client;
mod codec;
mod demo;
mod demo_writer;
#[doc(hidden)]
#[allow(rustdoc::broken_intra_doc_links, reason = "its comments are the C header's, not Markdown")]
pub mod ffi;
mod handshake;
mod lists;
mod live;
mod message;
mod progress;
mod quake3;
mod query;
mod session;
mod stream;
mod tables;
mod text;

pub use adaptive::{compress, decompress};
pub use bsp::{Bsp, Touched};
pub use client::{ClientConfig, Event, State, Status};
pub use codec::{Codec, number_of};
pub use demo::{Demo, demo_protocol};
pub use demo_writer::DemoWriter;
pub use lists::Baselines;
pub use live::Client;
pub use message::{MAX_LONG_STRING, MAX_MESSAGE, MAX_STRING, MessageReader, MessageWriter};
pub use query::{Query, query};
pub use stream::{CONFIG_STRINGS, Gamestate, Item, Snapshot, Stream};
pub use tables::Tables;
pub use text::{info_pairs, info_value, words};
