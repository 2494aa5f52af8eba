/* The doctor on messages and greetings that do not land, land twice, or get no answer. */
#include "job.h"

static void take_the_only_receive(struct job *job)
{
    weir_account_issue(&job->accounts[1][WEIR_LEDGER_RECEIVE_BUFFERS], 1);
    weir_account_issue(&job->accounts[0][WEIR_LEDGER_PEER_CREDITS], 1);
    send_and_arrive(job, WEIR_LEDGER_CREDITS_HELD);
    complete(job, 0, WEIR_OK);
    move(job, 1, WEIR_LEDGER_RECEIVE_BUFFERS, -1);
}

static void run_out_of_retries(struct job *job)
{
    post(job, 0, true);
    complete(job, 0, WEIR_ERR_RNR);
    fail(job, 0, WEIR_ERR_RNR);
    weir_account_withdraw(&job->accounts[1][WEIR_LEDGER_RECEIVE_BUFFERS]);
}

STORY(rnr_retries_run_out)
{
    take_the_only_receive(job);
    uint64_t emptied = last_seq(job, 1);
    weir_account_move(&job->accounts[1][WEIR_LEDGER_CREDITS_HELD], -1, WEIR_WHY_RELEASE);
    move(job, 1, WEIR_LEDGER_CREDITS_OWED, 1);
    run_out_of_retries(job);
    expect(job, "failed receiver-not-ready", 1, "was not refilled in time");
    expect_cited(job, "receive queue on the high lane, of 1 buffer, emptied here", 1, emptied);
    expect_cited(job, "had not reposted it", 1, emptied + 1);
}

STORY(rnr_at_a_shared_queue_that_was_not_polled)
{
    job->common = (struct weir_owner){&job->forge->rank[1], WEIR_NO_PEER};
    struct weir_account posted = weir_account_of(&job->common, WEIR_LEDGER_RECEIVE_BUFFERS);
    weir_account_issue(&posted, 4);
    uint64_t filled = last_seq(job, 1);
    run_out_of_retries(job);
    weir_forge_at(job->forge, 1, 1500);
    weir_account_move(&posted, -1, WEIR_WHY_ARRIVE);
    expect(job, "failed receiver-not-ready", 1, "had not yet polled are not counted");
    expect_cited(job, "shared receive queue on the high lane had 4 of 4", 1, filled);
}

STORY(rnr_without_end_on_a_lane)
{
    take_the_only_receive(job);
    uint64_t emptied = last_seq(job, 1);
    post(job, 0, true);
    expect(job, "deadlock receiver-not-ready", 1,
           "Rank 1's receive queue on the high lane is empty");
    expect_cited(job, "was taken here", 1, emptied);
}

static struct weir_record ring_message(enum weir_kind kind, int32_t peer, uint32_t number)
{
    struct weir_record record = weir_forge_message(kind, peer, number);
    record.wire.path = WEIR_PATH_RING;
    record.wire.spends = WEIR_LEDGER_RING_SLOTS;
    return record;
}

/* Gives the post's record. */
static uint64_t write_to_ring(struct job *job)
{
    struct weir_record record = ring_message(WEIR_KIND_POST, 1, job->posts[0]);
    weir_account_issue(&job->accounts[0][WEIR_LEDGER_RING_SLOTS], 1);
    move(job, 0, WEIR_LEDGER_RING_SLOTS, -1);
    move(job, 0, WEIR_LEDGER_SEND_SLOTS, -1);
    record.wire.index = ++job->posts[0];
    put(job, 0, record);
    uint64_t seq = last_seq(job, 0);
    complete(job, 0, WEIR_OK);
    return seq;
}

static void read_from_ring(struct job *job, uint32_t number)
{
    put(job, 1, ring_message(WEIR_KIND_ARRIVE, 0, number));
    move(job, 1, WEIR_LEDGER_RING_SLOTS_HELD, 1);
}

STORY(ring_write_never_taken)
{
    write_to_ring(job);
    read_from_ring(job, 0);
    uint64_t taken = last_seq(job, 1) - 1, lost = write_to_ring(job);
    write_to_ring(job);
    settle(job, 0, WEIR_WAITING, 2 * WEIR_SECOND);
    settle(job, 1, WEIR_WAITING, 2 * WEIR_SECOND);
    expect_now(job, "stalled corruption", 0, "Either end may be wrong");
    expect_cited(job, "message 1 is the first ring write that rank 1 did not take", 0, lost);
    expect_cited(job, "The last that it took", 1, taken);
}

STORY(ring_slot_read_twice)
{
    write_to_ring(job);
    read_from_ring(job, 0);
    read_from_ring(job, 0);
    fail(job, 1, WEIR_ERR_PROTOCOL);
    expect(job, "violation corruption", 1, "from its ring twice, and rank 0 posted it only once");
}

STORY(message_posted_twice)
{
    for (int i = 0; i < 2; i++) {
        struct weir_record record = weir_forge_message(WEIR_KIND_POST, 1, 0);
        record.wire.spends = WEIR_NO_LEDGER;
        record.wire.index = ++job->posts[0];
        move(job, 0, WEIR_LEDGER_SEND_SLOTS, -1);
        put(job, 0, record);
        record.kind = WEIR_KIND_ARRIVE;
        record.peer = 0;
        put(job, 1, record);
    }
    fail(job, 1, WEIR_ERR_PROTOCOL);
    expect(job, "violation corruption", 0, "the peer broke the protocol");
}

static void arrive_numbered(struct job *job, enum weir_path path, uint32_t number)
{
    struct weir_record record = weir_forge_message(WEIR_KIND_ARRIVE, 0, number);
    record.wire.path = path;
    record.wire.spends = WEIR_NO_LEDGER;
    put(job, 1, record);
}

static void reject_as_out_of_sequence(struct job *job)
{
    static const char text[] = "message 1 (eager) on the high lane is out of sequence";
    struct weir_record record = weir_record_of(WEIR_KIND_FAILURE, 0);
    record.failure.status = WEIR_ERR_PROTOCOL;
    weir_record_write(&job->forge->rank[1], &record, text, strlen(text), NULL);
}

STORY(gap_that_is_not_there)
{
    arrive_numbered(job, WEIR_PATH_SEND, 1);
    arrive_numbered(job, WEIR_PATH_RING, 0);
    reject_as_out_of_sequence(job);
    expect(job, "violation corruption", 1, "all of messages 0 to 1 on the high lane had arrived");
}

STORY(gap_that_is_there)
{
    arrive_numbered(job, WEIR_PATH_SEND, 1);
    reject_as_out_of_sequence(job);
    expect(job, "violation corruption", 0, "the fault may be at either end");
}

STORY(messages_swapped_on_one_path)
{
    arrive_numbered(job, WEIR_PATH_SEND, 1);
    arrive_numbered(job, WEIR_PATH_SEND, 0);
    reject_as_out_of_sequence(job);
    expect(job, "violation corruption", 0, "the peer broke the protocol");
}

STORY(message_taken_and_never_handled)
{
    write_to_ring(job);
    read_from_ring(job, 0);
    uint64_t held = last_seq(job, 1);
    expect(job, "deadlock buffer-held", 1, "has polled since without finishing with it");
    expect_cited(job, "It has held 1 ring slot", 1, held);
}

STORY(retry_with_no_timer)
{
    park(job, WEIR_LACKS_RETRY, WEIR_NO_LEDGER);
    expect(job, "running", 0, "has a retry timer set");
    weir_record_empty_poll(weir_forge_at(job->forge, 0, 2 * WEIR_SECOND));
    expect_now(job, "stalled never-retried", 0, "no timer is set for it");
}

static void close_both_lanes(struct job *job, uint32_t rank, bool completed)
{
    struct weir_record state = weir_record_of(WEIR_KIND_STATE, (int32_t)!rank);
    state.state = (struct weir_state_record){WEIR_MACHINE_ENDPOINT, .to = WEIR_CLOSING,
                                             .epoch = job->owners[rank].epoch};
    put(job, rank, state);
    move(job, rank, WEIR_LEDGER_SEND_SLOTS, -1);
    job->posts[rank] = 1;
    for (unsigned i = 0; i < 2 * WEIR_LANES; i++) {
        struct weir_record fin =
            weir_forge_message(i % 2 ? WEIR_KIND_ARRIVE : WEIR_KIND_POST, (int32_t)!rank, 0);
        fin.wire.type = WEIR_MESSAGE_FIN;
        fin.wire.lane = i / 2;
        fin.wire.spends = WEIR_NO_LEDGER;
        fin.wire.index = 1;
        put(job, rank, fin);
    }
    if (!completed)
        return;
    struct weir_record low = weir_record_of(WEIR_KIND_COMPLETION, (int32_t)!rank);
    low.completion = (struct weir_completion_record){
        .lane = WEIR_LANE_LOW, .epoch = job->owners[rank].epoch, .index = 1};
    put(job, rank, low);
    complete(job, rank, WEIR_OK);
}

static void say_drained(struct job *job, uint32_t rank)
{
    struct weir_record record = weir_record_of(WEIR_KIND_OOB_SEND, (int32_t)!rank);
    record.oob.type = WEIR_GREETING_DRAINED;
    put(job, rank, record);
}

static void time_out_in_a_close(struct job *job, bool both_complete, bool both_drained)
{
    close_both_lanes(job, 0, true);
    close_both_lanes(job, 1, both_complete);
    say_drained(job, 0);
    if (both_drained)
        say_drained(job, 1);
    settle(job, 0, WEIR_WAITING, 60 * WEIR_SECOND);
    settle(job, 1, WEIR_WAITING, 60 * WEIR_SECOND);
    fail(job, 0, WEIR_ERR_TIMEOUT);
}

STORY(close_that_misses_a_step)
{
    time_out_in_a_close(job, true, false);
    expect_now(job, "failed never-retried", 1, "has not said that it is drained");
}

STORY(close_whose_fins_are_unsignalled)
{
    time_out_in_a_close(job, false, false);
    expect_now(job, "failed unsignalled", 1, "This FIN asked for no completion");
}

STORY(timeout_after_which_no_poll_is_empty)
{
    struct weir_record timer = weir_record_of(WEIR_KIND_TIMER, 1);
    timer.timer.timer = WEIR_TIMER_HANDSHAKE;
    send_and_arrive(job, WEIR_LEDGER_CREDITS_OWED);
    park(job, WEIR_LACKS_BALANCE, WEIR_LEDGER_PEER_CREDITS);
    settle(job, 0, WEIR_WAITING, 2000);
    settle(job, 1, WEIR_WAITING, 2000);
    weir_forge_put(job->forge, 0, 60 * WEIR_SECOND,
                   weir_record_of(WEIR_KIND_PROGRESS, WEIR_NO_PEER));
    put(job, 0, timer);
    fail(job, 0, WEIR_ERR_TIMEOUT);
    expect_now(job, "failed credit-withheld", 1, "A timeout ended the hang");
}

STORY(close_whose_greetings_are_lost)
{
    time_out_in_a_close(job, true, true);
    expect_now(job, "failed not-connected", 1, "did not answer in time");
}

STORY(greetings_heard_and_not_answered)
{
    struct weir_record heard = weir_record_of(WEIR_KIND_OOB_RECEIVE, 0);
    heard.oob.type = WEIR_GREETING_CONFIRM;
    enter_state(job, 0, WEIR_WAITING_ACK);
    weir_forge_at(job->forge, 0, 60 * WEIR_SECOND);
    fail(job, 0, WEIR_ERR_TIMEOUT);
    expect_now(job, "failed not-connected", 1, "raise the timeout");
    put(job, 1, heard);
    put(job, 1, heard);
    expect_now(job, "failed not-connected", 1,
               "heard 2 of its greetings in a row, and answered none");
    expect_cited(job, "The first was this", 1, last_seq(job, 1) - 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD(rnr_retries_run_out);
    ADD(rnr_at_a_shared_queue_that_was_not_polled);
    ADD(rnr_without_end_on_a_lane);
    ADD(ring_write_never_taken);
    ADD(ring_slot_read_twice);
    ADD(message_posted_twice);
    ADD(gap_that_is_not_there);
    ADD(gap_that_is_there);
    ADD(messages_swapped_on_one_path);
    ADD(message_taken_and_never_handled);
    ADD(retry_with_no_timer);
    ADD(close_whose_fins_are_unsignalled);
    ADD(timeout_after_which_no_poll_is_empty);
    ADD(close_that_misses_a_step);
    ADD(close_whose_greetings_are_lost);
    ADD(greetings_heard_and_not_answered);
    return g_test_run();
}
