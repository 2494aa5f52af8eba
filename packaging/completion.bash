# Bash completion for weir. It asks the command what there is, so it cannot fall behind it.
# shellcheck shell=bash

# _weir_offer [COMPGEN-OPTION...]: adds what fits the word, from the lines of standard input.
_weir_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$(cat)" "$@" -- "$word")
}

# The first word of each row in a list: a command, a scenario, a kind of picture or a flaw.
_weir_names() { sed -nE 's/^ {2,4}([a-z][a-z0-9_-]*)(  .*)?$/\1/p'; }

_weir_listed_under() { "$weir" info 2>/dev/null | sed -n "/^$1/,/^\$/p" | _weir_names; }

# _weir_values OPTION
_weir_values() {
    case $1 in
    --set)
        _weir_offer -S = < <(_weir_listed_under Settings)
        compopt -o nospace 2>/dev/null
        ;;
    --flaw) _weir_offer < <(_weir_listed_under Flaws) ;;
    --fault) _weir_offer < <(_weir_listed_under Faults) ;;
    --nic) _weir_offer < <(grep -e --nic= <<<"$help" | grep -owE 'sim|verbs|ofi' | sort -u) ;;
    esac
}

# Whatever is offered nothing here is completed as a file's name.
_weir() {
    local weir=${1/#\~\//$HOME/} word=$2 previous=$3 command=${COMP_WORDS[1]} help i
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        _weir_offer < <("$weir" --help | _weir_names && echo help --help --version)
        return
    fi
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -- ]] || continue
        if declare -F _command_offset >/dev/null; then
            _command_offset $((i + 1))
        elif ((COMP_CWORD == i + 1)); then
            _weir_offer -c </dev/null
        fi
        return
    done

    local asked=("$command")
    [[ $command == lab ]] && ((COMP_CWORD > 2)) && asked+=("${COMP_WORDS[2]}")
    help=$("$weir" "${asked[@]}" --help 2>/dev/null) || return
    [[ $command == explore ]] && help+=$'\n'$("$weir" explore --help --) # Its options for a program.
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]} # Bash splits words there too.
    if [[ $previous == -* ]] && grep -qE -e "^  ($previous, --[a-z-]+|(-., )?$previous)[= ][A-Z]" <<<"$help"; then
        _weir_values "$previous"
    elif [[ $word == -* ]]; then
        _weir_offer < <(sed -nE 's/^  (-., )?(--[a-z0-9-]+).*/\2/p' <<<"$help" | sort -u)
    elif [[ $command == run || $command == explore || $command == sweep ]]; then
        compopt -o filenames 2>/dev/null
        _weir_offer -f -X '!*.weir' -o plusdirs </dev/null
        _weir_offer < <("$weir" run --help | _weir_names)
    elif ((COMP_CWORD == 2)); then
        _weir_offer < <(_weir_names <<<"$help")
    fi
}

complete -o default -F _weir weir
