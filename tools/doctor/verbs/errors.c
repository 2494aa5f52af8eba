/* One error brings others in its train: both QPs fail, their work is flushed, and a process exits.
 * The one to report is the first that is not merely news of another. */
#include "doctor/verbs/causes.h"

static bool is_event(const struct weir_record *error)
{
    return error->kind == WEIR_KIND_ASYNC_EVENT;
}

static struct weir_phrase error_phrase(const struct weir_record *error)
{
    const struct weir_words *words =
        is_event(error) ? &weir_async_event_words : &weir_wc_status_words;
    unsigned word = is_event(error) ? error->async.event : error->wc.status;
    return weir_phrase("%s (%s)", weir_words_name(words, word), weir_words_meaning(words, word));
}

static struct weir_phrase work_phrase(const struct weir_wc_record *wc)
{
    const char *work = wc->receive ? "receive"
                       : wc->opcode == WEIR_WORK_OTHER
                           ? "post"
                           : weir_words_name(&weir_work_words, wc->opcode);
    return weir_phrase("%s with wr_id %#" PRIx64, work, wc->wr_id);
}

void weir_cite_error(struct weir_verdict *verdict, const struct weir_queue_facts *queue)
{
    const struct weir_record *error = &queue->error.record;
    if (is_event(error))
        weir_cite(verdict, queue->rank, weir_mark_of(error), "Rank %u's device raised %s for %s%s.",
                  queue->rank, weir_words_name(&weir_async_event_words, error->async.event),
                  weir_queue_name(queue).text, weir_reason_of(&queue->error).text);
    else
        weir_cite(verdict, queue->rank, weir_mark_of(error), "Rank %u's %s on %s ended in %s%s.%s",
                  queue->rank, work_phrase(&error->wc).text, weir_queue_name(queue).text,
                  weir_words_name(&weir_wc_status_words, error->wc.status),
                  weir_reason_of(&queue->error).text,
                  queue->flush.seq ? "" : " The program has not polled that.");
}

/* The lower, the nearer to the root. A responder's error is its requester's doing, unless the
 * requester was told that the responder could not do its own part. */
static int remoteness(const struct weir_queue_facts *queue)
{
    const struct weir_record *error = &queue->error.record;
    if (is_event(error) && error->async.event == WEIR_ASYNC_CQ_ERR)
        return 0;
    if (weir_qp_met_silence(queue) || (!is_event(error) && error->wc.status == WEIR_WC_REM_OP_ERR))
        return 3;
    return is_event(error) || error->wc.receive ? 2 : 1;
}

static const struct weir_queue_facts *root_error(const struct weir_verbs_facts *facts)
{
    const struct weir_queue_facts *root = NULL;
    WEIR_EACH (struct weir_queue_facts, queue, facts->queues) {
        const struct weir_record *error = &queue->error.record;
        bool matters = weir_queue_matters(facts, queue) ||
                       (queue->remote && weir_queue_matters(facts, queue->remote));
        if (!error->seq || !matters || queue->process->fate == WEIR_FATE_MISSING ||
            (weir_qp_met_silence(queue) && weir_qp_is_bereft(facts, queue) &&
             queue->remote->left_t < error->t))
            continue;
        if (!root || remoteness(queue) < remoteness(root) ||
            (remoteness(queue) == remoteness(root) && error->t < root->error.record.t))
            root = queue;
    }
    return root;
}

/* A real device gives only a status. The two ends' last posts may say the rest. */
static void cite_request(struct weir_verdict *verdict, const struct weir_queue_facts *qp)
{
    const struct weir_wc_record *wc = &qp->error.record.wc;
    const struct weir_post_send_record *post = &qp->post.post_send;
    const struct weir_record *receive = qp->remote ? &qp->remote->receiver->receive_post : NULL;
    if (is_event(&qp->error.record) || wc->receive || wc->index > post->index)
        return;
    bool is_send = weir_work_takes_receive(post->opcode) && post->opcode != WEIR_WORK_WRITE_IMM;
    if (is_send && receive && receive->seq && receive->post_receive.length < post->length)
        weir_cite(verdict, receive->rank, weir_mark_of(receive),
                  "Rank %u's last receive holds %u bytes, and rank %u's last message has %u.",
                  receive->rank, receive->post_receive.length, qp->rank, post->length);
    else if (!is_send && wc->index == post->index)
        weir_cite(verdict, qp->rank, weir_mark_of(&qp->post),
                  "It was posted here, for %u bytes under rkey %#x.", post->length, post->remote);
}

static void explain_plain_error(struct weir_verdict *verdict, const struct weir_queue_facts *queue)
{
    const struct weir_record *error = &queue->error.record;
    weir_blame_queue(verdict, queue);
    weir_blame_queue(verdict, queue->remote);
    weir_say(verdict, "Rank %u's %s failed with %s.", queue->rank, weir_way_name(queue).text,
             error_phrase(error).text);
}

/* A device that cannot store a receive's completion fails the QP, and its peer hears nothing more.
 */
static bool explain_overrun_at_peer(const struct weir_verbs_facts *facts,
                                    struct weir_verdict *verdict, const struct weir_queue_facts *qp)
{
    return qp->remote && weir_find_overrun(facts, verdict, qp->remote->receive_cq);
}

static void explain_error(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                          const struct weir_queue_facts *queue)
{
    const struct weir_record *error = &queue->error.record;
    bool request = queue->receiver && !is_event(error) && !error->wc.receive;
    if (remoteness(queue) == 0) {
        weir_explain_overrun(facts, verdict, queue);
    } else if (request && error->wc.status == WEIR_WC_RNR_RETRY_EXC_ERR) {
        weir_explain_starvation(verdict, queue);
    } else if (request && weir_qp_met_silence(queue)) {
        if (!explain_overrun_at_peer(facts, verdict, queue)) {
            weir_explain_silence(facts, verdict, queue);
            return;
        }
    } else if (!request || error->wc.status != WEIR_WC_REM_INV_REQ_ERR ||
               !weir_explain_mtus(verdict, queue)) {
        explain_plain_error(verdict, queue);
    }
    weir_cite_error(verdict, queue);
    if (queue->remote && queue->remote->error.record.seq)
        weir_cite_error(verdict, queue->remote);
    if (request && verdict->cause == WEIR_CAUSE_NONE)
        cite_request(verdict, queue);
}

bool weir_find_error(const struct weir_verbs_facts *facts, struct weir_verdict *verdict)
{
    const struct weir_queue_facts *root = root_error(facts);
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++) {
        const struct weir_failure *error = &facts->processes[rank].error;
        if (!error->record.seq)
            continue;
        verdict->kind = WEIR_VERDICT_FAILED;
        weir_blame(verdict, rank);
        weir_say(verdict, "Rank %u's device reported %s.", rank, error_phrase(&error->record).text);
        weir_cite(verdict, rank, weir_mark_of(&error->record), "It did so here%s.",
                  weir_reason_of(error).text);
        return true;
    }
    if (!root)
        return false;
    verdict->kind = WEIR_VERDICT_FAILED;
    explain_error(facts, verdict, root);
    return true;
}
