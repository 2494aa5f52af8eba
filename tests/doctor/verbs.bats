# The doctor on plain verbs programs, on the simulated NIC.
# shellcheck disable=SC2030,SC2031 # Each test has its own $output.
load ../support/launch
load ../support/doctor

QP='QP 0x[0-9a-f]+'

# The same mistakes, however the program then waits.
five_causes() {
    cat <<END
verbs-mistakes rnr $1; .*: receiver-not-ready; Rank 1 has no receive posted on $QP
verbs-mistakes rnr-finite $1; failed: receiver-not-ready; Rank 1 had no receive posted on $QP
verbs-mistakes never-signals $1; .*: unsignalled; Rank 0's $QP to rank 1 has a full send queue
verbs-mistakes signals-too-seldom $1; .*: unsignalled; 8 posts on $QP to rank 1 asked for no completion
verbs-mistakes send-cq-overrun $1; failed: cq-overrun; Rank 0's CQ 1, which serves $QP
verbs-mistakes peer-in-init $1; .*: not-connected; rank 1's $QP, which is still in INIT
verbs-mistakes wrong-qp-number $1; .*: not-connected; Rank 0's $QP was given the wrong QP number
verbs-mistakes peer-killed $1; failed: peer-gone; Rank 1 died .* rank 0's $QP
verbs-mistakes peer-exits-while-awaited $1; .*: peer-gone; Rank 1 exited with status 0, while rank 0's $QP
END
}

@test "each cause names its process and QP, whether the program spins, sleeps, pauses or exits" {
    diagnoses < <(for ending in spin sleep pause exit; do five_causes $ending; done)
}

@test "a full trace says the same" {
    five_causes sleep | diagnoses --set trace=full
}

@test "other mistakes are told apart" {
    diagnoses <<END
verbs-mistakes rnr-srq sleep; stalled: receiver-not-ready; Rank 1's shared receive queue behind $QP is empty
verbs-mistakes rnr-immediate sleep; stalled: receiver-not-ready; retried for ever .*RNR waits in a row, of 10.2 ms
verbs-mistakes ud-no-receive sleep; stalled: receiver-not-ready; are dropped
verbs-mistakes uc-no-receive sleep; stalled: receiver-not-ready; are dropped
verbs-mistakes forgets-to-signal sleep; deadlock: unsignalled; where nothing can complete
verbs-mistakes refused-and-dropped sleep; deadlock: never-retried; Slots have come back
verbs-mistakes receive-cq-overrun sleep; failed: cq-overrun; Rank 1's CQ 1.*sized for 4 completions
verbs-mistakes peer-in-init-no-timeout sleep; stalled: not-connected; lacks IBV_QP_RQ_PSN.*timeout of 0
verbs-mistakes send-in-init exit; failed: not-connected; Rank 0's ibv_post_send
verbs-mistakes wrong-qp-number-back sleep; .*: not-connected; Rank 1's $QP was given the wrong QP number
verbs-mistakes wrong-address sleep; .*: not-connected; wrong address: it sends to $QP at LID 2
verbs-mistakes wrong-addresses sleep; .*: not-connected; wrong address.*Rank 1 has the same mistake
verbs-mistakes bad-receive-key sleep; failed; Rank 1's $QP to rank 0 failed with LOC_PROT_ERR
verbs-mistakes psn-behind sleep; .*: not-connected; came too early
verbs-mistakes psn-ahead sleep; .*: not-connected; for repeats
verbs-mistakes mtu sleep; failed: not-connected; path MTU of 1024, but rank 1's $QP has 256
verbs-mistakes ud-wrong-qkey sleep; stalled: not-connected; 4 messages from rank 0 never reached.*Q_Key
verbs-mistakes bad-rkey sleep; failed; REM_ACCESS_ERR.*names no region
verbs-mistakes short-receive sleep; failed; receive holds 8 bytes, and rank 0's last message has 64
verbs-mistakes wrong-cq spin; stalled: no-progress; Rank 1's CQ 2.* holds 4 completions.*looks in CQ 1 instead
verbs-mistakes wrong-cq exit; failed: no-progress; Rank 1's CQ 2
verbs-mistakes send-cq-not-polled sleep; stalled: no-progress; Rank 0's CQ 1.*never armed
verbs-mistakes not-rearmed sleep; stalled: no-progress; not armed again
verbs-mistakes peer-killed-while-awaited pause; failed: peer-gone; never told
verbs-mistakes peer-destroys-qp sleep; .*: peer-gone; Rank 1 has destroyed its $QP
ibv_xsrq_pingpong; failed; exited with status 1, after a warning.*ibv_open_xrcd: EOPNOTSUPP
rping -c -a 127.0.0.1 -C 1; failed: not-connected; Rank 0 could not connect.*REJECTED
verbs-mistakes own-failure; failed; Rank 1 exited with status 3. Its verbs calls show no reason
END
}

@test "a peer under another GID is found" {
    diagnoses --roce <<END
verbs-mistakes wrong-sgid sleep; .*: not-connected; rank 1's dgid or rank 0's sgid_index is wrong
verbs-mistakes wrong-sgids sleep; .*: not-connected; rank 1's $QP at GID fe80.*sgid_index is wrong.*the same mistake.*connected to another GID
END
}

@test "healthy programs are ok, and idle ones are not blamed" {
    diagnoses <<END
verbs-mistakes healthy; ok; Every process finished
verbs-mistakes healthy-ud; ok;
verbs-mistakes late-receives; ok;
verbs-mistakes unsignalled-tail; ok;
verbs-mistakes flush; ok;
verbs-mistakes underscore-exit; ok; called _exit
verbs-mistakes idle sleep; stalled; no QP is in trouble.*weir/annotate.h
END
}

@test "a declared ledger or waiter gets the causes that Weir's own get" {
    diagnoses <<END
verbs-annotated count-overwritten; violation: credit-leaked; Rank 0 lost 1 token on its $QP.*The sum broke here
verbs-annotated no-refund sleep; deadlock: credit-leaked; a send failed to post, and its 1 token was not put back
verbs-annotated grant-ignored sleep; deadlock: credit-leaked; 2 are missing.*Rank 1 has granted 2 tokens
verbs-annotated arrivals-not-counted sleep; deadlock: credit-leaked; rank 1 has counted 0
verbs-annotated never-owed sleep; deadlock: credit-leaked; never counted 2 tokens as owed
verbs-annotated none-issued sleep; deadlock: credit-leaked; None was ever issued
verbs-annotated never-granted spin; stalled: credit-withheld; Rank 1 owes 2 tokens, and has polled since
verbs-annotated own-excuse sleep; deadlock: credit-withheld; "one in flight"
verbs-annotated no-reserve sleep; deadlock: grant-blocked; Rank 1's credit message is due but it has 0 tokens
verbs-annotated grant-behind-unsignalled sleep; deadlock: unsignalled; 1 post on $QP to rank 0 asked for no
verbs-annotated pool-leaked sleep; deadlock: credit-leaked; Of 1 bounce buffer issued
verbs-annotated pool-refilled pause; stalled: never-retried; It has had 1 bounce buffer since here
verbs-annotated pool-unsignalled sleep; deadlock: unsignalled; waiting for a bounce buffer
verbs-annotated pool-held sleep; deadlock: buffer-held; may be holding them
verbs-annotated slots-came-back sleep; deadlock: never-retried; a send slot
verbs-annotated slots-miscounted sleep; stalled; posts hold only 1 of its 8 slots.*It had 8 in use here
verbs-annotated both-receive sleep; stalled: application-wait; a message from rank 1.*a message from rank 0
verbs-annotated own-lack sleep; stalled; "the big lock"
verbs-annotated never-told sleep; stalled: not-connected; waiting for a connection
verbs-annotated nothing-parked sleep; stalled; No declared waiter is parked.*Rank 0 has had no token on its $QP to rank 1 since here
verbs-annotated names-differ sleep; stalled; Rank 1 does not declare "tokens"
verbs-annotated too-few sleep; stalled; has 1 of 2 tokens, which may be too few.*It took 2 tokens at once
verbs-annotated too-few-said sleep; deadlock: credit-withheld; Rank 1 owes 1 token
verbs-annotated pool-part-back sleep; stalled; may be too few.*parked here with 1 bounce buffer in hand
verbs-annotated pool-all-back sleep; deadlock: never-retried; It has had 3 bounce buffers
verbs-annotated no-qp sleep; stalled; "tokens" has no QP of its own
END
}

doctor_says() {
    run weir doctor run.trace
    [[ $output =~ $1 ]]
}

teardown() {
    [[ -z ${job:-} ]] || kill "$job" 2>/dev/null || true
}

start() {
    timeout --foreground 300 weir exec -q -o run.trace "$@" >exec.log 2>&1 3>&- &
    job=$!
}

stop() {
    kill "$job"
    wait "$job" || true
    job=
}

@test "a peer that is stopped is not called dead" {
    start -- verbs-mistakes peer-stopped
    eventually doctor_says "^stalled: no-progress.*Rank 1 is alive.*as in a debugger"
    run -1 weir doctor --json run.trace
    gives '.ranks == [1, 0] and .qps[0].rank == 1 and .processes[0].program == "verbs-mistakes"'
    kill -CONT "$(jq '.processes[0].pid' <<<"$output")"
    eventually doctor_says "^running"
    stop
    doctor_says "^unknown.*could still move"
}

@test "a program that tidies up when it is told to stop keeps its verdict" {
    start -- verbs-mistakes rnr-tidy pause
    eventually doctor_says "^stalled: receiver-not-ready"
    stop
    doctor_says "^stalled: receiver-not-ready"
}

@test "a copy of a job's trace, made after its stall is reported, has the live verdict" {
    start --stall 500ms --on-stall report -- verbs_credits --bug no-wake
    eventually grep -q '^Next: ' exec.log
    cp -R run.trace copy
    run -1 weir doctor copy
    [[ $output == "deadlock: never-retried"* ]]
}

@test "a reported stall is forgotten if the command then ends by itself" {
    mkfifo go
    # shellcheck disable=SC2016
    start --stall 500ms --on-stall report -- sh -c \
        'verbs-mistakes idle sleep & read -r pids <go; kill -KILL $pids; wait'
    eventually grep -q '^Next: ' exec.log
    weir doctor --json run.trace | jq -r '.processes[].pid' | xargs >go
    wait "$job"
    job=
    doctor_says "^unknown.*could still move"
}

@test "a server that waits for its client is running" {
    start -- verbs-mistakes no-client sleep
    eventually doctor_says "^running.*waiting for a peer"
}

@test "without the peer's file, it says what one end proves and what is missing" {
    five_causes sleep | grep -E ' (rnr|never-signals|peer-killed) ' | cat - <(echo "verbs-mistakes idle sleep; stalled;") | diagnoses
    local trace files
    for trace in *.trace; do
        files=("$trace"/*.wtr)
        rm "${files[1]}"
    done
    run -1 weir doctor verbs-mistakes_rnr_sleep.trace
    says "receiver-not-ready"
    says "not in the trace"
    run -1 weir doctor verbs-mistakes_never-signals_sleep.trace
    says "unsignalled"
    run -1 weir doctor verbs-mistakes_peer-killed_sleep.trace
    says "its peer was not recorded"
    run -1 weir doctor verbs-mistakes_idle_sleep.trace
    [[ $output == unknown*"that is not in the trace"* ]]
}

@test "the wait-for graph has the verdict's arrows, and replay and extract say why they cannot" {
    five_causes sleep | grep ' rnr ' | diagnoses
    mv ./*.trace run.trace
    weir draw waits run.trace -o waits.dot
    grep -E 'r0 -> r1 .*penwidth.*a receive' waits.dot
    run -2 weir replay run.trace
    says "the trace of a verbs program"
    run -2 weir extract run.trace -o again.weir
    says "the trace of a verbs program"
    [[ ! -e again.weir ]]
}
