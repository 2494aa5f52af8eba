/* A fabric whose tenants are bare seams. Each rank polls everything into lists and waits; a test
 * posts on its behalf, runs the fabric until nothing is left to happen, and reads the lists. */
#ifndef WEIR_TESTS_FABRIC_RIG_H
#define WEIR_TESTS_FABRIC_RIG_H

#include <glib.h>

#include "base/units.h"
#include "fabric/tenant.h"

enum {
    STAGE_MEMORY_BYTES = 64 << 10
};

/* What the fabric takes for a context. */
struct actor {
    struct weir_world world;
    struct weir_nic *nic;
    struct weir_oob *oob;
    uint32_t rank;
    uint64_t deadline;
    GArray *completions, *events, *letters;
    uint64_t turns, found_at, empty_at; /* Progress calls, and the last of each sort. */
    uint8_t *memory;                    /* See stage_give_memory(). */
    struct weir_region region;
};

/* Zero it, set any of `plan` and `seed`, and open it. Seed 0 is the calm chooser. */
struct stage {
    struct weir_fabric_plan plan;
    uint64_t seed;
    uint32_t send_slots; /* 0 means 16. */
    struct weir_settings settings;
    struct weir_random_chooser random;
    struct weir_fabric *fabric;
    GArray *records;
};

/* Both are lists separated by semicolons, or NULL. */
enum weir_status stage_try_open(struct stage *stage, const char *settings, const char *faults,
                                struct weir_error *error);
void stage_open(struct stage *stage, const char *settings, const char *faults);
void stage_close(struct stage *stage);
/* Runs until no event is left. */
void stage_settle(struct stage *stage);
struct actor *stage_actor(const struct stage *stage, uint32_t rank);
size_t stage_count(const struct stage *stage, enum weir_kind kind);
size_t stage_mishaps(const struct stage *stage, enum weir_mishap what);

void stage_give_memory(struct actor *actor);
/* Joins two QPs on the high lane, each numbered as its peer. No receives means the shared queue. */
void stage_connect(struct stage *stage, uint32_t a, uint32_t b, uint32_t receives);
/* Opens the stage with two ranks that have memory and are connected, and empties their lists. */
void stage_open_pair(struct stage *stage, const char *settings, const char *faults);

static inline struct actor *actor_of(struct weir_context *context)
{
    return (struct actor *)context;
}

/* True if it found anything. */
bool actor_progress(struct actor *actor);
struct weir_span actor_span(const struct actor *actor, size_t offset, uint32_t length);
void actor_receive(struct actor *actor, uint32_t qp, uint64_t id, size_t offset, uint32_t length);
/* A signalled SEND from the start of its memory. */
enum weir_status actor_send(struct actor *actor, uint32_t qp, uint64_t id, uint32_t length);
/* These two insist that there is one. */
struct weir_completion actor_completion(const struct actor *actor, size_t index);
struct weir_nic_event actor_event(const struct actor *actor, size_t index);

#endif
