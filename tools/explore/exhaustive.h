/* The exhaustive search: every way of answering a game's choices. See docs/exhaustive.md. */
#ifndef WEIR_EXPLORE_EXHAUSTIVE_H
#define WEIR_EXPLORE_EXHAUSTIVE_H

#include <signal.h>
#include <stdio.h>

#include "board/board.h"
#include "scenario/scenario.h"

/* clang-format off */
#define WEIR_ENDINGS(X) \
    X(WEIR_ENDING_NONE, "none", "the run goes on") \
    X(WEIR_ENDING_OK, "ok", "every rank finished") \
    X(WEIR_ENDING_EXCUSED, "excused", "a fault outlasted a timeout that the user had set") \
    X(WEIR_ENDING_HANG, "hang", "nothing can move, and not every rank has finished") \
    X(WEIR_ENDING_ERROR, "error", "an error that no fault explains") \
    X(WEIR_ENDING_IMBALANCE, "imbalance", "a ledger does not sum") \
    X(WEIR_ENDING_CORRUPTION, "corruption", "wrong, repeated or reordered data") \
    X(WEIR_ENDING_LIVELOCK, "livelock", "the moves go on, and no program gets anywhere")

/* From HANG on, each is a finding. */
enum weir_ending { WEIR_ENDINGS(WEIR_AS_ENUM) WEIR_ENDING_COUNT };
/* clang-format on */
extern const struct weir_words weir_ending_words;

/* Something whose runs are a function of a player's answers. The first member of its own struct. */
struct weir_game {
    /* After an error there is nothing to stop. */
    enum weir_status (*start)(struct weir_game *game, struct weir_player *player,
                              struct weir_error *error);
    enum weir_ending (*move)(struct weir_game *game);
    void (*fingerprint)(struct weir_game *game, struct weir_fingerprint *print);
    void (*stop)(struct weir_game *game);
    uint32_t budgets[WEIR_BUDGET_COUNT];
    bool calm_exit; /* Once every program has finished, the player is asked nothing more. */
};

/* The scenario on the board, with the real core. It must outlive the game. NULL on an error. */
struct weir_game *weir_scenario_game_new(const struct weir_scenario *scenario,
                                         struct weir_error *error);
void weir_scenario_game_free(struct weir_game *game);

struct weir_survey_plan {
    uint64_t max_states;
    bool no_hash;    /* Go on from a state even if it has been seen before. */
    bool keep_going; /* After a finding. */
    FILE *progress;  /* Both may be NULL. */
    const volatile sig_atomic_t *interruption;
};

struct weir_survey {
    enum weir_survey_end {
        WEIR_SURVEY_FINISHED,
        WEIR_SURVEY_FOUND,
        WEIR_SURVEY_FULL,
        WEIR_SURVEY_INTERRUPTED,
    } end;
    uint64_t runs, deepest;
    uint64_t visits, states; /* States gone on from, and how many of those were different. */
    uint64_t endings[WEIR_ENDING_COUNT]; /* Different end states. */
    /* Sums of the fingerprints of the different states and end states, for comparing searches. */
    uint64_t state_digest, end_digest;
    struct weir_schedule *findings[WEIR_ENDING_COUNT]; /* The first of each kind, shrunk. */
    uint64_t found_in[WEIR_ENDING_COUNT];              /* In which run. */
};

/* The survey must be cleared even after an error. */
enum weir_status weir_survey_run(struct weir_game *game, const struct weir_survey_plan *plan,
                                 struct weir_survey *survey, struct weir_error *error);
void weir_survey_clear(struct weir_survey *survey);

/* Turns answers into defaults for as long as the game still ends the same way. */
void weir_schedule_shrink(struct weir_schedule *schedule, struct weir_game *game,
                          enum weir_ending ending);

#endif
