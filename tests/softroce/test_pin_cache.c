/* The registration cache on a real device, which sends the pages that it pinned whatever has
 * happened to their address since. */
#include <glib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/pin_cache.h"
#include "backends/verbs/verbs.h"
#include "support/nic_suite.h"
#include "support/remaps.h"

enum {
    BYTES = 64 << 10,
    SOURCE = WEIR_REGION_TRANSIENT | WEIR_REGION_REMOTE_READ
};

/* Two QPs of one NIC, connected to each other. */
struct rig {
    struct weir_settings settings;
    struct weir_recorder recorder;
    struct weir_nic *nic;
    char *source, *target;
    struct weir_region target_region;
};

static void set_up(struct rig *rig, WEIR_UNUSED const void *data)
{
    weir_settings_init(&rig->settings);
    WEIR_ASSERT_OK(weir_settings_resolve(&rig->settings, 2, NULL));
    WEIR_ASSERT_OK(weir_verbs_open(&rig->settings, &rig->recorder, &rig->nic, NULL));
    WEIR_ASSERT_OK(
        weir_pin_cache_wrap(&rig->settings, &rig->recorder, WEIR_PINS_PAGES, &rig->nic, NULL));
    WEIR_ASSERT_OK(WEIR_ON(rig, cq_size, WEIR_LANE_HIGH, 16, NULL));
    struct weir_qp_address addresses[2];
    for (uint32_t qp = 0; qp < 2; qp++) {
        struct weir_qp_plan plan = {
            qp,           .lane = WEIR_LANE_HIGH, .initiator = qp, .send_slots = 2, .read_depth = 1,
            .receives = 1};
        WEIR_ASSERT_OK(WEIR_ON(rig, qp_prepare, &plan, &addresses[qp], NULL));
    }
    for (uint32_t qp = 0; qp < 2; qp++)
        WEIR_ASSERT_OK(WEIR_ON(rig, qp_connect, qp, &addresses[!qp], NULL));
    struct weir_nic_event event;
    for (int ready = 0; ready < 2;)
        ready += WEIR_ON(rig, poll_event, 0, &event) && event.news == WEIR_NIC_QP_READY;
    rig->source = weir_pages_map(BYTES, 'o');
    rig->target = weir_pages_map(BYTES, 0);
    WEIR_ASSERT_OK(WEIR_ON(rig, region_register, rig->target, BYTES, WEIR_REGION_LOCAL_WRITE,
                           &rig->target_region, NULL));
}

static void tear_down(struct rig *rig, WEIR_UNUSED const void *data)
{
    WEIR_ON(rig, qp_close, 0);
    WEIR_ON(rig, qp_close, 1);
    WEIR_ON(rig, region_deregister, rig->target_region.id);
    WEIR_ON(rig, close);
    munmap(rig->source, BYTES);
    munmap(rig->target, BYTES);
}

static void fetch(struct rig *rig, struct weir_remote remote, uint32_t length)
{
    struct weir_work work = {.path = WEIR_PATH_READ,
                             .signalled = true,
                             .local = {rig->target, length, rig->target_region.id},
                             remote};
    struct weir_completion completion;
    WEIR_ASSERT_OK(WEIR_ON(rig, post_send, &work));
    while (!WEIR_ON(rig, poll, WEIR_LANE_HIGH, &completion, 1))
        g_usleep(100);
    WEIR_ASSERT_OK(completion.status);
}

/* Has the device read the source from this offset on, and gives the key that it used. */
static uint64_t transfer(struct rig *rig, size_t offset)
{
    struct weir_region region;
    WEIR_ASSERT_OK(
        WEIR_ON(rig, region_register, rig->source + offset, BYTES - offset, SOURCE, &region, NULL));
    fetch(rig, region.remote, BYTES - offset);
    WEIR_ON(rig, region_deregister, region.id);
    g_assert_cmpmem(rig->target, BYTES - offset, rig->source + offset, BYTES - offset);
    return region.remote.key;
}

static void test_remap(struct rig *rig, const void *data)
{
    const struct weir_remap *remap = data;
    struct weir_region held;
    WEIR_ASSERT_OK(WEIR_ON(rig, region_register, rig->source, BYTES, SOURCE, &held, NULL));
    remap->apply(rig->source, BYTES);
    fetch(rig, held.remote, BYTES);
    g_assert_cmpint(rig->target[0], ==,
                    'o'); /* The danger is real: the address now holds zeroes. */
    WEIR_ON(rig, region_deregister, held.id);

    for (int round = 0; round < 20; round++) {
        memset(rig->source + 1000, 'a' + round, BYTES - 1000);
        uint64_t key = transfer(rig, 0);
        g_assert_cmpuint(transfer(rig, 999), ==, key);
        remap->apply(rig->source, BYTES);
    }
}

/* If the parent's write went to a copy, the device would be left with the child's page. */
static void test_fork(struct rig *rig, WEIR_UNUSED const void *data)
{
    uint64_t key = transfer(rig, 0);
    int gate[2], status;
    g_assert_no_errno(pipe(gate));
    pid_t child = fork();
    if (child == 0) {
        close(gate[1]);
        _exit(read(gate[0], &status, 1) != 0);
    }
    memset(rig->source, 'p', BYTES);
    g_assert_cmpuint(transfer(rig, 0), ==, key);
    close(gate[0]);
    close(gate[1]);
    g_assert_true(waitpid(child, &status, 0) == child && status == 0);
}

/* Untouched pages are all the kernel's one page of zeroes, until they are written. */
static void test_written_after_pinning(struct rig *rig, WEIR_UNUSED const void *data)
{
    g_assert_no_errno(madvise(rig->source, BYTES, MADV_DONTNEED));
    uint64_t key = transfer(rig, 0);
    memset(rig->source, 'w', BYTES);
    g_assert_cmpuint(transfer(rig, 0), ==, key);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < weir_remap_count; i++) {
        g_autofree char *path = g_strconcat("/pin-cache/", weir_remaps[i].name, NULL);
        g_test_add(path, struct rig, &weir_remaps[i], set_up, test_remap, tear_down);
    }
    g_test_add("/pin-cache/fork", struct rig, NULL, set_up, test_fork, tear_down);
    g_test_add("/pin-cache/written-after-pinning", struct rig, NULL, set_up,
               test_written_after_pinning, tear_down);
    return g_test_run();
}
