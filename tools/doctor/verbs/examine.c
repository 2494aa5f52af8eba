/* The order of the questions for verbs programs. Is something provably wrong? Is a queue stuck?
 * Has a peer gone? Did everyone finish? Idle QPs come last, and are nobody's fault: from verbs
 * calls alone, a deadlock over the program's own credits looks just like a pause. */
#include "doctor/verbs/causes.h"

enum {
    MOST_INTRODUCED = 2,
    LONGEST_TIDYING_S = 10,
};

static bool find_in(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                    const GPtrArray *queues, weir_queue_finder *find)
{
    WEIR_EACH (struct weir_queue_facts, queue, queues)
        if (find(facts, verdict, queue))
            return true;
    return false;
}

/* What would stop any program, and shows even while other QPs move. */
static bool find_stuck_queue(const struct weir_verbs_facts *facts, struct weir_verdict *verdict)
{
    return find_in(facts, verdict, facts->qps, weir_find_misconnection) ||
           find_in(facts, verdict, facts->qps, weir_find_starvation) ||
           find_in(facts, verdict, facts->qps, weir_find_unsignalled);
}

static bool find_hang(const struct weir_verbs_facts *facts, struct weir_verdict *verdict)
{
    return find_in(facts, verdict, facts->queues, weir_find_overrun) ||
           find_stuck_queue(facts, verdict) ||
           find_in(facts, verdict, facts->qps, weir_find_loss) ||
           find_in(facts, verdict, facts->qps, weir_find_silence) ||
           weir_find_declared_blockage(facts, verdict) || weir_find_refused_call(facts, verdict) ||
           find_in(facts, verdict, facts->queues, weir_find_unread_messages) ||
           find_in(facts, verdict, facts->qps, weir_find_departure) ||
           find_in(facts, verdict, facts->queues, weir_find_unread_sends);
}

/* The first with that fate to have gone, or NULL. */
static const struct weir_process_facts *first_with(const struct weir_verbs_facts *facts,
                                                   enum weir_fate fate)
{
    const struct weir_process_facts *first = NULL;
    for (const struct weir_process_facts *process = facts->processes;
         process < facts->processes + facts->info->ranks; process++)
        if (process->fate == fate && (!first || process->left_t < first->left_t))
            first = process;
    return first;
}

/* Another thread or a timer could still post a receive or connect a QP, unseen by any trace. But a
 * program that sleeps on its CQs with its own books stuck has said all that Weir's ranks say. */
static enum weir_verdict_kind kind_of_hang(const struct weir_verbs_facts *facts,
                                           enum weir_cause cause)
{
    bool all_asleep = true;
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++)
        all_asleep &= facts->processes[rank].fate == WEIR_FATE_FINISHED ||
                      facts->processes[rank].sleep.park.lacks == WEIR_LACKS_CQ_EVENT;
    bool in_the_books = (cause >= WEIR_CAUSE_CREDIT_LEAKED && cause <= WEIR_CAUSE_UNSIGNALLED) ||
                        cause == WEIR_CAUSE_BUFFER_HELD;
    return all_asleep && in_the_books ? WEIR_VERDICT_DEADLOCK : WEIR_VERDICT_STALLED;
}

static void grade_hang(const struct weir_verbs_facts *facts, struct weir_verdict *verdict)
{
    const struct weir_process_facts *failed = first_with(facts, WEIR_FATE_FAILED);
    if (verdict->kind == WEIR_VERDICT_FAILED || verdict->cause == WEIR_CAUSE_CQ_OVERRUN || failed) {
        verdict->kind = WEIR_VERDICT_FAILED;
    } else if (facts->still) {
        verdict->kind = kind_of_hang(facts, verdict->cause);
    } else {
        weir_say(verdict, " That is how things stood when the job was killed or its trace copied; "
                          "the trace does not show that it lasted.");
    }
    if (failed && verdict->cause != WEIR_CAUSE_PEER_GONE)
        weir_cite(verdict, failed->about->rank, weir_mark_of(&failed->last), "Rank %u %s.",
                  failed->about->rank, weir_doing_phrase(facts, failed).text);
}

/* For a job that goes on, or ended well, in spite of it. */
static void remark_on_stuck_queue(const struct weir_verbs_facts *facts,
                                  struct weir_verdict *verdict)
{
    struct weir_verdict *stuck = weir_verdict_new(WEIR_VERDICT_UNKNOWN, WEIR_CAUSE_NONE);
    if (find_stuck_queue(facts, stuck))
        weir_say(verdict, " But: %s", stuck->summary->str);
    weir_verdict_free(stuck);
    WEIR_EACH (struct weir_queue_facts, qp, facts->qps) {
        if (weir_qp_unretired(qp) > (int64_t)qp->about->queue.size && !qp->flush.seq &&
            !qp->process->about->simulated)
            weir_cite(verdict, qp->rank, weir_mark_of(&qp->post),
                      "Rank %u's %s has %u send slots and %d posts with no completion polled. This "
                      "device allows that, and hardware does not.",
                      qp->rank, weir_queue_name(qp).text, qp->about->queue.size,
                      weir_qp_unretired(qp));
    }
}

static bool is_connected(const struct weir_verbs_facts *facts, const struct weir_queue_facts *qp)
{
    return weir_queue_matters(facts, qp) && weir_qp_can_receive(qp) &&
           (!weir_queue_is(qp, WEIR_QUEUE_UD) || qp->post.seq || qp->received.seq);
}

static void cite_idle_qp(struct weir_verdict *verdict, const struct weir_queue_facts *qp)
{
    const struct weir_record *last = qp->post.seq > qp->received.seq ? &qp->post
                                     : qp->received.seq              ? &qp->received
                                                                     : &qp->state;
    int32_t tail = weir_qp_awaits_completion(qp) ? 0 : weir_qp_unretired(qp);
    weir_blame_queue(verdict, qp);
    weir_cite(verdict, qp->rank, weir_mark_of(last),
              "Rank %u's %s has made %s%s and received %s; it has %s posted.", qp->rank,
              weir_way_name(qp).text, weir_count_of(qp->post.post_send.index, "post").text,
              tail > 0 ? weir_phrase(" (the last %d unsignalled)", tail).text : "",
              weir_count_of(qp->received.wc.index, "message").text,
              weir_count_of(qp->receiver->room.credit.value, "receive").text);
}

/* What keeps the doctor from saying that all is idle, if anything. */
static bool say_what_is_missing(const struct weir_verbs_facts *facts, struct weir_verdict *verdict)
{
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++) {
        const struct weir_process_facts *process = &facts->processes[rank];
        if (process->fate == WEIR_FATE_MISSING)
            weir_say(verdict,
                     process->file.present
                         ? "Some of rank %u's records are lost, so its state is not known."
                         : "Rank %u's file is missing, so its state is not known. If it ran on "
                           "another host, gather the hosts' folders into one.",
                     rank);
        else if (*process->about->unseen && !facts->over)
            weir_say(verdict, "Rank %u uses %s, whose traffic is not recorded.", rank,
                     process->about->unseen);
        else
            continue;
        weir_blame(verdict, rank);
        return true;
    }
    WEIR_EACH (struct weir_queue_facts, qp, facts->qps) {
        if (facts->over || !is_connected(facts, qp))
            continue;
        if (!qp->remote && !weir_queue_is(qp, WEIR_QUEUE_UD))
            weir_say(verdict,
                     "Rank %u's %s is connected to a QP %#x that is not in the trace. Add that "
                     "process's file, if it was recorded.",
                     qp->rank, weir_queue_name(qp).text, qp->about->attributes.remote_number);
        else if (weir_qp_is_unanswered(qp))
            weir_say(
                verdict,
                "Rank %u's %s, in %s, has %s that its device has not finished. Both ends agree and "
                "receives are posted, so the reason is in the device or the network.",
                qp->rank, weir_way_name(qp).text, weir_qp_state_name(qp),
                weir_count_of(weir_qp_unretired(qp), "post").text);
        else
            continue;
        weir_blame_queue(verdict, qp);
        return true;
    }
    return false;
}

static bool is_any_connected(const struct weir_verbs_facts *facts)
{
    WEIR_EACH (struct weir_queue_facts, qp, facts->qps)
        if (is_connected(facts, qp))
            return true;
    return false;
}

static void say_idle(const struct weir_verbs_facts *facts, struct weir_verdict *verdict)
{
    if (say_what_is_missing(facts, verdict)) {
        verdict->kind = WEIR_VERDICT_UNKNOWN;
    } else if (weir_find_declared_wait(facts, verdict)) {
        verdict->kind = WEIR_VERDICT_STALLED;
        return;
    } else {
        bool annotated = false;
        for (uint32_t rank = 0; rank < facts->info->ranks; rank++)
            annotated |= facts->processes[rank].about->annotated;
        verdict->kind = WEIR_VERDICT_STALLED;
        /* Virtual time stops with the job. */
        struct weir_phrase stillness =
            facts->info->virtual_time
                ? weir_phrase("is moving")
                : weir_phrase("has moved for %s",
                              weir_time_text(facts->end - facts->last_progress).text);
        weir_cite_empty_ledgers(facts, verdict);
        weir_say(verdict, "Nothing %s, and no QP is in trouble. %s", stillness.text,
                 annotated ? "No declared waiter is parked either, so the trace cannot show what "
                             "the program waits for."
                           : "Verbs calls cannot show what a program waits for: a deadlock over "
                             "its own credits looks like this, and so does a pause. "
                             "Declare its credits and waiters with <weir/annotate.h>, and the "
                             "doctor can tell them apart.");
    }
    WEIR_EACH (struct weir_record, park, facts->parked)
        weir_cite(verdict, park->rank, weir_mark_of(park), "Rank %u waits for %s.", park->rank,
                  weir_declared_lack(facts, park).text);
    WEIR_EACH (struct weir_queue_facts, qp, facts->qps)
        if (is_connected(facts, qp) && verdict->qps->len < 8)
            cite_idle_qp(verdict, qp);
    for (guint i = 0; i < verdict->ranks->len; i++) {
        uint32_t rank = g_array_index(verdict->ranks, uint32_t, i);
        weir_cite(verdict, rank, weir_mark_of(&facts->processes[rank].last_call), "Rank %u %s.",
                  rank, weir_doing_phrase(facts, &facts->processes[rank]).text);
    }
}

static void say_ok(const struct weir_verbs_facts *facts, struct weir_verdict *verdict)
{
    if (say_what_is_missing(facts, verdict))
        return;
    verdict->kind = WEIR_VERDICT_OK;
    const struct weir_process_facts *vanished = first_with(facts, WEIR_FATE_VANISHED);
    if (vanished)
        weir_say(verdict,
                 "No QP failed. Rank %u was killed or called _exit(), and its peers finished.",
                 vanished->about->rank);
    else
        weir_say(verdict, "Every process finished, and no QP failed.");
    remark_on_stuck_queue(facts, verdict);
}

/* A child that leaves by _exit(), or a server that is killed once its clients are done. */
static bool only_stragglers_vanished(const struct weir_verbs_facts *facts)
{
    WEIR_EACH (struct weir_queue_facts, qp, facts->qps)
        if (is_connected(facts, qp) &&
            !(qp->remote && qp->remote->process->fate == WEIR_FATE_FINISHED))
            return false;
    return facts->cut_short && first_with(facts, WEIR_FATE_FINISHED);
}

static void say_running(const struct weir_verbs_facts *facts, struct weir_verdict *verdict)
{
    verdict->kind = WEIR_VERDICT_RUNNING;
    weir_say(verdict,
             is_any_connected(facts)
                 ? "The job is alive, and can still move."
                 : "The job is alive and has no connection: it may be waiting for a peer.");
    remark_on_stuck_queue(facts, verdict);
}

/* No queue is to blame, and somebody has gone. */
static bool find_bad_end(const struct weir_verbs_facts *facts, struct weir_verdict *verdict)
{
    const struct weir_process_facts *failed = first_with(facts, WEIR_FATE_FAILED),
                                    *vanished = first_with(facts, WEIR_FATE_VANISHED);
    bool died = vanished && vanished->killed_by_fault;
    if (!died && !failed)
        return false;
    verdict->kind = WEIR_VERDICT_FAILED;
    verdict->cause = died ? WEIR_CAUSE_PEER_GONE : WEIR_CAUSE_NONE;
    weir_explain_exit(verdict, died ? vanished : failed);
    const struct weir_failure *warning = died ? NULL : &failed->warning;
    if (warning && warning->record.seq > failed->last_work.seq) {
        weir_say(verdict, ", after a warning.");
        weir_cite(verdict, warning->record.rank, weir_mark_of(&warning->record),
                  "It was warned here%s.", weir_reason_of(warning).text);
    } else {
        weir_say(verdict, died ? "." : ". Its verbs calls show no reason.");
    }
    return true;
}

static void say_cut_short(const struct weir_verbs_facts *facts, struct weir_verdict *verdict)
{
    weir_say(verdict, "The trace ends while the job could still move: it was killed or stopped "
                      "early, or this is a copy made while it ran.");
    for (const struct weir_process_facts *process = facts->processes;
         process < facts->processes + facts->info->ranks; process++) {
        if (!process->file.stopped_t && process->fate != WEIR_FATE_VANISHED)
            continue;
        weir_blame(verdict, process->about ? (int64_t)process->about->rank : -1);
        weir_cite(verdict, process->last.rank, weir_mark_of(&process->last),
                  "This is rank %u's last record.", process->last.rank);
    }
}

static void decide(const struct weir_verbs_facts *facts, struct weir_verdict *verdict)
{
    bool alive = false;
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++)
        alive |= facts->processes[rank].file.alive;
    bool at_rest = facts->still || facts->cut_short || first_with(facts, WEIR_FATE_FAILED);

    if (weir_find_declared_leak(facts, verdict)) {
        verdict->kind = facts->still && !facts->over && facts->parked->len
                            ? kind_of_hang(facts, verdict->cause)
                            : WEIR_VERDICT_VIOLATION;
    } else if (weir_find_error(facts, verdict)) {
        return;
    } else if (facts->over) {
        if (!find_in(facts, verdict, facts->qps, weir_find_departure))
            say_ok(facts, verdict);
    } else if (at_rest && find_hang(facts, verdict)) {
        grade_hang(facts, verdict);
    } else if (facts->still && is_any_connected(facts) && !first_with(facts, WEIR_FATE_FAILED) &&
               !only_stragglers_vanished(facts)) {
        say_idle(facts, verdict);
    } else if (!find_bad_end(facts, verdict)) {
        (alive                             ? say_running
         : only_stragglers_vanished(facts) ? say_ok
                                           : say_cut_short)(facts, verdict);
    }
}

/* Ranks mean nothing to one who started the processes by hand. */
static void introduce(const struct weir_verbs_facts *facts, struct weir_verdict *verdict)
{
    for (guint i = 0; i < verdict->ranks->len; i++) {
        const struct weir_traced_process *about =
            facts->processes[g_array_index(verdict->ranks, uint32_t, i)].about;
        if (!about)
            continue;
        if (verdict->processes->len < MOST_INTRODUCED)
            weir_say(verdict, " Rank %u is %s, pid %u on %s.", about->rank, about->program,
                     about->pid, about->host);
        struct weir_blamed_process process = {about->rank, about->pid, g_strdup(about->program),
                                              g_strdup(about->host)};
        g_array_append_val(verdict->processes, process);
    }
}

/* Frees the facts. */
static struct weir_verdict *examine(struct weir_verbs_facts *facts)
{
    struct weir_verdict *verdict = weir_verdict_new(WEIR_VERDICT_UNKNOWN, WEIR_CAUSE_NONE);
    decide(facts, verdict);
    if (verdict->kind == WEIR_VERDICT_OK || verdict->kind == WEIR_VERDICT_RUNNING) {
        weir_delays_end(facts->delays, facts->end);
        verdict->delays = g_steal_pointer(&facts->delays);
    }
    weir_cite_declared_states(facts, verdict);
    introduce(facts, verdict);
    weir_verbs_facts_free(facts);
    return verdict;
}

/* A program that tidies up when it is told to stop sweeps away the evidence. Gives a time just
 * before it was told, which is known only to a millisecond; or 0. */
static uint64_t told_to_stop_t(const struct weir_verbs_facts *facts)
{
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++) {
        const struct weir_process_facts *process = &facts->processes[rank];
        uint64_t t = process->file.stopped_t - MIN(process->file.stopped_t, 3 * WEIR_MS);
        if (t && process->exiting && !facts->info->virtual_time &&
            facts->last_progress < t + LONGEST_TIDYING_S * WEIR_SECOND)
            return t;
    }
    return 0;
}

struct weir_verdict *weir_verbs_examine(const struct weir_trace *trace)
{
    struct weir_verbs_facts *facts = weir_verbs_facts_gather(trace, UINT64_MAX, true);
    uint64_t stop_t = told_to_stop_t(facts);
    struct weir_verdict *before =
        stop_t ? examine(weir_verbs_facts_gather(trace, stop_t, true)) : NULL;
    if (before && before->cause != WEIR_CAUSE_NONE && before->kind != WEIR_VERDICT_UNKNOWN) {
        weir_verbs_facts_free(facts);
        return before;
    }
    weir_verdict_free(before);
    return examine(facts);
}
