//! The largest datagram that the path carries (RFC 8899). Some tunnels drop large ones without a word.
//!
//! A session starts at the configured size. When large datagrams keep vanishing while smaller ones arrive, it falls to
//! a size that any path carries, and searches upwards with padded probes.

use crate::link::acks::PacketOutcome;
use crate::link::limits::BASE_SIZE;
use crate::time::{Micros, SECOND};

/// Separate runs of lost large datagrams before the path is blamed: at least, and under any loss at most.
const LEAST_STRIKES: usize = 3;
const MOST_STRIKES: usize = 10;
/// Strikes must be less likely than this under the loss that small datagrams meet.
const COINCIDENCE: f32 = 1e-3;
/// RFC 8899's MAX_PROBES.
const PROBES_PER_SIZE: u32 = 3;
/// Probes take one part in this many of the pace at most, which leaves transfers most of their share.
const PROBE_SHARE: Micros = 25;
/// The search ends when it could gain less than this.
const PRECISION: usize = 32;
/// The pause before the configured size is tried again. It doubles each time, up to RFC 8899's ten minutes.
const FIRST_PAUSE: Micros = 5 * SECOND;
const LONGEST_PAUSE: Micros = 600 * SECOND;

/// What an outcome has shown of the path.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Narrowing {
    /// Large datagrams keep vanishing, and the size has fallen.
    Suspected,
    /// Probes of the earlier size have vanished too.
    Proved,
}

struct Search {
    /// The size being tried, and the smallest that has failed.
    candidate: usize,
    failed: usize,
    losses: u32,
    /// `None` while a probe is in flight.
    next_probe: Option<Micros>,
    pause: Micros,
}

pub struct PathSize {
    configured: usize,
    current: usize,
    /// The largest datagram of each run of losses that no ack of so large a datagram has excused since.
    strikes: [u16; MOST_STRIKES],
    strike_count: usize,
    last_lost: u64,
    /// The newest acked datagram above the base size: its sequence and size.
    large_acked: (u64, u16),
    largest_acked: u16,
    small_loss: f32,
    search: Option<Search>,
    /// Whether the size has fallen, and no probes have shown yet that it had to.
    is_unproved: bool,
    probes_resume_at: Micros,
}

impl PathSize {
    pub fn new(configured: usize) -> Self {
        Self {
            configured,
            current: configured,
            strikes: [0; _],
            strike_count: 0,
            last_lost: 0,
            large_acked: (0, 0),
            largest_acked: BASE_SIZE as u16,
            small_loss: 0.0,
            search: None,
            is_unproved: false,
            probes_resume_at: Micros::MIN,
        }
    }

    #[inline]
    pub fn current(&self) -> usize {
        self.current
    }

    /// The largest size that is known to have got through.
    #[inline]
    pub fn proven(&self) -> u16 {
        self.largest_acked
    }

    /// When to send a probe, and its size.
    #[inline]
    pub fn next_probe(&self) -> Option<(Micros, usize)> {
        let search = self.search.as_ref()?;
        Some((search.next_probe?.max(self.probes_resume_at), search.candidate))
    }

    pub fn on_probe_sent(&mut self, now: Micros, size: usize, pace: u32) {
        self.probes_resume_at = now + PROBE_SHARE * size as Micros * SECOND / Micros::from(pace);
        if let Some(search) = &mut self.search {
            search.next_probe = None;
        }
    }

    #[inline(always)]
    pub fn on_outcome(&mut self, now: Micros, outcome: &PacketOutcome) -> Option<Narrowing> {
        if outcome.acked {
            self.largest_acked = self.largest_acked.max(outcome.size);
        }
        if outcome.contents.probe {
            self.on_probe_outcome(now, outcome);
            let has_failed = self.search.as_ref().is_some_and(|search| search.candidate < self.configured);
            return (has_failed && std::mem::take(&mut self.is_unproved)).then_some(Narrowing::Proved);
        } else if usize::from(outcome.size) <= BASE_SIZE {
            // Never quite zero, where floats are slow.
            let lost = if outcome.acked { 1e-6 } else { 1.0 };
            self.small_loss += (lost - self.small_loss) / 32.0;
        } else if outcome.acked {
            self.large_acked = (outcome.sequence, outcome.size);
            self.excuse(outcome.size);
        } else if usize::from(outcome.size) <= self.current {
            return self.on_large_loss(now, outcome).then_some(Narrowing::Suspected);
        }
        None
    }

    #[inline]
    fn excuse(&mut self, size: u16) {
        let count = std::mem::take(&mut self.strike_count);
        for index in 0..count {
            if self.strikes[index] > size {
                self.strikes[self.strike_count] = self.strikes[index];
                self.strike_count += 1;
            }
        }
    }

    /// Returns whether the size has fallen.
    fn on_large_loss(&mut self, now: Micros, outcome: &PacketOutcome) -> bool {
        let continues_run = std::mem::replace(&mut self.last_lost, outcome.sequence) + 1 == outcome.sequence;
        let (acked_sequence, acked_size) = self.large_acked;
        if acked_sequence > outcome.sequence && acked_size >= outcome.size {
            return false;
        }
        if continues_run && let Some(last) = self.strikes[..self.strike_count].last_mut() {
            *last = outcome.size.max(*last);
            return false;
        }
        self.strikes[self.strike_count] = outcome.size;
        self.strike_count += 1;
        let is_chance = self.small_loss.powi(self.strike_count as i32) > COINCIDENCE;
        if self.strike_count < LEAST_STRIKES || (is_chance && self.strike_count < MOST_STRIKES) {
            return false;
        }
        self.strike_count = 0;
        self.current = BASE_SIZE;
        self.is_unproved = true;
        let pause = self.search.as_ref().map_or(FIRST_PAUSE, |search| search.pause);
        self.search = Some(self.new_search(now, pause));
        true
    }

    /// The configured size goes first, so that a wrong verdict is undone in one round trip.
    fn new_search(&self, at: Micros, pause: Micros) -> Search {
        Search { candidate: self.configured, failed: self.configured, losses: 0, next_probe: Some(at), pause }
    }

    fn on_probe_outcome(&mut self, now: Micros, outcome: &PacketOutcome) {
        let Some(search) = &mut self.search else { return };
        if usize::from(outcome.size) != search.candidate {
            return;
        }
        search.next_probe = Some(now);
        if outcome.acked {
            self.current = search.candidate;
        } else {
            search.losses += 1;
            if search.losses < PROBES_PER_SIZE {
                return;
            }
            search.failed = search.candidate;
        }
        search.losses = 0;
        search.candidate = (self.current + search.failed) / 2;
        if self.current == self.configured {
            self.search = None;
        } else if search.failed - self.current < PRECISION {
            let pause = search.pause;
            self.search = Some(self.new_search(now + pause, (2 * pause).min(LONGEST_PAUSE)));
        }
    }
}
