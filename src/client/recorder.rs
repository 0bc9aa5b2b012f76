//! Records a client's view: each datagram as it came, stamped with the moment that was being drawn.

use super::ClientCore;
use super::game::Game;
use super::table::Table;
use crate::protocol::tape::{Datagram, Setting, Tape};
use crate::protocol::timeline::Moment;

impl Game {
    /// Notes a datagram that is about to be applied.
    pub fn record(&self, tape: &mut Tape, datagram: Datagram<'_>) {
        let newest = self.replica.newest().tick;
        match self.view.fixed {
            Some(view) => tape.advance(view.moment),
            None if datagram.tick <= newest => {}
            None if newest == 0 => tape.advance(Moment(Moment::of_tick(datagram.tick).0 - 1)),
            None => tape.advance(Moment::of_tick(newest)),
        }
        tape.datagram(datagram);
    }

    /// Begins the recording if it has not begun, and adds a keyframe if one is due.
    pub fn keep_keyframe(&self, tape: &mut Tape, table: &Table) {
        let protocol = &self.catalog.protocol;
        if !tape.has_begun() {
            tape.head(Some(self.slot), protocol);
            let newest = Moment(Moment::of_tick(self.replica.newest().tick).0.saturating_sub(1));
            tape.advance(self.view.fixed.map_or(newest, |view| view.moment));
        }
        if tape.wants_keyframe() {
            let [newer, older] = self
                .models
                .each_ref()
                .map(|(id, model)| (*id, model.to_patch(&protocol.shapes, &self.builtin)));
            let models = &[(older.0, &older.1[..]), (newer.0, &newer.1[..])];
            let setting =
                Setting { models, epoch: self.epoch, level: &self.level, table: table.rows().collect() };
            tape.keyframe(setting, &self.replica.to_keyframe(protocol, &self.models[0].1));
        }
    }
}

impl ClientCore {
    /// The tape, if an event that is being polled belongs on it.
    pub(super) fn tape_for_event(&mut self) -> Option<&mut Tape> {
        let tape = self.tape.as_deref_mut().filter(|tape| tape.has_begun())?;
        if let Some(view) = self.game.as_ref().and_then(|game| game.view.fixed) {
            tape.advance(view.moment);
        }
        Some(tape)
    }
}
