/* A program that is only half annotated. What it has not said is no fault of its transport, so the
 * doctor names no cause, and says what to add. */
#include "doctor/verbs/causes.h"

enum {
    MOST_CITED = 4
};

bool weir_say_undeclared(const struct weir_verbs_facts *facts, struct weir_verdict *verdict,
                         const struct weir_record *park)
{
    const struct weir_dictionary_ledger *row = &facts->dictionary->ledgers[park->park.ledger];
    if (park->park.lacks != WEIR_LACKS_BALANCE || park->park.ledger < WEIR_FIRST_DECLARED ||
        row->role != WEIR_LEDGER_IS_BALANCE)
        return false;
    const struct weir_queue_facts *qp = weir_verbs_queue(facts, park->rank, park->park.length);
    if (!qp)
        weir_say(verdict,
                 " \"%s\" has no QP of its own, so the far end is not known: declare it once on "
                 "each QP.",
                 row->name);
    else if (qp->remote && !weir_trace_declares(facts->trace, qp->remote->rank, park->park.ledger))
        weir_say(verdict,
                 " Rank %u does not declare \"%s\", so what it holds and owes is not known: both "
                 "ends must, by the same name.",
                 qp->remote->rank, row->name);
    else
        return false;
    return true;
}

/* With no waiter to start from, these are the likeliest to be waited for. */
void weir_cite_empty_ledgers(const struct weir_verbs_facts *facts, struct weir_verdict *verdict)
{
    g_autoptr(GPtrArray) moves = weir_latest_list(facts->latest, WEIR_KIND_CREDIT);
    unsigned cited = 0;
    WEIR_EACH (struct weir_record, move, moves) {
        if (move->credit.value > 0 || move->credit.issued <= 0 || cited++ >= MOST_CITED)
            continue;
        const struct weir_queue_facts *qp = weir_verbs_queue(facts, move->rank, move->credit.id);
        weir_cite(verdict, move->rank, weir_mark_of(move), "Rank %u has had no %s%s%s since here.",
                  move->rank, weir_declared_unit(facts, move->credit.ledger).text,
                  qp ? " on its " : "", qp ? weir_way_name(qp).text : "");
    }
}
