//! 64 clients join, leave and change level under changing faults, for `SNAPWIRE_SOAK_MINUTES` simulated minutes.

use crate::allocation::live_bytes;
use crate::game::*;
use crate::net::*;
use snapwire::*;
use std::collections::BTreeMap;

const CLIENTS: usize = 64;
const ENTITIES: u32 = 6;
const TICKS_A_MINUTE: u64 = 600;
/// A session that is not over this long after it should be has lost a message.
const PATIENCE: Micros = 60 * SECOND;

/// The world as a function of the tick. Slot 0 always exists; the others come and go.
fn truth(slot: u32, tick: u64) -> Option<Body> {
    let age = (tick / u64::from(1 + slot * slot)) as u32;
    let body = Body { value: age.wrapping_mul(0x9e37_79b9) ^ slot, ..Body::at((age % 1000) as f32) };
    (slot == 0 || age % 8 != 7).then_some(body)
}

/// One side's reliable messages. Each is numbered, and one of nine bytes is the last.
#[derive(Default)]
struct Talk {
    sent: u64,
    heard: u64,
    said_all: bool,
    heard_all: bool,
}

impl Talk {
    fn message(number: u64) -> Vec<u8> {
        number.to_le_bytes().repeat(if number % 23 == 22 { 300 } else { 1 })
    }

    fn next(&mut self) -> Vec<u8> {
        self.sent += 1;
        Self::message(self.sent)
    }

    /// The last message gives the number of the others.
    fn last(&mut self) -> Vec<u8> {
        self.said_all = true;
        [&self.sent.to_le_bytes()[..], b"."].concat()
    }

    fn hear(&mut self, message: &[u8]) {
        assert!(!self.heard_all, "a message follows the last");
        if message.len() == 9 {
            assert_eq!(message[..8], self.heard.to_le_bytes(), "messages are lost");
            self.heard_all = true;
        } else {
            self.heard += 1;
            assert!(message == Self::message(self.heard), "message {} is out of turn", self.heard);
        }
    }
}

struct Visit {
    talk: Talk,
    leaves_at: Micros,
}

#[derive(Default)]
struct Figures {
    sessions: u64,
    levels: u64,
    messages: u64,
    states: u64,
}

struct Soak {
    net: Net,
    dice: Dice,
    visits: Vec<Visit>,
    guests: BTreeMap<u64, (ClientId, Talk)>,
    figures: Figures,
}

impl Soak {
    fn faults(&mut self) -> Conditions {
        let mut below = |limit| self.dice.below(limit);
        Conditions {
            delay: Micros::from(below(150)) * MS,
            jitter: Micros::from(below(40)) * MS,
            loss: f64::from(below(25)) / 100.0,
            burst: f64::from(below(3)),
            duplicate: f64::from(below(10)) / 100.0,
            reorder: f64::from(below(20)) / 100.0,
            seed: below(1 << 30).into(),
            ..Conditions::default()
        }
    }

    fn arrive(&mut self) {
        self.figures.sessions += 1;
        let faults = self.faults();
        let serial = self.figures.sessions;
        let index =
            self.net.add(faults, |config| (config.seed, config.timeout) = (Some(serial), 20 * SECOND));
        self.net.players[index].address = Address::new(&serial.to_le_bytes()).unwrap();
        let leaves_at = self.net.now + Micros::from(self.dice.below(60)) * SECOND;
        self.visits.push(Visit { talk: Talk::default(), leaves_at });
    }

    fn serve(&mut self) {
        let Self { net: Net { server, events, .. }, guests, dice, figures, .. } = self;
        for (event, data) in events.drain(..) {
            match event {
                ServerEvent::Connected(peer) => {
                    assert!(guests.insert(peer.id.0, (peer.id, Talk::default())).is_none());
                }
                ServerEvent::Message { from, .. } => guests.get_mut(&from.id.0).unwrap().1.hear(&data),
                ServerEvent::Disconnected(peer, reason) => {
                    let (_, talk) = guests.remove(&peer.id.0).unwrap();
                    assert!(
                        talk.heard_all && matches!(reason, Reason::Left | Reason::TimedOut),
                        "{reason:?}"
                    );
                    figures.messages += talk.heard + talk.sent;
                }
                _ => {}
            }
        }
        for (id, talk) in guests.values_mut().filter(|(_, talk)| !talk.said_all) {
            if talk.heard_all || dice.one_in(10) {
                let message = if talk.heard_all { talk.last() } else { talk.next() };
                server.send(Recipients::Client(*id), Delivery::Reliable, &message).unwrap();
            }
        }
        if dice.one_in(300) {
            figures.levels += 1;
            let name = server.tick().to_string();
            server.set_level(&Level { name, ..Level::default() }).unwrap();
        }
        for slot in 0..ENTITIES {
            match truth(slot, server.tick() + 1) {
                Some(body) => server.set(slot, BODY, body.bytes()).unwrap(),
                None => _ = server.remove(slot),
            }
        }
    }

    /// Checks and plays one client. Returns whether it stays.
    fn play(&mut self, index: usize) -> bool {
        if self.dice.one_in(100) {
            let faults = self.faults();
            self.net.players[index].set_link(faults);
        }
        let player = &mut self.net.players[index];
        let Visit { talk, leaves_at } = &mut self.visits[index];
        assert!(self.net.now < *leaves_at + PATIENCE, "a session is stuck");
        for (event, data) in player.events.drain(..) {
            match event {
                ClientEvent::Message { .. } => talk.hear(&data),
                ClientEvent::Disconnected(reason) => {
                    assert!(talk.heard_all && reason == Reason::Left, "{reason:?}")
                }
                _ => {}
            }
        }
        let state = player.client.status().state;
        if state == ClientState::Playing {
            let level_began = player.client.level().unwrap().name.parse().unwrap_or(0);
            for (slot, (body, info)) in (0..ENTITIES).filter_map(|slot| Some((slot, player.latest(slot)?))) {
                assert_eq!(
                    [info.tick, info.known_tick].map(|tick| truth(slot, tick)),
                    [Some(body); 2],
                    "{info:?}"
                );
                assert!(info.tick > level_began, "{info:?} is of an earlier level");
                self.figures.states += 1;
            }
        }
        match state {
            ClientState::Connecting | ClientState::Closing => {}
            ClientState::Closed => return false,
            // Some vanish without a word.
            _ if talk.heard_all && self.dice.one_in(4) => return false,
            _ if talk.heard_all => player.client.disconnect(""),
            _ if talk.said_all => {}
            _ if self.net.now >= *leaves_at => player.client.send(Delivery::Reliable, &talk.last()).unwrap(),
            _ if self.dice.one_in(10) => player.client.send(Delivery::Reliable, &talk.next()).unwrap(),
            _ => {}
        }
        true
    }

    fn tick(&mut self) {
        self.serve();
        self.net.tick();
        for index in (0..self.visits.len()).rev() {
            if !self.play(index) {
                self.net.players.swap_remove(index);
                self.visits.swap_remove(index);
            }
        }
    }
}

#[test]
fn a_long_match_shows_no_false_state_loses_no_message_and_holds_its_memory() {
    let minutes = std::env::var("SNAPWIRE_SOAK_MINUTES").map_or(3, |minutes| minutes.parse().unwrap());
    assert!(minutes >= 3, "memory takes over a minute to settle");
    let ticks = minutes * TICKS_A_MINUTE;
    let before = live_bytes();
    let mut net = Net::new(|config| {
        config.tick_rate = 10.0;
        config.max_entities = ENTITIES;
        // Those who vanish hold their slots until they time out.
        config.max_clients = 128;
        config.timeout = 20 * SECOND;
        config.loading_timeout = 20 * SECOND;
    });
    net.grain = 50 * MS;
    let mut soak =
        Soak { net, dice: Dice(1), visits: Vec::new(), guests: BTreeMap::new(), figures: Figures::default() };
    let mut peaks = [0; 3];
    for tick in 0..ticks {
        (soak.visits.len()..CLIENTS).for_each(|_| soak.arrive());
        soak.tick();
        let peak = &mut peaks[(tick * 3 / ticks) as usize];
        *peak = (live_bytes() - before).max(*peak);
    }
    (0..3 * TICKS_A_MINUTE).for_each(|_| soak.tick());
    assert_eq!((soak.visits.len(), soak.guests.len(), soak.net.server.clients().count()), (0, 0, 0));
    let Figures { sessions, levels, messages, states } = soak.figures;
    drop(soak);
    assert_eq!(live_bytes(), before);
    println!(
        "{minutes} minutes: {sessions} sessions, {levels} levels, {messages} reliable messages, {states} states \
         checked; peak KiB in each third {:?}",
        peaks.map(|peak| peak >> 10)
    );
    assert!(peaks[2] < peaks[1] + peaks[1] / 10, "{peaks:?}");
    assert!(sessions > 80 * minutes && levels > 0 && messages > 4000 * minutes && states > 100_000 * minutes);
}
