//! id Tech 3's parsers: deltas, the adaptive code, server messages and demos. The first byte picks one.

use super::tape::Tape;
use snapwire::classic::{
    Codec, Demo, Item, MessageReader, MessageWriter, Stream, Tables, compress, decompress, info_pairs, words,
};
use snapwire::{Field, Scalar, Type};

pub fn run(input: &[u8]) {
    play(input);
}

/// Returns how many deltas or items were accepted.
pub fn play(input: &[u8]) -> usize {
    let mut tape = Tape(input);
    match tape.below(4) {
        0 => adaptive(tape.0),
        1 => deltas(&mut tape),
        2 => messages(&mut tape),
        _ => demo(&mut tape),
    }
}

fn adaptive(input: &[u8]) -> usize {
    assert_eq!(decompress(&compress(input).unwrap()).unwrap(), input);
    // Every byte costs a bit at least.
    decompress(input).map(|bytes| assert!(bytes.len() <= 8 * input.len())).is_ok().into()
}

fn tables(tape: &mut Tape<'_>) -> Tables {
    let mut tables = Tables::default();
    if tape.rarely() {
        let count = 1 + tape.below(255);
        let seed = tape.below(256);
        let field = |index: usize| {
            let scalar = [Scalar::F32, Scalar::I32, Scalar::U32][(index + seed) % 3];
            let mut field = Field::new("field", 4 + 4 * index, scalar, 1);
            field.bits = if scalar == Scalar::F32 { 0 } else { (index * seed % 33) as u32 };
            field
        };
        tables.entity = Type::new("fork", 4 + 4 * count, (0..count).map(field).collect::<Vec<_>>());
        tables.player = tables.entity.clone();
        tables.number_bits = 1 + tape.below(16) as u32;
    }
    tables
}

/// Whatever decodes must code again, and come back the same.
fn deltas(tape: &mut Tape<'_>) -> usize {
    let tables = tables(tape);
    let kind = tape.below(3);
    let key = tape.u32();
    let codec = Codec::new(&tables).unwrap();
    let read = |bytes: &[u8]| {
        let (mut message, mut state) = (
            MessageReader::new(bytes),
            vec![0; [&tables.entity, &tables.player, &tables.command][kind].size],
        );
        match kind {
            0 => codec.read_entities(&mut message, std::iter::empty(), &|_| None, &mut state),
            1 => codec.read_player(&mut message, &mut state),
            _ => codec.read_command(&mut message, key, &mut state),
        }
        .map(|()| state)
    };
    let Ok(mut state) = read(tape.0) else { return 0 };
    for round in 0..2 {
        let mut message = MessageWriter::with_limit(usize::MAX);
        match kind {
            0 => codec.write_entities(
                &mut message,
                std::iter::empty(),
                state.chunks(tables.entity.size),
                &|_| None,
            ),
            1 => codec.write_player(&mut message, None, &state),
            _ => codec.write_command(&mut message, key, None, &state),
        }
        .unwrap();
        let again = read(message.bytes().unwrap()).unwrap();
        // The first round turns minus zero into plus zero.
        assert!(round == 0 || state == again);
        state = again;
    }
    1
}

/// A message of mostly sound operations, since random bits seldom get past the first code.
fn message(tape: &mut Tape<'_>, codec: &Codec, sequence: u32) -> Vec<u8> {
    let mut message = MessageWriter::default();
    let tables = codec.tables();
    let values = |message: &mut MessageWriter, values: &[(u32, u32)]| {
        values.iter().for_each(|&(value, bits)| message.value(value, bits));
    };
    let entity = |tape: &mut Tape<'_>, message: &mut MessageWriter, number: u32| {
        let mut state = vec![0; tables.entity.size];
        tape.patch(&mut state);
        state[..4].copy_from_slice(&(number % codec.end_number()).to_ne_bytes());
        codec.write_entity(message, None, &state, true).unwrap();
    };
    message.value(0, 32);
    for index in 0..1 + tape.below(3) as u32 {
        match if (sequence, index) == (0, 0) { 0 } else { tape.below(8) } {
            0 => {
                values(
                    &mut message,
                    &[(2, 8), (0, 32), (3, 8), (tape.below(8) as u32, 16), (65, 16), (4, 8)],
                );
                entity(tape, &mut message, 1);
                values(&mut message, &[(8, 8), (0, 32), (0, 32)]);
            }
            1 | 2 => {
                values(&mut message, &[(5, 8), (4 * sequence + index, 32)]);
                let name = tape.pick(&["cs 1 ", "bcs0 1 ", "bcs1 1 \"", "bcs2 1 ", "cs ", ""]);
                let length = tape.below(6);
                message.string(&[name.as_bytes(), tape.take(length)].concat(), 100).unwrap();
            }
            3 => {
                (0..tape.below(12)).for_each(|_| message.value(tape.u32(), tape.pick(&[1, 8, 8, 10, 16, 32])))
            }
            _ => {
                values(&mut message, &[(7, 8), (sequence, 32), (tape.below(3) as u32, 8), (0, 24), (0, 1)]);
                let first = tape.below(4) as u32;
                (first..first + tape.below(3) as u32).for_each(|number| entity(tape, &mut message, number));
                message.value(codec.end_number(), tables.number_bits);
            }
        }
    }
    message.value(8, 8);
    let mut bytes = message.bytes().unwrap().to_vec();
    if tape.rarely() {
        tape.patches(&mut bytes);
    }
    bytes
}

fn check(item: &Item, codec: &Codec) {
    let size = codec.tables().entity.size;
    match item {
        Item::Snapshot(snapshot) => {
            let numbers = snapshot.entities.chunks(size).map(snapwire::classic::number_of);
            assert!(numbers.chain([codec.end_number()]).is_sorted_by(|a, b| a < b));
            assert!(snapshot.entities.len().is_multiple_of(size) && snapshot.areas.len() <= 32);
        }
        Item::Command(_, text) | Item::ConfigString(_, text) => {
            assert!(text.is_ascii() && text.len() <= 8191);
            assert!(words(text).count().max(info_pairs(text).count()) <= text.len());
        }
        _ => {}
    }
}

fn messages(tape: &mut Tape<'_>) -> usize {
    let codec = Codec::new(&tables(tape)).unwrap();
    let mut stream = Stream::default();
    let mut count = 0;
    for sequence in 0..tape.below(40) as u32 {
        let bytes = if tape.rarely() { tape.0.to_vec() } else { message(tape, &codec, sequence) };
        let number = if tape.rarely() { tape.u32() } else { sequence };
        let before = stream.clone();
        match stream.read(&codec, number as i32, &bytes) {
            Ok((_, items)) => count += items.iter().inspect(|item| check(item, &codec)).count(),
            Err(_) => assert!(
                stream.last_command() == before.last_command() && stream.gamestate() == before.gamestate()
            ),
        }
    }
    count
}

fn demo(tape: &mut Tape<'_>) -> usize {
    let codec = Codec::new(&tables(tape)).unwrap();
    let mut file = Vec::new();
    let mut count = 0;
    for sequence in 0..tape.below(8) as u32 {
        let bytes = message(tape, &codec, sequence);
        file.extend([&sequence.to_le_bytes()[..], &(bytes.len() as u32).to_le_bytes(), &bytes].concat());
    }
    if tape.flag() {
        tape.patches(&mut file);
    }
    file.extend(tape.0);
    // An item or an error takes a byte at least.
    let most = file.len();
    let Ok(mut demo) = Demo::new(Box::new(std::io::Cursor::new(file)), codec.tables()) else { return 0 };
    for _ in 0..=most {
        match demo.next_item() {
            Ok(Some(item)) => {
                check(&item, &codec);
                count += 1;
            }
            Ok(None) => return count,
            Err(error) => assert!(error.message().contains("at byte")),
        }
    }
    panic!("the demo never ends");
}
