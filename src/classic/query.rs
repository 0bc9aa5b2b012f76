//! Asks a Quake 3 server about itself, without joining it.

use std::time::Instant;

use super::client::RETRY_INTERVAL;
use super::handshake::{CONNECTIONLESS, answer, connectionless};
use super::message::MAX_MESSAGE;
use crate::error::{Result, ensure};
use crate::host::entropy;
use crate::host::socket::{Socket, resolve};
use crate::link::Outbox;
use crate::time::{Micros, SECOND};

/// What a server can be asked without joining it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Query {
    /// A short info string: `hostname`, `mapname`, `clients`, `sv_maxclients`, `protocol` and so on.
    Info,
    /// The public info string, then a line for each player: `SCORE PING "NAME"`.
    Status,
}

/// Asks the server at `host:port`, and blocks for up to `timeout`. Returns the round trip too.
///
/// The answer is ASCII, with any control characters that the server sent.
pub fn query(address: &str, what: Query, timeout: Micros) -> Result<(String, Micros)> {
    crate::settings::check_range("timeout", timeout, 1..=60 * SECOND)?;
    let (request, heading) = match what {
        Query::Info => ("getinfo", "infoResponse\n"),
        Query::Status => ("getstatus", "statusResponse\n"),
    };
    let servers = resolve(address)?;
    let mut socket = Socket::toward(&servers)?;
    let mut outbox = Outbox::default();
    let started = Instant::now();
    let secret = u32::from_le_bytes(entropy(None)()?.as_chunks().0[0]);
    // Each try has its own token, so a late answer is timed against the right one.
    let token = |sent_at: Micros| secret ^ sent_at as u32;
    // A full server's status is longer than the datagrams that `Socket::drain` takes.
    let mut tries = Vec::new();
    let mut buffer = vec![0; MAX_MESSAGE];
    loop {
        let now = started.elapsed().as_micros() as Micros;
        if let Ok((length, _)) = socket.udp().recv_from(&mut buffer)
            && let Some(text) = connectionless(&buffer[..length])
            && let Some(found) =
                tries.iter().find_map(|&at| Some((answer(&text, heading, token(at))?.into(), now - at)))
        {
            return Ok(found);
        }
        ensure!(now < timeout, NotFound, "no answer from {address}");
        if now >= tries.len() as Micros * RETRY_INTERVAL {
            tries.push(now);
            let text = format!("{request} {}", token(now));
            for &to in &servers {
                outbox.push(to.into(), &[CONNECTIONLESS, text.as_bytes()]);
            }
            socket.send(&mut outbox);
        }
        socket.wait((tries.len() as Micros * RETRY_INTERVAL).min(timeout) - now);
    }
}
