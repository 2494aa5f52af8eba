/* The extended interfaces, whose pointers are in each QP and CQ.
 *
 * Between ibv_wr_start() and ibv_wr_complete() a program builds requests a field at a time, and
 * they are posted all together or not at all. We build ordinary requests beside them, under the
 * provider's own lock, and tell the watch at the end. */
#include <stdlib.h>

#include "tap/tap.h"

enum {
    FIRST_CAPACITY = 4
};

struct weir_tap_batch {
    size_t count, capacity;
    struct request {
        struct ibv_send_wr wr;
        struct ibv_sge whole;
    } request[];
};

static bool make_room(struct weir_tapped_qp *tapped)
{
    struct weir_tap_batch *batch = tapped->batch;
    size_t count = batch ? batch->count : 0,
           capacity = batch ? 2 * batch->capacity : FIRST_CAPACITY;
    if (batch && count < batch->capacity)
        return true;
    batch = realloc(batch, sizeof *batch + capacity * sizeof *batch->request);
    if (!batch)
        return false;
    batch->count = count;
    batch->capacity = capacity;
    tapped->batch = batch;
    return true;
}

static const struct ibv_qp_ex *build(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode, uint32_t rkey,
                                     __be32 immediate)
{
    struct weir_tapped_qp *tapped = weir_tap_of(qp);
    if (!make_room(tapped))
        return &tapped->real;
    struct request *request = &tapped->batch->request[tapped->batch->count++];
    request->wr.wr_id = qp->wr_id;
    request->wr.opcode = opcode;
    request->wr.send_flags = qp->wr_flags;
    request->wr.imm_data = immediate;
    request->wr.wr.rdma.rkey = request->wr.wr.atomic.rkey = rkey;
    request->whole.length = 0;
    return &tapped->real;
}

static struct request *last_of(const struct weir_tapped_qp *tapped)
{
    return tapped->batch && tapped->batch->count ? &tapped->batch->request[tapped->batch->count - 1]
                                                 : NULL;
}

static const struct ibv_qp_ex *set_data(struct ibv_qp_ex *qp, size_t length, unsigned flags)
{
    struct weir_tapped_qp *tapped = weir_tap_of(qp);
    struct request *request = last_of(tapped);
    if (request) {
        request->whole.length = (uint32_t)length;
        request->wr.send_flags = (request->wr.send_flags & ~(unsigned)IBV_SEND_INLINE) | flags;
    }
    return &tapped->real;
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
                              uint64_t compare, uint64_t swap)
{
    build(qp, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, 0)
        ->wr_atomic_cmp_swp(qp, rkey, address, compare, swap);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, uint64_t add)
{
    build(qp, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, 0)->wr_atomic_fetch_add(qp, rkey, address, add);
}

static void wr_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
                       const struct ibv_mw_bind_info *info)
{
    build(qp, IBV_WR_BIND_MW, rkey, 0)->wr_bind_mw(qp, mw, rkey, info);
}

static void wr_local_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
    build(qp, IBV_WR_LOCAL_INV, rkey, 0)->wr_local_inv(qp, rkey);
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
    build(qp, IBV_WR_RDMA_READ, rkey, 0)->wr_rdma_read(qp, rkey, address);
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
    build(qp, IBV_WR_RDMA_WRITE, rkey, 0)->wr_rdma_write(qp, rkey, address);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
                              __be32 immediate)
{
    build(qp, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, immediate)
        ->wr_rdma_write_imm(qp, rkey, address, immediate);
}

static void wr_send(struct ibv_qp_ex *qp)
{
    build(qp, IBV_WR_SEND, 0, 0)->wr_send(qp);
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 immediate)
{
    build(qp, IBV_WR_SEND_WITH_IMM, 0, immediate)->wr_send_imm(qp, immediate);
}

static void wr_send_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
    build(qp, IBV_WR_SEND_WITH_INV, rkey, 0)->wr_send_inv(qp, rkey);
}

static void wr_send_tso(struct ibv_qp_ex *qp, void *header, uint16_t header_bytes, uint16_t mss)
{
    build(qp, IBV_WR_TSO, 0, 0)->wr_send_tso(qp, header, header_bytes, mss);
}

static void wr_set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t number, uint32_t qkey)
{
    struct weir_tapped_qp *tapped = weir_tap_of(qp);
    if (last_of(tapped))
        last_of(tapped)->wr.wr.ud.remote_qpn = number;
    tapped->real.wr_set_ud_addr(qp, ah, number, qkey);
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *address, size_t length)
{
    set_data(qp, length, IBV_SEND_INLINE)->wr_set_inline_data(qp, address, length);
}

static void wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
                                    const struct ibv_data_buf *list)
{
    size_t length = 0;
    for (size_t i = 0; i < count; i++)
        length += list[i].length;
    set_data(qp, length, IBV_SEND_INLINE)->wr_set_inline_data_list(qp, count, list);
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address, uint32_t length)
{
    set_data(qp, length, 0)->wr_set_sge(qp, lkey, address, length);
}

static void wr_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *list)
{
    size_t length = 0;
    for (size_t i = 0; i < count; i++)
        length += list[i].length;
    set_data(qp, length, 0)->wr_set_sge_list(qp, count, list);
}

static void wr_start(struct ibv_qp_ex *qp)
{
    struct weir_tapped_qp *tapped = weir_tap_of(qp);
    tapped->real.wr_start(qp);
    if (!tapped->batch)
        tapped->batch = __atomic_exchange_n(&tapped->spare, NULL, __ATOMIC_ACQUIRE);
    if (tapped->batch)
        tapped->batch->count = 0;
}

/* The real call lets the next thread in, so we first take the batch away with us. */
static int wr_complete(struct ibv_qp_ex *qp)
{
    struct weir_tapped_qp *tapped = weir_tap_of(qp);
    struct weir_tap_batch *batch = tapped->batch;
    tapped->batch = NULL;
    weir_watch_post_begin(tapped->watched);
    int error = tapped->real.wr_complete(qp);
    for (size_t i = 0; batch && i < batch->count && !(error && i); i++) {
        struct request *request = &batch->request[i];
        request->wr.sg_list = &request->whole;
        request->wr.num_sge = 1;
        weir_watch_send_posted(tapped->watched, &request->wr, error, NULL);
    }
    weir_watch_post_end(tapped->watched);
    batch = __atomic_exchange_n(&tapped->spare, batch, __ATOMIC_ACQ_REL);
    if (batch)
        free(batch);
    return error;
}

#define TAKE_OVER(object, call)                           \
    do {                                                  \
        if ((object)->call && (object)->call != (call)) { \
            tapped->real.call = (object)->call;           \
            (object)->call = call;                        \
        }                                                 \
    } while (0)

void weir_tap_extended_qp(struct ibv_qp_ex *qp, struct weir_tapped_qp *tapped)
{
    tapped->extended = true;
    TAKE_OVER(qp, wr_atomic_cmp_swp);
    TAKE_OVER(qp, wr_atomic_fetch_add);
    TAKE_OVER(qp, wr_bind_mw);
    TAKE_OVER(qp, wr_local_inv);
    TAKE_OVER(qp, wr_rdma_read);
    TAKE_OVER(qp, wr_rdma_write);
    TAKE_OVER(qp, wr_rdma_write_imm);
    TAKE_OVER(qp, wr_send);
    TAKE_OVER(qp, wr_send_imm);
    TAKE_OVER(qp, wr_send_inv);
    TAKE_OVER(qp, wr_send_tso);
    TAKE_OVER(qp, wr_set_ud_addr);
    TAKE_OVER(qp, wr_set_inline_data);
    TAKE_OVER(qp, wr_set_inline_data_list);
    TAKE_OVER(qp, wr_set_sge);
    TAKE_OVER(qp, wr_set_sge_list);
    TAKE_OVER(qp, wr_start);
    TAKE_OVER(qp, wr_complete);
}

static struct ibv_wc read_completion(struct ibv_cq_ex *cq, uint64_t readable)
{
    struct ibv_wc wc = {.wr_id = cq->wr_id, .status = cq->status};
    wc.qp_num = readable & IBV_WC_EX_WITH_QP_NUM ? ibv_wc_read_qp_num(cq) : 0;
    if (wc.status != IBV_WC_SUCCESS) {
        wc.vendor_err = ibv_wc_read_vendor_err(cq);
        return wc;
    }
    wc.opcode = ibv_wc_read_opcode(cq);
    if (!(wc.opcode & IBV_WC_RECV))
        return wc;
    wc.wc_flags = ibv_wc_read_wc_flags(cq);
    wc.byte_len = readable & IBV_WC_EX_WITH_BYTE_LEN ? ibv_wc_read_byte_len(cq) : 0;
    wc.src_qp = readable & IBV_WC_EX_WITH_SRC_QP ? ibv_wc_read_src_qp(cq) : 0;
    if (readable & IBV_WC_EX_WITH_IMM && wc.wc_flags & IBV_WC_WITH_IMM)
        wc.imm_data = ibv_wc_read_imm_data(cq);
    return wc;
}

static int polled(struct ibv_cq_ex *cq, const struct weir_tapped_cq *tapped, int error)
{
    if (error) {
        weir_watch_polled(tapped->watched, NULL, error == ENOENT ? 0 : -abs(error));
        return error;
    }
    struct ibv_wc wc = read_completion(cq, tapped->readable);
    weir_watch_polled(tapped->watched, &wc, 1);
    return 0;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
    const struct weir_tapped_cq *tapped = weir_tap_of(cq);
    return polled(cq, tapped, tapped->real.start_poll(cq, attr));
}

static int next_poll(struct ibv_cq_ex *cq)
{
    const struct weir_tapped_cq *tapped = weir_tap_of(cq);
    return polled(cq, tapped, tapped->real.next_poll(cq));
}

void weir_tap_extended_cq(struct ibv_cq_ex *cq, struct weir_tapped_cq *tapped)
{
    TAKE_OVER(cq, start_poll);
    TAKE_OVER(cq, next_poll);
}
