/* A worker that dies is a finding, and shrinks like any other. The tap stands in for an assertion
 * in the transport. */
#include <stdlib.h>

#include "explore/shrink.h"
#include "explore/vary.h"

static void die_on_a_close(WEIR_UNUSED void *user, const struct weir_record *record,
                           WEIR_UNUSED const void *extra)
{
    if (record->kind == WEIR_KIND_CALL && record->call.call == WEIR_CALL_CLOSE) {
        fputs("\n====\nclosing is broken\nand more\n", stderr);
        abort();
    }
}

static void test_a_crash_is_found_and_shrunk(void)
{
    struct weir_error error;
    struct weir_bench bench;
    struct weir_search search;
    struct weir_scenario *scenario = weir_scenario_load("reconnect", &error);
    g_assert_cmpint(weir_bench_open(&bench, &error), ==, WEIR_OK);
    bench.tap = die_on_a_close;
    struct weir_search_plan plan = {scenario, .runs = 100, .jobs = 2};
    g_assert_cmpint(weir_search_run(&bench, &plan, &search, &error), ==, WEIR_OK);
    g_assert_cmpuint(search.runs, ==, 1);
    g_assert_cmpuint(search.sightings->len, ==, 1);

    struct weir_finding finding = {g_array_index(search.sightings, struct weir_sighting, 0),
                                   weir_vary(scenario, 1)};
    weir_finding_shrink(&bench, &finding, scenario, NULL);
    g_assert_cmpint(finding.sighting.result.symptom, ==, WEIR_SYMPTOM_CRASH);
    g_assert_cmpstr(finding.sighting.result.summary, ==, "closing is broken");
    g_assert_cmpuint(weir_scenario_messages(finding.scenario), ==, 0);

    g_assert_cmpint(weir_finding_save(&finding, bench.folder, &error), ==, WEIR_OK);
    g_assert_true(g_str_has_suffix(finding.path, "/reconnect-crash.weir"));
    g_autofree char *text = NULL, *not_a_folder = g_strdup(finding.path);
    g_assert_true(g_file_get_contents(finding.path, &text, NULL, NULL));
    g_assert_true(g_str_has_suffix(text, "rank 0:\n  close 1\n\nexpect ok\n"));
    g_assert_cmpint(weir_finding_save(&finding, not_a_folder, &error), ==, WEIR_ERR_SYSTEM);

    weir_finding_clear(&finding);
    g_array_unref(search.sightings);
    weir_scenario_free(scenario);
    weir_bench_close(&bench);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/explore/a-crash-is-found-and-shrunk", test_a_crash_is_found_and_shrunk);
    return g_test_run();
}
