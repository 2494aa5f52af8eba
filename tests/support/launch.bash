# What the tests of `weir run` and of the examples share.
# shellcheck disable=SC2154 # bats sets $output.
bats_require_minimum_version 1.5.0

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# scenario LINE...: writes s.weir.
scenario() {
    printf '%s\n' "$@" >s.weir
}

says() {
    [[ $output == *"$1"* ]]
}

# gives FILTER: the JSON on standard output passes this jq test.
gives() {
    jq -e "$1" <<<"$output"
}

# eventually COMMAND...: tries for up to 30 seconds.
eventually() {
    for _ in {1..300}; do
        "$@" && return
        sleep 0.1
    done
    false
}
