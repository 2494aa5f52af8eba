/* Which series somebody is stalled on. A transport says so when it parks work or withholds a grant.
 * A verbs program need say nothing: a post that is refused, or an RNR NAK, shows it. */
#include <errno.h>

#include "record/verbs.h"
#include "render/purse.h"
#include "trace/verbs.h"

struct stall {
    struct weir_subject waiter;
    struct weir_purse *on[2];
};

static struct weir_purse *find(const struct weir_pockets *pockets, uint32_t rank, int32_t peer,
                               uint64_t id, unsigned ledger, unsigned lane)
{
    return g_hash_table_lookup(
        pockets->by_account,
        &(struct weir_subject){id, rank, peer, WEIR_KIND_CREDIT, ledger, lane});
}

/* Weir's own parks do not say whether the ledger is the lane's, the peer's or all peers'. */
static struct weir_purse *find_lacked(const struct weir_pockets *pockets,
                                      const struct weir_record *record, unsigned ledger)
{
    bool parked = record->kind == WEIR_KIND_PARK;
    uint32_t rank = record->rank;
    unsigned lane = parked ? record->park.lane : record->withhold.lane;
    if (weir_trace_info(pockets->trace)->verbs)
        return find(pockets, rank, record->peer,
                    parked ? record->park.length : record->withhold.account, ledger, WEIR_NO_LANE);
    struct weir_purse *purse = find(pockets, rank, record->peer, 0, ledger, lane);
    if (!purse && ledger == WEIR_LEDGER_MATCH_WINDOW)
        purse = find(pockets, rank, record->peer, (uint32_t)record->peer, ledger, WEIR_NO_LANE);
    if (!purse)
        purse = find(pockets, rank, WEIR_NO_PEER, 0, ledger, lane);
    return purse ? purse : find(pockets, rank, WEIR_NO_PEER, 0, ledger, WEIR_NO_LANE);
}

static void follow_waiter(struct weir_pockets *pockets, const struct weir_record *record,
                          unsigned ledger)
{
    struct stall now = {weir_subject_of(record)};
    const struct stall *before = g_hash_table_lookup(pockets->stalls, &now);
    if (ledger != WEIR_NO_LEDGER)
        now.on[0] = find_lacked(pockets, record, ledger);
    if (ledger == WEIR_LEDGER_PEER_CREDITS) /* A ring slot would have done. */
        now.on[1] = find_lacked(pockets, record, WEIR_LEDGER_RING_SLOTS);
    for (size_t i = 0; i < WEIR_LEN(now.on); i++) {
        if (before && before->on[i])
            weir_purse_touch(pockets, before->on[i])->waiters--;
        if (now.on[i])
            weir_purse_touch(pockets, now.on[i])->waiters++;
    }
    if (now.on[0] || now.on[1])
        *(struct stall *)weir_subjects_find(pockets->stalls, &now.waiter, sizeof now) = now;
    else if (before)
        g_hash_table_remove(pockets->stalls, &now);
}

static void refuse(struct weir_pockets *pockets, const struct weir_record *record, uint32_t id,
                   unsigned ledger)
{
    const struct weir_traced_queue *qp = weir_trace_queue(pockets->trace, record->rank, id);
    if (qp && qp->queue.srq && ledger == WEIR_LEDGER_RECEIVE_BUFFERS)
        id = qp->queue.srq;
    struct weir_purse *purse =
        qp ? find(pockets, record->rank, record->peer, id, ledger, WEIR_NO_LANE) : NULL;
    if (purse)
        weir_purse_touch(pockets, purse)->refused = true;
}

void weir_stalls_follow(struct weir_pockets *pockets, const struct weir_record *record)
{
    switch (record->kind) {
    case WEIR_KIND_PARK:
        follow_waiter(pockets, record,
                      record->park.lacks == WEIR_LACKS_BALANCE ? record->park.ledger
                                                               : WEIR_NO_LEDGER);
        break;
    case WEIR_KIND_WAKE:
        follow_waiter(pockets, record, WEIR_NO_LEDGER);
        break;
    case WEIR_KIND_WITHHOLD:
        follow_waiter(pockets, record,
                      record->withhold.why == WEIR_EXCUSE_BALANCE ? record->withhold.ledger
                                                                  : WEIR_NO_LEDGER);
        break;
    case WEIR_KIND_REFUSAL:
        if (record->refusal.verb == WEIR_VERB_POST_SEND && record->refusal.error == ENOMEM)
            refuse(pockets, record, record->refusal.id, WEIR_LEDGER_SEND_SLOTS);
        break;
    case WEIR_KIND_MISHAP:
        if (record->mishap.what == WEIR_MISHAP_RNR_SENT)
            refuse(pockets, record, record->mishap.id, WEIR_LEDGER_RECEIVE_BUFFERS);
        break;
    default:
        break;
    }
}
