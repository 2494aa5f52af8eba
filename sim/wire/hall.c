#include "wire/hall.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/posix.h"

static int size_up(int fd, size_t *size)
{
    struct stat about;
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && *size > limit.rlim_cur)
        return EFBIG; /* Trying would raise SIGXFSZ. */
    if (*size) {
        int failure;
        while ((failure = posix_fallocate(fd, 0, (off_t)*size)) == EINTR)
            continue;
        return failure;
    }
    if (fstat(fd, &about) != 0)
        return errno;
    *size = (size_t)about.st_size;
    return 0;
}

void *weir_shared_map(const char *path, size_t *size)
{
    /* The caller may hold a lock, and the program may cancel its threads. */
    int cancellable;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
    bool fresh = *size > 0;
    int fd = open(path, O_RDWR | O_CLOEXEC | (fresh ? O_CREAT | O_EXCL : 0), S_IRUSR | S_IWUSR);
    int failure = fd < 0 ? errno : size_up(fd, size);
    void *map = failure ? NULL : mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (map == MAP_FAILED)
        failure = errno;
    if (fd >= 0 && failure && fresh)
        unlink(path);
    if (fd >= 0)
        close(fd);
    pthread_setcancelstate(cancellable, NULL);
    errno = failure;
    return failure ? NULL : map;
}

void weir_hall_init(struct weir_hall *hall)
{
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    for (uint32_t i = 0; i < WEIR_SEATS; i++)
        pthread_mutex_init(&hall->seats[i].life, &robust);
    pthread_mutexattr_destroy(&robust);
    hall->layout = WEIR_HALL_LAYOUT;
}

uint64_t weir_own_pid_space(void)
{
    struct stat about;
    return stat("/proc/self/ns/pid", &about) == 0 ? about.st_ino : 0;
}

static void move_in(struct weir_seat *seat, uint32_t tenant, uint32_t party)
{
    seat->tenant = 0;
    for (uint32_t i = 0; i < WEIR_SEATS; i++)
        atomic_store_explicit(&seat->callers[i], 0, memory_order_relaxed);
    seat->stance = (struct weir_stance){.due_ns = WEIR_NEVER};
    seat->cpu = -1;
    seat->pid = getpid();
    seat->pid_space = weir_own_pid_space();
    seat->party = party;
    seat->tenant = tenant;
}

/* Seats go round, so that a dead process's numbers stay dead for as long as possible. */
uint32_t weir_seat_take(struct weir_hall *hall, uint32_t party)
{
    uint32_t before = hall->tenants++;
    for (uint32_t i = 0; i < WEIR_SEATS - 1; i++) {
        uint32_t number = 1 + (before + i) % (WEIR_SEATS - 1);
        struct weir_seat *seat = &hall->seats[number];
        int refusal = pthread_mutex_trylock(&seat->life);
        if (refusal == EOWNERDEAD)
            refusal = pthread_mutex_consistent(&seat->life);
        if (!refusal) {
            move_in(seat, before + 1, party);
            return number;
        }
    }
    return 0;
}

/* The mutex's word holds its owner's thread id, which the kernel clears at death or exec. Reading
 * it costs less than trying the lock, and cannot leave an onlooker holding it. */
uint32_t weir_seat_tenant(const struct weir_seat *seat)
{
    bool alive = __atomic_load_n(&seat->life.__data.__lock, __ATOMIC_ACQUIRE) & FUTEX_TID_MASK;
    return alive ? seat->tenant : 0;
}

uint32_t weir_hall_population(const struct weir_hall *hall)
{
    uint32_t count = 0;
    for (uint32_t i = 1; i < WEIR_SEATS; i++)
        count += weir_seat_tenant(&hall->seats[i]) != 0;
    return count;
}

uint64_t weir_host_now_ns(void)
{
    return weir_clock_read_ns(CLOCK_MONOTONIC);
}

void weir_futex_wait(_Atomic uint32_t *word, uint32_t seen, uint64_t until_ns)
{
    struct timespec until = weir_timespec_of(until_ns);
    syscall(SYS_futex, word, FUTEX_WAIT_BITSET, seen, until_ns == WEIR_NEVER ? NULL : &until, NULL,
            FUTEX_BITSET_MATCH_ANY);
}

void weir_futex_wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

uint32_t weir_bell_listen(struct weir_bell *bell)
{
    uint32_t rings = bell->rings;
    bell->listening = 1;
    return rings;
}

/* The sleeper stores `listening` and then loads the work; the ringer stores the work and then loads
 * `listening`. All four are sequentially consistent, so at least one sees the other.
 *
 * The flag is cleared only by its owner: a ringer that cleared it and was killed before the wake-up
 * would leave the sleeper deaf to everybody else. */
bool weir_bell_ring(struct weir_bell *bell)
{
    if (!bell->listening)
        return false;
    bell->rings++;
    weir_futex_wake(&bell->rings);
    return true;
}
