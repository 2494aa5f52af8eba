/* Memory that the program has opened to its peers, and the keys that name it. */
#ifndef WEIR_TRANSPORT_MEMORY_H
#define WEIR_TRANSPORT_MEMORY_H

#include <weir/rma.h>

#include "transport/context.h"

struct weir_memory {
    uint8_t *base;
    size_t length;
    struct weir_region region;
    bool read_only;
};

/* | address 8 | device key 8 | length 8 | handle 4 | rank 4 | */
struct weir_key_fields {
    struct weir_remote remote;
    uint64_t length;
    uint32_t handle, rank;
};

struct weir_key_fields weir_key_read(const struct weir_key *key);
void weir_memories_free(struct weir_context *context);

#endif
