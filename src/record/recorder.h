/* A recorder is one rank's pen: it stamps each record with the time, the rank and the next number,
 * and passes it to the trace file and to whoever is listening. */
#ifndef WEIR_RECORD_RECORDER_H
#define WEIR_RECORD_RECORDER_H

#include "base/error.h"
#include "record/writer.h"

/* Sees each record as it is made. The simulator audits this way, and replay compares. */
typedef void weir_tap(void *user, const struct weir_record *record, const void *extra);

struct weir_recorder {
    uint32_t rank;
    uint64_t now;               /* Whoever reads the clock sets this. */
    uint64_t seq;               /* Of the last record. */
    struct weir_writer *writer; /* NULL with trace=off. */
    struct weir_polled *polled;
    weir_tap *tap;
    void *tap_user;
    weir_note_handler *on_note;
    void *note_user;
    bool failed; /* A failure or an imbalance was recorded, so the trace is worth keeping. */
};

/* Where a flight trace keeps the latest record about one thing. Zero until first needed. */
struct weir_keep {
    struct weir_record *slot;
    uint8_t extra_slots; /* Set it first to keep extra bytes too, 56 in each. */
};

void weir_recorder_init(struct weir_recorder *recorder, const struct weir_settings *settings,
                        struct weir_writer *writer, uint32_t rank);

/* `keep` may be NULL. Extra bytes beyond WEIR_EXTRA_BYTES are dropped. */
void weir_record_write(struct weir_recorder *recorder, struct weir_record *record,
                       const void *extra, size_t extra_length, struct weir_keep *keep);

/* The same for a record with no extra bytes, as nine in ten are, in a third of the instructions. */
void weir_record_kept(struct weir_recorder *recorder, struct weir_record *record,
                      struct weir_keep *keep);

/* Keeps a record that has been written, in a second place or only now that it proves to matter. */
void weir_record_keep(struct weir_recorder *recorder, const struct weir_record *record,
                      const void *extra, struct weir_keep *keep);
/* Empties the keep, and lets its slots be used again. */
void weir_record_forget(struct weir_recorder *recorder, struct weir_keep *keep);
/* Only a full trace has packets. They take no number, and are not tapped. */
void weir_record_packet(struct weir_recorder *recorder, int32_t peer,
                        const struct weir_packet_record *packet,
                        const struct weir_packet_extra *extra);

static inline void weir_record(struct weir_recorder *recorder, struct weir_record *record)
{
    weir_record_kept(recorder, record, NULL);
}

static inline bool weir_recorder_in_flight(const struct weir_recorder *recorder)
{
    return recorder->writer && recorder->writer->in_flight;
}

/* weir_record_kept() for a recorder with a writer and no tap, in a third of the instructions. */
static inline void weir_record_quickly(struct weir_recorder *recorder, struct weir_record *record,
                                       struct weir_keep *keep)
{
    struct weir_writer *writer = recorder->writer;
    struct weir_record *kept = keep->slot;
    if (!kept) { /* Nothing has a slot until the trace is in flight. */
        weir_record_kept(recorder, record, keep);
        return;
    }
    record->t = recorder->now;
    record->rank = recorder->rank;
    record->commit = record->kind | ++recorder->seq << 16;
    uint64_t written = writer->header->written;
    writer->slots[written & writer->mask] = *record;
    __atomic_store_n(&writer->header->written, written + 1, __ATOMIC_RELEASE);
    __atomic_store_n(&kept->commit, 0, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    __builtin_memcpy(kept, record, offsetof(struct weir_record, commit));
    __atomic_store_n(&kept->commit, record->commit, __ATOMIC_RELEASE);
}

/* All that an empty poll leaves behind. */
static inline void weir_record_empty_poll(struct weir_recorder *recorder)
{
    if (recorder->polled)
        *recorder->polled = (struct weir_polled){recorder->now, recorder->seq};
}

WEIR_PRINTF(2) void weir_note(struct weir_recorder *recorder, const char *format, ...);
WEIR_PRINTF(2) void weir_warn(struct weir_recorder *recorder, const char *format, ...);

#endif
