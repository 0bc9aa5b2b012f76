"""The wheel's tag is that of the library in it."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
Build = Callable[[str, list[str], str], Path]


def tag_of(wheel: Path) -> str:
    return wheel.stem.partition("-py3-none-")[2]


def audit(wheel: Path) -> str:
    report = subprocess.check_output([sys.executable, "-m", "auditwheel", "show", "--json", wheel])
    return str(json.loads(report)["overall_tag"])


@pytest.fixture
def build(cargo: Path, tmp_path: Path) -> Build:
    def run(folder: str, compiler: list[str], source: str) -> Path:
        library = tmp_path / folder / "release/libsnapwire.so"
        library.parent.mkdir(parents=True)
        subprocess.run([*compiler, "-o", library, "-xc", "-"], input=source, text=True, check=True)
        command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", str(tmp_path)]
        subprocess.run(command, cwd=ROOT, env=os.environ | {"BUILT": str(library)}, check=True)
        return next(tmp_path.glob("*.whl"))

    return run


def test_auditwheel_confirms_the_real_wheel() -> None:
    [wheel] = Path(os.environ["WHEEL_FOLDER"]).glob("*.whl")
    assert tag_of(wheel).startswith("manylinux_") and tag_of(wheel) == audit(wheel)


@pytest.mark.parametrize(
    ("target", "tag"),
    [
        ("aarch64-unknown-linux-gnu", "manylinux_2_17_aarch64"),
        ("i686-unknown-linux-gnu", "manylinux_2_5_i686"),
        ("arm-unknown-linux-gnueabihf", "linux_armv6l"),
        ("powerpc-unknown-linux-gnu", "linux_ppc"),
        ("i686-pc-windows-msvc", "win32"),
        ("aarch64-apple-darwin", "macosx_11_0_arm64"),
    ],
)
def test_another_target(build: Build, target: str, tag: str) -> None:
    # An object file has the architecture, and needs no linker.
    assert tag_of(build(target, ["clang", f"--target={target}", "-c"], "int f;")) == tag


def test_the_tag_follows_the_glibc_that_is_needed(build: Build) -> None:
    # It came with glibc 2.28.
    source = "int thrd_yield(void); int f(void) { return thrd_yield(); }"
    assert tag_of(build("target", ["cc", "-shared", "-fPIC"], source)).startswith("manylinux_2_28_")


def test_a_library_with_an_unusual_dependency_is_not_manylinux(build: Build, tmp_path: Path) -> None:
    other = str(tmp_path / "libother.so")
    subprocess.run(["cc", "-shared", "-xc", os.devnull, "-o", other], check=True)
    assert tag_of(build("target", ["cc", "-shared", "-Wl,--no-as-needed", other], "")).startswith("linux_")
