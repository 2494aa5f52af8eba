/* Edits that need no knowledge of which send goes with which receive. Where one end of a message
 * could not change without the other, they change every step that has the same number. */
#include "explore/edit.h"

#include <string.h>

enum {
    SMALL_BYTES = 8
};

bool weir_stretch(guint length, guint number, guint *first, guint *count)
{
    for (guint size = length; size > 0; size = size > 1 ? (size + 1) / 2 : 0) {
        guint stretches = (length + size - 1) / size;
        if (number < stretches) {
            *first = number * size;
            *count = MIN(size, length - *first);
            return true;
        }
        number -= stretches;
    }
    return false;
}

bool weir_edit_rank_count(struct weir_scenario *scenario, guint number)
{
    const uint32_t counts[] = {2, 3, scenario->ranks / 2, scenario->ranks - 1};
    if (number >= WEIR_LEN(counts))
        return false;
    scenario->ranks = CLAMP(counts[number], 1, scenario->ranks);
    for (guint i = scenario->blocks->len; i-- > 0;) {
        struct weir_block *block = &g_array_index(scenario->blocks, struct weir_block, i);
        block->last = MIN(block->last, scenario->ranks - 1);
        if (!block->all && block->first > block->last)
            g_array_remove_index(scenario->blocks, i);
    }
    return true;
}

static bool remove_stretch(GArray *array, guint number)
{
    guint first = 0, count = 0;
    return array && weir_stretch(array->len, number, &first, &count) &&
           g_array_remove_range(array, first, count);
}

bool weir_edit_blocks(struct weir_scenario *scenario, guint number)
{
    return remove_stretch(scenario->blocks, number);
}

bool weir_edit_directives(struct weir_scenario *scenario, guint number)
{
    return remove_stretch(scenario->directives, number);
}

bool weir_edit_choices(struct weir_scenario *scenario, guint number)
{
    return remove_stretch(scenario->choices, number);
}

/* The distinct amounts of one sort, in the order of their first use. */
static GArray *amounts_in(const GPtrArray *steps, enum weir_amount sort)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    GArray *amounts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (guint i = 0; i < steps->len; i++) {
        struct weir_step *step = steps->pdata[i];
        if (weir_step_forms[step->kind].amount == sort && g_hash_table_add(seen, &step->amount))
            g_array_append_val(amounts, step->amount);
    }
    return amounts;
}

/* Each amount has two edits: down to the least, and down by half. */
static bool lessen(struct weir_scenario *scenario, enum weir_amount sort, uint64_t least,
                   guint number)
{
    g_autoptr(GPtrArray) steps = weir_scenario_steps(scenario);
    g_autoptr(GArray) amounts = amounts_in(steps, sort);
    if (number / 2 >= amounts->len)
        return false;
    uint64_t old = g_array_index(amounts, uint64_t, number / 2);
    for (guint i = 0; old > least && i < steps->len; i++) {
        struct weir_step *step = steps->pdata[i];
        if (weir_step_forms[step->kind].amount == sort && step->amount == old)
            step->amount = number % 2 ? MAX(old / 2, least) : least;
    }
    return true;
}

bool weir_edit_repeats(struct weir_scenario *scenario, guint number)
{
    return lessen(scenario, WEIR_AMOUNT_COUNT, 1, number);
}

bool weir_edit_amounts(struct weir_scenario *scenario, guint number)
{
    return lessen(scenario, WEIR_AMOUNT_SIZE, SMALL_BYTES, number);
}

bool weir_edit_tags(struct weir_scenario *scenario, guint number)
{
    g_autoptr(GPtrArray) steps = weir_scenario_steps(scenario);
    for (guint i = 0; i < steps->len; i++)
        ((struct weir_step *)steps->pdata[i])->tag = 0;
    return number == 0;
}

/* A fault keeps its trigger, and loses the limits that turn out not to matter. */
bool weir_edit_fault_words(struct weir_scenario *scenario, guint number)
{
    static const char *const keys[] = {" until=", " at=", " by=", " for=", " rank="};
    if (number / WEIR_LEN(keys) >= scenario->directives->len)
        return false;
    struct weir_directive *directive =
        &g_array_index(scenario->directives, struct weir_directive, number / WEIR_LEN(keys));
    char *word = strstr(directive->text, keys[number % WEIR_LEN(keys)]);
    if (word && strstr(directive->text, " nth=")) {
        const char *rest = strchrnul(word + 1, ' ');
        memmove(word, rest, strlen(rest) + 1);
    }
    return true;
}
