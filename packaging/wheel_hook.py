"""Builds the shared library with cargo, puts it inside the wheel, and tags the wheel for it."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

WINDOWS_TAGS = {"x86_64": "win_amd64", "i686": "win32", "aarch64": "win_arm64"}
# Where Linux's name for an architecture is not Rust's.
LINUX_MACHINES = {"armv7": "armv7l", "powerpc": "ppc", "powerpc64": "ppc64", "powerpc64le": "ppc64le"}
LINUX_MACHINES |= {"riscv64gc": "riscv64", "mipsel": "mips", "mips64el": "mips64"}


def build_library(root: str) -> Path:
    cargo = shutil.which("cargo")
    if cargo is None:
        sys.exit("snapwire is built by cargo, which was not found. Install Rust, or install a wheel.")
    # The wheel has no use for the static library. Asking for what `make` does lets cargo reuse that build.
    command = [cargo, "rustc", "--locked", "--release", "--lib", "--crate-type=staticlib,cdylib"]
    command += ["--message-format=json-render-diagnostics", "--", "--cfg", "snapwire_allocator"]
    if "linux" in (os.environ.get("CARGO_BUILD_TARGET") or sys.platform):
        command += ["-C", "link-arg=-Wl,-soname,libsnapwire.so.1"]
    messages = map(json.loads, subprocess.check_output(command, cwd=root).splitlines())
    built = [Path(name) for message in messages for name in message.get("filenames", [])]
    return next(
        path for path in built if path.name in ("libsnapwire.so", "libsnapwire.dylib", "snapwire.dll")
    )


def ask_rustc(root: str, *question: str) -> str:
    command = [os.environ.get("RUSTC", "rustc"), "--print", *question]
    return subprocess.check_output(command, cwd=root, text=True).strip()


def audited_tag(library: Path) -> str | None:
    """The widest tag that auditwheel allows a library, if it knows the architecture."""
    with tempfile.TemporaryDirectory() as folder:
        # It reads only wheels. With no platform in the name, it goes by the contents.
        wheel = Path(folder, "probe-0-py3-none-any.whl")
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.write(library, library.name)
            archive.writestr("probe-0.dist-info/RECORD", f"{library.name},,\n")
        command = [sys.executable, "-m", "auditwheel", "show", "--json", str(wheel)]
        audit = subprocess.run(command, capture_output=True, text=True)
    if not audit.stdout:
        sys.exit(f"auditwheel could not examine {library}:\n{audit.stderr}")
    tag: str | None = json.loads(audit.stdout).get("overall_tag")
    return tag


def platform_tag(root: str, library: Path) -> str:
    """The platform that the library is for, which need not be this Python's."""
    # Cargo builds for any other target than its host in a folder of that name.
    folder, host = library.parent.parent.name, ask_rustc(root, "host-tuple")
    target = folder if folder in ask_rustc(root, "target-list").split() else host
    cpu = target.partition("-")[0]
    if "-windows-" in target and cpu in WINDOWS_TAGS:
        return WINDOWS_TAGS[cpu]
    if target.endswith("-apple-darwin"):
        version = ask_rustc(root, "deployment-target", "--target", target).partition("=")[2]
        major, minor = version.split(".")[:2]
        # From macOS 11 on, installers know no minor versions.
        return f"macosx_{major}_{minor if major == '10' else 0}_{cpu.replace('aarch64', 'arm64')}"
    is_linux = "-linux-gnu" in target or "-linux-musl" in target
    if is_linux and cpu == "arm":
        # auditwheel takes all 32-bit Arm for armv7l, which would shut these machines out.
        return "linux_armv6l"
    if is_linux and sys.platform == "linux" and (tag := audited_tag(library)):
        return tag
    if target == host:
        return sysconfig.get_platform().replace("-", "_").replace(".", "_")
    if is_linux:
        return "linux_" + LINUX_MACHINES.get(cpu, cpu)
    sys.exit(f"snapwire knows no wheel tag for {target}. Build the wheel on that system.")


class Hook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        library = build_library(self.root)
        if version == "editable":
            shutil.copy(library, Path(self.root, "bindings/python/snapwire"))
        else:
            build_data["force_include"][str(library)] = f"snapwire/{library.name}"
        # ctypes ties the wheel to a platform, but not to a version of Python.
        build_data["tag"] = "py3-none-" + platform_tag(self.root, library)
        build_data["pure_python"] = False
