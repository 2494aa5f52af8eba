#include "launch/outcome.h"

#include <inttypes.h>

#include "base/units.h"
#include "console/cli.h"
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
    json_object *object = weir_verdict_json(outcome->verdict), *unfired = json_object_new_array();
    for (guint i = 0; i < outcome->unfired->len; i++)
        json_object_array_add(unfired, json_object_new_string(outcome->unfired->pdata[i]));
    bool counted = outcome->counted;
    json_object_object_add(object, "messages",
                           counted ? json_object_new_uint64(outcome->totals.messages) : NULL);
    json_object_object_add(object, "bytes",
                           counted ? json_object_new_uint64(outcome->totals.bytes) : NULL);
    json_object_object_add(object, "time_ns", json_object_new_uint64(outcome->time_ns));
    json_object_object_add(object, "seed", json_object_new_uint64(outcome->seed));
    json_object_object_add(object, "expected", json_object_new_string(expected));
    json_object_object_add(object, "as_expected",
                           json_object_new_boolean(weir_outcome_as_expected(outcome)));
    json_object_object_add(object, "unfired_faults", unfired);
    g_autofree char *path = outcome->trace_path ? g_utf8_make_valid(outcome->trace_path, -1) : NULL;
    json_object_object_add(object, "trace", path ? json_object_new_string(path) : NULL);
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

int weir_outcome_report(const struct weir_outcome *outcome, bool json)
{
    if (outcome->signal) {
        fprintf(stderr, "%s: interrupted%s%s\n", g_get_prgname(),
                outcome->trace_path ? "; the trace so far is in " : "",
                outcome->trace_path ? outcome->trace_path : "");
        return WEIR_EXIT_SIGNALLED + outcome->signal;
    }
    for (guint i = 0; i < outcome->unfired->len; i++)
        fprintf(stderr, "%s: warning: the fault '%s' never fired\n", g_get_prgname(),
                (char *)outcome->unfired->pdata[i]);
    if (outcome->verdict && json)
        weir_cli_print_json(weir_outcome_json(outcome));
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
