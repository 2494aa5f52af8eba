# weir sweep: what it varies, and its figures against ones that are worked out another way.
load ../support/launch

# sweeps STATUS ARGUMENT...
sweeps() {
    run "-$1" --separate-stderr weir sweep --json "${@:2}"
}

# refuses TEXT ARGUMENT...: before any point is run.
refuses() {
    run -2 weir sweep "${@:2}"
    says "$1"
    [[ $output != *verdict* ]]
}

stream() {
    scenario "ranks 2" "set ring_slots=0" "$@" "rank 0:" "repeat 20" "send 1 1k" "end" "recv 1 8" \
        "rank 1:" "repeat 20" "recv 0 1k" "end" "send 0 8"
}

# records TRACE KIND FILTER
records() {
    weir dump "$1" --json --kind "$2" | jq -s "$3"
}

@test "lists and ranges give every combination, the first key fastest" {
    stream
    sweeps 0 s.weir --vary 'Credits=1..3, 2..8:x2' --vary rnr_timer=10us..20us:+10us --vary srq=off
    gives '.varied == ["credits", "rnr_timer", "srq"]'
    gives '[.points[].values.credits] == [1, 2, 3, 4, 8, 1, 2, 3, 4, 8]'
    gives '.points[5].values == {credits: 1, rnr_timer: 20000, srq: "off"}'
    sweeps 0 s.weir --vary seed=0x4000000000000000..0xffffffffffffffff:x2
    gives '.points | length == 2'
}

@test "a point takes as long as weir run does, and --vary has the last word" {
    stream "choices none" "set credits=9"
    sweeps 0 s.weir --vary credits=2 --set credits=7
    gives ".points[0].time_ns == $(weir run s.weir --set credits=2 --json | jq .time_ns)"
    stream
    sweeps 0 s.weir --vary seed=5 --jitter
    gives ".points[0].time_ns == $(weir run s.weir --seed 5 --json | jq .time_ns)"
    sweeps 0 s.weir --vary seed=5,6
    gives '.points[0].time_ns == .points[1].time_ns'
}

@test "size changes only the largest size, and ranks stretches the last block" {
    stream
    sweeps 0 s.weir --vary size=0,16k
    gives '[.points[].bytes] == [8, 20 * 16384 + 8]'
    scenario "ranks 4" "rank 0: recv others 64" "rank 1-3: send 0 64"
    sweeps 0 s.weir --vary ranks=1,2,9
    gives '[.points[] | .messages] == [null, 1, 8] and .points[0].verdict == "refused"'
}

@test "latency and bandwidth agree with the trace" {
    scenario "ranks 2" "rank 0:" "send 1 64k tag=1" "send 1 100 tag=2" "send 1 200 tag=3" "barrier" \
        "rank 1:" "recv 0 64k tag=1" "poll 1ms" "recv 0 100 tag=2" "poll 1ms" "recv 0 200 tag=3" "barrier"
    sweeps 0 s.weir --vary credits=4 --keep kept
    trace=kept/credits=4.trace
    sent=$(records $trace call 'map(select(.call == "put" and .length > 0).t)')
    got=$(records $trace event 'map(select(.rank == 1 and .length > 0).t)')
    first=$(records $trace post '.[0].t')
    gives ".points[0] | .trace == \"$trace\" and .latency_ns == ${got}[1] - ${sent}[1] and
        .latency_p99_ns == ${got}[2] - ${sent}[2] and .unexpected == 2 and
        .unexpected_memory_bytes == 300 + 2 * 64 and
        (.bandwidth_bytes_per_s - 65836e9 / (${got}[2] - $first) | fabs) < 1"
    sweeps 0 s.weir --vary credits=4 --warm-up 2
    gives ".points[0] | .latency_ns == ${got}[2] - ${sent}[2] and
        (.messages_per_s - 1e9 / (${got}[2] - ${got}[1]) | fabs) < 1"
    sweeps 0 s.weir --vary credits=4 --warm-up 3
    gives '.points[0] | .latency_ns == null and .bandwidth_bytes_per_s == null and .time_ns > 0'
}

@test "stalls agree with the doctor, and closing is not counted" {
    stream
    sweeps 0 s.weir --vary credits=1,64 --keep kept
    waited=$(weir doctor kept/credits=1.trace --json | jq '.delays[] | select(.for == "credits" and .rank == 0)')
    gives ".points[0] | .stalls == 19 and .stalled_ns == ($waited).total_ns and .credit_messages >= 19"
    gives '.points[1] | .stalls == 0 and .stalled_ns == 0 and .credit_messages == 0'
    scenario "ranks 9" "set srq=on srq_budget=1" "rank 0: recv others 64" "rank 1-8: send 0 64"
    sweeps 0 s.weir --vary srq_buffers=1,64
    gives '.points[0].rnr > 0 and (.points[1] | .rnr == 0 and .stalls == 0)'
}

@test "receive memory is what was registered for buffers and rings, however often they are used" {
    scenario "ranks 3" "set ring_threshold=2" "rank 1-2:" "repeat 2" "repeat 5" "send 0 8" "recv 0 8" \
        "end" "close 0" "end" "rank 0:" "repeat 10" "recv others 8" "send others 8" "end"
    sweeps 0 s.weir --vary srq=off,on --keep kept
    for point in 0 1; do
        trace=$(jq -r ".points[$point].trace" <<<"$output")
        registered=$(records "$trace" nic 'map(select(.rank == 0 and .call == "register").size) | add')
        gives ".points[$point] | .receive_memory_bytes == $registered and .ring_writes > 0 and
            .pinned_memory_bytes >= $registered"
    done
}

@test "a hang has a verdict and no speed, and a refusal alone is no failure" {
    stream
    mkdir tmp
    TMPDIR=$PWD/tmp sweeps 1 s.weir --set credits=4 --vary flaw=window-too-wide,none
    gives '.points[0] | .verdict == "deadlock" and .cause == "credit-withheld" and .messages == 4 and
        .stalls == 1 and .as_expected == false and [.time_ns, .bandwidth_bytes_per_s, .trace] == [null, null, null]'
    gives '.points[1].as_expected'
    rmdir tmp
    run -0 weir sweep s.weir --vary credit_window=16..23 -o plot.svg
    says "credit_window=17: credit_window=17 is above credits=16"
    says "And 2 more"
    grep -q '>refused<' plot.svg
    run -2 weir sweep s.weir --vary credit_window=17 -o none.svg
    [ ! -e none.svg ]
    run -1 weir sweep head-to-head --vary size=64,1MiB
    says "size=64B: The verdict should have been 'deadlock application-wait'."
    run -1 weir sweep s.weir --vary fault=kill:rank=1:at=50us --keep kept
    says "Next: weir doctor kept/fault=kill:rank=1:at=50us.trace"
}

@test "a warning that every point earns is given once" {
    stream
    run -0 weir sweep s.weir --vary seed=1,2 --set cq_size=1 --fault 'drop nth=99999'
    [ "$(grep -c 'never fired' <<<"$output")" = 1 ]
    [ "$(grep -c 'cq_size=1 is too low' <<<"$output")" = 1 ]
}

@test "on a real back end the same figures come from the trace" {
    stream
    sweeps 0 s.weir --vary nic=sim,ofi --vary trace=full,off
    gives '.points | .[1].receive_memory_bytes == .[0].receive_memory_bytes and .[1].latency_ns > 0 and
        .[1].rnr == null and .[2].latency_ns == .[0].latency_ns and
        (.[3] | .latency_ns == null and .time_ns > 0 and .messages == 21)'
    run -3 weir sweep s.weir --vary nic=ofi,verbs --vary seed=1,2 --set device=absent
    says refused
    [ "$(grep -c "using libfabric" <<<"$output")" = 1 ]
}

@test "CSV has the JSON's figures" {
    stream
    sweeps 0 s.weir --vary size=1k --vary 'device=a"b' -o out.csv
    mapfile -t rest < <(jq -r '.points[0] | del(.values, .summary, .as_expected, .trace) |
        (keys_unsorted | join(",")), (map(. // "") | join(","))' <<<"$output")
    printf '%s\n' "size,device,${rest[0]}" '1024,"a""b",'"${rest[1]}" | diff - out.csv
    weir sweep s.weir --vary size=1k --vary 'device=a"b' --csv | cmp - out.csv
}

@test "a plot has a chart for each measure, and lines or bars" {
    stream
    weir sweep s.weir --vary size=1MiB,64,8k --vary profile=modern,2003 --measure latency -o lines.svg -o lines.png
    grep -q '>size (log scale)<' lines.svg
    grep -q '>(log scale)<' lines.svg
    grep -q '>profile=2003<' lines.svg
    [ "$(grep -c 'd="M[0-9. ]*L[0-9. ]*L[0-9. ]*"' lines.svg)" = 2 ]
    [[ $(head -c 4 lines.png) == *PNG ]]
    run -0 weir sweep s.weir --vary srq=off,on --vary 'device=<a>,b' --measure bytes,rnr -o bars.svg
    [ "$(grep -c '>20.01 KiB<' bars.svg)" = 4 ]
    grep -q 'device=&lt;a&gt;' bars.svg
    weir sweep s.weir --vary credits=4 -o one.svg
    [ "$(grep -c 'font-size="13".*bold' one.svg)" = 5 ]
    run ! grep -wi 'nan\|inf' lines.svg bars.svg one.svg
}

@test "bad usage is refused before anything runs" {
    refuses "say what to vary" flood
    refuses "such as credits=2,4,8" flood --vary credits
    refuses "did you mean 'ranks'" flood --vary rank=2
    refuses "did you mean 'credits'" flood --vary credit=2
    refuses "--vary credits: " flood --vary credits=1,2,0
    refuses "5000 is not from 1 to 4096" flood --vary ranks=2,5000
    refuses "a value is missing" flood --vary credits=1,,2
    refuses "is not a range" flood --vary credits=1,2,...,8
    refuses "runs backwards" flood --vary credits=8..1
    refuses "end the range with a step" flood --vary size=64..1MiB
    refuses "never leaves 0B" flood --vary size=0..64:x2
    refuses "at most 10000 points" flood --vary seed=0..10000
    refuses "at most 10000 points" flood --vary seed=0..100 --vary credits=1..100
    refuses "given twice" flood --vary credits=1 --vary credits=2
    refuses "--vary flaw: " flood --vary flaw=none,nonsense
    refuses "use --keep" flood --vary trace_dir=a,b
    refuses "did you mean 'latency'" flood --vary credits=1 --measure time,latncy
    refuses "--warm-up counts messages" flood --vary credits=1 --warm-up 5us
    refuses "must end in .csv, .svg" flood --vary credits=1 -o plot.gif
    refuses "cannot write absent/a.csv" flood --vary credits=1 -o absent/a.csv
    refuses "would have 9 series" flood --vary srq=on --vary credits=1..9 -o a.svg
    refuses "choose --csv or --json" flood --vary credits=1 --csv --json
    refuses "--set: " flood --vary credits=1 --set nonsense=1
    WEIR_JOB=. refuses "without mpirun" flood --vary credits=1
    scenario "ranks 2" "choices none" "rank all: barrier"
    refuses "no step of s.weir has a size" s.weir --vary size=1
    refuses "fixes its schedule" s.weir --vary seed=1 --jitter
    refuses "--keep: cannot make" s.weir --vary seed=1 --keep s.weir/kept
}
