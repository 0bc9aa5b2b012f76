//! The calls of a client that plays a recording.

use super::driver::Host;
use super::player::{Playback, Player};
use super::transport::Transport;
use crate::client::{Arrival, ClientCore, ClientEvent, Frame};
use crate::error::{Error, Result, error};
use crate::time::Micros;

fn not_playing() -> Error {
    error!(State, "the client is not playing a recording")
}

impl Host<ClientCore> {
    fn player(&mut self) -> Result<(&mut Player, &mut ClientCore, Micros)> {
        self.read_clock();
        Ok((self.player.as_mut().ok_or_else(not_playing)?, &mut self.core, self.now))
    }

    /// Where playback stands.
    pub fn playback(&self) -> Result<&Playback> {
        self.player.as_ref().map(|player| player.status()).ok_or_else(not_playing)
    }

    /// Sets the speed of playback, from 0, which pauses, to 1,000.
    pub fn set_speed(&mut self, speed: f64) -> Result<()> {
        self.player().and_then(|(player, core, now)| player.set_speed(core, now, speed))
    }

    /// Moves playback to a position, clamped to the recording. Events then tell of the entities, table values and level
    /// that differ. Messages on the way are skipped, unless it moves forward by a second or less.
    pub fn seek(&mut self, position: Micros) -> Result<()> {
        let (player, core, _) = self.player()?;
        player.seek(core, position);
        if core.has_view() {
            core.fix_view_at(player.sub_tick());
        }
        Ok(())
    }

    /// For tools: plays the next datagram and describes it, or gives `None` at the end. From then on the clock
    /// moves nothing, until a seek or a change of speed. Step before the first poll to see every datagram.
    pub fn step(&mut self) -> Result<Option<Arrival>> {
        self.player().map(|(player, core, _)| player.step(core))
    }

    pub(super) fn poll_playback(&mut self) -> Result<Option<ClientEvent>> {
        // The clock moves it once for each run of events, so that the run ends.
        if !self.draining {
            self.player().map(|(player, core, now)| player.advance(core, now))?;
        }
        let mut event = self.core.next_event();
        while event.is_none() && self.player.as_mut().is_some_and(|player| player.pass_level(&mut self.core))
        {
            event = self.core.next_event();
        }
        self.draining = event.is_some();
        Ok(event)
    }

    pub(super) fn playback_frame(&mut self) -> Result<Frame> {
        let keeps_clock = matches!(self.transport, Transport::Engine { .. });
        let (player, core, now) = self.player()?;
        // An engine that has not polled since the last frame is not waited for.
        while player.pass_level(core) {}
        player.advance(core, now);
        // Nor is one that has set its clock and asks for that very time. The system's clock moves between any two calls.
        while keeps_clock && player.pass_level(core) {}
        core.fix_view_at(player.sub_tick())
            .ok_or_else(|| error!(State, "no snapshot of this level has been played yet"))
    }
}
