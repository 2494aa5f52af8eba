/* The faults that change a node for a while or for good: a failed QP, a dead link, a dead rank.
 * Those with a moment (`at=`) share one alarm per node. */
#include "fabric/node.h"

static void link_comes_up(struct weir_alarm *alarm)
{
    struct weir_node *node = weir_node_enter(WEIR_OWNER(alarm, struct weir_node, link_up));
    weir_model_port_set(node->device, true);
    weir_link_update(node, 0);
}

void weir_strike_link(struct weir_node *node, const struct weir_fault *fault)
{
    struct weir_agenda *agenda = &node->fabric->agenda;
    uint64_t up_at = agenda->now + fault->time_ns;
    if (!node->link_up.place || up_at > weir_alarm_time(&node->link_up))
        weir_alarm_set(agenda, &node->link_up, up_at, true);
    weir_model_port_set(node->device, false);
}

static bool can_fail(const struct weir_sim_qp *qp)
{
    return qp && weir_model_qp_state(qp->model) == IBV_QPS_RTS;
}

void weir_strike_at_post(struct weir_node *node, struct weir_sim_qp *qp)
{
    struct weir_injector *injector = &node->wrapper.injector;
    if (!weir_injector_has(injector, WEIR_FAULT_QP_ERROR) || !can_fail(qp))
        return;
    struct weir_fault *doom = g_steal_pointer(&node->qp_doom);
    const struct weir_fault *fault =
        weir_injector_offer(injector, WEIR_FAULT_QP_ERROR, qp->plan.peer);
    if (doom && weir_node_now(node) < doom->until_ns) {
        weir_injector_fire(injector, doom, qp->plan.peer);
        fault = doom;
    }
    if (fault)
        weir_model_qp_fail(qp->model, fault->text);
}

/* The first connected QP fails or, if there is none, the next to be posted on. */
static void strike_qp(struct weir_node *node, struct weir_fault *fault)
{
    node->qp_doom = fault;
    for (uint32_t number = 0; number < node->qps->len; number++) {
        struct weir_sim_qp *qp = weir_sim_qp_find(node, number);
        if (can_fail(qp)) {
            weir_injector_fire(&node->wrapper.injector, g_steal_pointer(&node->qp_doom),
                               qp->plan.peer);
            weir_model_qp_fail(qp->model, fault->text);
            return;
        }
    }
}

/* The index of the next fault to strike, and its moment; WEIR_NEVER if there is none. */
static uint64_t next_moment(const struct weir_node *node, size_t *index)
{
    const struct weir_faults *faults = node->fabric->plan.faults;
    uint64_t soonest = WEIR_NEVER;
    for (size_t i = 0; i < weir_faults_count(faults); i++) {
        uint64_t at = weir_fault_moment_ns(&faults->fault[i], node->rank);
        if (at < soonest && !(node->struck >> i & 1)) {
            soonest = at;
            *index = i;
        }
    }
    return soonest;
}

static void strike(struct weir_alarm *alarm)
{
    struct weir_node *node = weir_node_enter(WEIR_OWNER(alarm, struct weir_node, strike));
    size_t index = 0;
    next_moment(node, &index);
    struct weir_fault *fault = &node->fabric->plan.faults->fault[index];
    node->struck |= UINT32_C(1) << index;
    weir_strikes_start(node);

    if (fault->kind == WEIR_FAULT_QP_ERROR)
        strike_qp(node, fault);
    else
        weir_injector_fire(&node->wrapper.injector, fault, WEIR_NO_PEER);
    if (fault->kind == WEIR_FAULT_LINK_DOWN)
        weir_strike_link(node, fault);
    if (fault->kind == WEIR_FAULT_KILL)
        weir_node_kill(node);
    weir_link_update(node, 0);
}

void weir_strikes_start(struct weir_node *node)
{
    size_t index = 0;
    node->strike.ring = strike;
    node->link_up.ring = link_comes_up;
    weir_alarm_set(&node->fabric->agenda, &node->strike, next_moment(node, &index), true);
}
