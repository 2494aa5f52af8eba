# Who is to blame when an MPI program stops, and whether it has. docs/mpi.md tries one more flaw.
load ../support/mpi

# hangs RANKS PART OPTION...: leaves the verdict in $output.
hangs() {
    OMPI_MCA_odls_base_sigkill_timeout=0 run -1 --separate-stderr \
        mpi --json --stall 200ms "${@:3}" -- -n "$1" mpi-suite "$2"
    gives '.stalled'
}

blames_the_program() {
    gives '.verdict == "stalled" and .cause == "application-wait"'
    says "The transport is idle, and every ledger sums."
}

@test "two ranks that both receive first" {
    hangs 2 receive-first --nic ofi
    blames_the_program
    says "Rank 0 is in MPI_Recv, rank 1 is in MPI_Recv"
    # Ending the job has not spoilt its trace.
    run -1 weir doctor --json run.trace
    blames_the_program
}

@test "two ranks that both send a long message first" {
    hangs 2 send-first --nic sim
    blames_the_program
    says "Rank 0 is in MPI_Send, rank 1 is in MPI_Send"
}

@test "a rank that polls for a message from one that has finished" {
    OMPI_MCA_btl_weir_patience_ms=100 hangs 2 finish-early --nic sim
    blames_the_program
    says "Rank 0 is in MPI_Iprobe, rank 1 is in MPI_Finalize"
}

@test "a rank that computes has not hung" {
    run -0 mpi --nic sim --stall 100ms -- -n 2 mpi-suite compute
    ends_well
}

@test "no-refund is credit-leaked" {
    hangs 2 flood --nic sim --flaw no-refund --set credits=1 --set ring_slots=0 \
        --fault "ibv_post_send rate=0.3"
    gives '.cause == "credit-leaked"'
}

@test "last-send-unsignalled is unsignalled, as can be expected" {
    OMPI_MCA_odls_base_sigkill_timeout=0 run -0 mpi --nic sim --stall 200ms --expect unsignalled \
        --flaw last-send-unsignalled --set srq=on --set srq_budget=2 --set srq_share=2 \
        --set signal_every=4 --set ring_slots=0 -- -n 2 mpi-suite flood
    says "As expected: 'unsignalled'."
}

@test "a rank that dies is named, and its status is passed on" {
    run -42 mpi --nic sim -- -n 2 mpi-suite crash
    says "Rank 1 died"
}
