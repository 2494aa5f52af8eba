/* The registration cache, over a NIC that only counts. Keys tell its registrations apart. */
#include <errno.h>
#include <glib.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/pin_cache.h"
#include "base/list.h"
#include "support/remaps.h"

#define PAGE ((size_t)getpagesize())

enum {
    IDS = 4096,
    PAGES = 64,
    SOURCE = WEIR_REGION_TRANSIENT | WEIR_REGION_REMOTE_READ
};

struct rig {
    struct weir_nic fake, *nic;
    bool taken[IDS];
    unsigned live, most_live, registrations, notes;
    bool closed;
    int64_t pinned; /* As the trace has it. */
    char note[256];
    struct weir_settings settings;
    struct weir_recorder recorder;
    struct weir_error error;
    char *pages;
};

static enum weir_status fake_register(struct weir_nic *nic, void *base, WEIR_UNUSED size_t length,
                                      WEIR_UNUSED unsigned use, struct weir_region *region,
                                      struct weir_error *error)
{
    struct rig *rig = WEIR_OWNER(nic, struct rig, fake);
    if (rig->live == rig->most_live)
        return WEIR_FAIL(error, WEIR_ERR_LOCKED_MEMORY, "the device is full");
    uint32_t id = 0;
    while (rig->taken[id])
        id++;
    rig->taken[id] = true;
    rig->live++;
    *region = (struct weir_region){id, {(uintptr_t)base, ++rig->registrations}};
    return WEIR_OK;
}

static void fake_deregister(struct weir_nic *nic, uint32_t region)
{
    struct rig *rig = WEIR_OWNER(nic, struct rig, fake);
    g_assert_true(rig->taken[region]);
    rig->taken[region] = false;
    rig->live--;
}

static void fake_close(struct weir_nic *nic)
{
    WEIR_OWNER(nic, struct rig, fake)->closed = true;
}

static void on_record(void *user, const struct weir_record *record, const void *extra)
{
    struct rig *rig = user;
    if (record->kind == WEIR_KIND_CREDIT) {
        g_assert_cmpint(record->credit.ledger, ==, WEIR_LEDGER_PINNED_BYTES);
        g_assert_cmpint(record->credit.value, ==, rig->pinned += record->credit.delta);
    } else {
        g_strlcpy(rig->note, extra, sizeof rig->note);
        rig->notes++;
    }
}

static struct rig *begin_with(enum weir_pinning pinning, size_t limit)
{
    static const struct weir_nic_ops ops = {fake_register, fake_deregister, .close = fake_close};
    struct rig *rig = g_new(struct rig, 1);
    *rig = (struct rig){{&ops}, &rig->fake, .most_live = IDS};
    rig->pages = weir_pages_map(PAGES * PAGE, 1);
    weir_settings_init(&rig->settings);
    g_autofree char *assignment = g_strdup_printf("pin_limit=%zu", limit);
    if (limit)
        g_assert_cmpint(weir_settings_assign(&rig->settings, assignment, NULL), ==, WEIR_OK);
    rig->recorder = (struct weir_recorder){.tap = on_record, .tap_user = rig};
    g_assert_cmpint(weir_pin_cache_wrap(&rig->settings, &rig->recorder, pinning, &rig->nic, NULL),
                    ==, WEIR_OK);
    return rig;
}

static struct rig *begin(void)
{
    return begin_with(WEIR_PINS_PAGES, IDS * PAGE);
}

static void end(struct rig *rig)
{
    rig->nic->ops->close(rig->nic);
    g_assert_true(rig->closed && rig->live == 0 && rig->pinned == 0);
    munmap(rig->pages, PAGES * PAGE);
    g_free(rig);
}

static enum weir_status try_hold(struct rig *rig, void *base, size_t length, unsigned use,
                                 struct weir_region *region)
{
    return rig->nic->ops->region_register(rig->nic, base, length, use, region, &rig->error);
}

static struct weir_region hold(struct rig *rig, void *base, size_t length, unsigned use)
{
    struct weir_region region;
    g_assert_cmpint(try_hold(rig, base, length, use, &region), ==, WEIR_OK);
    g_assert_cmphex(region.remote.address, ==, (uintptr_t)base);
    return region;
}

static uint64_t let_go(struct rig *rig, struct weir_region region)
{
    rig->nic->ops->region_deregister(rig->nic, region.id);
    return region.remote.key;
}

/* Gives the key of the registration that a transfer from here would use. */
static uint64_t transfer(struct rig *rig, void *base, size_t length)
{
    return let_go(rig, hold(rig, base, length, SOURCE));
}

static uint64_t transfer_page(struct rig *rig, size_t page)
{
    return transfer(rig, rig->pages + page * PAGE, PAGE);
}

static void test_serves_what_it_covers(void)
{
    struct rig *rig = begin();
    g_assert_cmpuint(transfer(rig, rig->pages + 100, 2 * PAGE), ==, 1);
    g_assert_cmpint(rig->pinned, ==, 3 * PAGE);
    g_assert_cmpuint(transfer(rig, rig->pages + 100, 2 * PAGE), ==, 1);
    g_assert_cmpuint(transfer(rig, rig->pages + 777, 5), ==, 1);
    g_assert_cmpuint(transfer(rig, rig->pages, 100), ==, 2);
    g_assert_cmpuint(transfer(rig, rig->pages + 99, 3 * PAGE), ==, 3);
    g_assert_cmpuint(rig->live, ==, 1);
    g_assert_cmpuint(let_go(rig, hold(rig, rig->pages + 777, 5, WEIR_REGION_TRANSIENT)), ==, 4);
    g_assert_cmpuint(rig->notes, ==, 0);
    end(rig);
}

static void test_keeps_only_transient_regions(void)
{
    struct rig *rig = begin();
    transfer_page(rig, 0);
    g_assert_cmpuint(let_go(rig, hold(rig, rig->pages, PAGE, WEIR_REGION_REMOTE_READ)), ==, 2);
    g_assert_cmpuint(rig->live, ==, 1);
    hold(rig, rig->pages, PAGE, 0);
    end(rig);
}

static void test_evicts_least_recently_used(const void *by_device)
{
    struct rig *rig = by_device ? begin() : begin_with(WEIR_PINS_PAGES, 3 * PAGE);
    rig->most_live = by_device ? 3 : IDS;
    static const size_t pages[] = {0, 1, 2, 0, 3, 0, 2, 1}, keys[] = {1, 2, 3, 1, 4, 1, 3, 5};
    for (size_t i = 0; i < WEIR_LEN(pages); i++)
        g_assert_cmpuint(transfer_page(rig, pages[i]), ==, keys[i]);
    for (size_t page = 10; page < 13; page++)
        hold(rig, rig->pages + page * PAGE, PAGE, SOURCE);
    g_assert_cmpint(try_hold(rig, rig->pages, 1, SOURCE, &(struct weir_region){0}), ==,
                    WEIR_ERR_LOCKED_MEMORY);
    g_assert_nonnull(strstr(rig->error.message, by_device ? "device is full" : "raise pin_limit"));
    end(rig);
}

static void test_transfers_leave_room(void)
{
    struct rig *rig = begin_with(WEIR_PINS_PAGES, 8 * PAGE);
    hold(rig, rig->pages, 6 * PAGE, SOURCE);
    g_assert_cmpint(try_hold(rig, rig->pages + 6 * PAGE, 1, SOURCE, &(struct weir_region){0}), ==,
                    WEIR_ERR_LOCKED_MEMORY);
    hold(rig, rig->pages + 6 * PAGE, 2 * PAGE, WEIR_REGION_LOCAL_WRITE);
    end(rig);
}

static void test_limit_defaults_to_locked_memory(void)
{
    struct rlimit before;
    g_assert_no_errno(getrlimit(RLIMIT_MEMLOCK, &before));
    g_assert_no_errno(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){64 << 10, before.rlim_max}));
    struct rig *pins = begin_with(WEIR_PINS_PAGES, 0), *copies = begin_with(WEIR_PINS_NOTHING, 0);
    g_assert_no_errno(setrlimit(RLIMIT_MEMLOCK, &before));

    transfer_page(pins, 0);
    g_assert_cmpint(try_hold(pins, pins->pages, 128 << 10, 0, &(struct weir_region){0}), ==,
                    WEIR_ERR_LOCKED_MEMORY);
    g_assert_true(g_pattern_match_simple("cannot pin 128 KiB*limit is 64 KiB*ulimit -l*",
                                         pins->error.message));
    g_assert_cmpuint(pins->live, ==, 1); /* Evicting could not have helped. */
    transfer(copies, copies->pages, 128 << 10);
    g_assert_cmpuint(copies->live + copies->notes, ==, 0);
    end(pins);
    end(copies);
}

static void test_remap_is_noticed(const void *data)
{
    const struct weir_remap *remap = data;
    struct rig *rig = begin();
    uint64_t neighbour = transfer_page(rig, 4);
    for (int round = 0; round < 300; round++) {
        uint64_t old = transfer(rig, rig->pages, 4 * PAGE);
        g_assert_cmpuint(transfer(rig, rig->pages, 4 * PAGE), ==, old);
        remap->apply(rig->pages + round % 4 * PAGE, PAGE);
        g_assert_cmpuint(transfer(rig, rig->pages, 4 * PAGE), >, old);
    }
    g_assert_cmpuint(transfer_page(rig, 4), ==, neighbour);
    g_assert_cmpuint(rig->live, ==, 2);
    end(rig);
}

static void test_brk_is_noticed(void)
{
    struct rig *rig = begin();
    transfer_page(rig, 0); /* So that whatever the cache allocates lies below our part. */
    char *top = sbrk(4 * PAGE);
    uint64_t old = transfer(rig, top + 2 * PAGE, 8);
    g_assert_cmpuint(transfer(rig, top + 2 * PAGE, 8), ==, old);
    g_assert_true(sbrk(0) == top + 4 * PAGE);
    g_assert_no_errno(brk(top));
    g_assert_no_errno(brk(top + 4 * PAGE));
    g_assert_cmpuint(transfer(rig, top + 2 * PAGE, 8), >, old);
    end(rig);
}

static void test_stale_pin_in_use_outlives_its_users(void)
{
    struct rig *rig = begin();
    struct weir_region first = hold(rig, rig->pages, PAGE, SOURCE);
    struct weir_region second = hold(rig, rig->pages + 8, 8, SOURCE);
    weir_remaps[0].apply(rig->pages, PAGE);
    g_assert_cmpuint(transfer_page(rig, 0), ==, 2);
    let_go(rig, first);
    g_assert_cmpuint(rig->live, ==, 2);
    let_go(rig, second);
    g_assert_cmpuint(rig->live, ==, 1);
    end(rig);
}

static void test_more_changes_than_the_log_holds(void)
{
    struct rig *rig = begin();
    uint64_t old = transfer_page(rig, 0);
    for (int i = 0; i < 1100; i++)
        g_assert_no_errno(madvise(rig->pages + PAGE, PAGE, MADV_DONTNEED));
    g_assert_no_errno(madvise(rig->pages, PAGE, MADV_DONTNEED));
    g_assert_cmpuint(transfer_page(rig, 0), >, old);
    end(rig);
}

static void *map_over(void *page)
{
    weir_remaps[1].apply(page, PAGE);
    return NULL;
}

/* We see the new page while the thread that mapped it may still be inside its system call. */
static void test_change_by_another_thread(void)
{
    struct rig *rig = begin();
    for (int round = 0; round < 200; round++) {
        rig->pages[0] = 1;
        uint64_t old = transfer_page(rig, 0);
        GThread *thread = g_thread_new("mapper", map_over, rig->pages);
        while (*(volatile char *)rig->pages)
            g_thread_yield();
        g_assert_cmpuint(transfer_page(rig, 0), >, old);
        g_thread_join(thread);
    }
    end(rig);
}

static void test_watched_memory_works_as_before(void)
{
    struct rig *rig = begin();
    char *pages = weir_pages_map(8 * PAGE, 1);
    transfer(rig, pages + PAGE, PAGE);
    pages = mremap(pages, 8 * PAGE, 4096 * PAGE, MREMAP_MAYMOVE);
    g_assert_true(pages != MAP_FAILED);
    g_assert_no_errno(madvise(pages, 8 * PAGE, MADV_DONTNEED));
    g_assert_true(getcwd(pages + PAGE, PAGE) && pages[0] == 0); /* The kernel's fault, and ours. */
    g_assert_no_errno(munmap(pages, 4096 * PAGE));
    end(rig);
}

static void test_fork(void)
{
    struct rig *rig = begin();
    uint64_t old = transfer_page(rig, 0);
    int gate[2], status;
    g_assert_no_errno(pipe(gate));
    pid_t child = fork();
    if (child == 0) {
        bool fresh = transfer_page(rig, 0) > old;
        close(gate[1]);
        _exit(read(gate[0], &status, 1) == 0 && fresh ? 0 : 1);
    }
    g_assert_cmpuint(transfer_page(rig, 0), ==, old);
    end(rig); /* It unmaps watched pages while the child still holds the userfaultfd. */
    close(gate[0]);
    close(gate[1]);
    g_assert_true(waitpid(child, &status, 0) == child && status == 0);
}

static void expect_no_caching(struct rig *rig, void *page, const char *reason)
{
    uint64_t first = transfer(rig, page, PAGE);
    g_assert_cmpuint(transfer(rig, page, PAGE), >, first);
    g_assert_true(rig->live == 0 && rig->notes == 1);
    g_assert_nonnull(strstr(rig->note, reason));
    end(rig);
}

static void test_what_cannot_be_watched_is_not_kept(void)
{
    int fd = memfd_create("test", 0);
    g_assert_no_errno(ftruncate(fd, PAGE));
    static const int kinds[] = {MAP_PRIVATE, MAP_SHARED, MAP_SHARED | MAP_ANONYMOUS};
    for (size_t i = 0; i < WEIR_LEN(kinds); i++) {
        void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, kinds[i], fd, 0);
        expect_no_caching(begin(), page, "a file or of shared memory");
        munmap(page, PAGE);
    }
    close(fd);
    expect_no_caching(begin(), NULL, "not all mapped");
}

static void test_two_caches_do_not_disturb_each_other(void)
{
    struct rig *rig = begin();
    uint64_t old = transfer_page(rig, 0);
    expect_no_caching(begin(), rig->pages, "another userfaultfd");
    g_assert_cmpuint(transfer_page(rig, 0), ==, old);
    weir_remaps[0].apply(rig->pages, PAGE);
    g_assert_cmpuint(transfer_page(rig, 0), >, old);
    end(rig);
}

/* A seccomp filter, like a container's, binds only the thread that installs it. */
static void *work_without_userfaultfd(void *user)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {WEIR_LEN(rules), rules};
    g_assert_no_errno(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    g_assert_no_errno(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    struct rig *rig = user;
    expect_no_caching(rig, rig->pages, "userfaultfd is not available");
    return NULL;
}

static void test_without_userfaultfd(void)
{
    g_thread_join(g_thread_new("confined", work_without_userfaultfd, begin()));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pin-cache/serves-what-it-covers", test_serves_what_it_covers);
    g_test_add_func("/pin-cache/keeps-only-transient", test_keeps_only_transient_regions);
    g_test_add_data_func("/pin-cache/evicts/at-limit", NULL, test_evicts_least_recently_used);
    g_test_add_data_func("/pin-cache/evicts/for-device", "", test_evicts_least_recently_used);
    g_test_add_func("/pin-cache/transfers-leave-room", test_transfers_leave_room);
    g_test_add_func("/pin-cache/default-limit", test_limit_defaults_to_locked_memory);
    for (size_t i = 0; i < weir_remap_count; i++) {
        g_autofree char *path = g_strconcat("/pin-cache/notices/", weir_remaps[i].name, NULL);
        g_test_add_data_func(path, &weir_remaps[i], test_remap_is_noticed);
    }
    g_test_add_func("/pin-cache/notices/brk", test_brk_is_noticed);
    g_test_add_func("/pin-cache/notices/too-many", test_more_changes_than_the_log_holds);
    g_test_add_func("/pin-cache/notices/another-thread", test_change_by_another_thread);
    g_test_add_func("/pin-cache/stale-pin-in-use", test_stale_pin_in_use_outlives_its_users);
    g_test_add_func("/pin-cache/watched-memory-works", test_watched_memory_works_as_before);
    g_test_add_func("/pin-cache/fork", test_fork);
    g_test_add_func("/pin-cache/unwatchable", test_what_cannot_be_watched_is_not_kept);
    g_test_add_func("/pin-cache/two-caches", test_two_caches_do_not_disturb_each_other);
    g_test_add_func("/pin-cache/without-userfaultfd", test_without_userfaultfd);
    return g_test_run();
}
