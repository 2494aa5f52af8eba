# Scenarios and schedules as editors, Windows and word processors save them.
load ../support/launch
load ../support/commands

# respell FILE: writes it again in several ways, as "saved N".
respell() {
    sed 's/$/\r/; 1s/^/\xef\xbb\xbf/' "$1" | head -c -2 >"saved 1"
    sed '/^command/!s/.*/\U&/; s/ /\t/g; s/^/  /; s/$/ /' "$1" >"saved 2"
    sed 's/ /\xc2\xa0/g; /^command/!s/=/ = /; /^command/!s/\([0-9]\)\([mu]s\|KiB\)/\1 \2/g' "$1" >"saved 3"
    { echo "# Zoë's café" && echo && sed '/^command/!s/$/ # déjà vu/' "$1"; } >commented
    iconv -f UTF-8 -t UTF-16 commented >"saved 4"
    iconv -f UTF-8 -t LATIN1 commented | tr '\n' '\r' >"saved 5"
}

records_of() {
    weir dump "$1" | sed "s/line [0-9]*://"
}

@test "a scenario gives the same records" {
    weir run "$FROZEN/everything.weir" -o plain
    records_of plain >expected
    respell "$FROZEN/everything.weir"
    for file in saved*; do
        weir run "$file"
        records_of run.trace | cmp - expected
    done
}

timeline_of() {
    run -1 weir exec --set trace=full -o run.trace --schedule "$1"
    weir dump --json run.trace | jq -c '[.t, .rank, .kind]'
}

@test "a schedule gives the same run" {
    timeline_of "$FROZEN/leak.schedule" >expected
    [[ -s expected ]]
    respell "$FROZEN/leak.schedule"
    for file in saved*; do
        timeline_of "$file" | cmp - expected
    done
}

@test "a schedule's line is never half understood" {
    printf 'weir-schedule 1\nroce off\n' >bad
    run -2 weir exec --schedule bad -- true
    says "bad:2: nothing may follow 'roce'"
    printf 'weir-schedule 1\n\e[32mroce\e[0m\n' >bad
    run -2 weir exec --schedule bad -- true
    says "bad:2: found an escape character"
    run -2 weir exec --schedule "$FROZEN/stuck.weir" -- true
    says "stuck.weir:2: this is not a schedule"
}
