//! Headers, datagram sizes, moving clients and silence.

use crate::game::*;
use crate::net::*;
use snapwire::*;

const FIRST_SEQUENCE: u64 = 65_512;
/// Places in a long header.
const SEQUENCE: usize = 1;
const ACK_DELAY: usize = 3;

fn ack_bits_at(from_server: bool) -> usize {
    if from_server { 4 } else { 8 }
}

fn ack_at(from_server: bool) -> usize {
    ack_bits_at(from_server) + 2
}

fn word(datagram: &[u8], at: usize) -> u16 {
    u16::from_le_bytes([datagram[at], datagram[at + 1]])
}

fn shifted(datagram: &[u8], at: usize, by: i16) -> Vec<u8> {
    let mut patched = datagram.to_vec();
    patched[at..at + 2].copy_from_slice(&word(datagram, at).wrapping_add_signed(by).to_le_bytes());
    patched
}

/// A datagram with a message from the server or the first client, which the caller has yet to deliver.
pub fn intercept(net: &mut Net, from_server: bool, message: &[u8]) -> Vec<u8> {
    net.run(SECOND);
    let client = &mut net.players[0].client;
    let sent = if from_server {
        net.server.send(Recipients::All, Delivery::Reliable, message).unwrap();
        net.now += 20 * MS;
        net.server.set_clock(net.now).unwrap();
        net.server.transmit()
    } else {
        client.send(Delivery::Reliable, message).unwrap();
        net.now += 20 * MS;
        client.set_clock(net.now).unwrap();
        client.transmit()
    };
    sent.unwrap().expect("the message is due").1.to_vec()
}

/// An intercepted datagram of a clean plaintext session, rewritten with the long header, which can say more.
fn intercept_long(net: &mut Net, id: ClientId, from_server: bool) -> Vec<u8> {
    let short = intercept(net, from_server, b"genuine");
    let sender = if from_server { net.server.stats(id).unwrap() } else { net.players[0].client.stats() };
    let sequence = FIRST_SEQUENCE + sender.datagrams_sent - 1;
    let ack = FIRST_SEQUENCE + sender.datagrams_received - 1;
    let at = ack_bits_at(from_server);
    let (rest, trailer) = short.split_last_chunk().unwrap();
    if short[0] & 4 == 0 {
        return short;
    }
    let delay = (word(&short, 2) >> 5) as u8 & 127;
    let token = u32::from_le_bytes(*trailer) ^ sequence as u32;
    let fields = [short[0] & !4, sequence as u8, (sequence >> 8) as u8, delay];
    let acks = [0xff, 0x7f, ack as u8, (ack >> 8) as u8];
    [&fields, &rest[4..at], &acks, &rest[at..], &token.to_le_bytes()].concat()
}

/// Whether the receiver takes a datagram. One that it drops must be counted, and change no other figure.
#[track_caller]
pub fn is_taken(net: &mut Net, id: ClientId, from_server: bool, datagram: &[u8]) -> bool {
    let stats = |net: &Net| match from_server {
        true => net.players[0].client.stats(),
        false => net.server.stats(id).unwrap(),
    };
    let mut before = stats(net);
    match from_server {
        true => net.players[0].client.receive(Address::default(), datagram).unwrap(),
        false => net.server.receive(net.players[0].address, datagram).unwrap(),
    }
    let taken = stats(net).datagrams_received > before.datagrams_received;
    before.datagrams_dropped += 1;
    assert!(taken || stats(net) == before, "{before:?} became {:?}", stats(net));
    taken
}

/// A message gets through each way and a new state arrives, within two seconds.
#[track_caller]
pub fn assert_in_play(net: &mut Net) {
    let value = net.server.tick() as u32 + 1;
    net.set(0, Body::valued(value));
    net.server.send(Recipients::All, Delivery::Reliable, &value.to_le_bytes()).unwrap();
    net.players[0].client.send(Delivery::Reliable, &value.to_le_bytes()).unwrap();
    net.ticks(40);
    assert_eq!(net.players[0].latest(0).unwrap().0.value, value);
    assert_eq!(net.players[0].messages().last().unwrap(), &value.to_le_bytes());
    assert_eq!(net.server_messages().last().unwrap(), &value.to_le_bytes());
    assert_eq!((net.farewells(), net.players[0].farewell()), (vec![], None));
}

#[test]
fn future_acks_and_stale_sequences_are_refused_and_change_nothing() {
    for from_server in [false, true] {
        let (mut net, id) = Net::duel(link(20, 0.0));
        net.ticks(40);
        let datagram = intercept_long(&mut net, id, from_server);
        for by in [5, 17, 1024, 30_000] {
            assert!(
                !is_taken(&mut net, id, from_server, &shifted(&datagram, ack_at(from_server), by)),
                "ack + {by}"
            );
        }
        for by in [-1, -17, -1023, -1024, -1025, -30_000] {
            assert!(!is_taken(&mut net, id, from_server, &shifted(&datagram, SEQUENCE, by)), "{by}");
        }
        assert!(is_taken(&mut net, id, from_server, &datagram));
        assert_in_play(&mut net);
    }
}

#[test]
fn stale_acks_and_extreme_ack_fields_lose_no_message() {
    for from_server in [false, true] {
        for (by, bits, delay) in
            [(-1, 0, 0), (-1024, 255, 254), (-30_000, 255, 0), (0, 255, 254), (0, 0, 255)]
        {
            let (mut net, id) = Net::duel(link(20, 0.0));
            net.ticks(10);
            let mut datagram = shifted(&intercept_long(&mut net, id, from_server), ack_at(from_server), by);
            datagram[ack_bits_at(from_server)..ack_at(from_server)].fill(bits);
            datagram[ACK_DELAY] = delay;
            is_taken(&mut net, id, from_server, &datagram);
            assert_in_play(&mut net);
            let messages = if from_server { net.players[0].messages() } else { net.server_messages() };
            assert_eq!((messages.len(), messages[0]), (2, &b"genuine"[..]));
            for stats in [net.server.stats(id).unwrap(), net.players[0].client.stats()] {
                assert!((10 * MS..60 * MS).contains(&stats.round_trip), "{stats:?}");
            }
        }
    }
}

#[test]
fn a_sequence_from_the_future_is_refused_and_changes_nothing() {
    for from_server in [false, true] {
        let mut net = Net::new(|config| (config.plaintext, config.seed) = (false, None));
        let id = net.join(link(20, 0.0));
        let datagram = intercept(&mut net, from_server, b"genuine");
        for by in [1, 1024, 30_000, i16::MAX, i16::MIN] {
            assert!(!is_taken(&mut net, id, from_server, &shifted(&datagram, SEQUENCE, by)), "{by}");
        }
        assert!(is_taken(&mut net, id, from_server, &datagram));
        assert_in_play(&mut net);
    }
}

/// Plaintext cannot tell such a datagram from its peer's own, so the session is lost.
#[test]
fn a_far_future_sequence_in_plaintext_ends_that_session_on_time_and_no_other() {
    for (from_server, by) in [(false, 5000), (false, 30_000), (true, 5000), (true, 30_000)] {
        let (mut net, id) = Net::duel(link(20, 0.0));
        let other = net.join(link(20, 0.0));
        let datagram = intercept_long(&mut net, id, from_server);
        is_taken(&mut net, id, from_server, &shifted(&datagram, SEQUENCE, by));
        net.ticks(210);
        assert_eq!(net.farewells(), [Reason::TimedOut]);
        assert_eq!(net.players[0].farewell().unwrap().0, Reason::TimedOut);
        assert_eq!(net.server.clients().collect::<Vec<_>>(), [other]);
        assert_eq!(net.players[1].messages().len(), usize::from(from_server));
    }
}

#[test]
fn an_outage_does_not_lower_the_rate() {
    for (seed, outage) in (0..24).zip([10, 20, 100].into_iter().cycle()) {
        let (mut net, id) = Net::duel(Conditions { seed, ..link(100, 0.05) });
        let rate = net.server.stats(id).unwrap().rate;
        let start = 40 + seed as u32;
        for tick in 0..start + outage + 60 {
            net.players[0].frozen = (start..start + outage).contains(&tick);
            net.server.send(Recipients::All, Delivery::Reliable, b"news").unwrap();
            net.tick();
            assert_eq!(net.server.stats(id).unwrap().rate, rate, "seed {seed}, tick {tick}");
        }
    }
}

#[test]
fn no_datagram_needs_an_ip_packet_over_1280_bytes() {
    let mut net = Net::new(|config| (config.plaintext, config.seed) = (false, None));
    let mut dice = Dice(1);
    net.wire = Some(Vec::new());
    net.server.set_table(1, &dice.bytes(4000), false).unwrap();
    (0..2000).for_each(|slot| net.set(slot, Body::valued(dice.below(u32::MAX))));
    let id = net.join_with(link(40, 0.05), |config| config.join_data = dice.bytes(4096));
    net.run(SECOND);
    let data = dice.bytes(30_000);
    net.server.send(Recipients::All, Delivery::Reliable, &data).unwrap();
    net.server.transfer(id, 1, &data).unwrap();
    net.players[0].client.send(Delivery::Reliable, &data).unwrap();
    net.players[0].client.transfer(1, &data).unwrap();
    net.ticks(100);
    assert!(net.players[0].messages() == [&data] && net.server_messages() == [&data]);
    assert_eq!(net.players[0].slots().len(), 2000);
    for from_server in [false, true] {
        let sent = net.wire.iter().flatten().filter(|sent| sent.from_server == from_server);
        let largest = sent.map(|sent| sent.bytes.len()).max().unwrap();
        assert!((1100..=1232).contains(&largest), "{largest}");
    }
}

#[test]
fn a_session_follows_its_client_and_not_a_replay() {
    let mut net = Net::new(|config| (config.plaintext, config.seed) = (false, None));
    let id = net.join(link(40, 0.0));
    let third = Address::new(b"third").unwrap();
    net.wire = Some(Vec::new());
    for place in ["10.0.0.1:1000", "10.0.0.1:2000", "10.9.9.9:2000"] {
        let place = Address::from(place.parse::<std::net::SocketAddr>().unwrap());
        net.players[0].address = place;
        assert_in_play(&mut net);
        assert_eq!(net.server.client_address(id).unwrap(), place);
    }
    for sent in net.wire.replace(Vec::new()).unwrap().iter().filter(|sent| !sent.from_server) {
        net.server.receive(third, &sent.bytes).unwrap();
    }
    assert_in_play(&mut net);
    assert!(net.wire.iter().flatten().all(|sent| sent.address != third));

    // A copy that outruns the original earns a challenge, and no more.
    let stolen = intercept(&mut net, false, b"raced");
    net.server.receive(third, &stolen).unwrap();
    assert_in_play(&mut net);
    assert_eq!(net.server.client_address(id).unwrap(), net.players[0].address);
    assert_eq!(net.wire.iter().flatten().filter(|sent| sent.address == third).count(), 1);
}

#[test]
fn a_loading_client_may_be_silent_for_a_minute() {
    let mut net = Net::new(|_| ());
    net.add(link(40, 0.0), |config| config.manual_ready = true);
    net.run_until(SECOND, |net| net.players[0].saw(ClientEvent::Level));
    net.players[0].frozen = true;
    net.ticks(1200);
    net.players[0].frozen = false;
    assert!(net.players[0].client.ready(&[]).unwrap());
    assert_in_play(&mut net);
}

#[test]
fn a_silent_client_times_out_on_schedule() {
    for (loading, limit) in [(false, 10 * SECOND), (true, 30 * SECOND)] {
        let mut net = Net::new(|config| config.loading_timeout = 30 * SECOND);
        net.wire = Some(Vec::new());
        net.add(link(40, 0.0), |config| config.manual_ready = loading);
        net.ticks(40);
        net.players[0].frozen = true;
        let last = net.wire.take().unwrap().iter().rfind(|sent| !sent.from_server).unwrap().at + 20 * MS;
        while net.farewells().is_empty() && net.now < 60 * SECOND {
            net.tick();
        }
        assert_eq!(net.farewells(), [Reason::TimedOut]);
        assert!((limit..=limit + TICK).contains(&(net.now - last)), "{}", net.now - last);
    }
}
