# Recording stock programs on Soft-RoCE.
bats_require_minimum_version 1.5.0

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    BUILD=$(dirname "$(dirname "$(command -v weir)")")
    PAIR=$WEIRTEST_SOURCE/tests/support/pair
}

# holds TRACE KINDS FILTER: the filter is true of the array of those records.
holds() {
    weir dump "$1" --json --kind "$2" | jq -se "$3"
}

# COUNT messages went each way, and none arrived before it was sent.
exchanged() {
    holds "$1" post-send,wc "
        all(.peer == 1 - .rank) and ([.[] | select(.receive)] | length) == 2 * $2 and
        (reduce .[] as \$r ({sent: [0, 0], ok: true};
            if \$r.kind == \"post-send\" then .sent[\$r.rank] = \$r.messages
            elif \$r.receive then .ok = (.ok and \$r.index <= .sent[\$r.peer]) else . end) | .ok)"
}

@test "the extended interfaces are recorded" {
    run=(ibv_rc_pingpong -g 1 -n 20 -e -N -p 18001)
    weir exec --nic verbs -o run.trace -- "$PAIR" 18001 "${run[@]}" -- "${run[@]}" 127.0.0.1
    exchanged run.trace 20
    holds run.trace address 'length == 2 and all(.gid == "::ffff:192.0.2.1")'
    holds run.trace park 'any(.lacks == "cq-event")'
}

@test "under mpirun each process has the launcher's rank, and the gathered folders are one trace" {
    cat >rank <<'END'
#!/bin/bash
# Rank 1 is the server, and so arrives first.
run=(weir exec --nic verbs -o "node$OMPI_COMM_WORLD_RANK/run.trace" -- ibv_rc_pingpong -g 1 -n 20 -e -p 18002)
((OMPI_COMM_WORLD_RANK)) && exec "${run[@]}"
until grep -qs ":$(printf %04X 18002) .* 0A " /proc/net/tcp /proc/net/tcp6; do sleep 0.1; done
exec "${run[@]}" 127.0.0.1
END
    timeout 300 mpirun --allow-run-as-root --oversubscribe -np 2 bash rank
    mkdir gathered
    mv node0 node1 gathered
    exchanged gathered 20
    holds gathered process 'first.rank == 1'
    run -0 weir doctor gathered
    run -0 weir dump gathered/node1 --kind process
    [[ $output == *"there is no file for rank 0"* ]]
}

@test "a program that connects through librdmacm is recorded" {
    # The client tries again until the server listens.
    timeout 300 weir exec --nic verbs -o run.trace -- bash -c '
        rdma_server -s 192.0.2.1 -p 18003 &
        until rdma_client -s 192.0.2.1 -p 18003; do sleep 0.2; done
        wait'
    holds run.trace cm 'map(.step) | contains(["listen", "connect", "accept", "ESTABLISHED"])'
    holds run.trace wc 'map(select(.receive and .status == "ok")) |
        length == 2 and .[0].peer == .[1].rank and .[1].peer == .[0].rank'
}

@test "a program that loads libibverbs itself is recorded" {
    weir exec --nic verbs -o run.trace -- "$BUILD/tests/tap-plugin-host" libibverbs.so.1
    holds run.trace process 'first.name == "rxe0"'
}
