/* A scenario as a game: the launcher's ranks and the scenario's actors, on the board. It runs the
 * same turns as `weir run` does for a schedule, with no trace, and ends at the first trouble. */
#include <string.h>

#include "explore/exhaustive.h"
#include "launch/crew.h"
#include "scenario/actor.h"
#include "scenario/run.h"

struct scenario_game {
    struct weir_game game;
    struct weir_launch_plan plan;
    struct weir_crew crew;
    struct weir_cast cast;
    struct weir_board *board;
    enum weir_ending trouble;
    struct weir_player calm, *player;
};

static uint32_t choose_calmly(struct weir_player *calm, enum weir_ask ask, uint32_t count)
{
    struct scenario_game *self = WEIR_OWNER(calm, struct scenario_game, calm);
    return weir_crew_reports_finished(&self->crew) ? 0
                                                   : self->player->choose(self->player, ask, count);
}

static bool is_excused(const struct scenario_game *self, enum weir_status status)
{
    const struct weir_settings *settings = &self->plan.settings;
    return status == WEIR_ERR_TIMEOUT && weir_board_has_misbehaved(self->board) &&
           (WEIR_GIVEN(settings, connect_timeout) || WEIR_GIVEN(settings, close_timeout));
}

static void watch(void *user, const struct weir_record *record, WEIR_UNUSED const void *extra)
{
    struct scenario_game *self = user;
    if (self->trouble != WEIR_ENDING_NONE)
        return;
    if (record->kind == WEIR_KIND_IMBALANCE)
        self->trouble = WEIR_ENDING_IMBALANCE;
    else if (record->kind == WEIR_KIND_FAILURE)
        self->trouble = record->failure.status == WEIR_ERR_CORRUPTION ? WEIR_ENDING_CORRUPTION
                        : is_excused(self, record->failure.status)    ? WEIR_ENDING_EXCUSED
                                                                      : WEIR_ENDING_ERROR;
}

static enum weir_status start(struct weir_game *game, struct weir_player *player,
                              struct weir_error *error)
{
    struct scenario_game *self = (struct scenario_game *)game;
    self->trouble = WEIR_ENDING_NONE;
    self->calm.choose = choose_calmly;
    self->player = player;
    memset(self->crew.reports, 0, self->plan.ranks * sizeof(struct weir_report));
    struct weir_board_plan plan = {.budgets = game->budgets,
                                   .player = game->calm_exit ? &self->calm : player};
    return weir_crew_seat(&self->crew, plan, &self->board, error);
}

static enum weir_ending move(struct weir_game *game)
{
    static const enum weir_ending endings[] = {[WEIR_BOARD_MOVED] = WEIR_ENDING_NONE,
                                               [WEIR_BOARD_FINISHED] = WEIR_ENDING_OK,
                                               [WEIR_BOARD_STUCK] = WEIR_ENDING_HANG,
                                               [WEIR_BOARD_LIVELOCK] = WEIR_ENDING_LIVELOCK};
    struct scenario_game *self = (struct scenario_game *)game;
    enum weir_board_state state = weir_board_move(self->board);
    return self->trouble != WEIR_ENDING_NONE ? self->trouble : endings[state];
}

static void fingerprint(struct weir_game *game, struct weir_fingerprint *print)
{
    struct scenario_game *self = (struct scenario_game *)game;
    weir_board_fingerprint(self->board, print);
    for (uint32_t rank = 0; rank < self->plan.ranks; rank++) {
        const struct weir_report *report = &self->crew.reports[rank];
        WEIR_FINGERPRINT(print, report->stage, report->totals.messages, report->totals.bytes);
        if (self->cast.actors[rank] && report->stage != WEIR_STAGE_LEFT)
            weir_actor_fingerprint(self->cast.actors[rank], weir_board_now(self->board), print);
    }
}

static void stop(struct weir_game *game)
{
    struct scenario_game *self = (struct scenario_game *)game;
    weir_board_free(self->board);
    for (uint32_t rank = 0; rank < self->plan.ranks; rank++)
        g_clear_pointer(&self->cast.actors[rank], weir_actor_free);
}

struct weir_game *weir_scenario_game_new(const struct weir_scenario *scenario,
                                         struct weir_error *error)
{
    struct scenario_game *self = g_new0(struct scenario_game, 1);
    self->game = (struct weir_game){start, move, fingerprint, stop};
    self->cast = (struct weir_cast){scenario, g_new0(struct weir_actor *, scenario->ranks), true};
    weir_launch_plan_init(&self->plan);
    self->plan.turn = weir_cast_turn;
    self->plan.user = &self->cast;
    self->plan.tap = watch;
    self->plan.tap_user = self;
    self->crew.plan = &self->plan;
    self->crew.reports =
        g_aligned_alloc(scenario->ranks, sizeof(struct weir_report), _Alignof(struct weir_report));
    bool good = weir_scenario_configure(scenario, &self->plan, error) == WEIR_OK &&
                weir_crew_check_board(&self->plan, error) == WEIR_OK;
    self->crew.settings = self->plan.settings;
    if (good && weir_settings_resolve(&self->crew.settings, scenario->ranks, error) == WEIR_OK)
        return &self->game;
    weir_scenario_game_free(&self->game);
    return NULL;
}

void weir_scenario_game_free(struct weir_game *game)
{
    struct scenario_game *self = (struct scenario_game *)game;
    weir_launch_plan_clear(&self->plan);
    g_aligned_free(self->crew.reports);
    g_free(self->cast.actors);
    g_free(self);
}
