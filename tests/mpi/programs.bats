# Unmodified MPI programs get the right answers over Weir.
load ../support/mpi

@test "NetPIPE's integrity check passes over libfabric and the simulated NIC" {
    netpipe_passes --nic ofi
    recorded note '.text | test("tcp")'
    netpipe_passes --nic sim
    recorded note '.text | test("weir0")'
}

@test "HPC Challenge passes on 4 ranks" {
    cp "$WEIRTEST_SOURCE/tests/mpi/hpccinf.txt" .
    run -0 mpi --nic ofi -- -n 4 hpcc
    ends_well
    for line in Success=1 CommWorldProcs=4 MPIRandomAccess_Errors=0; do
        grep -qx $line hpccoutf.txt
    done
    run -1 grep -E "FAILED|\(failed\)" hpccoutf.txt
}

@test "the suite passes over libfabric, and replays" {
    suite_passes 3 --nic ofi
}

@test "the suite passes on the simulated NIC, and replays" {
    suite_passes 3 --nic sim
}

@test "the suite passes with scarce credits, lost packets and too little memory to pin a message" {
    suite_passes 2 --nic sim --fault "drop rate=0.002" --set ack_timeout=10ms --set retry_count=7 \
        --set credits=1 --set eager_limit=128 --set pool_bytes=64k --set pin_limit=2500k
    recorded nic '.call == "register" and .size == 3200000 and .status == "locked-memory"'
}

@test "one-sided calls are one-sided operations" {
    one_sided_calls_are_rma atomic --nic ofi
    one_sided_calls_are_rma fetch-add --nic sim
}

@test "a recorded MPI run replays with no MPI library loaded and no program to run" {
    run -0 env PATH= LD_DEBUG=files "$(command -v weir)" replay "$WEIRTEST_SOURCE/traces/mpi-suite-sim.wtz"
    says "Replayed 3 of 3 ranks"
    says "file=libc.so"
    run -1 grep -E "file=[^ ]*(libmpi|libopen-|mca_)" <<<"$output"
}

@test "on two hosts, settings reach every rank and the processor does the atomics" {
    MPIRUN="weir mpirun --set provider=sockets --set credits=3 --set trace=full --" SLOTS=2 \
        run -0 "$WEIRTEST_SOURCE/tests/support/two_hosts.sh" mpi-suite one-sided 3>&-
    says "one-sided passed on 4 ranks"
    ends_well
    recorded credit '.rank == 3 and .ledger == "peer-credits" and .why == "issue" and .value == 3'
    recorded post '.type == "atomic"'
    run -1 recorded post '.path == "fetch-add"'
}
