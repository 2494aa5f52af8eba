/* Is this rank blocked, or only looking? The doctor must know before it blames the program.
 *
 * Open MPI does not say: MPI_Recv calls progress in a loop, and so does a computation that tries
 * MPI_Test now and then. But the stack says. When progress has found nothing for a while, we look
 * for the MPI function that the program called, and announce that the rank is spinning in it. */
#include "ompi/btl.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdatomic.h>
#include <time.h>

#define SECOND_NS UINT64_C(1000000000)
#define LOOK_EVERY_NS (SECOND_NS / 10)
#define IDLE_POLL_NS UINT64_C(20000)

enum {
    MOST_FRAMES = 64,
    LEAST_POLLS_PER_MS = 10 /* A loop that sleeps between polls is waiting for a clock. */
};

/* By how their names begin. Calls on windows and files are in neither list, since those can do
 * their work in shared memory, with nothing for Weir to see. */
static const char *const blocking_calls[] = {
    "Send",         "Ssend",     "Rsend",         "Recv",     "Mrecv",      "Probe",
    "Mprobe",       "Wait",      "Buffer_detach", "Barrier",  "Bcast",      "Gather",
    "Scatter",      "All",       "Reduce",        "Scan",     "Exscan",     "Neighbor",
    "Comm_",        "Intercomm", "Cart_",         "Graph_",   "Dist_graph", "Win_create",
    "Win_allocate", "Win_fence", "Win_free",      "Finalize", NULL};
static const char *const testing_calls[] = {"Test",     "Iprobe", "Improbe", "Request_get_status",
                                            "Win_test", NULL};

/* A thread's run of polls in which no thread found anything. */
struct streak {
    uint64_t polls, looked_at;
    unsigned finds;                            /* The count below, when it began. */
    uint64_t since, thread_cpu_ns, all_cpu_ns; /* At its first look. */
    uint64_t polls_before;
};

unsigned weir_btl_patience_ms = 10000;

static _Thread_local struct streak streak;
static atomic_uint finds;
static _Atomic(const char *) announced; /* NULL while the rank is running. */

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * SECOND_NS + (uint64_t)time.tv_nsec;
}

/* The outermost MPI function on this thread's stack, or NULL. Each has a second name, PMPI_... */
static const char *find_mpi_call(void)
{
    void *frames[MOST_FRAMES];
    for (int i = backtrace(frames, MOST_FRAMES); i-- > 0;) {
        Dl_info about;
        if (!dladdr(frames[i], &about) || !about.dli_sname)
            continue;
        if (strcmp(about.dli_sname, "ompi_mpi_finalize") == 0)
            return "MPI_Finalize"; /* That ends with a jump, and leaves no frame of its own. */
        const char *name = about.dli_sname + (about.dli_sname[0] == 'P');
        if (strncmp(name, "MPI_", strlen("MPI_")) == 0 &&
            strpbrk(name, "abcdefghijklmnopqrstuvwxyz"))
            return name; /* Fortran's bindings have other spellings, and call the C function. */
    }
    return NULL;
}

static bool is_among(const char *call, const char *const *beginnings)
{
    for (; call && *beginnings; beginnings++)
        if (strncmp(call + strlen("MPI_"), *beginnings, strlen(*beginnings)) == 0)
            return true;
    return false;
}

/* A loop around MPI_Test may end by itself, so it must have done next to nothing else for long. */
static bool has_only_polled(uint64_t now)
{
    uint64_t polls = streak.polls - streak.polls_before;
    uint64_t ours = read_clock(CLOCK_THREAD_CPUTIME_ID) - streak.thread_cpu_ns;
    uint64_t all = read_clock(CLOCK_PROCESS_CPUTIME_ID) - streak.all_cpu_ns;
    return now - streak.since >= weir_btl_patience_ms * (SECOND_NS / 1000) &&
           polls > (uint64_t)weir_btl_patience_ms * LEAST_POLLS_PER_MS &&
           ours / polls < IDLE_POLL_NS && all < ours + ours / 10;
}

static void announce(const char *call)
{
    if (atomic_exchange(&announced, call) != call)
        weir_context_announce(weir_btl.context, call ? WEIR_SPINNING : WEIR_RUNNING, 0, call);
}

static void look(uint64_t now)
{
    if (!streak.since) {
        streak.since = now;
        streak.polls_before = streak.polls;
        streak.all_cpu_ns = read_clock(CLOCK_PROCESS_CPUTIME_ID);
        streak.thread_cpu_ns = read_clock(CLOCK_THREAD_CPUTIME_ID);
    }
    const char *call = find_mpi_call();
    bool blocking = is_among(call, blocking_calls);
    /* With threads, one that is blocked does not speak for the others. */
    bool spinning = (blocking && (!weir_btl.threads || strcmp(call, "MPI_Finalize") == 0)) ||
                    ((blocking || is_among(call, testing_calls)) && has_only_polled(now));
    announce(spinning ? call : NULL);
}

void weir_btl_vigil_idle(void)
{
    uint64_t now = read_clock(CLOCK_MONOTONIC_COARSE);
    unsigned finds_now = atomic_load_explicit(&finds, memory_order_relaxed);
    if (!streak.polls || streak.finds != finds_now)
        streak = (struct streak){.looked_at = now, .finds = finds_now};
    streak.polls++;
    if (now - streak.looked_at < LOOK_EVERY_NS)
        return;
    streak.looked_at = now;
    look(now);
}

void weir_btl_vigil_busy(void)
{
    atomic_fetch_add_explicit(&finds, 1, memory_order_relaxed);
    if (atomic_load_explicit(&announced, memory_order_relaxed))
        announce(NULL);
}
