"""A stand-in for cargo, so that other targets need no Rust build."""

import os
from pathlib import Path

import pytest

# It notes its arguments, and says that it built the file named in BUILT.
CARGO = """#!/bin/sh
[ "$1" = -vV ] && exec printf 'cargo 1.89.0\\nhost: %s\\nos: any\\n' "${RUST_HOST:-x86_64-unknown-linux-gnu}"
printf '%s\\n' "$@" >>"$0.log"
[ -z "$BUILT" ] || echo "{\\"filenames\\": [\\"$BUILT\\"]}"
"""


@pytest.fixture
def cargo(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    path = tmp_path / "bin/cargo"
    path.parent.mkdir()
    path.write_text(CARGO)
    path.chmod(0o755)
    monkeypatch.setenv("PATH", str(path.parent), prepend=os.pathsep)
    for name in list(os.environ):
        if name.startswith("CARGO_TARGET_") or name.endswith(("FLAGS", "_DEPLOYMENT_TARGET")):
            monkeypatch.delenv(name)
    return path
