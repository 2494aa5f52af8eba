/* The words beside each event of a sequence diagram. */
#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "render/names.h"
#include "render/story.h"
#include "render/text.h"
#include "render/waits.h"
#include "trace/dictionary.h"

enum {
    MOST_ENDING_LINES = 3, /* For each rank. */
};

static void put_qp_chains(GString *text, const struct weir_trace *trace,
                          const struct weir_scene *scene)
{
    const struct weir_state_record *step = &scene->record.state;
    bool alike = scene->chain_length[0] == scene->chain_length[1] &&
                 memcmp(scene->chain[0], scene->chain[1], sizeof scene->chain[0]) == 0;
    for (size_t lane = 0; lane < (alike ? 1 : WEIR_LANES); lane++) {
        if (!scene->chain_length[lane])
            continue;
        if (step->machine == WEIR_MACHINE_VERBS_QP)
            g_string_append(text, weir_queue_title(trace, scene->record.rank, step->id).text);
        else
            g_string_append_printf(text, "%s%s QP%s", text->len ? "; " : "",
                                   alike ? "both" : weir_words_name(&weir_lane_words, lane),
                                   alike ? "s" : "");
        for (size_t i = 0; i < scene->chain_length[lane]; i++)
            g_string_append_printf(text, "%s%s", i ? WEIR_TO : ": ",
                                   weir_state_name(trace, step->machine, scene->chain[lane][i]));
    }
}

/* A long text, such as a failure's, would make the whole picture wide. */
static void shorten(GString *text, glong longest)
{
    g_autofree char *printable = weir_text_printable(text->str);
    bool is_long = g_utf8_strlen(printable, -1) > longest;
    if (is_long)
        *g_utf8_offset_to_pointer(printable, longest - 1) = '\0';
    g_string_append(g_string_assign(text, printable), is_long ? "\u2026" : "");
}

char *weir_scene_caption(const struct weir_story *story, const struct weir_scene *scene,
                         glong longest)
{
    const struct weir_record *record = &scene->record;
    bool with_peer = story->rank_count > 2; /* With two lifelines, it goes without saying. */
    GString *text = g_string_new("");
    if (scene->chain_length[0] || scene->chain_length[1]) {
        put_qp_chains(text, story->trace, scene);
        if (with_peer && record->peer != WEIR_NO_PEER)
            g_string_append_printf(text, WEIR_AND "peer %d", record->peer);
    } else {
        weir_phrase_record(text, story->trace, record, scene->extra, with_peer);
    }
    weir_phrase_payment(text, story->trace, &scene->end);
    if (scene->repeats)
        g_string_append_printf(text, " \u00d7%" PRIu64, scene->repeats + 1);
    shorten(text, longest);
    return g_string_free(text, FALSE);
}

/* Three decimals, so that neighbouring events differ. */
struct weir_text weir_story_time(const struct weir_story *story, uint64_t t)
{
    bool slow = story->overview.end_ns >= 10 * WEIR_MS;
    struct weir_text time;
    g_snprintf(time.text, sizeof time.text, "%.3f %s",
               (double)t / (double)(slow ? WEIR_MS : WEIR_US), slow ? "ms" : "us");
    return time;
}

char *weir_gap_caption(const struct weir_omission *gap)
{
    return g_strdup_printf("%" PRIu64 " event%s left out (--from %.3fus --to %.3fus)", gap->count,
                           gap->count == 1 ? "" : "s", (double)gap->from_ns / WEIR_US,
                           (double)gap->to_ns / WEIR_US);
}

char *weir_story_note(const struct weir_story *story)
{
    const struct weir_trace_info *info = weir_trace_info(story->trace);
    GString *note = g_string_new("In order, not to scale. # numbers ");
    g_string_append(note, info->verbs ? "a QP's posts." : "a lane's messages.");
    if (story->rank_count < info->ranks)
        g_string_append_printf(note, " Only %zu of %u ranks; --rank chooses others.",
                               story->rank_count, info->ranks);
    if (story->overview.lacks_records)
        g_string_append(note, " The trace lacks some records.");
    return g_string_free(note, FALSE);
}

/* Takes the waits at `*next` that read alike, and gives their line. */
static char *take_alike(const struct weir_story *story, guint *next)
{
    const GPtrArray *waits = story->overview.waits;
    const struct weir_record *first = waits->pdata[*next];
    g_autoptr(GString) phrase = g_string_new("");
    g_autoptr(GString) other = g_string_new("");
    uint64_t count = 0;
    weir_phrase_park(phrase, story->trace, first);
    for (; *next < waits->len; ++*next) {
        const struct weir_record *park = waits->pdata[*next];
        weir_phrase_park(g_string_truncate(other, 0), story->trace, park);
        if (park->rank != first->rank || !g_string_equal(phrase, other))
            break;
        count += MAX(park->park.count, 1);
    }
    if (count > 1)
        g_string_append_printf(phrase, " (%" PRIu64 " waiting)", count);
    return g_strdup_printf("Rank %u, %s", first->rank, phrase->str);
}

/* An excuse matters only if somebody is stuck for what it holds back. */
static void add_excuses(GPtrArray *lines, const struct weir_story *story)
{
    for (guint i = 0; i < story->overview.flows->len; i++) {
        const struct weir_flow *flow = story->overview.flows->pdata[i];
        bool starved = false;
        if (!flow->stuck || !flow->withhold.kind || weir_story_lifeline(story, flow->from) < 0 ||
            weir_story_lifeline(story, flow->to) < 0)
            continue;
        for (guint j = 0; j < story->overview.waits->len; j++) {
            const struct weir_record *park = story->overview.waits->pdata[j];
            starved |= park->rank == flow->from && park->peer == (int32_t)flow->to &&
                       (park->park.lane == flow->lane || park->park.lane == WEIR_NO_LANE) &&
                       park->park.lacks == WEIR_LACKS_BALANCE &&
                       park->park.ledger == flow->withhold.withhold.currency;
        }
        if (!starved)
            continue;
        GString *line = g_string_new("");
        g_string_printf(line, "Rank %u, ", flow->to);
        weir_phrase_withhold(line, story->trace, &flow->withhold);
        g_ptr_array_add(lines, g_string_free(line, FALSE));
    }
}

static void add_parks(GPtrArray *lines, const struct weir_story *story)
{
    const GPtrArray *waits = story->overview.waits;
    unsigned told[WEIR_MOST_LIFELINES] = {0};
    for (guint next = 0; next < waits->len;) {
        uint32_t rank = ((const struct weir_record *)waits->pdata[next])->rank;
        int lifeline = weir_story_lifeline(story, rank);
        g_autofree char *line = take_alike(story, &next);
        if (lifeline < 0 || ++told[lifeline] > MOST_ENDING_LINES + 1)
            continue;
        g_ptr_array_add(lines, told[lifeline] > MOST_ENDING_LINES
                                   ? g_strdup_printf("Rank %u has more waiting besides", rank)
                                   : g_steal_pointer(&line));
    }
}

/* A layer above, such as MPI, keeps its own waits, and tells only which call it is in. */
static void add_calls(GPtrArray *lines, const struct weir_story *story)
{
    for (size_t i = 0; i < story->rank_count; i++) {
        const struct weir_record *record = &story->overview.programs[story->ranks[i]];
        g_autofree char *label = g_strndup(record->program.label, sizeof record->program.label);
        g_autofree char *call = weir_text_printable(label);
        if (record->program.activity == WEIR_SPINNING)
            g_ptr_array_add(lines, g_strdup_printf("Rank %u, in %s", record->rank, call));
    }
}

/* A verbs program parks nothing unless it is annotated, so the doctor must work out its waits. */
static void add_waits(GPtrArray *lines, const struct weir_story *story, uint64_t until_ns)
{
    struct weir_wait_graph *graph = weir_waits_at(story->trace, until_ns);
    for (size_t i = 0; i < story->rank_count; i++) {
        const GArray *waits = graph->ranks[story->ranks[i]].waits;
        for (guint j = 0; j < MIN(waits->len, MOST_ENDING_LINES); j++) {
            const struct weir_wait *wait = &g_array_index(waits, struct weir_wait, j);
            g_ptr_array_add(lines, g_strdup_printf("Rank %u waits for %s: %s", wait->rank,
                                                   wait->awaits, wait->what));
        }
    }
    for (size_t i = 0; lines->len && i < story->rank_count; i++) {
        const struct weir_wait_node *node = &graph->ranks[story->ranks[i]];
        if (!node->waits->len && node->activity)
            g_ptr_array_add(lines, g_strdup_printf("Rank %u: %s", story->ranks[i], node->activity));
    }
    weir_wait_graph_free(graph);
}

GPtrArray *weir_story_ending(const struct weir_story *story, uint64_t until_ns)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    if (weir_trace_info(story->trace)->verbs)
        add_waits(lines, story, until_ns);
    else
        add_parks(lines, story);
    add_calls(lines, story);
    add_excuses(lines, story);
    g_ptr_array_insert(
        lines, 0,
        g_strdup_printf("%s at %s", lines->len ? "Left waiting" : "No rank shown is left waiting",
                        weir_time_text(story->overview.end_ns).text));
    return lines;
}
