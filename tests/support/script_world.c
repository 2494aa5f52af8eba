/* The scripted world's seams: a device with no packets, an out-of-band channel and a clock. */
#include "base/bytes.h"
#include "base/list.h"
#include "seam/ring_frame.h"
#include "support/script.h"

struct region {
    uint8_t *base; /* NULL once deregistered. */
    size_t length;
};

struct receive {
    uint64_t id;
    struct weir_span buffer;
};

struct post {
    struct weir_work work;
    uint8_t bytes[];
};

uint64_t script_now;
static uint32_t last_serial;

#define PUSH(queue, value) g_queue_push_tail(queue, g_memdup2(&(value), sizeof(value)))

static bool pop(GQueue *queue, void *value, size_t size)
{
    g_autofree void *head = g_queue_pop_head(queue);
    if (head)
        memcpy(value, head, size);
    return head != NULL;
}

static struct script_rank *rank_of(struct weir_nic *nic)
{
    return WEIR_OWNER(nic, struct script_rank, nic);
}

static enum weir_status answer(struct weir_nic *nic, enum weir_nic_call call,
                               struct weir_error *error)
{
    unsigned *refusals = &rank_of(nic)->refuse[call];
    if (!*refusals)
        return WEIR_OK;
    --*refusals;
    return WEIR_FAIL(error, call == WEIR_NIC_REGISTER ? WEIR_ERR_LOCKED_MEMORY : WEIR_ERR_DEVICE,
                     "the device refuses %s", weir_words_name(&weir_nic_call_words, call));
}

/* A region's key is its number plus 0x100, and its addresses start at 0x10000. */
enum {
    FIRST_KEY = 0x100,
    FIRST_ADDRESS = 0x10000
};

static enum weir_status region_register(struct weir_nic *nic, void *base, size_t length,
                                        WEIR_UNUSED unsigned use, struct weir_region *region,
                                        struct weir_error *error)
{
    GArray *regions = rank_of(nic)->regions;
    enum weir_status status = answer(nic, WEIR_NIC_REGISTER, error);
    *region = (struct weir_region){regions->len, {FIRST_ADDRESS, FIRST_KEY + regions->len}};
    if (status == WEIR_OK)
        g_array_append_vals(regions, &(struct region){base, length}, 1);
    return status;
}

static void region_deregister(struct weir_nic *nic, uint32_t id)
{
    struct region *region = &g_array_index(rank_of(nic)->regions, struct region, id);
    g_assert_nonnull(region->base);
    region->base = NULL;
}

static uint8_t *reach(struct script_rank *rank, struct weir_remote remote, size_t length)
{
    uint64_t id = remote.key - FIRST_KEY, offset = remote.address - FIRST_ADDRESS;
    if (id >= rank->regions->len)
        return NULL;
    struct region *region = &g_array_index(rank->regions, struct region, id);
    bool inside = region->base && offset <= region->length && length <= region->length - offset;
    return inside ? region->base + offset : NULL;
}

static enum weir_status cq_size(struct weir_nic *nic, WEIR_UNUSED enum weir_lane lane,
                                uint32_t depth, struct weir_error *error)
{
    g_assert_cmpuint(depth, <=, nic->caps.max_cq);
    return answer(nic, WEIR_NIC_CQ_SIZE, error);
}

static enum weir_status srq_open(struct weir_nic *nic, WEIR_UNUSED enum weir_lane lane,
                                 WEIR_UNUSED uint32_t depth, struct weir_error *error)
{
    return answer(nic, WEIR_NIC_SRQ_OPEN, error);
}

static enum weir_status srq_arm(struct weir_nic *nic, enum weir_lane lane, uint32_t limit,
                                struct weir_error *error)
{
    rank_of(nic)->shared_limit[lane] = limit;
    return answer(nic, WEIR_NIC_SRQ_ARM, error);
}

static enum weir_status qp_prepare(struct weir_nic *nic, const struct weir_qp_plan *plan,
                                   struct weir_qp_address *address, struct weir_error *error)
{
    struct script_qp *qp = &rank_of(nic)->qps[plan->qp];
    g_assert_cmpuint(qp->serial, ==, 0);
    enum weir_status status = answer(nic, WEIR_NIC_QP_PREPARE, error);
    if (status == WEIR_OK)
        *qp = (struct script_qp){*plan, ++last_serial};
    memcpy(address->bytes, &qp->serial, sizeof qp->serial);
    return status;
}

static enum weir_status qp_connect(struct weir_nic *nic, uint32_t number,
                                   const struct weir_qp_address *remote, struct weir_error *error)
{
    struct script_rank *rank = rank_of(nic);
    struct script_qp *qp = &rank->qps[number];
    memcpy(&qp->remote_serial, remote->bytes, sizeof qp->remote_serial);
    enum weir_status status = answer(nic, WEIR_NIC_QP_CONNECT, error);
    if (status == WEIR_OK && !rank->slow_to_connect)
        script_event((int)rank->oob.rank, qp->plan.peer, qp->plan.lane, WEIR_NIC_QP_READY);
    return status;
}

static void qp_close(struct weir_nic *nic, uint32_t number)
{
    struct script_rank *rank = rank_of(nic);
    struct script_qp *qp = &rank->qps[number];
    g_assert_cmpuint(qp->serial, !=, 0);
    qp->serial = 0;
    g_queue_clear_full(&qp->receives, g_free);
    g_queue_clear_full(&qp->posts, g_free);

    struct weir_completion completion;
    GQueue *cq = &rank->completions[qp->plan.lane];
    for (guint left = cq->length; left && pop(cq, &completion, sizeof completion); left--) {
        bool shared_receive = !qp->plan.receives && completion.id >> 32;
        if (completion.qp == number && shared_receive)
            completion.qp = WEIR_NO_QP;
        if (completion.qp != number)
            PUSH(cq, completion);
    }
    struct weir_nic_event event;
    for (guint left = rank->events.length; left && pop(&rank->events, &event, sizeof event); left--)
        if (event.qp != number)
            PUSH(&rank->events, event);
}

static void note_message(struct script_rank *rank, struct post *post)
{
    uint32_t length = post->work.local.length, footer[2] = {length};
    if (post->work.path == WEIR_PATH_RING)
        memcpy(footer, post->bytes + length - sizeof footer, sizeof footer);
    GBytes **posted = &rank->posted[post->bytes[1]];
    g_bytes_unref(*posted);
    *posted = g_bytes_new(post->bytes, length);
    rank->qps[post->work.qp].messages++;
    if (!rank->tamper)
        return;
    rank->tamper(post->bytes, footer[0]);
    if (post->work.path == WEIR_PATH_RING)
        weir_ring_frame_seal(post->bytes, footer[0], footer[1]);
}

static enum weir_status post_send(struct weir_nic *nic, const struct weir_work *work)
{
    struct script_rank *rank = rank_of(nic);
    struct script_qp *qp = &rank->qps[work->qp];
    g_assert_cmpuint(qp->serial, !=, 0);
    g_assert_cmpuint(qp->posts.length, <, qp->plan.send_slots);
    g_assert_true(!work->inlined || work->local.length <= nic->caps.max_inline);
    if (rank->refuse_posts) {
        rank->refuse_posts--;
        return WEIR_ERR_NO_BUFFER;
    }
    struct post *post = g_malloc(sizeof *post + work->local.length);
    post->work = *work;
    weir_copy(post->bytes, work->local.start, work->local.length);
    if (work->path == WEIR_PATH_SEND || work->path == WEIR_PATH_RING)
        note_message(rank, post);
    g_queue_push_tail(&qp->posts, post);
    return WEIR_OK;
}

static enum weir_status post_receive(struct weir_nic *nic, uint32_t qp, enum weir_lane lane,
                                     uint64_t id, struct weir_span buffer)
{
    struct script_rank *rank = rank_of(nic);
    struct receive receive = {id, buffer};
    enum weir_status status = answer(nic, WEIR_NIC_POST_RECEIVE, NULL);
    if (status == WEIR_OK)
        PUSH(qp == WEIR_NO_QP ? &rank->shared[lane] : &rank->qps[qp].receives, receive);
    return status;
}

static size_t poll_lane(struct weir_nic *nic, enum weir_lane lane,
                        struct weir_completion *completions, size_t most)
{
    size_t count = 0;
    while (count < most &&
           pop(&rank_of(nic)->completions[lane], &completions[count], sizeof *completions))
        count++;
    return count;
}

static bool poll_event(struct weir_nic *nic, WEIR_UNUSED uint64_t now, struct weir_nic_event *event)
{
    return pop(&rank_of(nic)->events, event, sizeof *event);
}

static enum weir_status oob_send(struct weir_oob *oob, int32_t peer, const void *bytes,
                                 size_t length)
{
    struct script_rank *rank = &cast[oob->rank];
    struct weir_oob_input input = {WEIR_OOB_MESSAGE, (int32_t)oob->rank, length};
    memcpy(input.bytes, bytes, length);
    unsigned type = input.bytes[1];
    rank->greeted[type] = input;
    if (rank->tamper)
        rank->tamper(input.bytes, input.length);
    if (!(rank->loses >> type & 1))
        script_deliver(peer, &input);
    return WEIR_OK;
}

static bool oob_poll(struct weir_oob *oob, WEIR_UNUSED uint64_t now, struct weir_oob_input *input)
{
    return pop(&cast[oob->rank].greetings, input, sizeof *input);
}

static uint64_t clock_now(WEIR_UNUSED struct weir_clock *clock)
{
    return script_now;
}

void script_world_init(struct script_rank *rank, uint32_t ranks)
{
    /* A story never waits, so nothing arms or sleeps. */
    static const struct weir_nic_ops nic_ops = {
        region_register, region_deregister,    cq_size,   srq_open,  srq_arm,
        qp_prepare,      qp_connect,           qp_close,  post_send, post_receive,
        poll_lane,       weir_ring_frame_poll, poll_event};
    static const struct weir_oob_ops oob_ops = {oob_send, oob_poll};
    *rank = (struct script_rank){
        .nic = {&nic_ops,
                {.max_inline = 256,
                 .max_cq = 4096,
                 .max_queue = 1024,
                 .max_read_depth = 16,
                 .srq = true,
                 .ports = 1,
                 .max_transfer = WEIR_GIB}},
        .oob = {&oob_ops, (uint32_t)(rank - cast), ranks},
    };
    last_serial = 0;
}

struct weir_world script_world(struct script_rank *rank)
{
    static struct weir_clock clock = {clock_now};
    rank->regions = g_array_new(FALSE, FALSE, sizeof(struct region));
    rank->oob.incarnation++;
    return (struct weir_world){&rank->nic, &rank->oob, &clock, &rank->recorder};
}

void script_world_clear(struct script_rank *rank)
{
    for (size_t i = 0; i < WEIR_LEN(rank->qps); i++)
        g_assert_cmpuint(rank->qps[i].serial, ==, 0);
    for (guint i = 0; i < rank->regions->len; i++)
        g_assert_null(g_array_index(rank->regions, struct region, i).base);
    g_clear_pointer(&rank->regions, g_array_unref);
    for (int lane = 0; lane < WEIR_LANES; lane++) {
        g_queue_clear_full(&rank->shared[lane], g_free);
        g_queue_clear_full(&rank->completions[lane], g_free);
    }
    g_queue_clear_full(&rank->events, g_free);
    g_queue_clear_full(&rank->greetings, g_free);
    for (int type = 0; type < WEIR_MESSAGE_COUNT; type++)
        g_clear_pointer(&rank->posted[type], g_bytes_unref);
}

/* The wire. */

struct script_qp *script_qp(int rank, int peer, enum weir_lane lane)
{
    for (struct script_qp *qp = cast[rank].qps; qp < cast[rank].qps + WEIR_LEN(cast->qps); qp++)
        if (qp->serial && qp->plan.peer == peer && qp->plan.lane == lane)
            return qp;
    return NULL;
}

void script_deliver(int to, const struct weir_oob_input *input)
{
    if (cast[to].context)
        PUSH(&cast[to].greetings, *input);
}

void script_news(int to, int about, enum weir_oob_news news)
{
    script_deliver(to, &(struct weir_oob_input){news, about});
}

void script_event(int rank, int peer, enum weir_lane lane, enum weir_nic_news news)
{
    struct weir_nic_event event = {
        news, peer == WEIR_NO_PEER ? WEIR_NO_QP : script_qp(rank, peer, lane)->plan.qp, lane};
    PUSH(&cast[rank].events, event);
}

void script_complete(int rank, int peer, enum weir_lane lane, uint64_t id, enum weir_status status)
{
    struct weir_completion completion = {id, script_qp(rank, peer, lane)->plan.qp, status};
    PUSH(&cast[rank].completions[lane], completion);
}

/* WEIR_AGAIN is an RNR NAK from a shared queue, which the sender retries. */
static enum weir_status land(int to, struct script_qp *qp, const void *bytes, size_t length)
{
    struct script_rank *rank = &cast[to];
    enum weir_lane lane = qp->plan.lane;
    struct receive receive;
    if (!pop(qp->plan.receives ? &qp->receives : &rank->shared[lane], &receive, sizeof receive))
        return qp->plan.receives ? WEIR_ERR_RNR : WEIR_AGAIN;
    enum weir_status status = length <= receive.buffer.length ? WEIR_OK : WEIR_ERR_LENGTH;
    weir_copy(receive.buffer.start, bytes, status == WEIR_OK ? length : 0);
    struct weir_completion completion = {receive.id, qp->plan.qp, status, length};
    PUSH(&rank->completions[lane], completion);
    if (rank->shared[lane].length < rank->shared_limit[lane]) {
        rank->shared_limit[lane] = 0;
        script_event(to, WEIR_NO_PEER, lane, WEIR_NIC_SRQ_LOW);
    }
    return status;
}

static enum weir_status carry(int from, const struct script_qp *qp, const struct post *post)
{
    const struct weir_work *work = &post->work;
    struct script_qp *target = script_qp(qp->plan.peer, from, qp->plan.lane);
    if (!target || target->serial != qp->remote_serial)
        return WEIR_ERR_UNREACHABLE;
    if (work->path == WEIR_PATH_SEND)
        return land(qp->plan.peer, target, post->bytes, work->local.length);
    if (!work->local.length)
        return WEIR_OK;
    uint8_t *there = reach(&cast[qp->plan.peer], work->remote, work->local.length);
    if (!there)
        return WEIR_ERR_ACCESS;
    g_assert_cmpint(work->path, <=, WEIR_PATH_READ); /* This device has no atomics. */
    if (work->path == WEIR_PATH_READ)
        memcpy(work->local.start, there, work->local.length);
    else
        memcpy(there, post->bytes, work->local.length);
    return WEIR_OK;
}

static bool run_qp(int rank, struct script_qp *qp)
{
    bool moved = false;
    for (struct post *post; (post = g_queue_peek_head(&qp->posts)); moved = true) {
        enum weir_status status = carry(rank, qp, post);
        if (status == WEIR_AGAIN)
            break;
        if (status != WEIR_OK)
            qp->remote_serial = 0;
        if (status != WEIR_OK || post->work.signalled)
            script_complete(rank, qp->plan.peer, qp->plan.lane, post->work.id, status);
        g_free(g_queue_pop_head(&qp->posts));
    }
    return moved;
}

bool script_wire_step(void)
{
    bool moved = false;
    for (int rank = 0; rank < SCRIPT_RANKS; rank++)
        for (size_t i = 0; i < WEIR_LEN(cast->qps) && !cast[rank].wire_held; i++)
            moved |= run_qp(rank, &cast[rank].qps[i]);
    return moved;
}

void script_forge_bytes(int from, int to, enum weir_lane lane, const void *bytes, size_t length)
{
    g_assert_cmpint(land(to, script_qp(to, from, lane), bytes, length), !=, WEIR_ERR_RNR);
}

void script_forge(int from, int to, enum weir_lane lane, struct weir_header header,
                  const void *body, size_t length)
{
    g_autofree uint8_t *message = g_malloc0(WEIR_HEADER_BYTES + length);
    header.number += script_qp(from, to, lane)->messages++;
    weir_header_encode(&header, message);
    weir_copy(message + WEIR_HEADER_BYTES, body, body ? length : 0);
    script_forge_bytes(from, to, lane, message, WEIR_HEADER_BYTES + length);
}
