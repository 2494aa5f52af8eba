/* Two locks run a fabric's folder, and the kernel drops both for a process that dies. Each member
 * shares the lock on `members`; whoever can have it alone is the first to come, or the last to go.
 * The lock on the folder itself, the gate, lets one come or go at a time.
 *
 * If `weir exec` is killed, a janitor that it forked clears up. If that is killed too, the user's
 * next `weir exec` does. */
#include "exec/premises.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/job/job.h"
#include "console/tree.h"

#define MEMBERS "members"

char *weir_premises_path(const struct weir_premises *premises, const char *file)
{
    return g_build_filename(premises->folder, file, NULL);
}

/* Gives -1 if the folder is gone or not ours, as it may be by the time that the lock is had. */
static int lock_gate(const char *folder, int flags)
{
    int gate = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat held, named;
    if (gate < 0)
        return -1;
    if (fstat(gate, &held) == 0 && held.st_uid == geteuid() && flock(gate, LOCK_EX | flags) == 0 &&
        lstat(folder, &named) == 0 && named.st_ino == held.st_ino)
        return gate;
    close(gate);
    return -1;
}

static int open_members(int gate)
{
    return openat(gate, MEMBERS, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

static void remove_with_temporary_trace(const char *folder)
{
    g_autofree char *mark = g_build_filename(folder, WEIR_TEMPORARY_MARK, NULL);
    g_autofree char *link = g_build_filename(folder, WEIR_TRACE_LINK, NULL);
    g_autofree char *trace = g_file_read_link(link, NULL);
    if (trace && g_file_test(mark, G_FILE_TEST_IS_SYMLINK))
        weir_tree_remove(trace);
    weir_tree_remove(folder);
}

static bool remove_if_deserted(const char *folder, int flags)
{
    int gate = lock_gate(folder, flags);
    if (gate < 0)
        return false;
    int members = openat(gate, MEMBERS, O_RDWR | O_CLOEXEC);
    bool deserted = members >= 0 && flock(members, LOCK_EX | LOCK_NB) == 0;
    if (deserted)
        remove_with_temporary_trace(folder);
    if (members >= 0)
        close(members);
    else
        rmdir(folder);
    close(gate);
    return deserted;
}

static void sweep(const char *root, const char *prefix)
{
    g_autoptr(GDir) listing = g_dir_open(root, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *folder = g_build_filename(root, name, NULL);
        if (g_str_has_prefix(name, prefix))
            remove_if_deserted(folder, LOCK_NB);
    }
}

/* Processes that are left with a seat would spin, or wait for a turn, for ever. */
static void evict(const struct weir_premises *premises, bool every_party)
{
    uint64_t pid_space = weir_own_pid_space();
    for (uint32_t i = 1; i < WEIR_SEATS; i++) {
        const struct weir_seat *seat = &premises->hall->seats[i];
        if (weir_seat_tenant(seat) && seat->pid_space == pid_space &&
            (every_party || seat->party == premises->party))
            kill(seat->pid, SIGKILL);
    }
}

static void keep_house(const struct weir_premises *premises, int lifeline)
{
    setsid();
    dup2(lifeline, STDIN_FILENO);
    int membership = dup2(premises->membership, STDOUT_FILENO);
    closefrom(STDERR_FILENO);
    char nothing;
    while (read(STDIN_FILENO, &nothing, 1) < 0 && errno == EINTR)
        continue;
    /* A dying process's files close in no fixed order, so its lock may outlast the lifeline. */
    flock(membership, LOCK_UN);
    evict(premises, remove_if_deserted(premises->folder, 0));
    _exit(0);
}

static void hire_janitor(struct weir_premises *premises)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    premises->janitor = fork();
    if (premises->janitor == 0)
        keep_house(premises, ends[0]);
    close(ends[0]);
    premises->lifeline = ends[1];
}

static enum weir_status cannot(const struct weir_premises *premises, struct weir_error *error)
{
    return WEIR_FAIL(error, WEIR_ERR_SYSTEM, "cannot lay the fabric in %s: %s", premises->folder,
                     g_strerror(errno));
}

static enum weir_status pass_gate(struct weir_premises *premises, struct weir_error *error)
{
    for (int tries = 0; premises->gate < 0; tries++) {
        if (tries == 100 || (mkdir(premises->folder, S_IRWXU) != 0 && errno != EEXIST))
            return cannot(premises, error);
        if (weir_folder_check_private(premises->folder, error) != WEIR_OK &&
            access(premises->folder, F_OK) == 0)
            return WEIR_ERR_INVALID;
        premises->gate = lock_gate(premises->folder, 0);
    }
    premises->membership = open_members(premises->gate);
    return premises->membership < 0 ? cannot(premises, error) : WEIR_OK;
}

static enum weir_status map_hall(struct weir_premises *premises, struct weir_error *error)
{
    g_autofree char *path = weir_premises_path(premises, WEIR_HALL_FILE);
    size_t size = premises->first ? sizeof *premises->hall : 0;
    struct weir_hall *hall = weir_shared_map(path, &size);
    if (!hall)
        return cannot(premises, error);
    if (premises->first)
        weir_hall_init(hall);
    if (size != sizeof *hall || hall->layout != WEIR_HALL_LAYOUT) {
        munmap(hall, size);
        return WEIR_FAIL(error, WEIR_ERR_INVALID, "another version of Weir laid that fabric");
    }
    premises->hall = hall;
    premises->party = ++hall->parties;
    return WEIR_OK;
}

enum weir_status weir_premises_enter(struct weir_premises *premises, const char *name,
                                     struct weir_error *error)
{
    g_autofree char *root = g_canonicalize_filename(
        access("/dev/shm", W_OK | X_OK) == 0 ? "/dev/shm" : weir_temporary_root(), NULL);
    g_autofree char *prefix = g_strdup_printf(WEIR_PREMISES_PREFIX "%u-", geteuid());
    /* No user's name has an `@`. */
    g_autofree char *own = g_strdup_printf("@%d-%08x", getpid(), g_random_int());
    *premises = (struct weir_premises){.gate = -1, .membership = -1, .lifeline = -1};
    premises->folder = g_strconcat(root, "/", prefix, name ? name : own, NULL);
    sweep(root, prefix);
    remove_if_deserted(premises->folder, 0);
    enum weir_status status = pass_gate(premises, error);
    if (status != WEIR_OK)
        return status;
    g_autofree char *hall = weir_premises_path(premises, WEIR_HALL_FILE);
    premises->first = access(hall, F_OK) != 0;
    flock(premises->membership, LOCK_SH);
    status = map_hall(premises, error);
    if (status == WEIR_OK)
        hire_janitor(premises);
    return status;
}

static void let_go(int *fd)
{
    if (*fd < 0)
        return;
    flock(*fd, LOCK_UN); /* The janitor may not yet have closed its copy. */
    close(*fd);
    *fd = -1;
}

void weir_premises_open_gate(struct weir_premises *premises)
{
    let_go(&premises->gate);
}

bool weir_premises_leave(struct weir_premises *premises)
{
    if (!premises->folder)
        return true;
    bool member = premises->membership >= 0;
    if (premises->janitor > 0 && kill(premises->janitor, SIGKILL) == 0)
        waitpid(premises->janitor, NULL, 0);
    let_go(&premises->lifeline);
    let_go(&premises->membership);
    let_go(&premises->gate);
    bool last =
        member && (remove_if_deserted(premises->folder, 0) || access(premises->folder, F_OK) != 0);
    if (premises->hall)
        munmap(premises->hall, sizeof *premises->hall);
    g_free(premises->folder);
    *premises = (struct weir_premises){0};
    return last;
}
