/* What it costs to write the records of one message: bench-records TRACE flight|full|lttng FOLDER
 *
 * It takes the last of rank 0's records from a ping-pong's trace and writes them over and over,
 * through Weir's recorder into FOLDER or through LTTng-UST. It prints nanoseconds a message, for
 * one message sent and one received. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "programs/tracepoint.h"

#include <glib.h>
#include <stdio.h>

#include "core/core.h"
#include "record/recorder.h"
#include "trace/trace.h"

enum {
    MESSAGES = 32, /* A whole cycle of signalled sends and ring slots. */
    SKIPPED = 32,  /* The last ones, which are mixed with closing. */
    LAPS = 8000,
};

struct sample {
    struct weir_record record;
    struct weir_keep *keep;
    uint8_t extra[WEIR_EXTRA_BYTES];
};

static bool is_message(const struct weir_record *record)
{
    return record->kind == WEIR_KIND_POST && record->wire.type == WEIR_MESSAGE_ACTIVE;
}

static GArray *take_samples(const struct weir_trace *trace)
{
    GArray *samples = g_array_new(FALSE, FALSE, sizeof(struct sample));
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(guint));
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));) {
        if (moment->record.rank != 0)
            continue;
        if (is_message(&moment->record))
            g_array_append_val(starts, samples->len);
        struct sample sample = {moment->record};
        memcpy(sample.extra, moment->extra, moment->record.extra);
        g_array_append_val(samples, sample);
    }
    weir_cursor_free(cursor);
    if (starts->len < MESSAGES + SKIPPED)
        g_error("the trace has too few messages");
    g_array_set_size(samples, g_array_index(starts, guint, starts->len - SKIPPED));
    return g_array_remove_range(samples, 0,
                                g_array_index(starts, guint, starts->len - SKIPPED - MESSAGES));
}

static void write_to_lttng(const GArray *samples)
{
    if (!lttng_ust_tracepoint_enabled(weir, record))
        g_error("no LTTng session is recording");
    const struct sample *first = (const struct sample *)samples->data;
    for (int lap = 0; lap < LAPS; lap++)
        for (const struct sample *sample = first; sample < first + samples->len; sample++)
            lttng_ust_tracepoint(weir, record, &sample->record, sample->extra);
}

/* A flight trace also copies these to its table. */
static struct weir_keep *keep_for(const struct weir_record *record)
{
    static struct weir_keep ledgers[WEIR_LEDGER_COUNT], others[WEIR_KIND_COUNT];
    if (record->kind == WEIR_KIND_CREDIT)
        return &ledgers[record->credit.ledger];
    bool kept = record->kind >= WEIR_KIND_STATE && record->kind <= WEIR_KIND_PROGRAM;
    return kept ? &others[record->kind] : NULL;
}

static void write_to_weir(GArray *samples, struct weir_recorder *recorder)
{
    struct sample *first = (struct sample *)samples->data;
    for (struct sample *sample = first; sample < first + samples->len; sample++)
        sample->keep = keep_for(&sample->record);
    for (int lap = 0; lap < LAPS; lap++)
        for (struct sample *sample = first; sample < first + samples->len; sample++)
            if (sample->record.extra)
                weir_record_write(recorder, &sample->record, sample->extra, sample->record.extra,
                                  sample->keep);
            else
                weir_record_kept(recorder, &sample->record, sample->keep);
}

static void open_recorder(struct weir_recorder *recorder, bool full, const char *folder)
{
    static struct weir_settings settings;
    struct weir_error error;
    struct weir_writer *writer;
    weir_settings_init(&settings);
    settings.trace = full ? WEIR_TRACE_FULL : WEIR_TRACE_FLIGHT;
    struct weir_writer_plan plan = {&settings, weir_machines, folder, .ranks = 1, .rank_count = 1};
    if (weir_writer_open(&plan, &writer, &error) != WEIR_OK)
        g_error("%s", error.message);
    weir_recorder_init(recorder, &settings, writer, 0);
}

int main(int argc, char **argv)
{
    struct weir_error error = {.message = "usage: bench-records TRACE flight|full|lttng FOLDER"};
    struct weir_trace *trace;
    if (argc != 4 || weir_trace_open(argv[1], &trace, &error) != WEIR_OK)
        g_error("%s", error.message);
    g_autoptr(GArray) samples = take_samples(trace);
    weir_trace_close(trace);

    struct weir_recorder recorder = {0};
    if (!g_str_equal(argv[2], "lttng"))
        open_recorder(&recorder, g_str_equal(argv[2], "full"), argv[3]);
    gint64 start_us = g_get_monotonic_time();
    if (recorder.writer)
        write_to_weir(samples, &recorder);
    else
        write_to_lttng(samples);
    printf("result %f\nrecords a message %.1f\n",
           (double)(g_get_monotonic_time() - start_us) * 1e3 / LAPS / MESSAGES,
           (double)samples->len / MESSAGES);
    weir_writer_close(recorder.writer);
    return 0;
}
