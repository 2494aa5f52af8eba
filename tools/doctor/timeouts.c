/* Connecting and closing take no help from the program, so a timeout between two ranks that both
 * poll means that one has missed a step. A rank owes an answer to a greeting that is repeated; its
 * FINs, once it has the peer's; and `drained`, once its own are delivered too. */
#include "doctor/causes.h"
#include "transport/endpoint_machine.h"

struct half {
    const struct weir_record *state;
    unsigned fins_posted, fins_arrived;
    struct weir_mark last_fin;
    struct weir_record unsignalled[WEIR_LANES]; /* Its FINs that asked for no completion. */
    bool drained;
};

static void note(const struct weir_moment *moment, void *user)
{
    struct half *half = user;
    const struct weir_record *record = &moment->record, *state = half->state;
    if (!weir_is_about(record, state->rank, state->peer))
        return;
    if (record->kind == WEIR_KIND_OOB_SEND && record->seq > state->seq)
        half->drained |= record->oob.type == WEIR_GREETING_DRAINED;
    if ((record->kind != WEIR_KIND_POST && record->kind != WEIR_KIND_ARRIVE) ||
        record->wire.type != WEIR_MESSAGE_FIN || record->wire.status != WEIR_OK ||
        record->wire.epoch != state->state.epoch)
        return;
    half->fins_posted += record->kind == WEIR_KIND_POST;
    half->fins_arrived += record->kind == WEIR_KIND_ARRIVE;
    half->last_fin = weir_mark_of(record);
    if (record->kind == WEIR_KIND_POST && !record->wire.signalled && record->wire.lane < WEIR_LANES)
        half->unsignalled[record->wire.lane] = *record;
}

static bool keeps_it_waiting(WEIR_UNUSED const struct weir_facts *facts,
                             const struct weir_motion *motion, void *user)
{
    const struct half *half = user;
    return motion->rank == half->state->rank &&
           (motion->what == WEIR_MOTION_MESSAGE || motion->what == WEIR_MOTION_COMPLETION) &&
           motion->peer == (uint32_t)half->state->peer;
}

static bool explain_half(const struct weir_facts *facts, struct weir_verdict *verdict,
                         uint32_t rank, int32_t peer)
{
    struct half half = {weir_facts_endpoint(facts, rank, peer)};
    if (!half.state || half.state->state.to != WEIR_CLOSING ||
        weir_visit_motions(facts, keeps_it_waiting, &half))
        return false;
    weir_facts_recall(facts, note, &half);
    if (half.fins_arrived < WEIR_LANES || half.drained || !weir_is_long_ago(facts, half.last_fin.t))
        return false;
    bool owes_fins = half.fins_posted < WEIR_LANES;
    WEIR_EACH (struct weir_record, park, facts->parked)
        if (owes_fins && park->park.waiter == WEIR_WAITER_LANE && weir_is_about(park, rank, peer))
            return false;
    for (unsigned lane = 0; lane < WEIR_LANES && !owes_fins; lane++) {
        const struct weir_record *fin = &half.unsignalled[lane];
        if (!fin->seq || !weir_facts_is_unretired(facts, fin))
            continue;
        weir_conclude(verdict, WEIR_CAUSE_UNSIGNALLED, rank, half.state);
        weir_say(verdict,
                 "Rank %u's close ends only when its FINs to rank %d complete, and no completion "
                 "is due.",
                 rank, peer);
        weir_cite(verdict, rank, weir_mark_of(fin),
                  "This FIN asked for no completion, and no later post did.");
        return true;
    }
    weir_conclude(verdict, WEIR_CAUSE_NEVER_RETRIED, rank, half.state);
    weir_say(verdict,
             "Rank %u has had both of rank %d's FINs, and waits for no completion, but has not %s.",
             rank, peer, owes_fins ? "posted both of its own" : "said that it is drained");
    weir_cite(verdict, rank, half.last_fin, "Its close went no further than this FIN.");
    return true;
}

bool weir_find_missed_close(const struct weir_facts *before, struct weir_verdict *verdict,
                            const struct weir_record *timeout)
{
    return timeout->peer >= 0 &&
           (explain_half(before, verdict, timeout->rank, timeout->peer) ||
            explain_half(before, verdict, (uint32_t)timeout->peer, (int32_t)timeout->rank));
}

struct silence {
    const struct weir_record *timeout;
    struct weir_record first; /* Of the greetings that the peer has heard since it last sent any. */
    uint32_t heard;
};

static void note_greeting(const struct weir_moment *moment, void *user)
{
    struct silence *silence = user;
    const struct weir_record *record = &moment->record, *timeout = silence->timeout;
    if (!weir_is_about(record, timeout->peer, timeout->rank) || record->t >= timeout->t)
        return;
    if (record->kind == WEIR_KIND_OOB_SEND)
        silence->heard = 0;
    else if (record->kind == WEIR_KIND_OOB_RECEIVE && record->oob.type != WEIR_GREETING_NONE &&
             silence->heard++ == 0)
        silence->first = *record;
}

void weir_explain_timeout(const struct weir_facts *facts, struct weir_verdict *verdict,
                          const struct weir_record *timeout)
{
    struct silence silence = {timeout};
    weir_facts_recall(facts, note_greeting, &silence);
    if (silence.heard < 2) {
        weir_say(verdict,
                 " A rank answers only inside progress; if rank %d may go that long without, raise "
                 "the timeout.",
                 timeout->peer);
        return;
    }
    weir_say(verdict, " Rank %d heard %u of its greetings in a row, and answered none.",
             timeout->peer, silence.heard);
    weir_cite(verdict, silence.first.rank, weir_mark_of(&silence.first),
              "The first was this \"%s\".",
              weir_words_name(&weir_greeting_words, silence.first.oob.type));
}
