#include "doctor/verbs/declared.h"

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

const struct weir_queue_facts *weir_declared_qp(const struct weir_verbs_facts *facts, uint32_t rank,
                                                uint64_t id)
{
    const struct weir_queue_facts *queue = weir_verbs_queue(facts, rank, (uint32_t)id);
    return queue && queue->receiver ? queue : NULL;
}

struct weir_balance weir_declared_balance(const struct weir_verbs_facts *facts, uint32_t rank,
                                          unsigned ledger, uint64_t id)
{
    const struct weir_queue_facts *qp = weir_declared_qp(facts, rank, id);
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

static struct weir_record flow_of(const struct weir_verbs_facts *facts,
                                  const struct weir_queue_facts *qp, unsigned ledger)
{
    const struct weir_record *flow =
        weir_verbs_latest(facts, qp->rank, WEIR_KIND_FLOW, ledger, weir_qp_id(qp));
    return flow ? *flow : (struct weir_record){0};
}

bool weir_trace_trip(const struct weir_verbs_facts *facts, const struct weir_queue_facts *sender,
                     unsigned ledger, struct weir_trip *trip)
{
    const struct weir_dictionary_ledger *row = &facts->dictionary->ledgers[(uint8_t)ledger];
    const struct weir_queue_facts *receiver = sender ? sender->remote : NULL;
    if (!receiver || row->role == WEIR_LEDGER_IS_LOCAL ||
        !weir_trace_declares(facts->trace, receiver->rank, row->balance))
        return false;
    *trip = (struct weir_trip){sender, receiver, weir_declared_unit(facts, ledger),
                               .sending = flow_of(facts, sender, row->balance),
                               .receiving = flow_of(facts, receiver, row->balance)};
    const struct weir_flow_record *here = &trip->sending.flow, *there = &trip->receiving.flow;
    trip->circuit = (struct weir_circuit){
        trip->unit.text,
        sender->rank,
        receiver->rank,
        weir_declared_balance(facts, sender->rank, row->balance, weir_qp_id(sender)),
        weir_declared_balance(facts, receiver->rank, row->held, weir_qp_id(receiver)),
        weir_declared_balance(facts, receiver->rank, row->owed, weir_qp_id(receiver)),
        /* A credit travels only with a message. */
        (weir_qp_unreceived(receiver) > 0 ? weir_totals_gap(here->spent, there->arrived) : 0) +
            (weir_qp_unreceived(sender) > 0 ? weir_totals_gap(there->granted, here->returned) : 0),
        weir_process_is_absent(facts, receiver->process),
    };
    return true;
}

struct weir_phrase weir_declared_park_phrase(const struct weir_verbs_facts *facts,
                                             const struct weir_record *park)
{
    const struct weir_queue_facts *qp = weir_declared_qp(facts, park->rank, park->park.id);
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

void weir_cite_declared_states(const struct weir_verbs_facts *facts, struct weir_verdict *verdict)
{
    g_autoptr(GPtrArray) steps = weir_latest_list(facts->latest, WEIR_KIND_STATE);
    for (guint i = 0; i < MIN(verdict->ranks->len, 2); i++) {
        WEIR_EACH (struct weir_record, step, steps) {
            const struct weir_dictionary_machine *machine =
                &facts->dictionary->machines[step->state.machine];
            const struct weir_queue_facts *qp = weir_declared_qp(facts, step->rank, step->state.id);
            if (step->rank == g_array_index(verdict->ranks, uint32_t, i) && machine->name &&
                (!qp || weir_verdict_names_qp(verdict, qp->rank, qp->about->queue.number)))
                weir_cite(verdict, step->rank, weir_mark_of(step),
                          "Rank %u's %s has been %s since here.", step->rank, machine->name,
                          weir_dictionary_word(&machine->states, step->state.to));
        }
    }
}
