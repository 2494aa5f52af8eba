/* The device and its port: where packets come in, and where QPs take turns to go out.
 *
 * No packet waits inside the device. A QP only says that it could send, and the packet is made when
 * the wire asks for one. So a full wire costs nothing, and a retry is just a cursor moved back. */
#include <stdlib.h>

#include "nic/model.h"

static bool numbers_fit(const struct weir_model_config *config)
{
    /* 0 and 1 are the management QPs, and 0xffffff means multicast. */
    uint64_t end = (uint64_t)config->qp_numbers.first + config->qp_numbers.count;
    return !config->qp_numbers.count || (config->qp_numbers.first >= 2 && end <= 0xffffff);
}

int weir_model_device_create(const struct weir_model_config *config,
                             struct weir_model_device **device, struct weir_error *error)
{
    if (!config->hooks || !config->hooks->read || !config->hooks->write)
        return WEIR_MODEL_REFUSE(error, EINVAL, "a device needs the read and write hooks");
    if (!config->lid && !config->roce)
        return WEIR_MODEL_REFUSE(error, EINVAL, "LID 0 is reserved");
    if (!numbers_fit(config))
        return WEIR_MODEL_REFUSE(error, EINVAL, "QP numbers must lie within 2 to 0xfffffe");
    struct weir_model_device *made = calloc(1, sizeof *made);
    if (!made)
        return WEIR_MODEL_REFUSE(error, ENOMEM, "no memory for a device");
    made->config = *config;
    if (!config->placement_ns)
        made->config.placement_ns = WEIR_US;
    /* Neighbours number differently, so that using one's own number for the peer's is caught. */
    made->qps.first_generation = made->regions.first_generation = (uint8_t)config->lid;
    made->qps.first = config->qp_numbers.first;
    made->qps.span = config->qp_numbers.count;
    made->qps.skip = made->qps.span ? config->qp_numbers.skip % made->qps.span : 0;
    *device = made;
    return 0;
}

void weir_model_device_destroy(struct weir_model_device *device)
{
    if (!device)
        return;
    weir_model_handles_free(&device->qps, weir_model_qp_free);
    weir_model_handles_free(&device->regions, free);
    WEIR_LIST_EACH (cq, &device->cqs, struct weir_model_cq, link)
        weir_model_cq_free(cq);
    WEIR_LIST_EACH (srq, &device->srqs, struct weir_model_srq, link)
        weir_model_srq_free(srq);
    free(device->timers);
    free(device->late.bytes);
    free(device);
}

void weir_model_port_set(struct weir_model_device *device, bool up)
{
    if (device->port_down != up)
        return;
    device->port_down = !up;
    if (up)
        weir_model_raise(device, IBV_EVENT_PORT_ACTIVE, NULL, "the port came up");
    else
        weir_model_raise(device, IBV_EVENT_PORT_ERR, NULL, "the port went down");
}

bool weir_model_wants_to_transmit(const struct weir_model_device *device)
{
    return device->ready.count > 0;
}

/* A request gives way only once, or a peer that kept reading could silence this QP. */
static bool take_turn(struct weir_model_qp *qp, bool room, struct weir_model_packet *packet)
{
    bool replies = weir_model_reply_ready(qp);
    bool contested = replies && room && weir_model_request_ready(qp);
    if (contested)
        replies = !qp->passed_over && weir_model_choose(qp->device, WEIR_MODEL_CHOOSE_TURN, 2) == 0;
    qp->passed_over = contested && replies;
    if (!replies)
        return weir_model_request_build(qp, packet);
    weir_model_reply_build(qp, packet);
    return true;
}

static bool has_room(const struct weir_model_qp *qp)
{
    const struct weir_model_config *config = &qp->device->config;
    return !config->hooks->has_room ||
           config->hooks->has_room(config->host, weir_model_request_target(qp));
}

void weir_model_resume(struct weir_model_device *device)
{
    struct weir_model_qp *qp;
    while ((qp = WEIR_LIST_POP(&device->aside, struct weir_model_qp, aside_link)))
        weir_model_qp_schedule(qp);
}

bool weir_model_transmit(struct weir_model_device *device, uint64_t now_ns,
                         struct weir_model_packet *packet, uint8_t *payload)
{
    device->now_ns = now_ns;
    struct weir_model_qp *qp;
    while ((qp = WEIR_LIST_POP(&device->ready, struct weir_model_qp, ready_link))) {
        bool room = has_room(qp);
        if (!room && !weir_model_reply_is_bare(qp)) {
            weir_list_include(&device->aside, &qp->aside_link);
            continue;
        }
        *packet = (struct weir_model_packet){
            .dest_qp = qp->attr.dest_qp_num, .src_qp = qp->number, .payload = payload};
        weir_model_address_write(device, &qp->attr.ah_attr, packet);
        bool built = take_turn(qp, room, packet);
        weir_model_qp_update(qp);
        if (built && !device->port_down)
            return true;
        if (built)
            weir_model_note_drop(device, qp, packet, "the port is down");
    }
    return false;
}

/* Such packets get no NAK: the sender learns of them only by timing out. */
static const char *reason_to_drop(const struct weir_model_device *device,
                                  const struct weir_model_qp *qp,
                                  const struct weir_model_packet *packet)
{
    if (device->port_down)
        return "the port is down";
    const char *missed = weir_model_address_misses(device, packet);
    if (missed)
        return missed;
    if (!qp)
        return "no QP has that number";
    if (!weir_model_opcode_traits(packet->opcode))
        return "its opcode is unknown";
    if ((packet->opcode & WEIR_MODEL_SERVICE_MASK) != weir_model_service_of(qp))
        return "it comes from another type of QP";
    if (qp->attr.qp_state == IBV_QPS_ERR)
        return "the QP is in ERR";
    if (qp->attr.qp_state == IBV_QPS_RESET || qp->attr.qp_state == IBV_QPS_INIT)
        return "the QP has not reached RTR";
    return qp->config.type == IBV_QPT_UD ? NULL : weir_model_address_strange(qp, packet);
}

void weir_model_receive(struct weir_model_device *device, uint64_t now_ns,
                        const struct weir_model_packet *packet)
{
    device->now_ns = now_ns;
    struct weir_model_qp *qp = weir_model_handle_find(&device->qps, packet->dest_qp);
    const char *why = reason_to_drop(device, qp, packet);
    if (why) {
        weir_model_note_drop(device, qp, packet, why);
        return;
    }
    if (weir_model_opcode_traits(packet->opcode) & WEIR_MODEL_IS_RESPONSE)
        weir_model_response_receive(qp, packet);
    else if (qp->config.type == IBV_QPT_UD)
        weir_model_datagram_receive(qp, packet);
    else
        weir_model_request_receive(qp, packet);
    weir_model_qp_update(qp);
}
