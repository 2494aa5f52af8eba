/* A job on the board, where a schedule or a search makes every choice. */
#include "launch/crew.h"

static bool all_finished(struct weir_crew *crew)
{
    return weir_board_all_finished(crew->owner);
}

enum weir_status weir_crew_check_board(const struct weir_launch_plan *plan,
                                       struct weir_error *error)
{
    if (plan->settings.nic != WEIR_NIC_AUTO && plan->settings.nic != WEIR_NIC_SIM)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "a schedule or an exhaustive search needs the simulator");
    if (weir_faults_count(plan->faults))
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "a schedule or an exhaustive search cannot inject '%s'; it takes the "
                         "budgets lose, repeat, fail-posts and early-timers instead",
                         weir_faults_text(plan->faults, 0));
    return WEIR_OK;
}

enum weir_status weir_crew_seat(struct weir_crew *crew, struct weir_board_plan plan,
                                struct weir_board **board, struct weir_error *error)
{
    plan.ranks = crew->plan->ranks;
    plan.settings = &crew->settings;
    plan.tap = weir_crew_observe;
    plan.turn = weir_rank_turn;
    plan.user = crew;
    enum weir_status status = weir_board_new(&plan, board, error);
    crew->all_finished = all_finished;
    crew->owner = *board;
    return status;
}

enum weir_status weir_crew_play(struct weir_crew *crew, struct weir_writer *writer,
                                struct weir_error *error)
{
    struct weir_schedule *schedule = crew->plan->schedule;
    struct weir_board_plan plan = {
        .budgets = schedule->budgets, .player = weir_schedule_rewind(schedule), .writer = writer};
    struct weir_board *board = NULL;
    enum weir_status status = weir_crew_seat(crew, plan, &board, error);
    if (status != WEIR_OK)
        return status;
    while (weir_board_move(board) == WEIR_BOARD_MOVED)
        continue;
    weir_board_free(board);
    if (schedule->fitted < schedule->answers->len)
        weir_crew_say(crew, true, "some of the schedule's answers did not fit this run's choices");
    return WEIR_OK;
}
