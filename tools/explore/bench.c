/* The code under test may abort, or loop for ever, and that is a finding like any other. So it runs
 * in child processes, whose standard error goes to a file for the parent to quote. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "console/tree.h"
#include "explore/attempt.h"

enum weir_status weir_bench_open(struct weir_bench *bench, struct weir_error *error)
{
    struct weir_launch_plan usual;
    weir_launch_plan_init(&usual);
    g_autoptr(GError) trouble = NULL;
    *bench = (struct weir_bench){g_dir_make_tmp("weir-explore-XXXXXX", &trouble), usual.stall_ns,
                                 10 * WEIR_SECOND};
    return bench->folder ? WEIR_OK : WEIR_FAIL(error, WEIR_ERR_SYSTEM, "%s", trouble->message);
}

void weir_bench_close(struct weir_bench *bench)
{
    if (bench->folder)
        weir_tree_remove(bench->folder);
    g_clear_pointer(&bench->folder, g_free);
}

void *weir_shared_new(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        g_error("out of memory");
    return memory;
}

void weir_shared_free(void *memory, size_t bytes)
{
    munmap(memory, bytes);
}

static char *last_words_path(const struct weir_bench *bench, pid_t child)
{
    return g_strdup_printf("%s/%d.stderr", bench->folder, child);
}

static void settle_in(const struct weir_bench *bench)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* Each run frees all that it took. Handing that back to the kernel would double its cost. */
    mallopt(M_TRIM_THRESHOLD, 256 * WEIR_MIB);
    mallopt(M_MMAP_THRESHOLD, 32 * WEIR_MIB);
    g_autofree char *path = last_words_path(bench, getpid());
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (fd >= 0) {
        dup2(fd, STDERR_FILENO);
        close(fd);
    }
}

pid_t weir_child_start(const struct weir_bench *bench, weir_work *work, void *user)
{
    fflush(NULL);
    pid_t child = fork();
    if (child != 0)
        return child;
    struct weir_bench own = *bench;
    own.in_child = true;
    settle_in(bench);
    work(&own, user);
    exit(0);
}

/* The first line that has words in it: a sanitizer's report opens with a rule. */
static void quote(const char *path, struct weir_result *result)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return;
    char *line = text + strspn(text, "=*\n ");
    line[strcspn(line, "\n")] = '\0';
    if (*line)
        g_strlcpy(result->summary, line, sizeof result->summary);
}

bool weir_child_died(const struct weir_bench *bench, pid_t child, int status,
                     struct weir_result *result)
{
    g_autofree char *path = last_words_path(bench, child);
    if (status != 0) {
        bool endless = WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF;
        *result = (struct weir_result){endless ? WEIR_SYMPTOM_ENDLESS : WEIR_SYMPTOM_CRASH,
                                       {WEIR_VERDICT_UNKNOWN}};
        if (endless)
            snprintf(result->summary, sizeof result->summary,
                     "It was stopped after %s. If the scenario needs longer, raise --patience.",
                     weir_time_text(bench->patience_ns).text);
        else if (WIFSIGNALED(status))
            g_strlcpy(result->summary, strsignal(WTERMSIG(status)), sizeof result->summary);
        quote(path, result);
    }
    unlink(path);
    return status != 0;
}

bool weir_child_dies(const struct weir_bench *bench, weir_work *work, void *user,
                     struct weir_result *result)
{
    int status = 0;
    pid_t child = weir_child_start(bench, work, user);
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return child > 0 && weir_child_died(bench, child, status, result);
}
