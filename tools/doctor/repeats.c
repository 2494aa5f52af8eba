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
    if (!weir_rank_is_whole(facts, (uint32_t)failure->peer, 1))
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

/* The numbers that have arrived on one lane, in its latest epoch. */
struct sequence {
    const struct weir_record *failure;
    unsigned lane;
    struct weir_record last;
    uint64_t count, sum;
    uint64_t next[2]; /* One above the last by SEND, and by ring. */
    bool went_back;
};

static void note_number(const struct weir_moment *moment, void *user)
{
    struct sequence *sequence = user;
    const struct weir_record *record = &moment->record, *failure = sequence->failure;
    if (record->kind != WEIR_KIND_ARRIVE || !weir_is_about(record, failure->rank, failure->peer) ||
        record->seq > failure->seq || record->wire.lane != sequence->lane)
        return;
    if (record->wire.epoch != sequence->last.wire.epoch)
        *sequence = (struct sequence){failure, sequence->lane};
    uint64_t *next = &sequence->next[record->wire.path == WEIR_PATH_RING];
    sequence->went_back |= record->wire.number < *next;
    *next = (uint64_t)record->wire.number + 1;
    sequence->count++;
    sequence->sum += record->wire.number;
    sequence->last = *record;
}

static bool is_unbroken(const struct sequence *sequence)
{
    uint64_t count = sequence->count;
    return count && !sequence->went_back && count == MAX(sequence->next[0], sequence->next[1]) &&
           sequence->sum == count * (count - 1) / 2;
}

bool weir_explain_false_gap(const struct weir_facts *facts, struct weir_verdict *verdict,
                            const struct weir_failure *failure)
{
    const struct weir_record *record = &failure->record;
    for (unsigned lane = 0; lane < WEIR_LANES; lane++) {
        struct sequence sequence = {record, lane};
        struct weir_phrase charge = weir_phrase("%s lane is out of sequence", weir_lane_name(lane));
        if (g_str_has_suffix(failure->text, charge.text))
            weir_facts_recall(facts, note_number, &sequence);
        if (!is_unbroken(&sequence))
            continue;
        verdict->kind = WEIR_VERDICT_VIOLATION;
        weir_conclude(verdict, WEIR_CAUSE_CORRUPTION, record->rank, record);
        weir_say(
            verdict,
            "Rank %u rejected a message from rank %d as out of sequence, but all of messages 0 "
            "to %" PRIu64 " on the %s lane had arrived, in order on each path.",
            record->rank, record->peer, sequence.count - 1, weir_lane_name(lane));
        weir_cite(verdict, record->rank, weir_mark_of(&sequence.last),
                  "The last to come was this.");
        return true;
    }
    return false;
}
