/* The survey reads each file through once when the trace is opened. A rank numbers its records, so
 * a gap anywhere but before a flight tail is damage. On the way it notes the messages that passed
 * between files, for the merge and for the clocks. */
#include <inttypes.h>

#include "base/units.h"
#include "trace/census.h"
#include "trace/stream.h"

/* How long the last progress call of a file is taken to have lasted, at most. */
#define LONGEST_PROGRESS_NS (100 * WEIR_MS)

struct rank_survey {
    uint64_t seq;
    bool in_tail;
};

struct survey {
    struct weir_trace *trace;
    struct weir_source *source;
    struct rank_survey *ranks;
    uint64_t gaps, strange_kinds;
    uint32_t first_gap_rank;
    uint64_t first_gap_seq;
    GPtrArray *unbounded; /* Channels with arrivals stamped `t`. */
    uint64_t t;
};

static void check_sequence(struct survey *survey, const struct weir_stream *stream)
{
    const struct weir_record *record = &stream->moment.record;
    if (record->kind == WEIR_KIND_PACKET)
        return;
    struct rank_survey *rank = &survey->ranks[record->rank - survey->source->header.first_rank];
    bool may_skip = survey->source->lapped && stream->place >= WEIR_RUN_TABLE && !rank->in_tail;
    bool restarts = record->seq == 1;
    if (record->seq != rank->seq + 1 && !may_skip && !restarts && !survey->gaps++) {
        survey->first_gap_rank = record->rank;
        survey->first_gap_seq = rank->seq;
    }
    rank->seq = record->seq + weir_record_moves_balance(record);
    rank->in_tail = stream->place >= WEIR_RUN_TAIL;
}

/* A progress call reads the time and then polls, so an arrival's stamp is too early. But it has
 * happened by the next time that its rank reads the clock. */
static void bound_arrivals(struct survey *survey, uint64_t by)
{
    for (guint i = 0; i < survey->unbounded->len; i++)
        weir_channel_bound_arrivals(g_ptr_array_index(survey->unbounded, i), by);
    g_ptr_array_set_size(survey->unbounded, 0);
}

static void note_message(struct survey *survey, const struct weir_record *record)
{
    if (survey->unbounded->len && record->t > survey->t)
        bound_arrivals(survey, record->t);
    survey->t = record->t;
    struct weir_message_end end;
    if (!weir_trace_message_end(survey->trace, record, &end) ||
        weir_source_has_rank(survey->source, (uint32_t)record->peer))
        return;
    struct weir_channel *channel = weir_channels_note(survey->trace->channels, &end, record->t);
    if (channel && !end.sent && survey->trace->info.verbs) /* The watch reads the clock after. */
        weir_channel_bound_arrivals(channel, record->t);
    else if (channel && !end.sent)
        g_ptr_array_add(survey->unbounded, channel);
}

static uint64_t read_through(struct survey *survey)
{
    struct weir_source *source = survey->source;
    struct weir_stream stream;
    weir_stream_open(&stream, source, WEIR_RUN_LOG);
    while (weir_stream_next(&stream)) {
        struct weir_record *record = &stream.moment.record;
        if (source->census)
            weir_translate(survey->trace, source, record);
        if (!source->has_records) {
            source->has_records = true;
            source->has_first_record = record->seq == 1;
            source->first_t = record->t;
        }
        source->last_t = record->t;
        check_sequence(survey, &stream);
        if (source->header.rank_count < source->header.ranks || source->census)
            note_message(survey, record); /* Otherwise no message leaves the file. */
        survey->strange_kinds +=
            record->kind >= WEIR_KIND_COUNT && !survey->trace->dictionary->kinds[record->kind].name;
    }
    weir_stream_close(&stream);
    uint64_t polled = source->polled[0].t, latest = survey->t + LONGEST_PROGRESS_NS;
    bound_arrivals(survey, polled > survey->t ? polled : latest);
    return stream.bad_slots + survey->strange_kinds;
}

/* Gives whether any of the file's facts may be missing. */
static bool report(const struct survey *survey, uint64_t bad_slots)
{
    struct weir_trace *trace = survey->trace;
    const struct weir_source *source = survey->source;
    guint before = trace->problems->len;
    if (source->cut)
        weir_trace_complain(trace, "%s is cut short: it ends at byte %" PRIu64, source->name,
                            source->size);
    if (bad_slots)
        weir_trace_complain(trace, "%s is damaged: %" PRIu64 " of its slots cannot be read",
                            source->name, bad_slots);
    if (survey->gaps)
        weir_trace_complain(trace, "%s lacks records, first after rank %u #%" PRIu64, source->name,
                            survey->first_gap_rank, survey->first_gap_seq);
    if (source->lapped && source->header.flags & WEIR_FILE_TABLE_SHORT)
        weir_trace_complain(trace, "%s had no room for some of its latest facts", source->name);
    if (source->blurred)
        weir_trace_complain(trace, "%s changes too fast to be read whole; raise trace_tail",
                            source->name);
    return trace->problems->len > before;
}

void weir_trace_survey(struct weir_trace *trace, struct weir_source *source)
{
    const struct weir_file_header *header = &source->header;
    struct rank_survey *ranks = g_new0(struct rank_survey, header->rank_count);
    g_autoptr(GPtrArray) unbounded = g_ptr_array_new();
    struct survey survey = {trace, source, ranks, .unbounded = unbounded};
    uint64_t bad_slots = read_through(&survey);
    g_free(ranks);
    if (trace->packed_ranks)
        return; /* It was judged before it was packed. */
    bool facts_lost = report(&survey, bad_slots);
    for (uint32_t i = 0; i < header->rank_count; i++) {
        struct weir_trace_rank *rank = &trace->rank[header->first_rank + i];
        rank->alive = source->alive;
        rank->closed = header->flags & WEIR_FILE_CLOSED;
        rank->complete = !facts_lost && header->flight_from == UINT64_MAX;
        rank->facts_lost = facts_lost;
    }
}
