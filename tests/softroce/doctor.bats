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

@test "causes are inferred from both ends' counts" {
    diagnoses --nic verbs <<END
verbs-mistakes rnr-srq pause; stalled: receiver-not-ready; Rank 1's shared receive queue behind QP 0x
verbs-mistakes receive-cq-overrun sleep; failed: cq-overrun; Rank 1's CQ 1.*the counts at both ends show it
verbs-mistakes wrong-cq sleep; stalled: no-progress; Rank 1's CQ 2.*4 completions by both ends' counts
verbs-mistakes peer-in-init-no-timeout pause; stalled: not-connected; still in INIT
END
}
