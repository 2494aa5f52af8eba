/* The order of the questions. Is something provably wrong? Did everyone finish? Is anything still
 * under way? Only if nothing is can the job be called dead, and then the cause is sought from the
 * transport upward, so that the program is blamed last. What the trace does not show is not
 * guessed. */
#include "doctor/doctor.h"

#include "doctor/causes.h"
#include "doctor/verbs/causes.h"

struct census {
    uint32_t alive, finished, waiting, absent;
    int64_t unseen; /* A rank whose state is not known, or -1. */
};

static struct census take_census(const struct weir_facts *facts)
{
    struct census census = {.unseen = -1};
    for (uint32_t rank = facts->info->ranks; rank-- > 0;) {
        const struct weir_rank_facts *about = &facts->ranks[rank];
        census.alive += about->file.alive;
        census.absent += !about->file.present;
        census.finished += about->freed || about->killed;
        census.waiting += !about->freed && !about->killed &&
                          (weir_rank_activity(about) == WEIR_WAITING ||
                           weir_rank_activity(about) == WEIR_FINISHED);
        if (!weir_rank_is_seen(about))
            census.unseen = rank;
    }
    return census;
}

static void say_ok(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    verdict->kind = WEIR_VERDICT_OK;
    weir_say(verdict, "Every rank finished, and every ledger sums.");
    WEIR_EACH (struct weir_record, park, facts->abandoned)
        if (park->park.waiter == WEIR_WAITER_UNEXPECTED)
            weir_cite(verdict, park->rank, weir_mark_of(park), "Rank %u never received a %s.",
                      park->rank, weir_operation_phrase(park).text);
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++)
        if (!facts->ranks[rank].file.complete)
            return;
    weir_say(verdict,
             " %" PRIu64 " %s crossed the wire: %" PRIu64 " by ring write, and %" PRIu64
             " only to return credits.",
             facts->messages, weir_plural((int64_t)facts->messages, "message", "messages"),
             facts->ring_writes, facts->credit_messages);
}

static void say_unseen(const struct weir_facts *facts, struct weir_verdict *verdict, uint32_t rank)
{
    weir_blame(verdict, rank);
    if (facts->ranks[rank].file.present)
        weir_say(verdict, "Some of rank %u's records are lost, so its state is not known.", rank);
    else
        weir_say(verdict, "Rank %u's file is missing, so its state is not known.", rank);
    WEIR_EACH (struct weir_record, park, facts->parked)
        if (park->park.waiter == WEIR_WAITER_LANE)
            weir_cite(verdict, park->rank, weir_mark_of(park), "%s.", weir_queue_phrase(park).text);
}

static void say_unfinished(const struct weir_facts *facts, struct weir_verdict *verdict,
                           const struct weir_motion *motion, bool alive)
{
    verdict->kind = alive ? WEIR_VERDICT_RUNNING : WEIR_VERDICT_UNKNOWN;
    weir_say(
        verdict, "%s",
        alive ? "The job is alive, and can still move."
              : "The trace ends while the job could still move: it was killed, or stopped early.");
    weir_cite_motion(verdict, facts, motion);
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++) {
        const struct weir_rank_facts *about = &facts->ranks[rank];
        if (about->freed)
            continue;
        weir_blame(verdict, verdict->ranks->len < 64 ? (int64_t)rank : -1);
        weir_cite(verdict, rank, weir_mark_of(&about->last),
                  "This is rank %u's last record; its program was %s.", rank,
                  weir_words_name(&weir_activity_words, weir_rank_activity(about)));
    }
}

/* A program that has not said it is waiting may just be between two calls. */
static bool quiet_for_long(const struct weir_facts *facts)
{
    uint64_t last = 0;
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++)
        last = MAX(last, facts->ranks[rank].last.t);
    return facts->end - last >= WEIR_SECOND / 2;
}

/* The first two ranks blamed are the two ends of the trouble. */
static void cite_both_ends(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    bool cited =
        verdict->cause == WEIR_CAUSE_APPLICATION_WAIT || verdict->cause == WEIR_CAUSE_OVERFLOW_FULL;
    if (verdict->ranks->len < 2 || verdict->cause == WEIR_CAUSE_NONE || cited)
        return;
    const uint32_t *ranks = &g_array_index(verdict->ranks, uint32_t, 0);
    weir_cite_pending(verdict, facts, ranks[0], ranks[1]);
    weir_cite_pending(verdict, facts, ranks[1], ranks[0]);
}

static struct weir_verdict *explain_hang(const struct weir_facts *before,
                                         const struct weir_failure *timeout)
{
    struct weir_verdict *verdict = weir_verdict_new(WEIR_VERDICT_FAILED, WEIR_CAUSE_NONE);
    if (weir_find_motion(before).what == WEIR_STILL)
        weir_find_blockage(before, verdict);
    else if (!weir_find_dry_queue(before, verdict))
        weir_find_missed_close(before, verdict, &timeout->record);
    verdict->kind = WEIR_VERDICT_FAILED;
    cite_both_ends(before, verdict);
    weir_cite(verdict, timeout->record.rank, weir_mark_of(&timeout->record),
              "A timeout ended the hang here.");
    return verdict;
}

/* A timeout may only have ended a hang, and swept away its evidence. So look just before it. */
static void look_behind_timeout(const struct weir_trace *trace, const struct weir_facts *facts,
                                struct weir_verdict **verdict)
{
    const struct weir_failure *first = (const struct weir_failure *)facts->failures->data;
    if (!facts->failures->len || first->record.failure.status != WEIR_ERR_TIMEOUT)
        return;
    struct weir_facts *before = weir_facts_gather_before_failure(trace);
    if (!before) {
        weir_say(*verdict,
                 " A hang may lie behind that, but the records that would show it are gone.");
        return;
    }
    struct weir_verdict *hang = explain_hang(before, first);
    bool explains = hang->cause != WEIR_CAUSE_NONE;
    weir_verdict_free(explains ? *verdict : hang);
    if (explains)
        *verdict = hang;
    weir_facts_free(before);
}

/* A rank that we cannot see might yet do anything, so this is never called a deadlock. */
static void decide_in_part(const struct weir_facts *facts, struct weir_verdict *verdict,
                           const struct census *census, const struct weir_motion *motion)
{
    bool all_wait = census->finished + census->waiting + census->absent == facts->info->ranks;
    if (motion->what == WEIR_STILL && (all_wait || quiet_for_long(facts)) &&
        (weir_find_blockage(facts, verdict) || weir_find_refusal(facts, verdict))) {
        verdict->kind = WEIR_VERDICT_STALLED;
        weir_say(verdict, " That holds without rank %" PRId64 ", whose state is not known.",
                 census->unseen);
    } else {
        say_unseen(facts, verdict, (uint32_t)census->unseen);
    }
}

/* A failure should end its own operations and no others. If those who are left are stuck inside the
 * transport, that is a second fault, and the one that nobody has been told of. */
static void look_past_failure(const struct weir_facts *facts, struct weir_verdict *verdict,
                              enum weir_verdict_kind stuck)
{
    struct weir_verdict *hang = weir_verdict_new(stuck, WEIR_CAUSE_NONE);
    if (weir_find_blockage(facts, hang) && hang->cause != WEIR_CAUSE_NONE) {
        weir_say(hang, " Earlier: %s", verdict->summary->str);
        struct weir_verdict failure = *verdict;
        *verdict = *hang;
        *hang = failure;
    }
    weir_verdict_free(hang);
}

static void decide(const struct weir_facts *facts, struct weir_verdict *verdict)
{
    struct census census = take_census(facts);
    struct weir_motion motion = weir_find_motion(facts);
    bool over = census.finished == facts->info->ranks;
    bool hopeless = census.finished + census.waiting == facts->info->ranks;
    bool still = !over && census.unseen < 0 && motion.what == WEIR_STILL &&
                 (hopeless || quiet_for_long(facts));
    enum weir_verdict_kind stuck = hopeless ? WEIR_VERDICT_DEADLOCK : WEIR_VERDICT_STALLED;

    if (weir_find_leak(facts, verdict)) {
        verdict->kind = still ? stuck : WEIR_VERDICT_VIOLATION;
        return;
    }
    if (weir_find_failure(facts, verdict)) {
        if (still && verdict->kind == WEIR_VERDICT_FAILED)
            look_past_failure(facts, verdict, stuck);
        return;
    }
    if (census.unseen >= 0)
        decide_in_part(facts, verdict, &census, &motion);
    else if (over)
        say_ok(facts, verdict);
    else if (still &&
             (weir_find_blockage(facts, verdict) || weir_find_application_wait(facts, verdict) ||
              weir_find_refusal(facts, verdict)))
        verdict->kind = stuck;
    else if (!weir_find_standstill(facts, verdict))
        say_unfinished(facts, verdict, &motion, census.alive > 0);
}

struct weir_verdict *weir_doctor_examine(const struct weir_trace *trace)
{
    if (weir_trace_info(trace)->verbs)
        return weir_verbs_examine(trace);
    struct weir_facts *facts = weir_facts_gather(trace);
    struct weir_verdict *verdict = weir_verdict_new(WEIR_VERDICT_UNKNOWN, WEIR_CAUSE_NONE);
    decide(facts, verdict);
    if (verdict->kind == WEIR_VERDICT_OK || verdict->kind == WEIR_VERDICT_RUNNING) {
        weir_delays_end(facts->delays, facts->end);
        verdict->delays = g_steal_pointer(&facts->delays);
    }
    cite_both_ends(facts, verdict);
    if (verdict->cause == WEIR_CAUSE_NOT_CONNECTED)
        look_behind_timeout(trace, facts, &verdict);
    weir_facts_free(facts);
    return verdict;
}
