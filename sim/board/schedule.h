/* A schedule: the bounds of a run on the board, and its answers to the board's choices.
 *
 *     lose=1 repeat=1 fate@4=1 letter@9=2
 *
 * `fate@4=1` says that the run's choice number 4 is a `fate`, and that its answer is 1. Every other
 * answer is 0, which is always the harmless one. */
#ifndef WEIR_BOARD_SCHEDULE_H
#define WEIR_BOARD_SCHEDULE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/words.h"

/* clang-format off */
#define WEIR_BOARD_CHOICES(X) \
    X(WEIR_ASK_MOVE, "move", "which rank takes a turn, which QP's oldest post is delivered, or whether a timer fires") \
    X(WEIR_ASK_LETTER, "letter", "which out-of-band message a poll finds next, if any") \
    X(WEIR_ASK_EVENT, "event", "whether a poll finds the device's next event") \
    X(WEIR_ASK_COMPLETION, "completion", "which work queue's completion a poll finds next, if any") \
    X(WEIR_ASK_IN_FLIGHT, "in-flight", "how many posts were still on their way when a QP ended") \
    X(WEIR_ASK_FATE, "fate", "whether an out-of-band message is lost") \
    X(WEIR_ASK_ECHO, "echo", "whether one that has come will come again") \
    X(WEIR_ASK_POST, "post", "whether a post fails")

#define WEIR_BUDGETS(X) \
    X(WEIR_BUDGET_LOSE, "lose", "Out-of-band messages that may be lost") \
    X(WEIR_BUDGET_REPEAT, "repeat", "Out-of-band messages that may come again") \
    X(WEIR_BUDGET_FAIL_POSTS, "fail-posts", "Posts that the device may refuse") \
    X(WEIR_BUDGET_EARLY_TIMERS, "early-timers", "Timers that may fire while something else could happen") \
    X(WEIR_BUDGET_BATCH, "batch", "The most things that one progress call may find (0 for no limit)")

enum weir_ask { WEIR_BOARD_CHOICES(WEIR_AS_ENUM) };
enum weir_budget { WEIR_BUDGETS(WEIR_AS_ENUM) WEIR_BUDGET_COUNT };
/* clang-format on */
extern const struct weir_words weir_ask_words, weir_budget_words;

enum {
    /* With the default timeouts the transport must survive this many of each, so that none of them
     * excuses an error. */
    WEIR_MOST_BUDGET = 16
};

/* The first member of each player's own struct. */
struct weir_player {
    /* Gives 0 to count - 1. There are at least two answers. */
    uint32_t (*choose)(struct weir_player *player, enum weir_ask ask, uint32_t count);
};

struct weir_pick {
    uint32_t position;
    enum weir_ask ask;
    uint32_t answer;
};

struct weir_schedule {
    struct weir_player player; /* Plays the answers. */
    uint32_t budgets[WEIR_BUDGET_COUNT];
    GArray *answers; /* Of struct weir_pick, by position. */
    uint32_t asked;
    guint next, fitted; /* Answers passed, and how many of those suited their choice. */
};

struct weir_schedule *weir_schedule_new(void);
void weir_schedule_free(struct weir_schedule *schedule);
/* Adds words such as those above. `offset` is set to where a bad one starts. */
enum weir_status weir_schedule_add(struct weir_schedule *schedule, const char *text, size_t *offset,
                                   struct weir_error *error);
enum weir_status weir_budget_parse(const char *text, uint32_t *budget, struct weir_error *error);
char *weir_schedule_text(const struct weir_schedule *schedule);
struct weir_player *weir_schedule_rewind(struct weir_schedule *schedule);

#endif
