/* The log. Both devices write the same keys in the same order, whatever happens. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "bench.h"

#define NAME(prefix, name) [prefix##name] = #name
#define NAME_OF(names, value) \
    ((size_t)(value) < LENGTH(names) && (names)[value] ? (names)[value] : "other")

char log_heading[64];

struct text {
    char text[1024];
};

__attribute__((format(printf, 2, 3))) static void add(struct text *text, const char *format, ...)
{
    size_t used = strlen(text->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text->text + used, sizeof text->text - used, format, arguments);
    va_end(arguments);
}

void say(const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("%s %s | ", log_heading, key);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

const char *state_name(enum ibv_qp_state state)
{
    static const char *const names[] = {"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};
    return NAME_OF(names, state);
}

const char *errno_name(int code)
{
    return code ? strerrorname_np(code) : "ok";
}

/* Only what verbs defines: a failure has just its status, and a sender learns no length. */
static void describe(struct text *text, const struct bench *bench, const struct ibv_wc *wc)
{
    static const char *const failures[] = {
        NAME(IBV_WC_, LOC_LEN_ERR),       NAME(IBV_WC_, LOC_QP_OP_ERR),
        NAME(IBV_WC_, LOC_PROT_ERR),      NAME(IBV_WC_, WR_FLUSH_ERR),
        NAME(IBV_WC_, LOC_ACCESS_ERR),    NAME(IBV_WC_, REM_INV_REQ_ERR),
        NAME(IBV_WC_, REM_ACCESS_ERR),    NAME(IBV_WC_, REM_OP_ERR),
        NAME(IBV_WC_, RETRY_EXC_ERR),     NAME(IBV_WC_, BAD_RESP_ERR),
        NAME(IBV_WC_, RNR_RETRY_EXC_ERR),
    };
    static const char *const successes[] = {
        NAME(IBV_WC_, SEND),
        NAME(IBV_WC_, RDMA_WRITE),
        NAME(IBV_WC_, RDMA_READ),
        NAME(IBV_WC_, COMP_SWAP),
        NAME(IBV_WC_, FETCH_ADD),
        NAME(IBV_WC_, RECV),
        NAME(IBV_WC_, RECV_RDMA_WITH_IMM),
    };
    bool received = wc->opcode & IBV_WC_RECV;
    add(text, " %d:%s", (int)wc->wr_id,
        wc->status ? NAME_OF(failures, wc->status) : NAME_OF(successes, wc->opcode));
    if (wc->qp_num != bench->a.qp->qp_num && wc->qp_num != bench->b.qp->qp_num)
        add(text, ",strange-qp");
    if (wc->status || wc->opcode == IBV_WC_SEND || wc->opcode == IBV_WC_RDMA_WRITE)
        return;
    add(text, ",%u", wc->byte_len);
    if (received && wc->wc_flags & IBV_WC_WITH_IMM)
        add(text, ",imm=%u", wc->imm_data);
    if (bench->type == IBV_QPT_UD && wc->src_qp != bench->a.qp->qp_num)
        add(text, ",strange-source");
}

bool say_completions(const char *key, const struct bench *bench, struct ibv_cq *cq, int count,
                     int patience)
{
    struct text text = {""};
    bool grh = false;
    for (int polled, spare = 2; spare > 0;) {
        struct ibv_wc wc;
        if ((polled = ibv_poll_cq(cq, 1, &wc)) < 0) {
            add(&text, " poll-fails");
            break;
        }
        if (polled) {
            describe(&text, bench, &wc);
            grh |= !wc.status && wc.opcode & IBV_WC_RECV && wc.wc_flags & IBV_WC_GRH;
            count--;
        } else if (count > 0 && patience-- > 0) {
            usleep(1000);
        } else {
            spare--;
        }
    }
    say(key, "%s", *text.text ? text.text + 1 : "none");
    return grh;
}

void say_state(const char *key, const struct end *end, bool fails)
{
    for (int patience = PATIENT; fails && patience > 0 && end_state(end) == IBV_QPS_RTS; patience--)
        usleep(1000);
    say(key, "%s", state_name(end_state(end)));
}

/* In the order of the table, each kind once. */
void say_events(const struct bench *bench, int patience)
{
    static const char *const names[] = {
        NAME(IBV_EVENT_, CQ_ERR),
        NAME(IBV_EVENT_, QP_FATAL),
        NAME(IBV_EVENT_, QP_REQ_ERR),
        NAME(IBV_EVENT_, QP_ACCESS_ERR),
        NAME(IBV_EVENT_, COMM_EST),
        NAME(IBV_EVENT_, SQ_DRAINED),
        NAME(IBV_EVENT_, SRQ_LIMIT_REACHED),
        NAME(IBV_EVENT_, QP_LAST_WQE_REACHED),
    };
    uint32_t seen = 0;
    for (struct ibv_async_event event;;) {
        if (!ibv_get_async_event(bench->pd->context, &event)) {
            seen |= UINT32_C(1) << event.event_type;
            ibv_ack_async_event(&event);
        } else if (seen || patience-- <= 0) {
            break;
        } else {
            usleep(1000);
        }
    }
    struct text text = {""};
    for (unsigned type = 0; type < 32; type++)
        if (seen >> type & 1)
            add(&text, " %s", NAME_OF(names, type));
    say("events", "%s", seen ? text.text + 1 : "none");
}

/* A datagram's first 40 bytes hold addresses, which differ. */
void say_memory(const struct bench *bench)
{
    uint32_t a = 0, b = 0;
    for (size_t i = 0; i < BYTES; i++) {
        a = a * 31 + bench->a.memory[i];
        b = b * 31 + (bench->type == IBV_QPT_UD && i % SLOT < GRH ? 0 : bench->b.memory[i]);
    }
    say("memory", "%08x %08x", a, b);
}
