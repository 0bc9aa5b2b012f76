//! 64 clients join, leave and change level under changing faults, for `SNAPWIRE_SOAK_MINUTES` simulated minutes.
//! `SNAPWIRE_SOAK_SEED` draws the settings and the disturbances.

use crate::allocation::live_bytes;
use crate::game::*;
use crate::net::*;
use snapwire::*;
use std::collections::BTreeMap;

const CLIENTS: usize = 64;
const ENTITIES: u32 = 6;
const MINUTE: Micros = 60 * SECOND;
const TIMEOUT: Micros = 20 * SECOND;
const LONGEST_OUTAGE: Micros = 3 * SECOND;
/// An entity that changes in every tick gets a newer state this often, even through an outage and a change of level.
const LONGEST_STANDSTILL: Micros = 15 * SECOND;
/// A session that is not over this long after it should be has lost a message.
const PATIENCE: Micros = 60 * SECOND;

/// The world as a function of the tick. Slot 0 always exists; the others come and go.
fn truth(slot: u32, tick: u64) -> Option<Body> {
    let age = (tick / u64::from(1 + slot * slot)) as u32;
    let body = Body { value: age.wrapping_mul(0x9e37_79b9) ^ slot, ..Body::at((age % 1000) as f32) };
    (slot == 0 || age % 8 != 7).then_some(body)
}

/// The range keeps a simulated day short. The tests in `progress` have the whole of each range.
fn draw_tick_rate(dice: &mut Dice) -> f64 {
    dice.edgy(5, 30) as f64
}

fn draw_server(dice: &mut Dice, config: &mut ServerConfig) {
    config.tick_rate = draw_tick_rate(dice);
    config.rate = dice.edgy(4000, 1_000_000) as u32;
    config.packet_rate = dice.edgy(5, 1000) as u32;
    config.datagram_size = dice.edgy(512, 1472) as u32;
    config.history = dice.edgy(100, 10_000) as Micros * MS;
    config.learns = !dice.one_in(4);
    config.plaintext = dice.one_in(2);
    config.seed = config.plaintext.then_some(1);
    config.max_entities = ENTITIES;
    // Those who vanish hold their slots until they time out.
    config.max_clients = 128;
    config.timeout = TIMEOUT;
    config.loading_timeout = TIMEOUT;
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
    outage_ends_at: Micros,
    /// The newest tick of entity 0 that the client has had, and when that came.
    newest_tick: u64,
    advanced_at: Micros,
}

#[derive(Default)]
struct Figures {
    sessions: u64,
    levels: u64,
    messages: u64,
    states: u64,
    outages: u64,
    longest_standstill: Micros,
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
        let dice = &mut self.dice;
        let index = self.net.add(faults, |config| {
            config.seed = config.plaintext.then_some(serial);
            config.timeout = TIMEOUT;
            config.rate = dice.edgy(4000, 1_000_000) as u32;
            config.snapshot_rate = dice.edgy(2, 100) as u32;
            config.packet_rate = dice.edgy(5, 1000) as u32;
        });
        if dice.one_in(8) {
            self.net.players[index].largest_datagram = dice.edgy(512, 1471) as usize;
        }
        self.net.players[index].address = Address::new(&serial.to_le_bytes()).unwrap();
        let leaves_at = self.net.now + Micros::from(self.dice.below(60)) * SECOND;
        self.visits.push(Visit {
            talk: Talk::default(),
            leaves_at,
            outage_ends_at: 0,
            newest_tick: 0,
            advanced_at: self.net.now,
        });
    }

    fn serve(&mut self) {
        let Self { net: Net { server, events, tick_interval, .. }, guests, dice, figures, .. } = self;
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
        for (id, _) in guests.values() {
            if dice.one_in(500) {
                server.set_rate(*id, dice.edgy(4000, 1_000_000) as u32, dice.edgy(2, 100) as u32).unwrap();
            }
        }
        if dice.one_in(300) {
            let tick_rate = draw_tick_rate(dice);
            server.set_tick_rate(tick_rate).unwrap();
            *tick_interval = (1e6 / tick_rate).round() as Micros;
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

    /// Changes a client's link, stalls it, cuts its way up, or stops its process.
    fn disturb(&mut self, index: usize) {
        if self.dice.one_in(100) {
            let faults = self.faults();
            self.net.players[index].set_link(faults);
        }
        let now = self.net.now;
        let player = &mut self.net.players[index];
        let ends_at = &mut self.visits[index].outage_ends_at;
        if now >= *ends_at {
            player.mute = false;
            player.frozen = false;
        }
        // Outages that followed each other closely would add up to a true timeout.
        if now < *ends_at + LONGEST_STANDSTILL || !self.dice.one_in(400) {
            return;
        }
        self.figures.outages += 1;
        *ends_at = now + self.dice.edgy(MS as u64, LONGEST_OUTAGE as u64) as Micros;
        match self.dice.below(3) {
            0 => player.stalled_until = *ends_at,
            1 => player.mute = true,
            _ => player.frozen = true,
        }
    }

    fn check_progress(&mut self, index: usize) {
        let player = &self.net.players[index];
        let visit = &mut self.visits[index];
        let tick = player.latest(0).map_or(0, |(_, info)| info.tick);
        if tick > visit.newest_tick {
            visit.newest_tick = tick;
            visit.advanced_at = self.net.now;
        }
        let status = player.client.status();
        if !matches!(status.state, ClientState::Closing | ClientState::Closed) {
            let standstill = self.net.now - visit.advanced_at;
            assert!(standstill < LONGEST_STANDSTILL, "no news for {standstill} microseconds: {status:?}");
            self.figures.longest_standstill = self.figures.longest_standstill.max(standstill);
        }
    }

    /// Checks and plays one client. Returns whether it stays.
    fn play(&mut self, index: usize) -> bool {
        let player = &mut self.net.players[index];
        if player.frozen {
            return true;
        }
        let Visit { talk, leaves_at, .. } = &mut self.visits[index];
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
            self.disturb(index);
            self.check_progress(index);
            if !self.play(index) {
                self.net.players.swap_remove(index);
                self.visits.swap_remove(index);
            }
        }
    }
}

#[test]
fn a_long_match_shows_no_false_state_never_stands_still_and_holds_its_memory() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let minutes = setting("SNAPWIRE_SOAK_MINUTES", 3);
    let seed = setting("SNAPWIRE_SOAK_SEED", 1);
    assert!(minutes >= 3, "memory takes over a minute to settle");
    println!("seed {seed}");
    let end = minutes as Micros * MINUTE;
    let before = live_bytes();
    let mut dice = Dice(seed);
    let mut net = Net::new(|config| draw_server(&mut dice, config));
    net.grain = 50 * MS;
    let mut soak =
        Soak { net, dice, visits: Vec::new(), guests: BTreeMap::new(), figures: Figures::default() };
    let mut peaks = [0; 3];
    while soak.net.now < end {
        let third = (soak.net.now * 3 / end) as usize;
        while soak.visits.len() < CLIENTS {
            soak.arrive();
        }
        soak.tick();
        peaks[third] = peaks[third].max(live_bytes() - before);
    }
    while soak.net.now < end + 3 * MINUTE {
        soak.tick();
    }
    assert_eq!((soak.visits.len(), soak.guests.len(), soak.net.server.clients().count()), (0, 0, 0));
    let Figures { sessions, levels, messages, states, outages, longest_standstill } = soak.figures;
    drop(soak);
    assert_eq!(live_bytes(), before);
    println!(
        "{minutes} minutes: {sessions} sessions, {levels} levels, {outages} outages, {messages} reliable messages, \
         {states} states checked; longest standstill {} ms; peak KiB in each third {:?}",
        longest_standstill / MS,
        peaks.map(|peak| peak >> 10)
    );
    // Memory follows the tick rate, and each third of a short run meets only a few of the rates.
    let margin = if minutes < 60 { peaks[1] / 4 } else { peaks[1] / 10 };
    assert!(peaks[2] < peaks[1] + margin, "{peaks:?}");
    assert!(sessions > 80 * minutes && levels > 0 && outages > 10 * minutes);
    assert!(messages > 2000 * minutes && states > 50_000 * minutes);
}
