/* A receive may wait for a message that did come. Its sender has long finished with it, so only the
 * arrival's record is left to say so. */
#include "doctor/causes.h"
#include "transport/endpoint_machine.h"

struct arrival {
    struct weir_record record;
    uint32_t number;
    uint64_t length, match_bits;
};

static void forget_arrivals(GQueue *arrivals, const struct weir_record *record,
                            const uint32_t *number)
{
    for (GList *link = arrivals->head, *next; link; link = next) {
        const struct arrival *arrival = link->data;
        next = link->next;
        if (weir_is_about(&arrival->record, record->rank, record->peer) &&
            (!number || arrival->number == *number)) {
            g_free(link->data);
            g_queue_delete_link(arrivals, link);
        }
    }
}

static void settle_arrival(GQueue *arrivals, const struct weir_record *record, uint64_t length,
                           uint64_t match_bits)
{
    for (GList *link = arrivals->head; link; link = link->next) {
        const struct arrival *arrival = link->data;
        if (weir_is_about(&arrival->record, record->rank, record->peer) &&
            arrival->length == length && arrival->match_bits == match_bits) {
            g_free(link->data);
            g_queue_delete_link(arrivals, link);
            return;
        }
    }
}

/* An eager message is matched, or kept, or refused and sent again, or lost with its connection. */
static void note_eager(const struct weir_moment *moment, void *arrivals)
{
    const struct weir_record *record = &moment->record;
    struct weir_envelope envelope;
    if (record->kind == WEIR_KIND_ARRIVE && record->peer >= 0 &&
        record->wire.type == WEIR_MESSAGE_EAGER && weir_envelope_recorded(&envelope, moment)) {
        struct arrival *arrival = g_new(struct arrival, 1);
        *arrival = (struct arrival){*record, envelope.number, record->wire.length - record->extra,
                                    envelope.match_bits};
        forget_arrivals(arrivals, record, &envelope.number);
        g_queue_push_tail(arrivals, arrival);
    } else if (record->kind == WEIR_KIND_EVENT && record->event.type == WEIR_EVENT_PUT) {
        settle_arrival(arrivals, record, record->event.requested, record->event.match_bits);
    } else if (record->kind == WEIR_KIND_PARK && record->park.waiter == WEIR_WAITER_UNEXPECTED) {
        settle_arrival(arrivals, record, record->park.length, record->park.match_bits);
    } else if (record->kind == WEIR_KIND_STATE && record->state.machine == WEIR_MACHINE_ENDPOINT &&
               record->state.to == WEIR_FAILED) {
        forget_arrivals(arrivals, record, NULL);
    }
}

bool weir_find_lost_arrival(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    GQueue arrivals = G_QUEUE_INIT;
    const struct arrival *first = NULL;
    if (weir_all_have_polled(facts))
        weir_facts_recall(facts, note_eager, &arrivals);
    for (const GList *link = arrivals.head; link && !first; link = link->next) {
        const struct weir_record *record = &((const struct arrival *)link->data)->record;
        if (weir_rank_is_accountable(facts, record->rank) &&
            !weir_rank_is_gone(facts, (uint32_t)record->peer) &&
            !weir_is_refusing(facts, record->rank, record->peer))
            first = link->data;
    }
    bool found = first != NULL;
    if (found) {
        const struct weir_record *record = &first->record;
        struct weir_record as_kept = *record;
        as_kept.park = (struct weir_park_record){WEIR_WAITER_UNEXPECTED, .length = first->length,
                                                 .match_bits = first->match_bits};
        weir_conclude(verdict, WEIR_CAUSE_CORRUPTION, record->rank, record);
        weir_say(verdict,
                 "Rank %u's transport lost a %s: it neither matched it, kept it nor refused it.",
                 record->rank, weir_operation_phrase(&as_kept).text);
        weir_cite(verdict, record->rank, weir_mark_of(record), "It arrived here.");
    }
    g_queue_clear_full(&arrivals, g_free);
    return found;
}
