/* Soft-RoCE on this machine's own kernel.
 *
 * If a device is there, nothing needs booting, and this is also how `weir softroce` behaves inside
 * its own guest. Only weir_host_add_device() changes the machine; the rest reads sysfs. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "console/program.h"
#include "softroce/job.h"
#include "softroce/watch.h"

/* SYSFS_PATH moves sysfs for libibverbs, so it does for us. */
static char *class_folder(const char *class)
{
    const char *sysfs = g_getenv("SYSFS_PATH");
    return g_build_filename(sysfs ? sysfs : "/sys", "class", class, NULL);
}

/* With `word` NULL, whether the attribute exists. */
static bool attribute_has(const char *class, const char *entry, const char *name, const char *word)
{
    g_autofree char *folder = class_folder(class);
    g_autofree char *path = g_build_filename(folder, entry, name, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return false;
    g_auto(GStrv) words = g_strsplit_set(text, " \n", -1);
    return !word || g_strv_contains((const char *const *)words, word);
}

/* A container sees its host's devices in sysfs, but usually has no node to open them by. */
static bool is_out_of_reach(const char *device)
{
    g_autofree char *folder = class_folder("infiniband_verbs");
    g_autoptr(GDir) nodes = g_dir_open(folder, 0, NULL);
    for (const char *node; nodes && (node = g_dir_read_name(nodes));) {
        g_autofree char *path = g_build_filename("/dev/infiniband", node, NULL);
        if (attribute_has("infiniband_verbs", node, "ibdev", device))
            return access(path, R_OK | W_OK) != 0;
    }
    return false;
}

/* A device may have any name. Only software devices have a parent link, and of those Soft-RoCE is
 * the channel adapter; Soft-iWARP is an RNIC. */
static bool is_usable_softroce(const char *device)
{
    return attribute_has("infiniband", device, "parent", NULL) &&
           attribute_has("infiniband", device, "node_type", "CA") &&
           attribute_has("infiniband", device, "ports/1/state", "ACTIVE") &&
           !is_out_of_reach(device);
}

bool weir_host_has_device(void)
{
    g_autofree char *folder = class_folder("infiniband");
    g_autoptr(GDir) devices = g_dir_open(folder, 0, NULL);
    for (const char *device; devices && (device = g_dir_read_name(devices));)
        if (is_usable_softroce(device))
            return true;
    return false;
}

enum weir_status weir_host_add_device(struct weir_error *error)
{
    const char *link = WEIR_SOFTROCE_LINK, *address = WEIR_SOFTROCE_ADDRESS "/24";
    const struct {
        bool done; /* By an earlier attempt that got part of the way. */
        const char *const *argv;
    } steps[] = {
        {false, WEIR_ARGV("modprobe", "--all", "rdma_rxe", "rdma_ucm")},
        {attribute_has("net", link, "ifindex", NULL),
         WEIR_ARGV("ip", "link", "add", link, "mtu", WEIR_SOFTROCE_MTU, "type", "dummy")},
        {false, WEIR_ARGV("ip", "address", "replace", address, "dev", link)},
        {false, WEIR_ARGV("ip", "link", "set", link, "up")},
        {attribute_has("infiniband", WEIR_SOFTROCE_DEVICE, "parent", link),
         WEIR_ARGV("rdma", "link", "add", WEIR_SOFTROCE_DEVICE, "type", "rxe", "netdev", link)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        if (!steps[i].done && weir_program_run(steps[i].argv, NULL, error) != WEIR_OK) {
            weir_error_prefix(error, "--host needs root and the rdma_rxe module (on Ubuntu, the "
                                     "package linux-modules-extra-$(uname -r)): ");
            return error->status;
        }
    }
    if (!weir_host_has_device())
        return WEIR_FAIL(error, WEIR_ERR_SYSTEM,
                         "added " WEIR_SOFTROCE_DEVICE ", but it is down or /dev/infiniband lacks "
                         "it; leave out --host to use a guest");
    return WEIR_OK;
}

/* Returns only if the command could not be started. */
static int become(char **command)
{
    execvp(command[0], command);
    int reason = errno;
    fprintf(stderr, "%s: cannot run %s: %s\n", g_get_prgname(), command[0], g_strerror(reason));
    return reason == ENOENT ? WEIR_EXIT_NOT_FOUND : WEIR_EXIT_CANNOT_RUN;
}

/* Signals go to the child's whole group, so that a script's children stop with it. */
static void supervise(struct weir_watch *watch, pid_t child, struct weir_softroce_outcome *outcome)
{
    bool stopping = false;
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        struct pollfd own;
        int event = weir_watch_wait(watch, &own, 1);
        if (event == SIGCHLD || event == WEIR_WATCH_READY)
            continue;
        int request = event == WEIR_WATCH_DEADLINE ? SIGTERM : event;
        outcome->timed_out |= !stopping && event == WEIR_WATCH_DEADLINE;
        kill(-child, stopping ? SIGKILL : request);
        stopping = true;
        weir_watch_allow(watch, WEIR_JOB_GRACE_SECONDS * WEIR_SECOND);
    }
    if (stopping)
        kill(-child, SIGKILL);
    outcome->exit_status = weir_program_exit_status(status);
}

enum weir_status weir_host_run(const struct weir_softroce_job *job,
                               struct weir_softroce_outcome *outcome, struct weir_error *error)
{
    if (job->timeout_ns == WEIR_NEVER) {
        outcome->exit_status = become(job->command);
        return WEIR_OK;
    }
    struct weir_watch watch;
    enum weir_status status = weir_watch_begin(&watch, error);
    if (status != WEIR_OK)
        return status;
    weir_watch_allow(&watch, job->timeout_ns);
    pid_t child = weir_program_fork();
    if (child == 0)
        _exit(become(job->command));
    if (child > 0)
        supervise(&watch, child, outcome);
    else
        status = WEIR_FAIL(error, WEIR_ERR_SYSTEM, "cannot fork: %s", g_strerror(errno));
    weir_watch_end(&watch);
    return status;
}
