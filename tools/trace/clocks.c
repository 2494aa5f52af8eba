/* Each host has its own clock, and they may differ by any amount. All we know is that a message
 * arrives after it is sent. Two clocks that never contradict this are left alone. For two that do,
 * the quickest message each way is taken to have been equally quick.
 *
 * Times are added modulo 2^64, since a damaged trace may hold any. */
#include "base/units.h"
#include "trace/census.h"

enum {
    MOST_ROUNDS = 32
};

/* Files whose dates differ from their clocks by more than this come from different hosts. */
#define LONGEST_START_NS ((int64_t)(60 * WEIR_SECOND))

/* Two files, and the least that a message seemed to take from each to the other. */
struct link {
    gint64 key;
    uint32_t source[2];
    bool heard[2];
    int64_t delay[2];
    int64_t slack[2]; /* Measured to when it had certainly arrived. Below zero is impossible. */
};

static struct link *link_between(GHashTable *links, uint32_t a, uint32_t b)
{
    gint64 key = (gint64)MIN(a, b) * G_MAXINT32 + MAX(a, b);
    struct link *link = g_hash_table_lookup(links, &key);
    if (!link) {
        link = g_new(struct link, 1);
        *link = (struct link){
            key, {MIN(a, b), MAX(a, b)}, {false}, {INT64_MAX, INT64_MAX}, {INT64_MAX, INT64_MAX}};
        g_hash_table_add(links, link);
    }
    return link;
}

static void measure(const struct weir_trace *trace, const struct weir_channel *channel,
                    GHashTable *links)
{
    uint32_t from = trace->source_of[channel->key.from], to = trace->source_of[channel->key.to];
    for (size_t i = 0; i < channel->sent.count; i++) {
        for (size_t j = 0; j < channel->arrived.count; j++) {
            const struct weir_stamp *sent = &channel->sent.stamp[i];
            const struct weir_stamp *arrived = &channel->arrived.stamp[j];
            if (sent->number != arrived->number)
                continue;
            struct link *link = link_between(links, from, to);
            size_t way = from > to;
            link->heard[way] = true;
            link->delay[way] = MIN(link->delay[way], (int64_t)(arrived->t - sent->t));
            link->slack[way] = MIN(link->slack[way], (int64_t)(arrived->by - sent->t));
        }
    }
}

static bool agrees(const struct link *link)
{
    return link->slack[0] >= 0 && link->slack[1] >= 0;
}

/* What to add to the second file's times, beyond what is added to the first's. */
static uint64_t skew_of(const struct link *link)
{
    if (agrees(link))
        return 0;
    if (link->heard[0] && link->heard[1])
        return (uint64_t)(link->delay[1] / 2 - link->delay[0] / 2);
    return link->heard[0] ? -(uint64_t)link->delay[0] : (uint64_t)link->delay[1];
}

/* The shorter the round trip, the less room there is for error. */
static int compare_trust(gconstpointer left, gconstpointer right)
{
    const struct link *links[] = {left, right};
    int64_t doubt[2];
    for (size_t i = 0; i < 2; i++) {
        const struct link *link = links[i];
        if (!link->heard[0] || !link->heard[1])
            doubt[i] = INT64_MAX - !agrees(link);
        else
            doubt[i] = agrees(link) ? INT64_MIN : link->delay[0] / 2 + link->delay[1] / 2;
    }
    if (doubt[0] != doubt[1])
        return doubt[0] < doubt[1] ? -1 : 1;
    return (links[0]->key > links[1]->key) - (links[0]->key < links[1]->key);
}

/* Moves b's whole group, so that b is shifted by `skew` more than a, and makes the groups one. */
static void join(const struct weir_trace *trace, uint32_t *group, uint32_t a, uint32_t b,
                 uint64_t skew)
{
    uint64_t move = weir_trace_source(trace, a)->shift + skew - weir_trace_source(trace, b)->shift;
    uint32_t moved = group[b];
    if (group[a] == moved)
        return;
    for (guint i = 0; i < trace->sources->len; i++) {
        if (group[i] == moved) {
            group[i] = group[a];
            weir_trace_source(trace, i)->shift += move;
        }
    }
}

/* Files that exchanged no message have only their dates to go by. */
static void join_by_date(const struct weir_trace *trace, uint32_t *group)
{
    const struct weir_source *first = NULL;
    for (uint32_t i = 0, anchor = 0; i < trace->sources->len; i++) {
        const struct weir_source *source = weir_trace_source(trace, i);
        if (!source->has_first_record)
            continue;
        if (!first) {
            first = source;
            anchor = i;
        }
        int64_t skew = (int64_t)((source->header.wall_ns - source->first_t) -
                                 (first->header.wall_ns - first->first_t));
        if (skew > LONGEST_START_NS || skew < -LONGEST_START_NS)
            join(trace, group, anchor, i, (uint64_t)skew);
    }
}

/* Errors add up along a chain of links, so a link outside the chain may still be contradicted. */
static bool delay_early_receivers(const struct weir_trace *trace, GList *links)
{
    bool moved = false;
    for (GList *item = links; item; item = item->next) {
        const struct link *link = item->data;
        for (size_t way = 0; way < 2; way++) {
            struct weir_source *to = weir_trace_source(trace, link->source[!way]);
            uint64_t slack = (uint64_t)link->slack[way] + to->shift -
                             weir_trace_source(trace, link->source[way])->shift;
            if (link->heard[way] && (int64_t)slack < 0) {
                to->shift -= slack;
                moved = true;
            }
        }
    }
    return moved;
}

static void start_at_zero(const struct weir_trace *trace)
{
    uint64_t start = 0;
    bool found = false;
    for (guint i = 0; i < trace->sources->len; i++) {
        const struct weir_source *source = weir_trace_source(trace, i);
        uint64_t t = source->first_t + source->shift;
        if (source->has_records && (!found || (int64_t)(t - start) < 0))
            start = t;
        found |= source->has_records;
    }
    for (guint i = 0; i < trace->sources->len; i++)
        weir_trace_source(trace, i)->shift -= start;
}

static uint32_t first_on_its_clock(const struct weir_trace *trace, uint32_t index)
{
    const struct weir_census *census = weir_trace_source(trace, index)->census;
    for (uint32_t i = 0; census && i < index; i++) {
        const struct weir_census *other = weir_trace_source(trace, i)->census;
        if (other->base == census->base && other->process.host == census->process.host)
            return i;
    }
    return index;
}

void weir_trace_set_clocks(struct weir_trace *trace)
{
    if (trace->info.virtual_time)
        return;
    g_autoptr(GHashTable) found = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    GHashTableIter channels;
    g_hash_table_iter_init(&channels, trace->channels);
    for (gpointer channel; g_hash_table_iter_next(&channels, &channel, NULL);)
        measure(trace, channel, found);
    g_autoptr(GList) links = g_list_sort(g_hash_table_get_keys(found), compare_trust);

    uint32_t *group = g_new0(uint32_t, trace->sources->len);
    for (guint i = 0; i < trace->sources->len; i++)
        group[i] = first_on_its_clock(trace, i);
    for (GList *item = links; item; item = item->next) {
        const struct link *link = item->data;
        join(trace, group, link->source[0], link->source[1], skew_of(link));
    }
    if (!trace->info.verbs) /* Those are on the calendar already. */
        join_by_date(trace, group);
    g_free(group);
    for (int round = 0; round < MOST_ROUNDS && delay_early_receivers(trace, links);)
        round++;
    start_at_zero(trace);
}
