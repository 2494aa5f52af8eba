# The doctor on programs recorded on a real device, where it sees only posts and polled completions.
load ../support/launch
load ../support/doctor

# The guest's processor is emulated.
export STALL=2s AT_ONCE=3

@test "the example's bugs are explained, but for the one that Soft-RoCE hides" {
    diagnoses --nic verbs <<END
$(credit_bugs)
verbs_credits --bug credit-as-slot; ok;
END
    # It did post to a send queue that hardware would have found full.
    weir dump --kind credit ./*credit-as-slot.trace | grep -q 'send-slots .* value=-1 '
}

@test "a stalled job is left running, and the hosts' folders then explain it" {
    timeout --foreground 300 weir exec --nic verbs --stall 2s -o run.trace -- \
        verbs_credits --bug wide-window >exec.log 2>&1 3>&- &
    local job=$! files
    eventually grep -q '^Next: ' exec.log
    files=(run.trace/*.wtr)
    mkdir -p gathered/{one,two}
    cp "${files[0]}" gathered/one
    run -1 weir doctor gathered
    says "not in the trace"
    cp "${files[1]}" gathered/two
    run -1 weir doctor --json gathered
    gives '.verdict == "deadlock" and .cause == "credit-withheld"'
    # shellcheck disable=SC2046 # It fails unless both are still there.
    kill $(jq '.processes[].pid' <<<"$output")
    wait "$job" || true
}

@test "causes are inferred from both ends' counts" {
    diagnoses --nic verbs <<END
verbs-mistakes rnr-srq pause; stalled: receiver-not-ready; Rank 1's shared receive queue behind QP 0x
verbs-mistakes receive-cq-overrun sleep; failed: cq-overrun; Rank 1's CQ 1.*the counts at both ends show it
verbs-mistakes wrong-cq sleep; stalled: no-progress; Rank 1's CQ 2.*4 completions by both ends' counts
verbs-mistakes peer-in-init-no-timeout pause; stalled: not-connected; still in INIT
END
}
