/* weir softroce: runs a command where a Soft-RoCE device exists. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "cli/commands.h"
#include "console/cli.h"
#include "softroce/folders.h"
#include "softroce/job.h"

/* The guest would see the same files, so a mistyped command need not wait for a boot. */
static bool is_missing(const char *command)
{
    if (strchr(command, '/'))
        return !g_file_test(command, G_FILE_TEST_EXISTS);
    g_autofree char *path = g_find_program_in_path(command);
    return !path;
}

static enum weir_status place_and_run(const struct weir_softroce_job *job, bool may_change_host,
                                      struct weir_softroce_outcome *outcome,
                                      struct weir_error *error)
{
    signal(SIGCHLD, SIG_DFL); /* Inherited as ignored, it would discard our children's statuses. */
    bool on_host = !job->kernel && weir_host_has_device();
    if (!on_host && !may_change_host)
        return weir_guest_run(job, outcome, error);
    if (job->mounts) { /* Not needed here, but a mistake should show on every machine. */
        g_autoptr(GArray) folders = weir_folders_plan(job->mounts, error);
        if (!folders)
            return error->status;
    }
    enum weir_status status = on_host ? WEIR_OK : weir_host_add_device(error);
    return status == WEIR_OK ? weir_host_run(job, outcome, error) : status;
}

static int run(struct weir_softroce_job *job, const char *timeout, bool may_change_host)
{
    struct weir_error error;
    if (timeout && weir_time_parse(timeout, &job->timeout_ns, &error) != WEIR_OK)
        return weir_cli_misuse("--timeout: %s", error.message);
    if (job->timeout_ns == 0)
        job->timeout_ns = WEIR_NEVER;
    if (may_change_host && (job->kernel || job->kvm))
        return weir_cli_misuse("--host boots no guest, so it cannot go with --kernel or --kvm");
    if (is_missing(job->command[0])) {
        fprintf(stderr, "%s: %s: command not found\n", g_get_prgname(), job->command[0]);
        return WEIR_EXIT_NOT_FOUND;
    }
    struct weir_softroce_outcome outcome = {0};
    if (place_and_run(job, may_change_host, &outcome, &error) != WEIR_OK)
        return weir_cli_fail(&error);
    if (!outcome.timed_out)
        return outcome.exit_status;
    fprintf(stderr, "%s: %s timed out after %s\n", g_get_prgname(), job->command[0],
            weir_time_text(job->timeout_ns).text);
    return WEIR_EXIT_TIMED_OUT;
}

int weir_command_softroce(int argc, char **argv)
{
    g_autofree char *timeout = NULL;
    g_autofree char *kernel = NULL;
    g_auto(GStrv) mounts = NULL;
    gboolean kvm = FALSE, host = FALSE;
    const GOptionEntry options[] = {
        {"timeout", 0, 0, G_OPTION_ARG_STRING, &timeout,
         "Stop the command after this long, such as 90s, and exit with 124", "TIME"},
        {"mount", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &mounts,
         "Let the guest write this folder as well as the current one (repeatable)", "DIR"},
        {"kernel", 0, 0, G_OPTION_ARG_FILENAME, &kernel,
         "Boot this kernel: an image, an unpacked package or a .deb", "PATH"},
        {"kvm", 0, 0, G_OPTION_ARG_NONE, &kvm, "Run the guest with KVM instead of emulating it"},
        {"host", 0, 0, G_OPTION_ARG_NONE, &host,
         "Add a device to this machine instead of booting a guest (needs root)"},
        {NULL},
    };
    const struct weir_usage usage = {
        "-- COMMAND...",
        "Run a command where a Soft-RoCE device exists: here if there is one, and otherwise in a\n"
        "QEMU guest that sees this machine's files.",
        1, -1, options};
    if (!weir_cli_parse(&usage, &argc, &argv))
        return WEIR_EXIT_USAGE;
    struct weir_softroce_job job = {argv + 1, WEIR_NEVER, mounts, kernel, kvm};
    return run(&job, timeout, host);
}
