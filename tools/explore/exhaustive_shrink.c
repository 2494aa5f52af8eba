/* Shrinking a schedule. Dropping one answer can change which choices follow, so a trial keeps only
 * those of the later answers that still fit, and the result is exactly what was played. */
#include "explore/exhaustive.h"

struct trial {
    struct weir_player player;
    struct weir_schedule *schedule;
    guint skip_from, skip_to; /* These answers are left out. */
    GArray *played;
};

static uint32_t choose(struct weir_player *player, enum weir_ask ask, uint32_t count)
{
    struct trial *trial = (struct trial *)player;
    struct weir_schedule *schedule = trial->schedule;
    bool skipped = schedule->next >= trial->skip_from && schedule->next < trial->skip_to;
    struct weir_pick given = {schedule->asked, ask};
    given.answer = schedule->player.choose(&schedule->player, ask, count);
    if (skipped || !given.answer)
        return 0;
    g_array_append_val(trial->played, given);
    return given.answer;
}

static bool can_drop(struct weir_schedule *schedule, struct weir_game *game,
                     enum weir_ending wanted, guint from, guint to)
{
    g_autoptr(GArray) played = g_array_new(FALSE, FALSE, sizeof(struct weir_pick));
    struct trial trial = {{choose}, schedule, from, to, played};
    weir_schedule_rewind(schedule);
    if (game->start(game, &trial.player, NULL) != WEIR_OK)
        return false;
    enum weir_ending ending = WEIR_ENDING_NONE;
    while (ending == WEIR_ENDING_NONE)
        ending = game->move(game);
    game->stop(game);
    if (ending != wanted)
        return false;
    g_array_set_size(schedule->answers, 0);
    g_array_append_vals(schedule->answers, played->data, played->len);
    return true;
}

void weir_schedule_shrink(struct weir_schedule *schedule, struct weir_game *game,
                          enum weir_ending ending)
{
    for (guint before = G_MAXUINT; schedule->answers->len < before;) {
        before = schedule->answers->len;
        for (guint width = before; width > 0; width /= 2)
            for (guint from = 0; from < schedule->answers->len;)
                if (!can_drop(schedule, game, ending, from, from + width))
                    from += width;
    }
}
