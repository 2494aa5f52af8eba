/* Checks a scenario as a whole. A loop is never unrolled: what a stretch of steps needs is summed
 * up in a few numbers, so a scenario that asks for too much is refused at once. */
#include <inttypes.h>

#include "scenario/scenario.h"

enum {
    BOOKKEEPING_BYTES = 128 /* What an outstanding operation costs beyond its buffer. */
};

/* The needs of a stretch of steps on one rank. Doubles, since nested loops overflow any integer. */
struct demand {
    double steps;
    bool waits;
    double head, tail; /* Bytes that are outstanding before its first `wait`, and after its last. */
    double peak;       /* The most outstanding between two of them. */
    double passing;    /* The most that a step needs without leaving it outstanding. */
};

static struct demand followed_by(struct demand a, struct demand b)
{
    return (struct demand){
        .steps = a.steps + b.steps,
        .waits = a.waits || b.waits,
        .head = a.waits ? a.head : a.head + b.head,
        .tail = b.waits ? b.tail : a.tail + b.tail,
        .peak = MAX(MAX(a.peak, b.peak), a.tail + b.head),
        .passing = MAX(a.passing, b.passing),
    };
}

static struct demand repeated(struct demand body, uint64_t count)
{
    if (count < 2)
        return count ? body : (struct demand){0};
    struct demand all = followed_by(body, body);
    all.steps = body.steps * (double)count;
    if (!body.waits)
        all.head = all.tail = all.peak = body.peak * (double)count;
    return all;
}

static struct demand demand_of(const struct weir_step *step, uint32_t ranks)
{
    double peers = step->peer == WEIR_PEER_OTHERS ? ranks - 1 : 1;
    double bytes = (double)step->amount + BOOKKEEPING_BYTES;
    struct demand demand = {1, step->kind == WEIR_STEP_WAIT};
    if (step->kind == WEIR_STEP_ISEND || step->kind == WEIR_STEP_IRECV)
        demand.head = demand.tail = demand.peak = bytes * peers;
    else if (step->kind == WEIR_STEP_PUT || step->kind == WEIR_STEP_GET)
        demand.passing = 2 * bytes * peers; /* Here and in the window. These pace themselves. */
    else if (step->kind == WEIR_STEP_SEND || step->kind == WEIR_STEP_RECV)
        demand.passing = bytes;
    return demand;
}

static double bytes_of(struct demand demand)
{
    return demand.peak + demand.passing;
}

static bool check_memory(const struct weir_scenario *scenario, struct weir_place place,
                         double bytes, struct weir_error *error)
{
    return bytes <= (double)WEIR_SCENARIO_MOST_MEMORY ||
           weir_scenario_refuse(scenario, place, error,
                                "the ranks would need %.1f GiB of buffers at once, and the limit "
                                "is %s; use smaller sizes, or 'wait' more often",
                                bytes / (double)WEIR_GIB,
                                weir_size_text(WEIR_SCENARIO_MOST_MEMORY).text);
}

static bool check_peer(const struct weir_scenario *scenario, const struct weir_block *block,
                       const struct weir_step *step, struct weir_error *error)
{
    struct weir_place place = {step->place.line, step->peer_column};
    if (step->peer >= (int32_t)scenario->ranks)
        return weir_scenario_refuse(scenario, place, error, "there is no rank %d; the last is %u",
                                    step->peer, scenario->ranks - 1);
    bool to_itself = step->peer >= 0 ? weir_block_includes(block, (uint32_t)step->peer)
                                     : scenario->ranks == 1 && step->peer != WEIR_PEER_OTHERS;
    return !to_itself || weir_scenario_refuse(scenario, place, error,
                                              "rank %d runs this step, and cannot be its own peer",
                                              MAX(step->peer, 0));
}

/* Leaves the block's own demand in `*total`. */
static bool check_steps(const struct weir_scenario *scenario, const struct weir_block *block,
                        struct demand *total, struct weir_error *error)
{
    struct {
        const struct weir_step *repeat;
        struct demand before;
    } loops[WEIR_SCENARIO_MOST_NESTING];
    int depth = 0;
    double ranks = block->all ? scenario->ranks : block->last - block->first + 1;
    *total = (struct demand){0};
    for (guint i = 0; i < block->steps->len; i++) {
        const struct weir_step *step = &g_array_index(block->steps, struct weir_step, i);
        if (step->kind == WEIR_STEP_REPEAT) {
            if (depth == WEIR_SCENARIO_MOST_NESTING)
                return weir_scenario_refuse(scenario, step->place, error,
                                            "loops may be nested at most %d deep", depth);
            loops[depth].repeat = step;
            loops[depth++].before = *total;
            *total = (struct demand){0};
        } else if (step->kind == WEIR_STEP_END) {
            if (depth == 0)
                return weir_scenario_refuse(scenario, step->place, error,
                                            "this 'end' has no 'repeat'");
            step = loops[--depth].repeat;
            *total = followed_by(loops[depth].before, repeated(*total, step->amount));
        } else {
            if (weir_step_forms[step->kind].peer && !check_peer(scenario, block, step, error))
                return false;
            *total = followed_by(*total, demand_of(step, scenario->ranks));
        }
        if (total->steps > (double)WEIR_SCENARIO_MOST_STEPS)
            return weir_scenario_refuse(scenario, step->place, error,
                                        "this makes %.0f steps, and a block may run %" PRIu64,
                                        total->steps, WEIR_SCENARIO_MOST_STEPS);
        if (!check_memory(scenario, step->place, ranks * bytes_of(*total), error))
            return false;
    }
    return depth == 0 || weir_scenario_refuse(scenario, loops[depth - 1].repeat->place, error,
                                              "this 'repeat' has no 'end'");
}

/* `so_far` has each rank's demand, since what one block leaves outstanding carries over. */
static bool check_blocks(const struct weir_scenario *scenario, struct demand *so_far,
                         struct weir_error *error)
{
    for (guint i = 0; i < scenario->blocks->len; i++) {
        const struct weir_block *block = &g_array_index(scenario->blocks, struct weir_block, i);
        if (!block->all && block->last >= scenario->ranks)
            return weir_scenario_refuse(scenario, block->place, error,
                                        "there is no rank %u; the last is %u", block->last,
                                        scenario->ranks - 1);
        struct demand demand;
        if (!check_steps(scenario, block, &demand, error))
            return false;
        double bytes = 0;
        for (uint32_t rank = 0; rank < scenario->ranks; rank++) {
            if (weir_block_includes(block, rank))
                so_far[rank] = followed_by(so_far[rank], demand);
            bytes += bytes_of(so_far[rank]);
        }
        if (!check_memory(scenario, block->place, bytes, error))
            return false;
    }
    return true;
}

bool weir_scenario_check(const struct weir_scenario *scenario, struct weir_error *error)
{
    struct demand *so_far = g_new0(struct demand, scenario->ranks);
    bool good = check_blocks(scenario, so_far, error);
    g_free(so_far);
    return good;
}
