/* The ibv_wr_* calls, which build requests a piece at a time.
 *
 * They return nothing, so the requests are gathered here from ibv_wr_start() on, and the first
 * mistake is remembered. ibv_wr_complete() then posts all of them or none. */
#include <stdlib.h>
#include <string.h>

#include "ibverbs/ibverbs.h"

struct weir_ibv_batch {
    pthread_mutex_t builder; /* Held from start to complete or abort, over all that follows. */
    uint64_t operations;     /* IBV_QP_EX_WITH_x is bit number IBV_WR_x. */
    char *drafts;
    size_t draft_bytes, count, room;
    int refusal;
    struct weir_error why;
};

/* Followed by room for the QP's SGEs, or for one SGE and its inline data. */
struct draft {
    struct ibv_send_wr wr;
    struct ibv_sge sge[];
};

#define REFUSE(batch, code, ...)                                                       \
    ((batch)->refusal ? (void)0                                                        \
                      : (weir_error_set(&(batch)->why, WEIR_ERR_INVALID, __VA_ARGS__), \
                         (void)((batch)->refusal = (code))))

static struct weir_ibv_batch *batch_of(struct ibv_qp_ex *qp)
{
    return WEIR_IBV(qp, qp)->batch;
}

static struct draft *draft_at(const struct weir_ibv_batch *batch, size_t index)
{
    return (struct draft *)(batch->drafts + index * batch->draft_bytes);
}

/* The request being built, or NULL once the batch is doomed. */
static struct draft *current(struct ibv_qp_ex *qp)
{
    struct weir_ibv_batch *batch = batch_of(qp);
    if (!batch->count)
        REFUSE(batch, EINVAL, "an ibv_wr_set_* call came before any operation");
    return batch->refusal ? NULL : draft_at(batch, batch->count - 1);
}

static void grow(struct weir_ibv_batch *batch)
{
    size_t room = 2 * batch->room + 1;
    char *drafts = reallocarray(batch->drafts, room, batch->draft_bytes);
    if (!drafts) {
        REFUSE(batch, ENOMEM, "the process is out of memory");
        return;
    }
    batch->drafts = drafts;
    batch->room = room;
}

static void add(struct ibv_qp_ex *qp, struct ibv_send_wr wr)
{
    struct weir_ibv_batch *batch = batch_of(qp);
    if (!(batch->operations & UINT64_C(1) << wr.opcode))
        REFUSE(batch, EINVAL, "the QP's send_ops_flags, %#llx, lack bit %#x for this operation",
               (unsigned long long)batch->operations, 1U << wr.opcode);
    if (!batch->refusal && batch->count == batch->room)
        grow(batch);
    if (batch->refusal)
        return;
    wr.wr_id = qp->wr_id;
    wr.send_flags = qp->wr_flags & ~IBV_SEND_INLINE; /* Here, the call that gives the data says. */
    draft_at(batch, batch->count++)->wr = wr;
}

static void wr_send(struct ibv_qp_ex *qp)
{
    add(qp, (struct ibv_send_wr){.opcode = IBV_WR_SEND});
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 immediate)
{
    add(qp, (struct ibv_send_wr){.opcode = IBV_WR_SEND_WITH_IMM, .imm_data = immediate});
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
    add(qp, (struct ibv_send_wr){.opcode = IBV_WR_RDMA_WRITE, .wr.rdma = {address, rkey}});
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
                              __be32 immediate)
{
    add(qp, (struct ibv_send_wr){.opcode = IBV_WR_RDMA_WRITE_WITH_IMM,
                                 .imm_data = immediate,
                                 .wr.rdma = {address, rkey}});
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
    add(qp, (struct ibv_send_wr){.opcode = IBV_WR_RDMA_READ, .wr.rdma = {address, rkey}});
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
                              uint64_t compare, uint64_t swap)
{
    add(qp, (struct ibv_send_wr){.opcode = IBV_WR_ATOMIC_CMP_AND_SWP,
                                 .wr.atomic = {address, compare, swap, rkey}});
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
                                uint64_t addend)
{
    add(qp, (struct ibv_send_wr){.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
                                 .wr.atomic = {address, addend, 0, rkey}});
}

static void wr_set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t number, uint32_t qkey)
{
    if (qp->qp_base.qp_type != IBV_QPT_UD)
        REFUSE(batch_of(qp), EINVAL, "ibv_wr_set_ud_addr() is for a UD QP");
    struct draft *draft = current(qp);
    if (!draft)
        return;
    draft->wr.wr.ud.ah = ah;
    draft->wr.wr.ud.remote_qpn = number;
    draft->wr.wr.ud.remote_qkey = qkey;
}

static void wr_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *list)
{
    uint32_t limit = WEIR_IBV(qp, qp)->cap.max_send_sge;
    if (count > limit)
        REFUSE(batch_of(qp), EINVAL, "the request has %zu SGEs, and max_send_sge is %u", count,
               limit);
    struct draft *draft = current(qp);
    if (!draft)
        return;
    for (size_t i = 0; i < count; i++)
        draft->sge[i] = list[i];
    draft->wr.num_sge = (int)count;
    draft->wr.send_flags &= ~IBV_SEND_INLINE;
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address, uint32_t length)
{
    wr_set_sge_list(qp, 1, &(struct ibv_sge){address, length, lkey});
}

/* The program may reuse its buffers as soon as this returns. */
static void wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
                                    const struct ibv_data_buf *list)
{
    uint32_t limit = WEIR_IBV(qp, qp)->cap.max_inline_data, length = 0;
    struct draft *draft = current(qp);
    if (!draft)
        return;
    for (size_t i = 0; i < count; length += list[i++].length) {
        if (list[i].length > limit - length) {
            REFUSE(batch_of(qp), EINVAL, "more is inline than max_inline_data, which is %u", limit);
            return;
        }
        if (list[i].length)
            memcpy((char *)&draft->sge[1] + length, list[i].addr, list[i].length);
    }
    draft->sge[0] = (struct ibv_sge){.length = length};
    draft->wr.num_sge = length > 0;
    draft->wr.send_flags |= IBV_SEND_INLINE;
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *address, size_t length)
{
    wr_set_inline_data_list(qp, 1, &(struct ibv_data_buf){address, length});
}

/* Stands for every call that no QP can be made for, whatever its other arguments. */
static void wr_absent(struct ibv_qp_ex *qp)
{
    REFUSE(batch_of(qp), EOPNOTSUPP,
           "there is no ibv_wr_* call for memory windows, invalidation, TSO, XRC or atomic writes");
}

static void wr_start(struct ibv_qp_ex *qp)
{
    if (pthread_mutex_lock(&batch_of(qp)->builder))
        REFUSE(batch_of(qp), EDEADLK, "ibv_wr_start() came twice, with no complete or abort");
}

static void wr_abort(struct ibv_qp_ex *qp)
{
    struct weir_ibv_batch *batch = batch_of(qp);
    batch->count = 0;
    batch->refusal = 0;
    pthread_mutex_unlock(&batch->builder);
}

static int wr_complete(struct ibv_qp_ex *qp)
{
    struct weir_ibv_batch *batch = batch_of(qp);
    struct ibv_send_wr *list = NULL;
    /* Growing moves the drafts, so their pointers are set only now. */
    for (size_t i = batch->count; i--;) {
        struct draft *draft = draft_at(batch, i);
        draft->wr.sg_list = draft->sge;
        if (draft->wr.send_flags & IBV_SEND_INLINE)
            draft->sge[0].addr = (uintptr_t)&draft->sge[1];
        draft->wr.next = list;
        list = &draft->wr;
    }
    int code = weir_ibv_post_batch(WEIR_IBV(qp, qp), list, batch->refusal, batch->why.message);
    wr_abort(qp);
    return code;
}

static void furnish(struct ibv_qp_ex *qp)
{
    /* Newer headers add calls at the end, so all of them start as absent. */
    void (*absent)(struct ibv_qp_ex *) = wr_absent;
    for (size_t at = offsetof(struct ibv_qp_ex, wr_atomic_cmp_swp); at < sizeof *qp;
         at += sizeof absent)
        memcpy((char *)qp + at, &absent, sizeof absent);
    qp->wr_send = wr_send;
    qp->wr_send_imm = wr_send_imm;
    qp->wr_rdma_write = wr_rdma_write;
    qp->wr_rdma_write_imm = wr_rdma_write_imm;
    qp->wr_rdma_read = wr_rdma_read;
    qp->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
    qp->wr_atomic_fetch_add = wr_atomic_fetch_add;
    qp->wr_set_ud_addr = wr_set_ud_addr;
    qp->wr_set_sge = wr_set_sge;
    qp->wr_set_sge_list = wr_set_sge_list;
    qp->wr_set_inline_data = wr_set_inline_data;
    qp->wr_set_inline_data_list = wr_set_inline_data_list;
    qp->wr_start = wr_start;
    qp->wr_complete = wr_complete;
    qp->wr_abort = wr_abort;
}

int weir_ibv_batch_open(struct weir_ibv_call *call, struct weir_ibv_qp *qp, enum ibv_qp_type type,
                        uint64_t operations)
{
    uint64_t possible = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;
    if (type != IBV_QPT_UD)
        possible |= IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
    if (type == IBV_QPT_RC)
        possible |= IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
                    IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
    if (operations & ~possible)
        return WEIR_IBV_REFUSE(call, EOPNOTSUPP, "a QP of this type has no send_ops_flags %#llx",
                               (unsigned long long)(operations & ~possible));
    if (!(qp->batch = malloc(sizeof *qp->batch)))
        return WEIR_IBV_NO_MEMORY(call);
    size_t sges =
        WEIR_MAX(qp->cap.max_send_sge, 2 + qp->cap.max_inline_data / sizeof(struct ibv_sge));
    *qp->batch = (struct weir_ibv_batch){
        .builder = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP,
        .operations = operations,
        .draft_bytes = sizeof(struct draft) + sges * sizeof(struct ibv_sge),
    };
    furnish(&qp->extended);
    return 0;
}

void weir_ibv_batch_free(struct weir_ibv_batch *batch)
{
    if (batch)
        free(batch->drafts);
    free(batch);
}
