/* Flow control goes wrong where a queue is full or empty, so the settings that are drawn are tiny.
 * Each run takes only some of the settings and some of the faults: with all of them at once, the
 * tightest limit would hide the others, and one fault's retry would cover for another's. */
#include "explore/vary.h"

#include <inttypes.h>
#include <string.h>

#include "fault/inject.h"
#include "scenario/run.h"

enum {
    MOST_VALUES = 5
};

/* A later row may be limited by an earlier one. */
static const struct knob {
    const char *name;
    int percent; /* Of the runs. */
    const char *values[MOST_VALUES + 1];
} knobs[] = {
    {"credits", 90, {"1", "2", "3", "4"}},
    {"credit_window", 30, {"1", "2", "3"}},
    {"credit_reserve", 40, {"1", "3"}},
    {"send_slots", 40, {"1", "2", "3"}},
    {"signal_every", 40, {"1", "2", "100"}},
    {"ring_slots", 90, {"0", "0", "1", "2", "5"}},
    {"ring_threshold", 90, {"1", "3"}},
    {"ring_window", 20, {"1", "2"}},
    {"ring_peers", 15, {"1"}},
    {"srq", 35, {"on"}},
    {"srq_buffers", 50, {"1", "2", "5"}},
    {"srq_budget", 40, {"1", "2", "4"}},
    {"srq_share", 40, {"1", "2", "4"}},
    {"inline_limit", 30, {"0", "64"}},
    {"eager_limit", 25, {"64", "1k"}},
    {"transfer_limit", 20, {"5000"}},
    {"read_depth", 25, {"1"}},
    {"pool_bytes", 30, {"0"}},
    {"overflow_bytes", 25, {"0", "200", "2k"}},
    {"event_slots", 25, {"1", "3"}},
    {"match_window", 25, {"1", "2", "5"}},
    {"mtu", 10, {"256"}},
};

/* Each opens a path that the defaults never take. They are drawn last, and change no other draw. */
static const struct knob byways[] = {
    {"atomics", 10, {"host"}},
    {"fragment_bytes", 10, {"4k"}},
};

/* The chooser's generator serves here too, since a seed must mean the same on any machine. */
static uint32_t below(struct weir_random_chooser *dice, uint32_t count)
{
    return weir_choose(&dice->chooser, WEIR_CHOOSE_RANK, 0, count);
}

#define ONE_OF(dice, ...)   \
    ((const char *const[]){ \
        __VA_ARGS__}[below(dice, WEIR_LEN(((const char *const[]){__VA_ARGS__})))])

/* As likely to be below 10 as between 10 and 100. */
static uint32_t up_to(struct weir_random_chooser *dice, uint32_t bits)
{
    return 1 + below(dice, UINT32_C(2) << below(dice, bits));
}

static bool is_safe(struct weir_settings settings, uint32_t ranks)
{
    settings.unsafe = false;
    return weir_settings_resolve(&settings, ranks, NULL) == WEIR_OK;
}

/* With unsafe=on, settings that were safe must stay so. */
static bool may_become(const struct weir_settings *before, struct weir_settings after,
                       uint32_t ranks)
{
    return is_safe(after, ranks) ||
           (!is_safe(*before, ranks) && weir_settings_resolve(&after, ranks, NULL) == WEIR_OK);
}

static void draw_setting(struct weir_random_chooser *dice, const struct knob *knob,
                         struct weir_settings *settings, struct weir_scenario *scenario)
{
    if ((int)below(dice, 100) >= knob->percent ||
        (g_str_has_prefix(knob->name, "srq_") && !settings->srq) ||
        weir_settings_given_at(settings, weir_setting_find(knob->name, NULL)->offset))
        return;
    const char *value = knob->values[below(dice, g_strv_length((char **)knob->values))];
    struct weir_settings tried = *settings;
    weir_settings_set(&tried, knob->name, value, NULL);
    if (may_become(settings, tried, scenario->ranks)) {
        *settings = tried;
        weir_scenario_add(scenario, WEIR_DIRECTIVE_SET, "%s=%s", knob->name, value);
    }
}

/* It heals well before the device or the handshake would give up. */
static void draw_passing_fault(struct weir_random_chooser *dice, enum weir_fault_kind kind,
                               struct weir_scenario *scenario)
{
    const char *name = weir_fault_rows[kind].name;
    bool seldom_offered = kind == WEIR_FAULT_OOB_LOSS || kind == WEIR_FAULT_OOB_REPEAT ||
                          kind == WEIR_FAULT_RELAXED_ORDERING || kind == WEIR_FAULT_STRAY_PORT;
    const char *rate = seldom_offered ? ONE_OF(dice, "0.2", "0.5") : ONE_OF(dice, "0.01", "0.1");
    const char *by = kind == WEIR_FAULT_OOB_REPEAT ? ONE_OF(dice, "", " by=100us", " by=1ms") : "";
    if (below(dice, 4) == 0)
        weir_scenario_add(scenario, WEIR_DIRECTIVE_FAULT, "%s nth=%u%s", name, up_to(dice, 7), by);
    else
        weir_scenario_add(scenario, WEIR_DIRECTIVE_FAULT, "%s rate=%s until=%s%s", name, rate,
                          ONE_OF(dice, "1ms", "200ms", "3s"), by);
}

/* Not at time 0, where a context that cannot be opened would be all there is to see. A fault that
 * is not fatal by itself becomes so by firing every time. */
static void draw_blow(struct weir_random_chooser *dice, enum weir_fault_kind kind,
                      struct weir_scenario *scenario)
{
    const struct weir_fault_row *row = &weir_fault_rows[kind];
    uint32_t rank = below(dice, scenario->ranks);
    bool timed = row->once && below(dice, 2);
    uint32_t when = up_to(dice, timed ? 11 : row->once ? 8 : 4);
    if (!row->fatal)
        weir_scenario_add(scenario, WEIR_DIRECTIVE_FAULT, "%s rank=%u at=%uus until=200ms",
                          row->name, rank, up_to(dice, 11));
    else
        weir_scenario_add(scenario, WEIR_DIRECTIVE_FAULT,
                          timed ? "%s rank=%u at=%uus" : "%s rank=%u nth=%u at=1ns", row->name,
                          rank, when);
}

static bool has_fault(const struct weir_faults *faults, enum weir_fault_kind kind)
{
    for (size_t i = 0; i < weir_faults_count(faults); i++)
        if (weir_faults_kind(faults, i) == kind)
            return true;
    return false;
}

/* A quarter of the runs have no fault, and none has more than one that is fatal. */
static void draw_faults(struct weir_random_chooser *dice, const struct weir_faults *given,
                        struct weir_scenario *scenario)
{
    uint32_t mood = below(dice, 4), fatal = below(dice, WEIR_FAULT_KINDS);
    size_t room = WEIR_MAX_FAULTS - weir_faults_count(given);
    guint before = scenario->directives->len;
    for (uint32_t kind = 0; mood > 0 && kind < WEIR_FAULT_KINDS; kind++) {
        if (has_fault(given, kind) || scenario->directives->len - before == room)
            continue;
        if (kind == fatal && (weir_fault_rows[kind].fatal || kind == WEIR_FAULT_CONNECT_ERROR))
            draw_blow(dice, kind, scenario);
        else if (!weir_fault_rows[kind].fatal && below(dice, 8) < mood)
            draw_passing_fault(dice, kind, scenario);
    }
}

struct weir_scenario *weir_vary(const struct weir_scenario *base, uint64_t run)
{
    struct weir_scenario *scenario = weir_scenario_copy(base);
    if (run == 1)
        return scenario;
    /* Two steps, so that neighbouring seeds do not share their runs. */
    struct weir_random_chooser dice;
    weir_random_chooser_init(&dice, base->seed);
    weir_random_chooser_init(&dice, ((uint64_t)below(&dice, UINT32_MAX) << 32) + run);
    scenario->has_seed = true;
    scenario->seed = below(&dice, 1000000);
    g_clear_pointer(&scenario->choices, g_array_unref);

    struct weir_launch_plan plan;
    weir_launch_plan_init(&plan);
    weir_scenario_configure(base, &plan, NULL);
    for (size_t i = 0; i < WEIR_LEN(knobs); i++)
        draw_setting(&dice, &knobs[i], &plan.settings, scenario);
    draw_faults(&dice, plan.faults, scenario);
    for (size_t i = 0; i < WEIR_LEN(byways); i++)
        draw_setting(&dice, &byways[i], &plan.settings, scenario);
    weir_launch_plan_clear(&plan);
    return scenario;
}
