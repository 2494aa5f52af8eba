/* Registration, and memory that changes under it. */
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

static char *map_pages(size_t count, int protection)
{
    return mmap(NULL, count * getpagesize(), protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

STORY(only_memory_that_could_be_pinned_is_registered)
{
    size_t page = getpagesize();
    char *pages = map_pages(3, PROT_READ);
    ASSERT_NOT_MADE(ibv_reg_mr(a->pd, pages, page, IBV_ACCESS_LOCAL_WRITE), EFAULT,
                    "weir0: *: ibv_reg_mr: EFAULT: * not all writable*");
    ASSERT_OK(ibv_dereg_mr(ibv_reg_mr(a->pd, pages + 1, page, IBV_ACCESS_REMOTE_READ)));
    mprotect(pages, page, PROT_NONE);
    ASSERT_NOT_MADE(ibv_reg_mr(a->pd, pages, 1, 0), EFAULT, "*not all readable*");
    munmap(pages + 2 * page, page);
    ASSERT_NOT_MADE(ibv_reg_mr(a->pd, pages + page, page + 1, 0), EFAULT, "*not all mapped*");
    ASSERT_NOT_MADE(ibv_reg_mr(a->pd, a->memory, 0, 0), EINVAL, "*is empty*");
    ASSERT_NOT_MADE(ibv_reg_mr(a->pd, NULL, 8, IBV_ACCESS_ON_DEMAND), EOPNOTSUPP, "*not modelled*");
}

STORY(memory_unmapped_while_registered_is_explained)
{
    char *page = map_pages(1, PROT_READ | PROT_WRITE);
    struct ibv_mr *stale = ibv_reg_mr(b->pd, page, 64, BENCH_ACCESS);
    mprotect(page, 1, PROT_NONE); /* As good as munmap(), and nothing else can take the address. */
    const struct {
        enum ibv_wr_opcode opcode;
        const char *outcome;
    } tries[] = {{IBV_WR_RDMA_WRITE, "*unmapped*while registered*bytes written are lost\n"},
                 {IBV_WR_RDMA_READ, "*zeroes are read\n"},
                 {IBV_WR_ATOMIC_FETCH_AND_ADD, "*atomic finds zero*"}};
    for (size_t i = 0; i < G_N_ELEMENTS(tries); i++) {
        a->memory[0] = 'x';
        listen_to_stderr();
        ASSERT_OK(end_post(a, i, tries[i].opcode, 8, stale));
        end_expect(a, i, IBV_WC_SUCCESS);
        assert_heard(tries[i].outcome);
        g_assert_cmpint(a->memory[0], ==, i ? 0 : 'x');
    }
    ASSERT_OK(ibv_dereg_mr(stale));
}

static void exit_with_signal(int number)
{
    _exit(number);
}

static void exit_with_code(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    _exit(number + (info->si_code == SEGV_ACCERR ? 100 : 0));
}

/* How a process ends that sets this action, registers memory, and then faults or is signalled. */
static int fate(struct sigaction action, bool sent)
{
    pid_t child = fork();
    if (!child) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        sigaction(SIGSEGV, &action, NULL);
        struct end end;
        end_open(&end, bench_context(), IBV_QPT_RC);
        if (sent)
            raise(SIGSEGV);
        else
            *(volatile char *)map_pages(1, PROT_NONE) = 1;
        exit(0);
    }
    int status;
    waitpid(child, &status, 0);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

static void test_the_programs_own_faults_stay_its_own(void)
{
    g_assert_cmpint(fate((struct sigaction){.sa_handler = SIG_DFL}, false), ==, -SIGSEGV);
    g_assert_cmpint(fate((struct sigaction){.sa_handler = SIG_DFL}, true), ==, -SIGSEGV);
    g_assert_cmpint(fate((struct sigaction){.sa_handler = SIG_IGN}, true), ==, 0);
    g_assert_cmpint(fate((struct sigaction){.sa_handler = exit_with_signal}, false), ==, SIGSEGV);
    struct sigaction informed = {.sa_sigaction = exit_with_code, .sa_flags = SA_SIGINFO};
    g_assert_cmpint(fate(informed, false), ==, SIGSEGV + 100);
}

STORY(a_write_lands_exactly_at_every_alignment)
{
    for (int i = 0; i < 32; i++)
        a->memory[i] = (char)(i + 1);
    for (size_t offset = 0; offset < 8; offset++) {
        for (uint32_t length = 1; length <= 20; length++) {
            char expected[32] = {0};
            memset(b->memory, 0, sizeof expected);
            memcpy(expected + offset, a->memory, length);
            struct ibv_mr target = {.addr = b->memory + offset, .rkey = b->mr->rkey};
            ASSERT_OK(end_post(a, length, IBV_WR_RDMA_WRITE, length, &target));
            end_expect(a, length, IBV_WC_SUCCESS);
            g_assert_cmpmem(b->memory, sizeof expected, expected, sizeof expected);
        }
    }
}

STORY(a_region_can_have_addresses_of_its_own)
{
    struct ibv_mr *moved = ibv_reg_mr_iova(b->pd, b->memory + 3, 64, 0x1000, BENCH_ACCESS);
    struct ibv_mr *zeroed =
        ibv_reg_mr(b->pd, b->memory + 64, 8, BENCH_ACCESS | IBV_ACCESS_ZERO_BASED);
    const struct ibv_mr targets[] = {{.addr = (void *)0x1008, .rkey = moved->rkey},
                                     {.rkey = zeroed->rkey}};
    const size_t offsets[] = {11, 64};
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        ASSERT_OK(end_post(a, i, IBV_WR_ATOMIC_FETCH_AND_ADD, 8, &targets[i]));
        end_expect(a, i, IBV_WC_SUCCESS);
        g_assert_cmpmem(b->memory + offsets[i], 8, &(uint64_t){1}, 8);
    }
    ASSERT_OK(ibv_dereg_mr(moved));
    ASSERT_OK(ibv_dereg_mr(zeroed));
}

STORY(a_changed_region_keeps_its_key)
{
    uint32_t key = b->mr->rkey;
    ASSERT_REFUSED(ibv_rereg_mr(b->mr, 0, NULL, NULL, 0, 0), IBV_REREG_MR_ERR_INPUT, "*flags 0*");
    ASSERT_REFUSED(ibv_rereg_mr(b->mr, IBV_REREG_MR_CHANGE_PD, a->pd, NULL, 0, 0),
                   IBV_REREG_MR_ERR_INPUT, "*not one of the MR's context*");
    ASSERT_OK(ibv_rereg_mr(b->mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, b->memory + 100, 4, 0));
    g_assert_cmpuint(b->mr->rkey, ==, key);
    g_strlcpy(a->memory, "abc", 4);
    ASSERT_OK(end_post(a, 1, IBV_WR_RDMA_WRITE, 4, b->mr));
    end_expect(a, 1, IBV_WC_SUCCESS);
    g_assert_cmpstr(b->memory + 100, ==, "abc");

    listen_to_stderr();
    ASSERT_OK(end_post(a, 2, IBV_WR_RDMA_WRITE, 5, b->mr));
    end_expect(a, 2, IBV_WC_REM_ACCESS_ERR);
    assert_heard("*covers 4 bytes at *, but not 5 bytes*wr_id 0x2: remote access error*");
}

/* By dlsym(), because the installed header may be too old to have these calls. */
STORY(the_calls_of_recent_releases_work)
{
    char *(*allocate)(struct ibv_pd *, size_t, void **) = dlsym(RTLD_DEFAULT, "ibv_alloc_buf");
    void (*release)(void *) = dlsym(RTLD_DEFAULT, "ibv_free_buf");
    struct ibv_mr *(*enrol)(struct ibv_pd *, void *, void *, size_t, int) =
        dlsym(RTLD_DEFAULT, "ibv_reg_buf_mr");
    int (*query)(struct ibv_context *, uint32_t, uint64_t *) =
        dlsym(RTLD_DEFAULT, "ibv_query_port_speed");
    void *buffer;
    g_assert_null(allocate(b->pd, 0, &buffer));
    char *bytes = allocate(b->pd, 100, &buffer);
    ASSERT_NOT_MADE(enrol(b->pd, buffer, bytes + 1, 100, 0), EINVAL, "*not within a buffer*");
    ASSERT_NOT_MADE(enrol(a->pd, buffer, bytes, 100, 0), EINVAL, "*of this PD*");
    struct ibv_mr *mr = enrol(b->pd, buffer, bytes + 96, 4, BENCH_ACCESS);
    g_strlcpy(a->memory, "abc", 4);
    ASSERT_OK(end_post(a, 1, IBV_WR_RDMA_WRITE, 4, mr));
    end_expect(a, 1, IBV_WC_SUCCESS);
    g_assert_cmpstr(bytes + 96, ==, "abc");
    ASSERT_OK(ibv_dereg_mr(mr));
    release(buffer);

    uint64_t speed;
    ASSERT_OK(query(a->context, 1, &speed));
    g_assert_cmpuint(speed, ==, 1000);
    ASSERT_REFUSED(query(a->context, 257, &speed), EINVAL, "*only port is 1*");
}

void add_memory_stories(void)
{
    g_test_add_func("/the_programs_own_faults_stay_its_own",
                    test_the_programs_own_faults_stay_its_own);
    ADD(RC, only_memory_that_could_be_pinned_is_registered);
    ADD(RC, memory_unmapped_while_registered_is_explained);
    ADD(RC, a_write_lands_exactly_at_every_alignment);
    ADD(RC, a_region_can_have_addresses_of_its_own);
    ADD(RC, the_calls_of_recent_releases_work);
    ADD(RC, a_changed_region_keeps_its_key);
}
