/* The records of a verbs program, in a few words. */
#include <string.h>

#include "record/verbs.h"
#include "render/names.h"
#include "render/phrases.h"
#include "trace/verbs.h"

static void put_queue(GString *text, const struct weir_trace *trace,
                      const struct weir_record *record)
{
    struct weir_text name = weir_queue_title(trace, record->rank, weir_record_subject(record));
    if (*name.text)
        g_string_append_printf(text, " on %s", name.text);
}

static void put_send(GString *text, const struct weir_trace *trace,
                     const struct weir_record *record, bool with_peer)
{
    weir_phrase_message(text, record);
    put_queue(text, trace, record);
    if (record->peer == WEIR_NO_PEER)
        g_string_append(text, ", to no QP in the trace");
    else if (with_peer)
        g_string_append_printf(text, " %s %d",
                               record->post_send.opcode == WEIR_WORK_READ ? "from" : "to",
                               record->peer);
    g_string_append(text, record->post_send.signalled ? "" : ", unsignalled");
}

static void put_completion(GString *text, const struct weir_trace *trace,
                           const struct weir_record *record)
{
    const struct weir_wc_record *wc = &record->wc;
    if (record->kind == WEIR_KIND_WC && wc->receive && wc->status == WEIR_WC_OK &&
        record->peer != WEIR_NO_PEER) {
        g_string_append_printf(text, "%d receive%s left", wc->balance, wc->balance == 1 ? "" : "s");
        return;
    }
    if (wc->receive)
        g_string_append(text, "a receive");
    else
        g_string_append_printf(text, "#%u", wc->index);
    put_queue(text, trace, record);
    if (wc->status == WEIR_WC_OK)
        g_string_append(text, " completes");
    else
        g_string_append_printf(text, " fails: %s",
                               weir_words_name(&weir_wc_status_words, wc->status));
}

static const char *name_of_errno(int number)
{
    const char *name = strerrorname_np(number);
    return name ? name : "an unknown error";
}

bool weir_phrase_verbs(GString *text, const struct weir_trace *trace,
                       const struct weir_record *record, bool with_peer)
{
    switch (record->kind) {
    case WEIR_KIND_POST_SEND:
        put_send(text, trace, record, with_peer);
        return true;
    case WEIR_KIND_POST_RECEIVE:
        put_queue(g_string_append(text, "posts a receive"), trace, record);
        return true;
    case WEIR_KIND_WC:
    case WEIR_KIND_WC_MADE:
        put_completion(text, trace, record);
        return true;
    case WEIR_KIND_REFUSAL:
        g_string_append(text, weir_words_name(&weir_verb_words, record->refusal.verb));
        put_queue(text, trace, record);
        g_string_append_printf(text, " fails: %s", name_of_errno(record->refusal.error));
        return true;
    case WEIR_KIND_ASYNC_EVENT:
        g_string_append_printf(text, "event %s",
                               weir_words_name(&weir_async_event_words, record->async.event));
        put_queue(text, trace, record);
        return true;
    case WEIR_KIND_CM:
        g_string_append_printf(text, "%s%s",
                               record->cm.step < WEIR_CM_LISTEN ? "CM event " : "rdma_",
                               weir_words_name(&weir_cm_step_words, record->cm.step));
        return true;
    case WEIR_KIND_PROCESS:
        if (record->process.news == WEIR_PROCESS_EXIT)
            g_string_append_printf(text, "exits with status %u", record->process.status);
        return record->process.news == WEIR_PROCESS_EXIT;
    default:
        return false;
    }
}
