//! Writes one client's records into a datagram: its own framing around bodies that all clients share.

use super::Shared;
use super::bodies::{Bodies, Body, Key};
use super::views::{Presence, Progress, View};
use super::world::NO_VERSION;
use crate::bits::BitWriter;
use crate::delta::{Elapsed, FRAMING_TABLES, Model};
use crate::huffman::Encoder;
use crate::protocol::record::{self, Baseline, Content, End, Framing, Stamp};

pub struct Packer<'a> {
    shared: &'a Shared,
    model: &'a Model,
    model_id: u32,
    tables: [&'a Encoder; FRAMING_TABLES],
    bodies: &'a mut Bodies,
}

impl<'a> Packer<'a> {
    #[inline(always)]
    pub fn new(shared: &'a Shared, model: &'a Model, model_id: u32, bodies: &'a mut Bodies) -> Self {
        bodies.begin_tick(shared.world.at.tick);
        Self { shared, model, model_id, tables: record::encoders(model), bodies }
    }

    /// A view's record, with its body coded now unless another client needed the same one.
    #[inline(always)]
    pub fn record(&mut self, view: &View) -> (Stamp, Body) {
        let bare = |content| (Stamp { tick: view.named, content }, Body::default());
        match (view.presence, view.progress) {
            (Presence::InView, Progress::Unacked) => {}
            (Presence::InView, _) => return bare(Content::Rests),
            (Presence::Destroyed, _) => return bare(Content::Destroyed),
            _ => return bare(Content::OutOfView),
        }
        let Shared { protocol, world, .. } = self.shared;
        let (base, baseline, base_time) = match view.baseline(world, protocol.rules.history.into()) {
            Some((base, baseline)) => (base, baseline, view.base_time),
            None => (NO_VERSION, Baseline::None(view.shape), 0),
        };
        let (mut elapsed, mut correction) = (0, 0);
        if protocol.shape(view.shape).timed {
            let time = if view.named == world.at.tick { world.at.time } else { world.timeline.time_of(view.named) };
            (elapsed, correction) = (time - base_time, time.wrapping_sub(world.at.extrapolate(view.named)));
        }
        let key = Key { version: view.version, baseline: base, elapsed: Elapsed(elapsed), model: self.model_id };
        let body = self.bodies.get(key, world, || protocol.coder(self.model, view.shape));
        (Stamp { tick: view.named, content: Content::Version { baseline, form: body.form, correction } }, body)
    }

    #[inline(always)]
    pub fn write(&mut self, view: &View, framing: &mut Framing<'_>, writer: &mut BitWriter<'_>) {
        let (stamp, body) = self.record(view);
        framing.write(self.tables, view.slot, stamp, writer, |_, _| ());
        writer.splice(self.bodies.bytes(body), body.bits.into());
    }

    #[inline(always)]
    pub fn end(&mut self, end: End, writer: &mut BitWriter<'_>) {
        Framing::write_end(self.tables, end, writer);
    }
}
