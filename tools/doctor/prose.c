#include "doctor/prose.h"

enum {
    MOST_EVIDENCE = 12
};

char *weir_printable(const char *text)
{
    char *valid = g_utf8_make_valid(text, -1);
    for (char *at = valid; *at; at++)
        if (g_ascii_iscntrl(*at))
            *at = ' ';
    return valid;
}

void weir_blame(struct weir_verdict *verdict, int64_t rank)
{
    uint32_t blamed = (uint32_t)rank;
    for (guint i = 0; i < verdict->ranks->len; i++)
        if (g_array_index(verdict->ranks, uint32_t, i) == blamed)
            return;
    if (rank >= 0)
        g_array_append_val(verdict->ranks, blamed);
}

void weir_conclude(struct weir_verdict *verdict, enum weir_cause cause, int64_t culprit,
                   const struct weir_record *record)
{
    verdict->cause = cause;
    weir_blame(verdict, culprit);
    weir_blame(verdict, record->rank);
    weir_blame(verdict, record->peer);
}

void weir_say(struct weir_verdict *verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = weir_printable(text);
    g_string_append(verdict->summary, printable);
}

void weir_cite(struct weir_verdict *verdict, uint32_t rank, struct weir_mark mark,
               const char *format, ...)
{
    if (verdict->evidence->len == MOST_EVIDENCE || mark.seq == 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct weir_evidence evidence = {rank, mark.seq, mark.t, weir_printable(text)};
    g_array_append_val(verdict->evidence, evidence);
}

struct weir_phrase weir_phrase(const char *format, ...)
{
    struct weir_phrase made;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    return made;
}

const char *weir_unit_of(unsigned ledger)
{
    static const char *const units[WEIR_LEDGER_COUNT] = {
        [WEIR_LEDGER_SEND_SLOTS] = "send slot",
        [WEIR_LEDGER_RECEIVE_BUFFERS] = "receive buffer",
        [WEIR_LEDGER_SHARED_BUDGET] = "shared-budget token",
        [WEIR_LEDGER_PEER_SHARE] = "per-peer budget token",
        [WEIR_LEDGER_READ_DEPTH] = "read slot",
        [WEIR_LEDGER_FRAGMENTS] = "send fragment",
        [WEIR_LEDGER_EVENT_SLOTS] = "event slot",
        [WEIR_LEDGER_OVERFLOW_BYTES] = "overflow byte",
        [WEIR_LEDGER_MATCH_WINDOW] = "match-window place",
    };
    for (const struct weir_currency_row *row = weir_currencies;
         row < weir_currencies + WEIR_CURRENCIES; row++)
        if (ledger == row->balance || ledger == row->held || ledger == row->owed)
            return row->one;
    return ledger < WEIR_LEDGER_COUNT && units[ledger] ? units[ledger] : "unit";
}

struct weir_phrase weir_count_of(int64_t count, const char *unit)
{
    return weir_phrase("%" PRId64 " %s%s", count, unit, weir_plural(count, "", "s"));
}

struct weir_phrase weir_one_of(const char *unit)
{
    return weir_phrase("%s %s", strchr("aeiou", *unit) ? "an" : "a", unit);
}

struct weir_phrase weir_amount(int64_t count, unsigned ledger)
{
    return weir_count_of(count, weir_unit_of(ledger));
}

static struct weir_phrase tag_phrase(const struct weir_park_record *park)
{
    if (park->ignore_bits << 1 == UINT64_MAX << 1)
        return weir_phrase("any tag");
    if (park->ignore_bits)
        return weir_phrase("match bits %#" PRIx64 ", ignoring %#" PRIx64, park->match_bits,
                           park->ignore_bits);
    return park->match_bits > UINT32_MAX ? weir_phrase("match bits %#" PRIx64, park->match_bits)
                                         : weir_phrase("tag %" PRIu64, park->match_bits);
}

struct weir_phrase weir_operation_phrase(const struct weir_record *park)
{
    unsigned waiter = park->park.waiter;
    bool outgoing = waiter == WEIR_WAITER_PUT || waiter == WEIR_WAITER_OUTBOX;
    const char *noun = outgoing                      ? "send"
                       : waiter == WEIR_WAITER_GET   ? "get"
                       : waiter == WEIR_WAITER_ENTRY ? "receive"
                                                     : "message";
    return weir_phrase("%s of %s %s %s (%s)", noun, weir_size_text(park->park.length).text,
                       outgoing ? "to" : "from",
                       park->peer < 0 ? "any rank" : weir_phrase("rank %d", park->peer).text,
                       tag_phrase(&park->park).text);
}

struct weir_phrase weir_queue_phrase(const struct weir_record *park)
{
    const struct weir_park_record *reason = &park->park;
    struct weir_phrase lack = weir_one_of(reason->lacks == WEIR_LACKS_BALANCE
                                              ? weir_unit_of(reason->ledger)
                                              : weir_words_name(&weir_lack_words, reason->lacks));
    return weir_phrase("Rank %u has %u %s to rank %d waiting for %s on the %s lane", park->rank,
                       reason->count, weir_plural(reason->count, "send", "sends"), park->peer,
                       lack.text, weir_lane_name(reason->lane));
}

void weir_cite_pending(struct weir_verdict *verdict, const struct weir_facts *facts, uint32_t rank,
                       uint32_t peer)
{
    static const char *const names[] = {
        [WEIR_WAITER_LANE] = "queued on its lanes",
        [WEIR_WAITER_OUTBOX] = "held back in its outbox",
        [WEIR_WAITER_INBOX] = "refused",
        [WEIR_WAITER_PUT] = "sent and not yet taken",
        [WEIR_WAITER_GET] = "asked for and not yet answered",
        [WEIR_WAITER_ENTRY] = "awaited by a receive",
        [WEIR_WAITER_UNEXPECTED] = "arrived and not yet received",
        [WEIR_WAITER_ATOMIC] = "at or behind an atomic",
    };
    uint64_t counts[G_N_ELEMENTS(names)] = {0};
    struct weir_mark latest = {0};
    WEIR_EACH (struct weir_record, park, facts->parked) {
        if ((weir_is_about(park, rank, peer) || weir_is_about(park, rank, WEIR_NO_PEER)) &&
            park->park.waiter < G_N_ELEMENTS(names)) {
            counts[park->park.waiter] += park->park.count;
            latest = weir_mark_of(park);
        }
    }
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t waiter = 0; waiter < G_N_ELEMENTS(names); waiter++)
        if (counts[waiter])
            g_string_append_printf(list, "%s%" PRIu64 " %s", list->len ? ", " : "", counts[waiter],
                                   names[waiter]);
    weir_cite(verdict, rank, latest, "Messages pending at rank %u, to or from rank %u: %s.", rank,
              peer, list->str);
}

void weir_say_unchecked(struct weir_verdict *verdict, const struct weir_facts *facts,
                        const char *lost)
{
    for (guint i = 0; i < verdict->ranks->len; i++) {
        if (weir_rank_is_whole(facts, g_array_index(verdict->ranks, uint32_t, i), 1))
            continue;
        weir_say(verdict,
                 " Older records are gone, so only trace=full can rule out that the transport lost "
                 "%s.",
                 lost);
        return;
    }
}
