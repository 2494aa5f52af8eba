# weir explore --exhaustive, and the schedules that it writes.
load ../support/launch
load ../support/exhaustive

@test "it says that it finished, and within which bounds" {
    scenario "ranks 2" "rank 0: send 1 8" "rank 1: recv 0 8"
    run -0 weir explore s.weir --exhaustive --calm-exit --lose 1
    says "Finished: every schedule within the bounds"
    says "Bounds: --lose 1 --repeat 0 --fail-posts 0 --early-timers 0 --calm-exit"
    finishes s --calm-exit --repeat 1 --early-timers 1 --batch 1
    gives '.bounds | .repeat == 1 and .early_timers == 1 and .batch == 1 and .calm_exit'
}

@test "it says that it did not finish" {
    search 0 crossing --max-states 50
    gives '.finished == false and .stopped_by == "max-states" and .states == 50'
    scenario "ranks 2" "rank 0: send 1 8" "rank 1: recv 0 8"
    run -0 weir explore s.weir --exhaustive --max-states 50 --no-hash
    says "Not finished"
    says "(50 with repeats)"
}

@test "flaws are found, and weir run reproduces them" {
    finds '.cause == "peer-gone"' close-against-send --flaw close-without-drain
    finds '.ending == "imbalance" and .cause == "credit-leaked"' two-credits \
        --flaw no-refund --fail-posts 1
    grep -qE '^schedule fail-posts=1 post@[0-9]+=1$' findings/no-refund.weir
    finds '.ending == "error"' two-credits --flaw no-reserve
    finds '.ending == "error"' two-credits --flaw window-too-wide
}

@test "a hang gets the doctor's verdict" {
    scenario "ranks 2" "set credits=2" "rank 0:" "repeat 3" "send 1 8" "end" \
        "rank 1:" "repeat 3" "recv 0 8" "end"
    finds '.ending == "hang" and .cause == "credit-withheld"' s --flaw window-too-wide
    scenario "ranks 2" "rank all:" "send next 8k" "recv prev 8k"
    finds '.ending == "hang" and .cause == "application-wait"' s
    run -1 weir explore s.weir --exhaustive
    says "weir run findings/"
    says "1 hang"
}

@test "the board is strict about CQs and receives" {
    scenario "ranks 2" "set unsafe=on cq_size=1" "rank all:" "repeat 3" "isend next 8" \
        "irecv prev 8" "end"
    finds '.cause == "cq-overrun"' s
    scenario "ranks 2" "set unsafe=on srq=on srq_buffers=1 srq_budget=2 srq_share=2 rnr_retry=0" \
        "rank 0:" "isend 1 8" "isend 1 8" "rank 1:" "recv 0 8" "recv 0 8"
    finds '.cause == "receiver-not-ready"' s
}

@test "a timeout that the user has made short excuses an error" {
    finishes one-message --calm-exit --lose 1 --set connect_timeout=60ms --set resend_interval=1s
    gives '.end_states.excused > 0'
}

@test "rings, shared queues, rendezvous and one-sided steps run on the board" {
    for settings in "ring_threshold=1 ring_slots=2" "srq=on srq_buffers=4" "overflow_bytes=0"; do
        scenario "ranks 3" "set credits=2 eager_limit=64 $settings" "schedule" "rank all:" \
            "repeat 3" "isend next 8" "recv prev 8" "end" "irecv prev 200" "send next 200" \
            "put next 8" "get next 8" "atomic next" "compute 1us" "poll 1us" "close next"
        run -0 weir run s.weir
        run -0 weir replay run.trace
        search 0 s --max-states 300
        gives '.findings == [] and .end_states.ok > 0'
    done
}

@test "a schedule that no longer fits is said not to" {
    scenario "ranks 2" "schedule fate@0=1" "rank all: barrier"
    run -0 weir run s.weir
    says "did not fit"
}

@test "bad schedules are refused with their place" {
    refused() {
        scenario "ranks 2" "schedule $1"
        run -2 weir run s.weir
        says "$2"
    }
    refused "lose=1 mvoe@1=1" "s.weir:2:17: no choice 'mvoe'; did you mean 'move'?"
    refused "lose" "expected a word such as"
    refused "lose=17" "above the limit"
    refused "move@x=1" "s.weir:2:10"
    refused "move@2=1 move@1=1" "out of order"
    scenario "ranks 2" "schedule"
    run -2 weir run s.weir --nic verbs
    says "needs the simulator"
}

@test "bad options are refused" {
    search 2 crossing --lose many
    search 2 crossing --max-states many
    search 2 crossing --runs 5
    search 2 crossing --fault "drop rate=0.1"
    scenario "ranks 17"
    search 2 s
    run -2 weir explore s.weir --lose 1
    says "need --exhaustive"
}
