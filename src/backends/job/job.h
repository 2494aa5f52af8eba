/* A job is a set of ranks that were started together. Before they can talk, each must learn who it
 * is, a secret that tells the others from strangers, and where the others listen.
 *
 * All of that goes through a notice board, on which each rank posts short texts under its own name.
 * Ranks on one host use a private folder (folder.c); under mpirun or srun, PMIx is the board
 * (pmix.c). A job of one rank needs neither. */
#ifndef WEIR_BACKENDS_JOB_JOB_H
#define WEIR_BACKENDS_JOB_JOB_H

#include <stdbool.h>
#include <stdint.h>

#include <weir/status.h>

/* Who this process is. Fill in the first two lines yourself, or call weir_job_join(). */
struct weir_job {
    uint32_t rank, ranks;
    const char *folder;
    const char *scenario, *about; /* For the trace. May be NULL. */

    const struct weir_notice_board *board; /* NULL for the folder. */
    void *board_state;
    uint32_t ranks_elsewhere; /* How many are on other hosts. */
    uint64_t grace_ns;        /* How long the news of a peer's death is held back. */
    uint32_t fences, arrived; /* Fences entered; ranks known to have reached the latest. */
};

/* Makes the folder for a new local job, with its random key. Removing it also frees the string. */
enum weir_status weir_job_folder_make(char **folder, struct weir_error *error);
void weir_job_folder_remove(char *folder);

/* $TMPDIR, or the usual place. */
const char *weir_temporary_root(void);
/* Succeeds for a folder that is ours, and closed to everybody else. */
enum weir_status weir_folder_check_private(const char *folder, struct weir_error *error);

/* Whether something started this process as a rank: WEIR_JOB is set, or PMIx's variables are. */
bool weir_job_launched(void);
/* Finds the job that this process is in: from WEIR_JOB, WEIR_RANK and WEIR_RANKS, else from PMIx,
 * else it is alone. Overwrites the struct, so set `scenario` and `about` afterwards. */
enum weir_status weir_job_join(struct weir_job *job, struct weir_error *error);
void weir_job_leave(struct weir_job *job);

/* A barrier that never blocks, so that ranks can make progress while they wait. Enter it, then test
 * it until it stops giving WEIR_AGAIN. It wakes no sleeper, and ending a job whose rank has died is
 * left to whatever started it. */
enum weir_status weir_job_fence_enter(struct weir_job *job, struct weir_error *error);
enum weir_status weir_job_fence_test(struct weir_job *job, struct weir_error *error);

enum {
    WEIR_KEY_BYTES = 32,
    WEIR_NOTICE_BYTES = 64
};

struct weir_notice {
    char text[WEIR_NOTICE_BYTES];
};

struct weir_job_secret {
    uint64_t id; /* Not secret: it marks the job's trace files. */
    char key[WEIR_KEY_BYTES];
};

/* Posts where this rank listens, and learns the secret. */
enum weir_status weir_job_meet(const struct weir_job *job, const struct weir_notice *address,
                               struct weir_job_secret *secret, struct weir_error *error);
/* False if that rank is not listening yet, or has said that it no longer is. Never waits. */
bool weir_job_find(const struct weir_job *job, uint32_t rank, struct weir_notice *address);
/* Takes the address down again, where the board allows it. */
void weir_job_withdraw(const struct weir_job *job);

#endif
