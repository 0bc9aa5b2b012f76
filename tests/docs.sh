#!/bin/sh
# The C blocks of each page make one program, which must build and run; and every link must lead to a file and, if it
# names one, a heading. The arguments are the compiler's command and the libraries.
set -eu
compile=$1 libraries=$2 work=$(mktemp -d) programs=0
trap 'rm -rf "$work"' EXIT
# The anchors of a page's headings, as GitHub makes them: a repeat gets -1, -2 and so on.
anchors() {
    sed '/^```/,/^```/d' "$1" | sed -n 's/^##* //p' | tr '[:upper:]' '[:lower:]' | sed 's/[^a-z0-9 _-]//g; s/ /-/g' |
        awk '{ print $0 (seen[$0] ? "-" seen[$0] : ""); seen[$0]++ }'
}
for page in README.md docs/*.md; do
    for link in $(sed '/^```/,/^```/d' "$page" | grep -o ']([^):]*)' | sed 's/^](//; s/)$//'); do
        case $link in '#'*) target=$page ;; *) target=$(dirname "$page")/${link%%#*} ;; esac
        [ -e "$target" ] && case $link in *'#'*) anchors "$target" | grep -qxF -- "${link#*#}" ;; esac ||
            { echo "$page links to $link, which is missing" >&2; exit 1; }
    done
    sed -n '/^```c$/,/^```$/p' "$page" | sed '/^```/d' >"$work/page.c"
    [ -s "$work/page.c" ] || continue
    # shellcheck disable=SC2086
    $compile "$work/page.c" $libraries -o "$work/page" && timeout 60 "$work/page" || { echo "$page: its program fails" >&2; exit 1; }
    programs=$((programs + 1))
done
echo "docs: $programs programs ran"
[ "$programs" -gt 0 ]
