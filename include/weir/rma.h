/* One-sided operations on memory that a peer has registered. Those to one peer start in order. */
#ifndef WEIR_RMA_H
#define WEIR_RMA_H

#include <weir/context.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What a peer needs in order to reach a region. Send it as it is, in any message. */
struct weir_key {
    unsigned char bytes[32];
};

enum weir_memory_flags {
    /* Peers may only get. Memory that the program cannot write needs this. */
    WEIR_MEMORY_READ_ONLY = 1 << 0,
    /* For one transfer. The registration is cached, so the next is cheap, and the device may honour
     * the key after it is deregistered. */
    WEIR_MEMORY_CACHED = 1 << 1,
};

/* Pins the memory and opens it to peers that hold `key`, until it is deregistered. */
WEIR_API enum weir_status weir_memory_register(struct weir_context *context, void *base,
                                               size_t length, unsigned flags, struct weir_key *key);
WEIR_API enum weir_status weir_memory_deregister(struct weir_context *context,
                                                 const struct weir_key *key);

struct weir_rma {
    size_t size;
    int peer;
    const struct weir_key *key; /* Copied by the call. */
    uint64_t offset; /* Into the peer's region. An atomic's word must be 8-byte aligned. */
    /* A put's source, a get's destination, or where an atomic leaves the old value. It need not be
     * registered, and belongs to Weir until `done`. */
    void *local;
    size_t length;    /* Atomics ignore it. */
    uint64_t operand; /* What to add, or to swap in. */
    uint64_t compare;
    weir_done_handler *done; /* Called exactly once, when the peer's memory has been reached. */
    void *user;
};

WEIR_API enum weir_status weir_rma_put(struct weir_context *context, const struct weir_rma *rma,
                                       uint64_t *operation);
WEIR_API enum weir_status weir_rma_get(struct weir_context *context, const struct weir_rma *rma,
                                       uint64_t *operation);
WEIR_API enum weir_status weir_rma_fetch_add(struct weir_context *context,
                                             const struct weir_rma *rma, uint64_t *operation);
WEIR_API enum weir_status weir_rma_compare_swap(struct weir_context *context,
                                                const struct weir_rma *rma, uint64_t *operation);
/* Completes after every one-sided operation started earlier to the peer. Reads `peer`, `done` and
 * `user`. */
WEIR_API enum weir_status weir_rma_flush(struct weir_context *context, const struct weir_rma *rma,
                                         uint64_t *operation);

#ifdef __cplusplus
}
#endif
#endif
