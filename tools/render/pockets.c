/* The ledgers give what each end has. What is on the wire is counted from posts and arrivals, and
 * not inferred from the ledgers, or a leak would pass for a credit in flight. A flight trace drops
 * old posts, but its tallies restate the counts.
 *
 * A verbs program's headers are its own, so there the counts come from its marks, less what the
 * watch found had never been sent. */
#include "render/names.h"
#include "render/purse.h"
#include "trace/verbs.h"

struct weir_pockets *weir_pockets_new(const struct weir_trace *trace)
{
    struct weir_pockets *pockets = g_new(struct weir_pockets, 1);
    *pockets = (struct weir_pockets){trace,
                                     weir_subjects_new(g_free),
                                     weir_subjects_new(g_free),
                                     weir_subjects_new(g_free),
                                     g_ptr_array_new(),
                                     g_new0(uint64_t, weir_trace_info(trace)->ranks)};
    return pockets;
}

void weir_pockets_free(struct weir_pockets *pockets)
{
    g_hash_table_unref(pockets->by_account);
    g_hash_table_unref(pockets->stalls);
    g_hash_table_unref(pockets->traffic);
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
    weir_traffic_settle(pockets);
}

static struct weir_purse *purse_of(struct weir_pockets *pockets, struct weir_subject account)
{
    const struct weir_traced_queue *queue =
        weir_trace_queue(pockets->trace, account.rank, (uint32_t)account.id);
    if (queue) /* A datagram's peer is not its QP's. */
        account.peer = queue->remote ? (int32_t)queue->remote->rank : WEIR_NO_PEER;
    struct weir_purse *purse = weir_subjects_find(pockets->by_account, &account, sizeof *purse);
    if (!purse->pockets) {
        purse->pockets = pockets;
        purse->series.index = pockets->series->len;
        purse->series.circulates =
            weir_ledger_row(pockets->trace, account.which)->role == WEIR_LEDGER_IS_BALANCE;
        purse->ends[WEIR_SENDER].rank = account.rank;
        purse->ends[WEIR_RECEIVER].rank = account.peer;
        g_ptr_array_add(pockets->series, purse);
    }
    return weir_purse_touch(pockets, purse);
}

/* Which connection a record is about: Weir's by lane and epoch, and a verbs program's by QP. */
struct connection {
    const struct weir_record *record;
    uint8_t lane;
    uint32_t epoch, qp;
};

/* The series of this balance that the record's rank is this side of; NULL if it has no sender. */
static struct weir_purse *circuit_of(struct weir_pockets *pockets, struct connection connection,
                                     enum weir_purse_side side, uint8_t balance)
{
    const struct weir_record *record = connection.record;
    bool verbs = weir_trace_info(pockets->trace)->verbs;
    const struct weir_traced_queue *qp =
        weir_trace_queue(pockets->trace, record->rank, connection.qp);
    struct weir_subject account = {verbs ? connection.qp : 0, record->rank, record->peer,
                                   WEIR_KIND_CREDIT,          balance,      connection.lane};
    if (side == WEIR_RECEIVER) {
        if (verbs ? !qp || !qp->remote : record->peer == WEIR_NO_PEER)
            return NULL;
        account.id = verbs ? qp->remote->queue.id : 0;
        account.rank = verbs ? qp->remote->rank : (uint32_t)record->peer;
        account.peer = (int32_t)record->rank;
    }
    struct weir_purse *purse = purse_of(pockets, account);
    if (purse->ends[side].epoch != connection.epoch)
        purse->ends[side] = (struct weir_purse_end){record->rank, connection.epoch};
    return purse;
}

static void restate(struct weir_purse *purse, enum weir_purse_side side, enum weir_purse_fact fact,
                    int64_t value)
{
    struct weir_purse_end *end = &purse->ends[side];
    end->fact[fact] = value;
    if (end->rank >= 0 && purse->pockets->unbroken_to[end->rank] == WEIR_BROKEN)
        end->restated |= 1U << fact;
}

static int64_t delta_of(const struct weir_credit_record *credit)
{
    return CLAMP(credit->delta, -WEIR_MOST_IN_POCKET, WEIR_MOST_IN_POCKET);
}

static void follow_balance(struct weir_purse *purse, const struct weir_credit_record *credit)
{
    restate(purse, WEIR_SENDER, WEIR_HAS, weir_pocket_bound(credit->value));
    purse->series.issued = weir_pocket_bound(credit->issued);
    purse->refused &= credit->delta <= 0;
    if (credit->delta < 0 && credit->why != WEIR_WHY_WITHDRAW)
        purse->series.spent += -delta_of(credit);
    /* A header that arrives out of turn is kept, returns and all, until its turn comes. */
    if (credit->why == WEIR_WHY_RETURN)
        purse->ends[WEIR_SENDER].fact[WEIR_TAKEN_OFF] += delta_of(credit);
}

static void follow_mark(struct weir_purse_end *end, const struct weir_credit_record *credit)
{
    if (credit->why == WEIR_WHY_SEND || credit->why == WEIR_WHY_GRANT ||
        credit->why == WEIR_WHY_REFUND)
        end->fact[WEIR_PUT_ON] -= delta_of(credit);
    else if (credit->why == WEIR_WHY_ARRIVE)
        end->fact[WEIR_TAKEN_OFF] += delta_of(credit);
}

static enum weir_purse_side side_of(const struct weir_dictionary_ledger *ledger)
{
    return ledger->role == WEIR_LEDGER_IS_BALANCE ? WEIR_SENDER : WEIR_RECEIVER;
}

static void follow_credit(struct weir_pockets *pockets, const struct weir_record *record)
{
    const struct weir_credit_record *credit = &record->credit;
    const struct weir_dictionary_ledger *ledger = weir_ledger_row(pockets->trace, credit->ledger);
    if (ledger->role == WEIR_LEDGER_IS_LOCAL) {
        struct weir_subject account = weir_subject_of(record);
        if (credit->issued > 0 || g_hash_table_contains(pockets->by_account, &account))
            follow_balance(purse_of(pockets, account), credit);
        return;
    }
    enum weir_purse_side side = side_of(ledger);
    struct weir_purse *purse =
        circuit_of(pockets, (struct connection){record, credit->lane, credit->epoch, credit->id},
                   side, ledger->balance);
    if (!purse)
        return;
    if (side == WEIR_SENDER)
        follow_balance(purse, credit);
    else
        restate(purse, side, ledger->role == WEIR_LEDGER_IS_OWED ? WEIR_OWES : WEIR_HAS,
                weir_pocket_bound(credit->value));
    if (credit->ledger >= WEIR_FIRST_DECLARED)
        follow_mark(&purse->ends[side], credit);
    /* The end that closes first withdraws what it owes, and that is no leak. */
    if (credit->why == WEIR_WHY_WITHDRAW && side == WEIR_RECEIVER)
        purse->series.issued = 0;
}

static void follow_message(struct weir_pockets *pockets, const struct weir_record *record)
{
    const struct weir_wire_record *wire = &record->wire;
    struct connection lane = {record, wire->lane, wire->epoch};
    bool posted = record->kind == WEIR_KIND_POST;
    enum weir_purse_side side = posted ? WEIR_SENDER : WEIR_RECEIVER;
    for (enum weir_currency currency = 0; currency < WEIR_CURRENCIES; currency++) {
        uint8_t balance = weir_currencies[currency].balance;
        if (wire->spends == balance) {
            struct weir_purse *paid = circuit_of(pockets, lane, side, balance);
            paid->ends[side].fact[posted ? WEIR_PUT_ON : WEIR_TAKEN_OFF]++;
            paid->series.spent -= posted && wire->type == WEIR_MESSAGE_FIN && paid->series.spent;
        }
        if (posted && wire->returns[currency])
            circuit_of(pockets, lane, WEIR_RECEIVER, balance)
                ->ends[WEIR_RECEIVER]
                .fact[WEIR_PUT_ON] += wire->returns[currency];
    }
}

static void follow_tally(struct weir_pockets *pockets, const struct weir_record *record)
{
    const struct weir_tally_record *tally = &record->tally;
    struct connection lane = {record, tally->lane, tally->epoch};
    for (enum weir_currency currency = 0; currency < WEIR_CURRENCIES; currency++) {
        for (enum weir_purse_side side = 0; side < WEIR_PURSE_SIDES; side++) {
            struct weir_purse *purse =
                circuit_of(pockets, lane, side, weir_currencies[currency].balance);
            bool of_messages = (side == WEIR_SENDER) == !tally->inbound;
            restate(purse, side, tally->inbound ? WEIR_TAKEN_OFF : WEIR_PUT_ON,
                    of_messages ? tally->tally.used[currency] : tally->tally.returned[currency]);
            purse->tallied = true;
        }
    }
}

/* A verbs program's tally. */
static void follow_flow(struct weir_pockets *pockets, const struct weir_record *record)
{
    const struct weir_flow_record *flow = &record->flow;
    for (enum weir_purse_side side = 0; side < WEIR_PURSE_SIDES; side++) {
        struct weir_purse *purse = circuit_of(
            pockets, (struct connection){record, WEIR_NO_LANE, 0, flow->id}, side, flow->ledger);
        if (!purse)
            continue;
        restate(purse, side, WEIR_PUT_ON,
                (uint32_t)(side == WEIR_SENDER ? flow->spent : flow->granted));
        restate(purse, side, WEIR_TAKEN_OFF,
                (uint32_t)(side == WEIR_SENDER ? flow->returned : flow->arrived));
        purse->tallied = true;
    }
}

static void follow_imbalance(struct weir_pockets *pockets, const struct weir_record *record)
{
    const struct weir_imbalance_record *imbalance = &record->imbalance;
    const struct weir_dictionary_ledger *ledger =
        weir_ledger_row(pockets->trace, imbalance->ledger);
    bool local = ledger->role == WEIR_LEDGER_IS_LOCAL;
    if (imbalance->check != WEIR_CHECK_FAILED_POST && imbalance->check != WEIR_CHECK_NO_POST &&
        !(local && imbalance->check == WEIR_CHECK_COUNT))
        return;
    enum weir_purse_side side = local ? WEIR_SENDER : side_of(ledger);
    struct weir_purse *purse =
        circuit_of(pockets, (struct connection){record, WEIR_NO_LANE, 0, imbalance->id}, side,
                   local ? imbalance->ledger : ledger->balance);
    if (purse)
        purse->ends[side].never_sent = weir_pocket_bound(imbalance->missing);
}

size_t weir_pockets_follow(struct weir_pockets *pockets, const struct weir_record *record,
                           struct weir_series *touched[WEIR_MOST_TOUCHED])
{
    const struct weir_trace_info *info = weir_trace_info(pockets->trace);
    uint64_t *last = &pockets->unbroken_to[record->rank];
    bool follows = *last != WEIR_BROKEN && record->seq <= *last + 1;
    *last = follows || info->rank[record->rank].complete ? record->seq : WEIR_BROKEN;
    pockets->touched = touched;
    pockets->touched_count = 0;
    bool on_lane = !info->verbs && record->peer != WEIR_NO_PEER;
    weir_traffic_follow(pockets, record);
    if (record->kind == WEIR_KIND_CREDIT)
        follow_credit(pockets, record);
    else if (on_lane && (record->kind == WEIR_KIND_ARRIVE ||
                         (record->kind == WEIR_KIND_POST && record->wire.status == WEIR_OK)))
        follow_message(pockets, record);
    else if (on_lane && record->kind == WEIR_KIND_TALLY)
        follow_tally(pockets, record);
    else if (info->verbs && record->kind == WEIR_KIND_FLOW)
        follow_flow(pockets, record);
    else if (info->verbs && record->kind == WEIR_KIND_IMBALANCE)
        follow_imbalance(pockets, record);
    else
        weir_stalls_follow(pockets, record);
    return pockets->touched_count;
}
