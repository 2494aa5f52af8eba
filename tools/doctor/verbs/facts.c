#include "doctor/verbs/facts.h"

#include "doctor/verbs/counts.h"

struct weir_queue_facts *weir_verbs_queue(const struct weir_verbs_facts *facts, uint32_t rank,
                                          uint32_t id)
{
    return g_hash_table_lookup(facts->queue_of, weir_trace_queue(facts->trace, rank, id));
}

static struct weir_subject subject_of(uint32_t rank, enum weir_kind kind, unsigned which,
                                      uint64_t id)
{
    return (struct weir_subject){id, rank, WEIR_NO_PEER, kind, which};
}

const struct weir_record *weir_verbs_latest(const struct weir_verbs_facts *facts, uint32_t rank,
                                            enum weir_kind kind, unsigned which, uint64_t id)
{
    return weir_latest_find(facts->latest, subject_of(rank, kind, which, id));
}

static void keep(struct weir_verbs_facts *facts, const struct weir_record *record, unsigned which,
                 uint64_t id)
{
    weir_latest_keep(facts->latest, subject_of(record->rank, record->kind, which, id), record);
}

static void keep_with_text(struct weir_failure *kept, const struct weir_moment *moment)
{
    g_free(kept->text);
    *kept = (struct weir_failure){moment->record, g_strdup((const char *)moment->extra)};
}

static void keep_first(struct weir_failure *kept, const struct weir_moment *moment)
{
    if (!kept->record.seq)
        keep_with_text(kept, moment);
}

static bool is_fatal(enum weir_async_event event)
{
    return event <= WEIR_ASYNC_QP_ACCESS_ERR || event == WEIR_ASYNC_DEVICE_FATAL ||
           event == WEIR_ASYNC_SRQ_ERR;
}

static void note_post(struct weir_queue_facts *qp, const struct weir_record *record)
{
    bool same_way =
        record->peer == qp->post.peer && record->post_send.remote == qp->post.post_send.remote;
    qp->posts_to_remote = same_way ? qp->posts_to_remote + 1 : 1;
    qp->post = *record;
    *(record->post_send.signalled ? &qp->signalled : &qp->unsignalled) = *record;
}

static void note_completion(struct weir_queue_facts *qp, const struct weir_moment *moment)
{
    const struct weir_record *record = &moment->record;
    const struct weir_wc_record *wc = &record->wc;
    bool polled = record->kind == WEIR_KIND_WC;
    if (wc->status == WEIR_WC_OK && wc->receive)
        *(polled ? &qp->received : &qp->landed) = *record;
    else if (wc->status == WEIR_WC_OK)
        *(polled ? &qp->sent : &qp->sent_made) = *record;
    else if (wc->status != WEIR_WC_WR_FLUSH_ERR)
        keep_first(&qp->error, moment);
    if (wc->status != WEIR_WC_OK && polled && !qp->flush.seq)
        qp->flush = *record;
}

static void note_mishap(struct weir_queue_facts *qp, const struct weir_moment *moment)
{
    if (moment->record.mishap.what == WEIR_MISHAP_RNR)
        qp->rnr = moment->record;
    else if (moment->record.mishap.what == WEIR_MISHAP_TIMEOUT)
        qp->timeout = moment->record;
    else if (moment->record.mishap.what == WEIR_MISHAP_DISCARD)
        keep_with_text(&qp->discard, moment);
}

static void note_state(struct weir_queue_facts *qp, const struct weir_record *record)
{
    qp->state = *record;
    if (record->state.from == WEIR_VERBS_QP_INIT && record->state.to == WEIR_VERBS_QP_RTR)
        qp->ready = *record;
}

static void note_queue(struct weir_queue_facts *queue, const struct weir_moment *moment)
{
    const struct weir_record *record = &moment->record;
    switch (record->kind) {
    case WEIR_KIND_QUEUE:
        *(record->queue.change >= WEIR_QUEUE_DESTROYED ? &queue->gone : &queue->made) = *record;
        break;
    case WEIR_KIND_STATE:
        if (record->state.machine == WEIR_MACHINE_VERBS_QP)
            note_state(queue, record);
        break;
    case WEIR_KIND_ATTRIBUTES:
        queue->attributes = *record;
        break;
    case WEIR_KIND_POST_SEND:
        note_post(queue, record);
        if (!queue->fullest.seq || record->post_send.balance < queue->fullest.post_send.balance)
            queue->fullest = *record;
        break;
    case WEIR_KIND_POST_RECEIVE:
        if (record->post_receive.index == queue->receive_post.post_receive.index + 1 &&
            (queue->most_receives || !queue->receive_post.seq))
            queue->most_receives = MAX(queue->most_receives, record->post_receive.balance);
        queue->receive_post = *record;
        break;
    case WEIR_KIND_WC:
    case WEIR_KIND_WC_MADE:
        note_completion(queue, moment);
        break;
    case WEIR_KIND_CREDIT:
        if (record->credit.ledger == WEIR_LEDGER_RECEIVE_BUFFERS ||
            record->credit.ledger == WEIR_LEDGER_CQ_SLOTS)
            queue->room = *record;
        break;
    case WEIR_KIND_MISHAP:
        note_mishap(queue, moment);
        break;
    case WEIR_KIND_REFUSAL:
        keep_with_text(&queue->refusal, moment);
        break;
    case WEIR_KIND_ASYNC_EVENT:
        if (is_fatal(record->async.event))
            keep_first(&queue->error, moment);
        break;
    case WEIR_KIND_CM:
        queue->cm = *record;
        break;
    case WEIR_KIND_NOTIFY:
        *(record->notify.step == WEIR_NOTIFY_EMPTY ? &queue->empty : &queue->armed) = *record;
        break;
    default:
        break;
    }
}

/* Trying again in vain is not progress: a refused post, an empty poll, a resend, or any mark. */
static bool is_progress(const struct weir_record *record)
{
    static const bool kinds[UINT8_MAX + 1] = {
        [WEIR_KIND_PROCESS] = true,      [WEIR_KIND_QUEUE] = true,
        [WEIR_KIND_ATTRIBUTES] = true,   [WEIR_KIND_POST_SEND] = true,
        [WEIR_KIND_POST_RECEIVE] = true, [WEIR_KIND_WC] = true,
        [WEIR_KIND_WC_MADE] = true,      [WEIR_KIND_CM] = true,
        [WEIR_KIND_REGION] = true,
    };
    return kinds[record->kind];
}

static bool is_devices_doing(const struct weir_record *record)
{
    return record->kind == WEIR_KIND_WC_MADE || record->kind == WEIR_KIND_MISHAP ||
           record->kind == WEIR_KIND_FAULT || record->kind == WEIR_KIND_NOTE ||
           (record->kind == WEIR_KIND_ASYNC_EVENT && !record->async.taken) ||
           (record->kind == WEIR_KIND_STATE && record->state.machine == WEIR_MACHINE_VERBS_QP) ||
           (record->kind == WEIR_KIND_CREDIT && record->credit.ledger == WEIR_LEDGER_CQ_SLOTS);
}

static bool is_building(const struct weir_record *record)
{
    return (record->kind == WEIR_KIND_QUEUE && record->queue.change == WEIR_QUEUE_CREATED) ||
           (record->kind == WEIR_KIND_REGION && record->region.registered);
}

static void note_process(struct weir_process_facts *process, const struct weir_moment *moment)
{
    const struct weir_record *record = &moment->record;
    process->last = *record;
    if (!is_devices_doing(record))
        process->last_call = *record;
    if (is_building(record))
        process->last_built = *record;
    if (is_progress(record))
        process->progress = *record;
    if (record->kind == WEIR_KIND_POST_SEND ||
        (record->kind == WEIR_KIND_WC && record->wc.status == WEIR_WC_OK))
        process->last_good = *record;
    if (record->kind == WEIR_KIND_POST_SEND || record->kind == WEIR_KIND_WC)
        process->last_work = *record;
    else if (record->kind == WEIR_KIND_PROCESS && record->process.news <= WEIR_PROCESS_CLOSE)
        process->closed = record->process.news == WEIR_PROCESS_CLOSE;
    else if (record->kind == WEIR_KIND_PROCESS)
        process->exiting |= record->process.news == WEIR_PROCESS_EXIT;
    else if (record->kind == WEIR_KIND_FAULT)
        process->killed_by_fault |= record->fault.kills;
    else if (record->kind == WEIR_KIND_NOTE && record->note.warning)
        keep_with_text(&process->warning, moment);
    else if (record->kind == WEIR_KIND_CM)
        keep_with_text(&process->cm, moment);
    else if (record->kind == WEIR_KIND_REFUSAL)
        keep_with_text(&process->refusal, moment);
    else if (record->kind == WEIR_KIND_ASYNC_EVENT && !record->async.id &&
             is_fatal(record->async.event))
        keep_first(&process->error, moment);
    else if (record->kind == WEIR_KIND_ASYNC_EVENT &&
             (record->async.event == WEIR_ASYNC_PORT_ERR ||
              record->async.event == WEIR_ASYNC_PORT_ACTIVE))
        process->port = *record;
}

const struct weir_record *weir_verbs_largest_take(const struct weir_verbs_facts *facts,
                                                  const struct weir_record *park)
{
    return weir_latest_find(facts->needs, subject_of(park->rank, WEIR_KIND_CREDIT,
                                                     park->park.ledger, park->park.length));
}

const struct weir_record *weir_verbs_parked_at(const struct weir_verbs_facts *facts,
                                               const struct weir_record *park)
{
    return weir_latest_find(
        facts->needs, subject_of(park->rank, WEIR_KIND_PARK, park->park.waiter, park->park.id));
}

static void note_need(struct weir_verbs_facts *facts, const struct weir_record *record)
{
    const struct weir_credit_record *move = &record->credit;
    if (record->kind == WEIR_KIND_CREDIT &&
        (move->why == WEIR_WHY_SEND || move->why == WEIR_WHY_TAKE) && move->delta < -1) {
        struct weir_subject ledger =
            subject_of(record->rank, WEIR_KIND_CREDIT, move->ledger, move->id);
        const struct weir_record *largest = weir_latest_find(facts->needs, ledger);
        if (!largest || move->delta < largest->credit.delta)
            weir_latest_keep(facts->needs, ledger, record);
    } else if (record->kind == WEIR_KIND_PARK) {
        struct weir_subject waiter =
            subject_of(record->rank, WEIR_KIND_PARK, record->park.waiter, record->park.id);
        const struct weir_record *last = weir_verbs_latest(
            facts, record->rank, WEIR_KIND_CREDIT, record->park.ledger, record->park.length);
        if (last)
            weir_latest_keep(facts->needs, waiter, last);
        else
            g_hash_table_remove(facts->needs, &waiter);
    }
}

static void note_declared(struct weir_verbs_facts *facts, const struct weir_record *record)
{
    note_need(facts, record);
    if (record->kind == WEIR_KIND_CREDIT && record->credit.ledger >= WEIR_FIRST_DECLARED) {
        keep(facts, record, record->credit.ledger, record->credit.id);
    } else if (record->kind == WEIR_KIND_STATE && record->state.machine >= WEIR_FIRST_DECLARED) {
        keep(facts, record, record->state.machine, record->state.id);
    } else if (record->kind == WEIR_KIND_FLOW) {
        keep(facts, record, record->flow.ledger, record->flow.id);
    } else if (record->kind == WEIR_KIND_WITHHOLD) {
        keep(facts, record, record->withhold.currency, record->withhold.id);
    } else if (record->kind == WEIR_KIND_PARK) {
        keep(facts, record, record->park.waiter, record->park.id);
    } else if (record->kind == WEIR_KIND_WAKE) {
        struct weir_subject waiter =
            subject_of(record->rank, WEIR_KIND_PARK, record->park.waiter, record->park.id);
        g_hash_table_remove(facts->latest, &waiter);
    } else if (record->kind == WEIR_KIND_IMBALANCE && !facts->imbalance.seq) {
        facts->imbalance = *record;
    }
}

/* The delays know a lane's queue and Weir's ledgers, so a declared waiter is passed off as one. */
static void note_delay(struct weir_verbs_facts *facts, struct weir_record record)
{
    if ((record.kind == WEIR_KIND_PARK || record.kind == WEIR_KIND_WAKE) &&
        record.park.waiter >= WEIR_FIRST_DECLARED) {
        record.park.waiter = WEIR_WAITER_LANE;
        if (facts->dictionary->ledgers[record.park.ledger].role == WEIR_LEDGER_IS_BALANCE)
            record.park.ledger = WEIR_LEDGER_PEER_CREDITS;
    }
    weir_delays_note(facts->delays, &record);
}

static void note(struct weir_verbs_facts *facts, const struct weir_moment *moment)
{
    const struct weir_record *record = &moment->record;
    struct weir_queue_facts *queue =
        weir_verbs_queue(facts, record->rank, weir_record_subject(record));
    if (queue)
        note_queue(queue, moment);
    if (record->kind == WEIR_KIND_WC &&
        (queue = weir_verbs_queue(facts, record->rank, record->wc.cq)))
        queue->polled = *record;
    note_process(&facts->processes[record->rank], moment);
    note_declared(facts, record);
    note_delay(facts, *record);
    facts->end = record->t;
}

static void free_queue(void *data)
{
    struct weir_queue_facts *queue = data;
    g_free(queue->error.text);
    g_free(queue->refusal.text);
    g_free(queue->discard.text);
    g_free(queue);
}

static void list_queues(struct weir_verbs_facts *facts)
{
    const struct weir_traced_queue *about = NULL;
    for (size_t index = 0; (about = weir_trace_queue_at(facts->trace, index)); index++) {
        struct weir_queue_facts *queue = g_new(struct weir_queue_facts, 1);
        *queue = (struct weir_queue_facts){about, &facts->processes[about->rank], about->rank};
        g_ptr_array_add(facts->queues, queue);
        g_hash_table_insert(facts->queue_of, (void *)about, queue);
    }
}

struct weir_verbs_facts *weir_verbs_facts_gather(const struct weir_trace *trace, uint64_t until_ns,
                                                 bool ends)
{
    const struct weir_trace_info *info = weir_trace_info(trace);
    struct weir_verbs_facts *facts = g_new(struct weir_verbs_facts, 1);
    *facts = (struct weir_verbs_facts){
        trace,
        info,
        weir_trace_dictionary(trace),
        .processes = g_new0(struct weir_process_facts, info->ranks),
        .queues = g_ptr_array_new_with_free_func(free_queue),
        .qps = g_ptr_array_new(),
        .queue_of = g_hash_table_new(NULL, NULL),
        .latest = weir_latest_new(),
        .needs = weir_latest_new(),
        .parked = g_ptr_array_new(),
        .delays = weir_delays_new(info->ranks),
    };
    list_queues(facts);
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment;
         (moment = weir_cursor_next(cursor)) && moment->record.t <= until_ns;)
        note(facts, moment);
    weir_cursor_free(cursor);
    weir_verbs_facts_add_up(facts, ends);
    return facts;
}

void weir_verbs_facts_free(struct weir_verbs_facts *facts)
{
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++) {
        g_free(facts->processes[rank].cm.text);
        g_free(facts->processes[rank].refusal.text);
        g_free(facts->processes[rank].error.text);
        g_free(facts->processes[rank].warning.text);
    }
    g_free(facts->processes);
    g_ptr_array_unref(facts->queues);
    g_ptr_array_unref(facts->qps);
    g_ptr_array_unref(facts->parked);
    g_hash_table_unref(facts->queue_of);
    g_hash_table_unref(facts->latest);
    g_hash_table_unref(facts->needs);
    weir_delays_free(facts->delays);
    g_free(facts);
}
