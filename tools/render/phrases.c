#include "render/phrases.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/units.h"
#include "trace/dump.h"

enum weir_currency weir_currency_with_balance(unsigned ledger)
{
    enum weir_currency currency = 0;
    while (currency < WEIR_CURRENCIES && weir_currencies[currency].balance != ledger)
        currency++;
    return currency;
}

void weir_phrase_amount(GString *text, int64_t count, enum weir_currency currency)
{
    const struct weir_currency_row *row = &weir_currencies[currency];
    g_string_append_printf(text, "%" PRId64 " %s", count, count == 1 ? row->one : row->many);
}

static void put_lack(GString *text, unsigned lacks, unsigned ledger)
{
    enum weir_currency currency = weir_currency_with_balance(ledger);
    if (lacks == WEIR_LACKS_CONNECTION)
        g_string_append(text, "not connected");
    else if (lacks != WEIR_LACKS_BALANCE)
        g_string_append(text, weir_words_meaning(&weir_lack_words, lacks));
    else
        g_string_append_printf(text, "no %s",
                               currency < WEIR_CURRENCIES
                                   ? weir_currencies[currency].many
                                   : weir_words_name(&weir_ledger_words, ledger));
}

void weir_phrase_park(GString *text, const struct weir_record *record)
{
    const struct weir_park_record *park = &record->park;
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
    else
        g_string_append_printf(text, "%s for %s", weir_words_name(&weir_waiter_words, park->waiter),
                               peer);
    put_lack(g_string_append(text, ": "), park->lacks, park->ledger);
}

void weir_phrase_withhold(GString *text, const struct weir_record *record)
{
    const struct weir_withhold_record *withhold = &record->withhold;
    g_string_append_printf(text, "credit message to rank %d: ", record->peer);
    if (withhold->why == WEIR_EXCUSE_BALANCE)
        put_lack(text, WEIR_LACKS_BALANCE, withhold->ledger);
    else if (withhold->why == WEIR_EXCUSE_BELOW_WINDOW)
        g_string_append_printf(text, "not due until %u credits are owed", withhold->credit_window);
    else
        g_string_append(text, weir_words_meaning(&weir_excuse_words, withhold->why));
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
            weir_phrase_amount(g_string_append(text, verb), wire->returns[currency], currency);
            verb = ", ";
        }
    }
}

void weir_phrase_message(GString *text, const struct weir_record *record)
{
    const struct weir_wire_record *wire = &record->wire;
    if (record->kind == WEIR_KIND_OOB_SEND || record->kind == WEIR_KIND_OOB_RECEIVE)
        g_string_append(text, weir_words_name(&weir_greeting_words, record->oob.type));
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
                      const struct weir_state_record *step)
{
    const struct weir_dictionary_machine *machine =
        &weir_trace_dictionary(trace)->machines[step->machine];
    g_string_append_printf(text, "%s: %s" WEIR_TO "%s", machine->name ? machine->name : "unknown",
                           weir_words_name(&machine->states, step->from),
                           weir_words_name(&machine->states, step->to));
}

/* A record with no phrase of its own reads as in `dump`, without the columns. */
static void put_fields(GString *text, const struct weir_trace *trace,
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
        put_state(text, trace, &record->state);
        put_peer(text, "\u00b7 peer", peer);
        break;
    case WEIR_KIND_PARK:
        weir_phrase_park(text, record);
        break;
    case WEIR_KIND_WITHHOLD:
        weir_phrase_withhold(text, record);
        break;
    case WEIR_KIND_IMBALANCE:
        g_string_append_printf(text, "%s: %" PRId64 " missing",
                               weir_words_name(&weir_ledger_words, record->imbalance.ledger),
                               record->imbalance.missing);
        break;
    case WEIR_KIND_MISHAP:
        g_string_append_printf(text, "%s (PSN %u)",
                               weir_words_meaning(&weir_mishap_words, record->mishap.what),
                               record->mishap.psn);
        break;
    case WEIR_KIND_FAILURE:
    case WEIR_KIND_FAULT:
    case WEIR_KIND_NOTE:
        g_string_append_printf(text, "%s: %s", weir_kinds[record->kind].name, extra);
        break;
    default:
        put_fields(text, trace, record, extra);
    }
}
