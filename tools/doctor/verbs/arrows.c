/* What verbs programs wait for, as the arrows of a wait-for graph: what they have declared, what
 * their queues show, and then merely that they have a receive posted. */
#include "doctor/verbs/causes.h"

static int32_t far_rank(const struct weir_queue_facts *qp)
{
    return qp && qp->remote ? (int32_t)qp->remote->rank : WEIR_NO_PEER;
}

static void add_park(const struct weir_verbs_facts *facts, struct weir_wait_graph *graph,
                     const struct weir_record *park)
{
    const struct weir_queue_facts *qp =
        weir_verbs_queue(facts, park->rank, (uint32_t)park->park.id);
    struct weir_phrase awaits = weir_declared_lack(facts, park),
                       what = weir_phrase(
                           "%u held up in its %s", park->park.count,
                           weir_dictionary_word(&facts->dictionary->waiters, park->park.waiter));
    weir_wait_graph_add(graph, &(struct weir_wait){park->rank, far_rank(qp), what.text, awaits.text,
                                                   weir_mark_of(park),
                                                   park->park.lacks != WEIR_LACKS_MESSAGE});
}

static const char *lacked_by_posts(const struct weir_queue_facts *qp)
{
    bool full = weir_qp_unretired(qp) >= (int64_t)qp->about->queue.size;
    if (qp->remote && !weir_qp_is_sound(qp) && weir_qp_unretired(qp) > 0)
        return "a connection";
    if (weir_qp_starved(qp) && weir_queue_is(qp, WEIR_QUEUE_RC))
        return "a receive";
    if (weir_qp_is_unanswered(qp))
        return "an answer";
    return full && !weir_qp_awaits_completion(qp) ? "a send slot" : NULL;
}

static void add_posts(struct weir_wait_graph *graph, const struct weir_queue_facts *qp)
{
    const char *lacked = lacked_by_posts(qp);
    struct weir_phrase awaits = weir_phrase("%s", lacked ? lacked : ""),
                       what = weir_phrase("%s unfinished on %s",
                                          weir_count_of(weir_qp_unretired(qp), "post").text,
                                          weir_queue_name(qp).text);
    if (lacked)
        weir_wait_graph_add(graph, &(struct weir_wait){qp->rank, far_rank(qp), what.text,
                                                       awaits.text, weir_mark_of(&qp->post), true});
}

static void add_receives(struct weir_wait_graph *graph, const struct weir_queue_facts *qp)
{
    int64_t posted = qp->receiver->room.credit.value;
    struct weir_phrase awaits = {"a message"},
                       what = weir_phrase("%s posted for %s", weir_count_of(posted, "receive").text,
                                          weir_queue_name(qp).text);
    if (posted > 0 && weir_qp_can_receive(qp) && weir_qp_unreceived(qp) <= 0)
        weir_wait_graph_add(graph,
                            &(struct weir_wait){qp->rank, far_rank(qp), what.text, awaits.text,
                                                weir_mark_of(&qp->receiver->receive_post)});
}

/* Of a job that was killed whole, what matters is what each process was waiting for. */
static bool may_wait(const struct weir_verbs_facts *facts, const struct weir_process_facts *process)
{
    if (process->fate == WEIR_FATE_VANISHED)
        return facts->cut_short && !process->fell_silent && !process->killed_by_fault;
    return process->fate == WEIR_FATE_ALIVE && !process->exiting;
}

void weir_verbs_list_waits(const struct weir_verbs_facts *facts, struct weir_wait_graph *graph)
{
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++) {
        const struct weir_process_facts *process = &facts->processes[rank];
        weir_wait_graph_describe(graph, rank,
                                 !process->about
                                     ? "file missing"
                                     : weir_phrase("%s %s", process->about->program,
                                                   weir_doing_phrase(facts, process).text)
                                           .text);
    }
    if (facts->over)
        return;
    WEIR_EACH (struct weir_record, park, facts->parked)
        if (may_wait(facts, &facts->processes[park->rank]))
            add_park(facts, graph, park);
    WEIR_EACH (struct weir_queue_facts, qp, facts->qps)
        if (weir_queue_matters(facts, qp) && may_wait(facts, qp->process))
            add_posts(graph, qp);
    WEIR_EACH (struct weir_queue_facts, qp, facts->qps)
        if (weir_queue_matters(facts, qp) && qp->process->fate == WEIR_FATE_ALIVE &&
            may_wait(facts, qp->process))
            add_receives(graph, qp);
}
