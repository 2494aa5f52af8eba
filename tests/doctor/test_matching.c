/* The doctor on bugs above the lanes, for which it must not blame the program. */
#include "job.h"
#include "match/envelope.h"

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

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD(match_not_made);
    ADD(long_send_not_answered);
    ADD(atomic_not_answered);
    ADD(pause_that_outlasts_its_refusal);
    ADD(window_that_does_not_open);
    ADD(memory_held_by_no_message);
    return g_test_run();
}
