//! The short forms of a datagram's header and of its commands, and the long ones that they fall back on.

use crate::commands::Walk;
use crate::game::*;
use crate::link::{intercept, is_taken};
use crate::net::*;
use snapwire::*;

const TOKEN_BYTES: f64 = 4.0;

fn walk(tick_rate: u32, packet_rate: u32, conditions: Conditions) -> (Walk, ClientId) {
    let mut net = Net::new(|config| config.tick_rate = tick_rate.into());
    let id = net.join_with(conditions, |config| config.packet_rate = packet_rate);
    (Walk::of(net, id), id)
}

/// The server's and the client's.
fn stats(net: &Net, id: ClientId) -> [Stats; 2] {
    [net.server.stats(id).unwrap(), net.players[0].client.stats()]
}

/// Any command can be told from its number, and no two neighbours are alike.
fn input(serial: u32) -> Input {
    Input { push: [(serial * serial % 199) as i32, serial as i32 / 50 % 7 - 3], serial }
}

#[test]
fn the_usual_header_has_4_bytes_down_and_8_up() {
    for (loss, packet_rate, excess) in
        [(0.0, 25, 0.0), (0.0, 60, 0.0), (0.02, 25, 0.2), (0.02, 60, 0.2), (0.1, 60, 1.2)]
    {
        let (mut walk, id) = walk(25, packet_rate, link(80, loss));
        let run = |walk: &mut Walk, frames| {
            for serial in 0..frames {
                walk.frame(8 * MS, serial).unwrap();
            }
            walk.pass(0);
            stats(&walk.net, id)
        };
        let before = run(&mut walk, 250);
        walk.net.wire = Some(Vec::new());
        let after = run(&mut walk, 5000);
        for (side, least) in [(0, 4.0), (1, 8.0)] {
            let wire = walk.net.wire.iter().flatten().filter(|sent| sent.from_server == (side == 0));
            let bytes: usize = wire.clone().map(|sent| sent.bytes.len()).sum();
            assert_eq!(after[side].bytes_sent - before[side].bytes_sent, bytes as u64);
            let mean = (after[side].header_bytes - before[side].header_bytes) as f64 / wire.count() as f64
                - TOKEN_BYTES;
            assert!(
                (least..=least + excess).contains(&mean),
                "{mean} at {loss} loss and {packet_rate} a second"
            );
        }
    }
}

#[test]
fn a_short_datagram_is_taken_once_wherever_it_falls_in_the_replay_window() {
    for (plaintext, from_server) in [(true, true), (true, false), (false, true), (false, false)] {
        let mut net =
            Net::new(|config| (config.plaintext, config.seed) = (plaintext, plaintext.then_some(1)));
        let id = net.join(link(20, 0.0));
        let received = |net: &Net| stats(net, id)[usize::from(from_server)].datagrams_received;
        for overtaken_by in [1, 63, 64, 65, 127, 128, 129, 256, 1000, 1030, 1152] {
            net.ticks(4);
            let datagram = intercept(&mut net, from_server, b"late");
            assert_eq!(datagram[0] & 0xfc, 0x9c);
            let start = received(&net);
            while received(&net) < start + overtaken_by {
                net.tick();
            }
            assert_eq!(is_taken(&mut net, id, from_server, &datagram), overtaken_by < 1024, "{overtaken_by}");
            assert!(!is_taken(&mut net, id, from_server, &datagram), "{overtaken_by} again");
        }
        assert_eq!(net.farewells(), []);
    }
}

#[test]
fn an_outage_of_any_length_in_either_direction_costs_no_datagram_that_arrives() {
    // At 100 datagrams a second each way, these pass every edge of the short sequence, the short ack and the references.
    for lost in (55..70).chain(120..135).chain([1, 15, 16, 256, 600]) {
        for [is_up_dark, is_down_dark] in [[true, false], [false, true], [true, true]] {
            let (mut walk, id) = walk(100, 100, link(20, 0.0));
            for serial in 1..=lost + 60 {
                let loss = |is_dark| f64::from(u8::from(is_dark && (30..30 + lost).contains(&serial)));
                walk.net.players[0].up.set_conditions(link(20, loss(is_up_dark)));
                walk.net.players[0].down.set_conditions(link(20, loss(is_down_dark)));
                walk.pass(10 * MS);
                walk.client().command(input(serial).bytes(), None).unwrap();
            }
            walk.idle(SECOND);
            let case = format!("{lost} lost, up {is_up_dark}, down {is_down_dark}");
            assert!(walk.applied.iter().map(|(_, input)| *input).eq((1..=lost + 60).map(input)), "{case}");
            assert_eq!(stats(&walk.net, id).map(|stats| stats.datagrams_dropped), [0, 0], "{case}");
        }
    }
}

#[test]
fn commands_and_messages_arrive_whole_at_any_rates_over_any_link() {
    for seed in 0..40 {
        let mut dice = Dice(seed);
        let mut pick = |choices: &[u32]| choices[dice.below(choices.len() as u32) as usize];
        let delay = Micros::from(pick(&[0, 5, 40, 150, 500])) * MS;
        let conditions = Conditions {
            delay,
            jitter: delay * Micros::from(pick(&[0, 1, 5])) / 10,
            loss: f64::from(pick(&[0, 2, 25])) / 100.0,
            burst: pick(&[1, 4]).into(),
            duplicate: f64::from(pick(&[0, 10])) / 100.0,
            reorder: f64::from(pick(&[0, 20])) / 100.0,
            seed,
            ..Conditions::default()
        };
        let (mut walk, id) = walk(pick(&[2, 25, 128, 1000]), pick(&[5, 25, 60, 250, 1000]), conditions);
        let frame = Micros::from(pick(&[1, 4, 16])) * MS;
        let mut made = 0;
        let mut messages = Vec::new();
        for step in 0..2000u32 {
            walk.pass(frame);
            walk.net.players[0].mute = step % 1000 > 800 && seed % 2 == 0;
            match walk.client().command(input(made + 1).bytes(), Some(frame)) {
                Ok(_) => made += 1,
                Err(error) => assert_eq!(error.kind(), ErrorKind::Full, "seed {seed}"),
            }
            if step % 23 == 0 {
                messages.push(step.to_le_bytes());
                walk.client().send(Delivery::Reliable, &step.to_le_bytes()).unwrap();
                walk.net
                    .server
                    .send(Recipients::Client(id), Delivery::Reliable, &step.to_le_bytes())
                    .unwrap();
            }
        }
        walk.net.players[0].mute = false;
        walk.idle(3 * SECOND + 12 * delay);
        assert!(made > 1024, "seed {seed}");
        assert!(walk.applied.iter().map(|(_, input)| *input).eq((1..=made).map(input)), "seed {seed}");
        assert_eq!(walk.net.server_messages(), messages, "seed {seed}");
        assert_eq!(walk.net.players[0].messages(), messages, "seed {seed}");
    }
}

#[test]
fn commands_in_flight_across_a_level_change_still_decode() {
    for round_trip in [0, 80, 600] {
        let (mut walk, id) = walk(25, 60, link(round_trip, 0.0));
        let mut serial = 1;
        for level in 0..4 {
            let applied = walk.applied.len();
            for _ in 0..250 {
                walk.pass(16 * MS);
                serial += u32::from(walk.client().command(input(serial).bytes(), None).is_ok());
            }
            assert!(walk.applied.len() > applied + 100);
            walk.net.server.set_level(&Level { name: format!("level {level}"), ..Level::default() }).unwrap();
        }
        assert!(walk.applied.iter().all(|(command, got)| *got == input(command.number as u32)));
        assert_eq!(stats(&walk.net, id)[0].datagrams_dropped, 0);
    }
}

#[test]
fn a_command_pays_only_for_what_changed_since_an_acked_one() {
    // The second round trip outlasts a command's copies, so each datagram starts past the acked command.
    for (round_trip, most) in [(10, 6), (400, 20)] {
        let (mut walk, id) = walk(60, 60, link(round_trip, 0.0));
        let mut run = |frames| {
            for _ in 0..frames {
                walk.pass(SECOND / 60);
                let input = Input { push: [0x1234_5678, -0x0765_4321], serial: 0x7531_8642 };
                walk.client().command(input.bytes(), Some(SECOND / 60)).unwrap();
            }
            stats(&walk.net, id)[1]
        };
        let before = run(600);
        let after = run(600);
        let mean =
            (after.command_bytes - before.command_bytes) / (after.datagrams_sent - before.datagrams_sent);
        assert!(mean <= most, "{mean} bytes at {round_trip} ms");
    }
}
