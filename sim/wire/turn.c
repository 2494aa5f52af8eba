/* A node's side of a repeatable run. Nothing happens here unless the conductor, in `weir exec`,
 * says so: a call waits for its turn, and the thread steps the device only on an order. */
#include <sys/stat.h>
#include <unistd.h>

#include "wire/inside.h"

#define WIRE_NS WEIR_US
/* A busy job has none, and the sleeper may be its watchdog. */
#define LONGEST_WAIT_FOR_LULL_NS (10 * WEIR_SECOND)

static void wait_until_cleared(struct weir_hall *hall, _Atomic uint32_t *word, uint32_t value)
{
    weir_bell_ring(&hall->conductor_bell);
    while (*word == value)
        weir_futex_wait(word, value, WEIR_NEVER);
}

/* Who gets here first is chance, so the conductor decides who is seated first. */
void weir_turn_await_admission(struct weir_hall *hall)
{
    uint32_t pid = (uint32_t)getpid(), place = 0;
    while (!atomic_compare_exchange_strong(&hall->lobby[place], &(uint32_t){0}, pid))
        place = (place + 1) % WEIR_SEATS;
    wait_until_cleared(hall, &hall->lobby[place], pid);
}

void weir_turn_await_lull(struct weir_hall *hall)
{
    weir_futex_wait(&hall->lulls, hall->lulls, weir_host_now_ns() + LONGEST_WAIT_FOR_LULL_NS);
}

/* A process's threads queue by ticket, so that one which spins cannot keep the others out. */
void weir_turn_begin(struct weir_node *node, enum weir_verb verb)
{
    uint32_t ticket = node->next_ticket++;
    for (uint32_t serving; (serving = node->serving) != ticket;)
        weir_futex_wait(&node->serving, serving, WEIR_NEVER);
    struct weir_stance *stance = &node->seat->stance;
    uint32_t free_polls = stance->free_polls;
    if (free_polls && stance->idle_polls && verb == stance->verb &&
        atomic_compare_exchange_strong(&stance->free_polls, &free_polls, free_polls - 1))
        return;
    stance->verb = verb;
    stance->turns++;
    stance->cqs += verb == WEIR_VERB_CREATE_CQ;
    stance->parked = 1;
    wait_until_cleared(node->hall, &stance->parked, 1);
}

void weir_turn_end(struct weir_node *node)
{
    if (++node->serving != node->next_ticket)
        weir_futex_wake(&node->serving);
}

/* A process has one turn, so a thread that slept in it would hold up the others. The folder has a
 * link for each thread, and two of its own. */
bool weir_node_sleep(uint64_t length_ns)
{
    struct weir_node *node = weir_this_node;
    struct stat threads;
    if (!node || !node->hall->turns || node->seat->pid != getpid() ||
        node->serving != node->next_ticket || stat("/proc/self/task", &threads) != 0 ||
        threads.st_nlink != 4)
        return false;
    node->seat->stance.pause_ns += length_ns;
    weir_turn_begin(node, WEIR_VERB_COUNT);
    weir_turn_end(node);
    return true;
}

/* A packet to itself may have set an earlier time, which a step would have cleared. */
static void publish(struct weir_node *node)
{
    struct weir_stance *stance = &node->seat->stance;
    stance->due_ns = WEIR_MIN(stance->due_ns, weir_node_deadline_ns(node));
    stance->written_to |= node->served;
    node->served = false;
}

void weir_turn_report(struct weir_node *node, bool idle)
{
    struct weir_stance *stance = &node->seat->stance;
    stance->idle_polls = idle ? WEIR_MIN(stance->idle_polls + 1, INT32_MAX) : 0;
    stance->pause_ns = node->pause_ns;
    node->pause_ns = 0;
    publish(node);
}

void weir_turn_obey(struct weir_node *node)
{
    struct weir_stance *stance = &node->seat->stance;
    for (;;) {
        publish(node);
        pthread_mutex_unlock(&node->lock);
        stance->ordered = 0;
        wait_until_cleared(node->hall, &stance->ordered, 0);
        pthread_mutex_lock(&node->lock);
        stance->due_ns = WEIR_NEVER;
        weir_node_step(node);
        pthread_cond_broadcast(&node->stepped);
    }
}

/* One QP's packets take one path and stay in order. Different QPs promise nothing. */
uint64_t weir_turn_arrival_ns(struct weir_node *node, const struct weir_model_packet *packet)
{
    uint64_t at = node->now_ns + WIRE_NS;
    if (weir_model_opcode_traits(packet->opcode) & WEIR_MODEL_IS_FIRST) {
        struct weir_decision decision = {node->tenant - 1, WEIR_DECISION_MESSAGE, 0,
                                         ++node->messages};
        at += weir_choices_delay_ns(&node->hall->choices, decision);
    }
    uint64_t *path_free_ns = &node->path_free_ns[packet->src_qp % WEIR_PATHS];
    return *path_free_ns = WEIR_MAX(*path_free_ns, at);
}

/* Under the fault `relaxed-ordering` a write lands last byte first, and only when it fires. */
uint32_t weir_turn_choose(WEIR_UNUSED void *host, enum weir_model_choice choice, uint32_t count)
{
    struct weir_node *node = weir_this_node;
    if (choice == WEIR_MODEL_CHOOSE_PLACEMENT &&
        weir_mishaps_include(node, WEIR_FAULT_RELAXED_ORDERING))
        return weir_mishaps_offer(node, WEIR_FAULT_RELAXED_ORDERING) != NULL;
    if (!node->hall->turns)
        return 0;
    uint64_t nth = ++node->device_choices[choice % WEIR_LEN(node->device_choices)];
    struct weir_decision decision = {node->tenant - 1, WEIR_DECISION_DEVICE, choice, nth};
    return weir_choices_among(&node->hall->choices, decision, count);
}
