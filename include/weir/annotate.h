/* Show Weir the inside of your own verbs transport. Copy this header or include it: there is
 * nothing to link. docs/annotate.md is its manual.
 *
 * A declaration gives a handle, which is NULL unless the program runs under `weir exec`. A mark on
 * NULL is one branch. Nothing here changes what the program does, or errno; any thread may call.
 *
 * Where a mark takes `now`, pass your own variable, after you have changed it. Weir does the sum
 * too, so it sees the very move at which your count goes wrong. WEIR_UNSTATED skips that.
 *
 * SPDX-License-Identifier: BSD-3-Clause */
#ifndef WEIR_ANNOTATE_H
#define WEIR_ANNOTATE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEIR_UNSTATED INT64_MIN

/* So that the strictest C++ has nothing to warn of. Neither outlives this header. */
#if defined(__cplusplus) && __cplusplus >= 201103L
#define WEIR_NIL nullptr
#define WEIR_SIGNED(count) static_cast<int64_t>(count)
#else
#define WEIR_NIL NULL
#define WEIR_SIGNED(count) ((int64_t)(count))
#endif

struct ibv_qp;

/* The first edge's `from` is the machine's first state. */
struct weir_annotated_edge {
    const char *from, *on, *to;
};

/* From here to the declarations is version 1 of the hand-over to `weir exec`, which a program need
 * not call itself. Numbers are added, and never changed; a Weir that does not know one ignores it.
 */
enum weir_annotate_call {
    WEIR_ANNOTATE_LEDGER = 0,
    WEIR_ANNOTATE_CREDITS = 1,
    WEIR_ANNOTATE_MACHINE = 2,
    WEIR_ANNOTATE_WAITER = 3,
    WEIR_ANNOTATE_FORGET = 4,
    WEIR_ANNOTATE_ISSUE = 5,
    WEIR_ANNOTATE_TAKE = 6,
    WEIR_ANNOTATE_GIVE = 7,
    WEIR_ANNOTATE_SPEND = 8,
    WEIR_ANNOTATE_REFUND = 9,
    WEIR_ANNOTATE_ARRIVE = 10,
    WEIR_ANNOTATE_RELEASE = 11,
    WEIR_ANNOTATE_GRANT = 12,
    WEIR_ANNOTATE_UNGRANT = 13,
    WEIR_ANNOTATE_RETURN = 14,
    WEIR_ANNOTATE_WITHHOLD = 15,
    WEIR_ANNOTATE_STATE = 16,
    WEIR_ANNOTATE_PARK = 17,
    WEIR_ANNOTATE_WAKE = 18
};

struct weir_annotation {
    void (*mark)(struct weir_annotation *self, int call, int64_t count, int64_t now,
                 const char *word, const void *other);
};

typedef struct weir_annotation *weir_annotate_entry(int call, const char *name,
                                                    const struct ibv_qp *qp, int64_t count,
                                                    const struct weir_annotated_edge *edges);

/* Weak, so that a program still links where the C library keeps dlsym() apart. */
extern void *weir_annotate_dlsym(void *library, const char *name) __asm__("dlsym")
    __attribute__((weak, visibility("default")));

static inline struct weir_annotation *weir_annotate_declare(int call, const char *name,
                                                            const struct ibv_qp *qp, int64_t count,
                                                            const struct weir_annotated_edge *edges)
{
    void *symbol =
        weir_annotate_dlsym ? weir_annotate_dlsym(WEIR_NIL, "weir_annotate_v1") : WEIR_NIL;
    weir_annotate_entry *entry;
    __builtin_memcpy(&entry, &symbol, sizeof entry);
    return symbol ? entry(call, name, qp, count, edges) : WEIR_NIL;
}

static inline void weir_annotate_mark(struct weir_annotation *self, int call, int64_t count,
                                      int64_t now, const char *word, const void *other)
{
    if (__builtin_expect(self != WEIR_NIL, 0))
        self->mark(self, call, count, now, word, other);
}

/* Declarations. Each belongs to `qp`, or with NULL to the process. Names are copied. */

/* Something that this process has `count` of, such as buffers or places in a queue. */
static inline struct weir_annotation *weir_declare_ledger(const char *name, const struct ibv_qp *qp,
                                                          int64_t count)
{
    return weir_annotate_declare(WEIR_ANNOTATE_LEDGER, name, qp, count, WEIR_NIL);
}

/* Credits that circulate over a connection. Both ends declare them, by the same name, each with
 * the number that it may spend at first. */
static inline struct weir_annotation *weir_declare_credits(const char *name,
                                                           const struct ibv_qp *qp, int64_t count)
{
    return weir_annotate_declare(WEIR_ANNOTATE_CREDITS, name, qp, count, WEIR_NIL);
}

static inline struct weir_annotation *weir_declare_machine(const char *name,
                                                           const struct ibv_qp *qp,
                                                           const struct weir_annotated_edge *edges,
                                                           size_t count)
{
    return weir_annotate_declare(WEIR_ANNOTATE_MACHINE, name, qp, WEIR_SIGNED(count), edges);
}

/* Something that can wait, such as a queue of pending sends. */
static inline struct weir_annotation *weir_declare_waiter(const char *name, const struct ibv_qp *qp)
{
    return weir_annotate_declare(WEIR_ANNOTATE_WAITER, name, qp, 0, WEIR_NIL);
}

/* Frees a handle, before or after its QP is destroyed. */
static inline void weir_forget(struct weir_annotation *any)
{
    weir_annotate_mark(any, WEIR_ANNOTATE_FORGET, 0, 0, WEIR_NIL, WEIR_NIL);
}

/* A ledger's moves. `now` is how many are free. */

/* There are `count` more in all, or fewer. For credits too. */
static inline void weir_mark_issue(struct weir_annotation *ledger, int64_t count, int64_t now)
{
    weir_annotate_mark(ledger, WEIR_ANNOTATE_ISSUE, count, now, WEIR_NIL, WEIR_NIL);
}

static inline void weir_mark_take(struct weir_annotation *ledger, int64_t count, int64_t now)
{
    weir_annotate_mark(ledger, WEIR_ANNOTATE_TAKE, count, now, WEIR_NIL, WEIR_NIL);
}

static inline void weir_mark_give(struct weir_annotation *ledger, int64_t count, int64_t now)
{
    weir_annotate_mark(ledger, WEIR_ANNOTATE_GIVE, count, now, WEIR_NIL, WEIR_NIL);
}

/* A credit's round trip: spend, arrive, release, grant, return. Mark a spend or a grant just before
 * the post that carries it. If that post fails, undo the mark or post the same wr_id again. */

/* At the sender. `now` is how many it may spend. */
static inline void weir_mark_spend(struct weir_annotation *credits, int64_t count, int64_t now)
{
    weir_annotate_mark(credits, WEIR_ANNOTATE_SPEND, count, now, WEIR_NIL, WEIR_NIL);
}

static inline void weir_mark_refund(struct weir_annotation *credits, int64_t count, int64_t now)
{
    weir_annotate_mark(credits, WEIR_ANNOTATE_REFUND, count, now, WEIR_NIL, WEIR_NIL);
}

/* `count` came back in a message's header. */
static inline void weir_mark_return(struct weir_annotation *credits, int64_t count, int64_t now)
{
    weir_annotate_mark(credits, WEIR_ANNOTATE_RETURN, count, now, WEIR_NIL, WEIR_NIL);
}

/* At the receiver. A message that cost `count` has come, and they are held while it is in use. */
static inline void weir_mark_arrive(struct weir_annotation *credits, int64_t count)
{
    weir_annotate_mark(credits, WEIR_ANNOTATE_ARRIVE, count, WEIR_UNSTATED, WEIR_NIL, WEIR_NIL);
}

/* Its buffer is ready again, so they are owed. From here on, `now` is how many are owed. */
static inline void weir_mark_release(struct weir_annotation *credits, int64_t count, int64_t now)
{
    weir_annotate_mark(credits, WEIR_ANNOTATE_RELEASE, count, now, WEIR_NIL, WEIR_NIL);
}

/* `count` is what the outgoing header says. */
static inline void weir_mark_grant(struct weir_annotation *credits, int64_t count, int64_t now)
{
    weir_annotate_mark(credits, WEIR_ANNOTATE_GRANT, count, now, WEIR_NIL, WEIR_NIL);
}

static inline void weir_mark_ungrant(struct weir_annotation *credits, int64_t count, int64_t now)
{
    weir_annotate_mark(credits, WEIR_ANNOTATE_UNGRANT, count, now, WEIR_NIL, WEIR_NIL);
}

/* No grant is sent: fewer than `window` are owed or, unless it is NULL, `lacking` is empty. */
static inline void weir_mark_withhold(struct weir_annotation *credits, int64_t window,
                                      const struct weir_annotation *lacking)
{
    weir_annotate_mark(credits, WEIR_ANNOTATE_WITHHOLD, window, 0, WEIR_NIL, lacking);
}

/* For another reason: "send-slots" (the QP's send queue is full), "retry", or a word of yours. */
static inline void weir_mark_withhold_for(struct weir_annotation *credits, int64_t window,
                                          const char *why)
{
    weir_annotate_mark(credits, WEIR_ANNOTATE_WITHHOLD, window, 0, why, WEIR_NIL);
}

/* Machines and waiters. */

static inline void weir_mark_state(struct weir_annotation *machine, const char *on, const char *to)
{
    weir_annotate_mark(machine, WEIR_ANNOTATE_STATE, 0, 0, on, to);
}

/* `count` operations wait because a ledger, or the credits to spend, have run out. */
static inline void weir_mark_park(struct weir_annotation *waiter, int64_t count,
                                  const struct weir_annotation *lacking)
{
    weir_annotate_mark(waiter, WEIR_ANNOTATE_PARK, count, 0, WEIR_NIL, lacking);
}

/* For something else: "message" (from the QP's peer, or with no QP from anyone), "connection",
 * "send-slots", or a word of yours. */
static inline void weir_mark_park_for(struct weir_annotation *waiter, int64_t count,
                                      const char *what)
{
    weir_annotate_mark(waiter, WEIR_ANNOTATE_PARK, count, 0, what, WEIR_NIL);
}

static inline void weir_mark_wake(struct weir_annotation *waiter)
{
    weir_annotate_mark(waiter, WEIR_ANNOTATE_WAKE, 0, 0, WEIR_NIL, WEIR_NIL);
}

#undef WEIR_NIL
#undef WEIR_SIGNED

#ifdef __cplusplus
}
#endif

#endif
