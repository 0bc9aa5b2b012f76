#!/bin/sh
# Builds a release's C examples and tests against its own header, and runs them with the present shared library. They
# must compile against the present header too.
# Usage: c.sh COMMIT WORK_FOLDER LIBRARY_FOLDER COMPILER...
set -eu
. tests/releases/unpack.sh
library=$(cd "$1" && pwd)
shift
compile=$*
unpack include examples-c tests/c tests/fixtures

for file in tests/fixtures/*; do
    cmp "$file" "$present/$file" || fail "one of its fixtures has changed"
done
$compile -I"$present/include" -Werror=implicit -Werror=incompatible-pointer-types -fsyntax-only tests/c/*.c examples-c/*.c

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
echo "release $commit: its $((count + 5)) C programs work with this library"
