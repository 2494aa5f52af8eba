/* Two connected ends in one process, made with nothing but verbs, for tests under `weir exec`. */
#ifndef WEIR_TESTS_IBVERBS_BENCH_H
#define WEIR_TESTS_IBVERBS_BENCH_H

#include <errno.h>
#include <glib.h>
#include <infiniband/verbs.h>
#include <stdbool.h>

enum {
    BENCH_BYTES = 16384,
    BENCH_DEPTH = 8,
    BENCH_INLINE = 64,
    BENCH_QKEY = 0x1234,
    BENCH_ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
                   IBV_ACCESS_REMOTE_ATOMIC,
};

/* Each end has a context of its own. */
struct end {
    struct ibv_context *context;
    struct ibv_pd *pd;
    struct ibv_comp_channel *channel;
    struct ibv_cq_ex *cq_ex;
    struct ibv_cq *cq;
    struct ibv_qp *qp;
    struct ibv_mr *mr;
    char *memory; /* Whole pages. */
};

struct ibv_context *bench_context(void);
struct ibv_qp_init_attr_ex end_plan(const struct end *end, enum ibv_qp_type type);
void end_open(struct end *end, struct ibv_context *context, enum ibv_qp_type type);
/* A failure to destroy anything fails the test. */
void end_close(struct end *end);
/* The way to this port, by the GID with this index. */
struct ibv_ah_attr end_route(const struct end *end, uint8_t gid_index);
void end_connect(const struct end *end, struct ibv_qp *qp, uint32_t peer);

struct ibv_sge end_piece(const struct end *end, size_t offset, uint32_t length);
void end_receive(const struct end *end, uint64_t id, size_t offset, uint32_t length);
/* Signalled, from the start of `end`'s memory to the start of `target`, if the opcode has one. */
int end_post(const struct end *end, uint64_t id, enum ibv_wr_opcode opcode, uint32_t length,
             const struct ibv_mr *target);
/* Waits for the next completion, which must be this one. */
struct ibv_wc end_expect(const struct end *end, uint64_t id, enum ibv_wc_status status);

bool readable(int fd, int timeout_ms);

/* Gathers stderr from now until heard(), which the caller frees. */
void listen_to_stderr(void);
char *heard(void);
void assert_heard(const char *pattern);

#define ASSERT_OK(call) g_assert_cmpint(call, ==, 0)
/* For a call that gives an errno, and one that gives NULL. `pattern` is what stderr must match. */
#define ASSERT_REFUSED(call, code, pattern) \
    do {                                    \
        listen_to_stderr();                 \
        int given = (call);                 \
        assert_heard(pattern);              \
        g_assert_cmpint(given, ==, code);   \
    } while (0)
#define ASSERT_NOT_MADE(call, code, pattern) ASSERT_REFUSED((call) ? 0 : errno, code, pattern)

#define STORY(name) static void name(G_GNUC_UNUSED struct end *a, G_GNUC_UNUSED struct end *b)
void bench_add(const char *name, enum ibv_qp_type type, void (*story)(struct end *, struct end *));
#define ADD(type, story) bench_add("/" #story, IBV_QPT_##type, story)

void add_event_stories(void);
void add_memory_stories(void);
void add_object_stories(void);
void add_process_stories(void);
void add_work_stories(void);

#endif
