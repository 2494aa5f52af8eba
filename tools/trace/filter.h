/* A filter chooses records by rank, peer, kind and time. `dump` and the pictures share it. */
#ifndef WEIR_TRACE_FILTER_H
#define WEIR_TRACE_FILTER_H

#include <glib.h>

#include "trace/trace.h"

/* As typed; NULL chooses everything. Each may be a list: "0,2-5", "post,arrive". */
struct weir_filter_words {
    char *ranks, *peers, *kinds, *from, *to;
};

struct weir_filter {
    bool *ranks, *peers; /* By rank; NULL for all. */
    bool skip_kind[UINT8_MAX + 1];
    uint64_t from_ns, to_ns; /* Both are included. */
};

/* The filter must be cleared, even after a failure. */
enum weir_status weir_filter_parse(struct weir_filter *filter,
                                   const struct weir_filter_words *words,
                                   const struct weir_trace *trace, struct weir_error *error);
void weir_filter_clear(struct weir_filter *filter);
void weir_filter_words_clear(struct weir_filter_words *words);

static inline bool weir_filter_passes(const struct weir_filter *filter,
                                      const struct weir_record *record)
{
    return !filter->skip_kind[record->kind] && record->t >= filter->from_ns &&
           record->t <= filter->to_ns && (!filter->ranks || filter->ranks[record->rank]) &&
           (!filter->peers || (record->peer != WEIR_NO_PEER && filter->peers[record->peer]));
}

#endif
