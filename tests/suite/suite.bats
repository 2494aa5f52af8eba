# `weir run` over many scenarios.
load ../support/launch

# xml XPATH: its value in report.xml, which must be well formed.
xml() {
    xmllint --xpath "$1" report.xml
}

hang() {
    printf '%s\n' "ranks 2" "rank 0:" "recv 1 64" "${@:2}" >"$1"
}

@test "only failures keep a trace, and every scenario runs whatever came before it" {
    mkdir a b
    hang "a/my hang.weir"
    hang "b/my hang.weir" "expect deadlock credit-leaked"
    scenario "ranks 2" "rank 0:" "sned 1 64"
    run -2 weir run "a/my hang.weir" s.weir "b/my hang.weir" credit-withheld ping-pong --junit report.xml
    says "2 passed, 2 failed, 1 with an error; traces in run.traces"
    says "Next: weir view 'run.traces/my hang-2.trace'"
    [ "$(ls run.traces)" = $'my hang-2.trace\nmy hang.trace' ]

    [ "$(xml 'concat(//testsuite/@tests, //testsuite/@failures, //testsuite/@errors)')" = 521 ]
    [ "$(xml 'concat(count(//testcase), count(//failure), count(//error))')" = 521 ]
    [ "$(xml 'string(//testcase[3]/@name)')" = "b/my hang.weir" ]
    [ "$(xml 'string(//testcase[3]/failure/@message)')" = \
        "expected 'deadlock credit-leaked', but got 'deadlock application-wait'" ]
    [[ $(xml 'string(//testcase[1]/failure)') == "deadlock: application-wait"* ]]
    [[ $(xml 'string(//testcase[2]/error/@message)') == "s.weir:3:1: unknown word 'sned'"* ]]
    run -1 weir doctor "$(xml 'string(//testcase[1]//property[@name="trace"]/@value)')"
    says application-wait
}

@test "a mended scenario's old trace goes, and its report is replaced" {
    hang s.weir
    run -1 weir run s.weir -o out --junit report.xml
    [ -d out/s.trace ]
    hang s.weir "rank 1:" "send 0 64"
    run -0 weir run s.weir -o out --junit report.xml
    [ "$output" = $'passed  s.weir\n1 passed, 0 failed' ]
    [ "$(xml 'count(//failure | //property)')" = 0 ]
    [ -z "$(ls out)" ]

    weir run s.weir s.weir --junit new/folder/report.xml
    [ -s new/folder/report.xml ]
    [ ! -e run.traces ]
}

@test "the options reach every scenario, and --json gives one object" {
    hang s.weir
    run -1 --separate-stderr weir run ping-pong s.weir --seed 7 --json
    gives '.totals == {passed: 1, failed: 1, error: 0, skipped: 0}'
    gives '[.scenarios[] | [.scenario, .result, .trace, .run.seed, .run.verdict]] ==
        [["ping-pong", "passed", null, 7, "ok"], ["s.weir", "failed", "run.traces/s.trace", 7, "deadlock"]]'
}

@test "a mistake in the options runs nothing and overwrites nothing" {
    hang a.weir
    hang b.weir
    run -2 weir run --junit ./*.weir
    says "a.weir is not a JUnit report"
    cmp a.weir b.weir
    run -2 weir run a.weir --junit .
    run -2 weir run a.weir --junit a.weir/report.xml
    says "cannot write"
    run -2 weir run a.weir b.weir --set credit=4 --junit report.xml
    [ "${#lines[@]}" = 1 ]
    PMIX_NAMESPACE=job run -2 weir run a.weir b.weir
    says "under mpirun or srun"
    [ "$(ls)" = $'a.weir\nb.weir' ]

    mkdir -p run.traces/ping-pong.trace
    echo mine >run.traces/ping-pong.trace/notes
    run -2 weir run ping-pong trickle
    [ "${lines[-1]}" = "1 passed, 0 failed, 1 with an error" ]
    [ "$(cat run.traces/ping-pong.trace/notes)" = mine ]
}

@test "any name gives well-formed XML" {
    hang $'<&"\x01\xff>.weir'
    run -1 weir run ./*.weir --junit report.xml
    [ "$(xml 'string(//testcase/@name)')" = './<&"��>.weir' ]
}

# Starts a suite whose second scenario never ends, and waits until that is being recorded.
start_endless_suite() {
    scenario "ranks 2" "set trace=flight" "rank all:" "repeat 1000000000" "barrier" "end"
    timeout --foreground 300 weir run ping-pong s.weir trickle --junit report.xml >said 3>&- &
    suite=$!
    eventually compgen -G 'run.traces/s.trace/*'
}

@test "an interrupted suite still writes its report" {
    start_endless_suite
    kill -TERM "$suite"
    wait "$suite" || status=$?
    [ "$status" = 143 ]
    grep -Fx "1 passed, 0 failed, 1 with an error, 1 skipped; traces in run.traces" said
    [ "$(xml 'concat(//testcase[2]/error/@message, count(//testcase[3]/skipped))')" = interrupted1 ]
}

@test "a scenario that dies costs one result" {
    start_endless_suite
    kill -KILL "$(pgrep --parent "$(pgrep --parent "$suite")")"
    wait "$suite" || status=$?
    [ "$status" = 1 ]
    grep -Fx "2 passed, 0 failed, 1 with an error; traces in run.traces" said
    [ "$(xml 'string(//error/@message)')" = "it died: Killed" ]
}
