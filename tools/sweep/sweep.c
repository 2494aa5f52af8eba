/* On the simulator a point is measured as it runs, and writes no trace. One that goes wrong is run
 * again with a trace, for the doctor: the same plan always gives the same run. Ranks on a device
 * are other processes, so there the figures are read from the trace afterwards. */
#include "sweep/sweep.h"

#include <errno.h>
#include <string.h>

#include "backends/job/job.h"
#include "console/tree.h"
#include "scenario/run.h"
#include "sweep/meter.h"
#include "trace/trace.h"

const struct weir_value *weir_sweep_value(const struct weir_sweep *sweep, size_t point,
                                          size_t variable)
{
    for (size_t i = 0; i < variable; i++)
        point /= weir_sweep_variable(sweep, i)->values->len;
    const struct weir_variable *varied = weir_sweep_variable(sweep, variable);
    return weir_variable_at(varied, point % varied->values->len);
}

char *weir_sweep_label(const struct weir_sweep *sweep, size_t point, size_t first)
{
    GString *label = g_string_new(NULL);
    for (size_t i = first; i < sweep->variables->len; i++)
        g_string_append_printf(label, "%s%s=%s", i > first ? " " : "",
                               weir_sweep_variable(sweep, i)->key,
                               weir_sweep_value(sweep, point, i)->text);
    return g_string_free(label, FALSE);
}

/* The steps that have a size. The list is to be freed. */
static GPtrArray *sized_steps(const struct weir_scenario *scenario)
{
    g_autoptr(GPtrArray) all = weir_scenario_steps(scenario);
    GPtrArray *sized = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        struct weir_step *step = all->pdata[i];
        if (weir_step_forms[step->kind].amount == WEIR_AMOUNT_SIZE)
            g_ptr_array_add(sized, step);
    }
    return sized;
}

/* Only the largest size changes, so that a stream's acknowledgements stay small. */
static void resize(struct weir_scenario *scenario, uint64_t size)
{
    g_autoptr(GPtrArray) sized = sized_steps(scenario);
    struct weir_step **steps = (struct weir_step **)sized->pdata;
    uint64_t largest = 0;
    for (guint i = 0; i < sized->len; i++)
        largest = MAX(largest, steps[i]->amount);
    for (guint i = 0; i < sized->len; i++)
        if (steps[i]->amount == largest)
            steps[i]->amount = size;
}

/* "rank 1-7:" of eight ranks means the rest, however many they become. */
static void set_ranks(struct weir_scenario *scenario, uint32_t ranks)
{
    for (guint i = 0; i < scenario->blocks->len; i++) {
        struct weir_block *block = &g_array_index(scenario->blocks, struct weir_block, i);
        if (!block->all && block->first < block->last && block->last == scenario->ranks - 1)
            block->last = MAX(block->first, ranks - 1);
    }
    scenario->ranks = ranks;
}

static struct weir_scenario *scenario_at(const struct weir_sweep *sweep, size_t point)
{
    struct weir_scenario *scenario = weir_scenario_copy(sweep->scenario);
    bool edited = false;
    for (size_t i = 0; i < sweep->variables->len; i++) {
        enum weir_variable_kind kind = weir_sweep_variable(sweep, i)->kind;
        uint64_t number = weir_sweep_value(sweep, point, i)->number;
        if (kind == WEIR_VARY_RANKS)
            set_ranks(scenario, (uint32_t)number);
        else if (kind == WEIR_VARY_SIZE)
            resize(scenario, number);
        edited |= kind == WEIR_VARY_RANKS || kind == WEIR_VARY_SIZE;
    }
    scenario->text = edited ? NULL : g_strdup(sweep->scenario->text);
    return scenario;
}

static enum weir_status configure(const struct weir_sweep *sweep,
                                  const struct weir_scenario *scenario,
                                  struct weir_launch_plan *plan, struct weir_error *error)
{
    enum weir_status status = weir_settings_read_environment(&plan->settings, error);
    if (status == WEIR_OK)
        status = weir_scenario_configure(scenario, plan, error);
    return status == WEIR_OK ? weir_launch_options_apply(sweep->options, plan, error) : status;
}

static enum weir_status apply_values(const struct weir_sweep *sweep, size_t point,
                                     struct weir_launch_plan *plan, struct weir_error *error)
{
    enum weir_status status = WEIR_OK;
    for (size_t i = 0; status == WEIR_OK && i < sweep->variables->len; i++) {
        const struct weir_variable *variable = weir_sweep_variable(sweep, i);
        const struct weir_value *value = weir_sweep_value(sweep, point, i);
        if (variable->kind == WEIR_VARY_SETTING)
            status = weir_settings_set(&plan->settings, variable->key, value->text, error);
        else if (variable->kind == WEIR_VARY_SEED)
            plan->seed = value->number;
        else if (variable->kind == WEIR_VARY_FLAW && !weir_value_is_none(value))
            status = weir_settings_add_flaw(&plan->settings, value->text, error);
        else if (variable->kind == WEIR_VARY_FAULT && !weir_value_is_none(value))
            status = weir_launch_plan_add_fault(plan, value->text, NULL, error);
    }
    if (plan->settings.nic == WEIR_NIC_AUTO)
        plan->settings.nic = WEIR_NIC_SIM;
    return status;
}

static char *trace_path_of(const struct weir_sweep *sweep, size_t point)
{
    if (!sweep->keep) { /* It is made only if needed, so an interruption seldom leaves it. */
        g_autofree char *unguessable = g_uuid_string_random();
        return g_strdup_printf("%s/weir-sweep-%s", g_get_tmp_dir(), unguessable);
    }
    g_autofree char *label = weir_sweep_label(sweep, point, 0);
    g_strdelimit(g_strdelimit(label, " ", ','), "/", '_');
    return g_strdup_printf("%s/%s.trace", sweep->keep, label);
}

/* False unless the trace has every record. */
static bool measure_trace(const char *path, struct weir_meter *meter)
{
    struct weir_trace *trace = NULL;
    if (!path || weir_trace_open(path, &trace, NULL) != WEIR_OK)
        return false;
    const struct weir_trace_info *info = weir_trace_info(trace);
    bool complete = true;
    for (uint32_t rank = 0; rank < info->ranks; rank++)
        complete &= info->rank[rank].complete;
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment; complete && (moment = weir_cursor_next(cursor));)
        weir_meter_note(meter, &moment->record, moment->extra);
    weir_cursor_free(cursor);
    weir_trace_close(trace);
    return complete;
}

/* A warning that every point earns is given once. */
static void warn_once(struct weir_sweep *sweep, const char *line)
{
    if (g_hash_table_add(sweep->warned, g_strdup(line)))
        fprintf(stderr, "%s\n", line);
}

static enum weir_status run_once(struct weir_sweep *sweep, const struct weir_scenario *scenario,
                                 struct weir_launch_plan plan, struct weir_outcome *outcome,
                                 struct weir_error *error)
{
    struct weir_random_chooser calm;
    if (!sweep->jitter && !scenario->choices && !plan.schedule)
        plan.chooser = weir_calm_chooser_init(&calm, plan.seed);
    FILE *notes = tmpfile(); /* A file, since the ranks that write to it may be other processes. */
    if (!notes)
        return weir_scenario_run(scenario, &plan, outcome, error);
    setvbuf(plan.notes = notes, NULL, _IONBF, 0);
    enum weir_status status = weir_scenario_run(scenario, &plan, outcome, error);
    g_autofree char *line = NULL;
    size_t room = 0;
    for (rewind(notes); getline(&line, &room, notes) > 0;)
        warn_once(sweep, g_strchomp(line));
    fclose(notes);
    return status;
}

static enum weir_status simulate(struct weir_sweep *sweep, const struct weir_scenario *scenario,
                                 const struct weir_launch_plan *plan, struct weir_meter *meter,
                                 struct weir_outcome *outcome, struct weir_error *error)
{
    struct weir_launch_plan metered = *plan;
    metered.tap = weir_meter_note;
    metered.tap_user = meter;
    if (!sweep->keep)
        metered.settings.trace = WEIR_TRACE_OFF;
    enum weir_status status = run_once(sweep, scenario, metered, outcome, error);
    if (status != WEIR_OK || sweep->keep || outcome->verdict->kind == WEIR_VERDICT_OK)
        return status;
    weir_outcome_clear(outcome);
    return run_once(sweep, scenario, *plan, outcome, error);
}

static void take_outcome(struct weir_sweep *sweep, struct weir_point *point,
                         const struct weir_outcome *outcome)
{
    const struct weir_verdict *verdict = outcome->verdict;
    point->ran = true;
    point->ok = verdict->kind == WEIR_VERDICT_OK;
    point->as_expected = weir_outcome_as_expected(outcome);
    point->refusal = point->as_expected ? WEIR_OK : outcome->limit.status;
    point->verdict = weir_words_name(&weir_verdict_words, verdict->kind);
    point->cause = verdict->cause ? weir_words_name(&weir_cause_words, verdict->cause) : NULL;
    point->summary = g_strdup(point->refusal ? outcome->limit.message : verdict->summary->str);
    point->trace_path = sweep->keep ? g_strdup(outcome->trace_path) : NULL;
    weir_figure_set(&point->figures, WEIR_MEASURE_MESSAGES, outcome->totals.messages);
    weir_figure_set(&point->figures, WEIR_MEASURE_BYTES, outcome->totals.bytes);
    if (point->ok)
        weir_figure_set(&point->figures, WEIR_MEASURE_TIME, outcome->time_ns);
    for (guint i = 0; i < outcome->unfired->len; i++) {
        g_autofree char *line =
            g_strdup_printf("%s: warning: the fault '%s' never fired at one point or more",
                            g_get_prgname(), (char *)outcome->unfired->pdata[i]);
        warn_once(sweep, line);
    }
}

static enum weir_status measure(struct weir_sweep *sweep, struct weir_point *point,
                                const struct weir_scenario *scenario,
                                const struct weir_launch_plan *plan, struct weir_error *error)
{
    struct weir_settings resolved = plan->settings;
    enum weir_status status = weir_settings_resolve(&resolved, plan->ranks, error);
    if (status != WEIR_OK)
        return status;
    struct weir_meter *meter = weir_meter_new(&resolved, plan->ranks, sweep->warm_up);
    struct weir_outcome outcome;
    point->simulated = plan->settings.nic == WEIR_NIC_SIM;
    status = point->simulated ? simulate(sweep, scenario, plan, meter, &outcome, error)
                              : run_once(sweep, scenario, *plan, &outcome, error);
    if (status == WEIR_OK && !(sweep->signal = outcome.signal)) {
        take_outcome(sweep, point, &outcome);
        if (point->simulated || measure_trace(outcome.trace_path, meter))
            weir_meter_read(meter, point->ok, &point->figures);
    }
    if (status == WEIR_OK)
        weir_outcome_clear(&outcome);
    weir_meter_free(meter);
    return status;
}

void weir_sweep_run_point(struct weir_sweep *sweep, size_t index)
{
    struct weir_point *point = &sweep->points[index];
    struct weir_scenario *scenario = scenario_at(sweep, index);
    g_autofree char *path = trace_path_of(sweep, index);
    struct weir_launch_plan plan;
    struct weir_error error;
    weir_launch_plan_init(&plan);
    bool ran = weir_scenario_check(scenario, &error) &&
               configure(sweep, scenario, &plan, &error) == WEIR_OK &&
               apply_values(sweep, index, &plan, &error) == WEIR_OK &&
               weir_settings_set(&plan.settings, "trace_dir", path, &error) == WEIR_OK &&
               measure(sweep, point, scenario, &plan, &error) == WEIR_OK;
    if (!ran)
        *point = (struct weir_point){"refused", NULL, g_strdup(error.message), error.status};
    weir_launch_plan_clear(&plan);
    weir_scenario_free(scenario);
    if (!sweep->keep)
        weir_tree_remove(path);
}

static enum weir_status count_points(struct weir_sweep *sweep, struct weir_error *error)
{
    g_autoptr(GPtrArray) sized = sized_steps(sweep->scenario);
    size_t count = 1;
    for (size_t i = 0; i < sweep->variables->len; i++) {
        const struct weir_variable *variable = weir_sweep_variable(sweep, i);
        for (size_t j = 0; j < i; j++)
            if (g_str_equal(weir_sweep_variable(sweep, j)->key, variable->key))
                return WEIR_FAIL(error, WEIR_ERR_INVALID,
                                 "--vary %s is given twice; put its values in one list",
                                 variable->key);
        if (variable->kind == WEIR_VARY_SIZE && !sized->len)
            return WEIR_FAIL(error, WEIR_ERR_INVALID, "--vary size: no step of %s has a size",
                             sweep->scenario->name);
        count *= variable->values->len;
        if (count > WEIR_SWEEP_MOST_POINTS)
            return WEIR_FAIL(error, WEIR_ERR_INVALID, "a sweep may have at most %d points",
                             WEIR_SWEEP_MOST_POINTS);
    }
    sweep->count = count;
    sweep->points = g_new0(struct weir_point, count);
    return WEIR_OK;
}

enum weir_status weir_sweep_begin(struct weir_sweep *sweep, struct weir_error *error)
{
    if (weir_job_launched())
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "a sweep starts its own ranks, so run it without mpirun or srun");
    if (sweep->jitter && sweep->scenario->choices)
        return WEIR_FAIL(
            error, WEIR_ERR_INVALID,
            "--jitter: the 'choices' line of %s fixes its schedule; remove one of them",
            sweep->scenario->name);
    struct weir_launch_plan plan;
    weir_launch_plan_init(&plan);
    enum weir_status status = configure(sweep, sweep->scenario, &plan, error);
    weir_launch_plan_clear(&plan);
    sweep->warned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (status == WEIR_OK)
        status = count_points(sweep, error);
    if (status == WEIR_OK && sweep->keep && g_mkdir_with_parents(sweep->keep, 0777) != 0)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "--keep: cannot make %s: %s", sweep->keep,
                         strerror(errno));
    return status;
}

void weir_sweep_end(struct weir_sweep *sweep)
{
    for (size_t i = 0; i < sweep->count; i++) {
        g_free(sweep->points[i].summary);
        g_free(sweep->points[i].trace_path);
    }
    g_clear_pointer(&sweep->points, g_free);
    g_clear_pointer(&sweep->warned, g_hash_table_unref);
}
