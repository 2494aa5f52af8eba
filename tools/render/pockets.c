/* The ledgers give what each end has. What is on the wire is counted from posts and arrivals, and
 * not inferred from the ledgers, or a leak would pass for a credit in flight. A flight trace drops
 * old posts, but its tallies restate the counts. */
#include "render/pockets.h"

#include "render/phrases.h"

enum {
    MOST_IN_POCKET = 1 << 27 /* Keeps sums small, whatever a damaged trace says. */
};

enum side {
    SENDER,
    RECEIVER,
    SIDES
};
/* What an end knows: two balances, and how many it has put on the wire and taken off it. */
enum fact {
    FIRST_BALANCE,
    OWED,
    PUT_ON,
    TAKEN_OFF,
    FACTS
};

struct end {
    uint32_t rank, epoch;
    int64_t fact[FACTS];
    unsigned restated; /* A bit for each fact that was given outright since records were lost. */
};

struct series {
    struct weir_series public;
    const struct weir_pockets *pockets;
    struct end ends[SIDES];
    unsigned waiters;
    bool tallied;
};

/* A waiter, and the series that it is stalled on. */
struct stall {
    struct weir_subject waiter;
    struct series *on[2];
};

struct weir_pockets {
    const struct weir_trace *trace;
    GHashTable *by_account, *stalls;
    GPtrArray *series;
    uint64_t *unbroken_to; /* By rank: the last record, or BROKEN once any has been lost. */
    bool finished;
    struct weir_series **touched;
    size_t touched_count;
};

#define BROKEN UINT64_MAX

struct weir_pockets *weir_pockets_new(const struct weir_trace *trace)
{
    struct weir_pockets *pockets = g_new(struct weir_pockets, 1);
    *pockets =
        (struct weir_pockets){trace, weir_subjects_new(g_free), weir_subjects_new(g_free),
                              g_ptr_array_new(), g_new0(uint64_t, weir_trace_info(trace)->ranks)};
    return pockets;
}

void weir_pockets_free(struct weir_pockets *pockets)
{
    g_hash_table_unref(pockets->by_account);
    g_hash_table_unref(pockets->stalls);
    g_ptr_array_unref(pockets->series);
    g_free(pockets->unbroken_to);
    g_free(pockets);
}

const GPtrArray *weir_pockets_series(const struct weir_pockets *pockets)
{
    return pockets->series;
}

void weir_pockets_finish(struct weir_pockets *pockets)
{
    pockets->finished = true;
}

static struct series *touch(struct weir_pockets *pockets, struct series *series)
{
    for (size_t i = 0; i < pockets->touched_count; i++)
        if (pockets->touched[i] == &series->public)
            return series;
    pockets->touched[pockets->touched_count++] = &series->public;
    return series;
}

static struct series *series_of(struct weir_pockets *pockets, const struct weir_subject *account)
{
    struct series *series = weir_subjects_find(pockets->by_account, account, sizeof *series);
    if (!series->pockets) {
        series->pockets = pockets;
        series->public.index = pockets->series->len;
        series->ends[SENDER].rank = account->rank;
        series->ends[RECEIVER].rank = (uint32_t)account->peer;
        g_ptr_array_add(pockets->series, series);
    }
    return touch(pockets, series);
}

/* The record's rank is this side of the series, on this lane and in this epoch. */
static struct series *circuit_of(struct weir_pockets *pockets, const struct weir_record *record,
                                 enum side side, enum weir_currency currency, unsigned lane,
                                 uint32_t epoch)
{
    struct weir_subject account = {0,
                                   side == SENDER ? record->rank : (uint32_t)record->peer,
                                   side == SENDER ? record->peer : (int32_t)record->rank,
                                   WEIR_KIND_CREDIT,
                                   weir_currencies[currency].balance,
                                   lane};
    struct series *series = series_of(pockets, &account);
    series->public.circulates = true;
    if (series->ends[side].epoch != epoch)
        series->ends[side] = (struct end){record->rank, epoch};
    return series;
}

static void restate(struct series *series, enum side side, enum fact fact, int64_t value)
{
    struct end *end = &series->ends[side];
    end->fact[fact] = value;
    if (series->pockets->unbroken_to[end->rank] == BROKEN)
        end->restated |= 1U << fact;
}

static int64_t bounded(int64_t count)
{
    return CLAMP(count, 0, MOST_IN_POCKET);
}

static void follow_balance(struct series *series, const struct weir_credit_record *credit)
{
    restate(series, SENDER, FIRST_BALANCE, bounded(credit->value));
    series->public.issued = bounded(credit->issued);
    if (credit->delta < 0 && credit->why != WEIR_WHY_WITHDRAW)
        series->public.spent += -MAX(credit->delta, -MOST_IN_POCKET);
    /* A header that arrives out of turn is kept, returns and all, until its turn comes. */
    if (credit->why == WEIR_WHY_RETURN)
        series->ends[SENDER].fact[TAKEN_OFF] += bounded(credit->delta);
}

static void follow_credit(struct weir_pockets *pockets, const struct weir_record *record)
{
    const struct weir_credit_record *credit = &record->credit;
    for (enum weir_currency currency = 0; record->peer >= 0 && currency < WEIR_CURRENCIES;
         currency++) {
        const struct weir_currency_row *row = &weir_currencies[currency];
        enum side side = credit->ledger == row->balance ? SENDER : RECEIVER;
        if (side == RECEIVER && credit->ledger != row->held && credit->ledger != row->owed)
            continue;
        struct series *series =
            circuit_of(pockets, record, side, currency, credit->lane, credit->epoch);
        if (side == SENDER)
            follow_balance(series, credit);
        else
            restate(series, side, credit->ledger == row->owed ? OWED : FIRST_BALANCE,
                    bounded(credit->value));
        /* The end that closes first withdraws what it owes, and that is no leak. */
        if (credit->why == WEIR_WHY_WITHDRAW)
            series->public.issued = 0;
        return;
    }
    struct weir_subject account = weir_subject_of(record);
    if (credit->issued > 0 || g_hash_table_contains(pockets->by_account, &account))
        follow_balance(series_of(pockets, &account), credit);
}

static void follow_message(struct weir_pockets *pockets, const struct weir_record *record)
{
    const struct weir_wire_record *wire = &record->wire;
    bool posted = record->kind == WEIR_KIND_POST;
    enum side side = posted ? SENDER : RECEIVER;
    for (enum weir_currency currency = 0; currency < WEIR_CURRENCIES; currency++) {
        if (wire->spends == weir_currencies[currency].balance) {
            struct series *paid =
                circuit_of(pockets, record, side, currency, wire->lane, wire->epoch);
            paid->ends[side].fact[posted ? PUT_ON : TAKEN_OFF]++;
            paid->public.spent -= posted && wire->type == WEIR_MESSAGE_FIN && paid->public.spent;
        }
        if (posted && wire->returns[currency])
            circuit_of(pockets, record, RECEIVER, currency, wire->lane, wire->epoch)
                ->ends[RECEIVER]
                .fact[PUT_ON] += wire->returns[currency];
    }
}

static void follow_tally(struct weir_pockets *pockets, const struct weir_record *record)
{
    const struct weir_tally_record *tally = &record->tally;
    for (enum weir_currency currency = 0; currency < WEIR_CURRENCIES; currency++) {
        for (enum side side = 0; side < SIDES; side++) {
            struct series *series =
                circuit_of(pockets, record, side, currency, tally->lane, tally->epoch);
            bool of_messages = (side == SENDER) == !tally->inbound;
            restate(series, side, tally->inbound ? TAKEN_OFF : PUT_ON,
                    of_messages ? tally->tally.used[currency] : tally->tally.returned[currency]);
            series->tallied = true;
        }
    }
}

/* A park names the ledger that it lacks, but not whether that is its lane's, its peer's or all
 * peers'. */
static struct series *lacked(const struct weir_pockets *pockets, const struct weir_record *record,
                             unsigned ledger, unsigned lane)
{
    struct series *series = NULL;
    for (int wider = 0; !series && wider < 4; wider++)
        series = g_hash_table_lookup(
            pockets->by_account,
            &(struct weir_subject){0, record->rank, wider & 2 ? WEIR_NO_PEER : record->peer,
                                   WEIR_KIND_CREDIT, ledger, wider & 1 ? WEIR_NO_LANE : lane});
    return series;
}

static void follow_waiter(struct weir_pockets *pockets, const struct weir_record *record,
                          bool lacks_balance, unsigned ledger, unsigned lane)
{
    struct stall now = {weir_subject_of(record)};
    const struct stall *before = g_hash_table_lookup(pockets->stalls, &now);
    if (lacks_balance)
        now.on[0] = lacked(pockets, record, ledger, lane);
    if (lacks_balance && ledger == WEIR_LEDGER_PEER_CREDITS) /* A ring slot would have done. */
        now.on[1] = lacked(pockets, record, WEIR_LEDGER_RING_SLOTS, lane);
    for (size_t i = 0; i < WEIR_LEN(now.on); i++) {
        if (before && before->on[i])
            touch(pockets, before->on[i])->waiters--;
        if (now.on[i])
            touch(pockets, now.on[i])->waiters++;
    }
    if (now.on[0] || now.on[1])
        *(struct stall *)weir_subjects_find(pockets->stalls, &now.waiter, sizeof now) = now;
    else if (before)
        g_hash_table_remove(pockets->stalls, &now);
}

size_t weir_pockets_follow(struct weir_pockets *pockets, const struct weir_record *record,
                           struct weir_series *touched[WEIR_MOST_TOUCHED])
{
    uint64_t *last = &pockets->unbroken_to[record->rank];
    bool complete = weir_trace_info(pockets->trace)->rank[record->rank].complete;
    *last = complete || (*last != BROKEN && record->seq <= *last + 1) ? record->seq : BROKEN;
    pockets->touched = touched;
    pockets->touched_count = 0;
    bool is_message = record->kind == WEIR_KIND_ARRIVE ||
                      (record->kind == WEIR_KIND_POST && record->wire.status == WEIR_OK);
    if (record->kind == WEIR_KIND_CREDIT)
        follow_credit(pockets, record);
    else if (is_message && record->peer >= 0)
        follow_message(pockets, record);
    else if (record->kind == WEIR_KIND_TALLY && record->peer >= 0)
        follow_tally(pockets, record);
    else if (record->kind == WEIR_KIND_PARK || record->kind == WEIR_KIND_WAKE)
        follow_waiter(pockets, record,
                      record->kind == WEIR_KIND_PARK && record->park.lacks == WEIR_LACKS_BALANCE,
                      record->park.ledger, record->park.lane);
    else if (record->kind == WEIR_KIND_WITHHOLD)
        follow_waiter(pockets, record, record->withhold.why == WEIR_EXCUSE_BALANCE,
                      record->withhold.ledger, record->withhold.lane);
    return pockets->touched_count;
}

static bool knows(const struct series *series, enum side side, enum fact fact)
{
    const struct end *end = &series->ends[side];
    const struct weir_trace_rank *rank = &weir_trace_info(series->pockets->trace)->rank[end->rank];
    uint64_t unbroken_to = series->pockets->unbroken_to[end->rank];
    return rank->complete || (unbroken_to && unbroken_to != BROKEN) || end->restated >> fact & 1 ||
           (series->pockets->finished && series->tallied && rank->present && !rank->facts_lost);
}

/* The receiver's books count only while they are of the sender's connection. */
static int64_t fact_of(const struct series *series, enum side side, enum fact fact)
{
    bool current = series->ends[side].epoch == series->ends[SENDER].epoch;
    return current ? series->ends[side].fact[fact] : 0;
}

/* Each of these gives -1 if the trace does not say. Tallies count modulo 2^32. */
static int64_t on_wire_from(const struct series *series, enum side side)
{
    if (!knows(series, side, PUT_ON) || !knows(series, !side, TAKEN_OFF))
        return -1;
    return bounded((int32_t)(fact_of(series, side, PUT_ON) - fact_of(series, !side, TAKEN_OFF)));
}

static int64_t balance_at(const struct series *series, enum side side, enum fact fact)
{
    return knows(series, side, fact) ? fact_of(series, side, fact) : -1;
}

struct weir_sample weir_series_sample(const struct weir_series *public, uint64_t t)
{
    const struct series *series = (const struct series *)public;
    struct weir_sample sample = {t, .stalled = series->waiters && public->issued};
    int64_t rest = public->issued;
    if (!rest)
        return sample;
    rest -= sample.in[WEIR_POCKET_SENDER] = (int32_t)fact_of(series, SENDER, FIRST_BALANCE);
    if (!public->circulates) {
        sample.in[WEIR_POCKET_HELD] = (int32_t)bounded(rest);
        return sample;
    }
    const int64_t in[] = {[WEIR_POCKET_FLIGHT] = on_wire_from(series, SENDER),
                          [WEIR_POCKET_HELD] = balance_at(series, RECEIVER, FIRST_BALANCE),
                          [WEIR_POCKET_OWED] = balance_at(series, RECEIVER, OWED),
                          [WEIR_POCKET_RETURNING] = on_wire_from(series, RECEIVER)};
    bool exact = true;
    for (enum weir_pocket pocket = WEIR_POCKET_FLIGHT; pocket < WEIR_LEN(in); pocket++) {
        exact &= in[pocket] >= 0;
        rest -= sample.in[pocket] = (int32_t)bounded(in[pocket]);
    }
    sample.in[exact ? WEIR_POCKET_MISSING : WEIR_POCKET_UNKNOWN] = (int32_t)bounded(rest);
    return sample;
}

const char *weir_series_ledger(const struct weir_series *series)
{
    return weir_words_name(&weir_ledger_words, series->account.which);
}

const char *weir_series_unit(const struct weir_series *series)
{
    enum weir_currency currency = weir_currency_with_balance(series->account.which);
    return currency < WEIR_CURRENCIES ? weir_currencies[currency].many : weir_series_ledger(series);
}

char *weir_series_title(const struct weir_series *series)
{
    const struct weir_subject *account = &series->account;
    GString *title = g_string_new("");
    g_string_printf(title, "Rank %u", account->rank);
    if (account->peer >= 0)
        g_string_append_printf(title, " \u2192 rank %d", account->peer);
    if (account->lane != WEIR_NO_LANE)
        g_string_append_printf(title, ", %s lane",
                               weir_words_name(&weir_lane_words, account->lane));
    g_string_append_printf(title, ": %s", weir_series_unit(series));
    if (account->id)
        g_string_append_printf(title, " %u", (uint32_t)account->id);
    return g_string_free(title, FALSE);
}

const char *weir_pocket_name(enum weir_pocket pocket, bool circulates)
{
    static const char *const names[WEIR_POCKETS] = {
        "at the sender", "in flight", "held", "owed", "on the way back", "not recorded", "missing"};
    return circulates ? names[pocket] : pocket == WEIR_POCKET_SENDER ? "free" : "in use";
}
