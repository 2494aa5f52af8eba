/* A declared ledger that does not sum: within one process, or between the two ends' totals. */
#include "doctor/verbs/declared.h"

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
    const struct weir_queue_facts *qp = weir_declared_qp(facts, record->rank, record->imbalance.id);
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
            park->park.length == (sender ? weir_qp_id(sender) : record->imbalance.id)) {
            weir_say(verdict, " %s.", weir_declared_park_phrase(facts, park).text);
            break;
        }
    }
    struct weir_trip trip;
    if (facts->still && weir_trace_trip(facts, sender, record->imbalance.ledger, &trip) &&
        !trip.circuit.in_flight)
        weir_cite_circuit(verdict, &trip.circuit);
    cite_origin(facts, verdict, unit.text);
    return true;
}

/* No move was wrong by itself, but the two ends' totals disagree, and no message is left to mend
 * it.
 */
bool weir_explain_lost_in_transit(struct weir_verdict *verdict, const struct weir_trip *trip)
{
    const struct weir_flow_record *here = &trip->sending.flow, *there = &trip->receiving.flow;
    int64_t out = weir_totals_gap(here->spent, there->arrived),
            back = weir_totals_gap(there->granted, here->returned);
    if (trip->circuit.in_flight || (out <= 0 && back <= 0))
        return false;
    bool never_posted =
        out > 0 && weir_totals_gap(here->spent, trip->sender->post.post_send.index) > 0;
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
bool weir_explain_forgotten_release(struct weir_verdict *verdict, const struct weir_trip *trip)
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
