//! A Quake 3 client hears a scripted server, whose datagrams the input edits, drops and adds to.

use snapwire::classic::{Client, ClientConfig, Event, MessageWriter};

use super::tape::Tape;

pub const SNAPSHOTS: u64 = 12;
const CHALLENGE: u32 = 12345;

struct Link<'a> {
    client: Client,
    tape: Tape<'a>,
    now: i64,
    /// The last word of the client's last request.
    token: String,
    closed: bool,
}

impl Link<'_> {
    fn turn(&mut self) {
        self.now += 20_000;
        self.client.set_clock(self.now).unwrap();
        while let Some(event) = self.client.poll() {
            assert!(!self.closed, "an event follows the last");
            self.closed = matches!(event, Event::Disconnected(..));
        }
        while let Some(datagram) = self.client.transmit().unwrap() {
            assert!(datagram.len() <= 1314);
            let text = String::from_utf8_lossy(datagram);
            self.token = text.split(' ').nth(1).unwrap_or_default().into();
        }
    }

    fn deliver(&mut self, mut datagram: Vec<u8>) {
        match self.tape.byte() {
            1..=16 => self.tape.patches(&mut datagram),
            17..=20 => datagram.truncate(self.tape.below(datagram.len())),
            21..=24 => self.client.receive(&datagram).unwrap(),
            25..=32 => {
                let length = self.tape.below(64);
                datagram.truncate(self.tape.below(16));
                datagram.extend(self.tape.take(length));
            }
            33..=40 => _ = self.client.command(&[b'x'; 1023]),
            41..=80 => _ = self.client.send_move(&self.tape.array::<24>()),
            81 => self.client.disconnect(),
            82 => self.now += 3_000_000,
            _ => {}
        }
        self.client.receive(&datagram).unwrap();
        self.turn();
    }

    fn answer(&mut self, text: &str) {
        self.deliver([&[0xff; 4], text.replace("TOKEN", &self.token).as_bytes()].concat());
    }

    fn send(&mut self, sequence: u32, checksums: bool, message: &[u8]) {
        let mut message = message.to_vec();
        let mut head = sequence.to_le_bytes().to_vec();
        if checksums {
            head.extend((CHALLENGE ^ (sequence * CHALLENGE)).to_le_bytes());
        } else {
            message[4..].iter_mut().for_each(|byte| *byte ^= (CHALLENGE ^ sequence) as u8);
        }
        if message.len() < 1300 {
            return self.deliver([head, message].concat());
        }
        head[3] |= 0x80;
        for offset in (0..=message.len()).step_by(1300) {
            let piece = &message[offset..message.len().min(offset + 1300)];
            self.deliver([&head[..], &((offset | piece.len() << 16) as u32).to_le_bytes(), piece].concat());
        }
    }
}

/// A gamestate in three fragments, or a command and a snapshot.
fn message(sequence: u32) -> MessageWriter {
    let mut message = MessageWriter::default();
    let put = |message: &mut MessageWriter, values: &[(u32, u32)]| {
        values.iter().for_each(|&(value, bits)| message.value(value, bits));
    };
    if sequence == 1 {
        put(&mut message, &[(0, 32), (2, 8), (0, 32), (3, 8), (1, 16)]);
        message.string(format!(r"\sv_serverid\7\pad\{}", "x".repeat(3000)).as_bytes(), 8191).unwrap();
        put(&mut message, &[(8, 8), (3, 32), (99, 32), (8, 8)]);
    } else {
        put(&mut message, &[(0, 32), (5, 8), (sequence - 1, 32)]);
        message.string(br#"cs 1 "\sv_serverid\8""#, 1023).unwrap();
        put(&mut message, &[(7, 8), (sequence * 50, 32), ((sequence > 2).into(), 8), (0, 8), (0, 8)]);
        put(&mut message, &[(0, 8), (0, 1), (sequence, 10), (0, 2), (1023, 10), (8, 8)]);
    }
    message
}

/// Returns the snapshots that the client read.
pub fn play(input: &[u8]) -> u64 {
    let mut tape = Tape(input);
    let mut config = ClientConfig::default();
    config.seed = Some(1);
    // An old server, a new one with both modes, and each mode behind two equal numbers.
    let (numbers, checksums) = [("", false), (" TOKEN 71", true), (" TOKEN 68", false), (" TOKEN 68", true)]
        [usize::from(tape.byte() % 4)];
    let client = Client::new(&config).unwrap();
    let mut link = Link { client, tape, now: 0, token: String::new(), closed: false };
    link.turn();
    link.answer("infoResponse\n\\protocol\\68\\challenge\\TOKEN");
    link.answer(&format!("challengeResponse {CHALLENGE}{numbers}"));
    link.answer("connectResponse");
    for sequence in 1..=SNAPSHOTS as u32 + 1 {
        link.send(sequence, checksums, message(sequence).bytes().unwrap());
    }
    link.client.status().snapshots
}

pub fn run(input: &[u8]) {
    play(input);
}
