#!/bin/sh
# Builds a release's C examples and tests against its own header, and runs them with the present shared library.
# Usage: programs.sh COMMIT WORK_FOLDER LIBRARY_FOLDER COMPILER...
set -eu
commit=$1 work=$2 library=$(cd "$3" && pwd)
shift 3
compile=$*
fail() { echo "release $commit: $*" >&2; exit 1; }

git cat-file -e "$commit^{commit}" 2>/dev/null ||
    exec tools/skipped "a release's programs need commit $commit, which a tarball or a shallow clone lacks"
rm -rf "$work" && mkdir -p "$work"
git archive -o "$work/release.tar" "$commit" include examples-c tests/c tests/fixtures
tar -xf "$work/release.tar" -C "$work"

for file in "$work"/tests/fixtures/*; do
    cmp "$file" "tests/fixtures/${file##*/}" || fail "one of its fixtures has changed"
done

cd "$work"
# These checks hold only for a library no newer than the header: that the versions and a hook's struct are the same,
# and that no member follows the last one that the header knows.
sed -i 's/EQUAL(snw_version(), SNW_VERSION)/EXPECT(snw_version() >= SNW_VERSION)/' tests/c/sessions.c
sed -i 's/EQUAL(step->size, sizeof(snw_step))/EXPECT(step->size >= sizeof(snw_step))/; s/MORE = 16/MORE = 0/' tests/c/sizes.c
# These check that a limit refuses a size, and the limit has since been raised.
sed -i '/FAILS(snw_server_set_group(r->server, 2, 7), LIMIT);/d' tests/c/entities.c
sed -i '/REFUSED("bulk", /d' tests/c/schema.c

# An installed library must not stand in for this one.
export LD_LIBRARY_PATH="$library"
build() {
    program=$1 && shift
    $compile -Iinclude "$program.c" "$@" -L"$library" -lsnapwire -lm -lpthread -o "$program"
}
run() { timeout 120 "$@" >"$1.log" 2>&1 || fail "$1 failed: $(cat "$1.log")"; }

count=0
for source in tests/c/*.c examples-c/*.c; do
    if grep -q '<sodium.h>' "$source"; then build "${source%.c}" -lsodium; else build "${source%.c}"; fi
    run "${source%.c}"
    count=$((count + 1))
done

arena=examples-c/arena
$compile -Iinclude -c $arena/game.c $arena/server.c $arena/client.c $arena/bot.c
for name in demo rerun dedicated; do build $arena/$name game.o server.o client.o bot.o; done
run $arena/demo
run $arena/rerun
run $arena/dedicated 127.0.0.1:0 0.2

build examples-c/minimal/server
build examples-c/minimal/client
address=127.0.0.1:$((10000 + $$ % 10000))
run examples-c/minimal/server $address &
run examples-c/minimal/client $address
wait $!
echo "release $commit: its $((count + 5)) programs work with this library"
