/* Where the credits are, on real runs: a full trace accounts for every one at every step, and a
 * flight trace of the same run never says otherwise. */
#include <string.h>

#include "render/pockets.h"
#include "support/forge.h"

struct step {
    struct weir_subject account;
    struct weir_sample sample;
};

static void add_steps(GArray *steps, const struct weir_pockets *pockets, uint64_t t)
{
    const GPtrArray *all = weir_pockets_series(pockets);
    for (guint i = 0; i < all->len; i++) {
        const struct weir_series *series = all->pdata[i];
        if (series->circulates && series->issued)
            g_array_append_vals(steps,
                                &(struct step){series->account, weir_series_sample(series, t)}, 1);
    }
}

/* Every open series, after each instant at which anything was recorded. */
static GArray *steps_of(const char *arguments, const char *settings)
{
    g_autoptr(weir_forge_t) forge = WEIR_FORGE(1, true);
    weir_forge_finish(forge);
    g_autofree char *command =
        g_strdup_printf("weir run %s %s -o '%s'", arguments, settings, forge->folder);
    g_autofree char *said = NULL;
    g_assert_true(g_spawn_command_line_sync(command, &said, NULL, NULL, NULL));
    WEIR_ASSERT_HAS(said, "trace in");

    GArray *steps = g_array_new(FALSE, FALSE, sizeof(struct step));
    struct weir_trace *trace = weir_forge_open(forge->folder);
    struct weir_pockets *pockets = weir_pockets_new(trace);
    struct weir_cursor *cursor = weir_cursor_new(trace);
    uint64_t t = 0;
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));
         t = moment->record.t) {
        if (moment->record.t != t)
            add_steps(steps, pockets, t);
        weir_pockets_follow(pockets, &moment->record, (struct weir_series *[WEIR_MOST_TOUCHED]){0});
    }
    weir_pockets_finish(pockets);
    add_steps(steps, pockets, UINT64_MAX);
    weir_cursor_free(cursor);
    weir_pockets_free(pockets);
    weir_trace_close(trace);
    return steps;
}

#define STEP(steps, i) (&g_array_index(steps, struct step, i))

static const struct step *twin_of(const struct step *step, const GArray *steps)
{
    for (guint i = steps->len; i-- > 0;)
        if (STEP(steps, i)->sample.t == step->sample.t &&
            memcmp(&STEP(steps, i)->account, &step->account, sizeof step->account) == 0)
            return STEP(steps, i);
    return NULL;
}

static void test_flight_agrees(gconstpointer arguments)
{
    g_autoptr(GArray) full = steps_of(arguments, "");
    g_autoptr(GArray) flight = steps_of(arguments, "--set trace=flight --set trace_tail=128KiB");
    for (guint i = 0; i < full->len; i++)
        g_assert_cmpint(STEP(full, i)->sample.in[WEIR_POCKET_MISSING], ==, 0);
    g_assert_cmpuint(flight->len, <, full->len);
    unsigned on_wire = 0;
    for (guint i = 0; i < flight->len; i++) {
        const struct weir_sample *sample = &STEP(flight, i)->sample;
        const struct step *twin = twin_of(STEP(flight, i), full);
        g_assert_cmpint(sample->in[WEIR_POCKET_MISSING], ==, 0);
        if (!twin || sample->in[WEIR_POCKET_UNKNOWN])
            continue;
        g_assert_cmpmem(sample->in, sizeof sample->in, twin->sample.in, sizeof sample->in);
        on_wire += sample->in[WEIR_POCKET_FLIGHT] && sample->in[WEIR_POCKET_RETURNING];
    }
    g_assert_cmpuint(on_wire, >, 0);
}

/* The post that lost them is long gone from the tail. */
static void test_flight_shows_leak(void)
{
    g_autofree char *scenario =
        g_strdup_printf("'%s/traces/no-refund.weir'", g_getenv("WEIRTEST_SOURCE"));
    g_autoptr(GArray) full = steps_of(scenario, "");
    g_autoptr(GArray) flight = steps_of(scenario, "--set trace=flight --set trace_tail=4KiB");
    int missing = 0;
    for (guint i = full->len; i-- > 0 && STEP(full, i)->sample.t == UINT64_MAX;) {
        const struct weir_sample *sample = &STEP(full, i)->sample;
        const struct step *twin = twin_of(STEP(full, i), flight);
        g_assert_nonnull(twin);
        g_assert_cmpmem(sample->in, sizeof sample->in, twin->sample.in, sizeof sample->in);
        missing += sample->in[WEIR_POCKET_MISSING];
    }
    g_assert_cmpint(missing, >, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/pockets/flood", "flood", test_flight_agrees);
    g_test_add_data_func("/pockets/tour", "tour --seed 3", test_flight_agrees);
    g_test_add_func("/pockets/leak", test_flight_shows_leak);
    return g_test_run();
}
