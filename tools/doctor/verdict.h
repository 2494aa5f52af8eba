/* What the doctor concludes, and how that is printed. */
#ifndef WEIR_DOCTOR_VERDICT_H
#define WEIR_DOCTOR_VERDICT_H

#include <glib.h>
#include <json.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/words.h"

/* clang-format off */
#define WEIR_VERDICTS(X) \
    X(WEIR_VERDICT_OK, "ok", "every rank finished, and every ledger sums") \
    X(WEIR_VERDICT_RUNNING, "running", "the job is alive and moving") \
    X(WEIR_VERDICT_DEADLOCK, "deadlock", "nothing can ever move") \
    X(WEIR_VERDICT_STALLED, "stalled", "nothing is moving, but the program still could act") \
    X(WEIR_VERDICT_VIOLATION, "violation", "a ledger, an order or a payload is wrong") \
    X(WEIR_VERDICT_FAILED, "failed", "an error was reported") \
    X(WEIR_VERDICT_UNKNOWN, "unknown", "the trace does not say")

#define WEIR_CAUSES(X) \
    X(WEIR_CAUSE_NONE, "none", "no cause is known") \
    X(WEIR_CAUSE_CREDIT_LEAKED, "credit-leaked", "a ledger no longer sums") \
    X(WEIR_CAUSE_CREDIT_WITHHELD, "credit-withheld", "a sender is parked for credits that are owed, and no rule will send them") \
    X(WEIR_CAUSE_GRANT_BLOCKED, "grant-blocked", "the credit message waits for what it would itself provide") \
    X(WEIR_CAUSE_NEVER_RETRIED, "never-retried", "the resource came back and its waiter was not woken") \
    X(WEIR_CAUSE_UNSIGNALLED, "unsignalled", "resources are held by sends that will never complete visibly") \
    X(WEIR_CAUSE_RECEIVER_NOT_READY, "receiver-not-ready", "RNR with no receive coming") \
    X(WEIR_CAUSE_CQ_OVERRUN, "cq-overrun", "more completions or events than the queue holds") \
    X(WEIR_CAUSE_BUFFER_HELD, "buffer-held", "receive buffers are held by work that needs another receive to finish") \
    X(WEIR_CAUSE_NOT_CONNECTED, "not-connected", "a handshake cannot finish, or the peer's QP cannot receive") \
    X(WEIR_CAUSE_NO_PROGRESS, "no-progress", "a rank has work waiting and does not poll") \
    X(WEIR_CAUSE_OVERFLOW_FULL, "overflow-full", "the program needs more buffering than it has") \
    X(WEIR_CAUSE_APPLICATION_WAIT, "application-wait", "the transport is idle: ranks wait on one another, or for a message nobody sends") \
    X(WEIR_CAUSE_PEER_GONE, "peer-gone", "a peer died or left") \
    X(WEIR_CAUSE_CORRUPTION, "corruption", "wrong, lost, repeated or reordered data")

enum weir_verdict_kind { WEIR_VERDICTS(WEIR_AS_ENUM) };
enum weir_cause { WEIR_CAUSES(WEIR_AS_ENUM) };
/* clang-format on */

extern const struct weir_words weir_verdict_words, weir_cause_words;

struct weir_evidence {
    uint32_t rank;
    uint64_t seq, t;
    char *says;
};

/* For a verbs program: who a rank is, and the QPs that a verdict is about. */
struct weir_blamed_process {
    uint32_t rank, pid;
    char *program, *host;
};

struct weir_blamed_qp {
    uint32_t rank, number;
};

struct weir_verdict {
    enum weir_verdict_kind kind;
    enum weir_cause cause;
    GArray *ranks;              /* Of uint32_t; the culprit first. */
    GString *summary;           /* A sentence or two. */
    GArray *evidence;           /* Of struct weir_evidence. */
    struct weir_delays *delays; /* NULL unless it is `ok` or `running`. */
    GArray *processes, *qps;    /* Of the two structs above; the culprit first. */
};

struct weir_verdict *weir_verdict_new(enum weir_verdict_kind kind, enum weir_cause cause);
void weir_verdict_free(struct weir_verdict *verdict);
bool weir_verdict_names_qp(const struct weir_verdict *verdict, uint32_t rank, uint32_t number);

/* `trace_path`, which may be NULL, is for the line that suggests what to run next. */
void weir_verdict_print(const struct weir_verdict *verdict, const char *trace_path, FILE *out);
json_object *weir_verdict_json(const struct weir_verdict *verdict);

#endif
