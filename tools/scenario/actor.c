/* Walks one rank's steps, one to a turn.
 *
 * The doctor calls a job deadlocked only if its ranks have said that they are waiting, and have
 * since polled and found nothing. So a step that cannot go on polls, then announces, then polls
 * again, and only then sleeps. A step that need not wait announces nothing. */
#include "scenario/actor.h"

#include <search.h>
#include <string.h>

static const struct weir_turn again = {WEIR_TURN_AGAIN};
/* Every script ends with this. */
static const struct weir_step last_wait = {WEIR_STEP_WAIT};

static size_t partner_pages(const struct weir_scenario *scenario)
{
    return scenario->ranks / WEIR_PARTNER_PAGE + 1;
}

struct weir_actor *weir_actor_new(const struct weir_scenario *scenario,
                                  struct weir_context *context, struct weir_totals *totals)
{
    struct weir_actor *actor =
        g_malloc0(sizeof *actor + partner_pages(scenario) * sizeof(struct weir_partner *));
    actor->scenario = scenario;
    actor->context = context;
    actor->totals = totals;
    actor->rank = weir_context_rank(context);
    actor->ranks = (int)scenario->ranks;
    weir_windows_listen(actor);
    return actor;
}

void weir_actor_free(struct weir_actor *actor)
{
    if (!actor)
        return;
    weir_tasks_free(actor);
    weir_windows_free(actor);
    tdestroy(actor->streams, g_free);
    for (size_t page = 0; page < partner_pages(actor->scenario); page++)
        g_free(actor->partners[page]);
    g_free(actor);
}

/* "line 7: wait". Every wait has one, and snprintf() would cost as much as posting a message. */
static struct weir_text label_of(const struct weir_step *step)
{
    if (step == &last_wait)
        return (struct weir_text){"end of script: wait"};
    struct weir_text label = {"line "};
    char *end = label.text + strlen("line ");
    for (uint32_t rest = step->place.line; rest >= 10; rest /= 10)
        end++;
    char *digit = end++;
    for (uint32_t rest = step->place.line; *digit != ' '; rest /= 10)
        *digit-- = (char)('0' + rest % 10);
    stpcpy(stpcpy(end, ": "), weir_step_forms[step->kind].name);
    return label;
}

void weir_actor_report(struct weir_actor *actor, const struct weir_task *task,
                       enum weir_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = g_strconcat(label_of(task->step).text, ": ", what, NULL);
    weir_context_report(actor->context, task->peer, status, text);
}

static void announce(struct weir_actor *actor, enum weir_activity activity, uint64_t id,
                     const struct weir_step *step)
{
    actor->activity = activity;
    actor->announced_id = id;
    weir_context_announce(actor->context, activity, id, step ? label_of(step).text : NULL);
}

static void skip_loop(struct weir_actor *actor, const struct weir_step *steps)
{
    for (int open = 1; open > 0; actor->index++)
        open += (steps[actor->index].kind == WEIR_STEP_REPEAT) -
                (steps[actor->index].kind == WEIR_STEP_END);
}

static void follow_loop(struct weir_actor *actor, const struct weir_step *steps)
{
    const struct weir_step *step = &steps[actor->index++];
    if (step->kind == WEIR_STEP_END) {
        struct weir_loop *loop = &actor->loops[actor->depth - 1];
        if (--loop->left > 0 && actor->steps_run > loop->steps_before) /* Once does for nothing. */
            actor->index = loop->start;
        else
            actor->depth--;
    } else if (step->amount == 0) {
        skip_loop(actor, steps);
    } else {
        actor->loops[actor->depth++] =
            (struct weir_loop){actor->index, step->amount, actor->steps_run};
    }
}

/* Passes over other ranks' blocks, `repeat` and `end`. NULL when the script is over. */
static const struct weir_step *current_step(struct weir_actor *actor)
{
    const GArray *blocks = actor->scenario->blocks;
    for (; actor->block < blocks->len; actor->block++, actor->index = 0) {
        const struct weir_block *block = &g_array_index(blocks, struct weir_block, actor->block);
        const struct weir_step *steps = (struct weir_step *)block->steps->data;
        while (weir_block_includes(block, actor->rank) && actor->index < block->steps->len) {
            enum weir_step_kind kind = steps[actor->index].kind;
            if (kind != WEIR_STEP_REPEAT && kind != WEIR_STEP_END)
                return &steps[actor->index];
            follow_loop(actor, steps);
        }
    }
    return actor->index == 0 ? &last_wait : NULL;
}

static int parts_of(const struct weir_actor *actor, const struct weir_step *step)
{
    if (step->kind == WEIR_STEP_BARRIER)
        return actor->rank == 0 ? 2 * (actor->ranks - 1) : 2;
    return step->peer == WEIR_PEER_OTHERS ? actor->ranks - 1 : 1;
}

static int peer_of(const struct weir_actor *actor, const struct weir_step *step)
{
    switch (step->peer) {
    case WEIR_PEER_ANY:
        return WEIR_ANY_PEER;
    case WEIR_PEER_NEXT:
        return (actor->rank + 1) % actor->ranks;
    case WEIR_PEER_PREV:
        return (actor->rank + actor->ranks - 1) % actor->ranks;
    case WEIR_PEER_OTHERS:
        return actor->part + (actor->part >= actor->rank);
    default:
        return step->peer;
    }
}

/* Everybody tells rank 0, which then tells everybody. These are matched messages, so the doctor
 * sees who is missing as it would for any receive. */
static bool start_barrier(struct weir_actor *actor, const struct weir_step *step)
{
    int others = actor->ranks - 1;
    bool sends = actor->rank == 0 ? actor->part >= others : actor->part == 0;
    int peer = actor->rank == 0 ? 1 + actor->part % others : 0;
    return (sends ? weir_actor_send : weir_actor_receive)(actor, step, peer);
}

/* A flush ends only once the connection is up. */
static bool start_connect(struct weir_actor *actor, const struct weir_step *step, int peer)
{
    struct weir_task *task = actor->awaited = weir_task_new(actor, step, peer, 0);
    if (!task)
        return true;
    const struct weir_rma *flush =
        WEIR_ARGS(weir_rma, .peer = peer, .done = weir_task_done, .user = task);
    enum weir_status status = weir_endpoint_connect(actor->context, peer);
    return weir_task_started(
        task, status == WEIR_OK ? weir_rma_flush(actor->context, flush, &task->id) : status);
}

static bool start_close(struct weir_actor *actor, const struct weir_step *step, int peer)
{
    if (!weir_windows_verify(actor, peer))
        return false;
    struct weir_task *task = actor->awaited = weir_task_new(actor, step, peer, 0);
    return !task ||
           weir_task_started(task, weir_endpoint_close(actor->context, peer, weir_task_done, task));
}

static bool start(struct weir_actor *actor, const struct weir_step *step)
{
    int peer = peer_of(actor, step);
    switch (step->kind) {
    case WEIR_STEP_SEND:
    case WEIR_STEP_ISEND:
        return weir_actor_send(actor, step, peer);
    case WEIR_STEP_RECV:
    case WEIR_STEP_IRECV:
        return weir_actor_receive(actor, step, peer);
    case WEIR_STEP_WAIT:
        return weir_windows_verify(actor, WEIR_ANY_PEER) && actor->busy.count == 0;
    case WEIR_STEP_BARRIER:
        return start_barrier(actor, step);
    case WEIR_STEP_CONNECT:
        return start_connect(actor, step, peer);
    case WEIR_STEP_CLOSE:
        return start_close(actor, step, peer);
    case WEIR_STEP_REMAP:
        weir_tasks_remap(actor);
        return true;
    default:
        return weir_actor_reach(actor, step, peer);
    }
}

static struct weir_turn go_on(struct weir_actor *actor, const struct weir_step *step)
{
    if (actor->activity != WEIR_RUNNING)
        announce(actor, WEIR_RUNNING, 0, NULL);
    actor->started = false;
    actor->steps_run++;
    if (++actor->part >= parts_of(actor, step)) {
        actor->part = 0;
        actor->index++;
    }
    /* Such a step may leave no record, and a loop of them must not look like idle spinning. */
    bool quiet = (actor->busy.count == 0 && !weir_step_forms[step->kind].tag) ||
                 step->kind == WEIR_STEP_REMAP || actor->ranks == 1;
    return quiet ? (struct weir_turn){WEIR_TURN_COMPUTE, 0} : again;
}

static struct weir_turn block(struct weir_actor *actor, const struct weir_step *step)
{
    if (weir_context_progress(actor->context) == WEIR_OK)
        return again;
    uint64_t id = actor->awaited ? actor->awaited->id : 0;
    if (actor->activity == WEIR_WAITING && actor->announced_id == id)
        return (struct weir_turn){WEIR_TURN_WAIT, WEIR_NEVER};
    announce(actor, WEIR_WAITING, id, step);
    return again;
}

static struct weir_turn pass_time(struct weir_actor *actor, const struct weir_step *step)
{
    bool polls = step->kind == WEIR_STEP_POLL;
    uint64_t now = weir_context_time_ns(actor->context);
    if (!actor->started) {
        actor->started = true;
        actor->until = now + step->amount;
        announce(actor, polls ? WEIR_POLLING : WEIR_COMPUTING, 0, step);
    } else if (now >= actor->until) {
        return go_on(actor, step);
    }
    if (polls && weir_context_progress(actor->context) == WEIR_OK)
        return again;
    return (struct weir_turn){polls ? WEIR_TURN_WAIT : WEIR_TURN_COMPUTE, actor->until};
}

struct weir_turn weir_actor_turn(struct weir_actor *actor)
{
    weir_messages_collect(actor); /* First, since an answer may need the room that this makes. */
    if (actor->unanswered)
        weir_windows_answer(actor);
    const struct weir_step *step = current_step(actor);
    if (!step)
        return (struct weir_turn){WEIR_TURN_EXIT};
    if (weir_step_forms[step->kind].amount == WEIR_AMOUNT_TIME)
        return pass_time(actor, step);
    if (!actor->started) {
        actor->started = parts_of(actor, step) == 0 || start(actor, step);
        if (actor->awaited)
            weir_messages_collect(actor);
        if (actor->awaited && actor->on_board)
            return again;
    }
    return actor->started && !actor->awaited ? go_on(actor, step) : block(actor, step);
}
