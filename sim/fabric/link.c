/* The wire: each node has a link to one switch, which by itself loses nothing.
 *
 * A packet occupies the sender's link and then the receiver's, so many senders share one receiver's
 * bandwidth. When the switch holds too much for a receiver, it pauses whoever sends there. The
 * chooser may keep a packet in the switch for a while, but one QP's packets all take one path and
 * stay in order. Only a fault drops a packet or lets others pass it. */
#include <endian.h>

#include "fabric/node.h"
#include "seam/qp_timers.h"

/* How much traffic the switch holds for one receiver. */
#define SWITCH_BUFFER_NS (10 * WEIR_US)

void weir_link_update(struct weir_node *node, uint64_t delay_ns)
{
    struct weir_agenda *agenda = &node->fabric->agenda;
    weir_reports_settle(node);
    if (node->unplugged)
        return;
    if (!weir_model_wants_to_transmit(node->device))
        weir_alarm_cancel(agenda, &node->transmit);
    else if (!node->transmit.place)
        weir_alarm_set(agenda, &node->transmit,
                       WEIR_MAX(agenda->now + delay_ns, node->egress_free_at), false);

    /* Every acknowledgement puts the deadline off; it is cheaper to ring early now and then. */
    uint64_t deadline = weir_model_deadline_ns(node->device);
    if (deadline == WEIR_NEVER || deadline < weir_alarm_time(&node->timer))
        weir_alarm_set(agenda, &node->timer, WEIR_MAX(deadline, agenda->now), false);
}

/* The run is not stalled while the sender still has retries to use. */
void weir_link_lost_packet(struct weir_fabric *fabric)
{
    const struct weir_settings *settings = fabric->plan.settings;
    uint64_t timeout_ns = weir_model_ack_timeout_ns(weir_ack_timeout_code(settings->ack_timeout));
    fabric->mended_by = fabric->quiet_since + (settings->retry_count + 2) * timeout_ns;
}

void weir_link_cut_short(const struct weir_node *node)
{
    if (node->transmit.place || node->timer.place)
        weir_link_lost_packet(node->fabric);
}

static void arrive(struct weir_alarm *alarm)
{
    struct weir_parcel *parcel = WEIR_OWNER(alarm, struct weir_parcel, arrival);
    struct weir_node *node = weir_node_enter(parcel->to);
    if (node->unplugged) {
        weir_link_lost_packet(node->fabric);
    } else {
        weir_model_receive(node->device, weir_node_now(node), &parcel->packet);
        weir_link_update(node, 0);
    }
    weir_parcel_free(parcel);
}

/* A run with no trace, as nearly all of a search's are, pays one branch for this. */
static void capture(struct weir_node *node, const struct weir_model_packet *packet, bool lost)
{
    struct weir_fabric *fabric = node->fabric;
    if (!node->recorder.writer || fabric->packets++ >= fabric->plan.settings->trace_packets)
        return;
    const struct weir_packet_record record = {
        .opcode = packet->opcode,
        .syndrome = packet->syndrome,
        .ack_request = packet->ack_request,
        .solicited = packet->solicited,
        .slid = packet->slid,
        .dlid = packet->dlid,
        .src_qp = packet->src_qp,
        .dest_qp = packet->dest_qp,
        .psn = packet->psn,
        .length = packet->length,
        .immediate = be32toh(packet->immediate),
        .lane = WEIR_NO_LANE,
        .lost = lost,
        .service_level = packet->sl,
    };
    weir_record_packet(&node->recorder, packet->dlid - 1, &record,
                       &(struct weir_packet_extra){packet->address, packet->swap_add,
                                                   packet->compare, packet->rkey,
                                                   packet->dma_length});
}

static void drop(struct weir_node *node, const struct weir_model_packet *packet)
{
    struct weir_record record = weir_record_of(WEIR_KIND_MISHAP, packet->dlid - 1);
    record.mishap.what = WEIR_MISHAP_DROP;
    record.mishap.lane = WEIR_NO_LANE;
    record.mishap.opcode = packet->opcode;
    record.mishap.qp_number = packet->src_qp;
    record.mishap.psn = packet->psn;
    weir_record(&node->recorder, &record);
    weir_link_lost_packet(node->fabric);
}

static uint64_t handling_ns(const struct weir_physics *physics,
                            const struct weir_model_packet *packet)
{
    const unsigned ends_send = WEIR_MODEL_IS_SEND | WEIR_MODEL_IS_LAST;
    bool received = (weir_model_opcode_traits(packet->opcode) & ends_send) == ends_send;
    return packet->length * physics->relay_ps / 1000 + (received ? physics->receive_ns : 0);
}

/* Books the receiver's link and the QP's path, and gives the time of arrival. */
static uint64_t cross_switch(struct weir_node *from, struct weir_node *to,
                             const struct weir_model_packet *packet, uint64_t length_ns)
{
    uint64_t wire_ns = weir_node_physics(from)->wire_ns;
    uint64_t unhindered = weir_node_now(from) + wire_ns;
    to->ingress_free_at = WEIR_MAX(unhindered, to->ingress_free_at) + length_ns;
    uint64_t queued_ns = to->ingress_free_at - length_ns - unhindered;
    if (queued_ns > SWITCH_BUFFER_NS)
        from->egress_free_at += queued_ns - SWITCH_BUFFER_NS;
    uint64_t at = to->ingress_free_at + handling_ns(weir_node_physics(to), packet) +
                  weir_node_delay_ns(from, WEIR_CHOOSE_WIRE_DELAY);
    uint64_t *path_free_at = &from->path_free_at[packet->src_qp % WEIR_SWITCH_PATHS];
    return *path_free_at = WEIR_MAX(*path_free_at, at);
}

static void launch(struct weir_node *node, const struct weir_model_packet *packet)
{
    struct weir_injector *injector = &node->wrapper.injector;
    uint64_t bytes_per_us = weir_node_physics(node)->bytes_per_us;
    uint64_t length_ns = (weir_model_packet_bytes(packet) * WEIR_US - 1) / bytes_per_us + 1;
    node->egress_free_at = weir_node_now(node) + length_ns;
    struct weir_node *to = &node->fabric->nodes[packet->dlid - 1];
    int32_t peer = (int32_t)to->rank;

    const struct weir_fault *outage = weir_injector_offer(injector, WEIR_FAULT_LINK_DOWN, peer);
    if (outage)
        weir_strike_link(node, outage);
    bool lost = outage || weir_injector_offer(injector, WEIR_FAULT_DROP, peer);
    capture(node, packet, lost);
    if (lost) {
        drop(node, packet);
        return;
    }
    const struct weir_fault *late = weir_injector_offer(injector, WEIR_FAULT_DELAY, peer);
    uint64_t at = cross_switch(node, to, packet, length_ns) + (late ? late->time_ns : 0);
    if (late)
        weir_link_lost_packet(node->fabric);
    struct weir_parcel *parcel = weir_parcel_new(to, packet->payload, packet->length);
    parcel->packet = *packet;
    parcel->packet.payload = parcel->bytes;
    parcel->arrival.ring = arrive;
    weir_alarm_set(&node->fabric->agenda, &parcel->arrival, at, false);
}

static void transmit(struct weir_alarm *alarm)
{
    struct weir_node *node = weir_node_enter(WEIR_OWNER(alarm, struct weir_node, transmit));
    struct weir_model_packet packet;
    if (weir_model_transmit(node->device, weir_node_now(node), &packet, node->fabric->payload))
        launch(node, &packet);
    weir_link_update(node, 0);
}

static void advance(struct weir_alarm *alarm)
{
    struct weir_node *node = weir_node_enter(WEIR_OWNER(alarm, struct weir_node, timer));
    weir_model_advance(node->device, weir_node_now(node));
    weir_link_update(node, 0);
}

void weir_link_open(struct weir_node *node)
{
    node->transmit.ring = transmit;
    node->timer.ring = advance;
}
