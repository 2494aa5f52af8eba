/* Puts, gets and atomics. Each goes to a window that the target keeps for that one initiator:
 *
 *     counter | bytes for gets | room for puts
 *
 * The initiator asks for its window on first use, in an active message, and the answer holds the
 * key. After that the target plays no part, so all checking is the initiator's. A get must bring
 * the pattern that the target wrote, and an atomic the number of atomics before it. Puts are laid
 * end to end, and one get reads them all back at the next `wait`, or when the room is used up. */
#include <inttypes.h>
#include <string.h>

#include "base/bytes.h"
#include "scenario/actor.h"

enum {
    TAG_ASK,
    TAG_KEY
};

enum {
    WORD = 8,
    PUTS_IN_A_LAP = 64,
    LAP_BYTES = 256 * 1024,     /* Unless one put is larger. */
    GET_BYTES = 4 * 1024 * 1024 /* Gets in flight to one peer, unless one get is larger. */
};

struct weir_window {
    struct weir_link link;
    int peer;
    enum {
        UNASKED,
        ASKED,
        OPEN,
        REFUSED
    } state;
    struct weir_key key;
    size_t get_bytes, put_bytes;
    uint8_t *memory; /* At the target. */
    /* At the initiator. */
    const struct weir_step *last_put;
    uint64_t atomics, lap;
    size_t filled, puts_in_flight, get_bytes_in_flight;
    bool reading_back;
};

/* Both ends work out the layout from the scenario, so the request need say nothing. */
static void measure(const struct weir_scenario *scenario, int initiator, int target,
                    struct weir_window *window)
{
    for (guint b = 0; b < scenario->blocks->len; b++) {
        const struct weir_block *block = &g_array_index(scenario->blocks, struct weir_block, b);
        for (guint i = 0; weir_block_includes(block, initiator) && i < block->steps->len; i++) {
            const struct weir_step *step = &g_array_index(block->steps, struct weir_step, i);
            size_t bytes = step->peer < 0 || step->peer == target ? step->amount : 0;
            if (step->kind == WEIR_STEP_GET)
                window->get_bytes = MAX(window->get_bytes, weir_round_up(bytes, WORD));
            if (step->kind == WEIR_STEP_PUT)
                window->put_bytes = MAX(window->put_bytes, bytes);
        }
    }
    window->put_bytes = MAX(window->put_bytes, MIN(PUTS_IN_A_LAP * window->put_bytes, LAP_BYTES));
}

static struct weir_window *new_window(struct weir_actor *actor, int initiator, int target)
{
    struct weir_window *window = g_new0(struct weir_window, 1);
    window->peer = initiator == actor->rank ? target : initiator;
    measure(actor->scenario, initiator, target, window);
    weir_list_append(&actor->windows, &window->link);
    return window;
}

static void on_ask(WEIR_UNUSED struct weir_context *context, void *user, int peer,
                   WEIR_UNUSED const void *data, WEIR_UNUSED size_t length)
{
    struct weir_actor *actor = user;
    if (weir_partner_of(actor, peer)->theirs)
        return;
    weir_partner_of(actor, peer)->theirs = new_window(actor, peer, actor->rank);
    actor->unanswered++;
}

/* An empty answer is a refusal. */
static void on_key(WEIR_UNUSED struct weir_context *context, void *user, int peer, const void *data,
                   size_t length)
{
    struct weir_window *window = weir_partner_of(user, peer)->mine;
    window->state = length == sizeof window->key ? OPEN : REFUSED;
    if (window->state == OPEN)
        memcpy(&window->key, data, length);
}

static void on_failure(WEIR_UNUSED struct weir_context *context, void *user, int peer,
                       enum weir_status status)
{
    struct weir_partner *partner = weir_partner_of(user, peer);
    struct weir_window *window = partner->mine;
    partner->lost = status;
    if (window && window->state == ASKED)
        window->state = REFUSED;
}

void weir_windows_listen(struct weir_actor *actor)
{
    weir_am_register(actor->context, TAG_ASK, on_ask, actor);
    weir_am_register(actor->context, TAG_KEY, on_key, actor);
    weir_context_on_failure(actor->context, on_failure, actor);
}

static void open_window(struct weir_actor *actor, struct weir_window *window)
{
    size_t length = WORD + window->get_bytes + window->put_bytes;
    enum weir_status status = WEIR_ERR_NO_MEMORY;
    if ((window->memory = g_try_malloc0(length))) {
        weir_pattern_fill(window->memory + WORD, window->get_bytes,
                          weir_pattern_seed(actor->rank, window->peer, 0), 0);
        status = weir_memory_register(actor->context, window->memory, length, 0, &window->key);
    }
    window->state = status == WEIR_OK ? ASKED : REFUSED;
    if (status == WEIR_OK)
        return;
    g_autofree char *text = g_strdup_printf(
        "no window of %s for rank %d: %s", weir_size_text(length).text, window->peer,
        window->memory ? weir_context_error(actor->context) : weir_status_message(status));
    weir_context_report(actor->context, window->peer, status, text);
}

void weir_windows_answer(struct weir_actor *actor)
{
    WEIR_LIST_EACH (window, &actor->windows, struct weir_window, link) {
        if (actor->unanswered == 0)
            return;
        if (window != weir_partner_of(actor, window->peer)->theirs || window->state == OPEN)
            continue;
        if (window->state == UNASKED)
            open_window(actor, window);
        size_t length = window->state == REFUSED ? 0 : sizeof window->key;
        if (weir_am_send(actor->context,
                         WEIR_ARGS(weir_am, .peer = window->peer, .tag = TAG_KEY,
                                   .data = &window->key, .length = length),
                         NULL) == WEIR_AGAIN)
            return;
        window->state = OPEN;
        actor->unanswered--;
    }
}

static void ask(struct weir_actor *actor, struct weir_window *window)
{
    enum weir_status status = weir_am_send(
        actor->context, WEIR_ARGS(weir_am, .peer = window->peer, .tag = TAG_ASK), NULL);
    if (status != WEIR_AGAIN)
        window->state = status == WEIR_OK ? ASKED : REFUSED;
}

static struct weir_window *window_of(const struct weir_task *task)
{
    return weir_partner_of(task->actor, task->peer)->mine;
}

/* After a failure there is no telling which operations reached the window. */
static bool is_checkable(const struct weir_task *task, enum weir_status status)
{
    return status == WEIR_OK && !weir_partner_of(task->actor, task->peer)->failed;
}

static void on_put(struct weir_context *context, void *task, enum weir_status status)
{
    window_of(task)->puts_in_flight--;
    weir_task_done(context, task, status);
}

static void on_get(struct weir_context *context, void *user, enum weir_status status)
{
    struct weir_task *task = user;
    struct weir_window *window = window_of(task);
    if (is_checkable(task, status))
        weir_pattern_check(task, task->length, task->expected);
    window->get_bytes_in_flight -= task->length;
    if (task->step->kind == WEIR_STEP_PUT)
        window->reading_back = false;
    weir_task_done(context, task, status);
}

static void on_atomic(struct weir_context *context, void *user, enum weir_status status)
{
    struct weir_task *task = user;
    uint64_t old = 0;
    memcpy(&old, task->buffer, sizeof old);
    if (is_checkable(task, status) && old != task->expected)
        weir_actor_report(task->actor, task, WEIR_ERR_CORRUPTION,
                          "rank %d's counter was %" PRIu64 ", and should have been %" PRIu64,
                          task->peer, old, task->expected);
    weir_task_done(context, task, status);
}

static struct weir_rma rma_of(struct weir_task *task, size_t offset, weir_done_handler *done)
{
    return *WEIR_ARGS(weir_rma, .peer = task->peer, .key = &window_of(task)->key, .offset = offset,
                      .local = task->buffer, .length = task->length, .done = done, .user = task);
}

static enum weir_status start_get(struct weir_task *task, size_t offset, uint64_t seed)
{
    struct weir_rma rma = rma_of(task, offset, on_get);
    task->expected = seed;
    memset(task->buffer, 0, task->length); /* It may hold the right bytes from its last use. */
    enum weir_status status = weir_rma_get(task->actor->context, &rma, &task->id);
    window_of(task)->get_bytes_in_flight += status == WEIR_OK ? task->length : 0;
    return status;
}

static uint64_t lap_seed(const struct weir_actor *actor, const struct weir_window *window)
{
    return weir_pattern_seed(actor->rank, window->peer, window->lap + 1);
}

/* A put may start at any byte, so its buffer is filled from the word before. */
static enum weir_status start_put(struct weir_task *task, struct weir_window *window)
{
    size_t lead = window->filled % WORD;
    struct weir_rma rma = rma_of(task, WORD + window->get_bytes + window->filled, on_put);
    weir_pattern_fill(task->buffer, lead + task->length, lap_seed(task->actor, window),
                      window->filled - lead);
    rma.local = task->buffer + lead;
    enum weir_status status = weir_rma_put(task->actor->context, &rma, &task->id);
    if (status == WEIR_OK) {
        window->filled += task->length;
        window->puts_in_flight++;
        window->last_put = task->step;
    }
    return status;
}

static enum weir_status start_atomic(struct weir_task *task, struct weir_window *window)
{
    struct weir_rma rma = rma_of(task, 0, on_atomic);
    rma.operand = 1;
    task->expected = window->atomics;
    memset(task->buffer, 0xff, WORD);
    enum weir_status status = weir_rma_fetch_add(task->actor->context, &rma, &task->id);
    window->atomics += status == WEIR_OK;
    return status;
}

static bool verify(struct weir_actor *actor, struct weir_window *window)
{
    if (window->filled == 0 || window->puts_in_flight > 0)
        return window->filled == 0 && !window->reading_back;
    struct weir_task *task = weir_task_new(actor, window->last_put, window->peer, window->filled);
    if (task) {
        enum weir_status status =
            start_get(task, WORD + window->get_bytes, lap_seed(actor, window));
        window->reading_back = status == WEIR_OK;
        if (!weir_task_started(task, status))
            return false;
    }
    window->filled = 0;
    window->lap++;
    return !window->reading_back;
}

bool weir_windows_verify(struct weir_actor *actor, int peer)
{
    bool verified = true;
    WEIR_LIST_EACH (window, &actor->windows, struct weir_window, link)
        if (peer == WEIR_ANY_PEER || peer == window->peer)
            verified &= verify(actor, window);
    return verified;
}

/* These waits need nothing of the peer's program, so they cannot add a deadlock. */
static bool has_room(struct weir_actor *actor, struct weir_window *window,
                     const struct weir_step *step)
{
    if (step->kind == WEIR_STEP_GET)
        return window->get_bytes_in_flight < GET_BYTES;
    return step->kind == WEIR_STEP_ATOMIC ||
           (window->filled + step->amount <= window->put_bytes ? !window->reading_back
                                                               : verify(actor, window));
}

bool weir_actor_reach(struct weir_actor *actor, const struct weir_step *step, int peer)
{
    struct weir_window **mine = &weir_partner_of(actor, peer)->mine;
    struct weir_window *window = *mine = *mine ? *mine : new_window(actor, actor->rank, peer);
    if (window->state == UNASKED)
        ask(actor, window);
    if (window->state != OPEN)
        return window->state == REFUSED; /* The failure behind that is already in the trace. */
    if (!has_room(actor, window, step))
        return false;
    size_t lead = step->kind == WEIR_STEP_PUT ? window->filled % WORD : 0;
    struct weir_task *task = weir_task_new(actor, step, peer, lead + step->amount);
    if (!task)
        return true;
    task->length = step->amount;
    if (step->kind == WEIR_STEP_GET)
        return weir_task_started(task,
                                 start_get(task, WORD, weir_pattern_seed(peer, actor->rank, 0)));
    return weir_task_started(task, step->kind == WEIR_STEP_PUT ? start_put(task, window)
                                                               : start_atomic(task, window));
}

void weir_windows_free(struct weir_actor *actor)
{
    WEIR_LIST_EACH (window, &actor->windows, struct weir_window, link) {
        g_free(window->memory);
        g_free(window);
    }
}

/* The NIC adds what is in the window, since it is registered memory. */
void weir_window_fingerprint(const struct weir_window *window, struct weir_fingerprint *print)
{
    print->name(print, window);
    if (!window)
        return;
    WEIR_FINGERPRINT(print, window->state, window->memory != NULL,
                     window->last_put ? window->last_put->place.line : 0, window->atomics,
                     window->lap, window->filled, window->puts_in_flight,
                     window->get_bytes_in_flight, window->reading_back);
    print->add(print, &window->key, sizeof window->key);
}
