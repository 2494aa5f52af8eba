/* The lives of QPs, CQs and SRQs.
 *
 * A flight trace must stay bounded though queues come and go for a week. So the facts of a queue
 * that has gone are kept only until many more have, and then their slots are used again. The first
 * few that failed are kept for good. */
#include <stdlib.h>
#include <string.h>

#include "watch/inside.h"

enum {
    BUCKETS = 4096,
    MOST_GONE = 256,
    MOST_FAILED = 16,
};

static struct {
    struct weir_watched_qp *bucket[BUCKETS];
    struct weir_list gone, failed;
} all;

void weir_watch_queues_forked(void)
{
    weir_watch_disown(&all, sizeof all);
}

static void record_change(struct weir_watched *queue, enum weir_queue_change change)
{
    struct weir_record record = weir_record_of(WEIR_KIND_QUEUE, WEIR_NO_PEER);
    queue->is.change = change;
    record.queue = queue->is;
    weir_watch_put(&record, NULL, weir_fact(queue, change ? WEIR_FACT_CHANGED : WEIR_FACT_CREATED));
}

/* Out of memory, the queue is left with no generation, and so goes unwatched. */
static bool begin_life(struct weir_watched *queue)
{
    queue->facts = calloc(1, sizeof *queue->facts);
    queue->generation = weir_watch.generation - !queue->facts;
    if (!queue->facts)
        return false;
    for (size_t fact = WEIR_FACT_DISCARD; fact < WEIR_FACTS; fact++)
        queue->facts->keep[fact].extra_slots = WEIR_GROUP_SLOTS - 1;
    queue->facts->logged = !weir_recorder_in_flight(&weir_watch.recorder);
    queue->is.id = ++weir_watch.last_id;
    record_change(queue, WEIR_QUEUE_CREATED);
    return true;
}

static void end_life(struct weir_watched *queue, enum weir_queue_change change)
{
    record_change(queue, change);
    bool notable = queue->facts->failed && all.failed.count < MOST_FAILED;
    weir_list_append(notable ? &all.failed : &all.gone, &queue->facts->link);
    if (all.gone.count <= MOST_GONE)
        return;
    struct weir_facts_kept *oldest = WEIR_ITEM(all.gone.first, struct weir_facts_kept, link);
    weir_list_remove(&all.gone, &oldest->link);
    for (size_t fact = 0; fact < WEIR_FACTS && !oldest->logged; fact++)
        weir_record_forget(&weir_watch.recorder, &oldest->keep[fact]);
    free(oldest);
}

struct weir_keep *weir_first_error(const void *watched, unsigned fact)
{
    struct weir_facts_kept *facts = ((const struct weir_watched *)watched)->facts;
    unsigned bit = 1U << (fact - WEIR_FACT_ERROR);
    if (facts->errors_kept & bit)
        return NULL;
    facts->errors_kept |= bit;
    return &facts->keep[fact];
}

/* On success the lock is held. */
static void *new_queue(size_t bytes)
{
    if (!weir_watch_enter())
        return NULL;
    void *queue = weir_watch.opened ? calloc(1, bytes) : NULL;
    if (!queue)
        weir_watch_leave();
    return queue;
}

static void destroy(struct weir_watched *queue)
{
    if (weir_watch_enter_for(queue)) {
        end_life(queue, WEIR_QUEUE_DESTROYED);
        weir_watch_leave();
    }
    free(queue);
}

static void record_cq_slots(struct weir_watched_cq *cq, int64_t delta, enum weir_why why)
{
    if (!weir_watch.simulated || !delta)
        return;
    struct weir_record record = weir_record_of(WEIR_KIND_CREDIT, WEIR_NO_PEER);
    record.credit.ledger = WEIR_LEDGER_CQ_SLOTS;
    record.credit.lane = WEIR_NO_LANE;
    record.credit.why = why;
    record.credit.id = cq->queue.is.id;
    record.credit.delta = delta;
    record.credit.issued = cq->queue.is.size;
    record.credit.value = record.credit.issued - cq->fill;
    weir_watch_tell(&record, NULL, weir_fact(cq, WEIR_FACT_BALANCE));
}

void weir_watch_move_cq(struct weir_watched_cq *cq, int64_t fill, enum weir_why why)
{
    cq->fill += fill;
    record_cq_slots(cq, -fill, why);
}

struct weir_watched_cq *weir_watch_cq_created(int size)
{
    struct weir_watched_cq *cq = new_queue(sizeof *cq);
    if (!cq)
        return NULL;
    cq->queue.is.type = WEIR_QUEUE_CQ;
    cq->queue.is.size = (uint32_t)size;
    if (begin_life(&cq->queue))
        record_cq_slots(cq, size, WEIR_WHY_ISSUE);
    weir_watch_leave();
    return cq;
}

void weir_watch_cq_resized(struct weir_watched_cq *cq, int size)
{
    if (!weir_watch_enter_for(cq))
        return;
    int64_t more = (int64_t)size - cq->queue.is.size;
    cq->queue.is.size = (uint32_t)size;
    record_change(&cq->queue, WEIR_QUEUE_MODIFIED);
    record_cq_slots(cq, more, WEIR_WHY_ISSUE);
    weir_watch_leave();
}

void weir_watch_cq_destroyed(struct weir_watched_cq *cq)
{
    destroy((struct weir_watched *)cq);
}

struct weir_watched_srq *weir_watch_srq_created(const struct ibv_srq_attr *attr)
{
    struct weir_watched_srq *srq = new_queue(sizeof *srq);
    if (!srq)
        return NULL;
    srq->queue.is.type = WEIR_QUEUE_SRQ;
    srq->queue.is.receive_size = attr->max_wr;
    begin_life(&srq->queue);
    weir_watch_leave();
    return srq;
}

void weir_watch_srq_modified(struct weir_watched_srq *srq, const struct ibv_srq_attr *attr,
                             int mask)
{
    if (!weir_watch_enter_for(srq))
        return;
    if (mask & IBV_SRQ_MAX_WR)
        srq->queue.is.receive_size = attr->max_wr;
    if (mask & IBV_SRQ_LIMIT)
        srq->queue.is.limit = attr->srq_limit;
    record_change(&srq->queue, WEIR_QUEUE_MODIFIED);
    weir_watch_leave();
}

void weir_watch_srq_destroyed(struct weir_watched_srq *srq)
{
    destroy((struct weir_watched *)srq);
}

static struct weir_watched_qp **bucket_of(uint32_t number)
{
    return &all.bucket[(number ^ number >> 12) % BUCKETS];
}

struct weir_watched_qp *weir_watch_find_qp(uint32_t number, const struct weir_watched_cq *cq,
                                           const struct ibv_qp *verbs)
{
    for (struct weir_watched_qp *qp = *bucket_of(number); qp; qp = qp->next)
        if (qp->queue.is.number == number && qp->queue.facts && (!verbs || qp->verbs == verbs) &&
            (!cq || qp->send_cq == cq || qp->recv_cq == cq))
            return qp;
    return NULL;
}

static void begin_qp(struct weir_watched_qp *qp)
{
    if (!begin_life(&qp->queue))
        return;
    qp->attributes.id = qp->address.id = qp->queue.is.id;
    struct weir_record record = weir_record_of(WEIR_KIND_CREDIT, WEIR_NO_PEER);
    record.credit.ledger = WEIR_LEDGER_SEND_SLOTS;
    record.credit.lane = WEIR_NO_LANE;
    record.credit.id = qp->queue.is.id;
    record.credit.delta = record.credit.value = record.credit.issued = qp->queue.is.size;
    weir_watch_put(&record, NULL, weir_fact(qp, WEIR_FACT_BALANCE));
}

static uint32_t id_of(const void *watched)
{
    return watched ? ((const struct weir_watched *)watched)->is.id : 0;
}

struct weir_watched_qp *weir_watch_qp_created(const struct weir_watch_qp_plan *plan)
{
    struct weir_watched_qp *qp = new_queue(sizeof *qp);
    if (!qp)
        return NULL;
    enum ibv_qp_type type = plan->qp->qp_type;
    struct weir_queue_record *is = &qp->queue.is;
    is->type = type == IBV_QPT_RC   ? WEIR_QUEUE_RC
               : type == IBV_QPT_UC ? WEIR_QUEUE_UC
               : type == IBV_QPT_UD ? WEIR_QUEUE_UD
                                    : WEIR_QUEUE_OTHER_QP;
    is->signal_all = plan->signal_all;
    is->number = plan->qp->qp_num;
    is->size = plan->cap.max_send_wr;
    is->receive_size = plan->srq ? 0 : plan->cap.max_recv_wr;
    is->max_inline = plan->cap.max_inline_data;
    is->send_cq = id_of(qp->send_cq = plan->send_cq);
    is->receive_cq = id_of(qp->recv_cq = plan->recv_cq);
    is->srq = id_of(qp->srq = plan->srq);
    qp->verbs = plan->qp;
    qp->next = *bucket_of(is->number);
    *bucket_of(is->number) = qp;
    begin_qp(qp);
    weir_watch_leave();
    return qp;
}

/* The device takes a QP's unpolled completions out of its CQs. */
static void end_qp(struct weir_watched_qp *qp, enum weir_queue_change change)
{
    struct weir_watched_cq *cqs[] = {qp->send_cq, qp->recv_cq};
    for (size_t i = 0; i < WEIR_LEN(cqs); i++) {
        if (!cqs[i] || cqs[i]->queue.generation != weir_watch.generation)
            continue;
        cqs[i]->last_qp = NULL;
        weir_watch_move_cq(cqs[i], -(int64_t)qp->unpolled[i], WEIR_WHY_RELEASE);
    }
    weir_annotations_end(qp);
    end_life(&qp->queue, change);
    free(qp->recent);
    qp->recent = NULL;
}

void weir_watch_qp_reset(struct weir_watched_qp *qp)
{
    end_qp(qp, WEIR_QUEUE_RESET);
    size_t kept = offsetof(struct weir_watched_qp, state);
    memset((char *)qp + kept, 0, sizeof *qp - kept);
    qp->queue = (struct weir_watched){.is = qp->queue.is};
    begin_qp(qp);
}

void weir_watch_qp_destroyed(struct weir_watched_qp *qp)
{
    if (!weir_watch_enter_for(qp))
        return; /* It is still in a bucket. */
    struct weir_watched_qp **place = bucket_of(qp->queue.is.number);
    while (*place != qp)
        place = &(*place)->next;
    *place = qp->next;
    end_qp(qp, WEIR_QUEUE_DESTROYED);
    weir_watch_leave();
    free(qp);
}
