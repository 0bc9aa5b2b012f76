//! `inspect`, `report` and `convert` on Quake 3's demos.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use snapwire::classic::{
    Codec, Demo, DemoWriter, Gamestate, Item, MessageWriter, Snapshot, Tables, number_of,
};
use snapwire::{Client, ClientConfig};

use crate::rig::{column, run, scratch};

const SNAPSHOTS: i32 = 40;

/// Entity 7 comes and goes, and entity 1022 holds floats that arithmetic would not keep.
fn snapshot(tick: i32) -> Snapshot {
    let state = |size, words: &[(usize, u32)]| {
        let mut state = vec![0; size];
        words.iter().for_each(|(at, word)| state[*at..][..4].copy_from_slice(&word.to_le_bytes()));
        state
    };
    let mut snapshot = Snapshot::default();
    let place = (tick as f32 * 1.1).to_bits();
    snapshot.time = 1000 + 25 * tick;
    snapshot.player = state(468, &[(20, place), (152, place), (184, -tick as u32)]);
    if tick % 10 < 5 {
        snapshot.entities = state(208, &[(0, 7), (24, place)]);
    }
    snapshot.entities.extend(state(208, &[(0, 1022), (24, 0x7fc0_1234), (28, 1), (36, 0xff80_0000)]));
    snapshot
}

/// Each level has a gamestate, two commands and its snapshots, each in its own message.
fn write(name: &str, levels: &[&str]) -> String {
    let path = scratch(name);
    let mut writer = DemoWriter::create(path.as_ref(), &Tables::default()).unwrap();
    for level in levels {
        let mut gamestate = Gamestate::default();
        gamestate.config_strings = vec![format!("\\mapname\\{level}")];
        writer.gamestate(&gamestate).unwrap();
        writer.command(b"cs 5 \"five\"").unwrap();
        (0..SNAPSHOTS).for_each(|tick| writer.snapshot(&snapshot(tick)).unwrap());
        writer.command(b"print bye").unwrap();
    }
    path
}

/// Where each record starts, the end marker included.
fn records(demo: &[u8]) -> Vec<usize> {
    let length =
        |at: usize| usize::try_from(i32::from_le_bytes(demo[at + 4..][..4].try_into().unwrap())).ok();
    std::iter::successors(Some(0), |&at| Some(at + 8 + length(at)?)).collect()
}

/// Returns the recording and the figures, once its states have proved to be the demo's.
fn convert(path: &str) -> (String, Value) {
    let recording = format!("{path}.snw");
    let converted = run(&["convert", path, "-o", &recording, "--json"]);
    assert_eq!(converted.code, 0, "{}", converted.err);
    let mut config = ClientConfig::default();
    config.recording = Some(recording.clone().into());
    config.events_on_arrival = true;
    let mut client = Client::new(&config).unwrap();
    let mut played = BTreeMap::new();
    // A recording has its own layout, so fields are found by name.
    let originals = [Tables::default().entity, Tables::default().player];
    let places = [0, 1].map(|index| {
        let recorded = &client.types().unwrap().0[index].fields;
        let places = originals[index].fields.iter().map(|field| {
            let (name, element) =
                field.name.trim_end_matches(']').split_once('[').unwrap_or((&field.name, "0"));
            let array = recorded.iter().find(|field| field.name == name).unwrap();
            (field.span(), array.offset + 4 * element.parse::<usize>().unwrap())
        });
        places.collect::<Vec<_>>()
    });
    while let Some(arrival) = client.step().unwrap() {
        while client.poll().unwrap().is_some() {}
        let entities = client.entities().unwrap();
        let mut slots = Vec::new();
        entities.for_each_latest(|slot| slots.push(slot));
        slots.sort_unstable();
        let states = slots.into_iter().map(|slot| {
            let (index, mut state) = (usize::from(slot == 1023), [0; 1024]);
            entities.latest(slot, Some(&mut state)).unwrap();
            let mut original = vec![0; originals[index].size];
            for (span, at) in &places[index] {
                original[span.clone()].copy_from_slice(&state[*at..][..span.len()]);
            }
            (slot, original)
        });
        played.insert(arrival.tick, (arrival.time, states.collect::<Vec<_>>()));
    }
    let mut demo = Demo::open(path.as_ref(), &Tables::default()).unwrap();
    let mut played = played.range(1..);
    while let Some(item) = demo.next_item().transpose() {
        let Ok(Item::Snapshot(snapshot)) = item else { continue };
        let entities =
            snapshot.entities.chunks(208).map(|state| (number_of(state), [&[0; 4], &state[4..]].concat()));
        let states: Vec<_> = entities.chain([(1023, snapshot.player.clone())]).collect();
        assert!(
            *played.next().unwrap().1 == (1000 * i64::from(snapshot.time), states),
            "{path}: {}",
            snapshot.time
        );
    }
    assert!(played.next().is_none());
    (recording, converted.json())
}

#[test]
fn openarenas_demos_match_the_reference_and_convert_losslessly() {
    let skip = |what: String| {
        let said = Command::new("tools/skipped").arg(format!("OpenArena's demos: no {what}")).status();
        assert!(said.unwrap().success(), "SNAPWIRE_NO_SKIPS is set");
    };
    let table = std::env::var("SHARED").unwrap_or("../shared".into()) + "/classic/demos.tsv";
    let Ok(text) = std::fs::read_to_string(&table) else { return skip(table) };
    let rows: Vec<Vec<_>> = text.lines().map(|line| line.split('\t').collect()).collect();
    assert!(rows.len() > 1);
    for row in &rows[1..] {
        let pack = format!("/usr/share/games/openarena/{}", row[2]);
        if !Path::new(&pack).exists() {
            return skip(format!("package {}", row[1]));
        }
        let path = scratch(&row[0].replace('/', "-"));
        let unzip =
            "import sys, zipfile; sys.stdout.buffer.write(zipfile.ZipFile(sys.argv[1]).read(sys.argv[2]))";
        let file = std::fs::File::create(&path).unwrap();
        assert!(
            Command::new("python3")
                .args(["-c", unzip, &pack, row[0]])
                .stdout(file)
                .status()
                .unwrap()
                .success()
        );
        let summary = run(&["inspect", &path, "--json"]).json();
        for (&key, &value) in rows[0].iter().zip(row).skip(3) {
            let expected = if key == "crc32" { json!(value) } else { json!(value.parse::<u64>().unwrap()) };
            assert_eq!(summary[key], expected, "{key} of {path}");
        }
        convert(&path);
    }
}

#[test]
fn a_demo_and_its_recording_list_the_same_match() {
    let path = write("levels.DM_68", &["one", "two"]);
    let (recording, figures) = convert(&path);
    assert_eq!(figures["snapwire"]["file_bytes"], std::fs::metadata(&recording).unwrap().len());
    for file in [&path, &recording] {
        let listed = run(&["inspect", file, "--changes", "--json"]);
        let lines = listed.lines();
        let summary = listed.json();
        assert_eq!((listed.code, listed.err.as_str()), (0, ""));
        assert_eq!(
            json!([summary["levels"], summary["ticks"], summary["tick_interval"]]),
            json!([["one", "two"], 80, 0.025])
        );
        assert_eq!(column(&lines, "message", "text"), json!(["cs 5 \"five\"", "print bye"].repeat(2)));
        let table = column(&lines, "table", "text");
        assert!(
            ["\\mapname\\one", "five", "\\mapname\\two"]
                .iter()
                .all(|text| table.as_array().unwrap().contains(&json!(text)))
        );
        assert_eq!(column(&lines, "out_of_view", "tick"), json!([6, 16, 26, 36, 46, 56, 66, 76]));
        assert_eq!(column(&lines, "change", "fields")[0], json!({ "pos.trBase": [1.1, 0.0, 0.0] }));
        assert!(
            run(&["inspect", file, "--changes", "--csv"])
                .out
                .contains("\n3,change,1023,\"player\",\"stats\",0,-2\n")
        );
        assert!(
            run(&["inspect", file, "--changes"]).out.contains("change 7 entity pos.trBase=[2.2, 0.0, 0.0]")
        );
    }
}

#[test]
fn every_command_uses_what_is_whole_and_names_the_fault() {
    let path = write("faults.dm_71", &["one", "two"]);
    let whole = std::fs::read(&path).unwrap();
    let at = records(&whole);
    let mut damaged = whole.clone();
    damaged[at[12] + 8..at[13]].fill(0);
    let cases = [
        (
            whole[..whole.len() - 8].to_vec(),
            80,
            format!("at byte {}: the demo has no end marker", whole.len() - 8),
        ),
        (whole[..at[12] + 10].to_vec(), 10, format!("message 13, at byte {}: the demo is cut short", at[12])),
        ([&whole[..at[12]], &whole[at[13]..]].concat(), 50, "base is missing; and 26 more".into()),
        (damaged, 50, format!("message 13, at byte {}", at[12])),
    ];
    for (bytes, snapshots, cause) in cases {
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(convert(&path).1["snapshots"], snapshots);
        let output = scratch("faults.out");
        for command in [&["inspect"][..], &["report", "-o", &output], &["convert", "-o", &output]] {
            let run = run(&[command, &[&path, "--json"]].concat());
            assert!(run.code == 0 && run.err.contains(&cause), "{command:?}: {}", run.err);
            assert!(run.json()["fault"].as_str().unwrap().contains(&cause));
        }
    }
}

/// Each snapshot is coded against the one `distance` before it, or against none if there is no such one.
fn write_deltas(name: &str, snapshots: &[Snapshot], distance: impl Fn(usize) -> usize) -> String {
    let path = write(name, &["one"]);
    let codec = Codec::new(&Tables::default()).unwrap();
    let mut demo = std::fs::read(&path).unwrap();
    demo.truncate(records(&demo)[1]);
    for (index, now) in snapshots.iter().enumerate() {
        let base = index.checked_sub(distance(index)).map(|base| &snapshots[base]);
        let reach = if base.is_some() { distance(index) as i32 } else { 0 };
        let mut message = MessageWriter::default();
        for (value, bits) in [(0, 32), (7, 8), (now.time, 32), (reach, 8), (0, 8), (0, 8)] {
            message.value(value as u32, bits);
        }
        codec.write_player(&mut message, base.map(|base| &base.player[..]), &now.player).unwrap();
        let before = base.map_or(&[][..], |base| &base.entities);
        codec.write_entities(&mut message, before.chunks(208), now.entities.chunks(208), &|_| None).unwrap();
        message.value(8, 8);
        let message = message.bytes().unwrap();
        demo.extend(
            [&(index as i32 + 2).to_le_bytes(), &(message.len() as i32).to_le_bytes(), message].concat(),
        );
    }
    std::fs::write(&path, demo).unwrap();
    path
}

#[test]
fn older_bases_in_the_demo_cost_snapwire_too() {
    let mut snapshots: Vec<_> = (0..200).map(snapshot).collect();
    for snapshot in &mut snapshots {
        snapshot.entities.clear();
    }
    let bytes = |distance: u8| {
        let path = write_deltas("delay.dm_68", &snapshots, |_| distance.into());
        let figures = convert(&path).1;
        assert!(
            (figures["ack_delay"].as_f64().unwrap() / 0.025 - f64::from(distance)).abs() < 0.5,
            "{figures}"
        );
        figures["snapwire"]["snapshot_bytes"].as_u64().unwrap()
    };
    assert!(bytes(1) < bytes(8));
}

/// A level for each list of times. A command follows each of the first snapshots.
fn write_times(name: &str, levels: &[Vec<i32>]) -> String {
    let path = scratch(name);
    let mut writer = DemoWriter::create(path.as_ref(), &Tables::default()).unwrap();
    for times in levels {
        writer.gamestate(&Gamestate::default()).unwrap();
        for (tick, &time) in (0..).zip(times) {
            let mut snapshot = snapshot(tick);
            snapshot.time = time;
            writer.snapshot(&snapshot).unwrap();
            if tick < SNAPSHOTS {
                writer.command(format!("print {tick}").as_bytes()).unwrap();
            }
        }
    }
    path
}

/// So many times from 1,000 ms on, with these steps over and over.
fn times(steps: &[i32], count: usize) -> Vec<i32> {
    let mut next = 1000;
    let mut advance = |step| {
        next += step;
        next - step
    };
    steps.iter().cycle().take(count).map(|&step| advance(step)).collect()
}

#[test]
fn uneven_times_keep_their_snapshots_and_their_length() {
    let around = |step| times(&[&[50; 20][..], &[step]].concat(), 41);
    // Each with its length in milliseconds.
    let cases = [
        ("repeats", vec![times(&[0, 0, 0, 33], 401)], 3300),
        ("rare-repeats", vec![times(&[&[50; 199][..], &[0]].concat(), 1001)], 49_750),
        ("rate-limit", vec![times(&[66, 33, 66], 301)], 16_500),
        ("jitter", vec![times(&[50, 43, 50, 61, 17, 50, 88], 141)], 7180),
        ("slow", vec![times(&[1500], 21)], 30_000),
        ("stall", vec![around(4000)], 5950),
        ("outage", vec![around(190_000)], 191_950),
        ("outages-and-repeats", vec![times(&[0, 0, 0, 8, 0, 0, 8, 150_000], 25)], 450_048),
        ("restart", vec![around(-900)], 1950),
        ("clock-set", vec![around(2_000_000_000)], 1950),
        ("two-rates", vec![times(&[50], 101), times(&[25], 81)], 7000),
        ("empty-level", vec![times(&[50, 100], 21), vec![], times(&[50], 21)], 2500),
        ("standstill", vec![times(&[0], 30)], 0),
        ("single", vec![vec![7]], 0),
    ];
    for (name, levels, length) in cases {
        let path = write_times(&format!("{name}.dm_68"), &levels);
        let (recording, figures) = convert(&path);
        let demo = run(&["inspect", &path, "--json"]).json();
        let recorded = run(&["inspect", &recording, "--json"]).json();
        let length = f64::from(length) / 1e3;
        let duration = recorded["duration"].as_f64().unwrap();
        assert_eq!([&demo["duration"], &figures["quake3"]["duration"]], [length; 2], "{name}");
        assert!((duration - length).abs() < 0.051, "{name}: {duration} s");
        assert_eq!(figures["snapwire"]["duration"], duration, "{name}");
        assert_eq!(recorded["ticks"], levels.concat().len(), "{name}");
        assert_eq!(recorded["messages"], demo["commands"], "{name}");
    }
}

#[test]
fn ticks_are_no_shorter_than_the_demo_needs() {
    let cases = [
        (times(&[50, 50, 100], 300), 0.05),
        (times(&[&[50; 150][..], &[0, 50, 420]].concat(), 300), 0.05),
        (times(&[66, 33, 66], 300), 0.033),
        (times(&[0, 0, 0, 32], 300), 0.008),
    ];
    for (times, interval) in cases {
        assert_eq!(convert(&write_times("interval.dm_68", &[times])).1["tick_interval"], interval);
    }
}

#[test]
fn a_recording_plays_at_the_demos_pace() {
    let steps = [&[50; 20][..], &[0, 0, 50].repeat(20), &[100; 10], &[60_000], &[50; 40]].concat();
    let path = write_times("pace.dm_68", &[times(&steps, steps.len() + 1)]);
    let mut config = ClientConfig::default();
    config.recording = Some(convert(&path).0.into());
    let mut client = Client::new(&config).unwrap();
    for now in (0..64_900_000).step_by(10_000) {
        client.set_clock(now).unwrap();
        while client.poll().unwrap().is_some() {}
        let shown = client.frame().unwrap().time - 1_000_000;
        // The view waits out the outage.
        if (100_000..3_000_000).contains(&now) || now > 63_100_000 {
            assert!((shown - now).abs() <= 60_000, "{shown} at {now}");
        }
    }
}

#[test]
fn a_report_has_the_demos_length() {
    let path = write_times("length.dm_68", &[times(&[0, 0, 0, 32], 201)]);
    let report = run(&["report", &path, "-o", &scratch("length.html")]).out;
    assert!(report.contains("over 1.6 s") && report.contains("1.6 s in Quake 3, 1.6 s in"), "{report}");
}

#[test]
fn acks_that_come_ever_later_defer_nothing() {
    // Now and then a crowd comes into view, with noise for its places and velocities.
    let crowded = |tick: u32| {
        let mut snapshot = snapshot(tick as i32);
        snapshot.time *= 2;
        snapshot.entities.clear();
        for number in 0..if tick > 50 && tick % 10 == 9 { 60 } else { 1 } {
            let mut entity = [0; 52];
            entity[0] = number;
            for (seed, word) in (tick * 1000 + number * 6..).zip(&mut entity[6..12]) {
                *word = seed.wrapping_pow(3).wrapping_mul(0x9e37_79b9) >> 2;
            }
            snapshot.entities.extend(entity.iter().flat_map(|word| word.to_le_bytes()));
        }
        snapshot
    };
    let snapshots: Vec<_> = (0..150).map(crowded).collect();
    let path = write_deltas("lag.dm_68", &snapshots, |index| (index.saturating_sub(40) / 3).clamp(1, 28));
    assert_eq!(convert(&path).1["snapshots"], 150);
}

#[test]
fn a_report_says_whose_bytes_it_shows() {
    let path = write("report.dm_66", &["one"]);
    let page = scratch("demo.html");
    let printed = run(&["report", &path, "-o", &page]).out;
    for text in [printed, std::fs::read_to_string(&page).unwrap()] {
        assert!(
            text.contains("snapwire's coding of that match") && text.contains("bytes in Quake 3"),
            "{text}"
        );
    }
    assert_eq!(run(&["report", &path, "-o", &page, "--json"]).json()["demo"], convert(&path).1);
}

#[test]
fn other_protocols_are_named() {
    let formats = [
        ("dm3", ".dm3 demo format (Quake 3's first releases)"),
        ("DM3", ".dm3 demo format (Quake 3's first releases)"),
        ("dm_26", "protocol 26"),
        ("Dm_48", "protocol 48 (Quake 3 before 1.31)"),
        ("dm_73", "protocol 73 (Quake Live)"),
        ("dm_90", "protocol 90 (Quake Live)"),
    ];
    for (suffix, name) in formats {
        let path = scratch(&format!("other.{suffix}"));
        let output = scratch("other.out");
        std::fs::write(&path, [0; 64]).unwrap();
        let writers = ["report", "convert", "train"].map(|command| vec![command, "-o", &output]);
        for command in writers.iter().chain([&vec!["inspect"]]) {
            let run = run(&[&command[..], &[&path]].concat());
            assert!(run.code == 1 && run.err.contains(&format!("{name} is not supported")), "{}", run.err);
        }
    }
}

#[test]
fn a_failed_conversion_changes_no_file() {
    let path = write("kept.dm_68", &["one"]);
    let folder = scratch("folder");
    let bytes = std::fs::read(&path).unwrap();
    let inner = format!("{folder}/inner");
    assert!(run(&["convert", &path, "-o", &path]).err.contains("would overwrite"));
    assert_eq!(std::fs::read(&path).unwrap(), bytes);
    _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&inner).unwrap();
    // This fails only once the whole recording is made.
    assert!(run(&["convert", &path, "-o", &inner]).err.contains("not a regular file"));
    std::fs::write(&path, &bytes[..records(&bytes)[1]]).unwrap();
    assert!(run(&["convert", &path, "-o", &format!("{folder}/new")]).err.contains("no whole snapshot"));
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
}
