/* One pass over the whole trace. Outside the window, only the latest record on each subject is
 * remembered, and those are carried into the page where the window opens. */
#include "view/reel.h"

#include <string.h>

#include "render/arrows.h"
#include "trace/dictionary.h"
#include "trace/verbs.h"
#include "view/telling.h"

#define ROWS(type) g_array_new(FALSE, FALSE, sizeof(type))

/* The arrows know each tail by its row in the reel, plus one; or by this, outside the window. */
#define UNKEPT_TAIL UINT64_MAX

struct fact {
    struct weir_subject subject;
    int32_t number;            /* 0 until the page has heard of it. */
    struct weir_record missed; /* The latest in this gap, if `when` is not 0. */
    uint64_t when;
};

struct taker {
    struct weir_reel *reel;
    const struct weir_window *window;
    struct weir_arrows *arrows;
    struct weir_telling telling;
    GHashTable *facts;
    GArray *spare_subjects; /* Waiters come and go by the million, so their numbers are reused. */
    uint64_t passed, missed;
    bool inside;
};

static int32_t string_number(struct weir_reel *reel, const char *text)
{
    gpointer number = NULL;
    if (!g_hash_table_lookup_extended(reel->string_numbers, text, NULL, &number)) {
        number = GUINT_TO_POINTER(reel->strings->len);
        char *copy = g_strdup(text);
        g_ptr_array_add(reel->strings, copy);
        g_hash_table_insert(reel->string_numbers, copy, number);
    }
    return GPOINTER_TO_INT(number);
}

int32_t weir_reel_lane(struct weir_reel *reel, uint32_t rank, unsigned lane, uint32_t id)
{
    if (!weir_trace_info(reel->trace)->verbs)
        return lane < WEIR_LANES ? string_number(reel, weir_words_name(&weir_lane_words, lane)) : 0;
    const struct weir_traced_queue *qp = weir_trace_queue(reel->trace, rank, id);
    if (!qp || !qp->queue.number)
        return 0;
    uint32_t own = qp->queue.number, other = qp->remote ? qp->remote->queue.number : own;
    char name[48];
    if (qp->remote)
        g_snprintf(name, sizeof name, "QP %#x\u2013%#x", MIN(own, other), MAX(own, other));
    else
        g_snprintf(name, sizeof name, "QP %#x", own);
    return string_number(reel, name);
}

static int32_t lane_of(struct weir_reel *reel, const struct weir_record *record)
{
    const struct weir_dictionary_kind *kind =
        &weir_trace_dictionary(reel->trace)->kinds[record->kind];
    unsigned lane = WEIR_NO_LANE;
    for (size_t i = 0; lane == WEIR_NO_LANE && i < kind->field_count; i++)
        if (kind->fields[i].type == WEIR_FIELD_WORD && strcmp(kind->fields[i].name, "lane") == 0)
            lane = ((const uint8_t *)record)[kind->fields[i].offset];
    return weir_reel_lane(reel, record->rank, lane, weir_record_subject(record));
}

/* NULL unless the page shows the latest record of this kind. Ledgers have their tracks instead. */
static struct fact *fact_of(struct taker *taker, const struct weir_record *record)
{
    static const bool is_fact[WEIR_KIND_COUNT] = {
        [WEIR_KIND_STATE] = true,    [WEIR_KIND_PARK] = true,    [WEIR_KIND_WAKE] = true,
        [WEIR_KIND_WITHHOLD] = true, [WEIR_KIND_PROGRAM] = true, [WEIR_KIND_PROCESS] = true,
    };
    if (!is_fact[record->kind])
        return NULL;
    struct weir_subject subject = weir_subject_of(record);
    return weir_subjects_find(taker->facts, &subject, sizeof(struct fact));
}

static int32_t number_subject(struct taker *taker, const struct weir_record *record)
{
    struct fact *fact = fact_of(taker, record);
    GArray *spare = taker->spare_subjects;
    if (!fact)
        return 0;
    if (!fact->number && fact->subject.kind == WEIR_KIND_PARK && spare->len) {
        fact->number = g_array_index(spare, int32_t, spare->len - 1);
        g_array_set_size(spare, spare->len - 1);
    }
    int32_t number = fact->number ? fact->number : (fact->number = taker->reel->subjects++);
    if (record->kind == WEIR_KIND_WAKE) {
        g_array_append_val(spare, number);
        g_hash_table_remove(taker->facts, fact);
    }
    return number;
}

static void keep(struct taker *taker, const struct weir_record *record, const uint8_t *extra,
                 bool carried)
{
    struct weir_reel *reel = taker->reel;
    weir_record_tell(&taker->telling, record);
    struct weir_reel_note note = {
        .mark = taker->telling.mark,
        .subject = number_subject(taker, record),
        .lane = lane_of(reel, record),
        .words = string_number(reel, taker->telling.lines->str),
        .carried = carried,
    };
    if (*extra &&
        g_strcmp0(weir_trace_dictionary(reel->trace)->kinds[record->kind].extra, "text") == 0)
        note.text = string_number(reel, (const char *)extra);
    g_array_append_vals(reel->records, record, 1);
    g_array_append_val(reel->notes, note);
}

static void miss(struct taker *taker, const struct weir_record *record)
{
    struct fact *fact = fact_of(taker, record);
    taker->missed++;
    if (fact && record->kind == WEIR_KIND_WAKE && !fact->number) {
        g_hash_table_remove(taker->facts, fact);
    } else if (fact) {
        fact->missed = *record;
        fact->when = taker->missed;
    }
}

static int oldest_first(gconstpointer left, gconstpointer right)
{
    const struct fact *a = left, *b = right;
    return (a->when > b->when) - (a->when < b->when);
}

static void close_gap(struct taker *taker)
{
    struct weir_reel_gap gap = {(int32_t)taker->reel->records->len, taker->missed};
    if (gap.records)
        g_array_append_val(taker->reel->gaps, gap);
    taker->missed = 0;
}

static void open_window(struct taker *taker)
{
    g_autoptr(GList) facts = g_list_sort(g_hash_table_get_keys(taker->facts), oldest_first);
    for (const GList *item = facts; item; item = item->next) {
        struct fact *fact = item->data, copy = *fact; /* Keeping a wake frees its fact. */
        fact->when = 0;
        if (copy.when)
            keep(taker, &copy.missed, (const uint8_t *)"", true);
    }
    close_gap(taker);
    weir_tracks_restate(&taker->reel->tracks, (int32_t)taker->reel->records->len);
}

/* An end that is not kept is put at the nearest record that is. */
static void follow_arrow(struct taker *taker, const struct weir_record *record, bool kept)
{
    struct weir_reel *reel = taker->reel;
    const bool *ranks = taker->window->filter->ranks;
    bool wanted = kept || (taker->inside && record->peer != WEIR_NO_PEER && ranks[record->peer]);
    int32_t row = MAX((int32_t)reel->records->len - 1, 0);
    struct weir_arrow_end end;
    if (!weir_arrows_follow(taker->arrows, record, wanted ? reel->arrows->len + 1 : UNKEPT_TAIL,
                            &end))
        return;
    if (end.arrives && end.tail && end.tail != UNKEPT_TAIL) {
        struct weir_reel_arrow *arrow =
            &g_array_index(reel->arrows, struct weir_reel_arrow, end.tail - 1);
        arrow->arrived = row;
        arrow->to = (int32_t)end.to;
        arrow->own_ends |= kept << 1;
    } else if (wanted) {
        struct weir_reel_arrow arrow = {
            .sent = end.arrives ? WEIR_NO_ROW : row,
            .arrived = end.arrives ? row : WEIR_NO_ROW,
            .from = (int32_t)end.from,
            .to = (int32_t)end.to,
            .sort = end.arrow,
            .one_sided = end.one_sided,
            .lane = lane_of(reel, record),
            .own_ends = kept << end.arrives,
        };
        g_array_append_val(reel->arrows, arrow);
    }
}

/* The records of ranks that were not chosen are inside the window while their neighbours are. */
static void take(struct taker *taker, const struct weir_moment *moment)
{
    const struct weir_filter *filter = taker->window->filter;
    const struct weir_record *record = &moment->record;
    bool chosen = !filter->ranks || filter->ranks[record->rank];
    bool kept =
        weir_filter_passes(filter, record) && weir_window_keeps(taker->window, taker->passed++);
    if (kept && !taker->inside)
        open_window(taker);
    taker->inside = kept || (taker->inside && !chosen && record->t <= filter->to_ns);
    weir_tracks_follow(&taker->reel->tracks, record,
                       taker->inside ? (int32_t)taker->reel->records->len : WEIR_NO_ROW);
    if (kept)
        keep(taker, record, moment->extra, false);
    else if (chosen)
        miss(taker, record);
    follow_arrow(taker, record, kept);
}

void weir_reel_take(struct weir_reel *reel, const struct weir_trace *trace,
                    const struct weir_window *window)
{
    *reel = (struct weir_reel){
        trace,
        ROWS(struct weir_record),
        ROWS(struct weir_reel_note),
        ROWS(struct weir_reel_arrow),
        ROWS(struct weir_reel_gap),
        .strings = g_ptr_array_new_with_free_func(g_free),
        .string_numbers = g_hash_table_new(g_str_hash, g_str_equal),
        .subjects = 1,
    };
    string_number(reel, "");
    weir_tracks_init(&reel->tracks, trace, window->filter->ranks);
    g_autoptr(GString) lines = g_string_new("");
    g_autoptr(GHashTable) facts = weir_subjects_new(g_free);
    g_autoptr(GArray) spare = ROWS(int32_t);
    struct taker taker = {reel, window, weir_arrows_new(trace), {trace, lines}, facts, spare};
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));)
        take(&taker, moment);
    weir_cursor_free(cursor);
    weir_arrows_free(taker.arrows);
    weir_pockets_finish(reel->tracks.pockets);
    if (taker.inside)
        weir_tracks_restate(&reel->tracks, (int32_t)reel->records->len - 1);
    close_gap(&taker);
}

void weir_reel_clear(struct weir_reel *reel)
{
    g_array_unref(reel->records);
    g_array_unref(reel->notes);
    g_array_unref(reel->arrows);
    g_array_unref(reel->gaps);
    weir_tracks_clear(&reel->tracks);
    g_hash_table_unref(reel->string_numbers);
    g_ptr_array_unref(reel->strings);
}
