#include "record/recorder.h"

#include <stdarg.h>
#include <string.h>

void weir_recorder_init(struct weir_recorder *recorder, const struct weir_settings *settings,
                        struct weir_writer *writer, uint32_t rank)
{
    *recorder = (struct weir_recorder){
        .rank = rank,
        .writer = writer,
        .polled = writer ? weir_writer_polled(writer, rank) : NULL,
        .on_note = settings->on_note,
        .note_user = settings->note_user,
    };
}

static struct weir_record *slot_at(const struct weir_writer *writer, uint64_t number)
{
    return &writer->slots[(number - writer->base) & writer->mask];
}

static inline void fill_more(struct weir_record *more, const char *extra, size_t length)
{
    if (length >= WEIR_MORE_BYTES) {
        memcpy(more, extra, WEIR_MORE_BYTES);
        more->commit = WEIR_KIND_MORE;
    } else {
        *more = weir_record_of(WEIR_KIND_MORE, 0);
        memcpy(more, extra, length);
    }
}

/* All but the commit word. The stamps have only just been stored, and a copy of the whole record
 * would load them 16 bytes at a time: a load that spans two such stores has to wait for both. */
static inline void copy_fields(struct weir_record *slot, const struct weir_record *record)
{
    slot->t = record->t;
    slot->rank = __atomic_load_n(&record->rank, __ATOMIC_RELAXED); /* Kept apart from `peer`. */
    slot->peer = record->peer;
    memcpy(slot->body, record->body, sizeof slot->body);
}

static inline void append(struct weir_writer *writer, const struct weir_record *record,
                          const char *extra, size_t length)
{
    uint64_t next = writer->header->written;
    struct weir_record *slot = slot_at(writer, next++);
    copy_fields(slot, record);
    slot->commit = record->commit;
    for (size_t done = 0; done < length; done += WEIR_MORE_BYTES)
        fill_more(slot_at(writer, next++), extra + done, length - done);
    /* Orders the records before the count that makes them part of the trace. */
    __atomic_store_n(&writer->header->written, next, __ATOMIC_RELEASE);
}

static inline bool has_room(const struct weir_writer *writer)
{
    return writer->header->written + WEIR_GROUP_SLOTS <= writer->room_until;
}

static inline void overwrite(struct weir_record *slot, const struct weir_record *record,
                             const char *extra, size_t length)
{
    /* The slot reads as empty from before its first byte changes until after its last has. */
    __atomic_store_n(&slot->commit, 0, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    copy_fields(slot, record);
    for (size_t done = 0; done < length; done += WEIR_MORE_BYTES)
        fill_more(slot + 1 + done / WEIR_MORE_BYTES, extra + done, length - done);
    __atomic_store_n(&slot->commit, (record->commit & ~UINT64_C(0xff00)) | length << 8,
                     __ATOMIC_RELEASE);
}

static inline void keep_latest(struct weir_writer *writer, const struct weir_record *record,
                               const char *extra, struct weir_keep *keep)
{
    if (keep->slot || (keep->slot = weir_writer_table_slots(writer, 1U + keep->extra_slots)))
        overwrite(keep->slot, record, extra,
                  WEIR_MIN((size_t)record->extra, (size_t)keep->extra_slots * WEIR_MORE_BYTES));
}

void weir_record_keep(struct weir_recorder *recorder, const struct weir_record *record,
                      const void *extra, struct weir_keep *keep)
{
    if (weir_recorder_in_flight(recorder))
        keep_latest(recorder->writer, record, extra, keep);
}

void weir_record_forget(struct weir_recorder *recorder, struct weir_keep *keep)
{
    if (keep->slot)
        weir_writer_table_return(recorder->writer, keep->slot, 1U + keep->extra_slots);
    keep->slot = NULL;
}

void weir_record_packet(struct weir_recorder *recorder, int32_t peer,
                        const struct weir_packet_record *packet,
                        const struct weir_packet_extra *extra)
{
    if (!recorder->writer || recorder->writer->in_flight || !recorder->seq)
        return;
    bool any =
        extra->address || extra->swap_add || extra->compare || extra->rkey || extra->dma_length;
    struct weir_record record = weir_record_of(WEIR_KIND_PACKET, peer);
    record.t = recorder->now;
    record.rank = recorder->rank;
    record.packet = *packet;
    record.commit |= (any ? sizeof *extra : 0) << 8 | recorder->seq << 16;
    if (!has_room(recorder->writer))
        weir_writer_make_room(recorder->writer);
    append(recorder->writer, &record, (const char *)extra, record.extra);
}

static inline void stamp(struct weir_recorder *recorder, struct weir_record *record,
                         uint64_t extra_length)
{
    record->t = recorder->now;
    record->rank = recorder->rank;
    record->commit = record->kind | extra_length << 8 | ++recorder->seq << 16;
}

void weir_record_write(struct weir_recorder *recorder, struct weir_record *record,
                       const void *extra, size_t extra_length, struct weir_keep *keep)
{
    struct weir_writer *writer = recorder->writer;
    stamp(recorder, record, WEIR_MIN(extra_length, (size_t)WEIR_EXTRA_BYTES));
    if (writer) {
        if (!has_room(writer))
            weir_writer_make_room(writer);
        append(writer, record, extra, record->extra);
        if (keep && writer->in_flight)
            keep_latest(writer, record, extra, keep);
    }
    if (recorder->tap)
        recorder->tap(recorder->tap_user, record, extra);
    if (writer && writer->trouble) {
        const char *trouble = writer->trouble;
        writer->trouble = NULL;
        weir_warn(recorder, "the trace keeps only a flight tail from here on: %s", trouble);
    }
}

void weir_record_kept(struct weir_recorder *recorder, struct weir_record *record,
                      struct weir_keep *keep)
{
    struct weir_writer *writer = recorder->writer;
    struct weir_record *kept = keep ? keep->slot : NULL;
    if (writer && (!has_room(writer) || writer->trouble || (keep && !kept && writer->in_flight))) {
        weir_record_write(recorder, record, NULL, 0, keep);
        return;
    }
    stamp(recorder, record, 0);
    if (writer) {
        append(writer, record, NULL, 0);
        if (kept && writer->in_flight)
            overwrite(kept, record, NULL, 0);
    }
    if (recorder->tap)
        recorder->tap(recorder->tap_user, record, NULL);
}

__attribute__((format(printf, 3, 0))) static void
remark(struct weir_recorder *recorder, bool warning, const char *format, va_list arguments)
{
    char text[2 * WEIR_EXTRA_BYTES];
    vsnprintf(text, sizeof text, format, arguments);
    struct weir_record record = weir_record_of(WEIR_KIND_NOTE, WEIR_NO_PEER);
    record.note.warning = warning;
    weir_record_write(recorder, &record, text, strlen(text), NULL);
    if (recorder->on_note)
        recorder->on_note(recorder->note_user, warning, text);
}

void weir_note(struct weir_recorder *recorder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    remark(recorder, false, format, arguments);
    va_end(arguments);
}

void weir_warn(struct weir_recorder *recorder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    remark(recorder, true, format, arguments);
    va_end(arguments);
}
