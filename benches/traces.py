"""Replays every recorded match and prints its figures beside the peers' in reference.tsv."""

import argparse
import csv
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import chart

PEER_HELP = (
    "a command that reads an uncompressed trace from standard input and prints JSON with encode_ns, "
    "decode_ns and crc32; without it the times in reference.tsv are shown, which are another machine's"
)
STALE_PEER = "The peer's times are from another machine; only a run with PEER=command gives true ratios."
FIND_MAP = Path(__file__).parent.parent / "tools" / "find_map.py"
ROW = "{:<12}{:>11}{:>9}{:>9}{:>7}{:>10}{:>11}{:>9}{:>7}{:>11}{:>9}{:>7}"
HEADINGS = "trace mismatches bytes quake3 share datagram server_ns peer times client_ns peer times"


def references(folder: Path) -> list[dict[str, str]]:
    """The rows of reference.tsv."""
    table = folder / "reference.tsv"
    if not table.is_file():
        sys.exit(f"SKIPPED: {table} is missing; set SHARED to the folder that holds traces/")
    return list(csv.DictReader(table.read_text().splitlines(), delimiter="\t"))


def unpack(folder: Path, name: str) -> bytes:
    return subprocess.check_output(["zstd", "-dc", folder / f"{name}.trace.zst"])


def matches(folder: Path) -> Iterator[tuple[dict[str, str], bytes]]:
    """Each row of reference.tsv, with its trace."""
    for reference in references(folder):
        yield reference, unpack(folder, reference["trace"])


def last_json(command: list[str], trace: bytes) -> dict[str, float | str]:
    """Runs a command on a trace. A replay with mismatches fails, but still prints its figures."""
    output = subprocess.run(command, input=trace, stdout=subprocess.PIPE, check=False).stdout.splitlines()
    if not output:
        sys.exit(f"{command[0]} printed nothing")
    figures: dict[str, float | str] = json.loads(output[-1])
    return figures


def replay(command: list[str], trace: bytes, map_name: str | None) -> dict[str, float]:
    with tempfile.NamedTemporaryFile(suffix=".bsp") as bsp:
        if map_name is not None:
            if subprocess.run([sys.executable, FIND_MAP, map_name, bsp.name], check=False).returncode:
                sys.exit(1)
            command = [*command, f"MAP={bsp.name}"]
        return {key: float(value) for key, value in last_json(command, trace).items()}


def peer_times(peer: str | None, reference: dict[str, str], trace: bytes) -> tuple[float, float]:
    if peer is None:
        return float(reference["quake3e_encode_ns"]), float(reference["quake3e_decode_ns"])
    figures = last_json(shlex.split(peer), trace)
    if figures["crc32"] != reference["crc32"]:
        sys.exit(f"{reference['trace']}: the peer's crc32 is {figures['crc32']}, not {reference['crc32']}")
    return float(figures["encode_ns"]), float(figures["decode_ns"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=Path, required=True, help="the folder with reference.tsv")
    parser.add_argument("--peer", help=PEER_HELP)
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the ratios in")
    parser.add_argument("--maps", action="store_true", help="work out visibility from a match's map, if any")
    parser.add_argument("replay", nargs="+", help="the replay program and its options")
    arguments = parser.parse_args()

    # Over sockets, the encrypted run's time is the whole cost of a snapshot.
    extras = ["whole_server_ns"] if "UDP=1" in arguments.replay else []
    layout = ROW + "{:>17}" * len(extras)
    print(layout.format(*HEADINGS.split(), *extras))
    rows, mismatches = [], 0
    for reference, trace in matches(arguments.traces):
        map_name = reference["map"] if arguments.maps and reference["map"] != "-" else None
        ours = replay(arguments.replay, trace, map_name)
        wrong = int(ours["mismatches"] + ours["unconverged"] + ours.get("visible_disagreements", 0))
        mismatches += wrong
        encode_ns, decode_ns = peer_times(arguments.peer, reference, trace)
        row = chart.Ratios(
            reference["trace"],
            bytes_share=ours["bytes"] / float(reference["bytes"]),
            encode=encode_ns / ours["server_ns"],
            decode=decode_ns / ours["client_ns"],
        )
        rows.append(row)
        cells = [row.trace, wrong, f"{ours['bytes']:.1f}", reference["bytes"], f"{row.bytes_share:.3f}"]
        cells += [f"{ours['datagram_bytes']:.1f}"]
        cells += [f"{ours['server_ns']:.0f}", f"{encode_ns:.0f}", f"{row.encode:.1f}"]
        cells += [f"{ours['client_ns']:.0f}", f"{decode_ns:.0f}", f"{row.decode:.1f}"]
        cells += [f"{ours[name]:.0f}" for name in extras]
        print(layout.format(*cells), flush=True)
    if arguments.peer is None:
        print(STALE_PEER)
    if arguments.maps:
        print("In the matches with a map, the server's times include visibility, and the peer's do not.")
    if arguments.chart:
        arguments.chart.write_text(chart.svg(rows), encoding="utf-8")
    shares = [row.bytes_share for row in rows]
    share = round(statistics.geometric_mean(shares), 3)
    print(
        json.dumps(
            {"mismatches": mismatches, "bytes_share": share, "worst_bytes_share": round(max(shares), 3)}
        )
    )
    return int(mismatches != 0)


if __name__ == "__main__":
    sys.exit(main())
