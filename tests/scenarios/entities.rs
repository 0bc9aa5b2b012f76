use crate::game::*;
use crate::net::*;
use snapwire::*;

fn changes(player: &Player) -> Vec<&'static str> {
    let name = |event: &ClientEvent| match event {
        ClientEvent::Spawn(_) => Some("spawn"),
        ClientEvent::OutOfView(_) => Some("out of view"),
        ClientEvent::Destroyed(_) => Some("destroyed"),
        _ => None,
    };
    player.events.iter().filter_map(|(event, _)| name(event)).collect()
}

#[test]
fn a_full_world_streams_in_at_ten_percent_loss_and_an_event_says_when() {
    let (mut net, _) = Net::duel(link(100, 0.1));
    let state = |slot: u32| Body { value: slot * 7919, ..Body::at(slot as f32 * 1.37) };
    (0..16384).for_each(|slot| net.set(slot, state(slot)));
    while !net.players[0].saw(ClientEvent::WorldComplete) {
        assert!(net.server.tick() < 60, "the world is not complete after three seconds");
        net.tick();
    }
    assert!((0..16384).all(|slot| net.players[0].latest(slot).is_some_and(|(body, _)| body == state(slot))));
}

#[test]
fn a_tick_of_many_datagrams_is_complete_only_with_all_of_them() {
    let (mut net, _) = Net::duel(link(0, 0.0));
    (0..2000).for_each(|slot| net.set(slot, Body::at(slot as f32 * 1.37)));
    net.server.commit(TICK).unwrap();
    let mut parts = Vec::new();
    while let Some((_, datagram)) = net.server.transmit().unwrap() {
        assert!(datagram.len() <= 1200);
        parts.push(datagram.to_vec());
    }
    assert!(parts.len() > 8);
    let player = &mut net.players[0];
    while let Some(part) = parts.pop() {
        let before = player.slots().len();
        player.client.receive(Address::default(), &part).unwrap();
        assert!(player.slots().len() > before, "each part decodes alone");
        assert_eq!(player.client.status().complete_tick, u64::from(parts.is_empty()));
    }
    assert_eq!(player.slots().len(), 2000);
}

#[test]
fn a_slot_reused_in_a_lost_datagram_is_destroyed_then_spawned() {
    let (mut net, _) = Net::duel(link(0, 0.0));
    net.set(3, Body::at(1.0));
    net.ticks(5);
    net.server.remove(3).unwrap();
    net.set(3, Body::at(5000.0));
    net.players[0].set_link(link(0, 1.0));
    net.tick();
    net.players[0].set_link(link(0, 0.0));
    net.ticks(3);
    assert_eq!(changes(&net.players[0]), ["spawn", "destroyed", "spawn"]);
    let mut from = Body::default();
    let mut to = Body::default();
    net.players[0]
        .client
        .entities()
        .unwrap()
        .pair(3, 5 * TICK + 1, [Some(from.bytes_mut()), Some(to.bytes_mut())])
        .unwrap();
    assert_eq!([from, to], [Body::at(1.0); 2], "a pair never spans two entities");
}

#[test]
fn visibility_that_flips_faster_than_the_round_trip_leaks_nothing() {
    let (mut net, id) = Net::duel(Conditions { delay: 150 * MS, ..rough(0.2) });
    let mut dice = Dice(5);
    for tick in 0..400 {
        let hidden = dice.one_in(2) && tick < 380;
        net.set(0, Body::valued(2 * tick.min(380) + u32::from(hidden)));
        net.server.set_view(0, id, if hidden { View::Hidden } else { View::Rules }).unwrap();
        net.tick();
        assert!(
            net.players[0].latest(0).is_none_or(|(body, _)| body.value % 2 == 0),
            "a hidden value arrived"
        );
    }
    assert_eq!(net.players[0].latest(0).unwrap().0.value, 760);
    assert!(!changes(&net.players[0]).contains(&"destroyed"));
}

#[test]
fn what_is_hidden_or_private_changes_no_byte_for_others() {
    let wire = |secretly: bool| {
        let (mut net, id) = Net::duel(link(100, 0.0));
        net.wire = Some(Vec::new());
        for tick in 0..100 {
            let secret = if secretly { tick } else { 0 };
            net.set(0, Body { secret, ..Body::at(tick.min(50) as f32) });
            if secretly && tick % 10 == 9 {
                net.server.remove(1).unwrap();
            } else {
                net.set(1, Body::valued(secret));
                net.server.set_view(1, id, View::Hidden).unwrap();
            }
            net.tick();
        }
        net.wire.unwrap()
    };
    assert!(wire(true) == wire(false));
}

#[test]
fn an_entity_that_rested_is_known_to_have_until_it_moves() {
    let (mut net, _) = Net::duel(link(100, 0.0));
    net.set(0, Body::at(1.0));
    net.ticks(10);
    net.players[0].set_link(link(100, 1.0));
    net.ticks(5);
    net.players[0].set_link(link(100, 0.0));
    net.set(0, Body::at(2.0));
    net.ticks(2);
    let [from, to] = net.players[0].client.entities().unwrap().pair(0, 12 * TICK, [None, None]).unwrap();
    assert_eq!((from.tick, from.known_tick, from.known_time, to.tick), (1, 15, 15 * TICK, 16));
}

#[test]
fn an_entity_replicates_after_resting_for_longer_than_any_counter_on_the_wire() {
    let mut net = Net::new(|config| config.tick_rate = 100.0);
    let id = net.join(link(40, 0.05));
    net.grain = 10 * MS;
    (0..2).for_each(|slot| net.set(slot, Body::valued(1)));
    net.ticks(20);
    net.server.set_view(1, id, View::Hidden).unwrap();
    net.ticks(70_000);
    net.set(0, Body::valued(2));
    net.server.set_view(1, id, View::Rules).unwrap();
    net.ticks(20);
    assert_eq!([0, 1].map(|slot| net.players[0].latest(slot).unwrap().0.value), [2, 1]);
}

#[test]
fn a_world_at_rest_costs_two_bytes_a_snapshot() {
    let (mut net, id) = Net::duel(link(100, 0.0));
    (0..500).for_each(|slot| net.set(slot, Body::at(slot as f32)));
    net.ticks(20);
    let before = net.server.stats(id).unwrap();
    net.ticks(100);
    let after = net.server.stats(id).unwrap();
    assert_eq!(after.snapshots - before.snapshots, 100);
    assert!(after.bytes_sent - before.bytes_sent <= 100 * (8 + 2 + 4), "header, body and token");
}
