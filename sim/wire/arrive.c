/* Packets coming in. Whoever lays a ring to this seat knocks, and the ring is adopted at the next
 * step. A packet goes straight from the ring to the model, unless it is meant to be late. */
#include <stdlib.h>

#include "wire/inside.h"

/* With this many held back, the rings are left to fill. */
#define MOST_LATE 4096

static void deliver(struct weir_node *node, const struct weir_model_packet *packet)
{
    unsigned traits = weir_model_opcode_traits(packet->opcode);
    node->served |= !(traits & (WEIR_MODEL_IS_SEND | WEIR_MODEL_IS_RESPONSE));
    node->packets++;
    weir_model_receive(node->device, node->now_ns, packet);
}

static void hold(struct weir_node *node, const struct weir_model_packet *packet, uint64_t due_ns)
{
    struct weir_held *held = weir_held_new(packet, due_ns);
    if (!held)
        return;
    struct weir_link *after = node->late.last;
    while (after && WEIR_OWNER(after, struct weir_held, link)->due_ns > due_ns)
        after = after->previous;
    weir_list_insert(&node->late, after, &held->link);
}

static void deliver_due(struct weir_node *node)
{
    while (node->late.count && weir_held_first(&node->late)->due_ns <= node->now_ns) {
        struct weir_held *held = WEIR_LIST_POP(&node->late, struct weir_held, link);
        deliver(node, &held->packet);
        free(held);
    }
}

static void drain(struct weir_node *node, struct weir_peer *peer)
{
    if (!peer->in.shared || !weir_wire_ring_look(&peer->in))
        return;
    struct weir_frame *frame;
    while (node->late.count < MOST_LATE && (frame = weir_wire_ring_next(&peer->in))) {
        struct weir_model_packet packet = frame->packet;
        packet.payload = frame->payload;
        if (frame->due_ns)
            hold(node, &packet, frame->due_ns);
        else
            deliver(node, &packet);
    }
    node->unsettled = true;
    if (weir_wire_ring_release(&peer->in))
        weir_node_alert(node, peer->seat, node->now_ns);
}

/* What the dead had sent is still on the wire, and arrives. */
static void bury(struct weir_node *node, struct weir_peer *peer)
{
    if (peer->in.shared && weir_seat_tenant(peer->seat) != peer->writer) {
        drain(node, peer);
        weir_wire_ring_close(&peer->in);
        peer->answered = 0;
    }
    weir_departures_forget_dead(node, peer);
}

/* A knock is also the occasion to give back the rings of those who have left. */
static void answer_knocks(struct weir_node *node)
{
    node->knocks = node->seat->knocks;
    for (uint32_t seat = 1; seat < WEIR_SEATS; seat++) {
        uint32_t caller = node->seat->callers[seat];
        if (!caller && !node->peers[seat].known)
            continue;
        struct weir_peer *peer = weir_node_meet(node, seat);
        bury(node, peer);
        if (caller == peer->writer)
            continue;
        if (weir_wire_ring_adopt(&peer->in, node->folder, caller, node->tenant) == 0)
            peer->writer = caller;
        else
            node->knocks--; /* Perhaps no descriptor was free: try again at the next step. */
    }
}

void weir_arrivals_take(struct weir_node *node)
{
    if (node->knocks != node->seat->knocks)
        answer_knocks(node);
    bool cut_short;
    do {
        for (uint32_t i = 0; i < node->acquaintance_count; i++)
            drain(node, node->acquaintances[i]);
        cut_short = node->late.count == MOST_LATE;
        deliver_due(node);
    } while (cut_short && node->late.count < MOST_LATE);
}

bool weir_arrivals_wait_from(struct weir_node *node, struct weir_peer *peer)
{
    return node->seat->callers[peer - node->peers] != peer->writer ||
           (peer->in.shared && weir_wire_ring_look(&peer->in));
}
