# weir run under mpirun, on two pretend hosts whose clocks differ by a second.
load ../support/launch

SECOND=1000000000
WALL_NS=48 # Where a trace file's header has its date.

setup_file() {
    command -v mpirun >/dev/null || {
        echo "these tests need mpirun, from openmpi-bin" >&2
        return 1
    }
    unshare --map-root-user --net --uts --pid --mount-proc --time --fork true || {
        echo "these tests need user, network, process and time namespaces" >&2
        return 1
    }
    # libpmix has no frame pointers, so only the slow unwinder reaches the suppressed function.
    export ASAN_OPTIONS=${ASAN_OPTIONS:-}:fast_unwind_on_malloc=0
    export LSAN_OPTIONS="${LSAN_OPTIONS:-}:suppressions='$WEIRTEST_SOURCE/tests/support/pmix.supp'"
}

teardown() {
    for job in $(jobs -pr); do
        kill "$job"
        wait "$job" || true
    done
}

on_two_hosts() {
    "$WEIRTEST_SOURCE/tests/support/two_hosts.sh" "$@" 3>&-
}

# word_at FILE OFFSET
word_at() {
    od -An -td8 -j "$2" -N8 "$1"
}

# A file's date less the time of its first record, which is when its own clock read zero. That
# record is in the log or, while the log is empty, in the stage. The header is in record/file.h.
clock_origin() {
    local stage_offset=216 log_offset=248 log_count=256 first
    first=$(word_at "$1" $(($(word_at "$1" $log_count) ? log_offset : stage_offset)))
    echo $(($(word_at "$1" $WALL_NS) - $(word_at "$1" $((first)))))
}

clocks_differ_by_a_second() {
    local ahead=$(($(clock_origin "$1/rank-0.wtr") - $(clock_origin "$1/rank-1.wtr")))
    echo "rank 1's clock is $ahead ns ahead"
    [ $(((ahead + SECOND / 2) / SECOND)) = 1 ]
}

# The hosts share their date, so that says how far apart the two first records really were.
skew_is_removed() {
    local apart=$(($(word_at "$1/rank-1.wtr" $WALL_NS) - $(word_at "$1/rank-0.wtr" $WALL_NS)))
    weir dump "$1" --kind note --json | jq -se --argjson apart $apart --argjson second $SECOND '
        map(select(.seq == 1)) | sort_by(.rank) | (.[1].t - .[0].t - $apart | fabs) < $second / 4'
}

# Every arrival follows its send, in order and in time, and the quickest each way is plausible.
is_merged_by_cause() {
    skew_is_removed "$1"
    weir dump "$1" --kind post,arrive --json >merged
    jq -se --argjson second $SECOND '
        to_entries | map(.value + {place: .key})
        | (map(select(.kind == "post" and (.path == "send" or .path == "ring")))
           | INDEX([.rank, .lane, .epoch, .number])) as $sends
        | map(select(.kind == "arrive") | $sends[[.peer, .lane, .epoch, .number] | tostring] as $send
              | {rank, took: (.t - $send.t), later: (.place > $send.place)})
        | all(.later and .took >= 0)
          and (group_by(.rank) | map(map(.took) | min) | length == 2 and all(. < $second / 2))
        ' merged
}

replays() {
    run -0 weir replay "$1" --json
    gives '.result == "same" and .ranks_replayed == 2 and .effects > 0'
}

@test "a scenario crosses the veth, and its traces merge and replay" {
    scenario "ranks 2" "rank all:" "repeat 100" "irecv prev 64" "isend next 64" "wait" "end" \
        "irecv prev 4MiB" "isend next 4MiB"
    run -0 --separate-stderr on_two_hosts weir run s.weir --nic ofi --json
    gives '.verdict == "ok" and .messages == 202 and .bytes == 8401408'
    jq -e '.[0].stats64 | .rx.bytes > 4194304 and .tx.bytes > 4194304' veth.json
    run -0 weir dump run.trace --kind note
    says "tcp provider at 10.0.0.1"
    says "tcp provider at 10.0.0.2"
    clocks_differ_by_a_second run.trace
    is_merged_by_cause run.trace
    run -0 weir doctor run.trace
    replays run.trace
}

@test "a deadlock ends with its verdict, and its traces merge and replay" {
    run -0 --separate-stderr on_two_hosts weir run head-to-head --nic ofi --stall 300ms --json
    gives '.verdict == "deadlock" and .cause == "application-wait" and .ranks == [0, 1]'
    [ "$(echo run.trace/*)" = "run.trace/rank-0.wtr run.trace/rank-1.wtr" ]
    clocks_differ_by_a_second run.trace
    is_merged_by_cause run.trace
    run -1 weir doctor run.trace
    says "deadlock: application-wait"
    replays run.trace
}

@test "a deadlock that was not expected fails the job" {
    scenario "ranks 2" "rank 0: send 1 8" "rank 1:" "recv 0 8" "recv 0 8"
    run -1 on_two_hosts weir run s.weir --nic ofi --stall 300ms
    says "deadlock: application-wait"
}

@test "hosts that share no folder leave files for the doctor" {
    # shellcheck disable=SC2016 # Each host expands it.
    run -0 on_two_hosts sh -c 'exec weir run flood --nic ofi -o "$(hostname).trace"'
    says "cannot see every rank's trace file"
    mkdir both
    cp near.trace/rank-0.wtr far.trace/rank-1.wtr both
    run -0 weir doctor both
    is_merged_by_cause both
}

copies_show_a_deadlock() {
    cp near.trace/rank-0.wtr far.trace/rank-1.wtr both &&
        weir doctor both | grep "deadlock: credit-withheld"
}

@test "without a shared folder, copies of a hung job's files give the verdict" {
    mkdir both
    # shellcheck disable=SC2016 # Each host expands it.
    "$WEIRTEST_SOURCE/tests/support/two_hosts.sh" \
        sh -c 'exec weir run credit-withheld --nic ofi -o "$(hostname).trace"' 3>&- &
    eventually copies_show_a_deadlock
}
