# Every fault that a real NIC can inject, through weir run on libfabric's TCP provider.
load ../support/launch

# fired KIND: the trace has a record of it.
fired() {
    weir dump run.trace --kind fault --json | jq -se --arg kind "$1" 'any(.text | startswith($kind))'
}

@test "the faults that can be survived lose no message" {
    for fault in "post-error rate=0.2" "no-buffer rate=0.2" "oob-loss nth=1" "oob-repeat by=1us" \
        "slow rate=0.1 rank=1"; do
        run -0 --separate-stderr weir run all-to-all --nic ofi --fault "$fault" --json
        gives '.verdict == "ok" and .messages == 120 and .unfired_faults == []'
        fired "${fault%% *}"
        run -0 weir replay run.trace
    done
}

@test "a connection whose buffers cannot be registered fails by name" {
    run -1 --separate-stderr weir run flood --nic ofi --fault "registration-error nth=1" --json
    gives '.verdict == "failed" and (.summary | contains("could not be pinned"))'
    fired registration-error
    run -0 weir replay run.trace
}

@test "two ranks carry on after the third is killed" {
    scenario "ranks 3" "fault kill rank=2 nth=200" "expect failed peer-gone" "rank all: barrier" \
        "rank 2:" "repeat 1000" "recv 0 0" "end" \
        "rank 0:" "repeat 1000" "send 2 0" "end" "send 2 1MiB" \
        "rank 0:" "repeat 50" "send 1 100" "recv 1 100" "end" \
        "rank 1:" "repeat 50" "recv 0 100" "send 0 100" "end"
    run -0 --separate-stderr weir run s.weir --nic ofi --json
    gives '.verdict == "failed" and .cause == "peer-gone" and .bytes == 10000'
    fired kill
    run -0 weir replay run.trace
}

@test "a fault that never fires is reported, and one that fired in a child is not" {
    run -0 --separate-stderr weir run flood --nic ofi --json --fault "post-error nth=1000000" \
        --fault "no-buffer nth=3 rank=1" --fault "kill at=1000s"
    gives '.unfired_faults == ["post-error nth=1000000", "kill at=1000s"]'
    # shellcheck disable=SC2154 # bats sets it.
    [[ $stderr == *"the fault 'kill at=1000s' never fired"* ]]
}

@test "what the back end cannot do is refused before the old trace goes" {
    weir run flood
    cp run.trace/sim.wtr before
    for refused in --set=provider=none --set=interface=none \
        --fault={drop,delay,link-down,relaxed-ordering,qp-error}; do
        run -2 weir run flood --nic ofi "$refused"
        says "${refused##*=}"
        cmp before run.trace/sim.wtr
    done
}
