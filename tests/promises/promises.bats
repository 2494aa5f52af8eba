# A program written against a release keeps working. So a line of promised.txt is never changed or
# removed, and whatever Weir newly offers is added to it.
load ../support/launch

@test "every function, field, command, option, setting and JSON field is as it was promised" {
    "$BATS_TEST_DIRNAME/offers.py" >offered
    grep -vxFf offered "$BATS_TEST_DIRNAME/promised.txt" | sed 's/^/A broken promise: /' >differences
    grep -vxFf "$BATS_TEST_DIRNAME/promised.txt" offered | sed 's/^/Add to promised.txt: /' >>differences
    diff /dev/null differences
}

@test "JSON keys are in snake_case, but for the names of ledgers" {
    grep '^json ' "$BATS_TEST_DIRNAME/promised.txt" | cut -d' ' -f3 | sed -E 's/\.ledgers\.[a-z-]+//' >keys
    [ -s keys ]
    run -1 grep -vE '^(\.[a-z][a-z0-9_]*(\[\])*)+:?$' keys
}
