/* A node's processor: it takes a turn, pays for it, and is then due again or asleep.
 *
 * A rank falls asleep only after a turn whose progress found nothing, because that last empty poll
 * is the doctor's proof that the rank had seen all there was. A rank that spins instead of waiting
 * is put to sleep too, for a part of the time that it has been idle. News wakes it at once, so it
 * misses nothing, and a second of spinning costs a few hundred turns. */
#include <errno.h>

#include "fabric/node.h"

enum {
    FREE_SPINS = 16,
    BACK_OFF_PART = 16,
    /* A rank that does nothing but wait with a timeout, again and again, has stalled after all. */
    VAIN_WAKES_PER_RANK = 10000,
};

uint64_t weir_node_delay_ns(struct weir_node *node, enum weir_choice_kind kind)
{
    static const uint64_t delays_ns[] = {0, 50, 150, 400, 1000, 2500, 6000};
    return delays_ns[weir_choose(node->fabric->plan.chooser, kind, node->rank,
                                 WEIR_LEN(delays_ns))];
}

static void turn_has_come(struct weir_alarm *alarm)
{
    struct weir_node *node = WEIR_OWNER(alarm, struct weir_node, turn);
    node->on_time = node->state == WEIR_NODE_ASLEEP;
    if (alarm->hopeful) {
        node->fabric->quiet_since = weir_node_now(node);
        node->fabric->vain_wakes += node->on_time;
    }
    node->state = WEIR_NODE_DUE;
    *(struct weir_node **)weir_fifo_push(&node->fabric->ready) = node;
}

static void set_turn(struct weir_node *node, enum weir_node_state state, uint64_t at, bool hopeful)
{
    struct weir_fabric *fabric = node->fabric;
    bool patient = fabric->vain_wakes < (uint64_t)VAIN_WAKES_PER_RANK * fabric->plan.ranks;
    node->state = state;
    weir_alarm_set(&fabric->agenda, &node->turn, WEIR_MAX(at, node->free_at), hopeful && patient);
}

void weir_node_notify(struct weir_node *node)
{
    node->news = true;
    node->idle_turns = 0;
    if (node->state != WEIR_NODE_ASLEEP)
        return;
    uint64_t at = WEIR_MAX(weir_node_now(node), node->free_at);
    set_turn(node, WEIR_NODE_DUE, at + weir_node_delay_ns(node, WEIR_CHOOSE_TURN_DELAY), true);
}

static uint64_t next_deadline(const struct weir_node *node)
{
    if (!node->context)
        return WEIR_NEVER;
    return WEIR_MIN(node->fabric->tenant->next_deadline(node->context),
                    weir_wrapper_deadline(&node->wrapper));
}

static void spin(struct weir_node *node, uint64_t deadline)
{
    uint64_t now = weir_node_now(node);
    if (node->idle_turns++ == 0)
        node->idle_since = now;
    if (node->idle_turns <= FREE_SPINS) {
        set_turn(node, WEIR_NODE_DUE, now, false);
        return;
    }
    uint64_t at = weir_later(now, (now - node->idle_since) / BACK_OFF_PART);
    bool ahead = deadline > now && deadline != WEIR_NEVER;
    set_turn(node, WEIR_NODE_ASLEEP, ahead ? WEIR_MIN(at, deadline) : at, ahead);
}

static void plan_next_turn(struct weir_node *node, struct weir_turn wish, bool busy)
{
    if (wish.wants == WEIR_TURN_COMPUTE) {
        node->idle_turns = 0;
        weir_fabric_moved(node->fabric);
        set_turn(node, WEIR_NODE_DUE, wish.until, true);
        return;
    }
    if (busy) {
        node->idle_turns = 0;
        uint64_t delay_ns = weir_node_delay_ns(node, WEIR_CHOOSE_TURN_DELAY);
        set_turn(node, WEIR_NODE_DUE, node->free_at + delay_ns, true);
        return;
    }
    bool waits = wish.wants == WEIR_TURN_WAIT;
    uint64_t deadline = WEIR_MIN(next_deadline(node), waits ? wish.until : WEIR_NEVER);
    if (waits && !node->news && deadline > weir_node_now(node)) {
        node->idle_turns = 0;
        set_turn(node, WEIR_NODE_ASLEEP, deadline, true);
    } else {
        spin(node, deadline);
    }
}

/* Every turn ends here, with the rank between two calls and its records complete. */
static void end_turn(struct weir_node *node, struct weir_turn wish, bool busy)
{
    struct weir_injector *injector = &node->wrapper.injector;
    if (node->fabric->auditor.touched.count)
        weir_auditor_check(&node->fabric->auditor, &node->recorder);
    if (node->acted || (busy && !node->on_time))
        weir_fabric_moved(node->fabric);
    if (wish.wants == WEIR_TURN_EXIT) {
        weir_node_exit(node);
        return;
    }
    if (busy && weir_injector_offer(injector, WEIR_FAULT_KILL, WEIR_NO_PEER)) {
        weir_node_kill(node);
        return;
    }
    const struct weir_fault *slow =
        busy ? weir_injector_offer(injector, WEIR_FAULT_SLOW, WEIR_NO_PEER) : NULL;
    node->free_at = weir_node_now(node) + WEIR_MAX(node->spent_ns, 1) + (slow ? slow->time_ns : 0);
    plan_next_turn(node, wish, busy);
}

static struct weir_turn run(struct weir_node *node)
{
    const struct weir_fabric_plan *plan = &node->fabric->plan;
    struct weir_turn wish = {WEIR_TURN_EXIT};
    if (!node->coroutine)
        wish = plan->turn(node->context, plan->user);
    else if (weir_coroutine_resume(node->coroutine))
        wish = node->wish;
    return wish;
}

void weir_turn_take(struct weir_node *node)
{
    const struct weir_recorder *recorder = &weir_node_enter(node)->recorder;
    uint64_t seq = recorder->seq;
    node->state = WEIR_NODE_RUNNING;
    node->acted = node->has_read_clock = false;
    node->spent_ns = 0;
    struct weir_turn wish = run(node);
    /* A timer, a ring message or a repeat shows only in the records. But a record may also be an
     * announcement, made after an empty poll. */
    bool found_nothing = recorder->polled->t == weir_node_now(node);
    end_turn(node, wish, node->acted || (recorder->seq != seq && !found_nothing));
}

static bool inside_coroutine(const struct weir_node *node)
{
    return node->coroutine && node->state == WEIR_NODE_RUNNING;
}

static void give_way(struct weir_node *node, struct weir_turn wish)
{
    node->wish = wish;
    weir_coroutine_give_way(node->coroutine);
}

/* Each API call reads the clock once, so a coroutine's turn is one call. */
static uint64_t clock_now(struct weir_clock *clock)
{
    struct weir_node *node = WEIR_OWNER(clock, struct weir_node, clock);
    if (inside_coroutine(node) && node->has_read_clock)
        give_way(node, (struct weir_turn){WEIR_TURN_AGAIN, WEIR_NEVER});
    node->has_read_clock = true;
    node->spent_ns += weir_node_physics(node)->call_ns;
    return weir_node_now(node);
}

static void clock_sleep(struct weir_clock *clock, const struct weir_sleep *sleep)
{
    struct weir_node *node = WEIR_OWNER(clock, struct weir_node, clock);
    if (!inside_coroutine(node))
        g_error("rank %u has no stack of its own, so it must return WEIR_TURN_WAIT to wait",
                node->rank);
    give_way(node, (struct weir_turn){WEIR_TURN_WAIT, sleep->until});
}

static void coroutine_body(void *user)
{
    struct weir_node *node = user;
    node->fabric->plan.rank_main(node->context, node->fabric->plan.user);
}

enum weir_status weir_turns_open(struct weir_node *node, struct weir_error *error)
{
    node->clock = (struct weir_clock){clock_now, clock_sleep};
    node->turn.ring = turn_has_come;
    if (node->fabric->plan.rank_main &&
        !(node->coroutine = weir_coroutine_new(coroutine_body, node)))
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "cannot map a stack: %s", g_strerror(errno));
    return WEIR_OK;
}

/* Not at time 0, which in a polled word means "never". */
void weir_turns_start(struct weir_node *node)
{
    node->free_at = WEIR_MAX(node->spent_ns, 1);
    uint64_t delay_ns = weir_node_delay_ns(node, WEIR_CHOOSE_TURN_DELAY);
    set_turn(node, WEIR_NODE_DUE, node->free_at + delay_ns, true);
}
