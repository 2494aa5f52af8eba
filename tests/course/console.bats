# The checker of console blocks can fail, in each way that it should.
# shellcheck disable=SC2016 # The pages hold backticks and dollars.
load ../support/launch

# page LINE...: checks a page of one block, which follows $before.
page() {
    printf '%s\n' "${before:-}" '```console' "$@" '```' >page.md
    "$BATS_TEST_DIRNAME/../support/console.py" ${option:+"$option"} page.md
}

@test "a true page passes, with state kept between its commands" {
    before='<!-- test: run mkdir in -->' page '$ cd in; n=3' "\$ seq \\" '  $n' 1 ... '$ basename $PWD >&2' 'i...'
    before='<!-- test: status 1 0 -->' page '$ false' '$ echo $?' 1
}

@test "a false page fails at its line" {
    run -1 page '$ true' '$ echo 4 us' '3 us'
    says "page.md:4: echo 4 us"
    run -1 page '$ seq 3' 1 2
    run -1 page '$ seq 3' ... 2
    run -1 page '$ false'
    says "exits with 1, not 0"
    before='<!-- test: status 1 -->' run -1 page '$ true'
    before='<!-- test: run false -->' run -1 page '$ true'
    before='<!-- test: stats 1 -->' run -1 page '$ true'
    run -1 page '$ exit' '$ true'
    option=--timeout=1 run -1 page '$ sleep 99'
    run -1 page
}

@test "outputs and pictures are updated on request" {
    before=$'<!-- test: run echo new >made -->\n<!-- test: same made kept -->'
    echo old >kept
    run -1 page '$ true'
    option=--update page '$ echo pid $$; echo 4 us' 'pid ...' '3 us'
    [[ $(tail -3 page.md | xargs) == 'pid ... 4 us ```' && $(cat kept) == new ]]
}
