#include "render/phrases.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "render/names.h"
#include "trace/dump.h"

/* "1 credit", "2 ring slots". */
static void phrase_amount(GString *text, int64_t count, enum weir_currency currency)
{
    const struct weir_currency_row *row = &weir_currencies[currency];
    g_string_append_printf(text, "%" PRId64 " %s", count, count == 1 ? row->one : row->many);
}

/* A declared ledger has only the one name, which is most likely a plural. */
static void put_amount(GString *text, const struct weir_trace *trace, int64_t count, uint8_t ledger)
{
    const char *unit = weir_ledger_unit(trace, ledger, count);
    g_string_append_printf(text, "%" PRId64 " %s", count, unit);
    if (count == 1 && strlen(unit) > 1 && g_str_has_suffix(unit, "s") &&
        !g_str_has_suffix(unit, "ss"))
        g_string_truncate(text, text->len - 1);
}

static void put_lack(GString *text, const struct weir_trace *trace, unsigned lacks, uint8_t ledger)
{
    if (lacks == WEIR_LACKS_CONNECTION)
        g_string_append(text, "not connected");
    else if (lacks == WEIR_LACKS_BALANCE)
        g_string_append_printf(text, "no %s", weir_ledger_unit(trace, ledger, 0));
    else if (lacks >= WEIR_FIRST_DECLARED ||
             (lacks == WEIR_LACKS_MESSAGE && weir_trace_info(trace)->verbs))
        g_string_append_printf(text, "no %s",
                               weir_dictionary_word(&weir_trace_dictionary(trace)->lacks, lacks));
    else
        g_string_append(text, weir_words_meaning(&weir_lack_words, lacks));
}

void weir_phrase_park(GString *text, const struct weir_trace *trace,
                      const struct weir_record *record)
{
    const struct weir_park_record *park = &record->park;
    const char *waiter = weir_dictionary_word(&weir_trace_dictionary(trace)->waiters, park->waiter);
    g_autofree char *peer = record->peer == WEIR_NO_PEER ? g_strdup("any rank")
                                                         : g_strdup_printf("rank %d", record->peer);
    struct weir_text size = weir_size_text(park->length);
    if (park->waiter == WEIR_WAITER_LANE)
        g_string_append_printf(text, "%s lane to %s", weir_words_name(&weir_lane_words, park->lane),
                               peer);
    else if (park->waiter == WEIR_WAITER_ENTRY)
        g_string_append_printf(text, "receive of %s from %s", size.text, peer);
    else if (park->waiter == WEIR_WAITER_PUT)
        g_string_append_printf(text, "put of %s to %s", size.text, peer);
    else if (park->waiter == WEIR_WAITER_UNEXPECTED)
        g_string_append_printf(text, "unexpected put of %s from %s", size.text, peer);
    else if (park->waiter >= WEIR_WAITER_THREAD && record->peer == WEIR_NO_PEER)
        g_string_append(text, waiter);
    else
        g_string_append_printf(text, "%s for %s", waiter, peer);
    put_lack(g_string_append(text, ": "), trace, park->lacks, park->ledger);
}

void weir_phrase_withhold(GString *text, const struct weir_trace *trace,
                          const struct weir_record *record)
{
    const struct weir_withhold_record *withhold = &record->withhold;
    g_string_append(text, "credit message");
    if (record->peer != WEIR_NO_PEER)
        g_string_append_printf(text, " to rank %d", record->peer);
    g_string_append(text, ": ");
    if (withhold->why == WEIR_EXCUSE_BALANCE)
        put_lack(text, trace, WEIR_LACKS_BALANCE, withhold->ledger);
    else if (withhold->why == WEIR_EXCUSE_BELOW_WINDOW)
        g_string_append_printf(text, "not due until %u %s are owed", withhold->credit_window,
                               weir_ledger_unit(trace, withhold->currency, 2));
    else if (withhold->why >= WEIR_FIRST_DECLARED)
        g_string_append(
            text, weir_dictionary_word(&weir_trace_dictionary(trace)->excuses, withhold->why));
    else
        g_string_append(text, weir_words_meaning(&weir_excuse_words, withhold->why));
}

void weir_phrase_payment(GString *text, const struct weir_trace *trace,
                         const struct weir_arrow_end *end)
{
    if (end->arrow && end->returns.ledger != WEIR_NO_LEDGER)
        put_amount(g_string_append(text, WEIR_AND "returns "), trace, end->returns.count,
                   end->returns.ledger);
    if (end->arrow && end->left.ledger != WEIR_NO_LEDGER) {
        put_amount(g_string_append(text, WEIR_AND), trace, end->left.count, end->left.ledger);
        g_string_append(text, " left");
    }
}

static void put_peer(GString *text, const char *word, int32_t peer)
{
    if (peer != WEIR_NO_PEER)
        g_string_append_printf(text, " %s %d", word, peer);
}

static void put_returns(GString *text, const char *verb, const struct weir_wire_record *wire)
{
    for (enum weir_currency currency = 0; currency < WEIR_CURRENCIES; currency++) {
        if (wire->returns[currency]) {
            phrase_amount(g_string_append(text, verb), wire->returns[currency], currency);
            verb = ", ";
        }
    }
}

void weir_phrase_message(GString *text, const struct weir_record *record)
{
    const struct weir_wire_record *wire = &record->wire;
    if (record->kind == WEIR_KIND_OOB_SEND || record->kind == WEIR_KIND_OOB_RECEIVE)
        g_string_append(text, weir_words_name(&weir_greeting_words, record->oob.type));
    else if (record->kind == WEIR_KIND_POST_SEND)
        g_string_append_printf(text, "#%u %s of %s", record->post_send.index,
                               weir_words_name(&weir_work_words, record->post_send.opcode),
                               weir_size_text(record->post_send.length).text);
    else if (record->kind == WEIR_KIND_WC)
        g_string_append_printf(text, "%s of %s",
                               weir_words_name(&weir_work_words, record->wc.opcode),
                               weir_size_text(record->wc.length).text);
    else if (wire->type == WEIR_MESSAGE_NONE)
        g_string_append_printf(text, "%s of %s", weir_words_meaning(&weir_path_words, wire->path),
                               weir_size_text(wire->length).text);
    else
        g_string_append_printf(text, "#%u %s", wire->number,
                               weir_words_name(&weir_message_words, wire->type));
}

static void put_post(GString *text, const struct weir_record *record, int32_t peer)
{
    const struct weir_wire_record *wire = &record->wire;
    weir_phrase_message(text, record);
    put_peer(text, wire->path == WEIR_PATH_READ ? "from" : "to", peer);
    if (wire->lane == WEIR_LANE_LOW)
        g_string_append(text, " (low)");
    if (wire->status == WEIR_OK)
        put_returns(text, WEIR_AND "returns ", wire);
    else
        g_string_append_printf(text, " fails to post: %s",
                               weir_words_name(&weir_status_words, wire->status));
}

static void put_state(GString *text, const struct weir_trace *trace,
                      const struct weir_record *record)
{
    const struct weir_state_record *step = &record->state;
    struct weir_text qp = weir_queue_title(trace, record->rank, step->id);
    bool of_qp = step->machine == WEIR_MACHINE_VERBS_QP && *qp.text;
    g_string_append_printf(text, "%s: %s" WEIR_TO "%s",
                           of_qp ? qp.text : weir_machine_name(trace, step->machine),
                           weir_state_name(trace, step->machine, step->from),
                           weir_state_name(trace, step->machine, step->to));
}

void weir_phrase_fields(GString *text, const struct weir_trace *trace,
                        const struct weir_record *record, const char *extra)
{
    g_autoptr(GString) line = g_string_new("");
    struct weir_moment moment = {*record, .extra = (const uint8_t *)extra};
    moment.record.peer = WEIR_NO_PEER;
    weir_dump_text(line, weir_trace_dictionary(trace), &moment);
    for (const char *at = line->str; *at; at++)
        if (at[0] != ' ' || at[1] != ' ')
            g_string_append_c(text, *at);
}

static void put_reason(GString *text, const char *reason)
{
    if (*reason)
        g_string_append_printf(text, ": %s", reason);
}

void weir_phrase_record(GString *text, const struct weir_trace *trace,
                        const struct weir_record *record, const char *extra, bool with_peer)
{
    int32_t peer = with_peer ? record->peer : WEIR_NO_PEER;
    switch (record->kind) {
    case WEIR_KIND_POST:
        put_post(text, record, peer);
        break;
    case WEIR_KIND_ARRIVE:
        put_returns(text, "gets back ", &record->wire);
        break;
    case WEIR_KIND_OOB_SEND:
        weir_phrase_message(text, record);
        put_peer(text, "to", peer);
        g_string_append(text, record->oob.status == WEIR_OK ? "" : " cannot be sent");
        break;
    case WEIR_KIND_OOB_RECEIVE:
        if (record->oob.news != WEIR_OOB_MESSAGE)
            g_string_append(text, weir_words_meaning(&weir_oob_news_words, record->oob.news));
        break;
    case WEIR_KIND_STATE:
        put_state(text, trace, record);
        put_peer(text, "\u00b7 peer", peer);
        break;
    case WEIR_KIND_PARK:
        weir_phrase_park(text, trace, record);
        break;
    case WEIR_KIND_WITHHOLD:
        weir_phrase_withhold(text, trace, record);
        break;
    case WEIR_KIND_IMBALANCE:
        g_string_append_printf(
            text, "%s: %" PRId64 " missing",
            weir_dictionary_ledger_name(weir_trace_dictionary(trace), record->imbalance.ledger),
            record->imbalance.missing);
        break;
    case WEIR_KIND_MISHAP:
        g_string_append_printf(text, "%s (PSN %u)",
                               weir_words_meaning(&weir_mishap_words, record->mishap.what),
                               record->mishap.psn);
        put_reason(text, extra);
        break;
    case WEIR_KIND_FAILURE:
    case WEIR_KIND_FAULT:
    case WEIR_KIND_NOTE:
        g_string_append_printf(text, "%s: %s", weir_kinds[record->kind].name, extra);
        break;
    default:
        if (!weir_phrase_verbs(text, trace, record, with_peer))
            weir_phrase_fields(text, trace, record, extra);
        else
            put_reason(text, extra);
    }
}

static bool is_bad_event(unsigned event)
{
    return event <= WEIR_ASYNC_QP_ACCESS_ERR || event == WEIR_ASYNC_DEVICE_FATAL ||
           event == WEIR_ASYNC_PORT_ERR || event == WEIR_ASYNC_SRQ_ERR ||
           event == WEIR_ASYNC_WQ_FATAL;
}

bool weir_record_is_trouble(const struct weir_record *record)
{
    switch (record->kind) {
    case WEIR_KIND_POST:
        return record->wire.status != WEIR_OK;
    case WEIR_KIND_COMPLETION:
        return record->completion.status != WEIR_OK;
    case WEIR_KIND_NIC_EVENT:
        return record->nic_event.status != WEIR_OK;
    case WEIR_KIND_OOB_SEND:
        return record->oob.status != WEIR_OK;
    case WEIR_KIND_OOB_RECEIVE:
        return record->oob.news == WEIR_OOB_DIED || record->oob.news == WEIR_OOB_REFUSED;
    case WEIR_KIND_NOTE:
        return record->note.warning;
    case WEIR_KIND_WC:
    case WEIR_KIND_WC_MADE:
        return record->wc.status != WEIR_WC_OK;
    case WEIR_KIND_ASYNC_EVENT:
        return is_bad_event(record->async.event);
    case WEIR_KIND_CM:
        return record->cm.status != 0;
    case WEIR_KIND_PROCESS:
        return record->process.news == WEIR_PROCESS_EXIT && record->process.status;
    default:
        return record->kind == WEIR_KIND_FAILURE || record->kind == WEIR_KIND_IMBALANCE ||
               record->kind == WEIR_KIND_FAULT || record->kind == WEIR_KIND_MISHAP ||
               record->kind == WEIR_KIND_REFUSAL;
    }
}
