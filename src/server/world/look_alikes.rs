//! Finds for each new entity a recently changed one that is much like it, to code its first state against.
//!
//! It is found once for all clients. Each uses it if that entity is in its view.

use super::versions::{NEVER, NO_SOURCE, Versions};
use crate::delta::{CodecLayout, StatePool};
use crate::vector::Cpu;

/// So many of a type's latest versions are candidates, for so many ticks.
const CANDIDATES: usize = 128;
const RECENT_TICKS: u64 = 8;
/// Only the candidates that differ in the fewest words are weighed word by word.
const FINALISTS: usize = 4;
/// About what it takes to name a source, and a margin.
const NAMING_BITS: u32 = 24;
/// Bounds the time that a tick with many births takes.
pub const MAX_SEARCHES: usize = 256;
/// After so many searches in a row have found nothing, only one birth in so many is searched for.
const PATIENCE: u32 = 32;

/// The latest public versions of one type.
pub struct LookAlikes {
    /// Each with the low bits of its tick, in a ring.
    recent: [(u32, u32); CANDIDATES],
    count: usize,
    failures: u32,
}

impl Default for LookAlikes {
    fn default() -> Self {
        Self { recent: [(0, 0); CANDIDATES], count: 0, failures: 0 }
    }
}

impl LookAlikes {
    #[inline(always)]
    pub fn add(&mut self, version: u32, tick: u64) {
        self.recent[self.count % CANDIDATES] = (version, tick as u32);
        self.count = self.count.wrapping_add(1);
    }

    /// The entity that the version `born` is best coded against, or [`NO_SOURCE`].
    #[inline(always)]
    pub fn find(
        &mut self,
        cpu: Cpu,
        codec_layout: &CodecLayout,
        born: u32,
        versions: &Versions,
        pool: &StatePool,
    ) -> u32 {
        self.failures = self.failures.wrapping_add(1);
        if self.failures > PATIENCE && !self.failures.is_multiple_of(PATIENCE) {
            return NO_SOURCE;
        }
        let born = &versions[born];
        let new = pool.get(born.state);
        let in_use = cpu.changes(&codec_layout.defaults, new);
        // Each is a count of differences, and a version. Of equals the newer stays.
        let mut finalists = [(3 * in_use.count_ones() + 4, None); FINALISTS];
        for age in 1..=self.count.min(CANDIDATES) {
            let (index, tick) = self.recent[self.count.wrapping_sub(age) % CANDIDATES];
            if u64::from((born.tick as u32).wrapping_sub(tick)) > RECENT_TICKS {
                break;
            }
            let other = &versions[index];
            if other.replaced != NEVER || other.codec_layout != born.codec_layout {
                continue;
            }
            // A word that only goes back to its default is cheap.
            let differing = cpu.changes(pool.get(other.state), new);
            let differences = differing.count_ones() + 2 * (differing & in_use).count_ones();
            if differences < finalists[FINALISTS - 1].0 {
                let place = finalists.partition_point(|&(fewest, _)| fewest <= differences);
                finalists.copy_within(place..FINALISTS - 1, place + 1);
                finalists[place] = (differences, Some(other));
            }
        }
        let [(fewest, Some(_)), ..] = finalists else { return NO_SOURCE };
        let alone = codec_layout.unlikeness(cpu, &codec_layout.defaults, new);
        // Births are alike, so a model learns much of what the defaults lack. A source must do clearly better.
        let mut least = alone.saturating_sub(NAMING_BITS).min(alone * 3 / 5);
        // Clients that saw the number's last entity can use that, and need not name it.
        if let Some(last) =
            versions.previous_public(born).filter(|last| last.codec_layout == born.codec_layout)
        {
            let bits = codec_layout.unlikeness(cpu, pool.get(last.state), new);
            least = least.min(bits.saturating_sub(NAMING_BITS / 2));
        }
        let mut source = NO_SOURCE;
        for (_, other) in finalists.into_iter().take_while(|&(differences, _)| differences <= fewest + 4) {
            let Some(other) = other else { break };
            let bits = codec_layout.unlikeness(cpu, pool.get(other.state), new);
            if bits < least {
                least = bits;
                source = other.entity;
                self.failures = 0;
            }
        }
        source
    }
}
