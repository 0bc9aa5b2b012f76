//! Predicting entities that the client does not control.

use crate::game::{Body, CRATE, Dice, Input, MS, Plain, SECOND};
use crate::net::{link, rough};
use crate::yard::{self, FRAME, PLAYER, Setup, Yard};
use snapwire::*;

fn dragged() -> Body {
    Body { kind: 1, ..Body::default() }
}

fn mispredictions(yard: &mut Yard) -> u64 {
    yard.client().stats().mispredictions
}

#[test]
fn a_set_that_follows_the_rules_is_never_replayed() {
    for is_held in [true, false] {
        let mut yard = Yard::new(Setup { is_held, ..Setup::default() });
        for entity in 1..=5 {
            yard.add_crate(entity, dragged());
        }
        yard.predict(&[4, 2, 2, 77]);
        yard.run(3 * SECOND);
        assert_eq!(yard.client().predicted(), [2, 4]);
        let before = mispredictions(&mut yard);
        yard.take_calls();
        let mut dice = Dice(1);
        yard.play(
            3 * SECOND,
            |_| (),
            |yard| {
                yard.input.push[0] = dice.below(20) as i32;
                let player = &yard.net.players[0];
                let (own, _) = player.drawn(PLAYER).unwrap();
                let (dragged, info) = player.drawn(2).unwrap();
                assert!(info.predicted && !info.controlled && !player.drawn(3).unwrap().1.predicted);
                assert!((own.position[0] - dragged.position[0]).abs() < 0.1, "{own:?} {dragged:?}");
            },
        );
        assert_eq!(mispredictions(&mut yard), before);
        let calls = yard.take_calls();
        assert!(calls.len() >= 149 && calls.iter().all(|call| call.first_run && call.bodies.len() == 3));
        assert!(calls.windows(2).all(|pair| pair[1].number == pair[0].number + 1));
        assert!(!is_held || calls.windows(2).all(|pair| pair[1].tick == pair[0].tick + 1));
    }
}

/// Every crate changes in every tick, and its `value` is that tick. Returns the restores that had the whole set.
fn count_consistent_restores(setup: Setup, set_size: u32, others: u32) -> usize {
    let mut yard = Yard::new(setup);
    for entity in 1..=set_size + others {
        yard.add_crate(entity, Body::default());
    }
    // They are spread over the numbers, so that no order by number keeps them together.
    let set: Vec<_> = (1..=set_size).map(|index| index * (set_size + others) / set_size).collect();
    yard.predict(&set);
    let mut dice = Dice(2);
    let mut disturb = |yard: &mut Yard| {
        let tick = yard.net.server.tick() + 1;
        for (_, body) in yard.world.values_mut() {
            body.value = tick as u32;
            body.yaw = dice.below(1 << 24) as f32 / 7.0;
        }
    };
    yard.play(6 * SECOND, &mut disturb, |_| ());
    yard.take_calls();
    yard.play(6 * SECOND, &mut disturb, |_| ());
    let restores: Vec<_> = yard.take_calls().into_iter().filter(|call| call.is_restore).collect();
    for call in &restores {
        assert_eq!(call.bodies.len(), set.len() + 1);
        assert!(call.bodies.iter().all(|(_, body)| u64::from(body.value) == call.tick), "tick {}", call.tick);
    }
    let newest = yard.client().status().tick;
    for entity in 1..=set_size + others {
        let age = newest - yard.net.players[0].latest(entity).unwrap().1.tick;
        assert!(age < 250, "entity {entity} is {age} ticks old");
    }
    restores.len()
}

#[test]
fn the_set_goes_back_to_one_tick_under_loss_and_a_rate_limit() {
    // The set's size, the other entities, the rate, the loss, and the fewest restores in six seconds.
    for (set_size, others, rate, loss, least) in [
        (10, 0, 1_000_000, 0.3, 120),
        (10, 600, 1_000_000, 0.2, 120),
        (10, 300, 20_000, 0.1, 120),
        (10, 30, 3000, 0.05, 40),
        (400, 0, 1_000_000, 0.1, 100),
        (400, 400, 60_000, 0.05, 40),
        (1024, 100, 100_000, 0.02, 25),
    ] {
        let setup = Setup { conditions: rough(loss), rate, ..Setup::default() };
        let restores = count_consistent_restores(setup, set_size, others);
        assert!(restores >= least, "{restores} restores with {set_size} of {others} at {rate} and {loss}");
    }
}

#[test]
fn a_set_too_large_for_the_rate_does_not_stop_the_player() {
    let mut yard = Yard::new(Setup { rate: 4000, ..Setup::default() });
    let set: Vec<_> = (1..=400).collect();
    for &entity in &set {
        yard.add_crate(entity, Body::default());
    }
    yard.predict(&set);
    yard.input.push[0] = 10;
    let mut dice = Dice(3);
    let mut disturb = |yard: &mut Yard| {
        for (_, body) in yard.world.values_mut().skip(1) {
            body.yaw = dice.below(1 << 24) as f32 / 7.0;
        }
    };
    yard.play(10 * SECOND, &mut disturb, |_| ());
    yard.play(3 * SECOND, &mut disturb, |yard| {
        let status = yard.client().status();
        assert!(status.tick - status.rollback_tick < 60, "{status:?}");
        assert!(yard.net.players[0].drawn(PLAYER).unwrap().0.position[0] > yard.world[&PLAYER].1.position[0]);
    });
    assert_eq!(yard.client().predicted().len(), set.len());
}

#[test]
fn only_a_difference_beyond_the_tolerance_causes_a_replay() {
    let mut client_types = yard::types();
    yard::field(&mut client_types[CRATE], "position").tolerance = 0.5;
    yard::field(&mut client_types[CRATE], "yaw").tolerance = 2.0;
    let mut yard = Yard::new(Setup { client_types, ..Setup::default() });
    yard.add_crate(1, Body { yaw: 359.5, ..Body::default() });
    yard.predict(&[1]);
    yard.run(2 * SECOND);
    let mut nudge = |change: fn(&mut Body)| {
        let before = mispredictions(&mut yard);
        change(&mut yard.world.get_mut(&1).unwrap().1);
        yard.run(SECOND);
        mispredictions(&mut yard) - before
    };
    assert_eq!(nudge(|body| body.position[1] += 0.3), 0);
    assert_eq!(nudge(|body| body.yaw = 0.5), 0);
    // Small differences add up, and are then corrected.
    assert_eq!(nudge(|body| body.position[1] += 0.3), 1);
    assert_eq!(nudge(|body| body.value += 1), 1);
    let latest = yard.client().misprediction().unwrap();
    assert_eq!((latest.slot, latest.field.as_str()), (1, "value"));
    let own = yard.client().stats().controlled_mispredictions;
    yard.world.get_mut(&1).unwrap().1.value += 1;
    yard.run(SECOND);
    yard.world.get_mut(&PLAYER).unwrap().1.value += 1;
    yard.run(SECOND);
    assert_eq!(yard.client().stats().controlled_mispredictions, own + 1);
    assert_eq!(yard.net.players[0].drawn(1).unwrap().0, yard.world[&1].1);
}

#[test]
fn an_unpredicted_field_follows_the_server_with_no_replay() {
    let mut client_types = yard::types();
    for declared in &mut client_types {
        yard::field(declared, "value").unpredicted = true;
    }
    let mut yard = Yard::new(Setup { client_types, ..Setup::default() });
    yard.add_crate(1, dragged());
    yard.predict(&[1]);
    yard.input.push[0] = 3;
    yard.run(2 * SECOND);
    let before = mispredictions(&mut yard);
    yard.take_calls();
    let heal = |yard: &mut Yard| {
        for (_, body) in yard.world.values_mut() {
            body.value += 1;
        }
    };
    yard.play(2 * SECOND, heal, |yard| {
        let player = &yard.net.players[0];
        for entity in [PLAYER, 1] {
            assert_eq!(player.drawn(entity).unwrap().0.value, player.latest(entity).unwrap().0.value);
        }
    });
    assert!(yard.net.players[0].drawn(1).unwrap().0.value > 90);
    assert_eq!(mispredictions(&mut yard), before);
    assert!(yard.take_calls().iter().all(|call| call.first_run));
}

#[test]
fn a_radius_takes_what_is_near_and_keeps_it_a_little_further() {
    let mut yard = Yard::new(Setup::default());
    for entity in 1..=40 {
        yard.add_crate(entity, Body::at(entity as f32));
    }
    let mut set = PredictedSet::default();
    set.radius = 4.2;
    set.position = "position";
    set.entities = &[40];
    yard.client().set_predicted(Some(&set)).unwrap();
    yard.run(SECOND);
    assert_eq!(yard.client().predicted(), [1, 2, 3, 4, 40]);
    yard.world.get_mut(&PLAYER).unwrap().1.position[0] = 8.0;
    yard.run(SECOND);
    assert_eq!(yard.client().predicted(), [3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 40]);
    set.types = &[yard::ROCKET];
    yard.client().set_predicted(Some(&set)).unwrap();
    yard.run(SECOND);
    assert_eq!(yard.client().predicted(), [40]);

    set.position = "place";
    let refused = yard.client().set_predicted(Some(&set)).unwrap_err();
    assert!(refused.message().contains("'place'"), "{refused}");
    yard.client().set_predicted(None).unwrap();
    yard.run(SECOND);
    assert!(yard.client().predicted().is_empty());
}

#[test]
fn a_switch_never_jumps_or_goes_back() {
    const SPEED: f32 = 50.0;
    for (round_trip, tick_rate, snapshot_rate, is_held) in [
        (20, 125.0, 0, true),
        (150, 50.0, 0, true),
        (150, 50.0, 10, true),
        (600, 20.0, 0, true),
        (150, 20.0, 0, false),
    ] {
        let conditions = Conditions { jitter: 5 * MS, ..link(round_trip, 0.03) };
        let mut yard = Yard::new(Setup { conditions, tick_rate, snapshot_rate, is_held, ..Setup::default() });
        yard.add_crate(1, Body { velocity: [SPEED, 0.0], ..Body::default() });
        yard.run(4 * SECOND);
        let mut last = yard.net.players[0].drawn(1).unwrap().0.position[0];
        let mut last_time = yard.client().draw_time(1).unwrap();
        let mut frames_predicted = 0;
        // Some switches are turned round before they end.
        for (turn, length) in [3000, 3000, 300, 200, 900, 3000].into_iter().enumerate() {
            yard.predict(if turn % 2 == 0 { &[1] } else { &[] });
            yard.play(
                length * MS,
                |_| (),
                |yard| {
                    let (body, info) = yard.net.players[0].drawn(1).unwrap();
                    let time = yard.client().draw_time(1).unwrap();
                    let strides = (body.position[0] - last) / (SPEED * FRAME as f32 / 1e6);
                    let paces = (time - last_time) as f32 / FRAME as f32;
                    assert!(
                        strides < 3.0 && (!is_held || strides > 0.0),
                        "{strides} strides at {round_trip} ms, turn {turn}"
                    );
                    assert!((-0.5..3.0).contains(&paces), "{paces} at {round_trip} ms, turn {turn}");
                    last = body.position[0];
                    last_time = time;
                    frames_predicted += usize::from(info.predicted);
                },
            );
        }
        assert!(frames_predicted > 400);
    }
}

#[test]
fn replay_stops_at_its_limit_and_goes_on_after_an_outage() {
    let mut yard = Yard::new(Setup { is_held: false, ..Setup::default() });
    let mut set = PredictedSet::default();
    set.max_replay = 40;
    yard.client().set_predicted(Some(&set)).unwrap();
    yard.input.push[0] = 10;
    yard.run(SECOND);
    yard.net.players[0].stalled_until = yard.net.now + 2 * SECOND;
    yard.take_calls();
    yard.run(2 * SECOND);
    assert!(yard.take_calls().len() <= 40);
    yard.run(3 * SECOND);
    let ahead = yard.net.players[0].drawn(PLAYER).unwrap().0.position[0] - yard.world[&PLAYER].1.position[0];
    assert!((0.1..2.0).contains(&ahead), "{ahead}");
}

#[test]
fn an_engine_can_run_the_same_loop_from_plain_data() {
    let mut yard = Yard::new(Setup { conditions: rough(0.1), rate: 20_000, ..Setup::default() });
    yard.client().set_predict(None);
    for entity in 1..=300 {
        yard.add_crate(entity, dragged());
    }
    yard.predict(&[150, 299]);
    let mut dice = Dice(4);
    let mut predictions = Vec::new();
    let mut truths = std::collections::HashMap::new();
    yard.run(4 * SECOND);
    yard.play(
        4 * SECOND,
        |yard| _ = truths.insert(yard.net.server.tick() + 1, yard.world[&299].1),
        |yard| {
            yard.input.push[0] = dice.below(1000) as i32;
            let client = yard.client();
            let status = client.status();
            assert_eq!(client.predicted(), [150, 299]);
            let mut body = Body::default();
            client.entities().unwrap().read_at(299, status.rollback_tick, Some(body.bytes_mut())).unwrap();
            let mut bodies = [(CRATE, body)];
            for number in status.rollback_command + 1..status.next_command {
                let mut input = Input::default();
                let duration = client.pending_command(number, input.bytes_mut()).unwrap();
                yard::step_world(&mut bodies, &input, duration);
            }
            predictions.push((client.pending_tick(status.next_command - 1).unwrap(), bodies[0].1));
        },
    );
    // A command that loss has made late is the only cause of a miss.
    let right = predictions.iter().filter(|(tick, body)| truths.get(tick) == Some(body)).count();
    assert!(right * 2 > predictions.len(), "{right} of {}", predictions.len());
    assert!(yard.take_calls().iter().all(|call| call.is_restore));
}

#[test]
fn the_set_outlasts_a_level() {
    let mut yard = Yard::new(Setup::default());
    yard.add_crate(1, dragged());
    yard.predict(&[1]);
    yard.run(SECOND);
    yard.net.server.set_level(&Level::default()).unwrap();
    yard.net.run(SECOND);
    assert!(yard.client().predicted().is_empty());
    yard.run(SECOND);
    assert_eq!(yard.client().predicted(), [1]);
    assert!(yard.net.players[0].drawn(1).unwrap().1.predicted);
}
