/* The handshake: two ranks swap QP addresses over a channel that may lose, repeat and delay.
 *
 *     connecting     -- request: my QPs -->
 *                    <-- reply: mine -----     connect-ack
 *     waiting-ack    -- confirm ---------->
 *                    <-- ack -------------     connected
 *     connected
 *
 * The invariant: nobody sends on a lane until both QPs are ready and have their receives posted.
 *
 * Only the side that asked resends; the other answers a repeat as it did the first. Each attempt
 * has an epoch, odd if the lower rank started it and even otherwise. Every greeting also carries
 * its sender's newest attempt, so a request that was abandoned in a crossing is known for what it
 * is however late it comes, and cannot be taken for a restart. */
#include "transport/handshake.h"

#include "base/units.h"
#include "transport/closing.h"
#include "transport/credit.h"
#include "transport/device.h"
#include "transport/greet.h"

enum {
    MOST_CONNECT_TRIES = 8
};

static bool we_are_lower(const struct weir_endpoint *endpoint)
{
    return endpoint->context->rank < (uint32_t)endpoint->owner.peer;
}

static bool qps_ready(const struct weir_endpoint *endpoint)
{
    return endpoint->channels[WEIR_LANE_HIGH].ready && endpoint->channels[WEIR_LANE_LOW].ready;
}

/* Says, or says again, whatever it is our turn to say. */
static void press_on(struct weir_endpoint *endpoint)
{
    if (endpoint->state.is == WEIR_CONNECTING)
        weir_greet_until_answered(endpoint, WEIR_GREETING_REQUEST);
    else if (endpoint->state.is == WEIR_WAITING_ACK && qps_ready(endpoint))
        weir_greet_until_answered(endpoint, WEIR_GREETING_CONFIRM);
    else
        weir_timer_set(endpoint->context, &endpoint->timer, endpoint->deadline);
}

static void on_timer(struct weir_context *context, struct weir_timer *timer)
{
    struct weir_endpoint *endpoint = WEIR_OWNER(timer, struct weir_endpoint, timer);
    if (context->now < endpoint->deadline)
        press_on(endpoint);
    else
        weir_endpoint_fail(endpoint, WEIR_ERR_TIMEOUT,
                           "the handshake was still in %s after connect_timeout (%s)",
                           weir_words_name(weir_endpoint_machine.states, endpoint->state.is),
                           weir_time_text(context->settings.connect_timeout).text);
}

/* Enters a new attempt, with new QPs. Gives false if that failed the endpoint. */
static bool begin_attempt(struct weir_endpoint *endpoint, uint32_t epoch,
                          enum weir_endpoint_trigger on)
{
    struct weir_context *context = endpoint->context;
    weir_endpoint_disconnect(endpoint, WEIR_ERR_CANCELLED);
    endpoint->owner.epoch = epoch;
    weir_endpoint_step(endpoint, on);
    endpoint->timer.fire = on_timer;
    endpoint->deadline = context->now + context->settings.connect_timeout;
    endpoint->resends = 0;

    enum weir_status status = context->broken  ? context->broken
                              : endpoint->left ? WEIR_ERR_PEER_GONE
                                               : WEIR_OK;
    if (status != WEIR_OK)
        weir_error_set(&context->error, status, "cannot connect: %s", weir_status_message(status));
    for (int lane = 0; lane < WEIR_LANES && status == WEIR_OK; lane++)
        status = weir_channel_open(&endpoint->channels[lane]);
    if (status != WEIR_OK)
        weir_endpoint_fail_with_error(endpoint);
    return status == WEIR_OK;
}

void weir_handshake_start(struct weir_endpoint *endpoint, enum weir_endpoint_trigger on)
{
    uint32_t epoch = WEIR_MAX(endpoint->own_newest, endpoint->peer_newest) + 1;
    endpoint->own_newest = epoch + (epoch % 2 != we_are_lower(endpoint));
    if (begin_attempt(endpoint, endpoint->own_newest, on))
        press_on(endpoint);
}

/* A step that timed out is tried again. No failure may pass: that QP would never receive. */
static enum weir_status connect_qp(struct weir_channel *channel,
                                   const struct weir_qp_address *remote)
{
    struct weir_context *context = channel->context;
    enum weir_status status = WEIR_ERR_TIMEOUT;
    for (int tries = 0; status == WEIR_ERR_TIMEOUT && tries < MOST_CONNECT_TRIES; tries++) {
        status = weir_device_connect(context, channel->owner.peer, channel->qp, remote);
        if (channel->lane == WEIR_LANE_HIGH &&
            weir_flawed(&context->settings, WEIR_FLAW_SETUP_ERROR_IGNORED))
            status = WEIR_OK;
    }
    return status;
}

/* Takes in a request or reply. Gives false if that failed the endpoint. */
static bool connect_to(struct weir_endpoint *endpoint, const struct weir_greeting *greeting)
{
    struct weir_context *context = endpoint->context;
    if (!weir_flawed(&context->settings, WEIR_FLAW_CROSSING_CONNECTS))
        endpoint->peer_newest = WEIR_MAX(endpoint->peer_newest, greeting->newest);
    endpoint->read_depth = WEIR_MIN(context->read_depth, greeting->read_depth);
    for (int lane = 0; lane < WEIR_LANES; lane++) {
        if (connect_qp(&endpoint->channels[lane], &greeting->qps[lane]) != WEIR_OK) {
            weir_endpoint_fail_with_error(endpoint);
            return false;
        }
    }
    /* If only one side knew of a failure, the other could wait for ever for a message that it lost.
     */
    if (greeting->lost && !endpoint->lost)
        weir_endpoint_forget(endpoint, WEIR_ERR_PEER_GONE,
                             "the peer has given up on its earlier messages to us");
    return true;
}

static int port_on(const struct weir_context *context, uint64_t subnet)
{
    const struct weir_nic_caps *caps = &context->world.nic->caps;
    for (int port = 0; port < caps->ports; port++)
        if (caps->subnets[port] == subnet)
            return port;
    return -1;
}

/* Gives our port for this request: one on the same subnet, else any. Gives -1 after asking the peer
 * to use another of its own, if only that one shares a subnet with us. */
static int choose_port(struct weir_endpoint *endpoint, const struct weir_greeting *request)
{
    int port = port_on(endpoint->context, request->subnets[request->port]);
    for (int theirs = 0; port < 0 && theirs < request->ports; theirs++) {
        int ours = port_on(endpoint->context, request->subnets[theirs]);
        if (ours >= 0) {
            weir_greet_redirect(endpoint, request->epoch, (uint8_t)ours);
            return -1;
        }
    }
    return WEIR_MAX(port, 0);
}

static void answer_repeat(struct weir_endpoint *endpoint, enum weir_greeting_type answer)
{
    if (endpoint->state.is == WEIR_FAILED)
        weir_greet(endpoint, WEIR_GREETING_ABORT);
    else if (answer == WEIR_GREETING_REPLY ? endpoint->state.is == WEIR_CONNECT_ACK
                                           : weir_endpoint_is_open(endpoint))
        weir_greet(endpoint, answer);
}

void weir_handshake_request(struct weir_endpoint *endpoint, const struct weir_greeting *request)
{
    if (request->epoch <= endpoint->peer_newest) {
        if (request->epoch == endpoint->owner.epoch)
            answer_repeat(endpoint, WEIR_GREETING_REPLY);
        return;
    }
    struct weir_error mismatch;
    if (weir_greeting_disagrees(endpoint->context, request, &mismatch)) {
        weir_endpoint_fail(endpoint, mismatch.status, "%s", mismatch.message);
        weir_greet_abort(endpoint, request->epoch, mismatch.status);
        return;
    }
    if (endpoint->state.is == WEIR_CONNECTING && we_are_lower(endpoint))
        return; /* A crossing. The peer will give way when our own request reaches it. */
    int port = choose_port(endpoint, request);
    if (port < 0)
        return;

    if (endpoint->state.is != WEIR_CONNECTING && !weir_endpoint_is_down(endpoint))
        weir_endpoint_fail(endpoint, WEIR_ERR_PEER_GONE,
                           "the peer has dropped the connection and started another");
    if (endpoint->state.is == WEIR_CONNECTING && we_are_lower(endpoint))
        return; /* That finished a close, and what was queued behind it has started a crossing. */
    endpoint->port = (uint8_t)port;
    endpoint->peer_newest = request->epoch;
    if (begin_attempt(endpoint, request->epoch, WEIR_ON_REQUEST) && connect_to(endpoint, request)) {
        weir_greet(endpoint, WEIR_GREETING_REPLY);
        press_on(endpoint);
    }
}

static void become_connected(struct weir_endpoint *endpoint, enum weir_endpoint_trigger on)
{
    weir_endpoint_step(endpoint, on);
    weir_timer_stop(endpoint->context, &endpoint->timer);
    endpoint->lost = false;
    for (int lane = 0; lane < WEIR_LANES; lane++) {
        weir_credit_open(&endpoint->channels[lane]);
        weir_channel_stir(&endpoint->channels[lane]);
    }
    if (on == WEIR_ON_CONFIRM)
        weir_greet(endpoint, WEIR_GREETING_ACK);
    if (endpoint->close_wanted)
        weir_closing_begin(endpoint);
}

void weir_handshake_abort(struct weir_endpoint *endpoint, const struct weir_greeting *abort)
{
    /* An attempt that failed before we heard of it has still lost the peer's messages to us. */
    bool unheard_of = abort->epoch == abort->newest && abort->epoch > endpoint->peer_newest;
    if (!unheard_of && abort->epoch != endpoint->owner.epoch)
        return;
    endpoint->peer_newest = WEIR_MAX(endpoint->peer_newest, abort->newest);
    struct weir_error mismatch;
    if (weir_greeting_disagrees(endpoint->context, abort, &mismatch)) {
        weir_endpoint_fail(endpoint, mismatch.status, "%s", mismatch.message);
        return;
    }
    /* Our half of a close may have gone well, but the peer will send nothing more, and a receive
     * must not wait for it. If the close starts another attempt, that one will be told. */
    if (!weir_closing_finish_if_safe(endpoint) || endpoint->state.is == WEIR_CLOSED)
        weir_endpoint_fail(endpoint, WEIR_ERR_PEER_GONE, "the peer gave up the connection: %s",
                           weir_status_message(abort->status));
}

void weir_handshake_greeting(struct weir_endpoint *endpoint, const struct weir_greeting *greeting)
{
    enum weir_endpoint_state state = endpoint->state.is;
    if (greeting->type == WEIR_GREETING_REPLY && state == WEIR_CONNECTING) {
        weir_endpoint_step(endpoint, WEIR_ON_REPLY);
        endpoint->resends = 0;
        if (connect_to(endpoint, greeting))
            press_on(endpoint);
    } else if (greeting->type == WEIR_GREETING_REDIRECT && state == WEIR_CONNECTING) {
        int port = port_on(endpoint->context, greeting->subnets[greeting->port]);
        if (port < 0 || port == endpoint->port)
            return;
        endpoint->port = (uint8_t)port;
        weir_handshake_start(endpoint, WEIR_ON_REDIRECT);
    } else if (greeting->type == WEIR_GREETING_CONFIRM && state == WEIR_CONNECT_ACK) {
        endpoint->confirmed = true;
        if (qps_ready(endpoint))
            become_connected(endpoint, WEIR_ON_CONFIRM);
    } else if (greeting->type == WEIR_GREETING_CONFIRM) {
        answer_repeat(endpoint, WEIR_GREETING_ACK);
    } else if (greeting->type == WEIR_GREETING_ACK && state == WEIR_WAITING_ACK &&
               qps_ready(endpoint)) {
        become_connected(endpoint, WEIR_ON_ACK);
    }
}

void weir_handshake_qp_ready(struct weir_channel *channel)
{
    struct weir_endpoint *endpoint = channel->endpoint;
    channel->ready = true;
    if (!qps_ready(endpoint))
        return;
    if (endpoint->state.is == WEIR_WAITING_ACK)
        press_on(endpoint);
    else if (endpoint->state.is == WEIR_CONNECT_ACK && endpoint->confirmed)
        become_connected(endpoint, WEIR_ON_CONFIRM);
}

bool weir_handshake_data_came(struct weir_endpoint *endpoint)
{
    if (endpoint->state.is == WEIR_WAITING_ACK && qps_ready(endpoint))
        become_connected(endpoint, WEIR_ON_DATA);
    return weir_endpoint_is_open(endpoint);
}

enum weir_status weir_endpoint_connect(struct weir_context *context, int peer)
{
    weir_call_begin(context);
    struct weir_endpoint *endpoint = NULL;
    enum weir_status status = weir_endpoint_get(context, peer, &endpoint);
    if (status != WEIR_OK)
        return weir_call_end(context, status);
    weir_call_record(context, peer, &(struct weir_call_record){WEIR_CALL_CONNECT, WEIR_NO_LANE},
                     NULL);
    if (weir_endpoint_is_down(endpoint)) {
        endpoint->left = false; /* The program may know that the peer has been started again. */
        weir_handshake_start(endpoint, endpoint->state.is == WEIR_FAILED ? WEIR_ON_RECONNECT
                                                                         : WEIR_ON_FIRST_USE);
    }
    return weir_call_end(context, endpoint->state.is == WEIR_FAILED ? endpoint->failure : WEIR_OK);
}
