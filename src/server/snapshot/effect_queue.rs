//! The typed effects that one client is owed, from the snapshot that finds it in their reach until they are acked or
//! too old. As with repeated messages, their copies follow the measured loss, and a proved loss earns new ones.

use std::collections::VecDeque;

use super::delta_cache::RecordCoder;
use super::due_effects::DueEffects;
use super::request::SnapshotRequest;
use crate::link::{COPY_SPACING, PacketOutcome, UNRELIABLE_LIFE};
use crate::server::world::EffectKey;
use crate::time::Micros;

/// An effect of up to this many bits fits beside a header at the lowest rate, now or very soon.
const SMALL_BITS: usize = 512;

struct OwedEffect {
    key: EffectKey,
    tick: u64,
    /// Counts this client's effects of that tick.
    index: u16,
    expires: Micros,
    sent_at: Micros,
    copies_left: u8,
    in_flight: u8,
    is_acked: bool,
}

impl OwedEffect {
    /// Whether it is new or lost.
    fn is_urgent(&self) -> bool {
        !self.is_acked && self.in_flight == 0
    }

    fn wants_copy(&self, now: Micros) -> bool {
        !self.is_acked && self.in_flight > 0 && self.copies_left > 0 && now - self.sent_at >= COPY_SPACING
    }
}

struct SentCopy {
    sequence: u64,
    serial: u64,
}

#[derive(Default)]
pub struct EffectQueue {
    /// In the order of their serials. All are in the world's queue, which bounds them.
    owed: VecDeque<OwedEffect>,
    /// In the order of sending.
    copies: VecDeque<SentCopy>,
}

impl EffectQueue {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.owed.is_empty()
    }

    /// A tick's effects must all be pushed before the next call of `list_due`.
    pub fn push(&mut self, key: EffectKey, tick: u64, now: Micros) {
        let index = self.owed.back().filter(|last| last.tick == tick).map_or(0, |last| last.index + 1);
        self.owed.push_back(OwedEffect {
            key,
            tick,
            index,
            expires: now + UNRELIABLE_LIFE,
            sent_at: now,
            copies_left: 0,
            in_flight: 0,
            is_acked: false,
        });
    }

    fn find(owed: &mut VecDeque<OwedEffect>, serial: u64) -> Option<&mut OwedEffect> {
        let index = owed.binary_search_by_key(&serial, |effect| effect.key.serial).ok()?;
        owed.get_mut(index)
    }

    #[inline(never)]
    pub fn on_outcome(&mut self, outcome: &PacketOutcome) {
        let first = self.copies.partition_point(|copy| copy.sequence < outcome.sequence);
        for copy in self.copies.range(first..).take_while(|copy| copy.sequence == outcome.sequence) {
            if let Some(effect) = Self::find(&mut self.owed, copy.serial) {
                effect.is_acked |= outcome.acked;
                effect.in_flight = effect.in_flight.saturating_sub(1);
            }
        }
    }

    fn retire(&mut self, request: &SnapshotRequest<'_>) {
        let kept = request.world.effects().first_serial();
        let is_over =
            |effect: &OwedEffect| effect.is_acked || effect.expires < request.now || effect.key.serial < kept;
        while self.owed.front().is_some_and(is_over) {
            self.owed.pop_front();
        }
        let oldest = self.owed.front().map_or(u64::MAX, |effect| effect.key.serial);
        while self.copies.front().is_some_and(|copy| copy.serial < oldest) {
            self.copies.pop_front();
        }
    }

    /// The newest tick goes first: when the rate is short, what would come late gives way.
    fn newest_first(owed: &[OwedEffect]) -> impl Iterator<Item = &OwedEffect> {
        owed.chunk_by(|first, second| first.tick == second.tick).rev().flatten()
    }

    /// Lists what a snapshot of `allowance` bytes should carry, and a little more.
    #[inline(never)]
    pub fn list_due(
        &mut self,
        request: &SnapshotRequest<'_>,
        allowance: usize,
        coder: &RecordCoder<'_>,
        due: &mut DueEffects,
    ) {
        self.retire(request);
        let link = &*request.link;
        // One that the rate has no room for must not hold up the others.
        let most_bits = (8 * link.payload_room().saturating_sub(link.overhead())).max(SMALL_BITS);
        let model_id = request.header.context.model;
        let owed = &*self.owed.make_contiguous();
        let urgent = Self::newest_first(owed).filter(|effect| effect.is_urgent());
        let copies = Self::newest_first(owed).filter(|effect| effect.wants_copy(request.now));
        for effect in urgent.chain(copies) {
            if due.bits() / 8 > allowance {
                break;
            }
            let coded = due.code(effect.key, effect.index, model_id, request.world, coder);
            due.push(coded, effect.is_urgent(), most_bits);
        }
    }

    /// Notes what was written. `copies` is how many datagrams the link's loss asks for.
    pub fn on_sent(&mut self, due: &DueEffects, copies: u8, now: Micros) {
        for written in due.written() {
            let serial = written.key.serial;
            let Some(effect) = Self::find(&mut self.owed, serial) else { continue };
            effect.copies_left = if effect.is_urgent() { copies } else { effect.copies_left } - 1;
            effect.in_flight += 1;
            effect.sent_at = now;
            self.copies.push_back(SentCopy { sequence: written.sequence, serial });
        }
    }
}
