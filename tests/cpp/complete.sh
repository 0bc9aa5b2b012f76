#!/bin/sh
# Checks that the C++ headers call every C function, and that the manual's program is the tested one.
set -eu

code() { sed 's|//.*||' "$@"; }

# Prints each function of the C headers on standard input that no C++ header names. A declaration may be laid out
# in any way. Names that end in an underscore are the headers' own helpers.
unwrapped() {
    wrapped=$(code include/*.hpp include/snapwire/*.hpp | grep -o '\bsnw_[a-z0-9_]*' | sort -u)
    code | grep -o '\bsnw_[a-z0-9_]*[a-z0-9](' | tr -d '(' | sort -u | grep -vxF "$wrapped" || true
}

status=0
for function in $(cat include/*.h | unwrapped); do
    echo "$function has no C++ wrapper" >&2
    status=1
done

# The check must notice a new function.
for declaration in 'int32_t snw_forgotten(void);' 'const struct snw_event *\nsnw_forgotten(int first,\n    int second);'; do
    printf '%b\n' "$declaration" | unwrapped | grep -qx snw_forgotten || { echo "unnoticed: $declaration" >&2; status=1; }
done

sed -n '/^```cpp$/,/^```$/p' docs/cpp.md | sed '1d;$d' | diff - examples-c/cpp/walk.cpp || status=1
exit $status
