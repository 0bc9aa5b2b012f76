"""CMake has cargo build for the project's toolchain. clang plays each, and nothing is linked."""

import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(game ${LANGUAGE})
add_subdirectory("${SOURCE}" snapwire)
file(GENERATE OUTPUT files CONTENT
  "$<TARGET_LINKER_FILE:snapwire::static>\\n$<TARGET_LINKER_FILE:snapwire::shared>")
"""
UNIX = ["libsnapwire.a", "libsnapwire.so.1"]
MINGW = ["libsnapwire.a", "libsnapwire.dll.a"]
MSVC = ["snapwire.lib", "snapwire.dll.lib"]
APPLE = ["libsnapwire.a", "libsnapwire.dylib"]


class Project:
    def __init__(self, folder: Path, cargo: Path) -> None:
        self.sysroot, self._folder, self._cargo = folder / "sys root", folder, cargo
        (folder / "CMakeLists.txt").write_text(PROJECT)
        (self.sysroot / "usr/include").mkdir(parents=True)

    def configure(self, system: str | None, triple: str, language: str = "C", **settings: str) -> str:
        """Returns CMake's complaint, if it fails."""
        (self.sysroot / "usr/include/features.h").write_text("#define __GLIBC__ 2" if "gnu" in triple else "")
        variables = {
            f"CMAKE_{language}_COMPILER": "clang",
            f"CMAKE_{language}_COMPILER_TARGET": triple,
            "CMAKE_SYSROOT": str(self.sysroot),
            "CMAKE_TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
            "CMAKE_RC_COMPILER": "true",
            "CMAKE_INSTALL_NAME_TOOL": "true",
            **({"CMAKE_SYSTEM_NAME": system} if system else {}),
        }
        toolchain = self._folder / "toolchain.cmake"
        toolchain.write_text("".join(f'set({name} "{value}")\n' for name, value in variables.items()))
        settings |= {"LANGUAGE": language, "SOURCE": str(ROOT), "SNAPWIRE_CARGO": str(self._cargo)}
        command = ["cmake", "-B", "out", f"-DCMAKE_TOOLCHAIN_FILE={toolchain}"]
        command += [f"-D{name}={value}" for name, value in settings.items()]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True)
        return " ".join(done.stderr.split()) if done.returncode else ""

    def files(self) -> list[Path]:
        lines = (self._folder / "out/files").read_text().splitlines()
        return [Path(line).relative_to(self._folder / "out/snapwire/cargo") for line in lines]

    def cargo_arguments(self) -> list[str]:
        (self._folder / "out/snapwire/cargo" / self.files()[0].parent).mkdir(parents=True)
        command = ["cmake", "--build", "out", "--target", "snapwire_build_shared"]
        subprocess.run(command, cwd=self._folder, check=True)
        return self._cargo.with_suffix(".log").read_text().splitlines()


@pytest.fixture
def project(tmp_path: Path, cargo: Path) -> Project:
    return Project(tmp_path, cargo)


@pytest.mark.parametrize(
    ("system", "triple", "flags", "target", "names"),
    [
        ("Linux", "aarch64-linux-gnu", "-flto", "aarch64-unknown-linux-gnu", UNIX),
        ("Linux", "armv7-linux-musleabihf", "", "armv7-unknown-linux-musleabihf", UNIX),
        (None, "x86_64-linux-gnu", "-m32", "i686-unknown-linux-gnu", UNIX),
        ("Windows", "x86_64-pc-windows-msvc", "", "x86_64-pc-windows-msvc", MSVC),
        ("Windows", "x86_64-w64-mingw32", "", "x86_64-pc-windows-gnu", MINGW),
        ("Windows", "x86_64-w64-mingw32", "--rtlib=compiler-rt", "x86_64-pc-windows-gnullvm", MINGW),
        ("Darwin", "arm64-apple-macos11", "", "aarch64-apple-darwin", APPLE),
    ],
)
def test_the_target_is_the_compilers(
    project: Project, system: str | None, triple: str, flags: str, target: str, names: list[str]
) -> None:
    assert not project.configure(system, triple, CMAKE_C_FLAGS=flags)
    assert project.files() == [Path(target, "release", name) for name in names]
    arguments = project.cargo_arguments()
    assert arguments[arguments.index("--target") + 1] == target
    assert ("-crt-static" in "".join(arguments)) == ("musl" in target)


def test_rust_links_with_the_toolchain(project: Project) -> None:
    assert not project.configure("Linux", "aarch64-linux-gnu", "CXX", CMAKE_SHARED_LINKER_FLAGS="-Lextra")
    arguments = project.cargo_arguments()
    [linker] = [argument for argument in arguments if argument.startswith("-Clinker=")]
    assert linker.endswith("/clang")
    for flag in ("--target=aarch64-linux-gnu", f"--sysroot={project.sysroot}", "-Lextra"):
        assert f"-Clink-arg={flag}" in arguments


def test_a_linker_chosen_for_cargo_stays(project: Project, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "mine")
    assert not project.configure("Linux", "aarch64-linux-gnu")
    assert "-Clinker" not in "".join(project.cargo_arguments())


def test_a_native_build_names_no_target(project: Project, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("RUST_HOST", "x86_64-alpine-linux-musl")
    assert not project.configure(None, "x86_64-linux-musl")
    assert project.files() == [Path("release", name) for name in UNIX]
    assert "--target" not in project.cargo_arguments()


def test_an_unknown_toolchain_must_name_its_target(project: Project) -> None:
    assert "Set SNAPWIRE_RUST_TARGET" in project.configure("Linux", "mips-linux-gnu")
    assert not project.configure("Linux", "mips-linux-gnu", SNAPWIRE_RUST_TARGET="mips-unknown-linux-gnu")
    assert project.files()[0] == Path("mips-unknown-linux-gnu/release/libsnapwire.a")
