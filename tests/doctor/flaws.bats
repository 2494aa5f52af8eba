# Every flaw in the table has a scenario, whose cause the doctor finds without being told the flaw.
load ../support/launch

traces=$WEIRTEST_SOURCE/traces

# for_each_flaw CHECK: sets $flaw, $file and $expected for each call.
for_each_flaw() {
    local flaws
    flaws=$(weir info --json | jq -er '.flaws[].name')
    for flaw in $flaws; do
        echo "flaw $flaw"
        file=$traces/$flaw.weir
        expected=$(sed -n 's/^expect //p' "$file")
        "$1"
    done
}

# diagnosed TRACE VERDICT
diagnosed() {
    run -1 --separate-stderr weir doctor --json "$1"
    [ "$(jq -r '"\(.verdict) \(.cause)"' <<<"$output")" = "$2" ]
}

is_kept() {
    grep -qx "flaw $flaw" "$file"
    grep -q "^$flaw .*${expected/ /:} " "$traces/list"
    [ -f "$traces/$flaw.wtz" ]
    grep -qF "(#$flaw) | \`$expected\`" "$WEIRTEST_SOURCE/docs/flaws.md"
}

@test "each flaw has a scenario, a recorded run and an entry in the manual" {
    for_each_flaw is_kept
}

is_found_blind() {
    weir run "$file"
    weir pack run.trace --blind -o blind.wtz
    diagnosed blind.wtz "$expected"
    weir dump blind.wtz >records
    run -1 grep -F "$flaw" records
}

@test "each flaw gets its cause, also from a blind pack" {
    for_each_flaw is_found_blind
}

is_found_in_flight() {
    weir run "$file" --set trace=flight --set trace_tail=4k
}

@test "each flaw gets its cause from a flight trace of 64 records" {
    for_each_flaw is_found_in_flight
}

passes_without() {
    grep -v '^flaw \|^expect ' "$file" >s.weir
    if grep -q '^fault kill' s.weir; then
        echo "expect failed peer-gone" >>s.weir
        weir run s.weir
        [ "$(weir dump --json --kind program run.trace | grep -c '"finished"')" = 2 ]
    else
        weir run s.weir
    fi
}

@test "each scenario passes without its flaw" {
    for_each_flaw passes_without
}

# blames FLAW RANK WORDS
blames() {
    run -1 weir doctor --json "$traces/$1.wtz"
    gives ".ranks[0] == $2"
    says "$3"
}

@test "the report names the culprit and the record where it went wrong" {
    blames gate-stuck 1 "Its credit message failed to post here"
    blames setup-error-ignored 1 "on the high lane failed to connect here"
    blames events-dropped 1 "It has had 1 event slot free, of 1"
    blames dead-peer-keeps-budget 0 "its connection to rank 2 ended, and kept what it held"
    blames cq-too-small 0 "sized for 7 completions here, but its 2 QPs can make 14"
    blames crossing-connects 0 "Rank 1 was by then connected, in epoch 1"
    blames close-without-drain 0 "2 messages that rank 0 had posted on the high lane never reached"
    blames no-reserve 1 "pending at rank 0, to or from rank 1: 2 queued on its lanes"
    says "pending at rank 1, to or from rank 0: 1 awaited by a receive"
}

@test "a hang keeps its cause when a timeout has ended it" {
    scenario "ranks 2" "set credits=1 ring_slots=0" "rank 0:" "send 1 8" "close 1" "rank 1: recv 0 8"
    run -1 weir run s.weir --flaw no-reserve
    says "failed: grant-blocked"
    says "A timeout ended the hang here"
    run -1 weir run s.weir --flaw srq-not-refilled --set srq=on --set srq_buffers=1 \
        --set close_timeout=5ms
    says "failed: receiver-not-ready"
    run -1 weir run s.weir --flaw no-reserve --set trace=flight --set trace_tail=4k
    says "the records that would show it are gone"
}

@test "flaws are diagnosed over libfabric's tcp provider" {
    for flaw in no-refund gate-stuck no-reserve last-send-unsignalled waiter-not-woken; do
        weir run "$traces/$flaw.weir" --nic ofi --set provider=tcp --stall 300ms
    done
}

@test "what one rank's file proves needs no other" {
    weir run "$traces/last-send-unsignalled.weir" --nic ofi --set provider=tcp --stall 300ms
    rm run.trace/rank-1.wtr
    diagnosed run.trace "stalled unsignalled"
}

@test "budget that a failed post kept is missed, even among other unfinished posts" {
    scenario "ranks 2" "set srq=on srq_share=1 signal_every=16 ring_threshold=1" \
        "fault post-error rank=0 nth=4" "rank 0:" "send 1 8" "poll 1ms" "send 1 8" "send 1 1k" \
        "rank 1:" "repeat 3" "recv 0 1k" "end"
    weir run s.weir
    run -1 weir run s.weir --flaw no-refund
    says "deadlock: credit-leaked"
    says "what it took was not put back"
}
