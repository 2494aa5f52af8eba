#include "doctor/verbs/counts.h"

#include <errno.h>

#include "record/verbs.h"

enum {
    PSN_MASK = 0xffffff
};

static int32_t ahead(uint32_t count, uint32_t of)
{
    return (int32_t)(count - of);
}

int32_t weir_qp_unretired(const struct weir_queue_facts *qp)
{
    return ahead(qp->post.post_send.index, qp->sent.wc.index);
}

bool weir_qp_awaits_completion(const struct weir_queue_facts *qp)
{
    return qp->signalled.seq && ahead(qp->signalled.post_send.index, qp->sent.wc.index) > 0;
}

bool weir_qp_is_unanswered(const struct weir_queue_facts *qp)
{
    if (!weir_qp_awaits_completion(qp))
        return false;
    if (qp->process->about->simulated)
        return ahead(qp->signalled.post_send.index, qp->sent_made.wc.index) > 0;
    return weir_cq_is_drained(qp->send_cq, qp->signalled.t);
}

bool weir_qp_was_refused_a_slot(const struct weir_queue_facts *qp)
{
    const struct weir_record *refusal = &qp->refusal.record;
    return refusal->seq > MAX(qp->post.seq, qp->sent.seq) &&
           refusal->refusal.verb == WEIR_VERB_POST_SEND && refusal->refusal.error == ENOMEM;
}

int32_t weir_qp_unreceived(const struct weir_queue_facts *qp)
{
    return qp->source ? ahead(qp->source->post.post_send.messages, qp->received.wc.index) : 0;
}

int32_t weir_qp_delivered_unpolled(const struct weir_queue_facts *qp)
{
    const struct weir_queue_facts *source = qp->source;
    if (!source || !weir_queue_is(qp, WEIR_QUEUE_RC) || !weir_psns_agree(source, qp))
        return 0;
    return weir_qp_unreceived(qp) - weir_qp_unretired(source);
}

bool weir_qp_met_silence(const struct weir_queue_facts *qp)
{
    const struct weir_record *error = &qp->error.record;
    return error->kind != WEIR_KIND_ASYNC_EVENT && error->wc.status == WEIR_WC_RETRY_EXC_ERR;
}

int64_t weir_qp_starved(const struct weir_queue_facts *qp)
{
    const struct weir_queue_facts *remote = qp->remote;
    if (!remote || remote->source != qp)
        return 0;
    uint32_t messages = qp->post.post_send.messages;
    if (remote->receiver == remote)
        return MAX(0, ahead(messages, remote->receive_post.post_receive.index));
    int64_t own = ahead(messages, remote->process->about->simulated ? remote->landed.wc.index
                                                                    : remote->received.wc.index);
    return MAX(0, MIN(own, remote->receiver->wanted - remote->receiver->room.credit.value));
}

bool weir_qp_can_receive(const struct weir_queue_facts *qp)
{
    return weir_qp_state(qp) >= WEIR_VERBS_QP_RTR && weir_qp_state(qp) < WEIR_VERBS_QP_ERR;
}

/* UC takes any PSN at the start of a message, and a QP that has sent nothing may have none. */
bool weir_psns_agree(const struct weir_queue_facts *from, const struct weir_queue_facts *to)
{
    return !weir_queue_is(from, WEIR_QUEUE_RC) || !from->post.seq || !from->attributes.seq ||
           !to->attributes.seq ||
           !((from->about->attributes.psn ^ to->about->attributes.remote_psn) & PSN_MASK);
}

bool weir_qp_is_sound(const struct weir_queue_facts *qp)
{
    const struct weir_queue_facts *remote = qp->remote;
    return remote && weir_qp_can_receive(qp) && weir_qp_can_receive(remote) &&
           (weir_queue_is(qp, WEIR_QUEUE_UD) || remote->remote == qp) &&
           weir_psns_agree(qp, remote);
}

/* An empty poll is recorded once in each idle spell, and may have been repeated ever since. A
 * program that sleeps on an armed CQ would have been woken. */
bool weir_cq_is_drained(const struct weir_queue_facts *cq, uint64_t t)
{
    const struct weir_process_facts *process = cq->process;
    bool listens = cq->armed.seq && cq->armed.notify.step == WEIR_NOTIFY_ARMED;
    return listens || (cq->empty.seq > cq->polled.seq &&
                       (cq->empty.t >= t ||
                        (cq->empty.seq > process->last_work.seq && process->file.polled.t >= t)));
}

bool weir_queue_matters(const struct weir_verbs_facts *facts, const struct weir_queue_facts *queue)
{
    const struct weir_process_facts *process = queue->process;
    if (process->fate == WEIR_FATE_ALIVE)
        return queue->left_t == WEIR_STILL_THERE;
    if (process->fate == WEIR_FATE_FAILED || process->fate == WEIR_FATE_VANISHED)
        return process->left_t - MIN(queue->left_t, process->left_t) < WEIR_QUIET_NS;
    return facts->over;
}

/* A process that was killed was there at least until it was last seen. */
static uint64_t surely_gone_t(const struct weir_verbs_facts *facts,
                              const struct weir_queue_facts *queue)
{
    bool unsure = facts->cut_short && queue->process->fate == WEIR_FATE_VANISHED &&
                  !queue->process->killed_by_fault && !queue->process->fell_silent &&
                  queue->left_t == queue->process->left_t;
    return unsure ? WEIR_STILL_THERE : queue->left_t;
}

bool weir_queue_has_suffered(const struct weir_verbs_facts *facts,
                             const struct weir_queue_facts *queue, uint64_t t)
{
    uint64_t own_t = surely_gone_t(facts, queue),
             peer_t = queue->remote ? surely_gone_t(facts, queue->remote) : WEIR_STILL_THERE;
    if (!weir_queue_matters(facts, queue))
        return false;
    if (queue->process->fate == WEIR_FATE_FAILED && own_t <= peer_t)
        return true;
    if (MIN(own_t, peer_t) != WEIR_STILL_THERE)
        return MIN(own_t, peer_t) >= t + WEIR_WHILE_NS;
    return facts->still || facts->cut_short || facts->end >= t + WEIR_QUIET_NS;
}

bool weir_qp_is_bereft(const struct weir_verbs_facts *facts, const struct weir_queue_facts *qp)
{
    const struct weir_queue_facts *remote = qp->remote;
    if (!remote || remote->left_t == WEIR_STILL_THERE)
        return false;
    if (surely_gone_t(facts, remote) != WEIR_STILL_THERE)
        return remote->left_t < (remote->process->fate == WEIR_FATE_VANISHED &&
                                         remote->left_t == remote->process->left_t
                                     ? qp->process->left_t
                                     : qp->left_t);
    return qp->process->fate == WEIR_FATE_FAILED && !remote->process->sleep.seq &&
           !qp->error.record.seq && remote->left_t + WEIR_WHILE_NS < qp->process->left_t;
}

static enum weir_fate fate_of(const struct weir_process_facts *process)
{
    if (!process->about || !process->file.present || process->file.facts_lost)
        return WEIR_FATE_MISSING;
    if (!process->exiting && (process->file.alive || process->file.stopped_t))
        return WEIR_FATE_ALIVE;
    if (process->about->exited)
        return process->about->exit_status ? WEIR_FATE_FAILED : WEIR_FATE_FINISHED;
    return process->closed && !process->killed_by_fault ? WEIR_FATE_FINISHED : WEIR_FATE_VANISHED;
}

static void settle_processes(struct weir_verbs_facts *facts, bool at_end)
{
    uint32_t fates[WEIR_FATE_VANISHED + 1] = {0};
    bool stopped = false;
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++) {
        struct weir_process_facts *process = &facts->processes[rank];
        process->about = weir_trace_process(facts->trace, rank);
        process->file = facts->info->rank[rank];
        process->fate = at_end || !process->about ? fate_of(process) : WEIR_FATE_ALIVE;
        process->left_t = process->fate <= WEIR_FATE_ALIVE
                              ? WEIR_STILL_THERE
                              : MAX(process->file.polled.t, process->last.t);
        fates[process->fate]++;
        stopped |= process->fate == WEIR_FATE_ALIVE;
        facts->last_progress = MAX(facts->last_progress, process->progress.t);
        if (at_end)
            facts->end = MAX(facts->end, MAX(process->file.polled.t, process->file.stopped_t));
    }
    facts->end = MAX(facts->end, at_end ? facts->info->now : 0);
    facts->over = fates[WEIR_FATE_FINISHED] + fates[WEIR_FATE_MISSING] == facts->info->ranks;
    facts->cut_short = !fates[WEIR_FATE_ALIVE] && fates[WEIR_FATE_VANISHED];
    /* Virtual time stops with the job, so whoever asks must have waited already. */
    facts->still = facts->end - facts->last_progress >= WEIR_QUIET_NS ||
                   (stopped && facts->info->virtual_time);
}

static void list_parks(struct weir_verbs_facts *facts)
{
    g_autoptr(GPtrArray) parks = weir_latest_list(facts->latest, WEIR_KIND_PARK);
    WEIR_EACH (struct weir_record, park, parks) {
        struct weir_process_facts *process = &facts->processes[park->rank];
        if (park->park.waiter >= WEIR_FIRST_DECLARED && process->fate != WEIR_FATE_MISSING)
            g_ptr_array_add(facts->parked, (void *)park);
        else if (park->park.waiter == WEIR_WAITER_THREAD &&
                 park->park.lacks != WEIR_LACKS_ASYNC_EVENT &&
                 process->sleep.park.lacks != WEIR_LACKS_CQ_EVENT)
            process->sleep = *park;
    }
}

/* A datagram QP has a far end only if all that it ever sent went to one place. */
static struct weir_queue_facts *sole_destination(const struct weir_verbs_facts *facts,
                                                 const struct weir_queue_facts *qp)
{
    if (!qp->post.seq || qp->posts_to_remote != qp->post.post_send.index)
        return NULL;
    WEIR_EACH (struct weir_queue_facts, other, facts->qps)
        if (weir_queue_is(other, WEIR_QUEUE_UD) && (int32_t)other->rank == qp->post.peer &&
            other->about->queue.number == qp->post.post_send.remote)
            return (struct weir_queue_facts *)other;
    return NULL;
}

/* A QP whose CQs or process are not known, as in a damaged file, cannot be reasoned about. */
static void link_queue(struct weir_verbs_facts *facts, struct weir_queue_facts *queue)
{
    const struct weir_queue_record *plan = &queue->about->queue;
    bool flushed = weir_qp_state(queue) == WEIR_VERBS_QP_ERR &&
                   queue->state.state.on == WEIR_VERBS_QP_ON_MODIFY;
    queue->left_t = flushed           ? queue->state.t
                    : queue->gone.seq ? queue->gone.t
                                      : queue->process->left_t;
    struct weir_queue_facts *send_cq = weir_verbs_queue(facts, queue->rank, plan->send_cq),
                            *receive_cq = weir_verbs_queue(facts, queue->rank, plan->receive_cq),
                            *srq = weir_verbs_queue(facts, queue->rank, plan->srq);
    if (plan->type < WEIR_QUEUE_RC || plan->type > WEIR_QUEUE_UD || !send_cq || !receive_cq ||
        queue->process->fate == WEIR_FATE_MISSING)
        return;
    queue->send_cq = send_cq;
    queue->receive_cq = receive_cq;
    queue->receiver = srq ? srq : queue;
    g_ptr_array_add(facts->qps, queue);
}

static void link_ends(struct weir_verbs_facts *facts, struct weir_queue_facts *qp)
{
    struct weir_queue_facts *remote = weir_queue_is(qp, WEIR_QUEUE_UD)
                                          ? sole_destination(facts, qp)
                                          : g_hash_table_lookup(facts->queue_of, qp->about->remote);
    if (!remote || !remote->receiver)
        return;
    qp->remote = remote;
    if (!remote->source || remote->about->remote == qp->about)
        remote->source = qp;
}

/* Silence shows that a peer has gone, unless a full CQ or a wrong attribute would explain it. */
static void note_silence(const struct weir_queue_facts *qp)
{
    const struct weir_queue_facts *remote = qp->remote;
    uint64_t t = MAX(qp->timeout.t, weir_qp_met_silence(qp) ? qp->error.record.t : 0);
    if (remote && remote->remote == qp && weir_qp_can_receive(remote) &&
        weir_psns_agree(qp, remote) &&
        weir_qp_delivered_unpolled(remote) < (int64_t)remote->receive_cq->about->queue.size)
        remote->process->fell_silent |= t > remote->process->left_t;
}

/* The completions that a QP has put in its CQs and nobody has taken. A real device does not say,
 * but over a sound connection it has done all that it had receives for. */
static void add_due(struct weir_queue_facts *qp)
{
    int32_t sends = 0, receives = 0;
    bool all_signalled = ahead(qp->unsignalled.post_send.index, qp->sent.wc.index) <= 0;
    if (qp->process->about->simulated) {
        sends = ahead(qp->sent_made.wc.index, qp->sent.wc.index);
        receives = ahead(qp->landed.wc.index, qp->received.wc.index);
    } else {
        if (weir_qp_is_sound(qp) && weir_qp_awaits_completion(qp))
            sends = weir_qp_unretired(qp) - (int32_t)weir_qp_starved(qp);
        if (qp->source && weir_qp_is_sound(qp->source))
            receives = weir_qp_unreceived(qp) - (int32_t)weir_qp_starved(qp->source);
        else if (qp->source) /* The message that a QP would not answer needed an entry too. */
            receives = weir_qp_delivered_unpolled(qp) +
                       (weir_qp_delivered_unpolled(qp) > 0 && weir_qp_met_silence(qp->source));
    }
    qp->send_cq->sends_due += CLAMP(sends, 0, all_signalled ? INT32_MAX : 1);
    qp->receive_cq->receives_due += MAX(receives, 0);
}

void weir_verbs_facts_add_up(struct weir_verbs_facts *facts, bool at_end)
{
    settle_processes(facts, at_end);
    list_parks(facts);
    for (guint i = 0; i < facts->queues->len; i++)
        link_queue(facts, facts->queues->pdata[i]);
    for (guint i = 0; i < facts->qps->len; i++)
        link_ends(facts, facts->qps->pdata[i]);
    WEIR_EACH (struct weir_queue_facts, qp, facts->qps)
        note_silence(qp);
    WEIR_EACH (struct weir_queue_facts, qp, facts->qps)
        if (qp->source && weir_queue_matters(facts, qp->source) && weir_qp_can_receive(qp))
            qp->receiver->wanted += MAX(0, weir_qp_unreceived(qp));
    for (guint i = 0; i < facts->qps->len; i++) {
        struct weir_queue_facts *qp = facts->qps->pdata[i];
        if (!weir_queue_matters(facts, qp))
            continue;
        add_due(qp);
        qp->send_cq->feed += qp->about->queue.size;
        qp->receive_cq->feed += qp->receiver->about->queue.receive_size;
        qp->receive_cq->has_receives |= qp->receiver->room.credit.value > 0;
    }
}
