# A damaged trace gives every command all that is readable, and a warning about the rest.
load ../support/launch
load ../support/commands

# all_warn TRACE WARNING: each command warns, and all but those that need every record succeed.
all_warn() {
    local command
    while read -r command; do
        echo "weir $command $1"
        # shellcheck disable=SC2086 # The command is several words.
        run bare_weir $command "$1"
        says "warning: $2"
        case $command in
        doctor) [[ $output == *unknown* ]] ;;
        replay | extract* | *.pcap) ((status == 0 || status == 2)) ;;
        *) ((status == 0)) ;;
        esac
    done < <(readers)
    run -0 weir dump out.wtz
    says "warning: $2"
}

seqs_of() {
    weir dump --json --rank "$2" "$1" | jq -sc 'map(.seq)'
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    whole=$FROZEN/ranks-full.trace
    cp -R "$whole" hurt
    stage=$(word hurt/rank-1.wtr 216 8)
}

@test "a file that is cut short keeps every record before the cut" {
    truncate -s $((stage + 100 * 64 + 10)) hurt/rank-1.wtr
    all_warn hurt "rank-1.wtr is cut short"
    [[ $(seqs_of hurt 0) == "$(seqs_of "$whole" 0)" ]]
    # A record is a slot, unless it has extra bytes.
    local records
    records=$(od -An -v -w64 -tu1 -j"$stage" -N6400 hurt/rank-1.wtr | awk '$57 > 1' | wc -l)
    [[ $(seqs_of hurt 1) == "$(jq -nc "[range(1; $records + 1)]")" ]]
}

@test "a hole loses only the records in it" {
    dd if=/dev/zero of=hurt/rank-1.wtr bs=64 seek=$((stage / 64 + 100)) count=2 conv=notrunc status=none
    all_warn hurt "rank-1.wtr lacks records, first after rank 1 #"
    jq -ne "$(seqs_of "$whole" 1) - $(seqs_of hurt 1) | length == 1 or length == 2"
}

@test "a file with no header leaves the others" {
    poke hurt/rank-1.wtr 0 junk
    run -0 weir dump hurt
    says "warning: rank-1.wtr is not a Weir trace" && says "warning: there is no file for rank 1"
    [[ $(seqs_of hurt 0) == "$(seqs_of "$whole" 0)" ]]
}

@test "a packed trace that is cut short keeps its whole blocks" {
    whole=$WEIRTEST_SOURCE/traces/flood-sim.wtz
    head -c $(($(stat -c %s "$whole") / 2)) "$whole" >cut.wtz
    all_warn cut.wtz "the packed trace is damaged: it is cut short"
    weir dump cut.wtz >some
    (($(wc -l <some) > 1000))
    weir dump "$whole" | head -n "$(wc -l <some)" | cmp - some
}
