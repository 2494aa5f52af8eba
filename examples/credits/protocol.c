/* A credit protocol in plain verbs, annotated for Weir. docs/walkthrough.md debugs it.
 *
 *     weir exec --stall 1s -- verbs_credits [--bug NAME] [--jobs N] [--cancel-every N]
 *
 * A client hands jobs to a server, each by rendezvous: OFFER, then the server's GO, then DATA.
 * Every message of the client's fills one of the server's few receive buffers, and so costs a
 * credit. The server reposts the buffer and returns the credits in batches. Its own messages are
 * free, since the client has room for all that it can have asked for.
 *
 * The protocol is right unless --bug names one of the lines marked BUG. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include <weir/annotate.h>

#include "link.h"

enum {
    CREDITS = 4,    /* The server's receive buffers. */
    WINDOW = 3,     /* It returns credits when it owes this many. */
    SEND_SLOTS = 4, /* The depth of each send queue. */
    OPEN_JOBS = 8,  /* Offered and not yet sent. */
    BACKLOG = OPEN_JOBS + CREDITS,
};

enum type {
    OFFER,
    GO,
    DATA,
    CREDIT,
    BYE
};

enum bug {
    NO_BUG,
    LEAK,
    NO_WAKE,
    CREDIT_AS_SLOT,
    HOLD_BUFFER,
    WIDE_WINDOW,
    BUGS
};
static const char *const bug_names[BUGS] = {
    "none", "leak", "no-wake", "credit-as-slot", "hold-buffer", "wide-window",
};

static const struct weir_annotated_edge session_edges[] = {
    {"new", "connect", "open"},
    {"open", "bye", "closed"},
};

struct end {
    struct link link;
    bool client, parked, closed;
    enum bug bug;
    uint32_t jobs, cancel_every, offered, done;

    struct message backlog[BACKLOG];
    uint32_t queued, taken;   /* The backlog's tail and head. */
    uint64_t posted, retired; /* The send queue's. */
    int credits, owed;
    uint64_t offer_buffers[OPEN_JOBS];

    /* What Weir is shown. All are NULL unless it is watching. */
    struct weir_annotation *shown_credits, *shown_backlog, *shown_session;
};

/* Sending. */

static bool has_send_slot(const struct end *end)
{
    /* BUG: a credit says that the peer has taken a message, so its slot is surely free again. But
     * hardware frees a slot only when we poll a completion for it. */
    if (end->bug == CREDIT_AS_SLOT && end->client)
        return true;
    return end->posted - end->retired < SEND_SLOTS;
}

/* One completion frees all the slots before it, so only the post that fills the queue needs one. */
static void post(struct end *end, struct message message)
{
    end->posted++;
    if ((errno = link_send(&end->link, message, end->posted, end->posted % SEND_SLOTS == 0)))
        die("ibv_post_send");
}

static void enqueue(struct end *end, enum type type, uint32_t number)
{
    end->backlog[end->queued++ % BACKLOG] = (struct message){type, number};
}

static void finish_job(struct end *end)
{
    if (end->offered < end->jobs)
        enqueue(end, OFFER, ++end->offered);
    if (++end->done == end->jobs)
        enqueue(end, BYE, 0);
}

static void close_session(struct end *end)
{
    end->closed = true;
    weir_mark_state(end->shown_session, "bye", "closed");
}

static void send_from_client(struct end *end, struct message message)
{
    weir_mark_spend(end->shown_credits, 1, --end->credits);
    if (message.type == OFFER && message.number % end->cancel_every == 0) {
        /* The job was cancelled while it waited, so nothing is sent. BUG: its credit is kept. */
        if (end->bug != LEAK)
            weir_mark_refund(end->shown_credits, 1, ++end->credits);
        finish_job(end);
        return;
    }
    post(end, message);
    if (message.type == DATA)
        finish_job(end);
    else if (message.type == BYE)
        close_session(end);
}

static void send_credits(struct end *end)
{
    /* BUG: the server waits to owe more than were ever issued. */
    int window = end->bug == WIDE_WINDOW ? CREDITS + 1 : WINDOW;
    if (end->owed < window) {
        weir_mark_withhold(end->shown_credits, window, NULL);
    } else if (!has_send_slot(end)) {
        weir_mark_withhold_for(end->shown_credits, window, "send-slots");
    } else {
        struct message message = {CREDIT, (uint32_t)end->owed};
        end->owed = 0;
        weir_mark_grant(end->shown_credits, message.number, end->owed);
        post(end, message);
    }
}

/* Sends all that can be paid for. If more is left, the backlog is parked until wake(). */
static void flush(struct end *end)
{
    if (!end->client)
        send_credits(end);
    while (!end->parked && end->taken != end->queued) {
        if (end->client && !end->credits) {
            end->parked = true;
            weir_mark_park(end->shown_backlog, end->queued - end->taken, end->shown_credits);
        } else if (!has_send_slot(end)) {
            end->parked = true;
            weir_mark_park_for(end->shown_backlog, end->queued - end->taken, "send-slots");
        } else if (end->client) {
            send_from_client(end, end->backlog[end->taken++ % BACKLOG]);
        } else {
            post(end, end->backlog[end->taken++ % BACKLOG]);
        }
    }
}

static void wake(struct end *end)
{
    if (end->parked)
        weir_mark_wake(end->shown_backlog);
    end->parked = false;
}

/* Receiving. */

static void client_receives(struct end *end, struct message message, uint64_t buffer)
{
    link_receive(&end->link, buffer);
    if (message.type == GO) {
        enqueue(end, DATA, message.number);
        return;
    }
    end->credits += (int)message.number;
    weir_mark_return(end->shown_credits, message.number, end->credits);
    /* BUG: the credits are counted, but nobody tells the backlog. */
    if (end->bug != NO_WAKE)
        wake(end);
}

/* A credit is owed only once its buffer is posted again. */
static void release(struct end *end, uint64_t buffer)
{
    link_receive(&end->link, buffer);
    weir_mark_release(end->shown_credits, 1, ++end->owed);
}

static void server_receives(struct end *end, struct message message, uint64_t buffer)
{
    weir_mark_arrive(end->shown_credits, 1);
    /* BUG: an offer keeps its buffer until its data has come, and the data needs a buffer too. */
    if (end->bug == HOLD_BUFFER && message.type == OFFER)
        end->offer_buffers[end->offered++ % OPEN_JOBS] = buffer;
    else
        release(end, buffer);
    if (end->bug == HOLD_BUFFER && message.type == DATA)
        release(end, end->offer_buffers[end->done % OPEN_JOBS]);

    if (message.type == OFFER)
        enqueue(end, GO, message.number);
    else if (message.type == DATA)
        end->done++;
    else
        close_session(end);
}

static void run(struct end *end)
{
    while (end->client && end->offered < end->jobs && end->offered < OPEN_JOBS)
        enqueue(end, OFFER, ++end->offered);
    for (flush(end); !end->closed; flush(end)) {
        struct ibv_wc wc = link_wait(&end->link);
        if (wc.opcode == IBV_WC_SEND) {
            end->retired = wc.wr_id;
            wake(end);
        } else if (end->client) {
            client_receives(end, end->link.buffers[wc.wr_id], wc.wr_id);
        } else {
            server_receives(end, end->link.buffers[wc.wr_id], wc.wr_id);
        }
    }
}

/* Setting up. */

static bool parse_count(const char *text, uint32_t *count)
{
    char *rest = NULL;
    long number = strtol(text, &rest, 10);
    *count = (uint32_t)number;
    return !*rest && number > 0 && number <= INT32_MAX;
}

static bool parse_bug(const char *text, enum bug *bug)
{
    for (*bug = NO_BUG; *bug < BUGS; ++*bug)
        if (strcmp(text, bug_names[*bug]) == 0)
            return true;
    return false;
}

static bool parse(int argc, char **argv, struct end *end)
{
    static const struct option options[] = {{"bug", required_argument, NULL, 'b'},
                                            {"jobs", required_argument, NULL, 'j'},
                                            {"cancel-every", required_argument, NULL, 'c'},
                                            {NULL}};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;)
        if (!(option == 'b' && parse_bug(optarg, &end->bug)) &&
            !(option == 'j' && parse_count(optarg, &end->jobs)) &&
            !(option == 'c' && parse_count(optarg, &end->cancel_every)))
            return false;
    return optind == argc;
}

int main(int argc, char **argv)
{
    static struct end end = {.jobs = 40, .cancel_every = 10};
    if (!parse(argc, argv, &end)) {
        fprintf(stderr, "usage: %s [--bug NAME] [--jobs N] [--cancel-every N]\nbugs:", argv[0]);
        for (enum bug bug = LEAK; bug < BUGS; bug++)
            fprintf(stderr, " %s", bug_names[bug]);
        fputc('\n', stderr);
        return 2;
    }
    end.client = link_open(&end.link, SEND_SLOTS, OPEN_JOBS + CREDITS, CREDITS);
    end.credits = end.client ? CREDITS : 0;
    end.shown_credits = weir_declare_credits("credits", end.link.qp, end.credits);
    end.shown_backlog = weir_declare_waiter("backlog", end.link.qp);
    end.shown_session = weir_declare_machine("session", end.link.qp, session_edges, 2);
    weir_mark_state(end.shown_session, "connect", "open");

    run(&end);

    link_close(&end.link);
    weir_forget(end.shown_credits);
    weir_forget(end.shown_backlog);
    weir_forget(end.shown_session);
    int status = 0;
    if (!end.client)
        printf("The server did %u jobs.\n", end.done);
    return end.client && (wait(&status) < 0 || status);
}
