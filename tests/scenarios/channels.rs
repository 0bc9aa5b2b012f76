//! Channels, unordered messages, skipping full queues, and messages across levels.

use crate::game::*;
use crate::net::*;
use snapwire::*;

pub fn on_channel(channel: u8) -> SendOptions {
    let mut options = SendOptions::default();
    options.channel = channel;
    options
}

fn level(name: &str) -> Level {
    Level { name: name.into(), ..Level::default() }
}

#[test]
fn chat_does_not_wait_behind_an_inventory() {
    for chat in [on_channel(7), Delivery::Unordered.into()] {
        let mut net = Net::new(|config| config.rate = 10_000);
        let id = net.join(link(100, 0.0));
        net.server.send(Recipients::Client(id), Delivery::Reliable, &[1; 60_000]).unwrap();
        net.ticks(10);
        net.server.send_with(Recipients::Client(id), chat, b"hello").unwrap();
        net.ticks(6);
        assert_eq!(net.players[0].messages(), [b"hello"]);
        let info = net.players[0].client.message_info();
        assert_eq!((info.delivery, info.channel), (chat.delivery, chat.channel));
    }
}

#[test]
fn unordered_messages_overtake_a_lost_one_and_each_arrives_once() {
    let (mut net, _) = Net::duel(rough(0.2));
    let mut dice = Dice(1);
    let message = |number: u32| [&number.to_be_bytes()[..], &vec![0; number as usize % 7 * 400]].concat();
    let sent: Vec<_> = (0..300).map(message).collect();
    for message in &sent {
        net.players[0].client.send(Delivery::Unordered, message).unwrap();
        net.run(Micros::from(dice.below(20)) * MS);
    }
    net.ticks(100);
    let mut arrived = net.server_messages();
    assert!(!arrived.is_sorted());
    arrived.sort();
    assert!(arrived == sent);
}

#[test]
fn a_wrong_channel_is_refused() {
    let (mut net, id) = Net::duel(link(20, 0.0));
    let mut unreliable = on_channel(1);
    unreliable.delivery = Delivery::Unreliable;
    for options in [on_channel(8), unreliable] {
        assert_eq!(
            net.server.send_with(Recipients::Client(id), options, b"x").unwrap_err().kind(),
            ErrorKind::Argument
        );
        assert_eq!(net.players[0].client.send_with(options, b"x").unwrap_err().kind(), ErrorKind::Argument);
    }
}

#[test]
fn a_broadcast_can_skip_and_report_a_full_client() {
    let (mut net, stalled) = Net::duel(link(20, 0.0));
    net.join(link(20, 0.0));
    while net.server.send(Recipients::Client(stalled), Delivery::Reliable, b"filler").is_ok() {}
    let mut options = SendOptions::default();
    options.skip_full = true;
    assert_eq!(net.server.send_with(Recipients::All, options, b"first").unwrap(), 1);
    assert_eq!(net.server.send_with(Recipients::All, options, b"second").unwrap(), 1);
    options.channel = 1;
    assert_eq!(net.server.send_with(Recipients::All, options, b"third").unwrap(), 0);
    net.run(2 * SECOND);
    assert_eq!(net.players[1].messages(), [&b"first"[..], b"second", b"third"]);
    assert_eq!(net.players[0].messages().iter().filter(|message| **message != b"filler").count(), 1);
    let reports = net.events.iter().filter_map(|(event, _)| match event {
        ServerEvent::MessagesSkipped { peer, count, .. } => Some((peer.id, *count)),
        _ => None,
    });
    assert_eq!(reports.collect::<Vec<_>>(), [(stalled, 2)]);
}

#[test]
fn a_held_timed_message_with_a_flood_behind_it_stops_no_snapshot() {
    let mut net = Net::new(|config| config.tick_rate = 2.0);
    let id = net.join(link(20, 0.0));
    net.play(2 * SECOND, |_| (), |_, _| ());
    net.server.send_timed(Recipients::Client(id), Delivery::Reliable, b"first").unwrap();
    for _ in 0..50 {
        net.server.send(Recipients::Client(id), Delivery::Reliable, &[1; 60_000]).unwrap();
    }
    net.play(8 * SECOND, |_| (), |_, _| ());
    assert_eq!(net.players[0].messages().len(), 51);
    assert_eq!(net.players[0].client.stats().datagrams_dropped, 0);
}

#[test]
fn every_message_is_polled_in_the_level_that_it_was_sent_in() {
    for seed in 0..30 {
        let mut net = Net::new(|config| config.rate = [20_000, 1_000_000][seed as usize % 2]);
        net.server.set_level(&level("0")).unwrap();
        let id = net.join(Conditions { seed, ..rough(0.2) });
        let mut dice = Dice(seed);
        let mut current = 0u8;
        let mut reliable = 0;
        for _ in 0..150 {
            let mut options = match dice.below(5) {
                0 => Delivery::Unordered.into(),
                1 => Delivery::Repeated.into(),
                _ => on_channel(dice.below(3) as u8),
            };
            options.timed = dice.one_in(3);
            match dice.below(12) {
                0 => {
                    current += 1;
                    net.server.set_level(&level(&current.to_string())).unwrap();
                }
                1 => net.server.set_table(dice.below(20) as u16, &dice.bytes(2000), false).unwrap(),
                2..5 => net.play(Micros::from(dice.below(300)) * MS, |_| (), |_, _| ()),
                _ => {
                    let message = vec![current; 1 + dice.below(1000) as usize];
                    net.server.send_with(Recipients::Client(id), options, &message).unwrap();
                    reliable += usize::from(options.delivery != Delivery::Repeated);
                }
            }
        }
        net.play(20 * SECOND, |_| (), |_, _| ());
        let mut polled_in = 0;
        for (event, data) in &net.players[0].events {
            match event {
                ClientEvent::Level => polled_in = String::from_utf8_lossy(data).parse().unwrap(),
                ClientEvent::Message { reliable: is_reliable, .. } => {
                    assert_eq!(data[0], polled_in, "seed {seed}");
                    reliable -= usize::from(*is_reliable);
                }
                _ => {}
            }
        }
        assert_eq!(
            (reliable, polled_in, net.players[0].client.status().state),
            (0, current, ClientState::Playing)
        );
    }
}

#[test]
fn a_server_is_told_that_a_message_comes_from_an_earlier_level() {
    let (mut net, _) = Net::duel(link(100, 0.0));
    for expected in [false, true, false] {
        net.players[0].client.send(Delivery::Reliable, b"vote").unwrap();
        if expected {
            net.server.set_level(&level("next")).unwrap();
        }
        net.ticks(10);
        assert_eq!(net.server.message_info().from_earlier_level, expected);
    }
}

#[test]
fn a_client_that_falls_many_levels_behind_is_told_so() {
    let mut net = Net::new(|config| config.rate = 2000);
    let id = net.join(link(20, 0.0));
    for _ in 0..200 {
        net.server.send(Recipients::Client(id), Delivery::Reliable, b"welcome").unwrap();
        net.server.set_level(&level("again")).unwrap();
    }
    net.ticks(200);
    assert_eq!(
        net.players[0].farewell(),
        Some((Reason::Stuck, "the client is more than 16 levels behind".into()))
    );
}

#[test]
fn a_table_that_changes_faster_than_the_rate_blocks_no_join_and_starves_no_key() {
    let mut net = Net::new(|config| config.rate = 8000);
    net.add(link(100, 0.05), |_| ());
    for tick in 1..=300u32 {
        for key in 0..200 {
            net.server.set_table(key, &tick.to_le_bytes().repeat(8), false).unwrap();
        }
        net.tick();
    }
    let events = &net.players[0].events;
    let before_level = events.iter().take_while(|(event, _)| *event != ClientEvent::Level);
    assert!(before_level.filter(|(event, _)| matches!(event, ClientEvent::Table { .. })).count() >= 200);
    assert!(net.players[0].saw(ClientEvent::Ready));
    let age = |key| 300 - u32::from_le_bytes(*net.players[0].client.table(key).first_chunk().unwrap());
    assert!((0..200).all(|key| age(key) < 80));
}
