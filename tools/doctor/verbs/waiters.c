/* A program's own waiters. A parked waiter says what it lacks, that thing is somewhere, and the
 * cause is whatever keeps it there: the reasoning of blocked.c, through credits.h. */
#include "doctor/verbs/declared.h"

/* What was there when the waiter stopped cannot have been enough. */
static struct weir_balance gain_since(struct weir_balance balance, const struct weir_record *stop)
{
    if (balance.changed.seq < stop->seq)
        balance.value = 0;
    return balance;
}

/* A park does not say how many are needed. One is taken to be enough, unless this waiter has
 * stopped while it had some, or more than it now has were once taken together. Gives the record of
 * that. */
static const struct weir_record *sign_of_greater_need(const struct weir_verbs_facts *facts,
                                                      const struct weir_record *park,
                                                      struct weir_balance gain)
{
    const struct weir_record *then = weir_verbs_parked_at(facts, park),
                             *take = weir_verbs_largest_take(facts, park);
    if (park->park.lacks != WEIR_LACKS_BALANCE || gain.value <= 0 || gain.value >= gain.issued)
        return NULL;
    if (take && take->credit.delta < -gain.value)
        return take;
    return then && then->credit.value > 0 ? park : NULL;
}

static bool say_need_unknown(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                             const struct weir_record *park)
{
    struct weir_balance gain = gain_since(
        weir_declared_balance(facts, park->rank, park->park.ledger, park->park.length), park);
    const struct weir_record *sign = sign_of_greater_need(facts, park, gain);
    if (!sign)
        return false;
    struct weir_phrase unit = weir_declared_unit(facts, park->park.ledger);
    weir_say(verdict,
             " Rank %u now has %" PRId64
             " of %s, which may be too few, or may have gone unnoticed. To tell which, wake the "
             "waiter and park it again whenever too few come back.",
             park->rank, gain.value, weir_count_of(gain.issued, unit.text).text);
    weir_cite(verdict, park->rank, gain.changed, "It has had %s since here.",
              weir_count_of(gain.value, unit.text).text);
    if (sign == park)
        weir_cite(verdict, park->rank, weir_mark_of(park), "It parked here with %s in hand.",
                  weir_count_of(weir_verbs_parked_at(facts, park)->credit.value, unit.text).text);
    else
        weir_cite(verdict, park->rank, weir_mark_of(sign), "It took %s at once here.",
                  weir_count_of(-MAX(sign->credit.delta, -INT64_MAX), unit.text).text);
    return true;
}

/* A program may use fewer slots than its QP has, but it has shown that it will use this many. Gives
 * the QP of a waiter that stopped short of that, with no completion due. */
static const struct weir_queue_facts *qp_with_slots_to_spare(const struct weir_verbs_facts *facts,
                                                             const struct weir_record *park)
{
    const struct weir_queue_facts *qp = weir_declared_qp(facts, park->rank, park->park.id);
    if (!qp || park->park.lacks != WEIR_LACKS_BALANCE ||
        park->park.ledger != WEIR_LEDGER_SEND_SLOTS || weir_qp_awaits_completion(qp) ||
        qp->sent.seq > park->seq || weir_qp_unretired(qp) <= 0)
        return NULL;
    int64_t free_slots = (int64_t)qp->about->queue.size - weir_qp_unretired(qp);
    return free_slots > qp->fullest.post_send.balance ? qp : NULL;
}

static bool say_slots_to_spare(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                               const struct weir_record *park)
{
    const struct weir_queue_facts *qp = qp_with_slots_to_spare(facts, park);
    if (!qp)
        return false;
    weir_say(verdict,
             " But posts hold only %d of its %u slots. Either the program's own count of them is "
             "wrong, or it needs several at once and its last post should have been signalled.",
             weir_qp_unretired(qp), qp->about->queue.size);
    weir_cite(verdict, qp->rank, weir_mark_of(&qp->fullest), "It had %" PRId64 " in use here.",
              (int64_t)qp->about->queue.size - qp->fullest.post_send.balance);
    return true;
}

/* What is lacking comes back only with a completion. */
static void explain_slots(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                          const struct weir_queue_facts *qp)
{
    verdict->cause = weir_qp_awaits_completion(qp) ? WEIR_CAUSE_NO_PROGRESS
                     : weir_qp_unretired(qp) > 0   ? WEIR_CAUSE_UNSIGNALLED
                                                   : WEIR_CAUSE_NEVER_RETRIED;
    weir_blame_queue(verdict, qp);
    if (verdict->cause == WEIR_CAUSE_UNSIGNALLED)
        weir_cite_unsignalled_posts(verdict, qp);
    else if (verdict->cause == WEIR_CAUSE_NEVER_RETRIED)
        weir_cite(verdict, qp->rank, weir_mark_of(&qp->sent),
                  "Its send queue has been empty since here.");
    else if (qp->send_cq->sends_due)
        weir_cite(
            verdict, qp->rank, weir_mark_of(&qp->signalled),
            "This post's completion would free one, but rank %u %s and has not taken it from %s.",
            qp->rank, weir_doing_phrase(facts, qp->process).text,
            weir_queue_name(qp->send_cq).text);
    else
        verdict->cause = WEIR_CAUSE_NONE;
}

static void explain_credits(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                            const struct weir_record *park, const struct weir_trip *trip)
{
    const struct weir_queue_facts *receiver = trip->receiver;
    const struct weir_circuit *circuit = &trip->circuit;
    struct weir_excuse_given excuse = {weir_verbs_latest(facts, receiver->rank, WEIR_KIND_WITHHOLD,
                                                         park->park.ledger, weir_qp_id(receiver))};
    struct weir_phrase lacked;
    if (excuse.record && excuse.record->seq < receiver->post.seq &&
        excuse.record->withhold.why != WEIR_EXCUSE_BELOW_WINDOW &&
        circuit->owed.changed.seq > excuse.record->seq)
        excuse.record = NULL; /* That was about a grant that has since been sent. */
    if (excuse.record) {
        const struct weir_withhold_record *said = &excuse.record->withhold;
        lacked = weir_declared_unit(facts, said->ledger);
        excuse.unit = lacked.text;
        excuse.lacked = gain_since(weir_declared_balance(facts, receiver->rank, said->ledger,
                                                         said->ledger == WEIR_LEDGER_SEND_SLOTS
                                                             ? weir_qp_id(receiver)
                                                             : said->account),
                                   excuse.record);
    }
    weir_cite_circuit(verdict, circuit);
    if (circuit->in_flight || weir_explain_lost_in_transit(verdict, trip))
        return;
    if (!circuit->held.value && !circuit->owed.value) {
        weir_say(verdict, " All %" PRId64 " that were issued are at the sender.",
                 circuit->balance.issued);
        return;
    }
    if (weir_explain_forgotten_release(verdict, trip))
        return;
    verdict->cause = weir_explain_circuit(verdict, circuit, &excuse);
    weir_blame_queue(verdict, receiver);
    if (verdict->cause == WEIR_CAUSE_UNSIGNALLED)
        explain_slots(facts, verdict, receiver);
    if (verdict->cause == WEIR_CAUSE_CREDIT_WITHHELD && excuse.record &&
        excuse.record->withhold.why >= WEIR_FIRST_DECLARED)
        weir_cite(verdict, receiver->rank, weir_mark_of(excuse.record),
                  "The reason that it gave is \"%s\".",
                  weir_dictionary_word(&facts->dictionary->excuses, excuse.record->withhold.why));
}

/* A ledger within one process. Only its posts and its other waiters are there to give any back. */
static void explain_pool(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                         const struct weir_record *park, const struct weir_balance *pool,
                         const char *unit)
{
    const struct weir_queue_facts *own = weir_declared_qp(facts, park->rank, park->park.length);
    int64_t out = pool->issued - pool->value;
    WEIR_EACH (struct weir_queue_facts, qp, facts->qps)
        if (qp->rank == park->rank && (!own || qp == own) && weir_queue_matters(facts, qp) &&
            weir_qp_unretired(qp) > 0)
            explain_slots(facts, verdict, qp);
    if (verdict->ranks->len || out <= 0)
        return;
    verdict->cause = WEIR_CAUSE_CREDIT_LEAKED;
    WEIR_EACH (struct weir_record, other, facts->parked) {
        if (other->rank == park->rank &&
            (other->park.lacks != WEIR_LACKS_BALANCE || other->park.ledger != park->park.ledger)) {
            verdict->cause = WEIR_CAUSE_BUFFER_HELD;
            weir_cite(verdict, other->rank, weir_mark_of(other), "%s, and may be holding them.",
                      weir_declared_park_phrase(facts, other).text);
        }
    }
    weir_cite(verdict, park->rank, pool->changed,
              "Of %s issued, %" PRId64
              " %s free, and no unfinished post can hold the rest. The last move was here.",
              weir_count_of(pool->issued, unit).text, pool->value,
              weir_plural(pool->value, "is", "are"));
}

static void explain_connection(struct weir_verdict *verdict, const struct weir_record *park,
                               const struct weir_queue_facts *qp)
{
    bool missed = qp && weir_qp_is_sound(qp) && weir_qp_state(qp) == WEIR_VERBS_QP_RTS &&
                  qp->state.seq > park->seq;
    verdict->cause = missed ? WEIR_CAUSE_NEVER_RETRIED : WEIR_CAUSE_NOT_CONNECTED;
    if (qp)
        weir_cite(verdict, qp->rank, weir_mark_of(&qp->state), "The QP has been in %s since here.",
                  weir_qp_state_name(qp));
}

static void explain_park(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                         const struct weir_record *park)
{
    const struct weir_park_record *reason = &park->park;
    const struct weir_queue_facts *qp = weir_declared_qp(facts, park->rank, reason->id);
    bool for_balance = reason->lacks == WEIR_LACKS_BALANCE,
         for_slots = for_balance && reason->ledger == WEIR_LEDGER_SEND_SLOTS;
    struct weir_balance balance = weir_declared_balance(facts, park->rank, reason->ledger,
                                                        for_slots ? reason->id : reason->length),
                        gain = gain_since(balance, park);
    struct weir_phrase unit = weir_declared_unit(facts, reason->ledger);
    struct weir_trip trip;
    if (sign_of_greater_need(facts, park, gain) || qp_with_slots_to_spare(facts, park))
        return;
    if (weir_explain_park(verdict, park, weir_declared_park_phrase(facts, park).text,
                          for_balance ? &gain : NULL, unit.text)) {
        verdict->cause = WEIR_CAUSE_NEVER_RETRIED;
    } else if (reason->lacks == WEIR_LACKS_CONNECTION) {
        explain_connection(verdict, park, qp);
    } else if (for_slots && qp) {
        explain_slots(facts, verdict, qp);
    } else if (for_balance && !for_slots && !balance.issued && !balance.changed.seq) {
        verdict->cause = WEIR_CAUSE_CREDIT_LEAKED;
        weir_say(verdict, " None was ever issued.");
    } else if (for_balance &&
               facts->dictionary->ledgers[reason->ledger].role == WEIR_LEDGER_IS_LOCAL) {
        explain_pool(facts, verdict, park, &balance, unit.text);
    } else if (for_balance &&
               weir_trace_trip(facts, weir_declared_qp(facts, park->rank, reason->length),
                               reason->ledger, &trip)) {
        explain_credits(facts, verdict, park, &trip);
    }
    weir_blame(verdict, park->rank);
    weir_blame_queue(verdict, qp);
    weir_blame_queue(verdict, qp ? qp->remote : NULL);
}

/* One stuck waiter starves others. The lower, the nearer to the root. */
static size_t remoteness(enum weir_cause cause)
{
    static const enum weir_cause order[] = {
        WEIR_CAUSE_NEVER_RETRIED,   WEIR_CAUSE_UNSIGNALLED,   WEIR_CAUSE_NO_PROGRESS,
        WEIR_CAUSE_CREDIT_LEAKED,   WEIR_CAUSE_NOT_CONNECTED, WEIR_CAUSE_GRANT_BLOCKED,
        WEIR_CAUSE_CREDIT_WITHHELD, WEIR_CAUSE_BUFFER_HELD,
    };
    size_t place = 0;
    while (place < WEIR_LEN(order) && order[place] != cause)
        place++;
    return place;
}

static bool still_waits(const struct weir_verbs_facts *facts, const struct weir_record *park)
{
    const struct weir_queue_facts *qp = weir_declared_qp(facts, park->rank, park->park.id);
    if (facts->processes[park->rank].fate == WEIR_FATE_FINISHED)
        return false;
    return qp ? weir_queue_has_suffered(facts, qp, park->t) : facts->still;
}

bool weir_find_declared_blockage(const struct weir_verbs_facts *facts, struct weir_verdict *verdict)
{
    const struct weir_record *root = NULL;
    size_t least = remoteness(WEIR_CAUSE_NONE);
    WEIR_EACH (struct weir_record, park, facts->parked) {
        if (!still_waits(facts, park))
            continue;
        struct weir_verdict *trial = weir_verdict_new(WEIR_VERDICT_UNKNOWN, WEIR_CAUSE_NONE);
        explain_park(facts, trial, park);
        if (remoteness(trial->cause) < least) {
            least = remoteness(trial->cause);
            root = park;
        }
        weir_verdict_free(trial);
    }
    if (root)
        explain_park(facts, verdict, root);
    return root;
}

/* Nothing that the doctor understands is in their way. If all wait for messages, that is the
 * program's doing; otherwise it can only pass on their words. */
bool weir_find_declared_wait(const struct weir_verbs_facts *facts, struct weir_verdict *verdict)
{
    bool only_messages = true, hinted = false;
    WEIR_EACH (struct weir_record, park, facts->parked) {
        if (!still_waits(facts, park))
            continue;
        if (!verdict->ranks->len)
            weir_say(verdict, "%s.", weir_declared_park_phrase(facts, park).text);
        hinted = hinted || say_need_unknown(facts, verdict, park) ||
                 say_slots_to_spare(facts, verdict, park) ||
                 weir_say_undeclared(facts, verdict, park);
        only_messages &= park->park.lacks == WEIR_LACKS_MESSAGE;
        weir_blame(verdict, park->rank);
        weir_blame_queue(verdict, weir_declared_qp(facts, park->rank, park->park.id));
        weir_cite(verdict, park->rank, weir_mark_of(park), "%s.",
                  weir_declared_park_phrase(facts, park).text);
    }
    if (!verdict->ranks->len)
        return false;
    verdict->cause = only_messages ? WEIR_CAUSE_APPLICATION_WAIT : WEIR_CAUSE_NONE;
    if (hinted)
        return true;
    weir_say(verdict, only_messages
                          ? " Nobody is sending one. The transport is idle, and every ledger sums."
                          : " The trace does not show what would bring that.");
    return true;
}
