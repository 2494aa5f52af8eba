#include "transport/device.h"

#include <string.h>

#include "transport/context.h"

static enum weir_status record_call(struct weir_context *context, int32_t peer,
                                    const struct weir_nic_record *call)
{
    struct weir_record record = weir_record_of(WEIR_KIND_NIC, peer);
    record.nic.call = call->call;
    record.nic.lane = call->lane;
    record.nic.status = call->status;
    record.nic.region = call->region;
    record.nic.size = call->size;
    record.nic.address = call->address;
    record.nic.key = call->key;
    const char *text = call->status == WEIR_OK ? "" : context->error.message;
    weir_record_write(context->recorder, &record, text, strlen(text), NULL);
    return call->status;
}

enum weir_status weir_device_register(struct weir_context *context, void *base, size_t length,
                                      unsigned use, struct weir_region *region)
{
    struct weir_nic *nic = context->world.nic;
    enum weir_status status =
        nic->ops->region_register(nic, base, length, use, region, &context->error);
    if (status != WEIR_OK)
        *region = (struct weir_region){WEIR_NO_REGION};
    return record_call(context, WEIR_NO_PEER,
                       &(struct weir_nic_record){WEIR_NIC_REGISTER, WEIR_NO_LANE, status,
                                                 region->id, length, region->remote.address,
                                                 region->remote.key});
}

void weir_device_deregister(struct weir_context *context, uint32_t *region)
{
    if (*region == WEIR_NO_REGION)
        return;
    context->world.nic->ops->region_deregister(context->world.nic, *region);
    record_call(context, WEIR_NO_PEER,
                &(struct weir_nic_record){WEIR_NIC_DEREGISTER, WEIR_NO_LANE, .region = *region});
    *region = WEIR_NO_REGION;
}

enum weir_status weir_device_size(struct weir_context *context, enum weir_nic_call call,
                                  enum weir_lane lane, uint32_t size)
{
    struct weir_nic *nic = context->world.nic;
    enum weir_status status =
        (call == WEIR_NIC_CQ_SIZE    ? nic->ops->cq_size
         : call == WEIR_NIC_SRQ_OPEN ? nic->ops->srq_open
                                     : nic->ops->srq_arm)(nic, lane, size, &context->error);
    return record_call(context, WEIR_NO_PEER,
                       &(struct weir_nic_record){call, lane, status, .size = size});
}

enum weir_status weir_device_prepare(struct weir_context *context, const struct weir_qp_plan *plan,
                                     struct weir_qp_address *address)
{
    struct weir_nic *nic = context->world.nic;
    *address = (struct weir_qp_address){0};
    enum weir_status status = nic->ops->qp_prepare(nic, plan, address, &context->error);
    return record_call(context, plan->peer,
                       &(struct weir_nic_record){WEIR_NIC_QP_PREPARE, plan->lane, status,
                                                 .size = plan->send_slots});
}

enum weir_status weir_device_connect(struct weir_context *context, int32_t peer, uint32_t qp,
                                     const struct weir_qp_address *remote)
{
    struct weir_nic *nic = context->world.nic;
    enum weir_status status = nic->ops->qp_connect(nic, qp, remote, &context->error);
    return record_call(context, peer,
                       &(struct weir_nic_record){WEIR_NIC_QP_CONNECT, weir_qp_lane(qp), status});
}

void weir_device_close(struct weir_context *context, int32_t peer, uint32_t qp)
{
    context->world.nic->ops->qp_close(context->world.nic, qp);
    record_call(context, peer, &(struct weir_nic_record){WEIR_NIC_QP_CLOSE, weir_qp_lane(qp)});
}

enum weir_status weir_device_post_receive(struct weir_context *context, uint32_t qp,
                                          enum weir_lane lane, uint64_t id, struct weir_span buffer)
{
    struct weir_nic *nic = context->world.nic;
    context->receives_posted++;
    enum weir_status status = nic->ops->post_receive(nic, qp, lane, id, buffer);
    if (status == WEIR_OK)
        return WEIR_OK; /* The `receive-buffers` ledger already says so. */
    weir_error_set(&context->error, status, "a receive could not be posted: %s",
                   weir_status_message(status));
    return record_call(context, WEIR_NO_PEER,
                       &(struct weir_nic_record){WEIR_NIC_POST_RECEIVE, lane, status,
                                                 .size = context->receives_posted});
}
