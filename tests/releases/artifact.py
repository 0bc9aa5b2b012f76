"""Prints the path of a library or a program from cargo's JSON messages."""

import argparse
import json
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("messages", type=Path)
parser.add_argument("name")
parser.add_argument("--executable", action="store_true")
arguments = parser.parse_args()

paths = []
for message in map(json.loads, arguments.messages.read_text().splitlines()):
    if message["reason"] != "compiler-artifact" or message["target"]["name"] != arguments.name:
        continue
    # The build script's dependencies are the ones that are not optimised.
    if message["profile"]["test"] or message["profile"]["opt_level"] == "0":
        continue
    if not arguments.executable:
        paths += [path for path in message["filenames"] if path.endswith(".rlib")]
    elif message["executable"]:
        paths.append(message["executable"])
(path,) = paths
print(path)
