/* Faults under `weir exec`. The list is a file that all the processes of one invocation map, so
 * they count together. A process's rank is its place among those that have opened the device, and
 * its times count from that moment. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "watch/watch.h"
#include "wire/inside.h"

int weir_mishaps_open(struct weir_node *node, struct weir_error *error)
{
    const char *path = getenv(WEIR_FAULTS_VARIABLE);
    node->start_ns = weir_node_now_ns(node);
    node->link_up_ns = WEIR_NEVER;
    if (!path || (node->faults = weir_shared_map(path, &(size_t){0})))
        return 0;
    int failure = errno;
    weir_error_set(error, WEIR_ERR_SYSTEM, "cannot read the faults in %s: %s", path,
                   strerror(failure));
    return failure;
}

bool weir_mishaps_include(const struct weir_node *node, enum weir_fault_kind kind)
{
    return node->faults && node->faults->kinds >> kind & 1;
}

static void fire(struct weir_node *node, struct weir_fault *fault)
{
    bool kills = fault->kind == WEIR_FAULT_KILL;
    weir_watch_fault(fault->text, __atomic_add_fetch(&fault->fired, 1, __ATOMIC_RELAXED), kills);
    if (kills)
        kill(getpid(), SIGKILL);
    if (fault->kind == WEIR_FAULT_LINK_DOWN) {
        node->link_up_ns = node->now_ns + fault->time_ns;
        weir_model_port_set(node->device, false);
    }
}

static bool takes(struct weir_node *node, size_t index)
{
    struct weir_fault *fault = &node->faults->fault[index];
    uint32_t rank = node->tenant - 1;
    enum weir_fault_ruling ruling = weir_fault_rule(fault, rank, node->now_ns - node->start_ns);
    if (ruling != WEIR_FAULT_BY_CHANCE)
        return ruling == WEIR_FAULT_FIRES;
    struct weir_decision decision = {rank, WEIR_DECISION_FAULT, (uint16_t)index,
                                     ++node->offers[index]};
    if (node->hall->turns)
        return weir_choices_whether(&node->hall->choices, decision, fault->rate);
    return weir_decision_happens(node->faults->seed, &decision, fault->rate);
}

/* Every fault of the kind sees it, so that `nth=2` and `nth=3` count the same things. */
static struct weir_fault *offer(struct weir_node *node, enum weir_fault_kind kind,
                                enum weir_verb verb)
{
    struct weir_fault *taker = NULL;
    for (size_t i = 0; weir_mishaps_include(node, kind) && i < node->faults->count; i++) {
        struct weir_fault *fault = &node->faults->fault[i];
        if (fault->kind == kind && fault->verb == verb && takes(node, i))
            fire(node, taker = fault);
    }
    return taker;
}

const struct weir_fault *weir_mishaps_offer(struct weir_node *node, enum weir_fault_kind kind)
{
    return offer(node, kind, 0);
}

int weir_mishaps_at_call(struct weir_node *node, enum weir_verb verb)
{
    const struct weir_fault *named = offer(node, WEIR_FAULT_CALL, verb);
    int refusal = named ? named->error : 0;
    if (verb == WEIR_VERB_REG_MR && weir_mishaps_offer(node, WEIR_FAULT_REGISTRATION_ERROR))
        refusal = ENOMEM;
    if (verb != WEIR_VERB_POST_SEND)
        return refusal;
    weir_mishaps_offer(node, WEIR_FAULT_KILL);
    if (weir_mishaps_offer(node, WEIR_FAULT_NO_BUFFER))
        refusal = ENOMEM;
    return weir_mishaps_offer(node, WEIR_FAULT_POST_ERROR) ? EIO : refusal;
}

/* `qp-error` with a moment strikes the first QP to send a request from then on. */
static bool fails_qp(struct weir_node *node, const struct weir_model_packet *packet)
{
    unsigned traits = weir_model_opcode_traits(packet->opcode);
    if (traits & WEIR_MODEL_IS_RESPONSE || !(traits & WEIR_MODEL_IS_FIRST))
        return false;
    struct weir_fault *fault = offer(node, WEIR_FAULT_QP_ERROR, 0);
    if (node->qp_doom && node->now_ns - node->start_ns < node->qp_doom->until_ns)
        fire(node, fault = node->qp_doom);
    node->qp_doom = NULL;
    if (fault)
        weir_model_qp_fail(weir_model_qp_find(node->device, packet->src_qp), fault->text);
    return fault;
}

bool weir_mishaps_at_packet(struct weir_node *node, const struct weir_model_packet *packet,
                            uint64_t *due_ns)
{
    if (fails_qp(node, packet) || weir_mishaps_offer(node, WEIR_FAULT_LINK_DOWN) ||
        weir_mishaps_offer(node, WEIR_FAULT_DROP))
        return false;
    const struct weir_fault *late = weir_mishaps_offer(node, WEIR_FAULT_DELAY);
    if (late)
        *due_ns = WEIR_MAX(*due_ns, node->now_ns) + late->time_ns;
    return true;
}

static uint64_t moment_ns(const struct weir_node *node, size_t index)
{
    uint64_t at = weir_fault_moment_ns(&node->faults->fault[index], node->tenant - 1);
    return node->struck >> index & 1 ? WEIR_NEVER : weir_later(node->start_ns, at);
}

void weir_mishaps_strike(struct weir_node *node)
{
    if (node->link_up_ns <= node->now_ns) {
        node->link_up_ns = WEIR_NEVER;
        weir_model_port_set(node->device, true);
    }
    /* Nothing can be recorded until the call that opens the device is over. */
    for (size_t i = 0; node->calls > 1 && i < node->faults->count; i++) {
        struct weir_fault *fault = &node->faults->fault[i];
        if (moment_ns(node, i) > node->now_ns)
            continue;
        node->struck |= UINT32_C(1) << i;
        if (fault->kind == WEIR_FAULT_QP_ERROR)
            node->qp_doom = fault;
        else
            fire(node, fault);
    }
}

uint64_t weir_mishaps_deadline_ns(const struct weir_node *node)
{
    uint64_t soonest = node->link_up_ns;
    for (size_t i = 0; node->calls > 1 && i < node->faults->count; i++)
        soonest = WEIR_MIN(soonest, moment_ns(node, i));
    return soonest;
}
