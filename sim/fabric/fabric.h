/* The in-process fabric: every rank of a job in one process, each with a simulated NIC behind
 * Weir's seams, joined by links in virtual time.
 *
 * Ranks take turns. Time stands still during a turn, and what the turn cost is charged before the
 * rank's next one. A rank with nothing to do sleeps until something reaches it, so a run in which
 * nobody can ever move again simply runs out of events. One plan always gives the same run. */
#ifndef WEIR_FABRIC_FABRIC_H
#define WEIR_FABRIC_FABRIC_H

#include <weir/context.h>

#include "fabric/profile.h"
#include "fault/chooser.h"
#include "fault/fault.h"
#include "record/recorder.h"

struct weir_fabric;

/* What a rank wants after its turn. */
struct weir_turn {
    enum {
        WEIR_TURN_AGAIN,   /* Another turn. */
        WEIR_TURN_WAIT,    /* Sleep until progress has something to do, or until `until`. */
        WEIR_TURN_COMPUTE, /* Sleep until `until`, whatever arrives. */
        WEIR_TURN_EXIT,    /* The fabric frees its context, and its peers hear that it left. */
    } wants;
    uint64_t until; /* Or WEIR_NEVER. */
};

struct weir_fabric_plan {
    uint32_t ranks;
    const struct weir_settings *settings; /* Resolved. */
    struct weir_chooser *chooser;
    struct weir_faults *faults; /* May be NULL. */
    struct weir_writer *writer; /* May be NULL. */
    weir_tap *tap;              /* May be NULL. Sees every rank's records. */
    void *tap_user;
    /* Stop when, for this long, ranks have only polled and found nothing, or the devices have only
     * retried in vain. Time that a rank sleeps towards a deadline of its own does not count.
     * 0 means a second. */
    uint64_t stall_ns;
    const struct weir_physics *physics; /* NULL for the settings' profile. */
    /* May be NULL. Lowers what one rank's NIC can do, or gives it other ports. It gets `user`. */
    void (*adjust_caps)(uint32_t rank, struct weir_nic_caps *caps, void *user);

    /* One of these two. A stackless rank does a little on each turn and returns. A rank with a
     * stack is a coroutine: it runs to its end, and gives way inside API calls. */
    struct weir_turn (*turn)(struct weir_context *context, void *user);
    void (*rank_main)(struct weir_context *context, void *user);
    void *user;
};

enum weir_fabric_end {
    WEIR_FABRIC_FINISHED, /* Every rank has exited or been killed. */
    WEIR_FABRIC_STUCK,    /* Some have not, and no event is left. */
    WEIR_FABRIC_STALLED,  /* See stall_ns. */
};

/* Opens every rank's context. What the plan points to must outlive the fabric. */
enum weir_status weir_fabric_new(const struct weir_fabric_plan *plan, struct weir_fabric **fabric,
                                 struct weir_error *error);
/* May be called again after weir_fabric_wake(). */
enum weir_fabric_end weir_fabric_run(struct weir_fabric *fabric);
/* Frees the remaining contexts without recording it, so that the trace ends where the run did. */
void weir_fabric_free(struct weir_fabric *fabric);

uint64_t weir_fabric_now(const struct weir_fabric *fabric);
/* NULL once the rank has exited or been killed. */
struct weir_context *weir_fabric_context(const struct weir_fabric *fabric, uint32_t rank);
/* Ends a rank's WEIR_TURN_WAIT, or a coroutine's sleep, for a reason that the fabric cannot see. */
void weir_fabric_wake(struct weir_fabric *fabric, uint32_t rank);

/* Tells a simulated NIC that this idle buffer is about to get new pages. A real one finds out from
 * the kernel, and for its context this does nothing. */
void weir_fabric_unmapping(struct weir_context *context, const void *buffer);

#endif
