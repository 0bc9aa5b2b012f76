//! An engine's own loop: its tick numbers and rate, its own interpolation, and the server's totals.

use crate::game::{BODY, Body, CRATE, Dice, Input, MS, Plain, SECOND};
use crate::net::{Net, link, rough};
use crate::recorded::Scratch;
use snapwire::*;
use std::collections::BTreeMap;

const SPEED: f32 = 100.0;

/// An engine that numbers its ticks, and moves one crate at an even speed.
struct Engine {
    net: Net,
    tick: u64,
    next_tick_at: Micros,
    last_drawn: Option<f32>,
    commands: u64,
    late_commands: u64,
}

impl Engine {
    fn new(first_tick: u64, hold_commands: bool) -> Self {
        let mut net = Net::new(|config| {
            config.hold_commands = hold_commands;
            config.history = 10 * SECOND;
        });
        net.join_with(link(80, 0.0), |config| config.snapshot_events = true);
        net.server.set_tick(first_tick).unwrap();
        Self { tick: first_tick, next_tick_at: net.now, last_drawn: None, commands: 0, late_commands: 0, net }
    }

    /// Commits the ticks that `commits` picks. Returns the least and the greatest step of a frame, in strides.
    fn play(&mut self, duration: Micros, mut commits: impl FnMut(u64) -> bool) -> [f32; 2] {
        let net = &mut self.net;
        let mut strides = [f32::MAX, f32::MIN];
        for _ in 0..duration / MS {
            net.step(MS);
            if net.now >= self.next_tick_at {
                for (_, command, _) in net.take_commands() {
                    self.commands += 1;
                    self.late_commands += u64::from(command.tick != self.tick);
                }
                if commits(self.tick) {
                    let body =
                        Body { value: self.tick as u32, ..Body::at(SPEED * self.next_tick_at as f32 / 1e6) };
                    net.server.set(0, CRATE, body.bytes()).unwrap();
                    net.server.send_effect(Recipients::All, CRATE, body.bytes()).unwrap();
                    net.server.commit(self.next_tick_at).unwrap();
                    assert_eq!(net.server.tick(), self.tick);
                    net.transmit();
                }
                self.tick += 1;
                self.next_tick_at += net.tick_interval;
                net.server.set_tick(self.tick).unwrap();
            }
            let player = &mut net.players[0];
            if net.now % (5 * MS) == 0
                && let Ok(frame) = player.client.frame()
            {
                for _ in 0..frame.commands_due {
                    player.client.command(Input::default().bytes(), None).unwrap();
                }
                let (body, info) = player.drawn(0).unwrap();
                assert!(info.tick <= frame.tick && (info.extrapolated || info.tick as u32 == body.value));
                if let Some(last) = self.last_drawn.replace(body.position[0]) {
                    let step = (body.position[0] - last) / (SPEED * 0.005);
                    strides = [strides[0].min(step), strides[1].max(step)];
                }
                if !info.extrapolated {
                    let mut rewound = Body::default();
                    let found = net.server.rewind(0, frame.time, Some(rewound.bytes_mut())).unwrap();
                    assert!(
                        found.tick.abs_diff(frame.tick) <= 1
                            && (rewound.position[0] - body.position[0]).abs() < 0.02
                    );
                }
            }
        }
        strides
    }

    /// Returns how many effects and snapshots were told of, each with the engine's own tick.
    fn check_events(&mut self) -> [usize; 2] {
        let mut counts = [0; 2];
        for (event, data) in self.net.players[0].events.drain(..) {
            match event {
                ClientEvent::Effect { tick, .. } => {
                    assert_eq!(tick as u32, <Body as Plain>::from(&data).value);
                    counts[0] += 1;
                }
                ClientEvent::Snapshot { tick, .. } => {
                    counts[1] += usize::from(tick < self.tick && tick + 2000 > self.tick)
                }
                _ => {}
            }
        }
        counts
    }
}

#[test]
fn an_engine_numbers_its_ticks_and_skips_some() {
    for (first, every, hold_commands) in
        [(1, 2, false), (1_000_000, 3, true), (1 << 33, 1, true), (7, 10, false)]
    {
        let mut engine = Engine::new(first, hold_commands);
        let commits = |tick: u64| (tick - first).is_multiple_of(every);
        engine.play(8 * SECOND, commits);
        engine.check_events();
        engine.late_commands = 0;
        let [least, most] = engine.play(6 * SECOND, commits);
        assert!(least > 0.7 && most < 1.3, "{least} to {most} when every {every}");
        assert!(engine.check_events().iter().all(|count| count.abs_diff(120 / every as usize) <= 2));
        assert!(engine.late_commands == 0 && (!hold_commands || engine.commands > 250));
        assert_eq!(engine.net.players[0].client.stats().datagrams_dropped, 0);
    }
}

#[test]
fn ticks_may_be_skipped_at_random_and_start_again_with_a_level() {
    let mut engine = Engine::new(5000, false);
    let mut dice = Dice(1);
    engine.play(20 * SECOND, |_| dice.one_in(2));
    engine.play(3 * SECOND, |_| false);
    engine.play(3 * SECOND, |_| true);
    assert!(engine.check_events()[0] > 200);
    let server = &mut engine.net.server;
    for refused in [0, engine.tick - 1, engine.tick + 1024] {
        assert_eq!(server.set_tick(refused).unwrap_err().kind(), ErrorKind::Argument);
    }
    server.set_level(&Level::default()).unwrap();
    server.set_tick(1).unwrap();
    engine.tick = 1;
    engine.net.run(SECOND);
    engine.net.players[0].events.clear();
    engine.next_tick_at = engine.net.now;
    engine.play(3 * SECOND, |_| true);
    let player = &engine.net.players[0];
    let status = player.client.status();
    assert!((55..=60).contains(&status.tick) && status.complete_tick == status.tick);
    let mut body = Body::default();
    player.client.entities().unwrap().read_at(0, 50, Some(body.bytes_mut())).unwrap();
    assert_eq!((body.value, player.client.stats().datagrams_dropped), (50, 0));
    assert!(engine.check_events()[1] > 50);
}

#[test]
fn every_last_state_arrives_though_ticks_are_skipped() {
    let mut net = Net::new(|config| config.history = 10 * SECOND);
    net.join_with(rough(0.2), |config| config.snapshot_rate = 5);
    net.ticks(20);
    let mut dice = Dice(3);
    for life in 1..=200 {
        for is_last in [false, true] {
            let tick = net.server.tick() + 1 + u64::from(dice.below(4));
            net.server.set_tick(tick).unwrap();
            net.set(life % 7, Body::valued(if is_last { life } else { 0 }));
            if is_last {
                net.server.finish(life % 7).unwrap();
            }
            net.tick();
        }
    }
    net.ticks(60);
    let destroyed =
        net.players[0].events.iter().filter(|(event, _)| matches!(event, ClientEvent::Destroyed(_)));
    let mut lives: Vec<_> = destroyed.map(|(_, data)| <Body as Plain>::from(data).value).collect();
    lives.sort_unstable();
    assert_eq!(lives, Vec::from_iter(1..=200));
}

#[test]
fn the_tick_rate_changes_during_a_level_and_plays_back_at_its_speed() {
    let file = Scratch::new();
    let mut engine = Engine::new(1, true);
    engine.net.server.start_recording(&file.0).unwrap();
    engine.play(4 * SECOND, |_| true);
    for interval in [10 * MS, 8 * MS, 100 * MS, 20 * MS] {
        engine.net.server.set_tick_rate(1e6 / interval as f64).unwrap();
        engine.net.tick_interval = interval;
        let [least, most] = engine.play(3 * SECOND, |_| true);
        assert!(least >= 0.0 && most < 2.5, "{least} to {most} on the way to {interval}");
        assert_eq!(engine.net.players[0].client.status().tick_interval, interval);
        engine.late_commands = 0;
        engine.commands = 0;
        let [least, most] = engine.play(2 * SECOND, |_| true);
        assert!(least > 0.7 && most < 1.3, "{least} to {most} at {interval}");
        assert!(
            engine.late_commands == 0 && engine.commands.abs_diff((2 * SECOND / interval) as u64) <= 12,
            "{} of {}",
            engine.late_commands,
            engine.commands
        );
    }
    assert_eq!(engine.net.server.set_tick_rate(0.5).unwrap_err().kind(), ErrorKind::Argument);
    engine.net.server.stop_recording().unwrap();

    let mut config = ClientConfig::default();
    config.recording = Some(file.0.clone());
    let mut player = Client::new(&config).unwrap();
    let mut times = Vec::new();
    for now in (0..23 * SECOND).step_by(5000) {
        player.set_clock(now).unwrap();
        while player.poll().unwrap().is_some() {}
        times.extend(player.frame().ok().map(|frame| frame.time - now));
    }
    assert!(times.iter().all(|lead| (lead - times[0]).abs() < 200 * MS));
}

#[test]
fn effects_come_with_their_snapshot_if_asked_and_no_command_is_due_after_the_end() {
    let mut net = Net::new(|config| config.hold_commands = true);
    let id = net.join_with(link(100, 0.0), |config| {
        config.events_on_arrival = true;
        config.snapshot_events = true;
    });
    let send =
        |net: &mut Net| net.server.send_effect(Recipients::All, CRATE, Body::default().bytes()).unwrap();
    net.play(2 * SECOND, send, |_, _| ());
    let events: Vec<_> = net.players[0].events.iter().map(|(event, _)| *event).collect();
    let is_pair = |pair: &&[ClientEvent]| matches!(pair, [ClientEvent::Effect { tick, .. }, ClientEvent::Snapshot { tick: of, .. }] if tick == of);
    assert!(events.windows(2).filter(is_pair).count() > 35);
    net.server.kick(id, "").unwrap();
    net.run(SECOND);
    assert_eq!(net.players[0].client.frame().unwrap().commands_due, 0);
}

#[test]
fn snapshot_events_and_the_list_of_changes_keep_an_engines_own_copy_exact() {
    for (loss, rate, room) in [(0.0, 0, 1000), (0.3, 0, 7), (0.1, 3000, 1000)] {
        let mut net = Net::new(|_| ());
        net.join_with(rough(loss), |config| {
            config.snapshot_events = true;
            config.rate = rate;
        });
        let mut dice = Dice(7);
        let mut worlds = vec![BTreeMap::new()];
        let mut copy = BTreeMap::new();
        let mut counts = [0; 2];
        let mut listed = 0;
        for tick in 1..500 {
            let mut world = worlds[tick - 1].clone();
            for _ in 0..if tick % 100 < 50 { 12 } else { 1 } {
                let entity = dice.below(300) * 37;
                if dice.one_in(4) && world.remove(&entity).is_some() {
                    net.server.remove(entity).unwrap();
                } else {
                    world.insert(entity, Body::valued(dice.below(1 << 30)));
                    net.server.set(entity, CRATE, world[&entity].bytes()).unwrap();
                }
            }
            worlds.push(world);
            net.tick();
            let player = &mut net.players[0];
            for (event, _) in player.events.drain(..) {
                let ClientEvent::Snapshot { tick, deferred, .. } = event else { continue };
                let mut numbers = vec![0; room];
                while let count @ 1.. = player.client.changed(Some(tick), &mut numbers).unwrap().min(room) {
                    listed += count;
                    for &entity in &numbers[..count] {
                        let mut body = Body::default();
                        match player.client.entities().unwrap().read_at(entity, tick, Some(body.bytes_mut()))
                        {
                            Ok(_) => copy.insert(entity, body),
                            Err(_) => copy.remove(&entity),
                        };
                    }
                }
                let mut all = Vec::new();
                player.client.entities().unwrap().for_each_at(tick, |entity| all.push(entity)).unwrap();
                assert!(copy.keys().eq(&all));
                assert!(deferred || copy == worlds[tick as usize], "tick {tick}");
                counts[usize::from(deferred)] += 1;
            }
        }
        assert!(counts[0] > 50 && (counts[1] > 0) == (rate != 0), "{counts:?}");
        assert!(listed < 4000, "{listed}");
    }
}

#[test]
fn totals_sum_the_clients_and_never_fall() {
    let mut net = Net::new(|_| ());
    let ids = [net.join(link(20, 0.0)), net.join(link(200, 0.1))];
    net.server.set(5, BODY, Body::default().bytes()).unwrap();
    net.ticks(100);
    let stats = ids.map(|id| net.server.stats(id).unwrap());
    let mut before = net.server.totals();
    assert_eq!((before.clients, before.entities, before.commits, before.joins), (2, 1, 100, 2));
    assert_eq!(before.bytes_sent, stats[0].bytes_sent + stats[1].bytes_sent);
    assert_eq!((before.snapshots, before.worst_round_trip), (200, stats[1].round_trip));
    net.server.kick(ids[1], "").unwrap();
    for _ in 0..60 {
        net.tick();
        let totals = net.server.totals();
        assert!(
            totals.bytes_sent > before.bytes_sent && totals.datagrams_received >= before.datagrams_received
        );
        before = totals;
    }
    assert_eq!((before.clients, before.joins), (1, 2));
}
