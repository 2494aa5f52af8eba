/* Flaws: bugs that real transports shipped, each switched on by name at the one line whose rule it
 * breaks. Search for a constant to see why that line exists. */
#ifndef WEIR_BASE_FLAW_H
#define WEIR_BASE_FLAW_H

#include "base/words.h"

/* clang-format off */
#define WEIR_FLAWS(X) \
    X(WEIR_FLAW_WINDOW_TOO_WIDE, "window-too-wide", "the return threshold is above what can ever be owed") \
    X(WEIR_FLAW_RING_FORGETS_ALLOWANCE, "ring-forgets-allowance", "a ring write clears the owed allowances without carrying them") \
    X(WEIR_FLAW_NO_REFUND, "no-refund", "a data send fails to post, and what it took and carried is not put back") \
    X(WEIR_FLAW_REFUND_WRONG_LANE, "refund-wrong-lane", "a credit message fails to post, and its credits go back to the low lane")
/* clang-format on */

enum weir_flaw {
    WEIR_FLAWS(WEIR_AS_ENUM) WEIR_FLAW_COUNT
};
extern const struct weir_words weir_flaw_words;

#endif
