/* Calls that failed, and connections that librdmacm could not make. */
#include <errno.h>

#include "doctor/verbs/causes.h"

void weir_cite_refusal(struct weir_verdict *verdict, const struct weir_queue_facts *queue)
{
    const struct weir_record *record = &queue->refusal.record;
    weir_cite(verdict, queue->rank, weir_mark_of(record), "Rank %u's %s failed here (%s)%s.",
              queue->rank, weir_words_name(&weir_verb_words, record->refusal.verb),
              g_strerror(record->refusal.error), weir_reason_of(&queue->refusal).text);
}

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
    if (send && refusal->error == ENOMEM && queue->sent.seq > record->seq) {
        verdict->cause = WEIR_CAUSE_NEVER_RETRIED;
        weir_say(verdict,
                 " for want of a send slot. Slots have come back, and it has posted nothing since");
        weir_cite(verdict, record->rank, weir_mark_of(&queue->sent), "This completion freed %s.",
                  weir_count_of(queue->sent.wc.retired, "slot").text);
    } else if (send && refusal->error == ENOMEM && weir_qp_unretired(queue) > 0) {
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

/* Libraries find a device's limits by making and destroying QPs until one is refused. */
static bool was_a_probe(const struct weir_verbs_facts *facts, const struct weir_record *refusal)
{
    WEIR_EACH (struct weir_queue_facts, qp, facts->qps)
        if (refusal->refusal.verb == WEIR_VERB_CREATE_QP && qp->rank == refusal->rank &&
            qp->gone.seq && qp->gone.seq < refusal->seq && !qp->state.seq)
            return true;
    return false;
}

/* Programs try what may not work, so a refusal counts only if nothing came after it. */
static bool was_stopped_by_refusal(const struct weir_verbs_facts *facts,
                                   const struct weir_process_facts *process)
{
    const struct weir_record *record = &process->refusal.record;
    const struct weir_queue_facts *queue =
        weir_verbs_queue(facts, record->rank, record->refusal.id);
    if (!record->seq || (queue && MAX(queue->attributes.seq,
                                      MAX(queue->post.seq, queue->receive_post.seq)) > record->seq))
        return false;
    /* A full send queue may be only the sign of a peer that has gone, or of a CQ that is not
     * polled. */
    if (queue && weir_qp_was_refused_a_slot(queue) &&
        (process->fate == WEIR_FATE_FAILED ? weir_qp_is_bereft(facts, queue)
                                           : weir_qp_awaits_completion(queue)))
        return false;
    if (process->fate == WEIR_FATE_FAILED)
        return queue || (MAX(process->last_work.seq,
                             MAX(process->last_built.seq, process->cm.record.seq)) < record->seq &&
                         !was_a_probe(facts, record));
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
    return stuck && process->cm.record.seq > process->last_good.seq &&
           (step == WEIR_CM_ADDR_ERROR || step == WEIR_CM_ROUTE_ERROR || step == WEIR_CM_CONNECT ||
            (step >= WEIR_CM_CONNECT_ERROR && step <= WEIR_CM_REJECTED));
}

static void cite_listeners(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                           uint16_t port)
{
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++) {
        const struct weir_record *last = &facts->processes[rank].cm.record;
        bool listens = last->cm.step == WEIR_CM_LISTEN;
        if (!last->seq || last->cm.port != port ||
            (!listens && last->cm.step != WEIR_CM_CONNECT_REQUEST))
            continue;
        weir_blame(verdict, rank);
        weir_cite(verdict, rank, weir_mark_of(last), "Rank %u %s.", rank,
                  listens ? "listens there, but has not taken the request from rdma_get_cm_event"
                          : "took the request here, and has neither accepted nor rejected it");
    }
}

static void explain_cm(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                       const struct weir_failure *cm)
{
    const struct weir_record *record = &cm->record;
    verdict->cause = WEIR_CAUSE_NOT_CONNECTED;
    if (record->cm.step == WEIR_CM_CONNECT)
        cite_listeners(facts, verdict, record->cm.remote_port);
    weir_blame(verdict, record->rank);
    if (record->cm.step == WEIR_CM_CONNECT)
        weir_say(verdict, "Rank %u has asked to connect to port %u, and has had no answer.",
                 record->rank, record->cm.remote_port);
    else
        weir_say(verdict, "Rank %u could not connect: librdmacm reported %s (%s).", record->rank,
                 weir_words_name(&weir_cm_step_words, record->cm.step),
                 weir_words_meaning(&weir_cm_step_words, record->cm.step));
    weir_cite(verdict, record->rank, weir_mark_of(record), "%s here%s.",
              record->cm.step == WEIR_CM_CONNECT ? "It asked" : "It heard that",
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

    if (first->record.kind == WEIR_KIND_CM)
        explain_cm(facts, verdict, first);
    else
        explain_refusal(facts, verdict, first);
    if (!asking && verdict->cause != WEIR_CAUSE_NEVER_RETRIED)
        verdict->kind = WEIR_VERDICT_FAILED;
    return true;
}
