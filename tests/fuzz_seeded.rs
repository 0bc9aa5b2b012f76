//! The fuzz targets' short pass: the same seeded random inputs in every run. `make fuzz` is the long one.

#[path = "fuzz/logic/mod.rs"]
mod logic;

fn feed(target: fn(&[u8]), cases: u32, most_bytes: u64) {
    let mut state = 1u64;
    let mut below = |limit: u64| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        ((state >> 32) * limit) >> 32
    };
    for case in 0..cases {
        let input: Vec<u8> = (0..below(most_bytes)).map(|_| below(256) as u8).collect();
        assert!(std::panic::catch_unwind(|| target(&input)).is_ok(), "case {case}: {input:?}");
    }
}

#[test]
fn the_script_plays_through_when_nothing_is_edited() {
    for switches in (0..12).map(|bit| 1u16 << bit).chain([0]) {
        let outcome = logic::session::play(&switches.to_le_bytes());
        let within_reach = outcome.datagrams.iter().all(|&count| count <= logic::session::REACH);
        let played = outcome.levels_entered == 2 && outcome.commands > 10 && outcome.reads > 100;
        assert!(played && within_reach, "{switches:#x}: {outcome:?}");
    }
}

#[test]
fn a_crowd_makes_the_server_learn_within_the_script() {
    let [quiet, crowded] = [0, 0xf0].map(|high| logic::session::play(&[0, high]).model.len());
    assert!(crowded > quiet && logic::session::learnt_model().len() > quiet);
}

#[test]
fn session() {
    feed(logic::session::run, 1000, 100);
}

#[test]
#[cfg(feature = "classic")]
fn classic_client() {
    assert!((0..4).all(|mode| logic::classic_client::play(&[mode]) == logic::classic_client::SNAPSHOTS));
    feed(logic::classic_client::run, 1500, 200);
}

#[test]
fn files() {
    feed(logic::files::run, 3000, 120);
}

#[test]
fn api() {
    feed(logic::api::run, 2000, 1500);
}

#[test]
fn recordings() {
    assert!((0..4).all(|seed| logic::recordings::play(&[seed, 0, 0, 0, 0, 0, 3, 128]) > 50));
    feed(logic::recordings::run, 1500, 100);
}

#[test]
#[cfg(feature = "classic")]
fn classic() {
    // A gamestate and a snapshot, as messages and as a demo.
    assert_eq!(logic::classic::play(&[2, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4]), 2);
    assert_eq!(logic::classic::play(&[3, 0, 1, 1, 0, 0, 0, 0, 0, 4]), 2);
    feed(logic::classic::run, 6000, 300);
}
