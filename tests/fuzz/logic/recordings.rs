//! Recordings whose chunks are edited and given sound checksums, then played in every way.

use std::path::PathBuf;
use std::sync::OnceLock;

use snapwire::*;

use super::game;
use super::tape::Tape;

const START: usize = 12;
type Chunks = Vec<(u8, Vec<u8>)>;

/// One file for each thread, removed even by a panic.
struct Scratch(PathBuf);

impl Scratch {
    fn new() -> Self {
        let name = format!("snapwire-fuzz-{}-{:?}.snw", std::process::id(), std::thread::current().id());
        Self(std::env::temp_dir().join(name))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.0);
    }
}

fn split(file: &[u8]) -> Chunks {
    let mut rest = Tape(&file[START..]);
    let mut chunks = Vec::new();
    while !rest.is_empty() {
        let kind = rest.byte();
        let digits = 1 + rest.0.iter().take_while(|&&byte| byte >= 128).count();
        let length = rest.take(digits).iter().rev().fold(0, |sum, byte| sum << 7 | usize::from(byte & 127));
        chunks.push((kind, rest.take(length).to_vec()));
        rest.take(4);
    }
    chunks
}

fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 128 {
        bytes.push(value as u8 | 128);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

/// Takes the format's version from the file `original`.
fn join(original: &[u8], chunks: &Chunks) -> Vec<u8> {
    let mut file = original[..START].to_vec();
    for (kind, body) in chunks {
        let chunk = [&[*kind][..], &varint(body.len() as u64), body].concat();
        file.extend(chunk.iter().chain(&crc32fast::hash(&chunk).to_le_bytes()));
    }
    file
}

/// The world or a client's view in the present format: every scalar and hint, last states, effects, skipped ticks,
/// and a first keyframe that is not empty.
fn varied(is_view: bool) -> Vec<u8> {
    let file = Scratch::new();
    let mut config = ServerConfig::default();
    config.types = game::types();
    config.plaintext = true;
    config.seed = Some(1);
    let mut server = Server::new(&config).unwrap();
    let mut client_config = ClientConfig::default();
    client_config.plaintext = true;
    client_config.seed = Some(2);
    client_config.snapshot_rate = 30;
    let mut client = Client::new(&client_config).unwrap();
    for tick in 1..60 {
        let now = Micros::from(tick) * 16_667;
        server.set_clock(now).unwrap();
        client.set_clock(now).unwrap();
        while let Some((_, datagram)) = client.transmit().unwrap() {
            server.receive(Address::default(), datagram).unwrap();
        }
        while server.poll().is_some() {}
        for slot in 0..6 {
            let index = (slot + tick / 16) as usize % 2;
            server.set(slot, index, &game::state(&config.types[index], tick + slot)).unwrap();
        }
        if tick % 7 == 0 {
            server.finish(tick % 6).unwrap();
        }
        if tick % 5 == 0 {
            server.send_effect(Recipients::All, 1, &game::state(&config.types[1], tick)).unwrap();
            server.send_timed(Recipients::All, Delivery::Reliable, b"timed").unwrap();
        }
        match tick {
            30 => server.set_tick(34).unwrap(),
            40 => server.set_tick_rate(50.0).unwrap(),
            _ => {}
        }
        server.commit(now).unwrap();
        while let Some((_, datagram)) = server.transmit().unwrap() {
            client.receive(Address::default(), datagram).unwrap();
        }
        while client.poll().unwrap().is_some() {}
        match tick {
            20 if is_view => client.start_recording(&file.0).unwrap(),
            20 => server.start_recording(&file.0).unwrap(),
            _ => {}
        }
    }
    server.stop_recording().unwrap();
    client.stop_recording().unwrap();
    std::fs::read(&file.0).unwrap()
}

fn edit(chunks: &mut Chunks, tape: &mut Tape<'_>) {
    // By kind first, or nearly every edit would hit a datagram.
    let kind = tape.pick(&[3, 3, 3, 4, 4, 4, 0, 1, 2, 5, 6, 7]);
    let places: Vec<_> = (0..chunks.len()).filter(|&index| chunks[index].0 == kind).collect();
    let Some(&index) = places.get(tape.offset() % places.len().max(1)) else { return };
    let other = tape.offset() % chunks.len();
    let body = &mut chunks[index].1;
    match tape.below(12) {
        0 => body.truncate(tape.offset() % (body.len() + 1)),
        1 => chunks[index].0 = tape.byte() % 9,
        2 => chunks.swap(index, other),
        3 => chunks[other] = chunks[index].clone(),
        4 | 5 => {
            // One of the numbers that a body starts with.
            let ends = (1..=body.len()).filter(|&end| body[end - 1] < 128);
            let bounds: Vec<_> = [0].into_iter().chain(ends).skip(tape.below(4)).take(2).collect();
            if let [start, end] = bounds[..] {
                body.splice(start..end, varint(tape.i64() as u64));
            }
        }
        6..9 => {
            let reach = body.len().min(1 << tape.below(16));
            let bit = 1 << tape.below(8);
            body.get_mut(tape.offset() % reach.max(1)).into_iter().for_each(|byte| *byte ^= bit);
        }
        _ => tape.patch(body),
    }
}

/// Returns the number of states read.
pub fn play(input: &[u8]) -> usize {
    static SEEDS: OnceLock<[Vec<u8>; 4]> = OnceLock::new();
    let seeds = SEEDS.get_or_init(|| {
        let view = include_bytes!("../../fixtures/view-1.snw");
        let world = include_bytes!("../../fixtures/world-1.snw");
        [view.to_vec(), world.to_vec(), varied(false), varied(true)]
    });
    let mut tape = Tape(input);
    let file = Scratch::new();
    let mut config = ClientConfig::default();
    let seed = &seeds[tape.below(seeds.len())];
    let mut chunks = split(seed);
    (0..tape.below(5)).for_each(|_| edit(&mut chunks, &mut tape));
    let mut bytes = join(seed, &chunks);
    if tape.rarely() {
        tape.patches(&mut bytes);
        bytes.truncate(tape.offset());
    }
    std::fs::write(&file.0, bytes).unwrap();
    config.recording = Some(file.0.clone());
    config.max_memory = 1 << 20;
    config.manual_ready = tape.rarely();
    config.events_on_arrival = tape.rarely();
    let Ok(mut client) = Client::new(&config) else { return 0 };
    client.set_profiling(tape.flag());
    let (mut now, mut reads, mut state) = (0, 0, vec![0; 1 << 16]);
    for _ in 0..16 {
        match tape.below(8) {
            0 | 1 => now += 30_000 << tape.below(8),
            2 => (0..tape.byte()).for_each(|_| _ = client.step()),
            3 | 4 => {
                client.seek(client.playback().unwrap().duration / 255 * Micros::from(tape.byte())).unwrap()
            }
            5 => client.seek(tape.i64()).unwrap(),
            6 => _ = client.set_speed(tape.f64()),
            _ => _ = (client.ready(&[]), client.costs(), client.status(), client.stats()),
        }
        client.set_clock(now).unwrap();
        let events = std::iter::from_fn(|| client.poll().unwrap()).take(1 << 20).count();
        assert!(events < 1 << 20, "the events never end");
        let time = client.frame().map_or(0, |frame| frame.time);
        let mut slots = Vec::new();
        _ = client.for_each_entity(|slot| slots.push(slot));
        for slot in slots {
            reads += usize::from(client.read(slot, Some(&mut state)).is_ok());
            _ = client
                .entities()
                .map(|it| (it.latest(slot, Some(&mut state)), it.pair(slot, time, [None, None])));
        }
    }
    reads
}

pub fn run(input: &[u8]) {
    play(input);
}
