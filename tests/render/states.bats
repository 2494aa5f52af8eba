#!/usr/bin/env bats
# State diagrams, and the pages made from them.
bats_require_minimum_version 1.5.0

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

refuses() {
    run -2 weir draw "${@:2}"
    [[ $output == *"$1"* ]]
}

@test "docs/state-machines is fresh; if not, run: weir draw states --pages docs/state-machines" {
    local committed=$WEIRTEST_SOURCE/docs/state-machines
    weir draw states --pages fresh
    diff <(ls fresh) <(ls "$committed")
    # Graphviz versions lay a graph out differently, so an SVG is judged by the DOT it came from.
    diff -ru --exclude='*.svg' "$committed" fresh
    for dot in fresh/*.dot; do
        grep -q "dot-sha256: $(sha256sum <"$dot" | cut -d' ' -f1)" \
            "$committed/$(basename "$dot" .dot).svg"
    done
}

@test "every machine is drawn unless one is named" {
    weir draw states -o all.svg
    grep -q '>connecting<' all.svg
    grep -q '>RTR<' all.svg
    weir draw states --machine QP -o qp.svg
    run -1 grep connecting qp.svg
}

@test "pages replace only pages" {
    echo mine >README.md
    run -2 weir draw states --pages .
    [[ $output == *"left alone"* ]]
    [[ $(ls) == README.md && $(<README.md) == mine ]]
}

@test "a missing program is named with its package" {
    local weir
    weir=$(command -v weir)
    mkdir bin
    run -3 env PATH="$PWD/bin" "$weir" draw states -o a.svg
    [[ $output == *"install the package graphviz"* ]]
    ln -s "$(command -v dot)" bin/
    run -3 env PATH="$PWD/bin" "$weir" draw states -o a.png
    [[ $output == *"install the package librsvg2-bin"* ]]
    [[ $(ls) == bin ]]
}

@test "mistakes are explained" {
    refuses "did you mean 'sequence'" seqence -o a.svg
    refuses "did you mean 'endpoint'" states --machine endpont -o a.svg
    refuses "expected a TRACE" credits -o a.svg
    refuses "-o FILE" states
    refuses "only with states" credits trace --machine qp -o a.svg
    refuses "--pages takes no" states --pages here -o a.svg
    refuses "must end in .dot" states -o a.jpg
}
