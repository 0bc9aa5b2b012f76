#!/bin/sh
# Usage: defaults.sh WORK_FOLDER 'COMPILER FLAGS' 'LIBRARIES'. Checks that defaults.cpp uses every default argument of
# the wrappers, by running it with a copy of the headers in which each default prints its place.
set -eu
work=$1
rm -rf "$work" && mkdir -p "$work" && cp -R include "$work"

for header in include/*.hpp; do
    awk -v places="$work/places" '{
        rest = $0
        while (rest !~ /^ *\/\// && match(rest, /[a-z_]+ = [^ ,;(){}]*(\(\)|\{\})?[,)]/)) {
            split(substr(rest, RSTART, RLENGTH - 1), part, " = ")
            place = FILENAME ":" FNR ": " part[1]
            print place >>places
            printf "%s%s = (std::puts(\"%s\"), %s)", substr(rest, 1, RSTART - 1), part[1], place, part[2]
            rest = substr(rest, RSTART + RLENGTH - 1)
        }
        print rest
    }' "$header" >"$work/$header"
done
grep -q ': flags$' "$work/places" || { echo "no default arguments were found" >&2; exit 1; }

$2 -iquote "$work/include" -include cstdio tests/cpp/defaults.cpp $3 -o "$work/defaults"
"$work/defaults" >"$work/used"
if grep -vxFf "$work/used" "$work/places" >&2; then
    echo "tests/cpp/defaults.cpp never uses these default arguments" >&2
    exit 1
fi
