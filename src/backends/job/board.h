/* What job.c needs of a notice board. */
#ifndef WEIR_BACKENDS_JOB_BOARD_H
#define WEIR_BACKENDS_JOB_BOARD_H

#include "backends/job/job.h"
#include "base/error.h"

struct weir_notice_board {
    /* `secret` comes in as this rank's proposal, and goes out as the one that the job uses. */
    enum weir_status (*meet)(const struct weir_job *job, const struct weir_notice *address,
                             struct weir_notice *secret, struct weir_error *error);
    bool (*find)(const struct weir_job *job, uint32_t rank, struct weir_notice *address);
    enum weir_status (*fence_enter)(struct weir_job *job, struct weir_error *error);
    enum weir_status (*fence_test)(struct weir_job *job, struct weir_error *error);
    void (*withdraw)(const struct weir_job *job); /* May be NULL, as may the next. */
    void (*leave)(struct weir_job *job);
};

extern const struct weir_notice_board weir_folder_board;

/* Fills in the job, and sets its board. */
enum weir_status weir_pmix_join(struct weir_job *job, struct weir_error *error);

enum weir_status weir_secret_invent(struct weir_notice *secret, struct weir_error *error);

#endif
