/* Which series are worth a chart. A job has dozens of accounts for each rank, and a picture has
 * room for a few. */
#include "render/interest.h"

/* One rank chooses all the credits that it is an end of; several choose those among them. */
static bool is_chosen(const struct weir_series *series, const bool *ranks, size_t chosen)
{
    const struct weir_subject *account = &series->account;
    if (!ranks || account->peer < 0 || !series->circulates)
        return !ranks || ranks[account->rank];
    return ranks[account->rank] + ranks[account->peer] >= (chosen > 1 ? 2 : 1);
}

enum interest {
    UNUSED,
    BUSY_POOL,
    BUSY,
    STALLED,
    LEAKING
};

/* Allowances only pay for credit messages, so they matter as little as a pool until they fail. */
static enum interest interest_of(const struct weir_series *series)
{
    struct weir_sample last = weir_series_sample(series, 0);
    if (last.in[WEIR_POCKET_MISSING] || last.stalled)
        return last.in[WEIR_POCKET_MISSING] ? LEAKING : STALLED;
    if (!series->spent)
        return UNUSED;
    return series->circulates && series->account.which != WEIR_LEDGER_ALLOWANCE ? BUSY : BUSY_POOL;
}

/* A program's own come first, and then Weir's, which are listed from the wire upward. */
static int place_of_pool(const struct weir_series *series)
{
    return series->account.which >= WEIR_FIRST_DECLARED ? -1 : series->account.which;
}

static int most_telling_first(gconstpointer left, gconstpointer right)
{
    const struct weir_series *a = *(void *const *)left, *b = *(void *const *)right;
    int order = (int)interest_of(b) - (int)interest_of(a);
    if (!order && interest_of(a) == BUSY_POOL)
        order = place_of_pool(a) - place_of_pool(b);
    return order ? order : (b->spent > a->spent) - (b->spent < a->spent);
}

static bool is_named(const struct weir_series *series, const char *ledger)
{
    return g_ascii_strcasecmp(weir_series_ledger(series), ledger) == 0;
}

static GPtrArray *list_candidates(const struct weir_chart_plan *plan, const GPtrArray *all)
{
    GPtrArray *candidates = g_ptr_array_new();
    size_t chosen = 0;
    for (uint32_t rank = 0; plan->filter->ranks && rank < weir_trace_info(plan->trace)->ranks;
         rank++)
        chosen += plan->filter->ranks[rank];
    for (guint i = 0; i < all->len; i++) {
        struct weir_series *series = all->pdata[i];
        if ((series->issued || series->spent) && is_chosen(series, plan->filter->ranks, chosen) &&
            (!plan->ledger || is_named(series, plan->ledger)))
            g_ptr_array_add(candidates, series);
    }
    g_ptr_array_sort(candidates, most_telling_first);
    return candidates;
}

/* Pools are drawn when they are stuck, or asked for, or when no credits went round. */
size_t weir_series_choose(const struct weir_chart_plan *plan, const GPtrArray *all,
                          const struct weir_series **chosen, size_t room, size_t *left_out)
{
    g_autoptr(GPtrArray) candidates = list_candidates(plan, all);
    enum interest least = UNUSED;
    size_t count = 0;
    *left_out = 0;
    for (guint i = 0; i < candidates->len; i++) {
        enum interest interest = interest_of(candidates->pdata[i]);
        if (!plan->ledger)
            least = MAX(least, MIN(interest, BUSY));
        if (interest >= least && count < room)
            chosen[count++] = candidates->pdata[i];
        else
            *left_out += interest > UNUSED || least == UNUSED;
    }
    return count;
}
