#!/usr/bin/env bats
# The wire between processes, through programs that check what they get.
load ../exec/common

@test "messages far longer than a ring cross both ways at once" {
    run -0 weir_exec --expect ok -- acts flood
}

@test "48 processes that spin all reach one another, in a container's 64 MiB" {
    run -0 as_user unshare --map-root-user --mount bash -ec 'ulimit -n 4096
        mount -t tmpfs -o size=64m none /dev/shm
        weir exec --expect ok --set trace_tail=64k -- acts crowd'
}

@test "a write lands while its target makes no call" {
    run -0 weir_exec --expect ok -- acts spin
}

@test "a stopped peer causes no timeout, and holds up nobody else" {
    run -0 weir_exec --expect ok -- acts stopped
}

@test "a peer killed in full flow gives retry-exceeded" {
    for _ in 1 2 3; do
        run -0 weir_exec -- acts killed
        [[ $output == *"retry counter exceeded"* ]]
    done
}

@test "what was posted before an exit gets out" {
    run -0 weir_exec -- acts farewell
}

@test "seats are used again" {
    # shellcheck disable=SC2016
    run -0 weir_exec --set trace=off -- sh -ec 'for _ in $(seq 130); do replicate mended; done'
}

@test "with little memory a ring shrinks, and with none the machine is blamed" {
    run -0 weir_exec --set trace=off -- bash -c 'ulimit -f 16; acts flood'
    run -3 weir_exec --set trace=off -- bash -c 'ulimit -f 15; acts ping'
    [[ $output == *"a ring could not be laid"* ]]
}

@test "lost, late and reordered packets are made good" {
    run -0 weir_exec -o lossy --set trace=full --fault 'drop rate=0.02' --fault 'delay rate=0.1' \
        --fault 'link-down nth=30' --fault 'slow nth=40' --fault relaxed-ordering -- replicate mended
    [[ $output != *"'delay"* && $output != *"'link-down"* && $output != *"'slow"* ]]
    [[ $output != *"'relaxed-ordering"* ]]
    run -0 as_user weir dump lossy --kind mishap
    [[ $output == *resend* ]]
}

@test "a fault fails the nth call of a verb, with the errno given" {
    run -1 weir_exec --fault 'ibv_reg_mr nth=2 errno=EPERM' -- acts ping
    [[ $(grep -c "acts: ibv_reg_mr: Operation not permitted" <<<"$output") == 1 ]]
}

@test "faults fail posts, registrations and QPs" {
    for fault in 'post-error nth=3' 'no-buffer rate=1' registration-error 'qp-error nth=3' qp-error; do
        run -1 weir_exec --deterministic --stall 600ms --fault "$fault" -- acts flood
        [[ $output != *"never fired"* ]]
    done
}

@test "a fault kills the rank that it names" {
    run -137 weir_exec --deterministic --fault 'kill rank=0 at=50us' -- acts ping
}

@test "a fault that never fires is reported" {
    run -0 weir_exec --fault 'drop nth=100000' -- acts ping
    [[ $output == *"the fault 'drop nth=100000' never fired" ]]
}
