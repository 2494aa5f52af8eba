/* Two QPs of one process, connected through whatever RoCE device there is, and a log of what they
 * do. The log names nothing that two devices may choose differently, such as keys or QP numbers. */
#ifndef WEIR_TESTS_DIFFERENTIAL_BENCH_H
#define WEIR_TESTS_DIFFERENTIAL_BENCH_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define MUST(condition) ((condition) ? (void)0 : bench_fail(#condition, __LINE__))

enum {
    BYTES = 1 << 15,
    SLOT = 4096, /* Each request of a batch has this much of each end's memory to itself. */
    MTU = 1024,
    GRH = 40,
    DEPTH = 7, /* Soft-RoCE rounds a queue up to one less than a power of two. */
    SGES = 4,
    INLINE = 64,
    QKEY = 0x1234,
    RIGHTS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
             IBV_ACCESS_REMOTE_ATOMIC,
    /* In polls, a millisecond apart: for what must come, and for what one device never gives. */
    PATIENT = 20000,
    BRIEF = 100
};

struct end {
    struct ibv_qp *qp;
    struct ibv_cq *send_cq, *recv_cq;
    struct ibv_srq *srq;
    struct ibv_mr *mr;
    struct ibv_qp_attr attr; /* What end_move() will set. */
    uint8_t *memory;
};

struct bench {
    enum ibv_qp_type type;
    struct end a, b;
    struct ibv_ah *ah;
    struct ibv_pd *pd, *other_pd;
    struct ibv_mr *extra; /* Freed with the bench. */
};

struct request {
    struct ibv_send_wr wr;
    struct ibv_sge sge[SGES + 1];
};

_Noreturn void bench_fail(const char *what, int line);
void bench_start(uint64_t seed);
/* Below `count`, and the same on every machine. */
uint32_t draw(uint32_t count);
const char *state_name(enum ibv_qp_state state);
const char *errno_name(int code);

/* Begins a story, with both QPs in RESET. With `srq`, b receives from one. */
struct bench bench_open(const char *story, enum ibv_qp_type type, bool srq);
void bench_connect(struct bench *bench);
void bench_close(struct bench *bench);
int required_mask(enum ibv_qp_type type, enum ibv_qp_state to);
int end_move(struct end *end, enum ibv_qp_state to, int mask);
void end_raise(struct end *end, enum ibv_qp_state to);
enum ibv_qp_state end_state(const struct end *end);

/* A signalled request from a to b, in one piece, using the slot `id` at both ends. */
void request_fill(struct request *request, const struct bench *bench, enum ibv_wr_opcode opcode,
                  uint32_t id, uint32_t length);
int request_post(const struct bench *bench, struct request *request);
struct ibv_sge end_slot(const struct end *end, uint32_t id, uint32_t length);
int end_receive(const struct end *end, uint32_t id, struct ibv_sge *sge, int count);

extern char log_heading[64];
/* A line of the log: "STORY TYPE KEY | VALUE". */
__attribute__((format(printf, 2, 3))) void say(const char *key, const char *format, ...);
/* Waits for `count` completions, and takes any more that there are. Gives whether any had GRH. */
bool say_completions(const char *key, const struct bench *bench, struct ibv_cq *cq, int count,
                     int patience);
/* Waits until the QP has left RTS, if it should. */
void say_state(const char *key, const struct end *end, bool fails);
void say_events(const struct bench *bench, int patience);
void say_memory(const struct bench *bench);

void tell_mistakes(void);
void tell_queues(void);

#endif
