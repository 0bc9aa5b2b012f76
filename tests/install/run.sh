#!/bin/sh
# Installs into an empty prefix, and builds and runs programs from a folder outside the checkout.
set -eu
wheel=$1 root=$PWD work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset SNAPWIRE_LIBRARY PYTHONPATH MAKEFLAGS
prefix=$work/prefix
fail() { echo "install test: $*" >&2; exit 1; }
# The tool that the Rust tests built stands in for the optimised one, which takes minutes to compile.
tool=$TARGET_DIR/debug/snapwire
make_install() { make -s -C "$root" --assume-old="$tool" install TOOL="$tool" "$@"; }

make_install PREFIX="$prefix" DESTDIR="$work/stage"
mv "$work/stage$prefix" "$prefix"
cp examples-c/minimal/* tests/install/CMakeLists.txt tests/install/client.* "$work"
cd "$work"

prefix/bin/snapwire keygen server.key | grep -qx '[0-9a-f]\{64\}' || fail "the tool made no key"
objdump -p prefix/lib/libsnapwire.so | grep -q 'SONAME *libsnapwire.so.1$' || fail "no SONAME"
size=$(wc -c <prefix/lib/libsnapwire.so)
[ "$size" -le 3500000 ] || fail "the shared library has $size bytes"
foreign=$( (nm -D --defined-only -j prefix/lib/libsnapwire.so; nm -g --defined-only -j prefix/lib/libsnapwire.a) | grep -v '^snw_' || true)
[ -z "$foreign" ] || fail "these are exported: $foreign"

export PKG_CONFIG_PATH="$prefix/lib/pkgconfig"
# shellcheck disable=SC2046
{
    cc server.c $(pkg-config --cflags --libs snapwire) -Wl,-rpath,"$prefix/lib" -o server
    cc -static client.c $(pkg-config --static --cflags --libs snapwire) -o client 2>linker.log || fail "$(cat linker.log)"
}

build() {
    name=$1 && shift
    { cmake -S . -B "$name" "$@" && cmake --build "$name"; } >cmake.log 2>&1 || fail "$name: $(cat cmake.log)"
}
build shared -DCMAKE_PREFIX_PATH="$prefix"
build static -DCMAKE_PREFIX_PATH="$prefix" -DSNAPWIRE_STATIC=ON
build inline -DSOURCE_FOLDER="$root" -DSNAPWIRE_TARGET_DIR="$TARGET_DIR" -DSNAPWIRE_STATIC=ON
objdump -p shared/client | grep -q 'NEEDED *libsnapwire.so.1' || fail "the shared client is static"
! objdump -p static/client | grep -q libsnapwire || fail "the static client is shared"

# /lib links to /usr/lib, and the package is installed under one name and found under the other.
merged() {
    system=$work/$1 && mkdir -p "$system/usr/lib" && ln -s usr/lib "$system/lib"
    make_install PREFIX=/usr LIBDIR="$2" DESTDIR="$system"
    build "$1-build" -Dsnapwire_DIR="$system$3/cmake/snapwire"
}
merged through-lib /usr/lib /lib
merged through-usr /lib/x86_64-linux-gnu /usr/lib/x86_64-linux-gnu
# Here the link must not be followed.
mkdir moved elsewhere && cp -a prefix/include moved && cp -a prefix/lib elsewhere && ln -s ../elsewhere/lib moved/lib
build through-link -DCMAKE_PREFIX_PATH="$work/moved"

python3 -m venv from-wheel && from-wheel/bin/pip install -q --disable-pip-version-check "$wheel"
test -f from-wheel/lib/python*/site-packages/snapwire/py.typed || fail "no py.typed"

# These two build the last commit. Its dependencies are shared, and optimising it would only take time.
if commit=$(git -C "$root" rev-parse HEAD 2>/dev/null); then
    export CARGO_TARGET_DIR="$TARGET_DIR/from-git" CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off
    build fetched -DREPOSITORY="file://$root" -DCOMMIT="$commit" -DSNAPWIRE_TARGET_DIR="$CARGO_TARGET_DIR"
    python3 -m venv from-git && from-git/bin/pip install -q --disable-pip-version-check "git+file://$root"
    from-git/bin/python -c 'import snapwire; assert snapwire.library_version() > (0, 0, 0)'
    fetched=fetched
else
    "$root/tools/skipped" "FetchContent and pip from git need a git checkout"
fi

address=127.0.0.1:$((30000 + $$ % 10000)) players=
set -- shared static inline ${fetched:-}
count=$(($# + 1))
./server $address 60 &
server=$!
trap 'kill $server 2>/dev/null || true; rm -rf "$work"' EXIT
for name in "$@"; do "$name/client" $address $count & players="$players $!"; done
from-wheel/bin/python client.py $address $count & players="$players $!"
./client $address
for player in $players; do wait "$player" || fail "a client failed"; done

# It only has to compile.
export CARGO_PROFILE_DEV_OPT_LEVEL=0 CARGO_PROFILE_DEV_DEBUG=0
cd "$root" && CARGO_TARGET_DIR="$TARGET_DIR/packaged" cargo package -q --locked --allow-dirty
echo "install: the shared library has $size bytes, and C, C++ and Python played one match"
