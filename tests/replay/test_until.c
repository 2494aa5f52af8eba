/* Stops at every record of a rank. The state is read from the core's structs, so wherever a record
 * gives a balance or an endpoint's state, the two must agree. */
#include "record/schema.h"
#include "replay/replay.h"
#include "support/recorded_run.h"
#include "transport/endpoint_machine.h"

/* NULL if there is nothing at that path. */
static json_object *at(json_object *state, const char *path)
{
    json_object *found = NULL;
    return json_pointer_get(state, path, &found) == 0 ? found : NULL;
}

/* Gives whether there was anything to compare. */
static bool compare(const struct weir_record *record, const struct weir_until *until)
{
    const struct weir_credit_record *credit = &record->credit;
    if (record->kind == WEIR_KIND_STATE && record->state.machine == WEIR_MACHINE_ENDPOINT) {
        g_assert_cmpstr(json_object_get_string(at(until->state, "/endpoints/0/state")), ==,
                        weir_words_name(weir_endpoint_machine.states, record->state.to));
    } else if (record->kind == WEIR_KIND_CREDIT && credit->ledger <= WEIR_LEDGER_SEND_SLOTS) {
        g_autofree char *path =
            g_strdup_printf("/endpoints/0/lanes/%u/ledgers/%s/value", credit->lane,
                            weir_words_name(&weir_ledger_words, credit->ledger));
        g_assert_cmpint(json_object_get_int64(at(until->state, path)), ==, credit->value);
    } else {
        return false;
    }
    g_assert_true(until->exact);
    return true;
}

static void test_every_record(const void *settings)
{
    struct recorded_run *run = recorded_run_new(
        1,
        "ranks 2\nset eager_limit=64 fragment_bytes=256 pool_bytes=4k %s\nfault post-error nth=2\n"
        "rank all:\nrepeat 3\nisend next 8\nend\nirecv prev 1k tag=1\nsend next 1k tag=1\n"
        "repeat 3\nrecv prev 8\nend\n",
        (const char *)settings);
    unsigned compared = 0, inexact = 0;
    struct weir_cursor *cursor = weir_cursor_new(run->trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));) {
        struct weir_until until = {0, moment->record.seq};
        struct weir_replay replay;
        if (moment->record.rank != 0)
            continue;
        g_assert_cmpint(weir_replay_until(run->trace, &until, &replay, NULL), ==, WEIR_OK);
        g_assert_false(replay.diverged);
        g_assert_nonnull(until.state);
        g_assert_cmpstr(until.kind, ==, weir_kinds[moment->record.kind].name);
        compared += compare(&moment->record, &until);
        inexact += !until.exact;
        json_object_put(until.state);
    }
    g_assert_cmpuint(compared, >, 20);
    g_assert_cmpuint(inexact, >, 0);
    weir_cursor_free(cursor);
    recorded_run_free(run);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/until/ring", "credits=2 ring_slots=2 ring_threshold=1",
                         test_every_record);
    g_test_add_data_func("/until/srq", "credits=1 srq=on ring_slots=0", test_every_record);
    return g_test_run();
}
