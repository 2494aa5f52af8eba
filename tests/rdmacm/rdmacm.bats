# The stand-in librdmacm, under Debian's own programs and as a user who is not root.
bats_require_minimum_version 1.5.0
load ../support/exec

setup_file() {
    exec_setup_file
    exec_stage bin/cm-handshakes "$BATS_TEST_DIRNAME/meet"
}

teardown_file() {
    exec_teardown_file
}

# on OPTION... -- COMMAND...
on() {
    as_user weir exec --require-device "$@"
}

count() {
    grep -c -- "$1" <<<"$output"
}

@test "rping carries checked data, over InfiniBand with IPv4 and over RoCE with IPv6" {
    run -0 on -- meet rping -s -C 20 -V -- rping -c -a 127.0.0.1 -C 20 -V -v
    [ "$(count "ping data: rdma-ping-")" = 20 ]
    run -0 on --roce -- meet rping -s -a :: -C 5 -S 20000 -V -- rping -c -a ::1 -C 5 -S 20000 -V
}

@test "rping works with QPs that it moves itself" {
    run -0 on -- meet rping -s -q -C 3 -V -- rping -c -q -a localhost -C 3 -V -v
    [ "$(count "ping data: rdma-ping-")" = 3 ]
}

@test "ucmatose makes 20 connections, and migrates them" {
    run -0 on -- meet ucmatose -c 20 -m -- ucmatose -c 20 -m -s 127.0.0.1
    [ "$(count "return status 0")" = 2 ]
}

@test "udaddy exchanges datagrams on either link layer" {
    run -0 on -- meet udaddy -c 3 -- udaddy -c 3 -s 127.0.0.1
    [ "$(count "return status 0")" = 2 ]
    run -0 on --roce -- meet udaddy -- udaddy -s 127.0.0.1
    [ "$(count "return status 0")" = 2 ]
}

@test "rdma_server and rdma_client use synchronous endpoints" {
    run -0 on -- meet rdma_server -- rdma_client -s 127.0.0.1
    [ "$(count ": end 0")" = 2 ]
}

@test "ib_send_bw -R" {
    run -0 on -- meet ib_send_bw -R -F -n 200 -s 4096 -- ib_send_bw -R -F -n 200 -s 4096 127.0.0.1
    [ "$(count "^ 4096  *200 ")" = 2 ]
}

@test "the handshake, its mistakes and its deaths" {
    run -0 on -- cm-handshakes
    [ "$(count "^ok ")" = 19 ]
    [[ $output == *"rdma_connect: 57 bytes of private data do not fit in this message's 56"* ]]
    [[ $output == *"rdma_join_multicast: not supported"* && $output == *"rsocket: not supported"* ]]
}

@test "a refused connect is in the trace" {
    run ! on -o refused.trace -- rping -c -a 127.0.0.1 -p 7 -C 1
    [[ $output == *"RDMA_CM_EVENT_REJECTED, error 8"* ]]
    run -0 as_user weir dump --kind cm refused.trace
    [[ $output == *connect*REJECTED*"nobody listens there"* ]]
}

@test "it exports every symbol of the real library, in the same version" {
    exports() {
        nm -D --defined-only "$1" | cut -d ' ' -f 3 | sort
    }
    real=$(ldd "$(command -v rping)" | awk '/librdmacm/ { print $3 }')
    [ "$(exports "$real" | wc -l)" -gt 60 ]
    diff <(exports "$real") <(exports "$EXEC_BUILD/lib/weir/exec/librdmacm.so.1")
}
