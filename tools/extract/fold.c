/* From a list of every step to something a person can read: `others` for a step to each peer,
 * `repeat` for runs, and one block for neighbouring ranks that do the same. Folding never changes
 * the steps that a rank runs. */
#include "extract/draft.h"

enum {
    LONGEST_BODY = 1024, /* A body is at most half of its loop, so loops nest at most 11 deep. */
    LOOP_LINES = 2,
};

static struct weir_step *steps_of(const GArray *array)
{
    return (struct weir_step *)array->data;
}

static bool same_but_peer(const struct weir_step *a, const struct weir_step *b)
{
    return a->kind == b->kind && a->amount == b->amount && a->tag == b->tag;
}

static bool same_steps(const struct weir_step *a, const struct weir_step *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!same_but_peer(&a[i], &b[i]) || a[i].peer != b[i].peer)
            return false;
    return true;
}

static bool goes_to_others(const struct weir_step *steps, size_t left, int32_t rank, int32_t ranks)
{
    if (ranks < 3 || left < (size_t)ranks - 1)
        return false;
    for (int32_t i = 0; i < ranks - 1; i++)
        if (!same_but_peer(steps, &steps[i]) || steps[i].peer != i + (i >= rank))
            return false;
    return true;
}

static void shorten(GArray *array, int32_t rank, int32_t ranks)
{
    struct weir_step *steps = steps_of(array);
    guint kept = 0;
    for (guint at = 0; at < array->len; kept++) {
        bool others = goes_to_others(&steps[at], array->len - at, rank, ranks);
        steps[kept] = steps[at];
        if (others)
            steps[kept].peer = WEIR_PEER_OTHERS;
        at += others ? ranks - 1 : 1;
    }
    g_array_set_size(array, kept);
}

struct loop {
    size_t body, turns;
};

/* The loop that saves most lines from here; one turn of one step if none saves any. */
static struct loop best_loop(const struct weir_step *steps, size_t left)
{
    struct loop best = {1, 1};
    size_t most_saved = LOOP_LINES;
    for (size_t body = 1; body <= LONGEST_BODY && 2 * body <= left; body++) {
        size_t turns = 1;
        while ((turns + 1) * body <= left && same_steps(steps, steps + turns * body, body))
            turns++;
        if ((turns - 1) * body > most_saved) {
            most_saved = (turns - 1) * body;
            best = (struct loop){body, turns};
        }
    }
    return best;
}

static GArray *fold(const GArray *array)
{
    struct {
        size_t body_end, loop_end;
    } open[WEIR_SCENARIO_MOST_NESTING] = {{array->len}};
    const struct weir_step *steps = steps_of(array), end = {WEIR_STEP_END};
    GArray *folded = g_array_new(FALSE, FALSE, sizeof(struct weir_step));
    for (size_t at = 0, depth = 0; depth > 0 || at < array->len;) {
        if (at == open[depth].body_end) {
            g_array_append_val(folded, end);
            at = open[depth--].loop_end;
            continue;
        }
        struct loop loop = best_loop(steps + at, open[depth].body_end - at);
        struct weir_step repeat = {WEIR_STEP_REPEAT, .amount = loop.turns};
        g_array_append_vals(folded, loop.turns > 1 ? &repeat : &steps[at++], 1);
        if (loop.turns > 1) {
            open[++depth].body_end = at + loop.body;
            open[depth].loop_end = at + loop.body * loop.turns;
        }
    }
    return folded;
}

/* With two ranks, `next` and `prev` are the same; sends then take one, and receives the other. */
static GArray *with_neighbours_named(GArray *array, int32_t rank, int32_t ranks)
{
    GArray *named = g_array_copy(array);
    for (guint i = 0; i < named->len; i++) {
        struct weir_step *step = &steps_of(named)[i];
        const struct weir_step_form *form = &weir_step_forms[step->kind];
        bool next = step->peer == (rank + 1) % ranks,
             prev = step->peer == (rank + ranks - 1) % ranks;
        if (form->peer && (next || prev))
            step->peer = prev && (!next || form->receives) ? WEIR_PEER_PREV : WEIR_PEER_NEXT;
    }
    return named;
}

/* How many ranks from `first` on have its steps, as they stand or with their neighbours named. */
static uint32_t count_alike(const struct weir_draft *draft, uint32_t first, const GArray *steps,
                            bool named)
{
    uint32_t ranks = draft->scenario->ranks, rank = first + 1;
    for (; rank < ranks && draft->scripts[rank].steps->len == steps->len; rank++) {
        GArray *own = draft->scripts[rank].steps;
        g_autoptr(GArray) other =
            named ? with_neighbours_named(own, (int32_t)rank, (int32_t)ranks) : g_array_ref(own);
        if (!same_steps(steps_of(steps), steps_of(other), steps->len))
            break;
    }
    return rank - first;
}

void weir_fold_scripts(struct weir_draft *draft)
{
    uint32_t ranks = draft->scenario->ranks;
    for (uint32_t rank = 0; rank < ranks; rank++)
        shorten(draft->scripts[rank].steps, (int32_t)rank, (int32_t)ranks);
    for (uint32_t rank = 0, count = 0; rank < ranks; rank += count) {
        GArray *steps = draft->scripts[rank].steps;
        g_autoptr(GArray) named = with_neighbours_named(steps, (int32_t)rank, (int32_t)ranks);
        uint32_t literally = count_alike(draft, rank, steps, false);
        count = MAX(literally, count_alike(draft, rank, named, true));
        if (steps->len == 0)
            continue;
        struct weir_block block = {count == ranks, rank, rank + count - 1,
                                   fold(count > literally ? named : steps)};
        g_array_append_val(draft->scenario->blocks, block);
    }
}
