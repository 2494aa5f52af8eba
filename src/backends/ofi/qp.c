/* A QP's life, and the two ways in which it can end.
 *
 * A failure flushes its work and raises QP_ERROR, as on a real device. A hang-up does neither. TCP
 * announces a peer's close at once, where a reliable connection says nothing until a send goes
 * unanswered; and the transport relies on that silence, for one end always closes first. So a QP
 * whose stream has ended keeps its receives, and fails only if it is left holding a send. */
#include "backends/ofi/device.h"

#include <stdlib.h>
#include <sys/random.h>

#include "base/array.h"

static bool make_place(struct weir_ofi *device, uint32_t number)
{
    struct weir_ofi_place **places =
        weir_array_grow(device->places, &device->place_count, number, sizeof(void *));
    if (!places)
        return false;
    device->places = places;
    if (!places[number])
        places[number] = calloc(1, sizeof **places);
    return places[number];
}

static bool make_queue(struct weir_ofi_queue *queue, uint32_t size)
{
    *queue = (struct weir_ofi_queue){calloc(size, sizeof *queue->ops), size};
    return queue->ops;
}

static void free_qp(struct weir_ofi_qp *qp)
{
    free(qp->sends.ops);
    free(qp->receives.ops);
    free(qp->inline_bytes);
    free(qp->landing_bytes);
    free(qp);
}

static struct weir_ofi_qp *new_qp(struct weir_ofi *device, const struct weir_qp_plan *plan)
{
    struct weir_ofi_qp *qp = malloc(sizeof *qp);
    if (!qp)
        return NULL;
    *qp = (struct weir_ofi_qp){.device = device, .plan = *plan, .ticket.qp = plan->qp};
    if (make_queue(&qp->sends, plan->send_slots) &&
        make_queue(&qp->receives, plan->receives ? plan->receives : WEIR_OFI_LANDINGS) &&
        (qp->inline_bytes = malloc((size_t)plan->send_slots * device->nic.caps.max_inline + 1)) &&
        getrandom(qp->ticket.token, sizeof qp->ticket.token, 0) > 0)
        return qp;
    free_qp(qp);
    return NULL;
}

enum weir_status weir_ofi_qp_prepare(struct weir_nic *nic, const struct weir_qp_plan *plan,
                                     struct weir_qp_address *address, struct weir_error *error)
{
    struct weir_ofi *device = weir_ofi_of(nic);
    if (weir_ofi_qp_find(device, plan->qp) || plan->port || !plan->send_slots ||
        WEIR_MAX(plan->send_slots, plan->receives) > nic->caps.max_queue ||
        (!plan->receives && !device->lanes[plan->lane].shared.size))
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "QP %u is in use, or wants a port or queue that the device lacks",
                         plan->qp);
    if (device->lost_sends && device->lost_sends >= device->provider->shared_sends / 2)
        return WEIR_FAIL(error, WEIR_ERR_DEVICE,
                         "libfabric's %s provider has lost %u of its %u sends to connections that "
                         "were cut short, and would soon hang; use provider=tcp",
                         device->provider->name, device->lost_sends,
                         device->provider->shared_sends);
    struct weir_ofi_qp *qp = make_place(device, plan->qp) ? new_qp(device, plan) : NULL;
    if (!qp)
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "no memory for a QP");
    device->places[plan->qp]->qp = qp;
    qp->life = &device->places[plan->qp]->life;
    weir_qp_life_begin(qp->life, device->recorder, plan);
    weir_ofi_address_write(qp, address);
    return WEIR_OK;
}

/* Called before each way out of connecting: ready, failed and closed. */
static void end_connecting(struct weir_ofi_qp *qp)
{
    if (qp->life->state.is == WEIR_QP_RTR && !qp->trouble)
        qp->device->connecting--;
}

void weir_ofi_qp_connected(struct weir_ofi_qp *qp)
{
    if (qp->trouble)
        return;
    end_connecting(qp);
    qp->ready = true;
    weir_qp_life_step(qp->life, WEIR_QP_ON_ENABLE);
    weir_list_include(&qp->device->news, &qp->news_link);
    weir_ofi_qp_stir(qp);
}

/* Only takes note, because it is called while the provider's CQ is being read. */
void weir_ofi_qp_fail(struct weir_ofi_qp *qp, enum weir_status status, uint32_t detail)
{
    if (qp->trouble)
        return;
    end_connecting(qp);
    qp->trouble = status;
    qp->detail = detail;
    weir_qp_life_step(qp->life, WEIR_QP_ON_ERROR);
    weir_list_include(&qp->device->news, &qp->news_link);
    weir_ofi_qp_stir(qp);
}

void weir_ofi_qp_hang_up(struct weir_ofi_qp *qp, uint32_t detail)
{
    if (!qp->ready)
        weir_ofi_qp_fail(qp, WEIR_ERR_UNREACHABLE, detail);
    if (qp->trouble || qp->hung_up)
        return;
    qp->hung_up = true;
    qp->detail = detail;
    weir_list_append(&qp->device->hung, &qp->hung_link);
}

static void count_lost_sends(struct weir_ofi_qp *qp)
{
    weir_ofi_collect(qp->device, qp->plan.lane); /* Some may be answered already. */
    for (uint64_t count = qp->sends.retired; count < qp->sends.issued; count++)
        qp->device->lost_sends += !weir_ofi_queue_at(&qp->sends, count)->returned;
}

void weir_ofi_qp_stop(struct weir_ofi_qp *qp)
{
    if (!qp->endpoint)
        return;
    if (qp->device->provider->shared_sends)
        count_lost_sends(qp);
    WEIR_OFI_CLOSE(qp->endpoint);
    qp->endpoint = NULL;
    weir_ofi_collect(qp->device, qp->plan.lane);
}

void weir_ofi_qp_close(struct weir_nic *nic, uint32_t number)
{
    struct weir_ofi *device = weir_ofi_of(nic);
    struct weir_ofi_qp *qp = weir_ofi_qp_find(device, number);
    if (!qp)
        return;
    end_connecting(qp);
    if (!qp->trouble)
        qp->trouble = WEIR_ERR_FLUSHED; /* What the provider now cancels is no news. */
    weir_ofi_qp_stop(qp);
    weir_list_exclude(&device->lanes[qp->plan.lane].busy, &qp->busy_link);
    weir_list_exclude(&device->news, &qp->news_link);
    weir_list_exclude(&device->hung, &qp->hung_link);
    weir_qp_life_step(qp->life, WEIR_QP_ON_CLOSE);
    device->places[number]->qp = NULL;
    free_qp(qp);
}
