# weir draw sequence and credits, on real runs.
load ../support/launch
load ../support/export

@test "text goes to standard output, in ASCII unless the locale is UTF-8" {
    weir run credit-withheld
    run -0 env LC_ALL=C weir draw sequence run.trace
    says "*------------>|     #3 eager - 0 credits left"
    says "!             |     high lane to rank 1: no credits"
    says "Rank 1, credit message to rank 0: not due until 8 credits are owed"
    local ascii=$output
    run -1 env LC_ALL=C grep -P '[^ -~]' <<<"$ascii"
    run -0 env LC_ALL=C.UTF-8 weir draw sequence run.trace
    says "●────────────►│     #3 eager · 0 credits left"
    LC_ALL=C.UTF-8 weir draw sequence run.trace --ascii -o "a chart.txt"
    [[ $(<"a chart.txt") == "$ascii" ]]
    run -3 bash -c 'weir draw sequence run.trace >/dev/full'
}

@test "a window shows its own events, and a gap names the window that fills it" {
    weir run tour
    run -0 env LC_ALL=C weir draw sequence run.trace
    [[ $output =~ \[([0-9]+)\ events\ left\ out\ \((--from\ [0-9.]+us\ --to\ [0-9.]+us)\) ]]
    local left_out=${BASH_REMATCH[1]} window
    read -ra window <<<"${BASH_REMATCH[2]}"
    run -0 env LC_ALL=C weir draw sequence run.trace "${window[@]}"
    [[ $output != *"left out"* ]]
    ((${#lines[@]} > left_out / 2))

    local from to
    from=$(time_of 'map(select(.kind == "post" and .rank == 0))[2]')
    to=$(time_of 'map(select(.kind == "post" and .path == "read" and .rank == 0 and .peer == 2))[1]')
    window=(--from "${from}ns" --to "${to}ns" --rank "0,2")
    LC_ALL=C weir draw sequence run.trace "${window[@]}" -o window.txt
    grep -q '^ *rank 0  *rank 2$' window.txt
    grep -q '<rrrrrrrrrrrr.*RDMA read of' window.txt
    awk -v from="$from" -v to="$to" '$2 == "us" && ($1 * 1000 < from - 0.5 || $1 * 1000 > to + 0.5) { exit 1 }' window.txt
    [[ $(grep -c '\*.*#[0-9]' window.txt) == $(weir dump run.trace --json --kind post "${window[@]}" --peer 0,2 |
        jq -s 'map(select(.type != "none")) | length') ]]
}

@test "states counts the edges of its ranks and window, and credits ends where the window does" {
    weir run credit-withheld
    weir draw states run.trace --machine qp -o all.dot
    grep -q "prepare ×4" all.dot
    local connected
    connected=$(time_of 'map(select(.to == "connected" and .rank == 0))[0]')
    weir draw states run.trace --rank 0 --from "${connected}ns" -o late.dot
    [[ $(grep -c penwidth late.dot) == 1 ]]
    grep -q 'waiting-ack" -> "endpoint.connected".*penwidth' late.dot
    weir draw credits run.trace --to "$(time_of 'map(select(.kind == "post"))[0]')ns" -o c.svg
    grep -q ">3 at the sender<" c.svg
    grep -q ">1 in flight<" c.svg
}

@test "a long run's picture is wider than it is tall, unless more is asked for" {
    for name in flood tour all-to-all trickle; do
        weir run $name >/dev/null || [ $? = 1 ]
        weir draw sequence run.trace -o s.svg
        [[ $(<s.svg) =~ viewBox=\"0\ 0\ ([0-9]+)\ ([0-9]+) ]]
        ((BASH_REMATCH[1] > BASH_REMATCH[2]))
    done
    weir run flood
    run -0 weir draw sequence run.trace --events 1000
    [[ $output != *"left out"* ]]
}

@test "the first fault is shown, wherever it is" {
    weir run flood --fault "drop nth=100"
    run -0 weir draw sequence run.trace
    says "a packet was lost"
}

@test "any ledger can be charted, and the one that is stuck is" {
    weir run flood --set srq=on
    weir draw credits run.trace --ledger Send-Slots --rank 1 -o c.svg
    grep -q "Rank 1 .* rank 0, high lane: send-slots" c.svg
    run -1 grep -e "Rank 0" -e "shared-budget" c.svg
    run -2 weir draw credits run.trace --ledger send-slot -o c.svg
    says "did you mean 'send-slots'"
    weir draw credits "$WEIRTEST_SOURCE/traces/last-send-unsignalled.wtz" -o c.svg
    grep -m1 "Rank " c.svg | grep -q peer-share
    grep -q "Stalled at the end" c.svg
}

@test "options that do not apply are refused" {
    weir run flood
    run -2 weir draw credits run.trace --events 5 -o a.svg
    run -2 weir draw sequence run.trace --ledger credits
    run -2 weir draw sequence run.trace --ascii -o a.svg
    run -2 weir draw sequence run.trace --events 0
    says "is not a count"
    run -2 weir draw credits run.trace -o a.txt
}

@test "a scenario's name and text reach no picture as markup" {
    local name=$'<x>"&\e.weir'
    printf '%s\n' 'ranks 2 # </text><x>"' 'rank 0: recv 1 8 # <x>' >"$name"
    run -1 weir run "$name" -o "$name.trace" --json
    gives '.trace | startswith("<x>\"&\u001b")'
    for picture in sequence waits states; do
        weir draw $picture "$name.trace" -o "$name.svg"
        python3 -c 'import sys, xml.etree.ElementTree as tree
assert not tree.parse(sys.argv[1]).findall(".//{*}x")' "$name.svg"
    done
}

@test "ranks that are blocked in MPI are left waiting in their calls" {
    run -0 weir draw sequence "$WEIRTEST_SOURCE/traces/mpi-send-first-tcp.wtz"
    says "Left waiting at"
    says "Rank 0, in MPI_Send"
    says "Rank 1, in MPI_Send"
}
