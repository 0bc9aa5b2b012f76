"""Writes the Python package's ctypes declarations from the C headers: `make python-declarations`."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OUTPUT = ROOT / "bindings/python/snapwire/_native"
NOTICE = "# Generated from include/*.h by `make python-declarations`.\n"
LINE_LENGTH = 110
SCALARS = {
    **{f"{sign}int{bits}_t": f"c.c_{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{name: f"c.c_{name}" for name in ("size_t", "float", "double", "char", "bool", "int")},
    "void": "None",
}


def bracketed(indent: str, opening: str, items: list[str], closing: str) -> str:
    """Lays a list out in a way that `ruff format` keeps."""
    line = f"{indent}{opening}{', '.join(items)}{closing}\n"
    if len(line) <= LINE_LENGTH + 1:
        return line
    return (
        f"{indent}{opening}\n" + "".join(f"{indent}    {item},\n" for item in items) + f"{indent}{closing}\n"
    )


def declarations(source: str) -> list[str]:
    """The top-level declarations that a C compiler would see, each on one line."""
    source = re.sub(r"#ifdef __cplusplus.*?#(?:else|endif)", "", source.replace("\\\n", ""), flags=re.S)
    source = " ".join(re.sub(r"^\s*#.*", "", source, flags=re.M).split())
    return [text.strip() for text in re.findall(r"((?:[^;{]|\{[^}]*\})+);", source)]


class Translator:
    """Collects the lines of the three generated modules."""

    def __init__(self) -> None:
        self.constants: dict[str, str] = {}
        self.opaque = {"void"}
        self.named: set[str] = set()
        self.types: list[str] = []
        self.functions: list[str] = []

    def ctype(self, text: str, module: str = "") -> str:
        base = " ".join(re.sub(r"\b(const|struct)\b|\*", " ", text).split())
        depth = text.count("*")
        if depth and (base in self.opaque or base == "char"):
            result, depth = "c.c_char_p" if base == "char" else "c.c_void_p", depth - 1
        elif base in self.named:
            result = module + base
        elif base in SCALARS:
            result = SCALARS[base]
        else:
            raise ValueError(f"unknown C type: {text}")
        return "c.POINTER(" * depth + result + ")" * depth

    def member(self, text: str) -> str:
        match = re.fullmatch(r"([\w *]+?)(\w+)((?:\[\w+\])*)", text.strip())
        if not match:
            raise ValueError(f"unsupported member: {text}")
        lengths = [self.constants.get(length, length) for length in re.findall(r"\w+", match[3])]
        return f'("{match[2]}", {" * ".join([self.ctype(match[1]), *reversed(lengths)])})'

    def signature(self, result: str, parameters: str, module: str = "") -> list[str]:
        listed = [] if parameters.strip() == "void" else parameters.split(",")
        types = [re.sub(r"\w+(\[\w*\])?$", lambda m: "*" if m[1] else "", text.strip()) for text in listed]
        return [self.ctype(text, module) for text in [result, *types]]

    def declaration(self, text: str) -> None:
        if match := re.fullmatch(r"typedef struct (\w+) \1", text):
            self.opaque.add(match[1])
        elif match := re.fullmatch(r"typedef struct (\w+) \{(.*); \} \1", text):
            # A class cannot name itself in its own body.
            body = re.sub(rf"struct {match[1]} \*", "void *", match[2])
            members = "".join(f"        {self.member(member)},\n" for member in body.split(";"))
            self.types.append(f"class {match[1]}(c.Structure):\n    _fields_ = [\n{members}    ]\n")
            self.named.add(match[1])
        elif match := re.fullmatch(r"typedef (.+?)\(\*(\w+)\)\((.*)\)", text):
            self.types.append(
                bracketed("", f"{match[2]} = c.CFUNCTYPE(", self.signature(match[1], match[3]), ")")
            )
            self.named.add(match[2])
        elif match := re.fullmatch(r"typedef ([\w *]+?)(\w+)", text):
            self.types.append(f"{match[2]} = {self.ctype(match[1])}\n")
            self.named.add(match[2])
        elif match := re.fullmatch(r"([\w *]+?)(\w+)\((.*)\)", text):
            self.functions.append(
                bracketed("    ", f'"{match[2]}": [', self.signature(match[1], match[3], "t."), "],")
            )
        else:
            raise ValueError(f"unsupported declaration: {text}")

    def header(self, source: str) -> None:
        source = re.sub(r"//[^\n]*|/\*.*?\*/", "", source, flags=re.S)
        for name, value in re.findall(r"^#define (SNW_\w+) +(\S.*?) *$", source, flags=re.M):
            if not re.fullmatch(r'-?\d+(\.\d+)?|"[^"]*"', value):
                raise ValueError(f"unsupported constant: {name} {value}")
            self.constants[name] = value
        # The header goes by topic and declares structs ahead, but ctypes needs each type before its use.
        waiting = [text for text in declarations(source) if not re.fullmatch(r"struct \w+", text)]
        while waiting:
            self.declaration(waiting.pop(self.first_ready(waiting)))

    def first_ready(self, waiting: list[str]) -> int:
        """The index of the first declaration whose only new name is its own, or else 0."""
        known = self.named | self.opaque
        for index, text in enumerate(waiting):
            if len(set(re.findall(r"\bsnw_\w+(?=\s*[*({)]|\s+\w|$)", text)) - known) <= 1:
                return index
        return 0


def generate(headers: list[str]) -> dict[str, str]:
    """The text of each module, by file name."""
    translator = Translator()
    for header in headers:
        translator.header(header)
    constants = "".join(f"{name} = {value}\n" for name, value in translator.constants.items())
    imports = "import ctypes as c\nfrom typing import Any\n\nfrom . import types as t\n"
    return {
        "constants.py": f"{NOTICE}\n{constants}",
        "types.py": f"{NOTICE}\nimport ctypes as c\n\n\n" + "\n\n".join(translator.types),
        "functions.py": f"{NOTICE}\n{imports}\n"
        "# The result type, then the parameter types.\n"
        "SIGNATURES: dict[str, list[Any]] = {\n" + "".join(translator.functions) + "}\n",
    }


def read_headers() -> list[str]:
    """Sorted, snapwire.h comes before the headers that include it."""
    return [path.read_text(encoding="utf-8") for path in sorted((ROOT / "include").glob("*.h"))]


if __name__ == "__main__":
    for file_name, module_text in generate(read_headers()).items():
        (OUTPUT / file_name).write_text(module_text, encoding="utf-8")
