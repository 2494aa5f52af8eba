/* The inside of the watch, shared by its chapters:
 *
 *     process.c   the file, the lock and the clock      queues.c     QPs, CQs and SRQs
 *     modify.c    a QP's state and attributes           work.c       posts and completions
 *     news.c      refusals, events and sleeps           annotate.c   the program's declarations
 *     names.c     what it calls things                  ledgers.c    its own sums
 *     claims.c    credits that it marked for a post
 *
 * One lock guards all of it. It is never held while the device is called. */
#ifndef WEIR_WATCH_INSIDE_H
#define WEIR_WATCH_INSIDE_H

#include <pthread.h>

#include "base/list.h"
#include "record/state.h"
#include "watch/watch.h"

struct weir_watch {
    struct weir_recorder recorder;
    uint64_t (*now_ns)(void);
    bool simulated, opened;
    uint32_t generation; /* Counts forks. An object from another generation is a parent's. */
    uint32_t last_id;
    uint64_t acted_seq, acted_t; /* The last record of something that the program did. */
    bool claiming;               /* The next poll must be told to claims.c. */
    uint32_t findings_kept, warnings;
};

extern struct weir_watch weir_watch;

enum weir_queue_fact {
    WEIR_FACT_CREATED,
    WEIR_FACT_CHANGED,
    WEIR_FACT_ATTRIBUTES,
    WEIR_FACT_ADDRESS,
    WEIR_FACT_STATE,
    WEIR_FACT_CM,
    WEIR_FACT_NOTIFY,
    WEIR_FACT_EMPTY,
    WEIR_FACT_BALANCE,
    WEIR_FACT_UNSIGNALLED,
    WEIR_FACT_SIGNALLED,
    WEIR_FACT_RECEIVE,
    WEIR_FACT_WC,                       /* Four: polled or made, and send or receive. */
    WEIR_FACT_EVENT = WEIR_FACT_WC + 4, /* The latest that is no error. */
    WEIR_FACT_MISHAP,                   /* One for each sort. The last has text, as do all below. */
    WEIR_FACT_DISCARD = WEIR_FACT_MISHAP + WEIR_MISHAP_DISCARD,
    WEIR_FACT_ERROR,                             /* Two: polled or made. */
    WEIR_FACT_ERROR_EVENT = WEIR_FACT_ERROR + 2, /* Two: taken or raised. */
    WEIR_FACT_REFUSAL = WEIR_FACT_ERROR_EVENT + 2,
    WEIR_FACTS,
};

/* What a flight trace keeps of one id. It outlives its queue for a while. */
struct weir_facts_kept {
    struct weir_link link;
    bool failed;
    bool logged;         /* It began in a full trace, whose log would outlive a forgotten end. */
    uint8_t errors_kept; /* A bit for each fact from WEIR_FACT_ERROR. */
    struct weir_keep keep[WEIR_FACTS];
};

struct weir_watched {
    uint32_t generation;
    struct weir_queue_record is;
    struct weir_facts_kept *facts;
    uint32_t refusals;
    uint32_t refused, refusal_run; /* The last verb and errno, and how many in a row... */
    uint64_t refused_at;           /* ...since this `acted_seq`. */
    uint32_t receives_posted, receives_polled; /* A QP's own, or an SRQ's. */
};

struct weir_watched_cq {
    struct weir_watched queue;
    struct weir_watched_qp *last_qp; /* Whose completion it last gave. */
    uint64_t idle_since;             /* The `acted_seq` at which it was last said to be empty. */
    int64_t fill;
};

struct weir_watched_srq {
    struct weir_watched queue;
};

struct weir_watched_post {
    uint64_t wr_id;
    uint32_t length;
    uint8_t opcode, signalled;
};

/* How far the completions have come: those polled, or those that the device has made. */
struct weir_watched_progress {
    uint32_t retired, receives;
};

struct weir_watched_qp {
    struct weir_watched queue;
    struct weir_watched_qp *next; /* In its bucket. */
    const struct ibv_qp *verbs;
    struct weir_watched_cq *send_cq, *recv_cq;
    struct weir_watched_srq *srq;
    uint32_t posting; /* Threads between weir_watch_post_begin() and its end. */

    /* A reset clears all from here on. */
    uint8_t state;
    struct weir_attributes_record attributes;
    struct weir_address_record address;
    uint32_t posts, messages;
    struct weir_watched_progress progress[2]; /* Polled, then made. */
    struct weir_watched_post *recent;         /* Post n is at n & (capacity - 1). */
    uint32_t capacity, remembered;
    uint32_t mishaps[WEIR_MISHAP_DISCARD + 1];
    struct weir_list annotations;
    int32_t unpolled[2]; /* In its send CQ, and in its receive CQ if that is another. */
};

/* Takes the lock and reads the clock. False, with no lock, if there is nothing to record into, or
 * if a signal handler has interrupted the watch. */
bool weir_watch_enter(void);
/* The same, but begins the file if need be. */
bool weir_watch_enter_first(void);
void weir_watch_leave(void);

static inline bool weir_watch_enter_for(const void *watched)
{
    const struct weir_watched *queue = watched;
    return queue && queue->generation == weir_watch.generation && weir_watch_enter();
}

/* Records what the device did. `text` and `keep` may be NULL. */
void weir_watch_tell(struct weir_record *record, const char *text, struct weir_keep *keep);

static inline void weir_watch_mark_acted(void)
{
    weir_watch.acted_seq = weir_watch.recorder.seq;
    weir_watch.acted_t = weir_watch.recorder.now;
}

/* Records what the program did. */
static inline void weir_watch_put(struct weir_record *record, const char *text,
                                  struct weir_keep *keep)
{
    weir_watch_tell(record, text, keep);
    weir_watch_mark_acted();
}

static inline struct weir_keep *weir_fact(const void *watched, unsigned fact)
{
    return &((const struct weir_watched *)watched)->facts->keep[fact];
}

/* The keep for an error, or NULL if it already holds the first. */
struct weir_keep *weir_first_error(const void *watched, unsigned fact);
void weir_watch_refused(void *watched, enum weir_verb verb, int error, const char *why,
                        uint64_t wr_id, bool signalled);
/* `cq` tells apart the QPs of two devices that have one number. Either it or `verbs` may be NULL.
 */
struct weir_watched_qp *weir_watch_find_qp(uint32_t number, const struct weir_watched_cq *cq,
                                           const struct ibv_qp *verbs);
void weir_watch_step_qp(struct weir_watched_qp *qp, enum weir_verbs_qp_trigger on, unsigned to);
void weir_watch_qp_reset(struct weir_watched_qp *qp);
void weir_watch_move_cq(struct weir_watched_cq *cq, int64_t fill, enum weir_why why);

/* What a forked child must forget. The first clears `state`. */
void weir_watch_disown(void *state, size_t bytes);
void weir_watch_queues_forked(void);
void weir_watch_news_forked(void);
void weir_watch_names_forked(void);
void weir_watch_claims_forked(void);

/* What the annotations need to hear. */
void weir_annotations_end(struct weir_watched_qp *qp);
void weir_claims_posted(struct weir_watched_qp *qp, const struct weir_watched_post *post,
                        bool taken);
void weir_claims_polled(void);

#endif
