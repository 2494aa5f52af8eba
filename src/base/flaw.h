/* Flaws: bugs that real transports shipped, each switched on by name at the one line whose rule it
 * breaks. Search for a constant to see why that line exists, and see docs/flaws.md. */
#ifndef WEIR_BASE_FLAW_H
#define WEIR_BASE_FLAW_H

#include "base/words.h"

/* clang-format off */
#define WEIR_FLAWS(X) \
    X(WEIR_FLAW_WINDOW_TOO_WIDE, "window-too-wide", "the return threshold is above what can ever be owed") \
    X(WEIR_FLAW_RING_FORGETS_ALLOWANCE, "ring-forgets-allowance", "a ring write clears the owed allowances without carrying them") \
    X(WEIR_FLAW_NO_REFUND, "no-refund", "a data send fails to post, and what it took and carried is not put back") \
    X(WEIR_FLAW_REFUND_WRONG_LANE, "refund-wrong-lane", "a credit message fails to post, and its credits go back to the low lane") \
    X(WEIR_FLAW_GATE_STUCK, "gate-stuck", "once a credit message has failed to post, none is tried again") \
    X(WEIR_FLAW_SETUP_ERROR_IGNORED, "setup-error-ignored", "the first QP fails to connect, and the second one's success hides it") \
    X(WEIR_FLAW_EVENTS_DROPPED, "events-dropped", "messages are dropped for a full event queue, and nothing recovers") \
    X(WEIR_FLAW_TRUST_LAST_BYTE, "trust-last-byte", "a ring slot is taken as whole as soon as its footer has landed") \
    X(WEIR_FLAW_GRANT_BEHIND_DATA, "grant-behind-data", "a credit message that cannot go at once queues behind the data") \
    X(WEIR_FLAW_NO_RESERVE, "no-reserve", "no buffer is kept for credit messages, so data can take them all") \
    X(WEIR_FLAW_LAST_SEND_UNSIGNALLED, "last-send-unsignalled", "the last of the shared send budget goes on an unsignalled send") \
    X(WEIR_FLAW_DEAD_PEER_KEEPS_BUDGET, "dead-peer-keeps-budget", "a failed peer's share of the shared send budget is not given back") \
    X(WEIR_FLAW_WAITER_NOT_WOKEN, "waiter-not-woken", "a shared resource comes back, and only its last user is retried") \
    X(WEIR_FLAW_CQ_TOO_SMALL, "cq-too-small", "a CQ is sized for one QP, however many feed it") \
    X(WEIR_FLAW_SRQ_NOT_REFILLED, "srq-not-refilled", "the shared receive queue is never refilled") \
    X(WEIR_FLAW_CROSSING_CONNECTS, "crossing-connects", "a late request from a crossing is taken for a restart") \
    X(WEIR_FLAW_STALE_REGISTRATION, "stale-registration", "a cached registration outlives its mapping") \
    X(WEIR_FLAW_CLOSE_WITHOUT_DRAIN, "close-without-drain", "a rank that has finished leaves without waiting for its messages to land")
/* clang-format on */

enum weir_flaw {
    WEIR_FLAWS(WEIR_AS_ENUM) WEIR_FLAW_COUNT
};
extern const struct weir_words weir_flaw_words;

#endif
