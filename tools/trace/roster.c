/* Who is who. A process has the rank that its launcher gave it. Those that had no launcher, or
 * whose rank another has taken (a forked child, or a second job), follow in order of arrival. */
#include <string.h>

#include "base/settings.h"
#include "base/units.h"
#include "trace/census.h"

struct entrant {
    struct weir_source *source;
    bool launched;
    uint32_t rank, size;
    uint64_t launch;
    uint64_t arrival;
};

static bool about_number(const struct weir_source *source, const char *key, uint64_t most,
                         uint64_t *number)
{
    g_autofree char *text = weir_about_value(source, key);
    guint64 value = 0;
    bool sound = text && g_ascii_string_to_unsigned(text, 10, 0, most, &value, NULL);
    *number = value;
    return sound;
}

/* In virtual time the calendar must not decide anything, or one seed would give several orders. */
static struct entrant entrant_for(struct weir_source *source)
{
    uint64_t rank, size, launch;
    bool launched = about_number(source, "rank", WEIR_MAX_RANKS / 2, &rank);
    about_number(source, "size", WEIR_MAX_RANKS / 2, &size);
    about_number(source, "launch", UINT64_MAX, &launch);
    bool seated = source->header.flags & WEIR_FILE_VIRTUAL_TIME && source->census->seat;
    return (struct entrant){source,         launched,
                            (uint32_t)rank, (uint32_t)size,
                            launch,         seated ? source->census->seat : source->header.wall_ns};
}

static int compare_arrivals(gconstpointer left, gconstpointer right)
{
    const struct entrant *a = left, *b = right;
    if (a->arrival != b->arrival)
        return a->arrival < b->arrival ? -1 : 1;
    if (a->source->header.wall_ns != b->source->header.wall_ns)
        return a->source->header.wall_ns < b->source->header.wall_ns ? -1 : 1;
    return strcmp(a->source->name, b->source->name);
}

/* Gathering from hosts that share a file system brings each file several times. */
static bool is_copy(const struct weir_source *a, const struct weir_source *b)
{
    return a->header.wall_ns == b->header.wall_ns &&
           a->sections[WEIR_SECTION_ABOUT] == b->sections[WEIR_SECTION_ABOUT];
}

static GArray *list_entrants(struct weir_trace *trace)
{
    GArray *entrants = g_array_new(false, false, sizeof(struct entrant));
    while (trace->sources->len) {
        struct entrant entrant = entrant_for(g_ptr_array_steal_index_fast(trace->sources, 0));
        g_array_append_val(entrants, entrant);
    }
    g_array_sort(entrants, compare_arrivals);
    for (guint i = entrants->len - 1; i > 0; i--) {
        const struct entrant *a = &g_array_index(entrants, struct entrant, i - 1), *b = a + 1;
        if (!is_copy(a->source, b->source))
            continue;
        guint shorter = a->source->header.written < b->source->header.written ? i - 1 : i;
        weir_source_free(g_array_index(entrants, struct entrant, shorter).source);
        g_array_remove_index(entrants, shorter);
    }
    return entrants;
}

/* The latest launch has first claim, and within one a process that made queues. */
static uint32_t seat_launched(struct weir_trace *trace, struct entrant *entrants, guint count)
{
    uint64_t latest = 0;
    for (guint i = 0; i < count; i++)
        latest = entrants[i].launched ? entrants[i].launch : latest;
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    uint32_t ranks = 0, strangers = 0;
    for (int idle = 0; idle < 2; idle++) {
        for (struct entrant *one = entrants; one < entrants + count; one++) {
            struct weir_census *census = one->source->census;
            if (!one->launched || idle != !g_hash_table_size(census->queues))
                continue;
            strangers += one->launch != latest;
            if (one->launch != latest || !g_hash_table_add(taken, GUINT_TO_POINTER(one->rank)))
                continue;
            census->process.launched = true;
            one->source->header.first_rank = one->rank;
            ranks = MAX(ranks, MAX(one->size, one->rank + 1));
        }
    }
    if (strangers)
        weir_trace_complain(
            trace, "%u of the processes came from an earlier launch, and have ranks from %u on",
            strangers, ranks);
    return ranks;
}

void weir_roster_give_ranks(struct weir_trace *trace)
{
    g_autoptr(GArray) list = list_entrants(trace);
    struct entrant *entrants = &g_array_index(list, struct entrant, 0);
    uint32_t ranks = seat_launched(trace, entrants, list->len);
    for (guint i = 0; i < list->len; i++)
        if (!entrants[i].source->census->process.launched)
            entrants[i].source->header.first_rank = ranks++;
    for (guint i = 0; i < list->len; i++) {
        entrants[i].source->header.ranks = ranks;
        g_ptr_array_add(trace->sources, entrants[i].source);
    }
}

static void name_process(struct weir_trace *trace, const struct weir_source *source)
{
    struct weir_traced_process *process = &source->census->process;
    uint64_t given;
    process->rank = source->header.first_rank;
    if (trace->packed_ranks)
        process->launched =
            about_number(source, "rank", UINT32_MAX, &given) && given == process->rank;
    g_autofree char *name =
        g_strdup_printf("rank %u (%s%spid %u on %s)", process->rank, process->program,
                        *process->program ? ", " : "", process->pid, process->host);
    process->name = g_string_chunk_insert_const(trace->texts, name);
    if (*process->unseen && !trace->packed_ranks)
        weir_trace_complain(trace,
                            "rank %u called %s, so some of its traffic may not be in the trace",
                            process->rank, process->unseen);
}

/* The processes of one host share a clock, and must be moved by exactly the same amount. */
static void date_clock(GHashTable *hosts, const struct weir_source *source)
{
    struct weir_census *census = source->census;
    const struct weir_census *neighbour = g_hash_table_lookup(hosts, census->process.host);
    census->base = source->header.wall_ns - census->opened_t;
    if (neighbour && neighbour->base - census->base + WEIR_SECOND <= 2 * WEIR_SECOND)
        census->base = neighbour->base;
    else if (*census->process.device)
        g_hash_table_insert(hosts, (char *)census->process.host, census);
}

void weir_roster_finish(struct weir_trace *trace)
{
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < trace->sources->len; i++)
        trace->info.virtual_time |=
            (weir_trace_source(trace, i)->header.flags & WEIR_FILE_VIRTUAL_TIME) != 0;
    for (guint i = 0; i < trace->sources->len; i++) {
        name_process(trace, weir_trace_source(trace, i));
        if (!trace->info.virtual_time)
            date_clock(hosts, weir_trace_source(trace, i));
    }
}
