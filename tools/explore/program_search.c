/* Searching a program's schedules, and shrinking one that fails.
 *
 * Run 1 makes every harmless choice, and each later run has the next seed. Runs that go on at once
 * share the machine's ports and files, so a finding counts only if it happens again alone. */
#include <inttypes.h>

#include "console/program.h"
#include "explore/program.h"
#include "explore/search.h"

struct desk {
    pid_t worker; /* 0 if there is none. */
    struct weir_take take;
};

struct hunt {
    const struct weir_studio *studio;
    struct weir_program_search *search;
    struct desk *desks;
    GPtrArray *suspects; /* Of findings that are yet to be tried alone. */
    struct weir_error *error;
};

static void suspect(struct hunt *hunt, const struct weir_take *take)
{
    for (guint i = 0; i < hunt->search->findings->len; i++) {
        struct weir_program_finding *known = hunt->search->findings->pdata[i];
        if (weir_takes_alike(&known->take, take)) {
            known->count++;
            return;
        }
    }
    struct weir_program_finding *finding = g_new0(struct weir_program_finding, 1);
    finding->take = *take;
    finding->count = 1;
    g_ptr_array_add(hunt->suspects, finding);
}

static void collect(struct hunt *hunt, const struct weir_take *take)
{
    if (hunt->error->status != WEIR_OK || *hunt->studio->stop)
        return;
    if (take->error.status != WEIR_OK) {
        *hunt->error = take->error;
    } else if (take->run == 1 && !take->opened) {
        weir_program_blame(hunt->error,
                           "no process opened the device, so there is nothing to explore",
                           take->last_words);
        hunt->error->status = WEIR_ERR_INVALID;
    } else if (take->upset != WEIR_UPSET_NONE) {
        suspect(hunt, take);
    }
}

static bool may_start(const struct hunt *hunt)
{
    const struct weir_program_search *search = hunt->search;
    return search->runs < search->most_runs && !hunt->suspects->len && !*hunt->studio->stop &&
           hunt->error->status == WEIR_OK && (search->keep_going || !search->findings->len);
}

/* Gives whether a worker is at the desk. */
static bool tend(struct hunt *hunt, uint32_t job)
{
    struct desk *desk = &hunt->desks[job];
    if (desk->worker && !weir_take_is_over(hunt->studio, &desk->take, desk->worker))
        return true;
    if (desk->worker)
        collect(hunt, &desk->take);
    desk->worker = 0;
    /* Run 1 goes alone, since it may show that the command is mistyped. */
    if (!may_start(hunt) || (job && hunt->search->runs == 1))
        return false;
    uint64_t run = ++hunt->search->runs;
    memset(&desk->take, 0, offsetof(struct weir_take, decisions));
    desk->take.run = run;
    desk->take.seed = hunt->studio->plan->seed + run - 2;
    desk->take.listed = run == 1;
    desk->take.job = job;
    desk->worker = weir_take_start(hunt->studio, &desk->take);
    if (!desk->worker)
        collect(hunt, &desk->take);
    return desk->worker;
}

static int by_run(gconstpointer a, gconstpointer b)
{
    uint64_t x = (*(struct weir_program_finding *const *)a)->take.run;
    uint64_t y = (*(struct weir_program_finding *const *)b)->take.run;
    return (x > y) - (x < y);
}

static void try_alone(struct hunt *hunt, struct weir_program_finding *finding, bool crowded)
{
    struct weir_program_search *search = hunt->search;
    finding->repeats = weir_take_again(hunt->studio, &finding->take, NULL);
    if (finding->repeats || !crowded || *hunt->studio->stop) {
        g_ptr_array_add(search->findings, finding);
        return;
    }
    if (search->jobs > 1)
        fprintf(stderr,
                "Run %" PRIu64
                " went wrong, but not when alone. Runs may be meeting at a port or a "
                "file, so the search goes on one at a time.\n",
                finding->take.run);
    search->jobs = 1;
    search->runs = MIN(search->runs, finding->take.run - 1);
    g_free(finding);
}

static void try_suspects(struct hunt *hunt)
{
    g_autoptr(GPtrArray) suspects = hunt->suspects;
    hunt->suspects = g_ptr_array_new();
    g_ptr_array_sort(suspects, by_run);
    bool crowded = hunt->search->jobs > 1 && hunt->search->runs > 1;
    for (guint i = 0; i < suspects->len; i++) {
        struct weir_program_finding *finding = suspects->pdata[i];
        /* With --keep-going, one that is like an earlier suspect is only counted. */
        if (hunt->search->keep_going || !hunt->search->findings->len)
            suspect(hunt, &finding->take);
        if (hunt->suspects->len)
            try_alone(hunt, g_ptr_array_steal_index(hunt->suspects, 0), crowded);
        g_free(finding);
    }
}

enum weir_status weir_program_search(const struct weir_studio *studio,
                                     struct weir_program_search *search, struct weir_error *error)
{
    size_t desk_bytes = search->jobs * sizeof(struct desk);
    struct hunt hunt = {studio, search, weir_shared_new(desk_bytes), g_ptr_array_new(), error};
    struct weir_progress progress = {stderr, search->most_runs, g_get_monotonic_time()};
    search->findings = g_ptr_array_new_with_free_func(g_free);
    for (bool busy = true; busy || may_start(&hunt); g_usleep(1000)) {
        busy = false;
        for (uint32_t job = 0; job < search->jobs; job++)
            busy |= tend(&hunt, job);
        if (!busy)
            try_suspects(&hunt);
        weir_progress_show(&progress, search->runs, search->findings->len);
    }
    weir_progress_end(&progress);
    g_ptr_array_unref(hunt.suspects);
    weir_shared_free(hunt.desks, desk_bytes);
    return error->status;
}

static GArray *decisions_without(const struct weir_take *take, uint32_t from, uint32_t count)
{
    GArray *decisions = g_array_new(FALSE, FALSE, sizeof(struct weir_decision));
    for (uint32_t i = 0; i < take->decision_count; i++)
        if (i < from || i >= from + count)
            g_array_append_val(decisions, take->decisions[i]);
    return decisions;
}

/* From the end, since what comes after the trouble began is the likeliest to go. */
static bool cut(const struct weir_studio *studio, struct weir_take *take, uint32_t length)
{
    uint32_t before = take->decision_count;
    for (uint32_t end = before; end > 0 && !*studio->stop;) {
        uint32_t from = end - MIN(end, length);
        g_autoptr(GArray) decisions = decisions_without(take, from, end - from);
        weir_take_again(studio, take, decisions);
        end = MIN(from, take->decision_count);
    }
    return take->decision_count < before;
}

static void hasten(const struct weir_studio *studio, struct weir_take *take, uint32_t index)
{
    while (index < take->decision_count && take->decisions[index].answer >= 10 * WEIR_US &&
           !*studio->stop) {
        g_autoptr(GArray) decisions = decisions_without(take, 0, 0);
        g_array_index(decisions, struct weir_decision, index).answer /= 10;
        if (!weir_take_again(studio, take, decisions))
            return;
    }
}

void weir_take_shrink(const struct weir_studio *studio, struct weir_take *take)
{
    for (uint32_t length = take->decision_count / 2; length > 1;
         length = MIN(length, take->decision_count) / 2)
        cut(studio, take, length);
    while (cut(studio, take, 1) && take->decision_count > 1)
        continue;
    for (uint32_t i = 0; i < take->decision_count; i++)
        hasten(studio, take, i);
}
