/* What a fault holds, and the rule by which it fires. Plain data and no GLib, since `weir exec`
 * hands both to other people's programs. */
#ifndef WEIR_FAULT_RULE_H
#define WEIR_FAULT_RULE_H

#include "base/units.h"
#include "fault/fault.h"
#include "record/verbs.h"

enum {
    WEIR_MAX_FAULTS = 32
};
#define WEIR_EVERY_RANK UINT64_MAX

struct weir_fault {
    enum weir_fault_kind kind;
    enum weir_verb verb; /* With `error`, for WEIR_FAULT_CALL; otherwise 0. */
    int error;
    bool once;    /* As in its row. */
    double rate;  /* Or 0. */
    uint64_t nth; /* Or 0. */
    uint64_t rank, at_ns, until_ns;
    uint64_t time_ns;     /* `by=` or `for=`. */
    uint64_t seen, fired; /* Atomic, since forked ranks share them. */
    char text[160];
};

struct weir_faults {
    size_t count;
    unsigned kinds; /* A bit for each kind in the list. */
    uint64_t seed;  /* For processes that have no chooser. */
    struct weir_fault fault[WEIR_MAX_FAULTS];
};

enum weir_fault_ruling {
    WEIR_FAULT_RESTS,
    WEIR_FAULT_FIRES,
    WEIR_FAULT_BY_CHANCE, /* At its rate. */
};

static inline bool weir_fault_concerns(const struct weir_fault *fault, uint32_t rank)
{
    return fault->rank == WEIR_EVERY_RANK || fault->rank == rank;
}

/* Here is an opportunity, which is counted. */
static inline enum weir_fault_ruling weir_fault_rule(struct weir_fault *fault, uint32_t rank,
                                                     uint64_t now_ns)
{
    if (!weir_fault_concerns(fault, rank) || now_ns < fault->at_ns || now_ns >= fault->until_ns)
        return WEIR_FAULT_RESTS;
    if (fault->rate > 0)
        return WEIR_FAULT_BY_CHANCE;
    bool fires = fault->nth ? __atomic_add_fetch(&fault->seen, 1, __ATOMIC_RELAXED) == fault->nth
                            : !fault->once;
    return fires ? WEIR_FAULT_FIRES : WEIR_FAULT_RESTS;
}

/* When the fault strikes this rank without any opportunity, or WEIR_NEVER. */
static inline uint64_t weir_fault_moment_ns(const struct weir_fault *fault, uint32_t rank)
{
    bool timed = fault->once && fault->rate == 0 && !fault->nth;
    return timed && weir_fault_concerns(fault, rank) ? fault->at_ns : WEIR_NEVER;
}

#endif
