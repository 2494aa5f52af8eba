/* How a verdict speaks of a verbs program's queues and processes. */
#include "doctor/verbs/causes.h"

struct weir_phrase weir_queue_name(const struct weir_queue_facts *queue)
{
    const struct weir_queue_record *plan = &queue->about->queue;
    if (plan->type >= WEIR_QUEUE_RC)
        return weir_phrase("QP %#x", plan->number);
    return weir_phrase("%s %u", plan->type == WEIR_QUEUE_CQ ? "CQ" : "SRQ", plan->id);
}

struct weir_phrase weir_way_name(const struct weir_queue_facts *qp)
{
    return qp->remote ? weir_phrase("%s to rank %u", weir_queue_name(qp).text, qp->remote->rank)
                      : weir_queue_name(qp);
}

const char *weir_qp_state_name(const struct weir_queue_facts *qp)
{
    return weir_words_name(weir_verbs_qp_machine.states, weir_qp_state(qp));
}

void weir_blame_queue(struct weir_verdict *verdict, const struct weir_queue_facts *queue)
{
    if (!queue)
        return;
    weir_blame(verdict, queue->rank);
    struct weir_blamed_qp qp = {queue->rank, queue->about->queue.number};
    if (queue->about->queue.type >= WEIR_QUEUE_RC &&
        !weir_verdict_names_qp(verdict, qp.rank, qp.number))
        g_array_append_val(verdict->qps, qp);
}

struct weir_reason weir_reason_of(const struct weir_failure *failure)
{
    struct weir_reason reason = {""};
    if (failure->text && *failure->text)
        g_snprintf(reason.text, sizeof reason.text, ": %s", failure->text);
    return reason;
}

bool weir_process_is_absent(const struct weir_verbs_facts *facts,
                            const struct weir_process_facts *process)
{
    uint64_t last_t = weir_process_last_seen(process);
    bool went_on_polling = last_t > facts->last_progress + (facts->end - facts->last_progress) / 2;
    return !process->sleep.seq && !went_on_polling && last_t + WEIR_SECOND / 4 < facts->end;
}

struct weir_phrase weir_doing_phrase(const struct weir_verbs_facts *facts,
                                     const struct weir_process_facts *process)
{
    bool alive = process->fate == WEIR_FATE_ALIVE;
    const char *is = alive ? "is" : "was";
    if (process->fate == WEIR_FATE_MISSING)
        return weir_phrase("is missing from the trace");
    if (process->fate == WEIR_FATE_FINISHED)
        return weir_phrase("has finished");
    if (process->fate == WEIR_FATE_FAILED)
        return weir_phrase("exited with status %u", process->about->exit_status);
    /* Of a job that was killed whole, what matters is what each was doing. */
    if (!alive && (!facts->cut_short || process->fell_silent || process->killed_by_fault))
        return weir_phrase("was killed");
    if (process->sleep.seq)
        return weir_phrase("%s asleep in %s", is,
                           process->sleep.park.lacks == WEIR_LACKS_CQ_EVENT ? "ibv_get_cq_event"
                                                                            : "rdma_get_cm_event");
    if (weir_process_is_absent(facts, process))
        return weir_phrase("%s made no verbs call for %s", alive ? "has" : "had",
                           weir_time_text(facts->end - weir_process_last_seen(process)).text);
    return weir_phrase("%s %s", is,
                       process->file.polled.t >= process->last_work.t && process->file.polled.t
                           ? "polling"
                           : "running");
}
