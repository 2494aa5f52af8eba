/* Posts and completions: the hot path. Each is one record, which carries the balance that it left.
 *
 * A completion names its request only by a wr_id, which need not be unique. But a send queue
 * completes in order, so a good completion belongs to the oldest signalled post still outstanding,
 * and frees the slots of all before it. A failed one may belong to any, and does not even say
 * whether it is a send's: there the wr_id has to do. */
#include <arpa/inet.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/posix.h"
#include "watch/inside.h"

enum {
    FIRST_CAPACITY = 16,
    MOST_CAPACITY = 1 << 20,
    MOST_YIELDS = 100000,
};

#define IDLE_NS (10 * WEIR_MS)

static struct weir_watched_post *post_at(const struct weir_watched_qp *qp, uint32_t index)
{
    return &qp->recent[index & (qp->capacity - 1)];
}

static void grow_recent(struct weir_watched_qp *qp)
{
    uint32_t capacity = qp->capacity ? 2 * qp->capacity : FIRST_CAPACITY;
    struct weir_watched_post *recent = malloc(capacity * sizeof *recent);
    if (!recent)
        return;
    for (uint32_t back = 0; back < qp->remembered; back++)
        recent[(qp->posts - back) & (capacity - 1)] = *post_at(qp, qp->posts - back);
    free(qp->recent);
    qp->recent = recent;
    qp->capacity = capacity;
}

/* Soft-RoCE takes unsignalled posts without end. Those beyond the queue's size are long done. */
static void remember(struct weir_watched_qp *qp, const struct weir_watched_post *post)
{
    if (qp->remembered == qp->capacity && qp->capacity < MOST_CAPACITY &&
        (!qp->capacity || qp->capacity < qp->queue.is.size ||
         post_at(qp, qp->posts + 1)->signalled))
        grow_recent(qp);
    qp->posts++;
    qp->remembered += qp->remembered < qp->capacity;
    if (qp->capacity)
        *post_at(qp, qp->posts) = *post;
}

static uint32_t length_of(const struct ibv_sge *list, int count)
{
    uint32_t length = 0;
    for (int i = 0; list && i < count; i++)
        length += list[i].length;
    return length;
}

static uint32_t remote_of(const struct weir_watched_qp *qp, const struct ibv_send_wr *wr)
{
    if (qp->queue.is.type == WEIR_QUEUE_UD)
        return wr->wr.ud.remote_qpn;
    if (wr->opcode <= IBV_WR_RDMA_WRITE_WITH_IMM || wr->opcode == IBV_WR_RDMA_READ)
        return wr->wr.rdma.rkey;
    return wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP || wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD
               ? wr->wr.atomic.rkey
               : 0;
}

static int32_t send_slots(const struct weir_watched_qp *qp)
{
    return (int32_t)(qp->queue.is.size - (qp->posts - qp->progress[0].retired));
}

/* The number after this record's is that of the credit record which the reader will make. */
static inline void put_with_balance(struct weir_record *record, const char *why,
                                    struct weir_keep *keep)
{
    if (why)
        weir_watch_tell(record, why, keep);
    else
        weir_record_quickly(&weir_watch.recorder, record, keep);
    weir_watch_mark_acted();
    weir_watch.recorder.seq++;
}

static void record_send(struct weir_watched_qp *qp, const struct ibv_send_wr *wr,
                        const struct weir_watched_post *post)
{
    remember(qp, post);
    qp->messages += weir_work_takes_receive(post->opcode);
    bool immediate = wr->opcode == IBV_WR_SEND_WITH_IMM || wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
    struct weir_record record = weir_record_of(WEIR_KIND_POST_SEND, WEIR_NO_PEER);
    record.post_send = (struct weir_post_send_record){
        .opcode = post->opcode,
        .signalled = post->signalled,
        .inlined = (wr->send_flags & IBV_SEND_INLINE) != 0,
        .solicited = (wr->send_flags & IBV_SEND_SOLICITED) != 0,
        .id = qp->queue.is.id,
        .index = qp->posts,
        .messages = qp->messages,
        .length = post->length,
        .balance = send_slots(qp),
        .immediate = immediate ? ntohl(wr->imm_data) : 0,
        .remote = remote_of(qp, wr),
        .wr_id = wr->wr_id,
    };
    put_with_balance(&record, NULL, weir_fact(qp, WEIR_FACT_UNSIGNALLED + post->signalled));
}

void weir_watch_send_posted(struct weir_watched_qp *qp, const struct ibv_send_wr *wr, int error,
                            const char *why)
{
    if (!weir_watch_enter_for(qp))
        return;
    /* A request may have been refused because its list cannot be read. */
    const struct weir_watched_post post = {
        wr->wr_id, error ? 0 : length_of(wr->sg_list, wr->num_sge),
        WEIR_MIN((unsigned)wr->opcode, (unsigned)WEIR_WORK_OTHER),
        qp->queue.is.signal_all || wr->send_flags & IBV_SEND_SIGNALED};
    if (error)
        weir_watch_refused(qp, WEIR_VERB_POST_SEND, error, why, wr->wr_id, post.signalled);
    else
        record_send(qp, wr, &post);
    if (qp->annotations.first || weir_watch.claiming)
        weir_claims_posted(qp, &post, !error);
    weir_watch_leave();
}

static void receive_posted(struct weir_watched *queue, enum weir_verb verb,
                           const struct ibv_recv_wr *wr, int error, const char *why)
{
    if (!weir_watch_enter_for(queue))
        return;
    if (error) {
        weir_watch_refused(queue, verb, error, why, wr->wr_id, false);
    } else {
        struct weir_record record = weir_record_of(WEIR_KIND_POST_RECEIVE, WEIR_NO_PEER);
        record.post_receive.id = queue->is.id;
        record.post_receive.index = ++queue->receives_posted;
        record.post_receive.length = length_of(wr->sg_list, wr->num_sge);
        record.post_receive.balance = (int32_t)(queue->receives_posted - queue->receives_polled);
        record.post_receive.wr_id = wr->wr_id;
        put_with_balance(&record, NULL, weir_fact(queue, WEIR_FACT_RECEIVE));
    }
    weir_watch_leave();
}

void weir_watch_recv_posted(struct weir_watched_qp *qp, const struct ibv_recv_wr *wr, int error,
                            const char *why)
{
    receive_posted((struct weir_watched *)qp, WEIR_VERB_POST_RECV, wr, error, why);
}

void weir_watch_srq_recv_posted(struct weir_watched_srq *srq, const struct ibv_recv_wr *wr,
                                int error, const char *why)
{
    receive_posted((struct weir_watched *)srq, WEIR_VERB_POST_SRQ_RECV, wr, error, why);
}

/* False if no outstanding post can be the one. */
static bool find_post(const struct weir_watched_qp *qp, const struct ibv_wc *wc, bool made,
                      uint32_t *index)
{
    uint32_t outstanding = WEIR_MIN(qp->posts - qp->progress[made].retired, qp->remembered);
    for (*index = qp->posts - outstanding + 1; outstanding--; ++*index) {
        const struct weir_watched_post *post = post_at(qp, *index);
        if (wc->status == IBV_WC_SUCCESS ? post->signalled : post->wr_id == wc->wr_id)
            return true;
    }
    return false;
}

static bool is_receive(const struct weir_watched_qp *qp, const struct weir_watched_cq *cq,
                       const struct ibv_wc *wc, bool made)
{
    if (wc->status == IBV_WC_SUCCESS)
        return wc->opcode & IBV_WC_RECV;
    if (qp->send_cq != qp->recv_cq)
        return cq == qp->recv_cq;
    uint32_t index;
    if (!qp->srq && qp->queue.receives_posted == qp->progress[made].receives)
        return false;
    return wc->opcode & IBV_WC_RECV || !find_post(qp, wc, made, &index);
}

static void describe_send(struct weir_watched_qp *qp, const struct ibv_wc *wc, bool made,
                          struct weir_wc_record *out)
{
    struct weir_watched_progress *progress = &qp->progress[made];
    uint32_t index;
    if (find_post(qp, wc, made, &index)) {
        out->opcode = post_at(qp, index)->opcode;
        out->length = post_at(qp, index)->length;
        out->index = index;
        out->retired = index - progress->retired;
        progress->retired = index;
        if (!made)
            qp->remembered = qp->posts - index;
    }
    out->balance = send_slots(qp);
}

static void describe_receive(struct weir_watched_qp *qp, const struct ibv_wc *wc, bool made,
                             struct weir_wc_record *out)
{
    struct weir_watched *queue = qp->srq ? &qp->srq->queue : &qp->queue;
    queue->receives_polled += !made;
    out->receive = true;
    out->index = ++qp->progress[made].receives;
    out->balance = (int32_t)(queue->receives_posted - queue->receives_polled);
    if (wc->status != IBV_WC_SUCCESS)
        return;
    out->has_immediate = (wc->wc_flags & IBV_WC_WITH_IMM) != 0;
    out->opcode = wc->opcode == IBV_WC_RECV_RDMA_WITH_IMM ? WEIR_WORK_WRITE_IMM
                  : out->has_immediate                    ? WEIR_WORK_SEND_IMM
                  : wc->wc_flags & IBV_WC_WITH_INV        ? WEIR_WORK_SEND_INVALIDATE
                                                          : WEIR_WORK_SEND;
    out->length = wc->byte_len;
    out->immediate = out->has_immediate ? ntohl(wc->imm_data) : 0;
    out->source = qp->queue.is.type == WEIR_QUEUE_UD ? wc->src_qp : 0;
}

static struct weir_watched_qp *qp_of(struct weir_watched_cq *cq, const struct ibv_wc *wc)
{
    if (!cq->last_qp || cq->last_qp->queue.is.number != wc->qp_num)
        cq->last_qp = weir_watch_find_qp(wc->qp_num, cq, NULL);
    return cq->last_qp;
}

/* A real device says that a QP has failed only by failing its work. */
static void note_failure(struct weir_watched_qp *qp, const struct weir_record *record,
                         const char *why, bool made)
{
    struct weir_keep *first = weir_first_error(qp, WEIR_FACT_ERROR + made);
    if (first)
        weir_record_keep(&weir_watch.recorder, record, why, first);
    bool only_sends = qp->queue.is.type != WEIR_QUEUE_RC && !record->wc.receive;
    if (!weir_watch.simulated && qp->state != IBV_QPS_ERR)
        weir_watch_step_qp(qp, WEIR_VERBS_QP_ON_ERROR, only_sends ? IBV_QPS_SQE : IBV_QPS_ERR);
}

static void record_completion(struct weir_watched_cq *cq, const struct ibv_wc *wc, const char *why,
                              bool made)
{
    struct weir_record record =
        weir_record_of(made ? WEIR_KIND_WC_MADE : WEIR_KIND_WC, WEIR_NO_PEER);
    struct weir_watched_qp *qp = qp_of(cq, wc);
    record.wc.opcode = WEIR_WORK_OTHER;
    record.wc.status = (uint8_t)wc->status;
    record.wc.cq = cq->queue.is.id;
    record.wc.wr_id = wc->wr_id;
    if (!qp) {
        weir_watch_put(&record, why, NULL);
        return;
    }
    record.wc.id = qp->queue.is.id;
    bool receive = is_receive(qp, cq, wc, made);
    (receive ? describe_receive : describe_send)(qp, wc, made, &record.wc);
    struct weir_keep *keep = weir_fact(qp, WEIR_FACT_WC + 2 * made + receive);
    (made ? weir_watch_tell : put_with_balance)(&record, why, keep);
    if (wc->status != IBV_WC_SUCCESS)
        note_failure(qp, &record, why, made);
    if (!weir_watch.simulated)
        return;
    int32_t *unpolled = &qp->unpolled[cq != qp->send_cq];
    if (made || *unpolled) {
        *unpolled += made ? 1 : -1;
        weir_watch_move_cq(cq, made ? 1 : -1, made ? WEIR_WHY_COMPLETE : WEIR_WHY_POLL);
    }
    for (size_t i = 0; made && wc->status == IBV_WC_SUCCESS && i < WEIR_LEN(qp->mishaps); i++)
        qp->mishaps[i] = 0;
}

void weir_watch_device_completed(struct weir_watched_cq *cq, const struct ibv_wc *wc,
                                 const char *why)
{
    if (!weir_watch_enter_for(cq))
        return;
    record_completion(cq, wc, why, true);
    weir_watch_leave();
}

/* One thread can poll a completion before another, still in its post, has told us of it. */
static bool outruns_its_post(struct weir_watched_cq *cq, const struct ibv_wc *wc)
{
    const struct weir_watched_qp *qp = qp_of(cq, wc);
    uint32_t index;
    return qp && __atomic_load_n(&qp->posting, __ATOMIC_ACQUIRE) &&
           !(wc->status == IBV_WC_SUCCESS && wc->opcode & IBV_WC_RECV) &&
           !find_post(qp, wc, false, &index);
}

static void record_polled(struct weir_watched_cq *cq, const struct ibv_wc *wc)
{
    for (int i = 0; i < MOST_YIELDS && outruns_its_post(cq, wc); i++) {
        weir_watch_leave();
        sched_yield();
        weir_watch_enter();
    }
    char why[32];
    bool explained = wc->status != IBV_WC_SUCCESS && wc->vendor_err;
    if (explained)
        snprintf(why, sizeof why, "vendor error %#x", wc->vendor_err);
    record_completion(cq, wc, explained ? why : NULL, false);
}

/* The coarse clock costs a few loads, and never a system call. */
static uint64_t roughly_now(void)
{
    if (weir_watch.simulated)
        return weir_watch.now_ns();
    return weir_clock_read_ns(CLOCK_MONOTONIC_COARSE);
}

static void say_empty(struct weir_watched_cq *cq)
{
    if (!weir_watch_enter())
        return;
    struct weir_record record = weir_record_of(WEIR_KIND_NOTIFY, WEIR_NO_PEER);
    record.notify.step = WEIR_NOTIFY_EMPTY;
    record.notify.id = cq->queue.is.id;
    __atomic_store_n(&cq->idle_since, weir_watch.acted_seq, __ATOMIC_RELAXED);
    weir_watch_tell(&record, NULL, weir_fact(cq, WEIR_FACT_EMPTY));
    weir_watch_leave();
}

#define PEEK(word) __atomic_load_n(&(word), __ATOMIC_RELAXED)

/* No lock, and no store unless a word has changed, so that spinning threads share the line. */
static void note_empty_poll(struct weir_watched_cq *cq)
{
    struct weir_polled *polled = weir_watch.recorder.polled;
    uint64_t acted = PEEK(weir_watch.acted_t), now = roughly_now();
    now = WEIR_MAX(now, acted);
    if (now - acted >= IDLE_NS && PEEK(cq->idle_since) != PEEK(weir_watch.acted_seq))
        say_empty(cq);
    uint64_t seq = PEEK(weir_watch.recorder.seq);
    if (PEEK(polled->t) < now)
        __atomic_store_n(&polled->t, now, __ATOMIC_RELAXED);
    if (PEEK(polled->seq) < seq)
        __atomic_store_n(&polled->seq, seq, __ATOMIC_RELAXED);
}

void weir_watch_polled(struct weir_watched_cq *cq, const struct ibv_wc *wc, int count)
{
    if (!cq || cq->queue.generation != weir_watch.generation)
        return;
    if (PEEK(weir_watch.claiming))
        weir_claims_polled();
    if (count == 0) {
        note_empty_poll(cq);
    } else if (weir_watch_enter()) {
        for (int i = 0; i < count; i++)
            record_polled(cq, &wc[i]);
        if (count < 0 && !cq->queue.refusals)
            weir_watch_refused(cq, WEIR_VERB_POLL_CQ, count == -1 ? EIO : -count, NULL, 0, false);
        weir_watch_leave();
    }
}
