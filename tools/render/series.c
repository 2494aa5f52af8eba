/* Reading a series' pockets. Whatever is not accounted for is missing only if both ends' facts are
 * all known. Otherwise a flight trace would seem to leak whenever its tail begins. */
#include "render/names.h"
#include "render/purse.h"
#include "trace/verbs.h"

static bool knows(const struct weir_purse *purse, enum weir_purse_side side,
                  enum weir_purse_fact fact)
{
    const struct weir_purse_end *end = &purse->ends[side];
    if (end->rank < 0)
        return false;
    const struct weir_trace_rank *rank = &weir_trace_info(purse->pockets->trace)->rank[end->rank];
    uint64_t unbroken_to = purse->pockets->unbroken_to[end->rank];
    return rank->complete || (unbroken_to && unbroken_to != WEIR_BROKEN) ||
           end->restated >> fact & 1 ||
           (purse->pockets->finished && purse->tallied && rank->present && !rank->facts_lost);
}

/* The receiver's books count only while they are of the sender's connection. */
static int64_t fact_of(const struct weir_purse *purse, enum weir_purse_side side,
                       enum weir_purse_fact fact)
{
    bool current = purse->ends[side].epoch == purse->ends[WEIR_SENDER].epoch;
    return current ? purse->ends[side].fact[fact] : 0;
}

/* These two give -1 if the trace does not say. Tallies count modulo 2^32. */
static int64_t on_wire_from(const struct weir_purse *purse, enum weir_purse_side side)
{
    if (!knows(purse, side, WEIR_PUT_ON) || !knows(purse, !side, WEIR_TAKEN_OFF))
        return -1;
    return weir_pocket_bound((int32_t)(fact_of(purse, side, WEIR_PUT_ON) -
                                       purse->ends[side].never_sent -
                                       fact_of(purse, !side, WEIR_TAKEN_OFF)));
}

static int64_t at_receiver(const struct weir_purse *purse, enum weir_purse_fact fact)
{
    return knows(purse, WEIR_RECEIVER, fact) ? fact_of(purse, WEIR_RECEIVER, fact) : -1;
}

struct weir_sample weir_series_sample(const struct weir_series *series, uint64_t t)
{
    const struct weir_purse *purse = (const struct weir_purse *)series;
    struct weir_sample sample = {t,
                                 .stalled = (purse->waiters || purse->refused) && series->issued};
    int64_t rest = series->issued;
    if (!rest)
        return sample;
    rest -= sample.in[WEIR_POCKET_SENDER] = (int32_t)fact_of(purse, WEIR_SENDER, WEIR_HAS);
    if (!series->circulates) {
        sample.in[WEIR_POCKET_MISSING] =
            (int32_t)CLAMP(purse->ends[WEIR_SENDER].never_sent, 0, MAX(rest, 0));
        sample.in[WEIR_POCKET_HELD] =
            (int32_t)weir_pocket_bound(rest - sample.in[WEIR_POCKET_MISSING]);
        return sample;
    }
    const int64_t in[] = {[WEIR_POCKET_FLIGHT] = on_wire_from(purse, WEIR_SENDER),
                          [WEIR_POCKET_HELD] = at_receiver(purse, WEIR_HAS),
                          [WEIR_POCKET_OWED] = at_receiver(purse, WEIR_OWES),
                          [WEIR_POCKET_RETURNING] = on_wire_from(purse, WEIR_RECEIVER)};
    bool exact = true;
    for (enum weir_pocket pocket = WEIR_POCKET_FLIGHT; pocket < WEIR_LEN(in); pocket++) {
        exact &= in[pocket] >= 0;
        rest -= sample.in[pocket] = (int32_t)weir_pocket_bound(in[pocket]);
    }
    sample.in[exact ? WEIR_POCKET_MISSING : WEIR_POCKET_UNKNOWN] = (int32_t)weir_pocket_bound(rest);
    return sample;
}

static const struct weir_trace *trace_of(const struct weir_series *series)
{
    return ((const struct weir_purse *)series)->pockets->trace;
}

const char *weir_series_ledger(const struct weir_series *series)
{
    return weir_dictionary_ledger_name(weir_trace_dictionary(trace_of(series)),
                                       series->account.which);
}

/* What it counts, as "credits" or "send-slots". */
static const char *unit_of(const struct weir_series *series)
{
    return weir_ledger_unit(trace_of(series), series->account.which, 2);
}

char *weir_series_title(const struct weir_series *series)
{
    const struct weir_subject *account = &series->account;
    struct weir_text queue = weir_queue_title(trace_of(series), account->rank, account->id);
    GString *title = g_string_new("");
    g_string_printf(title, "Rank %u", account->rank);
    if (account->peer >= 0)
        g_string_append_printf(title, " %s rank %d",
                               account->which == WEIR_LEDGER_RECEIVE_BUFFERS ? "\u2190" : "\u2192",
                               account->peer);
    if (*queue.text)
        g_string_append_printf(title, ", %s", queue.text);
    if (account->lane != WEIR_NO_LANE)
        g_string_append_printf(title, ", %s lane",
                               weir_words_name(&weir_lane_words, account->lane));
    g_string_append_printf(title, ": %s", unit_of(series));
    if (account->id && account->peer < 0 && account->which < WEIR_FIRST_DECLARED && !*queue.text)
        g_string_append_printf(title, " %u", (uint32_t)account->id);
    return g_string_free(title, FALSE);
}

const char *weir_pocket_name(enum weir_pocket pocket, bool circulates)
{
    static const char *const names[WEIR_POCKETS] = {
        "at the sender", "in flight", "held", "owed", "on the way back", "not recorded", "missing"};
    if (circulates || pocket == WEIR_POCKET_MISSING)
        return names[pocket];
    return pocket == WEIR_POCKET_SENDER ? "free" : "in use";
}

const char *weir_series_pocket_name(const struct weir_series *series, enum weir_pocket pocket)
{
    if (series->account.which == WEIR_LEDGER_RECEIVE_BUFFERS)
        return pocket == WEIR_POCKET_SENDER ? "posted" : "not posted";
    return weir_pocket_name(pocket, series->circulates);
}
