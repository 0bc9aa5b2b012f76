//! One side crashes, restarts or stalls.

use crate::game::*;
use crate::link::assert_in_play;
use crate::net::*;
use snapwire::*;

fn encrypt(config: &mut ServerConfig, secret: u8) {
    config.plaintext = false;
    config.seed = None;
    config.key = Some(ServerKey::from_secret([secret; 32]));
}

fn restart(net: &mut Net, change: impl FnOnce(&mut ServerConfig)) {
    net.server = Net::new(change).server;
}

/// Puts a new client at the first one's address.
fn dial_from_the_same_address(net: &mut Net) {
    let index = net.add(link(60, 0.0), |_| ());
    net.players[index].address = net.players[0].address;
}

#[test]
fn a_crashed_client_plays_again_within_a_second_even_in_the_last_slot() {
    for approves_joins in [false, true] {
        let mut net = Net::new(|config| (config.max_clients, config.approves_joins) = (1, approves_joins));
        net.add(link(60, 0.0), |_| ());
        for attempt in 0..3 {
            for _ in 0..20 {
                net.tick();
                if let Some(&(ServerEvent::Join(peer), _)) = net.events.last() {
                    _ = net.server.accept(peer.id, None);
                }
            }
            assert!(net.players[0].saw(ClientEvent::Ready), "attempt {attempt}");
            assert_eq!((net.farewells().len(), net.server.clients().count()), (attempt, 1));
            net.add(link(60, 0.0), |config| config.seed = Some(attempt as u64));
            net.players[0].client = net.players.pop().unwrap().client;
            net.players[0].events.clear();
        }
    }
}

#[test]
fn a_stranger_at_the_same_address_cannot_evict_a_live_client() {
    let mut net = Net::new(|config| config.max_clients = 1);
    net.join(link(60, 0.0));
    dial_from_the_same_address(&mut net);
    for _ in 0..600 {
        net.wire = Some(Vec::new());
        net.step(5 * MS);
        // The stranger sees all that goes to the address.
        for sent in net.wire.take().unwrap().into_iter().filter(|sent| sent.from_server) {
            net.players[1].down.push(net.now, sent.address, &sent.bytes);
        }
    }
    assert_eq!(net.players[1].farewell().unwrap().0, Reason::Full);
    assert_in_play(&mut net);
}

#[test]
fn a_restarted_server_is_noticed_at_once_if_it_has_the_same_key_or_none() {
    type Change = fn(&mut ServerConfig);
    let changes: [(Change, Change, Reason); 3] = [
        (|config| encrypt(config, 7), |config| encrypt(config, 7), Reason::Reset),
        (|_| (), |config| config.seed = Some(2), Reason::Reset),
        (|config| encrypt(config, 7), |config| encrypt(config, 8), Reason::TimedOut),
    ];
    for (before, after, expected) in changes {
        let mut net = Net::new(before);
        net.join(link(60, 0.1));
        net.wire = Some(Vec::new());
        net.ticks(20);
        restart(&mut net, after);
        // What the client has in flight reaches the new server too.
        net.wire.as_mut().unwrap().retain(|sent| !sent.from_server && sent.at >= net.now - 30 * MS);
        let limit = if expected == Reason::Reset { SECOND } else { 11 * SECOND };
        net.run_until(limit, |net| net.players[0].farewell().is_some());
        assert_eq!(net.players[0].farewell().unwrap().0, expected);
        let (resets, asked): (Vec<_>, Vec<_>) =
            net.wire.unwrap().into_iter().partition(|sent| sent.from_server);
        let shortest = asked.iter().map(|sent| sent.bytes.len()).min().unwrap();
        assert!(resets.len() <= asked.len() && resets.iter().all(|sent| sent.bytes.len() < shortest));
    }
}

#[test]
fn a_reset_cannot_be_guessed_or_fetched_from_another_address() {
    let mut net = Net::new(|config| encrypt(config, 7));
    net.join(link(60, 0.0));
    let seen = crate::link::intercept(&mut net, false, b"seen on the path");
    let mut twin = Net::new(|config| encrypt(config, 7)).server;
    twin.set_clock(0).unwrap();
    twin.receive(Address::new(b"stranger").unwrap(), &seen).unwrap();
    let fetched = twin.transmit().unwrap().unwrap().1.to_vec();
    for forged in [&fetched[..], &fetched[..1], &[&fetched[..1], &[0; 12]].concat()] {
        net.players[0].client.receive(Address::default(), forged).unwrap();
    }
    assert_eq!(net.players[0].client.stats().datagrams_dropped, 3);
    assert_in_play(&mut net);
}

/// Runs the client alone. What it sends is lost, as from a full socket buffer.
fn block_server(net: &mut Net, duration: Micros) {
    let end = net.now + duration;
    let player = &mut net.players[0];
    while net.now < end {
        net.now += 10 * MS;
        player.client.set_clock(net.now).unwrap();
        while let Some((_, _, datagram)) = player.down.pop(net.now) {
            player.client.receive(Address::default(), datagram).unwrap();
        }
        while let Some(event) = player.client.poll().unwrap() {
            player.events.push((event, player.client.event_data().to_vec()));
        }
        while player.client.transmit().unwrap().is_some() {}
    }
}

#[test]
fn clients_wait_out_a_server_that_loads_a_level_but_not_for_ever() {
    for (seconds, survives) in [(15, true), (100, true), (125, false)] {
        let (mut net, id) = Net::duel(link(60, 0.0));
        net.ticks(20);
        // The level itself waits behind this, so only the warning gets out.
        for _ in 0..4 {
            net.server.send(Recipients::Client(id), Delivery::Reliable, &[1; 60_000]).unwrap();
        }
        net.server.set_level(&Level::default()).unwrap();
        net.transmit();
        block_server(&mut net, seconds * SECOND);
        assert_eq!(net.players[0].farewell().is_none(), survives);
        if survives {
            assert_in_play(&mut net);
            block_server(&mut net, 11 * SECOND);
            assert_eq!(net.players[0].farewell().unwrap().0, Reason::TimedOut);
        }
    }
}

#[test]
fn no_stall_of_ones_own_is_the_peers_silence() {
    for stall in [600 * MS, 1900 * MS, 60 * SECOND] {
        let mut net = Net::new(|config| config.timeout = SECOND / 2);
        net.join_with(link(60, 0.0), |config| config.timeout = 1800 * SECOND);
        for _ in 0..3 {
            net.ticks(10);
            net.players[0].mute = true;
            net.run(30 * MS);
            net.players[0].mute = false;
            block_server(&mut net, stall);
            net.commit();
        }
        assert_in_play(&mut net);
    }
}

#[test]
fn an_engine_that_calls_seldom_still_drops_a_dead_peer() {
    let (mut net, _) = Net::duel(link(60, 0.0));
    net.players[0].frozen = true;
    for _ in 0..6 {
        net.step(30 * SECOND);
    }
    assert_eq!(net.farewells(), [Reason::TimedOut]);
}
