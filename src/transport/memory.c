#include "transport/memory.h"

#include "base/bytes.h"
#include "transport/device.h"

struct weir_key_fields weir_key_read(const struct weir_key *key)
{
    const uint8_t *at = key->bytes;
    struct weir_key_fields fields;
    fields.remote.address = weir_take(&at, 8);
    fields.remote.key = weir_take(&at, 8);
    fields.length = weir_take(&at, 8);
    fields.handle = weir_take(&at, 4);
    fields.rank = weir_take(&at, 4);
    return fields;
}

static void write_key(const struct weir_context *context, const struct weir_memory *memory,
                      struct weir_key *key)
{
    uint8_t *at = key->bytes;
    weir_put(&at, memory->region.remote.address, 8);
    weir_put(&at, memory->region.remote.key, 8);
    weir_put(&at, memory->length, 8);
    weir_put(&at, weir_pool_handle(memory), 4);
    weir_put(&at, context->rank, 4);
}

static unsigned use_for(const struct weir_context *context, unsigned flags)
{
    unsigned use =
        WEIR_REGION_REMOTE_READ | (flags & WEIR_MEMORY_CACHED ? WEIR_REGION_TRANSIENT : 0);
    if (flags & WEIR_MEMORY_READ_ONLY)
        return use;
    return use | WEIR_REGION_LOCAL_WRITE | WEIR_REGION_REMOTE_WRITE |
           (context->world.nic->caps.atomics ? WEIR_REGION_REMOTE_ATOMIC : 0);
}

enum weir_status weir_memory_register(struct weir_context *context, void *base, size_t length,
                                      unsigned flags, struct weir_key *key)
{
    weir_call_begin(context);
    if (flags & ~(WEIR_MEMORY_READ_ONLY | WEIR_MEMORY_CACHED))
        return weir_call_end(context, WEIR_REFUSE(context, "memory has no such flag"));
    if (!base || !length || !key)
        return weir_call_end(
            context,
            WEIR_REFUSE(context, "registering needs some memory, and a place for its key"));
    if (!weir_pool_reserve(&context->memories, context->memories.used + 1))
        return weir_call_end(context, WEIR_OUT_OF_MEMORY(context));
    /* Whether an atomic is aligned depends on this much of the address. */
    uint32_t misalignment = (uintptr_t)base % sizeof(uint64_t);
    weir_call_record(context, WEIR_NO_PEER,
                     &(struct weir_call_record){WEIR_CALL_MEMORY_REGISTER, WEIR_NO_LANE, flags,
                                                .index = misalignment, .length = length},
                     NULL);

    struct weir_region region;
    enum weir_status status =
        weir_device_register(context, base, length, use_for(context, flags), &region);
    if (status == WEIR_OK) {
        struct weir_memory *memory = weir_pool_take(&context->memories);
        *memory = (struct weir_memory){base, length, region, flags & WEIR_MEMORY_READ_ONLY};
        write_key(context, memory, key);
    }
    return weir_call_end(context, status);
}

static struct weir_memory *memory_named(struct weir_context *context, const struct weir_key *key)
{
    struct weir_memory *memory =
        key ? weir_pool_find(&context->memories, weir_key_read(key).handle) : NULL;
    if (!memory)
        return NULL;
    struct weir_key its_key;
    write_key(context, memory, &its_key);
    return memcmp(key, &its_key, sizeof its_key) == 0 ? memory : NULL;
}

enum weir_status weir_memory_deregister(struct weir_context *context, const struct weir_key *key)
{
    weir_call_begin(context);
    struct weir_memory *memory = memory_named(context, key);
    if (!memory)
        return weir_call_end(context,
                             WEIR_REFUSE(context, "that is not the key of memory registered here"));
    struct weir_call_extra extra = {0};
    memcpy(extra.key, key->bytes, sizeof extra.key);
    weir_call_record(context, WEIR_NO_PEER,
                     &(struct weir_call_record){WEIR_CALL_MEMORY_DEREGISTER, WEIR_NO_LANE}, &extra);
    weir_device_deregister(context, &memory->region.id);
    weir_pool_give(&context->memories, memory);
    return weir_call_end(context, WEIR_OK);
}

void weir_memories_free(struct weir_context *context)
{
    for (uint32_t index = 0; index < context->memories.capacity; index++) {
        struct weir_memory *memory = weir_pool_at(&context->memories, index);
        if (memory)
            weir_device_deregister(context, &memory->region.id);
    }
    weir_pool_free(&context->memories);
}
