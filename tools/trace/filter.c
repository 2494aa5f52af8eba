#include "trace/filter.h"

#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "trace/dictionary.h"

static enum weir_status choose_range(const char *text, uint32_t ranks, bool *chosen,
                                     struct weir_error *error)
{
    g_auto(GStrv) ends = g_strsplit(text, "-", 2);
    uint64_t first = 0, last = 0;
    if (!ends[0] || weir_count_parse(ends[0], &first, NULL) != WEIR_OK ||
        weir_count_parse(ends[1] ? ends[1] : ends[0], &last, NULL) != WEIR_OK || first > last)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "'%s' is not a rank or a range such as 2-5",
                         text);
    if (last >= ranks)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "'%s' is beyond this job's last rank, %u", text,
                         ranks - 1);
    memset(chosen + first, true, last - first + 1);
    return WEIR_OK;
}

/* An empty list has one empty item, so that it is refused like any other mistake. */
static GStrv split_list(const char *text)
{
    GStrv items = g_strsplit(*text ? text : " ", ",", -1);
    for (char **item = items; *item; item++)
        g_strstrip(*item);
    return items;
}

static bool parse_ranks(const char *text, uint32_t ranks, bool **chosen, struct weir_error *error)
{
    if (!text)
        return true;
    *chosen = g_new0(bool, ranks);
    g_auto(GStrv) items = split_list(text);
    for (char **item = items; *item; item++)
        if (choose_range(*item, ranks, *chosen, error) != WEIR_OK)
            return false;
    return true;
}

static bool choose_kind(const char *name, const struct weir_dictionary *dictionary, bool *skip,
                        struct weir_error *error)
{
    struct weir_nearest nearest = {name};
    for (size_t kind = 0; kind < WEIR_LEN(dictionary->kinds); kind++) {
        const char *known = dictionary->kinds[kind].name;
        if (known && g_ascii_strcasecmp(known, name) == 0) {
            skip[kind] = false;
            return true;
        }
        if (known)
            weir_nearest_offer(&nearest, known);
    }
    weir_error_set(error, WEIR_ERR_INVALID, "no kind of record is called '%s'; did you mean '%s'?",
                   name, nearest.best ? nearest.best : "");
    return false;
}

static bool parse_kinds(const char *text, const struct weir_trace *trace,
                        struct weir_filter *filter, struct weir_error *error)
{
    filter->skip_kind[WEIR_KIND_PACKET] = true;
    if (!text)
        return true;
    memset(filter->skip_kind, true, sizeof filter->skip_kind);
    g_auto(GStrv) items = split_list(text);
    for (char **item = items; *item; item++)
        if (!choose_kind(*item, weir_trace_dictionary(trace), filter->skip_kind, error))
            return false;
    return true;
}

static bool parse_time(const char *text, uint64_t *ns, struct weir_error *error)
{
    return !text || weir_time_parse(text, ns, error) == WEIR_OK;
}

enum weir_status weir_filter_parse(struct weir_filter *filter,
                                   const struct weir_filter_words *words,
                                   const struct weir_trace *trace, struct weir_error *error)
{
    uint32_t ranks = weir_trace_info(trace)->ranks;
    *filter = (struct weir_filter){.to_ns = WEIR_NEVER};
    const char *wrong = !parse_ranks(words->ranks, ranks, &filter->ranks, error)   ? "rank"
                        : !parse_ranks(words->peers, ranks, &filter->peers, error) ? "peer"
                        : !parse_kinds(words->kinds, trace, filter, error)         ? "kind"
                        : !parse_time(words->from, &filter->from_ns, error)        ? "from"
                        : !parse_time(words->to, &filter->to_ns, error)            ? "to"
                                                                                   : NULL;
    if (wrong) {
        weir_error_prefix(error, "--%s: ", wrong);
        return WEIR_ERR_INVALID;
    }
    if (filter->from_ns > filter->to_ns)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "--from %s is after --to %s", words->from,
                         words->to);
    return WEIR_OK;
}

void weir_filter_clear(struct weir_filter *filter)
{
    g_free(filter->ranks);
    g_free(filter->peers);
}

void weir_filter_words_clear(struct weir_filter_words *words)
{
    g_free(words->ranks);
    g_free(words->peers);
    g_free(words->kinds);
    g_free(words->from);
    g_free(words->to);
}
