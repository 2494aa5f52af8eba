/* A program's own ledgers and waiters. A parked waiter says what it lacks, that thing is somewhere,
 * and the cause is whatever keeps it there: the reasoning of blocked.c, through credits.h. */
#include "doctor/verbs/causes.h"

struct weir_phrase weir_declared_unit(const struct weir_verbs_facts *facts, unsigned ledger)
{
    const struct weir_dictionary_ledger *row = &facts->dictionary->ledgers[(uint8_t)ledger];
    if (ledger < WEIR_FIRST_DECLARED || !row->name)
        return weir_phrase("%s", weir_unit_of(ledger));
    bool local = row->role == WEIR_LEDGER_IS_LOCAL;
    const char *name =
        local ? row->name : weir_dictionary_ledger_name(facts->dictionary, row->balance);
    if (g_str_has_suffix(name, "s") && !g_str_has_suffix(name, "ss") &&
        !g_str_has_suffix(name, "ies") && name[1])
        return weir_phrase("%.*s", (int)strlen(name) - 1, name);
    return strcmp(name, "credit") ? weir_phrase("%s %s", name, local ? "unit" : "credit")
                                  : weir_phrase("credit");
}

struct weir_phrase weir_declared_lack(const struct weir_verbs_facts *facts,
                                      const struct weir_record *park)
{
    if (park->park.lacks == WEIR_LACKS_BALANCE)
        return weir_one_of(weir_declared_unit(facts, park->park.ledger).text);
    const char *word = weir_dictionary_word(&facts->dictionary->lacks, park->park.lacks);
    return park->park.lacks >= WEIR_FIRST_DECLARED ? weir_phrase("\"%s\"", word)
                                                   : weir_one_of(word);
}

static const struct weir_queue_facts *qp_of(const struct weir_verbs_facts *facts, uint32_t rank,
                                            uint64_t id)
{
    const struct weir_queue_facts *queue = weir_verbs_queue(facts, rank, (uint32_t)id);
    return queue && queue->receiver ? queue : NULL;
}

static uint32_t id_of(const struct weir_queue_facts *qp)
{
    return qp->about->queue.id;
}

static struct weir_balance balance_of(const struct weir_verbs_facts *facts, uint32_t rank,
                                      unsigned ledger, uint64_t id)
{
    const struct weir_queue_facts *qp = qp_of(facts, rank, id);
    if (ledger == WEIR_LEDGER_SEND_SLOTS && qp) {
        /* The program may keep to fewer slots than it was given, so only a completion counts. */
        int64_t size = qp->about->queue.size;
        return (struct weir_balance){qp->sent.seq > qp->post.seq ? size - weir_qp_unretired(qp) : 0,
                                     size, weir_mark_of(&qp->sent)};
    }
    const struct weir_record *move = weir_verbs_latest(facts, rank, WEIR_KIND_CREDIT, ledger, id);
    return move ? (struct weir_balance){move->credit.value, move->credit.issued, weir_mark_of(move)}
                : (struct weir_balance){0};
}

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
    struct weir_balance gain =
        gain_since(balance_of(facts, park->rank, park->park.ledger, park->park.length), park);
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

/* Declared credits on one connection, with each end's totals. */
struct trip {
    const struct weir_queue_facts *sender, *receiver;
    struct weir_phrase unit;
    struct weir_circuit circuit;
    struct weir_record sending, receiving; /* Flows. */
};

static struct weir_record flow_of(const struct weir_verbs_facts *facts,
                                  const struct weir_queue_facts *qp, unsigned ledger)
{
    const struct weir_record *flow =
        weir_verbs_latest(facts, qp->rank, WEIR_KIND_FLOW, ledger, id_of(qp));
    return flow ? *flow : (struct weir_record){0};
}

static int64_t gap(int64_t sent, int64_t came)
{
    return (int32_t)((uint32_t)sent - (uint32_t)came);
}

/* False if the far end is not in the trace, or has not declared them. */
static bool trace_trip(const struct weir_verbs_facts *facts, const struct weir_queue_facts *sender,
                       unsigned ledger, struct trip *trip)
{
    const struct weir_dictionary_ledger *row = &facts->dictionary->ledgers[(uint8_t)ledger];
    const struct weir_queue_facts *receiver = sender ? sender->remote : NULL;
    if (!receiver || row->role == WEIR_LEDGER_IS_LOCAL ||
        !weir_trace_declares(facts->trace, receiver->rank, row->balance))
        return false;
    *trip = (struct trip){sender, receiver, weir_declared_unit(facts, ledger),
                          .sending = flow_of(facts, sender, row->balance),
                          .receiving = flow_of(facts, receiver, row->balance)};
    const struct weir_flow_record *here = &trip->sending.flow, *there = &trip->receiving.flow;
    trip->circuit = (struct weir_circuit){
        trip->unit.text,
        sender->rank,
        receiver->rank,
        balance_of(facts, sender->rank, row->balance, id_of(sender)),
        balance_of(facts, receiver->rank, row->held, id_of(receiver)),
        balance_of(facts, receiver->rank, row->owed, id_of(receiver)),
        /* A credit travels only with a message. */
        (weir_qp_unreceived(receiver) > 0 ? gap(here->spent, there->arrived) : 0) +
            (weir_qp_unreceived(sender) > 0 ? gap(there->granted, here->returned) : 0),
        weir_process_is_absent(facts, receiver->process),
    };
    return true;
}

static struct weir_phrase park_phrase(const struct weir_verbs_facts *facts,
                                      const struct weir_record *park)
{
    const struct weir_queue_facts *qp = qp_of(facts, park->rank, park->park.id);
    bool for_message = park->park.lacks == WEIR_LACKS_MESSAGE;
    struct weir_phrase peer =
        qp && qp->remote ? weir_phrase(" %s rank %u", for_message ? "from" : "to", qp->remote->rank)
                         : (struct weir_phrase){""};
    return weir_phrase(
        "Rank %u has %s%s waiting for %s%s in its %s%s%s", park->rank,
        weir_count_of(park->park.count, qp && !for_message ? "send" : "operation").text,
        for_message ? "" : peer.text, weir_declared_lack(facts, park).text,
        for_message ? peer.text : "",
        weir_dictionary_word(&facts->dictionary->waiters, park->park.waiter), qp ? " on " : "",
        qp ? weir_queue_name(qp).text : "");
}

/* Leaks. */

/* The record that an imbalance points back to, which even a flight trace keeps. */
static struct weir_mark origin_of(const struct weir_verbs_facts *facts,
                                  const struct weir_record *imbalance)
{
    struct weir_mark mark = weir_mark_of(imbalance);
    struct weir_cursor *cursor = weir_cursor_new(facts->trace);
    const struct weir_moment *moment = NULL;
    while ((moment = weir_cursor_next(cursor)) && (moment->record.rank != imbalance->rank ||
                                                   moment->record.seq < imbalance->imbalance.since))
        continue;
    if (moment && moment->record.seq == imbalance->imbalance.since)
        mark = weir_mark_of(&moment->record);
    weir_cursor_free(cursor);
    return mark;
}

static void cite_origin(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                        const char *unit)
{
    const struct weir_record *record = &facts->imbalance;
    struct weir_mark origin = origin_of(facts, record);
    int64_t missing = (int32_t)record->imbalance.missing;
    if (record->imbalance.check == WEIR_CHECK_FAILED_POST)
        weir_cite_failed_post(verdict, record->rank, origin, "a send", missing, unit);
    else if (record->imbalance.check == WEIR_CHECK_NO_POST)
        weir_cite(verdict, record->rank, origin,
                  "The loss is here: %s %s taken for a message that was never posted.",
                  weir_count_of(missing, unit).text, weir_plural(missing, "was", "were"));
    else
        weir_cite(verdict, record->rank, origin, "The sum broke here: %s%s.",
                  weir_words_meaning(&weir_check_words, record->imbalance.check),
                  record->imbalance.check == WEIR_CHECK_COUNT ? ", unless one was not marked" : "");
}

static void say_loss(struct weir_verdict *verdict, uint32_t rank, const struct weir_queue_facts *qp,
                     int64_t missing, const char *unit)
{
    weir_say_loss(verdict, rank, missing, unit,
                  qp ? weir_phrase("on its %s", weir_way_name(qp).text).text : "");
    weir_blame_queue(verdict, qp);
    weir_blame_queue(verdict, qp ? qp->remote : NULL);
}

bool weir_find_declared_leak(const struct weir_verbs_facts *facts, struct weir_verdict *verdict)
{
    const struct weir_record *record = &facts->imbalance;
    const struct weir_dictionary_ledger *row =
        &facts->dictionary->ledgers[record->imbalance.ledger];
    const struct weir_queue_facts *qp = qp_of(facts, record->rank, record->imbalance.id);
    /* A post that was refused, and ended the program, leaks nothing that anyone will miss. */
    bool fatal = record->imbalance.check == WEIR_CHECK_FAILED_POST &&
                 facts->processes[record->rank].fate == WEIR_FATE_FAILED && qp &&
                 qp->post.seq < record->imbalance.since;
    if (!record->seq || fatal)
        return false;
    struct weir_phrase unit = weir_declared_unit(facts, record->imbalance.ledger);
    say_loss(verdict, record->rank, qp, record->imbalance.missing, unit.text);
    bool at_receiver = row->role == WEIR_LEDGER_IS_HELD || row->role == WEIR_LEDGER_IS_OWED;
    const struct weir_queue_facts *sender = qp && at_receiver ? qp->remote : qp;
    WEIR_EACH (struct weir_record, park, facts->parked) {
        if (park->rank == (sender ? sender->rank : record->rank) &&
            park->park.lacks == WEIR_LACKS_BALANCE &&
            park->park.length == (sender ? id_of(sender) : record->imbalance.id)) {
            weir_say(verdict, " %s.", park_phrase(facts, park).text);
            break;
        }
    }
    struct trip trip;
    if (facts->still && trace_trip(facts, sender, record->imbalance.ledger, &trip) &&
        !trip.circuit.in_flight)
        weir_cite_circuit(verdict, &trip.circuit);
    cite_origin(facts, verdict, unit.text);
    return true;
}

/* No move was wrong by itself, but the two ends' totals disagree, and no message is left to mend
 * it.
 */
static bool explain_lost_in_transit(struct weir_verdict *verdict, const struct trip *trip)
{
    const struct weir_flow_record *here = &trip->sending.flow, *there = &trip->receiving.flow;
    int64_t out = gap(here->spent, there->arrived), back = gap(there->granted, here->returned);
    if (trip->circuit.in_flight || (out <= 0 && back <= 0))
        return false;
    bool never_posted = out > 0 && gap(here->spent, trip->sender->post.post_send.index) > 0;
    verdict->cause = WEIR_CAUSE_CREDIT_LEAKED;
    weir_blame_queue(verdict, out > 0 && !never_posted ? trip->receiver : trip->sender);
    if (out > 0)
        weir_cite(verdict, trip->sender->rank, weir_mark_of(&trip->sending),
                  "Rank %u has spent %s in %s, all delivered, but rank %u has counted %" PRId64 ".",
                  trip->sender->rank, weir_count_of(here->spent, trip->unit.text).text,
                  weir_count_of(trip->sender->post.post_send.index, "post").text,
                  trip->receiver->rank, there->arrived);
    else
        weir_cite(
            verdict, trip->receiver->rank, weir_mark_of(&trip->receiving),
            "Rank %u has granted %s, but rank %u has had all its messages and has counted %" PRId64
            ".",
            trip->receiver->rank, weir_count_of(there->granted, trip->unit.text).text,
            trip->sender->rank, here->returned);
    return true;
}

/* The books say that buffers are held, and the queue says that they are all back. */
static bool explain_forgotten_release(struct weir_verdict *verdict, const struct trip *trip)
{
    const struct weir_queue_facts *queue = trip->receiver->receiver;
    const struct weir_balance *held = &trip->circuit.held;
    int64_t all = queue->most_receives ? queue->most_receives : queue->about->queue.receive_size;
    bool topped_up =
        queue->room.credit.value >= all && queue->receive_post.post_receive.index > all;
    if (held->value <= 0 || !topped_up)
        return false;
    verdict->cause = WEIR_CAUSE_CREDIT_LEAKED;
    weir_blame_queue(verdict, trip->receiver);
    weir_cite(verdict, queue->rank, held->changed,
              "Rank %u has reposted all its receive buffers, but never counted %s as owed.",
              queue->rank, weir_count_of(held->value, trip->unit.text).text);
    return true;
}

/* Blockages. */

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
                            const struct weir_record *park, const struct trip *trip)
{
    const struct weir_queue_facts *receiver = trip->receiver;
    const struct weir_circuit *circuit = &trip->circuit;
    struct weir_excuse_given excuse = {weir_verbs_latest(facts, receiver->rank, WEIR_KIND_WITHHOLD,
                                                         park->park.ledger, id_of(receiver))};
    struct weir_phrase lacked = {""};
    if (excuse.record && excuse.record->seq < receiver->post.seq &&
        excuse.record->withhold.why != WEIR_EXCUSE_BELOW_WINDOW &&
        circuit->owed.changed.seq > excuse.record->seq)
        excuse.record = NULL; /* That was about a grant that has since been sent. */
    if (excuse.record) {
        const struct weir_withhold_record *said = &excuse.record->withhold;
        lacked = weir_declared_unit(facts, said->ledger);
        excuse.unit = lacked.text;
        excuse.lacked = gain_since(
            balance_of(facts, receiver->rank, said->ledger,
                       said->ledger == WEIR_LEDGER_SEND_SLOTS ? id_of(receiver) : said->account),
            excuse.record);
    }
    weir_cite_circuit(verdict, circuit);
    if (circuit->in_flight || explain_lost_in_transit(verdict, trip))
        return;
    if (!circuit->held.value && !circuit->owed.value) {
        weir_say(verdict, " All %" PRId64 " that were issued are at the sender.",
                 circuit->balance.issued);
        return;
    }
    if (explain_forgotten_release(verdict, trip))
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
    const struct weir_queue_facts *own = qp_of(facts, park->rank, park->park.length);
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
                      park_phrase(facts, other).text);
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
    const struct weir_queue_facts *qp = qp_of(facts, park->rank, reason->id);
    bool for_balance = reason->lacks == WEIR_LACKS_BALANCE,
         for_slots = for_balance && reason->ledger == WEIR_LEDGER_SEND_SLOTS;
    struct weir_balance balance = balance_of(facts, park->rank, reason->ledger,
                                             for_slots ? reason->id : reason->length),
                        gain = gain_since(balance, park);
    struct weir_phrase unit = weir_declared_unit(facts, reason->ledger);
    struct trip trip;
    if (sign_of_greater_need(facts, park, gain))
        return;
    if (weir_explain_park(verdict, park, park_phrase(facts, park).text, for_balance ? &gain : NULL,
                          unit.text)) {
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
               trace_trip(facts, qp_of(facts, park->rank, reason->length), reason->ledger, &trip)) {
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
    const struct weir_queue_facts *qp = qp_of(facts, park->rank, park->park.id);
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
            weir_say(verdict, "%s.", park_phrase(facts, park).text);
        hinted = hinted || say_need_unknown(facts, verdict, park) ||
                 weir_say_undeclared(facts, verdict, park);
        only_messages &= park->park.lacks == WEIR_LACKS_MESSAGE;
        weir_blame(verdict, park->rank);
        weir_blame_queue(verdict, qp_of(facts, park->rank, park->park.id));
        weir_cite(verdict, park->rank, weir_mark_of(park), "%s.", park_phrase(facts, park).text);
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

void weir_cite_declared_states(const struct weir_verbs_facts *facts, struct weir_verdict *verdict)
{
    g_autoptr(GPtrArray) steps = weir_latest_list(facts->latest, WEIR_KIND_STATE);
    for (guint i = 0; i < MIN(verdict->ranks->len, 2); i++) {
        WEIR_EACH (struct weir_record, step, steps) {
            const struct weir_dictionary_machine *machine =
                &facts->dictionary->machines[step->state.machine];
            const struct weir_queue_facts *qp = qp_of(facts, step->rank, step->state.id);
            if (step->rank == g_array_index(verdict->ranks, uint32_t, i) && machine->name &&
                (!qp || weir_verdict_names_qp(verdict, qp->rank, qp->about->queue.number)))
                weir_cite(verdict, step->rank, weir_mark_of(step),
                          "Rank %u's %s has been %s since here.", step->rank, machine->name,
                          weir_dictionary_word(&machine->states, step->state.to));
        }
    }
}
