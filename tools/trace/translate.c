/* From a record as a verbs program stored it, to the record that a reader is given. */
#include "trace/census.h"

uint32_t weir_record_subject(const struct weir_record *record)
{
#define AT(member) offsetof(struct weir_record, member)
    static const uint8_t offsets[WEIR_KIND_COUNT] = {
        [WEIR_KIND_STATE] = AT(state.id),
        [WEIR_KIND_CREDIT] = AT(credit.id),
        [WEIR_KIND_WITHHOLD] = AT(withhold.id),
        [WEIR_KIND_IMBALANCE] = AT(imbalance.id),
        [WEIR_KIND_DOUBT] = AT(imbalance.id),
        [WEIR_KIND_MISHAP] = AT(mishap.id),
        [WEIR_KIND_PACKET] = AT(packet.id),
        [WEIR_KIND_QUEUE] = AT(queue.id),
        [WEIR_KIND_ATTRIBUTES] = AT(attributes.id),
        [WEIR_KIND_ADDRESS] = AT(address.id),
        [WEIR_KIND_POST_SEND] = AT(post_send.id),
        [WEIR_KIND_POST_RECEIVE] = AT(post_receive.id),
        [WEIR_KIND_WC] = AT(wc.id),
        [WEIR_KIND_WC_MADE] = AT(wc.id),
        [WEIR_KIND_REFUSAL] = AT(refusal.id),
        [WEIR_KIND_ASYNC_EVENT] = AT(async.id),
        [WEIR_KIND_CM] = AT(cm.id),
        [WEIR_KIND_NOTIFY] = AT(notify.id),
        [WEIR_KIND_FLOW] = AT(flow.id),
    };
#undef AT
    uint32_t id = 0;
    if (record->kind == WEIR_KIND_PARK || record->kind == WEIR_KIND_WAKE)
        return record->park.waiter == WEIR_WAITER_THREAD ? 0 : (uint32_t)record->park.id;
    if (record->kind < WEIR_KIND_COUNT && offsets[record->kind])
        memcpy(&id, (const char *)record + offsets[record->kind], sizeof id);
    return id;
}

static bool is_arrival(const struct weir_record *record)
{
    return (record->kind == WEIR_KIND_WC || record->kind == WEIR_KIND_WC_MADE) &&
           record->wc.receive && record->wc.status == WEIR_WC_OK;
}

static const struct weir_traced_queue *far_end(const struct weir_trace *trace,
                                               const struct weir_record *record)
{
    const struct weir_traced_queue *qp =
        weir_trace_queue(trace, record->rank, weir_record_subject(record));
    if (!qp || qp->queue.type != WEIR_QUEUE_UD)
        return qp ? qp->remote : NULL;
    if (record->kind == WEIR_KIND_POST_SEND)
        return weir_datagram_qp(trace, record->post_send.remote, record->t);
    if (record->kind == WEIR_KIND_PACKET)
        return weir_datagram_qp(trace, record->packet.dest_qp, record->t);
    return is_arrival(record) ? weir_datagram_qp(trace, record->wc.source, record->t) : NULL;
}

static void renumber_state(const struct weir_renumbering *map, struct weir_state_record *state)
{
    if (state->machine < WEIR_FIRST_DECLARED)
        return;
    size_t place = state->machine - WEIR_FIRST_DECLARED;
    state->from = map->of_machine[place].state[state->from];
    state->to = map->of_machine[place].state[state->to];
    state->on = map->of_machine[place].trigger[state->on];
    state->machine = map->machine[state->machine];
}

static void renumber(const struct weir_renumbering *map, struct weir_record *record)
{
    switch (record->kind) {
    case WEIR_KIND_STATE:
        renumber_state(map, &record->state);
        break;
    case WEIR_KIND_CREDIT:
        record->credit.ledger = map->ledger[record->credit.ledger];
        break;
    case WEIR_KIND_FLOW:
        record->flow.ledger = map->ledger[record->flow.ledger];
        break;
    case WEIR_KIND_IMBALANCE:
    case WEIR_KIND_DOUBT:
        record->imbalance.ledger = map->ledger[record->imbalance.ledger];
        break;
    case WEIR_KIND_PARK:
    case WEIR_KIND_WAKE:
        record->park.waiter = map->waiter[record->park.waiter];
        record->park.lacks = map->lack[record->park.lacks];
        record->park.ledger = map->ledger[record->park.ledger];
        break;
    case WEIR_KIND_WITHHOLD:
        record->withhold.why = map->excuse[record->withhold.why];
        record->withhold.ledger = map->ledger[record->withhold.ledger];
        record->withhold.currency = map->ledger[record->withhold.currency];
        break;
    default:
        break;
    }
}

/* A living process whose last record is the doubt may be about to lift it. */
static bool stands(const struct weir_trace *trace, const struct weir_source *source,
                   const struct weir_record *doubt)
{
    const struct weir_census *census = source->census;
    gpointer last = g_hash_table_lookup(census->doubts, GSIZE_TO_POINTER(doubt->imbalance.since));
    bool in_the_act = trace->rank[doubt->rank].alive && doubt->seq == census->last_seq &&
                      source->polled->seq < doubt->seq;
    return doubt->imbalance.missing && GPOINTER_TO_SIZE(last) == doubt->seq && !in_the_act;
}

void weir_translate(const struct weir_trace *trace, const struct weir_source *source,
                    struct weir_record *record)
{
    const struct weir_census *census = source->census;
    if (!census)
        return;
    record->t = weir_census_time(census, record->t);
    const struct weir_traced_queue *other = far_end(trace, record);
    record->peer = other ? (int32_t)other->rank : WEIR_NO_PEER;
    if (census->renumbering)
        renumber(census->renumbering, record);
    if (record->kind == WEIR_KIND_DOUBT && stands(trace, source, record))
        record->kind = WEIR_KIND_IMBALANCE;
}

struct weir_record weir_balance_record(const struct weir_trace *trace,
                                       const struct weir_record *record)
{
    struct weir_record balance = weir_record_of(WEIR_KIND_CREDIT, WEIR_NO_PEER);
    struct weir_credit_record *credit = &balance.credit;
    credit->id = weir_record_subject(record);
    credit->lane = WEIR_NO_LANE;
    const struct weir_traced_queue *queue = weir_trace_queue(trace, record->rank, credit->id);
    bool is_wc = record->kind == WEIR_KIND_WC;
    if (record->kind == WEIR_KIND_POST_SEND || (is_wc && !record->wc.receive)) {
        credit->ledger = WEIR_LEDGER_SEND_SLOTS;
        credit->why = is_wc ? WEIR_WHY_COMPLETE : WEIR_WHY_SEND;
        credit->delta = is_wc ? (int64_t)record->wc.retired : -1;
        credit->value = is_wc ? record->wc.balance : record->post_send.balance;
        credit->issued = queue ? queue->queue.size : 0;
    } else {
        if (queue && queue->queue.srq)
            queue = weir_trace_queue(trace, record->rank, credit->id = queue->queue.srq);
        credit->ledger = WEIR_LEDGER_RECEIVE_BUFFERS;
        credit->why = is_wc ? WEIR_WHY_ARRIVE : WEIR_WHY_POST;
        credit->delta = is_wc ? -1 : 1;
        credit->value = is_wc ? record->wc.balance : record->post_receive.balance;
        credit->issued = queue ? queue->queue.receive_size : 0;
    }
    balance.t = record->t;
    balance.rank = record->rank;
    balance.peer = queue && queue->remote ? (int32_t)queue->remote->rank : WEIR_NO_PEER;
    balance.seq = record->seq + 1;
    return balance;
}

/* Only a sound reliable connection delivers its nth message as the nth. */
bool weir_trace_message_end(const struct weir_trace *trace, const struct weir_record *record,
                            struct weir_message_end *end)
{
    if (!trace->info.verbs)
        return weir_message_end_of(record, end);
    bool sent =
        record->kind == WEIR_KIND_POST_SEND && weir_work_takes_receive(record->post_send.opcode);
    const struct weir_traced_queue *qp =
        sent || is_arrival(record)
            ? weir_trace_queue(trace, record->rank, weir_record_subject(record))
            : NULL;
    if (!qp || qp->queue.type != WEIR_QUEUE_RC || !qp->remote || qp->remote->remote != qp)
        return false;
    const struct weir_traced_queue *sender = sent ? qp : qp->remote;
    *end = (struct weir_message_end){{sender->rank, sender->remote->rank, sender->queue.id, 0},
                                     sent ? record->post_send.messages : record->wc.index,
                                     sent};
    return true;
}
