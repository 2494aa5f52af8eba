# The tap, over the simulated device's library instead of the real one. Both then record each call,
# one from above and one from within, so each is the other's check.
bats_require_minimum_version 1.5.0
load ../support/exec

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    BUILD=$(dirname "$(dirname "$(command -v weir)")")
    PAIR=$WEIRTEST_SOURCE/tests/support/pair
}

# Leaves the tap's files in above/, and the device's in within/.
both() {
    rm -rf above within
    # shellcheck disable=SC2016
    timeout 300 weir exec --set trace=full -o above -- \
        sh -c 'LD_PRELOAD=$0:$LD_PRELOAD exec "$@"' "$BUILD/lib/weir/tap/libweir-tap.so" "$@" || return
    mkdir within
    for file in above/*.wtr; do
        if (($(od -An -tu4 -j20 -N4 "$file") & 32)); then mv "$file" within; fi
    done
}

# Each rank's records of these kinds, without what only one of the two can know.
seen() {
    weir dump "$1" --json --kind "$2" | jq -cs 'sort_by(.rank, .seq)[] | del(.t, .seq, .text)'
}

agree() {
    local kinds=queue,attributes,address,post-send,post-receive,wc,notify,region
    seen above "$kinds" | grep -v '"step":"empty"' >above.json
    seen within "$kinds" | grep -v '"step":"empty"' >within.json
    diff within.json above.json
}

pair() {
    local port
    port=$(free_port)
    both "$PAIR" "$port" "$@" -p "$port" -- "$@" -p "$port" 127.0.0.1
}

@test "stock programs are seen from above as they are from within" {
    for program in "ibv_rc_pingpong -e" "ibv_rc_pingpong -N" "ibv_uc_pingpong" "ibv_ud_pingpong" \
        "ibv_srq_pingpong -q 2"; do
        # shellcheck disable=SC2086
        pair $program -n 20
        agree
        # Each message is seen at both ends, with its peer. A datagram's own completion has none.
        (($(grep -c '"kind":"post-send","peer":[01]' above.json) >= 39))
        (($(grep -c '"kind":"wc","peer":[01].*"receive":true' above.json) >= 39))
    done
}

@test "so are batches, cursors, refusals, failures and events" {
    for story in a_batch_can_hold_every_operation inline_data_is_copied_when_it_is_given \
        a_list_stops_at_the_request_that_is_refused a_cursor_reads_every_field \
        a_datagram_can_be_answered_from_its_completion a_region_can_have_addresses_of_its_own \
        an_event_goes_to_the_context_that_owns_the_qp what_is_in_use_cannot_be_destroyed \
        a_shared_queue_reports_its_limit_and_its_last_receive an_overrun_ruins_the_cq; do
        echo "$story"
        both "$BUILD/tests/ibverbs-stories" -p "/$story"
        agree
        diff <(seen within async-event | grep '"taken":true') <(seen above async-event)
    done
}

@test "a call that fails is recorded, and fails as it would have" {
    for verb in open_device alloc_pd reg_mr create_cq create_srq create_qp modify_qp post_srq_recv \
        req_notify_cq; do
        rm -rf above
        # shellcheck disable=SC2016
        run -1 timeout 300 weir exec --quiet --fault "ibv_$verb nth=1" -o above -- \
            sh -c 'LD_PRELOAD=$0:$LD_PRELOAD exec ibv_srq_pingpong -e -r 20 -q 2 -p 1 127.0.0.1' \
            "$BUILD/lib/weir/tap/libweir-tap.so"
        for file in above/*.wtr; do
            if (($(od -An -tu4 -j20 -N4 "$file") & 32)); then rm "$file"; fi
        done
        weir dump above --kind refusal | grep "ibv_$verb .*error="
    done
}

@test "threads that share the device lose no post" {
    both "$BUILD/tests/ibverbs-stories" -p /threads_share_the_device
    [ "$(seen above post-send,wc | wc -l)" = "$(seen within post-send,wc | wc -l)" ]
    [ "$(seen above wc | jq -s 'length > 0 and all(.index > 0)')" = true ]
}

@test "a program that loads libibverbs itself is caught, and still finds its own plugins" {
    for name in libibverbs.so.1 libibverbs.so; do
        both "$BUILD/tests/tap-plugin-host" "$name"
        [ "$(seen above process | jq -r .news | xargs)" = "open close exit" ]
    done
}

@test "a vendor's interface earns a warning, when it is called and when the trace is read" {
    run -0 both "$BUILD/tests/tap-plugin-host" libibverbs.so.1 vendor
    [[ $output == *"calls mlx5dv_devx_obj_create; traffic that goes that way is not recorded"* ]]
    run -0 weir dump above
    [[ $output == *"warning: rank 0 called mlx5dv_devx_obj_create"* ]]
}

@test "the tap exports nothing that could displace a program's own libweir" {
    run -0 nm -D --defined-only "$BUILD/lib/weir/tap/libweir-tap.so"
    [ "$(grep -o ' weir_.*' <<<"$output")" = " weir_annotate_v1" ]
}

@test "annotate.h needs nothing linked, in C or C++, and is live only under weir exec" {
    cat >program.c <<'END'
#pragma GCC visibility push(hidden)
#include <weir/annotate.h>
#pragma GCC visibility pop
#include <dlfcn.h>
#include <errno.h>
int main(void)
{
    struct weir_annotation *pool;
    errno = EDOM;
    pool = weir_declare_ledger("pool", NONE, 3);
    weir_mark_take(pool, 1, 2);
    return errno != EDOM ? 1 : pool ? 7 : 0;
}
END
    for compiler in "cc -std=c99 -no-pie -fno-pie -DNONE=0" "c++ -x c++ -std=c++11 -O2 -DNONE=nullptr" \
        "clang++ -x c++ -DNONE=nullptr -Weverything -Wno-c++98-compat-pedantic"; do
        $compiler -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror \
            -I"$WEIRTEST_SOURCE/include" program.c -o program
        run -0 ./program
        for nic in sim verbs; do
            run -7 weir exec --nic $nic -o run.trace -- ./program
            weir dump run.trace | grep "pool id=1 delta=-1 value=2 why=take"
        done
    done
}

@test "the manual's annotations compile" {
    # shellcheck disable=SC2016
    sed -n '/^```c$/,/^```$/{/^```/!p}' "$WEIRTEST_SOURCE/docs/annotate.md" >page.c
    cc -std=c99 -Wall -Wextra -Werror -I"$WEIRTEST_SOURCE/include" -c page.c
    nm page.o | grep -q on_credit_message
}

# Programs carry copies of the header, so this one spells the hand-over out and must never change.
@test "version 1 of the hand-over keeps its numbers, and passes over a call that it does not know" {
    cat >old.c <<'END'
#include <dlfcn.h>
typedef struct handle {
    void (*mark)(struct handle *, int, long long, long long, const char *, const void *);
} *handle;
#define MARK(on, call, count, word, other) on->mark(on, call, count, -__INT64_MAX__ - 1, word, other)
int main(void)
{
    handle (*declare)(int, const char *, const void *, long long, const void *) =
        dlsym(0, "weir_annotate_v1");
    const char *edges[] = {"shut", "push", "ajar"};
    handle pool = declare(0, "pool", 0, 9, 0), chits = declare(1, "chits", 0, 9, 0),
           door = declare(2, "door", 0, 1, edges), line = declare(3, "line", 0, 0, 0);
    for (int call = 5; call <= 14; call++)
        MARK((call <= 7 ? pool : chits), call, 1, 0, 0);
    MARK(chits, 15, 2, 0, 0);
    MARK(door, 16, 0, "push", "ajar");
    MARK(line, 17, 1, 0, pool);
    MARK(line, 18, 0, 0, 0);
    MARK(pool, 1000, 1, 0, 0);
    MARK(pool, 4, 0, 0, 0);
    return declare(1000, "later", 0, 0, 0) != 0;
}
END
    cc old.c -o old -ldl
    run -0 weir exec -q -o run.trace -- ./old
    run -0 bash -o pipefail -c "weir dump run.trace --json --kind credit,withhold,state,park,wake,note |
        jq -r '[.ledger // .kind, .why // .to // .waiter] | join(\":\")' | xargs"
    [[ $output == "pool:issue chits:issue pool:issue pool:take pool:release chits:send chits:refund \
chits-held:arrive chits-held:release chits-owed:release chits-owed:grant chits-owed:refund \
chits:return withhold:below-window state:ajar pool:line wake:line pool:withdraw" ]]
}
