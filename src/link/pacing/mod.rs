//! Who may send how many bytes now, and when to ask again.
//!
//! The [`Pacer`] owns the rate. The cost of each datagram sent and the outcomes of earlier ones go in; for each
//! [`TrafficClass`] of traffic, an allowance or a time comes out. Beside it, [`Cadence`] says when something small earns a
//! datagram of its own, and [`PathSize`] how large a datagram the path carries.
//!
//! Classes are served by deficit round robin in its fluid form. The rate flows into their balances by weight, and what
//! a full one cannot take goes to the others. A class with a positive balance may send a whole datagram and go into
//! debt for it. So no class needs more than the rate can give, and none waits for another's debt.

mod cadence;
mod congestion;
mod path_size;
mod queue_trend;
mod second_cap;
mod transfer_window;

pub use cadence::{Cadence, Need};
pub use congestion::PathState;
pub use path_size::{Narrowing, PathSize};

use super::acks::{PacketOutcome, RoundTrip};
use super::limits::{KEEP_ALIVE_INTERVAL, MAX_DATAGRAM};
use crate::time::{MILLISECOND, Micros, SECOND};
use congestion::CongestionController;
use second_cap::SecondCap;
use transfer_window::TransferWindow;

/// An idle class saves this much of the rate, which is the burst that it may start with.
const IDLE_SAVINGS: Micros = 50 * MILLISECOND;
/// One that waits for its turn saves up to this. Two such bursts can lie within one second of the cap.
const MOST_SAVINGS: Micros = 500 * MILLISECOND;
/// An allowance is at least this many times a datagram's overhead, so that a low rate is not spent on headers.
const LEAST_ALLOWANCE: usize = 6;
/// A claim to room under the cap lapses if its class does not ask again, which at one tick a second can take two.
const CLAIM_LIFE: Micros = 3 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TrafficClass {
    /// Snapshots from a server, and commands from a client.
    Payload,
    /// Messages of every kind, and acks that travel alone.
    Messages,
    /// Large transfers, and probes of the path's size.
    Transfers,
}

/// In the order of [`TrafficClass`]. Snapshots keep two thirds beside a flood of messages, and six sevenths beside a transfer.
const WEIGHTS: [i64; 3] = [6, 3, 1];

/// Room under the cap that a class waits for. Those that began to wait later leave it free.
#[derive(Clone, Copy)]
struct Claim {
    bytes: i64,
    since: Micros,
    renewed_at: Micros,
}

#[derive(Clone, Copy, Default)]
struct Account {
    /// In millionths of a byte.
    balance: i64,
    /// Whether it has something that could not go yet.
    waits: bool,
    claim: Option<Claim>,
    /// Whether its last turn left it wanting more.
    was_cut_short: bool,
}

impl Account {
    /// Whether it could use its whole share, and only waits for room under the cap.
    #[inline]
    fn is_capped(&self, now: Micros) -> bool {
        self.was_cut_short && self.claims(now)
    }

    #[inline]
    fn claims(&self, now: Micros) -> bool {
        self.claim.is_some_and(|claim| now - claim.renewed_at < CLAIM_LIFE)
    }
}

/// What the rate leaves for the classes, in bytes a second.
#[derive(Clone, Copy)]
struct Limits {
    /// Under the cap, beside the keep-alives.
    usable: i64,
    /// Into the balances. A little under the cap, so that a burst does not hit it a second later.
    most_flow: i64,
}

impl Limits {
    fn new(rate: i64, overhead: usize, payload_interval: Micros) -> Self {
        let usable = rate - (SECOND / KEEP_ALIVE_INTERVAL) * overhead as i64;
        // One second can hold one more payload than its length divided by their interval.
        let margin = payload_interval.clamp(SECOND / 32, SECOND / 16);
        Self { usable, most_flow: usable * (SECOND - margin) / SECOND }
    }
}

pub struct Pacer {
    accounts: [Account; 3],
    cap: SecondCap,
    congestion: CongestionController,
    transfer_window: TransferWindow,
    /// What a datagram costs beside its body.
    overhead: usize,
    payload_interval: Micros,
    /// Follows from the rate and the two above.
    limits: Limits,
    now: Micros,
}

impl Pacer {
    /// Delay alone never takes the pace below `least_pace`.
    pub fn new(now: Micros, rate: u32, least_pace: u32, overhead: usize) -> Self {
        let account = Account { balance: i64::from(rate) * IDLE_SAVINGS, ..Account::default() };
        Self {
            accounts: [account; 3],
            cap: SecondCap::new(rate),
            congestion: CongestionController::new(now, rate, least_pace),
            transfer_window: TransferWindow::default(),
            overhead,
            payload_interval: 0,
            limits: Limits::new(rate.into(), overhead, 0),
            now,
        }
    }

    /// The bytes a second that may go now: the rate, or less on a congested path.
    #[inline]
    pub fn pace(&self) -> u32 {
        self.congestion.pace()
    }

    pub fn set_rate(&mut self, rate: u32) {
        self.cap.set_rate(rate);
        self.congestion.set_rate(rate);
        self.update_limits();
    }

    /// The payload class has a turn only this often, and saves for it meanwhile.
    #[inline]
    pub fn set_payload_interval(&mut self, interval: Micros) {
        if self.payload_interval != interval {
            self.payload_interval = interval;
            self.update_limits();
        }
    }

    /// Forgets what was learnt of the path.
    pub fn on_new_path(&mut self, now: Micros, overhead: usize) {
        self.overhead = overhead;
        self.update_limits();
        self.congestion.restart(now);
        self.transfer_window.restart();
    }

    #[inline(never)]
    fn update_limits(&mut self) {
        self.limits = Limits::new(self.cap.rate(), self.overhead, self.payload_interval);
    }

    /// Bytes a second into the balances.
    #[inline]
    fn flow(&self) -> i64 {
        i64::from(self.pace()).min(self.limits.most_flow)
    }

    #[inline]
    pub fn advance(&mut self, now: Micros) {
        if now <= self.now {
            return;
        }
        let flow = self.flow();
        let gained = (now - self.now).min(10 * SECOND) * flow;
        self.now = now;
        self.cap.advance(now);
        let mut depths = self.accounts.map(|account| if account.waits { MOST_SAVINGS } else { IDLE_SAVINGS });
        depths[TrafficClass::Payload as usize] = (self.payload_interval + IDLE_SAVINGS).min(MOST_SAVINGS);
        let depths = depths.map(|depth| depth * flow);
        let lacking = |index: usize| (depths[index] - self.accounts[index].balance).max(0);
        if gained >= lacking(0) + lacking(1) + lacking(2) {
            for (account, depth) in self.accounts.iter_mut().zip(depths) {
                account.balance = depth;
            }
        } else {
            self.share_out(gained, depths);
        }
    }

    #[inline(never)]
    fn share_out(&mut self, mut gained: i64, depths: [i64; 3]) {
        let now = self.now;
        // Each pass fills a class, or shares out all that is left.
        for _ in 0..WEIGHTS.len() {
            // A capped class passes nothing on, or the others would keep the cap full.
            let weights: [i64; 3] = std::array::from_fn(|index| {
                let account = &self.accounts[index];
                if account.balance < depths[index] || account.is_capped(now) { WEIGHTS[index] } else { 0 }
            });
            let share = gained / weights.iter().sum::<i64>().max(1);
            for (index, account) in self.accounts.iter_mut().enumerate() {
                let offered = share * weights[index];
                let taken = offered.min(depths[index] - account.balance);
                account.balance += taken;
                gained -= if account.is_capped(now) { offered } else { taken.max(0) };
            }
        }
    }

    /// Bytes under the cap that no class has a better claim to.
    #[inline(always)]
    pub fn room(&self, class: TrafficClass) -> usize {
        let has_claims = self.accounts.iter().any(|account| account.claim.is_some());
        let claimed = if has_claims { self.claimed_before(class) } else { 0 };
        (self.limits.usable - self.cap.recent_bytes() - claimed).max(0) as usize
    }

    #[cold]
    #[inline(never)]
    fn claimed_before(&self, class: TrafficClass) -> i64 {
        let place =
            |index: usize| (self.accounts[index].claim.map_or(Micros::MAX, |claim| claim.since), index);
        let mut claimed = 0;
        for (index, account) in self.accounts.iter().enumerate() {
            if let Some(claim) = account.claim
                && account.claims(self.now)
                && place(index) < place(class as usize)
            {
                claimed += claim.bytes;
            }
        }
        claimed
    }

    /// The bytes that a class may send now, headers counted. With `None` it waits, and its turn will come.
    #[inline(always)]
    pub fn allowance(&mut self, class: TrafficClass) -> Option<usize> {
        let account = &self.accounts[class as usize];
        let balance = account.balance;
        let claimed = account.claim.map_or(0, |claim| claim.bytes as usize);
        if balance <= 0 || (class == TrafficClass::Transfers && !self.transfer_window.is_open(self.now)) {
            return None;
        }
        let least = self.least_allowance(class);
        self.claim(class, least.max(claimed))
            .then(|| ((balance / SECOND) as usize).max(least).min(self.room(class)))
    }

    /// The bytes that a class may add to another's datagram.
    #[inline]
    pub fn passenger_allowance(&self, class: TrafficClass) -> usize {
        match self.accounts[class as usize].balance {
            ..=0 => 0,
            balance => ((balance / SECOND) as usize).max(self.least_allowance(class)).min(self.room(class)),
        }
    }

    #[inline]
    fn least_allowance(&self, class: TrafficClass) -> usize {
        let least = LEAST_ALLOWANCE * self.overhead;
        match class {
            TrafficClass::Payload => least,
            // What can be cut to any size goes in full datagrams, unless one would hold a slow path for long.
            _ => ((self.flow() * IDLE_SAVINGS / SECOND) as usize).min(MAX_DATAGRAM).max(least),
        }
    }

    /// Whether the cap has room for something that cannot be cut. If not, the room is kept for the class as it frees.
    /// What exceeds a whole second's rate goes once nothing else has for a second.
    #[inline(always)]
    pub fn claim(&mut self, class: TrafficClass, bytes: usize) -> bool {
        let bytes = (bytes as i64).min(self.limits.usable);
        let has_room = self.room(class) as i64 >= bytes;
        let account = &mut self.accounts[class as usize];
        if !has_room {
            let since = account.claim.map_or(self.now, |claim| claim.since);
            account.claim = Some(Claim { bytes, since, renewed_at: self.now });
        }
        has_room
    }

    /// Says whether a class has something left to send. If so it builds credit, and if not it claims nothing.
    #[inline]
    pub fn set_waiting(&mut self, class: TrafficClass, waits: bool) {
        let account = &mut self.accounts[class as usize];
        account.waits = waits;
        if !waits {
            account.claim = None;
        }
    }

    /// Says that a class was cut short. It gives up the savings that the cap has no room for, so that it draws its
    /// share of the flow again and the others leave that much room.
    pub fn forfeit(&mut self, class: TrafficClass) {
        let room = self.room(class) as i64 * SECOND;
        let account = &mut self.accounts[class as usize];
        account.balance = account.balance.min(room);
        account.was_cut_short = true;
    }

    /// When a class should next ask for an allowance.
    #[inline(always)]
    pub fn ready_at(&self, class: TrafficClass) -> Micros {
        let account = &self.accounts[class as usize];
        // As if it had the whole flow. If it has less, it asks again.
        let solvent_at = match account.balance {
            1.. => Micros::MIN,
            debt => self.now + (-debt / self.flow()).max(MILLISECOND),
        };
        let room_at = match account.claim {
            Some(claim) if account.claims(self.now) && (self.room(class) as i64) < claim.bytes => {
                self.cap.next_release().unwrap_or(self.now + IDLE_SAVINGS)
            }
            _ => Micros::MIN,
        };
        let window_at =
            if class == TrafficClass::Transfers { self.transfer_window.opens_at() } else { Micros::MIN };
        solvent_at.max(room_at).max(window_at)
    }

    #[inline(always)]
    pub fn spend(&mut self, class: TrafficClass, bytes: usize) {
        let account = &mut self.accounts[class as usize];
        account.balance -= bytes as i64 * SECOND;
        account.claim = None;
        account.was_cut_short = false;
        self.cap.add(self.now, bytes);
    }

    /// The largest piece of a transfer that holds a slow path for only a small part of a round trip.
    pub fn largest_transfer_piece(&self) -> usize {
        self.transfer_window.largest_piece()
    }

    #[inline]
    pub fn transfer_bytes_in_flight(&self) -> usize {
        self.transfer_window.in_flight()
    }

    pub fn on_transfer_begun(&mut self) {
        self.transfer_window.restart();
    }

    /// `since_last_turn` is how long the engine left the link alone, which the transfer may make up for.
    pub fn on_transfer_sent(&mut self, cost: usize, round_trip: &RoundTrip, since_last_turn: Micros) {
        self.transfer_window.on_sent(self.now, cost, round_trip.smoothed(), since_last_turn);
    }

    /// Takes what one datagram's acks told.
    #[inline(always)]
    pub fn on_acks(
        &mut self,
        now: Micros,
        outcomes: &[PacketOutcome],
        sample: Option<Micros>,
        path: PathState<'_>,
    ) {
        if let Some(sample) = sample {
            self.transfer_window.on_round_trip(sample);
        }
        for outcome in outcomes {
            if outcome.contents.transfer && !outcome.reverses {
                let excess_loss = path.loss - self.congestion.usual_loss();
                self.transfer_window.on_outcome(now, outcome, path.round_trip, excess_loss);
            }
        }
        self.congestion.on_acks(now, outcomes, sample, path);
    }

    /// Losses to a narrow path tell nothing of congestion.
    pub fn on_narrowing(&mut self, now: Micros, narrowing: Narrowing) {
        match narrowing {
            Narrowing::Suspected => self.congestion.excuse_losses(now),
            Narrowing::Proved => self.congestion.restart(now),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const CLASSES: [TrafficClass; 3] =
        [TrafficClass::Payload, TrafficClass::Messages, TrafficClass::Transfers];

    /// Each class with a size always has a datagram of that size waiting. Returns what was sent, and when.
    fn saturate(rate: u32, sizes: [usize; 3], step: Micros, seconds: Micros) -> Vec<(Micros, usize, usize)> {
        let mut pacer = Pacer::new(0, rate, rate, 52);
        let mut sent = Vec::new();
        for now in (0..seconds * SECOND).step_by(step as usize) {
            pacer.advance(now);
            for (index, class) in CLASSES.into_iter().enumerate().filter(|(index, _)| sizes[*index] != 0) {
                while pacer.allowance(class).is_some() && pacer.claim(class, sizes[index]) {
                    pacer.spend(class, sizes[index]);
                    sent.push((now, index, sizes[index]));
                }
            }
        }
        sent
    }

    fn shares(sizes: [usize; 3]) -> [usize; 3] {
        let mut percent = [0; 3];
        for (_, index, bytes) in saturate(100_000, sizes, MILLISECOND, 20) {
            percent[index] += bytes;
        }
        percent.map(|bytes| (bytes + 10_000) / 20_000)
    }

    #[test]
    fn classes_share_by_weight_and_take_what_others_leave() {
        assert_eq!(shares([100, 700, 1200]), [58, 29, 10]);
        assert_eq!(shares([1200, 0, 100]), [83, 0, 14]);
        assert_eq!(shares([0, 0, 1200]), [0, 0, 97]);
    }

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn no_class_starves_and_no_second_exceeds_the_rate(
            rate in prop_oneof![Just(2000u32), 2000..20_000u32],
            sizes in prop::array::uniform3(prop_oneof![Just(60usize), Just(1500), 60..1500usize]),
            step in prop_oneof![Just(MILLISECOND), MILLISECOND..200 * MILLISECOND],
        ) {
            let sent = saturate(rate, sizes, step, 60);
            for (start, &(at, ..)) in sent.iter().enumerate() {
                let second = sent[start..].iter().take_while(|next| next.0 <= at + SECOND);
                prop_assert!(second.map(|next| next.2).sum::<usize>() <= rate as usize);
            }
            for index in 0..3 {
                let last = sent.iter().rfind(|next| next.1 == index).map_or(0, |next| next.0);
                prop_assert!(last > 45 * SECOND, "class {} last sent at {}", index, last);
            }
        }
    }
}
