# Large simulations. They measure memory, so run them in a build without sanitizers.
load ../support/launch

teardown() {
    rm -rf run.trace
}

# all_to_all RANKS SRQ
all_to_all() {
    scenario "ranks $1" "set srq=$2" "rank all:" "irecv others 256" "isend others 256"
    run -0 --separate-stderr weir run s.weir --json
    gives ".verdict == \"ok\" and .messages == $1 * ($1 - 1)"
}

# The most receive buffers that any rank was given, over all its queues.
most_receive_buffers() {
    weir dump run.trace --kind credit --json | grep '"receive-buffers".*"issue"' |
        jq -se 'group_by(.rank) | map(map(.delta) | add) | max'
}

@test "4,096 ranks run a ring in under 2 GiB, with default settings" {
    # Enough small messages for each rank to be offered an eager RDMA ring, and to use it.
    scenario "ranks 4096" "rank all:" "repeat 40" "irecv prev 64" "isend next 64" "wait" "end"
    run -0 --separate-stderr command time -o peak_kib -f %M weir run s.weir --json
    gives '.verdict == "ok" and .messages == 4096 * 40'
    echo "peak: $(<peak_kib) KiB"
    [ "$(<peak_kib)" -lt $((2 * 1024 * 1024)) ]
}

@test "with srq=on, 256 ranks have no more receive buffers each than 16" {
    all_to_all 16 on
    few=$(most_receive_buffers)
    all_to_all 256 on
    many=$(most_receive_buffers)
    all_to_all 16 off
    unshared=$(most_receive_buffers)
    echo "16 ranks: $few; 256 ranks: $many; 16 ranks without srq: $unshared"
    [ "$many" = "$few" ]
    [ "$unshared" -gt "$few" ]
}
