#!/usr/bin/env bats
# What a maintainer's CI gets for a buggy program, as a user who is not root.
# The doctor's own tests have many more mistakes, and the wording.
load common

# blames STORY CAUSE: for a program that goes on polling, and for one that makes no more calls.
blames() {
    local ending jobs=()
    exec_stage bin/verbs-mistakes
    for ending in spin pause; do
        weir_exec --json --stall 600ms --expect "$2" -- verbs-mistakes "$1" $ending \
            >"$BATS_TEST_TMPDIR/$ending.json" 3>&- &
        jobs+=($!)
    done
    wait "${jobs[0]}"
    wait "${jobs[1]}"
    jq -es --arg cause "$2" 'length == 2 and all(.cause == $cause and .qps[0].number > 0 and
        .processes[0].program == "verbs-mistakes" and .processes[0].pid > 0)' "$BATS_TEST_TMPDIR"/*.json
}

@test "receiver-not-ready" { blames rnr receiver-not-ready; }
@test "unsignalled" { blames never-signals unsignalled; }
@test "cq-overrun" { blames send-cq-overrun cq-overrun; }
@test "not-connected" { blames peer-in-init not-connected; }
@test "peer-gone" { blames peer-killed peer-gone; }

# The server's main thread alone is let go, to write its address, so its device is sure to be stopped
# when the client sends. The pause outlasts --stall and the client's retries, which add up to 0.54 s.
@test "a peer at a breakpoint is not called dead, and goes on afterwards" {
    local port
    port=$(free_port)
    local command=(ibv_rc_pingpong -e -n 20 -p "$port")
    run -0 weir_exec --fabric "test-$SRANDOM" --stall 600ms --expect ok -- pair "$port" \
        gdb -batch -readnever -return-child-result -ex 'set debuginfod enabled off' \
        -ex 'set breakpoint pending on' -ex 'tbreak accept' -ex run -ex 'tbreak write' -ex continue \
        -ex 'set scheduler-locking on' -ex finish -ex 'shell sleep 1.5' \
        -ex 'set scheduler-locking off' -ex continue --args "${command[@]}" -- "${command[@]}" 127.0.0.1
    [[ $output == *"hit Temporary breakpoint 2"* && $(grep -c '^20 iters in' <<<"$output") == 2 ]]
}
