# More real ranks than processors, and ranks that no parent of ours watches.
load ../support/launch

teardown() {
    for job in $(jobs -pr); do
        kill "$job"
    done
}

# as_two_ranks ARGUMENT...: rank 0's output and status, once both have ended.
as_two_ranks() {
    local status=0
    WEIR_JOB=$(mktemp -d "$PWD/job-XXXXXX")
    export WEIR_JOB WEIR_RANKS=2
    WEIR_RANK=1 timeout 120 weir run "$@" --nic ofi --stall 200ms --json 3>&- &
    WEIR_RANK=0 timeout 120 weir run "$@" --nic ofi --stall 200ms --json || status=$?
    wait $! && return $status
}

@test "16 ranks on one processor finish an all-to-all" {
    scenario "ranks 16" "rank all:" "repeat 20" "irecv others 64" "isend others 64" "wait" "end" \
        "irecv others 64k" "isend others 64k" "wait" "barrier"
    processor=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
    run -0 --separate-stderr taskset -c "$processor" weir run s.weir --nic ofi --json
    gives '.verdict == "ok" and .messages == 16 * 15 * 21'
}

@test "ranks that share a trace folder end their own hang, whichever has finished" {
    for stuck in "0: recv 1 8" "1: recv 0 8" "all: recv next 8"; do
        scenario "ranks 2" "rank all: barrier" "rank $stuck" "expect deadlock application-wait"
        run -0 --separate-stderr as_two_ranks s.weir
        gives '.as_expected'
        [ "$(echo run.trace/*)" = "run.trace/rank-0.wtr run.trace/rank-1.wtr" ]
        run -1 weir doctor run.trace
        says "deadlock: application-wait"
    done
}

@test "they do not take computing or polling for a hang" {
    scenario "ranks 2" "rank 1:" "compute 1s" "poll 1s" "send 0 8" "rank 0: recv 1 8"
    run -0 --separate-stderr as_two_ranks s.weir
    gives '.verdict == "ok" and .messages == 1'
}
