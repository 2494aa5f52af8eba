# `weir lab` itself, mostly on a small lab of an instructor's own.
# shellcheck disable=SC2154 # bats sets $stderr.
load ../support/launch

setup_file() {
    export WEIR_LABS=$BATS_FILE_TMPDIR/labs
    mkdir -p "$WEIR_LABS/20-own/starter"
    echo 'size = ?' >"$WEIR_LABS/20-own/starter/answers.txt"
    echo 'exit 0' >"$WEIR_LABS/20-own/starter/job.sh"
    echo 'given' >"$WEIR_LABS/20-own/starter/given.txt"
    cat >"$WEIR_LABS/20-own/check.py" <<'END'
from weirlab import Lab, Wrong
LAB = Lab("My own", hand_in=["answers.txt", "job.sh"])

@LAB.part("Size", points=2)
def size(work):
    if 4096 / work.answers().size("size") != 1:
        work.keep("given.txt")
        raise Wrong("Not that size.")

@LAB.part("Job", points=3, needs=size)
def job(work):
    if (outcome := work.run("sh", "job.sh")).status:
        raise Wrong(outcome.out)
END
}

# submit FOLDER SIZE JOB
submit() {
    mkdir -p -- "$1"
    echo "size = $2" >"$1/answers.txt"
    echo "$3" >"$1/job.sh"
}

@test "the seven labs are listed, with an instructor's own, and no answer is beside them" {
    run -0 weir lab list
    [[ $(cut -d' ' -f1 <<<"$output" | xargs) == "1 2 3 4 5 6 7 20" ]]
    local staged
    staged=$(dirname "$(command -v weir)")/../share/weir/labs
    [[ -f $staged/7-credit-protocol/README.md && -z $(find "$staged" -name answers) ]]
}

@test "start overwrites nothing, restores what is missing, and does not mix labs or variants" {
    weir lab start own "my work"
    submit "my work" 4k 'exit 0'
    rm "my work/given.txt"
    run -0 weir lab start 20 "my work"
    says "Left as they were: answers.txt, job.sh"
    [[ -f "my work/given.txt" ]]
    weir lab check "my work"
    run -2 weir lab start 1 "my work"
    says "holds lab 20-own"
    weir lab start 6 hunt --student ada
    run -2 weir lab start 6 hunt --student bob
    says "another variant"
    run -1 grep 'test:' hunt/README.md
    [[ -f hunt/pictures/6-withheld.svg && ! -L hunt/link.c ]]
}

@test "bad usage is refused with the reason" {
    touch file empty
    mkdir folder
    while IFS=';' read -r words reason; do
        read -r -a words <<<"$words"
        run -2 weir lab "${words[@]}"
        says "$reason"
    done <<END
;required
start 8 new;the labs are 1-queue-pairs
start 1 file;file
start 6 new --secret-file empty;empty is empty
check folder;not known which lab
check folder --time-limit 5;not a time
grade 20 folder file;file is not a folder
grade 20 folder ./folder;have one name
grade 20 folder . --gradescope r.json;one submission
grade 20 folder --csv no/where.csv;there is no folder no
END
    [[ ! -e new ]]
}

@test "the command says what it lacks" {
    local weir
    weir=$(command -v weir)
    PATH=/nowhere run -3 "$weir" lab list
    says python3
    cp "$weir" .
    run -3 ./weir lab list
    says "installed with weir"
}

@test "a check takes only what is handed in, and replaces only its own feedback" {
    weir lab start 20 work
    echo changed | tee work/given.txt work/extra.txt
    # shellcheck disable=SC2016 # The job expands it.
    submit work 4KiB 'grep -q given given.txt && test ! -e extra.txt && test -z "$WEIR_CREDITS"'
    WEIR_CREDITS=1 weir lab check work
    printf '\xef\xbb\xbfSIZE=4,096 B # with a BOM\r\n' >work/answers.txt
    weir lab check work
    submit work '4096 bytes' ''
    weir lab check work --time-limit $'60000000\xce\xbcs'

    submit work 1k ''
    run -1 weir lab check work
    says "See work/feedback/given.txt"
    submit work big ''
    run -1 weir lab check work --json
    gives '.score == 0 and (.tests[0].output | test("must be a size"))'
    [[ ! -e work/feedback ]]
    submit work/feedback mine ''
    run -2 weir lab check work
    [[ -f work/feedback/answers.txt ]]
}

@test "variants differ by student and by secret, and are graded as their owner's" {
    echo one >one
    echo two >two
    weir lab start 6 ada --student ada --secret-file one
    weir lab start 6 again --student Ada --secret-file one
    weir lab start 6 bob --student bob --secret-file one
    weir lab start 6 later --student ada --secret-file two
    diff -r ada again
    for other in bob later; do
        run -1 diff <(tail -n +2 ada/stream.c) <(tail -n +2 $other/stream.c)
    done
    cp ada/{stream.c,.weir-lab} bob
    run -0 weir lab grade 6 bob --secret-file one
    says "but this student's is"
}

@test "a batch goes on past limits, links and missing files, and its text stays text" {
    submit class/=1+1 4k 'exit 0'
    submit class/007 4k "printf '\033[2J@SUM(A1), \"quoted\"\n'; exit 1"
    submit class/greedy 4k 'python3 -c "import time; a = b\"x\" * (200 << 20); time.sleep(99)"'
    submit class/linked 4k ''
    ln -sf ../007/answers.txt class/linked
    submit class/piped 4k ''
    rm class/piped/job.sh
    mkfifo class/piped/job.sh
    mkdir class/absent
    run -0 --separate-stderr weir lab grade 20 class/* --memory-limit 100MiB --csv marks.csv --feedback back
    [[ $stderr == *"runs students' code"* ]]
    run -0 python3 -c 'import csv, json; print(json.dumps({r["student"]: r for r in csv.DictReader(open("marks.csv"))}))'
    gives 'map_values(.score) == {"\u0027=1+1": "5", "\u0027007": "2", greedy: "2", linked: "0", piped: "2", absent: "0"}'
    gives '.["\u0027007"].feedback == "Job: ?[2J@SUM(A1), \"quoted\""'
    gives '(.greedy.feedback | test("memory limit")) and (.linked.feedback | test("not a link"))'
    grep -q "must be handed in" back/absent/report.txt
    [[ -z $(find class -name feedback) ]]
}

@test "the time limit ends every process, and Gradescope is told" {
    submit slow 4k "setsid sleep 999 & echo \$! >$PWD/pid; wait"
    run -0 weir lab grade 20 slow --time-limit 3s --gradescope results.json
    [[ ! -e /proc/$(cat pid) ]]
    run -0 cat results.json
    gives '.score == 2 and [.tests[] | [.name, .score, .max_score, .status]] ==
        [["Size", 2, 2, "passed"], ["Job", 0, 3, "failed"]] and (.tests[1].output | test("time limit of 3 s"))'
}

@test "a check that breaks gives no mark, and costs the others nothing" {
    submit zero 0 ''
    submit good 4k ''
    run -3 --separate-stderr weir lab grade 20 zero good
    says '"good",20,5,5,2,3,""'
    says '"zero",20,"","","","","Not graded'
}
