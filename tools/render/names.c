#include "render/names.h"

#include <inttypes.h>

#include "trace/verbs.h"

const struct weir_dictionary_ledger *weir_ledger_row(const struct weir_trace *trace, uint8_t ledger)
{
    return &weir_trace_dictionary(trace)->ledgers[ledger];
}

const char *weir_ledger_unit(const struct weir_trace *trace, uint8_t ledger, int64_t count)
{
    for (const struct weir_currency_row *row = weir_currencies;
         row < weir_currencies + WEIR_CURRENCIES; row++)
        if (row->balance == ledger)
            return count == 1 ? row->one : row->many;
    return weir_dictionary_ledger_name(weir_trace_dictionary(trace), ledger);
}

const char *weir_machine_name(const struct weir_trace *trace, uint8_t machine)
{
    const char *name = weir_trace_dictionary(trace)->machines[machine].name;
    return name ? name : "unknown";
}

const char *weir_state_name(const struct weir_trace *trace, uint8_t machine, uint8_t state)
{
    return weir_dictionary_word(&weir_trace_dictionary(trace)->machines[machine].states, state);
}

struct weir_text weir_queue_title(const struct weir_trace *trace, uint32_t rank, uint64_t id)
{
    const struct weir_traced_queue *traced = weir_trace_queue(trace, rank, (uint32_t)id);
    struct weir_text name = {""};
    if (!traced)
        return name;
    const struct weir_queue_record *queue = &traced->queue;
    if (queue->type == WEIR_QUEUE_CQ || queue->type == WEIR_QUEUE_SRQ)
        g_snprintf(name.text, sizeof name.text, "%s %u",
                   queue->type == WEIR_QUEUE_CQ ? "CQ" : "SRQ", queue->id);
    else
        g_snprintf(name.text, sizeof name.text, "QP %#x", queue->number);
    return name;
}

char *weir_rank_title(const struct weir_trace *trace, uint32_t rank)
{
    const struct weir_traced_process *process = weir_trace_process(trace, rank);
    return process && *process->program ? g_strdup_printf("rank %u (%s)", rank, process->program)
                                        : g_strdup_printf("rank %u", rank);
}

static void put_what(GString *title, const struct weir_trace *trace,
                     const struct weir_subject *subject)
{
    const struct weir_dictionary *dictionary = weir_trace_dictionary(trace);
    if (subject->kind == WEIR_KIND_STATE)
        g_string_append(title, weir_machine_name(trace, subject->which));
    else if (subject->kind == WEIR_KIND_PARK)
        g_string_append(title, weir_dictionary_word(&dictionary->waiters, subject->which));
    else if (subject->kind == WEIR_KIND_CREDIT)
        g_string_append(title, weir_dictionary_ledger_name(dictionary, subject->which));
    else if (subject->which)
        g_string_append_printf(title, "grant of %s", weir_ledger_unit(trace, subject->which, 2));
    else
        g_string_append(title, "credit message");
}

char *weir_subject_title(const struct weir_trace *trace, const struct weir_subject *subject)
{
    bool thread = subject->kind == WEIR_KIND_PARK && subject->which == WEIR_WAITER_THREAD;
    uint64_t id = thread ? 0 : subject->id;
    const struct weir_traced_queue *queue = weir_trace_queue(trace, subject->rank, (uint32_t)id);
    GString *title = g_string_new("");
    put_what(title, trace, subject);
    if (queue)
        g_string_append_printf(title, " \u00b7 %s",
                               weir_queue_title(trace, subject->rank, id).text);
    else if (subject->peer != WEIR_NO_PEER)
        g_string_append_printf(title, " \u00b7 rank %d", subject->peer);
    else if (subject->id)
        g_string_append_printf(title, " %" PRIu64, subject->id);
    if (queue && queue->remote)
        g_string_append_printf(title, " to rank %u", queue->remote->rank);
    if (subject->lane != WEIR_NO_LANE)
        g_string_append_printf(title, ", %s lane",
                               weir_words_name(&weir_lane_words, subject->lane));
    return g_string_free(title, FALSE);
}
