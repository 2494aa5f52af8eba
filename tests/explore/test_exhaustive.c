/* The search itself, on a toy game whose states can be counted by hand, and then on the real core.
 */
#include <string.h>

#include "explore/exhaustive.h"

/* A walk from (0, 0) to (SIDE, SIDE), a step right or up at a time. */
enum {
    SIDE = 3
};

struct walk {
    struct weir_game game;
    struct weir_player *player;
    uint32_t x, y, moves, starts;
    enum {
        NOTHING,
        PIT,      /* Reaching the top left corner is an error. */
        SLIDE,    /* From there, the second answer leads back down. */
        FORGETFUL /* Runs differ, whatever the answers. */
    } trap;
};

static enum weir_status walk_start(struct weir_game *game, struct weir_player *player,
                                   WEIR_UNUSED struct weir_error *error)
{
    struct walk *walk = (struct walk *)game;
    walk->player = player;
    walk->x = walk->y = walk->moves = 0;
    walk->starts++;
    return WEIR_OK;
}

static enum weir_ending walk_move(struct weir_game *game)
{
    struct walk *walk = (struct walk *)game;
    bool corner = walk->x == 0 && walk->y == SIDE;
    uint32_t count = walk->trap == FORGETFUL ? 1 + walk->starts : 2;
    if (walk->moves++ == WEIR_BOARD_PATIENCE)
        return WEIR_ENDING_LIVELOCK;
    if (corner && walk->trap == PIT)
        return WEIR_ENDING_ERROR;
    if (corner && walk->trap == SLIDE && walk->player->choose(walk->player, WEIR_ASK_FATE, 2))
        walk->y = 0;
    else if (walk->x == SIDE ||
             (walk->y < SIDE && walk->player->choose(walk->player, WEIR_ASK_MOVE, count)))
        walk->y++;
    else
        walk->x++;
    return walk->x == SIDE && walk->y == SIDE ? WEIR_ENDING_OK : WEIR_ENDING_NONE;
}

static void walk_fingerprint(struct weir_game *game, struct weir_fingerprint *print)
{
    WEIR_FINGERPRINT(print, ((struct walk *)game)->x, ((struct walk *)game)->y);
}

static void walk_stop(WEIR_UNUSED struct weir_game *game)
{
}

static const struct weir_game walking = {walk_start, walk_move, walk_fingerprint, walk_stop};

static struct weir_survey survey_of(struct weir_game *game, struct weir_survey_plan plan)
{
    struct weir_survey survey;
    g_assert_cmpint(weir_survey_run(game, &plan, &survey, NULL), ==, WEIR_OK);
    return survey;
}

static enum weir_ending play(struct weir_game *game, struct weir_schedule *schedule)
{
    enum weir_ending ending = WEIR_ENDING_NONE;
    g_assert_cmpint(game->start(game, weir_schedule_rewind(schedule), NULL), ==, WEIR_OK);
    while (ending == WEIR_ENDING_NONE)
        ending = game->move(game);
    game->stop(game);
    return ending;
}

static void test_every_path_and_state(void)
{
    struct walk walk = {walking};
    struct weir_survey hashed = survey_of(&walk.game, (struct weir_survey_plan){100});
    struct weir_survey unhashed = survey_of(&walk.game, (struct weir_survey_plan){100, true});
    g_assert_cmpint(hashed.end, ==, WEIR_SURVEY_FINISHED);
    g_assert_cmpuint(hashed.states, ==, 14); /* All but the first and the last. */
    g_assert_cmpuint(unhashed.states, ==, 14);
    g_assert_cmpuint(unhashed.runs, ==, 20); /* 6 choose 3. */
    g_assert_cmpuint(hashed.runs, <, unhashed.runs);
}

static void test_says_when_it_stopped_short(void)
{
    struct walk walk = {walking};
    sig_atomic_t signal = SIGINT;
    g_assert_cmpint(survey_of(&walk.game, (struct weir_survey_plan){14}).end, ==,
                    WEIR_SURVEY_FINISHED);
    g_assert_cmpint(survey_of(&walk.game, (struct weir_survey_plan){13}).end, ==, WEIR_SURVEY_FULL);
    g_assert_cmpint(
        survey_of(&walk.game, (struct weir_survey_plan){14, .interruption = &signal}).end, ==,
        WEIR_SURVEY_INTERRUPTED);
}

static void test_finds_the_one_bad_path(void)
{
    struct walk walk = {walking, .trap = PIT};
    struct weir_survey survey = survey_of(&walk.game, (struct weir_survey_plan){100});
    g_autofree char *text = weir_schedule_text(survey.findings[WEIR_ENDING_ERROR]);
    g_assert_cmpint(survey.end, ==, WEIR_SURVEY_FOUND);
    g_assert_cmpstr(text, ==, "move@0=1 move@1=1 move@2=1");
    weir_survey_clear(&survey);
}

static void test_a_cycle_is_a_livelock(void)
{
    struct walk walk = {walking, .trap = SLIDE};
    struct weir_survey survey = survey_of(&walk.game, (struct weir_survey_plan){100});
    g_assert_nonnull(survey.findings[WEIR_ENDING_LIVELOCK]);
    g_assert_cmpint(play(&walk.game, survey.findings[WEIR_ENDING_LIVELOCK]), ==,
                    WEIR_ENDING_LIVELOCK);
    weir_survey_clear(&survey);
}

static void test_notices_a_game_that_does_not_repeat(void)
{
    struct walk walk = {walking, .trap = FORGETFUL};
    struct weir_survey survey;
    g_assert_cmpint(weir_survey_run(&walk.game, &(struct weir_survey_plan){100}, &survey, NULL), ==,
                    WEIR_ERR_SYSTEM);
}

/* Not only the same end states and findings, but the same states all the way. */
static void test_hashing_loses_nothing(const void *text)
{
    struct weir_scenario *scenario = weir_scenario_parse("tiny", text, strlen(text), NULL);
    struct weir_game *game = weir_scenario_game_new(scenario, NULL);
    game->calm_exit = true;
    struct weir_survey hashed = survey_of(game, (struct weir_survey_plan){100000, false, true});
    struct weir_survey unhashed = survey_of(game, (struct weir_survey_plan){100000, true, true});
    g_test_message("%zu runs against %zu", hashed.runs, unhashed.runs);
    g_assert_cmpint(hashed.end, ==, WEIR_SURVEY_FINISHED);
    g_assert_cmpint(unhashed.end, ==, WEIR_SURVEY_FINISHED);
    g_assert_cmpint(hashed.endings[WEIR_ENDING_HANG] > 0, ==, strstr(text, "flaw") != NULL);
    g_assert_cmpuint(hashed.runs, <, unhashed.runs);
    g_assert_cmpuint(hashed.state_digest, ==, unhashed.state_digest);
    g_assert_cmpuint(hashed.end_digest, ==, unhashed.end_digest);
    g_assert_cmpmem(hashed.endings, sizeof hashed.endings, unhashed.endings, sizeof hashed.endings);
    for (int ending = WEIR_ENDING_HANG; ending < WEIR_ENDING_COUNT; ending++)
        if (hashed.endings[ending]) {
            g_assert_cmpint(play(game, hashed.findings[ending]), ==, ending);
            g_assert_cmpint(play(game, unhashed.findings[ending]), ==, ending);
        }
    weir_survey_clear(&hashed);
    weir_survey_clear(&unhashed);
    weir_scenario_game_free(game);
    weir_scenario_free(scenario);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/exhaustive/every-path-and-state", test_every_path_and_state);
    g_test_add_func("/exhaustive/stopped-short", test_says_when_it_stopped_short);
    g_test_add_func("/exhaustive/one-bad-path", test_finds_the_one_bad_path);
    g_test_add_func("/exhaustive/cycle", test_a_cycle_is_a_livelock);
    g_test_add_func("/exhaustive/does-not-repeat", test_notices_a_game_that_does_not_repeat);
    g_test_add_data_func("/exhaustive/hashing/one-message",
                         "ranks 2\nrank 0: send 1 8\nrank 1: recv 0 8", test_hashing_loses_nothing);
    g_test_add_data_func("/exhaustive/hashing/hang",
                         "ranks 2\nset credits=1\nflaw window-too-wide\n"
                         "rank 0:\nsend 1 8\nsend 1 8\nrank 1:\nrecv 0 8\nrecv 0 8",
                         test_hashing_loses_nothing);
    return g_test_run();
}
