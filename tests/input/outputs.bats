# No command replaces anything but its own kind of output. Every path here has a space in it.
load ../support/launch
load ../support/commands

setup() {
    mkdir "$BATS_TEST_TMPDIR/my work" && cd "$BATS_TEST_TMPDIR/my work" || return
    export TMPDIR=$PWD
    cp "$FROZEN/sim-full.wtz" "a trace.wtz"
    printf 'ranks 2\nrank 0: send 1 8\nrank 1: recv 0 8\n' >"my test.weir"
}

# guards FILE THEIRS ARGUMENT...: `weir ARGUMENT... FILE` leaves somebody else's file alone, and
# writes a new one, and replaces its own.
guards() {
    echo "weir ${*:3} $1"
    printf %b "$2" | tee theirs >"$1"
    run -2 weir "${@:3}" "$1"
    says "$1 is not " && says "left alone"
    cmp theirs "$1"
    rm "$1"
    weir "${@:3}" "$1"
    local first
    first=$(stat -c %i "$1")
    weir "${@:3}" "$1"
    [[ -s $1 && $(stat -c %i "$1") != "$first" && ! $(compgen -G "$1.*") ]]
}

@test "a file of the same format that Weir did not write is left alone" {
    local trace="a trace.wtz" svg='<?xml version="1.0"?>\n<svg font-family="DejaVu Sans"/>\n'
    guards "my pack.wtz" '\x28\xb5\x2f\xfd\x20\x01\x09\0\0x' pack "$trace" -o
    guards "my chart.svg" "$svg" draw credits "$trace" -o
    guards "my graph.svg" "$svg" draw waits "$trace" -o
    guards "my states.dot" 'digraph states {\n a -> b\n}\n' draw states -o
    guards "my waits.dot" 'digraph waits {}\n' draw waits "$trace" -o
    guards "my notes.txt" 'notes\n' draw sequence "$trace" -o
    guards "my photo.png" '\x89PNG\r\n\x1a\n\0\0\0\0IEND' draw credits "$trace" -o
    guards "my thesis.pdf" '%PDF-1.5\nstartxref\n0\n%%EOF\n' draw credits "$trace" -o
    guards "my page.html" '<!doctype html>\n' view "$FROZEN/verbs-flight.wtz" -o
    guards "my capture.pcap" '\x4d\x3c\xb2\xa1\x02\0\x04\0\0\0\0\0\0\0\0\0\0\0\x04\0\x01\0\0\0' export "$trace" -o
    guards "my timeline.pftrace" '\x0a\x02\x40\x01' export "$trace" -o
    guards "my own.weir" 'ranks 2\n' extract "$trace" -o
    guards "my data.csv" 'credits,verdict\n1,ok\n' sweep "my test.weir" --vary credits=1,2 -o
    guards "my plot.svg" "$svg" sweep "my test.weir" --vary credits=1,2 -o
    guards "my report.xml" '<?xml version="1.0"?>\n<testsuites/>\n' run "my test.weir" --junit
}

@test "Weir's own output of another kind is left alone, and so is a folder or a broken link" {
    cp "a trace.wtz" packed.svg
    mkdir folder.svg
    ln -s nowhere link.svg
    for name in packed folder link; do
        run -2 weir draw credits "a trace.wtz" -o $name.svg
    done
    cmp "a trace.wtz" packed.svg
    [[ -d folder.svg && $(readlink link.svg) == nowhere ]]
    mkdir "my pages"
    echo mine >"my pages/ring.svg"
    run -2 weir draw states --pages "my pages"
    [[ $(ls "my pages") == ring.svg && $(<"my pages/ring.svg") == mine ]]
}

@test "a link to an output stays a link, and an empty file is taken" {
    : >"real one.txt"
    ln -s "real one.txt" link.txt
    weir draw sequence "a trace.wtz" -o link.txt
    [[ -L link.txt && -s "real one.txt" ]]
}

@test "a trace goes only where there is nothing, or another trace" {
    mkdir "my folder"
    echo mine | tee "my file" "my folder/notes" "my folder/rank-0.wtr" >theirs
    for place in "my folder" "my file"; do
        run -2 weir run "my test.weir" -o "$place"
        run -2 weir run "my test.weir" --nic ofi --set "trace_dir=$place"
        run -2 weir exec -o "$place" -- true
        run -2 weir mpirun --nic ofi -o "$place" -- -n 1 true
        says "$place"
    done
    for file in "my file" "my folder"/*; do
        cmp theirs "$file"
    done
}

@test "a finding takes a free name" {
    printf 'ranks 2\nrank 0: recv 1 8\n' >"my hang.weir"
    run -1 weir explore "my hang.weir" --runs 1 --no-shrink -o "my findings"
    local finding=("my findings"/*)
    echo mine >"${finding[0]}"
    run -1 weir explore "my hang.weir" --runs 1 --no-shrink -o "my findings"
    [[ $(<"${finding[0]}") == mine ]]
    weir run "${finding[0]%.weir}-2.weir"
}

@test "a command that fails loses no earlier output" {
    weir run "my test.weir" -o "my run"
    weir draw credits "my run" -o old.png
    weir pack "my run" -o old.wtz
    weir export "my run" -o old.pcap
    sha256sum old.* "my run"/* >before
    run -3 bare_weir draw credits "my run" -o old.png
    run -3 bash -c "trap '' XFSZ; ulimit -f 1; exec weir pack 'a trace.wtz' -o old.wtz"
    run -2 weir export "$FROZEN/ranks-full.wtz" -o old.pcap
    run -2 weir run "my test.weir" --set credits=1 --set credit_window=2 -o "my run"
    run -127 weir exec -o "my run" -- no-such-program
    says "nothing was recorded, so my run still holds the earlier trace"
    run ! weir mpirun --nic ofi -o "my run" -- -n 1 no-such-program
    sha256sum old.* "my run"/* | diff before -

    weir exec -o "my run" -- verbs_credits --jobs 1
    [[ $(ls "my run") != *sim.wtr* ]]
    weir doctor "my run"
}

@test "the next step that a verdict suggests can be pasted" {
    run -0 weir run credit-withheld -o "it's a hang"
    eval "$(sed -n 's/^Next: //p' <<<"$output")"
    [[ $(compgen -G '*.html') ]]
}
