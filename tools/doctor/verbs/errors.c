/* One error brings others in its train: both QPs fail, their work is flushed, and a process exits.
 * The one to report is the first that is not merely news of another. */
#include <errno.h>

#include "doctor/verbs/causes.h"

static bool is_event(const struct weir_record *error)
{
    return error->kind == WEIR_KIND_ASYNC_EVENT;
}

static bool is_silence(const struct weir_record *error)
{
    return !is_event(error) && error->wc.status == WEIR_WC_RETRY_EXC_ERR;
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

/* The lower, the nearer to the root. A responder's error is its requester's doing. */
static int remoteness(const struct weir_queue_facts *queue)
{
    const struct weir_record *error = &queue->error.record;
    if (is_event(error) && error->async.event == WEIR_ASYNC_CQ_ERR)
        return 0;
    return is_silence(error) ? 3 : is_event(error) || error->wc.receive ? 2 : 1;
}

static const struct weir_queue_facts *root_error(const struct weir_verbs_facts *facts)
{
    const struct weir_queue_facts *root = NULL;
    WEIR_EACH (struct weir_queue_facts, queue, facts->queues) {
        const struct weir_record *error = &queue->error.record;
        bool matters = weir_queue_matters(facts, queue) ||
                       (queue->remote && weir_queue_matters(facts, queue->remote));
        if (!error->seq || !matters || queue->process->fate == WEIR_FATE_MISSING ||
            (is_silence(error) && weir_qp_is_bereft(facts, queue) &&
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
    } else if (request && is_silence(error)) {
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

/* Calls that failed. */

static void cite_spare_credits(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                               const struct weir_queue_facts *qp)
{
    for (unsigned ledger = WEIR_FIRST_DECLARED; ledger <= WEIR_LAST_DECLARED; ledger++) {
        const struct weir_record *move =
            weir_verbs_latest(facts, qp->rank, WEIR_KIND_CREDIT, ledger, qp->about->queue.id);
        if (move && facts->dictionary->ledgers[ledger].role == WEIR_LEDGER_IS_BALANCE &&
            move->credit.why == WEIR_WHY_SEND && move->seq > qp->post.seq)
            weir_cite(verdict, qp->rank, weir_mark_of(move),
                      "It had %s for the post, but that stands for a buffer at the peer and not "
                      "for a send slot.",
                      weir_one_of(weir_declared_unit(facts, ledger).text).text);
    }
}

static void explain_refusal(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                            const struct weir_failure *failure)
{
    const struct weir_record *record = &failure->record;
    const struct weir_refusal_record *refusal = &record->refusal;
    const struct weir_queue_facts *queue = weir_verbs_queue(facts, record->rank, refusal->id);
    bool send = queue && queue->receiver && refusal->verb == WEIR_VERB_POST_SEND;
    weir_blame(verdict, record->rank);
    weir_blame_queue(verdict, queue);
    weir_say(verdict, "Rank %u's %s%s%s failed (%s)", record->rank,
             weir_words_name(&weir_verb_words, refusal->verb), queue ? " on " : "",
             queue ? weir_way_name(queue).text : "", g_strerror(refusal->error));
    weir_cite(verdict, record->rank, weir_mark_of(record), "It failed here%s.",
              weir_reason_of(failure).text);
    if (send && refusal->error == ENOMEM && weir_qp_unretired(queue) > 0) {
        weir_say(verdict,
                 ": its send queue is full. A slot is freed only by polling a completion, and "
                 "%s had none polled",
                 weir_count_of(weir_qp_unretired(queue), "post").text);
        cite_spare_credits(facts, verdict, queue);
    } else if (queue && queue->receiver && weir_qp_state(queue) < WEIR_VERBS_QP_RTS &&
               (send || refusal->verb == WEIR_VERB_MODIFY_QP)) {
        verdict->cause = WEIR_CAUSE_NOT_CONNECTED;
        weir_say(verdict, ", and the QP is still in %s", weir_qp_state_name(queue));
    }
    weir_say(verdict, ".");
}

/* Programs probe for what a device can do, so a refusal counts only if nothing came after it. */
static bool was_stopped_by_refusal(const struct weir_verbs_facts *facts,
                                   const struct weir_process_facts *process)
{
    const struct weir_record *record = &process->refusal.record;
    const struct weir_queue_facts *queue =
        weir_verbs_queue(facts, record->rank, record->refusal.id);
    if (!record->seq || (queue && MAX(queue->attributes.seq,
                                      MAX(queue->post.seq, queue->receive_post.seq)) > record->seq))
        return false;
    if (process->fate == WEIR_FATE_FAILED)
        return process->last_work.seq < record->seq || queue;
    bool vital =
        record->refusal.verb == WEIR_VERB_MODIFY_QP ||
        (record->refusal.verb >= WEIR_VERB_POST_SEND && record->refusal.verb <= WEIR_VERB_POLL_CQ);
    return vital && queue && weir_queue_matters(facts, queue) && facts->still;
}

static bool has_failed_to_connect(const struct weir_verbs_facts *facts,
                                  const struct weir_process_facts *process)
{
    unsigned step = process->cm.record.cm.step;
    bool stuck =
        process->fate == WEIR_FATE_FAILED || (process->fate == WEIR_FATE_ALIVE && facts->still);
    return stuck && process->cm.record.seq > process->last_work.seq &&
           (step == WEIR_CM_ADDR_ERROR || step == WEIR_CM_ROUTE_ERROR || step == WEIR_CM_CONNECT ||
            (step >= WEIR_CM_CONNECT_ERROR && step <= WEIR_CM_REJECTED));
}

static void explain_cm(struct weir_verdict *verdict, const struct weir_failure *cm)
{
    const struct weir_record *record = &cm->record;
    verdict->cause = WEIR_CAUSE_NOT_CONNECTED;
    weir_blame(verdict, record->rank);
    if (record->cm.step == WEIR_CM_CONNECT)
        weir_say(verdict, "Rank %u has asked to connect to port %u, and has had no answer.",
                 record->rank, record->cm.remote_port);
    else
        weir_say(verdict, "Rank %u could not connect: librdmacm reported %s (%s).", record->rank,
                 weir_words_name(&weir_cm_step_words, record->cm.step),
                 weir_words_meaning(&weir_cm_step_words, record->cm.step));
    weir_cite(verdict, record->rank, weir_mark_of(record), "That was here%s.",
              weir_reason_of(cm).text);
}

bool weir_find_refused_call(const struct weir_verbs_facts *facts, struct weir_verdict *verdict)
{
    const struct weir_failure *first = NULL;
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++) {
        const struct weir_process_facts *process = &facts->processes[rank];
        const struct weir_failure *failure = was_stopped_by_refusal(facts, process)
                                                 ? &process->refusal
                                             : has_failed_to_connect(facts, process) ? &process->cm
                                                                                     : NULL;
        if (failure && (!first || failure->record.t < first->record.t))
            first = failure;
    }
    if (!first)
        return false;
    bool asking = first->record.kind == WEIR_KIND_CM && first->record.cm.step == WEIR_CM_CONNECT;
    if (!asking)
        verdict->kind = WEIR_VERDICT_FAILED;
    if (first->record.kind == WEIR_KIND_CM)
        explain_cm(verdict, first);
    else
        explain_refusal(facts, verdict, first);
    return true;
}
