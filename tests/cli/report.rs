//! `snapwire report` and `snapwire train`, on recordings of a small game.

use std::path::{Path, PathBuf};

use serde_json::Value;
use snapwire::{
    Address, Client, ClientConfig, Delivery, Field, Recipients, Scalar, Server, ServerConfig, Stats, Type,
    View,
};

use crate::rig::{Run, run, scratch};

const TICK: i64 = 20_000;
const TICKS: i64 = 400;
const MARKUP: &str = "<script>alert(\"&\")</script>";

/// Padded, with its fields out of order, and with names that say nothing.
fn game() -> ServerConfig {
    let fields = vec![
        Field::new("c", 32, Scalar::I32, 1),
        Field::new("a", 4, Scalar::F32, 2),
        Field::new(MARKUP, 16, Scalar::F32, 2),
        Field::new("secret", 0, Scalar::U8, 1).with(|field| field.private = true),
        Field::new("fuel", 40, Scalar::F64, 1)
            .with(|field| (field.step, field.rate) = (0.1, Some("burn".into()))),
        Field::new("burn", 26, Scalar::I16, 1),
    ];
    let (mut body, mut defaults) = (Type::new("<b>body", 56, fields), vec![0; 56]);
    defaults[0] = 100;
    defaults[26] = 3;
    defaults[40..48].copy_from_slice(&7.3f64.to_le_bytes());
    body.defaults = Some(defaults);
    let mut input =
        Type::new("input", 12, vec![Field::new("y", 8, Scalar::F32, 1), Field::new("x", 1, Scalar::I8, 1)]);
    input.defaults = Some(vec![1; 12]);
    let shot = vec![
        Field::new("class", 0, Scalar::U8, 1),
        Field::new("at", 4, Scalar::I32, 1),
        Field::new("<i>to", 8, Scalar::I32, 1),
        Field::new("again", 12, Scalar::I32, 1),
    ];
    let mut config = ServerConfig::default();
    config.types = vec![body, Type::new("shot", 16, shot)];
    config.command = Some(input);
    config.tick_rate = 50.0;
    config
}

fn body(slot: u32, tick: i64) -> [u8; 56] {
    let (mut state, pace) = ([0; 56], 0.5 + slot as f32 / 20.0);
    let (sin, cos) = (pace * tick as f32 / 50.0 + slot as f32).sin_cos();
    for (offset, value) in [(4, sin), (8, cos), (16, pace * cos), (20, -pace * sin)] {
        state[offset..][..4].copy_from_slice(&(300.0 * value).to_le_bytes());
    }
    state[0] = (tick / 9) as u8;
    // At uneven times, since a server learns an even pace unaided.
    let fires = |tick: &i64| (*tick as f64 * 12.9898 + f64::from(slot)).sin().to_bits() % 101 < 40;
    let stamp = (0..=tick).rev().find(fires).unwrap_or(0) as i32 * 20 + 1000;
    state[32..36].copy_from_slice(&stamp.to_le_bytes());
    state
}

/// Its last field repeats the one before.
fn shot(tick: i64) -> Vec<u8> {
    let place = (tick as f64).sin().to_bits() as i32 % 100_000;
    [2, tick as i32 % 7, place, place].map(i32::to_le_bytes).concat()
}

/// Returns the server's and the client's figures, from before the play and after it.
fn play(config: &ServerConfig, path: Option<&Path>, lossy: bool) -> [[Stats; 2]; 2] {
    let mut server = Server::new(config).unwrap();
    let mut client = Client::new(&ClientConfig::default()).unwrap();
    let mut before = None;
    let mut upward = Vec::<(i64, Vec<u8>)>::new();
    let mut sent = 0;
    let figures = |server: &Server, client: &Client| {
        [server.stats(server.clients().next().unwrap()).unwrap(), client.stats()]
    };
    for tick in -50..TICKS {
        server.set_clock((tick + 50) * TICK).unwrap();
        client.set_clock((tick + 50) * TICK).unwrap();
        for (_, datagram) in upward.extract_if(.., |(due, _)| *due <= tick) {
            server.receive(Address::default(), &datagram).unwrap();
        }
        while server.poll().is_some() {}
        if tick >= 0 {
            (0..20).for_each(|slot| server.set(slot, 0, &body(slot, tick)).unwrap());
            // Each is born as a copy of another body, and then rests.
            if tick % 10 == 5 {
                server.set(100 + tick as u32, 0, &body(7, tick)).unwrap();
            }
            server.send_effect(Recipients::All, 1, &shot(tick)).unwrap();
            let id = server.clients().next().unwrap();
            server.set_view(0, id, View::Private).unwrap();
            if tick % 50 == 7 {
                server.send(Recipients::All, Delivery::Reliable, &[7; 40]).unwrap();
            }
            server.commit(tick * TICK).unwrap();
        }
        while let Some((_, datagram)) = server.transmit().unwrap() {
            sent += 1;
            if !(lossy && (10..TICKS - 10).contains(&tick) && sent % 9 == 0) {
                client.receive(Address::default(), datagram).unwrap();
            }
        }
        while client.poll().unwrap().is_some() {}
        while let Some((_, datagram)) = client.transmit().unwrap() {
            upward.push((tick + 3, datagram.into()));
        }
        if tick == -1 {
            before = Some(figures(&server, &client));
            path.into_iter().for_each(|path| client.start_recording(path).unwrap());
        }
    }
    [before.unwrap(), figures(&server, &client)]
}

fn snapshot_bytes(config: &ServerConfig) -> f64 {
    play(config, None, false)[1][0].snapshot_bytes as f64
}

fn fresh(name: &str) -> PathBuf {
    scratch(&format!("report-{name}")).into()
}

fn record(name: &str, config: &ServerConfig) -> PathBuf {
    let path = fresh(name);
    play(config, Some(&path), false);
    path
}

fn tool(command: &str, files: &[&Path], output: &Path) -> Run {
    let files: Vec<_> = files.iter().map(|file| file.to_str().unwrap()).collect();
    run(&[&[command, "--json", "-o", output.to_str().unwrap()], &files[..]].concat())
}

fn json(run: &Run) -> Value {
    assert_eq!(run.code, 0, "{}", run.err);
    run.json()
}

fn refusal(run: &Run) -> &str {
    assert_eq!(run.code, 1);
    &run.err
}

fn report(path: &Path) -> (Value, String) {
    let page = path.with_extension("html");
    (json(&tool("report", &[path], &page)), std::fs::read_to_string(page).unwrap())
}

fn bits(report: &Value, parts: &[&str]) -> u64 {
    parts.iter().map(|part| report["bits"][part].as_u64().unwrap()).sum()
}

fn field_bits(report: &Value, name: &str) -> u64 {
    let mut fields = report["fields"].as_array().unwrap().iter();
    fields.find(|field| field["field"] == name).map_or(0, |field| field["bits"].as_u64().unwrap())
}

const PARTS: [&str; 5] = ["link", "framing", "masks", "fields", "messages_and_padding"];

#[test]
fn the_bits_are_those_of_the_live_match() {
    for lossy in [false, true] {
        let path = fresh(&format!("bits-{lossy}"));
        let [[server_before, client_before], [server, client]] = play(&game(), Some(&path), lossy);
        let (report, _) = report(&path);
        assert_eq!(bits(&report, &PARTS), 8 * (client.bytes_received - client_before.bytes_received));
        assert_eq!(bits(&report, &PARTS[1..4]) / 8, client.snapshot_bytes);
        let received = client.datagrams_received - client_before.datagrams_received;
        let lost = server.datagrams_sent - server_before.datagrams_sent - received;
        assert_eq!((report["datagrams"].as_u64(), report["lost"].as_u64()), (Some(received), Some(lost)));
        assert_eq!(lost > 0, lossy);
        // Short headers: a long one and the tag would take 24 bytes.
        assert!(bits(&report, &["link"]) < 8 * 21 * received);
        assert!(field_bits(&report, "<i>to") > 15 * TICKS as u64, "effects count under their fields");
        if !lossy {
            assert_eq!(report["bytes"], server.bytes_sent - server_before.bytes_sent);
            assert_eq!(bits(&report, &["link"]), 8 * (server.header_bytes - server_before.header_bytes));
        }
    }
}

#[test]
fn a_birth_against_a_look_alike_costs_its_entity_next_to_nothing() {
    let path = fresh("look-alike");
    let mut server = Server::new(&game()).unwrap();
    let mut client = Client::new(&ClientConfig::default()).unwrap();
    let mut before = 0;
    for tick in -50..20 {
        server.set_clock((tick + 50) * TICK).unwrap();
        client.set_clock((tick + 50) * TICK).unwrap();
        while let Some((_, datagram)) = client.transmit().unwrap() {
            server.receive(Address::default(), datagram).unwrap();
        }
        while server.poll().is_some() {}
        if tick == 0 {
            before = client.stats().bytes_received;
            client.start_recording(&path).unwrap();
        }
        if tick == 10 {
            server.set(3, 0, &body(3, 5)).unwrap();
            server.set(4, 0, &body(3, 5)).unwrap();
        }
        if tick >= 0 {
            server.commit(tick * TICK).unwrap();
        }
        while let Some((_, datagram)) = server.transmit().unwrap() {
            client.receive(Address::default(), datagram).unwrap();
        }
        while client.poll().unwrap().is_some() {}
    }
    let Stats { bytes_received, snapshot_bytes, .. } = client.stats();
    drop(client);
    let (report, _) = report(&path);
    assert_eq!(bits(&report, &PARTS), 8 * (bytes_received - before));
    assert_eq!(bits(&report, &PARTS[1..4]) / 8, snapshot_bytes);
    let [first, copy] = [0, 1].map(|index| report["entities"][index]["bits"].as_u64().unwrap());
    assert!(10 * copy < first, "{copy} bits after {first}");
    // The look-alike's number is framing.
    assert_eq!(first + copy, bits(&report, &["masks", "fields"]));
}

#[test]
fn the_report_says_what_predicts_each_field() {
    let mut config = game();
    let model = fresh("explained-model");
    config.types[1].fields[0].kind = true;
    json(&tool("train", &[&record("unexplained", &config)], &model));
    config.model = Some(std::fs::read(model).unwrap());
    let path = record("explained", &config);
    let (report, page) = report(&path);
    let shot = report["model"].as_array().unwrap().iter().find(|learnt| learnt["type"] == "shot").unwrap();
    assert_eq!(shot["kind_field"], "class");
    // Either of two equal fields may follow the other.
    let is_copy = |rule: &Value| {
        (rule["field"] == "again" && rule["expected"] == "<i>to")
            || (rule["field"] == "<i>to" && rule["expected"] == "again")
    };
    assert!(shot["rules"].as_array().unwrap().iter().any(is_copy), "{shot}");
    assert!(page.contains("<code>class</code> selects the kind of <code>shot</code>"));
    assert!(
        page.contains("&lt;/script&gt;[i] a second") && !page.contains("<script") && !page.contains("<i>to")
    );

    let text = run(&["report", path.to_str().unwrap(), "-o", fresh("explained-page").to_str().unwrap()]).out;
    let printed = |field: &Value| {
        text.find(&format!("`{}.{}` is ", field["type"].as_str().unwrap(), field["field"].as_str().unwrap()))
    };
    let places: Vec<_> = report["fields"].as_array().unwrap().iter().filter_map(printed).collect();
    assert!(places.len() > 1 && places.is_sorted(), "the costliest go first: {text}");
}

/// The game's bytes with a model that the tool has trained on it.
fn trained_bytes(config: &ServerConfig) -> f64 {
    let model = fresh("advice-model");
    json(&tool("train", &[&record("advice-training", config)], &model));
    let mut config = config.clone();
    config.model = Some(std::fs::read(model).unwrap());
    config.learns = false;
    snapshot_bytes(&config)
}

#[test]
fn the_advice_saves_as_much_in_the_game() {
    let (report, _) = report(&record("advice", &game()));
    let plain = snapshot_bytes(&game());
    let plain_trained = trained_bytes(&game());
    let mut found = Vec::new();
    for tip in report["advice"]["tips"].as_array().unwrap() {
        let mut config = game();
        let value = &tip["value"];
        let field = config
            .types
            .iter_mut()
            .flat_map(|declared| &mut declared.fields)
            .find(|field| tip["field"] == field.name)
            .unwrap();
        match tip["hint"].as_str().unwrap() {
            "step" => field.step = value.as_f64().unwrap(),
            "rate" => {
                field.rate = value.as_str().map(Into::into);
                field.rate_scale = tip["rate_scale"].as_f64().unwrap();
            }
            "time_unit" => field.time_unit = value.as_u64().unwrap() as u32,
            other => panic!("nothing in the game calls for a {other}"),
        }
        found.push(format!("{} {}", field.name, tip["hint"].as_str().unwrap()));
        let real = 1.0 - snapshot_bytes(&config) / plain;
        assert!(real > 0.0 && (real - tip["saving"].as_f64().unwrap()).abs() < 0.02, "{tip} saves {real}");
        let real = (1.0 - trained_bytes(&config) / plain_trained).max(0.0);
        let claimed = tip["trained_saving"].as_f64().unwrap();
        assert!((real - claimed).abs() < 0.02, "{tip} saves {real} once trained");
        // A server finds a rate by itself, but never rounds.
        assert_eq!(claimed > 0.05, tip["hint"] == "step", "{tip}");
    }
    // It finds the time in `c` so soon that declaring it is not worth a tip.
    let mut timed = game();
    timed.types[0].fields[0].time_unit = 1000;
    assert_eq!(found.iter().any(|tip| tip == "c time_unit"), snapshot_bytes(&timed) < 0.99 * plain);
    for wanted in ["a step", "a rate"] {
        assert!(found.iter().any(|tip| tip == wanted), "no {wanted} in {found:?}");
    }
}

#[test]
fn markup_stays_text() {
    let (_, page) = report(&record("mark&up", &game()));
    assert!(page.contains("&lt;b&gt;body.&lt;script&gt;alert(&quot;&amp;&quot;)&lt;/script&gt;"));
    assert!(page.contains("mark&amp;up") && !page.contains("<script") && !page.contains("<b>body"));
}

#[test]
fn a_cut_or_damaged_file_gives_what_is_whole() {
    let path = record("damage", &game());
    let whole = report(&path).0;
    let mut bytes = std::fs::read(&path).unwrap();
    assert!(whole["fault"].is_null());
    let middle = bytes.len() / 2;
    bytes[middle] ^= 0xff;
    for bytes in [&bytes[..middle], &bytes] {
        std::fs::write(&path, bytes).unwrap();
        let (report, page) = report(&path);
        assert!(report["fault"].is_string() && page.contains("The recording is not whole"));
        assert!((bits(&whole, &PARTS) / 3..bits(&whole, &PARTS)).contains(&bits(&report, &PARTS)));
        assert_eq!(report["bytes"], bits(&report, &PARTS) / 8);
        for command in ["report", "train"] {
            let run = tool(command, &[&path], &fresh("damage-out"));
            let fault = report["fault"].as_str().unwrap();
            assert!(run.code == 0 && run.err.contains(fault) && run.out.contains(fault), "{}", run.err);
        }
    }
}

#[test]
fn an_input_is_never_overwritten() {
    let path = record("input", &game());
    let bytes = std::fs::read(&path).unwrap();
    let alias = fresh("alias");
    std::fs::hard_link(&path, &alias).unwrap();
    for command in ["report", "train"] {
        let output = if cfg!(unix) { &alias } else { &path };
        assert!(refusal(&tool(command, &[&path], output)).contains("would overwrite"));
    }
    assert_eq!(std::fs::read(&path).unwrap(), bytes);
}

#[test]
fn a_model_loads_in_the_original_game_and_saves_bytes() {
    let path = record("train", &game());
    let model = fresh("model");
    let mut config = game();
    let result = json(&tool("train", &[&path, &path], &model));
    let claimed = result["bytes_after"].as_f64().unwrap() / result["bytes_before"].as_f64().unwrap();
    config.learns = false;
    let before = snapshot_bytes(&config);
    config.model = Some(std::fs::read(model).unwrap());
    let real = snapshot_bytes(&config) / before;
    assert!(real < 0.95 && (real - claimed).abs() < 0.03, "{real} against {claimed}");
}

/// A server's recording of so many ticks, in which `stage` sets the world.
fn record_world(name: &str, ticks: i64, stage: impl Fn(&mut Server, i64)) -> PathBuf {
    let path = fresh(name);
    let mut server = Server::new(&game()).unwrap();
    server.start_recording(&path).unwrap();
    for tick in 0..ticks {
        stage(&mut server, tick);
        server.commit(tick * TICK).unwrap();
    }
    path
}

#[test]
fn a_model_holds_every_recording_however_short_or_long() {
    // The first has only effects, and the second only entities: a server would rest, or start afresh, between them.
    for ticks in [130, 4000] {
        let shots = record_world("shots", ticks, |server, tick| {
            for index in 0..10 {
                server.send_effect(Recipients::All, 1, &shot(10 * tick + index)).unwrap();
            }
        });
        let bodies = record_world("bodies", ticks, |server, tick| {
            for slot in 0..10 {
                server.set(slot, 0, &body(slot, tick % 500)).unwrap();
            }
        });
        let model = fresh("both-model");
        json(&tool("train", &[&shots, &bodies], &model));
        let mut config = game();
        config.learns = false;
        let untrained = report(&record("untrained", &config)).0;
        config.model = Some(std::fs::read(model).unwrap());
        let trained = report(&record("trained", &config)).0;
        let share = |names: &[&str]| {
            let sum = |report| names.iter().map(|name| field_bits(report, name)).sum::<u64>() as f64;
            sum(&trained) / sum(&untrained)
        };
        let shares = [share(&["<i>to", "again"]), share(&["a"])];
        assert!(shares.iter().all(|&share| share < 0.7), "{shares:?} after {ticks} ticks");
    }
}

#[test]
fn recordings_of_version_1_train_a_model_for_their_schema() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let [view, world] = ["view-1.snw", "world-1.snw"].map(|name| fixtures.join(name));
    let model = fresh("old-model");
    let result = json(&tool("train", &[&view, &world], &model));
    assert!(
        result["bytes_after"].as_f64().unwrap() < 0.9 * result["bytes_before"].as_f64().unwrap(),
        "{result}"
    );

    let mut playing = ClientConfig::default();
    playing.recording = Some(view);
    let client = Client::new(&playing).unwrap();
    let (types, command) = client.types().unwrap();
    let mut config = ServerConfig::default();
    config.types = types.into();
    config.command = Some(command.clone());
    config.model = Some(std::fs::read(model).unwrap());
    Server::new(&config).unwrap();
}

#[test]
fn different_schemas_are_refused() {
    let mut other = game();
    let model = fresh("no-model");
    other.types[0].fields[1].step = 0.5;
    let output = tool("train", &[&record("one", &game()), &record("other", &other)], &model);
    assert!(refusal(&output).contains("field 'a' is declared differently"));
    assert!(!model.exists());
}

#[test]
fn a_long_recording_of_a_server_is_advised_on_from_its_middle() {
    let path = fresh("world");
    let mut server = Server::new(&game()).unwrap();
    server.start_recording(&path).unwrap();
    for tick in 0..2000 {
        if tick == 1000 {
            server.set_level(&snapwire::Level { name: "second".into(), ..Default::default() }).unwrap();
        }
        // Entities come and go, and the second level restarts the clock.
        (0..5).for_each(|slot| server.set(slot * 4000, 0, &body(slot, tick % 1000)).unwrap());
        if tick % 100 == 99 {
            server.remove(4000).unwrap();
        }
        if tick == 1000 { server.commit_jump(0) } else { server.commit(tick % 1000 * TICK) }.unwrap();
    }
    drop(server);
    let (report, _) = report(&path);
    assert_eq!((report["datagrams"].as_u64(), bits(&report, &["link"])), (Some(2000), 0));
    let near = |key: &str, seconds: f64| (report["advice"][key].as_f64().unwrap() - seconds).abs() < 0.1;
    assert!(
        near("start", 5.0) && near("seconds", 30.0) && report["advice"]["tips"][0].is_object(),
        "{report}"
    );
    json(&tool("train", &[&path], &fresh("world-model")));
}

#[test]
fn a_moment_is_too_little_to_train_on() {
    let path = record("moment", &game());
    std::fs::write(&path, &std::fs::read(&path).unwrap()[..5000]).unwrap();
    assert!(refusal(&tool("train", &[&path], &fresh("moment-model"))).contains("too little to learn from"));
}
