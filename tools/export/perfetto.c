/* What each record is to Perfetto. What lasts (a state, a stall, a handler) is a slice, a balance
 * is a counter, a message is two instants and a flow, and anything else is an instant. A slice that
 * the trace does not end is left open, which is how a hang looks. */
#include "doctor/doctor.h"
#include "export/export.h"
#include "export/timeline.h"
#include "render/arrows.h"
#include "render/names.h"
#include "render/phrases.h"

/* The number of an arrow's tail that is not exported, so that no flow ends without beginning. */
#define LEFT_OUT UINT64_MAX

struct exporter {
    const struct weir_trace *trace;
    const struct weir_filter *filter;
    struct weir_timeline *timeline;
    struct weir_arrows *arrows;
    GString *name, *detail;
    uint64_t records, last_t;
};

static bool is_chosen(const struct exporter *exporter, uint32_t rank)
{
    return !exporter->filter->ranks || exporter->filter->ranks[rank];
}

/* Its name is what has been put in `name`, if anything. */
static struct weir_track_event event_of(const struct exporter *exporter,
                                        const struct weir_moment *moment, const char *category)
{
    const struct weir_record *record = &moment->record;
    weir_phrase_fields(g_string_truncate(exporter->detail, 0), exporter->trace, record,
                       (const char *)moment->extra);
    return (struct weir_track_event){WEIR_INSTANT,
                                     .t = record->t,
                                     .name = exporter->name->len ? exporter->name->str : NULL,
                                     .category = category,
                                     .seq = record->seq,
                                     .detail = exporter->detail->str};
}

static void put_message(struct exporter *exporter, const struct weir_moment *moment,
                        const struct weir_arrow_end *end)
{
    weir_phrase_message(exporter->name, &moment->record);
    g_string_append_printf(exporter->name, " %s %d",
                           end->arrives || end->arrow == WEIR_ARROW_READ ? "from" : "to",
                           moment->record.peer);
    struct weir_track_event event = event_of(exporter, moment, weir_arrow_name(end->arrow));
    event.flow = end->one_sided || end->tail == LEFT_OUT ? 0 : end->tail;
    event.ends_flow = end->arrives;
    weir_timeline_put(exporter->timeline, moment->record.rank, WEIR_SHELF_MESSAGES, event);
}

static void name_activity(GString *name, const struct weir_program_record *program)
{
    g_string_append(name, weir_words_name(&weir_activity_words, program->activity));
    if (*program->label)
        g_string_append_printf(name, " (%.*s)", (int)sizeof program->label, program->label);
}

/* The shelf of a record that begins or ends a slice, or WEIR_SHELVES. Names the one it begins. */
static enum weir_shelf name_slice(const struct exporter *exporter, const struct weir_record *record)
{
    GString *name = exporter->name;
    switch (record->kind) {
    case WEIR_KIND_PROGRAM:
        name_activity(name, &record->program);
        return WEIR_SHELF_PROGRAM;
    case WEIR_KIND_STATE:
        g_string_append(name,
                        weir_state_name(exporter->trace, record->state.machine, record->state.to));
        return WEIR_SHELF_STATES;
    case WEIR_KIND_ENTER:
        g_string_append_printf(name, "%s handler",
                               weir_words_name(&weir_handler_words, record->handler.handler));
        return WEIR_SHELF_HANDLERS;
    case WEIR_KIND_LEAVE:
        return WEIR_SHELF_HANDLERS;
    case WEIR_KIND_PARK:
    case WEIR_KIND_WAKE:
        if (record->kind == WEIR_KIND_PARK)
            weir_phrase_park(name, exporter->trace, record);
        return weir_waiter_is_operation(record->park.waiter) ? WEIR_SHELF_OPERATIONS
                                                             : WEIR_SHELF_STALLS;
    case WEIR_KIND_WITHHOLD:
        if (record->withhold.why != WEIR_EXCUSE_NOTHING_OWED &&
            record->withhold.why != WEIR_EXCUSE_PEER_FINISHED)
            weir_phrase_withhold(name, exporter->trace, record);
        return WEIR_SHELF_STALLS;
    default:
        return WEIR_SHELVES;
    }
}

/* These only restate what other records say. */
static bool is_bookkeeping(unsigned kind)
{
    return kind == WEIR_KIND_PROGRESS || kind == WEIR_KIND_TALLY || kind == WEIR_KIND_FLOW ||
           kind == WEIR_KIND_DECLARE || kind == WEIR_KIND_DOUBT;
}

static void put_instant(struct exporter *exporter, const struct weir_moment *moment)
{
    const struct weir_record *record = &moment->record;
    const char *kind = weir_kinds[record->kind].name;
    bool trouble = weir_record_is_trouble(record);
    if (trouble)
        weir_phrase_record(exporter->name, exporter->trace, record, (const char *)moment->extra,
                           true);
    else if (record->kind == WEIR_KIND_CALL)
        g_string_append(exporter->name, weir_words_name(&weir_call_words, record->call.call));
    else
        g_string_append(exporter->name, kind);
    weir_timeline_put(exporter->timeline, record->rank,
                      trouble ? WEIR_SHELF_TROUBLE : WEIR_SHELF_OTHER,
                      event_of(exporter, moment, kind));
}

static void put_record(struct exporter *exporter, const struct weir_moment *moment)
{
    const struct weir_record *record = &moment->record;
    bool chosen = is_chosen(exporter, record->rank),
         in_time = record->t >= exporter->filter->from_ns;
    struct weir_arrow_end end;
    bool is_message = weir_arrows_follow(exporter->arrows, record,
                                         chosen && in_time ? ++exporter->records : LEFT_OUT, &end);
    exporter->last_t = record->t;
    if (!chosen || is_bookkeeping(record->kind))
        return;
    if (in_time)
        weir_timeline_start(exporter->timeline, exporter->filter->from_ns);
    g_string_truncate(exporter->name, 0);
    enum weir_shelf shelf = name_slice(exporter, record);
    if (record->kind == WEIR_KIND_CREDIT)
        weir_timeline_count(exporter->timeline, record);
    else if (shelf < WEIR_SHELVES)
        weir_timeline_slice(exporter->timeline, record, shelf,
                            event_of(exporter, moment, weir_kinds[record->kind].name));
    else if (in_time && is_message)
        put_message(exporter, moment, &end);
    else if (in_time)
        put_instant(exporter, moment);
}

/* What was left open has no length of its own, so the verdict's slice makes room to see it. */
static void put_verdict(struct exporter *exporter, GString *bytes)
{
    const struct weir_filter *filter = exporter->filter;
    struct weir_verdict *verdict = weir_doctor_examine(exporter->trace);
    for (guint i = 0; i < verdict->evidence->len; i++) {
        const struct weir_evidence *cited =
            &g_array_index(verdict->evidence, struct weir_evidence, i);
        if (is_chosen(exporter, cited->rank) && cited->t >= filter->from_ns &&
            cited->t <= filter->to_ns)
            weir_timeline_put(exporter->timeline, cited->rank, WEIR_SHELF_EVIDENCE,
                              (struct weir_track_event){WEIR_INSTANT, 0, cited->t, cited->says,
                                                        "evidence", .seq = cited->seq});
    }
    g_string_assign(exporter->name, weir_words_name(&weir_verdict_words, verdict->kind));
    if (verdict->cause)
        g_string_append_printf(exporter->name, ": %s",
                               weir_words_name(&weir_cause_words, verdict->cause));
    uint64_t track = weir_timeline_top_track(exporter->timeline, "verdict on the whole run");
    uint64_t t = MAX(exporter->last_t, filter->from_ns), room = (t - filter->from_ns) / 10 + 1;
    weir_track_put(bytes,
                   &(struct weir_track_event){WEIR_SLICE_BEGIN, track, t, exporter->name->str,
                                              "verdict", .detail = verdict->summary->str});
    weir_track_put(bytes, &(struct weir_track_event){WEIR_SLICE_END, track, t + room});
    weir_verdict_free(verdict);
}

static enum weir_status write_tracks(struct weir_export *task, WEIR_UNUSED struct weir_error *error)
{
    g_autoptr(GString) name = g_string_new("");
    g_autoptr(GString) detail = g_string_new("");
    struct exporter exporter = {task->trace,
                                task->filter,
                                weir_timeline_new(task->trace, task->bytes),
                                weir_arrows_new(task->trace),
                                name,
                                detail};
    struct weir_cursor *cursor = weir_cursor_new(task->trace);
    for (const struct weir_moment *moment; (moment = weir_export_next(task, cursor));)
        put_record(&exporter, moment);
    weir_cursor_free(cursor);
    weir_timeline_start(exporter.timeline, task->filter->from_ns);
    put_verdict(&exporter, task->bytes);
    weir_arrows_free(exporter.arrows);
    weir_timeline_free(exporter.timeline);
    return WEIR_OK;
}

const struct weir_format weir_perfetto_format = {"pftrace", weir_tracks_begin, write_tracks};
