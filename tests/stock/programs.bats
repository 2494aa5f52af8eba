#!/usr/bin/env bats
# Debian's own verbs programs, unmodified, on the simulated device.
bats_require_minimum_version 1.5.0
load ../support/exec

setup_file() {
    exec_setup_file
    exec_stage tests/stock-exchange
}

teardown_file() {
    exec_teardown_file
}

# Both ends report, and with -c the server finds nothing wrong with what it received.
pingpong() {
    run -0 exec_pair "$@" --iters 100 --chk
    [[ $(grep -c '^100 iters in' <<<"$output") == 2 && $output != *"invalid data"* ]]
}

# The table of results has a row for this many bytes and iterations.
perftest() {
    run -0 exec_pair -- "${@:2}" --iters 50 --CPU-freq
    grep -Eq "^ *$1 +50 " <<<"$output"
}

@test "ibv_devinfo shows an active InfiniBand port, or RoCE on request" {
    run -0 as_user weir exec -- ibv_devinfo -v
    [[ $output == *hca_id:*weir0*PORT_ACTIVE*link_layer:*InfiniBand*GID*fe80:* ]]
    run -0 as_user weir exec --roce -- ibv_devinfo -v
    [[ $output == *link_layer:*Ethernet*::ffff:127.0.0.1,\ RoCE\ v2* ]]
}

@test "ibv_rc_pingpong: polling, with events, with ibv_wr_*, and on RoCE" {
    pingpong -- ibv_rc_pingpong
    pingpong -- ibv_rc_pingpong -e
    pingpong -- ibv_rc_pingpong -N
    pingpong --roce -- ibv_rc_pingpong -g 1
}

@test "doctor, view, draw and export read a stock program's trace" {
    pingpong -o ping.trace --set trace=full -- ibv_rc_pingpong -r 4
    run -0 as_user weir doctor ping.trace
    [[ ${lines[0]} == ok ]]
    as_user sh -ec 'weir view ping.trace -o ping.html; weir draw sequence ping.trace -o ping.svg
        weir export ping.trace -o ping.pftrace; weir export ping.trace -o ping.pcap'
    cd "$EXEC_WORK"
    [[ $(grep -l ibv_rc_pingpong ping.{html,svg,pftrace} | wc -l) == 3 ]]
    (($(wc -c <ping.pcap) > 200 * 4 * 30)) # The headers of 200 messages of 4 packets.
}

@test "ibv_uc_pingpong, ibv_ud_pingpong and ibv_srq_pingpong" {
    pingpong -- ibv_uc_pingpong
    pingpong -- ibv_ud_pingpong
    pingpong -- ibv_srq_pingpong
}

@test "perftest's latency tests" {
    perftest 2 ib_send_lat
    perftest 2 ib_write_lat
    perftest 2 ib_read_lat
    perftest 8 ib_atomic_lat
}

@test "perftest's bandwidth tests" {
    perftest 65536 ib_send_bw
    perftest 65536 ib_write_bw
    perftest 65536 ib_read_bw
    perftest 8 ib_atomic_bw
}

@test "Open MPI's openib BTL carries a program that checks its data" {
    run -0 as_user weir exec --require-device -- mpirun -n 3 --oversubscribe --mca pml ob1 \
        --mca btl openib,self --mca btl_openib_allow_ib 1 --mca btl_openib_use_eager_rdma 1 \
        --mca btl_openib_warn_no_device_params_found 0 stock-exchange
    [[ $output == *"20338608 of 20338608 bytes were right"* ]]
}

@test "ucx_perftest runs over rc_verbs and ud_verbs" {
    for transport in rc_verbs ud_verbs; do
        run -0 exec_pair --require-device -- ucx_perftest -x $transport -d weir0:1 -t am_lat -n 200 -w 10
        grep -Eq '^Final: +200 ' <<<"$output"
    done
}

@test "libfabric's verbs provider carries checked data" {
    local port command=(fi_pingpong -p verbs -e msg -I 20 -S 4096 -c)
    port=$(free_port)
    run -0 as_user weir exec --expect ok -- \
        pair "$port" "${command[@]}" -B "$port" -- "${command[@]}" -P "$port" 127.0.0.1
    [[ $(grep -c '^4k  *20  *=20 ' <<<"$output") == 2 ]]
}
