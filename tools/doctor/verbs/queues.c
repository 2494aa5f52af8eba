/* Four queues can be the wrong way round for ever: a receive queue empty, a send queue full, a CQ
 * too full, or a CQ that nobody looks in. */
#include "doctor/verbs/causes.h"

/* Receive queues. */

static void cite_receives(struct weir_verdict *verdict, const struct weir_queue_facts *qp)
{
    const struct weir_queue_facts *remote = qp->remote, *receiver = remote->receiver;
    const struct weir_record *last = &receiver->receive_post;
    if (last->seq)
        weir_cite(verdict, remote->rank, weir_mark_of(last),
                  "Rank %u has posted %s to %s in all, the last here, and polled %u on %s.",
                  remote->rank, weir_count_of(last->post_receive.index, "receive").text,
                  weir_queue_name(receiver).text, remote->received.wc.index,
                  receiver == remote ? "it" : weir_queue_name(remote).text);
    else
        weir_cite(verdict, remote->rank, weir_mark_of(&receiver->made),
                  "Rank %u has never posted a receive to %s.", remote->rank,
                  weir_queue_name(receiver).text);
    if (receiver->refusal.record.seq > last->seq)
        weir_cite_refusal(verdict, receiver);
}

void weir_explain_starvation(struct weir_verdict *verdict, const struct weir_queue_facts *qp)
{
    const struct weir_queue_facts *remote = qp->remote;
    bool gave_up = qp->error.record.seq && qp->error.record.wc.status == WEIR_WC_RNR_RETRY_EXC_ERR;
    const char *result = !weir_queue_is(qp, WEIR_QUEUE_RC) ? "are dropped"
                         : gave_up                         ? "ran out of RNR retries"
                         : qp->about->attributes.rnr_retry == 7
                             ? "are retried for ever (rnr_retry is 7)"
                             : "get RNR NAKs";
    verdict->cause = WEIR_CAUSE_RECEIVER_NOT_READY;
    weir_blame_queue(verdict, remote);
    weir_blame_queue(verdict, qp);
    if (!remote)
        weir_say(verdict, "The peer, which is not in the trace, has no receive posted");
    else if (remote->receiver == remote)
        weir_say(verdict, "Rank %u %s no receive posted on %s", remote->rank,
                 gave_up ? "had" : "has", weir_queue_name(remote).text);
    else
        weir_say(verdict, "Rank %u's shared receive queue behind %s %s", remote->rank,
                 weir_queue_name(remote).text,
                 gave_up ? "was empty" : "is empty and is not being refilled");
    weir_say(verdict, ", so rank %u's messages on %s %s.", qp->rank, weir_queue_name(qp).text,
             result);
    if (remote)
        cite_receives(verdict, qp);
    weir_cite(verdict, qp->rank, weir_mark_of(&qp->post), "Rank %u has sent %s that %s a receive.",
              qp->rank, weir_count_of(qp->post.post_send.messages, "message").text,
              weir_plural(qp->post.post_send.messages, "takes", "each take"));
    weir_cite(verdict, qp->rank, weir_mark_of(&qp->rnr),
              "Its device has had %s in a row, of %s each.",
              weir_count_of(qp->rnr.mishap.count, "RNR wait").text,
              weir_time_text(qp->rnr.mishap.wait_ns).text);
}

bool weir_find_starvation(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                          const struct weir_queue_facts *qp)
{
    const struct weir_queue_facts *remote = qp->remote;
    bool starved = remote ? weir_qp_starved(qp) && weir_qp_state(remote) >= WEIR_VERBS_QP_RTR
                          : qp->rnr.seq > MAX(qp->sent_made.seq, qp->timeout.seq) &&
                                qp->rnr.t >= facts->last_progress;
    /* An unreliable sender may finish happily, and then it is the receiver that suffers. */
    bool unreliable = remote && !weir_queue_is(qp, WEIR_QUEUE_RC);
    if (!starved || !(weir_queue_has_suffered(facts, qp, qp->post.t) ||
                      (unreliable && facts->still && weir_queue_matters(facts, remote))))
        return false;
    weir_explain_starvation(verdict, qp);
    if (remote)
        weir_cite(verdict, remote->rank, weir_mark_of(&remote->process->last_call), "Rank %u %s.",
                  remote->rank, weir_doing_phrase(facts, remote->process).text);
    return true;
}

/* Unreliable messages that never came, though the receiver has looked. */
bool weir_find_loss(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                    const struct weir_queue_facts *qp)
{
    const struct weir_queue_facts *source = qp->source;
    const struct weir_record *discard = &qp->discard.record;
    bool discarded = discard->seq > qp->landed.seq;
    int32_t lost = !source ? 0
                   : qp->process->about->simulated
                       ? (int32_t)(source->post.post_send.messages - qp->landed.wc.index)
                   : weir_cq_is_drained(qp->receive_cq, source->post.t) ? weir_qp_unreceived(qp)
                                                                        : 0;
    if (weir_queue_is(qp, WEIR_QUEUE_RC) || (!discarded && lost <= 0) ||
        !(facts->still || qp->process->fate == WEIR_FATE_FAILED) || !weir_queue_matters(facts, qp))
        return false;
    weir_blame_queue(verdict, qp);
    weir_blame_queue(verdict, source);
    if (lost > 0)
        weir_say(verdict, "%s from rank %u never reached rank %u's %s",
                 weir_count_of(lost, "message").text, source->rank, qp->rank,
                 weir_queue_name(qp).text);
    else
        weir_say(verdict, "The last message for rank %u's %s was discarded", qp->rank,
                 weir_queue_name(qp).text);
    weir_say(verdict, ", and an unreliable QP does not send again.");
    /* Only the device's words tell a missing receive from the other reasons to discard. */
    bool no_receive = discard->seq ? strstr(qp->discard.text, "no receive") != NULL
                                   : source && source->post.t < qp->receiver->receive_post.t;
    verdict->cause = no_receive  ? WEIR_CAUSE_RECEIVER_NOT_READY
                     : discarded ? WEIR_CAUSE_NOT_CONNECTED
                                 : WEIR_CAUSE_NONE;
    weir_cite(verdict, qp->rank, weir_mark_of(discard), "Its device discarded a packet%s.",
              weir_reason_of(&qp->discard).text);
    if (no_receive)
        weir_cite(verdict, qp->rank, weir_mark_of(&qp->receiver->receive_post),
                  "Its last receive was posted here.");
    else if (!discard->seq)
        weir_say(verdict,
                 " The trace does not show why: check the Q_Key, the address and the network.");
    if (source)
        weir_cite(verdict, source->rank, weir_mark_of(&source->post), "The last was sent here.");
    return true;
}

/* Send queues. */

void weir_cite_unsignalled_posts(struct weir_verdict *verdict, const struct weir_queue_facts *qp)
{
    weir_cite_unsignalled(verdict, qp->rank, weir_mark_of(&qp->post),
                          (uint32_t)weir_qp_unretired(qp),
                          weir_phrase("on %s", weir_way_name(qp).text).text);
}

static bool is_full(const struct weir_queue_facts *qp)
{
    return weir_qp_was_refused_a_slot(qp) ||
           weir_qp_unretired(qp) == (int64_t)qp->about->queue.size;
}

static bool is_watched(const struct weir_queue_facts *cq)
{
    return cq->empty.seq > cq->process->last_work.seq || weir_cq_is_drained(cq, UINT64_MAX);
}

/* The program waits on the send CQ, and on nothing where a receive could complete. */
static bool waits_only_for_sends(const struct weir_verbs_facts *facts,
                                 const struct weir_queue_facts *qp)
{
    WEIR_EACH (struct weir_queue_facts, other, facts->queues)
        if (other->rank == qp->rank && other->has_receives && is_watched(other))
            return false;
    return is_watched(qp->send_cq);
}

bool weir_find_unsignalled(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                           const struct weir_queue_facts *qp)
{
    if (weir_qp_unretired(qp) <= 0 || weir_qp_awaits_completion(qp) ||
        !weir_queue_matters(facts, qp))
        return false;
    bool stuck = facts->still || qp->process->fate == WEIR_FATE_FAILED;
    if (!weir_qp_was_refused_a_slot(qp) &&
        !(stuck && (is_full(qp) || (!qp->signalled.seq && waits_only_for_sends(facts, qp)))))
        return false;
    verdict->cause = WEIR_CAUSE_UNSIGNALLED;
    weir_blame_queue(verdict, qp);
    if (is_full(qp))
        weir_say(verdict,
                 "Rank %u's %s has a full send queue, for good: a slot is freed only by polling a "
                 "completion, and none of the %d posts in it is signalled.",
                 qp->rank, weir_way_name(qp).text, weir_qp_unretired(qp));
    else
        weir_say(verdict,
                 "Rank %u waits on %s, where nothing can complete: no post on its %s is signalled.",
                 qp->rank, weir_queue_name(qp->send_cq).text, weir_way_name(qp).text);
    weir_say(verdict, " Set IBV_SEND_SIGNALED on at least one post in every %u.",
             qp->about->queue.size);
    weir_cite_unsignalled_posts(verdict, qp);
    if (weir_qp_was_refused_a_slot(qp))
        weir_cite(verdict, qp->rank, weir_mark_of(&qp->refusal.record),
                  "ibv_post_send failed here with ENOMEM.");
    return true;
}

/* Completion queues. */

/* The QP with most to do with the CQ's trouble. */
static const struct weir_queue_facts *feeder_of(const struct weir_verbs_facts *facts,
                                                const struct weir_queue_facts *cq)
{
    const struct weir_queue_facts *feeder = NULL;
    int32_t most = INT32_MIN;
    WEIR_EACH (struct weir_queue_facts, qp, facts->qps) {
        int32_t count =
            MAX(qp->send_cq == cq && weir_qp_awaits_completion(qp) ? weir_qp_unretired(qp) : 0,
                qp->receive_cq == cq ? weir_qp_unreceived(qp) : 0);
        if ((qp->send_cq == cq || qp->receive_cq == cq) && count > most) {
            feeder = qp;
            most = count;
        }
    }
    return feeder;
}

static struct weir_phrase cq_phrase(struct weir_verdict *verdict,
                                    const struct weir_verbs_facts *facts,
                                    const struct weir_queue_facts *cq)
{
    const struct weir_queue_facts *qp = feeder_of(facts, cq);
    weir_blame_queue(verdict, qp ? qp : cq);
    return qp ? weir_phrase("%s, which serves %s,", weir_queue_name(cq).text,
                            weir_way_name(qp).text)
              : weir_queue_name(cq);
}

static void cite_last_poll(struct weir_verdict *verdict, const struct weir_queue_facts *cq)
{
    weir_cite(verdict, cq->rank, weir_mark_of(&cq->polled),
              "A completion was last taken from %s here.", weir_queue_name(cq).text);
}

void weir_explain_overrun(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                          const struct weir_queue_facts *cq)
{
    verdict->cause = WEIR_CAUSE_CQ_OVERRUN;
    weir_say(verdict, "Rank %u's %s overflowed.", cq->rank, cq_phrase(verdict, facts, cq).text);
    if (!cq->error.record.seq)
        weir_say(verdict,
                 " The program took no asynchronous event, but the counts at both ends show it.");
    weir_cite(verdict, cq->rank, weir_mark_of(&cq->made), "It was sized for %s here%s.",
              weir_count_of(cq->about->queue.size, "completion").text,
              cq->feed ? weir_phrase(", but its QPs can make %" PRId64, cq->feed).text : "");
    cite_last_poll(verdict, cq);
}

/* On a real device an overrun is seen only by a program that takes its asynchronous events. But
 * more may be due than fit; or some may be lost, from a CQ that is too small for its QPs. */
bool weir_find_overrun(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                       const struct weir_queue_facts *cq)
{
    if (cq->feed <= cq->about->queue.size || cq->process->about->simulated)
        return false;
    int64_t size = cq->about->queue.size, due = cq->sends_due + cq->receives_due;
    bool proved = due > size && (facts->still || cq->process->fate != WEIR_FATE_ALIVE ||
                                 weir_process_is_absent(facts, cq->process));
    WEIR_EACH (struct weir_queue_facts, qp, facts->qps) {
        bool lost_receives = qp->receive_cq == cq && weir_qp_delivered_unpolled(qp) > 0 &&
                             weir_cq_is_drained(cq, qp->source->sent.t);
        bool lost_sends = qp->send_cq == cq && cq->sends_due && weir_qp_is_unanswered(qp) &&
                          qp->sent.wc.index >= size && weir_qp_is_sound(qp) &&
                          qp->remote->source == qp &&
                          qp->post.post_send.messages == qp->post.post_send.index &&
                          !weir_qp_unreceived(qp->remote);
        proved |= weir_queue_matters(facts, qp) && facts->still && (lost_receives || lost_sends);
    }
    if (!proved)
        return false;
    weir_explain_overrun(facts, verdict, cq);
    weir_cite(verdict, cq->rank, weir_mark_of(&cq->process->last_call),
              "%s due in it %s never polled. Rank %u %s.", weir_count_of(due, "completion").text,
              weir_plural(due, "was", "were"), cq->rank,
              weir_doing_phrase(facts, cq->process).text);
    return true;
}

static const char *why_no_event(const struct weir_queue_facts *cq)
{
    if (!cq->armed.seq)
        return "it was never armed";
    if (cq->armed.notify.step == WEIR_NOTIFY_TAKEN)
        return "it was not armed again after its last event";
    return cq->armed.notify.step == WEIR_NOTIFY_ARMED
               ? "they were there before it was armed, and it must be polled after arming"
               : "it is armed only for solicited messages";
}

static void explain_neglect(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                            const struct weir_queue_facts *cq)
{
    const struct weir_process_facts *process = cq->process;
    verdict->cause = WEIR_CAUSE_NO_PROGRESS;
    weir_say(verdict, "Rank %u's %s holds %s%s, but rank %u %s", cq->rank,
             cq_phrase(verdict, facts, cq).text,
             weir_count_of(cq->sends_due + cq->receives_due, "completion").text,
             process->about->simulated ? "" : " by both ends' counts", cq->rank,
             weir_doing_phrase(facts, process).text);
    if (process->sleep.park.lacks == WEIR_LACKS_CQ_EVENT)
        weir_say(verdict, ", and no event will come for that CQ: %s", why_no_event(cq));
    WEIR_EACH (struct weir_queue_facts, other, facts->queues) {
        if (other->rank == cq->rank && other != cq && is_watched(other)) {
            weir_say(verdict, ". It looks in %s instead", weir_queue_name(other).text);
            weir_cite(verdict, cq->rank,
                      weir_mark_of(other->empty.seq ? &other->empty : &other->armed),
                      "It has waited on %s since here.", weir_queue_name(other).text);
            break;
        }
    }
    weir_say(verdict, ".");
    if (!cq->polled.seq)
        weir_cite(verdict, cq->rank, weir_mark_of(&cq->made),
                  "No completion was ever taken from %s.", weir_queue_name(cq).text);
    cite_last_poll(verdict, cq);
    weir_cite(verdict, cq->rank, weir_mark_of(&cq->armed), "It was last %s here.",
              cq->armed.notify.step == WEIR_NOTIFY_TAKEN ? "woken" : "armed");
}

/* On a real device the completions are only inferred, and a poll that finds none refutes them. */
static bool find_neglect(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                         const struct weir_queue_facts *cq, const struct weir_queue_facts *qp)
{
    const struct weir_process_facts *process = cq->process;
    bool refuted = !process->about->simulated && cq->empty.seq > process->last_work.seq &&
                   !process->sleep.seq && !weir_process_is_absent(facts, process);
    bool waited = facts->still || is_watched(qp->send_cq) || is_watched(qp->receive_cq);
    uint64_t since = MAX(process->last_work.t, qp->source ? qp->source->post.t : 0);
    if (refuted || !waited || !weir_queue_has_suffered(facts, qp, since))
        return false;
    explain_neglect(facts, verdict, cq);
    return true;
}

bool weir_find_unread_messages(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                               const struct weir_queue_facts *cq)
{
    return cq->receives_due && find_neglect(facts, verdict, cq, feeder_of(facts, cq));
}

/* Many programs take send completions only when they need the slots, so those alone prove little.
 */
bool weir_find_unread_sends(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                            const struct weir_queue_facts *cq)
{
    const struct weir_queue_facts *qp = cq->sends_due ? feeder_of(facts, cq) : NULL;
    return qp && (is_full(qp) || cq->armed.seq || !cq->polled.seq) &&
           find_neglect(facts, verdict, cq, qp);
}
