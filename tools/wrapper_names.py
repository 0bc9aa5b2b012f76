"""The names that programs use beyond C's: those of the C++ headers and of the Python package."""

import dataclasses
import enum
import importlib
import inspect
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Node = dict[str, Any]
SCOPES = ("NamespaceDecl", "CXXRecordDecl", "ClassTemplateDecl", "FunctionTemplateDecl")
MEMBERS = ("FunctionDecl", "CXXMethodDecl", "FieldDecl", "TypeAliasDecl")


def cpp_scope(scope: Node, path: str) -> Iterator[str]:
    is_public = scope.get("tagUsed") != "class"
    for node in scope.get("inner", []):
        name, kind = node.get("name", ""), node.get("kind")
        if kind == "AccessSpecDecl":
            is_public = node["access"] == "public"
        elif not is_public or node.get("isImplicit") or name == "detail" or name.endswith("_"):
            continue
        elif kind == "CXXMethodDecl" and "previousDecl" in node:
            continue  # Defined outside its class, where it is declared too.
        elif kind in MEMBERS:
            yield f"c++ {path}::{name}: {node['type']['qualType']}"
        elif kind in SCOPES:
            is_template = kind.endswith("TemplateDecl")
            # A template holds its pattern, and then whatever the headers themselves instantiate.
            patterns = (
                [inner for inner in node["inner"] if inner["kind"] in SCOPES + MEMBERS] if is_template else []
            )
            yield from (
                cpp_scope({"inner": patterns[:1]}, path)
                if is_template
                else cpp_scope(node, f"{path}::{name}")
            )


def cpp_names(include: Path) -> set[str]:
    source = "".join(f'#include "{header}"\n' for header in sorted(include.glob("*.hpp")))
    options = [
        "-xc++",
        "-std=c++11",
        "-fsyntax-only",
        "-Xclang",
        "-ast-dump=json",
        "-Xclang",
        "-ast-dump-filter=snw",
    ]
    text, names, at = (
        subprocess.check_output(["clang", *options, "-"], input=source, text=True),
        set[str](),
        0,
    )
    while (at := text.find("{", at)) >= 0:
        node, at = json.JSONDecoder().raw_decode(text, at)
        if (node["kind"], node.get("name")) == ("NamespaceDecl", "snw"):
            names.update(cpp_scope(node, "snw"))
    return names


def python_object(path: str, value: Any) -> Iterator[str]:
    yield f"python {path}"
    if inspect.isfunction(value):
        for index, parameter in enumerate(inspect.signature(value).parameters.values()):
            if parameter.name != "self" and not parameter.name.startswith("_"):
                place = "by name" if parameter.kind is parameter.KEYWORD_ONLY else f"at {index}"
                yield f"python {path}({parameter.name}) {place}"
    elif inspect.isclass(value) and issubclass(value, enum.Enum):
        yield from (f"python {path}.{name} = {member.value}" for name, member in value.__members__.items())
    elif inspect.isclass(value):
        if dataclasses.is_dataclass(value):
            names = (field.name for field in dataclasses.fields(value))
            yield from (f"python {path}.{name}" for name in names if not name.startswith("_"))
        for base in (base for base in value.__mro__ if base.__module__.startswith("snapwire")):
            for name in vars(base):
                if not name.startswith("_") or (name == "__init__" and base is value):
                    yield from python_object(f"{path}.{name}", getattr(value, name))


def python_names(package_folder: Path) -> set[str]:
    sys.path.insert(0, str(package_folder))
    modules = map(importlib.import_module, ("snapwire", "snapwire.classic"))
    exported = [
        (f"{module.__name__}.{name}", getattr(module, name)) for module in modules for name in module.__all__
    ]
    return {fact for path, value in exported for fact in python_object(path, value)}
