/* The facts about verbs programs: each process and each queue, where the trace ends. Each is the
 * latest record of its sort, so a flight trace gives the same facts as a full one. A record whose
 * `seq` is 0 is not there, and all its counts are 0. */
#ifndef WEIR_DOCTOR_VERBS_FACTS_H
#define WEIR_DOCTOR_VERBS_FACTS_H

#include "doctor/prose.h"
#include "trace/dictionary.h"
#include "trace/verbs.h"

#define WEIR_STILL_THERE UINT64_MAX

enum weir_fate {
    WEIR_FATE_MISSING,  /* Its file is, or its facts are lost. */
    WEIR_FATE_ALIVE,    /* Now, or until `weir exec` stopped the job. */
    WEIR_FATE_FINISHED, /* It exited with 0, or closed its devices and left. */
    WEIR_FATE_FAILED,   /* It exited with another status. */
    WEIR_FATE_VANISHED, /* It was killed, or left by _exit(). */
};

struct weir_process_facts {
    const struct weir_traced_process *about; /* NULL if it is missing. */
    struct weir_trace_rank file;
    enum weir_fate fate;
    uint64_t left_t;
    struct weir_record last;
    struct weir_record last_call;  /* Of the program's own doing, rather than its device's. */
    struct weir_record last_work;  /* A post that was taken, or a completion polled. */
    struct weir_record last_good;  /* The same, but for completions that failed. */
    struct weir_record last_built; /* A queue or a region. */
    struct weir_record progress;   /* Either, or anything else that changed a queue. */
    struct weir_record sleep;      /* A thread that is asleep now, for a CQ if any is. */
    struct weir_record port;       /* The last news of it. */
    struct weir_failure cm, refusal, error, warning;
    bool closed, exiting, killed_by_fault;
    bool fell_silent; /* A peer's requests got no answer after it was last seen. */
};

struct weir_queue_facts {
    const struct weir_traced_queue *about;
    struct weir_process_facts *process;
    uint32_t rank;
    uint64_t left_t; /* When it or its process went, or the program moved it to ERR. */
    struct weir_record made, gone;
    struct weir_failure error; /* The first, unless it is a mere flush. */
    struct weir_failure refusal;
    struct weir_record room; /* A CQ's entries, or posted receives: the last `credit`. */

    /* A QP's. `receiver` is its SRQ, or itself. `source` is the QP that sends to it. */
    struct weir_queue_facts *remote, *source, *send_cq, *receive_cq, *receiver;
    struct weir_record state, ready, attributes, cm, flush;
    struct weir_record post, signalled, unsignalled, receive_post;
    struct weir_record sent, received;    /* The last good completions polled... */
    struct weir_record sent_made, landed; /* ...and those that a simulated device made. */
    struct weir_record rnr, timeout;      /* Of its own requests. */
    struct weir_failure discard;
    uint32_t posts_to_remote; /* Datagrams that were seen to go where the last one did. */

    struct weir_record fullest; /* The post that left the fewest send slots free. */
    int64_t most_receives;      /* Ever posted at once, if the trace shows them from the first. */

    /* A CQ's. */
    struct weir_record armed, empty, polled;

    /* Sums over the QPs that feed a CQ or draw on an SRQ; see counts.c. */
    int64_t sends_due, receives_due, feed, wanted;
    bool has_receives;
};

struct weir_verbs_facts {
    const struct weir_trace *trace;
    const struct weir_trace_info *info;
    const struct weir_dictionary *dictionary;
    struct weir_process_facts *processes;
    GPtrArray *queues, *qps; /* By rank and id. */
    GHashTable *queue_of;    /* By what the reader says of it. */
    GHashTable *latest;      /* Parks, and what the programs declared. */
    GHashTable *needs;       /* See weir_verbs_largest_take() and weir_verbs_parked_at(). */
    GPtrArray *parked;       /* Declared waiters, by rank and age. */
    struct weir_record imbalance;
    struct weir_delays *delays;
    uint64_t end, last_progress;
    bool still;     /* No process has made progress for a good while. */
    bool cut_short; /* None is alive, and some were killed at a time that is not known. */
    bool over;      /* All have finished. */
};

/* From the records up to `until_ns`. Unless the job `ends` there, every process is taken as alive.
 */
struct weir_verbs_facts *weir_verbs_facts_gather(const struct weir_trace *trace, uint64_t until_ns,
                                                 bool ends);
void weir_verbs_facts_free(struct weir_verbs_facts *facts);

/* Each gives NULL if there is none. `which` is a ledger, a waiter or a machine. */
struct weir_queue_facts *weir_verbs_queue(const struct weir_verbs_facts *facts, uint32_t rank,
                                          uint32_t id);
const struct weir_record *weir_verbs_latest(const struct weir_verbs_facts *facts, uint32_t rank,
                                            enum weir_kind kind, unsigned which, uint64_t id);
/* Of the ledger that a declared waiter lacks: its largest take, and its last move before the park.
 */
const struct weir_record *weir_verbs_largest_take(const struct weir_verbs_facts *facts,
                                                  const struct weir_record *park);
const struct weir_record *weir_verbs_parked_at(const struct weir_verbs_facts *facts,
                                               const struct weir_record *park);

static inline unsigned weir_qp_state(const struct weir_queue_facts *qp)
{
    return qp->state.state.to;
}

static inline bool weir_queue_is(const struct weir_queue_facts *queue, enum weir_queue_type type)
{
    return queue->about->queue.type == type;
}

static inline uint64_t weir_process_last_seen(const struct weir_process_facts *process)
{
    return MAX(process->file.polled.t, process->last_call.t);
}

#endif
