/* A program that leaks a credit usually leaks more, but the watch records only the first. The rest
 * were marked as sent and never as arrived, and so look as if they were in flight. If every message
 * posted to the QP has been polled when the trace ends, they cannot be. */
#include "render/purse.h"
#include "trace/verbs.h"

/* Messages that take a receive, modulo 2^32. */
struct traffic {
    struct weir_subject qp;
    uint32_t posted, polled;
};

static struct traffic *traffic_of(struct weir_pockets *pockets, uint32_t rank, uint32_t id)
{
    struct weir_subject qp = {id, rank, WEIR_NO_PEER, WEIR_KIND_QUEUE};
    return weir_subjects_find(pockets->traffic, &qp, sizeof(struct traffic));
}

void weir_traffic_follow(struct weir_pockets *pockets, const struct weir_record *record)
{
    if (record->kind == WEIR_KIND_POST_SEND)
        traffic_of(pockets, record->rank, record->post_send.id)->posted =
            record->post_send.messages;
    else if (record->kind == WEIR_KIND_WC && record->wc.receive && record->wc.status == WEIR_WC_OK)
        traffic_of(pockets, record->rank, record->wc.id)->polled = record->wc.index;
}

static void settle(struct weir_pockets *pockets, struct weir_purse *purse)
{
    const struct weir_subject *account = &purse->series.account;
    const struct weir_traced_queue *qp =
        weir_trace_queue(pockets->trace, account->rank, (uint32_t)account->id);
    if (!qp || !qp->remote)
        return;
    const struct traffic *at[WEIR_PURSE_SIDES] = {
        traffic_of(pockets, qp->rank, qp->queue.id),
        traffic_of(pockets, qp->remote->rank, qp->remote->queue.id)};
    for (enum weir_purse_side side = 0; side < WEIR_PURSE_SIDES; side++) {
        struct weir_purse_end *end = &purse->ends[side];
        if (end->never_sent && at[side]->posted == at[!side]->polled)
            end->never_sent = end->fact[WEIR_PUT_ON] - purse->ends[!side].fact[WEIR_TAKEN_OFF];
    }
}

void weir_traffic_settle(struct weir_pockets *pockets)
{
    for (guint i = 0; i < pockets->series->len; i++) {
        struct weir_purse *purse = pockets->series->pdata[i];
        if (purse->series.circulates)
            settle(pockets, purse);
    }
}
