# shellcheck shell=bash
bats_require_minimum_version 1.5.0
load ../support/exec

setup_file() {
    exec_setup_file
    exec_stage tests/exec/acts tests/exec/replicate
}

teardown_file() { exec_teardown_file; }

# Traces that are kept go with the test's own folder.
weir_exec() { as_user env "TMPDIR=$EXEC_WORK" weir exec "$@"; }

eventually() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < deadline)) || return
        sleep 0.05
    done
}

is_gone() { [[ ! -e $1 ]]; }
has_ended() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }
field() { python3 -c 'import json, sys; print(json.loads(sys.argv[2])[sys.argv[1]])' "$@"; }
