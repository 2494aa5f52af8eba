#include "watch/rig.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trace/dump.h"
#include "trace/pack.h"

static char *folder, *answer;
static struct weir_trace *trace;
static const struct rig_process *self;
uint64_t rig_clock;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): this displaces libc's. */
int gethostname(char *name, size_t length)
{
    g_strlcpy(name, self && self->host ? self->host : "one", length);
    return 0;
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *place)
{
    (void)about, (void)type, (void)place;
    return remove(path);
}

static void run_test(gconstpointer test)
{
    folder = g_dir_make_tmp("weir watch XXXXXX", NULL);
    ((void (*)(void))test)();
    g_clear_pointer(&trace, weir_trace_close);
    g_assert_cmpint(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), ==, 0);
    g_clear_pointer(&folder, g_free);
}

void rig_add(const char *name, void (*test)(void))
{
    g_test_add_data_func(name, (gconstpointer)test, run_test);
}

const char *rig_folder(void)
{
    return folder;
}

static uint64_t now_ns(void)
{
    return __atomic_add_fetch(&rig_clock, 1000, __ATOMIC_RELAXED);
}

void rig_open(void)
{
    weir_watch_open(&(struct weir_watch_device){"rig0", self->simulated, self->virtual_time, now_ns,
                                                self->seat});
}

void rig_run(const struct rig_process *process)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        self = process;
        rig_clock = process->clock;
        g_autofree char *own = g_build_filename(folder, process->host, NULL);
        setenv(WEIR_WATCH_DIR, own, true);
        for (const char *const *variable = process->environment; *variable; variable++)
            putenv((char *)*variable);
        if (!process->opens_late)
            rig_open();
        process->story();
        exit(0);
    }
    int status = -1;
    g_assert_cmpint(waitpid(child, &status, 0), ==, child);
    g_assert_cmpint(status, ==, process->status);
}

void rig_qp_make(struct rig_qp *qp, uint32_t number, enum ibv_qp_type type,
                 struct weir_watched_srq *srq)
{
    *qp = (struct rig_qp){{.qp_num = number, .qp_type = type},
                          .cq = weir_watch_cq_created(2 * RIG_DEPTH)};
    qp->watched = weir_watch_qp_created(
        &(struct weir_watch_qp_plan){&qp->verbs, qp->cq, qp->cq, srq, {RIG_DEPTH, RIG_DEPTH}});
}

void rig_qp_move(struct rig_qp *qp, enum ibv_qp_state to)
{
    weir_watch_qp_modified(qp->watched, &(struct ibv_qp_attr){to}, IBV_QP_STATE, NULL, 0, NULL);
}

void rig_qp_connect(struct rig_qp *qp, uint16_t lid, uint16_t remote_lid, uint32_t remote,
                    uint32_t psn)
{
    struct ibv_qp_attr attr = {IBV_QPS_RTR, .rq_psn = psn, .sq_psn = psn, .dest_qp_num = remote,
                               .ah_attr.dlid = remote_lid};
    rig_qp_move(qp, IBV_QPS_INIT);
    weir_watch_qp_modified(qp->watched, &attr,
                           IBV_QP_STATE | IBV_QP_AV | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
                           &(struct weir_watch_address){lid}, 0, NULL);
    attr.qp_state = IBV_QPS_RTS;
    weir_watch_qp_modified(qp->watched, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN, NULL, 0, NULL);
}

void rig_qp_destroy(struct rig_qp *qp)
{
    weir_watch_qp_destroyed(qp->watched);
    weir_watch_cq_destroyed(qp->cq);
}

void rig_send(struct rig_qp *qp, uint64_t wr_id, bool signalled, int error)
{
    const struct ibv_send_wr wr = {wr_id, .opcode = IBV_WR_SEND,
                                   .send_flags = signalled ? IBV_SEND_SIGNALED : 0};
    weir_watch_send_posted(qp->watched, &wr, error, NULL);
}

void rig_receive(struct rig_qp *qp, uint64_t wr_id)
{
    weir_watch_recv_posted(qp->watched, &(struct ibv_recv_wr){wr_id}, 0, NULL);
}

void rig_poll(struct rig_qp *qp, uint64_t wr_id, enum ibv_wc_opcode opcode,
              enum ibv_wc_status status)
{
    weir_watch_polled(qp->cq, &(struct ibv_wc){wr_id, status, opcode, .qp_num = qp->verbs.qp_num},
                      1);
}

void rig_poll_nothing(struct rig_qp *qp)
{
    weir_watch_polled(qp->cq, NULL, 0);
}

void rig_wrap(struct rig_qp *qp, unsigned times)
{
    for (unsigned i = 0; i < times * RIG_SMALL_TAIL_SLOTS / 2; i++) {
        rig_send(qp, 0, true, 0);
        rig_poll(qp, 0, IBV_WC_SEND, IBV_WC_SUCCESS);
    }
}

static char *all_json(const struct weir_trace *of)
{
    GString *json = g_string_new("");
    struct weir_cursor *cursor = weir_cursor_new_with_packets(of);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));)
        weir_dump_json(json, weir_trace_dictionary(of), moment);
    weir_cursor_free(cursor);
    for (const char *const *problem = weir_trace_info(of)->problems; *problem; problem++)
        g_string_append(json, *problem);
    return g_string_free(json, false);
}

const struct weir_trace *rig_read(void)
{
    struct weir_error error = {WEIR_OK};
    struct weir_trace *packed = NULL;
    g_autofree char *path = g_build_filename(folder, "packed.wtz", NULL);
    g_clear_pointer(&trace, weir_trace_close);
    if (weir_trace_open(folder, &trace, &error) || weir_pack_write(trace, path, false, &error) ||
        weir_trace_open(path, &packed, &error))
        g_error("%s", error.message);
    g_autofree char *original = all_json(trace), *copy = all_json(packed);
    g_assert_cmpstr(copy, ==, original);
    weir_trace_close(packed);
    unlink(path);
    return trace;
}

const char *rig_dump(const char *kinds)
{
    g_autoptr(GString) text = g_string_new("");
    struct weir_filter filter;
    g_assert_cmpint(weir_filter_parse(&filter, &(struct weir_filter_words){.kinds = (char *)kinds},
                                      trace, NULL),
                    ==, WEIR_OK);
    struct weir_cursor *cursor = weir_cursor_new_with_packets(trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));) {
        if (!weir_filter_passes(&filter, &moment->record))
            continue;
        g_string_append_printf(text, "%u ", moment->record.rank);
        weir_dump_text(text, weir_trace_dictionary(trace), moment);
        g_string_append_c(text, '\n');
    }
    weir_cursor_free(cursor);
    weir_filter_clear(&filter);
    while (g_string_replace(text, "  ", " ", 0))
        continue;
    g_free(answer);
    return answer = g_strdup(text->str);
}

void rig_expect(const char *kinds, const char *expected)
{
    if (strcmp(rig_dump(kinds), expected) != 0)
        g_error("expected:\n%s\nbut the trace has:\n%s", expected, answer);
}

const char *rig_problems(void)
{
    g_free(answer);
    return answer = g_strjoinv("\n", (char **)weir_trace_info(trace)->problems);
}
