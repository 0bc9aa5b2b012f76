//! Records a client's view: each datagram as it came, with the sub-tick that was being drawn as its timestamp.

use super::active::ActiveState;
use super::replica::DecodedSnapshot;
use super::session::{AcceptedDatagram, ClientSession};
use crate::protocol::control::{ServerControl, TableUpdate};
use crate::protocol::message::{Envelope, MessageInfo};
use crate::protocol::timeline::SubTick;
use crate::recording::format::{Datagram, KeyframeSetting};
use crate::recording::writer::RecordingWriter;

#[derive(Default)]
pub struct ViewRecorder {
    writer: Option<Box<RecordingWriter>>,
    /// Why the last recording stopped, until that is polled.
    failure: Option<String>,
}

impl ViewRecorder {
    pub fn start(&mut self, writer: RecordingWriter) {
        self.writer = Some(Box::new(writer));
    }

    pub fn stop(&mut self, failure: Option<String>) {
        self.writer = None;
        self.failure = failure.or(self.failure.take());
    }

    #[inline]
    pub fn is_recording(&self) -> bool {
        self.writer.is_some()
    }

    #[inline]
    pub fn writer(&mut self) -> Option<&mut RecordingWriter> {
        self.writer.as_deref_mut()
    }

    #[inline]
    pub fn take_failure(&mut self) -> Option<String> {
        self.failure.take()
    }

    /// Notes a datagram of `bytes` that the session has just accepted, before it is applied.
    pub fn on_datagram(
        &mut self,
        active: &ActiveState,
        session: &ClientSession,
        accepted: &AcceptedDatagram,
        bytes: usize,
        snapshot: Option<&DecodedSnapshot>,
    ) {
        let Some(writer) = self.writer() else { return };
        let tick = snapshot.map_or(0, DecodedSnapshot::tick);
        let newest = active.replica().history().newest().tick;
        match active.clocks().view() {
            Some(view) => writer.advance(view.sub_tick),
            None if tick <= newest => {}
            None if newest == 0 => writer.advance(SubTick(SubTick::of_tick(tick).0 - 1)),
            None => writer.advance(SubTick::of_tick(newest)),
        }
        writer.datagram(Datagram {
            sequence: accepted.sequence,
            tick,
            ends_tick: snapshot.is_some_and(DecodedSnapshot::ends_tick),
            bytes: bytes as u32,
            envelope: accepted.envelope_bytes as u32,
            snapshot: session.payload(snapshot.map_or(0, |snapshot| snapshot.bits.div_ceil(8))),
        });
    }

    /// Notes a model or a level as it arrives. The table is recorded as it takes effect.
    pub fn on_control(&mut self, control: &ServerControl<'_>) {
        if let Some(writer) = self.writer()
            && writer.has_begun()
            && matches!(control, ServerControl::Model { .. } | ServerControl::Level { .. })
        {
            writer.control(control);
        }
    }

    pub fn on_table_event(&mut self, active: &ActiveState, update: TableUpdate<'_>) {
        if let Some(writer) = self.writer_at_view(active) {
            writer.control(&ServerControl::Table(update));
        }
    }

    pub fn on_message_event(&mut self, active: &ActiveState, info: MessageInfo, envelope: &Envelope<'_>) {
        if let Some(writer) = self.writer_at_view(active) {
            writer.message(info, envelope);
        }
    }

    /// The writer, moved on to the view time, if the recording has begun.
    #[inline]
    fn writer_at_view(&mut self, active: &ActiveState) -> Option<&mut RecordingWriter> {
        let writer = self.writer().filter(|writer| writer.has_begun())?;
        if let Some(view) = active.clocks().view() {
            writer.advance(view.sub_tick);
        }
        Some(writer)
    }

    /// Begins the recording if it has not begun, and adds a keyframe if one is due.
    pub fn keep_keyframe<'a>(&mut self, active: &ActiveState, table: impl Iterator<Item = TableUpdate<'a>>) {
        let Some(writer) = self.writer() else { return };
        let replica = active.replica();
        if !writer.has_begun() {
            writer.head(Some(active.slot()), replica.protocol());
            let newest = SubTick(SubTick::of_tick(replica.history().newest().tick).0.saturating_sub(1));
            writer.advance(active.clocks().view().map_or(newest, |view| view.sub_tick));
        }
        if writer.wants_keyframe() {
            let patches = replica.models().to_patches(replica.protocol());
            let setting = KeyframeSetting {
                models: &patches.each_ref().map(|(id, patch)| (*id, &patch[..])),
                epoch: active.level().epoch(),
                level: active.level().description(),
                table: table.collect(),
            };
            writer.keyframe(setting, &replica.to_keyframe());
        }
    }
}
