# The same programs on the simulated device and on Soft-RoCE.
#
# The guest may be emulated, and then everything in it is slow. So it is booted once, and runs only
# the two programs that need its device.
bats_require_minimum_version 1.5.0
load ../support/exec

setup_file() {
    exec_setup_file
    exec_stage bin/verbs-sequences
    export SEEDS=${WEIRTEST_SEEDS:-1 2}
    cd "$BATS_FILE_TMPDIR" || return
    # shellcheck disable=SC2016,SC2086 # The guest expands them, and each seed is an argument.
    weir softroce --timeout 600s --mount "$EXEC_BUILD" -- bash -ec '
        verbs-sequences "$@" >softroce.log
        read -r link < <(cat /sys/class/infiniband/*/parent)
        [[ $(ip -4 -oneline address show dev "$link") =~ inet\ ([0-9.]+) ]]
        cm-handshakes -p /any "${BASH_REMATCH[1]}" >handshakes.log 2>&1 || echo failed >>handshakes.log
        ' - $SEEDS
}

teardown_file() {
    exec_teardown_file
}

@test "seeded verbs sequences differ only where Soft-RoCE departs from hardware" {
    cd "$BATS_FILE_TMPDIR"
    # shellcheck disable=SC2086
    as_user weir exec --quiet --roce --set trace=off -- verbs-sequences $SEEDS >model.log
    run -0 "$BATS_TEST_DIRNAME/compare" model.log softroce.log
    [[ $output == *"slots-freed-unsignalled: "* ]] # So the first log is not the model's too.
    echo "# ${output//$'\n'/$'\n# '}" >&3
}

@test "the real librdmacm does what the stand-in's tests expect" {
    run -0 cat "$BATS_FILE_TMPDIR/handshakes.log"
    [[ $output == *"ok 12 /any/"* && ${lines[-1]} != failed ]]
}
