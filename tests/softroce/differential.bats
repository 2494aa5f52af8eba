# The same programs on the simulated device and on Soft-RoCE.
bats_require_minimum_version 1.5.0

@test "seeded verbs sequences differ only where Soft-RoCE departs from hardware" {
    cd "$BATS_TEST_TMPDIR"
    read -ra seeds <<<"${WEIRTEST_SEEDS:-1 2}"
    verbs-sequences "${seeds[@]}" >softroce.log
    weir exec --quiet --roce --set trace=off -- verbs-sequences "${seeds[@]}" >model.log
    run -0 "$BATS_TEST_DIRNAME/../differential/compare" model.log softroce.log
    [[ $output == *"slots-freed-unsignalled: "* ]] # So the first log is not the model's too.
    echo "# ${output//$'\n'/$'\n# '}" >&3
}

@test "the real librdmacm does what the stand-in's tests expect" {
    local link
    link=$(cat /sys/class/infiniband/*/parent | head -n 1)
    [[ $(ip -4 -oneline address show dev "$link") =~ inet\ ([0-9.]+) ]]
    run -0 timeout 120 cm-handshakes -p /any "${BASH_REMATCH[1]}"
    [[ $output == *"ok 12 /any/"* ]]
}
