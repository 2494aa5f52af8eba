/* A program's own ledgers and machines, through <weir/annotate.h>. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include <weir/annotate.h>

#include "trace/dump.h"
#include "watch/rig.h"

static struct rig_qp qp;
static struct weir_annotation *credits, *others[2];
static int64_t left, owed;
static void (*episode)(void);

static void send_one(void)
{
    weir_mark_spend(credits, 1, --left);
    rig_send(&qp, 1, true, 0);
    rig_poll(&qp, 1, IBV_WC_SEND, IBV_WC_SUCCESS);
    weir_mark_return(credits, 1, ++left);
}

static void grant_one(void)
{
    weir_mark_release(credits, 1, ++owed);
    weir_mark_grant(credits, 1, --owed);
    rig_send(&qp, 2, true, 0);
    rig_poll(&qp, 2, IBV_WC_SEND, IBV_WC_SUCCESS);
}

static void begin(void)
{
    rig_qp_make(&qp, 17, IBV_QPT_RC, NULL);
    rig_qp_connect(&qp, 1, 1, 17, 0);
    credits = weir_declare_credits("data", &qp.verbs, left = 4);
    send_one();
    grant_one();
}

/* Each round writes more than 8 records. */
static void run_on_after_the_episode(void)
{
    begin();
    episode();
    for (int i = 0; i < 1000 * RIG_SMALL_TAIL_SLOTS / 8; i++) {
        send_one();
        grant_one();
    }
}

static void stop_at_the_episode(void)
{
    begin();
    episode();
}

/* Gives the first imbalance's check, missing, and the move that it cites; or "none". */
static char *finding(void)
{
    const struct weir_trace *trace = rig_read();
    g_autoptr(GHashTable) moves = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    char *text = NULL;
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment; !text && (moment = weir_cursor_next(cursor));) {
        const struct weir_record *record = &moment->record;
        if (record->kind == WEIR_KIND_CREDIT)
            g_hash_table_insert(
                moves, GSIZE_TO_POINTER(record->seq),
                g_strdup_printf("%s %s %d",
                                weir_dictionary_ledger_name(weir_trace_dictionary(trace),
                                                            record->credit.ledger),
                                weir_words_name(&weir_why_words, record->credit.why),
                                (int)record->credit.delta));
        if (record->kind == WEIR_KIND_IMBALANCE)
            text = g_strdup_printf(
                "%s %d: %s", weir_words_name(&weir_check_words, record->imbalance.check),
                (int)record->imbalance.missing,
                (char *)g_hash_table_lookup(moves, GSIZE_TO_POINTER(record->imbalance.since)));
    }
    weir_cursor_free(cursor);
    return text ? text : g_strdup("none");
}

static void assert_found_in(void (*story)(void), const char *variable, const char *expected)
{
    g_assert_cmpint(weir_trace_folder_prepare(rig_folder(), NULL), ==, WEIR_OK);
    rig_run(&(struct rig_process){story, .environment = {variable}});
    g_autofree char *found = finding();
    g_assert_cmpstr(found, ==, expected);
}

/* Both if the program hangs at once, and if its flight trace then wraps 1,000 times. */
static void assert_found(void (*happening)(void), const char *expected)
{
    episode = happening;
    assert_found_in(stop_at_the_episode, RIG_FULL, expected);
    assert_found_in(run_on_after_the_episode, RIG_SMALL_TAIL, expected);
}

static void fail_to_grant(void)
{
    weir_mark_release(credits, 3, owed += 3);
    weir_mark_grant(credits, 3, owed -= 3);
    rig_send(&qp, 2, true, ENOMEM);
}

static void fail_to_send(void)
{
    weir_mark_spend(credits, 1, --left);
    rig_send(&qp, 1, true, ENOMEM);
}

static void return_early(void)
{
    weir_mark_spend(credits, 1, --left);
    rig_poll_nothing(&qp);
}

static void clear_without_carrying(void)
{
    weir_mark_release(credits, 2, owed += 2);
    weir_mark_grant(credits, 0, owed = 0);
}

static void return_twice(void)
{
    weir_mark_return(credits, 1, ++left);
}

static void refund_too_few(void)
{
    fail_to_grant();
    weir_mark_ungrant(credits, 1, ++owed);
}

static void retry_and_give_up(void)
{
    fail_to_send();
    rig_send(&qp, 1, true, ENOMEM);
    send_one();
}

static void fill_the_send_queue(void)
{
    for (int i = 0; i < RIG_DEPTH; i++)
        rig_send(&qp, 3, i == RIG_DEPTH - 1, 0);
    rig_poll_nothing(&qp);
}

/* It only sends from then on, since any post without a spend might be the one that was due. */
static void return_early_from_a_full_queue(void)
{
    begin();
    fill_the_send_queue();
    return_early();
    rig_poll(&qp, 3, IBV_WC_SEND, IBV_WC_SUCCESS);
    for (int i = 0; i < RIG_SMALL_TAIL_SLOTS; i++)
        send_one();
}

static void return_early_and_send_the_next(void)
{
    weir_mark_spend(credits, 2, left -= 2);
    send_one();
}

static void a_leak_is_traced_to_its_move(void)
{
    assert_found_in(return_early_from_a_full_queue, RIG_SMALL_TAIL, "no-post 1: data send -1");
    assert_found(return_early_and_send_the_next, "no-post 2: data send -2");
    assert_found(fail_to_grant, "failed-post 3: data-owed grant -3");
    assert_found(fail_to_send, "failed-post 1: data send -1");
    assert_found(return_early, "no-post 1: data send -1");
    assert_found(clear_without_carrying, "count 2: data-owed unexplained -2");
    assert_found(return_twice, "range -1: data return 1");
    assert_found(refund_too_few, "failed-post 2: data-owed grant -3");
    assert_found(retry_and_give_up, "failed-post 1: data send -1");
}

static void refund(void)
{
    fail_to_send();
    weir_mark_refund(credits, 1, ++left);
}

static void retry(void)
{
    fail_to_grant();
    rig_poll_nothing(&qp);
    rig_send(&qp, 2, true, 0);
}

static void poll_before_posting(void)
{
    return_early();
    rig_send(&qp, 1, true, 0);
}

static void mark_after_posting(void)
{
    rig_send(&qp, 1, true, 0);
    return_early();
}

static void post_a_list(void)
{
    for (int i = 0; i < 3; i++)
        weir_mark_spend(credits, 1, --left);
    for (int i = 0; i < 3; i++)
        rig_send(&qp, 1, true, i == 2 ? ENOMEM : 0);
    weir_mark_refund(credits, 1, ++left);
}

static void keep_retrying(void)
{
    fail_to_send();
    rig_send(&qp, 1, true, ENOMEM);
}

static void queue_up_for_slots(void)
{
    fill_the_send_queue();
    return_early();
    rig_poll(&qp, 3, IBV_WC_SEND, IBV_WC_SUCCESS);
    rig_poll_nothing(&qp);
    return_early();
    for (int i = 0; i < 2; i++)
        rig_send(&qp, 1, i, 0);
    rig_poll(&qp, 1, IBV_WC_SEND, IBV_WC_SUCCESS);
}

static void grant_on_another_qp(void)
{
    static struct rig_qp control;
    rig_qp_make(&control, 18, IBV_QPT_RC, NULL);
    weir_mark_release(credits, 1, ++owed);
    weir_mark_grant(credits, 1, --owed);
    rig_send(&control, 2, true, 0);
    rig_poll_nothing(&qp);
}

static void what_is_put_right_is_no_leak(void)
{
    assert_found(queue_up_for_slots, "none");
    assert_found(grant_on_another_qp, "none");
    assert_found(refund, "none");
    assert_found(retry, "none");
    assert_found(poll_before_posting, "none");
    assert_found(mark_after_posting, "none");
    assert_found(post_a_list, "none");
    episode = keep_retrying;
    assert_found_in(stop_at_the_episode, RIG_FULL, "none");
}

static void hold_one_for_ever(void)
{
    begin();
    weir_mark_arrive(credits, 2);
    weir_mark_release(credits, 1, ++owed);
    for (int i = 0; i < 100; i++) {
        weir_mark_arrive(credits, 1);
        grant_one();
    }
    rig_wrap(&qp, 2);
}

static void flight_keeps_the_totals_and_since_when_one_is_held(void)
{
    rig_run(&(struct rig_process){hold_one_for_ever, .environment = {RIG_SMALL_TAIL}});
    rig_read();
    rig_expect("flow", "0 flow 0 data id=2 spent=1 returned=1 arrived=103 granted=101\n");
    g_assert_nonnull(strstr(rig_dump("credit"), "data-held id=2 delta=2 value=2 why=arrive\n"));
}

static const struct weir_annotated_edge edges[] = {{"idle", "dial", "up"},
                                                   {"up", "hang-up", "idle"}};

static void declare_one_way(void)
{
    others[0] = weir_declare_ledger("buffers", NULL, 2); /* Before any device is open. */
    rig_open();
    others[1] = weir_declare_machine("link", NULL, edges, 1);
    weir_mark_state(others[1], "dial", "up");
    weir_mark_take(others[0], 2, 0);
    weir_mark_give(others[0], 1, WEIR_UNSTATED);
    weir_forget(others[0]);
}

static void declare_another_way(void)
{
    rig_qp_make(&qp, 17, IBV_QPT_RC, NULL);
    credits = weir_declare_credits("data", &qp.verbs, 0);
    weir_forget(weir_declare_machine("other", NULL, NULL, 0));
    const struct weir_annotated_edge reversed[] = {edges[1], edges[0]};
    others[0] = weir_declare_machine("link", &qp.verbs, reversed, 2);
    weir_mark_state(others[0], "hang-up", "idle");
    weir_mark_state(others[0], "fall", "down");
    others[1] = weir_declare_ledger("buffers", NULL, 7);
}

static void names_are_merged_across_processes(void)
{
    rig_run(&(struct rig_process){declare_one_way, .opens_late = true, .virtual_time = true,
                                  .seat = 1});
    rig_run(&(struct rig_process){declare_another_way, .virtual_time = true, .seat = 2,
                                  .clock = 1000000});
    const struct weir_dictionary *dictionary = weir_trace_dictionary(rig_read());
    rig_expect("state,credit,note",
               "0 credit buffers id=1 delta=2 value=2 why=issue issued=2\n"
               "0 state link id=2 from=idle to=up on=dial\n"
               "0 credit buffers id=1 delta=-2 value=0 why=take issued=2\n"
               "0 credit buffers id=1 delta=1 value=1 why=release issued=2\n"
               "0 credit buffers id=1 delta=-1 value=0 why=withdraw\n"
               "1 credit send-slots id=2 delta=4 value=4 why=issue issued=4\n"
               "1 state link id=2 from=up to=idle on=hang-up\n"
               "1 state link id=2 from=idle to=down on=fall\n"
               "1 note warning \"the machine 'link' has no edge from 'idle' on 'fall' to 'down'\"\n"
               "1 credit buffers id=4 delta=7 value=7 why=issue issued=7\n");
    g_assert_cmpuint(dictionary->machines[WEIR_FIRST_DECLARED].edge_count, ==, 2);
    const struct weir_dictionary_ledger *owing = &dictionary->ledgers[WEIR_FIRST_DECLARED + 3];
    g_assert_cmpint(owing->role, ==, WEIR_LEDGER_IS_OWED);
    g_assert_cmpstr(dictionary->ledgers[owing->balance].name, ==, "data");
}

static void wait_for_things(void)
{
    begin();
    struct weir_annotation *queue = others[0] = weir_declare_waiter("pending", &qp.verbs);
    others[1] = weir_declare_ledger("fragments", NULL, 0);
    for (int i = 0; i < 2; i++)
        weir_mark_park(queue, 3, credits);
    weir_mark_park(queue, 3, others[1]);
    weir_mark_park_for(queue, 1, "send-slots");
    weir_mark_park_for(queue, 1, "message");
    weir_mark_wake(queue);
    weir_mark_park_for(queue, 1, "the disk");
    weir_mark_release(credits, 1, ++owed);
    for (int i = 0; i < 2; i++)
        weir_mark_withhold(credits, 2, NULL);
    weir_mark_withhold(credits, 1, credits);
    weir_mark_withhold_for(credits, 1, "gate");
    rig_qp_destroy(&qp);
    weir_mark_park(queue, 9, credits);
}

static void waiting_says_what_is_lacking(void)
{
    rig_run(&(struct rig_process){wait_for_things});
    rig_read();
    rig_expect("park,wake,withhold",
               "0 park 0 pending id=2 lacks=balance ledger=data count=3 account=2\n"
               "0 park 0 pending id=2 lacks=balance ledger=own-fragments count=3 account=3\n"
               "0 park 0 pending id=2 lacks=balance ledger=send-slots count=1 account=2\n"
               "0 park 0 pending id=2 lacks=message count=1\n"
               "0 wake 0 pending id=2\n"
               "0 park 0 pending id=2 lacks=the disk count=1\n"
               "0 withhold 0 why=below-window credits=1 credit_window=2 id=2 currency=data\n"
               "0 withhold 0 why=balance ledger=data credits=1 credit_window=1 id=2 account=2 "
               "currency=data\n"
               "0 withhold 0 why=gate credits=1 credit_window=1 id=2 currency=data\n"
               "0 wake 0 pending id=2\n");
}

static void use_odd_names(void)
{
    const char *names[] = {"</script>\"\\\n\033[2J", "G\303\274te\377", NULL, "send-slots",
                           "0123456789012345678901234567890123456789012345678 and more"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        others[0] = weir_declare_ledger(names[i], NULL, 1);
        weir_forget(others[0]);
    }
    for (int i = 0; i < 300; i++) {
        g_autofree char *name = g_strdup_printf("waiter %d", i);
        weir_forget(weir_declare_waiter(name, NULL));
    }
}

static void odd_names_stay_text(void)
{
    rig_run(&(struct rig_process){use_odd_names});
    const struct weir_dictionary_ledger *ledgers =
        weir_trace_dictionary(rig_read())->ledgers + WEIR_FIRST_DECLARED;
    const char *names[] = {"%3C/script%3E%22%5C%0A%1B%5B2J", "G\303\274te%FF", "unnamed",
                           "own-send-slots", "012345678901234567890123456789012345678901234567"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_assert_cmpstr(ledgers[i].name, ==, names[i]);
    rig_expect("state,note", "0 note warning \"the program has too many names; the waiter 'waiter "
                             "191' and any more go unrecorded\"\n");
}

static void mix_up_handles(void)
{
    others[0] = weir_declare_waiter("backlog", NULL);
    for (int i = 0; i < 2; i++)
        weir_mark_return(others[0], 1, 1);
    for (int i = 0; i < 100; i++) {
        others[1] = weir_declare_ledger("pool", NULL, 0);
        weir_mark_state(others[1], "not a", "machine");
        weir_forget(others[1]);
    }
}

#define NO_MACHINE \
    "0 note warning \"weir_mark_state() does not suit the ledger 'pool', and is ignored\"\n"

static void a_mark_on_the_wrong_handle_earns_a_warning(void)
{
    rig_run(&(struct rig_process){mix_up_handles});
    rig_read();
    rig_expect("state,credit,note",
               "0 note warning \"weir_mark_return() does not suit the waiter 'backlog', and is "
               "ignored\"\n" NO_MACHINE NO_MACHINE NO_MACHINE);
}

static void use_everything(void)
{
    declare_another_way();
    wait_for_things();
}

static void read_all(const struct weir_trace *trace)
{
    g_autoptr(GString) text = g_string_new("");
    struct weir_post_matcher *matcher = weir_post_matcher_new(trace);
    struct weir_cursor *cursor = weir_cursor_new(trace);
    for (const struct weir_moment *moment; (moment = weir_cursor_next(cursor));) {
        g_assert_cmpint(moment->record.peer, <, (int)weir_trace_info(trace)->ranks);
        weir_post_matcher_feed(matcher, &moment->record);
        weir_dump_json(text, weir_trace_dictionary(trace), moment);
    }
    g_assert_true(g_utf8_validate(text->str, -1, NULL));
    weir_cursor_free(cursor);
    weir_post_matcher_free(matcher);
}

static void damaged_records_are_read_safely(void)
{
    rig_run(&(struct rig_process){use_everything, .environment = {WEIR_WATCH_TAIL "=8KiB"}});
    g_autofree char *path = g_build_filename(rig_folder(), "one-0.wtr", NULL);
    struct weir_file_header header;
    int fd = open(path, O_RDWR);
    g_assert_cmpint(read(fd, &header, sizeof header), ==, sizeof header);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 200; round++) {
        for (int i = 0; i < 8; i++) {
            uint8_t byte = (uint8_t)g_rand_int(random);
            off_t at = (off_t)header.tail.offset +
                       g_rand_int_range(random, 0, (int)header.written) * 64L +
                       g_rand_int_range(random, 12, 32);
            g_assert_cmpint(pwrite(fd, &byte, 1, at), ==, 1);
        }
        struct weir_trace *trace = NULL;
        g_assert_cmpint(weir_trace_open(path, &trace, NULL), ==, WEIR_OK);
        read_all(trace);
        weir_trace_close(trace);
    }
    close(fd);
}

static void it_is_inert_outside_weir_exec(void)
{
    g_assert_null(weir_declare_credits("data", NULL, 4));
    weir_mark_spend(NULL, 1, 3);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    RIG_ADD(a_leak_is_traced_to_its_move);
    RIG_ADD(what_is_put_right_is_no_leak);
    RIG_ADD(flight_keeps_the_totals_and_since_when_one_is_held);
    RIG_ADD(names_are_merged_across_processes);
    RIG_ADD(waiting_says_what_is_lacking);
    RIG_ADD(odd_names_stay_text);
    RIG_ADD(a_mark_on_the_wrong_handle_earns_a_warning);
    RIG_ADD(damaged_records_are_read_safely);
    RIG_ADD(it_is_inert_outside_weir_exec);
    return g_test_run();
}
