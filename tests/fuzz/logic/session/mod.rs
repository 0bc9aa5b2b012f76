//! A server and a client play a fixed script in plaintext, while the input tampers with their datagrams.
//!
//! The input is two bytes of switches and then a list of edits. An edit leaves a datagram's token alone,
//! so that the damage reaches the parsers behind that check.

mod script;

use super::game;
use super::tape::Tape;
use snapwire::*;
use std::sync::OnceLock;

/// An edit can name so many datagrams each way.
pub const REACH: usize = 192;
const TICKS: u32 = 32;
const TOKEN_BYTES: usize = 4;

struct Edit<'a> {
    /// The datagram's place among those that go its way.
    index: usize,
    action: u8,
    at: usize,
    bytes: &'a [u8],
}

/// One direction of the link.
#[derive(Default)]
struct Way<'a> {
    /// The bytes that every session header has.
    header_bytes: usize,
    edits: Vec<Edit<'a>>,
    sent: Vec<Vec<u8>>,
    late: Vec<Vec<u8>>,
}

impl Way<'_> {
    /// What arrives when `datagram` is sent.
    fn carry(&mut self, datagram: &[u8]) -> Vec<Vec<u8>> {
        let of_session = datagram[0] & !7 == 0x98;
        let trailer = if of_session { TOKEN_BYTES } else { 0 };
        let start_of = |datagram: &[u8]| match datagram[0] {
            0x98..0x9c => self.header_bytes + 4,
            0x9c..0xa0 if datagram[3] >> 4 == 15 => self.header_bytes + 2,
            0x9c..0xa0 => self.header_bytes,
            _ => 1,
        };
        let start = start_of(datagram);
        let split = |datagram: &[u8]| {
            let start = start_of(datagram);
            datagram.get(start..datagram.len().saturating_sub(trailer)).unwrap_or_default().to_vec()
        };
        let mut header = datagram[..start].to_vec();
        let mut body = split(datagram);
        let mut copies = 1;
        let mut delayed = false;
        let mut extra = Vec::new();
        for edit in self.edits.iter().filter(|edit| edit.index == self.sent.len()) {
            let at = edit.at % (body.len() + 1);
            let bytes = edit.bytes.iter().copied();
            match edit.action {
                0..4 => body[at..].iter_mut().zip(bytes).for_each(|(place, byte)| *place ^= byte),
                4 => body.iter_mut().skip(at).take(1).for_each(|place| *place ^= 1 << (edit.at >> 13)),
                5 => body[at..].iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte),
                6 => drop(body.splice(at..at, bytes)),
                7 => drop(body.splice(at.., bytes)),
                8 => drop(body.drain(at..body.len().min(at + 1 + (edit.at >> 13)))),
                9 => (header[0], body) = (header[0] & !3 | edit.at as u8 & 3, bytes.collect()),
                10 => header[edit.at % start] ^= (edit.at >> 8) as u8,
                11 => copies = edit.at % 3,
                12 => delayed = true,
                13 => {
                    if let Some(old) = self.sent.get(edit.at % (self.sent.len() + 1)) {
                        header[0] = if of_session { header[0] & !3 | old[0] & 3 } else { old[0] };
                        body = split(old);
                    }
                }
                14 => extra.extend(self.sent.get(edit.at % (self.sent.len() + 1)).cloned()),
                _ => extra.push(bytes.collect()),
            }
        }
        self.sent.push(datagram.to_vec());
        extra.extend(vec![[&header, &body, &datagram[datagram.len() - trailer..]].concat(); copies]);
        if delayed {
            self.late.append(&mut extra);
        } else {
            extra.append(&mut self.late);
        }
        extra
    }
}

/// How far a session came.
#[derive(Debug, Default)]
pub struct Outcome {
    pub levels_entered: u32,
    pub commands: u32,
    pub reads: u32,
    pub datagrams: [usize; 2],
    pub model: Vec<u8>,
}

struct Session<'a> {
    server: Server,
    client: Client,
    address: Address,
    up: Way<'a>,
    down: Way<'a>,
    types: Vec<Type>,
    command_type: Type,
    peer: Option<ClientId>,
    buffers: [Vec<u8>; 2],
    outcome: Outcome,
}

fn contents(version: u8) -> Vec<Content> {
    ["map", "pak"].map(|name| Content { name: name.into(), digest: [version; 32] }).into()
}

fn predict(step: &mut Step<'_>) -> Result<(), i32> {
    for subject in step.subjects.iter_mut() {
        let _ = step.entities.latest(subject.slot(), None);
        subject.state().iter_mut().take(1).for_each(|byte| *byte ^= step.number as u8);
    }
    if step.number.is_multiple_of(5) {
        let _ = step.spawn(0, &game::state(&game::types()[0], step.number as u32));
    }
    Ok(())
}

pub fn run(input: &[u8]) {
    play(input);
}

pub fn play(input: &[u8]) -> Outcome {
    play_with(input, false, (Tape(input).offset() >> 11 & 1 != 0).then(learnt_model))
}

/// What a server saves after a long, undisturbed session.
pub fn learnt_model() -> &'static [u8] {
    static MODEL: OnceLock<Vec<u8>> = OnceLock::new();
    MODEL.get_or_init(|| play_with(&[], true, None).model)
}

/// A `long` session stays in its first level. Nothing is played if the server refuses `model`.
pub fn play_with(input: &[u8], long: bool, model: Option<&[u8]>) -> Outcome {
    let mut tape = Tape(input);
    let switches = tape.offset();
    let on = |bit: u32| switches >> bit & 1 != 0;
    let mut ways = [8, 4].map(|header_bytes| Way { header_bytes, ..Way::default() });
    while !tape.is_empty() {
        let [index, action] = tape.array();
        let at = tape.offset();
        let length = tape.byte();
        let bytes = tape.take(usize::from(if length < 192 { 1 + length % 4 } else { (length - 192) * 3 }));
        let edit = Edit { index: usize::from(index) % REACH, action: action >> 1 & 15, at, bytes };
        ways[usize::from(action & 1)].edits.push(edit);
    }

    let types = game::types();
    let command_type = game::command_type();
    let interval: Micros = if on(0) { 400_000 } else { 50_000 };
    let mut config = ServerConfig::default();
    config.types = types.clone();
    config.command = Some(command_type.clone());
    config.plaintext = true;
    config.seed = Some(1);
    config.takes_foreign = true;
    config.tick_rate = 1e6 / interval as f64;
    config.max_clients = 2;
    config.max_entities = 300;
    config.hold_commands = on(1);
    config.approves_joins = on(2);
    config.datagram_size = if on(3) { 512 } else { 1200 };
    config.name = "fuzz".into();
    config.model = model.map(Into::into);
    let Ok(server) = Server::new(&config) else { return Outcome::default() };

    let mut config = ClientConfig::default();
    if !on(4) {
        config.types = types[..2 - usize::from(on(5))].into();
        config.command = Some(command_type.clone());
    }
    config.plaintext = true;
    config.seed = Some(2);
    config.takes_foreign = true;
    config.join_data = b"ticket".into();
    config.contents = contents(on(6).into());
    config.events_on_arrival = on(7);
    config.snapshot_events = true;
    config.manual_ready = on(8);
    config.max_memory = 16 << 20;
    let mut client = Client::new(&config).unwrap();
    client.set_predict(Some(Box::new(predict)));
    client.set_restore(Some(Box::new(predict)));

    let [up, down] = ways;
    let address = Address::new(b"client").unwrap();
    let (peer, buffers, outcome) = Default::default();
    let mut session =
        Session { server, client, address, up, down, types, command_type, peer, buffers, outcome };
    for tick in 0..if long { 100 * TICKS } else { TICKS } {
        if !long || tick < 20 {
            session.script(tick, on(9));
            session.script_engine_calls(tick);
        }
        if switches >> 12 == 15 {
            session.set_crowd(tick);
        }
        session.set_world(tick);
        let time = Micros::from(tick) * interval;
        if tick == 20 { session.server.commit_jump(time) } else { session.server.commit(time) }.unwrap();
        for half in 0..2 {
            session.run_client(time + half * interval / 2, tick, on(10));
            session.run_server(time + half * interval / 2);
        }
    }
    Outcome {
        model: session.server.save_model(),
        datagrams: [session.up.sent.len(), session.down.sent.len()],
        ..session.outcome
    }
}

impl Session<'_> {
    fn run_server(&mut self, now: Micros) {
        self.server.set_clock(now).unwrap();
        while let Some((_, datagram)) = self.client.transmit().unwrap() {
            for datagram in self.up.carry(datagram) {
                self.server.receive(self.address, &datagram).unwrap();
            }
        }
        while let Some(event) = self.server.poll() {
            match event {
                ServerEvent::Join(peer) => drop(self.server.accept(peer.id, None)),
                ServerEvent::Connected(peer) => self.peer = Some(peer.id),
                ServerEvent::Command(_, command) => {
                    self.outcome.commands += 1;
                    for slot in [0, 3] {
                        let _ = self.server.rewind(slot, command.view_time, Some(&mut [0; game::SIZE]));
                    }
                }
                _ => (),
            }
        }
        let _ = (self.server.timeout(), self.peer.map(|peer| self.server.stats(peer)));
    }

    fn run_client(&mut self, now: Micros, tick: u32, plain_reads: bool) {
        let client = &mut self.client;
        client.set_clock(now).unwrap();
        while let Some((_, datagram)) = self.server.transmit().unwrap() {
            for datagram in self.down.carry(datagram) {
                ServerStatus::parse(0, &datagram);
                client.receive(Address::default(), &datagram).unwrap();
            }
        }
        let mut loads = false;
        while let Ok(Some(event)) = client.poll() {
            match event {
                // Once a frame: content that still differs raises the event again.
                ClientEvent::Level | ClientEvent::Content => loads = true,
                ClientEvent::Ready => self.outcome.levels_entered += 1,
                _ => (),
            }
        }
        if loads {
            let _ = client.ready(&contents(0));
        }
        let _ = (client.timeout(), client.stats(), client.misprediction());
        let Ok((types, command_type)) = client.types() else { return };
        let size = types.iter().chain([command_type]).map(|declared| declared.size).max().unwrap_or(0);
        let mut command = game::state(&self.command_type, tick);
        command.resize(size.max(game::SIZE), 0);
        let frame = if plain_reads { None } else { client.frame().ok() };
        let _ = client.command(&command, None);

        let mut slots = Vec::new();
        let [from, to] = &mut self.buffers;
        let time = frame.map_or(client.status().time, |frame| frame.time);
        from.resize(size, 0);
        to.resize(size, 0);
        let status = client.status();
        let _ = client.changed(None, &mut [0; 4]);
        let _ = client.for_each_entity(|slot| slots.push(slot));
        for slot in slots {
            self.outcome.reads += u32::from(client.read(slot, Some(from)).is_ok());
            let _ = client.entities().map(|entities| entities.pair(slot, time, [Some(from), Some(to)]));
            let _ =
                client.entities().map(|entities| entities.read_at(slot, status.rollback_tick, Some(from)));
            let _ = client.draw_time(slot);
        }
    }
}
