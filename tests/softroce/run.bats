# weir run and the examples on Soft-RoCE.
load ../support/launch
load ../support/flood

@test "a flood is delivered, and the device is named once" {
    run -0 weir run flood --nic verbs
    says "200 messages"
    [ "$(grep -c "using rxe" <<<"$output")" = 1 ]
    shows_the_protocol run.trace
    run -0 weir replay run.trace
}

@test "every kind of step works" {
    scenario "ranks 3" "rank all:" "repeat 2" "irecv others 100k" "isend others 100k" \
        "put next 4k" "get prev 4k" "atomic others" "wait" "remap" "barrier" "close next" "end"
    run -0 weir run s.weir --nic verbs
    says "12 messages"
}

@test "hung runs are ended with their verdicts" {
    run -0 weir run credit-withheld --nic verbs
    says "deadlock: credit-withheld"
    run -0 weir run head-to-head --nic verbs
    says "deadlock: application-wait"
}

@test "the examples run" {
    run -0 ping_pong --nic verbs
    says "came back 101 times"
    run -0 credit_stall --nic verbs
    says "message 12 left"
    run -1 credit_stall --nic verbs --set credit_window=8 --set unsafe=on
    says "deadlock: credit-withheld"
}
