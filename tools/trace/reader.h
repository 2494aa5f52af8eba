/* The inside of an open trace, shared by the reader's chapters:
 *
 *     trace.c     finds the files of one job       source.c, snapshot.c   one file
 *     survey.c    reads each through, once         causes.c               who sent what
 *     clocks.c    makes their clocks agree         cursor.c               merges them
 *
 * census.h has the further chapters for verbs programs.
 */
#ifndef WEIR_TRACE_READER_H
#define WEIR_TRACE_READER_H

#include "trace/dictionary.h"
#include "trace/source.h"
#include "trace/trace.h"

struct weir_trace {
    struct weir_trace_info info;
    struct weir_trace_rank *rank;
    GPtrArray *sources;  /* In order of rank. */
    uint32_t *source_of; /* By rank; meaningful if the rank is present. */
    GPtrArray *problems;
    GHashTable *channels;
    GStringChunk *texts;
    struct weir_dictionary *dictionary;
    struct weir_spool spool;
    GPtrArray *queues; /* Of a verbs program's; see census.h. */
    GHashTable *qps_by_number;
    GByteArray *packed_ranks; /* From a .wtz: each rank's enum weir_packed_flags. */
};

static inline struct weir_source *weir_trace_source(const struct weir_trace *trace, size_t index)
{
    return g_ptr_array_index(trace->sources, index);
}

WEIR_PRINTF(2) void weir_trace_complain(struct weir_trace *trace, const char *format, ...);
/* Sets each rank's flags, and fills in the channels. */
void weir_trace_survey(struct weir_trace *trace, struct weir_source *source);
/* Sets each source's shift. */
void weir_trace_set_clocks(struct weir_trace *trace);

/* A time of this source's on the trace's clock. */
static inline uint64_t weir_source_time(const struct weir_source *source, uint64_t own_t)
{
    return (int64_t)(own_t + source->shift) < 0 ? 0 : own_t + source->shift;
}

#endif
