#include "launch/outcome.h"

#include <inttypes.h>

#include "base/units.h"
#include "console/cli.h"
#include "console/json.h"
#include "console/program.h"

char *weir_expectation_text(const struct weir_expectation *expectation)
{
    bool any = expectation->cause == WEIR_CAUSE_NONE;
    return g_strjoin(" ", weir_words_name(&weir_verdict_words, expectation->verdict),
                     any ? NULL : weir_words_name(&weir_cause_words, expectation->cause), NULL);
}

bool weir_outcome_as_expected(const struct weir_outcome *outcome)
{
    const struct weir_expectation *expected = &outcome->expected;
    return outcome->verdict && outcome->verdict->kind == expected->verdict &&
           (expected->cause == WEIR_CAUSE_NONE || outcome->verdict->cause == expected->cause);
}

json_object *weir_outcome_json(const struct weir_outcome *outcome)
{
    g_autofree char *expected = weir_expectation_text(&outcome->expected);
    json_object *object = weir_verdict_json(outcome->verdict);
    bool counted = outcome->counted;
    weir_json_add(object, "messages",
                  counted ? json_object_new_uint64(outcome->totals.messages) : NULL);
    weir_json_add(object, "bytes", counted ? json_object_new_uint64(outcome->totals.bytes) : NULL);
    weir_json_add_count(object, "time_ns", outcome->time_ns);
    weir_json_add_count(object, "seed", outcome->seed);
    weir_json_add_text(object, "expected", expected);
    weir_json_add_flag(object, "as_expected", weir_outcome_as_expected(outcome));
    weir_json_add(object, "unfired_faults", weir_json_texts(outcome->unfired));
    weir_json_add_text(object, "trace", outcome->trace_path);
    return object;
}

static void print_text(const struct weir_outcome *outcome)
{
    g_autofree char *expected = weir_expectation_text(&outcome->expected);
    weir_verdict_print(outcome->verdict, outcome->trace_path, stdout);
    if (outcome->counted)
        printf("%" PRIu64 " message%s, %s, ", outcome->totals.messages,
               outcome->totals.messages == 1 ? "" : "s",
               weir_size_text(outcome->totals.bytes).text);
    printf("%s, seed %" PRIu64, weir_time_text(outcome->time_ns).text, outcome->seed);
    printf(outcome->trace_path ? ", trace in %s\n" : "%s\n",
           outcome->trace_path ? outcome->trace_path : "");
    if (!weir_outcome_as_expected(outcome))
        printf("Not as expected: the verdict should have been '%s'.\n", expected);
    else if (outcome->expected.verdict != WEIR_VERDICT_OK)
        printf("As expected: '%s'.\n", expected);
}

void weir_warn_of_unfired(const GPtrArray *faults)
{
    for (guint i = 0; i < faults->len; i++)
        fprintf(stderr, "%s: warning: the fault '%s' never fired\n", g_get_prgname(),
                (const char *)faults->pdata[i]);
}

int weir_outcome_report(const struct weir_outcome *outcome, bool json)
{
    if (outcome->signal) {
        fprintf(stderr, "%s: interrupted%s%s\n", g_get_prgname(),
                outcome->trace_path ? "; the trace so far is in " : "",
                outcome->trace_path ? outcome->trace_path : "");
        return WEIR_EXIT_SIGNALLED + outcome->signal;
    }
    weir_warn_of_unfired(outcome->unfired);
    if (outcome->verdict && json)
        weir_json_print(weir_outcome_json(outcome));
    else if (outcome->verdict)
        print_text(outcome);
    if (weir_outcome_as_expected(outcome))
        return WEIR_EXIT_OK;
    fflush(stdout);
    if (outcome->limit.status != WEIR_OK)
        return weir_cli_fail(&outcome->limit);
    return outcome->verdict ? WEIR_EXIT_FINDING : WEIR_EXIT_OK;
}

void weir_outcome_clear(struct weir_outcome *outcome)
{
    g_clear_pointer(&outcome->verdict, weir_verdict_free);
    g_clear_pointer(&outcome->unfired, g_ptr_array_unref);
    g_clear_pointer(&outcome->trace_path, g_free);
}
