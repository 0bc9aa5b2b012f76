#!/usr/bin/env bash
# Unpacks the two games that are not Quake into the program that replays them.
set -euo pipefail
games=$1 traces=$2

if [ ! -f "$traces/tee-dm2.objects.zst" ]; then
    exec tools/skipped "the recorded games are not in $traces"
fi
tools/require zstd
"$games" TEEWORLDS=<(zstd -dc "$traces/tee-dm2.objects.zst") CUBES=<(zstd -dc "$traces/cubes.physics.zst") "${@:3}"
