# The half of the differential test that needs no Soft-RoCE: the model is on hardware's side of
# each departure, and the comparison can fail.
bats_require_minimum_version 1.5.0

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    weir exec --quiet --roce -- verbs-sequences 5 >model.log
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
    PATH=$BATS_TEST_DIRNAME:$PATH
}

@test "the model gives what hardware does" {
    run -0 compare model.log model.log
}

@test "a listed departure is allowed to Soft-RoCE, and not to the model" {
    sed 's/| fills$/| never fills/' model.log >lenient.log
    run -0 compare model.log lenient.log
    [[ $output == *"slots-freed-unsignalled: 2"* ]]
    run -1 compare lenient.log lenient.log
    [[ $output == *"the model gives never fills, and hardware fills"* ]]
}

@test "any other difference fails, as does a log that is cut short" {
    sed 's/:RNR_RETRY_EXC_ERR/:RETRY_EXC_ERR/' model.log >other.log
    run -1 compare model.log other.log
    [[ $output == *"NO_RECEIVE/SEND RC sends"* ]]
    head -n -1 model.log >short.log
    run -1 compare model.log short.log
    run -1 compare short.log model.log
    run -1 compare /dev/null /dev/null
}
