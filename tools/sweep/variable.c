/* Every value is checked here, so that a slip at the end of a list does not cost a long sweep. */
#include "sweep/variable.h"

#include <inttypes.h>
#include <string.h>

#include "scenario/run.h"

static const struct {
    const char *key;
    enum weir_setting_type type;
    uint64_t least, most;
} own_keys[] = {
    [WEIR_VARY_RANKS] = {"ranks", WEIR_SETTING_COUNT, 1, WEIR_SCENARIO_MOST_RANKS},
    [WEIR_VARY_SIZE] = {"size", WEIR_SETTING_SIZE, 0, WEIR_SCENARIO_MOST_SIZE},
    [WEIR_VARY_SEED] = {"seed", WEIR_SETTING_COUNT, 0, UINT64_MAX},
    [WEIR_VARY_FLAW] = {"flaw", WEIR_SETTING_TEXT},
    [WEIR_VARY_FAULT] = {"fault", WEIR_SETTING_TEXT},
};

bool weir_value_is_none(const struct weir_value *value)
{
    return g_ascii_strcasecmp(value->text, "none") == 0;
}

static enum weir_status find_key(struct weir_variable *variable, struct weir_error *error)
{
    struct weir_nearest nearest = {variable->key};
    for (variable->kind = 0; variable->kind < WEIR_VARY_SETTING; variable->kind++) {
        variable->type = own_keys[variable->kind].type;
        if (g_str_equal(own_keys[variable->kind].key, variable->key))
            return WEIR_OK;
        weir_nearest_offer(&nearest, own_keys[variable->kind].key);
    }
    const struct weir_setting *row = weir_setting_find(variable->key, NULL);
    if (row && row->offset == offsetof(struct weir_settings, trace_dir))
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "use --keep to keep each point's trace");
    if (row) {
        variable->type = row->type;
        g_free(variable->key);
        variable->key = g_strdup(row->name);
        return WEIR_OK;
    }
    for (size_t i = 0; i < weir_setting_count; i++)
        weir_nearest_offer(&nearest, weir_setting_rows[i].name);
    return WEIR_FAIL(error, WEIR_ERR_INVALID,
                     "it is not a setting, ranks, size, seed, flaw or fault; did you mean '%s'?",
                     nearest.best);
}

static bool takes_numbers(const struct weir_variable *variable)
{
    return variable->type != WEIR_SETTING_CHOICE && variable->type != WEIR_SETTING_TEXT;
}

static enum weir_status parse_number(const struct weir_variable *variable, const char *text,
                                     uint64_t *number, struct weir_error *error)
{
    return (variable->type == WEIR_SETTING_SIZE   ? weir_size_parse
            : variable->type == WEIR_SETTING_TIME ? weir_time_parse
                                                  : weir_count_parse)(text, number, error);
}

static struct weir_text number_text(const struct weir_variable *variable, uint64_t number)
{
    struct weir_text count;
    snprintf(count.text, sizeof count.text, "%" PRIu64, number);
    return variable->type == WEIR_SETTING_SIZE   ? weir_size_exact(number)
           : variable->type == WEIR_SETTING_TIME ? weir_time_exact(number)
                                                 : count;
}

static enum weir_status check_value(const struct weir_variable *variable,
                                    const struct weir_value *value, struct weir_error *error)
{
    if (variable->kind != WEIR_VARY_SETTING && takes_numbers(variable)) {
        uint64_t number = 0, least = own_keys[variable->kind].least,
                 most = own_keys[variable->kind].most;
        enum weir_status status = parse_number(variable, value->text, &number, error);
        if (status == WEIR_OK && (number < least || number > most))
            return WEIR_FAIL(error, WEIR_ERR_INVALID, "%s is not from %s to %s", value->text,
                             number_text(variable, least).text, number_text(variable, most).text);
        return status;
    }
    struct weir_launch_plan plan;
    weir_launch_plan_init(&plan);
    enum weir_status status = WEIR_OK;
    if (variable->kind == WEIR_VARY_SETTING)
        status = weir_settings_set(&plan.settings, variable->key, value->text, error);
    else if (!weir_value_is_none(value))
        status = variable->kind == WEIR_VARY_FLAW
                     ? weir_settings_add_flaw(&plan.settings, value->text, error)
                     : weir_launch_plan_add_fault(&plan, value->text, NULL, error);
    weir_launch_plan_clear(&plan);
    return status;
}

static enum weir_status add_value(struct weir_variable *variable, const char *text,
                                  struct weir_error *error)
{
    if (variable->values->len == WEIR_SWEEP_MOST_POINTS)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "a sweep may have at most %d points",
                         WEIR_SWEEP_MOST_POINTS);
    struct weir_value value = {0};
    value.numeric =
        takes_numbers(variable) && parse_number(variable, text, &value.number, NULL) == WEIR_OK;
    value.text = g_strdup(value.numeric ? number_text(variable, value.number).text : text);
    for (guint i = 0; i < variable->values->len; i++) {
        if (g_str_equal(weir_variable_at(variable, i)->text, value.text)) {
            g_free(value.text); /* Ranges may meet, as in 1..8,8..64:x2. */
            return WEIR_OK;
        }
    }
    g_array_append_val(variable->values, value);
    return check_value(variable, &value, error);
}

struct range {
    uint64_t first, last, step;
    bool multiplies;
};

static enum weir_status parse_step(const struct weir_variable *variable, const char *text,
                                   struct range *range, struct weir_error *error)
{
    if (!text && variable->type == WEIR_SETTING_COUNT)
        return WEIR_OK;
    if (!text || (text[0] != 'x' && text[0] != '+'))
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "end the range with a step: ':x2' doubles, and ':+N' adds N");
    range->multiplies = text[0] == 'x';
    enum weir_status status = range->multiplies
                                  ? weir_count_parse(text + 1, &range->step, error)
                                  : parse_number(variable, text + 1, &range->step, error);
    bool stands_still = range->multiplies ? range->step < 2 || range->first == 0 : range->step == 0;
    if (status == WEIR_OK && stands_still)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "the step '%s' never leaves %s", text,
                         number_text(variable, range->first).text);
    return status;
}

static enum weir_status add_range(struct weir_variable *variable, const char *text,
                                  struct weir_error *error)
{
    g_auto(GStrv) halves = g_strsplit(text, ":", 2);
    g_auto(GStrv) ends = g_strsplit(halves[0], "..", 2);
    if (!ends[0] || !ends[1] || !ends[0][0] || !ends[1][0] || ends[1][0] == '.')
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "'%s' is not a range such as 1..8, 4..64:+4 or 8..1024:x2", text);
    struct range range = {.step = 1};
    if (parse_number(variable, ends[0], &range.first, error) != WEIR_OK ||
        parse_number(variable, ends[1], &range.last, error) != WEIR_OK ||
        parse_step(variable, halves[1], &range, error) != WEIR_OK)
        return WEIR_ERR_INVALID;
    if (range.last < range.first)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "the range '%s' runs backwards", text);
    bool beyond = false;
    for (uint64_t at = range.first; !beyond && at <= range.last;) {
        if (add_value(variable, number_text(variable, at).text, error) != WEIR_OK)
            return WEIR_ERR_INVALID;
        beyond = range.multiplies ? __builtin_mul_overflow(at, range.step, &at)
                                  : __builtin_add_overflow(at, range.step, &at);
    }
    return WEIR_OK;
}

static enum weir_status add_list(struct weir_variable *variable, const char *list,
                                 struct weir_error *error)
{
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    enum weir_status status = WEIR_OK;
    for (char **item = items; status == WEIR_OK && *item; item++) {
        g_strstrip(*item);
        if (!**item)
            return WEIR_FAIL(error, WEIR_ERR_INVALID, "a value is missing beside a comma");
        bool is_range = takes_numbers(variable) && strstr(*item, "..");
        status = (is_range ? add_range : add_value)(variable, *item, error);
    }
    return status;
}

static void clear_value(void *value)
{
    g_free(((struct weir_value *)value)->text);
}

struct weir_variable *weir_variable_parse(const char *text, struct weir_error *error)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text || !equals[1]) {
        weir_error_set(error, WEIR_ERR_INVALID,
                       "--vary takes a key and its values, such as credits=2,4,8; not '%s'", text);
        return NULL;
    }
    struct weir_variable *variable = g_new0(struct weir_variable, 1);
    variable->key = g_strstrip(g_ascii_strdown(text, equals - text));
    variable->values = g_array_new(FALSE, FALSE, sizeof(struct weir_value));
    g_array_set_clear_func(variable->values, clear_value);
    if (find_key(variable, error) == WEIR_OK && add_list(variable, equals + 1, error) == WEIR_OK)
        return variable;
    weir_error_prefix(error, "--vary %s: ", variable->key);
    weir_variable_free(variable);
    return NULL;
}

void weir_variable_free(struct weir_variable *variable)
{
    g_array_unref(variable->values);
    g_free(variable->key);
    g_free(variable);
}
