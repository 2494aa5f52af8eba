/* The transport's parked operations, as the arrows of a wait-for graph. */
#include "doctor/causes.h"

/* From the bottom of the stack up. Of several waits for one peer, the lowest explains the others.
 */
static const enum weir_waiter queues[] = {WEIR_WAITER_LANE, WEIR_WAITER_OUTBOX, WEIR_WAITER_ATOMIC};

static struct weir_phrase thing_awaited(const struct weir_park_record *park)
{
    static const char *const things[] = {
        [WEIR_LACKS_CONNECTION] = "a connection", [WEIR_LACKS_RETRY] = "a retry",
        [WEIR_LACKS_MESSAGE] = "a send",          [WEIR_LACKS_ENTRY] = "a receive",
        [WEIR_LACKS_ANSWER] = "an answer",        [WEIR_LACKS_RESUME] = "room",
    };
    if (park->lacks == WEIR_LACKS_BALANCE)
        return weir_one_of(weir_unit_of(park->ledger));
    return weir_phrase("%s", park->lacks < WEIR_LEN(things) ? things[park->lacks] : "something");
}

static void add_arrow(struct weir_wait_graph *graph, const struct weir_record *park, bool queue)
{
    struct weir_phrase awaits = thing_awaited(&park->park),
                       what = queue ? weir_phrase("%s to rank %d held up",
                                                  weir_count_of(park->park.count, "send").text,
                                                  park->peer)
                                    : weir_operation_phrase(park);
    weir_wait_graph_add(graph, &(struct weir_wait){park->rank, park->peer, what.text, awaits.text,
                                                   weir_mark_of(park), queue});
}

static struct weir_phrase activity_of(const struct weir_rank_facts *rank)
{
    const char *activity = !rank->file.present ? "file missing"
                           : rank->killed
                               ? "killed"
                               : weir_words_name(&weir_activity_words, weir_rank_activity(rank));
    const char *label = rank->program.program.label;
    return !rank->freed && *label ? weir_phrase("%s (%s)", activity, label)
                                  : weir_phrase("%s", activity);
}

void weir_list_waits(const struct weir_facts *facts, struct weir_wait_graph *graph)
{
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++)
        weir_wait_graph_describe(graph, rank, activity_of(&facts->ranks[rank]).text);
    for (size_t i = 0; i < WEIR_LEN(queues); i++)
        WEIR_EACH (struct weir_record, park, facts->parked)
            if (park->park.waiter == queues[i])
                add_arrow(graph, park, true);
    WEIR_EACH (struct weir_record, park, facts->parked)
        if (weir_is_awaited(facts, park))
            add_arrow(graph, park, false);
}
