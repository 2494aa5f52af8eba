# weir export, for Perfetto.
# shellcheck disable=SC2016 # The variables in single quotes are jq's.
load ../support/launch
load ../support/export

@test "every message is a flow, every balance a counter, and every state and handler a slice" {
    perfetto "$WEIRTEST_SOURCE/traces/tour-softroce.wtz"
    holds 'map(.rank // empty) | unique == [0, 1, 2]'
    holds 'map(select(.type == "counter") | [.rank, .t, (.track[2] | sub(" .*"; "")), .counter_value]) ==
           (kind("credit") | map([.rank, .t, .ledger, .value]))'
    holds 'map(select(.categories == "state") | [.rank, .seq, .name]) ==
           (kind("state") | map(select(.from != .to) | [.rank, .seq, .to]))'
    holds 'count(.track[1] == "handlers") | . > 0 and . == 2 * (kind("enter") | length)'
    # A flow joins a post to the arrival of the same message.
    holds '(map(select(.flow_ids) | {key: "\(.flow_ids)", value: "\(.rank) \(.seq)"}) | from_entries) as $tails |
           (kind("post") | map({key: "\(.rank) \(.seq)", value: [.rank, .peer, .lane, .epoch, .number]}) |
            from_entries) as $posts |
           map(select(.terminating_flow_ids and .categories != "handshake") | $posts[$tails["\(.terminating_flow_ids)"]]) ==
           (kind("arrive") | map([.peer, .rank, .lane, .epoch, .number]))'
    holds 'map(select(.track[1] == "messages").categories) | unique | length == 7'
    holds '.[-2] | .name == "ok" and .track == ["verdict on the whole run"]'
}

@test "a hang is a stall left open, under the verdict and its evidence" {
    weir run credit-withheld
    perfetto run.trace
    weir doctor run.trace --json >verdict.json || [ $? = 1 ]
    holds 'map(select(.track[1] == "stalls" and .rank == 0)) | last |
           .type == "slice_begin" and .name == "high lane to rank 1: no credits"'
    holds "map(select(.track[1] == \"evidence\") | {rank, seq, says: .name}) |
           length > 0 and . == $(jq '.evidence | map({rank, seq, says})' verdict.json)"
    holds ".[-2] | .name == \"deadlock: credit-withheld\" and .detail == $(jq .summary verdict.json)"
}

@test "a window opens on how things stood, and has only its ranks" {
    weir run flood --fault "drop rate=0.02" --set ack_timeout=10us
    local from to
    from=$(($(time_of 'map(select(.kind == "post"))[20]') + 1))
    to=$(time_of 'map(select(.kind == "post"))[100]')
    perfetto run.trace --rank 1 --from "${from}ns" --to "${to}ns"
    holds ".[:-2] | all(.rank == 1 and .t >= $from and .t <= $to)"
    holds "any(.t == $from and .name == \"connected\")"
    holds "$from"' as $from | map(select(.track[2] == "peer-credits · rank 0, high lane"))[0].counter_value ==
           (kind("credit") | map(select(.rank == 1 and .ledger == "peer-credits" and .lane == "high" and .t < $from)) | last.value)'
    perfetto run.trace
    holds 'any(.track[1] == "faults and errors" and (.name | startswith("a packet was lost")))'
}
