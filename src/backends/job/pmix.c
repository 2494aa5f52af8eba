/* The notice board of a job that mpirun or srun started.
 *
 * Asking PMIx for a notice that has not been posted blocks, and progress must not. So every rank
 * posts and then waits, once, in a fence that hands all the notices round; later look-ups read only
 * that local copy. */
#include "backends/job/board.h"

#ifdef WEIR_HAVE_PMIX

#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

#include <pmix.h>

#include "base/settings.h"

struct session {
    pmix_proc_t self;
    uint32_t meetings; /* Part of each key, since a notice once handed round cannot be changed. */
    /* PMIx ends a fence on its own thread, perhaps after we have left. The last user frees. */
    atomic_int users;
    atomic_bool fencing;
    pmix_status_t fence_result;
};

struct key {
    pmix_key_t text;
};

static enum weir_status outcome(pmix_status_t result, const char *what, struct weir_error *error)
{
    if (result == PMIX_SUCCESS || result == PMIX_OPERATION_SUCCEEDED)
        return WEIR_OK;
    return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "PMIx could not %s: %s", what,
                     PMIx_Error_string(result));
}

static void let_go(struct session *session)
{
    if (atomic_fetch_sub(&session->users, 1) == 1)
        free(session);
}

static pmix_proc_t process(const struct session *session, pmix_rank_t rank)
{
    pmix_proc_t process = session->self;
    process.rank = rank;
    return process;
}

static pmix_info_t flag(const char *name)
{
    pmix_info_t info = {.value = {.type = PMIX_BOOL, .data.flag = true}};
    snprintf(info.key, sizeof info.key, "%s", name);
    return info;
}

static struct key key_of(const struct session *session, const char *topic)
{
    struct key key;
    snprintf(key.text, sizeof key.text, "weir.%s.%u", topic, session->meetings);
    return key;
}

static pmix_status_t post(const struct session *session, const char *topic,
                          struct weir_notice notice)
{
    struct key key = key_of(session, topic);
    pmix_value_t value = {.type = PMIX_STRING, .data.string = notice.text};
    return PMIx_Put(PMIX_GLOBAL, key.text, &value);
}

static bool read_notice(const struct session *session, uint32_t rank, const char *topic,
                        struct weir_notice *notice)
{
    struct key key = key_of(session, topic);
    pmix_proc_t owner = process(session, rank);
    pmix_info_t local_only = flag(PMIX_OPTIONAL);
    pmix_value_t *value = NULL;
    if (PMIx_Get(&owner, key.text, &local_only, 1, &value) != PMIX_SUCCESS)
        return false;
    bool is_text = value->type == PMIX_STRING;
    if (is_text)
        snprintf(notice->text, sizeof notice->text, "%s", value->data.string);
    PMIX_VALUE_RELEASE(value);
    return is_text;
}

/* 0 if the launcher does not say. */
static uint32_t read_count(const struct session *session, const char *name)
{
    pmix_proc_t job = process(session, PMIX_RANK_WILDCARD);
    pmix_value_t *value = NULL;
    if (PMIx_Get(&job, name, NULL, 0, &value) != PMIX_SUCCESS)
        return 0;
    uint32_t count = value->type == PMIX_UINT32 ? value->data.uint32 : 0;
    PMIX_VALUE_RELEASE(value);
    return count;
}

static enum weir_status meet(const struct weir_job *job, const struct weir_notice *address,
                             struct weir_notice *secret, struct weir_error *error)
{
    struct session *session = job->board_state;
    session->meetings++;
    pmix_info_t collect = flag(PMIX_COLLECT_DATA);
    pmix_status_t result = post(session, "address", *address);
    if (result == PMIX_SUCCESS && job->rank == 0)
        result = post(session, "secret", *secret);
    if (result == PMIX_SUCCESS)
        result = PMIx_Commit();
    if (result == PMIX_SUCCESS)
        result = PMIx_Fence(NULL, 0, &collect, 1);
    if (result == PMIX_SUCCESS && !read_notice(session, 0, "secret", secret))
        result = PMIX_ERR_NOT_FOUND;
    return outcome(result, "exchange the ranks' addresses", error);
}

static bool find(const struct weir_job *job, uint32_t rank, struct weir_notice *address)
{
    return read_notice(job->board_state, rank, "address", address);
}

static void end_fence(pmix_status_t result, void *user)
{
    struct session *session = user;
    session->fence_result = result;
    atomic_store(&session->fencing, false); /* Publishes the result. */
    let_go(session);
}

static enum weir_status fence_enter(struct weir_job *job, struct weir_error *error)
{
    struct session *session = job->board_state;
    atomic_fetch_add(&session->users, 1);
    atomic_store(&session->fencing, true);
    pmix_status_t result = PMIx_Fence_nb(NULL, 0, NULL, 0, end_fence, session);
    if (result != PMIX_SUCCESS) /* It is over already, and PMIx will not call. */
        end_fence(result, session);
    return outcome(result, "start a fence", error);
}

static enum weir_status fence_test(struct weir_job *job, struct weir_error *error)
{
    struct session *session = job->board_state;
    if (atomic_load(&session->fencing))
        return WEIR_AGAIN;
    return outcome(session->fence_result, "finish a fence", error);
}

static void leave(struct weir_job *job)
{
    PMIx_Finalize(NULL, 0);
    let_go(job->board_state);
}

static const struct weir_notice_board board = {meet, find, fence_enter, fence_test, NULL, leave};

enum weir_status weir_pmix_join(struct weir_job *job, struct weir_error *error)
{
    struct session *session = calloc(1, sizeof *session);
    if (!session)
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
    pmix_status_t result = PMIx_Init(&session->self, NULL, 0);
    if (result != PMIX_SUCCESS) {
        free(session);
        return outcome(result, "reach the launcher that set PMIX_NAMESPACE", error);
    }
    atomic_init(&session->users, 1);
    job->board = &board;
    job->board_state = session;
    job->rank = session->self.rank;
    job->ranks = read_count(session, PMIX_JOB_SIZE);
    job->ranks_elsewhere = job->ranks - WEIR_MIN(read_count(session, PMIX_LOCAL_SIZE), job->ranks);
    if (job->rank < job->ranks && job->ranks <= WEIR_MAX_RANKS)
        return WEIR_OK;
    weir_job_leave(job);
    return WEIR_FAIL(error, WEIR_ERR_UNSUPPORTED, "PMIx makes this rank %u of %u", job->rank,
                     job->ranks);
}

#else

enum weir_status weir_pmix_join(WEIR_UNUSED struct weir_job *job, struct weir_error *error)
{
    return WEIR_FAIL(error, WEIR_ERR_UNSUPPORTED,
                     "mpirun or srun started this process, but Weir was built without PMIx");
}

#endif
