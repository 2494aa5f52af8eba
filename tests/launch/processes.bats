# weir run with a process for each rank. libfabric's TCP provider needs no device.
load ../support/launch

endless() {
    scenario "ranks 2" "set trace=flight" "rank all:" "repeat 1000000000" "irecv prev 64" \
        "isend next 64" "wait" "end"
    weir run s.weir --nic ofi >log 2>&1 3>&- &
    echo $! >parent
    eventually is_under_way
    read -rd "" -a ranks < <(ps -o pid= --ppid "$(<parent)") || true
    [ "${#ranks[@]}" = 2 ]
}

is_under_way() {
    weir dump run.trace 2>&1 | grep -q arrive
}

have_ended() {
    ! ps -o stat= -p "${ranks[0]},${ranks[1]}" | grep -qv Z
}

teardown() {
    for job in $(jobs -pr); do
        kill "$job"
    done
}

@test "a healthy run is counted across processes" {
    run -0 --separate-stderr weir run all-to-all --nic ofi --json
    gives '.verdict == "ok" and .messages == 120 and .bytes == 3947520'
    scenario "ranks 2" "rank all:" "put next 100k" "get next 1k" "atomic next" "barrier"
    run -0 weir run s.weir --nic ofi --set trace=off
}

@test "a hung run is ended with its verdict" {
    run -0 weir run head-to-head --nic ofi --stall 300ms
    says "deadlock: application-wait"
    run -0 weir run credit-withheld --nic ofi --stall 300ms
    run -1 weir doctor run.trace
    says "deadlock: credit-withheld"
}

@test "computing and polling are not hangs" {
    scenario "ranks 2" "rank 0:" "compute 600ms" "poll 600ms" "send 1 8" "rank 1: recv 0 8"
    run -0 weir run s.weir --nic ofi --stall 200ms
}

@test "a rank that cannot start says so once" {
    run -2 weir run ring --nic ofi --set provider=none
    [ "$(grep -c none <<<"$output")" = 1 ]
}

@test "a rank that cannot pin its memory gives exit status 3" {
    run -3 weir run flood --nic ofi --set pin_limit=4k --stall 300ms
    says "pin_limit"
}

@test "the others outlive a rank that is killed" {
    scenario "ranks 3" "fault kill rank=2 at=1s" "rank all: barrier" "rank 2: poll 5s" \
        "rank 0:" "send 2 1MiB" "send 1 8" "rank 1: recv 0 8"
    run -1 weir run s.weir --nic ofi
    says "rank 2 died"
    says "peer-gone"
    says "1 message, 8 B"
}

@test "an interrupt leaves a trace and no process" {
    endless
    kill -INT "$(<parent)"
    wait "$(<parent)" || status=$?
    [ "$status" = 130 ]
    have_ended
    grep -q "interrupted; the trace so far is in run.trace" log
    is_under_way
}

@test "the ranks die with their parent" {
    TMPDIR=$PWD endless
    kill -KILL "$(<parent)"
    eventually have_ended
}

@test "started as ranks, the processes share one trace and rank 0 gives the verdict" {
    mkdir -m 700 job
    export WEIR_JOB=$PWD/job WEIR_RANKS=2
    WEIR_RANK=1 weir run flood --nic ofi --json >other 3>&- &
    echo $! >parent
    WEIR_RANK=0 run -0 --separate-stderr weir run flood --nic ofi --json
    gives '.verdict == "ok" and .messages == 200 and .bytes == 12800'
    wait "$(<parent)"
    [ ! -s other ]
    WEIR_RANK=0 run -2 weir run ring
    says "needs 4 ranks, but 2 were started"
    WEIR_RANK=0 run -2 weir run flood --nic sim
}

@test "the examples run" {
    run -0 ping_pong --nic ofi
    says "came back 101 times"
    run -0 credit_stall --nic ofi
    says "message 12 left"
}
