//! The engine's calls on joins, levels, the keyed table, transfers and shutting down.

use std::sync::Arc;

use super::connection::Stage;
use super::{ClientId, ServerCore};
use crate::error::{Result, ensure, error};
use crate::link::{Address, Channels, CloseReason, Foreign, KEY_BYTES, Reason};
use crate::protocol::control::TableUpdate;
use crate::protocol::level::Level;
use crate::visibility::Map;

impl ServerCore {
    /// The key that clients may pin; `None` in plaintext.
    pub fn public_key(&self) -> Option<&[u8; KEY_BYTES]> {
        self.responder.key().map(|key| key.public())
    }

    /// The lowest free slot that is not reserved.
    pub(super) fn free_slot(&self) -> Option<u32> {
        let open = self.roster.slots.len() - self.shared.config.reserved_slots as usize;
        self.roster.slots[..open].iter().position(Option::is_none).map(|slot| slot as u32)
    }

    /// Whether a join still awaits its answer; false if the client has gone meanwhile.
    fn is_asking(&self, client: ClientId) -> Result<bool> {
        let connection = self.roster.get(client)?;
        ensure!(connection.slot.is_none(), State, "client {} has been accepted already", client.0);
        Ok(matches!(connection.stage, Stage::Asking))
    }

    /// Accepts a join into a given slot, reserved or not, or into the lowest open one.
    pub fn accept(&mut self, client: ClientId, slot: Option<u32>) -> Result<()> {
        let is_asking = self.is_asking(client)?;
        let slot = slot
            .or_else(|| self.free_slot())
            .ok_or_else(|| error!(Full, "no slot is free but for reserved ones"))?;
        let holder = self
            .roster
            .slots
            .get(slot as usize)
            .ok_or_else(|| error!(Limit, "slot {slot} is beyond max_clients"))?;
        ensure!(holder.is_none(), Full, "slot {slot} is taken");
        if is_asking {
            self.admit(client, slot);
        }
        Ok(())
    }

    /// Refuses a join, for the reason `Refused`, `Full`, `Version` or `Content`.
    pub fn refuse(&mut self, client: ClientId, reason: Reason, text: &str) -> Result<()> {
        self.is_asking(client)?;
        ensure!(
            matches!(reason, Reason::Refused | Reason::Full | Reason::Version | Reason::Content),
            Argument,
            "a join cannot be refused as {reason:?}"
        );
        self.dismiss(client, CloseReason::new(reason, text))
    }

    /// Ends every session in order, and turns later joins away. Returns how many are still ending: poll until none is.
    pub fn shutdown(&mut self, text: &str) -> usize {
        let close_reason =
            self.shutdown.get_or_insert_with(|| CloseReason::new(Reason::Shutdown, text)).clone();
        for index in 0..self.roster.connections.len() {
            if let Some(connection) = self.roster.at(index).filter(|connection| connection.is_open()) {
                connection.close(self.now, close_reason.clone());
                self.roster.notice(index);
                self.deadline = self.now;
            }
        }
        self.roster.iter().count()
    }

    /// Starts a level: every entity, the map and all viewpoints go, and each client loads and is ready again.
    /// The table stays, and game time may start anywhere. Clients then wait up to `loading_timeout` for a silent server.
    pub fn set_level(&mut self, level: &Level) -> Result<()> {
        level.check()?;
        self.shared.scene.set_map(&Map::default())?;
        (0..self.shared.settings.len() as u32).for_each(|slot| _ = self.remove(slot));
        (self.shared.level, self.shared.epoch, self.starts_level) =
            (Arc::new(level.clone()), self.shared.epoch + 1, true);
        self.recorder.iter_mut().for_each(|recorder| recorder.begin_level(&self.shared));
        self.shared.effects.forget_through(u64::MAX);
        for index in 0..self.roster.connections.len() {
            if let Some(connection) = self.roster.at(index).filter(|connection| connection.is_admitted()) {
                connection.change_level(self.now, &self.shared, &mut self.workers[0].outbound);
                self.roster.notice(index);
            }
        }
        self.deadline = self.now;
        Ok(())
    }

    /// Sets a value of the keyed table; an empty one is no value. If `timed`, it takes effect at the clients' view time.
    pub fn set_table(&mut self, key: u16, value: &[u8], timed: bool) -> Result<()> {
        self.deadline = self.now;
        let (update, before) = (
            TableUpdate { key, tick: self.shared.world.at.tick + 1, timed, value },
            self.shared.table.last_change(),
        );
        self.shared.table.set(update)?;
        if let Some(recorder) = self.recorder.as_mut().filter(|_| self.shared.table.last_change() != before) {
            recorder.set_table(update);
        }
        Ok(())
    }

    /// A value of the keyed table.
    pub fn table(&self, key: u16) -> &[u8] {
        self.shared.table.get(key)
    }

    fn seated_channels(&mut self, client: ClientId) -> Result<&mut Channels> {
        ensure!(self.roster.get(client)?.slot.is_some(), State, "client {} has not been accepted", client.0);
        self.deadline = self.now;
        self.roster.notice(client.index());
        Ok(self.roster.get_mut(client)?.link.channels_mut())
    }

    /// Queues a large transfer to a client; `tag` names it in events.
    pub fn transfer(&mut self, client: ClientId, tag: u32, data: &[u8]) -> Result<()> {
        self.seated_channels(client)?.start_transfer(tag, data)
    }

    /// Cancels a transfer to a client, or one from it.
    pub fn cancel_transfer(&mut self, client: ClientId, tag: u32, outgoing: bool) -> Result<()> {
        self.seated_channels(client)?.cancel_transfer(tag, outgoing)
    }

    /// Sends a datagram of the engine's own, which starts with a byte outside 0x90 to 0x9f.
    pub fn send_foreign(&mut self, to: Address, datagram: &[u8]) -> Result<()> {
        Foreign::send(to, datagram, &mut self.workers[0].outbound.outbox)
    }
}
