# weir replay --until.
load ../support/launch

@test "the state at the doctor's evidence shows the parked queue" {
    run -0 --separate-stderr weir run credit-withheld --json
    place=$(jq -r '.evidence[0] | "\(.rank):#\(.seq)"' <<<"$output")
    run -0 weir replay run.trace --until "$place"
    says "stopped at rank ${place/:/ } (park"
    says "parked_for=peer-credits"
    says "peer-credits value=0 issued=4"
    run -0 weir replay run.trace --until "$place" --json
    gives '.result == "stopped" and .exact and (.state.endpoints[0].lanes[0].queue | length) == 8'
}

@test "a note that is not the core's stops next to it, and long lists are cut in the text" {
    run -0 weir run flood
    seq=$(weir dump run.trace --rank 0 --kind program --json | jq -s '.[0].seq')
    run -0 weir replay run.trace --until "0:$seq"
    says "stopped next to rank 0 #$seq (program"
    says "priority_list (the first 8 of 100)"
    says "timer=handshake peer=1"
}

@test "a place that is not in the trace is refused" {
    weir run ping-pong
    for place in 1 :4 0:0 0:x -1:4 4294967296:1; do
        run -2 weir replay run.trace --until "$place"
        says "RANK:SEQ"
    done
    run -2 weir replay run.trace --until 2:1
    says "no records of rank 2"
    run -2 weir replay run.trace --until 0:999999
    says "only as far as #$(weir dump run.trace --rank 0 --json | jq -s '.[-1].seq')"
}

@test "a divergence on the way is reported instead" {
    weir run trickle
    run -1 weir-mutant replay run.trace --until 1:999999
    says "diverged at rank 1"
}
