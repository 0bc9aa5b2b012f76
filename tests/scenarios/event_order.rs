//! A client's events come by tick, and within a tick as table values, spawns, messages, removals.

use crate::game::*;
use crate::net::*;
use snapwire::*;

const FIRST: u32 = 1000;

/// Every third tick sets a table value, spawns an entity, speaks of it, and removes an earlier one.
/// Returns the client's events as the number of the entity of their tick, and their place in a tick.
fn events(conditions: Conditions, snapshot_rate: u32, movers: u32, frame_ticks: u64) -> Vec<(u32, u8)> {
    let mut net = Net::new(|_| ());
    net.join_with(conditions, |config| config.snapshot_rate = snapshot_rate);
    let mut dice = Dice(1);
    let mut next = FIRST;
    for tick in 0..660 {
        for slot in 0..movers {
            net.set(slot, Body::valued(dice.below(1 << 30)));
        }
        if (30..630).contains(&tick) && tick % 3 == 0 {
            _ = net.server.remove(next - 5);
            let delivery = if next.is_multiple_of(2) { Delivery::Unordered } else { Delivery::Reliable };
            net.server.send_timed(Recipients::All, delivery, &next.to_le_bytes()).unwrap();
            net.set(next, Body::default());
            net.server.set_table(next as u16, b"value", true).unwrap();
            next += 1;
        }
        net.tick();
        if tick % frame_ticks == 0 {
            _ = net.players[0].client.frame();
        }
    }
    let place = |(event, data): &(ClientEvent, Vec<u8>)| match *event {
        ClientEvent::Table { key, .. } => Some((key.into(), 0)),
        ClientEvent::Spawn(change) if change.slot >= FIRST => Some((change.slot, 1)),
        ClientEvent::Message { .. } => Some((u32::from_le_bytes(data[..].try_into().unwrap()), 2)),
        ClientEvent::Destroyed(change) => Some((change.slot + 5, 3)),
        _ => None,
    };
    net.players[0].events.iter().filter_map(place).collect()
}

#[test]
fn without_loss_events_form_one_sequence_however_rare_the_frames() {
    for frame_ticks in [1, 10] {
        let events = events(link(60, 0.0), 0, 0, frame_ticks);
        assert!(events.len() == 4 * 200 - 5 && events.is_sorted(), "{events:?}");
    }
}

#[test]
fn a_timed_message_follows_its_spawn_through_loss_split_ticks_and_few_snapshots() {
    for (loss, snapshot_rate, movers) in [(0.0, 5, 0), (0.2, 0, 0), (0.05, 0, 600), (0.1, 10, 300)] {
        let events = events(link(60, loss), snapshot_rate, movers, 1);
        let position = |event| events.iter().position(|&seen| seen == event).unwrap();
        for entity in FIRST..FIRST + 200 {
            assert!(position((entity, 1)) < position((entity, 2)), "{entity} at {loss}, {snapshot_rate}");
        }
    }
}

#[test]
fn a_timed_message_does_not_wait_for_ever_for_a_tick_that_was_lost() {
    let (mut net, _) = Net::duel(link(0, 0.0));
    net.play(SECOND, |_| (), |_, _| ());
    net.server.send_timed(Recipients::All, Delivery::Reliable, b"the end").unwrap();
    net.players[0].set_link(link(0, 1.0));
    net.commit();
    net.players[0].set_link(link(0, 0.0));
    for _ in 0..200 {
        net.step(5 * MS);
        net.players[0].client.frame().unwrap();
    }
    assert_eq!(net.players[0].messages(), [b"the end"]);
}
