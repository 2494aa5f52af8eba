/* Other people's programs.
 *
 * Booting a guest takes half a dozen of them, and any may be missing. Each is listed here with the
 * package that provides it, so that every such failure comes with its remedy. No program started
 * here outlives weir, even when weir is killed. */
#include "console/program.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define INSTALL(package) "install the package " package
#define NO_APT "this is not Debian or Ubuntu, so name a kernel with --kernel"

static const struct {
    const char *program, *remedy;
} remedies[] = {
    {"apt-cache", NO_APT},
    {"apt-get", NO_APT},
    {"busybox", INSTALL("busybox-static")},
    {"dpkg-deb", INSTALL("dpkg")},
    {"gzip", INSTALL("gzip")},
    {"ip", INSTALL("iproute2")},
    {"modinfo", INSTALL("kmod")},
    {"modprobe", INSTALL("kmod")},
    {"qemu-system-aarch64", INSTALL("qemu-system-arm")},
    {"qemu-system-x86_64", INSTALL("qemu-system-x86")},
    {"rdma", INSTALL("iproute2")},
    {"setpriv", INSTALL("util-linux")},
    {"xz", INSTALL("xz-utils")},
    {"zstd", INSTALL("zstd")},
};

char *weir_program_find(const char *name, struct weir_error *error)
{
    /* Debian leaves these out of an ordinary user's PATH. */
    static const char *const prefixes[] = {"", "/usr/sbin/", "/sbin/"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        g_autofree char *candidate = g_strconcat(prefixes[i], name, NULL);
        g_autofree char *path = g_find_program_in_path(candidate);
        if (path)
            return g_canonicalize_filename(path, NULL);
    }
    const char *remedy = INSTALL("coreutils");
    for (size_t i = 0; i < G_N_ELEMENTS(remedies); i++)
        if (strcmp(remedies[i].program, name) == 0)
            remedy = remedies[i].remedy;
    weir_error_set(error, WEIR_ERR_SYSTEM, "cannot find %s; %s", name, remedy);
    return NULL;
}

char *weir_installed_path(const char *relative)
{
    g_autofree char *command = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *path = g_build_filename(command ? command : "", "../..", relative, NULL);
    return g_canonicalize_filename(path, "/");
}

static void die_with_parent(void *parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != *(pid_t *)parent) /* It died before we asked. */
        _exit(WEIR_EXIT_SIGNALLED + SIGKILL);
}

pid_t weir_program_fork(void)
{
    pid_t parent = getpid();
    pid_t child = fork();
    if (child >= 0)
        setpgid(child, 0); /* On both sides, because either may run first. */
    if (child == 0) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        die_with_parent(&parent);
    }
    return child;
}

int weir_program_exit_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? WEIR_EXIT_SIGNALLED + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}

enum weir_status weir_program_blame(struct weir_error *error, const char *what, const char *said)
{
    g_autofree char *copy = g_strstrip(g_strdelimit(g_strdup(said), "\r", ' '));
    size_t room = sizeof error->message - MIN(sizeof error->message, strlen(what) + sizeof ":\n");
    const char *tail = copy;
    while (strlen(tail) > room && strchr(tail, '\n'))
        tail = strchr(tail, '\n') + 1;
    return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "%s%s%s", what, *tail ? ":\n" : "", tail);
}

int weir_memory_file_new(const void *bytes, size_t size, struct weir_error *error)
{
    int fd = memfd_create("weir", MFD_CLOEXEC);
    if (fd >= 0 && (size == 0 || write(fd, bytes, size) == (ssize_t)size))
        return fd;
    weir_error_set(error, WEIR_ERR_SYSTEM, "cannot make a file in memory: %s", g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

GBytes *weir_memory_file_read(int fd)
{
    off_t end = lseek(fd, 0, SEEK_END);
    size_t size = (size_t)MAX(end, 0);
    char *bytes = g_malloc0(size + 1);
    ssize_t got = pread(fd, bytes, size, 0);
    return g_bytes_new_take(bytes, (size_t)MAX(got, 0));
}

/* Output goes to files, not pipes, since it may be binary and large. */
static bool spawn_and_wait(char **argv, const char *folder, int out, int complaints)
{
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", TRUE);
    pid_t parent = getpid();
    GPid child;
    int status;
    return g_spawn_async_with_fds(folder, argv, environment, G_SPAWN_DO_NOT_REAP_CHILD,
                                  die_with_parent, &parent, &child, -1, out, complaints, NULL) &&
           waitpid(child, &status, 0) == child && status == 0;
}

static void report_failure(const char *const *argv, int complaints, struct weir_error *error)
{
    g_autoptr(GBytes) said = weir_memory_file_read(complaints);
    g_autofree char *line = g_strjoinv(" ", (char **)argv);
    g_autofree char *what = g_strdup_printf("'%s' failed", line);
    weir_program_blame(error, what, g_bytes_get_data(said, NULL));
}

GBytes *weir_program_read(const char *const *argv, const char *folder, struct weir_error *error)
{
    char *path = weir_program_find(argv[0], error);
    if (!path)
        return NULL;
    g_auto(GStrv) found = g_strdupv((char **)argv);
    g_free(found[0]);
    found[0] = path;

    GBytes *printed = NULL;
    int out = weir_memory_file_new(NULL, 0, error);
    if (out < 0)
        return NULL;
    int complaints = weir_memory_file_new(NULL, 0, error);
    if (complaints >= 0) {
        if (spawn_and_wait(found, folder, out, complaints))
            printed = weir_memory_file_read(out);
        else
            report_failure(argv, complaints, error);
        close(complaints);
    }
    close(out);
    return printed;
}

enum weir_status weir_program_run(const char *const *argv, const char *folder,
                                  struct weir_error *error)
{
    g_autoptr(GBytes) printed = weir_program_read(argv, folder, error);
    return printed ? WEIR_OK : error->status;
}
