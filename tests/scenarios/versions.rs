//! Meeting a peer of release 1.0. Its datagrams are spelt out, since the library's own constants move on.

use crate::game::*;
use crate::net::*;
use snapwire::*;

const HELLO: u8 = 0x90;
const REJECT: u8 = 0x93;
const QUERY: u8 = 0x94;
const STATUS: u8 = 0x95;
/// The places of a hello's version, and of the part of its nonce that a reply repeats.
const VERSION: usize = 4;
const ECHO: std::ops::Range<usize> = 6..14;
/// Whether the server and the client use plaintext. A difference in version must be told before one in mode.
const MODES: [(bool, bool); 4] = [(false, false), (false, true), (true, false), (true, true)];

fn padded(parts: &[&[u8]], length: usize) -> Vec<u8> {
    let mut datagram = parts.concat();
    datagram.resize(length, 0);
    datagram
}

fn net_with(plaintext: bool) -> Net {
    Net::new(|config| (config.plaintext, config.seed) = (plaintext, None))
}

/// Adds a client, and takes the hello that it sends first.
fn first_hello(net: &mut Net) -> Vec<u8> {
    let index = net.add(link(0, 0.0), |_| ());
    net.players[index].mute = true;
    net.players[index].client.transmit().unwrap().unwrap().1.to_vec()
}

#[track_caller]
fn only_answer(net: &mut Net, datagram: &[u8]) -> Vec<u8> {
    let from = Address::new(b"release 1.0").unwrap();
    net.server.receive(from, datagram).unwrap();
    let (to, answer) = net.server.transmit().unwrap().expect("an answer");
    let answer = answer.to_vec();
    assert_eq!(to, from);
    assert!(net.server.transmit().unwrap().is_none());
    answer
}

#[test]
fn a_hello_of_protocol_1_gets_a_reject_that_names_another_version() {
    let nonce: Vec<u8> = (1..=32).collect();
    let version = first_hello(&mut net_with(true))[VERSION];
    for (server, client) in MODES {
        let mut net = net_with(server);
        let hello = padded(&[&[HELLO], b"SNW", &[1, client.into()], &nonce], 128);
        let reject = only_answer(&mut net, &hello);
        assert_eq!(reject, [&[REJECT], &hello[ECHO], &[version, server.into()]].concat());
        // 1.0 would take its own version for a quarrel over encryption.
        assert_ne!(version, 1);
        net.run(SECOND);
        assert_eq!(net.events, []);
    }
}

#[test]
fn a_reject_of_protocol_1_ends_a_client_and_names_both_versions() {
    for (server, client) in MODES {
        let mut net = net_with(client);
        let hello = first_hello(&mut net);
        // 1.0 drops any other hello without a word.
        assert!(hello.len() >= 128 && hello.starts_with(&[HELLO, b'S', b'N', b'W']), "{hello:02x?}");
        let reject = [&[REJECT], &hello[ECHO], &[1, server.into()]].concat();
        net.players[0].client.receive(Address::default(), &reject).unwrap();
        net.run(10 * MS);
        let (reason, text) = net.players[0].farewell().expect("a farewell");
        assert_eq!(reason, Reason::Version);
        let numbers: Vec<u8> = text.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse).collect();
        assert_eq!(numbers, [1, hello[VERSION]], "{text}");
        assert_ne!(hello[VERSION], 1);
    }
}

const TOKEN: u64 = 0x0807_0605_0403_0201;

fn old_query() -> Vec<u8> {
    padded(&[&[QUERY], b"SNW", &TOKEN.to_le_bytes()], 160)
}

/// One player of 300, on the server "café" and the level "yard".
fn old_status() -> Vec<u8> {
    [&[STATUS][..], &TOKEN.to_le_bytes(), &[1, 0, 44, 1], b"\x05caf\xc3\xa9", b"\x04yard"].concat()
}

#[test]
fn a_query_of_release_1_0_is_answered_in_its_format() {
    let mut net = Net::new(|config| (config.name, config.max_clients) = ("café".into(), 300));
    net.server.set_level(&Level { name: "yard".into(), ..Level::default() }).unwrap();
    net.join(link(20, 0.0));
    assert_eq!(only_answer(&mut net, &old_query()), old_status());
}

#[test]
fn a_server_of_release_1_0_can_be_queried() {
    // 1.0 reads 12 bytes of a query, and wants its length.
    let query = ServerStatus::query(TOKEN);
    assert_eq!((&query[..12], query.len()), (&old_query()[..12], old_query().len()));
    let status = ServerStatus::parse(TOKEN, &old_status()).unwrap();
    assert_eq!((&*status.name, &*status.level, status.players, status.max_clients), ("café", "yard", 1, 300));
    assert_eq!((status.protocol, status.is_compatible()), (1, false));
}
