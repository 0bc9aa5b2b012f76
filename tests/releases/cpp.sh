#!/bin/sh
# Builds a release's C++ example and tests against its own headers and against the present ones, and runs both with the
# present shared library.
# Usage: cpp.sh COMMIT WORK_FOLDER LIBRARY_FOLDER COMPILER...
set -eu
. tests/releases/unpack.sh
library=$(cd "$1" && pwd)
shift
compile=$*
unpack include examples-c tests/cpp

# This check holds only for a library no newer than the header.
sed -i 's/snw::version() == SNW_VERSION/snw::version() >= SNW_VERSION/' tests/cpp/session.cpp

export LD_LIBRARY_PATH="$library"
for headers in include "$present/include"; do
    for program in tests/cpp/fields tests/cpp/session examples-c/cpp/walk; do
        $compile -I"$headers" -Iexamples-c/cpp $program.cpp -L"$library" -lsnapwire -lpthread -o $program
        run $program
    done
done
echo "release $commit: its C++ programs work with its headers and with these"
