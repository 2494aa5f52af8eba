/* Coroutines on ucontext. A stack is as large as a main thread's, but takes memory only where it is
 * touched, and an overflow faults on the guard below it. AddressSanitizer is told of each switch,
 * since it must know which stack is the current one. */
#include "fabric/coroutine.h"

#include <glib.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>

/* Null unless the sanitizer is linked in. Declared here, since its header is not always installed.
 */
__attribute__((weak, visibility("default"))) void
__sanitizer_start_switch_fiber(void **fake_stack, const void *stack, size_t bytes);
__attribute__((weak, visibility("default"))) void
__sanitizer_finish_switch_fiber(void *fake_stack, const void **stack, size_t *bytes);
__attribute__((weak, visibility("default"))) void
__asan_unpoison_memory_region(const volatile void *start, size_t bytes);

enum {
    GUARD_BYTES = 64 << 10,
    STACK_BYTES = 8 << 20
};

struct side {
    ucontext_t registers;
    const void *stack;
    size_t stack_bytes;
    void *fake_stack; /* The sanitizer's. */
};

struct weir_coroutine {
    struct side inside, outside;
    char *mapping;
    const char *deepest; /* Its frame when it last gave way. */
    void (*body)(void *user);
    void *user;
    bool returned;
};

static void depart(void **fake_stack, const struct side *to)
{
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(fake_stack, to->stack, to->stack_bytes);
    setcontext(&to->registers);
}

static void arrive(struct side *here, struct side *from)
{
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(here->fake_stack, &from->stack, &from->stack_bytes);
}

/* Not swapcontext(): the sanitizer intercepts that to print a warning and to wipe its marks. */
static void cross(struct side *here, struct side *there)
{
    volatile bool back = false;
    getcontext(&here->registers);
    if (!back) {
        back = true;
        depart(&here->fake_stack, there);
    }
    arrive(here, there);
}

/* makecontext() passes only integers, so the pointer comes in halves. */
static void enter(unsigned high, unsigned low)
{
    struct weir_coroutine *coroutine = (void *)(uintptr_t)((uint64_t)high << 32 | low);
    arrive(&coroutine->inside, &coroutine->outside);
    coroutine->body(coroutine->user);
    coroutine->returned = true;
    coroutine->deepest = __builtin_frame_address(0);
    depart(NULL, &coroutine->outside);
}

static void aim(struct weir_coroutine *coroutine)
{
    ucontext_t *registers = &coroutine->inside.registers;
    getcontext(registers);
    registers->uc_stack =
        (stack_t){.ss_sp = coroutine->mapping + GUARD_BYTES, .ss_size = STACK_BYTES};
    uint64_t bits = (uintptr_t)coroutine;
    makecontext(registers, (void (*)(void))enter, 2, (unsigned)(bits >> 32), (unsigned)bits);
}

struct weir_coroutine *weir_coroutine_new(void (*body)(void *user), void *user)
{
    char *mapping = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    if (mprotect(mapping, GUARD_BYTES, PROT_NONE) != 0) {
        munmap(mapping, GUARD_BYTES + STACK_BYTES);
        return NULL;
    }
    madvise(mapping, GUARD_BYTES + STACK_BYTES, MADV_NOHUGEPAGE);
    struct weir_coroutine *coroutine = g_new(struct weir_coroutine, 1);
    *coroutine = (struct weir_coroutine){
        .inside = {.stack = mapping + GUARD_BYTES, .stack_bytes = STACK_BYTES},
        .mapping = mapping,
        .body = body,
        .user = user,
    };
    aim(coroutine);
    return coroutine;
}

bool weir_coroutine_resume(struct weir_coroutine *coroutine)
{
    cross(&coroutine->outside, &coroutine->inside);
    return !coroutine->returned;
}

void weir_coroutine_give_way(struct weir_coroutine *coroutine)
{
    coroutine->deepest = __builtin_frame_address(0);
    cross(&coroutine->inside, &coroutine->outside);
}

void weir_coroutine_free(struct weir_coroutine *coroutine)
{
    if (!coroutine)
        return;
    /* Abandoned frames leave the sanitizer's marks behind, for the next mapping to trip on. */
    if (__asan_unpoison_memory_region && coroutine->deepest) {
        const char *from = coroutine->deepest - GUARD_BYTES;
        __asan_unpoison_memory_region(from, coroutine->mapping + GUARD_BYTES + STACK_BYTES - from);
    }
    munmap(coroutine->mapping, GUARD_BYTES + STACK_BYTES);
    g_free(coroutine);
}
