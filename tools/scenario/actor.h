/* An actor plays one rank of a scenario. It has no stack: all it knows between turns is here.
 *
 * actor.c walks the steps, messages.c sends and receives, windows.c does the one-sided steps, and
 * buffers.c owns the memory. They use the public API only, so they run alike on every back end. */
#ifndef WEIR_SCENARIO_ACTOR_H
#define WEIR_SCENARIO_ACTOR_H

#include <weir/weir.h>

#include "base/list.h"
#include "launch/launcher.h"
#include "scenario/scenario.h"

enum {
    WEIR_SIZE_CLASSES = 32 /* Buffers come in powers of two. */
};

/* An operation and its buffer. Both are used again once it is over. */
struct weir_task {
    struct weir_link link; /* In `busy`, or in `idle`. */
    struct weir_actor *actor;
    const struct weir_step *step;
    int peer;
    uint64_t id;
    uint8_t *buffer;
    size_t length;
    unsigned size_class;
    uint64_t expected; /* One-sided: the pattern or the old value that should come back. */
    /* Receives only. */
    struct weir_link posted;
    bool landed;
    uint64_t posted_at; /* In steps run. */
    uint64_t tag, stamp;
};

/* What an actor knows of another rank. */
struct weir_partner {
    bool failed;           /* Something has failed, so gaps in what it sends prove nothing. */
    enum weir_status lost; /* Why its connection failed, or WEIR_OK. */
    uint32_t sent;
    uint32_t floor; /* The last message taken with tag=any; later receives must get later ones. */
    uint64_t floor_posted_at;
    struct weir_window *mine;   /* Our window in its memory. */
    struct weir_window *theirs; /* Its window in ours. */
};

struct weir_actor {
    const struct weir_scenario *scenario;
    struct weir_context *context;
    struct weir_totals *totals;
    int rank, ranks;
    /* On the board, a turn ends between starting a step and polling, so that the other ranks can
     * move there; and buffers are wiped, so that old bytes do not tell two states apart. */
    bool on_board;

    /* Where it is in the scenario. */
    guint block, index;
    struct weir_loop {
        guint start;
        uint64_t left, steps_before;
    } loops[WEIR_SCENARIO_MOST_NESTING];
    int depth;
    uint64_t steps_run;
    int part;     /* `others` and `barrier` take several turns. */
    bool started; /* This part has begun, and now only waits. */
    uint64_t until;
    struct weir_task *awaited;

    enum weir_activity activity; /* As last announced. */
    uint64_t announced_id;

    struct weir_list busy, idle[WEIR_SIZE_CLASSES];
    struct weir_list posted; /* Receives whose order is not yet checked, oldest first. */
    size_t landed;           /* How many of those have their message. */
    void *streams;           /* A tsearch() tree; see messages.c. */
    struct weir_list windows;
    size_t unanswered;               /* Peers that have asked for a window. */
    struct weir_partner *partners[]; /* In pages, since most ranks are never spoken to. */
};

enum {
    WEIR_PARTNER_PAGE = 64
};

static inline struct weir_partner *weir_partner_of(struct weir_actor *actor, int peer)
{
    struct weir_partner **page = &actor->partners[peer / WEIR_PARTNER_PAGE];
    if (!*page)
        *page = g_new0(struct weir_partner, MIN(actor->ranks, WEIR_PARTNER_PAGE));
    return &(*page)[peer % WEIR_PARTNER_PAGE];
}

struct weir_actor *weir_actor_new(const struct weir_scenario *scenario,
                                  struct weir_context *context, struct weir_totals *totals);
/* Runs at most one step. Gives WEIR_TURN_EXIT once the script is over; later turns serve peers. */
struct weir_turn weir_actor_turn(struct weir_actor *actor);
/* Only after the context has gone, since the buffers may be in use until then. */
void weir_actor_free(struct weir_actor *actor);

/* Puts "line 7: send: ..." in the trace. */
WEIR_PRINTF(4)
void weir_actor_report(struct weir_actor *actor, const struct weir_task *task,
                       enum weir_status status, const char *format, ...);

/* NULL, after reporting it, if there is no memory. */
struct weir_task *weir_task_new(struct weir_actor *actor, const struct weir_step *step, int peer,
                                size_t length);
/* Takes the result of the call that was to start the task. False means try again later. */
bool weir_task_started(struct weir_task *task, enum weir_status status);
/* Reports a failure, if it is the first with that peer, and stops waiting for the task. */
void weir_task_settle(struct weir_task *task, enum weir_status status);
void weir_task_release(struct weir_task *task);
/* Both at once, as a weir_done_handler. */
void weir_task_done(struct weir_context *context, void *task, enum weir_status status);
void weir_tasks_remap(struct weir_actor *actor);
void weir_tasks_free(struct weir_actor *actor);

/* A payload is a stretch of an endless pattern that depends on `seed`. */
uint64_t weir_pattern_seed(int from, int to, uint64_t which);
void weir_pattern_fill(uint8_t *bytes, size_t length, uint64_t seed, size_t offset);
/* Reports the first byte of the task's buffer that differs. */
void weir_pattern_check(const struct weir_task *task, size_t length, uint64_t seed);

/* Each starts one operation, and gives false if it must be called again after some progress. A
 * blocking one becomes `awaited`. */
bool weir_actor_send(struct weir_actor *actor, const struct weir_step *step, int peer);
bool weir_actor_receive(struct weir_actor *actor, const struct weir_step *step, int peer);
bool weir_actor_reach(struct weir_actor *actor, const struct weir_step *step, int peer);

void weir_messages_collect(struct weir_actor *actor);

void weir_windows_listen(struct weir_actor *actor);
void weir_windows_answer(struct weir_actor *actor);
/* Whether every put to the peer, or to WEIR_ANY_PEER, has been read back. If not, sees to it. */
bool weir_windows_verify(struct weir_actor *actor, int peer);
void weir_windows_free(struct weir_actor *actor);

/* Between turns. */
void weir_actor_fingerprint(const struct weir_actor *actor, uint64_t now,
                            struct weir_fingerprint *print);
void weir_messages_fingerprint(const struct weir_actor *actor, struct weir_fingerprint *print);
/* NULL is allowed. */
void weir_window_fingerprint(const struct weir_window *window, struct weir_fingerprint *print);

/* A scenario's actors. */
struct weir_cast {
    const struct weir_scenario *scenario;
    struct weir_actor **actors; /* By rank; made on that rank's first turn, in its own process. */
    bool on_board;
};
/* A launch plan's `turn`, whose `user` is the cast. */
struct weir_turn weir_cast_turn(struct weir_context *context, struct weir_totals *totals,
                                void *user);

#endif
