/* Calls that no scenario makes. Each is forged, and must come out as a step, a warning or both. */
#include <weir/match.h>

#include "extract/extract.h"
#include "support/forge.h"

struct row {
    const char *name;
    struct weir_call_record call;
    int32_t peer;
    const char *warning, *steps;
};

/* clang-format off */
static const struct row rows[] = {
    {"self", {WEIR_CALL_PUT, .id = 1}, 0, "the rank itself", ""},
    {"huge", {WEIR_CALL_PUT, .id = 1, .length = 1ULL << 40}, 1, "above 1 GiB", "isend 1 1GiB\n"},
    {"top-bit", {WEIR_CALL_PUT, .id = 1, .match_bits = 1ULL << 63 | 5}, 1, "top bit", "isend 1 0 tag=5\n"},
    {"ack", {WEIR_CALL_PUT, .flags = WEIR_MATCH_ACK, .id = 1}, 1, "acknowledgement", "isend 1 0\n"},
    {"mask", {WEIR_CALL_APPEND, .id = 1, .ignore_bits = 0xf}, 1, "only some match bits", "irecv 1 0 tag=any\n"},
    {"overflow", {WEIR_CALL_APPEND, .flags = WEIR_MATCH_OVERFLOW, .id = 1}, -1, "overflow block", ""},
    {"serves", {WEIR_CALL_APPEND, .flags = WEIR_MATCH_SERVE_GETS, .id = 1}, -1, "serves gets", ""},
    {"get", {WEIR_CALL_GET, .id = 1, .length = 8}, 1, "matched get", "get 1 8\n"},
    {"swap", {WEIR_CALL_COMPARE_SWAP, .id = 1, .length = 8}, 1, "compare-and-swap", "atomic 1\n"},
    {"flush", {WEIR_CALL_FLUSH, .id = 1}, 1, "flush", ""},
    {"later", {WEIR_CALL_COUNT}, 1, "does not know", ""},
};
/* clang-format on */

static void call(struct weir_forge *forge, int32_t peer, struct weir_call_record made)
{
    struct weir_record record = weir_record_of(WEIR_KIND_CALL, peer);
    record.call = made;
    weir_forge_put(forge, 0, 1000, record);
}

/* `steps` ends rank 0's block; if it is empty, there must be no block. */
static void expect(struct weir_forge *forge, const char *warning, const char *steps)
{
    weir_forge_finish(forge);
    struct weir_trace *trace = weir_forge_open(forge->folder);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *text = weir_extract(trace, warnings, NULL);
    weir_trace_close(trace);
    g_ptr_array_add(warnings, NULL);
    g_autofree char *warned = g_strjoinv("\n", (char **)warnings->pdata);
    WEIR_ASSERT_HAS(warned, warning);
    WEIR_ASSERT_HAS(text, warning);
    g_autofree char *block = g_strconcat("rank 0:\n  ", steps, "\n", NULL);
    if (*steps)
        WEIR_ASSERT_HAS(text, block);
    else
        g_assert_null(strstr(text, "rank 0:"));
}

static void test_call(const void *data)
{
    const struct row *row = data;
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(.ranks = 2, .simulated = true);
    call(forge, row->peer, row->call);
    expect(forge, row->warning, row->steps);
}

static void test_receives_given_up(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(.ranks = 2, .simulated = true);
    call(forge, 1, (struct weir_call_record){WEIR_CALL_APPEND, .id = 1});
    call(forge, 1, (struct weir_call_record){WEIR_CALL_APPEND, .id = 2});
    call(forge, 1, (struct weir_call_record){WEIR_CALL_PUT, .id = 3});
    call(forge, -1, (struct weir_call_record){WEIR_CALL_UNLINK, .id = 1});
    call(forge, -1, (struct weir_call_record){WEIR_CALL_FREE});
    expect(forge, "gave up is left out (2 times)", "isend 1 0\n");
}

static void test_persistent_entry(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(.ranks = 2, .simulated = true);
    call(forge, -1,
         (struct weir_call_record){WEIR_CALL_APPEND, .flags = WEIR_MATCH_PERSISTENT, .id = 1});
    struct weir_record record = weir_record_of(WEIR_KIND_EVENT, 1);
    record.event =
        (struct weir_event_record){WEIR_EVENT_PUT, .id = 1, .requested = 24, .match_bits = 9};
    for (int i = 0; i < 5; i++)
        weir_forge_put(forge, 0, 2000, record);
    expect(forge, "persistent entry", "repeat 5\n    recv 1 24 tag=9\n  end\n");
}

static void test_beyond_the_limits(void)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(.ranks = 2, .simulated = true);
    for (uint64_t id = 1; id <= 5; id++)
        call(forge, 1, (struct weir_call_record){WEIR_CALL_PUT, .id = id, .length = 1 << 30});
    expect(forge, "needs editing", "repeat 5\n    isend 1 1GiB\n  end\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < WEIR_LEN(rows); i++) {
        g_autofree char *path = g_strconcat("/extract/call/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], test_call);
    }
    g_test_add_func("/extract/receives-given-up", test_receives_given_up);
    g_test_add_func("/extract/persistent-entry", test_persistent_entry);
    g_test_add_func("/extract/beyond-the-limits", test_beyond_the_limits);
    return g_test_run();
}
