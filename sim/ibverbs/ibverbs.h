/* The stand-in libibverbs: the device model behind the library's binary interface.
 *
 * Each object begins with the struct that <infiniband/verbs.h> shows to programs, and goes on with
 * its twin in the model and its twin in the watch. Every call has the same three steps:
 *
 *     int code = weir_ibv_begin(&call, context, verb);   lock, and let a fault fail the call
 *     if (!code) code = ...;                             ask the model, tell the watch
 *     return weir_ibv_end(&call, code);                  explain a refusal, unlock, set errno
 *
 * The node's lock guards everything here, except where a comment names another. */
#ifndef WEIR_IBVERBS_IBVERBS_H
#define WEIR_IBVERBS_IBVERBS_H

#include <errno.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/list.h"
#include "ibverbs/explain.h"
#include "watch/watch.h"
#include "wire/node.h"

#define WEIR_IBV_NODE_NAME "uverbs-weir0"
#define WEIR_IBV_VECTORS 4

/* One for each process that has opened the device. */
struct weir_ibv_host {
    struct weir_node *node;
    struct weir_list contexts;
    uint32_t handles; /* The last one given to a PD, CQ, SRQ or AH. */
    bool port_down;
    bool inherited;               /* This is a forked child's copy, and the node is its parent's. */
    struct weir_ibv_host *parent; /* Such a copy, kept in sight of the program's leak checker. */
};

/* Events that the program has not taken. `fd` is readable exactly while there are some. */
struct weir_ibv_mailbox {
    int fd;
    struct weir_list letters;
};

struct weir_ibv_context {
    struct weir_ibv_host *_Atomic host;
    struct weir_link link;
    struct weir_ibv_mailbox async;
    struct weir_list objects; /* In order of creation, so each comes after those that it uses. */
    bool closed;
    struct verbs_context verbs; /* Ends with the ibv_context, where inline calls look for it. */
};

/* What closing a context takes away from the device, as the kernel would. */
struct weir_ibv_object {
    struct weir_link link;
    void (*release)(struct weir_ibv_object *object); /* NULL if the model holds nothing. */
};

/* A CQ, SRQ or QP, as the subject of events. The model's cookies point here. */
struct weir_ibv_source {
    struct weir_ibv_context *context;
    struct ibv_async_event event; /* With the element filled in. */
    struct weir_watch_subject watched;
    pthread_mutex_t *mutex; /* With `cond`, in the verbs struct. It guards `unacknowledged`. */
    pthread_cond_t *cond;
    uint32_t unacknowledged;
};

struct weir_ibv_pd {
    struct ibv_pd verbs;
    struct weir_ibv_object object;
    uint32_t users;
};

struct weir_ibv_mr {
    struct ibv_mr verbs;
    struct weir_ibv_object object;
    struct weir_model_region region;
    char *bytes; /* Our own copy of verbs.addr, which the program can overwrite. */
};

struct weir_ibv_channel {
    struct ibv_comp_channel verbs;
    struct weir_ibv_object object;
    struct weir_ibv_mailbox mailbox;
};

struct weir_ibv_cq {
    union {
        struct ibv_cq verbs;
        struct ibv_cq_ex extended;
    };
    struct weir_ibv_object object;
    struct weir_ibv_source source;
    struct weir_model_cq *model;
    pthread_mutex_t reader; /* Held from ibv_start_poll() to ibv_end_poll(), over `current`. */
    struct ibv_wc current;
};

struct weir_ibv_srq {
    struct ibv_srq verbs;
    struct weir_ibv_object object;
    struct weir_ibv_source source;
    struct weir_model_srq *model;
};

struct weir_ibv_qp {
    union {
        struct ibv_qp verbs;
        struct ibv_qp_ex extended;
    };
    struct weir_ibv_object object;
    struct weir_ibv_source source;
    struct weir_model_qp *model;
    struct ibv_qp_cap cap;
    bool signal_all;
    struct weir_ibv_batch *batch; /* NULL unless it was made for the ibv_wr_* calls. */
};

/* From what the program holds to what we do. */
#define WEIR_IBV(kind, pointer) ((struct weir_ibv_##kind *)(pointer))

static inline struct weir_ibv_context *weir_ibv_context_of(struct ibv_context *context)
{
    return WEIR_OWNER(context, struct weir_ibv_context, verbs.context);
}

/* The real library exports these for rdma-core's own use, and no installed header has them. */
WEIR_API const char *ibv_get_sysfs_path(void);
WEIR_API int ibv_read_sysfs_file(const char *dir, const char *file, char *buf, size_t size);
WEIR_API int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned index,
                                int *type);
WEIR_API int ibv_dontfork_range(void *base, size_t size);
WEIR_API int ibv_dofork_range(void *base, size_t size);

/* call.c */

struct weir_ibv_call {
    struct weir_ibv_context *context;
    struct weir_node *node; /* NULL if the call was refused before it took the lock. */
    enum weir_verb verb;
    int cancel_state;
    bool idle;     /* It was a poll, and found nothing. */
    bool recorded; /* The watch has been told of its failure. */
    struct weir_error why;
};

int weir_ibv_begin(struct weir_ibv_call *call, struct ibv_context *context, enum weir_verb verb);
int weir_ibv_end(struct weir_ibv_call *call, int code);
/* Ends a call that makes `object`, and gives it; or frees it and gives NULL. */
void *weir_ibv_end_making(struct weir_ibv_call *call, int code, void *object);
/* Ends a call that destroys a CQ, SRQ or QP. Releases it, awaits its events and frees `memory`. */
int weir_ibv_end_destroying(struct weir_ibv_call *call, struct weir_ibv_object *object,
                            struct weir_ibv_source *source, void *memory);
void weir_ibv_adopt(struct weir_ibv_call *call, struct weir_ibv_object *object,
                    void (*release)(struct weir_ibv_object *object));
void weir_ibv_disown(struct weir_ibv_call *call, struct weir_ibv_object *object);

/* False if the call's objects are a parent's or a closed context's, and unknown to the watch. */
static inline bool weir_ibv_is_watched(const struct weir_ibv_call *call)
{
    return call->node && !call->context->closed;
}

#define WEIR_IBV_REFUSE(call, code, ...) \
    (weir_error_set(&(call)->why, WEIR_ERR_INVALID, __VA_ARGS__), (code))
#define WEIR_IBV_NO_MEMORY(call) WEIR_IBV_REFUSE(call, ENOMEM, "the process is out of memory")

/* device.c */

/* Makes a context from before fork() the child's own, which is possible while it is empty. */
int weir_ibv_context_inherit(struct weir_ibv_call *call);

/* host.c */

/* This process's host, which the first call makes. */
int weir_ibv_host_join(struct weir_ibv_host **host, struct weir_error *error);

/* dma.c */

/* Gives 0 if hardware could pin this memory, or an errno. */
int weir_ibv_dma_admit(void *address, size_t length, bool writable, struct weir_error *why);
void weir_ibv_dma_read(void *host, void *region, uint64_t offset, void *bytes, uint32_t length);
void weir_ibv_dma_write(void *host, void *region, uint64_t offset, const void *bytes,
                        uint32_t length);
uint64_t weir_ibv_dma_compare_swap(void *host, void *region, uint64_t offset, uint64_t expected,
                                   uint64_t value);

/* events.c */

int weir_ibv_mailbox_open(struct weir_ibv_mailbox *mailbox, struct weir_error *why);
/* For a forked child: the same descriptor number, no longer shared with the parent. */
int weir_ibv_mailbox_renew(struct weir_ibv_mailbox *mailbox, struct weir_error *why);
void weir_ibv_mailbox_close(struct weir_ibv_mailbox *mailbox);
/* `source` is NULL for the port. */
void weir_ibv_mailbox_post(struct weir_ibv_mailbox *mailbox, struct weir_ibv_source *source,
                           enum ibv_event_type type);
/* Withdraws the letters about a source that is being destroyed. */
void weir_ibv_mailbox_purge(struct weir_ibv_mailbox *mailbox, const struct weir_ibv_source *source);
/* Waits, without the lock, until every event taken from the source has been acknowledged. */
void weir_ibv_source_drain(struct weir_ibv_source *source, enum weir_verb verb);

/* query.c */

/* Entry `index` of the GID table; all zeroes if that is empty. */
union ibv_gid weir_ibv_gid(uint32_t index);

/* Each of these fills in its part of a new context's table of calls. */
void weir_ibv_offer_queries(struct verbs_context *verbs);
void weir_ibv_offer_cq(struct verbs_context *verbs);
void weir_ibv_offer_qp(struct verbs_context *verbs);
void weir_ibv_offer_posts(struct verbs_context *verbs);
void weir_ibv_offer_refusals(struct verbs_context *verbs);

/* post.c */

/* Posts the whole list or none of it. With a `refusal`, none, for the reason given. */
int weir_ibv_post_batch(struct weir_ibv_qp *qp, struct ibv_send_wr *wr, int refusal,
                        const char *why);

/* batch.c */

/* `operations` is the program's send_ops_flags. */
int weir_ibv_batch_open(struct weir_ibv_call *call, struct weir_ibv_qp *qp, enum ibv_qp_type type,
                        uint64_t operations);
void weir_ibv_batch_free(struct weir_ibv_batch *batch);

#endif
