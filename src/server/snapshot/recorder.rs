//! Records the whole world, as the snapshots of a client that sees everything and acks at once.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::bits::{BitWriter, SLACK, SPLICE_PADDING};
use crate::delta::{Elapsed, Origin};
use crate::protocol::control::{ServerControl, TableUpdate};
use crate::protocol::header::{SnapshotContext, SnapshotHeader, max_bits};
use crate::protocol::record::{self, Baseline, End, Framing, MAX_FRAMING_BITS, RecordContent, RecordHeader};
use crate::protocol::timeline::SubTick;
use crate::recording::format::{Datagram, KeyframeSetting};
use crate::recording::keyframe::{KeyframeContent, KeyframeRecord, Outline};
use crate::recording::writer::RecordingWriter;
use crate::server::learning::ModelOffer;
use crate::server::world::{NO_VERSION, Track, World};
use crate::time::Micros;

/// Room for any state, even before the raw form replaces a longer coding.
const DELTA_BYTES: usize = 8 * crate::schema::MAX_WORDS + 4 * SPLICE_PADDING;

/// An entity that the commit may change, with its version before.
#[derive(Clone, Copy)]
struct TouchedEntity {
    entity: u32,
    before: Track,
}

pub struct Recorder {
    recording_writer: RecordingWriter,
    /// That of the last tick, unless a level has begun since. Its number is its sequence number too.
    reference: Option<SnapshotContext>,
    model: u32,
    /// The game time of each entity's version.
    times: Vec<Micros>,
    touched: Vec<TouchedEntity>,
    /// Timed table values, kept back until their tick so that the table depends on the position alone.
    timed: BTreeMap<u16, Vec<u8>>,
    snapshot: Vec<u8>,
    delta: Vec<u8>,
}

impl Recorder {
    pub fn start(mut recording_writer: RecordingWriter, world: &World, offer: &ModelOffer) -> Self {
        let store = world.store();
        // Whether the last commit belongs to the present level.
        let in_level = !world.starts_level();
        recording_writer.head(None, world.protocol());
        let mut recorder = Self {
            recording_writer,
            reference: in_level.then(|| context(world, offer)),
            model: offer.newest.id,
            times: store.tracks().iter().map(|[_, full]| store.timeline().time_of(full.tick)).collect(),
            touched: Vec::new(),
            timed: BTreeMap::new(),
            snapshot: Vec::new(),
            delta: vec![0; DELTA_BYTES],
        };
        recorder.keyframe(world, offer);
        recorder.recording_writer.advance(SubTick::of_tick(if in_level { store.at().tick } else { 0 }));
        recorder
    }

    pub fn writer(&mut self) -> &mut RecordingWriter {
        &mut self.recording_writer
    }

    fn keyframe(&mut self, world: &World, offer: &ModelOffer) {
        let store = world.store();
        let protocol = world.protocol();
        let mut outline = Outline::default();
        let mut records = Vec::new();
        let tick = store.at().tick;
        if let Some(context) = self.reference {
            self.recording_writer.advance(SubTick(SubTick::of_tick(tick).0 - 1));
            outline.first_tick = tick;
            outline.complete_tick = tick;
            outline.joined = true;
            outline.timeline = vec![*store.at()];
            outline.tallies = vec![[tick, 1, 1]];
            outline.contexts = vec![(tick, context)];
            let live = (0..).zip(store.tracks()).filter(|(_, [_, full])| full.version != NO_VERSION);
            records.extend(live.map(|(entity, [_, full])| KeyframeRecord {
                entity,
                tick: full.tick,
                last: full.tick,
                time: self.times[entity as usize],
                content: KeyframeContent::State(full.codec_layout, store.words(full.version)),
            }));
        }
        let setting = KeyframeSetting {
            models: &[(offer.newest.id, &offer.whole)],
            epoch: world.epoch(),
            level: world.level(),
            table: world.table().rows().collect(),
        };
        self.recording_writer.keyframe(setting, &outline.write(protocol, &offer.newest.model, &records));
    }

    pub fn set_table(&mut self, update: TableUpdate<'_>) {
        if update.timed {
            self.timed.insert(update.key, update.value.into());
        } else {
            self.timed.remove(&update.key);
            self.recording_writer.control(&ServerControl::Table(update));
        }
    }

    fn write_timed(&mut self, tick: u64) {
        while let Some((key, value)) = self.timed.pop_first() {
            self.recording_writer.control(&ServerControl::Table(TableUpdate {
                key,
                tick,
                timed: false,
                value: &value,
            }));
        }
    }

    pub fn begin_level(&mut self, world: &World) {
        self.reference = None;
        self.recording_writer.advance(SubTick::of_tick(world.store().at().tick));
        self.write_timed(world.store().at().tick + 1);
        self.recording_writer
            .control(&ServerControl::Level { epoch: world.epoch(), level: Cow::Borrowed(&**world.level()) });
    }

    pub fn before_commit(&mut self, world: &World) {
        let store = world.store();
        self.touched.clear();
        self.touched.extend(
            store
                .dirty()
                .iter()
                .map(|&entity| TouchedEntity { entity, before: store.tracks()[entity as usize][1] }),
        );
        self.touched.sort_unstable_by_key(|touched| touched.entity);
        self.times.resize(store.tracks().len(), 0);
    }

    pub fn after_commit(&mut self, world: &World, offer: &ModelOffer) {
        let tick = world.tick();
        self.recording_writer.advance(SubTick(
            self.reference.map_or(SubTick::of_tick(tick).0 - 1, |_| SubTick::of_tick(tick - 1).0),
        ));
        if std::mem::replace(&mut self.model, offer.newest.id) != offer.newest.id {
            self.recording_writer.control(&ServerControl::Model {
                id: self.model,
                whole: true,
                patch: &offer.whole,
            });
        }
        let length = self.write_snapshot(world, offer);
        let snapshot = &self.snapshot[..length];
        self.recording_writer.datagram(Datagram {
            sequence: tick,
            tick,
            ends_tick: true,
            bytes: length as u32,
            envelope: 0,
            snapshot,
        });
        self.reference = Some(context(world, offer));
        self.recording_writer.advance(SubTick(SubTick::of_tick(tick).0 - 1));
        self.write_timed(tick);
        if self.recording_writer.wants_keyframe() {
            self.keyframe(world, offer);
        }
        // What is sent from here on comes after this tick.
        self.recording_writer.advance(SubTick::of_tick(tick));
    }

    /// Returns its length.
    fn write_snapshot(&mut self, world: &World, offer: &ModelOffer) -> usize {
        let store = world.store();
        let protocol = world.protocol();
        let model = &*offer.newest.model;
        let at = *store.at();
        let most = |TouchedEntity { entity, .. }: &TouchedEntity| {
            protocol.codec_layout(store.tracks()[*entity as usize][1].codec_layout).raw_bits
                + MAX_FRAMING_BITS
        };
        let bits = self.touched.iter().map(most).sum::<usize>() + max_bits(0) + record::MAX_END_BITS;
        self.snapshot.resize(self.snapshot.len().max(bits / 8 + SLACK + 2 * SPLICE_PADDING), 0);
        let mut writer = BitWriter::new(&mut self.snapshot);
        let reference = self.reference.unwrap_or_default();
        let header = SnapshotHeader { context: context(world, offer), ..SnapshotHeader::default() };
        header.write(&protocol.rules, self.reference.is_some().into(), &reference, &mut writer);

        let mut framing = Framing::new(protocol, at.tick, reference.at.tick);
        let tables = record::encoders(model);
        for &TouchedEntity { entity, before } in &self.touched {
            let now = store.tracks()[entity as usize][1];
            let mut delta = BitWriter::new(&mut self.delta);
            let held = Some(before).filter(|before| before.version != NO_VERSION && self.reference.is_some());
            let content = match (held, now.version) {
                (Some(_), NO_VERSION) => RecordContent::Destroyed,
                (_, version) if version == NO_VERSION || now.tick != at.tick => continue,
                _ => {
                    let coder = protocol.coder(model, now.codec_layout);
                    let new = store.words(now.version);
                    let old = held
                        .filter(|held| held.codec_layout == now.codec_layout)
                        .map(|held| store.words(held.version));
                    let since = std::mem::replace(&mut self.times[entity as usize], at.time);
                    let (origin, old) = coder.codec_layout.against(old, new);
                    let (baseline, since) = match origin {
                        Origin::Defaults => (Baseline::None(now.codec_layout), 0),
                        _ => (Baseline::Until(at.tick - 1), since),
                    };
                    let elapsed = Elapsed { micros: at.time - since, tick: at.tick as u16 };
                    RecordContent::Version {
                        baseline,
                        form: coder.encode_apart(origin, old, new, elapsed, &mut delta),
                        correction: 0,
                    }
                }
            };
            let record_header = RecordHeader { tick: at.tick, content };
            let bits = delta.len();
            framing.write(tables, entity, record_header, &mut writer);
            writer.splice(&self.delta, bits);
        }
        Framing::write_end(tables, End::Complete, &mut writer);
        writer.byte_len()
    }
}

fn context(world: &World, offer: &ModelOffer) -> SnapshotContext {
    SnapshotContext {
        at: *world.store().at(),
        command: 0,
        epoch: world.epoch(),
        model: offer.newest.id,
        joined: true,
    }
}
