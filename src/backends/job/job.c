/* Finding the job, and passing each question to its board. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "backends/job/board.h"
#include "base/settings.h"
#include "base/units.h"

enum {
    ID_DIGITS = 16 /* A secret's text is the id and then the key, in hexadecimal. */
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool weir_job_launched(void)
{
    return variable("WEIR_JOB") || variable("PMIX_NAMESPACE");
}

static enum weir_status read_number(const char *name, uint32_t least, uint32_t most,
                                    uint32_t *number, struct weir_error *error)
{
    const char *text = variable(name);
    uint64_t value = 0;
    if (!text)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "WEIR_JOB is set, so %s must be too", name);
    if (weir_count_parse(text, &value, NULL) != WEIR_OK || value < least || value > most)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "%s is '%s', and must be from %u to %u", name,
                         text, least, most);
    *number = (uint32_t)value;
    return WEIR_OK;
}

enum weir_status weir_job_join(struct weir_job *job, struct weir_error *error)
{
    *job = (struct weir_job){.ranks = 1, .folder = variable("WEIR_JOB")};
    if (!job->folder)
        return weir_job_launched() ? weir_pmix_join(job, error) : WEIR_OK;
    enum weir_status status = read_number("WEIR_RANKS", 1, WEIR_MAX_RANKS, &job->ranks, error);
    if (status == WEIR_OK)
        status = read_number("WEIR_RANK", 0, job->ranks - 1, &job->rank, error);
    if (status == WEIR_OK && (status = weir_folder_check_private(job->folder, error)) != WEIR_OK)
        weir_error_prefix(error, "WEIR_JOB: ");
    return status;
}

/* NULL for a process that is alone. */
static const struct weir_notice_board *board_of(const struct weir_job *job)
{
    return job->folder ? &weir_folder_board : job->board;
}

void weir_job_leave(struct weir_job *job)
{
    if (job->board && job->board->leave)
        job->board->leave(job);
    job->board = NULL;
}

enum weir_status weir_job_fence_enter(struct weir_job *job, struct weir_error *error)
{
    job->fences++;
    job->arrived = 0;
    return board_of(job) ? board_of(job)->fence_enter(job, error) : WEIR_OK;
}

enum weir_status weir_job_fence_test(struct weir_job *job, struct weir_error *error)
{
    return board_of(job) ? board_of(job)->fence_test(job, error) : WEIR_OK;
}

enum weir_status weir_secret_invent(struct weir_notice *secret, struct weir_error *error)
{
    uint64_t words[3];
    if (getrandom(words, sizeof words, 0) != sizeof words)
        return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "no random key for the job: %s", strerror(errno));
    snprintf(secret->text, sizeof secret->text, "%016" PRIx64 "%016" PRIx64 "%016" PRIx64, words[0],
             words[1], words[2]);
    return WEIR_OK;
}

enum weir_status weir_job_meet(const struct weir_job *job, const struct weir_notice *address,
                               struct weir_job_secret *secret, struct weir_error *error)
{
    if (job->rank >= job->ranks || (job->ranks > 1 && !board_of(job)))
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "rank %u of %u has no job to meet in", job->rank,
                         job->ranks);
    struct weir_notice agreed;
    enum weir_status status = weir_secret_invent(&agreed, error);
    if (status == WEIR_OK && board_of(job))
        status = board_of(job)->meet(job, address, &agreed, error);
    if (status != WEIR_OK)
        return status;
    if (strspn(agreed.text, "0123456789abcdef") != ID_DIGITS + WEIR_KEY_BYTES)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "the job's key is damaged; start a new job");
    memcpy(secret->key, agreed.text + ID_DIGITS, WEIR_KEY_BYTES);
    agreed.text[ID_DIGITS] = '\0';
    secret->id = strtoull(agreed.text, NULL, 16);
    return WEIR_OK;
}

bool weir_job_find(const struct weir_job *job, uint32_t rank, struct weir_notice *address)
{
    return board_of(job) && board_of(job)->find(job, rank, address);
}

void weir_job_withdraw(const struct weir_job *job)
{
    if (board_of(job) && board_of(job)->withdraw)
        board_of(job)->withdraw(job);
}
