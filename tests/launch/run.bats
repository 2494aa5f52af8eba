# weir run on the simulator.
load ../support/launch

@test "every bundled scenario does what it expects" {
    for file in "$WEIRTEST_SOURCE"/tools/scenario/bundled/*.weir; do
        run -0 weir run "$(basename "$file" .weir)"
    done
    run -0 weir run head-to-head
    says "deadlock: application-wait"
    says "As expected"
}

@test "the JSON has the verdict, the totals and the seed" {
    run -0 weir run flood --seed 9 --json
    gives '.verdict == "ok" and .messages == 200 and .bytes == 12800 and .seed == 9'
    gives '.time_ns > 0 and .as_expected and .trace == "run.trace"'
}

@test "an unmet expectation is a finding" {
    run -1 weir run credit-withheld --set credit_window=4
    says "should have been 'deadlock credit-withheld'"
    scenario "ranks 2" "rank 0: recv 1 8" "expect deadlock credit-leaked"
    run -1 weir run s.weir
    scenario "ranks 2" "rank 0: recv 1 8" "expect deadlock"
    run -0 weir run s.weir
}

@test "one seed gives one trace" {
    scenario "ranks 3" "seed 5" "rank all:" "irecv others 8k" "isend others 8k"
    weir run s.weir -o a
    weir run s.weir -o b --seed 5
    weir run s.weir -o c --seed 6
    cmp a/sim.wtr b/sim.wtr
    run -1 cmp <(weir dump a) <(weir dump c)
}

@test "the environment yields to the scenario, and the scenario to --set" {
    export WEIR_TRACE_DIR=environment
    scenario "ranks 1"
    weir run s.weir
    scenario "ranks 1" "set trace_dir=scenario"
    weir run s.weir
    weir run s.weir --set trace_dir=option
    weir run s.weir --set trace_dir=unused -o auto
    [ "$(echo */)" = "auto/ environment/ option/ scenario/" ]
}

@test "without a trace the verdict is ok or unknown" {
    run -0 weir run flood --set trace=off
    says "200 messages"
    run -1 weir run head-to-head --set trace=off --json
    gives '.verdict == "unknown" and .ranks == [0, 1] and .trace == null'
    [ ! -e run.trace ]
}

@test "a fault that never fires is reported" {
    run -0 --separate-stderr weir run flood --fault "drop rate=0.05" --fault kill,at=100s --json
    gives '.messages == 200 and (.unfired_faults | length == 1 and (.[0] | startswith("kill")))'
    run -0 weir run flood --fault kill,at=100s
    says "never fired"
}

@test "a killed rank ends the job, even when it was the last at work" {
    scenario "ranks 2" "fault kill rank=1 at=1ms" "rank all: barrier" "rank 1: poll 5ms"
    run -1 weir run s.weir
    says "peer-gone"
}

@test "a flaw is switched on by name" {
    run -1 weir run flood --flaw no-refund --fault "post-error rate=0.2"
    says "credit-leaked"
}

@test "too little locked memory is the machine's limit" {
    run -3 weir run flood --set pin_limit=4k
    says "pin"
}

@test "bad usage leaves the last trace alone" {
    weir run flood
    cp run.trace/sim.wtr before
    scenario "ranks 300"
    for options in "--nic ib" "--seed x" "--set credit=1" "--set credit_window=9" "--flaw x" \
        "--fault x" "--fault kill,rank=2" "--stall 0" "--stall 5" "--nic ofi --fault drop" \
        "--wrong" "extra" "-o s.weir"; do
        read -ra words <<<"$options"
        run -2 weir run flood "${words[@]}"
    done
    run -2 weir run s.weir --nic ofi
    says "the limit is 256"
    run -2 weir run flod
    says "all-to-all, credit-withheld, flood"
    WEIR_CREDITS=many run -2 weir run flood
    run -3 weir run flood --nic verbs --set device=none
    cmp before run.trace/sim.wtr
}

@test "the examples run" {
    run -0 ping_pong
    says "came back 101 times"
    run -0 credit_stall
    says "message  4 left after   0."
    says "message  5 left after 2"
    says "message 12 left"
    run -1 credit_stall --set credit_window=8 --set unsafe=on
    says "deadlock: credit-withheld"
    run -2 ping_pong extra
    run -2 ping_pong --set credits=0
}
