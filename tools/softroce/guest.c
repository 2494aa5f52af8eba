/* Soft-RoCE on a borrowed kernel, in QEMU.
 *
 * The guest has no disk and no network card. It reads the host's files over 9p and talks to us over
 * virtio ports. All that QEMU is given for one run is an inherited descriptor, and QEMU dies when
 * we do, so a run leaves nothing behind however it ends. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "console/program.h"
#include "softroce/folders.h"
#include "softroce/initrd.h"
#include "softroce/relay.h"

#if defined(__aarch64__)
#define QEMU "qemu-system-aarch64"
#define MACHINE "virt,gic-version=max"
#define EMULATED_CPU "max,pauth-impdef=on" /* The standard pointer cipher is slow to emulate. */
#define CONSOLE "ttyAMA0"
#define CLOCK_OPTION ""
#else
#define QEMU "qemu-system-x86_64"
#define MACHINE "pc"
#define EMULATED_CPU "max"
#define CONSOLE "ttyS0"
/* Or Linux distrusts the emulated TSC, and each reading of the clock is a call into QEMU. */
#define CLOCK_OPTION " tsc=reliable"
#endif

#define MEMORY "3G"
#define MOST_PROCESSORS 4
/* A panic ends QEMU. The rest skips work that only slows the boot of a throwaway guest. */
#define KERNEL_OPTIONS \
    "console=" CONSOLE \
    " quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check" CLOCK_OPTION

static const char *const port_names[WEIR_PORT_COUNT] = {"stdin", "stdout", "stderr", "control"};

struct guest {
    const struct weir_softroce_job *job;
    GArray *folders;
    char *qemu;
    struct weir_kernel kernel;
    int initrd, console;
    int our_ports[WEIR_PORT_COUNT], its_ports[WEIR_PORT_COUNT];
};

WEIR_PRINTF(3) static void add_option(GPtrArray *argv, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(argv, g_strdup(name));
    g_ptr_array_add(argv, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

/* QEMU acts as the caller, so files belong to the caller. Inode numbers are remapped because a
 * folder may span file systems. */
static void add_export(GPtrArray *argv, const char *tag, const char *path, bool writable)
{
    g_auto(GStrv) pieces = g_strsplit(path, ",", -1);
    g_autofree char *escaped = g_strjoinv(",,", pieces);
    add_option(argv, "-fsdev", "local,id=%s,path=%s,security_model=none,multidevs=remap%s", tag,
               escaped, writable ? "" : ",readonly=on");
    add_option(argv, "-device", "virtio-9p-pci,fsdev=%s,mount_tag=%s", tag, tag);
}

static void add_devices(GPtrArray *argv, const struct guest *guest)
{
    add_option(argv, "-device", "virtio-serial-pci,max_ports=%d", WEIR_PORT_COUNT + 1);
    for (int i = 0; i < WEIR_PORT_COUNT; i++) {
        const char *name = port_names[i];
        add_option(argv, "-chardev", "socket,id=%s,fd=%d", name, guest->its_ports[i]);
        add_option(argv, "-device", "virtserialport,chardev=%s,name=%s", name, name);
    }
    add_export(argv, "host", "/", false);
    for (guint i = 0; i < guest->folders->len; i++) {
        const struct weir_folder *folder = &g_array_index(guest->folders, struct weir_folder, i);
        g_autofree char *tag = g_strdup_printf("share%u", i);
        if (folder->shared)
            add_export(argv, tag, folder->path, true);
    }
}

static GPtrArray *qemu_arguments(const struct guest *guest)
{
    GPtrArray *argv = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(argv, g_strdup(guest->qemu));
    g_ptr_array_add(argv, g_strdup("-nodefaults"));
    g_ptr_array_add(argv, g_strdup("-no-reboot"));
    add_option(argv, "-machine", MACHINE);
    add_option(argv, "-accel", "%s", guest->job->kvm ? "kvm" : "tcg,thread=multi");
    add_option(argv, "-cpu", "%s", guest->job->kvm ? "host" : EMULATED_CPU);
    add_option(argv, "-smp", "%u", MIN(g_get_num_processors(), MOST_PROCESSORS));
    add_option(argv, "-m", MEMORY);
    add_option(argv, "-nic", "none");
    add_option(argv, "-display", "none");
    add_option(argv, "-serial", "stdio");
    add_option(argv, "-kernel", "%s", guest->kernel.image);
    add_option(argv, "-initrd", "/proc/self/fd/%d", guest->initrd);
    add_option(argv, "-append", KERNEL_OPTIONS);
    add_devices(argv, guest);
    g_ptr_array_add(argv, NULL);
    return argv;
}

/* In a process group of its own, so that Ctrl-C reaches only us and the guest gets to sync. */
static pid_t start_qemu(const struct guest *guest)
{
    g_autoptr(GPtrArray) argv = qemu_arguments(guest);
    pid_t child = weir_program_fork();
    if (child != 0)
        return child;
    close(STDIN_FILENO);
    open("/dev/null", O_RDONLY);
    dup2(guest->console, STDOUT_FILENO);
    dup2(guest->console, STDERR_FILENO);
    fcntl(guest->initrd, F_SETFD, 0);
    for (int i = 0; i < WEIR_PORT_COUNT; i++)
        fcntl(guest->its_ports[i], F_SETFD, 0);
    execv(guest->qemu, (char **)argv->pdata);
    _exit(WEIR_EXIT_CANNOT_RUN);
}

static void close_all(int *fds, int count)
{
    for (int i = 0; i < count; i++) {
        if (fds[i] >= 0)
            close(fds[i]);
        fds[i] = -1;
    }
}

/* The console explains a failure. If init gave up, the panic after it adds nothing. */
static enum weir_status quote_console(const struct guest *guest, struct weir_error *error)
{
    g_autoptr(GBytes) console = weir_memory_file_read(guest->console);
    g_autofree char *said = g_strdup(g_bytes_get_data(console, NULL));
    char *panic = strstr(said, "Kernel panic");
    if (panic)
        panic[strcspn(panic, "\r\n")] = '\0';
    g_autofree char *what = g_strconcat(
        error->message, guest->job->kvm ? " (--kvm needs access to /dev/kvm)" : "",
        guest->kernel.modules->len ? "" : " (no modules were found for its kernel)", NULL);
    return weir_program_blame(error, what, said);
}

static enum weir_status boot(struct guest *guest, struct weir_softroce_outcome *outcome,
                             struct weir_error *error)
{
    struct weir_watch watch;
    enum weir_status status = weir_watch_begin(&watch, error);
    if (status != WEIR_OK)
        return status;
    pid_t qemu = start_qemu(guest);
    if (qemu > 0) {
        close_all(guest->its_ports, WEIR_PORT_COUNT);
        status = weir_relay_run(&watch, guest->our_ports, guest->job->timeout_ns, outcome, error);
        kill(-qemu, SIGKILL);
        waitpid(qemu, NULL, 0);
    } else {
        status = WEIR_FAIL(error, WEIR_ERR_SYSTEM, "cannot fork: %s", g_strerror(errno));
    }
    weir_watch_end(&watch);
    return status == WEIR_ERR_PEER_GONE ? quote_console(guest, error) : status;
}

static bool open_ports(struct guest *guest, struct weir_error *error)
{
    for (int i = 0; i < WEIR_PORT_COUNT; i++) {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
            weir_error_set(error, WEIR_ERR_SYSTEM, "cannot make a socket: %s", g_strerror(errno));
            return false;
        }
        guest->our_ports[i] = ends[0];
        guest->its_ports[i] = ends[1];
    }
    return true;
}

/* If our caller closed a standard stream, one of our own descriptors would take its number. */
static void fill_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

enum weir_status weir_guest_run(const struct weir_softroce_job *job,
                                struct weir_softroce_outcome *outcome, struct weir_error *error)
{
    struct guest guest = {job, .initrd = -1, .console = -1};
    for (int i = 0; i < WEIR_PORT_COUNT; i++)
        guest.our_ports[i] = guest.its_ports[i] = -1;
    fill_standard_streams();

    bool ready = (guest.folders = weir_folders_plan(job->mounts, error)) &&
                 (guest.qemu = weir_program_find(QEMU, error)) &&
                 weir_kernel_get(&guest.kernel, job->kernel, error) == WEIR_OK &&
                 (guest.initrd = weir_initrd_make(job, &guest.kernel, guest.folders, error)) >= 0 &&
                 (guest.console = weir_memory_file_new(NULL, 0, error)) >= 0 &&
                 open_ports(&guest, error);
    enum weir_status status = ready ? boot(&guest, outcome, error) : error->status;

    close_all(guest.our_ports, WEIR_PORT_COUNT);
    close_all(guest.its_ports, WEIR_PORT_COUNT);
    close_all(&guest.initrd, 1);
    close_all(&guest.console, 1);
    weir_kernel_clear(&guest.kernel);
    g_free(guest.qemu);
    g_clear_pointer(&guest.folders, g_array_unref);
    return status;
}
