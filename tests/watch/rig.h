/* Processes that tell the watch a story, with no device, on made-up hosts with made-up clocks. */
#ifndef WEIR_TESTS_WATCH_RIG_H
#define WEIR_TESTS_WATCH_RIG_H

#include <glib.h>

#include "record/watching.h"
#include "trace/dictionary.h"
#include "trace/verbs.h"
#include "watch/watch.h"

enum {
    RIG_DEPTH = 4,
    RIG_SMALL_TAIL_SLOTS = 64,
};

struct rig_process {
    void (*story)(void);
    const char *host;           /* Also its folder, within the trace's. "one" if NULL. */
    const char *environment[4]; /* NAME=VALUE. */
    uint64_t clock;             /* Where it starts. Each reading adds 1 us. */
    bool simulated, virtual_time, opens_late;
    uint32_t seat;
    int status; /* What waitpid() must give. */
};

#define RIG_FULL WEIR_WATCH_TRACE "=full"
#define RIG_SMALL_TAIL WEIR_WATCH_TAIL "=4KiB"

/* Gives each test an empty folder, and removes it. */
void rig_add(const char *name, void (*test)(void));
#define RIG_ADD(test) rig_add("/" #test, test)
const char *rig_folder(void);
void rig_run(const struct rig_process *process);

/* For stories. */
struct rig_qp {
    struct ibv_qp verbs;
    struct weir_watched_qp *watched;
    struct weir_watched_cq *cq;
};

extern uint64_t rig_clock;
void rig_open(void);
void rig_qp_make(struct rig_qp *qp, uint32_t number, enum ibv_qp_type type,
                 struct weir_watched_srq *srq);
void rig_qp_move(struct rig_qp *qp, enum ibv_qp_state to);
/* Through to RTS. Both directions start from `psn`. */
void rig_qp_connect(struct rig_qp *qp, uint16_t lid, uint16_t remote_lid, uint32_t remote,
                    uint32_t psn);
void rig_qp_destroy(struct rig_qp *qp);
void rig_send(struct rig_qp *qp, uint64_t wr_id, bool signalled, int error);
void rig_receive(struct rig_qp *qp, uint64_t wr_id);
void rig_poll(struct rig_qp *qp, uint64_t wr_id, enum ibv_wc_opcode opcode,
              enum ibv_wc_status status);
void rig_poll_nothing(struct rig_qp *qp);
/* Enough good traffic to wrap a small tail this many times. */
void rig_wrap(struct rig_qp *qp, unsigned times);

/* For the tests. The trace lasts until the next call, or the end of the test. It is also packed,
 * and must read the same from there. */
const struct weir_trace *rig_read(void);
/* The dump, in lines of "RANK KIND PEER WHAT" with single spaces. `kinds` may be NULL. */
const char *rig_dump(const char *kinds);
void rig_expect(const char *kinds, const char *expected);
const char *rig_problems(void);

#endif
