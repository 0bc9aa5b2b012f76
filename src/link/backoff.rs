//! Lowers the pace when the path queues or collapses, and raises it again. Steady random loss is not congestion.

use super::RATES;
use super::flight::Fate;
use super::meter::Meter;
use crate::time::{MILLISECOND, Micros, SECOND};

const PERIOD: Micros = 200 * MILLISECOND;
/// Round trips this far above the path's own are a queue. A peer that reads once a tick adds up to a tick.
const QUEUE_LIMIT: Micros = 100 * MILLISECOND;
const GROWTH: Micros = 2 * MILLISECOND;
/// The path's own round trip is the least of the last one or two of these.
const BASE_WINDOW: Micros = 30 * SECOND;
/// Cuts that fail to drain a queue before it is taken to be a longer route.
const FUTILE_CUTS: u32 = 5;
/// Datagrams to judge loss by, and how far above the usual it must be.
const LOSS_SAMPLE: u32 = 64;
const COLLAPSE: f32 = 0.3;

#[derive(Clone, Copy, Default)]
struct Tally {
    since: Micros,
    acked_bytes: i64,
    acked: u32,
    lost: u32,
}

impl Tally {
    fn delivered(&self, now: Micros) -> u32 {
        (self.acked_bytes * SECOND / (now - self.since).max(1)).min(u32::MAX.into()) as u32
    }
}

pub struct Backoff {
    /// The least round trip of this window and the one before, and when this one began.
    base: ([Micros; 2], Micros),
    period: Tally,
    least_round_trip: Micros,
    /// While a queue lasts: its peak, the cuts made, and the pace before them.
    queue: Option<(Micros, u32, u32)>,
    /// The last two periods' queues, and how many in a row were high without a sign of being ours.
    earlier: [Micros; 2],
    standing: u32,
    losses: Tally,
    usual_loss: f32,
    /// After a cut for loss: that loss, and the pace before.
    trial: Option<(f32, u32)>,
}

impl Backoff {
    pub fn new(now: Micros) -> Self {
        let tally = Tally { since: now, ..Tally::default() };
        Self {
            base: ([Micros::MAX; 2], now),
            period: tally,
            least_round_trip: Micros::MAX,
            queue: None,
            earlier: [0; 2],
            standing: 0,
            losses: tally,
            usual_loss: 0.0,
            trial: None,
        }
    }

    /// The round trip of the path with no queue.
    pub fn base_round_trip(&self) -> Micros {
        self.base.0[0].min(self.base.0[1])
    }

    #[inline]
    pub fn on_round_trip(&mut self, sample: Micros) {
        self.least_round_trip = self.least_round_trip.min(sample);
        self.base.0[0] = self.base.0[0].min(sample);
    }

    #[inline]
    pub fn on_fate(&mut self, now: Micros, fate: &Fate, meter: &mut Meter) {
        let bytes = if fate.acked { fate.bytes.into() } else { 0 };
        self.period.acked_bytes += bytes;
        self.period.lost += u32::from(!fate.acked);
        self.losses.acked_bytes += bytes;
        if fate.sent_at >= self.losses.since {
            self.losses.acked += u32::from(fate.acked);
            self.losses.lost += u32::from(!fate.acked);
            if self.losses.acked + self.losses.lost >= LOSS_SAMPLE && now - self.losses.since >= 4 * PERIOD {
                self.judge_loss(now, meter);
            }
        }
        // A period ends only once what was sent in it is being answered.
        if now - self.period.since >= PERIOD
            && fate.sent_at >= self.period.since
            && self.least_round_trip != Micros::MAX
        {
            self.judge_queue(now, meter);
        }
    }

    /// Nothing sent since a lost datagram is acked either. An outage says nothing of the rate, so loss is judged afresh.
    pub fn on_silence(&mut self, now: Micros) {
        (self.losses, self.trial) = (Tally { since: now, ..Tally::default() }, None);
    }

    fn judge_queue(&mut self, now: Micros, meter: &mut Meter) {
        let (delivered, pace) = (self.period.delivered(now), meter.pace());
        let least = std::mem::replace(&mut self.least_round_trip, Micros::MAX);
        let queue = least - self.base_round_trip();
        // A queue of ours grows, or overflows. A longer route is one step.
        let [before_last, last] = self.earlier;
        let is_ours = self.period.lost > 1 || (queue > last + GROWTH && last > before_last + GROWTH);
        (self.earlier, self.period) = ([last, queue], Tally { since: now, ..Tally::default() });
        if now - self.base.1 >= BASE_WINDOW {
            self.base = ([least, self.base.0[0]], now);
        }
        if queue < QUEUE_LIMIT {
            (self.queue, self.standing) = (None, 0);
            if queue < QUEUE_LIMIT / 2 && self.trial.is_none() {
                set_pace(meter, pace.saturating_add(if delivered > pace / 2 { pace / 8 } else { pace / 2 }));
            }
            return;
        }
        if self.queue.is_none() && !is_ours {
            self.standing += 1;
            if self.standing > FUTILE_CUTS {
                self.base = ([least; 2], now);
            }
            return;
        }
        let (peak, cuts, before) = self.queue.get_or_insert((queue, 0, pace));
        *peak = queue.max(*peak);
        if queue < *peak - *peak / 4 {
            return;
        }
        *cuts += 1;
        if *cuts > FUTILE_CUTS {
            set_pace(meter, *before);
            (self.base, self.queue) = (([least; 2], now), None);
        } else {
            set_pace(meter, pace.min(delivered) / 4 * 3);
        }
    }

    fn judge_loss(&mut self, now: Micros, meter: &mut Meter) {
        let tally = std::mem::replace(&mut self.losses, Tally { since: now, ..Tally::default() });
        let loss = tally.lost as f32 / (tally.acked + tally.lost) as f32;
        match self.trial.take() {
            // Sending less did not help, so the loss is the path's own.
            Some((before, pace)) if loss > 0.7 * before => {
                self.usual_loss = loss.max(before);
                set_pace(meter, pace);
            }
            // With nothing getting through it is an outage, which says nothing of the rate.
            _ if loss > self.usual_loss + COLLAPSE && tally.acked > 0 => {
                self.trial = Some((loss, meter.pace()));
                set_pace(meter, meter.pace().min(tally.delivered(now)));
            }
            _ => self.usual_loss += (loss.min(self.usual_loss + 0.05) - self.usual_loss) / 8.0,
        }
    }
}

fn set_pace(meter: &mut Meter, pace: u32) {
    meter.set_pace(pace.max(*RATES.start()));
}
