# The command's options and refusals, and the component without it.
load ../support/mpi

@test "bad options are refused before anything is started or removed" {
    mkdir run.trace
    touch run.trace/rank-0.wtr
    refused() {
        run -2 mpi "${@:2}" -n 2 mpi-suite
        says "$1"
    }
    refused "did you mean 'credits'" --set credit=1 --
    refused "did you mean 'no-refund'" --flaw no-refnd --
    refused "credit_window" --set credits=2 --set credit_window=3 --
    refused "need --nic sim" --nic ofi --fault "drop rate=0.1" --
    refused "could take traffic away from Weir" -- --mca btl self,tcp
    refused "could take traffic away from Weir" -- -mca pml ^ob1
    refused "'--set trace_dir=t'" -- --mca btl_weir_trace_dir t
    refused "go after '--'"
    run -2 mpi
    run -3 mpi --nic verbs --set device=absent -- -n 2 mpi-suite
    [ -e run.trace/rank-0.wtr ]
}

@test "the environment cannot bring another transport in, and a program without MPI is pointed out" {
    OMPI_MCA_btl=tcp WEIR_CREDITS=5 run -0 mpi --nic ofi -- -n 1 --mca pml ob1 env
    says "OMPI_MCA_btl=self,weir"
    says "OMPI_MCA_btl_weir_credits=5"
    says "no rank recorded anything"
    run -7 mpi --nic ofi --set trace=off -- -n 1 sh -c "exit 7"
}

@test "an installation can be moved, to a path with a space" {
    build=$(dirname "$(command -v weir)")/..
    DESTDIR=$PWD/staged cmake --install "$build/src/ompi" --prefix /here >/dev/null
    mv staged/here "over there"
    install -D "$build/bin/weir" "over there/bin/weir"
    run -0 "over there/bin/weir" mpirun -o "a trace" -- -n 2 mpi-suite ping-pong 3>&-
    ends_well
    [ -e "a trace/rank-1.wtr" ]

    rm "over there/lib/weir/openmpi/mca_btl_weir.so"
    run -3 "over there/bin/weir" mpirun -- -n 2 mpi-suite
    says "mca_btl_weir.so is missing"
}

@test "under plain mpirun, settings are MCA parameters" {
    weir=$(dirname "$(readlink -f "$(command -v weir)")")/../lib/weir/openmpi
    OMPI_MCA_mca_base_component_path=$weir:$(ompi_info --parsable --path pkglibdir | cut -d: -f3)
    export OMPI_MCA_mca_base_component_path
    plain() {
        timeout 240 mpirun --oversubscribe --mca pml ob1 --mca btl self,weir -n 2 "$@" 3>&-
    }
    run -0 ompi_info --parsable --param btl weir --level 4
    says "btl_weir_credit_window:help:"
    says "half of credits, rounded up"

    WEIR_CREDITS=5 run -0 plain --mca btl_weir_credits 3 --mca btl_weir_trace_dir run.trace \
        mpi-suite one-sided
    recorded credit '.ledger == "peer-credits" and .why == "issue" and .value == 3'

    export OMPI_MCA_odls_base_sigkill_timeout=0
    run ! plain --mca btl_weir_flaws no-refund,nothing mpi-suite ping-pong
    says "cannot start: no flaw 'nothing'"
    run ! plain --mca btl_weir_eager_limit 64 --mca btl_weir_trace off mpi-suite ping-pong
    says "Open MPI's headers need 128"
}
