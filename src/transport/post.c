/* Putting one piece of work on a QP, and retiring it.
 *
 * The device can read only registered memory, so the bytes reach it in one of three ways: inline,
 * copied during the post; through a fragment; or, for long one-sided transfers, in place, pinned
 * for the occasion. A post holds its send slot, and whatever else it took, until a completion for
 * it or for a later post is polled. */
#include "base/bytes.h"
#include "seam/ring_frame.h"
#include "transport/audit.h"
#include "transport/credit.h"
#include "transport/device.h"
#include "transport/endpoint.h"

static bool is_message(const struct weir_send *send)
{
    return send->path == WEIR_PATH_SEND;
}

static bool is_fetch(enum weir_path path)
{
    return path == WEIR_PATH_READ || weir_path_is_atomic(path);
}

static uint32_t message_length(const struct weir_send *send)
{
    return WEIR_HEADER_BYTES + send->head_length + send->length;
}

static void plan_message(struct weir_context *context, const struct weir_send *send,
                         struct weir_post *post)
{
    post->length = message_length(send);
    if (post->fare.path == WEIR_PATH_RING)
        post->length = weir_ring_frame_bytes(post->length);
    if (post->length > context->inline_limit)
        post->pool = weir_fragments_for(context, post->length, send->length == 0);
}

/* Pinning pays only for long transfers, and may fail; copying always works. */
static void plan_one_sided(struct weir_context *context, struct weir_send *send,
                           struct weir_post *post)
{
    bool fetch = is_fetch(send->path);
    if (send->region == WEIR_NO_REGION && !send->copying) {
        unsigned use = WEIR_REGION_TRANSIENT | (fetch ? WEIR_REGION_LOCAL_WRITE : 0);
        struct weir_region region = {WEIR_NO_REGION};
        send->copying =
            send->length <= context->settings.eager_limit ||
            weir_device_register(context, send->data, send->length, use, &region) != WEIR_OK;
        send->region = region.id;
    }
    post->length = WEIR_MIN(send->length - send->posted, context->transfer_limit);
    if (!send->copying)
        return;
    post->length = WEIR_MIN(post->length, context->settings.fragment_bytes);
    if (post->length > (fetch ? 0 : context->inline_limit))
        post->pool = weir_fragments_for(context, post->length, false);
}

bool weir_post_plan(struct weir_channel *channel, struct weir_send *send, struct weir_post *post,
                    struct weir_obstacle *obstacle)
{
    *post = (struct weir_post){0};
    if (!weir_credit_choose(channel, send, message_length(send), &post->fare, obstacle))
        return false;
    if (is_message(send))
        plan_message(channel->context, send, post);
    else
        plan_one_sided(channel->context, send, post);

    enum weir_status stock =
        post->pool ? weir_fragments_stock(channel->context, post->pool) : WEIR_OK;
    if (stock == WEIR_AGAIN)
        *obstacle =
            (struct weir_obstacle){WEIR_LACKS_BALANCE, WEIR_LEDGER_FRAGMENTS, &post->pool->free};
    else if (stock != WEIR_OK)
        weir_channel_retry_later(channel, stock);
    return stock == WEIR_OK;
}

static void fill_message(struct weir_channel *channel, const struct weir_send *send,
                         const struct weir_header *header, struct weir_work *work)
{
    uint8_t *message = work->local.start;
    weir_header_encode(header, message);
    memcpy(message + WEIR_HEADER_BYTES, send->head, send->head_length);
    uint8_t *payload = message + WEIR_HEADER_BYTES + send->head_length;
    weir_copy(payload, send->prefix, send->prefix_length);
    weir_copy(payload + send->prefix_length, send->data, send->length - send->prefix_length);
    if (work->path == WEIR_PATH_RING)
        weir_ring_address(channel->endpoint, message_length(send), work);
}

static void fill_one_sided(const struct weir_send *send, struct weir_slot *slot,
                           struct weir_work *work)
{
    uint8_t *piece = work->local.length ? (uint8_t *)send->data + send->posted : NULL;
    work->remote = (struct weir_remote){send->remote.address + send->posted, send->remote.key};
    work->operand = send->operand;
    work->compare = send->compare;
    if (!slot->fragment) {
        work->local = (struct weir_span){piece, work->local.length, send->region};
        work->inlined = send->copying && work->local.length > 0;
    } else if (is_fetch(send->path)) {
        slot->copy_to = piece;
        slot->copy_length = work->local.length;
    } else {
        weir_copy(work->local.start, piece, work->local.length);
    }
}

static void record_post(struct weir_channel *channel, const struct weir_send *send,
                        const struct weir_header *header, const struct weir_work *work,
                        uint8_t spends, enum weir_status status)
{
    struct weir_record record = weir_record_of(WEIR_KIND_POST, channel->owner.peer);
    struct weir_wire_record *wire = &record.wire;
    wire->path = work->path;
    wire->lane = channel->lane;
    wire->spends = spends;
    wire->status = status;
    wire->signalled = work->signalled;
    wire->inlined = work->inlined;
    wire->epoch = channel->owner.epoch;
    wire->length = header ? message_length(send) : work->local.length;
    wire->index = work->id;
    wire->id = send->id;
    if (header) {
        wire->type = header->type;
        wire->tag = header->tag;
        wire->number = header->number;
        memcpy(wire->returns, header->returns, sizeof wire->returns);
    }
    weir_record_write(channel->context->recorder, &record, work->local.start,
                      header ? WEIR_HEADER_BYTES + header->head_length : 0, NULL);
}

static void count_post(struct weir_channel *channel, const struct weir_header *header,
                       const struct weir_work *work, struct weir_fare fare)
{
    channel->failed_tries = 0;
    channel->outbound.posts = ++channel->posts;
    if (work->signalled)
        channel->outbound.signalled = channel->last_signalled = channel->posts;
    if (!header)
        return;
    channel->next_number++;
    channel->fin_posted |= header->type == WEIR_MESSAGE_FIN;
    if (work->path == WEIR_PATH_RING)
        weir_ring_advance(channel->endpoint);
    for (int currency = 0; currency < WEIR_CURRENCIES; currency++) {
        channel->outbound.used[currency] += weir_currencies[currency].balance == fare.ledger;
        channel->outbound.returned[currency] += header->returns[currency];
    }
}

/* Takes a send that is now wholly posted out of the queue. */
static void hand_over(struct weir_channel *channel, struct weir_send *send, struct weir_slot *slot)
{
    weir_list_exclude(&channel->queue, &send->task.link);
    if (is_message(send) && !send->until_delivered)
        weir_send_finish(channel->context, send, WEIR_OK);
    else
        slot->ends = send;
}

static struct weir_slot *slot_at(const struct weir_channel *channel, uint64_t index)
{
    return &channel->slots[index % channel->context->settings.send_slots];
}

bool weir_post_make(struct weir_channel *channel, struct weir_send *send,
                    const struct weir_post *post)
{
    struct weir_context *context = channel->context;
    struct weir_header storage = {send->type, send->tag, send->head_length, channel->next_number};
    struct weir_header *header = is_message(send) ? &storage : NULL;
    weir_credit_pay(channel, post->fare, header);

    struct weir_slot *slot = slot_at(channel, channel->posts + 1);
    *slot = (struct weir_slot){post->fare, post->pool ? weir_fragment_take(post->pool) : NULL};
    bool awaited = slot->fragment || send->until_delivered || !header;
    struct weir_work work = {
        .id = (uint32_t)(channel->posts + 1),
        .qp = channel->qp,
        .path = post->fare.path,
        .signalled = weir_credit_must_signal(channel, post->fare, awaited),
        .inlined = !slot->fragment,
        .local = {slot->fragment ? slot->fragment->bytes : context->inline_message, post->length,
                  slot->fragment ? slot->fragment->region : WEIR_NO_REGION},
    };
    if (header)
        fill_message(channel, send, header, &work);
    else
        fill_one_sided(send, slot, &work);

    enum weir_status status = context->world.nic->ops->post_send(context->world.nic, &work);
    record_post(channel, send, header, &work, post->fare.ledger, status);
    if (status == WEIR_OK) {
        count_post(channel, header, &work, post->fare);
        send->posted += header ? send->length : post->length;
        if (send->posted == send->length)
            hand_over(channel, send, slot);
    } else {
        weir_fragment_give(slot->fragment, WEIR_WHY_REFUND);
        weir_credit_refund(channel, post->fare, header);
        weir_channel_retry_later(channel, status);
    }
    weir_audit_outbound(channel);
    return status == WEIR_OK;
}

void weir_send_finish(struct weir_context *context, struct weir_send *send, enum weir_status status)
{
    send->status = status;
    weir_device_deregister(context, &send->region);
    if (send->task.run)
        weir_task_queue(context, &send->task);
}

void weir_posts_retire(struct weir_channel *channel, uint64_t index, enum weir_status status)
{
    int64_t posts = 0, budget = 0, reads = 0;
    for (; channel->retired < index; posts++) {
        struct weir_slot *slot = slot_at(channel, ++channel->retired);
        budget += slot->fare.ledger == WEIR_LEDGER_SHARED_BUDGET;
        reads += slot->fare.ledger == WEIR_LEDGER_READ_DEPTH;
        if (slot->copy_to && status == WEIR_OK)
            memcpy(slot->copy_to, slot->fragment->bytes, slot->copy_length);
        weir_fragment_give(slot->fragment, WEIR_WHY_COMPLETE);
        if (slot->ends)
            weir_send_finish(channel->context, slot->ends, status);
    }
    channel->inbound.posts = channel->retired;
    if (status != WEIR_OK &&
        weir_flawed(&channel->context->settings, WEIR_FLAW_DEAD_PEER_KEEPS_BUDGET))
        budget = 0;
    weir_credit_retire(channel, posts, budget, reads);
}

void weir_post_completed(struct weir_channel *channel, const struct weir_completion *completion)
{
    /* The id holds 32 bits of the index. */
    uint64_t index = channel->retired + (uint32_t)(completion->id - channel->retired);
    if (index == channel->retired || index > channel->posts) {
        weir_endpoint_fail(channel->endpoint, WEIR_ERR_DEVICE,
                           "a completion came for work that was not posted");
        return;
    }
    /* Work completes in order, so the unsignalled posts before a failed one succeeded. */
    weir_posts_retire(channel, completion->status == WEIR_OK ? index : index - 1, WEIR_OK);
    weir_audit_inbound(channel);
    weir_channel_stir(channel);
    weir_endpoint_heard_from(channel->endpoint);
    if (completion->status != WEIR_OK)
        weir_endpoint_fail(channel->endpoint, completion->status, "a %s on the %s lane failed: %s",
                           weir_words_name(&weir_path_words, slot_at(channel, index)->fare.path),
                           weir_words_name(&weir_lane_words, channel->lane),
                           weir_status_message(completion->status));
}
