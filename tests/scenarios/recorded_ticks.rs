//! Playback across skipped ticks, an engine's own numbers and rate, and changes of level.

use crate::game::{Body, CRATE, Dice, MS, Plain, SECOND};
use crate::net::{Net, TICK, client_config, link};
use crate::recorded::Scratch;
use snapwire::*;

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
            let mut config = client_config();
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

    let mut config = client_config();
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
        let mut config = client_config();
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
