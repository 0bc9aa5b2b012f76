//! Puts a demo's snapshots on a recording's ticks.
//!
//! A recording's length is its count of ticks, and each snapshot needs a tick of its own. A demo's snapshots are
//! uneven: the rate limit and loss leave gaps, and a listen server sends several with one time.

use snapwire::Micros;

/// A server has at most 1,000 ticks a second.
const SHORTEST_TICK: Micros = 1000;

/// How a snapshot's time follows from the last one's.
#[derive(Clone, Copy)]
pub enum Step {
    /// This much later, which may be nothing.
    After(Micros),
    /// A level began, or the server's clock was set. It takes one tick.
    Jump,
}

impl Step {
    /// After this much silence Quake 3 ends a connection, so no longer wait can lie within a demo.
    const LONGEST: Micros = 200_000_000;

    /// `last` is the time of the level's last snapshot, if it has had one.
    pub fn between(last: Option<Micros>, time: Micros) -> Self {
        match last.map(|last| time - last) {
            Some(passed @ 0..=Self::LONGEST) => Self::After(passed),
            _ => Self::Jump,
        }
    }

    pub fn length(self) -> Micros {
        match self {
            Self::After(passed) => passed,
            Self::Jump => 0,
        }
    }
}

/// Gives each snapshot the nearest tick that is still free.
pub struct Placement {
    interval: Micros,
    /// How long after its time the last snapshot's tick is.
    lateness: Micros,
}

impl Placement {
    pub fn new(interval: Micros) -> Self {
        Self { interval, lateness: 0 }
    }

    /// The ticks from the last snapshot to the next: at least one.
    pub fn advance(&mut self, step: Step) -> Micros {
        let Step::After(passed) = step else { return 1 };
        let ticks = ((passed - self.lateness + self.interval / 2) / self.interval).max(1);
        self.lateness += ticks * self.interval - passed;
        ticks
    }
}

/// The longest whole fraction of the `usual` step that keeps the demo's pace, or else the shortest.
///
/// Longer ticks are better: skipped ones cost bits, and the server's history is counted in ticks.
pub fn tick_interval(steps: &[Step], usual: Micros) -> Micros {
    let mut fractions = (1..=usual / SHORTEST_TICK).map(|parts| usual / parts);
    fractions.find(|&interval| keeps_pace(steps, usual, interval)).unwrap_or(SHORTEST_TICK)
}

/// The end must be within one `usual` step of its time, and 99 in 100 new times must come within a quarter of a step
/// of when they should. So a rare stall or a burst does not make the whole recording's ticks short.
fn keeps_pace(steps: &[Step], usual: Micros, interval: Micros) -> bool {
    let mut placement = Placement::new(interval);
    let mut lateness_before = 0;
    let mut times = 0;
    let mut uneven = 0;
    for &step in steps {
        placement.advance(step);
        if step.length() > 0 {
            times += 1;
            uneven += usize::from((placement.lateness - lateness_before).abs() > usual / 4);
            lateness_before = placement.lateness;
        }
    }
    placement.lateness <= usual && uneven <= times / 100
}
