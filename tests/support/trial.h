/* A trial: a program written against the public API, run by the launcher on any back end. It passes
 * if its own checks hold, the verdict is the expected one, and its trace replays the same. */
#ifndef WEIR_TESTS_TRIAL_H
#define WEIR_TESTS_TRIAL_H

#include <glib.h>
#include <weir/weir.h>

#include "base/error.h"
#include "base/units.h"
#include "doctor/verdict.h"
#include "record/record.h"

enum {
    PARTY_MOST_RANKS = 4,
    PARTY_MEMORY_BYTES = 2 << 20,
    PARTY_TAG = WEIR_AM_TAGS - 1 /* Taken by party_meet(). */
};

/* One rank. It outlives its program, so handlers and operations may point into it. */
struct party {
    struct weir_context *context;
    int rank, ranks;
    bool simulated;
    uint64_t seed;
    unsigned done;                    /* Calls of party_done(). */
    unsigned heard[PARTY_MOST_RANKS]; /* For the program's own handlers. */
    unsigned meetings, met[PARTY_MOST_RANKS];
    size_t used;
    _Alignas(4096) uint8_t memory[PARTY_MEMORY_BYTES];
};

/* What the trace shows, so that a trial can prove that it took the path it is about. */
struct census {
    unsigned paths[UINT8_MAX + 1], types[UINT8_MAX + 1]; /* Posts. */
    unsigned inline_writes, connections, finished;
    uint32_t longest_one_sided;
};

struct trial {
    const char *name; /* NULL ends a list. */
    void (*program)(struct party *party);
    int ranks;
    const char *settings; /* May be NULL, as may the next. */
    void (*examine)(const struct census *census);
    enum weir_verdict_kind verdict;
    enum weir_cause cause;
    bool last_rank_dies; /* In party_die(). */
};

/* `venue` is more settings, such as "nic=ofi srq=on". */
void trial_run(const struct trial *trial, const char *venue, uint64_t seed);
/* Adds a test, PREFIX/NAME, for each trial. It runs with seeds 1 to `seeds`. */
void trials_add(const char *prefix, const struct trial *trials, const char *venue, unsigned seeds);

#define ASSERT_STATUS(call, status) \
    g_assert_cmpstr(weir_status_name(call), ==, weir_status_name(status))
#define ASSERT_OK(call) ASSERT_STATUS(call, WEIR_OK)
#define WAIT_UNTIL(party, condition) \
    while (!(condition))             \
    ASSERT_OK(weir_context_wait((party)->context, WEIR_FOREVER))
#define MATCH(...) WEIR_ARGS(weir_match, __VA_ARGS__)

/* Each byte of a payload depends on its place and on `pattern`, and none is zero. */
void payload_fill(void *data, size_t length, uint64_t pattern);
void payload_check(const void *data, size_t length, uint64_t pattern);
void payload_check_untouched(const void *data, size_t length);

/* Zeroed, and aligned to 8 bytes. */
void *party_buffer(struct party *party, size_t length);
void *party_payload(struct party *party, size_t length, uint64_t pattern);
/* A barrier on the high lane: what a peer sent on that lane before it has been handled after it. */
void party_meet(struct party *party);
/* A done handler, whose `user` is the party, for operations that must succeed. */
void party_done(struct weir_context *context, void *user, enum weir_status status);
/* A done handler whose `user` is a status, which must start as WEIR_AGAIN. */
void party_keep_status(struct weir_context *context, void *user, enum weir_status status);
void party_die(struct party *party);

/* Each must be accepted, and gives the operation's id. */
uint64_t party_append(struct party *party, const struct weir_match *entry);
uint64_t party_put(struct party *party, const struct weir_match *put);
uint64_t party_get(struct party *party, const struct weir_match *get);
struct weir_event party_next_event(struct party *party, unsigned queue);
/* The default queue's next event must be this one, and a success. */
struct weir_event party_expect(struct party *party, enum weir_event_type type, uint64_t operation);
void party_expect_nothing(struct party *party);

#endif
