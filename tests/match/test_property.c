/* Random entries and random puts, on the simulator, against the model in support/match_model.h.
 *
 * A program cannot see the order in which several senders' puts arrive, and the model needs it. So
 * the test listens at the door of the target's matching layer, and learns only whose turn it is.
 * Which put that must be, whether there is room for it and where it lands are the model's to say.
 * With -m thorough it tries more seeds. */
#include "match/matcher.h"
#include "support/match_model.h"
#include "support/trial.h"

enum {
    SENDERS = 3,
    PUTS_EACH = 30,
    PUTS = SENDERS * PUTS_EACH,
    STEPS = 250,
    EAGER_BYTES = 96,
    LONGEST = 160
};

struct seen {
    unsigned events[WEIR_EVENT_PT_DISABLED + 1];
};

/* Simulated ranks share this. */
static struct {
    GRand *random;
    struct model model;
    struct model_put puts[PUTS]; /* A put's header data is its index here. */
    uint64_t ids[MODEL_ENTRIES];
    struct seen of_entry[MODEL_ENTRIES], of_put[PUTS];
    unsigned accepted_from[SENDERS], landed;
    const struct weir_layer *layer;
    struct weir_layer listener;
} game;

/* Over all seeds, so that the test can show that its dice reach every rule. */
static struct {
    unsigned refusals, truncations, blocked, rearmed, unlinked, payloads;
} reached;

static unsigned below(unsigned limit)
{
    return g_rand_int_range(game.random, 0, (int)limit);
}

static unsigned sometimes(unsigned one_in, unsigned value)
{
    return below(one_in) == 0 ? value : 0;
}

/* Few enough to match often, and at both ends of the word. */
static uint64_t some_bits(void)
{
    uint64_t low = below(2);
    return low | (uint64_t)below(4) << 62;
}

static const char *overhear(struct weir_context *context, const struct weir_incoming *message)
{
    struct weir_envelope envelope;
    struct weir_inbox *inbox = &weir_match_peer_of(message->endpoint)->inbox;
    uint32_t expected = inbox->expected;
    g_assert_null(weir_envelope_open(&envelope, message));
    g_assert_null(game.layer->receive(context, message));
    if ((message->type != WEIR_MESSAGE_EAGER && message->type != WEIR_MESSAGE_RENDEZVOUS) ||
        envelope.number != expected)
        return NULL;
    int sender = message->endpoint->owner.peer - 1;
    g_assert_cmpuint(game.accepted_from[sender], <, PUTS_EACH);
    bool accepted =
        model_arrive(&game.model, &game.puts[sender * PUTS_EACH + game.accepted_from[sender]]);
    g_assert_cmpuint(inbox->expected - expected, ==, accepted);
    game.accepted_from[sender] += accepted;
    reached.refusals += !accepted;
    return NULL;
}

static void append(struct party *party, struct weir_match *entry)
{
    unsigned index = game.model.entry_count;
    entry->flags |= WEIR_MATCH_LIFE_EVENTS;
    entry->buffer = party_buffer(party, entry->length);
    entry->user = model_append(&game.model, entry);
    game.ids[index] = party_append(party, entry);
}

static void append_something(struct party *party)
{
    static const unsigned kinds[] = {0,
                                     0,
                                     0,
                                     0,
                                     0,
                                     WEIR_MATCH_PERSISTENT,
                                     WEIR_MATCH_MANAGE_LOCAL,
                                     WEIR_MATCH_SERVE_GETS,
                                     WEIR_MATCH_SERVE_GETS | WEIR_MATCH_SERVE_PUTS,
                                     WEIR_MATCH_OVERFLOW,
                                     WEIR_MATCH_OVERFLOW | WEIR_MATCH_REARM};
    struct weir_match *entry = MATCH(.flags = kinds[below(G_N_ELEMENTS(kinds))]);
    entry->flags |= sometimes(4, WEIR_MATCH_NO_TRUNCATE);
    entry->peer = below(2) ? WEIR_ANY_PEER : 1 + (int)below(SENDERS);
    entry->length = 8 * below(2 * LONGEST / 8);
    entry->min_free = 8 * below(LONGEST / 8);
    entry->match_bits = some_bits();
    entry->ignore_bits = entry->flags & WEIR_MATCH_OVERFLOW && below(2) ? UINT64_MAX : some_bits();
    entry->queue = below(MODEL_QUEUES);
    append(party, entry);
}

static bool was_told(unsigned put)
{
    return game.of_put[put]
        .events[game.puts[put].was_kept ? WEIR_EVENT_PUT_OVERFLOW : WEIR_EVENT_PUT];
}

/* Only its event shows that a rendezvous is over. */
static bool may_be_in_transfer(const struct model_entry *entry)
{
    for (unsigned i = 0; i < PUTS; i++)
        if (game.puts[i].landing.entry == entry && !game.puts[i].eager && !was_told(i))
            return true;
    return false;
}

static void unlink_something(struct party *party)
{
    unsigned index = below(game.model.entry_count);
    struct model_entry *entry = &game.model.entries[index];
    enum weir_status status = weir_match_unlink(party->context, game.ids[index]);
    if (status == WEIR_AGAIN && may_be_in_transfer(entry))
        return;
    ASSERT_STATUS(status, entry->holds       ? WEIR_AGAIN
                          : entry->linked_at ? WEIR_OK
                                             : WEIR_ERR_NO_MATCH);
    if (status == WEIR_OK)
        entry->linked_at = 0;
    reached.unlinked += status == WEIR_OK;
}

/* A persistent entry lets senders write over one another. */
static bool is_overlapped(const struct model_landing *ours)
{
    for (unsigned i = 0; i < PUTS; i++) {
        const struct model_landing *other = &game.puts[i].landing;
        if (other != ours && other->entry == ours->entry &&
            other->offset < ours->offset + ours->length &&
            ours->offset < other->offset + other->length)
            return true;
    }
    return false;
}

static void check_landing(const struct weir_event *event, const struct model_entry *entry)
{
    g_assert_cmpuint(event->header_data, <, PUTS);
    const struct model_put *put = &game.puts[event->header_data];
    bool in_block = put->was_kept && event->type == WEIR_EVENT_PUT;
    const struct model_landing *landing = in_block ? &put->block : &put->landing;
    g_assert_true(landing->entry == entry);
    g_assert_true(put->was_kept || event->type == WEIR_EVENT_PUT);
    g_assert_true(event->start == (uint8_t *)entry->given.buffer + landing->offset);
    g_assert_cmpuint(event->length, ==, landing->length);
    g_assert_cmpuint(event->requested, ==, put->given.length);
    g_assert_cmpuint(event->match_bits, ==, put->given.match_bits);
    g_assert_cmpint(event->peer, ==, put->source);
    g_assert_cmpuint(game.of_put[event->header_data].events[event->type]++, ==, 0);
    if (!in_block && !is_overlapped(landing)) {
        payload_check(event->start, event->length, event->header_data);
        reached.payloads++;
    }
    game.model.slots[event->queue] += event->type == WEIR_EVENT_PUT;
    game.landed += !in_block;
    reached.blocked += in_block;
    reached.truncations += event->length < event->requested;
}

static bool poll_event(struct party *party, unsigned queue)
{
    struct weir_event event = {sizeof event};
    if (weir_queue_poll(party->context, &queue, 1, &event) == WEIR_AGAIN)
        return false;
    ASSERT_OK(event.status);
    if (event.type == WEIR_EVENT_PT_DISABLED)
        return true;
    const struct model_entry *entry = event.user;
    g_assert_cmpuint(event.operation, ==, game.ids[entry - game.model.entries]);
    g_assert_cmpuint(queue, ==, entry->given.queue);
    game.of_entry[entry - game.model.entries].events[event.type]++;
    if (event.type == WEIR_EVENT_PUT || event.type == WEIR_EVENT_PUT_OVERFLOW)
        check_landing(&event, entry);
    return true;
}

static void check_totals(void)
{
    for (unsigned i = 0; i < game.model.entry_count; i++) {
        const struct model_entry *entry = &game.model.entries[i];
        g_assert_cmpuint(game.of_entry[i].events[WEIR_EVENT_LINK], ==, entry->links);
        g_assert_cmpuint(game.of_entry[i].events[WEIR_EVENT_AUTO_UNLINK], ==, entry->unlinks);
        g_assert_cmpuint(game.of_entry[i].events[WEIR_EVENT_AUTO_FREE], ==, entry->frees);
        reached.rearmed += entry->links > 1;
    }
    for (unsigned i = 0; i < PUTS; i++)
        g_assert_cmpuint(game.of_put[i].events[WEIR_EVENT_PUT], ==,
                         !game.puts[i].was_kept || game.puts[i].block.entry);
}

static void play_target(struct party *party)
{
    unsigned queue = 0;
    ASSERT_OK(weir_queue_open(party->context, game.model.slots[1], &queue));
    game.listener = *(game.layer = party->context->layer);
    game.listener.receive = overhear;
    party->context->layer = &game.listener;
    party_meet(party);
    for (unsigned step = 0; step < STEPS; step++) {
        unsigned dice = below(10);
        if (party->seed % 2 && below(50) == 0)
            ASSERT_OK(
                weir_endpoint_close(party->context, 1 + (int)below(SENDERS), party_done, party));
        if (dice < 3 || game.model.entry_count == 0)
            append_something(party);
        else if (dice < 4)
            unlink_something(party);
        else if (dice < 7)
            for (unsigned left = 1 + below(6); left > 0; left--)
                poll_event(party, below(MODEL_QUEUES));
        else
            weir_context_wait(party->context, 50 * WEIR_US);
    }
    /* With room for everything that is left, every refused sender must recover. */
    append(party, MATCH(.peer = WEIR_ANY_PEER, .flags = WEIR_MATCH_MANAGE_LOCAL,
                        .length = PUTS * LONGEST, .ignore_bits = UINT64_MAX));
    for (bool polled = true; polled || game.landed < PUTS;) {
        if (!polled)
            ASSERT_OK(weir_context_wait(party->context, WEIR_FOREVER));
        polled = poll_event(party, 0) || poll_event(party, 1);
    }
    check_totals();
}

static void play_sender(struct party *party)
{
    unsigned first = (party->rank - 1) * PUTS_EACH, events = PUTS_EACH;
    party_meet(party);
    for (unsigned i = first; i < first + PUTS_EACH; i++) {
        struct weir_match *given = MATCH(.header_data = i, .flags = sometimes(3, WEIR_MATCH_ACK));
        given->length = 8 * below(LONGEST / 8);
        given->buffer = party_payload(party, given->length, i);
        given->offset = sometimes(3, below(LONGEST));
        given->match_bits = some_bits();
        game.puts[i] = (struct model_put){party->rank, *given, given->length <= EAGER_BYTES};
        party_put(party, given);
        events += given->flags != 0;
        if (party->seed % 2 && below(10) == 0) /* Matching must not notice. */
            ASSERT_OK(weir_endpoint_close(party->context, 0, party_done, party));
        for (unsigned pause = below(3); pause > 0; pause--)
            weir_context_wait(party->context, 10 * WEIR_US);
    }
    while (events-- > 0) {
        struct weir_event event = party_next_event(party, WEIR_DEFAULT_QUEUE);
        const struct model_put *put = &game.puts[event.header_data];
        bool whole = event.type == WEIR_EVENT_SEND || (put->eager && put->was_kept);
        ASSERT_OK(event.status);
        g_assert_cmpuint(event.length, ==, whole ? put->given.length : put->landing.length);
        g_assert_cmpuint(game.of_put[event.header_data].events[event.type]++, ==, 0);
    }
}

static void play(struct party *party)
{
    if (party->rank == 0)
        play_target(party);
    else
        play_sender(party);
}

static void play_seed(unsigned seed)
{
    memset(&game, 0, sizeof game);
    game.random = g_rand_new_with_seed(seed);
    game.model.overflow_bytes = 32 * below(40);
    for (int queue = 0; queue < MODEL_QUEUES; queue++)
        game.model.slots[queue] = 1 + below(5);
    unsigned window = 1 + below(6), credits = 1 + below(4), ring_slots = below(3);
    g_autofree char *venue = g_strdup_printf(
        "nic=sim eager_limit=%d overflow_bytes=%zu event_slots=%zu match_window=%u credits=%u "
        "ring_slots=%u ring_threshold=3 srq=%s",
        EAGER_BYTES, game.model.overflow_bytes, game.model.slots[0], window, credits, ring_slots,
        seed % 3 ? "off" : "on");
    trial_run(&(struct trial){"property", play, 1 + SENDERS}, venue, seed);
    g_assert_cmpuint(game.landed, ==, PUTS);
    g_rand_free(game.random);
}

static void test_agrees_with_the_model(void)
{
    for (unsigned seed = 1; seed <= (g_test_thorough() ? 1000 : 60); seed++)
        play_seed(seed);
    g_test_message(
        "%u refusals, %u truncations, %u puts in blocks, %u blocks re-armed, %u unlinks, "
        "%u payloads",
        reached.refusals, reached.truncations, reached.blocked, reached.rearmed, reached.unlinked,
        reached.payloads);
    g_assert_true(reached.refusals && reached.truncations && reached.blocked && reached.rearmed &&
                  reached.unlinked && reached.payloads);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/match/agrees-with-the-model", test_agrees_with_the_model);
    return g_test_run();
}
