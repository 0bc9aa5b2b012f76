# shellcheck shell=sh
# Sourced by each script here, whose first arguments are COMMIT WORK_FOLDER.
commit=$1 work=$2 present=$(pwd)
shift 2
fail() { echo "release $commit: $*" >&2; exit 1; }
run() { said=$(timeout 300 "$@" 2>&1) || fail "$1 failed: $said"; }

# Unpacks these paths of the release into the work folder, and goes there.
unpack() {
    git cat-file -e "$commit^{commit}" 2>/dev/null ||
        exec tools/skipped "a release's programs need commit $commit, which a tarball or a shallow clone lacks"
    rm -rf "$work" && mkdir -p "$work"
    work=$(cd "$work" && pwd)
    git archive -o "$work/release.tar" "$commit" "$@"
    cd "$work" && tar -xf release.tar
}
