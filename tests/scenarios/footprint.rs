//! Memory and bytes follow the live world: not the numbers that it uses, nor what it once held.

use crate::allocation::live_bytes;
use crate::game::*;
use crate::net::*;
use crate::recorded::{Scratch, Viewer};
use snapwire::*;

const MAX_ENTITIES: u32 = 1 << 22;
/// The tables that spare low numbers a hash, whose size is fixed.
const TABLES: i64 = 2 << 20;

/// Gives an entity's number from its serial.
type Numbering = fn(u32) -> u32;

fn bytes_held_by<T>(owner: T) -> i64 {
    let before = live_bytes();
    drop(owner);
    before - live_bytes()
}

/// The bytes of the server, the client, and the playback of each one's recording, after a stream of entities that each
/// live for ten ticks.
fn bytes_after_stream(ticks: u32, conditions: Conditions, snapshot_rate: u32, number: Numbering) -> [i64; 4] {
    const BIRTHS: u32 = 20;
    const LIVE: u32 = 10 * BIRTHS;
    let mut net = Net::new(|config| config.max_entities = MAX_ENTITIES);
    net.grain = 25 * MS;
    let id = net.join_with(conditions, |config| config.snapshot_rate = snapshot_rate);
    let files = [Scratch::new(), Scratch::new()];
    net.server.start_recording(&files[0].0).unwrap();
    net.players[0].client.start_recording(&files[1].0).unwrap();
    let total = ticks * BIRTHS;
    for serial in 0..total {
        if serial >= LIVE {
            net.server.remove(number(serial - LIVE)).unwrap();
        }
        let entity = number(serial);
        net.set(entity, Body::valued(serial));
        // All that can be said of an entity must go with it.
        net.server.set_priority(entity, Some(id).filter(|_| serial % 2 == 0), 2.0).unwrap();
        net.server.set_positions(Slots::Range(entity, 1), |_| [serial as f32 * 100.0, 0.0, 0.0]).unwrap();
        net.server.set_view(entity, id, View::Public).unwrap();
        if serial % BIRTHS == 0 {
            net.server.set_group(entity, 1 + serial).unwrap();
            net.tick();
        }
    }
    net.ticks(60);
    net.server.stop_recording().unwrap();
    let mut player = net.players.remove(0);
    player.client.stop_recording().unwrap();
    assert_eq!(player.slots().len(), LIVE as usize);
    for serial in total - LIVE..total {
        assert_eq!(player.latest(number(serial)).unwrap().0, Body::valued(serial));
    }
    let [world, view] = files.map(|file| {
        let mut viewer = Viewer::open(&file).unwrap();
        let ticks = viewer.status().first_tick + 5..=viewer.last_tick();
        let scene = ticks.step_by(10).filter_map(|tick| viewer.play_to(tick * 1024)).last().unwrap();
        assert_eq!((scene.entities.len(), viewer.status().fault), (LIVE as usize, None));
        bytes_held_by(viewer.client)
    });
    [bytes_held_by(net.server), bytes_held_by(player.client), world, view]
}

#[test]
fn memory_follows_the_live_entities_however_they_are_numbered() {
    let numberings: [(&str, Numbering); 3] = [
        ("a ring", |serial| serial % 65536),
        ("down from the highest", |serial| MAX_ENTITIES - 1 - serial),
        ("scattered", |serial| serial.wrapping_mul(2_654_435_761) % MAX_ENTITIES),
    ];
    for (conditions, snapshot_rate) in [(link(20, 0.0), 0), (link(300, 0.1), 7)] {
        let reused = bytes_after_stream(600, conditions, snapshot_rate, |serial| serial % 1000);
        for (name, number) in numberings {
            let [early, late] =
                [600, 3600].map(|ticks| bytes_after_stream(ticks, conditions, snapshot_rate, number));
            let case = format!("{name}, {conditions:?}: {reused:?}, {early:?}, {late:?}");
            for index in 0..4 {
                assert!(early[index] < 3 * reused[index] + TABLES, "{case}");
                // Less than 16 bytes for each of the 60,000 entities that came between.
                assert!(late[index] - early[index] < 16 * 60_000, "{case}");
            }
        }
    }
}

#[test]
fn one_entity_costs_little_at_any_number_and_no_more_for_each_client() {
    let bytes = |entity: u32, clients: usize| {
        let mut net = Net::new(|config| config.max_entities = MAX_ENTITIES);
        net.set(entity, Body::valued(1));
        for _ in 0..clients {
            let id = net.join(link(20, 0.0));
            net.server.set_controller(entity, Some(id)).unwrap();
            net.server.set_view(entity, id, View::Private).unwrap();
            net.server.set_visible(id, &[entity]).unwrap();
            net.ticks(5);
        }
        assert!(net.players.iter().all(|player| player.slots() == [entity]));
        [bytes_held_by(net.server), bytes_held_by(net.players.remove(0).client)]
    };
    let [server, client] = bytes(0, 1);
    let crowded = bytes(0, 9)[0] - server;
    for entity in [65_535, 65_536, 1 << 20, MAX_ENTITIES - 1] {
        let [high_server, high_client] = bytes(entity, 1);
        assert!(high_server - server < TABLES, "{entity}: {high_server} against {server}");
        assert!(high_client - client < TABLES, "{entity}: {high_client} against {client}");
        let high_crowded = bytes(entity, 9)[0] - high_server;
        assert!(high_crowded - crowded < 8 * 1024, "{entity}: {high_crowded} against {crowded}");
    }
}

/// Moves a client's view twice round a world, of which a part changes out of its sight. Returns the client's bytes.
fn tour(entities: u32, conditions: Conditions, history: Micros, snapshot_rate: u32) -> i64 {
    const IN_VIEW: u32 = 150;
    const STEP: u32 = 25;
    let case = format!("{entities} entities, history {history}, {snapshot_rate} snapshots, {conditions:?}");
    let mut net = Net::new(|config| config.history = history);
    net.grain = 10 * MS;
    let id = net.join_with(conditions, |config| config.snapshot_rate = snapshot_rate);
    // The handshake's repeats are dropped too.
    net.run(3 * SECOND);
    let dropped = net.players[0].client.stats().datagrams_dropped;
    let file = Scratch::new();
    net.players[0].client.start_recording(&file.0).unwrap();
    let mut dice = Dice(1);
    let mut world: Vec<_> = (0..entities).map(|entity| Body::at(entity as f32 * 1.37)).collect();
    for (entity, &body) in (0..).zip(&world) {
        net.set(entity, body);
    }
    for stop in 0..2 * entities / STEP {
        let mut view: Vec<_> = (0..IN_VIEW).map(|index| (stop * STEP + index) % entities).collect();
        view.sort_unstable();
        net.server.set_visible(id, &view).unwrap();
        for _ in 0..10 {
            let entity = (stop * STEP + entities / 2 + dice.below(STEP)) % entities;
            world[entity as usize].value = dice.below(1000);
            net.set(entity, world[entity as usize]);
        }
        net.tick();
        let player = &net.players[0];
        for entity in player.slots() {
            assert_eq!(player.latest(entity).unwrap().0, world[entity as usize], "{case}: {entity}");
        }
        if stop % 100 == 99 {
            let limit = net.server.tick() + 60;
            while net.players[0].slots() != view {
                assert!(net.server.tick() < limit, "{case}: the view is not whole at stop {stop}");
                net.tick();
            }
        }
    }
    let mut player = net.players.remove(0);
    player.client.stop_recording().unwrap();
    // A keyframe must hold every baseline that is not forgotten.
    let mut viewer = Viewer::open(&file).unwrap();
    let ticks = viewer.status().first_tick + 20..viewer.last_tick() - 40;
    for tick in ticks.rev().step_by(90) {
        viewer.seek_to(tick * 1024);
        assert!(viewer.play_to((tick + 40) * 1024).is_some(), "{case}");
        assert_eq!(viewer.status().fault, None, "{case}");
    }
    assert!(!player.events.iter().any(|(event, _)| matches!(event, ClientEvent::Destroyed(_))), "{case}");
    // These links neither repeat nor reorder, so a drop means a baseline that the client had forgotten.
    assert_eq!(player.client.stats().datagrams_dropped, dropped, "{case}");
    bytes_held_by(player.client)
}

#[test]
fn entities_that_left_the_view_are_forgotten_and_return_exact() {
    for (conditions, history, snapshot_rate) in [
        (link(20, 0.0), 2 * SECOND, 0),
        (link(100, 0.3), 400 * MS, 0),
        (link(600, 0.1), 200 * MS, 0),
        (link(200, 0.1), SECOND, 7),
    ] {
        // The smallest world returns about when it is being forgotten.
        let [_, small, large] =
            [2100, 4000, 16_000].map(|count| tour(count, conditions, history, snapshot_rate));
        assert!(large - small < 16 * 12_000, "{conditions:?}: {small} bytes, and then {large}");
    }
}

#[test]
fn a_world_at_rest_costs_only_headers_at_round_trips_beyond_the_history() {
    for (tick_rate, snapshot_rate) in [(20, 0), (60, 20), (250, 0)] {
        for (history, round_trip) in [(200 * MS, 300), (200 * MS, 1200), (SECOND, 1500), (2 * SECOND, 300)] {
            for loss in [0.0, 0.1] {
                let case =
                    format!("{snapshot_rate} of {tick_rate} ticks, {history}, {round_trip} ms, {loss}");
                let mut net = Net::new(|config| {
                    config.tick_rate = tick_rate as f64;
                    config.history = history;
                });
                let id = net.join_with(link(round_trip, loss), |config| config.snapshot_rate = snapshot_rate);
                // The second round changes every entity, when its baseline is older than the history.
                for value in [1, 2] {
                    let state = |entity: u32| Body { value, ..Body::at(entity as f32 * 1.37) };
                    for entity in 0..400 {
                        net.set(entity, state(entity));
                    }
                    net.ticks(10 * tick_rate);
                    let player = &net.players[0];
                    let is_exact =
                        |entity| player.latest(entity).is_some_and(|(body, _)| body == state(entity));
                    assert!((0..400).all(is_exact), "{case}");
                    let before = net.server.stats(id).unwrap();
                    net.ticks(2 * tick_rate);
                    let after = net.server.stats(id).unwrap();
                    let snapshots = after.snapshots - before.snapshots;
                    let bytes = after.snapshot_bytes - before.snapshot_bytes;
                    assert!(
                        snapshots >= 20 && bytes <= 12 * snapshots,
                        "{case}: {bytes} bytes in {snapshots}"
                    );
                }
            }
        }
    }
}
