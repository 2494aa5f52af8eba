/* The component: what Open MPI finds in the shared object, and the life of Weir's context.
 *
 * Open MPI starts its components, then has all ranks exchange what the components published (the
 * "modex"), and then names the peers. So a join begins in the first step and finishes in the
 * third, and Weir adds no barrier of its own. */
#include "ompi/btl.h"

#include <opal/mca/btl/base/base.h>
#include <opal/mca/pmix/pmix.h>
#include <opal/util/argv.h>

enum {
    VERBOSE_NOTES = 1 /* The least btl_base_verbose that shows them. */
};

struct weir_btl weir_btl;

/* The MCA parameters. Open MPI owns the strings, which are NULL unless the user gave a value. */
static char **values, *flaws;

void weir_btl_complain(const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "weir: rank %u: %s\n", OPAL_PROC_MY_NAME.vpid, text);
}

static void on_note(WEIR_BTL_UNUSED void *user, bool warning, const char *text)
{
    if (warning)
        weir_btl_complain("warning: %s", text);
    else
        opal_output_verbose(VERBOSE_NOTES, opal_btl_base_framework.framework_output, "weir: %s",
                            text);
}

static void offer_parameter(const char *name, const char *help, mca_base_var_type_t type,
                            void *value)
{
    mca_base_component_var_register(&mca_btl_weir_component.btl_version, name, help, type, NULL, 0,
                                    0, OPAL_INFO_LVL_4, MCA_BASE_VAR_SCOPE_READONLY, value);
}

/* Each setting KEY is the parameter btl_weir_KEY. They are all text, so that Weir reads the units.
 */
static int offer_parameters(void)
{
    size_t count = 0;
    while (weir_settings_key(count))
        count++;
    if (!values && !(values = calloc(count + 1, sizeof *values)))
        return OPAL_ERR_OUT_OF_RESOURCE;
    for (size_t i = 0; i < count; i++) {
        char help[512];
        snprintf(help, sizeof help, "%s (default: %s)", weir_settings_help(i),
                 weir_settings_default(i));
        offer_parameter(weir_settings_key(i), help, MCA_BASE_VAR_TYPE_STRING, &values[i]);
    }
    offer_parameter("flaws", "Known bugs to switch on, separated by commas",
                    MCA_BASE_VAR_TYPE_STRING, &flaws);
    offer_parameter("patience_ms",
                    "How long a rank that only polls, or has threads, must find nothing before it "
                    "counts as blocked",
                    MCA_BASE_VAR_TYPE_UNSIGNED_INT, &weir_btl_patience_ms);
    return OPAL_SUCCESS;
}

/* Open MPI still writes to the parameters after it has closed the component. */
__attribute__((destructor)) static void unload(void)
{
    free(values);
}

static enum weir_status read_parameters(struct weir_settings *settings, struct weir_error *error)
{
    enum weir_status status = WEIR_OK;
    for (size_t i = 0; status == WEIR_OK && weir_settings_key(i); i++)
        if (values[i] && *values[i])
            status = weir_settings_set(settings, weir_settings_key(i), values[i], error);
    char **names = flaws ? opal_argv_split(flaws, ',') : NULL;
    for (char **name = names; status == WEIR_OK && name && *name; name++)
        status = weir_settings_add_flaw(settings, *name, error);
    opal_argv_free(names);
    return status;
}

static enum weir_status choose_settings(struct weir_settings *settings, bool one_host,
                                        struct weir_error *error)
{
    weir_settings_on_note(settings, on_note, NULL);
    /* Weir's queues are in the trace, and those that ob1 would keep instead are not. */
    weir_settings_set(settings, "max_operations", "16777216", NULL);
    /* Between hosts, osc/rdma's locks are reached through the BTL, by their owner too. Its atomics
     * are the processor's (rdma.c), which a device's need not agree with. */
    if (!one_host)
        weir_settings_set(settings, "atomics", "host", NULL);
    enum weir_status status = weir_settings_read_environment(settings, error);
    if (status == WEIR_OK)
        status = read_parameters(settings, error);
    if (weir_btl.threads)
        weir_settings_set(settings, "threads", "on", NULL);
    return status;
}

bool weir_btl_find_card(WEIR_BTL_UNUSED void *user, int rank, struct weir_card *card)
{
    opal_process_name_t name = {OPAL_PROC_MY_NAME.jobid, rank};
    uint8_t *bytes = NULL;
    size_t length = 0;
    int code;
    OPAL_MODEX_RECV(code, &mca_btl_weir_component.btl_version, &name, &bytes, &length);
    bool found = code == OPAL_SUCCESS && length == sizeof *card;
    if (found)
        memcpy(card, bytes, length);
    free(bytes);
    return found;
}

static int count_ranks(void)
{
    opal_process_name_t job = {OPAL_PROC_MY_NAME.jobid, OPAL_VPID_WILDCARD};
    uint32_t ranks = 1, *into = &ranks;
    int code;
    OPAL_MODEX_RECV_VALUE(code, OPAL_PMIX_JOB_SIZE, &job, &into, OPAL_UINT32);
    return code == OPAL_SUCCESS ? (int)ranks : 1;
}

static enum weir_status begin_join(struct weir_card *card, struct weir_error *error)
{
    int ranks = count_ranks(), elsewhere = ranks - 1 - (int)opal_process_info.num_local_peers;
    struct weir_settings *settings = weir_settings_new();
    enum weir_status status =
        settings ? choose_settings(settings, !elsewhere, error) : error->status;
    if (status == WEIR_OK)
        status = weir_join_begin(settings,
                                 WEIR_ARGS(weir_roster, .rank = (int)OPAL_PROC_MY_NAME.vpid,
                                           .ranks = ranks, .ranks_elsewhere = elsewhere,
                                           .find = weir_btl_find_card),
                                 &weir_btl.join, card, error);
    weir_settings_free(settings);
    return status;
}

static mca_btl_base_module_t **init(int *count, WEIR_BTL_UNUSED bool progress_threads,
                                    bool mpi_threads)
{
    struct weir_error error = {WEIR_ERR_NO_MEMORY, "out of memory"};
    struct weir_card card;
    int code = OPAL_ERROR;
    weir_btl = (struct weir_btl){.threads = mpi_threads || opal_using_threads()};
    mca_btl_base_module_t **modules = malloc(sizeof(void *));
    if (modules && begin_join(&card, &error) == WEIR_OK)
        OPAL_MODEX_SEND(code, OPAL_PMIX_GLOBAL, &mca_btl_weir_component.btl_version, &card,
                        sizeof card)
    *count = code == OPAL_SUCCESS;
    if (code != OPAL_SUCCESS) {
        weir_btl_complain("cannot start: %s", weir_btl.join ? opal_strerror(code) : error.message);
        weir_join_cancel(weir_btl.join);
        free(modules);
        return NULL;
    }
    modules[0] = &weir_btl.module;
    weir_btl_offer_peers(modules[0]);
    return modules;
}

static void on_failure(WEIR_BTL_UNUSED struct weir_context *context, WEIR_BTL_UNUSED void *user,
                       WEIR_BTL_UNUSED int peer, enum weir_status status)
{
    weir_btl_result(status);
}

int weir_btl_start(void)
{
    if (!weir_btl.join)
        return weir_btl.context ? OPAL_SUCCESS : OPAL_ERR_NOT_AVAILABLE;
    struct weir_error error;
    enum weir_status status = weir_join_finish(weir_btl.join, &weir_btl.context, &error);
    weir_btl.join = NULL;
    if (status != WEIR_OK) {
        weir_btl_complain("cannot start: %s", error.message);
        return OPAL_ERR_NOT_AVAILABLE;
    }
    weir_context_on_failure(weir_btl.context, on_failure, NULL);
    weir_btl_offer_rdma(&weir_btl.module);
    int code = weir_btl_offer_sends(&weir_btl.module);
    if (code != OPAL_SUCCESS) {
        weir_context_free(weir_btl.context);
        weir_btl.context = NULL;
    }
    return code;
}

/* MPI_Finalize has had its barrier, so every peer is on its way here too. */
int weir_btl_finalize(WEIR_BTL_UNUSED mca_btl_base_module_t *module)
{
    weir_btl.closing = true;
    weir_join_cancel(weir_btl.join);
    if (weir_btl.context)
        weir_context_announce(weir_btl.context, WEIR_FINISHED, 0, "MPI_Finalize");
    enum weir_status status = weir_context_close(weir_btl.context);
    if (status != WEIR_OK)
        weir_btl_complain("warning: while closing: %s", weir_status_message(status));
    weir_btl.join = NULL;
    weir_btl.context = NULL;
    weir_btl_free_spares();
    return OPAL_SUCCESS;
}

mca_btl_base_component_t mca_btl_weir_component = {
    .btl_version = {MCA_BTL_DEFAULT_VERSION("weir"),
                    .mca_register_component_params = offer_parameters},
    .btl_init = init,
    .btl_progress = weir_btl_progress,
};
