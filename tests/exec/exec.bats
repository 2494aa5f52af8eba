#!/usr/bin/env bats
# weir exec as a supervisor: statuses, signals, fabrics and stalls.
# shellcheck disable=SC2016,SC2154
load common

@test "a run that goes well is silent, and leaves nothing" {
    run -0 weir_exec -- sh -c 'acts ping && stat -c %a "$WEIR_EXEC_FABRIC" && echo "$WEIR_EXEC_FABRIC"'
    [[ ${#lines[@]} == 2 && ${lines[0]} == 700 ]]
    is_gone "${lines[1]}"
    [[ -z $(find "$EXEC_WORK" -name 'weir-trace-*') ]]
}

@test "the command's status, options and input are its own" {
    run -7 weir_exec sh -c 'cat; echo "$@"; exit 7' - --json -- x <<<"typed"
    [[ $output == $'typed\n--json -- x' ]]
    run -143 weir_exec -- sh -c 'kill $$'
    run -127 weir_exec -- no-such-program
    run -126 weir_exec -- /dev/null
}

@test "a signal is passed on" {
    run -5 weir_exec -- bash -c 'trap "exit 5" TERM; kill $PPID; while :; do sleep 0.05; done'
}

@test "Ctrl-C reaches the command once" {
    run -0 as_user python3 -c '
import os, pty
pid, terminal = pty.fork()
if pid == 0:
    os.execvp("weir", ["weir", "exec", "python3", "-c", """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGUSR1])
print("ready", flush=True)
sender = signal.sigwaitinfo([signal.SIGINT]).si_pid
os.kill(os.getppid(), signal.SIGUSR1)
signal.sigwait([signal.SIGUSR1])
exit(9 if sender == 0 and not signal.sigpending() else 1)"""])
os.read(terminal, 100)
os.write(terminal, b"\x03")
print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))'
    [[ $output == 9 ]]
}

@test "bad options are refused before the command runs" {
    while IFS='|' read -r says option value; do
        run -2 weir_exec "$option" "$value" --seed 1 -- touch ran
        [[ $output == *"$says"* ]]
    done <<'EOF'
not sim or verbs|--nic|ofi
letters, digits|--fabric|../up
only the trace's settings|--set|credits=4
sockets are out of reach|--fault|oob-loss
ibv_modify_qp nth=2|--fault|rts-error
only one port|--fault|stray-port
did you mean 'ibv_reg_mr'|--fault|ibv_regmr
not the name of an errno|--fault|ibv_reg_mr errno=12
every pause|--stall|0
not report, hold or kill|--on-stall|wait
did you mean 'peer-gone'|--expect|peer-gon
name a cause|--expect|
names two|--expect|peer-gone unsignalled
ok has no cause|--expect|ok peer-gone
fail a verb that they make|--fault|rdma_connect nth=1
needs a name|-o|
only records|--nic=verbs|--roce
cannot take --fabric|--fabric=f|--deterministic
need the trace|--set=trace=off|--stall=1s
need the trace|--set=trace=off|--expect=ok
EOF
    is_gone "$EXEC_WORK/ran"
    run -2 weir_exec
    run -2 as_user weir run ping-pong --fault ibv_reg_mr
}

@test "a folder that is not a trace is left alone" {
    as_user sh -c 'mkdir mine && echo precious >mine/file'
    run -2 weir_exec -o mine -- acts ping
    [[ $(<"$EXEC_WORK/mine/file") == precious ]]
}

@test "--require-device fails a run that skipped it" {
    run -1 weir_exec --require-device -- true
    [[ $output == *"no process opened the device" ]]
    run -0 weir_exec --require-device -- acts ping
}

@test "--require-device is not met by another invocation on the fabric" {
    local join=(weir exec --fabric "test-$SRANDOM" --require-device --)
    run -0 as_user "${join[@]}" sh -c 'acts ping && ! "$@" true && "$@" acts ping' - "${join[@]}"
    run -1 as_user "${join[@]}" "${join[@]}" acts ping
}

@test "a static program gets a warning" {
    run -0 weir_exec -- /sbin/ldconfig --version
    [[ $output == *"linked statically"* ]]
}

@test "a job that spins without moving is diagnosed and ended" {
    run -1 --separate-stderr weir_exec --json --stall 600ms -o "a hang" -- acts hang
    jq -e '.cause == "receiver-not-ready" and .stalled' <<<"$output"
    [[ $stderr == *hanging* ]]
    run -1 as_user weir doctor "a hang"
    [[ ${lines[0]} == *receiver-not-ready ]]
}

@test "--expect turns the right cause into success, and only that" {
    run -0 weir_exec --stall 600ms --expect receiver-not-ready -- acts hang
    run -1 weir_exec --expect 'deadlock cq-overrun' -- acts ping
    [[ $output == *"should have been 'deadlock cq-overrun'"* ]]
}

@test "a stopped process is no stall" {
    run -0 weir_exec --stall 1s -- env LONG_PAUSE=1 acts stopped
}

@test "--on-stall report lets the job live, and hold stops it" {
    for action in report hold; do
        local said=$EXEC_WORK/$action.txt
        weir_exec --stall 600ms --on-stall $action -- sh -c "echo \$\$ >$action.pid; exec acts hang" \
            &>"$said" 3>&- &
        eventually grep -q '^Next: ' "$said"
        local pid
        pid=$(<"$EXEC_WORK/$action.pid")
        if [[ $action == hold ]]; then
            eventually grep -q '^State:.T' "/proc/$pid/status"
        else
            grep -q '^State:.[RS]' "/proc/$pid/status"
        fi
        kill "$(awk '/^PPid/ {print $2}' "/proc/$pid/status")"
        wait $! || [[ $? == 1 ]]
        grep -q receiver-not-ready "$said"
    done
}

@test "processes that outlive the command are waited for" {
    run -0 weir_exec --expect ok -- sh -c '(acts ping && echo finished) &'
    [[ $output == finished ]]
}

@test "a hang that outlives the command is still a stall" {
    run -1 weir_exec --stall 600ms -- sh -c '(acts hang &) | head -n 2'
    [[ $output == *"stalled: receiver-not-ready"* ]]
}

@test "a server and a client that were not given one fabric are told so" {
    local port
    port=$(free_port)
    # The client's failure ends the server, which would otherwise wait for ever.
    local command=(weir exec ibv_rc_pingpong -p "$port")
    run -1 as_user pair "$port" "${command[@]}" -- "${command[@]}" 127.0.0.1
    [[ $output == *"not in the trace"*"give both the same --fabric NAME"* ]]
}

@test "two invocations on one fabric share a trace and a verdict" {
    local port fabric=test-$SRANDOM
    port=$(free_port)
    # With no receives, neither can take the other's message.
    local command=(--fabric "$fabric" --json -- ibv_rc_pingpong -p "$port" -r 0)
    weir_exec -o joined --stall 600ms "${command[@]}" >"$EXEC_WORK/server.json" 3>&- &
    eventually grep -qs ":$(printf %04X "$port") .* 0A " /proc/net/tcp /proc/net/tcp6
    run -2 weir_exec -o elsewhere --fabric "$fabric" -- true
    [[ $output == *"has one trace"* ]]
    run -2 weir_exec --roce --fabric "$fabric" -- true
    run -1 --separate-stderr weir_exec --stall 600ms "${command[@]}" 127.0.0.1
    wait $! || [[ $? == 1 ]]
    jq -es 'length == 2 and all(.cause == "receiver-not-ready" and .qps[0].number > 0 and
        .processes[0].program == "ibv_rc_pingpong")' - "$EXEC_WORK/server.json" <<<"$output"
    [[ -z $(find /dev/shm -maxdepth 1 -name "*$fabric") ]]
}

@test "a nested invocation has a fabric of its own" {
    run -0 weir_exec -- weir exec --roce -- sh -c 'ibv_devinfo; echo "$LD_PRELOAD"'
    [[ $output == *Ethernet* && $(grep -o libibverbs.so <<<"${lines[-1]}" | wc -l) == 1 ]]
}

@test "an installation whose path has a space works" {
    mkdir "$EXEC_STAGE/odd place"
    cp -a "$EXEC_STAGE"/{bin,lib} "$EXEC_STAGE/odd place"
    run -0 as_user "$EXEC_STAGE/odd place/bin/weir" exec --require-device -- acts ping
    rm -r "$EXEC_STAGE/odd place/lib"
    run -3 as_user "$EXEC_STAGE/odd place/bin/weir" exec -- acts ping
}

# kill_supervisor OPTION...: kills a `weir exec` whose command has started a hang.
kill_supervisor() {
    rm -f "$EXEC_WORK"/victim*
    weir_exec "$@" -- sh -c 'acts hang &
        echo $PPID $! "$WEIR_EXEC_FABRIC" "$WEIR_WATCH_DIR" >victim; wait' &>"$EXEC_WORK/victim.txt" 3>&- &
    eventually grep -qs hanging "$EXEC_WORK/victim.txt"
    eventually test -s "$EXEC_WORK/victim"
    read -r supervisor program folder trace <"$EXEC_WORK/victim"
    [[ -d $folder && -d $trace ]]
    kill -9 "$supervisor"
}

@test "when weir exec is killed, its fabric, its processes and a temporary trace go" {
    kill_supervisor
    eventually is_gone "$folder"
    eventually has_ended "$program"
    is_gone "$trace"
    kill_supervisor -o orphans
    eventually is_gone "$folder"
    [[ -d $trace ]]
}

@test "on a shared fabric, a killed invocation takes its own processes and no others" {
    local fabric=test-$SRANDOM
    weir_exec --fabric "$fabric" -- sh -c 'echo $$ >other.pid; exec ibv_asyncwatch' \
        &>"$EXEC_WORK/other.txt" 3>&- &
    local other=$!
    eventually grep -qs 'async event FD' "$EXEC_WORK/other.txt"
    kill_supervisor --fabric "$fabric"
    eventually has_ended "$program"
    kill "$(<"$EXEC_WORK/other.pid")"
    local status=0
    wait "$other" || status=$?
    ((status == 143))
    eventually is_gone "$folder"
}

@test "--nic verbs records, and simulates nothing" {
    run -0 weir_exec --nic verbs -- sh -c 'echo "$LD_PRELOAD:${WEIR_EXEC_FABRIC-none}:$WEIR_WATCH_DIR"'
    [[ $output == */libweir-tap.so:none:"$EXEC_WORK/run.trace" ]]
}

@test "ranks that a launcher starts share a fabric" {
    run -0 as_user mpirun --oversubscribe -n 2 weir exec -o ranks -- sh -c \
        'ibv_devinfo >/dev/null && echo "$WEIR_EXEC_FABRIC"'
    [[ ${#lines[@]} == 2 && ${lines[0]} == "${lines[1]}" ]]
    [[ $(find "$EXEC_WORK/ranks" -name '*.wtr' | wc -l) == 2 ]]
}
