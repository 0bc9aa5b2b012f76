//! Datagrams from outside any session: floods, the engine's own, and status queries.

use crate::allocation::live_bytes;
use crate::game::*;
use crate::link::assert_in_play;
use crate::net::*;
use snapwire::*;

#[test]
fn a_hundred_thousand_strangers_cost_no_memory_and_disturb_nobody() {
    // The learner's samples would grow meanwhile, to their own limit.
    let mut net = Net::new(|config| (config.plaintext, config.seed, config.learns) = (false, None, false));
    net.wire = Some(Vec::new());
    let id = net.join(link(40, 0.0));
    let genuine = net.wire.take().unwrap().into_iter().filter(|sent| !sent.from_server);
    let mut models: Vec<_> = genuine.map(|sent| sent.bytes).collect();
    models.push(ServerStatus::query(1).to_vec());
    let mut dice = Dice(1);
    let mut replies = 0;
    let play = |net: &mut Net, value| {
        net.set(0, Body::valued(value));
        net.tick();
        assert_eq!(net.players[0].latest(0).unwrap().0.value, value);
    };
    // The histories of play itself fill first.
    (0..1200).for_each(|value| play(&mut net, value));
    let settled = live_bytes();
    for round in 0..500u32 {
        for number in 0..200 {
            let mut datagram = models[dice.below(models.len() as u32) as usize].clone();
            let at = dice.below(datagram.len() as u32) as usize;
            match dice.below(4) {
                0 => datagram.truncate(at),
                1 => datagram[at] ^= 1 << dice.below(8),
                2 => datagram = [vec![0x90 + dice.below(16) as u8], dice.bytes(at * 12)].concat(),
                _ => {}
            }
            let from = Address::new(&u64::from(round * 200 + number).to_le_bytes()).unwrap();
            net.server.receive(from, &datagram).unwrap();
            let mut answered = 0;
            while let Some((to, reply)) = net.server.transmit().unwrap() {
                assert_eq!(to, from);
                answered += reply.len();
                replies += 1;
            }
            assert!(answered <= datagram.len());
        }
        play(&mut net, round);
    }
    assert!(live_bytes() - settled < 4 << 10, "grew by {}", live_bytes() - settled);
    assert!(replies > 10_000 && net.server.datagrams_dropped() > 10_000);
    assert_eq!((net.server.clients().collect::<Vec<_>>(), net.events.len()), (vec![id], 2));
    net.join(link(40, 0.0));
    assert_in_play(&mut net);
}

#[test]
fn foreign_datagrams_pass_both_ways_only_when_asked_for() {
    for takes in [false, true] {
        let mut net = Net::new(|config| config.takes_foreign = takes);
        net.join_with(link(20, 0.0), |config| config.takes_foreign = takes);
        let home = net.players[0].address;
        net.players[0].client.send_foreign(Address::default(), b"\xffgetinfo").unwrap();
        net.server.send_foreign(home, b"\xffinfo").unwrap();
        assert_in_play(&mut net);
        assert_eq!(net.events.contains(&(ServerEvent::Foreign(home), b"\xffgetinfo".into())), takes);
        let answer = (ClientEvent::Foreign(Address::default()), b"\xffinfo".into());
        assert_eq!(net.players[0].events.contains(&answer), takes);
        for bad in [&b""[..], b"\x90", b"\x9f"] {
            assert_eq!(net.server.send_foreign(home, bad).unwrap_err().kind(), ErrorKind::Argument);
        }
    }
}

#[test]
fn status_queries_are_answered_within_a_rate_or_not_at_all() {
    let ask = |net: &mut Net, token| {
        net.server.receive(Address::new(b"browser").unwrap(), &ServerStatus::query(token)).unwrap();
        let answer = net.server.transmit().unwrap()?.1;
        assert!(answer.len() < ServerStatus::query(token).len());
        assert_eq!(ServerStatus::parse(token + 1, answer), None);
        ServerStatus::parse(token, answer)
    };
    let name = "n".repeat(63);
    let level = "l".repeat(63);
    let mut net = Net::new(|config| (config.name, config.max_clients) = (name.clone(), 9));
    net.server.set_level(&Level { name: level.clone(), ..Level::default() }).unwrap();
    net.join(link(20, 0.0));
    let status = ask(&mut net, 7).unwrap();
    assert_eq!((status.protocol, status.is_compatible()), (2, true));
    assert_eq!((status.name, status.level, status.players, status.max_clients), (name, level, 1, 9));
    let mut answered = 0;
    for _ in 0..200 {
        net.step(5 * MS);
        answered += (0..50).filter_map(|token| ask(&mut net, token)).count();
    }
    assert!((200..=250).contains(&answered), "{answered}");
    assert_eq!(ask(&mut Net::new(|config| config.answers_queries = false), 7), None);
}
