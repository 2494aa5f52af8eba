# shellcheck shell=bash
# What ci/check-packages and ci/check-builds share. They work in a scratch folder outside the
# checkout, whose name has a space in it.
set -euo pipefail
checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
# shellcheck source=ci/packages.sh
source "$checkout/ci/packages.sh"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# Shows what the command says only if it fails.
quietly() {
    local said
    said=$("$@" 2>&1) || fail "$*"$'\n'"$(grep -vE '^\[[0-9]+/' <<<"$said")"
}

# expect STATUS TEXT COMMAND...
expect() {
    local said status=0
    said=$(timeout 600 "${@:3}" 2>&1) || status=$?
    [[ $status == "$1" && $said == *"$2"* ]] ||
        fail "${*:3} should exit with $1 and say '$2', but exited with $status:"$'\n'"$said"
}

# main_job WEIR: what every installation must do. It needs no other program.
main_job() {
    expect 0 "weir $(version)" "$@" --version
    expect 0 "2 passed" "$@" run flood tour
    expect 0 "deadlock: credit-withheld" "$@" run credit-withheld -o "a hang"
    expect 0 "" "$@" pack "a hang" -o hang.wtz
    expect 1 "4 owed by rank 1" "$@" doctor hang.wtz
    expect 0 "" "$@" replay hang.wtz
    expect 0 "" "$@" view hang.wtz -o hang.html
}

# starts_every_lab PREFIX
starts_every_lab() {
    local lab
    for lab in "$checkout"/labs/[0-9]*; do
        lab=${lab##*/}
        expect 0 "" "$1/bin/weir" lab start "${lab%%-*}" "$lab" --student someone
        [[ -s $lab/README.md ]] || fail "lab $lab came without its handout"
        [[ ! -e $lab/Makefile ]] || PATH=$1/bin:$PATH quietly make -C "$lab"
    done
    [[ -z $(find "$1/share/weir" -path '*/answers/*') ]] || fail "the labs' answers were installed"
}

version() {
    sed -nE 's/^#define WEIR_VERSION_(MAJOR|MINOR|PATCH) //p' "$checkout/include/weir/version.h" | paste -sd.
}

# from_conda_forge FOLDER PACKAGE...: installs them. Without micromamba the check ends here.
from_conda_forge() {
    if ! command -v micromamba >/dev/null; then
        local why="this check needs ${*:2} from conda-forge, and micromamba is not on the PATH"
        [[ -z ${WEIRTEST_EVERYTHING:-} ]] || fail "$why"
        echo "*** NOT RUN: $why ***" >&2
        exit "$not_run"
    fi
    quietly micromamba create --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
}
not_run=77

# run_checks "ALL" [CHOSEN...]: calls check_NAME for each, in a shell and a folder of its own.
run_checks() {
    local all=$1 chosen=("${@:2}") check status TIMEFORMAT='%1U + %1S CPU-seconds'
    shift
    for check in "$@"; do
        [[ " $all " == *" $check "* ]] || { echo "The checks are: $all" >&2; exit 2; }
    done
    (($#)) || read -r -a chosen <<<"$all"
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    for check in "${chosen[@]}"; do
        echo "-- $check"
        mkdir "$scratch/$check check"
        set +e # In a condition, the check's own `set -e` would be ignored.
        time (
            set -e
            cd "$scratch/$check check"
            "check_$check"
        )
        status=$?
        set -e
        ((status == 0 || status == not_run)) || fail "the $check check"
    done
}
