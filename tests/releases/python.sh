#!/bin/sh
# Runs a release's Python tests, examples and manual with the present package, which PYTHONPATH names.
# Usage: python.sh COMMIT WORK_FOLDER PYTHON
set -eu
. tests/releases/unpack.sh
python=$1
unpack bindings/python/examples docs include tests/fixtures tests/python

# This one compares the package's private declarations with the header.
rm tests/python/test_declarations.py
# A bit field was refused then, and is sent now.
run "$python" -m pytest -q -p no:cacheprovider --rootdir . -c /dev/null tests/python \
    --deselect 'tests/python/test_misuse.py::test_members_that_cannot_be_sent_must_be_skipped[member1]'
echo "release $commit: its Python programs work with this package"
