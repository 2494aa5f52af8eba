#include "trace/stream.h"

#include <string.h>

enum {
    /* A merge has a buffer for every file, so the more files, the smaller each one. */
    ALL_BUFFERS_SLOTS = 1 << 18,
    LARGEST_BUFFER_SLOTS = 2048,
    SMALLEST_BUFFER_SLOTS = 32,
};

void weir_stream_open(struct weir_stream *stream, const struct weir_source *source,
                      enum weir_run_place from)
{
    size_t share = ALL_BUFFERS_SLOTS / (source->header.ranks / source->header.rank_count);
    *stream = (struct weir_stream){.source = source, .run = from};
    stream->capacity = CLAMP(share, SMALLEST_BUFFER_SLOTS, LARGEST_BUFFER_SLOTS);
    stream->buffer = g_new(struct weir_record, stream->capacity);
    stream->moment.extra = stream->extra;
}

void weir_stream_close(struct weir_stream *stream)
{
    g_free(stream->buffer);
}

static bool refill(struct weir_stream *stream)
{
    for (; stream->run < WEIR_RUNS; stream->run++, stream->slots_read = 0) {
        const struct weir_run *run = &stream->source->runs[stream->run];
        if (stream->slots_read == run->slots)
            continue;
        stream->taken = 0;
        stream->filled = WEIR_MIN(run->slots - stream->slots_read, stream->capacity);
        weir_read_at(run->fd, stream->buffer, stream->filled * WEIR_SLOT_BYTES,
                     run->offset + stream->slots_read * WEIR_SLOT_BYTES);
        stream->slots_read += stream->filled;
        return true;
    }
    return false;
}

static const struct weir_record *peek(struct weir_stream *stream)
{
    return stream->taken < stream->filled || refill(stream) ? &stream->buffer[stream->taken] : NULL;
}

static bool take_extra(struct weir_stream *stream, size_t length)
{
    for (size_t done = 0; done < length; done += WEIR_MORE_BYTES) {
        const struct weir_record *more = peek(stream);
        if (!more || more->kind != WEIR_KIND_MORE)
            return false;
        memcpy(stream->extra + done, more, WEIR_MORE_BYTES);
        stream->taken++;
    }
    stream->extra[length] = 0;
    return true;
}

static inline bool makes_sense(const struct weir_source *source, const struct weir_record *record)
{
    return record->kind > WEIR_KIND_MORE && record->seq > 0 &&
           weir_source_has_rank(source, record->rank) && record->peer >= WEIR_NO_PEER &&
           record->peer < (int32_t)source->header.ranks;
}

WEIR_SELDOM static bool next_with_care(struct weir_stream *stream)
{
    struct weir_record *record = &stream->moment.record;
    for (const struct weir_record *slot; (slot = peek(stream));) {
        *record = *slot;
        stream->taken++;
        stream->place = stream->run;
        if (stream->source->header.flags & WEIR_FILE_VERBS)
            record->rank = stream->source->header.first_rank;
        if (stream->run >= WEIR_RUN_TAIL && !stream->began_tail) {
            if (record->kind == WEIR_KIND_MORE)
                continue; /* The record that it belongs to was overwritten. */
            stream->began_tail = true;
        }
        if (makes_sense(stream->source, record) && take_extra(stream, record->extra)) {
            stream->moment.own_t = record->t;
            return true;
        }
        stream->bad_slots++;
    }
    return false;
}

/* Nine records in ten are sound, have no extra bytes, and are already in the buffer. */
bool weir_stream_next(struct weir_stream *stream)
{
    const struct weir_record *slot = &stream->buffer[stream->taken];
    if (stream->taken == stream->filled || stream->run != WEIR_RUN_LOG || slot->extra ||
        stream->source->header.flags & WEIR_FILE_VERBS || !makes_sense(stream->source, slot))
        return next_with_care(stream);
    stream->taken++;
    stream->place = WEIR_RUN_LOG;
    stream->moment.record = *slot;
    stream->moment.own_t = slot->t;
    stream->extra[0] = 0;
    return true;
}
