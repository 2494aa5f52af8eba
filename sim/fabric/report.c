/* Completions and events, between the device making them and the rank polling them.
 *
 * Verbs orders the completions of one work queue, and no more: a reply may be polled before the
 * completion of the send that asked for it, and a ring write may be seen before an earlier SEND's
 * receive. So a lane's CQ is two queues here, sends and receives, and the chooser may hide the
 * newest part of either for a while. Hidden or not, a completion takes its room in the CQ.
 *
 * Each entry has a twin in a model CQ, one to a work queue. That twin is polled when the entry is,
 * so that the model frees send slots neither sooner nor later than hardware would. */
#include "fabric/node.h"

struct entry {
    struct weir_completion completion;
    uint64_t serial;
    struct weir_model_cq *twin; /* NULL once its QP has closed. */
};

static struct entry *entry_at(const struct weir_sim_queue *queue, uint32_t index)
{
    return weir_model_fifo_at(&queue->entries, index);
}

static void reveal(struct weir_alarm *alarm)
{
    struct weir_sim_queue *queue = WEIR_OWNER(alarm, struct weir_sim_queue, reveal);
    queue->visible = queue->entries.count;
    weir_node_notify(queue->node);
}

void weir_report_event(struct weir_node *node, struct weir_nic_event event)
{
    *(struct weir_nic_event *)weir_fifo_push(&node->events) = event;
    weir_node_notify(node);
}

static bool has_room(struct weir_node *node, enum weir_lane index)
{
    struct weir_sim_lane *lane = &node->lanes[index];
    uint32_t held =
        lane->queues[WEIR_SENDS].entries.count + lane->queues[WEIR_RECEIVES].entries.count;
    if (held >= lane->depth && !lane->overrun) {
        lane->overrun = node->overrun_unhandled = true;
        weir_report_event(node, (struct weir_nic_event){WEIR_NIC_CQ_ERROR, WEIR_NO_QP, index,
                                                        WEIR_ERR_CQ_OVERRUN, IBV_EVENT_CQ_ERR});
    }
    return !lane->overrun;
}

void weir_report_completion(struct weir_node *node, const struct weir_sim_side *side,
                            struct weir_completion completion)
{
    enum weir_lane lane = side->qp->plan.lane;
    if (node->unplugged || !has_room(node, lane))
        return;
    struct weir_sim_queue *queue = &node->lanes[lane].queues[side - side->qp->sides];
    *(struct entry *)weir_fifo_push(&queue->entries) =
        (struct entry){completion, node->completions++, side->cq};
    weir_fabric_moved(node->fabric);
    if (queue->reveal.place)
        return;
    uint64_t delay_ns = weir_node_delay_ns(node, WEIR_CHOOSE_COMPLETION_DELAY);
    if (delay_ns)
        weir_alarm_set(&node->fabric->agenda, &queue->reveal, weir_node_now(node) + delay_ns, true);
    else
        reveal(&queue->reveal);
}

void weir_reports_settle(struct weir_node *node)
{
    while (node->overrun_unhandled) {
        node->overrun_unhandled = false;
        for (uint32_t number = 0; number < node->qps->len; number++) {
            const struct weir_sim_qp *qp = weir_sim_qp_find(node, number);
            if (qp && node->lanes[qp->plan.lane].overrun)
                weir_model_qp_fail(qp->model, "its CQ has overrun");
        }
    }
}

/* Of the two queues, the one whose visible head is older; or NULL. */
static struct weir_sim_queue *next_queue(struct weir_sim_lane *lane)
{
    struct weir_sim_queue *sends = &lane->queues[WEIR_SENDS];
    struct weir_sim_queue *receives = &lane->queues[WEIR_RECEIVES];
    if (sends->visible && receives->visible)
        return entry_at(sends, 0)->serial < entry_at(receives, 0)->serial ? sends : receives;
    if (sends->visible)
        return sends;
    return receives->visible ? receives : NULL;
}

size_t weir_reports_poll(struct weir_nic *nic, enum weir_lane lane,
                         struct weir_completion *completions, size_t most)
{
    struct weir_node *node = WEIR_OWNER(nic, struct weir_node, nic);
    size_t count = 0;
    struct weir_sim_queue *queue = NULL;
    while (count < most && !node->lanes[lane].overrun && (queue = next_queue(&node->lanes[lane]))) {
        const struct entry *entry = entry_at(queue, 0);
        completions[count++] = entry->completion;
        struct ibv_wc twin;
        if (entry->twin)
            weir_model_cq_poll(entry->twin, 1, &twin);
        weir_model_fifo_pop(&queue->entries);
        queue->visible--;
        weir_node_act(node, weir_node_physics(node)->completion_ns);
    }
    return count;
}

/* Every progress comes here, and so takes the news. */
bool weir_reports_poll_event(struct weir_nic *nic, WEIR_UNUSED uint64_t now,
                             struct weir_nic_event *event)
{
    struct weir_node *node = WEIR_OWNER(nic, struct weir_node, nic);
    node->news = false;
    if (!node->events.count)
        return false;
    *event = *(struct weir_nic_event *)weir_model_fifo_at(&node->events, 0);
    weir_model_fifo_pop(&node->events);
    weir_node_act(node, weir_node_physics(node)->completion_ns);
    return true;
}

static void withdraw_completions(struct weir_sim_queue *queue, uint32_t qp, bool shared)
{
    uint32_t kept = 0, visible = 0;
    for (uint32_t i = 0; i < queue->entries.count; i++) {
        struct entry entry = *entry_at(queue, i);
        if (entry.completion.qp == qp) {
            if (!shared)
                continue;
            entry.completion.qp = WEIR_NO_QP;
            entry.twin = NULL;
        }
        visible += i < queue->visible;
        *entry_at(queue, kept++) = entry;
    }
    queue->entries.count = kept;
    queue->visible = visible;
}

void weir_reports_withdraw(struct weir_node *node, const struct weir_sim_qp *qp)
{
    struct weir_sim_queue *queues = node->lanes[qp->plan.lane].queues;
    withdraw_completions(&queues[WEIR_SENDS], qp->plan.qp, false);
    withdraw_completions(&queues[WEIR_RECEIVES], qp->plan.qp, qp->plan.receives == 0);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < node->events.count; i++) {
        const struct weir_nic_event *event = weir_model_fifo_at(&node->events, i);
        if (event->qp != qp->plan.qp)
            *(struct weir_nic_event *)weir_model_fifo_at(&node->events, kept++) = *event;
    }
    node->events.count = kept;
}

void weir_reports_open(struct weir_node *node)
{
    node->events.item_bytes = sizeof(struct weir_nic_event);
    for (size_t lane = 0; lane < WEIR_LANES; lane++)
        for (size_t side = 0; side < WEIR_SIDES; side++)
            node->lanes[lane].queues[side] = (struct weir_sim_queue){
                .node = node, .entries.item_bytes = sizeof(struct entry), .reveal.ring = reveal};
}

void weir_reports_free(struct weir_node *node)
{
    weir_model_fifo_free(&node->events);
    for (size_t lane = 0; lane < WEIR_LANES; lane++)
        for (size_t side = 0; side < WEIR_SIDES; side++)
            weir_model_fifo_free(&node->lanes[lane].queues[side].entries);
}
