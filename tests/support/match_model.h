/* Matching, the naive way: arrays that are searched from the start, written from the rules in
 * weir/match.h and sharing no code with the library. */
#ifndef WEIR_TESTS_MATCH_MODEL_H
#define WEIR_TESTS_MATCH_MODEL_H

#include <stdbool.h>
#include <weir/match.h>

enum {
    MODEL_ENTRIES = 256,
    MODEL_PUTS = 256,
    MODEL_QUEUES = 2
};

struct model_entry {
    struct weir_match given;
    unsigned linked_at; /* Its place in its list, or 0 if it is in none. */
    size_t used;
    unsigned holds;                 /* Messages kept in an overflow block. */
    unsigned links, unlinks, frees; /* The life events that it has earned. */
};

/* Where a put's data went. */
struct model_landing {
    struct model_entry *entry;
    size_t offset, length;
};

struct model_put {
    int source;
    struct weir_match given;
    bool eager, kept, was_kept;
    struct model_landing block, landing;
};

struct model {
    struct model_entry entries[MODEL_ENTRIES];
    struct model_put *accepted[MODEL_PUTS];
    unsigned entry_count, accepted_count, clock;
    size_t overflow_bytes, slots[MODEL_QUEUES]; /* What is free. */
};

/* False if the target must refuse it for now. */
bool model_arrive(struct model *model, struct model_put *put);
struct model_entry *model_append(struct model *model, const struct weir_match *given);

#endif
