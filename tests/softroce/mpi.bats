# MPI programs on Soft-RoCE, which `weir mpirun` chooses by itself.
load ../support/mpi

@test "NetPIPE's integrity check passes" {
    netpipe_passes
    recorded note '.text | test("rxe")'
}

@test "the suite passes, with the device's own reads, writes and atomics, and replays" {
    suite_passes 2 --nic verbs
    recorded post '.path == "write" and .length == 80000'
    recorded post '.path == "fetch-add"'
    recorded post '.path == "compare-swap"'
}
