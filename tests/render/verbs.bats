# Pictures and exports of other people's verbs programs.
# shellcheck disable=SC2016 # The variables in single quotes are jq's.
load ../support/launch
load ../support/exec
load ../support/export

setup_file() {
    exec_setup_file
    exec_stage bin/verbs_credits bin/verbs-mistakes tests/odd_names
}

teardown_file() {
    exec_teardown_file
}

# recorded COMMAND...: runs one that writes run.trace, and brings that here.
recorded() {
    "$@" >run.log || [ $? = 1 ]
    mv "$EXEC_WORK/run.trace" .
}

# shows FILE.svg TEXT...: it is well-formed, and has each of these as text.
shows() {
    local text
    python3 -c 'import sys, xml.etree.ElementTree as tree
print("\n".join(node.text or "" for node in tree.parse(sys.argv[1]).findall(".//{*}text")))' "$1" >text
    for text in "${@:2}"; do
        grep -qF -- "$text" text || { echo "no '$text' in:" && cat text && false; }
    done
}

@test "ibv_rc_pingpong is drawn and exported" {
    recorded exec_pair -o run.trace --set trace=full -- ibv_rc_pingpong -n 5 -s 2500 -m 1024 -r 20
    run -0 env LC_ALL=C weir draw sequence run.trace
    says "INIT -> RTR -> RTS"
    says "x20"
    says "19 receives left"
    [[ $(grep -c '\*.*#[1-5] send of 2.4.* KiB on QP' <<<"$output") == 10 ]]
    weir draw sequence run.trace -o s.svg
    shows s.svg ibv_rc_pingpong "#1 send of"
    weir draw credits run.trace -o c.svg
    shows c.svg ": receive-buffers" ": send-slots" ": cq-slots"
    weir draw states run.trace -o m.svg
    shows m.svg verbs-qp "modify ×2"
    run -1 grep endpoint text
    weir draw waits run.trace -o w.svg
    shows w.svg ok

    perfetto run.trace
    holds 'count(.flow_ids) == 10 and count(.terminating_flow_ids) == 10'
    holds 'any(.track[0] == "rank 1 (ibv_rc_pingpong)" and (.track[2] // "" | test("^send-slots · QP 0x[0-9a-f]+ to rank 0$")))'
    wireshark run.trace
    packets_match
    holds '[range(3) as $opcode | count(.["bth.opcode"] == $opcode)] == [10, 10, 10]'
    holds 'map([.["ip.src", "ip.dst"]]) | unique == [["10.0.0.1", "10.0.0.2"], ["10.0.0.2", "10.0.0.1"]]'
}

@test "ibv_ud_pingpong is drawn and exported" {
    recorded exec_pair -o run.trace --set trace=full -- ibv_ud_pingpong -n 5 -s 100 -r 20
    run -0 env LC_ALL=C weir draw sequence run.trace
    [[ $(grep -c '\*.*#[1-5] send of 100 B on QP' <<<"$output") == 10 ]]
    weir draw credits run.trace --ledger send-slots -o c.svg
    shows c.svg "Rank 0, QP" "Rank 1, QP"
    perfetto run.trace
    holds 'count(.flow_ids) == 10 and count(.terminating_flow_ids) == 10'
    wireshark run.trace
    packets_match
    holds 'length == 10 and all(.["bth.opcode"] == 100 and .["deth.q_key"] == 286331153)'
    holds 'map(.["deth.srcqp"]) == (kind("packet") | map(.src_qp))'
}

@test "declared credits go round like Weir's, and none is ever missing" {
    recorded as_user weir exec -o run.trace --set trace=full -- verbs_credits --jobs 6
    weir draw credits run.trace -o c.svg
    shows c.svg "Where the credits are"
    for pocket in 0 1 2 3 4; do grep -q "<path fill=\"url(#pocket$pocket)" c.svg; done
    run -1 grep -E '<path fill="url.#pocket[56]' c.svg
    run -0 env LC_ALL=C weir draw sequence run.trace --events 1000
    says "~~> credit message"
    [[ $output =~ returns\ [34]\ credits ]]
    says "1 credit left"
    says "session: new -> open"
    weir draw states run.trace --machine session -o m.svg
    shows m.svg "connect ×2"
}

@test "a declared leak is in every picture of a flight trace" {
    recorded as_user weir exec -o run.trace --set trace_tail=4KiB --stall 200ms -- verbs_credits --bug leak
    weir draw credits run.trace -o c.svg
    shows c.svg "Stalled at the end" "2 missing" "2 owed"
    weir draw waits run.trace -o w.svg
    shows w.svg "credit-leaked" "waits for"
    run -0 weir draw sequence run.trace
    says "Left waiting"
    perfetto run.trace
    holds 'any(.track[1] == "evidence") and (.[-2].name | endswith("credit-leaked"))'
    holds 'any(.track[1] == "stalls" and (.name // "" | endswith("no credits")))'
    run -2 weir export run.trace -o a.pcap
    says "--set trace=full"
}

@test "a program's names stay text, and its UC and UD packets decode" {
    local name=$'<b>"\\N&\e[2J\xff\u202e\u00e9' uc ud rkey
    ln -s odd_names "$EXEC_STAGE/bin/$name"
    recorded as_user weir exec -o run.trace --set trace=full -- "$name" "$name"
    read -r uc ud rkey <run.log
    for picture in states sequence credits waits; do
        weir draw $picture run.trace -o $picture.svg
        shows $picture.svg
    done
    shows states.svg "%3Cb%3E%22%5CN%26%1B" "not declared" room elsewhere
    shows credits.svg ": %3Cb%3E%22%5CN%26%1B" "Stalled at the end"
    shows sequence.svg '<b>"\N&' "#1 write-imm of 10 B"
    LC_ALL=C weir draw sequence run.trace -o ascii.txt
    run -1 env LC_ALL=C grep -P '[^ -~]' ascii.txt
    LC_ALL=C.UTF-8 weir draw sequence run.trace -o utf8.txt
    run -1 env LC_ALL=C.UTF-8 grep -aP '\p{C}' utf8.txt
    perfetto run.trace
    holds 'any(.track[0] | startswith("rank 0 (<b>\"\\N&")) and count(.terminating_flow_ids) == 2'
    holds 'any(.type == "counter" and (.track[2] | startswith("%3Cb%3E")))'

    wireshark run.trace
    holds "map([.[\"bth.opcode\", \"bth.destqp\", \"reth.r_key\", \"deth.srcqp\"]]) ==
           [[43, $uc, $rkey, null], [101, $ud, null, $ud]]"
    holds 'all(.immdt == "0a:0b:0c:0d" or .immdt == "0a0b0c0d")'
}

@test "a program without annotations is seen to stall on its queues" {
    recorded as_user weir exec -o run.trace --stall 200ms -- verbs-mistakes rnr-srq
    weir draw credits run.trace -o c.svg
    shows c.svg "SRQ" ": receive-buffers" "Stalled at the end" "not posted"
    run -0 weir draw sequence run.trace
    says "the peer had no receive posted"
    says "Left waiting"
    [[ $output != *"left out"* ]]

    rm -r run.trace
    recorded as_user weir exec -o run.trace --stall 200ms -- verbs-mistakes never-signals
    weir draw credits run.trace -o c.svg
    shows c.svg ": send-slots" "Stalled at the end"
    run -0 weir draw sequence run.trace
    says "unsignalled"
    says "fails: ENOMEM"
}

@test "a process that has exited waits for nothing" {
    recorded as_user weir exec -o run.trace --stall 200ms -- verbs-mistakes rnr-finite exit
    run -0 weir draw sequence run.trace
    says "exits with status 1"
    says "No rank shown is left waiting"
    weir draw waits run.trace -o waits.dot
    run -1 grep -E 'r[01] -> r[01]' waits.dot
}
