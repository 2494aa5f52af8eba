#!/usr/bin/env bats
# rdma-core's own tests, as python3-pyverbs ships them.
bats_require_minimum_version 1.5.0
load ../support/exec

setup_file() {
    exec_setup_file
    local shipped=/usr/share/doc/rdma-core/tests
    if [[ ! -f $shipped/run_tests.py ]]; then
        echo "$shipped is missing: install python3-pyverbs, with its documentation" >&2
        return 1
    fi
    cp -RL "$shipped" "$EXEC_STAGE/tests"
    find "$EXEC_STAGE/tests" -name '*.gz' -exec gunzip {} +
    chmod -R a+rX "$EXEC_STAGE/tests"
}

teardown_file() {
    exec_teardown_file
}

@test "at least 75 pass, and the rest are skipped as unsupported" {
    run -0 as_user weir exec --require-device -- /usr/bin/python3 ../tests/run_tests.py -v --dev weir0 \
        test_{addr,atomic,cq,cq_events,cqex,device,fork,mr,pd,qp,qpex,relaxed_ordering}
    local ran skipped
    ran=$(sed -n 's/^Ran \([0-9]*\) tests.*/\1/p' <<<"$output")
    skipped=$(sed -n 's/^OK (skipped=\([0-9]*\))$/\1/p' <<<"$output")
    echo "# $((ran - skipped)) of $ran passed" >&3
    ((skipped > 0 && ran - skipped >= 75))
}
