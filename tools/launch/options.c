#include "launch/options.h"

#include "base/units.h"

bool weir_launch_options_parse(struct weir_launch_options *options, const struct weir_usage *usage,
                               int *argc, char ***argv)
{
    *options = (struct weir_launch_options){0};
    const GOptionEntry ours[] = {
        {"nic", 0, 0, G_OPTION_ARG_STRING, &options->nic, "sim (the default), verbs or ofi", "NIC"},
        {"seed", 0, 0, G_OPTION_ARG_STRING, &options->seed,
         "Decide the simulator's choices and the faults from this (default 1)", "N"},
        {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->settings,
         "Change a setting (repeatable); 'weir info' lists them", "KEY=VALUE"},
        {"flaw", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->flaws,
         "Switch a known bug on (repeatable)", "NAME"},
        {"fault", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->faults,
         "Inject a fault, such as 'drop rate=0.01' (repeatable)", "SPEC"},
        {"stall", 0, 0, G_OPTION_ARG_STRING, &options->stall,
         "Look for a hang when nothing has moved for this long (default 2s)", "TIME"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output,
         "Record into this folder (default run.trace)", "TRACE"},
        WEIR_JSON_OPTION(options->json),
        {NULL},
    };
    return weir_cli_parse_with(usage, ours, argc, argv);
}

static bool passed(const char *option, enum weir_status status, struct weir_error *error)
{
    if (status != WEIR_OK)
        weir_error_prefix(error, "%s: ", option);
    return status == WEIR_OK;
}

static bool apply_lists(const struct weir_launch_options *options, struct weir_launch_plan *plan,
                        struct weir_error *error)
{
    bool good = true;
    for (char **text = options->settings; good && text && *text; text++)
        good = passed("--set", weir_settings_assign(&plan->settings, *text, error), error);
    for (char **text = options->flaws; good && text && *text; text++)
        good = passed("--flaw", weir_settings_add_flaw(&plan->settings, *text, error), error);
    for (char **text = options->faults; good && text && *text; text++)
        good = passed("--fault", weir_launch_plan_add_fault(plan, *text, NULL, error), error);
    return good;
}

enum weir_status weir_stall_parse(const char *text, uint64_t *stall_ns, struct weir_error *error)
{
    enum weir_status status = weir_time_parse(text, stall_ns, error);
    if (status == WEIR_OK && *stall_ns == 0)
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "with 0, every pause would look like a hang");
    return status;
}

enum weir_status weir_output_folder_set(struct weir_settings *settings, const char *folder,
                                        struct weir_error *error)
{
    /* As a setting's value, "auto" would mean the default. */
    g_autofree char *path =
        g_strconcat(g_ascii_strcasecmp(folder, "auto") ? "" : "./", folder, NULL);
    return weir_settings_set(settings, "trace_dir", path, error);
}

char *weir_setting_text(const struct weir_settings *settings, const struct weir_setting *row)
{
    char value[WEIR_PATH_BYTES] = "";
    FILE *out = fmemopen(value, sizeof value, "w");
    if (!out)
        g_error("out of memory");
    weir_setting_print(settings, row, out);
    fclose(out);
    return g_strdup(value);
}

enum weir_status weir_launch_options_apply(const struct weir_launch_options *options,
                                           struct weir_launch_plan *plan, struct weir_error *error)
{
    const struct weir_launch_options *o = options;
    struct weir_settings *settings = &plan->settings;
    bool good =
        apply_lists(o, plan, error) &&
        (!o->nic || weir_settings_set(settings, "nic", o->nic, error) == WEIR_OK) &&
        (!o->seed || passed("--seed", weir_count_parse(o->seed, &plan->seed, error), error)) &&
        (!o->stall ||
         passed("--stall", weir_stall_parse(o->stall, &plan->stall_ns, error), error)) &&
        (!o->output || passed("-o", weir_output_folder_set(settings, o->output, error), error));
    return good ? WEIR_OK : WEIR_ERR_INVALID;
}

void weir_launch_options_clear(struct weir_launch_options *options)
{
    g_free(options->nic);
    g_free(options->seed);
    g_free(options->stall);
    g_free(options->output);
    g_strfreev(options->settings);
    g_strfreev(options->flaws);
    g_strfreev(options->faults);
}
