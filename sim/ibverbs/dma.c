/* The device's reads and writes of registered memory.
 *
 * Hardware pins a region's pages, and goes on using them after the program has unmapped them. We
 * can only use addresses, so the same mistake would be a segmentation fault in here, perhaps on a
 * thread that the program has never heard of. Instead the fault is caught and explained. As on
 * hardware the transfer succeeds, and the program's memory has no part in it. */
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ibverbs/ibverbs.h"

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

static _Thread_local sigjmp_buf *volatile escape; /* Set only during a copy. */
static struct sigaction previous[2];              /* For SIGSEGV and SIGBUS. */

/* A fault that is not ours goes where it would have gone without us. */
static void pass_on(int number, siginfo_t *info, void *context)
{
    const struct sigaction *theirs = &previous[number == SIGBUS];
    bool sent = info->si_code <= 0;
    if (theirs->sa_handler == SIG_IGN && sent)
        return;
    bool handled = theirs->sa_handler != SIG_DFL && theirs->sa_handler != SIG_IGN;
    if (!handled || theirs->sa_flags & SA_RESETHAND)
        signal(number, SIG_DFL);
    if (handled && theirs->sa_flags & SA_SIGINFO)
        theirs->sa_sigaction(number, info, context);
    else if (handled)
        theirs->sa_handler(number);
    else if (sent) /* A true fault comes again by itself. */
        raise(number);
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    if (!escape || info->si_code <= 0) {
        pass_on(number, info, context);
        return;
    }
    /* Restoring the mask here spares every copy the system call that would save it. */
    pthread_sigmask(SIG_SETMASK, &((ucontext_t *)context)->uc_sigmask, NULL);
    siglongjmp(*escape, 1);
}

static void catch_faults(void)
{
    for (int i = 0; i < 2; i++) {
        int number = i ? SIGBUS : SIGSEGV;
        sigaction(number, NULL, &previous[i]);
        struct sigaction ours = previous[i];
        ours.sa_sigaction = on_fault;
        ours.sa_flags = (ours.sa_flags | SA_SIGINFO) & ~(int)SA_RESETHAND;
        sigaction(number, &ours, NULL);
    }
}

int weir_ibv_dma_admit(void *address, size_t length, bool writable, struct weir_error *why)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, catch_faults);
    size_t lead = (uintptr_t)address % (size_t)getpagesize();
    void *page = (void *)((uintptr_t)address - lead);
    if (!length || length > UINTPTR_MAX - (uintptr_t)address)
        return 0; /* The model refuses these. */
    /* Populating makes the checks that pinning makes. Before Linux 5.14, we see only the holes. */
    int advice = writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
    if (madvise(page, lead + length, advice) == 0)
        return 0;
    bool mapped = msync(page, lead + length, MS_ASYNC) == 0;
    if (mapped && madvise(page, 0, advice) != 0)
        return 0;
    weir_error_set(why, WEIR_ERR_ACCESS, "the %zu bytes at %p are not all %s", length, address,
                   !mapped    ? "mapped"
                   : writable ? "writable, and the access flags let the device write"
                              : "readable");
    return EFAULT;
}

static void explain_loss(const struct weir_ibv_mr *mr, uint64_t offset, const char *outcome)
{
    struct weir_error why;
    weir_error_set(&why, WEIR_ERR_ACCESS,
                   "key %#x: the memory at %p was unmapped or protected while registered. Hardware "
                   "would use the old pages; here, %s",
                   mr->verbs.handle, (void *)(mr->bytes + offset), outcome);
    weir_watch_note(true, why.message);
    weir_ibv_explain("unmapped", 0, "%s", why.message);
}

struct access {
    void *to;
    const void *from;
    size_t length;
    uint64_t expected, value;
};

static bool attempt(void (*work)(struct access *access), struct access *access)
{
    sigjmp_buf here;
    if (sigsetjmp(here, 0)) {
        escape = NULL;
        return false;
    }
    escape = &here;
    atomic_signal_fence(memory_order_seq_cst);
    work(access);
    atomic_signal_fence(memory_order_seq_cst);
    escape = NULL;
    return true;
}

static void fetch(struct access *access)
{
    memcpy(access->to, access->from, access->length);
}

/* Many programs poll a message's last byte or word, and clear it when it comes. memcpy() may store
 * in any order and twice, so the last aligned word is stored after the rest, and once. */
static void place(struct access *access)
{
    uint8_t *to = access->to;
    const uint8_t *from = access->from;
    size_t length = access->length;
    size_t at = length - WEIR_MIN(length, ((uintptr_t)to + length - 1) % sizeof(uint64_t) + 1);
    memcpy(to, from, at);
    uint64_t word;
    uint32_t half;
    if (length - at == sizeof word) {
        memcpy(&word, from + at, sizeof word);
        __atomic_store_n((uint64_t *)(to + at), word, __ATOMIC_RELEASE);
    } else if (length - at == sizeof half && (uintptr_t)(to + at) % sizeof half == 0) {
        memcpy(&half, from + at, sizeof half);
        __atomic_store_n((uint32_t *)(to + at), half, __ATOMIC_RELEASE);
    } else {
        for (; at < length; at++)
            __atomic_store_n(to + at, from[at], __ATOMIC_RELEASE);
    }
}

static void exchange(struct access *access)
{
    uint64_t found = access->expected;
    if ((uintptr_t)access->to % sizeof found == 0) {
        __atomic_compare_exchange_n((uint64_t *)access->to, &found, access->value, false,
                                    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    } else { /* The iova is aligned and the address is not, so only the node's lock can serve. */
        memcpy(&found, access->to, sizeof found);
        if (found == access->expected)
            memcpy(access->to, &access->value, sizeof found);
    }
    access->expected = found;
}

void weir_ibv_dma_read(WEIR_UNUSED void *host, void *region, uint64_t offset, void *bytes,
                       uint32_t length)
{
    const struct weir_ibv_mr *mr = region;
    if (attempt(fetch, &(struct access){bytes, mr->bytes + offset, length}))
        return;
    memset(bytes, 0, length);
    explain_loss(mr, offset, "zeroes are read");
}

void weir_ibv_dma_write(WEIR_UNUSED void *host, void *region, uint64_t offset, const void *bytes,
                        uint32_t length)
{
    const struct weir_ibv_mr *mr = region;
    if (!attempt(place, &(struct access){mr->bytes + offset, bytes, length}))
        explain_loss(mr, offset, "the bytes written are lost");
}

uint64_t weir_ibv_dma_compare_swap(WEIR_UNUSED void *host, void *region, uint64_t offset,
                                   uint64_t expected, uint64_t value)
{
    const struct weir_ibv_mr *mr = region;
    struct access access = {.to = mr->bytes + offset, .expected = expected, .value = value};
    if (attempt(exchange, &access))
        return access.expected;
    explain_loss(mr, offset, "the atomic finds zero and its result is lost");
    return 0;
}
