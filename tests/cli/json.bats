# Scripts rely on these keys, so one may be added but none may go or be renamed.
load ../support/launch

# promises PATH KEY...: the object at that path in the output has each key.
promises() {
    [ "$(jq -c "\$ARGS.positional - ($1 | keys)" --args "${@:2}" <<<"$output")" = "[]" ]
}

# All keys of the output are lower-case words joined by underscores.
is_snake_case() {
    gives '[.. | objects | keys[] | select(test("^[a-z][a-z0-9_]*$") | not)] == []'
}

@test "run, doctor and exec share the verdict's keys" {
    verdict=(verdict cause ranks summary evidence delays processes qps)
    outcome=(time_ns seed expected as_expected unfired_faults trace)
    run -0 weir run --json credit-withheld
    promises . "${verdict[@]}" "${outcome[@]}" messages bytes
    is_snake_case
    run -1 weir doctor --json run.trace
    promises . "${verdict[@]}"
    promises '.evidence[0]' rank seq t says
    run -0 weir exec --json -- true
    promises . "${verdict[@]}" "${outcome[@]}" status stalled device_opened strayed
    is_snake_case
}

@test "several scenarios" {
    run -0 --separate-stderr weir run --json ping-pong ring
    promises '.scenarios[0]' scenario result message trace run
    promises .totals passed failed error skipped
    is_snake_case
}

@test "dump and replay" {
    weir run ping-pong
    run -0 weir dump --json --to 0ns --rank 0 --kind open run.trace
    promises . t rank seq kind peer
    run -0 weir replay --json run.trace
    promises . result ranks_replayed ranks_cut_short inputs effects difference
    is_snake_case
    run -0 weir replay --json --until 0:30 run.trace
    promises . result rank seq t kind exact state
    promises .state ledgers shared_queues timers endpoints priority_list overflow_list unexpected
}

@test "explore" {
    run -1 --separate-stderr weir explore --json --runs 1 --no-shrink credit-withheld
    promises . runs seed search_cpu_ns findings edges faults
    promises '.findings[0]' run count symptom verdict cause summary rank_count messages scenario
    promises .edges reached all missed
    is_snake_case
    run -0 --separate-stderr weir explore --json --exhaustive --max-states 20 ping-pong
    promises . finished stopped_by bounds hashed states visits runs most_moves end_states findings
    promises .bounds lose repeat fail_posts early_timers batch calm_exit max_states
    is_snake_case
}

@test "sweep" {
    run -0 --separate-stderr weir sweep --json --vary size=64 ping-pong
    promises . scenario varied points
    promises '.points[0]' values verdict cause summary as_expected trace time_ns messages bytes \
        latency_ns latency_p99_ns bandwidth_bytes_per_s messages_per_s stalls stalled_ns rnr \
        credit_messages ring_writes unexpected unexpected_memory_bytes receive_memory_bytes \
        pinned_memory_bytes
    is_snake_case
}

@test "info" {
    run -0 weir exec -- weir info --json
    promises . version nics pmix locked_memory_bytes devices settings flaws faults
    promises '.devices[0]' name error limits ports
    promises '.devices[0].ports[0]' port state link mtu_bytes lid max_message_bytes gids
    promises '.settings[0]' name help default derived values
    promises '.flaws[0]' name help
    promises '.faults[0]' name help sim_only
    is_snake_case
}
