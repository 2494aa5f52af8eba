/* All that the transport's next actions depend on. A new field that bears on them belongs here too.
 *
 * Left out, because they only go into records: operation ids, parkings, the activity and
 * the error's text. Left out, because no later call can tell: `round` and `opened_in`, which matter
 * within one progress call; which free fragment or pool object comes next; and a deadline whose
 * timer is stopped. The NIC adds what is in posted buffers and rings. */
#include "transport/fingerprint.h"

#include "transport/endpoint.h"
#include "transport/memory.h"
#include "transport/operation.h"

void weir_send_fingerprint(const struct weir_send *send, struct weir_fingerprint *print)
{
    print->name(print, send);
    print->name(print, send->data);
    WEIR_FINGERPRINT(print, (uintptr_t)send->task.run, send->path, send->type, send->tag,
                     send->until_delivered, send->urgent, send->length, send->status, send->posted,
                     send->region, send->copying);
    if (send->path == WEIR_PATH_SEND)
        weir_fingerprint_bytes(print, send->head, send->head_length);
    else
        WEIR_FINGERPRINT(print, send->remote.address, send->remote.key, send->operand,
                         send->compare);
}

static void add_account(const struct weir_account *account, struct weir_fingerprint *print)
{
    WEIR_FINGERPRINT(print, account->value, account->issued);
}

static void add_buffers(const struct weir_buffers *buffers, struct weir_fingerprint *print)
{
    print->name(print, buffers);
    WEIR_FINGERPRINT(print, buffers ? buffers->region.id : WEIR_NO_REGION);
}

static void add_early(const struct weir_list *arrivals, struct weir_fingerprint *print)
{
    WEIR_FINGERPRINT(print, arrivals->count);
    WEIR_LIST_EACH (arrival, arrivals, struct weir_arrival, task.link) {
        WEIR_FINGERPRINT(print, weir_arrival_index(arrival));
        weir_fingerprint_bytes(print, arrival->message, arrival->length);
    }
}

static void add_slots(const struct weir_channel *channel, struct weir_fingerprint *print)
{
    WEIR_FINGERPRINT(print, channel->posts, channel->retired, channel->last_signalled);
    for (uint64_t index = channel->retired + 1; index <= channel->posts; index++) {
        const struct weir_slot *slot =
            &channel->slots[index % channel->context->settings.send_slots];
        WEIR_FINGERPRINT(print, slot->fare.path, slot->fare.ledger, slot->copy_length);
        print->name(print, slot->fragment ? slot->fragment->pool : NULL);
        print->name(print, slot->ends);
        print->name(print, slot->copy_to);
    }
}

static void add_channel(const struct weir_channel *channel, struct weir_fingerprint *print)
{
    WEIR_FINGERPRINT(print, channel->owner.epoch, channel->prepared, channel->ready,
                     channel->next_number, channel->expected_number, channel->failed_tries,
                     channel->failed_tries ? channel->last_refusal : WEIR_OK, channel->unbalanced,
                     channel->fin_posted, channel->fin_arrived, channel->excuse.why);
    print->add(print, &channel->address, sizeof channel->address);
    print->add(print, &channel->outbound, sizeof channel->outbound);
    print->add(print, &channel->inbound, sizeof channel->inbound);
    for (int currency = 0; currency < WEIR_CURRENCIES; currency++) {
        add_account(&channel->balance[currency], print);
        add_account(&channel->held[currency], print);
        add_account(&channel->owed[currency], print);
    }
    add_account(&channel->send_slots, print);
    add_account(&channel->share, print);
    add_account(&channel->read_depth, print);
    add_account(&channel->receives, print);
    add_slots(channel, print);
    weir_fingerprint_list(print, &channel->queue);
    print->name(print, &channel->stirred);
    print->name(print, &channel->queuing);
    print->name(print, &channel->credit_queuing);
    print->name(print, &channel->retry);
    add_buffers(channel->buffers, print);
    add_early(&channel->sent_early, print);
    add_early(&channel->written_early, print);
    weir_send_fingerprint(&channel->fin, print);
}

static void add_ring(const struct weir_ring *ring, struct weir_fingerprint *print)
{
    WEIR_FINGERPRINT(print, ring->state.is, ring->small_messages, ring->read_position,
                     ring->remote.address, ring->remote.key, ring->remote_slots,
                     ring->remote_slot_bytes, ring->write_position);
    print->name(print, &ring->link);
    add_buffers(ring->slots, print);
    weir_send_fingerprint(&ring->offer, print);
}

static void add_endpoint(const struct weir_endpoint *endpoint, uint64_t now,
                         struct weir_fingerprint *print)
{
    const struct weir_closing *closing = &endpoint->closing;
    bool timed = weir_timer_running(endpoint->context, &endpoint->timer);
    WEIR_FINGERPRINT(print, endpoint->owner.peer, endpoint->owner.epoch, endpoint->state.is,
                     endpoint->peer_incarnation, endpoint->own_newest, endpoint->peer_newest,
                     endpoint->port, endpoint->read_depth, endpoint->confirmed,
                     timed ? weir_time_left(endpoint->deadline, now) : 0,
                     timed ? endpoint->resends : 0);
    WEIR_FINGERPRINT(print, closing->fins_queued, closing->drained, closing->heard,
                     closing->fins_handled, closing->fins_delivered, endpoint->peer_farewell,
                     endpoint->closes, endpoint->close_wanted, endpoint->farewell_waiting);
    WEIR_FINGERPRINT(print, endpoint->failure, endpoint->lost, endpoint->left, endpoint->distrusted,
                     endpoint->atomic_result);
    print->name(print, &endpoint->timer);
    print->name(print, &endpoint->epilogue);
    print->name(print, &endpoint->notice);
    print->name(print, endpoint->atomic);
    weir_fingerprint_list(print, &endpoint->close_waiters);
    weir_fingerprint_list(print, &endpoint->behind_atomic);
    weir_send_fingerprint(&endpoint->atomic_reply, print);
    add_ring(&endpoint->ring, print);
    for (int lane = 0; lane < WEIR_LANES; lane++)
        add_channel(&endpoint->channels[lane], print);
}

static void add_shared(const struct weir_context *context, struct weir_fingerprint *print)
{
    for (int lane = 0; lane < WEIR_LANES; lane++) {
        const struct weir_commons *commons = &context->commons[lane];
        WEIR_FINGERPRINT(print, commons->cq_depth, commons->cq_need, commons->idle.count);
        WEIR_LIST_EACH (arrival, &commons->idle, struct weir_arrival, task.link)
            WEIR_FINGERPRINT(print, weir_arrival_index(arrival));
        add_account(&commons->posted, print);
        add_account(&commons->budget.account, print);
        weir_fingerprint_list(print, &commons->budget.waiters);
    }
    for (int size_class = 0; size_class < WEIR_FRAGMENT_CLASSES; size_class++) {
        const struct weir_fragment_pool *pool = &context->fragments[size_class];
        print->name(print, pool);
        WEIR_FINGERPRINT(print, pool->most);
        add_account(&pool->free.account, print);
        weir_fingerprint_list(print, &pool->free.waiters);
    }
    for (int kind = 0; kind < WEIR_BUFFER_KINDS; kind++) {
        WEIR_FINGERPRINT(print, context->spare_buffers[kind].count);
        WEIR_LIST_EACH (buffers, &context->spare_buffers[kind], struct weir_buffers, task.link)
            add_buffers(buffers, print);
    }
}

static void add_program(const struct weir_context *context, struct weir_fingerprint *print)
{
    WEIR_FINGERPRINT(print, context->operations.used, context->memories.used);
    for (uint32_t index = 0; index < context->operations.capacity; index++) {
        const struct weir_operation *operation = weir_pool_at(&context->operations, index);
        if (!operation)
            continue;
        weir_send_fingerprint(&operation->send, print);
        WEIR_FINGERPRINT(print, operation->peer, (uintptr_t)operation->done,
                         operation->close_number, operation->memory_handle, operation->offset,
                         operation->operands[0], operation->operands[1]);
        print->name(print, operation->user);
        print->name(print, operation->result);
    }
    for (uint32_t index = 0; index < context->memories.capacity; index++) {
        const struct weir_memory *memory = weir_pool_at(&context->memories, index);
        if (memory)
            WEIR_FINGERPRINT(print, weir_pool_handle(memory), memory->length, memory->region.id);
    }
}

void weir_transport_fingerprint(const struct weir_context *context, uint64_t now,
                                struct weir_fingerprint *print)
{
    WEIR_FINGERPRINT(print, context->broken, context->first_failure, context->draining,
                     context->endpoints.used, context->tasks.count, context->timers.count);
    add_account(&context->tickets, print);
    for (uint32_t index = 0; index < context->endpoints.used; index++)
        add_endpoint(weir_endpoint_at(context, index), now, print);
    add_shared(context, print);
    add_program(context, print);
    WEIR_LIST_EACH (task, &context->tasks, struct weir_task, link) {
        print->name(print, task);
        WEIR_FINGERPRINT(print, (uintptr_t)task->run);
    }
    WEIR_LIST_EACH (timer, &context->timers, struct weir_timer, link) {
        print->name(print, timer);
        WEIR_FINGERPRINT(print, (uintptr_t)timer->fire, weir_time_left(timer->deadline, now));
    }
    weir_fingerprint_list(print, &context->stirred);
    weir_fingerprint_list(print, &context->rings);
}
