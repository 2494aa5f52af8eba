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

static void append(struct weir_writer *writer, const struct weir_record *record, const char *extra)
{
    uint64_t next = writer->header->written;
    if (next + WEIR_GROUP_SLOTS > writer->room_until)
        weir_writer_make_room(writer);
    *slot_at(writer, next++) = *record;
    for (size_t length = record->extra, done = 0; done < length; done += WEIR_MORE_BYTES) {
        struct weir_record *more = slot_at(writer, next++);
        *more = weir_record_of(WEIR_KIND_MORE, 0);
        memcpy(more, extra + done, WEIR_MIN(length - done, (size_t)WEIR_MORE_BYTES));
    }
    /* Orders the records before the count that makes them part of the trace. */
    __atomic_store_n(&writer->header->written, next, __ATOMIC_RELEASE);
}

static void keep_latest(struct weir_writer *writer, const struct weir_record *record,
                        struct weir_keep *keep)
{
    if (!keep->slot && !(keep->slot = weir_writer_table_slot(writer)))
        return;
    struct weir_record bare = *record;
    bare.extra = 0;
    /* The slot reads as empty from before its first byte changes until after its last has. */
    __atomic_store_n(&keep->slot->commit, 0, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    memcpy(keep->slot, &bare, offsetof(struct weir_record, commit));
    __atomic_store_n(&keep->slot->commit, bare.commit, __ATOMIC_RELEASE);
}

void weir_record_write(struct weir_recorder *recorder, struct weir_record *record,
                       const void *extra, size_t extra_length, struct weir_keep *keep)
{
    struct weir_writer *writer = recorder->writer;
    record->t = recorder->now;
    record->rank = recorder->rank;
    record->commit = record->kind | WEIR_MIN(extra_length, (size_t)WEIR_EXTRA_BYTES) << 8 |
                     ++recorder->seq << 16;
    if (writer) {
        append(writer, record, extra);
        if (keep && writer->in_flight)
            keep_latest(writer, record, keep);
    }
    if (recorder->tap)
        recorder->tap(recorder->tap_user, record, extra);
    if (writer && writer->trouble) {
        const char *trouble = writer->trouble;
        writer->trouble = NULL;
        weir_warn(recorder, "the trace keeps only a flight tail from here on: %s", trouble);
    }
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
