# For trying the doctor on verbs programs, on the simulated NIC or a real one.
# shellcheck shell=bash disable=SC2154 # bats sets $output.

# try_one NAME COMMAND [EXEC-OPTION...]: records into NAME.trace. The live verdict goes to NAME.live,
# and that from the trace afterwards to NAME.later.
try_one() {
    local name=$1 command=$2 stall=(--stall "${STALL:-500ms}" --on-stall kill)
    shift 2
    [[ $command == *" exit" ]] && stall=()
    # shellcheck disable=SC2086 # The command has arguments.
    timeout 300 weir exec -q "${stall[@]}" --expect ok "$@" -o "$name.trace" -- $command \
        >"$name.live" 2>&1 </dev/null || true
    weir doctor "$name.trace" >"$name.later" 2>&1 || true
}

# diagnoses [EXEC-OPTION...] <<< LINES: each line is "COMMAND; VERDICT; PHRASE", the last two being
# patterns. The programs spend their time waiting, so several run at once.
diagnoses() {
    local commands=() verdicts=() phrases=() command verdict phrase i wrong=0 jobs=()
    while IFS=';' read -r command verdict phrase; do
        [[ $command ]] || continue
        try_one "${command// /_}" "$command" "$@" 3>&- &
        jobs+=($!) commands+=("$command") verdicts+=("${verdict# }") phrases+=("${phrase# }")
        ((${#jobs[@]} < ${AT_ONCE:-8})) || wait "${jobs[-${AT_ONCE:-8}]}"
    done
    wait "${jobs[@]}" 2>/dev/null || true
    for i in "${!commands[@]}"; do
        is_diagnosed "${commands[i]// /_}" "${verdicts[i]}" "${phrases[i]}" && continue
        echo "== ${commands[i]}: expected '${verdicts[i]}' and '${phrases[i]}'"
        cat "${commands[i]// /_}".{live,later}
        wrong=1
    done
    ((${#commands[@]} && !wrong))
}

# A finding must name a process, and be the same afterwards as it was live.
is_diagnosed() {
    local live later
    live=$'\n'$(<"$1.live") later=$'\n'$(<"$1.later")
    [[ $later =~ ^$'\n'($2)$'\n'.*$3 ]] || return
    [[ $2 == ok ]] && [[ $live != *"Not as expected"* ]] && return
    [[ $live =~ $'\n'($2)$'\n'.*$3 && $live =~ Rank\ [01]\ is\ [a-z_-]+,\ pid\ [0-9]+ ]]
}
