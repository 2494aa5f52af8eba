#include "view/about.h"

#include "render/arrows.h"
#include "trace/dictionary.h"
#include "trace/verbs.h"
#include "view/graphs.h"

enum {
    MOST_TRACKS = 20000
};

static void put(json_object *object, const char *key, json_object *value)
{
    json_object_object_add(object, key, value);
}

static void put_number(json_object *object, const char *key, int64_t number)
{
    put(object, key, json_object_new_int64(number));
}

static json_object *new_text(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_object_new_string(valid) : NULL;
}

static json_object *new_texts(const GPtrArray *texts)
{
    json_object *array = json_object_new_array();
    for (guint i = 0; i < texts->len; i++)
        json_object_array_add(array, new_text(texts->pdata[i]));
    return array;
}

static json_object *new_words(const struct weir_words *words)
{
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < words->count; i++)
        json_object_array_add(array, new_text(words->word[i].name));
    return array;
}

static json_object *append_object(json_object *array)
{
    json_object *object = json_object_new_object();
    json_object_array_add(array, object);
    return object;
}

static json_object *describe_kind(const struct weir_dictionary_kind *kind)
{
    json_object *object = json_object_new_object(), *fields = json_object_new_array();
    put(object, "name", new_text(kind->name));
    put(object, "text", json_object_new_boolean(g_strcmp0(kind->extra, "text") == 0));
    put(object, "fields", fields);
    for (size_t i = 0; i < kind->field_count; i++) {
        json_object *field = append_object(fields);
        put(field, "name", new_text(kind->fields[i].name));
        put_number(field, "offset", kind->fields[i].offset);
        put_number(field, "size", kind->fields[i].size);
        put_number(field, "type", kind->fields[i].type);
        put(field, "words", new_words(&kind->fields[i].words));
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
        put(object, "name", new_text(machine->name));
        put(object, "states", new_words(&machine->states));
        put(object, "triggers", new_words(&machine->triggers));
        put(object, "svg", new_text(svg));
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
    put(about, "waits", new_text(svg));
    put(about, "sketch", new_text(sketch));
}

static json_object *describe_pockets(const struct weir_track *track)
{
    bool circulates = track->series->circulates;
    unsigned usual = circulates ? (1U << WEIR_POCKET_UNKNOWN) - 1
                                : 1U << WEIR_POCKET_SENDER | 1U << WEIR_POCKET_HELD;
    json_object *names = json_object_new_array();
    for (enum weir_pocket pocket = 0; pocket < WEIR_POCKETS; pocket++)
        json_object_array_add(names, (usual | track->used) >> pocket & 1
                                         ? new_text(weir_series_pocket_name(track->series, pocket))
                                         : NULL);
    return names;
}

static void describe_track(struct weir_view *view, const struct weir_track *track,
                           json_object *object)
{
    const struct weir_subject *account = &track->series->account;
    g_autofree char *title = weir_series_title(track->series);
    put(object, "title", new_text(title));
    put_number(object, "from", account->rank);
    put_number(object, "to", account->peer);
    put_number(object, "lane",
               weir_reel_lane(&view->reel, account->rank, account->lane, (uint32_t)account->id));
    put(object, "ring", json_object_new_boolean(account->which == WEIR_LEDGER_RING_SLOTS));
    put(object, "usual", json_object_new_boolean(weir_track_is_usual(track)));
    put(object, "pockets", describe_pockets(track));
    put_number(object, "most", track->most);
    put_number(object, "first", view->samples->len);
    put_number(object, "count", track->samples->len);
    g_array_append_vals(view->samples, track->samples->data, track->samples->len);
}

static json_object *describe_tracks(struct weir_view *view)
{
    g_autoptr(GPtrArray) tracks = weir_tracks_rank(&view->reel.tracks);
    json_object *array = json_object_new_array();
    for (guint i = 0; i < MIN(tracks->len, MOST_TRACKS); i++)
        describe_track(view, tracks->pdata[i], append_object(array));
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
        json_object *object = append_object(array);
        put_number(object, "at", gap->at);
        put_number(object, "records", (int64_t)gap->records);
    }
    return array;
}

/* A rank's program, if it is known; and otherwise an empty string. */
static json_object *describe_ranks(const struct weir_trace *trace)
{
    json_object *array = json_object_new_array();
    for (uint32_t rank = 0; rank < weir_trace_info(trace)->ranks; rank++) {
        const struct weir_traced_process *process = weir_trace_process(trace, rank);
        json_object_array_add(array, new_text(process ? process->program : ""));
    }
    return array;
}

/* What the page lacks, and then what the trace itself does. */
static json_object *describe_notices(const struct weir_view *view)
{
    const struct weir_trace_info *info = weir_trace_info(view->reel.trace);
    json_object *notices = new_texts(view->notices);
    for (const char *const *problem = info->problems; *problem; problem++)
        json_object_array_add(notices, new_text(*problem));
    if (view->window.overwritten)
        json_object_array_add(
            notices, new_text("This trace lacks its older messages: a flight trace keeps only "
                              "its tail, and the latest word on each ledger, state and queue."));
    return notices;
}

json_object *weir_view_describe(struct weir_view *view)
{
    const struct weir_reel *reel = &view->reel;
    struct weir_error error = {WEIR_OK};
    json_object *about = json_object_new_object(), *arrows = json_object_new_array();
    for (enum weir_arrow arrow = 0; arrow < WEIR_ARROWS; arrow++)
        json_object_array_add(arrows, new_text(weir_arrow_name(arrow)));
    put(about, "name", new_text(view->name));
    put(about, "ranks", describe_ranks(reel->trace));
    put_number(about, "total", (int64_t)view->window.total);
    put(about, "verdict", weir_verdict_json(view->graph->verdict));
    put(about, "gaps", describe_gaps(reel->gaps));
    put(about, "kinds", describe_kinds(weir_trace_dictionary(reel->trace)));
    put(about, "machines", describe_machines(reel, &error));
    put_waits(about, view->graph, &error);
    put(about, "series", describe_tracks(view));
    put(about, "arrows", arrows);
    put(about, "strings", new_texts(reel->strings));
    put_number(about, "subjects", reel->subjects);
    if (error.status)
        g_ptr_array_add(
            view->notices,
            g_strdup_printf("The state machines and the wait-for graph are not drawn: %s.",
                            error.message));
    put(about, "notices", describe_notices(view));
    return about;
}
