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

/* Messages are accepted in the order of their numbers. They need not arrive in it: the two paths
 * overtake each other, and those behind a refused one are dropped and come again. */
static void settle_arrival(GQueue *arrivals, const struct weir_record *record, uint64_t length,
                           uint64_t match_bits)
{
    GList *first = NULL;
    for (GList *link = arrivals->head; link; link = link->next) {
        const struct arrival *arrival = link->data, *best = first ? first->data : NULL;
        if (weir_is_about(&arrival->record, record->rank, record->peer) &&
            arrival->length == length && arrival->match_bits == match_bits &&
            (!best || (int32_t)(arrival->number - best->number) < 0))
            first = link;
    }
    if (!first)
        return;
    g_free(first->data);
    g_queue_delete_link(arrivals, first);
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
        if (weir_rank_is_accountable(facts, record->rank, record->seq) &&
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

/* A rank's last empty poll may lie beyond the facts, if those stop at a failure. */
static bool has_polled_since(const struct weir_facts *facts, uint32_t rank, struct weir_mark mark)
{
    const struct weir_rank_facts *about = &facts->ranks[rank];
    return weir_rank_is_seen(about) && !weir_rank_is_gone(facts, rank) &&
           about->file.polled.seq >= mark.seq &&
           (about->file.polled.seq <= about->last.seq || weir_is_long_ago(facts, mark.t));
}

/* Progress handles each message whose turn has come, and takes its buffer back, before it returns.
 * With nothing in flight, every message's turn has come. */
bool weir_find_unhandled(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    WEIR_EACH (struct weir_side, side, weir_books_sides(facts->books)) {
        const struct weir_side *sender = weir_side_facing(side);
        if (!sender || !weir_side_is_open(side) || !weir_side_is_open(sender) ||
            sender->messages_sent != side->messages_arrived)
            continue;
        for (int currency = 0; currency < WEIR_CURRENCIES; currency++) {
            const struct weir_balance *held = &side->ledgers[weir_currencies[currency].held];
            if (held->value <= 0 || !has_polled_since(facts, side->rank, held->changed))
                continue;
            verdict->cause = WEIR_CAUSE_BUFFER_HELD;
            weir_blame(verdict, side->rank);
            weir_blame(verdict, side->peer);
            weir_say(verdict,
                     "Rank %u's transport took %s from rank %u off the %s lane, and has polled "
                     "since without finishing with %s.",
                     side->rank, weir_count_of(held->value, "message").text, side->peer,
                     weir_lane_name(side->lane), weir_plural(held->value, "it", "them"));
            weir_cite(verdict, side->rank, held->changed, "It has held %s since here.",
                      weir_count_of(held->value, weir_currencies[currency].one).text);
            return true;
        }
    }
    return false;
}
