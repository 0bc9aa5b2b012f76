"""Counts the server's and the client's instructions per snapshot in the recorded matches, with callgrind."""

import argparse
import json
import re
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from traces import last_json, references, unpack

# The calls that the replay's clocks cover.
SERVER_STEPS = ["set_clock", "receive", "poll", "remove", "set_many", "commit", "transmit"]
SERVER_CALLS = [f"snw_server_{step}" for step in SERVER_STEPS]
RECEIVE = "snw_client_receive"
READ = "snw_client_read"
CALLGRIND = [
    "valgrind",
    "--quiet",
    "--tool=callgrind",
    "--compress-strings=no",
    "--collect-atstart=no",
    *(f"--toggle-collect={call}" for call in [*SERVER_CALLS, RECEIVE, READ]),
    # The last call of the join, which is not counted.
    "--zero-before=snw_server_set_controller",
    # Each run of the match gets a profile of its own, numbered from 1.
    "--dump-before=snw_server_destroy",
]
CHECKED_RUN = 1
# After the checked run, the timed server and the timed clients.
READING_RUN = 4
# A call in a profile: the callee, the number of calls, and then a position and the inclusive cost.
CALL = re.compile(r"^cfn=(snw_\w+)\ncalls=.*\n\S+ (\d+)$", re.MULTILINE)
MATCHES_AT_ONCE = 2


def costs(profile: Path) -> Counter[str]:
    """The instructions spent in each function of the C API."""
    spent: Counter[str] = Counter()
    for function, instructions in CALL.findall(profile.read_text()):
        spent[function] += int(instructions)
    return spent


def count(replay: list[str], traces: Path, name: str, profiles: Path | None) -> dict[str, object]:
    reads = "READS=1" in replay
    with tempfile.TemporaryDirectory() as folder:
        # The first of two values for an option counts.
        options = [f"RUNS={int(reads)}", "ENCRYPT=0", "COLD=0", *replay[1:]]
        command = [*CALLGRIND, f"--callgrind-out-file={folder}/run", replay[0], *options]
        replayed = {key: float(value) for key, value in last_json(command, unpack(traces, name)).items()}
        checked = Path(folder, f"run.{CHECKED_RUN}")
        spent = costs(checked)
        snapshots = replayed["snapshots"]
        figures: dict[str, object] = {
            "trace": name,
            "mismatches": int(replayed["mismatches"] + replayed["unconverged"]),
            "server": round(sum(spent[call] for call in SERVER_CALLS) / snapshots),
            "client": round(spent[RECEIVE] / snapshots),
        }
        if reads:
            figures["read"] = round(costs(Path(folder, f"run.{READING_RUN}"))[READ] / replayed["reads"])
        figures["server_calls"] = {call: round(spent[call] / snapshots) for call in SERVER_CALLS}
        if profiles:
            profiles.mkdir(parents=True, exist_ok=True)
            shutil.copy(checked, profiles / f"{name}.callgrind")
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=Path, required=True, help="the folder with reference.tsv")
    parser.add_argument("--match", action="append", help="a match to count, such as human-duel; default all")
    parser.add_argument("--profiles", type=Path, help="a folder to keep profiles in, for callgrind_annotate")
    parser.add_argument("replay", nargs="+", help="the replay program and its options")
    arguments = parser.parse_args()

    known = [reference["trace"] for reference in references(arguments.traces)]
    names = arguments.match or known
    if unknown := set(names) - set(known):
        parser.error(f"no match is named {min(unknown)}; there are {', '.join(known)}")
    failed = False
    with ThreadPoolExecutor(MATCHES_AT_ONCE) as pool:
        for figures in pool.map(
            lambda name: count(arguments.replay, arguments.traces, name, arguments.profiles), names
        ):
            print(json.dumps(figures), flush=True)
            failed |= figures["mismatches"] != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
