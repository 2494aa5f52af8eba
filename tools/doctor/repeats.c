/* A rank that rejects a message blames its sender. The two ends' records show whether the sender
 * really sent it. */
#include "doctor/causes.h"

struct search {
    const struct weir_record *failure;
    struct weir_record rejected, earlier, post;
    uint32_t posts;
};

static void find_last_arrival(const struct weir_moment *moment, void *user)
{
    struct search *search = user;
    const struct weir_record *record = &moment->record, *failure = search->failure;
    if (record->rank != failure->rank || record->seq > failure->seq)
        return;
    if (record->kind == WEIR_KIND_PROGRESS)
        search->rejected.seq = 0;
    else if (record->kind == WEIR_KIND_ARRIVE && record->peer == failure->peer)
        search->rejected = *record;
}

static void find_its_twins(const struct weir_moment *moment, void *user)
{
    struct search *search = user;
    const struct weir_record *record = &moment->record, *rejected = &search->rejected;
    bool posted =
        record->kind == WEIR_KIND_POST && weir_is_about(record, rejected->peer, rejected->rank);
    bool arrived =
        record->kind == WEIR_KIND_ARRIVE && weir_is_about(record, rejected->rank, rejected->peer);
    if (!(posted || arrived) || record->wire.status != WEIR_OK ||
        record->wire.path != rejected->wire.path || record->wire.lane != rejected->wire.lane ||
        record->wire.epoch != rejected->wire.epoch || record->wire.number != rejected->wire.number)
        return;
    if (posted) {
        search->post = *record;
        search->posts++;
    } else if (record->seq < rejected->seq) {
        search->earlier = *record;
    }
}

bool weir_explain_repeat(const struct weir_facts *facts, struct weir_verdict *verdict,
                         const struct weir_record *failure)
{
    struct search search = {failure};
    if (!facts->ranks[failure->peer].file.complete)
        return false;
    weir_facts_recall(facts, find_last_arrival, &search);
    if (search.rejected.seq)
        weir_facts_recall(facts, find_its_twins, &search);
    if (search.posts != 1 || !search.earlier.seq)
        return false;
    const struct weir_wire_record *wire = &search.rejected.wire;
    verdict->kind = WEIR_VERDICT_VIOLATION;
    weir_conclude(verdict, WEIR_CAUSE_CORRUPTION, failure->rank, failure);
    weir_say(verdict,
             "Rank %u took message %u on the %s lane from its %s twice, and rank %d posted it only "
             "once.",
             failure->rank, wire->number, weir_lane_name(wire->lane),
             wire->path == WEIR_PATH_RING ? "ring" : "receive queue", failure->peer);
    weir_cite(verdict, failure->rank, weir_mark_of(&search.rejected), "It was taken again here.");
    weir_cite(verdict, failure->rank, weir_mark_of(&search.earlier), "It had been taken here.");
    weir_cite(verdict, search.post.rank, weir_mark_of(&search.post), "This is its one post.");
    return true;
}
