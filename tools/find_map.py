"""Copies a map out of an installed OpenArena, picking among the pk3 files as the game does."""

import argparse
import sys
import zipfile
from pathlib import Path

GAME_FOLDERS = [Path("/usr/lib/openarena-server/baseoa"), Path("/usr/lib/openarena/baseoa")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="the map's name, such as oa_dm3")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    wanted = f"maps/{arguments.name}.bsp".lower()
    packs = [pack for folder in GAME_FOLDERS for pack in folder.glob("*.pk3") if pack.exists()]
    for pack in sorted(packs, key=lambda pack: pack.name.upper(), reverse=True):
        with zipfile.ZipFile(pack) as archive:
            for member in archive.namelist():
                if member.lower() == wanted:
                    arguments.output.write_bytes(archive.read(member))
                    return 0
    print(f"no map {arguments.name!r} among the {len(packs)} pk3 files of OpenArena", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
