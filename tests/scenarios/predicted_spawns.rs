//! Entities that a client makes ahead of the server.

use crate::game::{Body, CRATE, Dice, MS, Plain, SECOND};
use crate::net::{link, rough};
use crate::yard::{FRAME, ROCKET, ROCKET_SPEED, Setup, Yard};
use snapwire::*;
use std::collections::{BTreeMap, BTreeSet};

/// An engine's own list of rockets, kept from the events alone.
#[derive(Default)]
struct Ledger {
    live: BTreeSet<u32>,
    spawned_locally: usize,
    spawned_by_server: usize,
    confirmed: usize,
    refused: usize,
}

impl Ledger {
    fn update(&mut self, yard: &mut Yard) {
        let mut events: Vec<_> = yard.net.players[0].events.drain(..).map(|(event, _)| event).collect();
        events.extend(std::iter::from_fn(|| yard.client().poll().unwrap()));
        for event in events {
            match event {
                ClientEvent::Spawn(change) if change.type_index == ROCKET => {
                    assert!(self.live.insert(change.slot));
                    self.spawned_locally += usize::from(change.slot >= FIRST_LOCAL_ENTITY);
                    self.spawned_by_server += usize::from(change.slot < FIRST_LOCAL_ENTITY);
                }
                ClientEvent::SpawnConfirmed { change, local, .. } => {
                    assert!(self.live.remove(&local) && self.live.insert(change.slot));
                    self.confirmed += 1;
                }
                ClientEvent::SpawnRefused(change) => {
                    assert!(self.live.remove(&change.slot));
                    self.refused += 1;
                }
                ClientEvent::Destroyed(change) => assert!(self.live.remove(&change.slot)),
                _ => {}
            }
        }
    }
}

/// Fires for six seconds and checks every frame. Returns the events, the shots and the largest step in strides.
fn fire(setup: Setup, life: Micros, seed: u64) -> (Ledger, usize, f32) {
    let mut yard = Yard::new(setup);
    yard.rocket_life = life;
    yard.predict(&[]);
    yard.run(3 * SECOND);
    let mut ledger = Ledger::default();
    let mut dice = Dice(seed);
    let mut shots = 0;
    let mut last = BTreeMap::new();
    let mut ended = BTreeSet::new();
    let mut worst = 0.0f32;
    let stop_at = yard.net.now + 6 * SECOND;
    yard.play(
        10 * SECOND + life,
        |_| (),
        |yard| {
            ledger.update(yard);
            let rockets = yard.drawn(ROCKET);
            let now: BTreeMap<_, _> =
                rockets.iter().map(|(_, body)| (body.value, body.position[0])).collect();
            assert_eq!(now.len(), rockets.len(), "a duplicate among {rockets:?}");
            assert!(rockets.iter().all(|(entity, _)| ledger.live.contains(entity)), "{rockets:?}");
            assert!(now.keys().all(|shot| !ended.contains(shot)), "one has come back: {rockets:?}");
            ended.extend(last.keys().copied().filter(|shot| !now.contains_key(shot)));
            for (shot, position) in &now {
                let step = last.get(shot).map_or(0.0, |before: &f32| position - before);
                worst = worst.max(step.abs() / (ROCKET_SPEED * FRAME as f32 / 1e6));
            }
            last = now;
            let is_in_burst = yard.net.now < stop_at && yard.net.now / (200 * MS) % 2 == 0;
            let has_last_left = ledger.spawned_locally == shots
                && last.get(&(shots as u32)).is_none_or(|&flown| flown > 12.0);
            if is_in_burst && has_last_left && dice.one_in(2) {
                shots += 1;
                yard.input.serial = shots as u32;
            }
        },
    );
    assert!(ledger.live.is_empty() && last.is_empty());
    (ledger, shots, worst)
}

#[test]
fn the_servers_entity_takes_a_spawn_over_with_no_duplicate_and_no_jump() {
    for (conditions, is_held, snapshot_rate, events_on_arrival, life) in [
        (link(0, 0.0), true, 0, false, SECOND),
        (link(150, 0.0), false, 0, false, SECOND),
        (rough(0.1), true, 0, false, SECOND),
        (rough(0.1), false, 0, true, SECOND),
        (rough(0.05), true, 10, false, 2 * SECOND),
        (link(500, 0.05), true, 0, false, 100 * MS),
        (link(150, 0.05), true, 0, false, 12 * SECOND),
    ] {
        for seed in 1..=3 {
            let conditions = Conditions { seed, ..conditions };
            let setup = Setup { conditions, is_held, snapshot_rate, events_on_arrival, ..Setup::default() };
            let (ledger, shots, worst) = fire(setup, life, seed);
            let case = format!("{conditions:?}, held {is_held}, life {life}");
            assert!(shots > 8, "{shots} shots: {case}");
            let counts = [ledger.spawned_locally, ledger.confirmed, ledger.refused, ledger.spawned_by_server];
            assert_eq!(counts, [shots, shots, 0, 0], "{case}");
            assert!(worst < 3.0, "{worst} strides: {case}");
        }
    }
}

#[test]
fn a_spawn_shows_at_once_and_goes_if_the_server_makes_none() {
    for is_held in [true, false] {
        let mut yard = Yard::new(Setup { conditions: link(200, 0.0), is_held, ..Setup::default() });
        yard.allows_fire = false;
        yard.run(2 * SECOND);
        let mut ledger = Ledger::default();
        yard.input.serial = 1;
        yard.run(30 * MS);
        ledger.update(&mut yard);
        assert_eq!(yard.drawn(ROCKET)[0].0, FIRST_LOCAL_ENTITY);
        assert!(yard.client().read(FIRST_LOCAL_ENTITY, None).unwrap().predicted);
        yard.run(400 * MS);
        ledger.update(&mut yard);
        assert_eq!((ledger.spawned_locally, ledger.refused), (1, 1));
        assert!(yard.drawn(ROCKET).is_empty());
        assert_eq!(yard.client().read(FIRST_LOCAL_ENTITY, None).unwrap_err().kind(), ErrorKind::NotFound);
    }
}

#[test]
fn switching_prediction_off_refuses_what_is_open() {
    let mut yard = Yard::new(Setup { conditions: link(300, 0.0), ..Setup::default() });
    yard.run(2 * SECOND);
    yard.input.serial = 1;
    yard.run(50 * MS);
    yard.client().set_predict(None);
    let mut ledger = Ledger::default();
    yard.play(SECOND, |_| (), |yard| ledger.update(yard));
    assert_eq!([ledger.spawned_locally, ledger.refused, ledger.spawned_by_server], [1, 1, 1]);
}

#[test]
fn a_bad_spawn_is_refused_by_its_cause_and_a_failed_step_spawns_nothing() {
    let mut yard = Yard::new(Setup { is_held: false, ..Setup::default() });
    yard.run(SECOND);
    yard.client().set_predict(Some(Box::new(|step| {
        if !step.first_run {
            return Ok(());
        }
        let mut spawn =
            |type_index, value| step.spawn(type_index, Body::valued(value).bytes()).map_err(|it| it.kind());
        assert_eq!(spawn(CRATE, 0), Err(ErrorKind::Schema));
        assert_eq!(spawn(9, 0), Err(ErrorKind::Argument));
        for value in 0..256 {
            assert_eq!(spawn(ROCKET, value), Ok(FIRST_LOCAL_ENTITY + value));
        }
        assert_eq!(spawn(ROCKET, 7), Err(ErrorKind::Value));
        assert_eq!(spawn(ROCKET, 256), Err(ErrorKind::Limit));
        Err(5)
    })));
    let next = yard.client().status().next_command;
    let input = yard.input;
    assert_eq!(yard.client().command(input.bytes(), None).unwrap_err().kind(), ErrorKind::Hook);
    assert_eq!(yard.client().status().next_command, next);
    assert!(yard.drawn(ROCKET).is_empty());
    assert_eq!(yard.client().poll().unwrap(), None);
}
