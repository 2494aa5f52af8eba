# The exhaustive searches that need an optimised build. docs/exhaustive.md has their state counts.
load ../support/launch
load ../support/exhaustive

@test "crossing connects, with one lost and one repeated message" {
    finishes crossing --lose 1 --repeat 1 --calm-exit
    gives '.end_states.ok == 4' # Neither, either or both were spent.
    finds '.cause == "not-connected"' crossing --lose 1 --repeat 1 --calm-exit \
        --flaw crossing-connects
}

@test "close against send" {
    finishes close-against-send
    finds '.cause == "peer-gone"' close-against-send --flaw close-without-drain
}

@test "two credits and two messages each way" {
    finishes two-credits --calm-exit --fail-posts 1
    finishes two-credits --calm-exit --set send_slots=1
    finds '.cause == "credit-leaked"' two-credits --calm-exit --fail-posts 1 --flaw no-refund
    for flaw in no-reserve window-too-wide; do
        finds '.verdict == "failed"' two-credits --calm-exit --flaw "$flaw"
    done
}

@test "searches with and without hashing agree on crossing connects" {
    finishes crossing --calm-exit
    hashed=$(jq -c '[.states, .end_states]' <<<"$output")
    finishes crossing --calm-exit --no-hash
    gives "[.states, .end_states] == $hashed and .visits > .states"
}
