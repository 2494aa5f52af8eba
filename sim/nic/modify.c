/* Moving a QP from state to state.
 *
 * Each move takes a fixed set of attributes, and verbs answers any mistake with a bare EINVAL. Two
 * tables hold the rules here, so that a refusal can name the bit or the value. Everything is
 * checked before anything is changed. */
#include <stdio.h>
#include <string.h>

#include "nic/model.h"

enum {
    GUARD = IBV_QP_ACCESS_FLAGS | IBV_QP_QKEY,
    TO_INIT = IBV_QP_PKEY_INDEX | IBV_QP_PORT | GUARD,
    TO_RTR = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
             IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
    PACING = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
    LIVE = IBV_QP_ALT_PATH | GUARD | IBV_QP_MIN_RNR_TIMER | IBV_QP_PATH_MIG_STATE,
    RC_ONLY = PACING | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
    UD_BITS = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY | IBV_QP_SQ_PSN | IBV_QP_CUR_STATE |
              IBV_QP_EN_SQD_ASYNC_NOTIFY,
};

struct move {
    enum ibv_qp_state from, to;
    int required, optional;
};

/* Besides these, any state may go to RESET and any but RESET to ERR, with no attributes. Of each
 * row, a QP takes only the bits that its type has. */
static const struct move moves[] = {
    {IBV_QPS_RESET, IBV_QPS_INIT, TO_INIT, 0},
    {IBV_QPS_INIT, IBV_QPS_INIT, 0, TO_INIT},
    {IBV_QPS_INIT, IBV_QPS_RTR, TO_RTR, IBV_QP_ALT_PATH | GUARD | IBV_QP_PKEY_INDEX},
    {IBV_QPS_RTR, IBV_QPS_RTS, IBV_QP_SQ_PSN | PACING, IBV_QP_CUR_STATE | LIVE},
    {IBV_QPS_RTS, IBV_QPS_RTS, 0, IBV_QP_CUR_STATE | LIVE},
    {IBV_QPS_RTS, IBV_QPS_SQD, 0, IBV_QP_EN_SQD_ASYNC_NOTIFY},
    {IBV_QPS_SQD, IBV_QPS_SQD, 0, TO_INIT | PACING | LIVE | IBV_QP_AV | IBV_QP_MAX_DEST_RD_ATOMIC},
    {IBV_QPS_SQD, IBV_QPS_RTS, 0, IBV_QP_CUR_STATE | LIVE},
    {IBV_QPS_SQE, IBV_QPS_RTS, 0, IBV_QP_CUR_STATE | GUARD},
};

static int bits_of(enum ibv_qp_type type, enum ibv_qp_state from)
{
    if (type == IBV_QPT_RC)
        return ~IBV_QP_QKEY;
    int bits = type == IBV_QPT_UC ? ~(IBV_QP_QKEY | RC_ONLY) : UD_BITS;
    /* Only RC may change its port while drained, and to the kernel a new address is a new port. */
    return from == IBV_QPS_SQD ? bits & ~(IBV_QP_PORT | IBV_QP_AV) : bits;
}

/* A field with a maximum is a number, and is checked against its range. */
#define ANY(bit, field)                                         \
    {                                                           \
        bit, #bit, #field, offsetof(struct ibv_qp_attr, field), \
            sizeof(((struct ibv_qp_attr *)0)->field), false     \
    }
#define RANGE(bit, field, least, most)                                  \
    {                                                                   \
        bit, #bit, #field, offsetof(struct ibv_qp_attr, field),         \
            sizeof(((struct ibv_qp_attr *)0)->field), true, least, most \
    }
static const struct attribute {
    int bit;
    const char *bit_name, *field_name;
    size_t offset, size;
    bool ranged;
    uint32_t least, most;
} attributes[] = {
    ANY(IBV_QP_CUR_STATE, cur_qp_state),
    ANY(IBV_QP_EN_SQD_ASYNC_NOTIFY, en_sqd_async_notify),
    ANY(IBV_QP_ACCESS_FLAGS, qp_access_flags), /* Hardware ignores bits that are for regions. */
    RANGE(IBV_QP_PKEY_INDEX, pkey_index, 0, 0),
    RANGE(IBV_QP_PORT, port_num, WEIR_MODEL_PORT, WEIR_MODEL_PORT),
    ANY(IBV_QP_QKEY, qkey),
    ANY(IBV_QP_AV, ah_attr),
    RANGE(IBV_QP_PATH_MTU, path_mtu, IBV_MTU_256, IBV_MTU_4096),
    RANGE(IBV_QP_TIMEOUT, timeout, 0, 31),
    RANGE(IBV_QP_RETRY_CNT, retry_cnt, 0, 7),
    RANGE(IBV_QP_RNR_RETRY, rnr_retry, 0, 7),
    ANY(IBV_QP_RQ_PSN, rq_psn),
    RANGE(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic, 0, WEIR_MODEL_MAX_RD_ATOMIC),
    ANY(IBV_QP_ALT_PATH, alt_ah_attr),
    RANGE(IBV_QP_MIN_RNR_TIMER, min_rnr_timer, 0, 31),
    ANY(IBV_QP_SQ_PSN, sq_psn),
    RANGE(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic, 0, WEIR_MODEL_MAX_RD_ATOMIC),
    ANY(IBV_QP_PATH_MIG_STATE, path_mig_state),
    ANY(IBV_QP_CAP, cap),
    RANGE(IBV_QP_DEST_QPN, dest_qp_num, 0, 0xffffff),
};

const char *weir_model_state_name(enum ibv_qp_state state)
{
    static const char *const names[] = {"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};
    return (size_t)state < WEIR_LEN(names) ? names[state] : "unknown";
}

static bool find_move(struct move *move)
{
    for (size_t i = 0; i < WEIR_LEN(moves); i++)
        if (moves[i].from == move->from && moves[i].to == move->to) {
            *move = moves[i];
            return true;
        }
    return move->to == IBV_QPS_RESET || (move->to == IBV_QPS_ERR && move->from != IBV_QPS_RESET);
}

/* The message has room for every name at once. */
static int refuse_bits(const char *complaint, int bits, struct weir_error *error)
{
    char names[sizeof error->message] = "";
    size_t used = 0;
    for (const struct attribute *row = attributes; row < attributes + WEIR_LEN(attributes); row++)
        if (bits & row->bit) {
            used += snprintf(names + used, sizeof names - used, ", %s", row->bit_name);
            bits &= ~row->bit;
        }
    if (bits)
        snprintf(names + used, sizeof names - used, ", %#x", (unsigned)bits);
    return WEIR_MODEL_REFUSE(error, EINVAL, "the mask %s %s", complaint, names + strlen(", "));
}

static uint32_t number_in(const struct ibv_qp_attr *attr, const struct attribute *row)
{
    const void *field = (const char *)attr + row->offset;
    if (row->size == sizeof(uint8_t))
        return *(const uint8_t *)field;
    return row->size == sizeof(uint16_t) ? *(const uint16_t *)field : *(const uint32_t *)field;
}

static int check_values(const struct ibv_qp_attr *attr, int mask, struct weir_error *error)
{
    for (const struct attribute *row = attributes; row < attributes + WEIR_LEN(attributes); row++) {
        if (!(mask & row->bit) || !row->ranged)
            continue;
        uint32_t value = number_in(attr, row);
        if (value < row->least || value > row->most)
            return WEIR_MODEL_REFUSE(error, EINVAL, "%s is %u, outside %u to %u", row->field_name,
                                     value, row->least, row->most);
    }
    return 0;
}

static int check_paths(const struct weir_model_device *device, const struct ibv_qp_attr *attr,
                       int mask, struct weir_error *error)
{
    if (mask & IBV_QP_ALT_PATH && device->config.roce)
        return WEIR_MODEL_REFUSE(error, EINVAL, "RoCE has no alternate paths");
    return mask & IBV_QP_AV ? weir_model_address_check(device, &attr->ah_attr, error) : 0;
}

static int check(const struct weir_model_qp *qp, struct move move, const struct ibv_qp_attr *attr,
                 int mask, struct weir_error *error)
{
    if (!find_move(&move))
        return WEIR_MODEL_REFUSE(error, EINVAL, "there is no such transition");
    int bits = bits_of(qp->config.type, move.from);
    int missing = move.required & bits & ~mask;
    int surplus = mask & ~(IBV_QP_STATE | ((move.required | move.optional) & bits));
    if (missing)
        return refuse_bits("lacks", missing, error);
    if (surplus)
        return refuse_bits("must not have", surplus, error);
    if (mask & IBV_QP_CUR_STATE && attr->cur_qp_state != move.from)
        return WEIR_MODEL_REFUSE(error, EINVAL, "cur_qp_state says %s",
                                 weir_model_state_name(attr->cur_qp_state));
    int code = check_values(attr, mask, error);
    return code ? code : check_paths(qp->device, attr, mask, error);
}

static void apply(struct weir_model_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
    for (const struct attribute *row = attributes; row < attributes + WEIR_LEN(attributes); row++)
        if (mask & row->bit)
            memcpy((char *)&qp->attr + row->offset, (const char *)attr + row->offset, row->size);
    if (qp->config.type == IBV_QPT_UD)
        qp->attr.path_mtu = IBV_MTU_4096; /* It has no path, so the port's applies. */
    if (mask & IBV_QP_RQ_PSN)
        qp->responder.expected_psn = attr->rq_psn & WEIR_MODEL_PSN_MASK;
    if (mask & IBV_QP_SQ_PSN) {
        struct weir_model_requester *requester = &qp->requester;
        requester->unacked_psn = requester->next_psn = attr->sq_psn & WEIR_MODEL_PSN_MASK;
        requester->fresh_psn = requester->post_psn = requester->next_psn;
    }
}

int weir_model_qp_modify(struct weir_model_qp *qp, const struct ibv_qp_attr *attr, int mask,
                         struct weir_error *error)
{
    enum ibv_qp_state from = qp->attr.qp_state;
    enum ibv_qp_state to = mask & IBV_QP_STATE ? attr->qp_state : from;
    int code = check(qp, (struct move){from, to}, attr, mask, error);
    if (code) {
        weir_error_prefix(error, "QP %#x, %s to %s: ", qp->number, weir_model_state_name(from),
                          weir_model_state_name(to));
        return code;
    }
    if (from != to) {
        qp->attr.sq_draining = to == IBV_QPS_SQD;
        qp->attr.en_sqd_async_notify = 0;
    }
    apply(qp, attr, mask);
    if (to == IBV_QPS_RESET)
        weir_model_qp_reset(qp);
    if (to == IBV_QPS_ERR && from != IBV_QPS_ERR)
        weir_model_qp_enter_error(
            qp, (struct weir_model_failure){.why = "the program moved the QP to ERR",
                                            .requested = true});
    weir_model_qp_move(qp, to, NULL);
    weir_model_qp_update(qp);
    return 0;
}

void weir_model_qp_query(const struct weir_model_qp *qp, struct ibv_qp_attr *attr)
{
    *attr = qp->attr;
    attr->cur_qp_state = attr->qp_state;
    attr->cap = qp->config.cap;
    attr->sq_psn = qp->requester.fresh_psn & WEIR_MODEL_PSN_MASK;
    attr->rq_psn = qp->responder.expected_psn;
}
