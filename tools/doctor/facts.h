/* The facts: the state of the whole job where its trace ends. Each is the latest record about one
 * thing, so a flight trace, which keeps just those, gives the same facts as a full one. */
#ifndef WEIR_DOCTOR_FACTS_H
#define WEIR_DOCTOR_FACTS_H

#include "audit/books.h"
#include "base/units.h"
#include "doctor/delays.h"
#include "doctor/dialogue.h"
#include "doctor/latest.h"
#include "doctor/promises.h"
#include "trace/trace.h"

struct weir_rank_facts {
    struct weir_trace_rank file;
    struct weir_record last, program; /* `seq` is 0 if there is none. */
    uint64_t last_input, last_progress;
    uint64_t input_before; /* The one before the last. */
    uint64_t whole_from;   /* No record is lost from this `seq` on. */
    bool freed, draining, killed;
};

struct weir_failure {
    struct weir_record record;
    char *text;
};

/* A lane that stopped summing, as it was when that was noticed. */
struct weir_imbalance {
    struct weir_record record;
    struct weir_side side;
};

/* A rank took up a connect request that its peer had by then given up. */
struct weir_stale_request {
    struct weir_record taken, peer_state; /* The second is there only if that is proved. */
    uint8_t peer_was;
};

/* A CQ overflowed, at a time when its QPs could have put `feed` completions in it. */
struct weir_overrun {
    struct weir_record event;
    uint32_t qps;
    int64_t feed;
};

struct weir_facts {
    const struct weir_trace *trace;
    const struct weir_trace_info *info;
    struct weir_rank_facts *ranks;
    struct weir_books *books;
    GHashTable *latest;   /* Of weir_record: parks, excuses, endpoint states and shared ledgers. */
    GPtrArray *ledgers;   /* The ledgers among those. */
    GPtrArray *parked;    /* The parks, by rank and age. */
    GPtrArray *abandoned; /* What ranks left parked when they went. */
    GPtrArray *refusals;  /* The inboxes among the parks. */
    GPtrArray *endpoints; /* The endpoint states likewise. */
    GArray *failures;     /* Of weir_failure, oldest first. */
    struct weir_imbalance imbalance; /* The first. */
    struct weir_stale_request stale; /* The first, unless a failure came before it. */
    struct weir_overrun overrun;     /* The first. */
    struct weir_record stranded;     /* The first close of a lane that still held shared budget. */
    struct weir_record unrefunded;   /* A failed post whose shared budget has not been put back. */
    uint64_t end;                    /* The present, or when any rank was last there. */
    struct weir_delays *delays;
    struct weir_promises *promises;
    GHashTable *dialogues;
    uint64_t messages, credit_messages, ring_writes;
};

struct weir_facts *weir_facts_gather(const struct weir_trace *trace);
/* From the records up to then. What the files say of their ranks still describes the end. */
struct weir_facts *weir_facts_gather_until(const struct weir_trace *trace, uint64_t until_ns);
/* The facts as they were just before the first failure, which sweeps many of them away. NULL if
 * some of the records up to there are gone. */
struct weir_facts *weir_facts_gather_before_failure(const struct weir_trace *trace);
void weir_facts_free(struct weir_facts *facts);

/* Goes through the facts' records again, for a question of history that is too rare to be worth
 * following in every trace. */
typedef void weir_recollection(const struct weir_moment *moment, void *user);
void weir_facts_recall(const struct weir_facts *facts, weir_recollection *visit, void *user);

/* Each gives NULL if there is no such record. */
const struct weir_record *weir_facts_endpoint(const struct weir_facts *facts, uint32_t rank,
                                              int32_t peer);
const struct weir_record *weir_facts_excuse(const struct weir_facts *facts,
                                            const struct weir_side *side);
/* A ledger that belongs to no one lane of one connection. */
const struct weir_record *weir_facts_ledger(const struct weir_facts *facts, uint32_t rank,
                                            int32_t peer, unsigned ledger, unsigned lane,
                                            uint32_t id);

/* Of a rank's pools or queues, the one with least left: a park does not say which it needs. */
const struct weir_record *weir_facts_scarcest(const struct weir_facts *facts, uint32_t rank,
                                              unsigned ledger);
/* The latest call of this kind on the device. A flight trace has only those in its tail. */
const struct weir_record *weir_facts_device_call(const struct weir_facts *facts, uint32_t rank,
                                                 int32_t peer, enum weir_nic_call call,
                                                 unsigned lane);
/* The latest post on this lane whose bytes were not inlined. Likewise. */
const struct weir_record *weir_facts_buffered_post(const struct weir_facts *facts,
                                                   const struct weir_side *side);

/* With nothing due, a post that has not been retired asked for no completion. */
bool weir_facts_is_unretired(const struct weir_facts *facts, const struct weir_record *post);

/* Whether the entry, put or get that this call started is parked. */
bool weir_facts_call_waits(const struct weir_facts *facts, const struct weir_record *call);

static inline bool weir_is_about(const struct weir_record *record, int64_t rank, int64_t peer)
{
    return record->rank == rank && record->peer == peer;
}

static inline bool weir_rank_is_seen(const struct weir_rank_facts *rank)
{
    return rank->file.present && !rank->file.facts_lost;
}

static inline bool weir_rank_is_gone(const struct weir_facts *facts, uint32_t rank)
{
    return facts->ranks[rank].freed || facts->ranks[rank].killed ||
           !facts->ranks[rank].file.present;
}

static inline uint64_t weir_rank_last_seen(const struct weir_rank_facts *rank)
{
    return MAX(rank->file.polled.t, rank->last.t);
}

/* A second or more before the end. */
static inline bool weir_is_long_ago(const struct weir_facts *facts, uint64_t t)
{
    return facts->end - MIN(t, facts->end) >= WEIR_SECOND;
}

/* It has polled and found nothing since it last did anything, or it has gone for good. */
static inline bool weir_rank_is_idle(const struct weir_rank_facts *rank)
{
    return rank->freed || (rank->file.polled.seq && rank->file.polled.seq >= rank->last_input);
}

/* The trace has all of the rank's records from `seq` on, as a flight trace has in its tail. */
static inline bool weir_rank_is_whole(const struct weir_facts *facts, uint32_t rank, uint64_t seq)
{
    const struct weir_rank_facts *about = &facts->ranks[rank];
    return about->file.complete || (weir_rank_is_seen(about) && about->whole_from <= seq);
}

/* From `seq` on, what is not in its records did not happen, and is not about to. */
static inline bool weir_rank_is_accountable(const struct weir_facts *facts, uint32_t rank,
                                            uint64_t seq)
{
    const struct weir_rank_facts *about = &facts->ranks[rank];
    return weir_rank_is_whole(facts, rank, seq) && !about->freed && !about->killed &&
           weir_rank_is_idle(about);
}

/* No rank is unseen, or has anything still to take in. */
static inline bool weir_all_have_polled(const struct weir_facts *facts)
{
    for (uint32_t rank = 0; rank < facts->info->ranks; rank++)
        if (!weir_rank_is_seen(&facts->ranks[rank]) || !weir_rank_is_idle(&facts->ranks[rank]))
            return false;
    return true;
}

static inline enum weir_activity weir_rank_activity(const struct weir_rank_facts *rank)
{
    return rank->freed         ? WEIR_FINISHED
           : rank->program.seq ? rank->program.program.activity
                               : WEIR_RUNNING;
}

#define WEIR_EACH(type, item, array)                                 \
    for (guint item##_at = 0; item##_at < (array)->len; item##_at++) \
        for (const type *item = (array)->pdata[item##_at]; item; item = NULL)

#endif
