//! Records a client's view: each datagram as it came, stamped with the sub-tick that was being drawn.

use super::ClientCore;
use super::game::Game;
use super::table::Table;
use crate::protocol::timeline::SubTick;
use crate::recording::writer::{Datagram, RecordingWriter, Setting};

impl Game {
    /// Notes a datagram that is about to be applied.
    pub fn record(&self, recording_writer: &mut RecordingWriter, datagram: Datagram<'_>) {
        let newest = self.replica.newest().tick;
        match self.view.fixed {
            Some(view) => recording_writer.advance(view.sub_tick),
            None if datagram.tick <= newest => {}
            None if newest == 0 => recording_writer.advance(SubTick(SubTick::of_tick(datagram.tick).0 - 1)),
            None => recording_writer.advance(SubTick::of_tick(newest)),
        }
        recording_writer.datagram(datagram);
    }

    /// Begins the recording if it has not begun, and adds a keyframe if one is due.
    pub fn keep_keyframe(&self, recording_writer: &mut RecordingWriter, table: &Table) {
        let protocol = &self.catalog.protocol;
        if !recording_writer.has_begun() {
            recording_writer.head(Some(self.slot), protocol);
            let newest = SubTick(SubTick::of_tick(self.replica.newest().tick).0.saturating_sub(1));
            recording_writer.advance(self.view.fixed.map_or(newest, |view| view.sub_tick));
        }
        if recording_writer.wants_keyframe() {
            let [newer, older] = self
                .models
                .each_ref()
                .map(|(id, model)| (*id, model.to_patch(&protocol.codec_layouts, &self.builtin)));
            let models = &[(older.0, &older.1[..]), (newer.0, &newer.1[..])];
            let setting =
                Setting { models, epoch: self.epoch, level: &self.level, table: table.rows().collect() };
            recording_writer.keyframe(setting, &self.replica.to_keyframe(protocol, &self.models[0].1));
        }
    }
}

impl ClientCore {
    /// The recording, if an event that is being polled belongs on it.
    pub(super) fn recording_writer_for_event(&mut self) -> Option<&mut RecordingWriter> {
        let recording_writer =
            self.recording_writer.as_deref_mut().filter(|recording_writer| recording_writer.has_begun())?;
        if let Some(view) = self.game.as_ref().and_then(|game| game.view.fixed) {
            recording_writer.advance(view.sub_tick);
        }
        Some(recording_writer)
    }
}
