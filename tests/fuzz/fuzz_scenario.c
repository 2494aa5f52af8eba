/* Any bytes, as a scenario or a schedule, are refused with a reason or read. What is read prints as
 * text that reads the same. */
#include "exec/schedule.h"
#include "fuzz/fuzz.h"
#include "scenario/run.h"

static void check_refusal(const struct weir_error *error)
{
    g_assert_cmpint(error->status, !=, WEIR_OK);
    g_assert_cmpstr(error->message, !=, "");
}

static void check_plan(const struct weir_scenario *scenario)
{
    struct weir_error error = {0};
    struct weir_launch_plan plan;
    weir_launch_plan_init(&plan);
    if (weir_scenario_configure(scenario, &plan, &error) != WEIR_OK ||
        weir_settings_resolve(&plan.settings, plan.ranks, &error) != WEIR_OK ||
        weir_faults_check(plan.faults, WEIR_NIC_SIM, plan.ranks, &error) != WEIR_OK)
        check_refusal(&error);
    weir_launch_plan_clear(&plan);
}

static void try_scenario(const uint8_t *data, size_t size)
{
    struct weir_error error = {0};
    struct weir_scenario *scenario = weir_scenario_parse("input", data, size, &error);
    if (!scenario) {
        check_refusal(&error);
        return;
    }
    g_autofree char *printed = weir_scenario_print(scenario);
    struct weir_scenario *again = weir_scenario_parse("printed", printed, strlen(printed), &error);
    if (!again)
        g_error("%s\n%s", error.message, printed);
    g_autofree char *reprinted = weir_scenario_print(again);
    g_assert_cmpstr(printed, ==, reprinted);
    g_assert_cmpuint(weir_scenario_messages(scenario), ==, weir_scenario_messages(again));
    check_plan(scenario);
    weir_scenario_free(again);
    weir_scenario_free(scenario);
}

/* Gives the schedule as Weir would write it, or NULL if it was refused. */
static char *reprint_schedule(const void *data, size_t size, struct weir_error *error)
{
    static char *no_command[] = {"true", NULL};
    fuzz_scratch();
    g_autofree char *path = fuzz_write("input.schedule", data, size);
    struct weir_exec_plan plan;
    weir_exec_plan_init(&plan);
    char *printed = NULL;
    if (weir_exec_schedule_load(path, &plan, error) == WEIR_OK) {
        plan.argv = plan.schedule->command ? plan.schedule->command : no_command;
        printed = weir_exec_schedule_text(plan.schedule, &plan, NULL);
    }
    weir_exec_plan_clear(&plan);
    return printed;
}

static void try_schedule(const uint8_t *data, size_t size)
{
    struct weir_error error = {0};
    g_autofree char *printed = reprint_schedule(data, size, &error);
    if (!printed) {
        check_refusal(&error);
        return;
    }
    g_autofree char *reprinted = reprint_schedule(printed, strlen(printed), &error);
    g_assert_cmpstr(printed, ==, reprinted);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    (memmem(data, size, "weir-", strlen("weir-")) ? try_schedule : try_scenario)(data, size);
    return 0;
}

void fuzz_sow(GPtrArray *seeds)
{
    g_auto(GStrv) paths = fuzz_files("{tools/scenario/bundled/*.weir,traces/*.weir,"
                                     "traces/format-*/*.{weir,schedule},tests/explore/*/*.weir,"
                                     "tests/fuzz/seeds/*.{weir,schedule}}");
    for (char **path = paths; *path; path++)
        g_ptr_array_add(seeds, fuzz_read(*path));
    const char *windows =
        "\ufeffRanks\u00a02\r\nrank 0\u20131:\r\n\tput next 64 KiB # caf\u00e9\r\n";
    gsize length = 0;
    char *wide = g_convert(windows, -1, "UTF-16LE", "UTF-8", NULL, &length, NULL);
    g_ptr_array_add(seeds, g_bytes_new_static(windows, strlen(windows)));
    g_ptr_array_add(seeds, g_bytes_new_take(wide, length));
}

size_t fuzz_mutate(uint8_t *data, size_t size, size_t room, GRand *dice)
{
    return fuzz_mutate_bytes(data, size, room, dice);
}
