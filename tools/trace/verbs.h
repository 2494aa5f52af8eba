/* What the reader works out about a trace of verbs programs (`info->verbs`): who the processes are,
 * which QPs are connected to which, and which post a completion answers. It has also filled in the
 * `peer` of every record about a paired QP or a datagram. record/verbs_records.h has the records.
 *
 * All of it lasts as long as the trace. In any other trace there are no processes and no queues. */
#ifndef WEIR_TRACE_VERBS_H
#define WEIR_TRACE_VERBS_H

#include "trace/trace.h"

/* The strings are valid UTF-8 without control characters, and are never NULL. */
struct weir_traced_process {
    uint32_t rank, pid;
    const char *host, *command;
    const char *program; /* The command's first word, without its folder. */
    const char *name;    /* For prose: "rank 1 (ib_send_bw, pid 4242 on node7)". */
    const char *device;  /* Empty if it opened none. */
    const char *unseen;  /* A call whose traffic is not recorded, or empty. */
    bool launched;       /* Its rank is the launcher's, rather than its order of arrival. */
    bool simulated;      /* So `wc-made`, `mishap` and cq-slots are recorded. */
    bool annotated;
    bool exited; /* If it has not, and its rank is not alive, it was killed. */
    uint8_t exit_status;
};

/* A QP, CQ or SRQ, as it was last seen. */
struct weir_traced_queue {
    uint32_t rank;
    struct weir_queue_record queue;
    struct weir_attributes_record attributes; /* Zero until given, as is the address. */
    struct weir_address_record address;
    /* The QP that this one sends to, or NULL if it names none that was recorded. In a sound
     * connection that one's `remote` is this, and each `psn` is the other's `remote_psn`. */
    const struct weir_traced_queue *remote;
};

/* Each gives NULL if there is none. */
const struct weir_traced_process *weir_trace_process(const struct weir_trace *trace, uint32_t rank);
const struct weir_traced_queue *weir_trace_queue(const struct weir_trace *trace, uint32_t rank,
                                                 uint32_t id);
/* All of them, by rank and id, for `index` from 0. */
const struct weir_traced_queue *weir_trace_queue_at(const struct weir_trace *trace, size_t index);

/* Whether that process has declared this ledger of the dictionary, on any QP or none. */
bool weir_trace_declares(const struct weir_trace *trace, uint32_t rank, uint8_t ledger);

/* The id of the queue or annotation that a record of a verbs program is about, or 0. */
uint32_t weir_record_subject(const struct weir_record *record);

/* Matches completions to posts. It remembers only the posts that are still unanswered. */
struct weir_post_matcher;
struct weir_post_matcher *weir_post_matcher_new(const struct weir_trace *trace);
/* Give it every record, in the cursor's order. For a `wc` or `wc-made` it returns the `post-send`:
 * the rank's own for a send, and the sender's for a receive. Otherwise, or if that post is not in
 * the trace, NULL. Unreliable QPs lose messages, so theirs are matched by order and length alone.
 * The result is valid until the next call. */
const struct weir_record *weir_post_matcher_feed(struct weir_post_matcher *matcher,
                                                 const struct weir_record *record);
void weir_post_matcher_free(struct weir_post_matcher *matcher);

#endif
