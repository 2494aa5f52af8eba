/* A repeatable run is a simulation whose events are real processes. Each waiting call, and each
 * device with a packet or a timer due, has a moment in virtual time. The conductor waits for the
 * hush, moves the clock to the earliest moment, and lets that one thing happen.
 *
 * A process that has polled every CQ in vain dozes: it has no moment until its device does
 * something. Its further polls take no time and are not counted, so any number will do. */
#include "exec/conductor.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/units.h"
#include "exec/hush.h"
#include "exec/schedule.h"
#include "record/verbs.h"

#define FAST_CALL_NS 200
#define SLOW_CALL_NS (20 * WEIR_US)
/* A step of the clock that is long enough for the world outside verbs to matter. */
#define LEAP_NS WEIR_MS
/* And one that shows the job to be waiting, and not just a packet to be on its way. */
#define LULL_NS (200 * WEIR_US)
#define MOST_FREE_POLLS 1024
#define FIRST_DIGEST 16

struct player {
    uint32_t tenant;
    uint64_t call_ns; /* The moment of its waiting call, or WEIR_NEVER. */
    uint64_t calls[WEIR_VERB_COUNT];
    uint32_t free_polls; /* What it was given when it last dozed. */
    bool roused;         /* It has had such polls in this round. */
};

struct weir_conductor {
    struct weir_hall *hall;
    const struct weir_exec_plan *plan;
    struct weir_hush hush;
    GThread *thread;
    _Atomic bool finishing;
    _Atomic uint64_t rounds;
    struct player players[WEIR_SEATS];
    uint64_t leap_began_ns; /* On the host's clock; 0 unless a leap is being held back. */

    struct weir_digest digest;
    struct weir_exec_schedule *taken;
    guint checks_passed;
    char *strayed;
};

void weir_conductor_prepare(struct weir_hall *hall, const struct weir_exec_plan *plan)
{
    struct weir_choices *choices = &hall->choices;
    hall->turns = true;
    choices->seed = plan->seed;
    choices->listed = plan->schedule && !plan->schedule->seeded;
    for (guint i = 0; choices->listed && i < plan->schedule->decisions->len; i++)
        choices->given[choices->given_count++] =
            g_array_index(plan->schedule->decisions, struct weir_decision, i);
    qsort(choices->given, choices->given_count, sizeof *choices->given, weir_decision_compare);
}

static const struct weir_digest *check_at(const struct weir_conductor *conductor, guint index)
{
    const struct weir_exec_schedule *given = conductor->plan->schedule;
    return given && index < given->digests->len
               ? &g_array_index(given->digests, struct weir_digest, index)
               : NULL;
}

static void count_call(struct weir_conductor *conductor, uint32_t tenant, uint32_t verb)
{
    struct weir_digest *digest = &conductor->digest;
    digest->value = weir_mix(digest->value, (uint64_t)tenant << 32 | verb);
    if (++digest->calls >= FIRST_DIGEST && !(digest->calls & (digest->calls - 1)))
        g_array_append_val(conductor->taken->digests, *digest);
    const struct weir_digest *check = check_at(conductor, conductor->checks_passed);
    if (conductor->strayed || !check || check->calls != digest->calls)
        return;
    const struct weir_digest *passed = check_at(conductor, conductor->checks_passed - 1);
    if (check->value == digest->value)
        conductor->checks_passed++;
    else
        conductor->strayed =
            g_strdup_printf("its verbs calls differ somewhere from number %" PRIu64 " to %" PRIu64,
                            passed ? passed->calls + 1 : 1, check->calls);
}

static void release(_Atomic uint32_t *word, uint32_t value)
{
    *word = value;
    weir_futex_wake(word);
}

/* The order of the process tree is the same in every run, as the order of arrival is not. */
static bool admit_one(struct weir_conductor *conductor)
{
    const GArray *family = conductor->hush.family;
    _Atomic uint32_t *first = NULL;
    guint best = G_MAXUINT;
    for (uint32_t i = 0; i < WEIR_SEATS; i++) {
        pid_t pid = (pid_t)conductor->hall->lobby[i];
        guint place = 0;
        while (pid && place < family->len && g_array_index(family, pid_t, place) != pid)
            place++;
        if (pid && place < best) {
            best = place;
            first = &conductor->hall->lobby[i];
        }
    }
    if (first)
        release(first, 0);
    return first;
}

static bool dozes(const struct weir_stance *stance)
{
    bool polls = stance->verb == WEIR_VERB_POLL_CQ || stance->verb == WEIR_VERB_GET_CQ_EVENT ||
                 stance->verb == WEIR_VERB_GET_ASYNC_EVENT;
    return stance->parked && polls && stance->idle_polls > 2 * stance->cqs;
}

/* Only the first of a run of polls is a choice. */
static uint64_t call_moment_ns(struct weir_conductor *conductor, struct player *player,
                               struct weir_stance *stance)
{
    uint64_t at = conductor->hall->now_ns + stance->pause_ns;
    stance->pause_ns = 0;
    if (stance->verb >= WEIR_VERB_COUNT)
        return at;
    bool fast = stance->verb >= WEIR_VERB_POST_SEND;
    at += fast ? FAST_CALL_NS : SLOW_CALL_NS;
    if (stance->verb == WEIR_VERB_POLL_CQ && stance->idle_polls)
        return at;
    struct weir_decision decision = {player->tenant - 1, WEIR_DECISION_CALL, (uint16_t)stance->verb,
                                     ++player->calls[stance->verb]};
    return at + weir_choices_delay_ns(&conductor->hall->choices, decision);
}

struct event {
    uint64_t at_ns;
    uint32_t seat; /* 0 if there is none. */
    bool device;
};

/* At the same moment, devices come before programs and low seats before high ones. */
static struct event next_event(struct weir_conductor *conductor)
{
    struct event call = {WEIR_NEVER}, device = {WEIR_NEVER};
    for (uint32_t i = 1; i < weir_seats_in_use(conductor->hall); i++) {
        struct weir_stance *stance = &conductor->hall->seats[i].stance;
        struct player *player = &conductor->players[i];
        uint32_t tenant = weir_seat_tenant(&conductor->hall->seats[i]);
        if (player->tenant != tenant || !tenant)
            *player = (struct player){tenant, WEIR_NEVER};
        if (!tenant)
            continue;
        stance->free_polls = 0;
        if (stance->parked && player->call_ns == WEIR_NEVER && !dozes(stance) &&
            !weir_hush_is_overdue(&conductor->hush, conductor->hall->seats[i].pid))
            player->call_ns = call_moment_ns(conductor, player, stance);
        if (player->call_ns < call.at_ns)
            call = (struct event){player->call_ns, i, false};
        if (stance->due_ns < device.at_ns)
            device = (struct event){stance->due_ns, i, true};
    }
    return device.at_ns <= call.at_ns ? device : call;
}

static void begin_round(struct weir_conductor *conductor)
{
    for (uint32_t i = 1; i < weir_seats_in_use(conductor->hall); i++)
        conductor->players[i].roused = false;
}

static void perform(struct weir_conductor *conductor, struct event event)
{
    struct weir_hall *hall = conductor->hall;
    struct weir_stance *stance = &hall->seats[event.seat].stance;
    struct player *player = &conductor->players[event.seat];
    if (event.at_ns > hall->now_ns)
        hall->now_ns = event.at_ns;
    conductor->leap_began_ns = 0;
    player->free_polls = 0;
    begin_round(conductor);
    if (event.device) {
        stance->idle_polls = 0;
        release(&stance->ordered, 1);
        return;
    }
    player->call_ns = WEIR_NEVER;
    if (stance->verb < WEIR_VERB_COUNT)
        count_call(conductor, player->tenant, stance->verb);
    release(&stance->parked, 0);
}

/* A dozer may be watching something else between its polls, or counting them. */
static bool rouse_one(struct weir_conductor *conductor)
{
    for (uint32_t i = 1; i < weir_seats_in_use(conductor->hall); i++) {
        struct weir_stance *stance = &conductor->hall->seats[i].stance;
        struct player *player = &conductor->players[i];
        if (!player->tenant || player->roused || player->call_ns != WEIR_NEVER || !dozes(stance))
            continue;
        player->roused = true;
        stance->free_polls = player->free_polls;
        player->free_polls = MIN(2 * player->free_polls + 1, MOST_FREE_POLLS);
        release(&stance->parked, 0);
        return true;
    }
    return false;
}

/* Virtual time must not run ahead of a process that waits in real time. */
static bool holds_back(struct weir_conductor *conductor, uint64_t leap_ns)
{
    uint64_t now = weir_host_now_ns();
    if (!conductor->leap_began_ns)
        conductor->leap_began_ns = now;
    return now - conductor->leap_began_ns < leap_ns && weir_hush_is_timed(&conductor->hush);
}

static bool no_call_waits(const struct weir_conductor *conductor)
{
    for (uint32_t i = 1; i < weir_seats_in_use(conductor->hall); i++)
        if (conductor->players[i].call_ns != WEIR_NEVER &&
            conductor->hall->seats[i].stance.verb < WEIR_VERB_COUNT)
            return false;
    return true;
}

/* False if there was nothing to do. */
static bool act(struct weir_conductor *conductor)
{
    struct weir_hall *hall = conductor->hall;
    if (admit_one(conductor))
        return true;
    struct event event = next_event(conductor);
    uint64_t now = hall->now_ns, leap_ns = event.at_ns - MIN(event.at_ns, now);
    if (leap_ns > LEAP_NS && rouse_one(conductor))
        return true;
    bool lull = leap_ns > LULL_NS && no_call_waits(conductor);
    if (lull && weir_hush_readmit(&conductor->hush))
        return true;
    if (lull)
        release(&hall->lulls, hall->lulls + 1);
    if (!event.seat)
        begin_round(conductor);
    if (!event.seat || (lull && leap_ns > LEAP_NS && holds_back(conductor, leap_ns)))
        return false;
    perform(conductor, event);
    return true;
}

/* A process that reaches a call rings the bell. One that goes to sleep elsewhere cannot, so the
 * conductor also looks unasked, at lengthening intervals. */
static gpointer conduct(gpointer argument)
{
    struct weir_conductor *conductor = argument;
    struct weir_bell *bell = &conductor->hall->conductor_bell;
    for (uint64_t wait_ns = WEIR_MS; !conductor->finishing;) {
        uint32_t rings = weir_bell_listen(bell);
        bool hushed = weir_hush_has_fallen(&conductor->hush);
        conductor->rounds += hushed;
        if (hushed)
            wait_ns = act(conductor) ? 50 * WEIR_US : WEIR_MS;
        else
            wait_ns = MIN(2 * wait_ns, 2 * WEIR_MS);
        weir_futex_wait(&bell->rings, rings, weir_host_now_ns() + wait_ns);
    }
    return NULL;
}

struct weir_conductor *weir_conductor_start(struct weir_hall *hall,
                                            const struct weir_exec_plan *plan, pid_t janitor)
{
    struct weir_conductor *conductor = g_new0(struct weir_conductor, 1);
    conductor->hall = hall;
    conductor->plan = plan;
    conductor->taken = weir_exec_schedule_new();
    weir_hush_open(&conductor->hush, hall, janitor);
    conductor->thread = g_thread_new("conductor", conduct, conductor);
    return conductor;
}

uint64_t weir_conductor_rounds(const struct weir_conductor *conductor)
{
    return conductor->rounds;
}

static char *find_unmet_choice(const struct weir_choices *choices)
{
    for (uint32_t i = 0; i < choices->given_count; i++) {
        uint64_t k = 0;
        while (k < choices->taken_count &&
               weir_decision_compare(&choices->given[i], &choices->taken[k]))
            k++;
        if (k < choices->taken_count)
            continue;
        g_autofree char *decision = weir_decision_text(&choices->given[i]);
        return g_strdup_printf("it never came to '%s'", decision);
    }
    return NULL;
}

/* A hung job may go on making calls, and how many it makes before it is ended is chance. */
static char *judge_ending(const struct weir_conductor *conductor, bool finished)
{
    const struct weir_exec_schedule *given = conductor->plan->schedule;
    const struct weir_digest *last = given ? check_at(conductor, given->digests->len - 1) : NULL;
    uint64_t calls = conductor->digest.calls;
    if (!last)
        return finished ? find_unmet_choice(&conductor->hall->choices) : NULL;
    if (given->finished && (calls > last->calls || (finished && calls < last->calls)))
        return g_strdup_printf("it made %" PRIu64 " verbs calls, and not %" PRIu64, calls,
                               last->calls);
    return finished && !given->finished ? g_strdup("it ended, and the scheduled run did not")
                                        : NULL;
}

void weir_conductor_finish(struct weir_conductor *conductor, struct weir_exec_outcome *outcome)
{
    conductor->finishing = true;
    weir_bell_ring(&conductor->hall->conductor_bell);
    g_thread_join(conductor->thread);
    const struct weir_choices *choices = &conductor->hall->choices;
    struct weir_exec_schedule *taken = outcome->schedule = conductor->taken;
    taken->finished = !outcome->stalled && !outcome->interrupted && !outcome->endless;
    taken->seeded = choices->taken_count > WEIR_MAX_DECISIONS;
    if (!taken->seeded)
        g_array_append_vals(taken->decisions, choices->taken, (guint)choices->taken_count);
    uint64_t calls = conductor->digest.calls;
    if (calls && (calls < FIRST_DIGEST || calls & (calls - 1)))
        g_array_append_val(taken->digests, conductor->digest);
    outcome->strayed =
        conductor->strayed ? conductor->strayed : judge_ending(conductor, taken->finished);
    weir_hush_close(&conductor->hush);
    g_free(conductor);
}
