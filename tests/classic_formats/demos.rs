//! The demos here are built value by value, so that they share no mistake with the demo writer.

use std::io::Cursor;

use snapwire::classic::{Demo, Item, MessageWriter, Tables};

type Values = Vec<(u32, u32)>;
const END_MARKER: [u8; 8] = [0xff; 8];

fn string(text: &str) -> Values {
    text.bytes().chain([0]).map(|byte| (byte.into(), 8)).collect()
}

/// One config string, and a baseline for entity 7 whose first field is `slot`.
fn gamestate(slot: u32, last_command: u32, index: u32, text: &str) -> Values {
    let baseline = vec![(4, 8), (7, 10), (0b10, 2), (1, 8), (0b11, 2), (slot, 32)];
    let start = vec![(2, 8), (last_command, 32), (3, 8), (index, 16)];
    [start, string(text), baseline, vec![(8, 8), (slot, 32), (0, 32)]].concat()
}

fn command(number: u32, text: &str) -> Values {
    [vec![(5, 8), (number, 32)], string(text)].concat()
}

/// A full one lists entity 7 as its baseline; a delta lists nothing.
fn snapshot(time: u32, distance: u32) -> Values {
    let list = if distance == 0 { vec![(7, 10), (0, 2), (1023, 10)] } else { vec![(1023, 10)] };
    [vec![(7, 8), (time, 32), (distance, 8), (0, 8), (0, 8), (0, 8), (0, 1)], list].concat()
}

fn record(sequence: i32, operations: &[Values]) -> Vec<u8> {
    let mut writer = MessageWriter::default();
    for &(value, bits) in [(0, 32)].iter().chain(&operations.concat()).chain(&[(8, 8)]) {
        writer.value(value, bits);
    }
    let bytes = writer.bytes().unwrap();
    [&sequence.to_le_bytes(), &(bytes.len() as i32).to_le_bytes(), bytes].concat()
}

fn start() -> Vec<u8> {
    record(1, &[gamestate(3, 0, 0, "a")])
}

fn open(records: &[&[u8]]) -> snapwire::Result<Demo> {
    Demo::new(Box::new(Cursor::new(records.concat())), &Tables::default())
}

/// A line for each item or error after the first gamestate.
fn story(demo: &mut Demo) -> Vec<String> {
    let line = |item: snapwire::Result<Item>| match item {
        Ok(Item::Gamestate(gamestate)) => format!("gamestate {}", gamestate.slot),
        Ok(Item::Command(number, _)) => format!("command {number}"),
        Ok(Item::ConfigString(index, text)) => format!("string {index} {text}"),
        Ok(Item::Snapshot(snapshot)) => {
            let field = u32::from_ne_bytes(snapshot.entities.as_chunks().0[4]);
            format!("snapshot {} with {field}", snapshot.time)
        }
        Ok(Item::InvalidSnapshot(time)) => format!("invalid {time}"),
        Ok(other) => panic!("{other:?}"),
        Err(error) => error.message().into(),
    };
    std::iter::from_fn(|| demo.next_item().transpose()).skip(1).take(100).map(line).collect()
}

fn told(records: &[&[u8]]) -> Vec<String> {
    story(&mut open(records).unwrap())
}

#[test]
fn a_gamestate_discards_strings_baselines_and_snapshots() {
    let mut demo = open(&[
        &start(),
        &record(2, &[command(9, "cs 5 b"), snapshot(50, 0)]),
        &record(3, &[gamestate(4, 2, 1, "c")]),
        &record(4, &[command(2, "repeat"), command(3, "new"), snapshot(100, 2)]),
        &record(5, &[snapshot(150, 0)]),
    ])
    .unwrap();
    let first = ["command 9", "string 5 b", "snapshot 50 with 3"];
    let second = ["gamestate 4", "command 3", "invalid 100", "snapshot 150 with 4"];
    assert_eq!(story(&mut demo), [&first[..], &second].concat());
    assert_eq!([0, 1, 5].map(|index| demo.stream().config_string(index)), ["", "c", ""]);
}

#[test]
fn a_snapshot_without_its_base_is_lost_and_is_no_base_itself() {
    let deltas = [(2, 0), (4, 1), (5, 1), (6, 4), (35, 1), (36, 30)];
    let records = deltas.map(|(sequence, distance)| record(sequence, &[snapshot(sequence as u32, distance)]));
    assert_eq!(
        told(&[&start(), &records.concat()]),
        [
            "snapshot 2 with 3",
            "invalid 4",
            "invalid 5",
            "snapshot 6 with 3",
            "invalid 35",
            "snapshot 36 with 3"
        ]
    );
}

fn strings_after(commands: &[&str]) -> Vec<String> {
    let records: Vec<_> =
        (1..).zip(commands).map(|(n, text)| record(n + 1, &[command(n as u32, text)])).collect();
    told(&[&start(), &records.concat()]).into_iter().filter(|line| !line.starts_with("command")).collect()
}

#[test]
fn a_long_config_string_comes_in_pieces() {
    let pieces = ["bcs0 9 \"a \"\n", "bcs1 9 \"b\"\n", "cs 4 \"x\"\n", "bcs1 9 \" c\"\n", "bcs2 9 \"d\"\n"];
    assert_eq!(strings_after(&pieces), ["string 4 x", "string 9 a b cd"]);
}

#[test]
fn pieces_without_their_first_make_no_string() {
    let pieces = ["bcs1 9 a", "bcs2 9 b", "bcs0 8 c", "bcs2 9 d", "bcs2 8 e", "bcs2 8 f", "cs 1024 g"];
    assert_eq!(strings_after(&pieces), ["string 8 ce"]);
}

#[test]
fn pieces_cannot_grow_without_end() {
    let piece = format!("bcs1 9 {}", "x".repeat(1000));
    let lines = strings_after(&[&["bcs0 9 a"][..], &[piece.as_str(); 9]].concat());
    assert!(
        matches!(&lines[..], [line] if line.starts_with("message 11,") && line.contains("8191")),
        "{lines:?}"
    );
}

#[test]
fn voice_downloads_and_padding_are_passed_over() {
    let voice = |code| vec![(code, 8), (1, 16), (2, 8), (3, 32), (4, 8), (2, 16), (1, 2), (0xabcd, 16)];
    let first_block = vec![(6, 8), (0, 16), (9000, 32), (3, 16), (0xabcdef, 24)];
    let later_block = vec![(6, 8), (1, 16), (1, 16), (0xab, 8)];
    let refusal = [vec![(6, 8), (0, 16), (u32::MAX, 32)], string("no")].concat();
    for operation in [voice(9), voice(10), first_block, later_block, refusal, vec![(1, 8)]] {
        assert_eq!(told(&[&start(), &record(2, &[operation, snapshot(50, 0)])]), ["snapshot 50 with 3"]);
    }
}

#[test]
fn the_end_marker_is_optional_and_final() {
    let second = record(2, &[snapshot(50, 0)]);
    let third = record(3, &[snapshot(100, 1)]);
    assert_eq!(told(&[&start(), &second]), ["snapshot 50 with 3"]);
    assert_eq!(told(&[&start(), &second, &END_MARKER, &third]), ["snapshot 50 with 3"]);
}

#[test]
fn a_cut_anywhere_in_the_tail_keeps_what_was_whole() {
    let whole = [start(), record(2, &[snapshot(50, 0)])].concat();
    let last = record(3, &[snapshot(100, 1)]);
    let cut = format!("message 3, at byte {}: the demo is cut short", whole.len());
    for length in 1..last.len() {
        assert_eq!(told(&[&whole, &last[..length]]), ["snapshot 50 with 3", &cut]);
    }
}

#[test]
fn a_damaged_message_is_named_and_leaves_no_trace() {
    let head = |rest: &[(u32, u32)]| [&[(7, 8), (0, 32), (0, 8), (0, 8)][..], rest].concat();
    let damage = [
        (vec![(77, 8)], "there is no operation 77"),
        (head(&[(33, 8)]), "snapshot: its area mask has 33 bytes"),
        (head(&[(0, 8), (49, 8)]), "snapshot: a delta counts 49 fields, and there are 48"),
        (head(&[(0, 8), (0, 8), (0, 1), (5, 10), (0, 2), (5, 10)]), "snapshot: entity 5 is out of order"),
        (gamestate(1, 0, 1024, ""), "gamestate: there is no config string 1024"),
        (vec![(2, 8), (0, 32), (4, 8), (1023, 10)], "gamestate: there is no entity 1023"),
        (vec![(6, 8), (1, 16), (999, 16)], "the message ends early, or holds a pattern that is no codeword"),
    ];
    for (operation, cause) in damage {
        let damaged = record(2, &[command(1, "cs 0 b"), snapshot(50, 0), operation]);
        let after = [record(3, &[command(1, "again"), snapshot(100, 1)]), record(4, &[snapshot(150, 0)])];
        let mut demo = open(&[&start(), &damaged, &after.concat()]).unwrap();
        let error = format!("message 2, at byte {}: {cause}", start().len());
        assert_eq!(story(&mut demo), [&error, "command 1", "invalid 100", "snapshot 150 with 3"]);
        assert_eq!(demo.stream().config_string(0), "a");
    }
}

#[test]
fn an_impossible_length_ends_the_demo() {
    for length in [-2, 16385, i32::MAX] {
        let lines = told(&[&start(), &[0; 4], &length.to_le_bytes(), &record(3, &[snapshot(50, 0)])]);
        assert_eq!(lines, [format!("message 2, at byte {}: its length is {length}", start().len())]);
    }
}

#[test]
fn a_demo_must_start_with_a_gamestate() {
    let no_gamestate = record(1, &[snapshot(50, 0)]);
    for (file, cause) in
        [(&END_MARKER[..], "empty"), (&no_gamestate, "gamestate"), (b"plain text", "no demo")]
    {
        assert!(open(&[file]).err().unwrap().message().contains(cause), "{cause}");
    }
}
