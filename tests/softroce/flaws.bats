# Flaws on Soft-RoCE. Each scenario expects the verdict that it gets on the simulator.
load ../support/launch

@test "flaws are diagnosed on a real device" {
    for flaw in stale-registration srq-not-refilled refund-wrong-lane window-too-wide; do
        weir run "$WEIRTEST_SOURCE/traces/$flaw.weir" --nic verbs
    done
}

@test "the registration cache survives a remap without its flaw" {
    grep -v '^flaw \|^expect ' "$WEIRTEST_SOURCE/traces/stale-registration.weir" >s.weir
    weir run s.weir --nic verbs
}
