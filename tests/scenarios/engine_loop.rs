//! An engine's own loop: its tick numbers and rate, immediate mode, its own interpolation, and a local client.

use crate::game::{self, BODY, Body, CRATE, Dice, Input, MS, Plain, SECOND};
use crate::net::{Net, TICK, link, rough, server_config};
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
    player.client.entities().unwrap().at(0, 50, Some(body.bytes_mut())).unwrap();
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

/// Records the world and a client's view while ticks are skipped. Returns the ticks that were committed.
fn record_with_gaps(files: &[Scratch; 2], dice: &mut Dice, longest_gap: u32) -> Vec<u64> {
    let mut net = Net::new(|config| config.timeout = 600 * SECOND);
    net.join_with(link(0, 0.0), |config| config.timeout = 600 * SECOND);
    net.grain = TICK;
    net.server.start_recording(&files[0].0).unwrap();
    net.players[0].client.start_recording(&files[1].0).unwrap();
    let mut ticks = vec![5000];
    while ticks.len() <= 300 {
        let tick = *ticks.last().unwrap();
        net.server.set_tick(tick).unwrap();
        for entity in 0..30 {
            net.set(entity, gap_body(entity, tick));
        }
        net.tick();
        let skipped = if dice.one_in(20) { dice.edgy(1, longest_gap.into()) } else { 0 };
        net.game_time += skipped as Micros * TICK;
        net.run(skipped as Micros * TICK);
        ticks.push(tick + 1 + skipped);
    }
    net.server.stop_recording().unwrap();
    net.players[0].client.stop_recording().unwrap();
    ticks.pop();
    ticks
}

fn gap_body(entity: u32, tick: u64) -> Body {
    Body {
        value: (tick as u32 ^ entity).wrapping_mul(0x9e37_79b9),
        ..Body::at((tick + u64::from(entity)) as f32)
    }
}

#[test]
fn recordings_play_and_seek_across_skipped_ticks() {
    let mut dice = Dice(4);
    for longest_gap in [1, 20, 1023] {
        let files = [Scratch::new(), Scratch::new()];
        let ticks = record_with_gaps(&files, &mut dice, longest_gap);
        for file in &files {
            let mut config = local_config();
            config.recording = Some(file.0.clone());
            let mut player = Client::new(&config).unwrap();
            let check = |player: &mut Client| {
                while player.poll().unwrap().is_some() {}
                let mut body = Body::default();
                let info = player.entities().unwrap().latest(7, Some(body.bytes_mut())).unwrap();
                assert_eq!(body, gap_body(7, info.tick));
                info.tick
            };
            let mut played = Vec::new();
            while let Some(arrival) = player.step().unwrap() {
                if arrival.tick != 0 {
                    assert_eq!(check(&mut player), arrival.tick);
                    assert_eq!(arrival.tick - arrival.elapsed_ticks, player.playback().unwrap().first_tick);
                    played.push(arrival.tick);
                }
            }
            played.dedup();
            assert_eq!(played, ticks, "gaps of up to {longest_gap}");
            let duration = player.playback().unwrap().duration;
            for _ in 0..30 {
                player.seek(duration * Micros::from(1 + dice.below(100)) / 100).unwrap();
                check(&mut player);
            }
            assert_eq!(player.playback().unwrap().fault, None);
        }
    }
}

#[test]
fn a_tick_lies_where_the_engines_numbers_and_rate_put_it() {
    let file = Scratch::new();
    let mut net = Net::new(|config| config.tick_rate = 50.0);
    net.server.set_tick(1_000_001).unwrap();
    net.server.set_tick_rate(10.0).unwrap();
    net.tick_interval = 100 * MS;
    net.ticks(10);
    net.server.start_recording(&file.0).unwrap();
    net.ticks(200);
    net.server.stop_recording().unwrap();

    let mut config = local_config();
    config.recording = Some(file.0.clone());
    let mut player = Client::new(&config).unwrap();
    player.set_clock(0).unwrap();
    let Playback { first_tick, tick_interval, duration, .. } = *player.playback().unwrap();
    assert_eq!((first_tick, tick_interval, duration), (1_000_010, 100 * MS, 20 * SECOND));
    player.seek(90 * tick_interval).unwrap();
    assert_eq!(player.frame().unwrap().tick, 1_000_100);
}

#[test]
fn playback_at_any_speed_gives_a_levels_messages_and_effects_before_the_next_level() {
    let file = Scratch::new();
    let mut net = Net::new(|_| ());
    net.ticks(1);
    net.server.start_recording(&file.0).unwrap();
    for level in 0..4 {
        net.server.set_level(&Level { name: level.to_string(), ..Level::default() }).unwrap();
        for _ in 0..30 {
            net.server.send(Recipients::All, Delivery::Reliable, level.to_string().as_bytes()).unwrap();
            net.server.send_effect(Recipients::All, CRATE, Body::valued(level).bytes()).unwrap();
            net.tick();
        }
    }
    net.server.stop_recording().unwrap();

    for speed in [1.0, 16.0, 1000.0] {
        let mut config = local_config();
        config.recording = Some(file.0.clone());
        let mut player = Client::new(&config).unwrap();
        player.set_speed(speed).unwrap();
        let mut level = Vec::new();
        let mut counts = [0; 3];
        for now in (0..8 * SECOND).step_by(16_000) {
            player.set_clock(now).unwrap();
            while let Some(event) = player.poll().unwrap() {
                match event {
                    ClientEvent::Level => level = player.event_data().to_vec(),
                    ClientEvent::Message { .. } => {
                        assert_eq!(player.event_data(), level, "at speed {speed}");
                        counts[0] += 1;
                    }
                    ClientEvent::Effect { .. } => counts[1] += 1,
                    ClientEvent::PlaybackEnded => counts[2] += 1,
                    _ => {}
                }
            }
            _ = player.frame();
        }
        assert_eq!(counts, [120, 120, 1], "at speed {speed}");
    }
}

#[test]
fn immediate_mode_removes_what_a_tick_leaves_out() {
    let mut net = Net::new(|config| config.immediate = true);
    let id = net.join(link(0, 0.0));
    let mut dice = Dice(1);
    for _ in 0..200 {
        let entities: Vec<_> = (0..100).filter(|entity| entity % 10 == 0 || !dice.one_in(4)).collect();
        for &entity in &entities {
            net.set(entity, Body::at(1.0));
        }
        let has_own = dice.one_in(2);
        if has_own {
            net.server.set_for(0, id, Some(Body::at(2.0).bytes())).unwrap();
        }
        net.tick();
        assert_eq!(net.players[0].slots(), entities);
        assert_eq!(net.players[0].latest(0).unwrap().0, Body::at(if has_own { 2.0 } else { 1.0 }));
    }
    assert_eq!(net.players[0].latest(10).unwrap().1.tick, 1);
    net.server.finish(10).unwrap();
    net.tick();
    assert_eq!(net.players[0].slots(), [10]);
    net.tick();
    assert_eq!(net.server.totals().entities, 0);
}

#[test]
fn each_client_sees_exactly_what_was_submitted_for_it() {
    let mut net = Net::new(|config| config.immediate = true);
    let ids = [(); 3].map(|()| net.join(link(0, 0.0)));
    let mut dice = Dice(2);
    for _ in 0..300 {
        let mut expected = [(); 3].map(|()| Vec::new());
        for client in [0, 1, 2].map(|turn| (turn + net.server.tick() as usize / 7) % 3) {
            for entity in (0..20).filter(|&entity| client != 2 || entity < 10) {
                let body = Body::valued(dice.below(4) / 3);
                if !dice.one_in(5) {
                    net.server.submit(entity, ids[client], CRATE, body.bytes()).unwrap();
                    expected[client].push((entity, body));
                }
            }
        }
        net.server.set(20, CRATE, Body::default().bytes()).unwrap();
        net.tick();
        for (player, mut expected) in net.players.iter().zip(expected) {
            expected.push((20, Body::default()));
            let seen = player.slots().into_iter().map(|entity| (entity, player.latest(entity).unwrap().0));
            assert_eq!(Vec::from_iter(seen), expected);
        }
    }
    let state = Body::default();
    net.server.submit(0, ids[0], CRATE, state.bytes()).unwrap();
    assert_eq!(net.server.submit(0, ids[1], BODY, state.bytes()).unwrap_err().kind(), ErrorKind::Argument);
    let (mut net, id) = Net::duel(link(0, 0.0));
    assert_eq!(net.server.submit(0, id, CRATE, state.bytes()).unwrap_err().kind(), ErrorKind::State);
}

#[test]
fn an_entity_that_is_no_longer_submitted_is_hidden_until_it_is_given_an_audience() {
    let mut net = Net::new(|config| config.immediate = true);
    let ids = [(); 2].map(|()| net.join(link(0, 0.0)));
    let mut viewers = |submits: bool, audience: Option<Audience<'_>>| {
        net.set(1, Body::default());
        if let Some(audience) = audience {
            net.server.set_audience(1, audience).unwrap();
        }
        if submits {
            net.server.submit(1, ids[0], BODY, Body::default().bytes()).unwrap();
        }
        net.tick();
        [0, 1].map(|index| net.players[index].slots() == [1])
    };
    assert_eq!(viewers(true, None), [true, false]);
    assert_eq!(viewers(false, None), [false, false]);
    assert_eq!(viewers(false, None), [false, false]);
    assert_eq!(viewers(true, Some(Audience::Except(&[]))), [true, false]);
    assert_eq!(viewers(false, Some(Audience::Only(&ids[1..]))), [false, true]);
    assert_eq!(viewers(false, None), [false, true]);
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
                let ClientEvent::Snapshot { tick, is_deferred, .. } = event else { continue };
                let mut numbers = vec![0; room];
                while let count @ 1.. = player.client.changed(tick, &mut numbers).unwrap().min(room) {
                    listed += count;
                    for &entity in &numbers[..count] {
                        let mut body = Body::default();
                        match player.client.entities().unwrap().at(entity, tick, Some(body.bytes_mut())) {
                            Ok(_) => copy.insert(entity, body),
                            Err(_) => copy.remove(&entity),
                        };
                    }
                }
                let mut all = Vec::new();
                player.client.entities().unwrap().for_each_at(tick, |entity| all.push(entity)).unwrap();
                assert!(copy.keys().eq(&all));
                assert!(is_deferred || copy == worlds[tick as usize], "tick {tick}");
                counts[usize::from(is_deferred)] += 1;
            }
        }
        assert!(counts[0] > 50 && (counts[1] > 0) == (rate != 0), "{counts:?}");
        assert!(listed < 4000, "{listed}");
    }
}

fn local_config() -> ClientConfig {
    let mut config = ClientConfig::default();
    config.types = game::types();
    config.command = Some(game::command_type());
    config
}

#[test]
fn a_local_client_joins_an_encrypted_server_and_draws_within_a_tick() {
    for (tick_rate, frame_length) in [(20.0, MS), (50.0, 20 * MS), (125.0, 4 * MS), (20.0, 7 * MS)] {
        let mut net = Net::new(|config| {
            config.plaintext = false;
            config.seed = None;
            config.tick_rate = tick_rate;
            config.rate = 2000;
        });
        net.join(link(50, 0.0));
        let mut local = net.server.connect_local(&local_config()).unwrap();
        let mut frames = 0;
        let mut next_tick_at = net.now;
        for _ in 0..3 * SECOND / frame_length {
            net.step(frame_length);
            if net.now >= next_tick_at {
                next_tick_at += net.tick_interval;
                for entity in 0..500 {
                    net.set(entity, Body::at(net.next_seconds() * entity as f32));
                }
                net.commit();
            }
            local.set_clock(net.now).unwrap();
            while local.poll().unwrap().is_some() {}
            let Ok(frame) = local.frame() else { continue };
            assert!(frame.tick + 1 >= net.server.tick(), "{frame:?} at {tick_rate}");
            assert_eq!(local.status().complete_tick, net.server.tick());
            assert!(net.take_commands().len() <= 1);
            local.command(Input::default().bytes(), None).unwrap();
            frames += 1;
            assert!(local.transmit().unwrap().is_none());
        }
        net.step(MS);
        assert_eq!(net.take_commands().last().unwrap().1.number, frames);
        assert!(frames as Micros * frame_length > 2700 * MS);
        assert_eq!(net.server.totals().clients, 2);
        drop(local);
        net.step(MS);
        assert_eq!(net.farewells(), [Reason::Left]);
    }
}

#[test]
fn a_local_clients_wait_for_its_frame_adds_no_delay() {
    for (tick_length, frame_length) in [(8 * MS, 33 * MS), (50 * MS, 17 * MS), (16 * MS, 16 * MS)] {
        let mut net = Net::new(|config| config.tick_rate = SECOND as f64 / tick_length as f64);
        let mut local = net.server.connect_local(&local_config()).unwrap();
        let mut committed_at = 0;
        let mut frames = 0;
        for elapsed in (0..4 * SECOND).step_by(MS as usize) {
            net.step(MS);
            if elapsed % tick_length == 0 {
                net.commit();
                committed_at = elapsed;
            }
            if elapsed % frame_length != 5 * MS {
                continue;
            }
            local.set_clock(net.now).unwrap();
            while local.poll().unwrap().is_some() {}
            if let Ok(frame) = local.frame()
                && elapsed > SECOND
            {
                let present = net.server.tick() as f64 + (elapsed - committed_at) as f64 / tick_length as f64;
                let delay = present - frame.tick as f64 - frame.fraction;
                assert!(delay < 1.05, "{delay} ticks of {tick_length} with frames of {frame_length}");
                frames += 1;
            }
        }
        assert!(frames > 80, "{frames}");
    }
}

#[test]
fn a_local_client_outlives_its_server_and_nobody_else_passes_for_one() {
    let mut server = Server::new(&server_config()).unwrap();
    let mut local = server.connect_local(&local_config()).unwrap();
    while local.status().slot.is_none() {
        while local.poll().unwrap().is_some() {}
        while server.poll().is_some() {}
        local.wait(SECOND).unwrap();
    }
    let address = server.client_address(server.clients().next().unwrap()).unwrap();
    assert_eq!(server.receive(address, &[0x90; 64]).unwrap_err().kind(), ErrorKind::Argument);
    drop(server);
    let mut events = std::iter::from_fn(|| local.poll().unwrap());
    assert!(events.any(|event| event == ClientEvent::Disconnected(Reason::Shutdown)));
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
