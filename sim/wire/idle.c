/* A program that spins on an empty CQ may be using the very processor that its peer needs.
 *
 * So after spinning for a while, a poll takes a short nap, which a packet ends at once. The spin is
 * brief only when processors are short, and lengthens with every nap that brings nothing: a program
 * that polls a fixed number of times, or for something else too, then runs at about half speed. */
#include <sched.h>
#include <unistd.h>

#include "wire/inside.h"

#define SHORTEST_SPIN_NS (2 * WEIR_US)
/* Longer than a peer takes to wake, or two that had both dozed off would never spin again. */
#define LONGEST_SPIN_NS (200 * WEIR_US)
#define NAP_NS (200 * WEIR_US)
/* Polls that are further apart than this have real work between them. */
#define GAP_NS (20 * WEIR_US)

static bool processors_are_short(struct weir_node *node)
{
    int cpu = sched_getcpu();
    if (node->seat->cpu != cpu)
        node->seat->cpu = cpu;
    const struct weir_seat *partner = node->partner;
    return node->crowded || (partner && partner != node->seat && partner->cpu == cpu);
}

static void count_the_crowd(struct weir_node *node)
{
    static long processors;
    if (!processors)
        processors = sysconf(_SC_NPROCESSORS_ONLN);
    node->crowded = weir_hall_population(node->hall) > processors;
}

static void sleep_unlocked(struct weir_node *node, _Atomic uint32_t *word, uint32_t seen,
                           uint64_t until_ns)
{
    pthread_mutex_unlock(&node->lock);
    weir_futex_wait(word, seen, until_ns);
    pthread_mutex_lock(&node->lock);
}

static void nap(struct weir_node *node)
{
    struct weir_bell *bell = &node->seat->poller_bell;
    uint64_t packets = node->packets;
    uint32_t rings = weir_bell_listen(bell);
    weir_node_step(node);
    if (packets == node->packets)
        sleep_unlocked(node, &bell->rings, rings,
                       WEIR_MIN(node->now_ns + NAP_NS, weir_node_deadline_ns(node)));
    bell->listening = 0;
    weir_node_step(node); /* Whoever rang here has not rung for the thread. */
    if (packets == node->packets) {
        node->spin_ns = WEIR_MIN(2 * node->spin_ns + SHORTEST_SPIN_NS, LONGEST_SPIN_NS);
        count_the_crowd(node);
    }
    node->idle_since_ns = node->last_poll_ns = node->now_ns;
}

/* The fault `slow`. The device goes on working, as it does while a real process is descheduled. */
static void pause_program(struct weir_node *node)
{
    uint64_t until = node->now_ns + node->pause_ns;
    _Atomic uint32_t nothing = 0;
    node->pause_ns = 0;
    weir_fallback_summon(node);
    weir_fallback_remind(node);
    while (weir_host_now_ns() < until)
        sleep_unlocked(node, &nothing, 0, until);
}

void weir_idle_note(struct weir_node *node, bool idle)
{
    if (node->pause_ns)
        pause_program(node);
    if (!node->idle || node->now_ns - node->last_poll_ns > GAP_NS)
        node->idle_since_ns = node->now_ns;
    node->idle = idle;
    node->last_poll_ns = node->now_ns;
    if (!idle) {
        node->spin_ns = 0;
        return;
    }
    uint64_t spun = node->now_ns - node->idle_since_ns;
    if (spun > WEIR_MAX(node->spin_ns, SHORTEST_SPIN_NS) &&
        (spun > LONGEST_SPIN_NS || processors_are_short(node)))
        nap(node);
}
