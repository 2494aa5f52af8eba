# What earlier releases wrote, in traces/format-*/, must be read for ever. Never change those files
# to make this pass.
load ../support/launch
load ../support/commands

# refusal COMMAND TRACE: prints why that command has nothing to make of that trace, if so.
refusal() {
    case "$1 ${2##*/}" in
    "replay verbs-"* | extract*" verbs-"*) echo "verbs" ;;
    "replay blind"*) echo "--blind" ;;
    replay*-flight* | extract*-flight*) echo "trace=full" ;;
    *.pcap*-flight* | *.pcap*" ranks-"* | *.pcap*" blind"*) echo "packets" ;;
    esac
}

# reads_whole TRACE VERDICT
reads_whole() {
    local command why
    while read -r command; do
        echo "weir $command $1"
        why=$(refusal "$command" "$1")
        # shellcheck disable=SC2086 # The command is several words.
        run bare_weir $command "$1"
        [[ $output != *"is damaged"* && $output != *"cut short"* && $output != *"lacks records"* ]]
        if [[ $why ]]; then
            ((status == 2)) && says "$why"
        elif [[ $command == doctor ]]; then
            [[ ${lines[0]} == "${2/:/: }" ]]
        elif [[ $command == replay ]]; then
            [[ ${lines[0]} == same ]] || says "protocol revision 1,"
        else
            ((status == 0))
        fi
    done < <(readers)
}

# dumps_as TRACE FILE.zst: each record is there, with each field that it had. More may be added.
dumps_as() {
    weir dump --json "$1" 2>warnings >today
    [[ ! -s warnings ]]
    zstd -dcq "$2" | jq -es --slurpfile today today \
        'length == ($today | length) and ([., $today] | transpose | all(.[1] + .[0] == .[1]))'
}

schema_of() {
    tail -c +$(($(word "$1" 72 8) + 1)) "$1" | head -c "$(word "$1" 80 8)"
}

@test "the frozen files are as they were released" {
    cd "$FROZEN"
    sha256sum --check --quiet SHA256SUMS
}

@test "every command reads each trace whole, as a folder and packed" {
    local name verdict trace count=0
    while read -r name verdict _; do
        for trace in "$FROZEN/$name".{trace,wtz}; do
            [[ -e $trace || $name != blind ]] || continue
            dumps_as "$trace" "$FROZEN/$name.jsonl.zst"
            reads_whole "$trace" "$verdict"
            count=$((count + 1))
        done
    done < <(grep -v '^#' "$FROZEN/list")
    ((count == 13))
}

# The tools read records through C structs and enums, so a trace's own schema does not save it.
@test "no kind, field, word or state has moved" {
    weir run "$FROZEN/stuck.weir"
    schema_of run.trace/sim.wtr >today
    schema_of "$FROZEN/sim-full.trace/sim.wtr" | jq -r --slurpfile today today '
        def numbered: (. // []) | to_entries[] | [.key, .value];
        def facts:
            (.kinds[] | [.number, .name, .extra] as $kind |
                $kind, (.fields[] | $kind + [.name, .type, .offset, .size] + ([], (.words | numbered)))),
            (.machines | to_entries[] | [.value.number // .key, .value.name] as $machine | .value |
                $machine + ["state"] + (.states | numbered), $machine + ["on"] + (.triggers | numbered));
        [facts | tojson] | if length < 1000 then "too few facts" else (. - [$today[0] | facts | tojson])[] end
    ' >moved
    diff /dev/null moved
}

@test "a scenario and a schedule keep their meaning" {
    run -0 weir run "$FROZEN/everything.weir" --json
    gives '.verdict == "ok" and .messages == 3 and .bytes == 8320 and .seed == 7'
    run -0 weir run "$FROZEN/stuck.weir"
    run -1 weir exec --set trace=full -o run.trace --schedule "$FROZEN/leak.schedule"
    says "deadlock: credit-leaked"
    weir dump --json run.trace --kind wc | jq -es 'last.t > 5e6'
}

@test "every command refuses a newer format, and says what to do" {
    cp -R "$FROZEN/ranks-full.trace" newer
    poke newer/rank-1.wtr 8 '\x02'
    while read -r command; do
        # shellcheck disable=SC2086 # The command is several words.
        run -2 bare_weir $command newer
        says "rank-1.wtr has trace format 2, and this Weir reads up to 1; use a newer Weir"
    done < <(readers)
}

@test "a trace of another protocol revision is explained and extracted, and not replayed" {
    cp -R "$FROZEN/sim-full.trace" other
    poke other/sim.wtr 12 '\xff'
    run -2 weir replay other
    says "protocol revision 255" && says "weir extract"
    weir doctor other
    weir extract other -o again.weir
    run -0 weir run again.weir --json
    gives '.verdict == "ok" and .bytes >= 8320'
}

@test "what a later Weir may add to a header is passed over" {
    cp -R "$FROZEN/sim-full.trace" later
    poke later/sim.wtr 23 '\x80'                 # A flag.
    poke later/sim.wtr 152 '\x48\0\0\0\0\0\0\0\x08' # A sixth section.
    dumps_as later "$FROZEN/sim-full.jsonl.zst"
    run -0 weir replay later
}
