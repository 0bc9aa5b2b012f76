//! More changes than the rate carries: what matters most is always sent, and the rest in turn.

use crate::game::*;
use crate::net::*;
use snapwire::*;

#[derive(Clone, Copy, Debug)]
struct Load {
    tick_rate: u32,
    snapshot_rate: u32,
    rate: u32,
    movers: u32,
    conditions: Conditions,
}

struct Outcome {
    /// The snapshots that arrived, and those of them that lacked the favourite.
    snapshots: u32,
    without_favourite: u32,
    /// The longest that any entity went without a new state.
    longest_wait: Micros,
    deferred: u64,
}

impl Load {
    /// The time in which the rate carries every mover once, at a generous 16 bytes each.
    fn round(&self) -> Micros {
        Micros::from(self.movers) * 16 * SECOND / Micros::from(self.rate)
    }

    /// Changes every mover in every tick. The last is the favourite, and the first ten matter least.
    fn run(&self) -> Outcome {
        let mut net = Net::new(|config| config.tick_rate = self.tick_rate.into());
        let id = net.join_with(self.conditions, |config| {
            config.rate = self.rate;
            config.snapshot_rate = self.snapshot_rate;
        });
        let favourite = self.movers - 1;
        let mut dice = Dice(1);
        let mut outcome = Outcome { snapshots: 0, without_favourite: 0, longest_wait: 0, deferred: 0 };
        let mut newest = 0;
        let mut arrivals = vec![(0, net.now); self.movers as usize];
        let start = net.now;
        while net.now < start + 8 * SECOND + 6 * self.round() {
            for entity in 0..self.movers {
                net.set(entity, Body { value: dice.below(u32::MAX), ..Body::at(dice.below(1 << 20) as f32) });
            }
            net.server.set_priority(favourite, None, 1000.0).unwrap();
            for entity in 0..10 {
                net.server.set_priority(entity, None, 0.001).unwrap();
            }
            net.tick();
            let player = &net.players[0];
            let tick_of = |entity| player.latest(entity).map_or(0, |(_, info)| info.tick);
            for (entity, (tick, at)) in (0..).zip(&mut arrivals) {
                outcome.longest_wait = outcome.longest_wait.max(net.now - *at);
                if tick_of(entity) > *tick {
                    *tick = tick_of(entity);
                    *at = net.now;
                }
            }
            let tick = player.client.status().tick;
            if tick > newest && net.now > start + 2 * SECOND {
                outcome.snapshots += 1;
                outcome.without_favourite += u32::from(tick_of(favourite) != tick);
            }
            newest = tick;
        }
        Outcome { deferred: net.server.stats(id).unwrap().deferred, ..outcome }
    }
}

/// From about what the rate carries to many times that.
fn loads(conditions: Conditions) -> impl Iterator<Item = Load> {
    [(20, 0, 3000), (20, 0, 16_000), (60, 20, 32_000), (60, 0, 24_000), (30, 5, 12_000)].into_iter().flat_map(
        move |(tick_rate, snapshot_rate, rate)| {
            let fitting = rate / 8 / if snapshot_rate == 0 { tick_rate } else { snapshot_rate };
            [4, 5, 6, 8, 24].map(|quarters| Load {
                tick_rate,
                snapshot_rate,
                rate,
                movers: fitting * quarters / 4,
                conditions,
            })
        },
    )
}

#[test]
fn the_highest_priority_is_in_every_snapshot_and_the_lowest_does_not_starve() {
    for load in loads(link(40, 0.0)).chain(loads(link(400, 0.0))) {
        let outcome = load.run();
        assert!(outcome.deferred > 0 && outcome.snapshots >= 25, "{load:?}");
        assert_eq!(outcome.without_favourite, 0, "{load:?}");
        // What is overdue has half of the rate.
        let limit = 3 * SECOND / 2 + 2 * load.round();
        assert!(outcome.longest_wait < limit, "{load:?}: {}", outcome.longest_wait);
    }
}

#[test]
fn nothing_starves_under_loss() {
    for load in loads(link(150, 0.1)) {
        let outcome = load.run();
        // Each loss of an entity's record costs it another turn.
        let limit = 4 * (SECOND + load.round());
        assert!(outcome.deferred > 0 && outcome.longest_wait < limit, "{load:?}: {}", outcome.longest_wait);
    }
}
