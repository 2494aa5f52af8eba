/* The doctor on bugs above the lanes, for which it must not blame the program. */
#include "job.h"
#include "match/envelope.h"
#include "match/flow.h"

static void park_operation(struct job *job, uint32_t rank, struct weir_park_record reason)
{
    weir_park(&job->forge->rank[rank], &(struct weir_parking){0}, (int32_t)!rank, &reason);
}

/* A message of the matching layer goes from `from` to the other rank, and takes no credit. */
static void tell(struct job *job, uint32_t from, struct weir_envelope envelope)
{
    struct weir_send send;
    uint8_t headers[WEIR_HEADER_BYTES + sizeof send.head] = {0};
    weir_envelope_seal(&envelope, NULL, &send);
    memcpy(headers + WEIR_HEADER_BYTES, send.head, send.head_length);
    move(job, from, WEIR_LEDGER_SEND_SLOTS, -1);
    for (uint32_t arrives = 0; arrives < 2; arrives++) {
        uint32_t rank = from ^ arrives;
        struct weir_record record = weir_forge_message(arrives ? WEIR_KIND_ARRIVE : WEIR_KIND_POST,
                                                       (int32_t)!rank, job->posts[from]);
        record.wire.type = envelope.type;
        record.wire.spends = WEIR_NO_LEDGER;
        record.wire.length = WEIR_HEADER_BYTES + send.head_length;
        record.wire.index = job->posts[from] + 1;
        weir_record_write(&job->forge->rank[rank], &record, headers,
                          WEIR_HEADER_BYTES + send.head_length, NULL);
    }
    job->posts[from]++;
}

STORY(match_not_made)
{
    park_operation(job, 1,
                   (struct weir_park_record){WEIR_WAITER_UNEXPECTED, WEIR_LACKS_ENTRY, .length = 8,
                                             .match_bits = 3});
    park_operation(job, 1,
                   (struct weir_park_record){WEIR_WAITER_ENTRY, WEIR_LACKS_MESSAGE, .length = 8,
                                             .match_bits = 2});
    expect(job, "deadlock application-wait", 0, "which does not match");
    park_operation(job, 1,
                   (struct weir_park_record){WEIR_WAITER_ENTRY, WEIR_LACKS_MESSAGE, .length = 8,
                                             .match_bits = 2, .ignore_bits = 1});
    expect(job, "deadlock never-retried", 1, "has not put the two together");
}

STORY(long_send_not_answered)
{
    park_operation(job, 0,
                   (struct weir_park_record){WEIR_WAITER_PUT, WEIR_LACKS_ENTRY, .length = 9000});
    expect(job, "deadlock never-retried", 1, "owes it an answer");
    tell(job, 1, (struct weir_envelope){WEIR_MESSAGE_PULL});
    expect(job, "deadlock never-retried", 0, "was asked to go on here");
    park_operation(
        job, 1,
        (struct weir_park_record){WEIR_WAITER_UNEXPECTED, WEIR_LACKS_ENTRY, .length = 9000});
    expect(job, "deadlock application-wait", 1, "waits for rank 1 to receive");
}

STORY(atomic_not_answered)
{
    park_operation(job, 0, (struct weir_park_record){WEIR_WAITER_ATOMIC, WEIR_LACKS_ANSWER});
    expect(job, "deadlock never-retried", 1, "atomic for rank 1 has arrived");
}

STORY(pause_that_outlasts_its_refusal)
{
    park_operation(job, 0,
                   (struct weir_park_record){WEIR_WAITER_OUTBOX, WEIR_LACKS_RESUME, .count = 2});
    expect(job, "deadlock never-retried", 1, "no word of that has come");
    tell(job, 1, (struct weir_envelope){WEIR_MESSAGE_RESUME});
    expect(job, "deadlock never-retried", 0, "It was told to resume here");
}

STORY(window_that_does_not_open)
{
    job->common = (struct weir_owner){&job->forge->rank[0], 1, 1, .lane = WEIR_NO_LANE};
    struct weir_account window = weir_account_of(&job->common, WEIR_LEDGER_MATCH_WINDOW);
    weir_account_issue(&window, 1);
    weir_account_move(&window, -1, WEIR_WHY_SEND);
    park_operation(job, 0,
                   (struct weir_park_record){WEIR_WAITER_OUTBOX, WEIR_LACKS_BALANCE,
                                             WEIR_LEDGER_MATCH_WINDOW, .count = 1});
    tell(job, 0, (struct weir_envelope){WEIR_MESSAGE_EAGER});
    expect(job, "deadlock credit-withheld", 1, "has not said that it accepted it");
    tell(job, 1, (struct weir_envelope){WEIR_MESSAGE_ACCEPT, .accepted = 1});
    expect(job, "deadlock credit-leaked", 0, "1 is missing");
    weir_account_move(&window, 1, WEIR_WHY_RETURN);
    expect(job, "deadlock never-retried", 0, "the queue was not tried again");
}

STORY(memory_held_by_no_message)
{
    job->common = (struct weir_owner){&job->forge->rank[1], WEIR_NO_PEER, .lane = WEIR_NO_LANE};
    struct weir_account memory = weir_account_of(&job->common, WEIR_LEDGER_OVERFLOW_BYTES);
    weir_account_issue(&memory, 1000);
    weir_account_move(&memory, -(WEIR_UNEXPECTED_HEADER_BYTES + 8), WEIR_WHY_TAKE);
    park_operation(
        job, 1, (struct weir_park_record){WEIR_WAITER_UNEXPECTED, WEIR_LACKS_ENTRY, .length = 8});
    expect(job, "deadlock application-wait", 0, "every ledger sums");
    weir_account_move(&memory, -5, WEIR_WHY_TAKE);
    expect(job, "deadlock credit-leaked", 1, "lost at least 5 B");
}

static void call(struct job *job, uint32_t rank, struct weir_call_record call)
{
    struct weir_record record = weir_record_of(WEIR_KIND_CALL, (int32_t)!rank);
    record.call = call;
    put(job, rank, record);
}

static void report(struct job *job, enum weir_event_type type, uint64_t id)
{
    struct weir_record record = weir_record_of(WEIR_KIND_EVENT, 0);
    record.event = (struct weir_event_record){type, .id = id};
    put(job, 1, record);
}

static void post_for(struct job *job, uint64_t id, enum weir_path path, enum weir_message type)
{
    struct weir_record record = weir_forge_message(WEIR_KIND_POST, 0, 0);
    record.wire = (struct weir_wire_record){path,
                                            type,
                                            .spends = WEIR_NO_LEDGER,
                                            .epoch = record.wire.epoch,
                                            .index = ++job->posts[1],
                                            .id = id};
    move(job, 1, WEIR_LEDGER_SEND_SLOTS, -1);
    put(job, 1, record);
}

STORY(receive_that_begins_and_never_ends)
{
    struct weir_parking parking = {0};
    call(job, 1, (struct weir_call_record){WEIR_CALL_APPEND, .id = 7});
    weir_park(&job->forge->rank[1], &parking, 0,
              &(struct weir_park_record){WEIR_WAITER_ENTRY, WEIR_LACKS_MESSAGE,
                                         .lane = WEIR_NO_LANE, .id = 7});
    expect(job, "deadlock application-wait", 0, "waits for rank 0 to send");
    weir_wake(&job->forge->rank[1], &parking);
    post_for(job, 7, WEIR_PATH_READ, WEIR_MESSAGE_NONE);
    uint64_t read = last_seq(job, 1);
    expect(job, "deadlock unsignalled", 1, "ends only when its read completes");
    expect_cited(job, "asked for no completion", 1, read);
    complete(job, 1, WEIR_OK);
    expect(job, "deadlock never-retried", 1, "Its transport has not ended it");
    report(job, WEIR_EVENT_PUT, 7);
    expect(job, "deadlock application-wait", 0, "nobody is sending");
}

STORY(pull_that_brings_nothing)
{
    struct weir_record arrival = weir_forge_message(WEIR_KIND_ARRIVE, 1, 0);
    arrival.wire.spends = WEIR_NO_LEDGER;
    call(job, 1, (struct weir_call_record){WEIR_CALL_APPEND, .id = 7});
    post_for(job, 7, WEIR_PATH_SEND, WEIR_MESSAGE_PULL);
    put(job, 0, arrival);
    expect(job, "deadlock never-retried", 0, "Rank 0's transport was asked to go on");
}

STORY(eager_message_that_vanishes)
{
    tell(job, 0, (struct weir_envelope){WEIR_MESSAGE_EAGER});
    uint64_t arrived = last_seq(job, 1);
    expect(job, "deadlock corruption", 1, "neither matched it, kept it nor refused it");
    expect_cited(job, "It arrived here", 1, arrived);
    tell(job, 0, (struct weir_envelope){WEIR_MESSAGE_EAGER}); /* The same one, sent again. */
    report(job, WEIR_EVENT_PUT, 7);
    expect(job, "deadlock application-wait", 0, "nobody is sending");
}

STORY(like_messages_that_come_again)
{
    weir_account_issue(&job->accounts[0][WEIR_LEDGER_SEND_SLOTS], 2);
    for (uint32_t number = 0; number < 2; number++) /* Refused, and dropped behind that. */
        tell(job, 0, (struct weir_envelope){WEIR_MESSAGE_EAGER, .number = number});
    for (uint32_t number = 0; number < 2; number++) {
        tell(job, 0, (struct weir_envelope){WEIR_MESSAGE_EAGER, .number = number});
        report(job, WEIR_EVENT_PUT, 7 + number);
    }
    expect(job, "deadlock application-wait", 0, "nobody is sending");
}

STORY(event_slot_held_by_no_event)
{
    job->common = (struct weir_owner){&job->forge->rank[1], WEIR_NO_PEER, .lane = WEIR_NO_LANE};
    struct weir_account slots = weir_account_of(&job->common, WEIR_LEDGER_EVENT_SLOTS);
    weir_account_issue(&slots, 1);
    weir_account_move(&slots, -1, WEIR_WHY_TAKE);
    report(job, WEIR_EVENT_PUT, 7);
    park_operation(job, 1,
                   (struct weir_park_record){WEIR_WAITER_INBOX, WEIR_LACKS_BALANCE,
                                             WEIR_LEDGER_EVENT_SLOTS, .count = 1});
    expect(job, "deadlock overflow-full", 1, "Poll the queue");
    call(job, 1, (struct weir_call_record){WEIR_CALL_QUEUE_POLL});
    uint64_t polled = last_seq(job, 1);
    expect(job, "deadlock credit-leaked", 1, "Rank 1 lost 1 event slot");
    expect_cited(job, "its slot was not freed", 1, polled);
}

STORY(close_that_is_never_reported)
{
    call(job, 0, (struct weir_call_record){WEIR_CALL_CLOSE, .id = 7});
    enter_state(job, 0, WEIR_CLOSED);
    expect(job, "deadlock never-retried", 0, "Rank 0's close has begun");
}

STORY(resend_under_another_number)
{
    struct weir_record step = weir_record_of(WEIR_KIND_STATE, 0);
    step.state = (struct weir_state_record){
        WEIR_MACHINE_INBOX, .to = weir_words_find(weir_inbox_machine.states, "resuming")};
    put(job, 1, step);
    tell(job, 1, (struct weir_envelope){WEIR_MESSAGE_RESUME});
    tell(job, 0, (struct weir_envelope){WEIR_MESSAGE_EAGER, .number = 5});
    expect(job, "deadlock never-retried", 0, "since then had number 5");
}

STORY(ticket_held_by_no_operation)
{
    job->common = (struct weir_owner){&job->forge->rank[1], WEIR_NO_PEER, .lane = WEIR_NO_LANE};
    struct weir_account tickets = weir_account_of(&job->common, WEIR_LEDGER_OPERATIONS);
    struct weir_record sent = weir_record_of(WEIR_KIND_EVENT, 0);
    sent.event.type = WEIR_EVENT_SEND;
    weir_account_issue(&tickets, 1);
    weir_account_move(&tickets, -1, WEIR_WHY_TAKE);
    put(job, 1, sent);
    expect(job, "deadlock application-wait", 0, "nobody is sending");
    call(job, 1, (struct weir_call_record){WEIR_CALL_QUEUE_POLL});
    expect(job, "deadlock credit-leaked", 1, "lost at least 1 of its 1 places");
}

/* Rank 0 posts a fragment for the pull whose handle is 4. */
static void stream(struct job *job, uint64_t offset, uint64_t length)
{
    struct weir_send send;
    uint8_t headers[WEIR_HEADER_BYTES + sizeof send.head] = {0};
    weir_envelope_seal(
        &(struct weir_envelope){WEIR_MESSAGE_FRAGMENT, .number = 4, .offset = offset}, NULL, &send);
    memcpy(headers + WEIR_HEADER_BYTES, send.head, send.head_length);
    struct weir_record record = weir_forge_message(WEIR_KIND_POST, 1, 0);
    record.wire.type = WEIR_MESSAGE_FRAGMENT;
    record.wire.lane = WEIR_LANE_LOW;
    record.wire.spends = WEIR_NO_LEDGER;
    record.wire.length = WEIR_HEADER_BYTES + send.head_length + length;
    weir_record_write(&job->forge->rank[0], &record, headers, WEIR_HEADER_BYTES + send.head_length,
                      NULL);
}

STORY(pull_that_was_served)
{
    park_operation(job, 0,
                   (struct weir_park_record){WEIR_WAITER_PUT, WEIR_LACKS_ENTRY, .length = 9000});
    tell(job, 1, (struct weir_envelope){WEIR_MESSAGE_PULL, .handle = 4, .length = 9000});
    stream(job, 0, 5000);
    expect(job, "deadlock never-retried", 0, "was asked to go on here");
    stream(job, 5000, 4000);
    expect(job, "deadlock never-retried", 1, "owes it an answer");
}

STORY(send_that_never_ends)
{
    call(job, 1, (struct weir_call_record){WEIR_CALL_PUT, .flags = WEIR_MATCH_ACK, .id = 7});
    post_for(job, 7, WEIR_PATH_WRITE, WEIR_MESSAGE_NONE);
    complete(job, 1, WEIR_OK);
    expect(job, "deadlock never-retried", 1, "send has begun");
    report(job, WEIR_EVENT_SEND, 7);
    expect(job, "deadlock never-retried", 1, "send has begun");
    report(job, WEIR_EVENT_ACK, 7);
    expect(job, "deadlock application-wait", 0, "nobody is sending");
}

static void refuse(struct job *job)
{
    park_operation(job, 1,
                   (struct weir_park_record){WEIR_WAITER_INBOX, WEIR_LACKS_BALANCE,
                                             WEIR_LEDGER_OVERFLOW_BYTES, .length = 8,
                                             .match_bits = 3});
}

STORY(refusal_that_outlasts_a_receive)
{
    struct weir_park_record entry = {WEIR_WAITER_ENTRY, WEIR_LACKS_MESSAGE, .length = 8,
                                     .match_bits = 2};
    refuse(job);
    park_operation(job, 1, entry);
    expect(job, "deadlock overflow-full", 1, "has no room to keep");
    entry.match_bits = 3;
    park_operation(job, 1, entry);
    expect(job, "deadlock never-retried", 1, "It has a receive for it now");
}

STORY(refusal_by_a_rank_whose_wait_is_gone)
{
    refuse(job);
    expect(job, "deadlock overflow-full", 1, "has no room to keep");
    wrap(job, 1);
    expect(job, "deadlock", 1, "the records that would say for what are gone");
}

STORY(close_that_is_in_the_tail)
{
    wrap(job, 0);
    call(job, 0, (struct weir_call_record){WEIR_CALL_CLOSE, .id = 3});
    expect(job, "deadlock never-retried", 0, "close has begun");
    wrap(job, 0);
    expect(job, "deadlock", 0, "or an operation that its transport never ended");
}

STORY(cycle_whose_history_is_gone)
{
    for (uint32_t rank = 0; rank < 2; rank++)
        park_operation(job, rank, (struct weir_park_record){WEIR_WAITER_ENTRY, WEIR_LACKS_MESSAGE});
    expect(job, "deadlock application-wait", 0, "every ledger sums.\"");
    wrap(job, 1);
    expect(job, "deadlock application-wait", 0, "only trace=full can rule out");
}

STORY(answer_that_may_have_come)
{
    park_operation(job, 0,
                   (struct weir_park_record){WEIR_WAITER_PUT, WEIR_LACKS_ENTRY, .length = 9000});
    wrap(job, 0);
    enter_state(job, 0, WEIR_CONNECTED);
    expect(job, "deadlock never-retried", 1, "Or the answer came");
}

STORY(resume_that_is_gone)
{
    struct weir_record step = weir_record_of(WEIR_KIND_STATE, 1);
    step.state = (struct weir_state_record){
        WEIR_MACHINE_OUTBOX, .to = weir_words_find(weir_outbox_machine.states, "rewinding")};
    park_operation(job, 0,
                   (struct weir_park_record){WEIR_WAITER_OUTBOX, WEIR_LACKS_RESUME, .count = 2});
    put(job, 0, step);
    expect(job, "deadlock never-retried", 0, "It was told to resume here");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD(match_not_made);
    ADD(long_send_not_answered);
    ADD(atomic_not_answered);
    ADD(pause_that_outlasts_its_refusal);
    ADD(window_that_does_not_open);
    ADD(memory_held_by_no_message);
    ADD(receive_that_begins_and_never_ends);
    ADD(pull_that_brings_nothing);
    ADD(eager_message_that_vanishes);
    ADD(like_messages_that_come_again);
    ADD(event_slot_held_by_no_event);
    ADD(close_that_is_never_reported);
    ADD(resend_under_another_number);
    ADD(ticket_held_by_no_operation);
    ADD(pull_that_was_served);
    ADD(resume_that_is_gone);
    ADD_IN_FLIGHT(close_that_is_in_the_tail);
    ADD_IN_FLIGHT(cycle_whose_history_is_gone);
    ADD_IN_FLIGHT(answer_that_may_have_come);
    ADD(send_that_never_ends);
    ADD(refusal_that_outlasts_a_receive);
    ADD_IN_FLIGHT(refusal_by_a_rank_whose_wait_is_gone);
    return g_test_run();
}
