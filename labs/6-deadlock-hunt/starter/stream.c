/* Lab 6, variant VARIANT_STAMP. This stream has three bugs, and you hand it in repaired.
 *
 * Each fragment fills one of the consumer's receive buffers, and so costs a credit. The consumer
 * reposts the buffer, and then owes the credit. It returns credits in batches, by credit messages,
 * for which the producer always has room.
 *
 * The weir_mark_ calls change nothing. They tell the doctor what the counts mean. */
#include "stream.h"

#include <errno.h>

#include <weir/annotate.h>

static struct link *connection;
static struct ibv_mr *region;
static union {
    struct fragment fragment;
    struct grant grant;
} buffers[CREDITS];

static int credits;              /* At the producer: how many it may spend. */
static int owed;                 /* At the consumer: how many it has yet to return. */
static uint64_t posted, retired; /* Places in the send queue. */
static struct weir_annotation *shown_credits, *shown_producer;
#ifdef SLEEP
static bool may_sleep;
#endif

/* The device. */

static void post_receive(uint64_t buffer)
{
    struct ibv_sge whole = {(uintptr_t)&buffers[buffer], sizeof *buffers, region->lkey};
    struct ibv_recv_wr *bad, wr = {.wr_id = buffer, .sg_list = &whole, .num_sge = 1};
    must(ibv_post_recv(connection->qp, &wr, &bad), "ibv_post_recv");
}

static bool has_send_slot(void)
{
    return posted - retired < SEND_SLOTS;
}

/* Gives false if the device is short of memory just now, and has sent nothing. */
static bool post_send(const void *bytes, uint32_t length, bool signalled)
{
    struct ibv_sge whole = {(uintptr_t)bytes, length, 0};
    struct ibv_send_wr *bad, wr = {.wr_id = posted + 1, .sg_list = &whole, .num_sge = 1};
    wr.opcode = IBV_WR_SEND;
    wr.send_flags = IBV_SEND_INLINE | (signalled ? IBV_SEND_SIGNALED : 0);
    int error = ibv_post_send(connection->qp, &wr, &bad);
    if (error == ENOMEM)
        return false;
    must(error, "ibv_post_send");
    posted++;
    return true;
}

#ifdef SLEEP
void stream_allow_sleep(void)
{
    may_sleep = true;
}

static void sleep_until_event(void)
{
    struct ibv_cq *cq;
    void *unused;
    must(ibv_get_cq_event(connection->events, &cq, &unused) ? errno : 0, "ibv_get_cq_event");
    ibv_ack_cq_events(cq, 1);
}

#endif
/* Takes a completion, if there is one. Gives true if that is a receive's. */
static bool poll_receive(struct ibv_wc *wc)
{
    int count = ibv_poll_cq(connection->cq, 1, wc);
#ifdef SLEEP
    if (count == 0 && may_sleep) {
        must(ibv_req_notify_cq(connection->cq, false), "ibv_req_notify_cq");
        sleep_until_event();
    }
#endif
    if (count == 0)
        return false;
    if (count < 0 || wc->status != IBV_WC_SUCCESS)
        fail("polling: %s", count < 0 ? "the CQ is broken" : ibv_wc_status_str(wc->status));
    if (wc->opcode == IBV_WC_SEND)
        retired = wc->wr_id; /* It frees its own place, and those of all the sends before it. */
    return wc->opcode == IBV_WC_RECV;
}

void stream_open(struct link *link)
{
    connection = link;
    region = ibv_reg_mr(link->pd, buffers, sizeof buffers, IBV_ACCESS_LOCAL_WRITE);
    must(region ? 0 : errno, "ibv_reg_mr");
    for (uint64_t buffer = 0; buffer < CREDITS; buffer++)
        post_receive(buffer);
    credits = link->rank == PRODUCER ? CREDITS : 0;
    shown_credits = weir_declare_credits("credits", link->qp, credits);
    shown_producer = weir_declare_waiter("producer", link->qp);
}

/* The producer. */

static void take_credits(void)
{
    struct ibv_wc wc;
    if (!poll_receive(&wc))
        return;
    int count = (int)buffers[wc.wr_id].grant.credits;
    post_receive(wc.wr_id);
    credits += count;
    weir_mark_return(shown_credits, count, credits);
}

static void wait_for_credits(int count)
{
    while (credits < count) {
        weir_mark_park(shown_producer, 1, shown_credits);
        for (int had = credits; credits == had;)
            take_credits();
        weir_mark_wake(shown_producer);
    }
}

static void wait_for_send_slot(void)
{
    if (has_send_slot())
        return;
    weir_mark_park_for(shown_producer, 1, "send-slots");
    while (!has_send_slot())
        take_credits();
    weir_mark_wake(shown_producer);
}

static void send_fragment(const struct fragment *fragment)
{
#ifdef PATIENT_SENDS
    for (;;) {
        wait_for_credits(1);
        wait_for_send_slot();
#ifdef FEW_SIGNALS
        bool signalled = fragment->index + 1 == fragment->count;
#else
        bool signalled = true;
#endif
        weir_mark_spend(shown_credits, 1, --credits);
        if (post_send(fragment, sizeof *fragment, signalled))
            return;
        take_credits();
    }
#else
    wait_for_credits(1);
    wait_for_send_slot();
#ifdef FEW_SIGNALS
    bool signalled = fragment->index + 1 == fragment->count;
#else
    bool signalled = true;
#endif
    weir_mark_spend(shown_credits, 1, --credits);
    while (!post_send(fragment, sizeof *fragment, signalled))
        continue;
#endif
}

void stream_send(const struct fragment *fragments)
{
#ifdef WHOLE_RECORDS
    wait_for_credits(fragments->count);
#endif
    for (unsigned index = 0; index < fragments->count; index++)
        send_fragment(&fragments[index]);
#ifdef SYNC
    if (fragments->sync)
        wait_for_credits(CREDITS); /* When every credit is home, everything has been delivered. */
#endif
}

/* The consumer. */

static void release(uint64_t buffer)
{
    post_receive(buffer);
    weir_mark_release(shown_credits, 1, ++owed);
}

static void take_fragment(uint64_t buffer)
{
    const struct fragment *fragment = &buffers[buffer].fragment;
    weir_mark_arrive(shown_credits, 1);
#ifdef DUPLICATES
    static uint32_t last_whole_record;
    if (fragment->record <= last_whole_record) {
        post_receive(buffer);
        return;
    }
    if (fragment->index + 1 == fragment->count)
        last_whole_record = fragment->record;
#endif
#ifdef GATHER
    static const struct fragment *gathered[MOST_FRAGMENTS];
    static uint64_t their_buffers[MOST_FRAGMENTS];
    unsigned count = fragment->count;
    gathered[fragment->index] = fragment;
    their_buffers[fragment->index] = buffer;
    if (fragment->index + 1U < count)
        return;
    deliver(gathered, count);
    for (unsigned index = 0; index < count; index++)
        release(their_buffers[index]);
#else
    deliver(&fragment, 1);
    release(buffer);
#endif
}

static void return_credits(void)
{
    if (owed < WINDOW) {
        weir_mark_withhold(shown_credits, WINDOW, NULL);
        return;
    }
    if (!has_send_slot()) {
        weir_mark_withhold_for(shown_credits, WINDOW, "send-slots");
        return;
    }
#ifdef NARROW_GRANTS
    struct grant grant = {owed < 3 ? owed : 3};
#else
    struct grant grant = {owed};
#endif
    owed = 0;
    weir_mark_grant(shown_credits, grant.credits, owed);
#ifdef PATIENT_GRANTS
    post_send(&grant, sizeof grant, true); /* If it is refused, we shall be here again soon. */
#else
    while (!post_send(&grant, sizeof grant, true))
        continue;
#endif
}

void stream_serve(void)
{
    struct ibv_wc wc;
    if (poll_receive(&wc))
        take_fragment(wc.wr_id);
    return_credits();
}
