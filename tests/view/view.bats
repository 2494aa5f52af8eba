# weir view. The tests of the page itself are in JavaScript, and need `npm ci` to have been run.
load ../support/launch

in_node() {
    WEIR=$(command -v weir) node --test-reporter=spec "$BATS_TEST_DIRNAME/$1.test.js"
}

@test "a page holds what the trace does" {
    in_node data
}

@test "a page shows it, in Chromium" {
    in_node page
}

@test "mistakes are refused, and write nothing" {
    weir run flood >run.log
    run -2 weir view run.trace
    says "-o FILE.html"
    run -2 weir view run.trace -o page.svg
    says "must end in .html"
    run -2 weir view nowhere -o page.html
    run -2 weir view run.trace -o page.html --rank 9
    says "beyond this job's last rank"
    run -2 weir view run.trace -o page.html --from 1000s
    says "no record to show"
    run -2 weir view run.trace -o page.html --records 5
    says "--records: '5' is not a count from 100 to"
    run -2 weir view run.trace -o nowhere/page.html
    says "cannot write"
    run -1 compgen -G 'page*'
}

@test "a page replaces a page, always alike, and no other file" {
    weir run trickle >run.log
    weir view run.trace -o page.html
    cp page.html first.html
    weir view run.trace/ -o page.html
    cmp page.html first.html
    echo "<p>Mine.</p>" >mine.html
    run -2 weir view run.trace -o mine.html
    says "left alone"
    [ "$(cat mine.html)" = "<p>Mine.</p>" ]
}
