/* Which pages a registration reaches.
 *
 * A device remembers pages, and a program remembers addresses. The two part when an address is
 * mapped anew while a cache still holds its registration. This is as much of such a cache as it
 * takes to show that: it remembers which buffers have been pinned for a transfer, and is told when
 * one is about to lose its pages. It saves no time, and knows a buffer by its first byte. */
#include "fabric/node.h"
#include "transport/context.h"

struct pin {
    uint64_t key; /* First, to be hashed. */
    size_t length;
    uint8_t *old_pages; /* NULL while they are still the ones at the buffer's address. */
};

static uint64_t key_of(const void *base, unsigned rights)
{
    return (uint64_t)(uintptr_t)base * WEIR_REGION_TRANSIENT + rights;
}

static void free_pin(void *pin)
{
    g_free(((struct pin *)pin)->old_pages);
    g_free(pin);
}

uint8_t *weir_pages_pin(struct weir_node *node, uint8_t *base, size_t length, unsigned use)
{
    if (!(use & WEIR_REGION_TRANSIENT))
        return base;
    if (!node->pins)
        node->pins = g_hash_table_new_full(g_int64_hash, g_int64_equal, free_pin, NULL);
    uint64_t key = key_of(base, use % WEIR_REGION_TRANSIENT);
    struct pin *pin = g_hash_table_lookup(node->pins, &key);
    if (pin && pin->length >= length)
        return pin->old_pages ? pin->old_pages : base;
    pin = g_new(struct pin, 1);
    *pin = (struct pin){key, length};
    g_hash_table_add(node->pins, pin);
    return base;
}

void weir_fabric_unmapping(struct weir_context *context, const void *buffer)
{
    struct weir_node *node = weir_sim_nic_node(context->world.nic);
    for (unsigned rights = 0; node && node->pins && rights < WEIR_REGION_TRANSIENT; rights++) {
        uint64_t key = key_of(buffer, rights);
        if (!weir_flawed(&context->settings, WEIR_FLAW_STALE_REGISTRATION))
            g_hash_table_remove(node->pins, &key);
        struct pin *pin = g_hash_table_lookup(node->pins, &key);
        if (pin && !pin->old_pages) /* Pinned pages outlive their mapping. */
            pin->old_pages = g_memdup2(buffer, pin->length);
    }
}
