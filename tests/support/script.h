/* A scripted world: real contexts on seams that the test works by hand. The simulator decides for
 * itself what is late or lost; here the test does, so a story can stop at any step of a protocol.
 *
 * Nothing moves until script_settle(), and time stands still until script_pass(). Unless it sets
 * trace=off, a story is recorded, and script_close() checks that its trace adds up and replays. */
#ifndef WEIR_TESTS_SCRIPT_H
#define WEIR_TESTS_SCRIPT_H

#include <glib.h>

#include "base/units.h"
#include "core/core.h"
#include "transport/wire.h"

enum {
    SCRIPT_RANKS = 4,
    SCRIPT_EVERY_GREETING = 0xffff,
};
#define HIGH WEIR_LANE_HIGH
#define LOW WEIR_LANE_LOW

struct script_qp {
    struct weir_qp_plan plan;
    uint32_t serial; /* 0 while it is closed. The peer knows the QP by this. */
    uint32_t remote_serial, messages;
    GQueue receives, posts;
};

struct script_rank {
    struct weir_context *context;
    struct weir_nic nic; /* Change its caps before script_start(). */

    /* What the test may change at any time. */
    bool asleep;          /* It makes no progress. */
    bool wire_held;       /* What it posts stays in its send queues. */
    bool slow_to_connect; /* Its QPs wait for script_event() to become ready. */
    unsigned loses;       /* A bit for each type of greeting that it sends in vain. */
    unsigned refuse_posts, refuse[WEIR_NIC_POST_RECEIVE + 1]; /* The next so many calls fail. */
    /* Changes a message or greeting on its way out. */
    void (*tamper)(uint8_t *bytes, uint32_t length);

    /* What it last sent, by type, whether or not that was lost. */
    struct weir_oob_input greeted[WEIR_GREETING_COUNT];
    GBytes *posted[WEIR_MESSAGE_COUNT];

    /* What its program has seen. */
    unsigned heard, started, succeeded, failed, failures;
    enum weir_status last_error;

    /* The scripted world's own. */
    struct weir_oob oob;
    struct weir_recorder recorder;
    struct script_qp qps[SCRIPT_RANKS * WEIR_LANES];
    GQueue shared[WEIR_LANES], completions[WEIR_LANES], events, greetings;
    uint32_t shared_limit[WEIR_LANES];
    GArray *regions;
    uint8_t next_out[SCRIPT_RANKS][WEIR_LANES], next_in[SCRIPT_RANKS][WEIR_LANES];
};

extern struct script_rank cast[SCRIPT_RANKS];

/* Settings are as a scenario's `set` line has them. Opening is preparing, then starting all. */
void script_open(uint32_t ranks, const char *settings);
void script_prepare(uint32_t ranks, const char *settings);
/* `more` overrides the settings for this rank. Starting it again makes a new incarnation. */
enum weir_status script_start(int number, const char *more);
/* Ends a rank without a word from it. script_news() tells a peer. */
void script_kill(int number);
/* Also checks that every operation ended once, and that no QP or region is left. */
void script_close(void);

/* Runs the wire and every rank that is awake until nothing more happens. */
void script_settle(void);
void script_pass(uint64_t ns);

/* The program's part. Active messages are numbered, and their receiver checks each byte. */
void script_connect(int from, int to);
void script_send(int from, int to, unsigned count, size_t length);
enum weir_status script_send_on(int from, int to, enum weir_lane lane, size_t length,
                                unsigned flags);
void script_hang_up(int from, int to);
/* Counts an operation of the test's own in `started`, and gives its `done`; `user` is not used. */
weir_done_handler *script_done(int rank);

/* The world's part. */
void script_deliver(int to, const struct weir_oob_input *input);
void script_news(int to, int about, enum weir_oob_news news);
/* `peer` is WEIR_NO_PEER for an event that is not about a QP. */
void script_event(int rank, int peer, enum weir_lane lane, enum weir_nic_news news);
void script_complete(int rank, int peer, enum weir_lane lane, uint64_t id, enum weir_status status);
struct script_qp *script_qp(int rank, int peer, enum weir_lane lane);

/* The peer's part: a SEND that `from` never made. It lands at once. */
void script_forge_bytes(int from, int to, enum weir_lane lane, const void *bytes, size_t length);
/* The header's number counts from the lane's next, so 0 is in sequence. `body` may be NULL. */
void script_forge(int from, int to, enum weir_lane lane, struct weir_header header,
                  const void *body, size_t length);

/* Between script.c and script_world.c. */
extern uint64_t script_now;
struct weir_world script_world(struct script_rank *rank);
void script_world_init(struct script_rank *rank, uint32_t ranks);
void script_world_clear(struct script_rank *rank);
bool script_wire_step(void);

#endif
