/* Who is calling. Anybody on the network can reach the listener, so nothing that a caller says is
 * believed until it has shown the job's key. */
#include "backends/tcp/channel.h"
#include "base/bytes.h"

#define MAGIC "WEIROOB1"

enum {
    MAGIC_BYTES = sizeof MAGIC - 1,
    HELLO_BYTES = MAGIC_BYTES + WEIR_KEY_BYTES + 4 + 4 + 8
};

void weir_hello_write(const struct weir_tcp *tcp, struct weir_tcp_call *call)
{
    uint8_t *at = call->out.bytes;
    weir_copy(at, MAGIC, MAGIC_BYTES);
    weir_copy(at + MAGIC_BYTES, tcp->secret.key, WEIR_KEY_BYTES);
    at += MAGIC_BYTES + WEIR_KEY_BYTES;
    weir_put(&at, tcp->oob.rank, 4);
    weir_put(&at, (uint32_t)call->peer, 4);
    weir_put(&at, tcp->oob.incarnation, 8);
    call->out.used = HELLO_BYTES;
}

/* What is wrong with a whole hello; or NULL, and then the call knows its peer. */
static const char *check(const struct weir_tcp *tcp, struct weir_tcp_call *call)
{
    if (!weir_secrets_equal(call->in.bytes + MAGIC_BYTES, tcp->secret.key, WEIR_KEY_BYTES))
        return "it does not hold this job's key";
    const uint8_t *at = call->in.bytes + MAGIC_BYTES + WEIR_KEY_BYTES;
    uint64_t from = weir_take(&at, 4);
    uint64_t to = weir_take(&at, 4);
    if (to != tcp->oob.rank)
        return "it wanted another rank";
    if (from >= tcp->oob.ranks || (call->peer != WEIR_NO_PEER && from != (uint64_t)call->peer))
        return "it gave a rank that it cannot have";
    call->peer = (int32_t)from;
    call->incarnation = weir_take(&at, 8);
    return NULL;
}

/* The end of a peer's earlier life must be reported before anything from its new one. */
static void finish_earlier_life(struct weir_tcp *tcp, const struct weir_tcp_call *newer)
{
    WEIR_LIST_EACH (call, &tcp->calls[WEIR_TCP_OPEN], struct weir_tcp_call, link) {
        if (call->peer != newer->peer || call->incarnation >= newer->incarnation)
            continue;
        while (weir_tcp_call_serve(tcp, call))
            ;
        weir_tcp_call_end(tcp, call);
    }
    WEIR_LIST_EACH (call, &tcp->calls[WEIR_TCP_ENDED], struct weir_tcp_call, link)
        if (call->peer == newer->peer && call->incarnation < newer->incarnation)
            weir_tcp_call_settle(tcp, call);
}

size_t weir_hello_read(struct weir_tcp *tcp, struct weir_tcp_call *call)
{
    const char *wrong = NULL;
    if (memcmp(call->in.bytes, MAGIC, WEIR_MIN(call->in.used, (size_t)MAGIC_BYTES)) != 0)
        wrong = "it does not speak this version of Weir's protocol";
    else if (call->in.used < HELLO_BYTES)
        return 0;
    if (wrong || (wrong = check(tcp, call))) {
        weir_tcp_call_refuse(tcp, call, wrong);
        return 0;
    }
    finish_earlier_life(tcp, call);
    if (call->stage == WEIR_TCP_STRANGER)
        weir_hello_write(tcp, call);
    weir_tcp_call_move(tcp, call, WEIR_TCP_OPEN);
    if (!tcp->call_to[call->peer])
        tcp->call_to[call->peer] = call;
    return HELLO_BYTES;
}
