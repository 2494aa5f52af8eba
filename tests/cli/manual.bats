# The man pages and the completion, which are both made from --help.
load ../support/launch

# offers WORD...: what Tab gives after `weir WORD...`, on one line.
offers() {
    bash -c 'source "$WEIRTEST_SOURCE/packaging/completion.bash"
        COMP_WORDS=(weir "$@") COMP_CWORD=$#
        _weir weir "${COMP_WORDS[-1]#=}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[*]}"' - "$@"
}

@test "every command has a sound man page, with every option" {
    "$WEIRTEST_SOURCE/packaging/man-pages" "$(command -v weir)" "my pages"
    cd "my pages"
    mandoc -T lint -W warning ./*.1
    [ -e weir-lab-grade.1 ]
    for command in $(weir --help | awk '/^  / { print $1 }'); do
        grep -qF "weir\\-$command (1)" weir.1
        mandoc "weir-$command.1" | sed 's/.\x08//g' >page
        for option in $(weir "$command" --help | grep -oP '^  (-., )?\K--[a-z-]+'); do
            grep -qE -e "^ {7}(-., )?$option\\b" page
        done
    done
}

@test "completion knows commands, options and their values" {
    [ "$(offers ex)" = "explore exec export extract" ]
    [ "$(offers help doc)" = doctor ]
    [ "$(offers run --ju)" = --junit ]
    [ "$(offers run --out)" = --output ]
    [ "$(offers run --nic '')" = "ofi sim verbs" ]
    [ "$(offers run --set credit_w)" = credit_window= ]
    [ "$(offers run --flaw = no-ref)" = no-refund ]
    [ "$(offers run --fault dr)" = drop ]
    [ "$(offers draw s)" = "states sequence" ]
    [ "$(offers lab gr)" = grade ]
    [ "$(offers lab grade --cs)" = --csv ]
    [ "$(offers exec -- ibv_devi | tr ' ' '\n' | sort -u | xargs)" = "ibv_devices ibv_devinfo" ]
}

@test "completion offers scenarios where they fit, and leaves other names to the shell" {
    touch "fl ag.weir" flag.txt
    [ "$(offers run --json fl)" = "fl ag.weir flood" ]
    [ "$(offers run -o fl)" = "" ]
    [ "$(offers doctor fl)" = "" ]
    [ "$(offers nonsense '')" = "" ]
}
