/* A job is dead only if nothing is under way: every rank has polled since it last did anything, all
 * that was posted has arrived, no completion is due and no timer is set. That takes no clock. A
 * clock is needed only to say that something which is under way has been so for too long. */
#include "doctor/causes.h"
#include "transport/endpoint_machine.h"

typedef bool visitor(const struct weir_facts *facts, const struct weir_motion *motion, void *user);

static bool is_gone(const struct weir_facts *facts, uint32_t rank)
{
    return facts->ranks[rank].freed || facts->ranks[rank].killed ||
           !facts->ranks[rank].file.present;
}

static bool visit_sides(const struct weir_facts *facts, visitor *visit, void *user)
{
    WEIR_EACH (struct weir_side, side, weir_books_sides(facts->books)) {
        if (!weir_side_is_open(side) || is_gone(facts, side->rank))
            continue;
        const struct weir_side *other = weir_side_facing(side);
        struct weir_mark since =
            side->last_post.seq ? side->last_post : side->ledgers[WEIR_LEDGER_SEND_SLOTS].changed;
        struct weir_motion motion = {WEIR_STILL, side->rank, side->peer,
                                     side->lane, side->rank, since};
        if (other && weir_side_is_open(other) && !is_gone(facts, other->rank) &&
            side->messages_sent != other->messages_arrived)
            motion = (struct weir_motion){WEIR_MOTION_MESSAGE, side->peer, side->rank,
                                          side->lane,          side->rank, since};
        else if ((int32_t)(side->outbound.signalled - side->inbound.posts) > 0)
            motion.what = WEIR_MOTION_COMPLETION;
        if (motion.what != WEIR_STILL && visit(facts, &motion, user))
            return true;
    }
    return false;
}

/* A FIN waits its turn like any message, so a close goes no faster than the lanes beneath it. */
static bool close_is_held_up(const struct weir_facts *facts, const struct weir_record *state)
{
    if (state->state.to != WEIR_CLOSING)
        return false;
    WEIR_EACH (struct weir_record, park, facts->parked)
        if (park->park.waiter == WEIR_WAITER_LANE && park->park.lacks == WEIR_LACKS_BALANCE &&
            (weir_is_about(park, state->rank, state->peer) ||
             weir_is_about(park, state->peer, state->rank)))
            return true;
    return false;
}

/* Calls `visit` for each thing under way, until it gives true. */
static bool visit_motions(const struct weir_facts *facts, visitor *visit, void *user)
{
    if (visit_sides(facts, visit, user))
        return true;
    WEIR_EACH (struct weir_record, state, facts->endpoints) {
        bool settled = state->state.to == WEIR_CLOSED || state->state.to == WEIR_CONNECTED ||
                       state->state.to == WEIR_FAILED || close_is_held_up(facts, state);
        struct weir_motion motion = {WEIR_MOTION_HANDSHAKE, state->rank,
                                     (uint32_t)state->peer, 0,
                                     state->rank,           weir_mark_of(state)};
        if (!settled && visit(facts, &motion, user))
            return true;
    }
    WEIR_EACH (struct weir_record, park, facts->parked) {
        struct weir_motion motion = {
            WEIR_MOTION_TIMER, park->rank,
            park->rank,        0,
            park->rank,        weir_mark_of(&facts->ranks[park->rank].last)};
        if (park->park.lacks == WEIR_LACKS_RETRY &&
            !weir_promises_spent_timer(facts->promises, park) && visit(facts, &motion, user))
            return true;
    }
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++) {
        const struct weir_rank_facts *about = &facts->ranks[rank];
        enum weir_activity activity = weir_rank_activity(about);
        bool timed = activity == WEIR_COMPUTING || activity == WEIR_POLLING;
        /* A program that went off on its own long ago, without a word, is not counted on. */
        bool absent = (activity == WEIR_RUNNING || activity == WEIR_SPINNING) &&
                      weir_is_long_ago(facts, weir_rank_last_seen(about));
        bool busy = !weir_rank_is_idle(about) && !absent;
        struct weir_motion motion = {WEIR_MOTION_RANK,          rank, rank, 0, rank,
                                     weir_mark_of(&about->last)};
        if (!is_gone(facts, rank) && (timed || busy) && visit(facts, &motion, user))
            return true;
    }
    return false;
}

static bool keep_latest(WEIR_UNUSED const struct weir_facts *facts,
                        const struct weir_motion *motion, void *user)
{
    struct weir_motion *latest = user;
    if (latest->what == WEIR_STILL || motion->since.t > latest->since.t)
        *latest = *motion;
    return false;
}

struct weir_motion weir_find_motion(const struct weir_facts *facts)
{
    struct weir_motion latest = {WEIR_STILL};
    visit_motions(facts, keep_latest, &latest);
    return latest;
}

void weir_cite_motion(struct weir_verdict *verdict, const struct weir_facts *facts,
                      const struct weir_motion *motion)
{
    const struct weir_record *state =
        weir_facts_endpoint(facts, motion->rank, (int32_t)motion->peer);
    if (motion->what == WEIR_MOTION_MESSAGE)
        weir_cite(verdict, motion->witness, motion->since,
                  "A message from rank %u on the %s lane has not reached rank %u.", motion->peer,
                  weir_lane_name(motion->lane), motion->rank);
    else if (motion->what == WEIR_MOTION_COMPLETION)
        weir_cite(verdict, motion->witness, motion->since,
                  "Rank %u has a completion due for a post to rank %u.", motion->rank,
                  motion->peer);
    else if (motion->what == WEIR_MOTION_HANDSHAKE && state)
        weir_cite(verdict, motion->witness, motion->since,
                  "Rank %u's endpoint for rank %u has been %s since here.", motion->rank,
                  motion->peer, weir_words_name(weir_endpoint_machine.states, state->state.to));
    else if (motion->what == WEIR_MOTION_TIMER)
        weir_cite(verdict, motion->witness, motion->since, "Rank %u has a retry timer set.",
                  motion->rank);
}

static bool blame_sleeper(const struct weir_facts *facts, const struct weir_motion *motion,
                          void *verdict)
{
    /* The rank that must poll for a handshake to go on is the other one. */
    uint32_t rank = motion->what == WEIR_MOTION_HANDSHAKE ? motion->peer : motion->rank;
    const struct weir_rank_facts *about = &facts->ranks[rank];
    bool will_go_on = weir_rank_activity(about) == WEIR_COMPUTING && about->file.alive;
    if (motion->what == WEIR_MOTION_RANK || is_gone(facts, rank) || will_go_on ||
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

/* An empty shared queue that its idle owner has not refilled turns a SEND into endless RNR retries.
 */
static bool blame_dry_queue(const struct weir_facts *facts, const struct weir_motion *motion,
                            void *verdict)
{
    const struct weir_record *posted = weir_facts_ledger(
        facts, motion->rank, WEIR_NO_PEER, WEIR_LEDGER_RECEIVE_BUFFERS, motion->lane, 0);
    if (motion->what != WEIR_MOTION_MESSAGE || !posted || posted->credit.value > 0 ||
        !weir_rank_is_idle(&facts->ranks[motion->rank]))
        return false;
    ((struct weir_verdict *)verdict)->kind = WEIR_VERDICT_DEADLOCK;
    ((struct weir_verdict *)verdict)->cause = WEIR_CAUSE_RECEIVER_NOT_READY;
    weir_blame(verdict, motion->rank);
    weir_blame(verdict, motion->peer);
    weir_say(verdict,
             "Rank %u's shared receive queue on the %s lane is empty and is not being refilled, so "
             "rank %u's device retries in vain.",
             motion->rank, weir_lane_name(motion->lane), motion->peer);
    weir_cite(verdict, motion->rank, weir_mark_of(posted),
              "The last of its %" PRId64 " buffers was taken here.", posted->credit.issued);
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
                   !visit_motions(facts, is_not_a_handshake, NULL);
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
    weir_blame(verdict, motion->peer);
    weir_blame(verdict, motion->rank);
    weir_say(verdict,
             "Rank %u posted a %s that rank %u polls for and never finds, and no device has "
             "reported an error.%s",
             motion->peer, written ? "ring write" : "SEND", motion->rank,
             written ? " The two may disagree about its slot or its lap." : "");
    weir_cite_motion(verdict, facts, motion);
    if (written)
        weir_cite_circuit(verdict, &ring);
    return true;
}

bool weir_find_dry_queue(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    return visit_motions(facts, blame_dry_queue, verdict);
}

bool weir_find_standstill(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    return weir_find_dry_queue(facts, verdict) || visit_motions(facts, blame_sleeper, verdict) ||
           visit_motions(facts, blame_lost_timer, verdict) ||
           visit_motions(facts, blame_lost_message, verdict);
}
