#include "transport/ring.h"

#include "base/bytes.h"
#include "seam/ring_frame.h"
#include "transport/endpoint.h"

/* clang-format off */
#define STATES(X) \
    X(COUNTING, "counting", "the peer has no ring; its small messages are counted") \
    X(OFFERED, "offered", "a ring is registered and polled, and the peer is being told") \
    X(IN_USE, "in-use", "the peer writes its small messages into the ring")

#define TRIGGERS(X) \
    X(ON_THRESHOLD, "threshold", "ring_threshold small messages have come, and a ring is to be had") \
    X(ON_PIN_FAILED, "pin-failed", "the ring's memory could not be registered") \
    X(ON_FIRST_WRITE, "first-write", "a slot has its lap and checksum") \
    X(ON_CLOSE, "close", "the connection is over")

enum { STATES(WEIR_AS_ENUM) };
enum { TRIGGERS(WEIR_AS_ENUM) };
/* clang-format on */

WEIR_DEFINE_WORDS(weir_ring_state_words, "state", STATES);
WEIR_DEFINE_WORDS(weir_ring_trigger_words, "trigger", TRIGGERS);

static const struct weir_edge edges[] = {
    {COUNTING, ON_THRESHOLD, OFFERED, "the offer goes ahead of queued data"},
    {COUNTING, ON_PIN_FAILED, COUNTING, "no offer; counting starts again"},
    {OFFERED, ON_FIRST_WRITE, IN_USE, "the peer has taken the offer"},
    {OFFERED, ON_CLOSE, COUNTING, "the unused ring goes back to the pool"},
    {IN_USE, ON_CLOSE, COUNTING, "the ring goes back to the pool"},
};

const struct weir_machine weir_ring_machine = {
    WEIR_MACHINE_RING,
    "ring",
    "The eager RDMA ring that a receiver keeps for one peer. The sender needs no state of its own: "
    "it "
    "writes whenever it holds a ring slot, and otherwise falls back to SEND.",
    &weir_ring_state_words,
    &weir_ring_trigger_words,
    edges,
    WEIR_LEN(edges),
};

/* | address 8 | key 8 | slots 4 | slot bytes 4 | */
enum {
    OFFER_BYTES = 24
};

static void step(struct weir_endpoint *endpoint, unsigned on)
{
    weir_state_step(&endpoint->ring.state, &weir_ring_machine,
                    &endpoint->channels[WEIR_LANE_HIGH].owner, on);
}

static uint32_t lap_of(uint64_t position, uint32_t slots)
{
    return (uint32_t)(position / slots + 1);
}

static void offer(struct weir_endpoint *endpoint)
{
    struct weir_ring *ring = &endpoint->ring;
    ring->small_messages = 0;
    ring->slots = weir_buffers_take(endpoint->context, WEIR_BUFFERS_RING);
    step(endpoint, ring->slots ? ON_THRESHOLD : ON_PIN_FAILED);
    if (!ring->slots)
        return;
    weir_list_append(&endpoint->context->rings, &ring->link);

    /* Urgent, or in a flood both ways it would arrive after the messages that it was meant to
     * speed. */
    ring->offer = (struct weir_send){
        .type = WEIR_MESSAGE_RING_OFFER, .head_length = OFFER_BYTES, .urgent = true};
    uint8_t *at = ring->offer.head;
    weir_put(&at, ring->slots->region.remote.address, 8);
    weir_put(&at, ring->slots->region.remote.key, 8);
    weir_put(&at, ring->slots->count, 4);
    weir_put(&at, ring->slots->bytes_each, 4);
    weir_channel_submit(&endpoint->channels[WEIR_LANE_HIGH], &ring->offer);
}

void weir_ring_count(struct weir_endpoint *endpoint, uint32_t length)
{
    const struct weir_settings *settings = &endpoint->context->settings;
    struct weir_ring *ring = &endpoint->ring;
    if (ring->slots || !settings->ring_slots ||
        weir_ring_frame_bytes(length) > settings->ring_slot_bytes)
        return;
    if (++ring->small_messages >= settings->ring_threshold &&
        endpoint->context->rings.count < settings->ring_peers &&
        endpoint->state.is == WEIR_CONNECTED && !endpoint->channels[WEIR_LANE_HIGH].fin_arrived)
        offer(endpoint);
}

uint32_t weir_ring_peek(struct weir_endpoint *endpoint, uint32_t ahead)
{
    struct weir_nic *nic = endpoint->context->world.nic;
    struct weir_buffers *slots = endpoint->ring.slots;
    /* A slot whose last message still waits its turn is not looked at, whatever the peer has done.
     */
    if (ahead + endpoint->channels[WEIR_LANE_HIGH].held[WEIR_RING_SLOTS].value >= slots->count)
        return 0;
    uint64_t position = endpoint->ring.read_position + ahead;
    return nic->ops->ring_poll(nic, weir_buffers_span(slots, position % slots->count),
                               lap_of(position, slots->count));
}

void weir_ring_read(struct weir_endpoint *endpoint, uint32_t length)
{
    struct weir_ring *ring = &endpoint->ring;
    if (ring->state.is == OFFERED)
        step(endpoint, ON_FIRST_WRITE);
    struct weir_arrival *slot = &ring->slots->arrivals[ring->read_position++ % ring->slots->count];
    weir_receive_written(&endpoint->channels[WEIR_LANE_HIGH], slot, length);
}

const char *weir_ring_accept(const struct weir_incoming *offer)
{
    struct weir_ring *ring = &offer->endpoint->ring;
    if (offer->head_length != OFFER_BYTES || offer->lane != WEIR_LANE_HIGH || ring->remote_slots)
        return "is not a first, whole offer";
    const uint8_t *at = offer->head;
    ring->remote.address = weir_take(&at, 8);
    ring->remote.key = weir_take(&at, 8);
    uint32_t slots = weir_take(&at, 4);
    ring->remote_slot_bytes = weir_take(&at, 4);
    if (slots == 0 || slots > UINT16_MAX || ring->remote_slot_bytes % 8)
        return "offers an impossible ring";
    ring->remote_slots = slots;
    weir_account_issue(&offer->endpoint->channels[WEIR_LANE_HIGH].balance[WEIR_RING_SLOTS], slots);
    return NULL;
}

bool weir_ring_fits(const struct weir_endpoint *endpoint, uint32_t length)
{
    return weir_ring_frame_bytes(length) <= endpoint->ring.remote_slot_bytes;
}

void weir_ring_address(const struct weir_endpoint *endpoint, uint32_t length,
                       struct weir_work *work)
{
    const struct weir_ring *ring = &endpoint->ring;
    uint64_t slot_end = (ring->write_position % ring->remote_slots + 1) * ring->remote_slot_bytes;
    weir_ring_frame_seal(work->local.start, length,
                         lap_of(ring->write_position, ring->remote_slots));
    work->remote = (struct weir_remote){ring->remote.address + slot_end - work->local.length,
                                        ring->remote.key};
}

void weir_ring_advance(struct weir_endpoint *endpoint)
{
    endpoint->ring.write_position++;
}

void weir_ring_close(struct weir_endpoint *endpoint)
{
    struct weir_ring *ring = &endpoint->ring;
    if (ring->slots) {
        step(endpoint, ON_CLOSE);
        weir_list_remove(&endpoint->context->rings, &ring->link);
        weir_buffers_give(endpoint->context, &ring->slots);
    }
    ring->small_messages = ring->read_position = ring->write_position = 0;
    ring->remote_slots = ring->remote_slot_bytes = 0;
}
