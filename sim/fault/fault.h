/* Faults: things that the world may do, and that the transport must survive or report.
 *
 *     drop rate=0.01          kill,rank=1,at=5ms          link-down:at=1ms,for=200us
 *
 * Each kind has its opportunities: a packet, a post, a registration. One trigger says at which of
 * them it fires. `rate=P` lets the chooser decide; `nth=N` is the Nth, counted over all the ranks
 * concerned; `at=TIME` is each one from then on or, for a kind that strikes once, that moment. With
 * no trigger it is `at=0`. `rank=` and `until=` limit any of them, and `at=` can say when a rate or
 * a count begins. */
#ifndef WEIR_FAULT_FAULT_H
#define WEIR_FAULT_FAULT_H

#include "fault/chooser.h"
#include "seam/world.h"

enum weir_fault_kind {
    WEIR_FAULT_DROP,
    WEIR_FAULT_DELAY,
    WEIR_FAULT_OOB_LOSS,
    WEIR_FAULT_OOB_REPEAT,
    WEIR_FAULT_POST_ERROR,
    WEIR_FAULT_NO_BUFFER,
    WEIR_FAULT_REGISTRATION_ERROR,
    WEIR_FAULT_RELAXED_ORDERING,
    WEIR_FAULT_QP_ERROR,
    WEIR_FAULT_LINK_DOWN,
    WEIR_FAULT_KILL,
    WEIR_FAULT_SLOW,
    WEIR_FAULT_CONNECT_ERROR,
    WEIR_FAULT_RTS_ERROR,
    WEIR_FAULT_STRAY_PORT,
    WEIR_FAULT_KINDS,
    /* Not one of a scenario's kinds. It is spelled as the verb that it fails: `ibv_reg_mr nth=3`.
     */
    WEIR_FAULT_CALL = WEIR_FAULT_KINDS,
};

struct weir_fault_row {
    const char *name;
    const char *help;
    /* Why only the simulated NIC can inject it, or NULL if every NIC can. */
    const char *sim_only;
    bool once;  /* `at=` is one moment for each rank, rather than the start of a period. */
    bool fatal; /* One firing may rightly fail a connection. */
    const char *time_key; /* "by", "for" or NULL. */
    uint64_t time_ns;     /* Its default. */
};
extern const struct weir_fault_row weir_fault_rows[WEIR_FAULT_KINDS + 1];

/* A list of faults, and how often each has fired. */
struct weir_faults;

/* NULL if out of memory. */
struct weir_faults *weir_faults_new(void);
/* NULL is fine, here and wherever a list is const. */
void weir_faults_free(struct weir_faults *faults);
/* A copy in shared memory, so that a parent sees what fires in its children. NULL if out of memory.
 */
struct weir_faults *weir_faults_share(const struct weir_faults *faults);
/* Takes the copy's counts, and unmaps it. */
void weir_faults_take_back(struct weir_faults *faults, struct weir_faults *shared);
/* On an error, `offset`, which may be NULL, receives where in the text the bad word starts. */
enum weir_status weir_faults_add(struct weir_faults *faults, const char *text, size_t *offset,
                                 struct weir_error *error);
/* Refuses a fault that this NIC cannot inject, or whose rank is not in the job. */
enum weir_status weir_faults_check(const struct weir_faults *faults, enum weir_nic_kind nic,
                                   uint32_t ranks, struct weir_error *error);
/* Forgets what has fired, for another run. A new fabric does this itself. */
void weir_faults_reset(struct weir_faults *faults);

size_t weir_faults_count(const struct weir_faults *faults);
enum weir_fault_kind weir_faults_kind(const struct weir_faults *faults, size_t index);
/* As a scenario would spell it: "drop rate=0.01". */
const char *weir_faults_text(const struct weir_faults *faults, size_t index);
/* 0 for a fault that never fired. */
uint64_t weir_faults_fired(const struct weir_faults *faults, size_t index);

/* Puts the faults around a real back end's seams, in the process of that one rank: `kill` is
 * SIGKILL, and `slow` sleeps. Times count from this call. `*world` is changed in place, and its
 * `release` then frees the wrappers too. Does nothing if `faults` is NULL or empty. The faults and
 * the chooser must outlive the world; give each rank's chooser its own seed. */
void weir_faults_wrap(struct weir_faults *faults, struct weir_chooser *chooser,
                      struct weir_world *world);

#endif
