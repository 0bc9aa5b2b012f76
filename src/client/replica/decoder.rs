//! Decodes a datagram's records beside the store, and then puts all of them in it, or none.

use super::effects::ReceivedEffects;
use super::spawn_events::SpawnEvents;
use super::store::{BodyKey, EntityStore, Entry, EntryKind, LastState};
use crate::bits::BitReader;
use crate::delta::{Basis, Elapsed, Form, Model, Origin, StateRef};
use crate::entity_map::NO_INDEX;
use crate::entity_set::{entities_of, has};
use crate::error::{Malformed, Parsed, require};
use crate::protocol::Protocol;
use crate::protocol::effects::EffectFraming;
use crate::protocol::framing::{Framed, FramedRecord, FramingReader, MoverWord};
use crate::protocol::header::SnapshotContext;
use crate::protocol::profile::{Coded, Profile};
use crate::protocol::record::{Baseline, End, RecordContent, RecordHeader, age_of, tick_mark};
use crate::protocol::timeline::TickTime;
use crate::recording::version1::{Item, ItemReader};
use crate::schema::entity_word;
use crate::time::Micros;

/// A record that is decoded but not yet applied.
struct DecodedRecord {
    entity: u32,
    /// Its entry, which is in no chain yet; [`NO_INDEX`] if the store has it.
    entry: u32,
}

/// The stored entry at `index` is now known to have stood through the tick `last`.
struct Extension {
    index: u32,
    last: u64,
}

/// A baseline, and the game time since which the client has had it.
struct HeldState {
    origin: Origin,
    state: StateRef,
    /// The state before it, for a steady entity.
    older: StateRef,
    time: Micros,
}

#[derive(Default)]
pub struct SnapshotDecoder {
    records: Vec<DecodedRecord>,
    extensions: Vec<Extension>,
    movers: Vec<MoverWord>,
    pub effects: ReceivedEffects,
    pub profile: Option<Box<Profile>>,
}

/// One datagram, while it is decoded.
pub struct DatagramDecoder<'a> {
    output: &'a mut SnapshotDecoder,
    store: &'a mut EntityStore,
    protocol: &'a Protocol,
    model: &'a Model,
    model_id: u32,
    at: TickTime,
    trend_ticks: u8,
    trend_ratio: u16,
    /// Where the implied records begin among the decoded ones, and where they end.
    implied: std::ops::Range<usize>,
    /// The most bytes that the store may grow to.
    room: usize,
}

impl SnapshotDecoder {
    #[inline(always)]
    pub fn begin<'a>(
        &'a mut self,
        protocol: &'a Protocol,
        model: &'a Model,
        context: &SnapshotContext,
        store: &'a mut EntityStore,
        room: usize,
    ) -> DatagramDecoder<'a> {
        DatagramDecoder {
            output: self,
            store,
            protocol,
            model,
            model_id: context.model,
            at: context.at,
            trend_ticks: context.trend_ticks,
            trend_ratio: 0,
            implied: 0..0,
            room,
        }
    }

    pub fn entities(&self) -> impl Iterator<Item = u32> {
        self.records.iter().map(|record| record.entity)
    }

    /// Gives the entity and the tick of each decoded record that the store does not have yet.
    #[inline(never)]
    pub fn for_each_news(&self, store: &EntityStore, mut each: impl FnMut(u32, u64)) {
        for &DecodedRecord { entity, entry } in self.records.iter().filter(|record| record.entry != NO_INDEX)
        {
            let Entry { tick, kind, .. } = *store.get(entry);
            if store.at(entity, tick).is_none_or(|held| (held.tick, held.kind) != (tick, kind)) {
                each(entity, tick);
            }
        }
    }

    pub fn discard(&mut self, store: &mut EntityStore) {
        for record in self.records.drain(..).filter(|record| record.entry != NO_INDEX) {
            store.release(record.entry);
        }
        self.extensions.clear();
        self.movers.clear();
        self.effects.discard();
    }

    /// Swaps the datagram's movers with the empty list `movers`.
    #[inline(always)]
    pub fn apply(
        &mut self,
        store: &mut EntityStore,
        spawn_events: &mut SpawnEvents,
        movers: &mut Vec<MoverWord>,
    ) {
        for &Extension { index, last } in &self.extensions {
            store.extend(index, last);
        }
        for &DecodedRecord { entity, entry } in &self.records {
            if entry != NO_INDEX
                && !store.link_successor(entity, entry)
                && let Some(index) = store.link(entity, entry)
            {
                spawn_events.watch(store, entity, index);
            }
        }
        self.records.clear();
        self.extensions.clear();
        std::mem::swap(&mut self.movers, movers);
    }
}

impl DatagramDecoder<'_> {
    /// `reference` has the reference's movers. They are implied unless the tick `is_split`.
    #[inline(never)]
    pub fn read(
        &mut self,
        reference_tick: u64,
        reference: &[MoverWord],
        is_split: bool,
        reader: &mut BitReader<'_>,
    ) -> Parsed<End> {
        let mut movers = std::mem::take(&mut self.output.movers);
        let end = self.protocol.cpu.tuned(
            #[inline(always)]
            || {
                let Self { protocol, model, at, .. } = *self;
                let reference_age = age_of(reference_tick, at.tick);
                let usual = RecordHeader::usual(reference_age);
                self.trend_ratio = SnapshotContext::trend_ratio(reference_age.into(), self.trend_ticks);
                let implied = if is_split { &[] } else { reference };
                let mut framing =
                    FramingReader::new(protocol, model, at, reference_age, implied, &mut movers);
                let mut effect_framing = EffectFraming::new(at);
                // A local copy can live in registers.
                let mut local = reader.clone();
                loop {
                    match framing.read(&mut local)? {
                        Framed::Record(record) => {
                            let is_steady = record.header == usual
                                && has(self.steady(reference, record.entity / 64), record.entity);
                            self.read_record(record, is_steady, tick_mark, true, &mut local)?;
                        }
                        Framed::Effect(lead) => {
                            let SnapshotDecoder { effects, profile, .. } = &mut *self.output;
                            let profile = profile.as_deref_mut();
                            local =
                                effects.read(lead, &mut effect_framing, protocol, model, profile, local)?;
                        }
                        Framed::Marker(end) => {
                            if let Some(implied) = framing.take_implied() {
                                self.read_implied(implied, reference, usual, &mut local)?;
                            }
                            if let Some(end) = end {
                                *reader = local;
                                return reader.check().map(|()| end);
                            }
                        }
                    }
                }
            },
        );
        self.output.movers = movers;
        end
    }

    /// The entities of a word whose usual records have a trend.
    #[inline(always)]
    fn steady(&self, reference: &[MoverWord], word: u32) -> u64 {
        let index = reference.binary_search_by_key(&word, |held| held.word).ok();
        index.filter(|_| self.trend_ticks != 0).map_or(0, |index| reference[index].steady)
    }

    #[inline(always)]
    fn read_implied(
        &mut self,
        movers: &[MoverWord],
        reference: &[MoverWord],
        header: RecordHeader,
        reader: &mut BitReader<'_>,
    ) -> Parsed<()> {
        let start = self.output.records.len();
        for word in movers {
            let steady = self.steady(reference, word.word);
            for entity in entities_of(word.word, word.implied) {
                let record = FramedRecord { entity, header, is_past: false, time: self.at.time, source: 0 };
                self.read_record(record, has(steady, entity), tick_mark, true, reader)?;
            }
            reader.check()?;
        }
        self.implied = start..self.output.records.len();
        Ok(())
    }

    #[cold]
    pub fn read_version1(&mut self, reference_tick: u64, reader: &mut BitReader<'_>) -> Parsed<End> {
        let mut items = ItemReader::new(self.protocol, self.model, self.at, reference_tick);
        loop {
            match items.read(reader)? {
                Item::Record(record) => self.read_record(record, false, |tick| tick as u16, false, reader)?,
                Item::Rests { entity, tick } => {
                    let index = self.store.find(entity, |held| held.tick == tick);
                    self.output.extensions.extend(index.map(|index| Extension { index, last: self.at.tick }));
                }
                Item::End(end) => return Ok(end),
            }
        }
    }

    /// Adds a record, with room for a state of so many words. Returns its entry, which is yet to be filled.
    #[inline(always)]
    fn push(&mut self, entity: u32, words: usize) -> Parsed<u32> {
        let entry = self.store.allocate(words);
        self.output.records.push(DecodedRecord { entity, entry });
        require(self.store.bytes() <= self.room).map(|()| entry)
    }

    #[inline(always)]
    fn push_removal(&mut self, entity: u32, tick: u64, kind: EntryKind) -> Parsed<()> {
        if self.store.at(entity, tick).is_some_and(|held| held.tick == tick) {
            self.output.records.push(DecodedRecord { entity, entry: NO_INDEX });
            return Ok(());
        }
        let index = self.push(entity, 0)?;
        self.store.fill(index, Entry::new(tick, tick, 0, kind));
        Ok(())
    }

    /// `mark` gives what guesses take for a tick. Only if the format `has_last_states` is a shift read as one.
    #[inline(always)]
    fn read_record(
        &mut self,
        record: FramedRecord,
        is_steady: bool,
        mark: impl Fn(u64) -> u16,
        has_last_states: bool,
        reader: &mut BitReader<'_>,
    ) -> Parsed<()> {
        let FramedRecord { entity, header, is_past, time, source } = record;
        let tick = self.at.tick - u64::from(header.age());
        let (baseline, form) = match header.content() {
            RecordContent::Version { baseline, form } => (baseline, form),
            RecordContent::OutOfView => return self.push_removal(entity, tick, EntryKind::OutOfView),
            RecordContent::Destroyed => return self.push_removal(entity, tick, EntryKind::Destroyed),
        };
        let mut entry = Entry::new(tick, if is_past { tick } else { self.at.tick }, time, EntryKind::InView);
        let base = match baseline {
            Baseline::Source { has_moved } => Some(self.find_source(source, has_moved, &mut entry)?),
            _ => self.find_baseline(entity, baseline, is_steady, &mut entry)?,
        };
        if header.age() != 0 && !is_past && self.skip_repeat(entity, &entry, reader) {
            return Ok(());
        }
        let since = base.as_ref().map_or(0, |base| base.time);
        let trend = if is_steady { self.trend_ratio } else { 0 };
        let elapsed = Elapsed { trend, source, ..Elapsed::between(since, time, mark(tick)) };
        let (index, shift) = self.decode_state(entity, form, base, elapsed, entry, reader)?;
        if has_last_states && shift == entity_word::LAST_STATE {
            return self.note_last_state(entity, index, is_past);
        }
        Ok(())
    }

    /// Gives the entry its codec layout and its body's key.
    #[inline(always)]
    fn find_baseline(
        &mut self,
        entity: u32,
        baseline: Baseline,
        is_steady: bool,
        entry: &mut Entry,
    ) -> Parsed<Option<HeldState>> {
        entry.body_key = BodyKey { baseline_tick: 0, model: self.model_id as u16 };
        let named = match baseline {
            Baseline::Until(age) | Baseline::Held(age) => self.at.tick.saturating_sub(age.into()),
            Baseline::Defaults(codec_layout) => {
                entry.codec_layout = codec_layout;
                return Ok(None);
            }
            Baseline::Source { .. } => return Err(Malformed),
        };
        let index =
            self.store.find(entity, |held| held.tick <= named && held.is_version()).ok_or(Malformed)?;
        let base = self.store.get(index);
        if base.last < named && matches!(baseline, Baseline::Until(_)) {
            self.output.extensions.push(Extension { index, last: named });
        }
        entry.codec_layout = base.codec_layout;
        // Never 0, which stands for the defaults.
        entry.body_key.baseline_tick = (base.tick << 1 | 1) as u32;
        let mut held =
            HeldState { origin: Origin::Itself, state: base.state, older: base.state, time: base.time };
        if is_steady {
            let trend_tick = named.saturating_sub(self.trend_ticks.into());
            let mut older = base;
            while older.tick > trend_tick {
                older = self.store.older(older).ok_or(Malformed)?;
            }
            require(older.state.vectors() == base.state.vectors())?;
            held.origin = Origin::Steady;
            held.older = older.state;
        }
        Ok(Some(held))
    }

    /// Another entity's version of this tick: from this datagram, or else from the store.
    #[inline(always)]
    fn find_source(&mut self, source: u32, has_moved: bool, entry: &mut Entry) -> Parsed<HeldState> {
        let records = &self.output.records;
        let runs = [0..self.implied.start, self.implied.clone(), self.implied.end..records.len()];
        let decoded = runs.into_iter().find_map(|run| {
            let run = &records[run];
            run.binary_search_by_key(&source, |record| record.entity).ok().map(|index| run[index].entry)
        });
        let base = match decoded.filter(|&index| index != NO_INDEX) {
            Some(index) => Some(self.store.get(index)),
            None => self.store.at(source, self.at.tick),
        };
        let base = base.filter(|base| base.is_version()).ok_or(Malformed)?;
        entry.codec_layout = base.codec_layout;
        // A source that has moved gives other bits in each tick. The key's low bits tell it from a baseline's.
        let tick = if has_moved { self.at.tick } else { base.tick };
        entry.body_key = BodyKey { baseline_tick: (tick << 2 | 2) as u32, model: self.model_id as u16 };
        let time = if has_moved { self.at.time } else { entry.time };
        Ok(HeldState { origin: Origin::Source, state: base.state, older: base.state, time })
    }

    /// Skips the body if the store has its version from the very same bits.
    #[inline(always)]
    fn skip_repeat(&mut self, entity: u32, entry: &Entry, reader: &mut BitReader<'_>) -> bool {
        let Some(index) = self.store.find(entity, |held| held.tick <= entry.tick) else { return false };
        let held = self.store.get(index);
        let is_repeat = (held.tick, held.body_key) == (entry.tick, entry.body_key) && held.body_bits != 0;
        if !is_repeat || self.output.profile.is_some() {
            return false;
        }
        reader.skip(held.body_bits.into());
        self.output.extensions.push(Extension { index, last: entry.last });
        self.output.records.push(DecodedRecord { entity, entry: NO_INDEX });
        true
    }

    /// Returns the version's entry, and its shift.
    #[inline(always)]
    fn decode_state(
        &mut self,
        entity: u32,
        form: Form,
        base: Option<HeldState>,
        elapsed: Elapsed,
        entry: Entry,
        reader: &mut BitReader<'_>,
    ) -> Parsed<(u32, u32)> {
        let coder = self.protocol.coder(self.model, entry.codec_layout);
        let index = self.push(entity, coder.codec_layout.words())?;
        let (entry, pool) = self.store.fill(index, entry);
        let (basis, new) = match base {
            Some(HeldState { origin, state, older, .. }) => {
                let ([old, older], new) = pool.pair([state, older], entry.state);
                (Basis { origin, old, older, elapsed }, new)
            }
            None => (Basis::of(coder.codec_layout, None, elapsed), pool.get_mut(entry.state)),
        };
        if let Some(profile) = &mut self.output.profile {
            let coded = Coded { entity, codec_layout: entry.codec_layout, form, basis, bits: reader.clone() };
            profile.add_state(self.protocol, coder, coded);
        }
        let start = reader.position();
        coder.decode(form, &basis, new, reader)?;
        entry.generation = new[entity_word::GENERATION] as u16;
        // A repeat has no trend, and so other bits.
        let bits = u16::try_from(reader.position() - start).unwrap_or(0);
        entry.body_bits = if basis.origin == Origin::Steady { 0 } else { bits };
        Ok((index, new[entity_word::SHIFT]))
    }

    /// A last state that is sent after its tick also tells of the removal.
    #[cold]
    fn note_last_state(&mut self, entity: u32, index: u32, is_past: bool) -> Parsed<()> {
        let entry = self.store.get_mut(index);
        entry.last_state = LastState::Untold;
        let tick = entry.tick;
        if is_past && tick < self.at.tick {
            self.push_removal(entity, tick + 1, EntryKind::Destroyed)?;
        }
        Ok(())
    }
}
