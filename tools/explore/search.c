/* Runs are numbered, and a run is a function of its number. Workers take the next number from a
 * shared board. A finding lowers the last number to be taken, and runs below it still finish, so
 * the finding that is reported is the lowest whichever worker came upon one first. For the same
 * reason the board keeps, for each edge and fault, the lowest run that reached it.
 *
 * A worker ends when it has a finding, as it does when it crashes. Its parent takes the result from
 * its desk and starts another, so nothing here needs a lock. */
#include "explore/search.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "explore/vary.h"

enum {
    BITS = 64,
    FAULTS = WEIR_MACHINE_COUNT, /* The row of `first` that follows the machines'. */
    LOOK_US = 2000,
};

struct desk {
    const struct weir_search_plan *plan;
    struct board *board;
    pid_t worker; /* 0 if there is none. */
    uint64_t run;
    struct weir_result result;
    struct weir_error error;
};

struct board {
    _Atomic uint64_t taken, last;
    _Atomic uint64_t first[FAULTS + 1][BITS];
    struct desk desks[WEIR_MOST_JOBS];
};

static void lower(_Atomic uint64_t *value, uint64_t to)
{
    for (uint64_t seen = *value; to < seen && !atomic_compare_exchange_weak(value, &seen, to);)
        continue;
}

static uint64_t *row_of(struct weir_reach *reach, size_t row)
{
    return row == FAULTS ? &reach->faults : &reach->edges[row];
}

/* False if the parent should look at the desk. */
static bool do_run(const struct weir_bench *bench, struct desk *desk)
{
    struct weir_scenario *scenario = weir_vary(desk->plan->scenario, desk->run);
    struct weir_result *result = &desk->result;
    enum weir_status status = weir_attempt(bench, scenario, WEIR_GLANCE, result, &desk->error);
    if (status == WEIR_OK && (result->symptom || desk->run % WEIR_EXAMINE_EVERY == 1))
        status = weir_attempt(bench, scenario, WEIR_EXAMINE, result, &desk->error);
    weir_scenario_free(scenario);
    for (size_t row = 0; row <= FAULTS; row++)
        for (uint64_t bits = *row_of(&result->reach, row); bits; bits &= bits - 1)
            lower(&desk->board->first[row][__builtin_ctzll(bits)], desk->run);
    return status == WEIR_OK && result->symptom == WEIR_SYMPTOM_NONE;
}

static void work(struct weir_bench *bench, void *user)
{
    struct desk *desk = user;
    struct board *board = desk->board;
    for (uint64_t taken = board->taken; taken < board->last; taken = board->taken) {
        if (!atomic_compare_exchange_weak(&board->taken, &taken, taken + 1))
            continue;
        desk->run = taken + 1;
        if (!do_run(bench, desk))
            return;
    }
}

static void note_sighting(GArray *sightings, const struct desk *desk)
{
    struct weir_sighting new = {desk->run, 1, desk->result};
    for (guint i = 0; i < sightings->len; i++) {
        struct weir_sighting *old = &g_array_index(sightings, struct weir_sighting, i);
        if (weir_results_alike(&old->result, &new.result)) {
            new.count = ++old->count;
            *old = new.run < old->run ? new : *old;
            return;
        }
    }
    g_array_append_val(sightings, new);
}

/* Sees to a worker that has ended, and starts one if there are runs left. Gives whether one is at
 * work. `failure` keeps the first reason why a run could not start. */
static bool tend(const struct weir_bench *bench, struct desk *desk, GArray *sightings,
                 struct weir_error *failure)
{
    struct board *board = desk->board;
    int status = 0;
    if (desk->worker && waitpid(desk->worker, &status, WNOHANG) == 0)
        return true;
    if (desk->worker)
        weir_child_died(bench, desk->worker, status, &desk->result);
    if (desk->result.symptom != WEIR_SYMPTOM_NONE)
        note_sighting(sightings, desk);
    if (desk->result.symptom != WEIR_SYMPTOM_NONE && !desk->plan->keep_going)
        lower(&board->last, desk->run);
    if (desk->error.status != WEIR_OK && failure->status == WEIR_OK)
        *failure = desk->error;
    *desk = (struct desk){desk->plan, board};
    if (failure->status != WEIR_OK || (desk->plan->stop && *desk->plan->stop))
        lower(&board->last, board->taken);
    pid_t worker = board->taken < board->last ? weir_child_start(bench, work, desk) : 0;
    if (worker < 0)
        weir_error_set(failure, WEIR_ERR_SYSTEM, "cannot start a worker: %s", strerror(errno));
    desk->worker = MAX(worker, 0);
    return worker > 0;
}

/* A terminal has one line rewritten; a log gets a line now and then. */
void weir_progress_show(struct weir_progress *progress, uint64_t runs, guint findings)
{
    int64_t elapsed_us = g_get_monotonic_time() - progress->began_us;
    bool terminal = progress->out && isatty(fileno(progress->out));
    int64_t pause_us = terminal ? G_USEC_PER_SEC / 5 : CLAMP(progress->shown_us, 1000000, 30000000);
    if (!progress->out || elapsed_us < progress->shown_us + pause_us)
        return;
    progress->shown_us = elapsed_us;
    fprintf(progress->out, "%" PRIu64 " of %" PRIu64 " runs, %.0f a second, %u found%s", runs,
            progress->most_runs, (double)runs * G_USEC_PER_SEC / (double)elapsed_us, findings,
            terminal ? "\033[K\r" : "\n");
}

void weir_progress_end(const struct weir_progress *progress)
{
    if (progress->shown_us && isatty(fileno(progress->out)))
        fputs("\033[K", progress->out);
}

void weir_search_print_sum(uint64_t runs, uint64_t seed, guint findings)
{
    printf("%" PRIu64 " run%s from seed %" PRIu64 ", %u finding%s.\n", runs, runs == 1 ? "" : "s",
           seed, findings, findings == 1 ? "" : "s");
}

static void supervise(const struct weir_bench *bench, const struct weir_search_plan *plan,
                      struct board *board, GArray *sightings, struct weir_error *failure)
{
    struct weir_progress progress = {plan->progress, plan->runs, g_get_monotonic_time()};
    for (bool busy = true; busy; g_usleep(LOOK_US)) {
        busy = false;
        if (plan->stop && *plan->stop)
            lower(&board->last, board->taken);
        for (uint32_t job = 0; job < plan->jobs; job++)
            busy |= tend(bench, &board->desks[job], sightings, failure);
        weir_progress_show(&progress, board->taken, sightings->len);
    }
    weir_progress_end(&progress);
}

static int by_run(const void *left, const void *right)
{
    const struct weir_sighting *a = left, *b = right;
    return (a->run > b->run) - (a->run < b->run);
}

/* Forgets what the runs after the last one saw. */
static void sum_up(const struct weir_search_plan *plan, struct board *board,
                   struct weir_search *search)
{
    search->runs = MIN(board->last, board->taken);
    for (size_t row = 0; row <= FAULTS; row++)
        for (size_t bit = 0; bit < BITS; bit++)
            if (board->first[row][bit] <= search->runs)
                *row_of(&search->reach, row) |= UINT64_C(1) << bit;
    g_array_sort(search->sightings, by_run);
    if (!plan->keep_going && search->sightings->len > 0) {
        g_array_set_size(search->sightings, 1);
        g_array_index(search->sightings, struct weir_sighting, 0).count = 1;
    }
}

enum weir_status weir_search_run(const struct weir_bench *bench,
                                 const struct weir_search_plan *plan, struct weir_search *search,
                                 struct weir_error *error)
{
    struct board *board = weir_shared_new(sizeof *board);
    board->last = plan->runs;
    for (size_t row = 0; row <= FAULTS; row++)
        for (size_t bit = 0; bit < BITS; bit++)
            board->first[row][bit] = UINT64_MAX;
    for (uint32_t job = 0; job < plan->jobs; job++)
        board->desks[job] = (struct desk){plan, board};
    *search =
        (struct weir_search){.sightings = g_array_new(FALSE, FALSE, sizeof(struct weir_sighting))};
    *error = (struct weir_error){WEIR_OK};
    supervise(bench, plan, board, search->sightings, error);
    sum_up(plan, board, search);
    weir_shared_free(board, sizeof *board);
    return error->status;
}
