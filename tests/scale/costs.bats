# What a message costs, and how that grows. Callgrind counts, so a busy machine changes nothing.
load ../support/launch

# count FUNCTION PROGRAM...
count() {
    run -0 --separate-stderr "${under[@]}" "$WEIRTEST_SOURCE/tests/support/count_work.py" "$@"
    echo "${*:2}: $output"
    instructions=$(jq .instructions <<<"$output")
}

# Every allocation, lock and system call would be a call into a library.
only_computes='.calls | keys | all(test("^_*(mem(cpy|move|set|cmp)|XXH3|getpagesize)"))'

@test "on verbs, a message needs no allocation, lock or system call" {
    under=(env WEIR_NIC=verbs weir exec --)
    count measured counted mixed 96 1
    gives "$only_computes"
}

@test "on libfabric it needs none either, but for a batch of keys for long messages" {
    under=(env WEIR_NIC=ofi)
    count measured counted mixed 96 1
    gives "$only_computes"
    count measured counted long 64 1
    gives ".calls.getrandom == 64 / 32 and (del(.calls.getrandom) | $only_computes)"
}

@test "the count sees the lock that threads=on takes" {
    under=(env WEIR_NIC=verbs WEIR_THREADS=on weir exec --)
    count measured counted idle 10 1
    gives ".calls.pthread_mutex_lock == 10 and ($only_computes | not)"
}

@test "an empty progress call costs the same with ten times the peers, given ring_peers" {
    under=(env WEIR_NIC=verbs WEIR_RING_PEERS=2 weir exec --)
    count measured counted idle 100 2
    few=$instructions
    count measured counted idle 100 20
    ((instructions == few))
}

# ring RANKS ROUNDS
ring() {
    scenario "ranks $1" "choices none" "rank all:" "repeat $2" "irecv prev 64" "isend next 64" "wait" "end"
}

@test "a simulation and its verdict take at most ten times the work for ten times the ranks or messages" {
    ring 30 4
    count weir_scenario_run weir run s.weir
    small=$instructions
    ring 300 4
    count weir_scenario_run weir run s.weir
    ((instructions <= 10 * small))
    ring 30 40
    count weir_scenario_run weir run s.weir
    ((instructions <= 10 * small))
}

peak_kib() {
    command time -o peak -f %M "$@" >/dev/null && cat peak
}

@test "memory grows no faster than the ranks, and not at all with messages or records" {
    ring 200 1
    small=$(peak_kib weir run s.weir --set trace=off)
    ring 2000 1
    large=$(peak_kib weir run s.weir --set trace=off)
    echo "200 and 2,000 ranks: $small and $large KiB"
    ((large <= 10 * small))
    ring 4 1000
    small=$(peak_kib weir run s.weir)
    ring 4 10000
    large=$(peak_kib weir run s.weir)
    rm -r run.trace
    echo "4,000 and 40,000 messages, with the doctor's reading of them: $small and $large KiB"
    ((large <= small + 1024))
}
