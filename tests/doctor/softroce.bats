# The doctor on programs recorded on a real device, where it sees only posts and polled completions.
# The guest's processor is emulated, so it only records, and all else is done out here.
load ../support/launch
load ../support/doctor

example_cases() {
    credit_bugs
    echo "verbs_credits --bug credit-as-slot; ok;"
}

inferred_cases() {
    cat <<END
verbs-mistakes rnr-srq pause; stalled: receiver-not-ready; Rank 1's shared receive queue behind QP 0x
verbs-mistakes receive-cq-overrun sleep; failed: cq-overrun; Rank 1's CQ 1.*the counts at both ends show it
verbs-mistakes wrong-cq sleep; stalled: no-progress; Rank 1's CQ 2.*4 completions by both ends' counts
verbs-mistakes peer-in-init-no-timeout pause; stalled: not-connected; still in INIT
END
}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    { example_cases && inferred_cases; } >cases
    cat >record <<'END'
source "$WEIRTEST_SOURCE/tests/support/doctor.bash"
STALL=2s AT_ONCE=3 records --nic verbs <cases
weir exec --nic verbs --stall 2s -o left.trace -- verbs_credits --bug wide-window >left.log 2>&1 &
until grep -qs '^Next: ' left.log; do sleep 1; done
cp -R left.trace copy
kill -0 $(grep -oP 'pid \K[0-9]+' left.log) && touch survived
kill $(grep -oP 'pid \K[0-9]+' left.log)
wait
END
    weir softroce --timeout 600s --mount "$(dirname "$(command -v weir)")/.." -- bash record
}

@test "the example's bugs are explained, but for the one that Soft-RoCE hides" {
    cd "$BATS_FILE_TMPDIR"
    example_cases | judges
    # It did post to a send queue that hardware would have found full.
    weir dump --kind credit ./*credit-as-slot.trace | grep 'send-slots .* value=-1 '
}

@test "causes are inferred from both ends' counts" {
    cd "$BATS_FILE_TMPDIR"
    inferred_cases | judges
}

@test "a stalled job is left running, and the hosts' folders then explain it" {
    [[ -e $BATS_FILE_TMPDIR/survived ]]
    local files=("$BATS_FILE_TMPDIR"/copy/*.wtr)
    mkdir -p gathered/{one,two}
    cp "${files[0]}" gathered/one
    run -1 weir doctor gathered
    says "not in the trace"
    cp "${files[1]}" gathered/two
    run -1 weir doctor --json gathered
    gives '.verdict == "deadlock" and .cause == "credit-withheld"'
}
