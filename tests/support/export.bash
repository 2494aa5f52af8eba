# shellcheck shell=bash
# Reads what `weir export` writes, with other people's readers.

EXPORT_TESTS=${BASH_SOURCE[0]%/*}/../export

# perfetto TRACE [OPTION...]: exports it, and leaves its events in events.json and its records in
# records.json.
perfetto() {
    weir export "$@" -o out.pftrace
    python3 "$EXPORT_TESTS/read_perfetto.py" out.pftrace >events.json
    weir dump "$1" --json | jq -s . >records.json
}

# wireshark TRACE [OPTION...]: exports it, and leaves what tshark makes of each packet in
# events.json, and its records, with the packets, in records.json. Nothing may be malformed.
wireshark() {
    weir export "$@" -o out.pcap
    local field fields=()
    for field in frame.time_epoch ip.{src,dst,ttl,checksum.status} _ws.malformed _ws.expert.severity \
        infiniband.{bth.{opcode,destqp,psn,a,padcnt},reth.{va,r_key,dmalen},aeth.syndrome} \
        infiniband.{atomiceth.swapdt,atomicacketh.origremdt,immdt,deth.{q_key,srcqp}} udp.length; do
        fields+=(-e "$field")
    done
    HOME=$PWD tshark -n -r out.pcap -o ip.check_checksum:TRUE -T json "${fields[@]}" 2>tshark.log |
        jq 'def hex: explode | reduce .[] as $c (0; 16 * . + ($c | if . > 96 then . - 87 else . - 48 end));
            map(._source.layers | with_entries(.key |= sub(".*(infiniband|_ws)\\."; "") | .value |= (.[-1] |
                if startswith("0x") then .[2:] | hex elif test("^[0-9]+$") then tonumber else . end)))' \
            >events.json
    { weir dump "$1" --json && weir dump "$1" --json --kind packet; } | jq -s . >records.json
    [[ $(python3 "$EXPORT_TESTS/check_icrc.py" out.pcap) == $(jq length events.json) ]]
    # The only remark allowed is on the TTL that marks a lost packet.
    holds 'length > 0 and all(.["bth.opcode"] and .["ip.checksum.status"] == 1 and (has("malformed") | not) and
                              (.["ip.ttl"] == 1 or (has("expert.severity") | not)))'
}

# holds FILTER: the events pass this jq test, in which `kind(K)` gives the records of that kind.
holds() {
    jq -e --slurpfile records records.json \
        'def kind($k): $records[0] | map(select(.kind == $k));
         def count(test): map(select(test)) | length; '"$1" events.json >/dev/null
}

# tshark reads in each packet what the trace has for it.
packets_match() {
    holds 'map([.["bth.opcode", "bth.destqp", "bth.psn"], (.["frame.time_epoch"] | tonumber * 1e9 | round)]) ==
           (kind("packet") | map([.opcode, .dest_qp, .psn, .t]))'
}

# time_of FILTER: in nanoseconds, that of the record of run.trace which this jq filter picks out.
time_of() {
    weir dump run.trace --json | jq -es "$1 | .t"
}
