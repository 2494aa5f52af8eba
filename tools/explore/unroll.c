/* Removing a send without its receive only makes a program that hangs by itself. So the loops are
 * unrolled, each send is paired with the receive that would take it, and the two go together. What
 * is left is rolled up again, to be read. */
#include "explore/edit.h"

enum {
    MOST_MOVES = 4096,
    LONGEST_BODY = 4
};

/* One step of one rank, with a plain peer. */
struct move {
    struct weir_step step;
    uint32_t rank;
    guint group; /* Moves that go together have the same one. They count from 1. */
};

#define MOVE(moves, i) (&g_array_index(moves, struct move, i))

static void add_moves(GArray *moves, struct weir_step step, uint32_t rank, uint32_t ranks)
{
    struct move move = {step, rank};
    if (step.peer == WEIR_PEER_NEXT || step.peer == WEIR_PEER_PREV)
        move.step.peer = (int32_t)((rank + (step.peer == WEIR_PEER_NEXT ? 1 : ranks - 1)) % ranks);
    if (step.peer != WEIR_PEER_OTHERS)
        g_array_append_val(moves, move);
    for (uint32_t peer = 0; step.peer == WEIR_PEER_OTHERS && peer < ranks; peer++) {
        move.step.peer = (int32_t)peer;
        if (peer != rank)
            g_array_append_val(moves, move);
    }
}

/* A loop's body is unrolled once, and copied at its `end`. False if there are too many moves. */
static bool unroll_block(GArray *moves, const GArray *steps, uint32_t rank, uint32_t ranks)
{
    struct loop {
        guint first;
        uint64_t count;
    } loops[WEIR_SCENARIO_MOST_NESTING] = {{0}}, *next = loops;
    for (guint i = 0; i < steps->len && moves->len <= MOST_MOVES; i++) {
        const struct weir_step *step = &g_array_index(steps, struct weir_step, i);
        if (step->kind == WEIR_STEP_REPEAT) {
            *next++ = (struct loop){moves->len, step->amount};
        } else if (step->kind == WEIR_STEP_END && next > loops) {
            guint first = (--next)->first, body = moves->len - first;
            if (body * next->count > MOST_MOVES)
                return false;
            g_array_set_size(moves, first + body * (guint)next->count);
            for (guint at = first + body; at < moves->len; at++)
                *MOVE(moves, at) = *MOVE(moves, at - body);
        } else {
            add_moves(moves, *step, rank, ranks);
        }
    }
    return moves->len <= MOST_MOVES;
}

static bool takes(const struct move *receive, const struct move *send)
{
    const struct weir_step_form *form = &weir_step_forms[send->step.kind];
    return weir_step_forms[receive->step.kind].receives && form->tag && !form->receives &&
           send->step.peer == (int32_t)receive->rank &&
           (receive->step.peer == WEIR_PEER_ANY || receive->step.peer == (int32_t)send->rank) &&
           (receive->step.tag == WEIR_TAG_ANY || receive->step.tag == send->step.tag);
}

/* Puts into a move's group the first free move that answers it: in each rank, for a barrier. */
static void gather(GArray *moves, guint first)
{
    const struct move *move = MOVE(moves, first), *last = move;
    bool barrier = move->step.kind == WEIR_STEP_BARRIER;
    for (guint i = first + 1; i < moves->len && (barrier || last == move); i++) {
        struct move *other = MOVE(moves, i);
        bool answers = barrier ? other->step.kind == WEIR_STEP_BARRIER && other->rank != last->rank
                               : takes(move, other) || takes(other, move);
        if (answers && !other->group) {
            other->group = move->group;
            last = other;
        }
    }
}

/* All the moves, by rank; or NULL. */
static GArray *unroll(const struct weir_scenario *scenario, guint *groups)
{
    g_autoptr(GArray) moves = g_array_new(FALSE, FALSE, sizeof(struct move));
    for (uint32_t rank = 0; rank < scenario->ranks; rank++)
        for (guint i = 0; i < scenario->blocks->len; i++) {
            const struct weir_block *block = &g_array_index(scenario->blocks, struct weir_block, i);
            if (weir_block_includes(block, rank) &&
                !unroll_block(moves, block->steps, rank, scenario->ranks))
                return NULL;
        }
    *groups = 0;
    for (guint i = 0; i < moves->len; i++)
        if (!MOVE(moves, i)->group) {
            MOVE(moves, i)->group = ++*groups;
            gather(moves, i);
        }
    return g_steal_pointer(&moves);
}

static bool same(const struct move *a, const struct move *b)
{
    return a->rank == b->rank && a->step.kind == b->step.kind && a->step.peer == b->step.peer &&
           a->step.amount == b->step.amount && a->step.tag == b->step.tag;
}

/* Writes the move at `first`, or the loop that begins there. Gives how many moves that covers. */
static guint roll_one(const GArray *moves, guint first, GArray *steps)
{
    for (guint body = 1; body <= LONGEST_BODY; body++) {
        guint end = first + body;
        while (end < moves->len && same(MOVE(moves, end), MOVE(moves, end - body)))
            end++;
        guint count = (end - first) / body;
        if (count * body <= body + 2) /* A loop would be no shorter. */
            continue;
        g_array_append_vals(steps, &(struct weir_step){WEIR_STEP_REPEAT, .amount = count}, 1);
        for (guint i = first; i < first + body; i++)
            g_array_append_val(steps, MOVE(moves, i)->step);
        g_array_append_vals(steps, &(struct weir_step){WEIR_STEP_END}, 1);
        return count * body;
    }
    g_array_append_val(steps, MOVE(moves, first)->step);
    return 1;
}

static void roll(const GArray *moves, struct weir_scenario *scenario)
{
    g_array_set_size(scenario->blocks, 0);
    for (guint at = 0; at < moves->len;) {
        uint32_t rank = MOVE(moves, at)->rank;
        struct weir_block block = {false, rank, rank,
                                   g_array_new(FALSE, FALSE, sizeof(struct weir_step))};
        while (at < moves->len && MOVE(moves, at)->rank == rank)
            at += roll_one(moves, at, block.steps);
        g_array_append_val(scenario->blocks, block);
    }
}

/* The ranks above the one that goes move down. */
bool weir_edit_ranks(struct weir_scenario *scenario, guint number)
{
    guint groups = 0;
    g_autoptr(GArray) moves = unroll(scenario, &groups);
    if (!moves || number >= scenario->ranks || scenario->ranks == 1)
        return false;
    uint32_t gone = --scenario->ranks - number;
    for (guint i = moves->len; i-- > 0;) {
        struct move *move = MOVE(moves, i);
        bool has_peer = weir_step_forms[move->step.kind].peer;
        if (move->rank == gone || (has_peer && move->step.peer == (int32_t)gone)) {
            g_array_remove_index(moves, i);
            continue;
        }
        move->rank -= move->rank > gone;
        move->step.peer -= move->step.peer > (int32_t)gone;
    }
    roll(moves, scenario);
    return true;
}

static bool remove_groups(struct weir_scenario *scenario, guint number, bool singly)
{
    guint groups = 0, first = number, count = 1;
    g_autoptr(GArray) moves = unroll(scenario, &groups);
    if (!moves || !(singly ? number < groups : weir_stretch(groups, number, &first, &count)))
        return false;
    for (guint i = moves->len; i-- > 0;)
        if (MOVE(moves, i)->group > first && MOVE(moves, i)->group <= first + count)
            g_array_remove_index(moves, i);
    roll(moves, scenario);
    return true;
}

bool weir_edit_steps(struct weir_scenario *scenario, guint number)
{
    return remove_groups(scenario, number, false);
}

bool weir_edit_one_step(struct weir_scenario *scenario, guint number)
{
    return remove_groups(scenario, number, true);
}
