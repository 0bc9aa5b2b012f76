//! Level changes, their contents, and the keyed table.

use crate::game::*;
use crate::link::assert_in_play;
use crate::net::*;
use snapwire::*;

fn named(name: &str) -> Level {
    Level { name: name.into(), ..Level::default() }
}

fn content(name: &str, bytes: &[u8]) -> Content {
    Content { name: name.into(), digest: Content::digest_of(bytes) }
}

fn table_events(events: &[(ClientEvent, Vec<u8>)]) -> Vec<(u16, Vec<u8>)> {
    let update = |(event, data): &(_, Vec<u8>)| match event {
        ClientEvent::Table { key, .. } => Some((*key, data.clone())),
        _ => None,
    };
    events.iter().filter_map(update).collect()
}

#[test]
fn a_client_that_may_download_stays_until_its_content_matches() {
    let mut net = Net::new(|_| ());
    let contents = vec![content("same", b"1"), content("changed", b"2"), content("missing", b"3")];
    net.server
        .set_level(&Level { contents: contents.clone(), allows_downloads: true, ..named("a") })
        .unwrap();
    let own = vec![content("same", b"1"), content("changed", b"old"), content("extra", b"4")];
    net.add(rough(0.1), |config| config.contents = own);
    net.ticks(300);
    let player = &mut net.players[0];
    let lacking = player.events.iter().filter(|(event, _)| *event == ClientEvent::Content);
    assert_eq!(lacking.map(|(_, name)| &name[..]).collect::<Vec<_>>(), [b"changed", b"missing"]);
    assert_eq!((player.client.status().state, net.events.len()), (ClientState::Loading, 1));
    assert_eq!(player.client.level().unwrap().contents, contents);
    assert!(!player.client.ready(&contents[..2]).unwrap());
    assert!(player.client.ready(&contents).unwrap());
    assert_eq!(player.client.ready(&contents).unwrap_err().kind(), ErrorKind::State);
    assert_in_play(&mut net);
}

#[test]
fn level_changes_under_loss_never_mix_levels_or_reverse_the_view() {
    let (mut net, _) = Net::duel(rough(0.2));
    let mut dice = Dice(1);
    let mut view = None;
    let mut frames = 0;
    for level in 1..=30u32 {
        net.server.set_level(&named(&level.to_string())).unwrap();
        net.game_time = Micros::from(dice.below(100)) * SECOND;
        let world = |net: &mut Net| {
            net.set(0, Body { value: level, ..Body::at(net.next_seconds()) });
            net.set(level, Body::valued(level));
        };
        let duration = if level % 3 == 0 { 2 * SECOND } else { Micros::from(dice.below(600)) * MS };
        net.play(duration, world, |net, frame| {
            let player = &net.players[0];
            let Ok(shown) = player.client.level().unwrap().name.parse::<u32>() else { return };
            assert!(Some((shown, frame.time)) >= view, "{view:?}, then {} in {shown}", frame.time);
            view = Some((shown, frame.time));
            for slot in player.slots() {
                assert_eq!(player.latest(slot).unwrap().0.value, shown);
                assert!(player.drawn(slot).is_none_or(|(body, _)| body.value == shown));
            }
            frames += 1;
        });
    }
    assert!(frames > 2000, "{frames}");
    assert_eq!((net.players[0].slots(), net.farewells()), (vec![0, 30], vec![]));
}

#[test]
fn datagrams_of_the_old_level_that_arrive_late_are_ignored() {
    let (mut net, _) = Net::duel(link(20, 0.0));
    net.ticks(10);
    net.take_commands();
    net.wire = Some(Vec::new());
    net.players[0].set_link(link(20, 1.0));
    for tick in 0..5 {
        net.set(7, Body::valued(tick));
        net.players[0].client.command(Input::default().bytes(), Some(TICK)).unwrap();
        net.tick();
    }
    net.server.set_level(&named("next")).unwrap();
    net.players[0].set_link(link(20, 0.0));
    let held = net.wire.take().unwrap();
    net.set(1, Body::valued(99));
    net.ticks(20);
    assert_eq!(net.players[0].slots(), [1]);
    net.take_commands();
    net.players[0].events.clear();
    assert!([false, true].iter().all(|&side| held.iter().any(|sent| sent.from_server == side)));
    for sent in held {
        match sent.from_server {
            true => net.players[0].client.receive(Address::default(), &sent.bytes).unwrap(),
            false => net.server.receive(sent.address, &sent.bytes).unwrap(),
        }
        net.tick();
        assert_eq!(net.players[0].slots(), [1]);
    }
    assert_eq!((net.take_commands().len(), &net.players[0].events[..]), (0, &[][..]));
    assert_in_play(&mut net);
}

#[test]
fn a_late_joiner_has_the_whole_table_before_its_level() {
    let mut net = Net::new(|_| ());
    let mut dice = Dice(1);
    let mut expected = Vec::new();
    for key in (0..300).chain([u16::MAX]) {
        net.server.set_table(key, b"replaced", false).unwrap();
        let value = dice.bytes(usize::from(key % 7) * 50);
        net.server.set_table(key, &value, key % 2 == 0).unwrap();
        expected.extend((!value.is_empty()).then_some((key, value)));
    }
    net.ticks(5);
    net.join(rough(0.2));
    let Player { events, client, .. } = &net.players[0];
    let level = events.iter().position(|(event, _)| *event == ClientEvent::Level).unwrap();
    let mut arrived = table_events(&events[..level]);
    arrived.retain(|(_, value)| !value.is_empty());
    arrived.sort();
    assert!(arrived == expected && expected.iter().all(|(key, value)| client.table(*key) == value));
}

/// Changes one key a thousand times while the client stalls. It must catch up within `ticks`.
fn assert_catches_up(value_bytes: usize, ticks: usize) {
    let (mut net, id) = Net::duel(link(100, 0.0));
    let value = |number: u32| number.to_be_bytes().repeat(value_bytes / 4);
    net.players[0].frozen = true;
    for number in 0..1000 {
        net.server.set_table(5, &value(number), false).unwrap();
        net.run(5 * MS);
    }
    net.players[0].frozen = false;
    let before = net.server.stats(id).unwrap().bytes_sent;
    net.ticks(ticks);
    assert!(net.players[0].client.table(5) == value(999));
    assert!(table_events(&net.players[0].events).is_sorted());
    assert!(net.server.stats(id).unwrap().bytes_sent - before < 100_000);
}

#[test]
fn a_stalled_client_gets_a_large_values_latest_form_and_not_its_history() {
    assert_catches_up(1000, 24);
}

#[test]
fn a_stalled_client_gets_a_small_values_latest_form_and_not_its_history() {
    assert_catches_up(4, 24);
}

#[test]
fn a_value_outlasts_the_level_until_it_is_emptied() {
    let (mut net, _) = Net::duel(rough(0.1));
    net.server.set_table(5, b"replaced", false).unwrap();
    net.server.set_table(5, b"kept", false).unwrap();
    net.ticks(20);
    net.server.set_level(&named("next")).unwrap();
    net.ticks(40);
    assert_eq!(net.players[0].client.table(5), b"kept");
    net.server.set_table(5, b"", false).unwrap();
    net.ticks(40);
    assert_eq!(table_events(&net.players[0].events), [(5, b"kept".into()), (5, vec![])]);
}

#[test]
fn a_timed_value_waits_for_the_view_and_a_plain_one_does_not() {
    let (mut net, _) = Net::duel(link(100, 0.0));
    net.play(2 * SECOND, |_| (), |_, _| ());
    let tick = net.server.tick() + 1;
    net.server.set_table(1, b"timed", true).unwrap();
    net.server.set_table(2, b"plain", false).unwrap();
    let mut early = 0;
    let mut view = 0;
    net.play(
        SECOND,
        |_| (),
        |net, frame| {
            let client = &net.players[0].client;
            assert_eq!(client.table(1) == b"timed", view >= tick, "at tick {view} of {tick}");
            early += usize::from(client.table(2) == b"plain" && view < tick);
            view = frame.tick;
        },
    );
    assert!(early > 0 && view > tick);
}
