#!/usr/bin/env bats
# The stand-in libibverbs, as programs of our own find it.
bats_require_minimum_version 1.5.0
load ../support/exec

setup_file() {
    exec_setup_file
    exec_stage tests/ibverbs-{stories,stranger} tests/test-softroce-{conformance,verbs}
}

teardown_file() {
    exec_teardown_file
}

# The library rations its explanations by process, so each story gets one of its own.
stories() {
    # shellcheck disable=SC2016 # The inner shell expands them.
    as_user weir exec "${@:2}" -- bash -ec 'set -o pipefail
        ibverbs-stories -l | grep -o "/.*$0.*" | grep -v ^/faulted | xargs -n 1 ibverbs-stories -p' "$1"
}

passed() {
    grep -c '^ok [0-9]* /[^#]*$' <<<"$output"
}

@test "the tests are not run by root" {
    run -0 as_user weir exec -- id -u
    ((lines[0] > 0))
}

@test "a program built with ASan passes every story" {
    ldd "$EXEC_STAGE/bin/ibverbs-stories" | grep -q libasan
    run -0 stories ""
    (($(passed) >= 30))
}

@test "the stories about addresses hold on RoCE" {
    run -0 stories '\(datagram\|port\|cursor\|forked\)' --roce
    (($(passed) >= 4))
}

@test "injected faults reach the program as refusals and events" {
    run -0 as_user weir exec --fault 'link-down nth=1' -- \
        ibverbs-stories -p /faulted_every_context_hears_of_the_port
    (($(passed) == 1))
    run -0 as_user weir exec --fault 'ibv_reg_mr nth=3' --fault 'ibv_destroy_qp nth=1' \
        --fault 'ibv_post_send nth=1' --fault 'ibv_poll_cq nth=1' \
        --fault 'ibv_open_device nth=3' -- \
        ibverbs-stories -p /faulted_calls_fail_and_change_nothing
    (($(passed) == 1))
}

@test "WEIR_EXEC_QUIET silences the explanations" {
    run ! as_user weir exec -- ibv_rc_pingpong --ib-port 2
    [[ $output == *"weir0: ibv_rc_pingpong["*"]: ibv_modify_qp: EINVAL: "* ]]
    run ! as_user env WEIR_EXEC_QUIET=1 weir exec -- ibv_rc_pingpong --ib-port 2
    [[ $output == *"Failed to modify QP"* && $output != *"weir0: ibv_rc_pingpong"* ]]
}

@test "dlopen finds the device by either name" {
    for library in libibverbs.so.1 libibverbs.so; do
        run -0 --separate-stderr as_user weir exec -- ibverbs-stranger "$library" devices
        [[ $output == weir0 ]]
    done
}

@test "outside weir exec the library has no device, and says why" {
    run -0 as_user ibverbs-stranger "$EXEC_STAGE/lib/weir/exec/libibverbs.so.1" devices
    [[ ${#lines[@]} == 1 && $output == *"there is no device"* ]]
}

@test "every symbol of the real library is there, in its version" {
    nm -D --defined-only "$(pkg-config --variable=libdir libibverbs)/libibverbs.so.1" |
        grep -o '[^ ]*@.*' >"$BATS_TEST_TMPDIR/symbols"
    (($(wc -l <"$BATS_TEST_TMPDIR/symbols") > 150))
    echo ibv_invented@IBVERBS_1.1 >>"$BATS_TEST_TMPDIR/symbols"
    run -0 as_user ibverbs-stranger "$EXEC_STAGE/lib/weir/exec/libibverbs.so.1" symbols \
        <"$BATS_TEST_TMPDIR/symbols"
    [[ $output == ibv_invented@IBVERBS_1.1 ]]
}

@test "nothing of libweir's is exported, and of the C library's only stat and access" {
    run -0 nm -D --defined-only "$EXEC_STAGE/lib/weir/exec/libibverbs.so.1"
    [[ $output == *weir_annotate_v1* && $output != *weir_settings_* && $output != *weir_status_* ]]
    [[ $(awk '$2 == "T" && $3 !~ /@|^ibv_|gcov|mangle_path/ { print $3 }' <<<"$output" | xargs) == "access stat" ]]
}

@test "the vendors' libraries load against it, in silence" {
    for library in libmlx5.so.1 libmlx4.so.1 libefa.so.1; do
        run -0 as_user weir exec -- ibverbs-stranger "$library" devices
        [[ ${lines[0]} == weir0 && $output != *EOPNOTSUPP* ]]
    done
}

@test "names and rates are the real library's" {
    run -0 as_user ibverbs-stranger libibverbs.so.1 words
    local real=$output
    [[ $real == *"remote access error"* ]]
    run -0 --separate-stderr as_user weir exec -- ibverbs-stranger libibverbs.so.1 words
    diff <(echo "$real") <(echo "$output")
}

@test "Weir's verbs back end passes its conformance suite" {
    local count
    count=$("$EXEC_BUILD/tests/test-softroce-conformance" -l | grep -c '^\(# \)\?/')
    run -0 as_user weir exec -- test-softroce-conformance
    ((count > 0 && $(passed) == count))
}

@test "Weir's verbs back end passes the NIC seam's suite, on both link layers" {
    # These assert Soft-RoCE's inline limit, its name, and that memory is locked.
    local rxe_only=(-s /verbs/settings_reach_the_qp -s /verbs/wrong-device
        -s /verbs/the_locked_memory_limit_is_explained)
    local seam
    seam=$("$EXEC_BUILD/tests/test-softroce-verbs" -l | grep -c /verbs/seam/)
    for link in "" --roce; do
        run -0 as_user weir exec ${link:+"$link"} -- test-softroce-verbs "${rxe_only[@]}"
        (($(grep -c '^ok [0-9]* /verbs/seam/[^#]*$' <<<"$output") == seam && $(passed) > seam))
    done
}
