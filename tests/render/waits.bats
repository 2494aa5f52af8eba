# weir draw waits.
load ../support/launch

# drawn RUN-ARGUMENT...: leaves the DOT in $output.
drawn() {
    weir run "$@" >run.log || [ $? = 1 ]
    weir draw waits run.trace -o waits.dot
    run -0 cat waits.dot
}

# marked FROM TO LABEL: that arrow is drawn, and thick.
marked() {
    grep -E "^ +$1 -> $2 .*penwidth.*$3" waits.dot
}

@test "a cycle is marked under its verdict, in every format" {
    drawn head-to-head
    says "<b>deadlock: application-wait</b>"
    says "send of 1 MiB to rank 1 (tag 0)"
    marked r0 r1 "a receive"
    marked r1 r0 "a receive"
    run -1 grep culprit waits.dot
    for format in svg png pdf; do weir draw waits run.trace -o "waits.$format"; done
    grep -q "deadlock: application&#45;wait" waits.svg
    head -c 4 waits.png | grep -qa PNG
    head -c 4 waits.pdf | grep -qa PDF
}

@test "a large cycle is folded, unless ranks are chosen" {
    scenario "ranks 24" "set credits=1 ring_slots=0" "rank all:" "recv prev 8" "send next 8"
    drawn s.weir
    says "<b>19 other ranks</b>"
    says "19 in the cycle"
    marked others r0 "a send"
    weir draw waits run.trace --rank 7-8 -o waits.dot
    marked r8 r7 "a send"
    marked r7 others "a send"
    run -1 grep 'r0' waits.dot
}

@test "the culprit is marked, with the waits that it causes" {
    scenario "ranks 12" "set credits=1 credit_window=4 unsafe=on ring_slots=0" \
        "rank 1-11:" "isend 0 8" "isend 0 8" "rank 0:" "irecv others 8" "irecv others 8"
    drawn s.weir
    says "rank 0: the culprit"
    says "and waits for 9 more ranks"
    marked r1 r0 "a credit"
    grep 'r0 -> r1' waits.dot | grep -qv penwidth
}

@test "room, a finished peer and any rank are named" {
    scenario "ranks 2" "set overflow_bytes=0" "rank 0:" "send 1 8" "send 1 8 tag=1" "rank 1: recv 0 8 tag=1"
    drawn s.weir
    marked r0 r1 room
    scenario "ranks 3" "rank 0: recv 1 8" "rank 2: recv any 8"
    drawn s.weir
    says "rank 1: the culprit</b><br/>finished"
    marked r0 r1 "a send"
    says "r2 -> any"
}

@test "a run that ended well has no arrows, but had some on the way" {
    drawn ping-pong
    says "<b>ok</b>"
    run -1 grep -e '->' waits.dot
    weir draw waits run.trace --from 1us --to 5us -o waits.dot
    run -0 cat waits.dot
    says "Who waits for whom at 5 us"
    grep 'r0 -> r1.*a connection' waits.dot
    run -1 grep penwidth waits.dot
    weir draw waits run.trace --to 100s -o waits.dot
    grep '<b>ok</b>' waits.dot
    run -2 weir draw waits -o waits.dot
}
