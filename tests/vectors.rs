//! The test vectors in `docs/wire.md` are the bytes that the library produces.

use snapwire::{Address, Client, ClientConfig, Codec, Field, Micros, Scalar, Server, ServerConfig, Type};

const PAGE: &str = include_str!("../docs/wire.md");
const FENCE: &str = "```vectors";
const BYTES_PER_LINE: usize = 32;
const TICK: Micros = 50_000;
const SLOT: u32 = 5;

fn dot_type() -> Type {
    let fields = vec![
        Field::new("x", 0, Scalar::F32, 1).with(|field| field.rate = Some("v".into())),
        Field::new("v", 4, Scalar::F32, 1),
        Field::new("hp", 8, Scalar::U8, 1),
    ];
    Type::new("dot", 12, fields)
}

fn dot(x: f32, v: f32, hp: u8) -> Vec<u8> {
    [x.to_le_bytes(), v.to_le_bytes(), [hp, 0, 0, 0]].concat()
}

/// A server and a client on one clock, with no delay and no loss between them.
struct Pair {
    server: Server,
    client: Client,
    now: Micros,
}

impl Pair {
    fn new() -> Self {
        let mut server = ServerConfig::default();
        server.types = vec![dot_type()];
        server.command = Some(Type::new("pad", 1, vec![Field::new("go", 0, Scalar::I8, 1)]));
        server.tick_rate = 20.0;
        server.max_entities = 16;
        server.learns = false;
        server.plaintext = true;
        server.seed = Some(1);
        let mut client = ClientConfig::default();
        client.plaintext = true;
        client.seed = Some(2);
        client.join_data = b"hi".to_vec();
        let mut pair =
            Self { server: Server::new(&server).unwrap(), client: Client::new(&client).unwrap(), now: 0 };
        pair.wait(0);
        pair
    }

    fn wait(&mut self, duration: Micros) {
        self.now += duration;
        self.server.set_clock(self.now).unwrap();
        self.client.set_clock(self.now).unwrap();
    }

    /// Delivers all that the client has to send, and returns the first datagram.
    fn up(&mut self) -> Vec<u8> {
        let mut first = None;
        while let Some((_, datagram)) = self.client.transmit().unwrap() {
            self.server.receive(Address::new(&[1]).unwrap(), datagram).unwrap();
            first.get_or_insert_with(|| datagram.to_vec());
        }
        while self.server.poll().is_some() {}
        first.unwrap_or_default()
    }

    /// The same for the server.
    fn down(&mut self) -> Vec<u8> {
        let mut first = None;
        while let Some((_, datagram)) = self.server.transmit().unwrap() {
            self.client.receive(Address::default(), datagram).unwrap();
            first.get_or_insert_with(|| datagram.to_vec());
        }
        while self.client.poll().unwrap().is_some() {}
        first.unwrap_or_default()
    }

    /// Lets a tick's time pass, in which both sides ack what they have.
    fn settle(&mut self) {
        for _ in 0..2 {
            self.wait(TICK / 2);
            self.up();
            self.down();
        }
    }

    /// Commits `state`, checks that the client gets it, and returns the snapshot.
    fn snapshot(&mut self, time: Micros, state: &[u8]) -> Vec<u8> {
        self.server.set(SLOT, 0, state).unwrap();
        self.server.commit(time).unwrap();
        let datagram = self.down();
        // A client that declares no types has the fields in lane order: v, hp, x.
        let mut received = [0; 12];
        self.client.read(SLOT, Some(&mut received[..])).unwrap();
        assert_eq!(received[..], [&state[4..], &state[..4]].concat());
        datagram
    }
}

fn vectors() -> Vec<(&'static str, Vec<u8>)> {
    let old = dot(10.0, 40.0, 100);
    let new = dot(12.0, 40.0, 97);
    let mut pair = Pair::new();
    let mut vectors = vec![("hello", pair.up()), ("cookie", pair.down())];
    pair.up();
    vectors.push(("welcome", pair.down()));
    vectors.push(("join", pair.up()));
    vectors.push(("accept", pair.down()));
    pair.settle();
    vectors.push(("snapshot", pair.snapshot(TICK, &old)));
    pair.settle();
    vectors.push(("delta", pair.snapshot(2 * TICK, &new)));
    // The snapshot's ack goes first, in a datagram of its own.
    pair.up();
    pair.wait(TICK / 2);
    pair.client.command(&[3], Some(16_000)).unwrap();
    vectors.push(("command", pair.up()));
    let mut codec = Codec::new(&dot_type()).unwrap();
    vectors.push(("codec", codec.encode(Some(&old[..]), &new, TICK).unwrap().to_vec()));
    vectors
}

#[test]
fn the_wire_page_shows_the_bytes_that_are_sent() {
    let mut actual = String::new();
    for (name, bytes) in vectors() {
        assert!(!bytes.is_empty(), "no {name} was sent");
        for (index, line) in bytes.chunks(BYTES_PER_LINE).enumerate() {
            let hex: Vec<_> = line.iter().map(|byte| format!("{byte:02x}")).collect();
            actual += &format!("{:<9} {}\n", if index == 0 { name } else { "" }, hex.join(" "));
        }
    }
    let block = PAGE.lines().skip_while(|line| *line != FENCE).skip(1).take_while(|line| *line != "```");
    assert!(block.eq(actual.lines()), "docs/wire.md differs from what the library sends:\n{actual}");
}
