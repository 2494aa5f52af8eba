# weir extract, and the way from a real hang to a regression test.
load ../support/launch

# extracted RUN-ARGUMENT...: records a run, whatever its verdict, and extracts it into x.weir.
extracted() {
    weir run "$@" >first.log || [ $? = 1 ]
    run -0 weir extract run.trace -o x.weir
}

# has TEXT: x.weir holds it, with ';' for line ends and no indentation.
has() {
    [[ "$(sed 's/^ *//' x.weir | paste -sd';');" == *"$1"* ]] || ! cat x.weir
}

@test "a scenario comes back as it was written" {
    scenario "ranks 4" "seed 7" "set credits=4" "set send_slots=3" "" "rank all:" "  repeat 3" \
        "    repeat 5" "      irecv prev 64 tag=3" "      isend next 64 tag=3" "    end" "    wait" \
        "    compute 20us" "  end" "  barrier" "  irecv others 64KiB tag=any" "  isend others 64KiB" \
        "  wait" "  poll 1ms" "" "expect ok"
    extracted s.weir
    [ -z "$output" ]
    diff s.weir <(grep -v '^#' x.weir)
}

@test "every bundled workload gives the same verdict again" {
    for name in ping-pong ring tour trickle head-to-head credit-withheld; do
        extracted "$name"
        run weir run x.weir
        [ "${lines[0]}" = "$(head -1 first.log)" ]
        has "verdict: ${lines[0]/:/};"
    done
}

@test "one-sided steps and closes are kept" {
    scenario "ranks 2" "rank 0:" "get 1 8k" "atomic 1" "wait" "close 1" "put 1 32"
    extracted s.weir
    has "get 1 8KiB;atomic 1;wait;close 1;put 1 32;wait;"
}

@test "what a handler does for a blocked rank goes ahead of the blocked step" {
    for both in "barrier|barrier" "send 1 8|recv 0 8" "recv 1 1MiB|send 0 1MiB"; do
        scenario "ranks 2" "rank 0:" "poll 1ms" "put 1 8" "${both%|*}" "rank 1: ${both#*|}"
        extracted s.weir
        has "rank 1:;irecv 0 0 tag=1000000;isend 0 32 tag=1000001;${both#*|};"
        run -0 weir run x.weir
    done
    weir extract "$WEIRTEST_SOURCE/traces/tour-tcp-srq.wtz" -o x.weir
    run -0 weir run x.weir
}

@test "corruption comes with a warning that a remap cannot be seen" {
    run -0 weir extract "$WEIRTEST_SOURCE/traces/stale-registration.wtz" -o x.weir
    says "add 'remap'"
}

@test "a C program's blocking calls and active messages are extracted" {
    ping_pong
    weir extract run.trace -o x.weir
    has "send 1 4 tag=7;recv 1 4 tag=7;end;"
    run -1 credit_stall --set credit_window=8 --set unsafe=on
    run -0 weir extract run.trace -o x.weir
    says "warning: an active message is approximated"
    has "# Note: an active message is approximated"
    has "repeat 12;isend 1 5 tag=1000001;end;wait;"
    run -1 weir run x.weir
    says "deadlock: credit-withheld"
    run -0 weir run x.weir --set credit_window=2
}

@test "what a hang cut off is completed, so that only the flaw hangs it" {
    scenario "ranks 3" "set credits=2 ring_slots=0" "flaw window-too-wide" \
        "rank 0:" "repeat 9" "send 1 64" "end" "send 2 8 tag=5" "send 2 8" "barrier" \
        "rank 1:" "repeat 9" "recv any 64" "end" "barrier" \
        "rank 2:" "irecv any 8 tag=5" "irecv 0 8 tag=any" "barrier"
    extracted s.weir
    says "is added at the end of a rank that was cut off"
    run -1 weir run x.weir
    says "deadlock: credit-withheld"
    grep -v ^flaw x.weir >mended.weir
    run -0 weir run mended.weir
}

@test "faults that fired by chance fire at the same records again" {
    extracted ring --fault post-error,rate=0.03 --fault no-buffer,rate=0.03 --fault oob-loss,rate=0.2 \
        --fault oob-repeat,nth=2,by=1us --fault kill,at=9s
    for kind in post-error no-buffer oob-loss oob-repeat; do has ";fault $kind rank="; done
    has " by=1us;"
    run -1 grep -E 'rate=|kill' x.weir
    weir run x.weir -o again.trace
    failed_posts() {
        weir dump "$1" --kind post --json |
            jq -sc 'group_by(.rank) | map(map(.status) | to_entries | map(select(.value != "ok")))'
    }
    [[ $(failed_posts run.trace) == *no-buffer* ]]
    [ "$(failed_posts run.trace)" = "$(failed_posts again.trace)" ]
}

@test "a fault that cannot be pinned is kept, with a warning" {
    extracted flood --fault drop,rate=0.05 --fault no-buffer,rate=0.4
    says "its chances leave no records"
    says "it fired too often to list"
    has "fault drop rate=0.05;"
    has "fault no-buffer rate=0.4;"
}

@test "a blind trace gives the same steps, and says that it lacks the flaws" {
    extracted trickle --flaw window-too-wide
    weir pack run.trace --blind -o blind.wtz
    run -0 weir extract blind.wtz -o blind.weir
    says "does not say which flaws were on"
    diff <(grep -Ev '^(#|flaw)' x.weir) <(grep -v '^#' blind.weir)
}

@test "a trace without its start is refused, and one without its end or a rank is partial" {
    weir run flood --set trace=flight --set trace_tail=4k
    run -2 weir extract run.trace -o x.weir
    says "trace=full"
    [ ! -e x.weir ]
    extracted flood --set trace_limit=64k --set trace_tail=4k
    says "partial: a rank's records stop short"
    weir run ping-pong --nic ofi
    rm run.trace/rank-1.wtr
    run -0 weir extract run.trace -o x.weir
    has "# Note: this is partial: a rank's file is missing"
    run -0 weir run x.weir
}

@test "replay sends another revision's trace to extract, which takes it" {
    weir run flood
    printf '\x63' | dd of=run.trace/sim.wtr bs=1 seek=12 conv=notrunc status=none
    run -2 weir replay run.trace
    says "'weir extract'"
    weir extract run.trace -o x.weir
    run -0 weir run x.weir
}

@test "only its own unedited file is replaced" {
    extracted flood
    extracted ping-pong
    has "repeat 50;"
    echo "# mine" >>x.weir
    printf precious >other.weir
    for file in x.weir other.weir; do
        cp "$file" before
        run -2 weir extract run.trace -o "$file"
        says "left alone"
        cmp "$file" before
    done
    run -2 weir extract run.trace -o run.trace
    run -2 weir extract run.trace
    run -2 weir extract no-such.trace -o y.weir
}

@test "a hang on ofi/tcp becomes a small regression test" {
    scenario "ranks 3" "set credits=1 ring_slots=0" \
        "rank 0:" "repeat 20" "irecv others 64" "end" "rank 1-2:" "repeat 20" "isend 0 64" "end"
    run -1 weir run s.weir --nic ofi --stall 300ms --flaw no-refund --fault post-error,rank=1,nth=2
    says "deadlock: credit-leaked"
    weir extract run.trace -o hang.weir
    run -1 --separate-stderr weir explore hang.weir --runs 200 --jobs 1 --json
    gives '.findings[0] | .cause == "credit-leaked" and .rank_count == 2 and .messages <= 12'

    grep -Ev '^(flaw|expect)' "$(jq -r '.findings[0].scenario' <<<"$output")" >regression.weir
    run -1 weir run regression.weir --flaw no-refund
    says "credit-leaked"
    run -0 weir run regression.weir
}
