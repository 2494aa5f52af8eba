/* The doctor on bugs that the transport does not have. */
#include "job.h"

STORY(credit_came_back_unnoticed)
{
    park(job, WEIR_LACKS_BALANCE, WEIR_LEDGER_PEER_CREDITS);
    expect(job, "deadlock never-retried", 0, "It has had 1 credit since here");
}

STORY(connected_unnoticed)
{
    park(job, WEIR_LACKS_CONNECTION, WEIR_NO_LEDGER);
    expect(job, "deadlock never-retried", 0, "has been connected since here");
}

STORY(queue_on_a_closed_endpoint)
{
    enter_state(job, 0, WEIR_CLOSED);
    park(job, WEIR_LACKS_CONNECTION, WEIR_NO_LEDGER);
    expect(job, "deadlock not-connected", 0, "has been closed since here");
}

STORY(peer_dropped_its_end)
{
    post(job, 0, true);
    weir_account_withdraw(&job->accounts[1][WEIR_LEDGER_SEND_SLOTS]);
    park(job, WEIR_LACKS_BALANCE, WEIR_LEDGER_PEER_CREDITS);
    expect(job, "deadlock not-connected", 1, "is not open");
}

STORY(last_slot_unsignalled)
{
    post(job, 0, false);
    post(job, 0, false);
    park(job, WEIR_LACKS_BALANCE, WEIR_LEDGER_SEND_SLOTS);
    expect(job, "deadlock unsignalled", 0,
           "2 posts to rank 1 on the high lane asked for no completion");
}

STORY(grant_behind_unsignalled_posts)
{
    send_and_arrive(job, WEIR_LEDGER_CREDITS_OWED);
    post(job, 1, false);
    post(job, 1, false);
    withhold(job, WEIR_LEDGER_SEND_SLOTS);
    park(job, WEIR_LACKS_BALANCE, WEIR_LEDGER_PEER_CREDITS);
    expect(job, "deadlock unsignalled", 1, "2 posts to rank 0");
}

STORY(grant_not_retried)
{
    send_and_arrive(job, WEIR_LEDGER_CREDITS_OWED);
    withhold(job, WEIR_LEDGER_SEND_SLOTS);
    park(job, WEIR_LACKS_BALANCE, WEIR_LEDGER_PEER_CREDITS);
    expect(job, "deadlock never-retried", 1, "did not try again");
}

STORY(owed_with_no_excuse)
{
    send_and_arrive(job, WEIR_LEDGER_CREDITS_OWED);
    park(job, WEIR_LACKS_BALANCE, WEIR_LEDGER_PEER_CREDITS);
    expect(job, "deadlock credit-withheld", 1, "has polled since without sending it");
}

STORY(buffer_never_reposted)
{
    send_and_arrive(job, WEIR_LEDGER_CREDITS_HELD);
    park(job, WEIR_LACKS_BALANCE, WEIR_LEDGER_PEER_CREDITS);
    expect(job, "deadlock buffer-held", 1, "has not reposted 1 receive buffer");
}

/* The transport's own audit says nothing in these three: the doctor does the sums itself. */
STORY(arrival_never_booked)
{
    post(job, 0, true);
    put(job, 1, weir_forge_message(WEIR_KIND_ARRIVE, 0, 0));
    expect(job, "deadlock credit-leaked", 1, "did not follow what went over the wire");
}

STORY(credit_out_of_nowhere)
{
    move(job, 0, WEIR_LEDGER_PEER_CREDITS, 2);
    expect(job, "deadlock credit-leaked", 0, "That is 2 too many");
}

STORY(budget_kept_by_nobody)
{
    job->common = (struct weir_owner){&job->forge->rank[0], WEIR_NO_PEER};
    struct weir_account budget = weir_account_of(&job->common, WEIR_LEDGER_SHARED_BUDGET);
    weir_account_issue(&budget, 4);
    weir_account_move(&budget, -3, WEIR_WHY_SEND);
    expect(job, "deadlock credit-leaked", 0, "is out by 3");
}

STORY(cut_in_the_middle_of_a_send)
{
    put(job, 0, weir_record_of(WEIR_KIND_PROGRESS, WEIR_NO_PEER));
    move(job, 0, WEIR_LEDGER_PEER_CREDITS, -1);
    weir_forge_finish(job->forge);
    expect_now(job, "unknown", 0, "killed, or stopped early");
}

STORY(a_message_in_flight_is_not_a_deadlock)
{
    post(job, 0, true);
    park(job, WEIR_LACKS_BALANCE, WEIR_LEDGER_PEER_CREDITS);
    expect(job, "running", 0, "has not reached rank 1");
}

STORY(receiver_does_not_poll)
{
    post(job, 0, true);
    settle(job, 0, WEIR_WAITING, 5 * WEIR_SECOND);
    expect_now(job, "stalled no-progress", 1, "has not called progress for 5 s");
    settle(job, 1, WEIR_COMPUTING, 1000); /* Now it has said that it will be back. */
    expect_now(job, "running", 0, "its program was computing");
}

STORY(handshake_not_answered)
{
    enter_state(job, 0, WEIR_CONNECTING);
    settle(job, 0, WEIR_WAITING, 5 * WEIR_SECOND);
    expect_now(job, "stalled no-progress", 1, "has been connecting since here");
}

STORY(handshake_with_no_timer)
{
    enter_state(job, 0, WEIR_CONNECTING);
    settle(job, 0, WEIR_WAITING, 50 * WEIR_SECOND);
    settle(job, 1, WEIR_WAITING, 50 * WEIR_SECOND);
    expect_now(job, "running", 0, "has been connecting since here");
    for (uint32_t rank = 0; rank < 2; rank++)
        weir_record_empty_poll(weir_forge_at(job->forge, rank, 70 * WEIR_SECOND));
    expect_now(job, "stalled not-connected", 0, "no timer is set");
}

/* A simulation ends only when nothing is left to happen. */
static void test_simulation_ends_in_a_handshake(void)
{
    struct job job = {WEIR_FORGE(.ranks = 2, .simulated = true)};
    enter_state(&job, 1, WEIR_CONNECTING);
    settle(&job, 0, WEIR_WAITING, 2000);
    settle(&job, 1, WEIR_WAITING, 2000);
    weir_forge_finish(job.forge);
    expect_now(&job, "deadlock not-connected", 1, "no timer is set");
    weir_forge_free(job.forge);
}

STORY(ranks_that_spin_in_a_layer_above)
{
    settle(job, 0, WEIR_SPINNING, 3 * WEIR_SECOND);
    settle(job, 1, WEIR_RUNNING, 2000);
    expect_now(job, "running", 0, "can still move");
    weir_forge_at(job->forge, 1, 2000);
    settle(job, 1, WEIR_SPINNING, 3000); /* It has since left the call, to compute. */
    expect_now(job, "running", 0, "can still move");
    for (uint32_t rank = 0; rank < 2; rank++)
        weir_record_empty_poll(weir_forge_at(job->forge, rank, 4 * WEIR_SECOND));
    expect_now(job, "stalled application-wait", 0, "nothing is on its way to any of them");
}

STORY(program_that_could_still_send)
{
    settle(job, 0, WEIR_WAITING, 2000);
    settle(job, 1, WEIR_RUNNING, 2000);
    expect_now(job, "running", 0, "can still move");
    weir_record_empty_poll(weir_forge_at(job->forge, 1, 3 * WEIR_SECOND));
    expect_now(job, "stalled application-wait", 0, "a message that nobody is sending");
}

STORY(program_that_went_off_on_its_own)
{
    weir_park(&job->forge->rank[0], &(struct weir_parking){0}, 1,
              &(struct weir_park_record){WEIR_WAITER_ENTRY, WEIR_LACKS_MESSAGE});
    settle(job, 0, WEIR_WAITING, 21 * WEIR_SECOND);
    expect_now(job, "stalled application-wait", 1, "It has made no call for 21 s");
}

STORY(operation_dropped)
{
    struct weir_record record = weir_record_of(WEIR_KIND_CALL, 1);
    record.call = (struct weir_call_record){WEIR_CALL_PUT, .id = 7};
    put(job, 0, record);
    expect(job, "deadlock never-retried", 0, "has neither posted it nor parked it");
}

STORY(timer_fired_in_vain)
{
    struct weir_record record = weir_record_of(WEIR_KIND_TIMER, 1);
    record.timer.timer = WEIR_TIMER_RETRY;
    park(job, WEIR_LACKS_RETRY, WEIR_NO_LEDGER);
    expect(job, "running", 0, "has a retry timer set");
    put(job, 0, record);
    expect(job, "deadlock never-retried", 0, "nothing was tried");
}

STORY(never_issued)
{
    park(job, WEIR_LACKS_BALANCE, WEIR_LEDGER_READ_DEPTH);
    expect(job, "deadlock credit-leaked", 0, "None was ever issued");
}

STORY(above_what_was_issued)
{
    struct weir_record record = weir_record_of(WEIR_KIND_IMBALANCE, 1);
    record.imbalance = (struct weir_imbalance_record){WEIR_LEDGER_READ_DEPTH, .missing = -1};
    put(job, 0, record);
    expect(job, "deadlock credit-leaked", 0, "made up 1 read slot");
}

STORY(wrong_data)
{
    struct weir_record record = weir_record_of(WEIR_KIND_FAILURE, 0);
    record.failure = (struct weir_failure_record){WEIR_ERR_CORRUPTION, WEIR_NO_LANE, true};
    weir_record_write(&job->forge->rank[1], &record, "byte 7\033[2J", 10, NULL);
    expect(job, "violation corruption", 1, "byte 7 [2J");
}

STORY(missing_file)
{
    g_autofree char *file = weir_forge_path(job->forge, "rank-1" WEIR_FILE_SUFFIX);
    post(job, 0, true);
    park(job, WEIR_LACKS_BALANCE, WEIR_LEDGER_PEER_CREDITS);
    g_assert_cmpint(remove(file), ==, 0);
    expect(job, "unknown", 1, "Rank 0 has 3 sends to rank 1 waiting for a credit");
}

STORY(missing_file_that_is_not_needed)
{
    g_autofree char *file = weir_forge_path(job->forge, "rank-1" WEIR_FILE_SUFFIX);
    park(job, WEIR_LACKS_BALANCE, WEIR_LEDGER_PEER_CREDITS);
    g_assert_cmpint(remove(file), ==, 0);
    expect(job, "stalled never-retried", 0, "That holds without rank 1");
}

STORY(read_depth_held_by_no_post)
{
    weir_account_issue(&job->accounts[0][WEIR_LEDGER_READ_DEPTH], 2);
    move(job, 0, WEIR_LEDGER_READ_DEPTH, -2);
    post(job, 0, false);
    expect(job, "deadlock credit-leaked", 0, "Rank 0 lost 1 read slot");
}

STORY(fragment_came_back_unnoticed)
{
    job->common = (struct weir_owner){&job->forge->rank[0], WEIR_NO_PEER, .lane = WEIR_NO_LANE};
    struct weir_account pool = weir_account_of(&job->common, WEIR_LEDGER_FRAGMENTS);
    park(job, WEIR_LACKS_BALANCE, WEIR_LEDGER_FRAGMENTS);
    weir_account_issue(&pool, 1);
    expect(job, "deadlock never-retried", 0, "It has had 1 send fragment since here");
}

STORY(memory_came_back_unnoticed)
{
    job->common = (struct weir_owner){&job->forge->rank[1], WEIR_NO_PEER, .lane = WEIR_NO_LANE};
    struct weir_account memory = weir_account_of(&job->common, WEIR_LEDGER_OVERFLOW_BYTES);
    weir_park(&job->forge->rank[1], &(struct weir_parking){0}, 0,
              &(struct weir_park_record){WEIR_WAITER_INBOX, WEIR_LACKS_BALANCE,
                                         WEIR_LEDGER_OVERFLOW_BYTES, .count = 1, .length = 100});
    weir_account_issue(&memory, 163);
    expect(job, "deadlock overflow-full", 1, "has no room to keep");
    weir_account_issue(&memory, 1);
    expect(job, "deadlock never-retried", 1, "It has room now");
}

STORY(close_behind_a_stuck_lane)
{
    enter_state(job, 0, WEIR_CLOSING);
    send_and_arrive(job, WEIR_LEDGER_CREDITS_OWED);
    park(job, WEIR_LACKS_BALANCE, WEIR_LEDGER_PEER_CREDITS);
    expect(job, "deadlock credit-withheld", 1, "3 queued on its lanes");
}

STORY(fragment_held_by_no_post)
{
    job->common = (struct weir_owner){&job->forge->rank[0], WEIR_NO_PEER, .lane = WEIR_NO_LANE};
    struct weir_account pool = weir_account_of(&job->common, WEIR_LEDGER_FRAGMENTS);
    weir_account_issue(&pool, 1);
    weir_account_move(&pool, -1, WEIR_WHY_SEND);
    park(job, WEIR_LACKS_BALANCE, WEIR_LEDGER_FRAGMENTS);
    expect(job, "deadlock credit-leaked", 0, "no unfinished post holds any");
    post(job, 0, false);
    expect(job, "deadlock unsignalled", 0, "asked for no completion");
}

STORY(fragment_whose_post_is_gone)
{
    job->common = (struct weir_owner){&job->forge->rank[0], WEIR_NO_PEER, .lane = WEIR_NO_LANE};
    struct weir_account pool = weir_account_of(&job->common, WEIR_LEDGER_FRAGMENTS);
    struct weir_record inlined = weir_forge_message(WEIR_KIND_POST, 1, 0);
    inlined.wire =
        (struct weir_wire_record){WEIR_PATH_WRITE, .spends = WEIR_NO_LEDGER, .inlined = true,
                                  .epoch = inlined.wire.epoch, .index = 1};
    weir_account_issue(&pool, 1);
    weir_account_move(&pool, -1, WEIR_WHY_SEND);
    wrap(job, 0);
    move(job, 0, WEIR_LEDGER_SEND_SLOTS, -1);
    put(job, 0, inlined);
    park(job, WEIR_LACKS_BALANCE, WEIR_LEDGER_FRAGMENTS);
    expect(job, "deadlock", 0, "the records that would say which are gone");
}

STORY(allowance_held_behind_a_blocked_grant)
{
    send_and_arrive(job, WEIR_LEDGER_CREDITS_OWED);
    park(job, WEIR_LACKS_BALANCE, WEIR_LEDGER_PEER_CREDITS);
    struct weir_record grant = weir_forge_message(WEIR_KIND_POST, 0, 0);
    grant.wire.spends = WEIR_LEDGER_ALLOWANCE;
    grant.wire.index = 1;
    weir_account_issue(&job->accounts[1][WEIR_LEDGER_ALLOWANCE], 1);
    move(job, 1, WEIR_LEDGER_SEND_SLOTS, -1);
    move(job, 1, WEIR_LEDGER_ALLOWANCE, -1);
    put(job, 1, grant);
    withhold(job, WEIR_LEDGER_ALLOWANCE);
    grant.kind = WEIR_KIND_ARRIVE;
    grant.peer = 1;
    put(job, 0, grant);
    move(job, 0, WEIR_LEDGER_ALLOWANCE_HELD, 1);
    expect(job, "deadlock buffer-held", 0, "It has held 1 allowance");
}

STORY(message_delivered_and_never_found)
{
    post(job, 0, true);
    settle(job, 0, WEIR_WAITING, 2000);
    settle(job, 1, WEIR_WAITING, 2000);
    weir_record_empty_poll(weir_forge_at(job->forge, 1, 2 * WEIR_SECOND));
    expect_now(job, "running", 0, "has not reached rank 1"); /* The device may be retrying. */
    complete(job, 0, WEIR_OK);
    expect_now(job, "stalled corruption", 0, "posted a SEND that rank 1 polls for and never finds");
}

STORY(ranks_slow_to_leave_the_last_barrier)
{
    struct weir_record record = weir_record_of(WEIR_KIND_PROGRAM, WEIR_NO_PEER);
    record.program.activity = WEIR_SPINNING;
    g_strlcpy(record.program.label, "MPI_Finalize", sizeof record.program.label);
    for (uint32_t rank = 0; rank < 2; rank++) {
        put(job, rank, record);
        weir_record_empty_poll(weir_forge_at(job->forge, rank, 4 * WEIR_SECOND));
    }
    expect_now(job, "running", 0, "can still move");
}

/* As in a flight trace that has dropped rank 1's earlier states. */
static void test_stale_request_proved_later(void)
{
    struct job job = {WEIR_FORGE(.ranks = 2)};
    struct weir_record taken = weir_record_of(WEIR_KIND_STATE, 1),
                       broke = weir_record_of(WEIR_KIND_STATE, 0),
                       failure = weir_record_of(WEIR_KIND_FAILURE, 0);
    taken.state = (struct weir_state_record){WEIR_MACHINE_ENDPOINT, WEIR_CLOSED, WEIR_CONNECT_ACK,
                                             WEIR_ON_REQUEST, .epoch = 2};
    broke.state = (struct weir_state_record){WEIR_MACHINE_ENDPOINT, WEIR_CONNECTED, WEIR_FAILED,
                                             WEIR_ON_FAILURE, .epoch = 1};
    failure.failure.status = WEIR_ERR_UNREACHABLE;
    weir_forge_put(job.forge, 0, 1000, taken);
    weir_forge_put(job.forge, 1, WEIR_SECOND, failure);
    weir_forge_put(job.forge, 1, WEIR_SECOND, broke);
    expect_now(&job, "failed not-connected", 0, "Rank 1 was by then connected, in epoch 1");
    weir_forge_free(job.forge);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD(credit_came_back_unnoticed);
    ADD(connected_unnoticed);
    ADD(queue_on_a_closed_endpoint);
    ADD(peer_dropped_its_end);
    ADD(last_slot_unsignalled);
    ADD(grant_behind_unsignalled_posts);
    ADD(grant_not_retried);
    ADD(owed_with_no_excuse);
    ADD(buffer_never_reposted);
    ADD(arrival_never_booked);
    ADD(credit_out_of_nowhere);
    ADD(budget_kept_by_nobody);
    ADD(cut_in_the_middle_of_a_send);
    ADD(a_message_in_flight_is_not_a_deadlock);
    ADD(receiver_does_not_poll);
    ADD(handshake_not_answered);
    ADD(handshake_with_no_timer);
    ADD(ranks_that_spin_in_a_layer_above);
    ADD(program_that_could_still_send);
    ADD(program_that_went_off_on_its_own);
    ADD(operation_dropped);
    ADD(timer_fired_in_vain);
    ADD(never_issued);
    ADD(above_what_was_issued);
    ADD(wrong_data);
    ADD(missing_file);
    ADD(missing_file_that_is_not_needed);
    ADD(read_depth_held_by_no_post);
    ADD(fragment_came_back_unnoticed);
    ADD(memory_came_back_unnoticed);
    ADD(close_behind_a_stuck_lane);
    ADD(fragment_held_by_no_post);
    ADD_IN_FLIGHT(fragment_whose_post_is_gone);
    ADD(allowance_held_behind_a_blocked_grant);
    ADD(message_delivered_and_never_found);
    ADD(ranks_slow_to_leave_the_last_barrier);
    g_test_add_func("/forged/stale_request_proved_later", test_stale_request_proved_later);
    g_test_add_func("/forged/simulation_ends_in_a_handshake", test_simulation_ends_in_a_handshake);
    return g_test_run();
}
