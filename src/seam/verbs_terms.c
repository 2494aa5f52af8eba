#include "seam/verbs_terms.h"

static const enum ibv_wr_opcode opcodes[] = {
    [WEIR_PATH_SEND] = IBV_WR_SEND,
    [WEIR_PATH_RING] = IBV_WR_RDMA_WRITE,
    [WEIR_PATH_WRITE] = IBV_WR_RDMA_WRITE,
    [WEIR_PATH_READ] = IBV_WR_RDMA_READ,
    [WEIR_PATH_FETCH_ADD] = IBV_WR_ATOMIC_FETCH_AND_ADD,
    [WEIR_PATH_COMPARE_SWAP] = IBV_WR_ATOMIC_CMP_AND_SWP,
};

static void aim(struct ibv_send_wr *request, const struct weir_work *work)
{
    if (weir_path_is_atomic(work->path)) {
        request->wr.atomic.remote_addr = work->remote.address;
        request->wr.atomic.rkey = (uint32_t)work->remote.key;
        request->wr.atomic.compare_add =
            work->path == WEIR_PATH_FETCH_ADD ? work->operand : work->compare;
        request->wr.atomic.swap = work->operand;
    } else {
        request->wr.rdma.remote_addr = work->remote.address;
        request->wr.rdma.rkey = (uint32_t)work->remote.key;
    }
}

struct ibv_send_wr weir_verbs_request(const struct weir_work *work, struct ibv_sge *piece)
{
    struct ibv_send_wr request = {
        .wr_id = work->id,
        .sg_list = piece,
        .num_sge = piece->length > 0, /* Some devices read a piece of length 0 as 2 GiB. */
        .opcode = opcodes[work->path],
        .send_flags =
            (work->signalled ? IBV_SEND_SIGNALED : 0) | (work->inlined ? IBV_SEND_INLINE : 0),
    };
    aim(&request, work);
    return request;
}

enum weir_status weir_verbs_status(enum ibv_wc_status status)
{
    switch (status) {
    case IBV_WC_SUCCESS:
        return WEIR_OK;
    case IBV_WC_WR_FLUSH_ERR:
        return WEIR_ERR_FLUSHED;
    case IBV_WC_RETRY_EXC_ERR:
        return WEIR_ERR_UNREACHABLE;
    case IBV_WC_RNR_RETRY_EXC_ERR:
        return WEIR_ERR_RNR;
    case IBV_WC_LOC_PROT_ERR:
    case IBV_WC_LOC_ACCESS_ERR:
    case IBV_WC_REM_ACCESS_ERR:
        return WEIR_ERR_ACCESS;
    case IBV_WC_LOC_LEN_ERR:
    case IBV_WC_REM_INV_REQ_ERR:
        return WEIR_ERR_LENGTH;
    default:
        return WEIR_ERR_DEVICE;
    }
}

/* Never IBV_ACCESS_RELAXED_ORDERING: the seam promises that writes land in order. */
unsigned weir_verbs_access(unsigned use)
{
    unsigned writes =
        WEIR_REGION_LOCAL_WRITE | WEIR_REGION_REMOTE_WRITE | WEIR_REGION_REMOTE_ATOMIC;
    return (use & writes ? IBV_ACCESS_LOCAL_WRITE : 0) |
           (use & WEIR_REGION_REMOTE_READ ? IBV_ACCESS_REMOTE_READ : 0) |
           (use & WEIR_REGION_REMOTE_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0) |
           (use & WEIR_REGION_REMOTE_ATOMIC ? IBV_ACCESS_REMOTE_ATOMIC : 0);
}

struct weir_nic_event weir_verbs_event(enum ibv_event_type type)
{
    static const struct {
        enum ibv_event_type type;
        enum weir_nic_news news;
        enum weir_status status;
    } meanings[] = {
        {IBV_EVENT_QP_FATAL, WEIR_NIC_QP_ERROR, WEIR_ERR_DEVICE},
        {IBV_EVENT_QP_REQ_ERR, WEIR_NIC_QP_ERROR, WEIR_ERR_PROTOCOL},
        {IBV_EVENT_QP_ACCESS_ERR, WEIR_NIC_QP_ERROR, WEIR_ERR_ACCESS},
        {IBV_EVENT_CQ_ERR, WEIR_NIC_CQ_ERROR, WEIR_ERR_CQ_OVERRUN},
        {IBV_EVENT_SRQ_LIMIT_REACHED, WEIR_NIC_SRQ_LOW, WEIR_OK},
        {IBV_EVENT_SRQ_ERR, WEIR_NIC_SRQ_ERROR, WEIR_ERR_DEVICE},
        {IBV_EVENT_PORT_ERR, WEIR_NIC_PORT_DOWN, WEIR_OK},
        {IBV_EVENT_PORT_ACTIVE, WEIR_NIC_PORT_UP, WEIR_OK},
        {IBV_EVENT_DEVICE_FATAL, WEIR_NIC_FATAL, WEIR_ERR_DEVICE},
    };
    for (size_t i = 0; i < WEIR_LEN(meanings); i++)
        if (meanings[i].type == type)
            return (struct weir_nic_event){meanings[i].news, WEIR_NO_QP, WEIR_NO_LANE,
                                           meanings[i].status, type};
    return (struct weir_nic_event){WEIR_NIC_OTHER, WEIR_NO_QP, WEIR_NO_LANE, WEIR_OK, type};
}
