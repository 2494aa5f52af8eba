/* Something is under way and will never end, or has been so for too long. Only this needs a clock.
 */
#include "doctor/causes.h"

static bool blame_sleeper(const struct weir_facts *facts, const struct weir_motion *motion,
                          void *verdict)
{
    /* The rank that must poll for a handshake to go on is the other one. */
    uint32_t rank = motion->what == WEIR_MOTION_HANDSHAKE ? motion->peer : motion->rank;
    const struct weir_rank_facts *about = &facts->ranks[rank];
    bool will_go_on = weir_rank_activity(about) == WEIR_COMPUTING && about->file.alive;
    if (motion->what == WEIR_MOTION_RANK || weir_rank_is_gone(facts, rank) || will_go_on ||
        !weir_is_long_ago(facts, motion->since.t) ||
        !weir_is_long_ago(facts, weir_rank_last_seen(about)))
        return false;
    ((struct weir_verdict *)verdict)->kind = WEIR_VERDICT_STALLED;
    ((struct weir_verdict *)verdict)->cause = WEIR_CAUSE_NO_PROGRESS;
    weir_blame(verdict, rank);
    weir_blame(verdict, rank == motion->peer ? motion->rank : motion->peer);
    weir_say(verdict, "Rank %u has work waiting, and has not called progress for %s.", rank,
             weir_time_text(facts->end - weir_rank_last_seen(about)).text);
    weir_cite_motion(verdict, facts, motion);
    weir_cite(verdict, rank, weir_mark_of(&about->last), "This is rank %u's last record.", rank);
    return true;
}

static struct weir_balance receives_for(const struct weir_facts *facts,
                                        const struct weir_motion *motion, bool *shared)
{
    const struct weir_record *move = weir_facts_ledger(
        facts, motion->rank, WEIR_NO_PEER, WEIR_LEDGER_RECEIVE_BUFFERS, motion->lane, 0);
    *shared = move != NULL;
    if (move)
        return (struct weir_balance){move->credit.value, move->credit.issued, weir_mark_of(move)};
    return weir_books_side(facts->books, motion->rank, motion->peer, motion->lane)
        ->ledgers[WEIR_LEDGER_RECEIVE_BUFFERS];
}

/* An empty queue that its idle owner has not refilled turns a SEND into endless RNR retries. */
static bool blame_dry_queue(const struct weir_facts *facts, const struct weir_motion *motion,
                            void *verdict)
{
    if (motion->what != WEIR_MOTION_MESSAGE || !weir_rank_is_idle(&facts->ranks[motion->rank]))
        return false;
    bool shared = false;
    struct weir_balance posted = receives_for(facts, motion, &shared);
    if (posted.value > 0 || !posted.changed.seq)
        return false;
    ((struct weir_verdict *)verdict)->kind = WEIR_VERDICT_DEADLOCK;
    ((struct weir_verdict *)verdict)->cause = WEIR_CAUSE_RECEIVER_NOT_READY;
    weir_blame(verdict, motion->rank);
    weir_blame(verdict, motion->peer);
    weir_say(verdict,
             "Rank %u's %sreceive queue on the %s lane is empty and is not being refilled, so "
             "rank %u's device retries in vain.",
             motion->rank, shared ? "shared " : "", weir_lane_name(motion->lane), motion->peer);
    weir_cite(verdict, motion->rank, posted.changed,
              "The last of its %" PRId64 " buffers was taken here.", posted.issued);
    weir_cite_motion(verdict, facts, motion);
    return true;
}

static bool is_not_a_handshake(WEIR_UNUSED const struct weir_facts *facts,
                               const struct weir_motion *motion, WEIR_UNUSED void *user)
{
    return motion->what != WEIR_MOTION_HANDSHAKE;
}

static uint64_t connect_timeout_ns(const struct weir_facts *facts)
{
    static const char key[] = "\nconnect_timeout=";
    const char *line = strstr(facts->info->sections[WEIR_SECTION_SETTINGS], key);
    g_autofree char *value =
        line ? g_strndup(line + strlen(key), strcspn(line + strlen(key), "\n")) : NULL;
    uint64_t ns = 0;
    return value && weir_time_parse(value, &ns, NULL) == WEIR_OK ? ns : UINT64_MAX;
}

/* Setting a timer leaves no record, but its absence shows: a rank polls on past the time at which
 * it should have given up, or a simulation runs out of things to do. */
static bool blame_lost_timer(const struct weir_facts *facts, const struct weir_motion *motion,
                             void *verdict)
{
    const struct weir_rank_facts *about = &facts->ranks[motion->rank];
    if (motion->what != WEIR_MOTION_HANDSHAKE || !weir_rank_is_idle(about))
        return false;
    uint64_t silent_ns = about->file.polled.t - MIN(about->last.t, about->file.polled.t);
    bool ran_out = facts->info->virtual_time && about->file.closed &&
                   !weir_visit_motions(facts, is_not_a_handshake, NULL);
    if (!ran_out && silent_ns <= connect_timeout_ns(facts))
        return false;
    ((struct weir_verdict *)verdict)->kind = ran_out ? WEIR_VERDICT_DEADLOCK : WEIR_VERDICT_STALLED;
    ((struct weir_verdict *)verdict)->cause = WEIR_CAUSE_NOT_CONNECTED;
    weir_blame(verdict, motion->rank);
    weir_blame(verdict, motion->peer);
    weir_say(verdict,
             "Rank %u's handshake with rank %u has stopped, and no timer is set to repeat it or to "
             "give it up.",
             motion->rank, motion->peer);
    weir_cite_motion(verdict, facts, motion);
    return true;
}

static bool is_not_a_timer(WEIR_UNUSED const struct weir_facts *facts,
                           const struct weir_motion *motion, WEIR_UNUSED void *user)
{
    return motion->what != WEIR_MOTION_TIMER;
}

/* Likewise for a lane's retry timer, which is never set more than milliseconds ahead. */
static bool blame_lost_retry(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    bool only_timers = !weir_visit_motions(facts, is_not_a_timer, NULL);
    WEIR_EACH (struct weir_record, park, facts->parked) {
        const struct weir_rank_facts *about = &facts->ranks[park->rank];
        bool ran_out = facts->info->virtual_time && about->file.closed && only_timers;
        if (park->park.waiter != WEIR_WAITER_LANE || park->park.lacks != WEIR_LACKS_RETRY ||
            !weir_rank_is_seen(about) || !weir_rank_is_idle(about) ||
            (!ran_out && about->file.polled.t < about->last.t + WEIR_SECOND))
            continue;
        verdict->kind = ran_out ? WEIR_VERDICT_DEADLOCK : WEIR_VERDICT_STALLED;
        weir_conclude(verdict, WEIR_CAUSE_NEVER_RETRIED, park->rank, park);
        weir_say(verdict, "%s, and no timer is set for it.", weir_queue_phrase(park).text);
        weir_cite(verdict, park->rank, weir_mark_of(park), "The queue was last parked here.");
        return true;
    }
    return false;
}

struct lost_write {
    const struct weir_side *sender;
    uint32_t place; /* Among the lane's ring writes, counted down to 0. */
    struct weir_record post, last_taken;
};

static void note_write(const struct weir_moment *moment, void *user)
{
    struct lost_write *lost = user;
    const struct weir_record *record = &moment->record;
    const struct weir_side *sender = lost->sender;
    if ((record->kind != WEIR_KIND_POST && record->kind != WEIR_KIND_ARRIVE) ||
        record->wire.path != WEIR_PATH_RING || record->wire.status != WEIR_OK ||
        record->wire.epoch != sender->epoch)
        return;
    if (record->kind == WEIR_KIND_ARRIVE && weir_is_about(record, sender->peer, sender->rank))
        lost->last_taken = *record;
    else if (record->kind == WEIR_KIND_POST && weir_is_about(record, sender->rank, sender->peer) &&
             lost->place-- == 0)
        lost->post = *record;
}

/* A post does not record the slot that it wrote, so which end is astray cannot be told. */
static void cite_lost_write(const struct weir_facts *facts, struct weir_verdict *verdict,
                            const struct weir_side *sender)
{
    struct lost_write lost = {sender, weir_side_facing(sender)->inbound.used[WEIR_RING_SLOTS]};
    if (!facts->ranks[sender->rank].file.complete || !facts->ranks[sender->peer].file.complete)
        return;
    weir_facts_recall(facts, note_write, &lost);
    if (lost.post.seq)
        weir_cite(verdict, sender->rank, weir_mark_of(&lost.post),
                  "The loss is here: message %u is the first ring write that rank %u did not take.",
                  lost.post.wire.number, sender->peer);
    if (lost.last_taken.seq)
        weir_cite(verdict, sender->peer, weir_mark_of(&lost.last_taken),
                  "The last that it took was in slot %u.", lost.last_taken.wire.index);
    else if (lost.post.seq)
        weir_say(verdict, " None has been taken on this connection.");
}

/* A device delivers a message or reports an error. If neither has happened when a simulation runs
 * out, or long after the sender saw the post complete, it is where its receiver does not look. */
static bool blame_lost_message(const struct weir_facts *facts, const struct weir_motion *motion,
                               void *verdict)
{
    const struct weir_rank_facts *about = &facts->ranks[motion->rank];
    if (motion->what != WEIR_MOTION_MESSAGE || !weir_rank_is_idle(about))
        return false;
    const struct weir_side *sender =
        weir_books_side(facts->books, motion->peer, motion->rank, motion->lane);
    bool ran_out = facts->info->virtual_time && about->file.closed;
    uint64_t completed_t = sender->ledgers[WEIR_LEDGER_SEND_SLOTS].changed.t;
    if (!ran_out && (sender->outbound.posts != sender->inbound.posts ||
                     about->file.polled.t < MAX(completed_t, about->last.t) + WEIR_SECOND))
        return false;
    struct weir_circuit ring;
    bool written = weir_circuit_of(sender, WEIR_RING_SLOTS, &ring) &&
                   sender->outbound.used[WEIR_RING_SLOTS] !=
                       weir_side_facing(sender)->inbound.used[WEIR_RING_SLOTS];
    ((struct weir_verdict *)verdict)->kind = ran_out ? WEIR_VERDICT_DEADLOCK : WEIR_VERDICT_STALLED;
    /* A SEND that has not completed may still be meeting RNR NAKs. */
    if (written || sender->outbound.posts == sender->inbound.posts)
        ((struct weir_verdict *)verdict)->cause = WEIR_CAUSE_CORRUPTION;
    weir_blame(verdict, motion->peer);
    weir_blame(verdict, motion->rank);
    weir_say(verdict,
             "Rank %u posted a %s that rank %u polls for and never finds, and no device has "
             "reported an error.%s",
             motion->peer, written ? "ring write" : "SEND", motion->rank,
             written ? " Either end may be wrong about its slot or its lap." : "");
    if (written)
        cite_lost_write(facts, verdict, sender);
    weir_cite_motion(verdict, facts, motion);
    if (written)
        weir_cite_circuit(verdict, &ring);
    return true;
}

bool weir_find_dry_queue(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    return weir_visit_motions(facts, blame_dry_queue, verdict);
}

bool weir_find_standstill(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    return weir_find_dry_queue(facts, verdict) ||
           weir_visit_motions(facts, blame_sleeper, verdict) ||
           weir_visit_motions(facts, blame_lost_timer, verdict) ||
           blame_lost_retry(facts, verdict) ||
           weir_visit_motions(facts, blame_lost_message, verdict);
}
