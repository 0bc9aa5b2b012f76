"""Builds the shared library with cargo and puts it inside the wheel."""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def build_library(root: str) -> Path:
    cargo = shutil.which("cargo")
    if cargo is None:
        sys.exit("snapwire is built by cargo, which was not found. Install Rust, or install a wheel.")
    # The wheel has no use for the static library. Asking for what `make` does lets cargo reuse that build.
    command = [cargo, "rustc", "--locked", "--release", "--lib", "--crate-type=staticlib,cdylib"]
    command += ["--message-format=json-render-diagnostics", "--", "--cfg", "snapwire_allocator"]
    if sys.platform == "linux":
        command += ["-C", "link-arg=-Wl,-soname,libsnapwire.so.1"]
    messages = map(json.loads, subprocess.check_output(command, cwd=root).splitlines())
    built = [Path(name) for message in messages for name in message.get("filenames", [])]
    return next(
        path for path in built if path.name in ("libsnapwire.so", "libsnapwire.dylib", "snapwire.dll")
    )


class Hook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        library = build_library(self.root)
        if version == "editable":
            shutil.copy(library, Path(self.root, "bindings/python/snapwire"))
        else:
            build_data["force_include"][str(library)] = f"snapwire/{library.name}"
        # ctypes ties the wheel to a platform, but not to a version of Python.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["pure_python"] = False
