# Searches that need an optimised build. Each is bounded by its number of runs.
load ../support/launch

@test "every flaw is found from the generic workload, shrunk, and explained from a blind trace" {
    for flaw in $(weir info --json | jq -r '.flaws[].name'); do
        # The flaw's own scenario says which cause to expect. The search knows nothing of it.
        cause=$(awk '$1 == "expect" { print $3 }' "$WEIRTEST_SOURCE/traces/$flaw.weir")
        echo "$flaw should be $cause"
        run -1 --separate-stderr weir explore generic --flaw "$flaw" --runs 5000 -o found --json
        gives '.findings[0] | .rank_count <= 3 and .messages <= 12'
        run -0 weir run "found/$flaw.weir" -o run.trace
        weir pack run.trace --blind -o "$flaw.wtz"
        run -1 --separate-stderr weir doctor "$flaw.wtz" --json
        gives ".cause == \"$cause\""
        grep -v '^flaw' "found/$flaw.weir" >mended.weir
        run -0 weir explore mended.weir --runs 1
    done
    [ "$(find found -name '*.weir' | wc -l)" -ge 18 ]
}

@test "with no flaw, a search of fixed seeds takes every edge, fires every fault and finds nothing" {
    run -0 --separate-stderr weir explore generic --seed 100 --runs 3000 --json
    gives '.runs == 3000 and .faults.missed == [] and .edges.reached >= 37'
    run -0 --separate-stderr weir explore reconnect --seed 1 --runs 10000 --json
    gives '.runs == 10000 and .findings == []'
    missed=$(jq -c .edges.missed <<<"$output")
    # A failure while a sender is being refused is rare, unless it is refused for long.
    scenario "ranks 2" "set overflow_bytes=0" "rank 0:" "send 1 64" "rank 1:" "poll 500us" "recv 0 64"
    run -0 --separate-stderr weir explore s.weir --seed 1 --runs 1500 --json
    gives ".findings == [] and .edges.missed - $missed == .edges.missed"
}
