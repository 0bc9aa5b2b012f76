//! When entities begin and end at a client, whatever share of the ticks it is sent.

use std::ops::Range;

use crate::game::*;
use crate::net::*;
use crate::recorded::{Scratch, Viewer};
use snapwire::*;

/// Ticks and snapshots a second; 0 snapshots is one for each tick.
const RATES: [(u32, u32); 6] = [(20, 0), (20, 7), (60, 20), (60, 10), (125, 30), (30, 4)];
/// In units a second.
const SPEED: f32 = 100.0;

#[derive(Clone, Debug)]
struct Life {
    entity: u32,
    /// From the tick of its spawn to that of its removal.
    ticks: Range<u64>,
    serial: u32,
}

impl Life {
    /// Lives of 1 to `longest` ticks within `ticks`, which follow each other closely on a few numbers.
    fn plan(ticks: Range<u64>, longest: u32, seed: u64) -> Vec<Self> {
        let mut dice = Dice(seed);
        let mut lives = Vec::new();
        for entity in [1000, 1001, 1063, 9000] {
            let mut born = ticks.start;
            while born + u64::from(longest) < ticks.end {
                let most = if dice.one_in(3) { 3 } else { longest };
                let removed = born + 1 + u64::from(dice.below(most));
                lives.push(Self { entity, ticks: born..removed, serial: lives.len() as u32 });
                born = removed + u64::from(dice.below(4).pow(2));
            }
        }
        lives
    }

    fn state(&self, tick: u64, tick_interval: Micros) -> Body {
        let seconds = (tick - self.ticks.start) as f32 * tick_interval as f32 / 1e6;
        Body { velocity: [SPEED, 0.0], value: self.serial, secret: 7, ..Body::at(SPEED * seconds) }
    }

    fn last_state(&self, tick_interval: Micros) -> Body {
        self.state(self.ticks.end - 1, tick_interval)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Remove,
    Finish,
}

/// Sets the next tick, and returns the entities that are born in it.
fn advance(net: &mut Net, lives: &[Life], ending: Ending) -> Vec<u32> {
    let tick = net.server.tick() + 1;
    for life in lives.iter().filter(|life| ending == Ending::Remove && life.ticks.end == tick) {
        net.server.remove(life.entity).unwrap();
    }
    for life in lives.iter().filter(|life| life.ticks.contains(&tick)) {
        net.set(life.entity, life.state(tick, net.tick_interval));
        if ending == Ending::Finish && life.ticks.end == tick + 1 {
            net.server.finish(life.entity).unwrap();
        }
    }
    lives.iter().filter(|life| life.ticks.start == tick).map(|life| life.entity).collect()
}

/// The ticks from each spawn to its removal, by entity.
fn told_lives(events: &[(ClientEvent, Vec<u8>)]) -> Vec<(u32, Range<u64>)> {
    let mut lives: Vec<(u32, Range<u64>)> = Vec::new();
    for (event, _) in events {
        match event {
            ClientEvent::Spawn(it) => lives.push((it.slot, it.tick..u64::MAX)),
            ClientEvent::Destroyed(it) => {
                let (_, ticks) = lives.iter_mut().rfind(|(entity, _)| *entity == it.slot).unwrap();
                assert_eq!(ticks.end, u64::MAX, "{it:?} was destroyed twice");
                ticks.end = it.tick;
            }
            ClientEvent::OutOfView(_) | ClientEvent::Disconnected(_) => panic!("{event:?}"),
            _ => {}
        }
    }
    lives.sort_by_key(|(entity, _)| *entity);
    lives
}

/// In the order of their serials.
fn last_states(events: &[(ClientEvent, Vec<u8>)]) -> Vec<Body> {
    let finished =
        events.iter().filter(|(event, data)| matches!(event, ClientEvent::Destroyed(_)) && !data.is_empty());
    let mut states: Vec<Body> = finished.map(|(_, data)| Plain::from(data)).collect();
    states.sort_by_key(|state| state.value);
    states
}

#[track_caller]
fn assert_last_states(net: &Net, events: &[(ClientEvent, Vec<u8>)], lives: &[Life], secret: u32, case: &str) {
    let states = last_states(events);
    for life in lives {
        let got: Vec<_> = states.iter().copied().filter(|state| state.value == life.serial).collect();
        assert_eq!(got, [Body { secret, ..life.last_state(net.tick_interval) }], "{case}: {life:?}");
    }
    assert_eq!(states.len(), lives.len(), "{case}");
}

#[test]
fn a_mover_is_drawn_in_its_place_from_its_spawn_tick_to_its_removal_tick() {
    for (tick_rate, snapshot_rate) in RATES {
        for (round_trip, ending) in [(20, Ending::Remove), (400, Ending::Remove), (100, Ending::Finish)] {
            let case = format!("{snapshot_rate} of {tick_rate} ticks, {round_trip} ms");
            let mut net = Net::new(|config| config.tick_rate = tick_rate.into());
            net.join_with(link(round_trip, 0.0), |config| config.snapshot_rate = snapshot_rate);
            let mut smoothing = Smoothing::default();
            smoothing.max_extrapolation = 300 * MS;
            net.players[0].client.set_smoothing(smoothing).unwrap();
            let second = u64::from(tick_rate);
            let lives = Life::plan(3 * second..9 * second, tick_rate, round_trip as u64);
            let mut drawn = 0;
            let draw = |net: &mut Net, frame: Frame| {
                for entity in [1000, 1001, 1063, 9000] {
                    let life = lives.iter().find(|it| it.entity == entity && it.ticks.contains(&frame.tick));
                    let body = net.players[0].drawn(entity).map(|(body, _)| body);
                    let serial = body.map(|body| body.value);
                    assert_eq!(serial, life.map(|life| life.serial), "{case}: {life:?} in {frame:?}");
                    let Some((life, body)) = life.zip(body) else { continue };
                    // It stands through its last tick, having no later state to move toward.
                    let x_at =
                        |tick: u64| life.state(tick.min(life.ticks.end - 1), net.tick_interval).position[0];
                    let x =
                        x_at(frame.tick) + frame.fraction as f32 * (x_at(frame.tick + 1) - x_at(frame.tick));
                    assert!(
                        (body.position[0] - x).abs() < 0.1,
                        "{case}: {life:?} in {frame:?}: {body:?}, not {x}"
                    );
                    drawn += 1;
                }
            };
            net.play(11 * SECOND, |net| _ = advance(net, &lives, ending), draw);
            assert!(drawn > 1000, "{case}");
            let planned: Vec<_> = lives.iter().map(|life| (life.entity, life.ticks.clone())).collect();
            assert_eq!(told_lives(&net.players[0].events), planned, "{case}");
        }
    }
}

#[test]
fn under_loss_no_entity_is_told_of_outside_its_life_and_all_are_gone_at_the_end() {
    for (tick_rate, snapshot_rate) in RATES {
        for conditions in [link(60, 0.1), link(500, 0.2), rough(0.3)] {
            let case = format!("{snapshot_rate} of {tick_rate} ticks, {conditions:?}");
            let mut net = Net::new(|config| config.tick_rate = tick_rate.into());
            net.join_with(conditions, |config| config.snapshot_rate = snapshot_rate);
            let second = u64::from(tick_rate);
            let lives = Life::plan(2 * second..14 * second, 2 * tick_rate, 1);
            for _ in 0..17 * second {
                advance(&mut net, &lives, Ending::Remove);
                net.tick();
            }
            let told = told_lives(&net.players[0].events);
            assert!(told.iter().all(|(_, ticks)| ticks.end != u64::MAX), "{case}");
            let mut true_lives = lives.iter();
            for (entity, ticks) in &told {
                let is_it = |life: &Life| life.entity == *entity && life.ticks.contains(&ticks.start);
                assert!(true_lives.any(is_it), "{case}: {entity} in {ticks:?}");
            }
            for life in lives.iter().filter(|life| life.ticks.end - life.ticks.start > 3 * second / 2) {
                let is_it = |(entity, ticks): &(u32, Range<u64>)| {
                    *entity == life.entity && life.ticks.contains(&ticks.start)
                };
                assert!(told.iter().any(is_it), "{case}: {life:?} never showed");
            }
        }
    }
}

/// Finishes entities beside a `crowd` of movers, for a private viewer, a public one and one that sees none of them.
fn check_last_states(rates: (u32, u32), conditions: Conditions, crowd: u32, rate: u32, draws: bool) {
    let (tick_rate, snapshot_rate) = rates;
    let case = format!("{rates:?}, {crowd} movers at {rate}, draws: {draws}, {conditions:?}");
    let mut net = Net::new(|config| {
        config.tick_rate = tick_rate.into();
        config.history = 4 * SECOND;
        config.datagram_size = 512;
    });
    let views = [View::Private, View::Rules, View::Hidden].map(|view| {
        let id = net.join_with(conditions, |config| {
            config.snapshot_rate = snapshot_rate;
            config.rate = rate;
        });
        (id, view)
    });
    let second = u64::from(tick_rate);
    let lives = Life::plan(2 * second..7 * second, tick_rate, conditions.delay as u64 + u64::from(crowd));
    let mut dice = Dice(1);
    for _ in 0..11 * second {
        for entity in advance(&mut net, &lives, Ending::Finish) {
            for (id, view) in views {
                net.server.set_view(entity, id, view).unwrap();
            }
        }
        for entity in 0..crowd {
            net.set(entity, Body::valued(dice.below(u32::MAX)));
        }
        net.tick();
        for player in net.players.iter_mut().filter(|_| draws) {
            // It fails until the first snapshot.
            _ = player.client.frame();
        }
    }
    assert_last_states(&net, &net.players[0].events, &lives, 7, &case);
    assert_last_states(&net, &net.players[1].events, &lives, 0, &case);
    assert_last_states(&net, &net.players[2].events, &[], 0, &case);
    for player in &net.players {
        let open = told_lives(&player.events).into_iter().filter(|(_, ticks)| ticks.end == u64::MAX);
        assert!(open.map(|(entity, _)| entity).eq(player.slots()), "{case}");
        assert!(player.slots().iter().all(|&entity| entity < crowd), "{case}");
    }
}

#[test]
fn every_viewer_gets_each_last_state_once() {
    for rates in RATES {
        for conditions in [link(20, 0.0), link(600, 0.1), link(60, 0.3), rough(0.2)] {
            check_last_states(rates, conditions, 0, 0, false);
            check_last_states(rates, conditions, 0, 0, true);
        }
    }
}

#[test]
fn last_states_get_through_split_ticks_and_a_short_rate() {
    for rates in [(20, 0), (60, 20), (30, 4)] {
        for conditions in [link(20, 0.0), link(300, 0.1), rough(0.2)] {
            for rate in [0, 6000] {
                check_last_states(rates, conditions, 250, rate, false);
                check_last_states(rates, conditions, 250, rate, true);
            }
        }
    }
}

/// Its unacked last states outgrow a datagram, so they cannot all travel with their successor.
#[test]
fn a_number_that_is_finished_in_every_tick_holds_up_nothing() {
    for (loss, snapshot_rate) in [(0.0, 0), (0.0, 10), (0.05, 0)] {
        for is_controlled in [false, true] {
            let case = format!("loss {loss}, {snapshot_rate} snapshots, controlled: {is_controlled}");
            let mut net = Net::new(|config| config.datagram_size = 512);
            let id = net.join_with(link(1000, loss), |config| config.snapshot_rate = snapshot_rate);
            net.ticks(40);
            let mut dice = Dice(1);
            for serial in 0..200 {
                for entity in 0..100 {
                    net.set(entity, Body { value: serial, ..Body::at(dice.below(1 << 20) as f32) });
                }
                net.set(100, Body { value: serial, ..Body::at(dice.below(1 << 20) as f32) });
                net.server.set_controller(100, Some(id).filter(|_| is_controlled)).unwrap();
                net.server.finish(100).unwrap();
                net.tick();
                let is_fresh =
                    |entity| net.players[0].latest(entity).is_some_and(|(body, _)| body.value + 30 > serial);
                assert!(serial < 30 || (0..100).all(is_fresh), "{case}");
            }
            net.ticks(40);
            let serials: Vec<_> =
                last_states(&net.players[0].events).iter().map(|state| state.value).collect();
            assert_eq!(serials, Vec::from_iter(0..200), "{case}");
        }
    }
}

#[test]
fn recordings_hold_each_last_state() {
    for snapshot_rate in [0, 7] {
        let files = [Scratch::new(), Scratch::new()];
        let mut net = Net::new(|_| ());
        net.join_with(link(60, 0.1), |config| config.snapshot_rate = snapshot_rate);
        net.server.start_recording(&files[0].0).unwrap();
        net.players[0].client.start_recording(&files[1].0).unwrap();
        let lives = Life::plan(40..400, 20, 1);
        net.play(22 * SECOND, |net| _ = advance(net, &lives, Ending::Finish), |_, _| ());
        net.server.stop_recording().unwrap();
        net.players[0].client.stop_recording().unwrap();
        for (file, secret) in files.iter().zip([7, 0]) {
            let mut viewer = Viewer::open(file).unwrap();
            viewer.play_all();
            assert_last_states(&net, &viewer.events, &lives, secret, &format!("{snapshot_rate} snapshots"));
            // After a seek back, those that lie ahead are told again.
            viewer.seek_to(200 * 1024);
            viewer.events.clear();
            viewer.play_all();
            let ahead: Vec<_> = lives.iter().filter(|life| life.ticks.end > 200).cloned().collect();
            assert_last_states(&net, &viewer.events, &ahead, secret, "after a seek");
        }
    }
}

#[test]
fn a_refused_or_repeated_call_around_finish_changes_no_byte() {
    let wire = |misuses: bool| {
        let (mut net, _) = Net::duel(link(40, 0.0));
        net.wire = Some(Vec::new());
        net.set(1, Body::valued(1));
        net.set(2, Body::valued(2));
        net.ticks(5);
        net.server.finish(2).unwrap();
        if misuses {
            let server = &mut net.server;
            let other = Body::valued(9);
            let both = [other.bytes(), other.bytes()].concat();
            let refusal = |result: Result<()>| result.unwrap_err().kind();
            server.finish(2).unwrap();
            assert_eq!(refusal(server.finish(3)), ErrorKind::NotFound);
            assert_eq!(refusal(server.finish(u32::MAX)), ErrorKind::NotFound);
            assert_eq!(refusal(server.set(2, BODY, other.bytes())), ErrorKind::State);
            assert_eq!(refusal(server.set(2, CRATE, other.bytes())), ErrorKind::State);
            assert_eq!(
                refusal(server.set_many(Slots::Range(1, 2), BODY, &both, size_of::<Body>())),
                ErrorKind::State
            );
        }
        net.tick();
        if misuses {
            assert_eq!(net.server.finish(2).unwrap_err().kind(), ErrorKind::NotFound);
        }
        net.ticks(5);
        assert_eq!(last_states(&net.players[0].events), [Body::valued(2)]);
        net.wire.unwrap()
    };
    assert!(wire(true) == wire(false));
}

#[test]
fn removing_a_finished_entity_drops_its_last_state_and_spares_its_successor() {
    let (mut net, _) = Net::duel(link(40, 0.0));
    net.set(1, Body::valued(1));
    net.ticks(5);
    net.server.finish(1).unwrap();
    net.server.remove(1).unwrap();
    net.set(1, Body::valued(2));
    net.ticks(5);
    assert_eq!(told_lives(&net.players[0].events), [(1, 1..6), (1, 6..u64::MAX)]);
    assert_eq!(last_states(&net.players[0].events), []);
}

/// Fires shots that live for `life` commits, each with an effect as it ends. Returns the serials that each of two
/// clients got: one of them sees the even shots, and the other the odd ones.
fn impacts(rates: (u32, u32), round_trip: Micros, life: u32, ending: Ending, gap: u32) -> [Vec<u8>; 2] {
    let mut net = Net::new(|config| config.tick_rate = rates.0.into());
    let ids = [0, 1].map(|_| net.join_with(link(round_trip, 0.0), |config| config.snapshot_rate = rates.1));
    net.ticks(rates.0 as usize);
    for serial in 0..30u8 {
        net.set(5, Body::valued(serial.into()));
        net.server.set_view(5, ids[usize::from(1 - serial % 2)], View::Hidden).unwrap();
        net.ticks(life as usize);
        net.server.send(Recipients::ViewersOf(5), Delivery::Unreliable, &[serial]).unwrap();
        match ending {
            Ending::Remove => net.server.remove(5).unwrap(),
            Ending::Finish => net.server.finish(5).unwrap(),
        }
        net.ticks(gap as usize);
    }
    net.ticks(2 * rates.0 as usize);
    [0, 1].map(|index| {
        let player = &net.players[index];
        assert!(told_lives(&player.events).iter().all(|(_, ticks)| ticks.end != u64::MAX));
        player.messages().concat()
    })
}

#[test]
fn the_effect_of_a_short_lived_entity_reaches_its_viewers_once_and_nobody_else() {
    let expected = [0, 1].map(|first| (first..30).step_by(2).collect::<Vec<u8>>());
    for rates in RATES {
        for life in 0..3 {
            for ending in [Ending::Remove, Ending::Finish] {
                // With a short gap, the number is used again before the next snapshot.
                for (round_trip, gap) in [(20, 11), (400, 11), (20, 1), (20, 2)] {
                    let case = format!("{rates:?}, {round_trip} ms, {life} ticks, then {gap}");
                    assert_eq!(impacts(rates, round_trip, life, ending, gap), expected, "{case}");
                }
            }
        }
    }
}
