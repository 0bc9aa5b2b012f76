//! Records the whole world, as the snapshots of a client that sees everything and acks at once.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::Shared;
use super::world::{NO_VERSION, Track};
use crate::bits::{BitWriter, SLACK, SPLICE_PADDING};
use crate::delta::{Elapsed, Origin};
use crate::protocol::control::{ServerControl, TableUpdate};
use crate::protocol::header::{SnapshotContext, SnapshotHeader, max_bits};
use crate::protocol::record::{self, Baseline, End, Framing, MAX_FRAMING_BITS, RecordContent, RecordHeader};
use crate::protocol::timeline::SubTick;
use crate::recording::keyframe::{Held, Holding, Outline};
use crate::recording::writer::{Datagram, RecordingWriter, Setting};
use crate::time::Micros;

/// Room for any state, even before the raw form replaces a longer coding.
const BODY_BYTES: usize = 8 * crate::schema::MAX_LANES + 4 * SPLICE_PADDING;

pub struct Recorder {
    pub recording_writer: RecordingWriter,
    /// That of the last tick, unless a level has begun since. Its number is its sequence number too.
    reference: Option<SnapshotContext>,
    model: u32,
    /// The game time of each slot's version.
    times: Vec<Micros>,
    /// The slots that the commit may change, each with its version before.
    touched: Vec<(u32, Track)>,
    /// Timed table values, kept back until their tick so that the table depends on the position alone.
    timed: BTreeMap<u16, Vec<u8>>,
    snapshot: Vec<u8>,
    body: Vec<u8>,
}

impl Recorder {
    /// `in_level` says whether the last commit belongs to the present level.
    pub fn start(mut recording_writer: RecordingWriter, shared: &Shared, in_level: bool) -> Self {
        let world = &shared.world;
        recording_writer.head(None, &shared.protocol);
        let mut recorder = Self {
            recording_writer,
            reference: in_level.then(|| context(shared)),
            model: shared.offer.edition.id,
            times: world.tracks.iter().map(|[_, full]| world.timeline.time_of(full.tick)).collect(),
            touched: Vec::new(),
            timed: BTreeMap::new(),
            snapshot: Vec::new(),
            body: vec![0; BODY_BYTES],
        };
        recorder.keyframe(shared);
        recorder.recording_writer.advance(SubTick::of_tick(if in_level { world.at.tick } else { 0 }));
        recorder
    }

    fn keyframe(&mut self, Shared { world, protocol, offer, epoch, level, table, .. }: &Shared) {
        let (mut outline, mut records, tick) = (Outline::default(), Vec::new(), world.at.tick);
        if let Some(context) = self.reference {
            self.recording_writer.advance(SubTick(SubTick::of_tick(tick).0 - 1));
            (outline.first_tick, outline.complete_tick, outline.joined) = (tick, tick, true);
            (outline.timeline, outline.tallies, outline.contexts) =
                (vec![world.at], vec![[tick, 1, 1]], vec![(tick, context)]);
            let live = (0..).zip(&world.tracks).filter(|(_, [_, full])| full.version != NO_VERSION);
            records.extend(live.map(|(slot, [_, full])| Held {
                entity: slot,
                tick: full.tick,
                last: full.tick,
                time: self.times[slot as usize],
                content: Holding::State(full.codec_layout, world.words(full.version)),
            }));
        }
        let setting = Setting {
            models: &[(offer.edition.id, &offer.whole)],
            epoch: *epoch,
            level,
            table: table.rows().collect(),
        };
        self.recording_writer.keyframe(setting, &outline.write(protocol, &offer.edition.model, &records));
    }

    pub fn set_table(&mut self, update: TableUpdate<'_>) {
        if update.timed {
            self.timed.insert(update.key, update.value.into());
        } else {
            self.timed.remove(&update.key);
            self.recording_writer.order(&ServerControl::Table(update));
        }
    }

    fn write_timed(&mut self, tick: u64) {
        while let Some((key, value)) = self.timed.pop_first() {
            self.recording_writer.order(&ServerControl::Table(TableUpdate {
                key,
                tick,
                timed: false,
                value: &value,
            }));
        }
    }

    pub fn begin_level(&mut self, shared: &Shared) {
        self.reference = None;
        self.recording_writer.advance(SubTick::of_tick(shared.world.at.tick));
        self.write_timed(shared.world.at.tick + 1);
        self.recording_writer
            .order(&ServerControl::Level { epoch: shared.epoch, level: Cow::Borrowed(&*shared.level) });
    }

    pub fn before_commit(&mut self, Shared { world, .. }: &Shared) {
        self.touched.clear();
        self.touched.extend(world.dirty.iter().map(|&slot| (slot, world.tracks[slot as usize][1])));
        self.touched.sort_unstable_by_key(|(slot, _)| *slot);
        self.times.resize(world.tracks.len(), 0);
    }

    pub fn after_commit(&mut self, shared: &Shared) {
        let (offer, tick) = (&shared.offer, shared.world.at.tick);
        self.recording_writer.advance(SubTick(
            self.reference.map_or(SubTick::of_tick(tick).0 - 1, |_| SubTick::of_tick(tick - 1).0),
        ));
        if std::mem::replace(&mut self.model, offer.edition.id) != offer.edition.id {
            self.recording_writer.order(&ServerControl::Model {
                id: self.model,
                whole: true,
                patch: &offer.whole,
            });
        }
        let length = self.write_snapshot(shared);
        let snapshot = &self.snapshot[..length];
        self.recording_writer.datagram(Datagram {
            sequence: tick,
            tick,
            ends_tick: true,
            bytes: length as u32,
            envelope: 0,
            snapshot,
        });
        self.reference = Some(context(shared));
        self.recording_writer.advance(SubTick(SubTick::of_tick(tick).0 - 1));
        self.write_timed(tick);
        if self.recording_writer.wants_keyframe() {
            self.keyframe(shared);
        }
        // What is sent from here on comes after this tick.
        self.recording_writer.advance(SubTick::of_tick(tick));
    }

    /// Returns its length.
    fn write_snapshot(&mut self, shared: &Shared) -> usize {
        let (Shared { world, protocol, .. }, model, at) =
            (shared, &*shared.offer.edition.model, shared.world.at);
        let most = |(slot, _): &(u32, Track)| {
            protocol.codec_layout(world.tracks[*slot as usize][1].codec_layout).raw_bits + MAX_FRAMING_BITS
        };
        let bits = self.touched.iter().map(most).sum::<usize>() + max_bits(0) + record::MAX_END_BITS;
        self.snapshot.resize(self.snapshot.len().max(bits / 8 + SLACK + 2 * SPLICE_PADDING), 0);
        let (mut writer, reference) =
            (BitWriter::new(&mut self.snapshot), self.reference.unwrap_or_default());
        let header = SnapshotHeader { context: context(shared), ..SnapshotHeader::default() };
        header.write(&protocol.rules, self.reference.is_some().into(), &reference, &mut writer);

        let (mut framing, tables) =
            (Framing::new(protocol, at.tick, reference.at.tick), record::encoders(model));
        for &(slot, before) in &self.touched {
            let (now, mut body) = (world.tracks[slot as usize][1], BitWriter::new(&mut self.body));
            let held = Some(before).filter(|before| before.version != NO_VERSION && self.reference.is_some());
            let content = match (held, now.version) {
                (Some(_), NO_VERSION) => RecordContent::Destroyed,
                (_, version) if version == NO_VERSION || now.tick != at.tick => continue,
                _ => {
                    let (coder, new) = (protocol.coder(model, now.codec_layout), world.words(now.version));
                    let old = held
                        .filter(|held| held.codec_layout == now.codec_layout)
                        .map(|held| world.words(held.version));
                    let since = std::mem::replace(&mut self.times[slot as usize], at.time);
                    let (origin, old) = coder.codec_layout.against(old, new);
                    let (baseline, since) = match origin {
                        Origin::Defaults => (Baseline::None(now.codec_layout), 0),
                        _ => (Baseline::Until(at.tick - 1), since),
                    };
                    let elapsed = Elapsed { micros: at.time - since, tick: at.tick as u16 };
                    RecordContent::Version {
                        baseline,
                        form: coder.encode_apart(origin, old, new, elapsed, &mut body),
                        correction: 0,
                    }
                }
            };
            let (record_header, bits) = (RecordHeader { tick: at.tick, content }, body.len());
            framing.write(tables, slot, record_header, &mut writer);
            writer.splice(&self.body, bits);
        }
        Framing::write_end(tables, End::Complete, &mut writer);
        writer.byte_len()
    }
}

fn context(shared: &Shared) -> SnapshotContext {
    SnapshotContext {
        at: shared.world.at,
        command: 0,
        epoch: shared.epoch,
        model: shared.offer.edition.id,
        joined: true,
    }
}
