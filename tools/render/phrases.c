/* Why something waits, in a few words. */
#include <inttypes.h>

#include "base/units.h"
#include "render/overview.h"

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
