/* The forms of the steps, and a scenario's way back to text. */
#include "scenario/scenario.h"

#include <inttypes.h>

const struct weir_step_form weir_step_forms[WEIR_STEP_KINDS] = {
    [WEIR_STEP_SEND] = {"send", WEIR_AMOUNT_SIZE, .peer = true, .tag = true},
    [WEIR_STEP_ISEND] = {"isend", WEIR_AMOUNT_SIZE, .peer = true, .tag = true},
    [WEIR_STEP_RECV] = {"recv", WEIR_AMOUNT_SIZE, .peer = true, .tag = true, .receives = true},
    [WEIR_STEP_IRECV] = {"irecv", WEIR_AMOUNT_SIZE, .peer = true, .tag = true, .receives = true},
    [WEIR_STEP_PUT] = {"put", WEIR_AMOUNT_SIZE, .peer = true},
    [WEIR_STEP_GET] = {"get", WEIR_AMOUNT_SIZE, .peer = true},
    [WEIR_STEP_ATOMIC] = {"atomic", .peer = true},
    [WEIR_STEP_WAIT] = {"wait"},
    [WEIR_STEP_BARRIER] = {"barrier"},
    [WEIR_STEP_COMPUTE] = {"compute", WEIR_AMOUNT_TIME},
    [WEIR_STEP_POLL] = {"poll", WEIR_AMOUNT_TIME},
    [WEIR_STEP_CONNECT] = {"connect", .peer = true},
    [WEIR_STEP_CLOSE] = {"close", .peer = true},
    [WEIR_STEP_REMAP] = {"remap"},
    [WEIR_STEP_REPEAT] = {"repeat", WEIR_AMOUNT_COUNT},
    [WEIR_STEP_END] = {"end"},
};

static const struct weir_word peer_rows[] = {{"any"}, {"next"}, {"prev"}, {"others"}};
const struct weir_words weir_peer_words = {"peer", peer_rows, WEIR_LEN(peer_rows)};

static void clear_directive(void *directive)
{
    g_free(((struct weir_directive *)directive)->text);
}

static void clear_block(void *block)
{
    g_array_unref(((struct weir_block *)block)->steps);
}

struct weir_scenario *weir_scenario_new(const char *name)
{
    struct weir_scenario *scenario = g_new0(struct weir_scenario, 1);
    scenario->name = g_strdup(name);
    scenario->directives = g_array_new(FALSE, FALSE, sizeof(struct weir_directive));
    scenario->blocks = g_array_new(FALSE, FALSE, sizeof(struct weir_block));
    g_array_set_clear_func(scenario->directives, clear_directive);
    g_array_set_clear_func(scenario->blocks, clear_block);
    return scenario;
}

void weir_scenario_free(struct weir_scenario *scenario)
{
    if (!scenario)
        return;
    g_array_unref(scenario->directives);
    g_array_unref(scenario->blocks);
    g_clear_pointer(&scenario->choices, g_array_unref);
    g_free(scenario->name);
    g_free(scenario->text);
    g_free(scenario);
}

struct weir_scenario *weir_scenario_copy(const struct weir_scenario *scenario)
{
    struct weir_scenario *copy = weir_scenario_new(scenario->name);
    copy->ranks = scenario->ranks;
    copy->has_seed = scenario->has_seed;
    copy->seed = scenario->seed;
    copy->expect = scenario->expect;
    copy->choices = scenario->choices ? g_array_copy(scenario->choices) : NULL;
    for (guint i = 0; i < scenario->directives->len; i++) {
        struct weir_directive directive =
            g_array_index(scenario->directives, struct weir_directive, i);
        directive.text = g_strdup(directive.text);
        g_array_append_val(copy->directives, directive);
    }
    for (guint i = 0; i < scenario->blocks->len; i++) {
        struct weir_block block = g_array_index(scenario->blocks, struct weir_block, i);
        block.steps = g_array_copy(block.steps);
        g_array_append_val(copy->blocks, block);
    }
    return copy;
}

void weir_scenario_add(struct weir_scenario *scenario, enum weir_directive_kind kind,
                       const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct weir_directive directive = {kind, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_array_append_val(scenario->directives, directive);
}

static uint64_t messages_in(const struct weir_block *block, uint32_t ranks)
{
    uint64_t times[WEIR_SCENARIO_MOST_NESTING + 1] = {1}, messages = 0;
    int depth = 0;
    for (guint i = 0; i < block->steps->len; i++) {
        const struct weir_step *step = &g_array_index(block->steps, struct weir_step, i);
        const struct weir_step_form *form = &weir_step_forms[step->kind];
        if (step->kind == WEIR_STEP_REPEAT)
            times[depth + 1] = times[depth] * step->amount;
        depth += (step->kind == WEIR_STEP_REPEAT) - (step->kind == WEIR_STEP_END);
        if (form->peer && !form->receives && step->kind != WEIR_STEP_CLOSE &&
            step->kind != WEIR_STEP_CONNECT)
            messages += times[depth] * (step->peer == WEIR_PEER_OTHERS ? ranks - 1 : 1);
    }
    return messages * (block->all ? ranks : block->last - block->first + 1);
}

GPtrArray *weir_scenario_steps(const struct weir_scenario *scenario)
{
    GPtrArray *all = g_ptr_array_new();
    for (guint i = 0; i < scenario->blocks->len; i++) {
        GArray *steps = g_array_index(scenario->blocks, struct weir_block, i).steps;
        for (guint j = 0; j < steps->len; j++)
            g_ptr_array_add(all, &g_array_index(steps, struct weir_step, j));
    }
    return all;
}

uint64_t weir_scenario_messages(const struct weir_scenario *scenario)
{
    uint64_t messages = 0;
    for (guint i = 0; i < scenario->blocks->len; i++)
        messages +=
            messages_in(&g_array_index(scenario->blocks, struct weir_block, i), scenario->ranks);
    return messages;
}

bool weir_scenario_refuse(const struct weir_scenario *scenario, struct weir_place place,
                          struct weir_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    weir_error_set(error, WEIR_ERR_INVALID, "%s:%u:%u: %s", scenario->name, place.line,
                   place.column, reason);
    return false;
}

static void print_step(const struct weir_step *step, GString *out)
{
    const struct weir_step_form *form = &weir_step_forms[step->kind];
    g_string_append(out, form->name);
    if (form->peer && step->peer >= 0)
        g_string_append_printf(out, " %d", step->peer);
    else if (form->peer)
        g_string_append_printf(out, " %s", weir_words_name(&weir_peer_words, -1 - step->peer));

    if (form->amount == WEIR_AMOUNT_TIME)
        g_string_append_printf(out, " %s", weir_time_exact(step->amount).text);
    else if (form->amount == WEIR_AMOUNT_SIZE && step->amount % WEIR_KIB == 0 && step->amount)
        g_string_append_printf(out, " %s", weir_size_exact(step->amount).text);
    else if (form->amount != WEIR_AMOUNT_NONE)
        g_string_append_printf(out, " %" PRIu64, step->amount);

    if (step->tag == WEIR_TAG_ANY)
        g_string_append(out, " tag=any");
    else if (step->tag)
        g_string_append_printf(out, " tag=%" PRIu64, step->tag);
    g_string_append_c(out, '\n');
}

static void print_block(const struct weir_block *block, GString *out)
{
    if (block->all)
        g_string_append(out, "\nrank all:\n");
    else if (block->first == block->last)
        g_string_append_printf(out, "\nrank %u:\n", block->first);
    else
        g_string_append_printf(out, "\nrank %u-%u:\n", block->first, block->last);
    int depth = 1;
    for (guint i = 0; i < block->steps->len; i++) {
        const struct weir_step *step = &g_array_index(block->steps, struct weir_step, i);
        depth -= step->kind == WEIR_STEP_END;
        g_string_append_printf(out, "%*s", 2 * depth, "");
        print_step(step, out);
        depth += step->kind == WEIR_STEP_REPEAT;
    }
}

char *weir_scenario_print(const struct weir_scenario *scenario)
{
    static const char *const keywords[] = {"set", "flaw", "fault", "schedule"};
    GString *out = g_string_new(NULL);
    g_string_append_printf(out, "ranks %u\n", scenario->ranks);
    if (scenario->has_seed)
        g_string_append_printf(out, "seed %" PRIu64 "\n", scenario->seed);
    for (guint i = 0; i < scenario->directives->len; i++) {
        const struct weir_directive *directive =
            &g_array_index(scenario->directives, struct weir_directive, i);
        g_string_append_printf(out, "%s%s%s\n", keywords[directive->kind],
                               *directive->text ? " " : "", directive->text);
    }
    if (scenario->choices)
        weir_answers_print(scenario->choices, out);
    for (guint i = 0; i < scenario->blocks->len; i++)
        print_block(&g_array_index(scenario->blocks, struct weir_block, i), out);
    g_autofree char *expected = weir_expectation_text(&scenario->expect);
    g_string_append_printf(out, "\nexpect %s\n", expected);
    return g_string_free(out, FALSE);
}
