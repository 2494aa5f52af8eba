/* The flags are MCA parameters in the environment, as OMPI_MCA_NAME. mpirun passes those on to
 * every rank on every host, and they overrule its configuration files. Only its command line
 * overrules them, so that is checked. */
#include "mpirun/flags.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "console/program.h"
#include "launch/options.h"

#define COMPONENT_FOLDER "lib/weir/openmpi"
#define COMPONENT "mca_btl_weir.so"

/* Each of these frameworks has components with a network or shared memory of their own. osc/sm
 * stays because MPI_Win_allocate_shared asks for shared memory by name. */
static const struct {
    const char *name, *value;
} choices[] = {
    {"pml", "ob1"},
    {"btl", "self,weir"},
    {"osc", "rdma,sm"},
    {"osc_rdma_btls", "weir"},
    {"coll", "basic,inter,libnbc,self,tuned"},
};

static bool is_option(const char *argument, const char *name)
{
    return argument[0] == '-' && g_str_equal(argument + 1 + (argument[1] == '-'), name);
}

static bool narrows(const char *theirs, const char *ours)
{
    g_auto(GStrv) asked = g_strsplit(theirs, ",", -1);
    g_auto(GStrv) allowed = g_strsplit(ours, ",", -1);
    for (char **name = asked; *name; name++)
        if (!g_strv_contains((const char *const *)allowed, *name))
            return false;
    return *asked != NULL;
}

static enum weir_status check_parameter(const char *name, const char *value,
                                        struct weir_error *error)
{
    for (size_t i = 0; i < WEIR_LEN(choices); i++)
        if (g_str_equal(name, choices[i].name) && !narrows(value, choices[i].value))
            return WEIR_FAIL(error, WEIR_ERR_INVALID,
                             "'--mca %s %s' could take traffic away from Weir; leave it out, and "
                             "it will be '%s'",
                             name, value, choices[i].value);
    /* Then this command would watch the wrong folder, or check the wrong device. */
    if (g_str_has_prefix(name, "btl_weir_trace") || g_str_equal(name, "btl_weir_nic"))
        return WEIR_FAIL(error, WEIR_ERR_INVALID,
                         "give '--mca %s %s' before the '--', as '--set %s=%s'", name, value,
                         name + strlen("btl_weir_"), value);
    return WEIR_OK;
}

enum weir_status weir_mpirun_check_arguments(char *const *arguments, struct weir_error *error)
{
    for (char *const *at = arguments; at[0] && at[1] && at[2]; at++)
        if ((is_option(*at, "mca") || is_option(*at, "gmca")) &&
            check_parameter(at[1], at[2], error) != WEIR_OK)
            return WEIR_ERR_INVALID;
    return WEIR_OK;
}

bool weir_mpirun_names_hosts(char *const *arguments)
{
    static const char *const options[] = {
        "H", "host", "hostfile", "machinefile", "default-hostfile", "rankfile", "rf", "app"};
    static const char *const allocations[] = {"SLURM_JOB_ID", "PBS_NODEFILE", "LSB_JOBID",
                                              "PE_HOSTFILE"};
    for (size_t i = 0; i < WEIR_LEN(allocations); i++)
        if (g_getenv(allocations[i]))
            return true;
    for (; *arguments; arguments++)
        for (size_t i = 0; i < WEIR_LEN(options); i++)
            if (is_option(*arguments, options[i]))
                return true;
    return false;
}

static void set(GPtrArray *variables, const char *prefix, const char *name, const char *value)
{
    g_ptr_array_add(variables, g_strconcat("OMPI_MCA_", prefix, name, "=", value, NULL));
}

/* The path replaces Open MPI's own, so it must name that too. */
static enum weir_status set_component_path(GPtrArray *variables, struct weir_error *error)
{
    if (*WEIR_OMPI_TROUBLE)
        return WEIR_FAIL(error, WEIR_ERR_UNSUPPORTED,
                         "this Weir was built without its Open MPI component: %s",
                         WEIR_OMPI_TROUBLE);
    g_autofree char *folder = weir_installed_path(COMPONENT_FOLDER);
    g_autofree char *component = g_build_filename(folder, COMPONENT, NULL);
    if (!g_file_test(component, G_FILE_TEST_EXISTS))
        return WEIR_FAIL(error, WEIR_ERR_UNSUPPORTED, "%s is missing; install Weir again",
                         component);
    if (strchr(folder, ':'))
        return WEIR_FAIL(error, WEIR_ERR_UNSUPPORTED,
                         "Open MPI cannot load %s, whose path has a colon", component);
    const char *theirs = g_getenv("OMPI_MCA_mca_base_component_path");
    g_autofree char *path = g_strjoin(":", folder, theirs ? theirs : WEIR_OMPI_COMPONENTS, NULL);
    set(variables, "", "mca_base_component_path", path);
    return WEIR_OK;
}

static void set_setting(GPtrArray *variables, const struct weir_settings *settings,
                        const struct weir_setting *row)
{
    g_autofree char *value = weir_setting_text(settings, row);
    set(variables, "btl_weir_", row->name, value);
}

enum weir_status weir_mpirun_set_flags(const struct weir_settings *settings, GPtrArray *variables,
                                       struct weir_error *error)
{
    for (size_t i = 0; i < WEIR_LEN(choices); i++)
        set(variables, "", choices[i].name, choices[i].value);
    /* With more ranks than cores, Open MPI then also has an idle rank yield its processor. */
    if (!g_getenv("OMPI_MCA_rmaps_base_oversubscribe"))
        set(variables, "", "rmaps_base_oversubscribe", "1");

    for (size_t i = 0; i < weir_setting_count; i++)
        if (weir_settings_given_at(settings, weir_setting_rows[i].offset))
            set_setting(variables, settings, &weir_setting_rows[i]);
    g_autoptr(GString) flaws = g_string_new("");
    for (size_t flaw = 0; flaw < WEIR_FLAW_COUNT; flaw++)
        if (weir_flawed(settings, flaw))
            g_string_append_printf(flaws, "%s%s", flaws->len ? "," : "",
                                   weir_words_name(&weir_flaw_words, flaw));
    if (flaws->len)
        set(variables, "btl_weir_", "flaws", flaws->str);
    return set_component_path(variables, error);
}
