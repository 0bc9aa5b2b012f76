"""The package against the headers."""

import ctypes as c
import inspect
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
import snapwire as sw
import snapwire.classic
from snapwire._handle import Caller
from snapwire._library import function
from snapwire._native import constants, types
from snapwire._native.functions import SIGNATURES

ROOT = Path(__file__).parents[2]
PACKAGE = Path(snapwire.__file__).parent
GENERATOR = runpy.run_path(str(ROOT / "tools/generate_python.py"))


def test_declarations_are_fresh() -> None:
    for name, text in GENERATOR["generate"](GENERATOR["read_headers"]()).items():
        assert (PACKAGE / "_native" / name).read_text() == text, "run `make python-declarations`"


def test_generator_refuses_what_it_does_not_know() -> None:
    for header in ("long snw_f(void);", "typedef struct a { int b : 1; } a;", "#define SNW_A (1 << 2)"):
        with pytest.raises(ValueError):
            GENERATOR["generate"]([header])


def test_layouts_and_constants_are_the_compilers() -> None:
    facts = [
        f"{name} == {value}"
        for name, value in vars(constants).items()
        if name[:4] == "SNW_" and isinstance(value, int)
    ]
    for name, struct in vars(types).items():
        if name.startswith("snw_"):
            facts.append(f"sizeof({name}) == {c.sizeof(struct)}")
            for member, kind in getattr(struct, "_fields_", ()):
                facts.append(f"offsetof({name}, {member}) == {getattr(struct, member).offset}")
                facts.append(f"sizeof((({name} *)0)->{member}) == {c.sizeof(kind)}")
    source = "".join(f'#include "{path}"\n' for path in (ROOT / "include").glob("*.h"))
    source += "".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts)
    subprocess.run(["cc", "-std=c11", "-fsyntax-only", "-xc", "-"], input=source, text=True, check=True)


def descendants(cls: Any) -> list[Any]:
    return [found for child in cls.__subclasses__() for found in (child, *descendants(child))]


def test_every_export_is_declared_and_used() -> None:
    code = re.sub("//.*", "", "".join(GENERATOR["read_headers"]()))
    exports = set(re.findall(r"^\w[\w *]*?\b(snw_\w+)\(", code, flags=re.M)) - {"snw_zeroed_with_size_"}
    assert exports == set(SIGNATURES)
    for name in exports:
        function(name)
    sources = [path.read_text() for path in PACKAGE.rglob("*.py") if path.parent.name != "_native"]
    used = set(re.findall(r'[(,]\s*"(snw_\w+)"', "".join(sources)))
    for cls in descendants(Caller):
        if hasattr(cls, "_prefix"):
            source = "".join(inspect.getsource(base) for base in cls.__mro__[:-1])
            used |= {cls._prefix + name for name in re.findall(r'(?:\._\w+\(|_prefix \+)\s*"(\w+)"', source)}
    assert exports - used == set()


def test_every_code_and_kind_has_a_name() -> None:
    groups: dict[str, set[int]] = {
        "SNW_ERROR_": {cls.code for cls in sw.Error.__subclasses__()} - {0},
        "SNW_EVENT_": set(sw.EventKind),
        "SNW_REASON_": set(sw.Reason),
    }
    for prefix, values in groups.items():
        assert values == {value for name, value in vars(constants).items() if name.startswith(prefix)}
    assert sw.Reason(999).name == "UNKNOWN_999"
    major, minor, patch = sw.library_version()
    assert major * 10000 + minor * 100 + patch == constants.SNW_VERSION


def test_classic_is_imported_on_first_use() -> None:
    code = "import snapwire, sys; assert 'snapwire.classic' not in sys.modules; snapwire.classic.Bsp"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_missing_library_is_explained(tmp_path: Path) -> None:
    environment = {**os.environ, "SNAPWIRE_LIBRARY": str(tmp_path / "absent.so")}
    code = "import snapwire; snapwire.Server(None)"
    result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert re.search("LibraryError: cannot load .*absent.so.*SNAPWIRE_LIBRARY", result.stderr)
