/* The faults that need no simulator: they stand between a context and any back end.
 *
 * The back end keeps its own structs, and is given copies of its two tables of operations with a
 * few entries replaced. Everything else goes straight through, at no cost. */
#include "base/list.h"
#include "fault/inject.h"

enum {
    REPEAT_DELAYS = 6
};

struct repeat {
    uint64_t due;
    struct weir_oob_input input;
};

static enum weir_status post_send(struct weir_nic *nic, const struct weir_work *work)
{
    struct weir_wrapper *wrapper = WEIR_OWNER(nic->ops, struct weir_wrapper, nic_ops);
    if (weir_injector_offer(&wrapper->injector, WEIR_FAULT_POST_ERROR, WEIR_NO_PEER))
        return WEIR_ERR_DEVICE;
    if (weir_injector_offer(&wrapper->injector, WEIR_FAULT_NO_BUFFER, WEIR_NO_PEER))
        return WEIR_ERR_NO_BUFFER;
    return wrapper->inner_nic_ops->post_send(nic, work);
}

static enum weir_status region_register(struct weir_nic *nic, void *base, size_t length,
                                        unsigned use, struct weir_region *region,
                                        struct weir_error *error)
{
    struct weir_wrapper *wrapper = WEIR_OWNER(nic->ops, struct weir_wrapper, nic_ops);
    const struct weir_fault *fault =
        weir_injector_offer(&wrapper->injector, WEIR_FAULT_REGISTRATION_ERROR, WEIR_NO_PEER);
    if (fault)
        return WEIR_FAIL(error, WEIR_ERR_LOCKED_MEMORY, "cannot pin %s: fault '%s'",
                         weir_size_text(length).text, fault->text);
    return wrapper->inner_nic_ops->region_register(nic, base, length, use, region, error);
}

static enum weir_status qp_connect(struct weir_nic *nic, uint32_t qp,
                                   const struct weir_qp_address *remote, struct weir_error *error)
{
    struct weir_wrapper *wrapper = WEIR_OWNER(nic->ops, struct weir_wrapper, nic_ops);
    const struct weir_fault *fault =
        weir_injector_offer(&wrapper->injector, WEIR_FAULT_CONNECT_ERROR, WEIR_NO_PEER);
    if (fault)
        return WEIR_FAIL(error, WEIR_ERR_TIMEOUT, "the QP did not reach RTR: fault '%s'",
                         fault->text);
    return wrapper->inner_nic_ops->qp_connect(nic, qp, remote, error);
}

static enum weir_status oob_send(struct weir_oob *oob, int32_t peer, const void *bytes,
                                 size_t length)
{
    struct weir_wrapper *wrapper = WEIR_OWNER(oob->ops, struct weir_wrapper, oob_ops);
    if (weir_injector_offer(&wrapper->injector, WEIR_FAULT_OOB_LOSS, peer))
        return WEIR_OK;
    return wrapper->inner_oob_ops->send(oob, peer, bytes, length);
}

static int by_due_time(const void *queued, const void *fresh, WEIR_UNUSED void *user)
{
    return ((const struct repeat *)queued)->due <= ((const struct repeat *)fresh)->due ? -1 : 1;
}

/* A repeat comes at once, or after one of several delays, each 8 times the last, up to `by=`. */
static void plan_repeat(struct weir_wrapper *wrapper, uint64_t now,
                        const struct weir_oob_input *input)
{
    struct weir_injector *injector = &wrapper->injector;
    const struct weir_fault *fault =
        weir_injector_offer(injector, WEIR_FAULT_OOB_REPEAT, input->peer);
    if (!fault)
        return;
    uint32_t answer = weir_choose(injector->chooser, WEIR_CHOOSE_REPEAT_DELAY,
                                  injector->recorder->rank, REPEAT_DELAYS);
    uint64_t delay_ns = answer ? fault->time_ns >> 3 * (REPEAT_DELAYS - 1 - answer) : 0;
    struct repeat *repeat = g_new(struct repeat, 1);
    *repeat = (struct repeat){now + delay_ns, *input};
    g_queue_insert_sorted(&wrapper->repeats, repeat, by_due_time, NULL);
}

/* The seam promises that a farewell comes after the peer's last message. */
static void forget_repeats(struct weir_wrapper *wrapper, int32_t peer)
{
    for (unsigned left = wrapper->repeats.length; left > 0; left--) {
        struct repeat *repeat = g_queue_pop_head(&wrapper->repeats);
        if (repeat->input.peer == peer)
            g_free(repeat);
        else
            g_queue_push_tail(&wrapper->repeats, repeat);
    }
}

static bool oob_poll(struct weir_oob *oob, uint64_t now, struct weir_oob_input *input)
{
    struct weir_wrapper *wrapper = WEIR_OWNER(oob->ops, struct weir_wrapper, oob_ops);
    if (weir_wrapper_deadline(wrapper) <= now) {
        struct repeat *repeat = g_queue_pop_head(&wrapper->repeats);
        *input = repeat->input;
        g_free(repeat);
        return true;
    }
    if (!wrapper->inner_oob_ops->poll(oob, now, input))
        return false;
    if (input->news == WEIR_OOB_MESSAGE)
        plan_repeat(wrapper, now, input);
    else
        forget_repeats(wrapper, input->peer);
    return true;
}

uint64_t weir_wrapper_deadline(const struct weir_wrapper *wrapper)
{
    const GList *first = wrapper->repeats.head;
    return first ? ((const struct repeat *)first->data)->due : WEIR_NEVER;
}

void weir_wrapper_attach(struct weir_wrapper *wrapper, const struct weir_world *world)
{
    wrapper->inner_nic_ops = world->nic->ops;
    wrapper->inner_oob_ops = world->oob->ops;
    if (!weir_faults_count(wrapper->injector.faults))
        return;
    wrapper->nic_ops = *world->nic->ops;
    wrapper->nic_ops.post_send = post_send;
    wrapper->nic_ops.region_register = region_register;
    wrapper->nic_ops.qp_connect = qp_connect;
    world->nic->ops = &wrapper->nic_ops;
    wrapper->oob_ops = *world->oob->ops;
    wrapper->oob_ops.send = oob_send;
    wrapper->oob_ops.poll = oob_poll;
    world->oob->ops = &wrapper->oob_ops;
}

void weir_wrapper_detach(struct weir_wrapper *wrapper, const struct weir_world *world)
{
    world->nic->ops = wrapper->inner_nic_ops;
    world->oob->ops = wrapper->inner_oob_ops;
    g_queue_clear_full(&wrapper->repeats, g_free);
}
