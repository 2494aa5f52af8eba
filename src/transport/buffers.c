#include "transport/buffers.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "transport/context.h"
#include "transport/device.h"

enum {
    PAGE_BYTES = 4096
};

void *weir_pinned_new(struct weir_context *context, size_t length, unsigned use,
                      struct weir_region *region)
{
    /* Whole pages are pinned, so anywhere else its cost would depend on its address. */
    void *memory;
    if (posix_memalign(&memory, PAGE_BYTES, length)) {
        (void)WEIR_OUT_OF_MEMORY(context);
        return NULL;
    }
    if (weir_device_register(context, memory, length, use, region) == WEIR_OK)
        return memory;
    free(memory);
    return NULL;
}

void weir_pinned_free(struct weir_context *context, void *memory, struct weir_region *region)
{
    weir_device_deregister(context, &region->id);
    free(memory);
}

uint32_t weir_buffers_count(const struct weir_settings *settings, enum weir_buffer_kind kind)
{
    return kind == WEIR_BUFFERS_RING ? settings->ring_slots
           : settings->srq           ? settings->srq_buffers
                                     : weir_receives_per_lane(settings);
}

uint32_t weir_buffer_bytes(const struct weir_settings *settings, enum weir_buffer_kind kind)
{
    if (kind == WEIR_BUFFERS_RING)
        return settings->ring_slot_bytes;
    bool high = (enum weir_lane)kind == WEIR_LANE_HIGH;
    uint64_t payload = high ? settings->eager_limit : settings->fragment_bytes;
    return weir_round_up(WEIR_OVERHEAD_BYTES + payload, 8);
}

static struct weir_buffers *make(struct weir_context *context, enum weir_buffer_kind kind)
{
    const struct weir_settings *settings = &context->settings;
    bool ring = kind == WEIR_BUFFERS_RING;
    uint32_t count = weir_buffers_count(settings, kind);
    struct weir_buffers *buffers = calloc(1, sizeof *buffers + count * sizeof(struct weir_arrival));
    if (!buffers) {
        (void)WEIR_OUT_OF_MEMORY(context);
        return NULL;
    }
    buffers->kind = kind;
    buffers->count = count;
    buffers->bytes_each = weir_buffer_bytes(settings, kind);
    buffers->memory = weir_pinned_new(
        context, (size_t)count * buffers->bytes_each,
        WEIR_REGION_LOCAL_WRITE | (ring ? WEIR_REGION_REMOTE_WRITE : 0), &buffers->region);
    if (buffers->memory)
        return buffers;
    free(buffers);
    return NULL;
}

struct weir_buffers *weir_buffers_take(struct weir_context *context, enum weir_buffer_kind kind)
{
    struct weir_buffers *buffers =
        WEIR_LIST_POP(&context->spare_buffers[kind], struct weir_buffers, task.link);
    if (!buffers && !(buffers = make(context, kind)))
        return NULL;
    for (uint32_t i = 0; i < buffers->count; i++)
        buffers->arrivals[i] = (struct weir_arrival){.home = buffers};
    if (kind == WEIR_BUFFERS_RING) /* An old frame must not pass for a new one. */
        memset(buffers->memory, 0, (size_t)buffers->count * buffers->bytes_each);
    return buffers;
}

static void become_spare(struct weir_context *context, struct weir_task *task)
{
    enum weir_buffer_kind kind = WEIR_OWNER(task, struct weir_buffers, task)->kind;
    weir_list_append(&context->spare_buffers[kind], &task->link);
}

void weir_buffers_give(struct weir_context *context, struct weir_buffers **buffers)
{
    if (!*buffers)
        return;
    (*buffers)->task.run = become_spare;
    weir_task_queue(context, &(*buffers)->task);
    *buffers = NULL;
}

void weir_buffers_free(struct weir_context *context, struct weir_buffers *buffers)
{
    weir_pinned_free(context, buffers->memory, &buffers->region);
    free(buffers);
}

void weir_buffers_free_spares(struct weir_context *context)
{
    for (int kind = 0; kind < WEIR_BUFFER_KINDS; kind++)
        WEIR_LIST_EACH (buffers, &context->spare_buffers[kind], struct weir_buffers, task.link)
            weir_buffers_free(context, buffers);
}
