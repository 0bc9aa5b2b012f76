//! Records the whole world, as the snapshots of a client that sees everything and acks at once.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::delta_cache::{DeltaCache, RecordCoder};
use super::due::DueRecords;
use super::in_flight::SentWord;
use super::record::RecordBasis;
use super::writer::{code_within, write_whole};
use crate::bits::{BitWriter, SLACK, SPLICE_PADDING};
use crate::entity_set::{entities_of, has};
use crate::protocol::control::{ServerControl, TableUpdate};
use crate::protocol::framing::{FramingWriter, MAX_END_BITS, MAX_FRAMING_BITS, MoverWord};
use crate::protocol::header::{SnapshotContext, SnapshotHeader, max_bits};
use crate::protocol::record::{RecordContent, age_of};
use crate::protocol::timeline::SubTick;
use crate::recording::format::{Datagram, KeyframeSetting};
use crate::recording::keyframe::{KeyframeContent, KeyframeRecord, Outline, RecentDatagram};
use crate::recording::writer::RecordingWriter;
use crate::server::learning::ModelOffer;
use crate::server::world::{EffectKey, EffectKind, World};

/// Destroyed entities are no baselines here. A player is told so this often, since it costs a longer header.
const FORGETTING_TICKS: u64 = 256;

pub struct Recorder {
    recording_writer: RecordingWriter,
    /// That of the last tick, unless a level has begun since.
    reference: Option<SnapshotContext>,
    /// That of the last snapshot. It rises by one even where the engine skips ticks, as each header says.
    sequence: u64,
    model: u32,
    /// That of the last keyframe, which has no earlier states to take a trend from.
    keyframe_tick: u64,
    /// Those of the last tick.
    words: Vec<SentWord>,
    /// Timed table values, kept back until their tick so that the table depends on the position alone.
    timed: BTreeMap<u16, Vec<u8>>,
    snapshot: Vec<u8>,
    changed: Vec<u32>,
    due: DueRecords,
    deltas: DeltaCache,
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
            sequence: store.at().tick,
            model: offer.newest.id,
            keyframe_tick: 0,
            words: Vec::new(),
            timed: BTreeMap::new(),
            snapshot: Vec::new(),
            changed: Vec::new(),
            due: DueRecords::default(),
            deltas: DeltaCache::default(),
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
            self.keyframe_tick = tick;
            let movers = self.words.iter().map(|&SentWord { word, movers, .. }| MoverWord {
                word,
                movers,
                implied: 0,
                steady: 0,
            });
            outline.datagrams =
                vec![RecentDatagram { sequence: self.sequence, context, movers: movers.collect() }];
            records.extend(store.live().map(|(entity, index)| {
                let version = store.version(index);
                let content = KeyframeContent::State(version.codec_layout, store.words(index));
                KeyframeRecord { entity, tick: version.tick, last: version.tick, time: version.time, content }
            }));
            records.sort_unstable_by_key(|record| record.entity);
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
        self.words.clear();
        self.recording_writer.advance(SubTick::of_tick(world.store().at().tick));
        self.write_timed(world.upcoming_tick());
        self.recording_writer
            .control(&ServerControl::Level { epoch: world.epoch(), level: Cow::Borrowed(&**world.level()) });
    }

    pub fn on_commit(&mut self, world: &World, offer: &ModelOffer) {
        let tick = world.tick();
        self.recording_writer.advance(SubTick(
            self.reference
                .map_or(SubTick::of_tick(tick).0 - 1, |reference| SubTick::of_tick(reference.at.tick).0),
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
        self.sequence += 1;
        self.recording_writer.datagram(Datagram {
            sequence: self.sequence,
            tick,
            ends_tick: true,
            bytes: length as u32,
            envelope: 0,
            snapshot,
        });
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
        let reference = self.reference.unwrap_or_default();
        let trend_from = if reference.at.tick > self.keyframe_tick {
            store.timeline().tick_before(reference.at.tick)
        } else {
            0
        };
        let basis = RecordBasis::new(world, reference.at.tick).with_trend_from(trend_from);
        let mut trending = if basis.trend_ticks == 0 { &[][..] } else { &self.words };
        let mut coder = RecordCoder::new(world, basis, model, offer.newest.id, &mut self.deltas);
        self.changed.clear();
        self.changed.extend(store.changes().last_commit().flat_map(|(word, bits)| entities_of(word, bits)));
        self.changed.sort_unstable();
        self.changed.dedup();
        self.due.clear();
        for &entity in &self.changed {
            if let Some((version, _)) = store.versions_at(entity, true, at.tick) {
                // Only a variant may have changed.
                if store.version(version).tick != at.tick {
                    continue;
                }
                let mut record = basis.record_against_reference(entity, true);
                if has(SentWord::steady_in(&mut trending, entity / 64), entity) {
                    basis.add_trend(&mut record);
                }
                self.due.push(record);
            } else if self.reference.is_some() {
                self.due.push(coder.basis.removal_record(entity, at.tick, RecordContent::Destroyed));
            }
        }
        code_within(&mut self.due.records, usize::MAX, &mut coder);
        let effects = world.effects().after(store.previous_tick());
        let typed = effects.filter(|effect| matches!(effect.kind, EffectKind::Typed { .. }));
        let mut effect_count = 0;
        for effect in typed {
            let key = EffectKey { serial: effect.serial, is_private: true };
            let coded = self.due.effects.code(key, effect_count as u16, offer.newest.id, world, &coder);
            self.due.effects.push(coded, true, usize::MAX);
            effect_count += 1;
        }

        let bodies: usize = self.due.records.iter().map(|record| record.delta.bits as usize).sum();
        let movers: usize = self.words.iter().map(|word| word.movers.count_ones() as usize).sum();
        let framing_bits = (self.due.records.len() + movers + effect_count) * MAX_FRAMING_BITS;
        let bits = max_bits(0) + bodies + self.due.effects.bits() + framing_bits + MAX_END_BITS;
        self.snapshot.resize(self.snapshot.len().max(bits / 8 + SLACK + 2 * SPLICE_PADDING), 0);
        let mut writer = BitWriter::new(&mut self.snapshot);
        let context = SnapshotContext { trend_ticks: basis.trend_ticks, ..context(world, offer) };
        let header = SnapshotHeader { context, ..SnapshotHeader::default() };
        header.write(&protocol.rules, self.reference.is_some().into(), &reference, &mut writer);
        let mut framing =
            FramingWriter::new(protocol, model, at, age_of(reference.at.tick, at.tick), 0, None);
        self.due.effects.write_all(protocol, at, at.tick, &mut framing, &mut writer);
        self.due.effects.clear();
        let reference = std::mem::take(&mut self.words);
        write_whole(&mut self.due, &reference, &coder, &mut framing, &mut self.words, &mut writer);
        self.reference = Some(context);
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
        forgotten_before: world.tick() / FORGETTING_TICKS * FORGETTING_TICKS,
        trend_ticks: 0,
        ticks: world.tick_settings(),
    }
}
