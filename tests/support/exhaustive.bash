# What the tests of `weir explore --exhaustive` share.
# shellcheck disable=SC2154 # bats sets $output.

# search STATUS SCENARIO [OPTION]...: SCENARIO is s, or a name in tests/explore/small.
search() {
    local file=$WEIRTEST_SOURCE/tests/explore/small/$2.weir
    [[ $2 != s ]] || file=s.weir
    run "-$1" --separate-stderr weir explore "$file" --exhaustive --json "${@:3}"
}

# finishes SCENARIO [OPTION]...
finishes() {
    search 0 "$@"
    gives '.finished and .findings == [] and .end_states.ok > 0'
}

# finds FILTER SCENARIO [OPTION]...: the finding passes the filter, and `weir run` sees it too.
finds() {
    search 1 "${@:2}"
    gives ".findings[0] | $1"
    local verdict file
    verdict=$(jq -c '.findings[0] | [.verdict, .cause]' <<<"$output")
    file=$(jq -r '.findings[0].scenario' <<<"$output")
    run -0 --separate-stderr weir run "$file" --json
    gives "[.verdict, .cause] == $verdict and .verdict != \"ok\""
    [[ $stderr != *"did not fit"* ]]
}
