#include "exec/options.h"

#include <string.h>

#include "base/units.h"
#include "exec/schedule.h"
#include "launch/options.h"

#define REFUSE(...) WEIR_FAIL(error, WEIR_ERR_INVALID, __VA_ARGS__)
#define USUAL_STALL_NS (2 * WEIR_SECOND)

bool weir_exec_options_parse(struct weir_exec_options *options, const struct weir_usage *usage,
                             int *argc, char ***argv)
{
    struct weir_exec_options *o = memset(options, 0, sizeof *options);
    const GOptionEntry ours[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &o->output,
         "Record into this folder (default: a temporary one, kept if the run goes wrong)", "TRACE"},
        {"nic", 0, 0, G_OPTION_ARG_STRING, &o->nic,
         "sim (the default), or verbs to record on the real device", "NIC"},
        {"fabric", 0, 0, G_OPTION_ARG_STRING, &o->fabric,
         "Share the device and the trace with your other invocations of this name", "NAME"},
        {"roce", 0, 0, G_OPTION_ARG_NONE, &o->roce, "Make the port RoCE, and not InfiniBand", NULL},
        {"fault", 0, 0, G_OPTION_ARG_STRING_ARRAY, &o->faults,
         "Inject a fault, such as 'drop rate=0.01' or 'ibv_reg_mr nth=2' (repeatable)", "SPEC"},
        {"seed", 0, 0, G_OPTION_ARG_STRING, &o->seed,
         "Decide the faults and a deterministic run's choices from this (default 1)", "N"},
        {"deterministic", 0, 0, G_OPTION_ARG_NONE, &o->deterministic,
         "Run one process at a time, in virtual time, so that the seed repeats the run", NULL},
        {"schedule", 0, 0, G_OPTION_ARG_FILENAME, &o->schedule,
         "Repeat the run that 'weir explore' saved in this file", "FILE"},
        {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &o->settings,
         "Change trace, trace_tail or trace_limit (repeatable)", "KEY=VALUE"},
        {"stall", 0, 0, G_OPTION_ARG_STRING, &o->stall,
         "Look for a hang when nothing has moved for this long", "TIME"},
        {"on-stall", 0, 0, G_OPTION_ARG_STRING, &o->on_stall,
         "What to do with a hung job: kill (the default), report (the default on a real device) or "
         "hold",
         "ACTION"},
        {"expect", 0, 0, G_OPTION_ARG_STRING, &o->expect,
         "Succeed only with this cause or verdict, such as peer-gone or ok", "CAUSE"},
        {"require-device", 0, 0, G_OPTION_ARG_NONE, &o->require_device,
         "Fail if no process opens the device", NULL},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &o->quiet, "Do not explain misuse as it happens",
         NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &o->json,
         "Print one JSON object; the program's output goes to standard error", NULL},
        {NULL},
    };
    return weir_cli_parse_command(usage, ours, argc, argv);
}

/* NULL for those that apply. */
static const char *reason_to_refuse(enum weir_fault_kind kind)
{
    switch (kind) {
    case WEIR_FAULT_OOB_LOSS:
    case WEIR_FAULT_OOB_REPEAT:
        return "a program's own sockets are out of reach";
    case WEIR_FAULT_CONNECT_ERROR:
    case WEIR_FAULT_RTS_ERROR:
        return "fail the call instead, as in 'ibv_modify_qp nth=2 errno=ETIMEDOUT'";
    case WEIR_FAULT_STRAY_PORT:
        return "the device has only one port";
    default:
        return NULL;
    }
}

enum weir_status weir_exec_add_fault(struct weir_exec_plan *plan, const char *text,
                                     struct weir_error *error)
{
    if (g_str_has_prefix(text, "rdma_"))
        return REFUSE("librdmacm's calls cannot be failed; fail a verb that they make, as in "
                      "'ibv_create_qp nth=1' or 'ibv_modify_qp nth=2'");
    if (!plan->faults && !(plan->faults = weir_faults_new()))
        return WEIR_FAIL(error, WEIR_ERR_NO_MEMORY, "out of memory");
    enum weir_status status = weir_faults_add(plan->faults, text, NULL, error);
    if (status != WEIR_OK)
        return status;
    enum weir_fault_kind kind = weir_faults_kind(plan->faults, weir_faults_count(plan->faults) - 1);
    if (reason_to_refuse(kind))
        return REFUSE("%s is not for verbs programs: %s", weir_fault_rows[kind].name,
                      reason_to_refuse(kind));
    return WEIR_OK;
}

enum weir_status weir_exec_set_stall(struct weir_exec_plan *plan, const char *text,
                                     struct weir_error *error)
{
    enum weir_status status = weir_stall_parse(text, &plan->stall_ns, error);
    plan->stall_ns = MIN(plan->stall_ns, WEIR_NEVER / 16);
    return status;
}

static enum weir_status set_on_stall(struct weir_exec_plan *plan, const char *text,
                                     struct weir_error *error)
{
    static const char *const names[] = {
        [WEIR_STALL_KILL] = "kill", [WEIR_STALL_REPORT] = "report", [WEIR_STALL_HOLD] = "hold"};
    for (plan->on_stall = 0; plan->on_stall < WEIR_LEN(names); plan->on_stall++)
        if (g_ascii_strcasecmp(text, names[plan->on_stall]) == 0)
            return WEIR_OK;
    return REFUSE("'%s' is not report, hold or kill", text);
}

/* A cause, a verdict, or both as the doctor prints them. */
static enum weir_status set_expectation(struct weir_exec_plan *plan, const char *text,
                                        struct weir_error *error)
{
    g_auto(GStrv) words = g_strsplit_set(text, " :,", -1);
    plan->any_verdict = true;
    plan->expected = (struct weir_expectation){0};
    for (char **word = words; *word; word++) {
        int verdict = weir_words_find(&weir_verdict_words, *word);
        int cause = weir_words_find(&weir_cause_words, *word);
        if ((verdict >= 0 && !plan->any_verdict) || (cause > 0 && plan->expected.cause))
            return REFUSE("a run has one verdict and one cause, and '%s' names two", text);
        if (verdict >= 0) {
            plan->expected.verdict = verdict;
            plan->any_verdict = false;
        } else if (cause > 0) {
            plan->expected.cause = cause;
        } else if (**word) {
            struct weir_nearest nearest = {*word};
            weir_nearest_offer(&nearest, weir_words_nearest(&weir_cause_words, *word));
            weir_nearest_offer(&nearest, weir_words_nearest(&weir_verdict_words, *word));
            return REFUSE("'%s' is no cause or verdict; did you mean '%s'?", *word, nearest.best);
        }
    }
    if (!plan->any_verdict && plan->expected.verdict == WEIR_VERDICT_OK && plan->expected.cause)
        return REFUSE("a run that is ok has no cause");
    plan->expects = !plan->any_verdict || plan->expected.cause;
    return plan->expects ? WEIR_OK : REFUSE("name a cause or a verdict");
}

static enum weir_status set_nic(struct weir_exec_plan *plan, const char *text,
                                struct weir_error *error)
{
    if (g_ascii_strcasecmp(text, "verbs") != 0)
        return g_ascii_strcasecmp(text, "sim") ? REFUSE("'%s' is not sim or verbs", text) : WEIR_OK;
    plan->device = WEIR_EXEC_TAPPED;
    plan->on_stall = WEIR_STALL_REPORT;
    return WEIR_OK;
}

static enum weir_status set_fabric(struct weir_exec_plan *plan, const char *text,
                                   struct weir_error *error)
{
    if (!g_regex_match_simple("^[A-Za-z0-9._-]{1,64}\\z", text, 0, 0))
        return REFUSE("a name is 1 to 64 letters, digits, dots, dashes and underscores");
    plan->fabric = text;
    return WEIR_OK;
}

static enum weir_status set_seed(struct weir_exec_plan *plan, const char *text,
                                 struct weir_error *error)
{
    return weir_count_parse(text, &plan->seed, error);
}

static enum weir_status set_schedule(struct weir_exec_plan *plan, const char *text,
                                     struct weir_error *error)
{
    return weir_exec_schedule_load(text, plan, error);
}

static enum weir_status set_setting(struct weir_exec_plan *plan, const char *text,
                                    struct weir_error *error)
{
    enum weir_status status = weir_settings_assign(&plan->settings, text, error);
    if (status == WEIR_OK && g_ascii_strncasecmp(text, "trace", strlen("trace")) != 0)
        return REFUSE("only the trace's settings apply to a verbs program. One that uses Weir "
                      "reads the others from WEIR_<KEY> in its environment");
    return status;
}

static enum weir_status set_output(struct weir_exec_plan *plan, const char *text,
                                   struct weir_error *error)
{
    if (!*text)
        return REFUSE("the folder needs a name");
    return weir_output_folder_set(&plan->settings, text, error);
}

static enum weir_status check_sense(const struct weir_exec_options *o,
                                    const struct weir_exec_plan *plan, struct weir_error *error)
{
    if (plan->device == WEIR_EXEC_TAPPED &&
        (plan->fabric || plan->roce || plan->faults || plan->deterministic))
        return REFUSE("--nic verbs only records; --fabric, --roce, --fault, --deterministic and "
                      "--schedule need the simulated NIC");
    if (plan->deterministic && plan->fabric)
        return REFUSE("a repeatable run needs all its processes under one command, so it cannot "
                      "take --fabric; try -- sh -c 'SERVER & CLIENT; wait'");
    if (o->schedule && (o->seed || o->faults))
        return REFUSE("a schedule holds its own choices and faults, so it takes no --seed or "
                      "--fault");
    if (plan->settings.trace == WEIR_TRACE_OFF &&
        (plan->stall_ns || plan->expects || o->output || plan->device == WEIR_EXEC_TAPPED))
        return REFUSE("-o, --stall, --expect and --nic verbs need the trace, which is off");
    return WEIR_OK;
}

enum weir_status weir_exec_options_apply(const struct weir_exec_options *options,
                                         struct weir_exec_plan *plan, struct weir_error *error)
{
    const struct weir_exec_options *o = options;
#define ONE(text) ((char *[]){text, NULL})
    const struct {
        const char *option;
        char **texts;
        enum weir_status (*set)(struct weir_exec_plan *, const char *, struct weir_error *);
    } steps[] = {
        {"--schedule", ONE(o->schedule), set_schedule},
        {"--nic", ONE(o->nic), set_nic},
        {"--fabric", ONE(o->fabric), set_fabric},
        {"--set", o->settings, set_setting},
        {"-o", ONE(o->output), set_output},
        {"--seed", ONE(o->seed), set_seed},
        {"--fault", o->faults, weir_exec_add_fault},
        {"--stall", ONE(o->stall), weir_exec_set_stall},
        {"--on-stall", ONE(o->on_stall), set_on_stall},
        {"--expect", ONE(o->expect), set_expectation},
    };
    plan->roce = o->roce;
    plan->deterministic = o->deterministic;
    plan->require_device = o->require_device;
    plan->json = o->json;
    plan->quiet = o->quiet;
    for (size_t i = 0; i < WEIR_LEN(steps); i++) {
        for (char **text = steps[i].texts; text && *text; text++) {
            if (steps[i].set(plan, *text, error) == WEIR_OK)
                continue;
            weir_error_prefix(error, "%s: ", steps[i].option);
            return error->status;
        }
    }
    /* On a real device, the trace is the whole purpose. */
    if (plan->device == WEIR_EXEC_TAPPED && !*plan->settings.trace_dir)
        set_output(plan, "run.trace", error);
    bool expects_trouble = plan->expects && (plan->any_verdict || plan->expected.verdict);
    if (!plan->stall_ns && (o->on_stall || expects_trouble))
        plan->stall_ns = USUAL_STALL_NS;
    return check_sense(o, plan, error);
}

void weir_exec_options_clear(struct weir_exec_options *options)
{
    char *texts[] = {options->nic,   options->output,   options->fabric, options->seed,
                     options->stall, options->on_stall, options->expect, options->schedule};
    for (size_t i = 0; i < WEIR_LEN(texts); i++)
        g_free(texts[i]);
    g_strfreev(options->settings);
    g_strfreev(options->faults);
}
