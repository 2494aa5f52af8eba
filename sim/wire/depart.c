/* Packets going out. The wire loses nothing that is addressed to the living: a QP whose ring is
 * full is told so and waits, while the QPs that lead elsewhere go on.
 *
 * A real NIC answers whatever its host is doing, but this one stops with its process. So silence
 * counts as a timeout only when the peer has dealt with the request, or is dead. */
#include <stdlib.h>

#include "watch/watch.h"
#include "wire/inside.h"

/* In one step, so that a call returns soon however long the message. */
#define MOST_PACKETS 256

void weir_departures_forget_dead(struct weir_node *node, struct weir_peer *peer)
{
    if (!peer->out.shared || weir_seat_tenant(peer->seat) == peer->reader)
        return;
    weir_wire_ring_unlink(node->folder, node->tenant, peer->reader);
    weir_wire_ring_close(&peer->out);
    while (peer->backlog.count)
        free(WEIR_LIST_POP(&peer->backlog, struct weir_held, link));
    peer->mark = 0;
}

static void lay_ring(struct weir_node *node, struct weir_peer *peer)
{
    peer->reader = weir_seat_tenant(peer->seat);
    if (!peer->reader)
        return;
    int failure = weir_wire_ring_lay(&peer->out, node->folder, node->tenant, peer->reader,
                                     weir_hall_population(node->hall));
    if (failure) {
        node->hall->trouble = (uint32_t)failure;
        return;
    }
    peer->seat->callers[node->number] = node->tenant;
    peer->seat->knocks++;
}

/* NULL if nobody is there, or no ring can be laid. Packets are then lost, as on a cut cable. */
static struct weir_peer *route(struct weir_node *node, uint32_t dest_qp)
{
    uint32_t seat = dest_qp >> WEIR_SEAT_SHIFT;
    if (seat >= WEIR_SEATS)
        return NULL;
    struct weir_peer *peer = weir_node_meet(node, seat);
    weir_departures_forget_dead(node, peer);
    if (!peer->out.shared)
        lay_ring(node, peer);
    return peer->out.shared ? peer : NULL;
}

bool weir_departures_have_room(WEIR_UNUSED void *host, uint32_t dest_qp)
{
    struct weir_peer *peer = route(weir_this_node, dest_qp);
    if (!peer || (!peer->backlog.count && weir_wire_ring_has_room(&peer->out)))
        return true;
    weir_this_node->stuck = peer->starved = true;
    return false;
}

/* Other QPs may keep the ring from ever being empty, so a mark is laid down and waited for. */
bool weir_departures_underway(WEIR_UNUSED void *host, uint32_t dest_qp, uint64_t since_ns)
{
    struct weir_node *node = weir_this_node;
    struct weir_peer *peer = route(node, dest_qp);
    if (!peer)
        return false;
    if (peer->backlog.count)
        return true;
    uint64_t answered = peer->out.shared->answered;
    if (answered >= peer->mark) {
        peer->cleared_ns = answered == peer->out.head ? node->now_ns : peer->mark_ns;
        peer->mark = peer->out.head;
        peer->mark_ns = node->now_ns;
    }
    return peer->cleared_ns < since_ns || weir_arrivals_wait_from(node, peer);
}

static bool put(struct weir_node *node, struct weir_peer *peer,
                const struct weir_model_packet *packet, uint64_t due_ns)
{
    if (!weir_wire_ring_put(&peer->out, packet, due_ns))
        return false;
    node->packets++;
    node->partner = peer->seat;
    if (node->hall->turns)
        weir_node_alert(node, peer->seat, WEIR_MAX(due_ns, node->now_ns));
    else
        node->unsettled = peer->unrung = true;
    return true;
}

static void launch(struct weir_node *node, const struct weir_model_packet *packet)
{
    weir_watch_device_sent(packet);
    uint64_t due_ns = node->hall->turns ? weir_turn_arrival_ns(node, packet) : 0;
    if (node->faults && !weir_mishaps_at_packet(node, packet, &due_ns))
        return;
    struct weir_peer *peer = route(node, packet->dest_qp);
    if (!peer || (!peer->backlog.count && put(node, peer, packet, due_ns)))
        return;
    struct weir_held *held = weir_held_new(packet, due_ns);
    if (held)
        weir_list_append(&peer->backlog, &held->link);
    node->stuck = true;
}

/* Gives whether the peer still holds something up. */
static bool unstick(struct weir_node *node, struct weir_peer *peer)
{
    weir_departures_forget_dead(node, peer);
    while (peer->backlog.count) {
        struct weir_held *held = weir_held_first(&peer->backlog);
        if (!put(node, peer, &held->packet, held->due_ns))
            return true;
        free(WEIR_LIST_POP(&peer->backlog, struct weir_held, link));
    }
    if (peer->starved && (!peer->out.shared || weir_wire_ring_has_room(&peer->out))) {
        peer->starved = false;
        weir_model_resume(node->device);
    }
    return peer->starved;
}

/* Rings those who have been sent something, and says how far each has been answered. */
static void settle(struct weir_node *node)
{
    bool more = weir_model_wants_to_transmit(node->device);
    node->unsettled = false;
    for (uint32_t i = 0; i < node->acquaintance_count; i++) {
        struct weir_peer *peer = node->acquaintances[i];
        if (peer->unrung)
            weir_node_alert(node, peer->seat, 0);
        peer->unrung = false;
        if (peer->answered == peer->in.tail)
            continue;
        if (more || peer->backlog.count || peer->starved) {
            node->unsettled = true;
            continue;
        }
        peer->answered = peer->in.tail;
        atomic_store_explicit(&peer->in.shared->answered, peer->answered, memory_order_release);
    }
}

void weir_departures_send(struct weir_node *node)
{
    if (node->stuck) {
        node->stuck = false;
        for (uint32_t i = 0; i < node->acquaintance_count; i++)
            node->stuck |= unstick(node, node->acquaintances[i]);
    }
    struct weir_model_packet packet;
    uint8_t payload[WEIR_MODEL_MAX_MTU];
    for (uint32_t sent = 0; sent < MOST_PACKETS && weir_model_wants_to_transmit(node->device) &&
                            weir_model_transmit(node->device, node->now_ns, &packet, payload);
         sent++)
        launch(node, &packet);
    if (node->unsettled)
        settle(node);
}
