#include "doctor/verdict.h"

#include <inttypes.h>
#include <stdbool.h>

#include "base/units.h"
#include "doctor/delays.h"

WEIR_DEFINE_WORDS(weir_verdict_words, "verdict", WEIR_VERDICTS);
WEIR_DEFINE_WORDS(weir_cause_words, "cause", WEIR_CAUSES);

static void clear_evidence(void *evidence)
{
    g_free(((struct weir_evidence *)evidence)->says);
}

static void clear_process(void *process)
{
    g_free(((struct weir_blamed_process *)process)->program);
    g_free(((struct weir_blamed_process *)process)->host);
}

struct weir_verdict *weir_verdict_new(enum weir_verdict_kind kind, enum weir_cause cause)
{
    struct weir_verdict *verdict = g_new(struct weir_verdict, 1);
    *verdict = (struct weir_verdict){kind, cause, g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                                     g_string_new(NULL),
                                     g_array_new(FALSE, FALSE, sizeof(struct weir_evidence))};
    g_array_set_clear_func(verdict->evidence, clear_evidence);
    verdict->processes = g_array_new(FALSE, FALSE, sizeof(struct weir_blamed_process));
    g_array_set_clear_func(verdict->processes, clear_process);
    verdict->qps = g_array_new(FALSE, FALSE, sizeof(struct weir_blamed_qp));
    return verdict;
}

void weir_verdict_free(struct weir_verdict *verdict)
{
    if (!verdict)
        return;
    g_array_unref(verdict->ranks);
    g_string_free(verdict->summary, TRUE);
    g_array_unref(verdict->evidence);
    weir_delays_free(verdict->delays);
    g_array_unref(verdict->processes);
    g_array_unref(verdict->qps);
    g_free(verdict);
}

bool weir_verdict_names_qp(const struct weir_verdict *verdict, uint32_t rank, uint32_t number)
{
    for (guint i = 0; i < verdict->qps->len; i++) {
        const struct weir_blamed_qp *qp = &g_array_index(verdict->qps, struct weir_blamed_qp, i);
        if (qp->rank == rank && qp->number == number)
            return true;
    }
    return false;
}

static void print_next_step(const char *trace_path, FILE *out)
{
    g_autofree char *quoted = g_shell_quote(trace_path);
    bool plain = g_regex_match_simple("^[\\w./+-]+$", trace_path, 0, 0);
    fprintf(out, "Next: weir view %s -o run.html\n", plain ? trace_path : quoted);
}

static void print_evidence(const struct weir_verdict *verdict, FILE *out)
{
    for (guint i = 0; i < verdict->evidence->len; i++) {
        const struct weir_evidence *item =
            &g_array_index(verdict->evidence, struct weir_evidence, i);
        fprintf(out, "  %s [rank %u #%" PRIu64 ", %s]\n", item->says, item->rank, item->seq,
                weir_time_text(item->t).text);
    }
}

void weir_verdict_print(const struct weir_verdict *verdict, const char *trace_path, FILE *out)
{
    fputs(weir_words_name(&weir_verdict_words, verdict->kind), out);
    if (verdict->cause != WEIR_CAUSE_NONE)
        fprintf(out, ": %s", weir_words_name(&weir_cause_words, verdict->cause));
    fprintf(out, "\n%s\n", verdict->summary->str);
    struct weir_verdict *delays = weir_verdict_new(verdict->kind, WEIR_CAUSE_NONE);
    weir_delays_cite(verdict->delays, delays);
    print_evidence(verdict, out);
    print_evidence(delays, out);
    weir_verdict_free(delays);
    if (trace_path && verdict->kind != WEIR_VERDICT_OK && verdict->kind != WEIR_VERDICT_RUNNING)
        print_next_step(trace_path, out);
}

static json_object *evidence_json(const struct weir_evidence *item)
{
    json_object *object = json_object_new_object();
    json_object_object_add(object, "rank", json_object_new_int64(item->rank));
    json_object_object_add(object, "seq", json_object_new_uint64(item->seq));
    json_object_object_add(object, "t", json_object_new_uint64(item->t));
    json_object_object_add(object, "says", json_object_new_string(item->says));
    return object;
}

static void add_processes_and_qps(const struct weir_verdict *verdict, json_object *whole)
{
    json_object *processes = json_object_new_array(), *qps = json_object_new_array();
    for (guint i = 0; i < verdict->processes->len; i++) {
        const struct weir_blamed_process *process =
            &g_array_index(verdict->processes, struct weir_blamed_process, i);
        json_object *object = json_object_new_object();
        json_object_object_add(object, "rank", json_object_new_int64(process->rank));
        json_object_object_add(object, "pid", json_object_new_int64(process->pid));
        json_object_object_add(object, "program", json_object_new_string(process->program));
        json_object_object_add(object, "host", json_object_new_string(process->host));
        json_object_array_add(processes, object);
    }
    for (guint i = 0; i < verdict->qps->len; i++) {
        const struct weir_blamed_qp *qp = &g_array_index(verdict->qps, struct weir_blamed_qp, i);
        json_object *object = json_object_new_object();
        json_object_object_add(object, "rank", json_object_new_int64(qp->rank));
        json_object_object_add(object, "number", json_object_new_int64(qp->number));
        json_object_array_add(qps, object);
    }
    json_object_object_add(whole, "processes", processes);
    json_object_object_add(whole, "qps", qps);
}

json_object *weir_verdict_json(const struct weir_verdict *verdict)
{
    json_object *ranks = json_object_new_array(), *evidence = json_object_new_array();
    for (guint i = 0; i < verdict->ranks->len; i++)
        json_object_array_add(ranks,
                              json_object_new_int64(g_array_index(verdict->ranks, uint32_t, i)));
    for (guint i = 0; i < verdict->evidence->len; i++)
        json_object_array_add(
            evidence, evidence_json(&g_array_index(verdict->evidence, struct weir_evidence, i)));

    const char *cause = weir_words_name(&weir_cause_words, verdict->cause);
    json_object *object = json_object_new_object();
    json_object_object_add(
        object, "verdict",
        json_object_new_string(weir_words_name(&weir_verdict_words, verdict->kind)));
    json_object_object_add(
        object, "cause", verdict->cause == WEIR_CAUSE_NONE ? NULL : json_object_new_string(cause));
    json_object_object_add(object, "ranks", ranks);
    json_object_object_add(object, "summary", json_object_new_string(verdict->summary->str));
    json_object_object_add(object, "evidence", evidence);
    json_object_object_add(object, "delays", weir_delays_json(verdict->delays));
    add_processes_and_qps(verdict, object);
    return object;
}
