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

enum weir_decision_kind {
    WEIR_DECISION_CALL,    /* A verbs call is made late. */
    WEIR_DECISION_MESSAGE, /* A message is late, and those of other QPs pass it. */
    WEIR_DECISION_DEVICE,  /* The device takes a liberty that verbs allows. */
    WEIR_DECISION_FAULT,   /* A fault with a rate fires. */
    WEIR_DECISION_KINDS,
};

enum {
    WEIR_MAX_DECISIONS = 8192
};

struct weir_decision {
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
    uint64_t taken_count;                           /* May exceed what `taken` holds. */
    struct weir_decision given[WEIR_MAX_DECISIONS]; /* Sorted by weir_decision_compare(). */
    struct weir_decision taken[WEIR_MAX_DECISIONS]; /* The answers that were not 0, in order. */
};

/* By name, for qsort() and bsearch(). */
int weir_decision_compare(const void *a, const void *b);
uint64_t weir_mix(uint64_t state, uint64_t word);
/* Whether the seed gives this choice to one in 1 / rate. */
bool weir_decision_happens(uint64_t seed, const struct weir_decision *decision, double rate);

/* Each answers a choice and logs it. */
uint64_t weir_choices_delay_ns(struct weir_choices *choices, struct weir_decision decision);
uint32_t weir_choices_among(struct weir_choices *choices, struct weir_decision decision,
                            uint32_t count);
bool weir_choices_whether(struct weir_choices *choices, struct weir_decision decision, double rate);

#endif
