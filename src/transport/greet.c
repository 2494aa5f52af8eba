#include "transport/greet.h"

#include <string.h>

#include "transport/closing.h"
#include "transport/handshake.h"

enum {
    LONGEST_RESEND_FACTOR = 16
};

#define TERM(field)                                   \
    {                                                 \
#field, offsetof(struct weir_settings, field) \
    }
static const struct term {
    const char *name;
    size_t offset;
} terms[WEIR_TERMS] = {TERM(credits), TERM(credit_reserve), TERM(srq), TERM(eager_limit),
                       TERM(fragment_bytes)};

static uint32_t our_term(const struct weir_context *context, int term)
{
    return *(const uint64_t *)((const char *)&context->settings + terms[term].offset);
}

bool weir_greeting_disagrees(const struct weir_context *context,
                             const struct weir_greeting *greeting, struct weir_error *error)
{
    for (int term = 0; term < WEIR_TERMS; term++) {
        if (greeting->terms[term] != our_term(context, term)) {
            weir_error_set(error, WEIR_ERR_MISMATCH,
                           "both ends need the same %s, but it is %u here and %u there",
                           terms[term].name, our_term(context, term), greeting->terms[term]);
            return true;
        }
    }
    return false;
}

static struct weir_greeting compose(struct weir_endpoint *endpoint, enum weir_greeting_type type)
{
    struct weir_context *context = endpoint->context;
    const struct weir_nic_caps *caps = &context->world.nic->caps;
    struct weir_greeting greeting = {
        .type = type,
        .status = type == WEIR_GREETING_ABORT ? endpoint->failure : WEIR_OK,
        .lost = endpoint->lost,
        .heard = endpoint->closing.heard || endpoint->state.is == WEIR_CLOSED,
        .from = context->rank,
        .to = (uint32_t)endpoint->owner.peer,
        .epoch = endpoint->owner.epoch,
        .newest = endpoint->own_newest,
        .farewell = type == WEIR_GREETING_DRAINED ? context->layer->farewell(endpoint) : 0,
        .incarnation = context->world.oob->incarnation,
        .read_depth = context->read_depth,
        .ports = caps->ports,
        .port = endpoint->port,
    };
    for (int term = 0; term < WEIR_TERMS; term++)
        greeting.terms[term] = our_term(context, term);
    memcpy(greeting.subnets, caps->subnets, caps->ports * sizeof(uint64_t));
    for (int lane = 0; lane < WEIR_LANES; lane++)
        if (type == WEIR_GREETING_REQUEST || type == WEIR_GREETING_REPLY)
            greeting.qps[lane] = endpoint->channels[lane].address;
    return greeting;
}

static void transmit(struct weir_context *context, const struct weir_greeting *greeting)
{
    uint8_t bytes[WEIR_GREETING_BYTES];
    weir_greeting_encode(greeting, bytes);
    struct weir_record record = weir_record_of(WEIR_KIND_OOB_SEND, (int32_t)greeting->to);
    record.oob.type = greeting->type;
    record.oob.epoch = greeting->epoch;
    record.oob.status =
        context->world.oob->ops->send(context->world.oob, record.peer, bytes, sizeof bytes);
    weir_record_write(context->recorder, &record, bytes, sizeof bytes, NULL);
}

void weir_greet(struct weir_endpoint *endpoint, enum weir_greeting_type type)
{
    struct weir_greeting greeting = compose(endpoint, type);
    transmit(endpoint->context, &greeting);
}

void weir_greet_redirect(struct weir_endpoint *endpoint, uint32_t epoch, uint8_t port)
{
    struct weir_greeting greeting = compose(endpoint, WEIR_GREETING_REDIRECT);
    greeting.epoch = epoch;
    greeting.port = port;
    transmit(endpoint->context, &greeting);
}

void weir_greet_abort(struct weir_endpoint *endpoint, uint32_t epoch, enum weir_status why)
{
    struct weir_greeting greeting = compose(endpoint, WEIR_GREETING_ABORT);
    greeting.epoch = epoch;
    greeting.status = why;
    transmit(endpoint->context, &greeting);
}

void weir_greet_until_answered(struct weir_endpoint *endpoint, enum weir_greeting_type type)
{
    struct weir_context *context = endpoint->context;
    uint64_t interval = context->settings.resend_interval;
    uint64_t delay = weir_back_off(interval, endpoint->resends++, LONGEST_RESEND_FACTOR * interval);
    weir_greet(endpoint, type);
    weir_timer_set(context, &endpoint->timer, WEIR_MIN(context->now + delay, endpoint->deadline));
}

static void abort_again(struct weir_context *context, struct weir_timer *timer)
{
    struct weir_endpoint *endpoint = WEIR_OWNER(timer, struct weir_endpoint, timer);
    if (context->now < endpoint->deadline && !endpoint->left)
        weir_greet_until_answered(endpoint, WEIR_GREETING_ABORT);
}

void weir_greet_abort_until_heard(struct weir_endpoint *endpoint)
{
    endpoint->timer.fire = abort_again;
    endpoint->resends = 0;
    endpoint->deadline = endpoint->context->now + endpoint->context->settings.close_timeout;
    weir_greet_until_answered(endpoint, WEIR_GREETING_ABORT);
}

static void acknowledge_abort(struct weir_endpoint *endpoint, uint32_t epoch)
{
    struct weir_greeting greeting = compose(endpoint, WEIR_GREETING_CLOSED);
    greeting.epoch = epoch;
    transmit(endpoint->context, &greeting);
}

/* Gives false for a message from an earlier life of the peer. A later life starts from nothing. */
static bool check_incarnation(struct weir_endpoint *endpoint, uint64_t incarnation)
{
    if (incarnation < endpoint->peer_incarnation)
        return false;
    if (incarnation > endpoint->peer_incarnation)
        endpoint->left = false; /* Even if the life that left never said a word. */
    if (endpoint->peer_incarnation && incarnation > endpoint->peer_incarnation) {
        endpoint->peer_newest = 0;
        /* An attempt that is still unanswered has had nothing to do with the old one. */
        if (endpoint->state.is != WEIR_CONNECTING)
            weir_endpoint_fail(endpoint, WEIR_ERR_PEER_GONE, "the peer has restarted");
        if (!endpoint->lost)
            weir_endpoint_forget(endpoint, WEIR_ERR_PEER_GONE, "the peer has restarted");
    }
    endpoint->peer_incarnation = incarnation;
    return true;
}

static void act_on(struct weir_endpoint *endpoint, const struct weir_greeting *greeting)
{
    if (!check_incarnation(endpoint, greeting->incarnation))
        return;
    if (greeting->type == WEIR_GREETING_REQUEST) {
        weir_handshake_request(endpoint, greeting);
        return;
    }
    if (greeting->type == WEIR_GREETING_ABORT) {
        acknowledge_abort(endpoint, greeting->epoch);
        weir_handshake_abort(endpoint, greeting);
        return;
    }
    if (greeting->epoch != endpoint->owner.epoch)
        return;
    if (greeting->type == WEIR_GREETING_CLOSED && endpoint->state.is == WEIR_FAILED)
        weir_timer_stop(endpoint->context, &endpoint->timer);
    else if (greeting->type == WEIR_GREETING_DRAINED || greeting->type == WEIR_GREETING_CLOSED)
        weir_closing_greeting(endpoint, greeting);
    else
        weir_handshake_greeting(endpoint, greeting);
}

void weir_greeting_receive(struct weir_context *context, const struct weir_oob_input *input)
{
    struct weir_greeting greeting = {0};
    enum weir_status status = WEIR_OK;
    if (input->news == WEIR_OOB_MESSAGE)
        status = weir_greeting_decode(&greeting, input->bytes, input->length);
    struct weir_record record = weir_record_of(WEIR_KIND_OOB_RECEIVE, input->peer);
    record.oob.news = input->news;
    record.oob.type = status == WEIR_OK ? greeting.type : WEIR_GREETING_NONE;
    record.oob.epoch = greeting.epoch;
    weir_record_write(context->recorder, &record, input->bytes, input->length, NULL);

    struct weir_endpoint *endpoint = NULL;
    if (input->news == WEIR_OOB_REFUSED)
        weir_note(context->recorder, "refused on the out-of-band port: %.*s", (int)input->length,
                  input->bytes);
    else if (weir_endpoint_get(context, input->peer, &endpoint) != WEIR_OK)
        weir_warn(context->recorder, "ignored an out-of-band message: %s", context->error.message);
    else if (input->news != WEIR_OOB_MESSAGE)
        weir_closing_peer_gone(endpoint, input->news);
    else if (status == WEIR_ERR_MISMATCH && !weir_endpoint_is_open(endpoint))
        weir_endpoint_fail(endpoint, status, "the peer speaks wire version %u, and we speak %u",
                           input->bytes[0], WEIR_WIRE_VERSION);
    else if (status != WEIR_OK || greeting.from != (uint32_t)input->peer ||
             greeting.to != context->rank)
        weir_warn(context->recorder, "ignored a malformed out-of-band message from rank %d",
                  input->peer);
    else
        act_on(endpoint, &greeting);
}
