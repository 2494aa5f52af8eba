# shellcheck shell=bash
# For tests that give one trace to every command.

# shellcheck disable=SC2034 # The tests use it.
FROZEN=$WEIRTEST_SOURCE/traces/format-1

# readers: prints each command that reads a trace, which goes at the end of the line.
readers() {
    cat <<END
dump
doctor
replay
draw sequence -o out.txt
draw credits -o out.svg
draw waits -o waits.dot
draw states -o states.dot
export -o out.pftrace
export -o out.pcap
extract -o out.weir
pack -o out.wtz
view -o out.html
END
}

# bare_weir ARGUMENT...: runs the command without Graphviz, which would take most of a page's time.
bare_weir() {
    local command
    command=$(command -v weir)
    PATH=/nowhere "$command" "$@" </dev/null
}

# poke FILE OFFSET BYTES: overwrites part of a file. BYTES are as for printf's %b.
poke() {
    printf %b "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# word FILE OFFSET BYTES: prints the number there.
word() {
    od -An -tu"$3" -j"$2" -N"$3" "$1" | tr -d ' '
}
