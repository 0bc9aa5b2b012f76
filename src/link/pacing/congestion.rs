//! Lowers the pace when this side's own sending overloads the path, and raises it again.
//!
//! Delay and loss alone prove nothing: routes change, and radio links stall and drop. A queue that keeps growing, or
//! loss well above the usual, starts a trial at less than the rate that arrives. If that cures it, the path has a
//! bottleneck there. If not, the cut is undone and the delay or loss counts as the path's own.

use super::queue_trend::QueueTrend;
use crate::link::acks::{PacketOutcome, RoundTrip};
use crate::link::limits::RATES;
use crate::time::{MILLISECOND, Micros, SECOND};

/// A round lasts at least this long and has this many samples, so that its least round trip hides the jitter.
const ROUND: Micros = 200 * MILLISECOND;
const ROUND_SAMPLES: u32 = 3;
/// On a longer path the pace rises more slowly, so that it gains no more in a round trip than on this one.
const LONG_PATH: Micros = 2 * ROUND;
/// Less delay than this above the path's own is not worth a trial. A peer that reads once a tick adds up to a tick.
const QUEUE_LIMIT: Micros = 100 * MILLISECOND;
/// The same near a known bottleneck, where the cause is clear.
const KNOWN_QUEUE_LIMIT: Micros = 50 * MILLISECOND;
/// A queue this short has drained.
const SHORT_QUEUE: Micros = 25 * MILLISECOND;
/// Even a shallow queue adds this much while it overflows. Random loss adds nothing.
const STANDING_QUEUE: Micros = 10 * MILLISECOND;
/// A trial drains a quarter of a round's time in each round; a smaller change than this is none.
const NOTICEABLE: Micros = 20 * MILLISECOND;
const MAX_CUTS: u32 = 3;
/// The path's own round trip is the least of the last one or two of these.
const BASE_WINDOW: Micros = 30 * SECOND;
/// Loss is judged over at least this many datagrams and this long.
const LOSS_SAMPLES: u32 = 32;
const LOSS_TIME: Micros = 4 * ROUND;
/// A rate above this stands for no limit, so a small share of it can still be much.
const AMPLE_PACE: u32 = 1_000_000;
/// Losing every datagram for this long is an outage, which says nothing of the rate.
const OUTAGE: Micros = 150 * MILLISECOND;
/// But not if it follows the last one this closely: a path that is far too slow looks like that.
const OUTAGE_SPACING: Micros = 300 * MILLISECOND;
const OUTAGE_SPACING_DATAGRAMS: u64 = 8;

/// What the acks have shown of the path so far.
#[derive(Clone, Copy)]
pub struct PathState<'a> {
    pub round_trip: &'a RoundTrip,
    pub loss: f32,
    /// Larger datagrams may be lost for their size alone.
    pub proven_size: u16,
}

/// What became of the datagrams of some stretch of time.
#[derive(Clone, Copy, Default)]
struct Deliveries {
    since: Micros,
    acked_bytes: i64,
    lost_bytes: i64,
    acked: u32,
    lost: u32,
}

impl Deliveries {
    fn starting(since: Micros) -> Self {
        Self { since, ..Self::default() }
    }

    #[inline]
    fn add(&mut self, outcome: &PacketOutcome) {
        let bytes = i64::from(outcome.cost);
        if outcome.reverses && self.lost > 0 {
            self.lost -= 1;
            self.lost_bytes -= bytes;
        }
        if outcome.acked {
            self.acked += 1;
            self.acked_bytes += bytes;
        } else {
            self.lost += 1;
            self.lost_bytes += bytes;
        }
    }

    fn per_second(&self, bytes: i64, now: Micros) -> f64 {
        bytes as f64 * SECOND as f64 / (now - self.since).max(1) as f64
    }

    fn delivered(&self, now: Micros) -> f64 {
        self.per_second(self.acked_bytes, now)
    }

    fn offered(&self, now: Micros) -> f64 {
        self.per_second(self.acked_bytes + self.lost_bytes, now)
    }

    /// By count or by bytes, whichever is more: a full queue may drop the small end of each burst, or most of it.
    fn loss(&self) -> f32 {
        let by_count = self.lost as f32 / (self.acked + self.lost).max(1) as f32;
        by_count.max(self.lost_bytes as f32 / (self.acked_bytes + self.lost_bytes).max(1) as f32)
    }

    /// How far chance can move a loss rate over this many datagrams: three standard deviations.
    fn margin(&self, rate: f32) -> f32 {
        let rate = rate.clamp(0.02, 0.98);
        3.0 * (rate * (1.0 - rate) / (self.acked + self.lost).max(1) as f32).sqrt()
    }
}

/// The newest datagrams that were lost in a row.
#[derive(Clone, Copy, Default)]
struct LostRun {
    began: Micros,
    next_sequence: u64,
    /// The last datagram of an outage, and whether this run began right after that.
    outage_end: Option<PacketOutcome>,
    follows_outage: bool,
}

impl LostRun {
    /// Returns whether the loss is part of an outage.
    fn add(&mut self, lost: &PacketOutcome) -> bool {
        if lost.sequence != self.next_sequence {
            self.began = lost.sent_at;
            self.follows_outage = self.outage_end.is_some_and(|end| {
                lost.sent_at - end.sent_at < OUTAGE_SPACING
                    || lost.sequence - end.sequence < OUTAGE_SPACING_DATAGRAMS
            });
        }
        self.next_sequence = lost.sequence + 1;
        let is_long = lost.sent_at - self.began >= OUTAGE;
        if is_long {
            self.outage_end = Some(*lost);
        }
        is_long && !self.follows_outage
    }
}

#[derive(Clone, Copy)]
enum Symptom {
    /// The shortest queue since the cut took effect, and the rounds since it last fell.
    Queue {
        shortest: Option<Micros>,
        stalled_rounds: u32,
        has_fallen: bool,
    },
    Loss(f32),
}

#[derive(Clone, Copy)]
struct Trial {
    symptom: Symptom,
    cut_at: Micros,
    cuts: u32,
    /// The rate that arrived before the last cut.
    delivered: f64,
    earlier_pace: u32,
    /// The queue at the last cut.
    queue: Micros,
    /// The loss that began it, if delay did not.
    loss: Option<f32>,
    least_pace: f64,
}

pub struct CongestionController {
    rate: u32,
    /// Delay alone never takes the pace below this. Loss can, since it is surely on this side's way out.
    least_pace: u32,
    pace: u32,
    /// The bytes a second that a trial showed the path to carry, until the pace has gone well past that.
    bottleneck: Option<f64>,
    trial: Option<Trial>,

    /// The least round trip of this window and of the one before.
    base: [Micros; 2],
    base_since: Micros,
    round: Deliveries,
    round_least: Micros,
    round_samples: u32,
    /// The rates that arrived in the last rounds.
    delivered: [f64; 3],
    trend: QueueTrend,
    /// By how much the last round's least round trip exceeded the base.
    queue: Micros,

    losses: Deliveries,
    /// The shortest queue while `losses` were counted.
    losses_queue: Micros,
    usual_loss: f32,
    lost_run: LostRun,
}

impl CongestionController {
    pub fn new(now: Micros, rate: u32, least_pace: u32) -> Self {
        Self {
            rate,
            least_pace,
            pace: rate,
            bottleneck: None,
            trial: None,
            base: [Micros::MAX; 2],
            base_since: now,
            round: Deliveries::starting(now),
            round_least: Micros::MAX,
            round_samples: 0,
            delivered: [0.0; 3],
            trend: QueueTrend::default(),
            queue: 0,
            losses: Deliveries::starting(now),
            losses_queue: Micros::MAX,
            usual_loss: 0.0,
            lost_run: LostRun::default(),
        }
    }

    pub fn restart(&mut self, now: Micros) {
        *self = Self::new(now, self.rate, self.least_pace);
    }

    #[inline]
    pub fn pace(&self) -> u32 {
        self.pace
    }

    /// The loss that the path has whatever this side sends.
    pub fn usual_loss(&self) -> f32 {
        self.usual_loss
    }

    pub fn set_rate(&mut self, rate: u32) {
        let pace = if self.pace < self.rate { self.pace } else { rate };
        self.rate = rate;
        self.set_pace(pace.into());
    }

    fn set_pace(&mut self, pace: f64) {
        self.pace = (pace as u32).max(*RATES.start()).min(self.rate);
    }

    /// Judges loss afresh from now on.
    pub fn excuse_losses(&mut self, now: Micros) {
        self.losses = Deliveries::starting(now);
        self.losses_queue = Micros::MAX;
    }

    #[inline(always)]
    pub fn on_acks(
        &mut self,
        now: Micros,
        outcomes: &[PacketOutcome],
        sample: Option<Micros>,
        path: PathState<'_>,
    ) {
        for outcome in outcomes {
            if !outcome.contents.probe && outcome.size <= path.proven_size {
                self.round.add(outcome);
                self.count_loss(now, outcome);
            }
        }
        if let Some(sample) = sample {
            self.base[0] = self.base[0].min(sample);
            self.round_least = self.round_least.min(sample);
            self.round_samples += 1;
            if now - self.round.since >= ROUND && self.round_samples >= ROUND_SAMPLES {
                self.end_round(now, now - sample, path.round_trip.jitter());
            }
        }
        if self.losses.acked + self.losses.lost >= LOSS_SAMPLES && now - self.losses.since >= LOSS_TIME {
            self.judge_losses(now);
        }
    }

    #[inline(always)]
    fn count_loss(&mut self, now: Micros, outcome: &PacketOutcome) {
        if !outcome.acked && self.lost_run.add(outcome) && self.queue < QUEUE_LIMIT && self.trial.is_none() {
            return self.excuse_losses(now);
        }
        let cut_at = self.trial.as_ref().map_or(Micros::MIN, |trial| trial.cut_at);
        if outcome.sent_at >= cut_at {
            self.losses.add(outcome);
        } else {
            self.excuse_losses(now);
        }
    }

    /// `sent_at` is about when the newest acked datagram left.
    #[inline(never)]
    fn end_round(&mut self, now: Micros, sent_at: Micros, jitter: Micros) {
        let round = std::mem::replace(&mut self.round, Deliveries::starting(now));
        let least = std::mem::replace(&mut self.round_least, Micros::MAX);
        // The least of a few samples lies above the least of many by jitter alone.
        let chance = 3 * jitter / Micros::from(std::mem::take(&mut self.round_samples).isqrt());
        self.queue = (least - chance - self.base[0].min(self.base[1])).max(0);
        self.losses_queue = self.losses_queue.min(self.queue);
        self.delivered.rotate_left(1);
        self.delivered[2] = round.delivered(now);
        if now - self.base_since >= BASE_WINDOW {
            self.base = [least, self.base[0]];
            self.base_since = now;
        }
        let is_rising = self.trend.add_round(least, jitter);
        if let Some(trial) = self.trial {
            if sent_at >= trial.cut_at {
                self.judge_draining(now, trial, least);
            }
            return;
        }
        let pace = f64::from(self.pace);
        let uses_pace = round.offered(now) > 0.6 * pace;
        let is_at_bottleneck =
            uses_pace && self.bottleneck.is_some_and(|bottleneck| pace > 0.95 * bottleneck);
        let is_queued =
            (is_rising && self.queue > QUEUE_LIMIT) || (is_at_bottleneck && self.queue > KNOWN_QUEUE_LIMIT);
        if is_queued && self.pace > self.least_pace {
            self.cut(now, Symptom::NEW_QUEUE, self.recently_delivered(), None);
        } else if !is_queued {
            self.raise(uses_pace, now - round.since);
        }
    }

    fn recently_delivered(&self) -> f64 {
        self.delivered.iter().sum::<f64>() / self.delivered.len() as f64
    }

    /// Creeps past a known bottleneck, so that overshooting it builds little queue, and gathers speed beyond it.
    /// Elsewhere it doubles in a second, or more slowly on a long path.
    fn raise(&mut self, uses_pace: bool, round_length: Micros) {
        let pace = f64::from(self.pace);
        self.bottleneck.take_if(|bottleneck| pace > 2.0 * *bottleneck);
        let gain = match self.bottleneck {
            Some(_) if self.overflows(self.losses) => 1.0,
            Some(bottleneck) => (1.02 + (pace / bottleneck - 1.0) / 6.0).clamp(1.02, 1.15),
            None if uses_pace => 1.15,
            None => 1.5,
        };
        // Rounds are long where acks are rare.
        let rounds = (round_length / ROUND).max(1) as f64;
        let caution = (LONG_PATH as f64 / self.base[0].min(self.base[1]) as f64).min(1.0);
        self.set_pace(pace * (1.0 + (gain - 1.0) * (rounds * caution).min(5.0)));
    }

    /// Whether these losses suggest that a known bottleneck is full again. That takes less proof than finding one.
    fn overflows(&self, losses: Deliveries) -> bool {
        losses.loss() > self.usual_loss + losses.margin(self.usual_loss) / 2.0
    }

    fn cut(&mut self, now: Micros, symptom: Symptom, delivered: f64, loss: Option<f32>) {
        let least_pace = if loss.is_some() { 0.0 } else { self.least_pace.min(self.pace).into() };
        let delivered = delivered.min(self.pace.into());
        let (cuts, earlier_pace) =
            self.trial.map_or((0, self.pace), |trial| (trial.cuts, trial.earlier_pace));
        let queue = self.queue;
        self.trial = Some(Trial {
            symptom,
            cut_at: now,
            cuts: cuts + 1,
            delivered,
            earlier_pace,
            queue,
            loss,
            least_pace,
        });
        // A long queue is drained faster, since every snapshot waits in it.
        let share = match symptom {
            Symptom::Loss(_) => 0.85,
            Symptom::Queue { .. } if self.queue > 4 * QUEUE_LIMIT => 0.5,
            Symptom::Queue { .. } => 0.75,
        };
        self.set_pace(least_pace.max(share * delivered));
        self.excuse_losses(now);
    }

    fn judge_draining(&mut self, now: Micros, trial: Trial, least: Micros) {
        let Symptom::Queue { shortest, stalled_rounds, has_fallen } = trial.symptom else { return };
        if self.queue < SHORT_QUEUE {
            return self.confirm(now, trial);
        }
        let symptom = match shortest {
            None => {
                let has_fallen = self.queue < trial.queue - NOTICEABLE;
                Symptom::Queue { shortest: Some(self.queue), stalled_rounds, has_fallen }
            }
            Some(shortest) if self.queue < shortest - NOTICEABLE => {
                Symptom::Queue { shortest: Some(self.queue), stalled_rounds: 0, has_fallen: true }
            }
            Some(_) if stalled_rounds == 0 => Symptom::Queue { shortest, stalled_rounds: 1, has_fallen },
            Some(shortest) if self.queue > shortest + NOTICEABLE && trial.cuts < MAX_CUTS => {
                return self.cut(now, Symptom::NEW_QUEUE, self.recently_delivered(), trial.loss);
            }
            Some(_) => {
                // What delay is left is the path's own.
                self.base = [least; 2];
                self.queue = 0;
                match trial.loss {
                    _ if has_fallen => return self.confirm(now, trial),
                    Some(loss) => Symptom::Loss(loss),
                    None => return self.undo(now, trial),
                }
            }
        };
        self.trial = Some(Trial { symptom, ..trial });
    }

    #[inline(never)]
    fn judge_losses(&mut self, now: Micros) {
        let losses = self.losses;
        let queue = self.losses_queue;
        self.excuse_losses(now);
        if let Some(trial) = self.trial {
            return self.judge_cure(now, trial, losses);
        }
        let loss = losses.loss();
        let has_queue = queue != Micros::MAX && queue >= STANDING_QUEUE;
        let share_of_pace = losses.offered(now) / f64::from(self.pace.min(AMPLE_PACE));
        // The less of its pace a sender uses, the more it takes to suspect it.
        let tolerated = match share_of_pace {
            _ if has_queue => 0.03,
            0.25.. => 0.1,
            0.02.. => 0.2,
            _ => 0.6,
        };
        let is_at_bottleneck =
            self.bottleneck.is_some_and(|bottleneck| losses.offered(now) > 0.9 * bottleneck);
        let excess = loss - self.usual_loss - losses.margin(self.usual_loss);
        if excess > tolerated || (is_at_bottleneck && self.overflows(losses)) {
            let symptom = if self.queue > QUEUE_LIMIT { Symptom::NEW_QUEUE } else { Symptom::Loss(loss) };
            self.cut(now, symptom, self.carried(now, losses), Some(loss));
        } else if !(has_queue || is_at_bottleneck) || loss < self.usual_loss {
            self.usual_loss += (loss - self.usual_loss) / 4.0;
        }
    }

    /// The rate that got past the bottleneck, if there is one. Some of it was then lost as usual.
    fn carried(&self, now: Micros, losses: Deliveries) -> f64 {
        losses.delivered(now) / f64::from(1.0 - self.usual_loss.min(0.5))
    }

    fn judge_cure(&mut self, now: Micros, trial: Trial, losses: Deliveries) {
        let loss = losses.loss();
        let Symptom::Loss(before) = trial.symptom else {
            self.usual_loss += (loss - self.usual_loss).min(0.0) / 4.0;
            // The least pace has kept the cut from working.
            if f64::from(self.pace) <= trial.least_pace && loss > self.usual_loss + losses.margin(0.5) {
                self.cut(now, Symptom::Loss(loss), self.carried(now, losses), Some(loss));
            }
            return;
        };
        if loss - self.usual_loss < 0.5 * (before - self.usual_loss) {
            self.confirm(now, trial);
        } else if (loss - before).abs() > losses.margin(before) && trial.cuts < MAX_CUTS {
            // Less: a queue too short for one tick's burst drops its end even below the path's rate.
            // More: the trouble began late in the count that started the trial, which so overrated the path.
            self.cut(now, Symptom::Loss(loss), self.carried(now, losses), Some(loss));
        } else {
            self.usual_loss = loss.max(before);
            self.bottleneck = None;
            self.undo(now, trial);
        }
    }

    fn confirm(&mut self, now: Micros, trial: Trial) {
        self.bottleneck = Some(trial.delivered);
        self.set_pace(trial.least_pace.max(0.9 * trial.delivered));
        self.end_trial(now);
    }

    fn undo(&mut self, now: Micros, trial: Trial) {
        self.set_pace(trial.earlier_pace.into());
        self.end_trial(now);
    }

    fn end_trial(&mut self, now: Micros) {
        self.trial = None;
        self.trend = QueueTrend::default();
        self.excuse_losses(now);
    }
}

impl Symptom {
    const NEW_QUEUE: Self = Self::Queue { shortest: None, stalled_rounds: 0, has_fallen: false };
}
