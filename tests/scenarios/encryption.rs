//! What encryption hides and refuses, and the server's key.

use crate::game::*;
use crate::link::{assert_in_play, intercept, is_taken};
use crate::net::*;
use snapwire::*;

fn encrypted(key: Option<ServerKey>) -> Net {
    Net::new(|config| (config.plaintext, config.seed, config.key) = (false, None, key))
}

/// Whether `text` is in any datagram, at any bit offset.
fn is_readable(net: &Net, text: &str) -> bool {
    net.wire.iter().flatten().any(|sent| {
        (0..8).any(|shift| {
            let pairs = sent.bytes.windows(2).map(|pair| u16::from_le_bytes([pair[0], pair[1]]));
            let bytes: Vec<_> = pairs.map(|pair| (pair >> shift) as u8).collect();
            bytes.windows(text.len()).any(|window| window == text.as_bytes())
        })
    })
}

#[test]
fn what_plaintext_shows_encryption_hides() {
    for (mut net, shows) in [(Net::new(|_| ()), true), (encrypted(None), false)] {
        net.wire = Some(Vec::new());
        net.server.set_level(&Level { name: "the level".into(), ..Level::default() }).unwrap();
        net.server.set_table(1, b"the table", false).unwrap();
        let id = net.join_with(link(20, 0.0), |config| config.join_data = b"the password".into());
        net.server.send(Recipients::All, Delivery::Unreliable, b"the notice").unwrap();
        net.server.transfer(id, 1, b"the download").unwrap();
        net.players[0].client.send(Delivery::Reliable, b"the chat").unwrap();
        net.ticks(20);
        net.server.kick(id, "the verdict").unwrap();
        net.ticks(20);
        let sent = ["level", "table", "password", "notice", "download", "chat", "verdict"];
        for text in sent.map(|word| format!("the {word}")).into_iter().chain(["velocity".into()]) {
            assert_eq!(is_readable(&net, &text), shows, "{text}");
        }
    }
}

#[test]
fn any_changed_or_replayed_datagram_is_dropped() {
    for from_server in [false, true] {
        let mut net = encrypted(None);
        let id = net.join(link(20, 0.0));
        let datagram = intercept(&mut net, from_server, b"genuine");
        for bit in 0..datagram.len() * 8 {
            let mut changed = datagram.clone();
            changed[bit / 8] ^= 1 << (bit % 8);
            assert!(!is_taken(&mut net, id, from_server, &changed), "bit {bit}");
            assert!(!is_taken(&mut net, id, from_server, &datagram[..bit / 8]));
        }
        assert!(!is_taken(&mut net, id, from_server, &[&datagram[..], &[0]].concat()));
        assert!(!is_taken(&mut net, id, !from_server, &datagram), "reflected to its sender");
        assert!(is_taken(&mut net, id, from_server, &datagram));
        for ticks in [0, 10, 1100] {
            net.ticks(ticks);
            assert!(!is_taken(&mut net, id, from_server, &datagram), "replayed after {ticks} ticks");
        }
        assert_eq!([net.players[0].messages(), net.server_messages()].concat(), [b"genuine"]);
        assert_in_play(&mut net);
    }
}

#[test]
fn a_client_joins_with_the_right_pin_or_none_and_learns_the_key() {
    let key = ServerKey::generate().unwrap();
    for pin in [Some(*key.public()), None] {
        let mut net = encrypted(Some(key.clone()));
        net.join_with(rough(0.2), |config| config.server_key = pin);
        assert_eq!(net.server.public_key(), Some(key.public()));
        assert_eq!(net.players[0].client.status().server_key, Some(*key.public()));
    }
}

#[test]
fn a_wrong_pin_ends_the_join_before_its_data_is_sent() {
    let mut net = encrypted(None);
    net.wire = Some(Vec::new());
    let pin = *ServerKey::generate().unwrap().public();
    net.add(link(20, 0.0), |config| (config.server_key, config.join_data) = (Some(pin), b"password".into()));
    net.run(15 * SECOND);
    assert_eq!((net.players[0].farewell().unwrap().0, net.players[0].events.len()), (Reason::WrongKey, 1));
    assert_eq!(net.events, []);
    const HELLO: u8 = 0x90;
    assert!(net.wire.iter().flatten().all(|sent| sent.from_server || sent.bytes[0] == HELLO));
}

#[test]
fn sides_that_differ_on_encrypting_part_with_version() {
    for (mut net, plaintext, text) in
        [(encrypted(None), true, "server encrypts"), (Net::new(|_| ()), false, "server uses plaintext")]
    {
        net.add(link(20, 0.0), |config| (config.plaintext, config.seed) = (plaintext, None));
        net.run(SECOND);
        let (reason, said) = net.players[0].farewell().unwrap();
        assert!(reason == Reason::Version && said.contains(text), "{reason:?}: {said}");
        assert_eq!(net.events, []);
    }
}

#[test]
fn a_key_file_loads_as_saved_is_never_replaced_and_shows_damage() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}.key", std::process::id()));
    _ = std::fs::remove_file(&path);
    let kind = |loaded: Result<ServerKey>| loaded.err().map(|error| error.kind());
    assert_eq!(kind(ServerKey::load(&path)), Some(ErrorKind::System));
    let key = ServerKey::generate().unwrap();
    key.save(&path).unwrap();
    assert_eq!(ServerKey::generate().unwrap().save(&path).unwrap_err().kind(), ErrorKind::System);
    assert!(ServerKey::load(&path).unwrap() == key);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o077, 0);

    let text = std::fs::read_to_string(&path).unwrap();
    assert!(ServerKey::parse(format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes()).unwrap() == key);
    for length in 0..text.trim_end().len() {
        assert_eq!(kind(ServerKey::parse(&text.as_bytes()[..length])), Some(ErrorKind::Format));
    }
    for label in ["secret", "public"] {
        let mut damaged = text.clone().into_bytes();
        let at = text.find(label).unwrap() + 30;
        damaged[at] = if damaged[at] == b'0' { b'1' } else { b'0' };
        std::fs::write(&path, damaged).unwrap();
        let error = ServerKey::load(&path).err().unwrap();
        assert!(error.kind() == ErrorKind::Format && error.message().contains(".key"), "{error}");
    }
    std::fs::remove_file(path).unwrap();
}
