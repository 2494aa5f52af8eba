#include "sweep/report.h"

#include <inttypes.h>
#include <string.h>

#include "console/json.h"

enum {
    FIGURE_COLUMNS = 10,
    MOST_TROUBLES = 5,
};

static int variable_width(const struct weir_variable *variable)
{
    size_t width = strlen(variable->key);
    for (guint i = 0; i < variable->values->len; i++)
        width = MAX(width, strlen(weir_variable_at(variable, i)->text));
    return (int)width;
}

static void print_cell(enum weir_measure measure, const char *text)
{
    printf("%*s  ", (int)MAX(strlen(weir_measures[measure].name), FIGURE_COLUMNS), text);
}

void weir_sweep_print_heading(const struct weir_sweep *sweep)
{
    for (size_t i = 0; i < sweep->variables->len; i++) {
        const struct weir_variable *variable = weir_sweep_variable(sweep, i);
        printf("%*s  ", variable_width(variable), variable->key);
    }
    for (size_t i = 0; i < sweep->shown.count; i++)
        print_cell(sweep->shown.measures[i], weir_measures[sweep->shown.measures[i]].name);
    puts("verdict");
}

void weir_sweep_print_row(const struct weir_sweep *sweep, size_t index)
{
    const struct weir_point *point = &sweep->points[index];
    size_t in_series = weir_sweep_variable(sweep, 0)->values->len;
    if (index && in_series > 1 && index % in_series == 0)
        putchar('\n');
    for (size_t i = 0; i < sweep->variables->len; i++)
        printf("%*s  ", variable_width(weir_sweep_variable(sweep, i)),
               weir_sweep_value(sweep, index, i)->text);
    for (size_t i = 0; i < sweep->shown.count; i++) {
        enum weir_measure measure = sweep->shown.measures[i];
        struct weir_text figure = weir_figure_text(weir_measures[measure].unit,
                                                   (double)point->figures.value[measure], true);
        print_cell(measure, point->figures.known[measure] ? figure.text : "-");
    }
    printf("%s%s%s\n", point->verdict, point->cause ? " " : "", point->cause ? point->cause : "");
    fflush(stdout);
}

void weir_sweep_print_troubles(const struct weir_sweep *sweep, FILE *out)
{
    size_t troubles = 0;
    const struct weir_point *to_study = NULL;
    g_autofree char *expected = weir_expectation_text(&sweep->scenario->expect);
    for (size_t i = 0; i < sweep->count; i++) {
        const struct weir_point *point = &sweep->points[i];
        if (point->as_expected)
            continue;
        to_study = !to_study && point->ran ? point : to_study;
        if (++troubles > MOST_TROUBLES)
            continue;
        g_autofree char *label = weir_sweep_label(sweep, i, 0);
        fprintf(out, "%s%s: ", troubles == 1 && out == stdout ? "\n" : "", label);
        if (point->ok)
            fprintf(out, "The verdict should have been '%s'.\n", expected);
        else
            fprintf(out, "%s\n", point->summary);
    }
    if (troubles > MOST_TROUBLES)
        fprintf(out, "And %zu more; --json has them all.\n", troubles - MOST_TROUBLES);
    if (to_study && to_study->trace_path)
        fprintf(out, "Next: weir doctor %s\n", to_study->trace_path);
    else if (to_study && !sweep->keep)
        fputs("Next: add --keep DIR, for each point's trace\n", out);
}

static void put_cell(GString *csv, const char *text)
{
    if (!strpbrk(text, "\",\r\n")) {
        g_string_append(csv, text);
        return;
    }
    g_autoptr(GString) quoted = g_string_new(text);
    g_string_replace(quoted, "\"", "\"\"", 0);
    g_string_append_printf(csv, "\"%s\"", quoted->str);
}

static void put_row(GString *csv, const struct weir_sweep *sweep, size_t index)
{
    const struct weir_point *point = &sweep->points[index];
    for (size_t i = 0; i < sweep->variables->len; i++) {
        const struct weir_value *value = weir_sweep_value(sweep, index, i);
        if (value->numeric)
            g_string_append_printf(csv, "%" PRIu64, value->number);
        else
            put_cell(csv, value->text);
        g_string_append_c(csv, ',');
    }
    g_string_append_printf(csv, "%s,%s", point->verdict, point->cause ? point->cause : "");
    for (enum weir_measure measure = 0; measure < WEIR_MEASURES; measure++) {
        g_string_append_c(csv, ',');
        if (point->figures.known[measure])
            g_string_append_printf(csv, "%" PRIu64, point->figures.value[measure]);
    }
    g_string_append_c(csv, '\n');
}

char *weir_sweep_csv(const struct weir_sweep *sweep)
{
    GString *csv = g_string_new(NULL);
    for (size_t i = 0; i < sweep->variables->len; i++)
        g_string_append_printf(csv, "%s,", weir_sweep_variable(sweep, i)->key);
    g_string_append(csv, "verdict,cause");
    for (enum weir_measure measure = 0; measure < WEIR_MEASURES; measure++)
        g_string_append_printf(csv, ",%s", weir_measures[measure].field);
    g_string_append_c(csv, '\n');
    for (size_t i = 0; i < sweep->count; i++)
        put_row(csv, sweep, i);
    return g_string_free(csv, FALSE);
}

static json_object *point_json(const struct weir_sweep *sweep, size_t index)
{
    const struct weir_point *point = &sweep->points[index];
    json_object *object = json_object_new_object(), *values = json_object_new_object();
    for (size_t i = 0; i < sweep->variables->len; i++) {
        const struct weir_value *value = weir_sweep_value(sweep, index, i);
        const char *key = weir_sweep_variable(sweep, i)->key;
        if (value->numeric)
            weir_json_add_count(values, key, value->number);
        else
            weir_json_add_text(values, key, value->text);
    }
    weir_json_add(object, "values", values);
    weir_json_add_text(object, "verdict", point->verdict);
    weir_json_add_text(object, "cause", point->cause);
    weir_json_add_text(object, "summary", point->summary);
    weir_json_add_flag(object, "as_expected", point->as_expected);
    weir_json_add_text(object, "trace", point->trace_path);
    for (enum weir_measure measure = 0; measure < WEIR_MEASURES; measure++)
        weir_json_add(object, weir_measures[measure].field,
                      point->figures.known[measure]
                          ? json_object_new_uint64(point->figures.value[measure])
                          : NULL);
    return object;
}

json_object *weir_sweep_json(const struct weir_sweep *sweep)
{
    json_object *object = json_object_new_object(), *varied = json_object_new_array(),
                *points = json_object_new_array();
    for (size_t i = 0; i < sweep->variables->len; i++)
        json_object_array_add(varied, json_object_new_string(weir_sweep_variable(sweep, i)->key));
    for (size_t i = 0; i < sweep->count; i++)
        json_object_array_add(points, point_json(sweep, i));
    weir_json_add_text(object, "scenario", sweep->scenario->name);
    weir_json_add(object, "varied", varied);
    weir_json_add(object, "points", points);
    return object;
}
