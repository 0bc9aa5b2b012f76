//! Writes one client's records into a datagram: its own framing around deltas that all clients use.

use super::accounts::{AckProgress, DueRecord, EntityAccount, ViewStatus};
use super::delta_cache::{CodedDelta, DeltaCache};
use crate::bits::{BitReader, BitWriter};
use crate::delta::{FRAMING_TABLES, Model};
use crate::huffman::Encoder;
use crate::protocol::profile::{Coded, Profile};
use crate::protocol::record::{self, Baseline, End, Framing, RecordContent, RecordHeader};
use crate::protocol::timeline::TickTime;
use crate::server::learning::SnapshotSample;
use crate::server::world::{DeltaInput, DeltaKey, NO_VERSION, World};

/// One entity's record, ready to be written.
pub struct PreparedRecord {
    header: RecordHeader,
    /// Empty if the record carries no state.
    pub delta: CodedDelta,
    key: DeltaKey,
}

pub struct SnapshotWriter<'a> {
    world: &'a World,
    model: &'a Model,
    model_id: u32,
    reference: TickTime,
    tables: [&'a Encoder; FRAMING_TABLES],
    deltas: &'a mut DeltaCache,
}

impl<'a> SnapshotWriter<'a> {
    #[inline(always)]
    pub fn new(
        world: &'a World,
        model: &'a Model,
        model_id: u32,
        reference: TickTime,
        deltas: &'a mut DeltaCache,
    ) -> Self {
        deltas.begin_tick(world.store().at().tick);
        Self { world, model, model_id, reference, tables: record::encoders(model), deltas }
    }

    /// An account's record, with its delta coded now unless another client needed the same one.
    #[inline(always)]
    pub fn record(&mut self, account: &EntityAccount) -> PreparedRecord {
        let bare = |content| PreparedRecord {
            header: RecordHeader { tick: account.named, content },
            delta: CodedDelta::default(),
            key: DeltaKey::default(),
        };
        match (account.status, account.progress) {
            (ViewStatus::InView, AckProgress::Unacked) => {}
            (ViewStatus::InView, _) => return bare(RecordContent::Rests),
            (ViewStatus::Destroyed, _) => return bare(RecordContent::Destroyed),
            _ => return bare(RecordContent::OutOfView),
        }
        let protocol = self.world.protocol();
        let store = self.world.store();
        let (base, baseline, base_time) = match account.baseline(store, protocol.rules.history.into()) {
            Some((base, baseline)) => (base, baseline, account.base_time),
            None => (NO_VERSION, Baseline::None(account.codec_layout), 0),
        };
        let mut key = DeltaKey {
            version: account.version,
            baseline: base,
            tick: account.named as u16,
            model: self.model_id,
            ..DeltaKey::default()
        };
        let mut correction = 0;
        if protocol.codec_layout(account.codec_layout).timed {
            key.time = if account.named == store.at().tick {
                store.at().time
            } else {
                store.timeline().time_of(account.named)
            };
            key.baseline_time = base_time;
            correction = key.time.wrapping_sub(store.at().extrapolate(account.named));
        }
        let delta = self.deltas.get(key, store, || protocol.coder(self.model, account.codec_layout));
        let baseline = if delta.from_defaults { Baseline::None(account.codec_layout) } else { baseline };
        let content = RecordContent::Version { baseline, form: delta.form, correction };
        PreparedRecord { header: RecordHeader { tick: account.named, content }, delta, key }
    }

    /// Returns the delta if the record is the usual one.
    #[inline(always)]
    pub fn write(
        &mut self,
        account: &EntityAccount,
        framing: &mut Framing<'_>,
        writer: &mut BitWriter<'_>,
    ) -> Option<CodedDelta> {
        let PreparedRecord { header, delta, .. } = self.record(account);
        let usual = framing.write(self.tables, account.entity, header, writer);
        writer.splice(self.deltas.bytes(delta), delta.bits.into());
        usual.then_some(delta)
    }

    /// Writes the records in `due`, stopping early once they exceed `limit` bits.
    #[inline(always)]
    pub fn write_all(
        &mut self,
        accounts: &[EntityAccount],
        due: &[DueRecord],
        limit: usize,
        mut framing: Framing<'_>,
        writer: &mut BitWriter<'_>,
    ) {
        let mut shortcuts = Vec::new();
        let ordinals = self.world.store().ordinals() as usize;
        self.deltas.swap_shortcuts(framing.reference_tick, self.model_id, ordinals, &mut shortcuts);
        writer.locally(
            #[inline(always)]
            |writer| {
                for next in due {
                    let shortcut = shortcuts.get_mut(next.ordinal as usize);
                    if let Some(&delta) = shortcut.as_deref().filter(|delta| delta.bits != 0) {
                        framing.write_lead(self.tables[0], next.entity, true, writer);
                        writer.splice(self.deltas.bytes(delta), delta.bits.into());
                    } else if writer.len() > limit {
                        break;
                    } else if let (Some(delta), Some(shortcut)) = (
                        self.write(
                            next.current(accounts, self.world.store(), self.reference, &mut None),
                            &mut framing,
                            writer,
                        ),
                        shortcut,
                    ) {
                        *shortcut = delta;
                    }
                }
            },
        );
        self.deltas.swap_shortcuts(framing.reference_tick, self.model_id, ordinals, &mut shortcuts);
    }

    /// Notes, for the learner, the symbols and deltas that the records in `due` take.
    #[inline(never)]
    pub fn sample(
        &mut self,
        accounts: &[EntityAccount],
        due: &[DueRecord],
        mut framing: Framing<'_>,
        sample: &mut SnapshotSample,
    ) {
        // Bounds the time that sampling adds to a tick.
        const MOST: usize = 256;
        let mut scratch = [0; 16];
        let unused = &mut BitWriter::new(&mut scratch);
        // Of a long list, a different stretch each tick.
        let start =
            (self.world.store().at().tick as usize).wrapping_mul(MOST) % (due.len().saturating_sub(MOST) + 1);
        for next in due[start..].iter().take(MOST) {
            let account = &next.current(accounts, self.world.store(), self.reference, &mut None).clone();
            let PreparedRecord { header, delta, key } = self.record(account);
            let usual = header == framing.usual();
            sample.symbols.push((0, framing.write_lead(self.tables[0], account.entity, usual, unused)));
            sample
                .symbols
                .extend((!usual).then(|| (1, framing.write_record_header(self.tables[1], header, unused))));
            sample.deltas.extend((delta.bits != 0).then_some((account.codec_layout, key)));
        }
        sample.symbols.push((0, Framing::write_end(self.tables, End::Complete, unused)));
    }

    /// Adds the states of the records that were `sent` to a profile.
    #[cold]
    pub fn measure(
        &mut self,
        accounts: &[EntityAccount],
        sent: &mut dyn Iterator<Item = DueRecord>,
        profile: &mut Profile,
    ) {
        let protocol = self.world.protocol();
        let store = self.world.store();
        for due in sent {
            let account = &due.current(accounts, store, self.reference, &mut None).clone();
            let PreparedRecord { header, delta, key } = self.record(account);
            if let RecordContent::Version { form, .. } = header.content {
                let DeltaInput { old, elapsed, .. } =
                    key.states(store, protocol.codec_layout(account.codec_layout));
                let baseline = (!delta.from_defaults).then_some(old);
                let bits = BitReader::new(self.deltas.bytes(delta));
                let coded = Coded {
                    entity: account.entity,
                    codec_layout: account.codec_layout,
                    form,
                    baseline,
                    elapsed,
                    bits,
                };
                profile.add_state(protocol, protocol.coder(self.model, account.codec_layout), coded);
            }
        }
    }

    #[inline(always)]
    pub fn end(&mut self, end: End, writer: &mut BitWriter<'_>) {
        Framing::write_end(self.tables, end, writer);
    }
}
