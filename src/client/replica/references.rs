//! The recent datagrams, as far as a later one can be coded against them.

use std::collections::VecDeque;

use crate::protocol::framing::MoverWord;
use crate::protocol::header::MAX_REFERENCE_DISTANCE;
use crate::recording::keyframe::RecentDatagram;

/// A datagram can arrive this many sequence numbers behind the newest.
const MAX_REORDERING: u64 = 1024;

struct Kept {
    datagram: RecentDatagram,
    /// The sequence number of its own reference, or 0.
    reference: u64,
}

#[derive(Default)]
pub struct References {
    /// In the order of their sequence numbers.
    kept: VecDeque<Kept>,
    /// How many of them are too old for any earlier datagram to be read.
    settled: usize,
    /// What those say of all that can still come: it names no older reference, and no baseline that left before.
    oldest_reference: u64,
    forgotten_before: u64,
    movers: usize,
    spare: Vec<Vec<MoverWord>>,
}

impl References {
    #[inline(always)]
    pub fn find(&self, sequence: u64) -> Option<&RecentDatagram> {
        let behind = self.kept.back()?.datagram.sequence.checked_sub(sequence)?;
        let if_gapless = self.kept.get((self.kept.len() - 1).wrapping_sub(behind as usize));
        let found = if_gapless.filter(|kept| kept.datagram.sequence == sequence).or_else(|| {
            let index = self.kept.binary_search_by_key(&sequence, |kept| kept.datagram.sequence);
            self.kept.get(index.ok()?)
        });
        found.map(|kept| &kept.datagram)
    }

    pub fn iter(&self) -> impl Iterator<Item = &RecentDatagram> {
        self.kept.iter().map(|kept| &kept.datagram)
    }

    #[inline(always)]
    pub fn forgotten_before(&self) -> u64 {
        self.forgotten_before
    }

    #[inline(always)]
    pub fn bytes(&self) -> usize {
        self.movers * size_of::<MoverWord>()
    }

    /// An empty list of movers.
    #[inline(always)]
    pub fn spare_list(&mut self) -> Vec<MoverWord> {
        self.spare.pop().unwrap_or_default()
    }

    #[inline(always)]
    pub fn insert(&mut self, datagram: RecentDatagram, reference: u64) {
        self.movers += datagram.movers.len();
        let sequence = datagram.sequence;
        if self.kept.back().is_none_or(|newest| newest.datagram.sequence < sequence) {
            self.kept.push_back(Kept { datagram, reference });
        } else {
            let index = self.kept.partition_point(|kept| kept.datagram.sequence < sequence);
            self.kept.insert(index, Kept { datagram, reference });
        }
    }

    /// Drops what no datagram from `oldest_tick` on can name.
    #[inline(always)]
    pub fn trim(&mut self, oldest_tick: u64) {
        while let Some(kept) =
            self.kept.get(self.settled).filter(|kept| kept.datagram.context.at.tick < oldest_tick)
        {
            self.oldest_reference = self.oldest_reference.max(kept.reference);
            self.forgotten_before = kept.datagram.context.forgotten_before;
            self.settled += 1;
        }
        while (self.kept.len() as u64 > MAX_REFERENCE_DISTANCE + MAX_REORDERING
            || self.kept.front().is_some_and(|oldest| oldest.datagram.sequence < self.oldest_reference))
            && let Some(Kept { datagram: RecentDatagram { mut movers, .. }, .. }) = self.kept.pop_front()
        {
            self.settled = self.settled.saturating_sub(1);
            self.movers -= movers.len();
            movers.clear();
            self.spare.push(movers);
        }
    }
}
