//! Writes one client's records into a datagram: its own framing around bodies that all clients share.

use super::Shared;
use super::bodies::{Bodies, Body, Key};
use super::learner::Picks;
use super::views::{Due, Presence, Progress, View};
use super::world::NO_VERSION;
use crate::bits::{BitReader, BitWriter};
use crate::delta::{FRAMING_TABLES, Model};
use crate::huffman::Encoder;
use crate::protocol::profile::{Coded, Profile};
use crate::protocol::record::{self, Baseline, End, Framing, RecordContent, RecordHeader};
use crate::protocol::timeline::TickTime;

pub struct Packer<'a> {
    shared: &'a Shared,
    model: &'a Model,
    model_id: u32,
    reference: TickTime,
    tables: [&'a Encoder; FRAMING_TABLES],
    bodies: &'a mut Bodies,
}

impl<'a> Packer<'a> {
    #[inline(always)]
    pub fn new(
        shared: &'a Shared,
        model: &'a Model,
        model_id: u32,
        reference: TickTime,
        bodies: &'a mut Bodies,
    ) -> Self {
        bodies.begin_tick(shared.world.at.tick);
        Self { shared, model, model_id, reference, tables: record::encoders(model), bodies }
    }

    /// A view's record, with its body coded now unless another client needed the same one.
    #[inline(always)]
    pub fn record(&mut self, view: &View) -> (RecordHeader, Body, Key) {
        let bare = |content| (RecordHeader { tick: view.named, content }, Body::default(), Key::default());
        match (view.presence, view.progress) {
            (Presence::InView, Progress::Unacked) => {}
            (Presence::InView, _) => return bare(RecordContent::Rests),
            (Presence::Destroyed, _) => return bare(RecordContent::Destroyed),
            _ => return bare(RecordContent::OutOfView),
        }
        let Shared { protocol, world, .. } = self.shared;
        let (base, baseline, base_time) = match view.baseline(world, protocol.rules.history.into()) {
            Some((base, baseline)) => (base, baseline, view.base_time),
            None => (NO_VERSION, Baseline::None(view.codec_layout), 0),
        };
        let (mut key, mut correction) = (
            Key {
                version: view.version,
                baseline: base,
                tick: view.named as u16,
                model: self.model_id,
                ..Key::default()
            },
            0,
        );
        if protocol.codec_layout(view.codec_layout).timed {
            key.time =
                if view.named == world.at.tick { world.at.time } else { world.timeline.time_of(view.named) };
            (key.baseline_time, correction) =
                (base_time, key.time.wrapping_sub(world.at.extrapolate(view.named)));
        }
        let body = self.bodies.get(key, world, || protocol.coder(self.model, view.codec_layout));
        let baseline = if body.from_defaults { Baseline::None(view.codec_layout) } else { baseline };
        (
            RecordHeader {
                tick: view.named,
                content: RecordContent::Version { baseline, form: body.form, correction },
            },
            body,
            key,
        )
    }

    /// Returns the body if the record is the usual one.
    #[inline(always)]
    pub fn write(
        &mut self,
        view: &View,
        framing: &mut Framing<'_>,
        writer: &mut BitWriter<'_>,
    ) -> Option<Body> {
        let (record_header, body, _) = self.record(view);
        let usual = framing.write(self.tables, view.slot, record_header, writer);
        writer.splice(self.bodies.bytes(body), body.bits.into());
        usual.then_some(body)
    }

    /// Writes the records in `due`, stopping early once they exceed `limit` bits.
    #[inline(always)]
    pub fn write_all(
        &mut self,
        views: &[View],
        due: &[Due],
        limit: usize,
        mut framing: Framing<'_>,
        writer: &mut BitWriter<'_>,
    ) {
        let (mut shortcuts, ordinals) = (Vec::new(), self.shared.world.ordinals as usize);
        self.bodies.swap_shortcuts(framing.reference_tick, self.model_id, ordinals, &mut shortcuts);
        writer.locally(
            #[inline(always)]
            |writer| {
                for next in due {
                    let shortcut = shortcuts.get_mut(next.ordinal as usize);
                    if let Some(&body) = shortcut.as_deref().filter(|body| body.bits != 0) {
                        framing.write_lead(self.tables[0], next.slot, true, writer);
                        writer.splice(self.bodies.bytes(body), body.bits.into());
                    } else if writer.len() > limit {
                        break;
                    } else if let (Some(body), Some(shortcut)) = (
                        self.write(
                            next.current(views, &self.shared.world, self.reference, &mut None),
                            &mut framing,
                            writer,
                        ),
                        shortcut,
                    ) {
                        *shortcut = body;
                    }
                }
            },
        );
        self.bodies.swap_shortcuts(framing.reference_tick, self.model_id, ordinals, &mut shortcuts);
    }

    /// Notes, for the learner, the symbols and bodies that the records in `due` take.
    #[inline(never)]
    pub fn pick(&mut self, views: &[View], due: &[Due], mut framing: Framing<'_>, picks: &mut Picks) {
        const MOST: usize = 256;
        let mut scratch = [0; 16];
        let unused = &mut BitWriter::new(&mut scratch);
        // Of a long list, a different stretch each tick.
        let start =
            (self.shared.world.at.tick as usize).wrapping_mul(MOST) % (due.len().saturating_sub(MOST) + 1);
        for next in due[start..].iter().take(MOST) {
            let view = &next.current(views, &self.shared.world, self.reference, &mut None).clone();
            let (record_header, body, key) = self.record(view);
            let usual = record_header == framing.usual();
            picks.symbols.push((0, framing.write_lead(self.tables[0], view.slot, usual, unused)));
            picks.symbols.extend(
                (!usual).then(|| (1, framing.write_record_header(self.tables[1], record_header, unused))),
            );
            picks.bodies.extend((body.bits != 0).then_some((view.codec_layout, key)));
        }
        picks.symbols.push((0, Framing::write_end(self.tables, End::Complete, unused)));
    }

    /// Adds the states of the records that were `sent` to a profile.
    #[cold]
    pub fn measure(&mut self, views: &[View], sent: &mut dyn Iterator<Item = Due>, profile: &mut Profile) {
        let Shared { protocol, world, .. } = self.shared;
        for due in sent {
            let view = &due.current(views, world, self.reference, &mut None).clone();
            if let (RecordHeader { content: RecordContent::Version { form, .. }, .. }, body, key) =
                self.record(view)
            {
                let (_, old, _, elapsed) = key.states(world, protocol.codec_layout(view.codec_layout));
                let (baseline, bits) =
                    ((!body.from_defaults).then_some(old), BitReader::new(self.bodies.bytes(body)));
                let coded =
                    Coded { slot: view.slot, codec_layout: view.codec_layout, form, baseline, elapsed, bits };
                profile.add_state(protocol, protocol.coder(self.model, view.codec_layout), coded);
            }
        }
    }

    #[inline(always)]
    pub fn end(&mut self, end: End, writer: &mut BitWriter<'_>) {
        Framing::write_end(self.tables, end, writer);
    }
}
