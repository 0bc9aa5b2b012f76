//! The engine's calls on clients: messages, rates, statistics and farewells.

use super::effects::Reach;
use super::{ClientId, ServerCore};
use crate::error::{Result, ensure};
use crate::link::{Address, CloseReason, Reason};
use crate::protocol::control::RateRequest;
use crate::protocol::message::{Delivery, Envelope, SendOptions};
use crate::settings::check_rate;
use crate::stats::Stats;
use crate::visibility::{check_distance, check_position};

/// Who gets a message.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Recipients {
    /// One client.
    Client(ClientId),
    /// Every client that has a slot.
    All,
    /// Whoever sees this entity at their next snapshot, or saw it at their last. Not for reliable messages.
    ViewersOf(u32),
    /// Clients with a viewpoint within this range of this point. Beyond half the range ever fewer get it, and
    /// none whose rate is short. Not for reliable messages.
    Near([f32; 3], f32),
}

impl ServerCore {
    /// Queues a message. If any recipient's queue is full, nobody gets it.
    pub fn send(&mut self, to: Recipients, delivery: Delivery, data: &[u8]) -> Result<()> {
        self.send_with(to, delivery.into(), data).map(drop)
    }

    /// Queues a message that a client gets when its view time reaches the next commit.
    pub fn send_timed(&mut self, to: Recipients, delivery: Delivery, data: &[u8]) -> Result<()> {
        self.send_with(to, SendOptions { timed: true, ..delivery.into() }, data).map(drop)
    }

    /// Queues a message with any options. Returns how many clients were skipped.
    pub fn send_with(&mut self, to: Recipients, options: SendOptions, data: &[u8]) -> Result<usize> {
        let envelope = Envelope { tick: self.shared.world.at.tick + 1, timed: options.timed, data };
        let skipped = self.queue(to, options, &envelope)?;
        if let Some(recorder) = self.recorder.as_mut().filter(|_| !matches!(to, Recipients::Client(_))) {
            recorder.recording_writer.message(options.info(), &envelope);
        }
        Ok(skipped)
    }

    fn queue(&mut self, to: Recipients, options: SendOptions, envelope: &Envelope<'_>) -> Result<usize> {
        let (config, length) = (&self.shared.config, envelope.data.len());
        options.check(length, config.max_message, config.datagram_size as usize)?;
        let indices = match to {
            Recipients::Client(client) => {
                let connection = self.roster.get(client)?;
                ensure!(connection.slot.is_some(), State, "client {} has not been accepted", client.0);
                client.index()..client.index() + 1
            }
            Recipients::All => 0..self.roster.connections.len(),
            Recipients::ViewersOf(slot) => {
                self.type_of(slot)?;
                return self
                    .shared
                    .effects
                    .push(Reach::Viewers(slot), options.delivery, envelope)
                    .map(|()| 0);
            }
            Recipients::Near(position, range) => {
                check_position(position).and_then(|()| check_distance("range", range))?;
                return self
                    .shared
                    .effects
                    .push(Reach::Near(position, range), options.delivery, envelope)
                    .map(|()| 0);
            }
        };
        let recipients = self.roster.connections[indices.clone()].iter().flatten();
        for connection in recipients.filter(|connection| connection.is_admitted() && !options.skips_full) {
            options.check_room(length, &connection.link).map_err(|error| match to {
                Recipients::Client(_) => error,
                _ => error.within(format_args!("client {}", connection.id.0)),
            })?;
        }
        let mut skipped = 0;
        for index in indices {
            let Some(connection) = self.roster.at(index).filter(|connection| connection.is_admitted()) else {
                continue;
            };
            if options.check_room(length, &connection.link).is_ok() {
                connection.feed.on_message(options.delivery);
                envelope.send(self.now, options, connection.feed.level_tag(), &mut connection.link);
            } else {
                skipped += 1;
                connection.news.skipped_messages += 1;
                self.roster.notice(index);
            }
        }
        self.deadline = self.now;
        Ok(skipped)
    }

    /// Sets one client's caps on bytes and snapshots a second; 0 is the config's rate, and every tick.
    /// The client may ask for less.
    pub fn set_rate(&mut self, client: ClientId, rate: u32, snapshot_rate: u32) -> Result<()> {
        check_rate(rate)?;
        let connection = self.roster.get_mut(client)?;
        connection.limits = RateRequest { rate, snapshot_rate };
        connection.apply_rates(&self.shared);
        Ok(())
    }

    /// Removes a client, after delivering its queued messages for up to a second.
    pub fn kick(&mut self, client: ClientId, text: &str) -> Result<()> {
        self.dismiss(client, CloseReason::new(Reason::Kicked, text))
    }

    pub(super) fn dismiss(&mut self, client: ClientId, close_reason: CloseReason) -> Result<()> {
        self.roster.get_mut(client)?.close(self.now, close_reason);
        self.roster.notice(client.index());
        self.deadline = self.now;
        Ok(())
    }

    /// The client in each occupied slot, in slot order.
    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.roster.slots.iter().flatten().copied()
    }

    /// Where a client's datagrams go.
    pub fn client_address(&self, client: ClientId) -> Result<Address> {
        Ok(self.roster.get(client)?.link.peer())
    }

    /// The figures of one client's connection.
    pub fn stats(&self, client: ClientId) -> Result<Stats> {
        let connection = self.roster.get(client)?;
        let counts = connection.snapshots.counts;
        Ok(Stats {
            snapshots: counts.snapshots,
            deferred: counts.deferred,
            snapshot_bytes: counts.bits / 8,
            command_bytes: connection.command_bits / 8,
            datagrams_dropped: self.dropped,
            send_failures: self.send_failures,
            ..connection.link.stats()
        })
    }
}
