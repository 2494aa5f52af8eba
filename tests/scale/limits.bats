# Each limit in docs/limits.md refuses by name, in 512 MiB of address space and 3 s of processor.
load ../support/launch
load ../support/commands

# refuses WORDS ARGUMENT...
refuses() {
    run -2 prlimit --as=$((512 << 20)) --cpu=3 weir "${@:2}"
    says "$1"
    [[ ! -e run.trace ]]
}

# refuses_lines WORDS LINE...
refuses_lines() {
    scenario "${@:2}"
    refuses "$1" run s.weir
}

@test "ranks" {
    refuses_lines "at most 4096" "ranks 4097"
    refuses_lines "s.weir:1:7" "ranks 99999999999999999999999"
    scenario "ranks 257"
    refuses "the limit is 256" run s.weir --nic ofi
    refuses "16" explore s.weir --exhaustive
}

@test "more connections than there is room for" {
    scenario "ranks 2000" "rank all: connect others"
    run -3 prlimit --as=$((512 << 20)) --cpu=3 weir run s.weir
    says "of address space (ulimit -v), and there is 0.5 GiB"
    [[ ! -e run.trace ]]
}

@test "sizes, times and tags" {
    refuses_lines "at most 1 GiB" "ranks 2" "rank 0: send 1 1025MiB"
    refuses_lines "a time may be at most" "ranks 2" "rank 0: compute 86401s"
    refuses_lines "a tag may be at most" "ranks 2" "rank 0: send 1 8 tag=0x8000000000000000"
    refuses_lines "the limit is 4 GiB" "ranks 4096" "rank all: irecv others 1MiB"
    refuses_lines "the limit is 4 GiB" "ranks 2" "rank 0: repeat 1000000000" "isend 1 0" end
    refuses_lines "8192" "ranks 2" "set credits=8193"
}

@test "repeats and nesting" {
    refuses_lines "at most 1000000000" "ranks 2" "rank 0: repeat 1000000001" wait end
    local huge="repeat 1000000000"
    refuses_lines "a block may run 100000000000" "ranks 2" "rank 0:" "$huge" "$huge" wait end end
    { printf 'ranks 2\nrank 0:\n' && yes "repeat 1" | head -100000; } >s.weir
    refuses "s.weir:19:1: loops may be nested at most 16 deep" run s.weir
}

@test "files" {
    refuses "a scenario may be at most 64 MiB long" run /dev/zero
    { echo "ranks 4096" && yes "rank all: wait" | head -16385; } >s.weir
    refuses "at most 16384 blocks" run s.weir
    { echo "ranks 2" && yes "fault drop" | head -33; } >s.weir
    refuses "32" run s.weir
    refuses "a schedule may be at most 16 MiB long" exec --schedule /dev/zero -- true
    { echo "weir-schedule 1" && seq -f 'rank 0 message@%.0f=1us' 8193; } >long
    refuses "at most 8192 choices" exec --schedule long -- true
    refuses "not a Weir trace" dump /dev/zero
}

@test "a packed trace that would unpack to no end, however large the file is" {
    { zstd -dc "$FROZEN/sim-full.wtz" && head -c 512M /dev/zero; } | zstd -1 >endless.wtz
    truncate -s 10G endless.wtz
    refuses "unpacks to over" doctor endless.wtz
}

@test "a trace that claims too many ranks" {
    cp -R "$FROZEN/sim-flight.trace" claims
    poke claims/sim.wtr 24 '\x01\0\x10\0'
    refuses "damaged header" doctor claims
    poke claims/sim.wtr 24 '\0\0\x10\0'
    run -1 prlimit --as=$((512 << 20)) --cpu=3 weir doctor claims
    says "there is no file for ranks 2-1048575"
}
