# MPI programs on Soft-RoCE, which `weir mpirun` chooses by itself.
load ../support/mpi

@test "NetPIPE's integrity check passes" {
    netpipe_passes
    recorded note '.text | test("rxe")'
}

@test "the suite passes, with the device's own reads, writes and atomics, and replays" {
    suite_passes 2 --nic verbs
    weir dump run.trace --kind post >posts # One pass, since the guest may be emulated.
    grep -q "path=write.* length=80000 " posts
    grep -q "path=fetch-add" posts
    grep -q "path=compare-swap" posts
}
