/* The words beside each event of a sequence diagram. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "render/story.h"
#include "trace/dictionary.h"

#define TO " \u2192 "
#define AND " \u00b7 "

enum {
    MOST_ENDING_LINES = 3 /* For each rank. */
};

/* With two lifelines, it goes without saying. */
static void put_peer(GString *text, const struct weir_story *story, const char *word, int32_t peer)
{
    if (story->rank_count > 2 && peer != WEIR_NO_PEER)
        g_string_append_printf(text, " %s %d", word, peer);
}

static void put_returns(GString *text, const char *verb, const struct weir_wire_record *wire)
{
    for (enum weir_currency currency = 0; currency < WEIR_CURRENCIES; currency++) {
        if (wire->returns[currency]) {
            weir_phrase_amount(g_string_append(text, verb), wire->returns[currency], currency);
            verb = ", ";
        }
    }
}

static void put_post(GString *text, const struct weir_story *story, const struct weir_scene *scene)
{
    const struct weir_wire_record *wire = &scene->record.wire;
    if (wire->type == WEIR_MESSAGE_NONE)
        g_string_append_printf(text, "%s of %s", weir_words_meaning(&weir_path_words, wire->path),
                               weir_size_text(wire->length).text);
    else
        g_string_append_printf(text, "#%u %s", wire->number,
                               weir_words_name(&weir_message_words, wire->type));
    put_peer(text, story, wire->path == WEIR_PATH_READ ? "from" : "to", scene->record.peer);
    if (wire->lane == WEIR_LANE_LOW)
        g_string_append(text, " (low)");
    if (wire->status != WEIR_OK) {
        g_string_append_printf(text, " fails to post: %s",
                               weir_words_name(&weir_status_words, wire->status));
        return;
    }
    put_returns(text, AND "returns ", wire);
    if (scene->balance >= 0) {
        weir_phrase_amount(g_string_append(text, AND), scene->balance,
                           weir_currency_with_balance(wire->spends));
        g_string_append(text, " left");
    }
}

static void put_qp_chains(GString *text, const struct weir_scene *scene,
                          const struct weir_words *states)
{
    bool alike = scene->chain_length[0] == scene->chain_length[1] &&
                 memcmp(scene->chain[0], scene->chain[1], sizeof scene->chain[0]) == 0;
    for (size_t lane = 0; lane < (alike ? 1 : WEIR_LANES); lane++) {
        if (!scene->chain_length[lane])
            continue;
        g_string_append_printf(text, "%s%s QP%s", text->len ? "; " : "",
                               alike ? "both" : weir_words_name(&weir_lane_words, lane),
                               alike ? "s" : "");
        for (size_t i = 0; i < scene->chain_length[lane]; i++)
            g_string_append_printf(text, "%s%s", i ? TO : ": ",
                                   weir_words_name(states, scene->chain[lane][i]));
    }
}

static void put_state(GString *text, const struct weir_story *story, const struct weir_scene *scene)
{
    const struct weir_state_record *step = &scene->record.state;
    const struct weir_dictionary_machine *machine =
        &weir_trace_dictionary(story->trace)->machines[step->machine];
    if (scene->chain_length[0] || scene->chain_length[1])
        put_qp_chains(text, scene, &machine->states);
    else
        g_string_append_printf(text, "%s: %s" TO "%s", machine->name ? machine->name : "unknown",
                               weir_words_name(&machine->states, step->from),
                               weir_words_name(&machine->states, step->to));
    put_peer(text, story, "\u00b7 peer", scene->record.peer);
}

void weir_scene_caption(GString *text, const struct weir_story *story,
                        const struct weir_scene *scene)
{
    const struct weir_record *record = &scene->record;
    switch (record->kind) {
    case WEIR_KIND_POST:
        put_post(text, story, scene);
        break;
    case WEIR_KIND_ARRIVE:
        put_returns(text, "gets back ", &record->wire);
        break;
    case WEIR_KIND_OOB_SEND:
        g_string_append(text, weir_words_name(&weir_greeting_words, record->oob.type));
        put_peer(text, story, "to", record->peer);
        g_string_append(text, record->oob.status == WEIR_OK ? "" : " cannot be sent");
        break;
    case WEIR_KIND_OOB_RECEIVE:
        if (record->oob.news != WEIR_OOB_MESSAGE)
            g_string_append(text, weir_words_meaning(&weir_oob_news_words, record->oob.news));
        break;
    case WEIR_KIND_STATE:
        put_state(text, story, scene);
        break;
    case WEIR_KIND_PARK:
        weir_phrase_park(text, record);
        break;
    case WEIR_KIND_WITHHOLD:
        weir_phrase_withhold(text, record);
        break;
    case WEIR_KIND_IMBALANCE:
        g_string_append_printf(text, "%s: %" PRId64 " missing",
                               weir_words_name(&weir_ledger_words, record->imbalance.ledger),
                               record->imbalance.missing);
        break;
    default:
        g_string_append_printf(text, "%s: %s%s", weir_kinds[record->kind].name, scene->text,
                               record->extra >= sizeof scene->text ? "\u2026" : "");
    }
}

/* Takes the waits at `*next` that read alike, and gives their line. */
static char *take_alike(const GPtrArray *waits, guint *next)
{
    const struct weir_record *first = waits->pdata[*next];
    g_autoptr(GString) phrase = g_string_new("");
    g_autoptr(GString) other = g_string_new("");
    uint64_t count = 0;
    weir_phrase_park(phrase, first);
    for (; *next < waits->len; ++*next) {
        const struct weir_record *park = waits->pdata[*next];
        weir_phrase_park(g_string_truncate(other, 0), park);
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
                       park->park.lane == flow->lane && park->park.lacks == WEIR_LACKS_BALANCE &&
                       park->park.ledger == WEIR_LEDGER_PEER_CREDITS;
        }
        if (!starved)
            continue;
        GString *line = g_string_new("");
        g_string_printf(line, "Rank %u, ", flow->to);
        weir_phrase_withhold(line, &flow->withhold);
        g_ptr_array_add(lines, g_string_free(line, FALSE));
    }
}

GPtrArray *weir_story_ending(const struct weir_story *story)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    const GPtrArray *waits = story->overview.waits;
    unsigned told[WEIR_MOST_LIFELINES] = {0};
    for (guint next = 0; next < waits->len;) {
        uint32_t rank = ((const struct weir_record *)waits->pdata[next])->rank;
        int lifeline = weir_story_lifeline(story, rank);
        g_autofree char *line = take_alike(waits, &next);
        if (lifeline < 0 || ++told[lifeline] > MOST_ENDING_LINES + 1)
            continue;
        g_ptr_array_add(lines, told[lifeline] > MOST_ENDING_LINES
                                   ? g_strdup_printf("Rank %u has more waiting besides", rank)
                                   : g_steal_pointer(&line));
    }
    add_excuses(lines, story);
    return lines;
}
