//! The `snapwire` command, run as a user would.

mod bots;
mod demos;
mod inspect;
mod keygen;
mod relay;
mod report;
mod rig;
mod status;

#[test]
fn an_unknown_interface_is_named() {
    let address = "[fe80::1%absent0]:5";
    let cases: [&[&str]; 4] = [
        &["status", address],
        &["bots", address],
        &["relay", address],
        &["relay", "127.0.0.1:0", "--listen", address],
    ];
    for case in cases {
        let run = rig::run(case);
        assert!(run.code == 1 && run.err.contains("interface 'absent0'"), "{case:?}: {}", run.err);
    }
}

#[test]
fn wrong_usage_exits_with_2() {
    let cases: [&[&str]; 9] = [
        &[],
        &["inspect"],
        &["convert", "demo.dm_68"],
        &["inspect", "file", "--csv"],
        &["status", "no-port"],
        &["bots", "127.0.0.1:0", "-n", "0"],
        &["bots", "127.0.0.1:0", "--server-key", "abc"],
        &["relay", "127.0.0.1:0", "--loss", "101"],
        &["relay", "127.0.0.1:0", "--seconds", "NaN"],
    ];
    for case in cases {
        assert_eq!(rig::run(case).code, 2, "{case:?}");
    }
}
