/* Whatever verbs and the network leave open is a labelled choice, and a chooser answers it.
 *
 * A run is a function of its plan and these answers. Answer 0 is always the harmless one, so a
 * search can try every answer in turn, and a failing run shrinks by turning answers into zeroes. */
#ifndef WEIR_FAULT_CHOOSER_H
#define WEIR_FAULT_CHOOSER_H

#include <stdint.h>

#include "base/words.h"

/* clang-format off */
#define WEIR_CHOICES(X) \
    X(WEIR_CHOOSE_RANK, "rank", "who runs next, of the ranks that are ready at one instant") \
    X(WEIR_CHOOSE_TURN_DELAY, "turn-delay", "how late a rank's next turn comes") \
    X(WEIR_CHOOSE_WIRE_DELAY, "wire-delay", "how long a packet waits in the switch") \
    X(WEIR_CHOOSE_OOB_DELAY, "oob-delay", "how late an out-of-band message comes") \
    X(WEIR_CHOOSE_COMPLETION_DELAY, "completion-delay", "how late a completion becomes visible") \
    X(WEIR_CHOOSE_PLACEMENT, "placement", "in which order a write's bytes land") \
    X(WEIR_CHOOSE_QP_TURN, "qp-turn", "whether a QP first acknowledges or sends") \
    X(WEIR_CHOOSE_FLUSH_ORDER, "flush-order", "whether a failed QP first flushes sends or receives") \
    X(WEIR_CHOOSE_FAULT, "fault", "whether a fault fires") \
    X(WEIR_CHOOSE_REPEAT_DELAY, "repeat-delay", "how long after an out-of-band message its repeat comes") \
    X(WEIR_CHOOSE_READY_DELAY, "ready-delay", "how late a connected QP is reported ready")

enum weir_choice_kind { WEIR_CHOICES(WEIR_AS_ENUM) WEIR_CHOICE_COUNT };
/* clang-format on */
extern const struct weir_words weir_choice_words;

struct weir_choice {
    enum weir_choice_kind kind;
    uint32_t rank;  /* Whom it concerns. */
    uint32_t count; /* The answers are 0 to count - 1, and there are at least two. */
    double rate;    /* For a fault, how often the user wants answer 1. */
};

/* The first member of each chooser's own struct. */
struct weir_chooser {
    uint32_t (*choose)(struct weir_chooser *chooser, const struct weir_choice *choice);
};

/* With fewer than two answers there is nothing to ask. */
static inline uint32_t weir_choose(struct weir_chooser *chooser, enum weir_choice_kind kind,
                                   uint32_t rank, uint32_t count)
{
    if (count < 2)
        return 0;
    return chooser->choose(chooser, &(struct weir_choice){kind, rank, count, 0});
}

/* Answers from a seed. The seed first picks how unruly each kind of choice is for the whole run,
 * since some bugs need one thing to be late while everything else is on time. */
struct weir_random_chooser {
    struct weir_chooser chooser;
    uint64_t state;
    double unruly[WEIR_CHOICE_COUNT]; /* How often an answer is drawn, rather than 0. */
};

/* Both return `&random->chooser`, and need no freeing. */
struct weir_chooser *weir_random_chooser_init(struct weir_random_chooser *random, uint64_t seed);
/* Draws only whether faults fire and when repeats come: for measuring, and for teaching. */
struct weir_chooser *weir_calm_chooser_init(struct weir_random_chooser *random, uint64_t seed);

#endif
