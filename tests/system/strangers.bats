# Bytes that do not come from the job, sent to the out-of-band port of one that is running.
load ../support/launch

teardown() {
    for job in $(jobs -pr); do
        kill "$job"
    done
}

is_listening() {
    notice=$(readlink weir-job-*/address-0-0)
}

has_refused() {
    weir dump run.trace --rank 0 --kind note 2>&1 | grep -q "refused on the out-of-band port: $1"
}

# call BYTES REASON
call() {
    printf '%b' "$1" >bytes # printf would write each line apart, and could be hung up on between them.
    cat bytes >"/dev/tcp/127.0.0.1/${notice#* }"
    eventually has_refused "$2"
}

is_waiting() {
    weir dump run.trace --rank 0 --kind program 2>&1 | grep -q recv
}

@test "strangers are refused, the refusals are traced, and the job goes on" {
    # Rank 1 computes first, and is held there until the last stranger has been dealt with.
    scenario "ranks 2" "rank 1: compute 3s" "rank 1: send 0 8" "rank 0: recv 1 8" \
        "rank all:" "repeat 100" "irecv prev 64" "isend next 64" "end"
    TMPDIR=$PWD weir run s.weir --nic ofi --stall 60s --json >result 3>&- &
    parent=$!
    eventually is_listening
    [ "${notice% *}" = 127.0.0.1 ]
    rank_1=$(pgrep --newest --parent "$parent")
    kill -STOP "$rank_1"
    eventually is_waiting

    call 'GET / HTTP/1.0\r\n\r\n\xff\x00\xfe' "it does not speak this version"
    call 'WEIROOB1abc' "it hung up half-way through its hello"
    call "WEIROOB1$(printf %048d 0)" "it does not hold this job's key"
    call '' "it hung up without a word"

    kill -CONT "$rank_1"
    wait "$parent"
    jq -e '.verdict == "ok" and .messages == 201' result
    [ "$(weir dump run.trace --kind oob-receive | grep -c refused)" = 4 ]
    run -0 weir replay run.trace
}
