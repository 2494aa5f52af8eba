/* Verbs programs that declare their credits, ledgers and waiters, each with one mistake. The
 * example has the common ones; these are the rest. The sender starts with 2 credits. */
#include <weir/annotate.h>

#include "pair.h"

enum {
    CREDITS = 2
};

static struct weir_annotation *credits, *queue;

static void begin(struct end *end, int own_credits)
{
    credits = weir_declare_credits("tokens", end->qp, own_credits);
    queue = weir_declare_waiter("backlog", end->qp);
    post_receives(end, CREDITS, MESSAGE_BYTES);
    meet(end);
}

static void spend_all(struct end *end)
{
    begin(end, CREDITS);
    for (int left = CREDITS; left--;) {
        weir_mark_spend(credits, 1, left);
        send_messages(end, 1);
    }
    weir_mark_park(queue, 3, credits);
}

static void take_all(struct end *end)
{
    begin(end, 0);
    complete(end->recv_cq, CREDITS);
    weir_mark_arrive(credits, CREDITS);
    post_receives(end, CREDITS, MESSAGE_BYTES);
    weir_mark_release(credits, CREDITS, CREDITS);
}

static void runs_out(struct end *end)
{
    spend_all(end);
    hang(end, end->send_cq);
}

static void overwrites_its_count(struct end *end)
{
    spend_all(end);
    complete(end->send_cq, CREDITS + 1);
    weir_mark_return(credits, CREDITS, 1);
    weir_mark_wake(queue);
    meet(end);
}

static void keeps_a_refused_posts_credit(struct end *end)
{
    begin(end, 1);
    weir_mark_spend(credits, 1, 0);
    require(post(end, IBV_WR_RDMA_READ, 8, IBV_SEND_INLINE), "be refused");
    weir_mark_park(queue, 1, credits);
    hang(end, end->send_cq);
}

static void owes(struct end *end)
{
    take_all(end);
    hang(end, end->recv_cq);
}

static void grant(struct end *end)
{
    take_all(end);
    weir_mark_grant(credits, CREDITS, 0);
    send_messages(end, 1);
}

static void grants(struct end *end)
{
    grant(end);
    hang(end, end->recv_cq);
}

static void grants_and_leaves(struct end *end)
{
    grant(end);
    meet(end);
}

static void does_not_count_arrivals(struct end *end)
{
    begin(end, 0);
    hang(end, end->recv_cq);
}

static void reposts_without_owing(struct end *end)
{
    begin(end, 0);
    complete(end->recv_cq, CREDITS);
    weir_mark_arrive(credits, CREDITS);
    post_receives(end, CREDITS, MESSAGE_BYTES);
    hang(end, end->recv_cq);
}

static void needs_a_credit_to_grant(struct end *end)
{
    take_all(end);
    weir_mark_withhold(credits, CREDITS, credits);
    hang(end, end->recv_cq);
}

static void has_its_own_reason(struct end *end)
{
    take_all(end);
    weir_mark_withhold_for(credits, CREDITS, "one in flight");
    hang(end, end->recv_cq);
}

static void grants_behind_unsignalled_posts(struct end *end)
{
    take_all(end);
    require(!post(end, IBV_WR_RDMA_WRITE, 8, 0), "post");
    weir_mark_withhold_for(credits, CREDITS, "send-slots");
    hang(end, end->recv_cq);
}

static struct weir_annotation *empty_a_pool(struct end *end)
{
    struct weir_annotation *pool = weir_declare_ledger("bounce buffers", NULL, 1);
    begin(end, 0);
    weir_mark_take(pool, 1, 0);
    weir_mark_park(queue, 1, pool);
    return pool;
}

static void loses_from_a_pool(struct end *end)
{
    empty_a_pool(end);
    hang(end, end->send_cq);
}

static void refills_a_pool_unnoticed(struct end *end)
{
    weir_mark_give(empty_a_pool(end), 1, 1);
    hang(end, end->send_cq);
}

static void spends_a_pool_unsignalled(struct end *end)
{
    empty_a_pool(end);
    require(!post(end, IBV_WR_RDMA_WRITE, 8, 0), "post");
    hang(end, end->send_cq);
}

static void holds_a_pool_for_a_reply(struct end *end)
{
    empty_a_pool(end);
    weir_mark_park_for(weir_declare_waiter("requests", NULL), 1, "message");
    hang(end, end->send_cq);
}

static void waits_for(struct end *end, const char *what)
{
    begin(end, 0);
    weir_mark_park_for(queue, 1, what);
    hang(end, end->send_cq);
}

static void waits_for_a_message(struct end *end)
{
    waits_for(end, "message");
}

static void waits_for_a_lock(struct end *end)
{
    waits_for(end, "the big lock");
}

static void waits_to_be_connected(struct end *end)
{
    waits_for(end, "connection");
}

static void was_issued_nothing(struct end *end)
{
    begin(end, 0);
    weir_mark_park(queue, 1, credits);
    hang(end, end->send_cq);
}

static void waits_for_slots_that_it_has(struct end *end)
{
    begin(end, 0);
    send_messages(end, 1);
    weir_mark_park_for(queue, 1, "send-slots");
    hang(end, end->send_cq);
}

static void spells_them_otherwise(struct end *end)
{
    credits = weir_declare_credits("chits", end->qp, 0);
    post_receives(end, CREDITS, MESSAGE_BYTES);
    meet(end);
    complete(end->recv_cq, CREDITS);
    weir_mark_release(credits, CREDITS, CREDITS);
    hang(end, end->recv_cq);
}

static void names_no_qp(struct end *end)
{
    begin(end, 0);
    credits = weir_declare_credits("tokens", NULL, 1);
    weir_mark_spend(credits, 1, 0);
    weir_mark_park(queue, 1, credits);
    hang(end, end->send_cq);
}

static void runs_out_silently(struct end *end)
{
    spend_all(end);
    weir_mark_wake(queue);
    hang(end, end->send_cq);
}

/* Its messages cost two credits each, and one comes back. */
static void needs_two(struct end *end)
{
    begin(end, CREDITS);
    weir_mark_spend(credits, CREDITS, 0);
    send_messages(end, CREDITS);
    weir_mark_park(queue, 1, credits);
    complete(end->send_cq, CREDITS + 1);
    weir_mark_return(credits, 1, 1);
}

static void has_too_few(struct end *end)
{
    needs_two(end);
    hang(end, end->send_cq);
}

static void has_too_few_and_says_so(struct end *end)
{
    needs_two(end);
    weir_mark_wake(queue);
    weir_mark_park(queue, 1, credits);
    hang(end, end->send_cq);
}

static void grants_one(struct end *end)
{
    take_all(end);
    weir_mark_grant(credits, 1, 1);
    send_messages(end, 1);
    hang(end, end->recv_cq);
}

static void parks_with_some_of_a_pool(struct end *end, int given_back)
{
    struct weir_annotation *pool = weir_declare_ledger("bounce buffers", NULL, 3);
    begin(end, 0);
    weir_mark_take(pool, 1, 2);
    weir_mark_take(pool, 1, 1);
    weir_mark_park(queue, 1, pool);
    weir_mark_give(pool, given_back, 1 + given_back);
    hang(end, end->send_cq);
}

static void regains_part_of_a_pool(struct end *end)
{
    parks_with_some_of_a_pool(end, 1);
}

static void regains_a_whole_pool(struct end *end)
{
    parks_with_some_of_a_pool(end, 2);
}

/* One completion frees the whole queue, and it counts one slot. */
static void miscounts_its_slots(struct end *end)
{
    begin(end, CREDITS);
    for (int i = 1; i <= SLOTS; i++)
        require(!post(end, IBV_WR_RDMA_WRITE, 8, i == SLOTS ? IBV_SEND_SIGNALED : 0), "post");
    complete(end->send_cq, 1);
    require(!post(end, IBV_WR_RDMA_WRITE, 8, 0), "post");
    weir_mark_park_for(queue, 1, "send-slots");
    hang(end, end->send_cq);
}

static const struct story stories[] = {
    {"count-overwritten", overwrites_its_count, grants_and_leaves},
    {"no-refund", keeps_a_refused_posts_credit, does_not_count_arrivals},
    {"grant-ignored", runs_out, grants},
    {"arrivals-not-counted", runs_out, does_not_count_arrivals},
    {"never-owed", runs_out, reposts_without_owing},
    {"none-issued", was_issued_nothing, does_not_count_arrivals},
    {"never-granted", runs_out, owes},
    {"own-excuse", runs_out, has_its_own_reason},
    {"no-reserve", runs_out, needs_a_credit_to_grant},
    {"grant-behind-unsignalled", runs_out, grants_behind_unsignalled_posts},
    {"pool-leaked", loses_from_a_pool, does_not_count_arrivals},
    {"pool-refilled", refills_a_pool_unnoticed, does_not_count_arrivals},
    {"pool-unsignalled", spends_a_pool_unsignalled, does_not_count_arrivals},
    {"pool-held", holds_a_pool_for_a_reply, does_not_count_arrivals},
    {"slots-came-back", waits_for_slots_that_it_has, does_not_count_arrivals},
    {"slots-miscounted", miscounts_its_slots, does_not_count_arrivals},
    {"both-receive", waits_for_a_message, waits_for_a_message},
    {"own-lack", waits_for_a_lock, does_not_count_arrivals},
    {"never-told", waits_to_be_connected, does_not_count_arrivals},
    {"nothing-parked", runs_out_silently, owes},
    {"names-differ", runs_out, spells_them_otherwise},
    {"too-few", has_too_few, grants_one},
    {"too-few-said", has_too_few_and_says_so, grants_one},
    {"pool-part-back", regains_part_of_a_pool, does_not_count_arrivals},
    {"pool-all-back", regains_a_whole_pool, does_not_count_arrivals},
    {"no-qp", names_no_qp, does_not_count_arrivals},
};

int main(int argc, char **argv)
{
    return tell_one_of(stories, sizeof stories / sizeof *stories, argc, argv);
}
