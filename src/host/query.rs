//! Asking a server for its status over UDP.

use std::time::Instant;

use super::socket::{Socket, resolve};
use crate::error::{Result, ensure};
use crate::link::{Outbox, ServerStatus};
use crate::time::{MILLISECOND, Micros, SECOND};

const RETRY_INTERVAL: Micros = 250 * MILLISECOND;

impl ServerStatus {
    /// Asks the server at `host:port`, and blocks for up to `timeout`. Returns the round trip too.
    pub fn ask(address: &str, timeout: Micros) -> Result<(Self, Micros)> {
        crate::settings::check_range("timeout", timeout, 1..=60 * SECOND)?;
        let servers = resolve(address)?;
        let (mut socket, mut outbox, started) =
            (Socket::toward(&servers)?, Outbox::default(), Instant::now());
        let secret = super::entropy(None)()?;
        // Each try has its own token, so a late answer is timed against the right one.
        let token = |sent_at: Micros| u64::from_le_bytes(secret.as_chunks().0[0]) ^ sent_at as u64;
        let (mut tries, mut answer) = (Vec::new(), None);
        loop {
            let now = started.elapsed().as_micros() as Micros;
            socket.drain(|_, datagram| {
                answer = answer.take().or_else(|| {
                    tries.iter().find_map(|&at| Some((Self::parse(token(at), datagram)?, now - at)))
                })
            });
            if let Some(answer) = answer {
                return Ok(answer);
            }
            ensure!(now < timeout, NotFound, "no answer from {address}");
            if now >= tries.len() as Micros * RETRY_INTERVAL {
                tries.push(now);
                servers.iter().for_each(|&server| outbox.push(server.into(), &[&Self::query(token(now))]));
                socket.send(&mut outbox);
            }
            socket.wait((tries.len() as Micros * RETRY_INTERVAL).min(timeout) - now);
        }
    }
}
