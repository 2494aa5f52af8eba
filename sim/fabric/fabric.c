/* Building the nodes, running them until nothing moves, and taking them down. */
#include "base/bytes.h"
#include "fabric/node.h"

enum {
    MOST_RANKS = 0xbfff, /* InfiniBand's unicast LIDs. */
    SMALL_PARCEL_BYTES = 256,
};

struct weir_parcel *weir_parcel_new(struct weir_node *to, const void *bytes, size_t length)
{
    struct weir_fabric *fabric = to->fabric;
    unsigned large = length > SMALL_PARCEL_BYTES;
    struct weir_parcel *parcel = fabric->free_parcels[large];
    if (parcel) {
        fabric->free_parcels[large] = parcel->next_free;
    } else {
        parcel = g_malloc(sizeof *parcel + (large ? WEIR_MODEL_MAX_MTU : SMALL_PARCEL_BYTES));
        g_ptr_array_add(fabric->parcels, parcel);
    }
    *parcel = (struct weir_parcel){.to = to, .size_class = large};
    weir_copy(parcel->bytes, bytes, length);
    return parcel;
}

void weir_parcel_free(struct weir_parcel *parcel)
{
    struct weir_parcel **first = &parcel->to->fabric->free_parcels[parcel->size_class];
    parcel->next_free = *first;
    *first = parcel;
}

void weir_node_unplug(struct weir_node *node, enum weir_oob_news farewell)
{
    if (node->unplugged)
        return;
    node->unplugged = true;
    weir_link_cut_short(node);
    struct weir_agenda *agenda = &node->fabric->agenda;
    struct weir_alarm *const alarms[] = {&node->transmit, &node->timer, &node->link_up,
                                         &node->strike};
    for (size_t i = 0; i < WEIR_LEN(alarms); i++)
        weir_alarm_cancel(agenda, alarms[i]);
    for (size_t lane = 0; lane < WEIR_LANES; lane++)
        for (size_t side = 0; side < WEIR_SIDES; side++)
            weir_alarm_cancel(agenda, &node->lanes[lane].queues[side].reveal);
    weir_sim_oob_farewell(node, farewell);
}

/* A coroutine may free its own context, so this is where the fabric learns of it. */
static void release(void *owner)
{
    struct weir_node *node = owner;
    node->context = NULL;
    weir_node_unplug(node, WEIR_OOB_LEFT);
}

static void depart(struct weir_node *node)
{
    node->state = WEIR_NODE_GONE;
    node->fabric->living--;
    weir_alarm_cancel(&node->fabric->agenda, &node->turn);
    weir_fabric_moved(node->fabric);
}

/* The context goes before the stack, since its operations may point into that. */
static void evict(struct weir_node *node)
{
    if (node->context)
        node->fabric->tenant->free(node->context);
    g_clear_pointer(&node->coroutine, weir_coroutine_free);
}

void weir_node_exit(struct weir_node *node)
{
    depart(node);
    evict(node);
}

/* A dead rank runs no handlers, so its context waits for the end of the fabric. */
void weir_node_kill(struct weir_node *node)
{
    depart(node);
    weir_node_unplug(node, WEIR_OOB_DIED);
}

static struct weir_world world_of(struct weir_node *node)
{
    return (struct weir_world){&node->nic,      &node->oob, &node->clock,
                               &node->recorder, release,    node};
}

static inline void pass_on(const struct weir_fabric *fabric, const struct weir_record *record,
                           const void *extra)
{
    if (fabric->plan.tap)
        fabric->plan.tap(fabric->plan.tap_user, record, extra);
}

WEIR_SELDOM static void audit_and_pass_on(struct weir_fabric *fabric,
                                          const struct weir_record *record, const void *extra)
{
    weir_auditor_hear(&fabric->auditor, record);
    pass_on(fabric, record, extra);
}

static void overhear(void *fabric, const struct weir_record *record, const void *extra)
{
    if (weir_books_want(record))
        audit_and_pass_on(fabric, record, extra);
    else
        pass_on(fabric, record, extra);
}

static enum weir_status open_node(struct weir_fabric *fabric, uint32_t rank,
                                  struct weir_error *error)
{
    const struct weir_fabric_plan *plan = &fabric->plan;
    struct weir_node *node = &fabric->nodes[rank];
    node->fabric = fabric;
    node->rank = rank;
    weir_recorder_init(&node->recorder, plan->settings, plan->writer, rank);
    node->recorder.polled = node->recorder.polled ? node->recorder.polled : &node->polled;
    node->recorder.tap = overhear;
    node->recorder.tap_user = fabric;
    node->wrapper.injector = (struct weir_injector){plan->faults, plan->chooser, &node->recorder};
    weir_sim_oob_open(node);
    weir_link_open(node);

    enum weir_status status = weir_sim_nic_open(node, error);
    struct weir_world world = world_of(node);
    weir_wrapper_attach(&node->wrapper, &world);
    if (status == WEIR_OK)
        status = weir_turns_open(node, error);
    if (status == WEIR_OK)
        status = fabric->tenant->create(plan->settings, &world, &node->context, error);
    if (status != WEIR_OK) {
        weir_error_prefix(error, "rank %u: ", rank);
        return status;
    }
    weir_strikes_start(node);
    weir_turns_start(node);
    return WEIR_OK;
}

static enum weir_status check_plan(const struct weir_fabric_plan *plan, struct weir_error *error)
{
    if (plan->ranks < 1 || plan->ranks > MOST_RANKS)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "the simulator runs 1 to %d ranks, not %u",
                         MOST_RANKS, plan->ranks);
    if (!plan->settings || !plan->chooser || !plan->turn == !plan->rank_main)
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "a fabric needs settings, a chooser, and either turn or rank_main");
    if (plan->physics && !plan->physics->bytes_per_us)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "a link's bandwidth must be above 0");
    return weir_faults_check(plan->faults, WEIR_NIC_SIM, plan->ranks, error);
}

enum weir_status weir_fabric_new_for(const struct weir_tenant *tenant,
                                     const struct weir_fabric_plan *plan,
                                     struct weir_fabric **fabric, struct weir_error *error)
{
    *fabric = NULL;
    enum weir_status status = check_plan(plan, error);
    if (status != WEIR_OK)
        return status;
    weir_faults_reset(plan->faults);
    struct weir_fabric *made = g_new0(struct weir_fabric, 1);
    made->plan = *plan;
    made->plan.physics = plan->physics ? plan->physics : &weir_profiles[plan->settings->profile];
    made->plan.stall_ns = plan->stall_ns ? plan->stall_ns : WEIR_SECOND;
    made->tenant = tenant;
    weir_auditor_init(&made->auditor, plan->ranks);
    made->nodes = g_new0(struct weir_node, plan->ranks);
    made->living = plan->ranks;
    made->ready.item_bytes = sizeof(struct weir_node *);
    made->parcels = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t rank = 0; rank < plan->ranks && status == WEIR_OK; rank++)
        status = open_node(made, rank, error);
    if (status == WEIR_OK)
        *fabric = made;
    else
        weir_fabric_free(made);
    return status;
}

static void free_node(struct weir_node *node)
{
    node->recorder = (struct weir_recorder){.rank = node->rank};
    node->wrapper.injector.faults = NULL;
    node->state = WEIR_NODE_GONE;
    weir_node_unplug(node, WEIR_OOB_DIED);
    evict(node);
    struct weir_world world = world_of(node);
    weir_wrapper_detach(&node->wrapper, &world);
    weir_sim_nic_free(node);
    weir_sim_oob_free(node);
}

void weir_fabric_free(struct weir_fabric *fabric)
{
    if (!fabric)
        return;
    for (uint32_t rank = 0; rank < fabric->plan.ranks && fabric->nodes[rank].fabric; rank++)
        free_node(&fabric->nodes[rank]);
    weir_auditor_clear(&fabric->auditor);
    weir_model_fifo_free(&fabric->ready);
    g_ptr_array_unref(fabric->parcels);
    g_free(fabric->nodes);
    g_free(fabric);
}

static void run_one_of_the_ready(struct weir_fabric *fabric)
{
    struct weir_model_fifo *ready = &fabric->ready;
    struct weir_node **first = weir_model_fifo_at(ready, 0);
    uint32_t answer =
        weir_choose(fabric->plan.chooser, WEIR_CHOOSE_RANK, (*first)->rank, ready->count);
    struct weir_node **chosen = weir_model_fifo_at(ready, answer), *node = *chosen;
    *chosen = *first;
    weir_model_fifo_pop(ready);
    if (node->state != WEIR_NODE_GONE)
        weir_turn_take(node);
}

static bool stalled(const struct weir_fabric *fabric)
{
    const struct weir_agenda *agenda = &fabric->agenda;
    return !agenda->hopes &&
           weir_agenda_next(agenda) >
               weir_later(WEIR_MAX(fabric->quiet_since, fabric->mended_by), fabric->plan.stall_ns);
}

/* At each instant the devices and the wire act first, and then the ranks whose turn it is. */
enum weir_fabric_end weir_fabric_run(struct weir_fabric *fabric)
{
    weir_fabric_moved(fabric);
    while (fabric->living) {
        if (fabric->ready.count && !weir_agenda_is_due(&fabric->agenda))
            run_one_of_the_ready(fabric);
        else if (!fabric->agenda.count)
            return WEIR_FABRIC_STUCK;
        else if (stalled(fabric))
            return WEIR_FABRIC_STALLED;
        else
            weir_agenda_step(&fabric->agenda);
    }
    return WEIR_FABRIC_FINISHED;
}

uint64_t weir_fabric_now(const struct weir_fabric *fabric)
{
    return fabric->agenda.now;
}

struct weir_context *weir_fabric_context(const struct weir_fabric *fabric, uint32_t rank)
{
    const struct weir_node *node = &fabric->nodes[rank];
    return node->state == WEIR_NODE_GONE ? NULL : node->context;
}

void weir_fabric_wake(struct weir_fabric *fabric, uint32_t rank)
{
    weir_node_notify(&fabric->nodes[rank]);
}
