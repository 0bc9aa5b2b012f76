#!/bin/sh
# Builds a release's Rust tests against the present crate and runs them. Those of `cli` run the present tool, with the
# release's flags, and read its output as the release's users would.
# Usage: rust.sh COMMIT WORK_FOLDER CARGO
set -eu
. tests/releases/unpack.sh
cargo=$1
unpack tests tools

# A package of its own would compile the crate a second time, so rustc is given what `cargo test` has built.
(cd "$present" && $cargo test --locked --all-features --no-run --message-format json) >artifacts.json
artifact() { python3 -B "$present/tests/releases/artifact.py" artifacts.json "$@"; }
externs=
for crate in snapwire crc32fast parking_lot proptest serde_json; do
    externs="$externs --extern $crate=$(artifact $crate)"
done
dependencies=$(dirname "$(artifact proptest)")
CARGO_BIN_EXE_snapwire=$(artifact snapwire --executable)
export CARGO_BIN_EXE_snapwire CARGO_MANIFEST_DIR="$work" CARGO_TARGET_TMPDIR="$work"

compile() {
    rustc --edition 2024 --test --cap-lints allow --cfg 'feature="classic"' -L "$dependencies" $externs "$@"
}
outdated=$(sed -n 's/^[a-z]/--skip &/p' "$present/tests/releases/outdated.txt")
for suite in scenarios cli classic_formats; do
    compile tests/$suite/main.rs -o $suite
    run ./$suite $outdated
done
compile tests/classic_live/main.rs --emit metadata
echo "release $commit: its Rust programs work with this crate, and its flags with this tool"
