/* The state is gathered once, as JSON, and the text is printed from that, so the two agree. */
#include "replay/inspect.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

#include "console/json.h"
#include "match/matcher.h"

enum {
    MOST_PRINTED = 8 /* Of one queue or list. */
};

static void put_word(json_object *object, const char *key, const struct weir_words *words,
                     unsigned value)
{
    weir_json_add_text(object, key, weir_words_name(words, value));
}

static void put_bits(json_object *object, const char *key, uint64_t bits)
{
    g_autofree char *text = g_strdup_printf("%#" PRIx64, bits);
    weir_json_add_text(object, key, text);
}

static void put_account(json_object *ledgers, const struct weir_account *account)
{
    if (!account->owner || (!account->issued && !account->value))
        return;
    json_object *item = weir_json_add(ledgers, weir_words_name(&weir_ledger_words, account->ledger),
                                      json_object_new_object());
    weir_json_add_number(item, "value", account->value);
    weir_json_add_number(item, "issued", account->issued);
}

static void put_parking(json_object *object, const struct weir_parking *parking)
{
    if (parking->parked && parking->reason.lacks == WEIR_LACKS_BALANCE)
        put_word(object, "parked_for", &weir_ledger_words, parking->reason.ledger);
    else if (parking->parked)
        put_word(object, "parked_for", &weir_lack_words, parking->reason.lacks);
}

static void describe_channel(json_object *lane, const struct weir_channel *channel)
{
    weir_json_add_number(lane, "posts", (int64_t)channel->posts);
    weir_json_add_number(lane, "retired", (int64_t)channel->retired);
    weir_json_add_number(lane, "last_signalled", (int64_t)channel->last_signalled);
    weir_json_add_number(lane, "next_number", channel->next_number);
    weir_json_add_number(lane, "expected_number", channel->expected_number);
    put_parking(lane, &channel->parking);
    json_object *ledgers = weir_json_add(lane, "ledgers", json_object_new_object());
    for (int currency = 0; currency < WEIR_CURRENCIES; currency++) {
        put_account(ledgers, &channel->balance[currency]);
        put_account(ledgers, &channel->held[currency]);
        put_account(ledgers, &channel->owed[currency]);
    }
    put_account(ledgers, &channel->send_slots);
    put_account(ledgers, &channel->receives);
    put_account(ledgers, &channel->share);
    put_account(ledgers, &channel->read_depth);
    json_object *queue = weir_json_add(lane, "queue", json_object_new_array());
    WEIR_LIST_EACH (send, &channel->queue, struct weir_send, task.link) {
        json_object *item = weir_json_append_object(queue);
        weir_json_add_number(item, "id", (int64_t)send->id);
        put_word(item, "path", &weir_path_words, send->path);
        put_word(item, "type", &weir_message_words, send->type);
        weir_json_add_number(item, "length", (int64_t)send->length);
    }
}

static void describe_boxes(json_object *object, const struct weir_match_peer *peer)
{
    json_object *outbox = weir_json_add(object, "outbox", json_object_new_object());
    put_word(outbox, "state", weir_outbox_machine.states, peer->outbox.state.is);
    weir_json_add_number(outbox, "backlog", (int64_t)peer->outbox.backlog.count);
    weir_json_add_number(outbox, "unaccepted", (int64_t)peer->outbox.unaccepted.count);
    weir_json_add_number(outbox, "window", peer->outbox.window.value);
    put_parking(outbox, &peer->outbox.parking);
    json_object *inbox = weir_json_add(object, "inbox", json_object_new_object());
    put_word(inbox, "state", weir_inbox_machine.states, peer->inbox.state.is);
    weir_json_add_number(inbox, "expected", peer->inbox.expected);
    put_parking(inbox, &peer->inbox.parking);
}

static void describe_endpoint(json_object *object, const struct weir_endpoint *endpoint)
{
    weir_json_add_number(object, "peer", endpoint->owner.peer);
    put_word(object, "state", weir_endpoint_machine.states, endpoint->state.is);
    weir_json_add_number(object, "epoch", endpoint->owner.epoch);
    json_object *lanes = weir_json_add(object, "lanes", json_object_new_array());
    for (unsigned lane = 0; lane < WEIR_LANES; lane++) {
        json_object *item = weir_json_append_object(lanes);
        put_word(item, "lane", &weir_lane_words, lane);
        describe_channel(item, &endpoint->channels[lane]);
    }
    json_object *ring = weir_json_add(object, "ring", json_object_new_object());
    put_word(ring, "state", weir_ring_machine.states, endpoint->ring.state.is);
    weir_json_add_number(ring, "read_position", (int64_t)endpoint->ring.read_position);
    weir_json_add_number(ring, "write_position", (int64_t)endpoint->ring.write_position);
    weir_json_add_number(ring, "remote_slots", endpoint->ring.remote_slots);
    if (endpoint->upper)
        describe_boxes(object, endpoint->upper);
}

static void describe_entries(json_object *array, const struct weir_list *list)
{
    WEIR_LIST_EACH (entry, list, struct weir_entry, link) {
        json_object *item = weir_json_append_object(array);
        weir_json_add_number(item, "id", (int64_t)entry->reporting.id);
        weir_json_add_number(item, "peer", entry->peer);
        weir_json_add_number(item, "length", (int64_t)entry->length);
        put_bits(item, "match_bits", entry->match_bits);
        put_bits(item, "ignore_bits", entry->ignore_bits);
    }
}

static void describe_matcher(json_object *state, const struct weir_matcher *matcher)
{
    describe_entries(weir_json_add(state, "priority_list", json_object_new_array()),
                     &matcher->priority);
    describe_entries(weir_json_add(state, "overflow_list", json_object_new_array()),
                     &matcher->overflow);
    json_object *array = weir_json_add(state, "unexpected", json_object_new_array());
    WEIR_LIST_EACH (message, &matcher->unexpected, struct weir_unexpected, link) {
        json_object *item = weir_json_append_object(array);
        weir_json_add_number(item, "peer", message->peer->endpoint->owner.peer);
        put_word(item, "type", &weir_message_words, message->envelope.type);
        weir_json_add_number(item, "length", (int64_t)message->envelope.length);
        put_bits(item, "match_bits", message->envelope.match_bits);
    }
}

static void describe_shared(json_object *state, const struct weir_context *context)
{
    json_object *ledgers = weir_json_add(state, "ledgers", json_object_new_object());
    put_account(ledgers, &context->tickets);
    put_account(ledgers, &context->matcher->overflow_bytes);
    json_object *lanes = weir_json_add(state, "shared_queues", json_object_new_array());
    for (unsigned lane = 0; context->settings.srq && lane < WEIR_LANES; lane++) {
        json_object *item = weir_json_append_object(lanes);
        put_word(item, "lane", &weir_lane_words, lane);
        put_account(item, &context->commons[lane].posted);
        put_account(item, &context->commons[lane].budget.account);
    }
    json_object *timers = weir_json_add(state, "timers", json_object_new_array());
    WEIR_LIST_EACH (timer, &context->timers, struct weir_timer, link) {
        json_object *item = weir_json_append_object(timers);
        put_word(item, "timer", &weir_timer_words, timer->kind);
        weir_json_add_number(item, "peer", timer->peer);
        weir_json_add_number(item, "due_in_ns", (int64_t)(timer->deadline - context->now));
    }
}

json_object *weir_inspect(const struct weir_context *context)
{
    json_object *state = json_object_new_object();
    describe_shared(state, context);
    json_object *endpoints = weir_json_add(state, "endpoints", json_object_new_array());
    for (uint32_t index = 0; index < context->endpoints.used; index++)
        describe_endpoint(weir_json_append_object(endpoints), weir_endpoint_at(context, index));
    describe_matcher(state, context->matcher);
    return state;
}

static bool is_nested(json_object *value)
{
    return json_object_is_type(value, json_type_object) ||
           json_object_is_type(value, json_type_array);
}

/* What is still to be printed, and how far in. */
struct line {
    const char *name;
    json_object *value;
    int depth;
};

/* Plain values go on the object's own line. Its other members are given back in order. */
static void print_object(struct line line, GArray *next, FILE *out)
{
    fprintf(out, "%*s%s", 2 * line.depth, "", line.name);
    json_object_object_foreach(line.value, key, value)
    {
        if (is_nested(value))
            g_array_append_vals(next, &(struct line){key, value, line.depth + 1}, 1);
        else
            fprintf(out, " %s=%s", key, json_object_get_string(value));
    }
    fputc('\n', out);
}

static void print_array(struct line line, GArray *next, FILE *out)
{
    size_t count = json_object_array_length(line.value);
    size_t shown = strcmp(line.name, "endpoints") == 0 ? count : MIN(count, MOST_PRINTED);
    if (count > shown)
        fprintf(out, "%*s%s (the first %zu of %zu)\n", 2 * line.depth, "", line.name, shown, count);
    else if (count)
        fprintf(out, "%*s%s\n", 2 * line.depth, "", line.name);
    for (size_t i = 0; i < shown; i++)
        g_array_append_vals(
            next, &(struct line){"-", json_object_array_get_idx(line.value, i), line.depth + 1}, 1);
}

void weir_inspect_print(json_object *state, FILE *out)
{
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(struct line));
    g_array_append_vals(stack, &(struct line){"context", state}, 1);
    while (stack->len) {
        g_autoptr(GArray) next = g_array_new(FALSE, FALSE, sizeof(struct line));
        struct line line = g_array_index(stack, struct line, stack->len - 1);
        g_array_set_size(stack, stack->len - 1);
        if (json_object_is_type(line.value, json_type_array))
            print_array(line, next, out);
        else if (json_object_object_length(line.value))
            print_object(line, next, out);
        for (guint i = next->len; i-- > 0;)
            g_array_append_val(stack, g_array_index(next, struct line, i));
    }
}
