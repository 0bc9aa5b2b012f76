"""Fails if the modules of a folder import each other in a circle, or a layer imports a higher one."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Module = tuple[str, ...]

# As in docs/architecture.md, lowest first. What is not listed lies beneath all of them.
LAYERS = [
    ["schema"],
    ["delta", "trajectory"],
    ["link"],
    ["protocol", "settings"],
    ["recording", "visibility"],
    ["endpoint"],
    ["server", "client"],
    ["host"],
    ["ffi"],
    ["classic"],
]
PATH = re.compile(r"\b(?:crate|super)(?:::\w+)+")


def expand(tree: str) -> Iterator[str]:
    """The paths of a use tree, such as a::{b, c::{d, e}}."""
    head, brace, rest = tree.partition("{")
    if not brace:
        yield tree.split(" as ")[0].strip().removesuffix("::self")
        return
    depth = 0
    start = 0
    for index, character in enumerate(rest):
        depth += {"{": 1, "}": -1}.get(character, 0)
        if (character == "," and depth == 0) or depth < 0:
            if branch := rest[start:index].strip():
                yield from expand(head.strip() + branch)
            start = index + 1


class Crate:
    def __init__(self, root: Path) -> None:
        self.imports: dict[Module, list[str]] = {}
        self.exports: dict[Module, dict[str, str]] = {}
        for path in sorted(root.rglob("*.rs")):
            module = path.relative_to(root).with_suffix("").parts
            if module[0] != "bin":
                self.read(module[:-1] if module[-1] in ("mod", "lib") else module, path.read_text("utf-8"))

    def read(self, module: Module, text: str) -> None:
        code = re.sub(r"//.*", "", text.split("#[cfg(test)]")[0])
        self.imports[module] = []
        self.exports[module] = {}
        for public, tree in re.findall(r"(pub(?:\(\w+\))? )?\buse ([^;]+);", code):
            for path in expand(tree):
                self.exports[module][path.split("::")[-1]] = path
                if not public:
                    self.imports[module].append(path)
        self.imports[module] += PATH.findall(re.sub(r"\buse [^;]+;", "", code))

    def origin(self, module: Module, path: str) -> Module | None:
        """The module that defines what a path names, or None if it is another crate's."""
        names = path.split("::")
        if names[0] not in ("crate", "super", "self") and (*module, names[0]) not in self.imports:
            return None
        for name in names:
            if name in ("crate", "super"):
                module = module[:-1] if name == "super" else ()
            elif (*module, name) in self.imports:
                module = (*module, name)
            elif name in self.exports[module]:
                return self.origin(module, self.exports[module][name])
            elif name != "self":
                break
        return module

    def edges(self) -> Iterator[tuple[Module, Module]]:
        for module, paths in self.imports.items():
            for path in paths:
                target = self.origin(module, path)
                if target is not None and target != module:
                    yield module, target


def layer(module: Module) -> int:
    return next((rank for rank, names in enumerate(LAYERS) if module and module[0] in names), -1)


def faults(crate: Crate) -> Iterator[str]:
    # In each folder, a subfolder counts as one module, and mod.rs as another.
    folders: dict[Module, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for source, target in sorted(set(crate.edges())):
        if layer(source) < layer(target):
            yield f"{'/'.join(source)} imports {'/'.join(target)}, of a higher layer"
        paths = [(*source, "mod.rs"), (*target, "mod.rs")]
        shared = next(index for index, (own, other) in enumerate(zip(*paths, strict=False)) if own != other)
        folders[source[:shared]][paths[0][shared]].add(paths[1][shared])
    for folder, graph in folders.items():
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            yield f"in {'/'.join(('src', *folder))}: {' imports '.join(reversed(error.args[1]))}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Crate(Path(sys.argv[1])))) or None)
