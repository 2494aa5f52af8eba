/* Two model devices on a perfect wire, with everything that their hooks report kept for asserting.
 *
 * A test fills in a struct rig_options, posts work between `a` and `b`, and runs the wire. */
#ifndef WEIR_TESTS_MODEL_RIG_H
#define WEIR_TESTS_MODEL_RIG_H

#include <errno.h>
#include <glib.h>
#include <string.h>

#include "base/units.h"
#include "nic/device.h"

enum {
    RIG_PD = 1,
    RIG_IOVA = 0x10000,
    RIG_BYTES = 1 << 16,
    RIG_MTU = 256,
    RIG_DEPTH = 8,
    RIG_INLINE = 300,
    RIG_QKEY = 0x1234,
    RIG_RIGHTS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
                 IBV_ACCESS_REMOTE_ATOMIC,
    RIG_TO_INIT = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
    RIG_TO_RTR = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                 IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
    RIG_TO_RTS = IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                 IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
};

#define RIG_GID                         \
    {                                   \
        .raw = { 0xfe, 0x80, [15] = 1 } \
    }
#define RIG_IPV4_GID                               \
    {                                              \
        .raw = { [10] = 0xff, 0xff, 127, 0, 0, 1 } \
    }

struct rig_side {
    struct weir_model_device *device;
    struct weir_model_cq *cq; /* For sends and receives. */
    struct weir_model_srq *srq;
    struct weir_model_qp *qp;
    struct weir_model_qp_config qp_config;
    struct ibv_qp_attr attr; /* What rig_move() will set. */
    struct weir_model_ah ah; /* At a, towards b. */
    bool full, underway;
    uint32_t key;
    uint8_t memory[RIG_BYTES];
    uint32_t answers[WEIR_MODEL_CHOOSE_FLUSH + 1];
    GRand *chooser; /* If set, it answers instead. */
    unsigned notes[WEIR_MODEL_NOTE_DROPPED + 1];
    unsigned events[IBV_EVENT_WQ_FATAL + 1];
    unsigned notified;
    GString *states; /* Such as "RESET>INIT INIT>RTR ". */
    GString *said;   /* Every explanation that a hook was given. */
};

struct rig_options {
    uint32_t cq_size; /* 0 is plenty. */
    bool srq, relaxed, signal_all;
    enum ibv_qp_type type; /* 0 is RC. */
    bool roce;             /* Both sides then share RIG_GID and RIG_IPV4_GID, as processes do. */
    bool narrow_wire;      /* Adds the hooks that read `full` and `underway`, and compare_swap. */
};

struct rig {
    struct rig_side a, b;
    uint64_t now_ns;
    GString *wire;                   /* The opcodes sent, such as "SEND_ONLY ACKNOWLEDGE ". */
    struct weir_model_packet packet; /* The last one pulled. */
    uint8_t payload[WEIR_MODEL_MAX_MTU];
    struct weir_error error;
};

/* Both QPs are in RESET; the first PSN is two short of wrapping; memory is 0 at b and not at a. */
struct rig *rig_new(struct rig_options options);
void rig_free(struct rig *rig);
typedef struct rig Rig;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)

int rig_move(struct rig_side *side, enum ibv_qp_state state, int mask, struct weir_error *error);
/* From RESET along the usual path. */
void rig_raise(struct rig_side *side, enum ibv_qp_state state);
struct rig *rig_connect(struct rig *rig);
/* A connected rig with the default options. */
struct rig *rig_ready(void);
uint32_t rig_register(struct rig_side *side, uint32_t pd, unsigned access);

/* Offsets count from the start of each side's memory. Keys of 0 mean the sides' own. */
struct rig_work {
    enum ibv_wr_opcode opcode;
    uint64_t id;
    uint32_t length, local, remote;
    uint32_t lkey, rkey; /* On UD, `rkey` is the Q_Key. */
    unsigned flags;
    bool unsignalled;
    uint64_t compare_add, swap;
};
#define RIG_IMMEDIATE 0x01020304
/* From a to b. */
int rig_try_post(struct rig *rig, struct rig_work work);
#define RIG_POST(rig, ...) g_assert_cmpint(rig_try_post(rig, (struct rig_work){__VA_ARGS__}), ==, 0)
int rig_try_receive(struct rig_side *side, uint64_t id, struct ibv_sge sge);
void rig_receive(struct rig_side *side, uint64_t id, uint32_t offset, uint32_t length);

/* Takes a packet into rig->packet, and delivers it. */
bool rig_pull(struct rig *rig, struct rig_side *from);
void rig_deliver(struct rig *rig, struct rig_side *to);
/* Carries packets until there are none; no time passes. */
void rig_run(struct rig *rig);
/* Jumps to the next deadline and runs. False if there is none. */
bool rig_wait(struct rig *rig);
void rig_finish(struct rig *rig);

struct ibv_wc rig_poll(struct rig_side *side);
#define RIG_EXPECT(side, id, expected)                \
    do {                                              \
        struct ibv_wc polled = rig_poll(side);        \
        g_assert_cmpuint(polled.wr_id, ==, id);       \
        g_assert_cmpint(polled.status, ==, expected); \
    } while (0)
#define RIG_EXPECT_NOTHING(side) g_assert_cmpuint(weir_model_cq_count((side)->cq), ==, 0)
#define RIG_EXPECT_STATE(side, state) g_assert_cmpint(weir_model_qp_state((side)->qp), ==, state)
#define RIG_EXPECT_WORDS(text, words) \
    g_assert_cmpstr(strstr(text, words) ? (words) : (text), ==, words)
#define RIG_EXPECT_REFUSAL(rig, call, code, words)     \
    do {                                               \
        g_assert_cmpint(call, ==, code);               \
        RIG_EXPECT_WORDS((rig)->error.message, words); \
    } while (0)

#endif
