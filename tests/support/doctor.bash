# For trying the doctor on verbs programs, on the simulated NIC or a real one.
# shellcheck shell=bash disable=SC2154 # bats sets $output.

# try_one NAME COMMAND [EXEC-OPTION...]: records into NAME.trace. The live verdict goes to NAME.live.
try_one() {
    local name=$1 command=$2 stall=(--stall "${STALL:-500ms}" --on-stall kill)
    shift 2
    [[ $command == *" exit" ]] && stall=()
    # shellcheck disable=SC2086 # The command has arguments.
    timeout 300 weir exec -q "${stall[@]}" --expect ok "$@" -o "$name.trace" -- $command \
        >"$name.live" 2>&1 </dev/null || true
}

# records [EXEC-OPTION...] <<< LINES: each line is "COMMAND; VERDICT; PHRASE", the last two being
# patterns. The programs spend their time waiting, so several run at once.
records() {
    local command jobs=()
    while IFS=';' read -r command _; do
        [[ $command ]] || continue
        try_one "${command// /_}" "$command" "$@" 3>&- &
        jobs+=($!)
        ((${#jobs[@]} < ${AT_ONCE:-8})) || wait "${jobs[-${AT_ONCE:-8}]}"
    done
    wait "${jobs[@]}" 2>/dev/null || true
}

# judges <<< LINES: each of those, once recorded, has its verdict.
judges() {
    local command verdict phrase name tried=0 wrong=0
    while IFS=';' read -r command verdict phrase; do
        [[ $command ]] || continue
        name=${command// /_} tried=1
        weir doctor "$name.trace" >"$name.later" 2>&1 </dev/null || true
        is_diagnosed "$name" "${verdict# }" "${phrase# }" && continue
        echo "== $command: expected '${verdict# }' and '${phrase# }'"
        cat "$name".{live,later}
        wrong=1
    done
    ((tried && !wrong))
}

diagnoses() {
    local cases
    cases=$(cat)
    records "$@" <<<"$cases"
    judges <<<"$cases"
}

# A finding must name a process, and be the same afterwards as it was live.
is_diagnosed() {
    local live later
    live=$'\n'$(<"$1.live") later=$'\n'$(<"$1.later")
    [[ $later =~ ^$'\n'($2)$'\n'.*$3 ]] || return
    [[ $2 == ok ]] && [[ $live != *"Not as expected"* ]] && return
    [[ $live =~ $'\n'($2)$'\n'.*$3 && $live =~ Rank\ [01]\ is\ [a-z_-]+,\ pid\ [0-9]+ ]]
}

# The bugs of examples/credits that hang on any device.
credit_bugs() {
    cat <<END
verbs_credits --bug leak; deadlock: credit-leaked; Rank 0 lost 1 credit on its QP 0x.*2 are missing.*never posted
verbs_credits --bug no-wake; deadlock: never-retried; It has had 3 credits since here, and the queue was not tried again
verbs_credits --bug wide-window; deadlock: credit-withheld; Rank 1 owes 4 credits, but sends a credit message only when it owes 5
verbs_credits --bug hold-buffer; deadlock: buffer-held; Rank 1 has not reposted 4 receive buffers
END
}
