# weir explore, as a user sees it.
load ../support/launch

stream() {
    scenario "ranks 2" "$@" "rank 0:" "repeat 6" "isend 1 64" "end" "rank 1:" "repeat 6" "recv 0 64" "end"
}

@test "a search that finds nothing says what it reached, and leaves nothing behind" {
    mkdir tmp
    TMPDIR=$PWD/tmp run -0 weir explore reconnect --runs 20
    says "20 runs from seed 1, 0 findings."
    says "state-machine edges taken. Never taken:"
    says "outbox: paused -> flowing on failure"
    [ ! -e findings ]
    rmdir tmp
}

@test "a finding shrinks to one firing of one fault, and reproduces with weir run" {
    stream "fault post-error rate=0.3 until=1s" "fault slow rate=0.1"
    run -1 weir explore s.weir --flaw no-refund
    says "2 ranks and 1 message: weir run findings/no-refund.weir"
    [[ $(grep '^fault' findings/no-refund.weir) == "fault post-error nth="[0-9] ]]
    run -0 weir run findings/no-refund.weir
    says "credit-leaked"
}

@test "the number of jobs changes nothing" {
    stream
    for jobs in 1 5; do
        run -1 --separate-stderr weir explore s.weir --flaw gate-stuck -j $jobs --no-shrink --json
        jq 'del(.search_cpu_ns)' <<<"$output" >"$jobs.json"
    done
    gives '.runs > 1 and .findings[0].messages == 6'
    cmp 1.json 5.json
}

@test "--keep-going counts the runs that fail alike" {
    stream
    run -1 weir explore s.weir --flaw window-too-wide --runs 20 --keep-going --no-shrink
    says " more: a rank never finished."
    says "20 runs"
}

@test "what the user fixed stays, wherever it was said" {
    stream "set ring_slots=0"
    WEIR_MTU=512 run -1 weir explore s.weir --flaw gate-stuck --set credits=2 --no-shrink
    [ "$(grep -E '^set (credits|ring_slots|mtu)=' findings/gate-stuck.weir | xargs)" = \
        "set credits=2 set ring_slots=0 set mtu=512B" ]
}

@test "a file that is already there is kept" {
    mkdir findings
    echo mine >findings/head-to-head-application-wait.weir
    run -1 weir explore head-to-head
    run -1 weir explore head-to-head
    [ "$(<findings/head-to-head-application-wait.weir)" = mine ]
    [ "$(find findings -type f | wc -l)" = 2 ]
    run -0 weir run findings/head-to-head-application-wait-2.weir
}

@test "many ranks, long loops and barriers shrink too" {
    scenario "ranks 5" "set credits=1 ring_slots=0" "rank all:" "barrier" "repeat 280" \
        "irecv prev 64" "isend next 64" "wait" "end" "barrier"
    run -1 --separate-stderr weir explore s.weir --flaw window-too-wide --json
    gives '.findings[0] | .rank_count == 2 and .messages <= 4'
}

@test "errors that a fatal fault explains are not findings, and others are" {
    stream
    for fault in "kill rank=0 at=1ns" "qp-error nth=2" "connect-error rank=1"; do
        run -0 weir explore s.weir --fault "$fault" --runs 10
    done
    run -1 weir explore s.weir --fault "drop rate=1" --no-shrink
    says "an error that no fatal fault explains"
}

@test "a receive does not wait for a message that was lost before the connection came back" {
    scenario "ranks 2" "fault registration-error rank=0 nth=2" "choices rank@1=1 oob-delay@2=6" \
        "rank all:" "irecv prev 8" "isend next 8" "rank 0:" "close 1" "recv 1 8" "rank 1: send 0 8"
    run -0 --separate-stderr weir explore s.weir --runs 1 --json
    gives '.edges.missed | index("endpoint: failed -> connect-ack on request") == null'
}

@test "a run that does not end is a finding" {
    scenario "ranks 2" "rank all:" "repeat 1000000000" "irecv prev 8" "isend next 8" "wait" "end"
    run -1 weir explore s.weir --patience 50ms -j 1
    says "raise --patience"
    [ -e findings/s-endless.weir ]
}

@test "choices decide the schedule, whatever the seed" {
    time_with() {
        stream "choices $1"
        weir run s.weir --seed "$2" --json | jq -e .time_ns
    }
    [ "$(time_with none 1)" = "$(time_with none 2)" ]
    [ "$(time_with oob-delay@1=99 1)" -gt "$(time_with none 1)" ]
    for bad in "rank=1/is not KIND@N=ANSWER" "rnk@1=1/mean 'rank'" "rank@1=1 rank@1=2/twice"; do
        stream "choices ${bad%/*}"
        run -2 weir run s.weir
        says "${bad#*/}"
    done
}

@test "bad input is refused before the search" {
    touch file
    for bad in "--runs 0" "--jobs many" "--patience soon" "--nic verbs" "--flaw none" "-o file/x" \
        "--set credit_window=99" "--fault kill,rank=9"; do
        read -ra words <<<"$bad"
        run -2 weir explore generic "${words[@]}"
    done
    run -2 weir explore missing.weir
}

@test "an interrupted search still sums up" {
    weir explore reconnect --runs 1000000000 -j 1 >out 2>progress &
    eventually grep -q "of 1000000000 runs" progress || true
    kill -TERM $!
    wait $! || ended=$?
    [ "$ended" = 143 ]
    grep "a second" progress
    grep "0 findings" out
}
