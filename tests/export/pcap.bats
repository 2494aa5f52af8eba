# weir export, for Wireshark.
load ../support/launch
load ../support/export

@test "a run with the default settings decodes, and agrees with its posts and QPs" {
    weir run flood
    wireshark run.trace
    packets_match
    holds 'count(.["bth.opcode"] == 4) == (kind("post") | count(.path == "send"))'
    holds 'count(.["bth.opcode"] == 10) == (kind("post") | count(.path == "ring"))'
    holds 'map(select(.["bth.opcode"] == 10)) | all(.["udp.length"] == 8 + 12 + 16 + .["reth.dmalen"] + 4)'
    # Each QP's requests go to the QP that it was connected to, and count up from its first PSN.
    # shellcheck disable=SC2016 # These are jq's variables.
    holds '. as $all | kind("qp") | length == 4 and all(. as $qp | $all |
           map(select(.["ip.src"] == "10.0.0.\($qp.rank + 1)" and .["ip.dst"] == "10.0.0.\($qp.peer + 1)" and
                      .["bth.destqp"] == $qp.remote_number and .["bth.opcode"] != 17)["bth.psn"]) |
           length > 0 and . == [range(length) | ($qp.psn + .) % 16777216])'
    [[ $(weir dump run.trace) != *packet* ]]
}

@test "reads, writes and atomics decode, and so do drops, NAKs and resends" {
    scenario "ranks 2" "set mtu=256 srq=on srq_buffers=2 srq_budget=8 srq_share=8 unsafe=on" "choices none" \
        "fault drop rank=0 nth=2" "rank 0:" "send 1 701" "repeat 8" "isend 1 701" "end" "put 1 1k" "get 1 1k" \
        "get 1 8" "atomic 1" "wait" "rank 1:" "recv 0 701" "compute 500us" "repeat 8" "recv 0 701" "end" \
        "rank all: barrier"
    weir run s.weir
    wireshark run.trace
    packets_match
    holds '[0, 1, 2, 4, 6, 7, 8, 12, 13, 14, 15, 16, 17, 18, 20] - map(.["bth.opcode"]) == []'
    holds 'any(.["aeth.syndrome"] == 96) and any(.["aeth.syndrome"] // 0 | . >= 32 and . < 64)'
    holds 'count(.["ip.ttl"] == 1) | . > 0 and . == (kind("fault") | length)'
    holds 'map(select(.["bth.opcode"] < 13) | [.["ip.src", "bth.destqp", "bth.psn"]]) | length > (unique | length)'
    holds 'any(.["bth.opcode"] == 12 and .["reth.dmalen"] == 1024) and any(.["bth.padcnt"] == 3)'
    holds 'any(.["atomiceth.swapdt"] == 1) and any(has("atomicacketh.origremdt"))'
}

@test "a window has the packets to and from its ranks" {
    weir run ring
    local from to
    from=$(time_of 'map(select(.kind == "post"))[20]')
    to=$(time_of 'map(select(.kind == "post"))[60]')
    wireshark run.trace --rank 1 --from "${from}ns" --to "${to}ns"
    holds "length == (kind(\"packet\") | count((.rank == 1 or .peer == 1) and .t >= $from and .t <= $to))"
    holds 'any(.["ip.src"] == "10.0.0.2") and any(.["ip.dst"] == "10.0.0.2")'
    run -2 weir export run.trace --to 1us -o none.pcap
    says "no packets for these ranks and times"
}

@test "packets renumber nothing, and a trace without them says why" {
    weir run flood -o "with them"
    weir run flood --set trace_packets=0
    cmp <(weir dump "with them" --json) <(weir dump run.trace --json)
    run -2 weir export run.trace -o a.pcap
    says "trace_packets=0"
    weir run flood --set trace=flight
    run -2 weir export run.trace -o a.pcap
    says "--set trace=full"
    run -2 weir export "$WEIRTEST_SOURCE/traces/flood-softroce.wtz" -o a.pcap
    says "only the simulated NIC"
    [[ $(echo a.pcap*) == "a.pcap*" ]]
    weir run flood --set trace_packets=10
    run -0 weir export run.trace -o a.pcap
    says "only the first 10 packets"
}

@test "an export replaces only an export, and appears whole or not at all" {
    weir run flood
    weir pack run.trace -o "a b.wtz"
    for format in pcap pftrace; do
        weir export run.trace -o "a b.$format"
        cp "a b.$format" first
        weir export "a b.wtz" -o "a b.$format"
        cmp first "a b.$format"
        run -3 bash -c "trap '' XFSZ; ulimit -f 4; weir export run.trace -o 'a b.$format'"
        cmp first "a b.$format"
        echo "somebody's only capture of the bug" >"mine.$format"
        run -2 weir export run.trace -o "mine.$format"
        says "is not an export"
        grep -q only "mine.$format"
    done
    run -2 weir export run.trace -o a.json
    says "must end in .pftrace"
    run -2 weir export run.trace
    says "-o FILE"
    run -2 weir export run.trace --rank 7 -o a.pcap
    run -2 weir export absent -o a.pcap
}
