/* The tap is preloaded over the real libibverbs by `weir exec --nic verbs`. It passes every call on
 * unchanged, and then tells the watch what was asked and answered. It simulates nothing.
 *
 * Set-up calls are symbols, and ours come first. Posts and polls are not: they are inline functions
 * that go through pointers in the context, or in an extended QP or CQ. So we put our own there.
 *
 *     real.c      finding the real functions     control.c   devices, memory and events
 *     queues.c    making and ending queues       work.c      posts and polls
 *     extended.c  ibv_wr_*() and ibv_start_poll()    cm.c    librdmacm
 *     vendor.c    what goes past us              open.c      programs that dlopen() the library */
#ifndef WEIR_TAP_TAP_H
#define WEIR_TAP_TAP_H

#include <errno.h>

#include "watch/watch.h"

#define WEIR_TAP_EXPORT __attribute__((visibility("default")))

#define WEIR_TAP_VERBS "libibverbs.so.1"

/* NULL, with errno ENOSYS, if that library is not loaded or has no such function. */
void *weir_tap_find(void **cache, const char *library, const char *name);
void *weir_tap_real_dlopen(void);

/* Declares `real`, or returns `failure`. */
#define WEIR_TAP_REAL_IN(library, name, failure)                      \
    static void *cache;                                               \
    __typeof__(&(name)) real = weir_tap_find(&cache, library, #name); \
    if (!real)                                                        \
    return failure
#define WEIR_TAP_REAL(name, failure) WEIR_TAP_REAL_IN(WEIR_TAP_VERBS, name, failure)

/* Ours, by the address of the library's object. Finding takes no lock. */
bool weir_tap_attach(const void *object, void *tapped);
void *weir_tap_of(const void *object);
void *weir_tap_detach(const void *object);

struct weir_tapped_context {
    struct ibv_context_ops real;
    struct ibv_cq_ex *(*create_cq_ex)(struct ibv_context *, struct ibv_cq_init_attr_ex *);
    struct ibv_srq *(*create_srq_ex)(struct ibv_context *, struct ibv_srq_init_attr_ex *);
    struct ibv_qp *(*create_qp_ex)(struct ibv_context *, struct ibv_qp_init_attr_ex *);
};

struct weir_tapped_cq {
    struct weir_watched_cq *watched;
    int (*poll)(struct ibv_cq *, int, struct ibv_wc *); /* Its context's, to save a look-up. */
    uint64_t readable;     /* An extended one's IBV_WC_EX_WITH_* fields. */
    struct ibv_cq_ex real; /* Only for its function pointers. */
};

struct weir_tapped_qp {
    struct weir_watched_qp *watched;
    bool extended;
    struct ibv_qp_ex real; /* Likewise. */
    struct weir_tap_batch *batch, *spare;
};

static inline struct weir_watched_cq *weir_tap_watched_cq(const struct ibv_cq *cq)
{
    const struct weir_tapped_cq *tapped = weir_tap_of(cq);
    return tapped ? tapped->watched : NULL;
}

static inline struct weir_watched_qp *weir_tap_watched_qp(const struct ibv_qp *qp)
{
    const struct weir_tapped_qp *tapped = weir_tap_of(qp);
    return tapped ? tapped->watched : NULL;
}

/* Takes over a context's pointers, unless that has been done. */
void weir_tap_context(struct ibv_context *context);
void weir_tap_work_calls(struct ibv_context *context);
void weir_tap_creating_calls(struct ibv_context *context, struct weir_tapped_context *tapped);
void weir_tap_extended_cq(struct ibv_cq_ex *cq, struct weir_tapped_cq *tapped);
void weir_tap_extended_qp(struct ibv_qp_ex *qp, struct weir_tapped_qp *tapped);

/* Says, on stderr and in the trace, that traffic may now go past us. */
void weir_tap_unseen(const char *call);
/* Around a call that reads this file, and so may sleep. */
void weir_tap_before_wait(enum weir_verb verb, int fd);
void weir_tap_after_wait(enum weir_verb verb, int fd, int result);

#endif
