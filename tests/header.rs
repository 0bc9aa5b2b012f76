//! The committed header is the one that the source generates.
#![cfg(feature = "generate-header")]

/// `make header` sets this to rewrite the file instead.
const UPDATE: &str = "SNAPWIRE_UPDATE_HEADER";

fn check(name: &str, generated: &str) {
    let path = format!("{}/include/{name}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os(UPDATE).is_some() {
        std::fs::write(&path, generated).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).unwrap() == generated,
        "include/{name} is out of date: run `make header`"
    );
}

#[test]
fn the_header_matches_the_source() {
    check("snapwire.h", include_str!(concat!(env!("OUT_DIR"), "/snapwire.h")));
    check("snapwire_classic.h", include_str!(concat!(env!("OUT_DIR"), "/snapwire_classic.h")));
}
