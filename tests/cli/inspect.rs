use serde_json::json;
use snapwire::{Client, ClientConfig, Delivery, Field, Recipients, Scalar, Server, Type};

use crate::rig::{column, run, scratch, server};

const CHAT: [&str; 7] = ["=1+1", "+1", "-1", "@a", "\tb", "\rc", "<b>\"x\",\n\x1b[2J\u{9b}"];

fn world() -> Server {
    let fields = vec![
        Field::new("id", 0, Scalar::U64, 1),
        Field::new("at", 8, Scalar::F32, 3),
        Field::new("+count", 20, Scalar::I32, 1),
        Field::new("name", 24, Scalar::String, 8),
    ];
    server(|config| (config.address, config.types) = (None, vec![Type::new("=pawn", 32, fields)]))
}

fn pawn(count: i32) -> Vec<u8> {
    let at = [f32::NAN, 0.1, f32::NEG_INFINITY].map(f32::to_ne_bytes).concat();
    [&u64::MAX.to_ne_bytes()[..], &at, &count.to_ne_bytes(), b"@\x1b[31m\0\0"].concat()
}

/// Each pawn counts down from -1, and the first is removed at the last tick.
fn record(name: &str, pawns: u32, ticks: i32) -> String {
    let path = scratch(name);
    let mut server = world();
    server.start_recording(path.as_ref()).unwrap();
    for tick in 1..=ticks {
        (0..pawns).for_each(|slot| server.set(slot, 0, &pawn(-tick)).unwrap());
        if tick == 2 {
            server.set_table(5, &[0, 255], false).unwrap();
            for line in CHAT {
                server.send(Recipients::All, Delivery::Reliable, line.as_bytes()).unwrap();
            }
        }
        if tick == ticks {
            server.remove(0).unwrap();
        }
        server.commit(i64::from(tick) * 16_667).unwrap();
    }
    server.stop_recording().unwrap();
    path
}

#[test]
fn sums_up() {
    let path = record("summary", 3, 60);
    let run = run(&["inspect", &path, "--json"]);
    assert_eq!((run.code, run.err.as_str(), run.lines().len()), (0, "", 1));
    let expected = json!({
        "kind": "server", "levels": ["yard"], "ticks": 60, "most_entities": 3, "messages": 7, "table_values": 1,
        "datagrams_lost": 0, "fault": null, "file_bytes": std::fs::metadata(&path).unwrap().len(),
    });
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(key, value)| assert_eq!(&run.json()[key], value, "{key}"));
}

#[test]
fn shows_the_hints() {
    let mut fields = vec![
        Field::new("x", 0, Scalar::I32, 1).with(|field| field.rate = Some("v".into())),
        Field::new("v", 4, Scalar::I32, 1),
        Field::new("tick", 8, Scalar::I32, 1).with(|field| field.time_unit = 20_000),
        Field::new("turn", 12, Scalar::Quat, 4).with(|field| field.step = 0.5),
    ];
    fields[0].rate_scale = -0.25;
    fields[2].clock = true;
    fields[3].either_sign = true;
    let mut server = server(|config| {
        config.address = None;
        config.types = vec![Type::new("tee", 28, fields)];
    });
    let path = scratch("hints");
    server.start_recording(path.as_ref()).unwrap();
    server.commit(20_000).unwrap();
    server.stop_recording().unwrap();
    let expected = json!({
        "x": { "rate": "v", "rate_scale": -0.25 },
        "tick": { "time_unit": 20_000, "clock": true },
        "turn": { "step": 0.5, "either_sign": true },
    });
    assert_eq!(run(&["inspect", &path, "--json"]).json()["types"][0]["hints"], expected);
    let text = run(&["inspect", &path]).out;
    assert!(text.contains("tee.x: rate=\"v\" rate_scale=-0.25") && !text.contains("tee.v"), "{text}");
}

#[test]
fn json_lists_only_what_changed_and_loses_nothing() {
    let lines = run(&["inspect", &record("json", 1, 4), "--changes", "--json"]).lines();
    let first = json!({
        "id": "18446744073709551615", "at": ["NaN", 0.1, "-Infinity"], "+count": -1, "name": "@\x1b[31m",
    });
    assert_eq!(column(&lines, "spawn", "fields"), json!([first]));
    assert_eq!(column(&lines, "change", "fields"), json!([{ "+count": -2 }, { "+count": -3 }]));
    assert_eq!(column(&lines, "destroy", "tick"), json!([4]));
    assert_eq!(column(&lines, "message", "text"), json!(CHAT));
    assert_eq!(column(&lines, "table", "hex"), json!(["00ff"]));
}

#[test]
fn lists_effects_and_the_report_counts_them() {
    let path = scratch("effects");
    let mut server = world();
    server.start_recording(path.as_ref()).unwrap();
    for tick in 1..=3 {
        server.send_effect(Recipients::All, 0, &pawn(-tick)).unwrap();
        server.commit(i64::from(tick) * 16_667).unwrap();
    }
    server.stop_recording().unwrap();
    let lines = run(&["inspect", &path, "--changes", "--json"]).lines();
    assert_eq!(column(&lines, "effect", "tick"), json!([1, 2, 3]));
    assert_eq!(column(&lines, "effect", "fields")[1]["+count"], json!(-2));
    assert_eq!(column(&lines, "summary", "effects"), json!([3]));
    assert!(run(&["inspect", &path, "--changes"]).out.contains("effect =pawn id=18446744073709551615"));
    assert!(
        run(&["inspect", &path, "--changes", "--csv"]).out.contains("3,effect,,\"'=pawn\",\"'+count\",,-3")
    );
    let report = run(&["report", &path, "--json", "--output", &scratch("effects.html")]);
    assert!(report.code == 0 && report.out.contains("+count"), "{}", report.err);
}

#[test]
fn text_stays_text() {
    let path = record("text", 1, 4);
    let [text, json, csv] = [&[][..], &["--json"], &["--csv"]]
        .map(|format| run(&[&["inspect", &path, "--changes"], format].concat()).out);
    for output in [&text, &json, &csv] {
        assert!(
            output.contains("[2J") && !output.contains(|c: char| c.is_control() && c != '\n'),
            "{output}"
        );
    }
    let cells = ["\"'=1+1\"", "\"'+1\"", "\"'-1\"", "\"'@a\"", r#""'\tb""#, r#""'\rc""#, r#""<b>""x"",\n"#];
    for cell in cells.into_iter().chain([r#""'=pawn","'+count",,-2"#, r#""at",2,"'-Infinity""#, "\"'@\\u"]) {
        assert!(csv.contains(cell), "{cell} in {csv}");
    }
}

#[test]
fn a_clients_recording_shows_its_loss() {
    let path = scratch("client");
    let mut server = world();
    server.set_level(&Default::default()).unwrap();
    let mut client = Client::new(&ClientConfig::default()).unwrap();
    client.start_recording(path.as_ref()).unwrap();
    let mut lost = 0;
    for tick in 1..=200 {
        let now = i64::from(tick) * 16_667;
        client.set_clock(now).and(server.set_clock(now)).unwrap();
        while client.poll().unwrap().is_some() {}
        while let Some((_, datagram)) = client.transmit().unwrap() {
            server.receive(Default::default(), datagram).unwrap();
        }
        while server.poll().is_some() {}
        server.set(0, 0, &pawn(tick)).and(server.commit(now)).unwrap();
        while let Some((_, datagram)) = server.transmit().unwrap() {
            match (100..110).contains(&tick) {
                true => lost += 1,
                false => client.receive(Default::default(), datagram).unwrap(),
            }
        }
    }
    client.stop_recording().unwrap();
    let summary = run(&["inspect", &path, "--json"]).json();
    assert!(lost >= 10);
    assert_eq!(json!([summary["kind"], summary["datagrams_lost"]]), json!(["client", lost]));
}

#[test]
fn a_cut_or_damaged_file_yields_what_is_whole() {
    let path = record("faults", 2, 3000);
    let whole = std::fs::read(&path).unwrap();
    let mut damaged = whole.clone();
    damaged[whole.len() / 3..][..8].fill(0xff);
    for (bytes, cause, reaches_end) in
        [(&whole[..whole.len() / 2], "cut short", false), (&damaged, "damaged", true)]
    {
        std::fs::write(&path, bytes).unwrap();
        let run = run(&["inspect", &path, "--changes", "--json"]);
        assert!(run.code == 0 && run.err.contains(cause), "{}", run.err);
        let summary = run.json();
        assert!(summary["fault"].as_str().unwrap().contains(cause));
        assert!((1000..3000).contains(&summary["ticks"].as_u64().unwrap()), "{summary}");
        assert_eq!(summary["last_tick"] == 3000, reaches_end);
        for line in run.lines().iter().filter(|line| line["event"] == "change") {
            assert_eq!(line["fields"], json!({ "+count": -line["tick"].as_i64().unwrap() }));
        }
    }
}

#[test]
fn an_unreadable_file_gets_its_cause() {
    let path = record("unreadable", 1, 3);
    let mut newer = std::fs::read(&path).unwrap();
    newer[11] = 0x7f;
    for (bytes, cause) in [(&b""[..], "empty"), (b"GIF89a and so on", "not a snapwire"), (&newer, "newer")] {
        std::fs::write(&path, bytes).unwrap();
        let run = run(&["inspect", &path]);
        assert!(run.code == 1 && run.out.is_empty() && run.err.contains(cause), "{}", run.err);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn memory_is_flat_in_the_length() {
    use std::io::Read;

    // The pipe holds the tool back, so the last sample is from near its end.
    let peak_kib = |ticks| {
        let mut command = crate::rig::tool(&["inspect", &record("memory", 4, ticks), "--changes"]);
        let mut child = command.stdout(std::process::Stdio::piped()).spawn().unwrap();
        let (mut out, mut buffer, mut peak) = (child.stdout.take().unwrap(), [0; 16384], 0u64);
        while out.read(&mut buffer).unwrap() > 0 {
            let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
            let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
            peak = line.map_or(peak, |line| line.trim_end_matches("kB").trim().parse().unwrap());
        }
        assert!(child.wait().unwrap().success());
        peak
    };
    let short = peak_kib(5_000);
    let long = peak_kib(50_000);
    assert!(short > 0 && long < short + 1024, "{short} KiB, then {long} KiB");
}
