# What the tests of `weir mpirun` share.
# shellcheck disable=SC2154 # bats sets $output.
load ../support/launch

PARTS=(collectives wildcards datatypes long-messages one-sided threads)

setup_file() {
    local program
    for program in mpirun NPopenmpi hpcc mpi-suite; do
        command -v $program >/dev/null || {
            echo "no $program: install libopenmpi-dev, netpipe-openmpi and hpcc, and configure again" >&2
            return 1
        }
    done
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    # Other tests are running too, and mpirun would put every job on the same first cores.
    export OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
    # Loading hwloc's plugins for GPUs and displays is a good part of starting a job.
    export HWLOC_PLUGINS_PATH=/nonexistent
}

mpi() {
    timeout --kill-after 20 240 weir mpirun "$@" 3>&-
}

ends_well() {
    says $'ok\nEvery rank finished, and every ledger sums.'
}

# recorded KIND FILTER: run.trace has such a record.
recorded() {
    weir dump run.trace --json --kind "$1" | jq -ne "[limit(1; inputs | select($2))] != []"
}

# suite_passes RANKS OPTION...
suite_passes() {
    run -0 mpi --set trace=full "${@:2}" -- -n "$1" mpi-suite "${PARTS[@]}"
    for part in "${PARTS[@]}"; do
        says "$part passed on $1 ranks"
    done
    ends_well
    run -0 weir replay run.trace
}

# NetPIPE does not put a failed check in its exit status. It tries 28 sizes up to 48 KiB.
netpipe_passes() {
    run -0 mpi "$@" -- -n 2 NPopenmpi -i -n 5 -u 65536
    [ "$(grep -c "Integrity check passed" <<<"$output")" = 28 ]
    ends_well
    recorded call '.call == "rma-get"'
}

# With no message above eager_limit, these can only be the program's own one-sided calls.
# one_sided_calls_are_rma ATOMIC-PATH OPTION...
one_sided_calls_are_rma() {
    run -0 mpi --set trace=full "${@:2}" -- -n 2 mpi-suite one-sided
    recorded call '.call == "rma-put" and .length == 80000'
    recorded post '.path == "write" and .length == 80000'
    recorded post '.path == "read" and .length == 80000'
    recorded call '.call == "fetch-add"'
    recorded call '.call == "compare-swap"'
    recorded post ".path == \"$1\" or .type == \"$1\""
}
