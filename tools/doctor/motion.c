/* A job is dead only if nothing is under way: every rank has polled since it last did anything, all
 * that was posted has arrived, no completion is due and no timer is set. That takes no clock. */
#include "doctor/causes.h"
#include "transport/endpoint_machine.h"

static bool visit_sides(const struct weir_facts *facts, weir_motion_visitor *visit, void *user)
{
    WEIR_EACH (struct weir_side, side, weir_books_sides(facts->books)) {
        if (!weir_side_is_open(side) || weir_rank_is_gone(facts, side->rank))
            continue;
        const struct weir_side *other = weir_side_facing(side);
        struct weir_mark since =
            side->last_post.seq ? side->last_post : side->ledgers[WEIR_LEDGER_SEND_SLOTS].changed;
        struct weir_motion motion = {WEIR_STILL, side->rank, side->peer,
                                     side->lane, side->rank, since};
        if (other && weir_side_is_open(other) && !weir_rank_is_gone(facts, other->rank) &&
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

bool weir_visit_motions(const struct weir_facts *facts, weir_motion_visitor *visit, void *user)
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
        if (!weir_rank_is_gone(facts, rank) && (timed || busy) && visit(facts, &motion, user))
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
    weir_visit_motions(facts, keep_latest, &latest);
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
