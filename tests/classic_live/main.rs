//! The headless client against Debian's OpenArena server, and against a model of a server.
#![cfg(all(feature = "classic", unix))]
#![allow(unsafe_code)]

mod model;
mod rig;
mod waits;

use std::ffi::CString;

use rig::{Player, Server, call, read_demo, sized};
use snapwire::classic::ffi::*;
use snapwire::classic::{Client, ClientConfig, Event, Query, query};
use snapwire::ffi::*;
use snapwire::{ErrorKind, Reason};

/// Turns and runs until the server shows both, which takes the right id, key and clock.
fn run_about(player: &mut Player) {
    player.until("playing", |player| player.status().state == SNW_STATE_PLAYING);
    player.command.forwardmove = 0;
    player.command.angles[1] += 9000;
    player.until("turning", |Player { state, command, .. }| {
        let yaw = (state.viewangles[1] * 65536.0 / 360.0).round() as i32;
        (yaw - state.delta_angles[1] - command.angles[1]) as i16 == 0
    });
    let start = player.state.origin;
    player.command.forwardmove = 127;
    player.until("running", |Player { state, .. }| {
        (state.origin[0] - start[0]).hypot(state.origin[1] - start[1]) > 4.0
    });
    player.command.forwardmove = 0;
}

fn chat(player: &mut Player, word: &str) {
    let text = CString::new(format!("say \"{word} 5%\"")).unwrap();
    let before = player.status().snapshots;
    // The server ignores chat within a second of the command before.
    player.until("a pause", |player| player.status().snapshots > before + 25);
    assert_eq!(call!(snw_classic_client_command(player, text.as_ptr())), 0);
    player.until(word, |player| player.count(SNW_CLASSIC_COMMAND, &format!("{word} 5.")) > 0);
}

fn play_a_match(mut server: Server, protocol: u32, flags: u32) {
    let mut player = Player::join(&server, 0);
    run_about(&mut player);
    let status = player.status();
    assert_eq!((status.protocol, status.flags, status.slot), (protocol, flags, player.state.clientNum));
    assert_eq!(player.seen[0].kind, SNW_CLASSIC_CONNECTED);
    assert!(server.ask(SNW_CLASSIC_QUERY_STATUS).contains("\"Tester\""));
    chat(&mut player, "hello");

    let path = CString::new(server.home.join("match.dm_71").to_str().unwrap()).unwrap();
    assert_eq!(call!(snw_classic_client_record(player, path.as_ptr())), 0);
    let recorded_from = player.seen.len();
    // Together these need fragments.
    let long = CString::new(format!("nothing {}", "Z".repeat(1000))).unwrap();
    (0..3).for_each(|_| assert_eq!(call!(snw_classic_client_command(player, long.as_ptr())), 0));
    player.until("long commands", |player| player.status().pending_commands == 0);

    let lossy = snw_conditions { loss: 0.1, delay: 10_000, seed: 1, ..sized() };
    assert_eq!(call!(snw_classic_client_simulate(player, &lossy)), 0);
    chat(&mut player, "lossy");
    server.console("map oa_dm2");
    player.until("a new map", |player| player.config_string(0).contains("oa_dm2"));
    run_about(&mut player);
    chat(&mut player, "changed");

    let id = player.config_string(1);
    let gamestates = player.count(SNW_CLASSIC_GAMESTATE, "");
    server.console("map_restart 0");
    player.until("a restart", |player| player.config_string(1) != id);
    run_about(&mut player);
    chat(&mut player, "restarted");
    assert_eq!(player.count(SNW_CLASSIC_GAMESTATE, ""), gamestates);
    player.snapshots(200u64.saturating_sub(player.status().snapshots));
    assert!(player.status().lost > 3);

    assert_eq!(call!(snw_classic_client_simulate(player, std::ptr::null())), 0);
    player.snapshots(2);
    assert_eq!(call!(snw_classic_client_disconnect(player)), 0);
    player.until("leaving", |player| player.reason == Some(SNW_REASON_LEFT));
    assert!((0..3).any(|_| !server.ask(SNW_CLASSIC_QUERY_STATUS).contains("Tester")));

    let mut live = player.seen.split_off(recorded_from);
    live.retain(|seen| ![SNW_CLASSIC_INVALID_SNAPSHOT, SNW_CLASSIC_DISCONNECTED].contains(&seen.kind));
    let demo = read_demo(&path);
    assert!(demo.len() > 100 && demo[1..] == live, "{} events against {}", demo.len(), live.len());
}

#[test]
fn a_match_in_each_mode() {
    std::thread::scope(|scope| {
        for (number, flags) in [(71, 0), (72, SNW_CLASSIC_CHECKSUMS)] {
            if let Some(server) = Server::start(&[("com_protocol", &number.to_string())]) {
                scope.spawn(move || play_a_match(server, number, flags));
            }
        }
    });
}

#[test]
fn a_server_without_legacy_mode_refuses_admits_and_kicks() {
    let Some(mut server) = Server::start(&[("com_legacyprotocol", "0")]) else { return };
    let mut stranger = Player::join(&server, 43);
    stranger.until("a refusal", |player| player.reason == Some(SNW_REASON_REFUSED));
    assert_eq!(stranger.count(SNW_CLASSIC_DISCONNECTED, "protocol"), 1);

    let mut player = Player::join(&server, 0);
    run_about(&mut player);
    assert_eq!((player.status().protocol, player.status().flags), (71, SNW_CLASSIC_CHECKSUMS));
    server.console(&format!("clientkick {}", player.status().slot));
    player.until("a kick", |player| player.reason == Some(SNW_REASON_KICKED));
    assert_eq!(player.count(SNW_CLASSIC_DISCONNECTED, "kicked"), 1);
}

#[test]
fn a_pure_server_is_named() {
    let Some(server) = Server::start(&[("sv_pure", "1")]) else { return };
    let mut player = Player::join(&server, 0);
    player.until("a refusal", |player| player.reason == Some(SNW_REASON_REFUSED));
    assert_eq!(player.count(SNW_CLASSIC_DISCONNECTED, "sv_pure"), 1);
}

#[test]
fn a_named_protocol_gets_its_mode() {
    let Some(server) = Server::start(&[("com_protocol", "72")]) else { return };
    for (protocol, flags) in [(71, 0), (72, SNW_CLASSIC_CHECKSUMS)] {
        let mut player = Player::join(&server, protocol);
        run_about(&mut player);
        assert_eq!((player.status().protocol, player.status().flags), (protocol, flags));
    }
}

#[test]
fn a_gamestate_that_cannot_be_read_ends_in_a_time_out() {
    let Some(server) = Server::start(&[]) else { return };
    let mut config = ClientConfig::default();
    config.address = Some(server.address.to_str().unwrap().into());
    config.timeout = 3_000_000;
    config.tables.entity.fields.truncate(1);
    let mut client = Client::new(&config).unwrap();
    let last = (0..2000).find_map(|_| {
        client.wait(10_000).unwrap();
        client.poll().filter(|event| matches!(event, Event::Disconnected(..)))
    });
    assert!(
        matches!(&last, Some(Event::Disconnected(Reason::TimedOut, text)) if text.contains("dropped: gamestate")),
        "{last:?}"
    );
}

#[test]
fn a_long_status_arrives_whole() {
    let socket = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = socket.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        let mut request = [0; 64];
        let (length, from) = socket.recv_from(&mut request).unwrap();
        for (token, players) in [(&b"0"[..], 1), (&request[14..length], 500)] {
            let head = b"\xff\xff\xff\xffstatusResponse\n\\challenge\\";
            socket
                .send_to(&[&head[..], token, b"\n", &b"0 50 \"name\"\n".repeat(players)].concat(), from)
                .unwrap();
        }
    });
    assert_eq!(query(&address, Query::Status, 10_000_000).unwrap().0.lines().count(), 501);
}

#[test]
fn junk_is_counted_and_does_not_put_off_the_time_out() {
    let mut client = Client::new(&ClientConfig::default()).unwrap();
    for second in 0..=30 {
        assert_eq!(client.poll(), None);
        client.set_clock(second * 1_000_000).unwrap();
        client.receive(b"\xff\xff\xff\xffinfoResponse\n\\protocol\\68\\challenge\\1").unwrap();
    }
    assert!(matches!(client.poll(), Some(Event::Disconnected(Reason::TimedOut, _))));
    assert_eq!(client.status().dropped, 31);
    assert_eq!(client.command(b"say").unwrap_err().kind(), ErrorKind::State);
}

#[test]
fn bad_userinfo_and_too_many_commands_are_refused() {
    let mut config = ClientConfig::default();
    let long = format!(r"\name\{}", "x".repeat(890));
    let mut client = Client::new(&config).unwrap();
    assert_eq!(client.command(&[b'x'; 1024]).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!((0..100).take_while(|_| client.command(b"x").is_ok()).count(), 63);
    for userinfo in [r"\name", "\\name\\a\"b", r"\name\a;b", &long] {
        config.userinfo = userinfo.into();
        assert!(Client::new(&config).is_err(), "{userinfo}");
    }
}
