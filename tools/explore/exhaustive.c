/* A depth-first search that keeps no states, since a C program's cannot be copied. It keeps the
 * path of answers, and gets back to a state by playing them again from the start.
 *
 * Each run follows the path, whose last answer is new, and then takes defaults until the game ends
 * or it comes to a state that has been seen. The last choice with an answer left then takes it. */
#include "explore/exhaustive.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

WEIR_DEFINE_WORDS(weir_ending_words, "ending", WEIR_ENDINGS);

struct choice {
    enum weir_ask ask;
    uint32_t count, answer;
};

/* A state on the path, and how many choices came before it. */
struct landmark {
    XXH128_hash_t hash;
    uint32_t position;
};

struct search {
    struct weir_player player;
    struct weir_fingerprint print;
    struct weir_game *game;
    const struct weir_survey_plan *plan;
    struct weir_survey *survey;
    GArray *path, *landmarks;
    uint32_t position;
    bool diverged;
    GHashTable *seen;
    GByteArray *bytes; /* Of the fingerprint being taken. */
    GHashTable *names;
};

static struct choice *choice_at(const struct search *search, uint32_t position)
{
    return &g_array_index(search->path, struct choice, position);
}

static uint32_t choose(struct weir_player *player, enum weir_ask ask, uint32_t count)
{
    struct search *search = WEIR_OWNER(player, struct search, player);
    if (search->position == search->path->len)
        g_array_append_vals(search->path, &(struct choice){ask, count}, 1);
    const struct choice *choice = choice_at(search, search->position++);
    search->diverged |= choice->ask != ask || choice->count != count;
    return search->diverged ? 0 : choice->answer;
}

static void add_bytes(struct weir_fingerprint *print, const void *bytes, size_t length)
{
    g_byte_array_append(WEIR_OWNER(print, struct search, print)->bytes, bytes, length);
}

static void add_name(struct weir_fingerprint *print, const void *object)
{
    GHashTable *names = WEIR_OWNER(print, struct search, print)->names;
    guint name = object ? GPOINTER_TO_UINT(g_hash_table_lookup(names, object)) : 0;
    if (object && !name) {
        name = g_hash_table_size(names) + 1;
        g_hash_table_insert(names, (void *)object, GUINT_TO_POINTER(name));
    }
    add_bytes(print, &name, sizeof name);
}

static XXH128_hash_t take_fingerprint(struct search *search, enum weir_ending ending)
{
    g_byte_array_set_size(search->bytes, 0);
    g_hash_table_remove_all(search->names);
    search->game->fingerprint(search->game, &search->print);
    return XXH3_128bits_withSeed(search->bytes->data, search->bytes->len, ending);
}

static guint hash_of(const void *hash)
{
    return (guint)((const XXH128_hash_t *)hash)->low64;
}

static gboolean are_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(XXH128_hash_t)) == 0;
}

static bool is_new(struct search *search, XXH128_hash_t hash)
{
    return !g_hash_table_contains(search->seen, &hash) &&
           g_hash_table_add(search->seen, g_memdup2(&hash, sizeof hash));
}

/* The choices from `loop` on lead back to where they began, so they are played lap after lap. */
static void keep_finding(struct search *search, enum weir_ending ending, uint32_t loop)
{
    if (search->survey->findings[ending])
        return;
    struct weir_schedule *schedule = search->survey->findings[ending] = weir_schedule_new();
    memcpy(schedule->budgets, search->game->budgets, sizeof schedule->budgets);
    search->survey->found_in[ending] = search->survey->runs;
    uint32_t lap = search->position - loop;
    for (uint32_t position = 0; position < search->position + lap * WEIR_BOARD_PATIENCE;
         position++) {
        const struct choice *choice = choice_at(
            search, position < search->position ? position : loop + (position - loop) % lap);
        struct weir_pick answer = {position, choice->ask, choice->answer};
        if (choice->answer)
            g_array_append_val(schedule->answers, answer);
    }
    if (!search->plan->keep_going)
        search->survey->end = WEIR_SURVEY_FOUND;
}

static void end_run(struct search *search, XXH128_hash_t hash, enum weir_ending ending,
                    uint32_t loop)
{
    if (is_new(search, hash)) {
        search->survey->endings[ending]++;
        search->survey->end_digest += hash.low64;
    }
    if (ending >= WEIR_ENDING_HANG)
        keep_finding(search, ending, loop);
}

static bool is_on_path(const struct search *search, XXH128_hash_t hash, uint32_t *position)
{
    for (guint i = 0; i < search->landmarks->len; i++) {
        const struct landmark *landmark = &g_array_index(search->landmarks, struct landmark, i);
        *position = landmark->position;
        if (are_equal(&landmark->hash, &hash))
            return true;
    }
    return false;
}

/* After a move that no earlier run has made. Gives whether to go on from here. */
static bool visit(struct search *search, enum weir_ending ending)
{
    struct weir_survey *survey = search->survey;
    XXH128_hash_t hash = take_fingerprint(search, ending);
    uint32_t loop = 0;
    if (ending != WEIR_ENDING_NONE) {
        end_run(search, hash, ending, search->position);
        return false;
    }
    bool fresh = is_new(search, hash);
    if (!fresh && !search->plan->no_hash) {
        if (is_on_path(search, hash, &loop))
            end_run(search, take_fingerprint(search, WEIR_ENDING_LIVELOCK), WEIR_ENDING_LIVELOCK,
                    loop);
        return false;
    }
    if (survey->visits == search->plan->max_states) {
        survey->end = WEIR_SURVEY_FULL;
        return false;
    }
    survey->visits++;
    survey->states += fresh;
    survey->state_digest += fresh ? hash.low64 : 0;
    g_array_append_vals(search->landmarks, &(struct landmark){hash, search->position}, 1);
    survey->deepest = MAX(survey->deepest, search->landmarks->len);
    return true;
}

static enum weir_status run_once(struct search *search, struct weir_error *error)
{
    uint32_t known = search->path->len;
    search->position = 0;
    search->survey->runs++;
    enum weir_status status = search->game->start(search->game, &search->player, error);
    if (status != WEIR_OK)
        return status;
    for (bool going = true; going && !search->diverged;) {
        enum weir_ending ending = search->game->move(search->game);
        if (search->position >= known)
            going = visit(search, ending);
        else
            search->diverged |= ending != WEIR_ENDING_NONE;
    }
    search->game->stop(search->game);
    if (search->diverged)
        return WEIR_FAIL(error, WEIR_ERR_SYSTEM,
                         "the same answers led to a different run, so the search cannot go on");
    return WEIR_OK;
}

/* Gives false when every answer has been tried. */
static bool backtrack(struct search *search)
{
    guint length = search->path->len, marks = search->landmarks->len;
    while (length &&
           ++choice_at(search, length - 1)->answer == choice_at(search, length - 1)->count)
        length--;
    while (marks && g_array_index(search->landmarks, struct landmark, marks - 1).position >= length)
        marks--;
    g_array_set_size(search->path, length);
    g_array_set_size(search->landmarks, marks);
    return length > 0;
}

static void look_up(const struct search *search, int64_t *next_us)
{
    const struct weir_survey_plan *plan = search->plan;
    if (plan->interruption && *plan->interruption)
        search->survey->end = WEIR_SURVEY_INTERRUPTED;
    if (!plan->progress || g_get_monotonic_time() < *next_us)
        return;
    *next_us += 5 * G_TIME_SPAN_SECOND;
    fprintf(plan->progress, "%" PRIu64 " states after %" PRIu64 " runs\n", search->survey->visits,
            search->survey->runs);
}

enum weir_status weir_survey_run(struct weir_game *game, const struct weir_survey_plan *plan,
                                 struct weir_survey *survey, struct weir_error *error)
{
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(struct choice));
    g_autoptr(GArray) landmarks = g_array_new(FALSE, FALSE, sizeof(struct landmark));
    g_autoptr(GHashTable) seen = g_hash_table_new_full(hash_of, are_equal, g_free, NULL);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    struct search search = {
        {choose},  {add_bytes, add_name}, game,           plan,          survey, path,
        landmarks, .seen = seen,          .bytes = bytes, .names = names};
    *survey = (struct weir_survey){WEIR_SURVEY_FINISHED};
    int64_t next_us = g_get_monotonic_time() + 5 * G_TIME_SPAN_SECOND;
    enum weir_status status = WEIR_OK;
    while (survey->end == WEIR_SURVEY_FINISHED && (status = run_once(&search, error)) == WEIR_OK &&
           survey->end == WEIR_SURVEY_FINISHED && backtrack(&search))
        look_up(&search, &next_us);
    for (int ending = 0; ending < WEIR_ENDING_COUNT && status == WEIR_OK; ending++)
        if (survey->findings[ending])
            weir_schedule_shrink(survey->findings[ending], game, ending);
    return status;
}

void weir_survey_clear(struct weir_survey *survey)
{
    for (int ending = 0; ending < WEIR_ENDING_COUNT; ending++)
        g_clear_pointer(&survey->findings[ending], weir_schedule_free);
}
