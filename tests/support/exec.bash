# shellcheck shell=bash
# For tests of `weir exec`, which must work for a user who is not root.
#
#     setup_file() { exec_setup_file; exec_stage tests/my-program; }
#     teardown_file() { exec_teardown_file; }
#     @test "..." { run -0 as_user weir exec -- my-program; }
#
# Root's checkout may be closed to that user, so the command and its libraries are copied to a
# folder that is not, as an installation would be. Commands run in $EXEC_WORK, which they may write.

exec_setup_file() {
    EXEC_BUILD=$(dirname "$(dirname "$(command -v weir)")")
    EXEC_STAGE=$(mktemp -d /tmp/weir-test.XXXXXX)
    EXEC_WORK=$EXEC_STAGE/work
    export EXEC_BUILD EXEC_STAGE EXEC_WORK
    mkdir "$EXEC_STAGE"/{bin,lib,work,tmp,counts}
    cp -R "$EXEC_BUILD/lib/weir" "$EXEC_STAGE/lib"
    exec_stage bin/weir "${BASH_SOURCE[0]%/*}/pair"
    chmod -R a+rX "$EXEC_STAGE"
    ((EUID)) || chown 65534:65534 "$EXEC_STAGE"/{work,tmp,counts}
}

# Puts files on the user's PATH. A relative name is taken from the build folder.
exec_stage() {
    (cd "$EXEC_BUILD" && install -m 755 -t "$EXEC_STAGE/bin" -- "$@")
}

exec_teardown_file() {
    [[ -d $EXEC_STAGE/counts$EXEC_BUILD ]] && keep_line_counts
    rm -rf "$EXEC_STAGE"
}

# The user cannot write gcov's counts into root's build folder. They are added up in a corner of it
# that no running test writes, beside links to the notes that lcov needs in order to read them.
keep_line_counts() (
    local kept=$EXEC_BUILD/sim/unprivileged counts=$EXEC_STAGE/counts$EXEC_BUILD
    exec 9>"$kept.lock"
    flock 9
    # Counts from before the last build do not fit its notes.
    [[ -d $kept && $(find "$EXEC_BUILD"/{bin/weir,lib/weir} -newer "$kept") ]] && rm -rf "$kept"
    mkdir -p "$kept"
    rm -rf "$counts/tests" "$counts/examples"
    if [[ $(find "$kept" -name '*.gcda') ]]; then
        gcov-tool merge "$kept" "$counts" -o "$EXEC_STAGE/sum" >/dev/null
        counts=$EXEC_STAGE/sum
    fi
    cp -R "$counts/." "$kept"
    cd "$EXEC_BUILD" || return
    find "$kept" -name '*.gcda' -printf '%P\0' | sed -z 's/gcda$/gcno/' | xargs -0 cp -lf --parents -t "$kept"
)

# Runs a command as nobody, or as whoever runs the tests if that is not root. It gets $EXEC_SECONDS, or 300.
as_user() {
    local drop=()
    ((EUID)) || drop=(setpriv --reuid=65534 --regid=65534 --clear-groups
        env -u XDG_RUNTIME_DIR "GCOV_PREFIX=$EXEC_STAGE/counts")
    env -C "$EXEC_WORK" "HOME=$EXEC_WORK" "PATH=$EXEC_STAGE/bin:/usr/local/bin:/usr/bin:/bin" \
        "TMPDIR=$EXEC_STAGE/tmp" "${drop[@]}" timeout --kill-after=10 "${EXEC_SECONDS:-300}" "$@"
}

# A TCP port that nothing uses, from below the range that the kernel hands out.
free_port() {
    local port
    while port=$((10000 + SRANDOM % 20000))
        grep -qs ":$(printf %04X "$port") " /proc/net/tcp /proc/net/tcp6; do :; done
    echo "$port"
}

# exec_pair [OPTION...] -- PROGRAM [ARGUMENT...]
# Runs a program that is a server, and a client if given a host, as both under one `weir exec`.
exec_pair() {
    local options=() port
    while [[ $1 != -- ]]; do
        options+=("$1")
        shift
    done
    shift
    port=$(free_port)
    as_user weir exec "${options[@]}" -- pair "$port" "$@" -p "$port" -- "$@" -p "$port" 127.0.0.1
}
