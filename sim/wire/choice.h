/* What a repeatable run leaves open, as labelled choices whose harmless answer is 0.
 *
 * A choice is named by where it arises: "rank 1's third ibv_post_recv", "rank 0's fifth message".
 * That name survives changes elsewhere in the run, which is what lets a schedule be shrunk. The
 * answer comes from a list, or else from a hash of the name and the seed. One process runs at a
 * time, so whichever meets a choice answers it and logs it. */
#ifndef WEIR_WIRE_CHOICE_H
#define WEIR_WIRE_CHOICE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/words.h"

/* clang-format off */
#define WEIR_PICKS(X) \
    X(WEIR_PICK_CALL, "call", "a verbs call is made late") \
    X(WEIR_PICK_MESSAGE, "message", "a message is late, and those of other QPs pass it") \
    X(WEIR_PICK_DEVICE, "device", "the device takes a liberty that verbs allows") \
    X(WEIR_PICK_FAULT, "fault", "a fault with a rate fires")

enum weir_pick_kind { WEIR_PICKS(WEIR_AS_ENUM) WEIR_PICK_KINDS };
/* clang-format on */
extern const struct weir_words weir_pick_words;

enum {
    WEIR_MAX_PICKS = 8192
};

struct weir_pick {
    uint32_t rank;
    uint16_t kind;
    uint16_t what;   /* The verb, the device's choice, or the fault's place in its list. */
    uint64_t nth;    /* Of those with the same rank, kind and `what`, from 1. */
    uint64_t answer; /* For a call or a message, how late in nanoseconds. */
};

struct weir_choices {
    uint64_t seed;
    bool listed; /* Answers come from `given`, and are otherwise 0. */
    uint32_t given_count;
    uint64_t taken_count;                   /* May exceed what `taken` holds. */
    struct weir_pick given[WEIR_MAX_PICKS]; /* Sorted by weir_pick_compare(). */
    struct weir_pick taken[WEIR_MAX_PICKS]; /* The answers that were not 0, in order. */
};

/* By name, for qsort() and bsearch(). */
int weir_pick_compare(const void *a, const void *b);
uint64_t weir_mix(uint64_t state, uint64_t word);
/* Whether the seed gives this choice to one in 1 / rate. */
bool weir_pick_happens(uint64_t seed, const struct weir_pick *pick, double rate);

/* Each answers a choice and logs it. */
uint64_t weir_choices_delay_ns(struct weir_choices *choices, struct weir_pick pick);
uint32_t weir_choices_among(struct weir_choices *choices, struct weir_pick pick, uint32_t count);
bool weir_choices_whether(struct weir_choices *choices, struct weir_pick pick, double rate);

#endif
