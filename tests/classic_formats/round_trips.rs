use std::io::Write;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use snapwire::classic::{Codec, MessageReader, MessageWriter, Tables, compress, decompress};
use snapwire::{Scalar, Type};

#[test]
fn the_adaptive_code_matches_the_original_in_both_directions() {
    let shared = std::env::var("SHARED").unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/../shared").into());
    let path = format!("{shared}/classic/adaptive-vectors.tsv");
    let Ok(table) = std::fs::read_to_string(&path) else {
        assert!(std::env::var_os("SNAPWIRE_NO_SKIPS").is_none_or(|set| set.is_empty()), "{path} is missing");
        // Not `eprintln`, whose output a passing test hides.
        return writeln!(std::io::stderr(), "\n******** SKIPPED: {path} is missing ********\n").unwrap();
    };
    let bytes = |hex: &str| -> Vec<u8> {
        (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
    };
    assert!(table.lines().count() > 3);
    for row in table.lines().skip(1) {
        let [case, plain, coded] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        assert_eq!(compress(&bytes(plain)).unwrap(), bytes(coded), "{case}");
        assert_eq!(decompress(&bytes(coded)).unwrap(), bytes(plain), "{case}");
    }
}

#[test]
fn the_pattern_that_is_no_codeword_is_refused_in_any_byte_of_a_value() {
    for zeros in 0..4 {
        let mut writer = MessageWriter::default();
        writer.value(0, 8 * zeros);
        "00000000100".bytes().for_each(|bit| writer.value((bit - b'0').into(), 1));
        (0..8).for_each(|_| writer.value(0, 32));
        let read = |bits| MessageReader::new(writer.bytes().unwrap()).value(bits).ok();
        assert_eq!((read(8 * zeros), read(32)), (Some(0), None));
    }
}

type Edits = Vec<(usize, u32)>;

fn edits() -> impl Strategy<Value = Edits> {
    let edges = [0.0, 4095.0, 4096.0, -4096.0, -4097.0, 0.5, f32::NAN, f32::INFINITY].map(f32::to_bits);
    let small = (-5000..5000).prop_map(|whole| (whole as f32).to_bits());
    vec((any::<usize>(), prop_oneof![any::<u32>(), small, prop::sample::select(edges.to_vec())]), 0..24)
}

/// `state` with some elements set to values that the format can carry.
fn edited(declared: &Type, mut state: Vec<u8>, edits: &Edits) -> Vec<u8> {
    for &(choice, value) in edits {
        let field = &declared.fields[choice % declared.fields.len()];
        let at = field.offset + 4 * ((choice >> 16) % field.count);
        let spare = (32 - field.bits) % 32;
        match field.scalar {
            Scalar::I8 => state[at] = (value as i8).max(-127) as u8,
            Scalar::U8 => state[at] = value as u8,
            Scalar::F32 if value == 1 << 31 => {}
            Scalar::I32 => state[at..at + 4].copy_from_slice(&(value as i32 >> spare).to_ne_bytes()),
            _ => state[at..at + 4].copy_from_slice(&(value >> spare).to_ne_bytes()),
        }
    }
    state
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn bytes_survive_the_adaptive_code(bytes in vec(any::<u8>(), 0..600), mask in any::<u8>()) {
        let bytes: Vec<u8> = bytes.iter().map(|byte| byte & mask).collect();
        let coded = compress(&bytes).unwrap();
        prop_assert_eq!(decompress(&coded).unwrap(), bytes);
        prop_assert!(decompress(&coded[..coded.len() - 2]).is_err());
    }

    #[test]
    fn values_keep_their_low_bits(values in vec((any::<u32>(), 1..=32u32), 0..40)) {
        let mut writer = MessageWriter::default();
        values.iter().for_each(|&(value, bits)| writer.value(value, bits));
        let mut reader = MessageReader::new(writer.bytes().unwrap());
        for (value, bits) in values {
            prop_assert_eq!(reader.value(bits).unwrap(), value & u32::MAX >> (32 - bits));
        }
        prop_assert_eq!(reader.bit_position(), writer.bit_length());
    }

    #[test]
    fn players_and_commands_survive(first in edits(), second in edits(), key in any::<u32>()) {
        let tables = Tables::default();
        let mut writer = MessageWriter::default();
        let codec = Codec::new(&tables).unwrap();
        let [mut player, mut command] = [&tables.player, &tables.command].map(|declared| {
            let from = edited(declared, vec![0; declared.size], &first);
            (from.clone(), edited(declared, from, &second))
        });
        codec.write_player(&mut writer, Some(&player.0), &player.1).unwrap();
        codec.write_command(&mut writer, key, Some(&command.0), &command.1).unwrap();
        let mut reader = MessageReader::new(writer.bytes().unwrap());
        codec.read_player(&mut reader, &mut player.0).unwrap();
        codec.read_command(&mut reader, key, &mut command.0).unwrap();
        prop_assert_eq!((player.0, command.0, reader.bit_position()), (player.1, command.1, writer.bit_length()));
    }

    #[test]
    fn lists_survive(plan in btree_map(0..1023u32, (0..16u8, edits(), edits()), 0..12)) {
        let tables = Tables::default();
        let mut writer = MessageWriter::default();
        let codec = Codec::new(&tables).unwrap();
        let mut from = Vec::new();
        let mut to = Vec::new();
        let mut baselines = std::collections::BTreeMap::new();
        for (&number, (roles, first, second)) in &plan {
            let old = edited(&tables.entity, [&number.to_ne_bytes()[..], &[0; 204]].concat(), first);
            let new = if roles & 8 == 0 { old.clone() } else { edited(&tables.entity, old.clone(), second) };
            from.extend(old.iter().filter(|_| roles & 1 != 0));
            to.extend(new.iter().filter(|_| roles & 2 != 0));
            baselines.extend((roles & 4 != 0).then_some((number, old)));
        }
        let baseline = |number| baselines.get(&number).map(Vec::as_slice);
        codec.write_entities(&mut writer, from.chunks(208), to.chunks(208), &baseline).unwrap();
        let mut reader = MessageReader::new(writer.bytes().unwrap());
        let mut read = vec![1];
        codec.read_entities(&mut reader, from.chunks(208), &baseline, &mut read).unwrap();
        prop_assert_eq!((read, reader.bit_position()), (to, writer.bit_length()));
    }
}

#[test]
fn a_field_that_is_not_plain_bytes_is_refused() {
    let mut tables = Tables::default();
    tables.command.fields[1].mask = 0xf0;
    let refusal = Codec::new(&tables).err().unwrap();
    assert!(refusal.message().contains("plain bytes"), "{refusal}");
}
