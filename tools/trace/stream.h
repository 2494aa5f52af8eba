/* A stream reads one source's records in the order written, through a small buffer. It joins each
 * record to its extra bytes, and counts the slots that make no sense instead of giving them. */
#ifndef WEIR_TRACE_STREAM_H
#define WEIR_TRACE_STREAM_H

#include "trace/source.h"
#include "trace/trace.h"

struct weir_stream {
    struct weir_moment moment; /* On the rank's own clock. */
    enum weir_run_place place; /* Where that record began. */
    uint64_t bad_slots;

    const struct weir_source *source;
    enum weir_run_place run;
    uint64_t slots_read; /* Of that run. */
    struct weir_record *buffer;
    size_t capacity, filled, taken;
    bool began_tail;
    uint8_t extra[WEIR_GROUP_SLOTS * WEIR_MORE_BYTES];
};

void weir_stream_open(struct weir_stream *stream, const struct weir_source *source,
                      enum weir_run_place from);
/* False at the end. The record's rank is one of the source's and its peer is within the job. */
bool weir_stream_next(struct weir_stream *stream);
void weir_stream_close(struct weir_stream *stream);

#endif
