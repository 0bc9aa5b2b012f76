//! A model of a server on a virtual clock, with the habits seen in Quake3e, and faults to choose from.

use snapwire::classic::{
    Client, ClientConfig, Event, MessageReader, MessageWriter, State, decompress, info_value,
};
use snapwire::{Conditions, Micros, Reason};

pub const SECOND: Micros = 1_000_000;
const STEP: Micros = 10_000;
const FRAME: Micros = 50_000;
const FRAGMENT: usize = 1300;

#[derive(Default)]
pub struct Habits {
    /// It never answers the request that starts with this.
    pub ignores: Option<&'static str>,
    /// Its answer to every `connect`.
    pub refusal: Option<&'static str>,
    pub is_pure: bool,
    pub admits_nobody: bool,
    /// Until the client is in the game, even one that has it, as a pure Quake3e does.
    pub repeats_gamestate: bool,
    pub cuts_gamestate: bool,
    pub names_missing_bases: bool,
    pub ignores_commands: bool,
}

pub struct Match {
    pub client: Client,
    pub habits: Habits,
    pub now: Micros,
    pub end: Option<(Reason, String)>,
    /// The `connect` requests that came too soon, and those with a stale challenge.
    pub too_soon: usize,
    pub stale: usize,
    challenge: u32,
    /// The challenge that the channel was opened with.
    key: u32,
    accepted_at: Option<Micros>,
    gamestate_at: Option<Micros>,
    server_id: u32,
    sequence: u32,
    acknowledged: u32,
    is_in_game: bool,
}

impl Match {
    pub fn new(habits: Habits, link: Conditions) -> Self {
        let mut config = ClientConfig::default();
        config.seed = Some(1);
        let mut client = Client::new(&config).unwrap();
        client.set_clock(0).unwrap();
        client.simulate(link).unwrap();
        Self {
            client,
            habits,
            now: 0,
            end: None,
            too_soon: 0,
            stale: 0,
            challenge: 77,
            key: 0,
            accepted_at: None,
            gamestate_at: None,
            server_id: 1,
            sequence: 0,
            acknowledged: 0,
            is_in_game: false,
        }
    }

    pub fn change_map(&mut self) {
        self.server_id += 1;
        self.is_in_game = false;
    }

    pub fn expire_challenge(&mut self) {
        self.challenge += 1;
    }

    /// Runs until the client plays or the session ends, and says whether it plays.
    pub fn join(&mut self) -> bool {
        let limit = self.now + 200 * SECOND;
        while self.end.is_none() && self.client.status().state != State::Playing {
            assert!(self.now < limit, "the client is still waiting");
            self.run(STEP);
        }
        self.end.is_none()
    }

    /// Runs for `time`, or until the session ends.
    pub fn run(&mut self, time: Micros) {
        let until = self.now + time;
        while self.end.is_none() && self.now < until {
            self.now += STEP;
            self.client.set_clock(self.now).unwrap();
            if self.gamestate_at.is_some() && self.now % FRAME == 0 {
                self.send_snapshot();
            }
            while let Some(event) = self.client.poll() {
                if let Event::Disconnected(reason, text) = event {
                    self.end = Some((reason, text));
                }
            }
            while let Some(datagram) = self.client.transmit().unwrap().map(<[u8]>::to_vec) {
                match datagram.strip_prefix(&[0xff; 4]) {
                    Some(request) => self.take_request(request),
                    None => self.take_message(&datagram),
                }
            }
        }
    }

    fn take_request(&mut self, request: &[u8]) {
        let text = String::from_utf8_lossy(request);
        let words: Vec<_> = text.split(' ').collect();
        let answer = match words[0] {
            name if Some(name) == self.habits.ignores => return,
            "getinfo" => format!("infoResponse\n\\challenge\\{}\\protocol\\68", words[1]),
            "getchallenge" => format!("challengeResponse {} {} 71", self.challenge, words[1]),
            _ => self.take_connect(&request["connect ".len()..]),
        };
        self.client.receive(&[&[0xff; 4], answer.as_bytes()].concat()).unwrap();
    }

    fn take_connect(&mut self, coded: &[u8]) -> String {
        let userinfo = String::from_utf8(decompress(coded).unwrap()).unwrap();
        let challenge = info_value(userinfo.trim_matches('"'), "challenge").unwrap();
        if let Some(refusal) = self.habits.refusal {
            return format!("print\n{refusal}\n");
        }
        if challenge.parse() != Ok(self.challenge) {
            self.stale += 1;
            return "print\nIncorrect challenge, please reconnect.\n".into();
        }
        if self.accepted_at.is_some_and(|at| self.now - at < 3 * SECOND) {
            self.too_soon += 1;
            return "print\nReconnecting, please wait 3 seconds.\n".into();
        }
        self.accepted_at = Some(self.now);
        self.key = self.challenge;
        format!("connectResponse {challenge}")
    }

    fn take_message(&mut self, datagram: &[u8]) {
        let mut message = MessageReader::new(&datagram[10..]);
        let [id, _, _, operation] = [32, 32, 32, 8].map(|bits| message.value(bits).unwrap());
        if id == self.server_id {
            self.is_in_game = !self.habits.admits_nobody;
            if operation == 4 && !self.habits.ignores_commands {
                // Only a message's first command is read, so a queue takes many round trips.
                self.acknowledged = self.acknowledged.max(message.value(32).unwrap());
            }
        }
        let is_wanted = id != self.server_id || self.habits.repeats_gamestate && !self.is_in_game;
        if is_wanted && self.gamestate_at.is_none_or(|at| self.now - at >= SECOND) {
            self.gamestate_at = Some(self.now);
            self.send_gamestate();
        }
    }

    fn begin(&self, values: &[(u32, u32)]) -> MessageWriter {
        let mut message = MessageWriter::default();
        message.value(self.acknowledged, 32);
        for &(value, bits) in values {
            message.value(value, bits);
        }
        message
    }

    /// In three fragments.
    fn send_gamestate(&mut self) {
        let mut message = self.begin(&[(2, 8), (0, 32), (3, 8), (1, 16)]);
        let pure = u8::from(self.habits.is_pure);
        let info = format!(r"\sv_serverid\{}\sv_pure\{pure}\pad\{}", self.server_id, "x".repeat(3000));
        message.string(info.as_bytes(), 8191).unwrap();
        for (value, bits) in [(8, 8), (3, 32), (99, 32), (8, 8)] {
            message.value(value, bits);
        }
        self.send(message.bytes().unwrap());
    }

    fn send_snapshot(&mut self) {
        let time = (self.now / 1000) as u32;
        // The base is then a message that was never sent.
        let distance = u32::from(self.habits.names_missing_bases);
        self.sequence += distance;
        let flags = if self.is_in_game { 0 } else { 2 };
        let head = [(7, 8), (time, 32), (distance, 8), (flags, 8), (0, 8)];
        let message = self.begin(&[&head[..], &[(0, 8), (0, 1), (1023, 10), (8, 8)]].concat());
        self.send(message.bytes().unwrap());
    }

    fn send(&mut self, message: &[u8]) {
        self.sequence += 1;
        let checksum = self.key ^ self.sequence.wrapping_mul(self.key);
        let mut head = [self.sequence.to_le_bytes(), checksum.to_le_bytes()].concat();
        if message.len() < FRAGMENT {
            return self.client.receive(&[&head, message].concat()).unwrap();
        }
        head[3] |= 0x80;
        for offset in (0..=message.len()).step_by(FRAGMENT).skip(self.habits.cuts_gamestate.into()) {
            let piece = &message[offset..message.len().min(offset + FRAGMENT)];
            let place = ((offset | piece.len() << 16) as u32).to_le_bytes();
            self.client.receive(&[&head[..], &place, piece].concat()).unwrap();
        }
    }
}
