//! The last commands of recent datagrams, which later ones are coded against.

use std::collections::VecDeque;
use std::ops::Range;

use super::CommandList;
use crate::delta::{StatePool, StateRef, copy_state};

/// How many datagrams back a reference may lie: a second at the usual packet rate.
pub const MAX_DISTANCE: u64 = 64;
/// The server keeps the reference of a datagram that is overtaken by so many. One that is later may count as lost.
const LATENESS: u64 = 32;

pub struct Reference<'a> {
    pub sequence: u64,
    pub model: u32,
    /// The datagram's last command, after the one before it if the datagram's list had that too.
    pub numbers: Range<u64>,
    pub words: &'a [u32],
}

struct Kept {
    sequence: u64,
    model: u32,
    numbers: Range<u64>,
    words: StateRef,
    /// No later datagram names one before this, since a client's reference never moves back.
    floor: u64,
}

#[derive(Default)]
pub struct CommandReferences {
    pool: StatePool,
    /// In rising order of sequence.
    kept: VecDeque<Kept>,
}

impl CommandReferences {
    /// Where `sequence` is, or belongs.
    #[inline]
    fn place(&self, sequence: u64) -> usize {
        // It is near the end, so this beats a binary search.
        self.kept.iter().rposition(|kept| kept.sequence < sequence).map_or(0, |before| before + 1)
    }

    #[inline]
    pub(super) fn get(&self, sequence: u64) -> Option<Reference<'_>> {
        let kept = self.kept.get(self.place(sequence)).filter(|kept| kept.sequence == sequence)?;
        let words = self.pool.get(kept.words);
        Some(Reference { sequence, model: kept.model, numbers: kept.numbers.clone(), words })
    }

    pub fn add_sent(&mut self, list: &CommandList) {
        self.add(list, 0);
    }

    pub fn add_received(&mut self, list: &CommandList) {
        self.add(list, LATENESS);
    }

    fn add(&mut self, list: &CommandList, lateness: u64) {
        let Some(Reference { sequence, model, numbers, words }) = list.as_reference() else { return };
        let state = self.pool.allocate(words.len());
        copy_state(words, self.pool.get_mut(state));
        let floor = sequence.saturating_sub(if list.distance == 0 { MAX_DISTANCE } else { list.distance });
        self.kept.insert(self.place(sequence), Kept { sequence, model, numbers, words: state, floor });
        let newest = self.kept.back().map_or(sequence, |kept| kept.sequence);
        let settled = self.kept.partition_point(|kept| kept.sequence + lateness <= newest);
        let floor = settled.checked_sub(1).map_or(0, |last| self.kept[last].floor);
        let oldest = floor.max(newest.saturating_sub(MAX_DISTANCE + lateness));
        while let Some(kept) = self.kept.front().filter(|kept| kept.sequence < oldest) {
            self.pool.release(kept.words);
            self.kept.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::VECTOR;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        /// Each datagram is lost, or overtaken by up to `LATENESS`. Its ack may or may not reach the client.
        #[test]
        fn the_server_has_what_the_client_names_and_keeps_little(
            fates in prop::collection::vec((prop::option::of(0..=LATENESS), 0..100u64), 0..600),
            ack_odds in 0..100u64,
        ) {
            let [mut client, mut server] = [CommandReferences::default(), CommandReferences::default()];
            let mut acked = None;
            let mut on_the_way = Vec::new();
            for (sequence, (lateness, luck)) in (1000..).zip(fates) {
                let mut list = CommandList::default();
                list.begin(sequence, 0, &client, acked);
                prop_assert_eq!(list.distance != 0, acked.is_some_and(|acked| sequence - acked <= MAX_DISTANCE));
                list.push(sequence, &[sequence as u32; VECTOR]);
                client.add_sent(&list);
                on_the_way.extend(lateness.map(|lateness| (sequence + lateness, luck < ack_odds, list)));
                for (_, is_acked, list) in on_the_way.extract_if(.., |(due, ..)| *due == sequence) {
                    if list.distance != 0 {
                        let words = server.get(list.sequence - list.distance).map(|reference| reference.words);
                        prop_assert_eq!(words, Some(&list.words[..list.inherited * VECTOR]));
                    }
                    server.add_received(&list);
                    acked = acked.max(is_acked.then_some(list.sequence));
                }
                prop_assert!(server.kept.len() as u64 <= MAX_DISTANCE + LATENESS + 1);
                prop_assert!(client.kept.len() as u64 <= MAX_DISTANCE + 1);
            }
        }
    }
}
