#include "view/about.h"

#include "console/json.h"
#include "render/arrows.h"
#include "trace/dictionary.h"
#include "trace/verbs.h"
#include "view/graphs.h"

enum {
    MOST_TRACKS = 20000
};

static json_object *new_words(const struct weir_words *words)
{
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < words->count; i++)
        json_object_array_add(array, weir_json_text(words->word[i].name));
    return array;
}

static json_object *describe_kind(const struct weir_dictionary_kind *kind)
{
    json_object *object = json_object_new_object(), *fields = json_object_new_array();
    weir_json_add_text(object, "name", kind->name);
    weir_json_add_flag(object, "text", g_strcmp0(kind->extra, "text") == 0);
    weir_json_add(object, "fields", fields);
    for (size_t i = 0; i < kind->field_count; i++) {
        json_object *field = weir_json_append_object(fields);
        weir_json_add_text(field, "name", kind->fields[i].name);
        weir_json_add_number(field, "offset", kind->fields[i].offset);
        weir_json_add_number(field, "size", kind->fields[i].size);
        weir_json_add_number(field, "type", kind->fields[i].type);
        weir_json_add(field, "words", new_words(&kind->fields[i].words));
    }
    return object;
}

static json_object *describe_kinds(const struct weir_dictionary *dictionary)
{
    json_object *kinds = json_object_new_array();
    for (size_t kind = 0; kind < WEIR_LEN(dictionary->kinds); kind++)
        if (dictionary->kinds[kind].name)
            json_object_array_put_idx(kinds, kind, describe_kind(&dictionary->kinds[kind]));
    return kinds;
}

/* Once Graphviz has failed, it is not asked again. */
static json_object *describe_machines(const struct weir_reel *reel, struct weir_error *error)
{
    const struct weir_dictionary *dictionary = weir_trace_dictionary(reel->trace);
    bool used[WEIR_LEN(dictionary->machines)] = {false};
    for (guint i = 0; i < reel->records->len; i++) {
        const struct weir_record *record = &g_array_index(reel->records, struct weir_record, i);
        used[record->state.machine] |= record->kind == WEIR_KIND_STATE;
    }
    json_object *machines = json_object_new_array();
    for (size_t id = 0; id < WEIR_LEN(used); id++) {
        const struct weir_dictionary_machine *machine = &dictionary->machines[id];
        if (!used[id] || !machine->name)
            continue;
        g_autofree char *svg = error->status ? NULL : weir_view_machine_svg(reel, id, error);
        json_object *object = json_object_new_object();
        weir_json_add_text(object, "name", machine->name);
        weir_json_add(object, "states", new_words(&machine->states));
        weir_json_add(object, "triggers", new_words(&machine->triggers));
        weir_json_add_text(object, "svg", svg);
        json_object_array_put_idx(machines, id, object);
    }
    return machines;
}

static void put_waits(json_object *about, const struct weir_wait_graph *graph,
                      struct weir_error *error)
{
    bool waiting = false;
    for (uint32_t rank = 0; rank < graph->count; rank++)
        waiting |= graph->ranks[rank].waits->len > 0;
    g_autofree char *svg = waiting && !error->status ? weir_view_waits_svg(graph, error) : NULL;
    g_autofree char *sketch =
        svg && graph->count > 2 ? weir_view_waits_sketch_svg(graph, error) : NULL;
    weir_json_add_text(about, "waits", svg);
    weir_json_add_text(about, "sketch", sketch);
}

static json_object *describe_pockets(const struct weir_track *track)
{
    bool circulates = track->series->circulates;
    unsigned usual = circulates ? (1U << WEIR_POCKET_UNKNOWN) - 1
                                : 1U << WEIR_POCKET_SENDER | 1U << WEIR_POCKET_HELD;
    json_object *names = json_object_new_array();
    for (enum weir_pocket pocket = 0; pocket < WEIR_POCKETS; pocket++)
        json_object_array_add(names,
                              (usual | track->used) >> pocket & 1
                                  ? weir_json_text(weir_series_pocket_name(track->series, pocket))
                                  : NULL);
    return names;
}

static void describe_track(struct weir_view *view, const struct weir_track *track,
                           json_object *object)
{
    const struct weir_subject *account = &track->series->account;
    g_autofree char *title = weir_series_title(track->series);
    weir_json_add_text(object, "title", title);
    weir_json_add_number(object, "from", account->rank);
    weir_json_add_number(object, "to", account->peer);
    weir_json_add_number(
        object, "lane",
        weir_reel_lane(&view->reel, account->rank, account->lane, (uint32_t)account->id));
    weir_json_add_flag(object, "ring", account->which == WEIR_LEDGER_RING_SLOTS);
    weir_json_add_flag(object, "usual", weir_track_is_usual(track));
    weir_json_add(object, "pockets", describe_pockets(track));
    weir_json_add_number(object, "most", track->most);
    weir_json_add_number(object, "first", view->samples->len);
    weir_json_add_number(object, "count", track->samples->len);
    g_array_append_vals(view->samples, track->samples->data, track->samples->len);
}

static json_object *describe_tracks(struct weir_view *view)
{
    g_autoptr(GPtrArray) tracks = weir_tracks_rank(&view->reel.tracks);
    json_object *array = json_object_new_array();
    for (guint i = 0; i < MIN(tracks->len, MOST_TRACKS); i++)
        describe_track(view, tracks->pdata[i], weir_json_append_object(array));
    if (tracks->len > MOST_TRACKS)
        g_ptr_array_add(view->notices,
                        g_strdup_printf("Only the %d most telling of %u ledgers can be charted. "
                                        "Choose others with --rank.",
                                        MOST_TRACKS, tracks->len));
    return array;
}

static json_object *describe_gaps(const GArray *gaps)
{
    json_object *array = json_object_new_array();
    for (guint i = 0; i < gaps->len; i++) {
        const struct weir_reel_gap *gap = &g_array_index(gaps, struct weir_reel_gap, i);
        json_object *object = weir_json_append_object(array);
        weir_json_add_number(object, "at", gap->at);
        weir_json_add_number(object, "records", (int64_t)gap->records);
    }
    return array;
}

/* A rank's program, if it is known; and otherwise an empty string. */
static json_object *describe_ranks(const struct weir_trace *trace)
{
    json_object *array = json_object_new_array();
    for (uint32_t rank = 0; rank < weir_trace_info(trace)->ranks; rank++) {
        const struct weir_traced_process *process = weir_trace_process(trace, rank);
        json_object_array_add(array, weir_json_text(process ? process->program : ""));
    }
    return array;
}

/* What the page lacks, and then what the trace itself does. */
static json_object *describe_notices(const struct weir_view *view)
{
    const struct weir_trace_info *info = weir_trace_info(view->reel.trace);
    json_object *notices = weir_json_texts(view->notices);
    for (const char *const *problem = info->problems; *problem; problem++)
        json_object_array_add(notices, weir_json_text(*problem));
    if (view->window.overwritten)
        json_object_array_add(
            notices,
            weir_json_text("This trace lacks its older messages: a flight trace keeps only "
                           "its tail, and the latest word on each ledger, state and queue."));
    return notices;
}

json_object *weir_view_describe(struct weir_view *view)
{
    const struct weir_reel *reel = &view->reel;
    struct weir_error error = {WEIR_OK};
    json_object *about = json_object_new_object(), *arrows = json_object_new_array();
    for (enum weir_arrow arrow = 0; arrow < WEIR_ARROWS; arrow++)
        json_object_array_add(arrows, weir_json_text(weir_arrow_name(arrow)));
    weir_json_add_text(about, "name", view->name);
    weir_json_add(about, "ranks", describe_ranks(reel->trace));
    weir_json_add_number(about, "total", (int64_t)view->window.total);
    weir_json_add(about, "verdict", weir_verdict_json(view->graph->verdict));
    weir_json_add(about, "gaps", describe_gaps(reel->gaps));
    weir_json_add(about, "kinds", describe_kinds(weir_trace_dictionary(reel->trace)));
    weir_json_add(about, "machines", describe_machines(reel, &error));
    put_waits(about, view->graph, &error);
    weir_json_add(about, "series", describe_tracks(view));
    weir_json_add(about, "arrows", arrows);
    weir_json_add(about, "strings", weir_json_texts(reel->strings));
    weir_json_add_number(about, "subjects", reel->subjects);
    if (error.status)
        g_ptr_array_add(
            view->notices,
            g_strdup_printf("The state machines and the wait-for graph are not drawn: %s.",
                            error.message));
    weir_json_add(about, "notices", describe_notices(view));
    return about;
}
