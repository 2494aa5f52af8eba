# The main job, through the command: run, dump, doctor and replay.
load ../support/launch
load ../support/flood

traces=$WEIRTEST_SOURCE/traces

@test "the flood shows QP set-up, credit messages and ring writes" {
    run -0 weir run flood
    shows_the_protocol run.trace
}

@test "so does the one recorded on Soft-RoCE" {
    shows_the_protocol "$traces/flood-softroce.wtz"
    weir dump --kind note "$traces/flood-softroce.wtz" | grep "using rxe"
}

@test "in the JSON, values follow from deltas and states from states" {
    run -0 weir run tour --seed 5 --fault "drop rate=0.01" --fault "oob-loss rate=0.2"
    weir dump --json run.trace | jq -es '
        (map(select(.kind == "credit")) | group_by([.rank, .ledger, .id, .peer, .lane])) as $ledgers |
        (map(select(.kind == "state")) | group_by([.rank, .machine, .id])) as $machines |
        ($ledgers | length) > 50 and ($machines | length) > 10 and
        all($ledgers[]; [foreach .[].delta as $delta (0; . + $delta)] == map(.value)) and
        all($machines[]; (map(.to) | .[:-1]) == (map(.from) | .[1:]))'
}

@test "a changed credit rule diverges, and the record is named" {
    run -1 weir-mutant replay --json "$traces/trickle-softroce.wtz"
    gives '.result == "diverged" and (.difference.recorded | test("^post .*type=credit"))'
    read -r rank seq < <(jq -r '.difference | "\(.rank) \(.seq)"' <<<"$output")
    weir dump --json --rank "$rank" "$traces/trickle-softroce.wtz" |
        jq -es --argjson seq "$seq" 'any(.seq == $seq and .kind == "post" and .type == "credit")'
    run -1 weir-mutant replay "$traces/trickle-softroce.wtz"
    says "diverged at rank $rank #$seq"
}

@test "replay names the field that differs" {
    run -0 weir run flood
    sed -i 's/^signal_every=5$/signal_every=3/' run.trace/sim.wtr
    run -1 weir replay run.trace
    says "in signalled"
}

@test "what cannot be replayed is refused with the reason" {
    run -0 weir run flood --set trace=flight --set trace_tail=4k
    run -2 weir replay run.trace
    says "record with trace=full"
    run -0 weir run flood
    run -0 weir pack run.trace --blind -o blind.wtz
    run -2 weir replay blind.wtz
    says "--blind"
    printf '\x63' | dd of=run.trace/sim.wtr bs=1 seek=12 conv=notrunc status=none
    run -2 weir replay run.trace
    says "protocol revision 99"
    run -0 weir doctor run.trace
    run -2 weir doctor no-such.trace
    run -2 weir replay no-such.trace
}

@test "a trace that hit its limit is diagnosed, and replays as far as it is whole" {
    scenario "ranks 2" "set trace_limit=300k trace_tail=4k" "rank all:" "repeat 2000" "irecv prev 64" \
        "isend next 64" "end" "wait" "send next 1MiB" "expect deadlock application-wait"
    run -0 weir run s.weir
    says "it has reached trace_limit"
    run -0 weir replay run.trace
    says "stop short"
}

@test "a limit on file sizes does not harm the run" {
    scenario "ranks 2" "rank all:" "repeat 2000" "irecv prev 64" "isend next 64" "end"
    run -0 bash -c 'ulimit -f 3000 && weir run s.weir'
    says "the limit on file sizes"
}

@test "the doctor's JSON has the cycle in words, and evidence that exists" {
    run -0 weir run head-to-head -o "my run"
    run -1 weir doctor "my run"
    says "deadlock: application-wait"
    says "'my run'"
    run -1 weir doctor --json "my run"
    gives '.verdict == "deadlock" and .cause == "application-wait" and .ranks == [0, 1]'
    gives '.summary | test("Rank 0 waits for rank 1 to receive, and rank 1 waits for rank 0")'
    weir dump --json "my run" | jq -es --argjson verdict "$output" '. as $records |
        all($verdict.evidence[]; . as $e | any($records[]; .rank == $e.rank and .seq == $e.seq and .kind == "park"))'
}

has_grown() {
    (($(stat -c %s "$1" 2>/dev/null || echo 0) > 2500000))
}

# killed_in_mid_run FILE OPTION...
killed_in_mid_run() {
    scenario "ranks 2" "rank all:" "repeat 1000000" "irecv prev 64" "send next 64" "wait" "end"
    weir run s.weir "${@:2}" 3>&- &
    eventually has_grown "run.trace/$1"
    kill -KILL $!
    wait $! || true
    eventually flock --nonblock run.trace/"$1" true
    [[ ! -e run.trace/rank-1.wtr ]] || eventually flock --nonblock run.trace/rank-1.wtr true

    run -1 weir doctor --json run.trace
    gives '.verdict == "unknown" or .cause == "peer-gone"'
    local rank last
    rank=$(gives '.ranks[0]')
    last=$(weir dump --rank "$rank" run.trace | awk 'NR > 1 && $3 != NR - 1 { exit 1 } END { print $3 }')
    gives "any(.evidence[]; .rank == $rank and .seq == $last)"
    run -0 weir replay run.trace
}

@test "after SIGKILL the doctor reads a simulation up to its last record" {
    killed_in_mid_run sim.wtr
}

@test "and real processes likewise" {
    killed_in_mid_run rank-0.wtr --nic ofi
}

@test "the check on includes can fail" {
    mkdir -p src/base sim tools
    echo '#include "trace/trace.h"' >src/base/upward.c
    run -1 "$WEIRTEST_SOURCE/ci/layers" .
    says "that is upward"
}

@test "a trace that is cut anywhere replays as far as it goes" {
    run -0 weir run tour
    mkdir cut
    local size
    size=$(stat -c %s run.trace/sim.wtr)
    for ((slots = 0; slots < 60; slots++)); do
        head -c $((size - 64 * (1000 + slots))) run.trace/sim.wtr >cut/sim.wtr
        run -0 weir replay cut
    done
}

is_polling() {
    weir dump --rank 1 --kind program run.trace 2>/dev/null | grep -q polling
}

@test "a rank that freezes while it polls does not keep the run alive" {
    scenario "ranks 2" "rank all: barrier" "rank 0:" "poll 2s" "send 1 1MiB" "rank 1:" "poll 3s" "recv 0 1MiB" \
        "expect stalled no-progress"
    weir run s.weir --nic ofi --stall 500ms >said 2>&1 3>&- &
    eventually is_polling
    kill -STOP "$(pgrep -P $! | sort -n | tail -n 1)"
    wait $!
    grep "Rank 1 has work waiting" said
}

@test "help takes a command's name" {
    run -0 weir help replay
    says "weir replay"
}

# took FILTER: some state record of run.trace passes this jq test.
took() {
    weir dump --json --kind state run.trace | jq -es "any($1)"
}

@test "a rank with a stray port is redirected, and connect waits for the connection" {
    scenario "ranks 2" "fault stray-port" "rank 0: connect 1"
    run -0 weir run s.weir
    took '.on == "redirect"'
}

@test "connect tries again after a QP that never reached RTS" {
    scenario "ranks 2" "fault rts-error nth=1" "rank 0:" "send 1 8" "connect 1" "expect failed"
    run -0 weir run s.weir
    says "did not reach RTS"
    took '.from == "RTR" and .to == "RESET"'
    took '.on == "reconnect"'
}
