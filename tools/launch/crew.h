/* What the three ways of running a job share: a report on each rank, and a rank's way of ending. */
#ifndef WEIR_LAUNCH_CREW_H
#define WEIR_LAUNCH_CREW_H

#include <stdatomic.h>

#include "backends/job/job.h"
#include "launch/launcher.h"

/* Written by its rank. A process's is in shared memory, so it outlives a rank that is killed. */
struct weir_report {
    _Alignas(64) _Atomic uint64_t records; /* How many it has made, even with trace=off. */
    _Atomic enum weir_activity activity;
    _Atomic enum weir_stage {
        WEIR_STAGE_STARTING,
        WEIR_STAGE_WORKING,
        WEIR_STAGE_LINGERING, /* Its own work is done, but peers may still need it. */
        WEIR_STAGE_DRAINING,
        WEIR_STAGE_LEFT,
        WEIR_STAGE_DEAD,
    } stage;
    _Atomic uint64_t due_at; /* When a stackless rank will go on by itself. 0 if it has not said. */
    uint64_t started_at, worked_until;
    struct weir_totals totals;
    struct weir_error failure; /* The first. */
    struct weir_error limit;   /* The first that this machine is to blame for. */
};

struct weir_crew {
    const struct weir_launch_plan *plan;
    struct weir_settings settings; /* Resolved. */
    char *about;
    struct weir_outcome *outcome;
    struct weir_report *reports; /* By rank. */
    GHashTable *said;            /* The notes that have been printed. */
    /* Whether every rank has finished its own work or died. */
    bool (*all_finished)(struct weir_crew *crew);
    /* Whether the job has hung, so that this rank should stop where it is. May be NULL. */
    bool (*is_given_up)(struct weir_crew *crew);
    void *owner;
};

/* Each runs the job to its end, and may leave a verdict that it took from the live trace. */
enum weir_status weir_crew_simulate(struct weir_crew *crew, struct weir_error *error);
enum weir_status weir_crew_fork(struct weir_crew *crew, struct weir_error *error);
enum weir_status weir_crew_join(struct weir_crew *crew, struct weir_job *job,
                                struct weir_error *error);

/* Whether the plan asks only for what the board has. */
enum weir_status weir_crew_check_board(const struct weir_launch_plan *plan,
                                       struct weir_error *error);
/* Makes a board for the crew. `plan` gives only the budgets, the player and the writer. */
enum weir_status weir_crew_seat(struct weir_crew *crew, struct weir_board_plan plan,
                                struct weir_board **board, struct weir_error *error);
/* Plays the plan's schedule to its end. */
enum weir_status weir_crew_play(struct weir_crew *crew, struct weir_writer *writer,
                                struct weir_error *error);

/* A weir_tap and a weir_note_handler, whose `user` is the crew. */
void weir_crew_observe(void *user, const struct weir_record *record, const void *extra);
void weir_crew_say(void *user, bool warning, const char *text);
/* Real time, even when the ranks are simulated. */
uint64_t weir_crew_now_ns(void);
/* NULL with trace=off. */
struct weir_verdict *weir_crew_ask_doctor(const struct weir_crew *crew);
/* Whether the reports show every rank to have finished its own work or died. */
bool weir_crew_reports_finished(struct weir_crew *crew);

/* A rank with a stack does its own work here; a stackless one does it in its turns, whose `user`
 * is the crew. */
void weir_rank_work(struct weir_crew *crew, struct weir_context *context);
struct weir_turn weir_rank_turn(struct weir_context *context, void *user);
/* The whole life of a rank that has a process to itself. An error means that it could not start. */
enum weir_status weir_rank_live(struct weir_crew *crew, struct weir_job *job,
                                struct weir_error *error);

#endif
