#!/usr/bin/env bats
# Repeatable runs of verbs programs, and the search among them.
# shellcheck disable=SC2016,SC2154
load common

# The time, rank, number and kind of every record. The rest holds process ids and random PSNs.
order_of() { as_user weir dump --json "$1" | cut -d, -f1-4 | cksum; }

pingpong_order() {
    exec_pair --deterministic --seed "$1" --set trace=full -o pingpong -- \
        ibv_rc_pingpong -n 30 -r 20 "${@:2}" >/dev/null || return
    order_of pingpong
}

@test "stock ibv_rc_pingpong gives one order of records for one seed" {
    local first
    for events in "" -e; do
        first=$(pingpong_order 5 $events)
        ((${first#* } > 10000))
        for _ in 1 2 3 4; do
            [[ $(pingpong_order 5 $events) == "$first" ]]
        done
        [[ $(pingpong_order 6 $events) != "$first" ]]
    done
}

@test "the order is the same for processes that sleep, spin on memory or fill a ring" {
    for act in doze spin flood farewell; do
        run -0 weir_exec --deterministic --set trace=full -o one -- acts $act
        run -0 weir_exec --deterministic --set trace=full -o two -- acts $act
        [[ $(order_of one) == "$(order_of two)" ]]
    done
}

@test "a script's sleep lasts until the server is ready" {
    run -0 weir_exec --deterministic -- sh -c \
        'ibv_rc_pingpong -n 1 -p $0 & sleep 0.001; ibv_rc_pingpong -n 1 -p $0 127.0.0.1 && wait $!' \
        "$(free_port)"
}

@test "a race that 200 plain runs miss is found, and its schedule repeats it 100 times" {
    run -0 as_user sh -ec 'for _ in $(seq 200); do weir exec --set trace=off -- replicate; done'

    run -1 --separate-stderr as_user weir explore -o found -- replicate
    [[ $output == *"It takes 1 choice:"*"message number"*"--schedule found/replicate-"* ]]
    local complaint
    complaint=$(grep -o 'block . was announced.*' <<<"$output")

    run as_user sh -c 'for _ in $(seq 100); do
        TMPDIR=. weir exec --schedule found/replicate-*.schedule && echo passed; done'
    [[ $(grep -cF "$complaint" <<<"$output") == 100 && $output != *strayed* && $output != *passed* ]]
}

@test "the mended program strays from that schedule, and survives the search" {
    run -1 --separate-stderr as_user weir explore --json --no-shrink --keep-going --runs 12 -o raw -- replicate
    [[ $(field runs "$output") == 12 && $(field findings "$output") == *"'repeats': True"* ]]
    run -1 weir_exec --schedule "$(find "$EXEC_WORK/raw" -type f | head -1)" -- replicate mended
    [[ $output == *"strayed from its schedule: its verbs calls differ"* ]]
    run -0 as_user weir explore --runs 30 --fault 'drop rate=0.02' -- replicate mended
    [[ $output == *"30 runs from seed 1, 0 findings." ]]
}

@test "a hang is found and repeated" {
    run -1 --separate-stderr as_user weir explore --stall 600ms -o hung -- acts presume
    [[ $output == *"the job stopped moving"* ]]
    run -1 weir_exec --schedule "$(find "$EXEC_WORK/hung" -type f)"
    [[ $output == *"had stopped moving"* && $output != *strayed* ]]
}

@test "a fault with a rate shrinks to the one firing that matters" {
    run -1 --separate-stderr as_user weir explore --fault 'ibv_modify_qp rate=0.1' -o faulty -- acts flood
    [[ $output == *"It takes 1 choice:"*"'ibv_modify_qp rate=0.1' fires"* ]]
    run ! weir_exec --schedule "$(find "$EXEC_WORK/faulty" -type f)"
    [[ $output == *ibv_modify_qp* && $output != *strayed* ]]
}

@test "runs that meet at a file are no finding" {
    run -0 as_user weir explore --runs 4 --jobs 2 -- sh -c '[ $WEIR_EXPLORE_JOB = 0 ] && replicate mended'
    [[ $output == *"not when alone"*"4 runs"* ]]
}

@test "a schedule is repeated under gdb" {
    printf 'weir-schedule 1\nrank 1 message@1=10us\n' >"$EXEC_WORK/first.schedule"
    run weir_exec --schedule first.schedule -- gdb -q -batch -ex 'set breakpoint pending on' \
        -ex 'break errx' -ex run -ex 'shell sleep 0.2' -ex continue replicate
    [[ $output == *"Breakpoint 1"*"block 1 was announced"* && $output != *strayed* ]]
}

@test "a choice that is never met is reported" {
    printf 'weir-schedule 1\r\nroce\r\n# Far too late.\r\nrank 0 turn@999=1\r\n' >"$EXEC_WORK/unmet.schedule"
    run -1 weir_exec --schedule unmet.schedule -- ibv_devinfo
    [[ $output == *Ethernet*"it never came to 'rank 0 turn@999=1'" ]]
}

@test "a bad schedule is refused, with its line" {
    for line in 'rank 1 message' 'rank 1 massage@1=1us' 'rank 1 message@0=1us' 'rank 1 message@1=soon' \
        'rank 0 fault1@1=1' 'check 0 1' "command 'open" 'fault oob-loss' 'seed x' 'hurry'; do
        printf 'weir-schedule 1\n%s\n' "$line" >"$EXEC_WORK/bad.schedule"
        run -2 weir_exec --schedule bad.schedule -- true
        [[ $output == *bad.schedule:2:* ]]
    done
    echo 'weir-schedule 2' >"$EXEC_WORK/bad.schedule"
    for file in bad.schedule missing /dev/zero .; do
        run -2 weir_exec --schedule $file -- true
    done
}

@test "explore refuses what it cannot search, and ends an endless run" {
    run -2 as_user weir explore -- sh -c 'echo no such option'
    [[ $output == *"no process opened the device"*"no such option" ]]
    run -2 as_user weir explore --fabric f -- acts ping
    run -0 weir explore --help --
    [[ $output == *--roce* && $output != *--fabric* ]]
    run -1 as_user weir explore --patience 1s --stall 1000s -o endless -- acts hang
    [[ $output == *"outlasted --patience"* ]]
}
