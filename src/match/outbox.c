/* The sender's half of flow.h. Puts and gets wait in the backlog for a place in the window, are
 * then numbered and handed to the lane, and are kept as unaccepted until the peer's count passes
 * them. */
#include "match/flow.h"
#include "match/request.h"
#include "match/transfer.h"

/* clang-format off */
#define STATES(X) \
    X(FLOWING, "flowing", "puts and gets go to the lane while the window has room") \
    X(PAUSED, "paused", "the peer is dropping them, so no more are sent") \
    X(REWINDING, "rewinding", "the peer has room again, but some to be resent are still in the lane's queue")

#define TRIGGERS(X) \
    X(ON_REFUSE, "refuse", "the peer had no room for one") \
    X(ON_RESUME, "resume", "now it has") \
    X(ON_LANE_CLEAR, "lane-clear", "the last of them has been posted") \
    X(ON_FAILURE, "failure", "the connection has failed")

enum { STATES(WEIR_AS_ENUM) };
enum { TRIGGERS(WEIR_AS_ENUM) };
/* clang-format on */

WEIR_DEFINE_WORDS(weir_outbox_state_words, "state", STATES);
WEIR_DEFINE_WORDS(weir_outbox_trigger_words, "trigger", TRIGGERS);

static const struct weir_edge edges[] = {
    {FLOWING, ON_REFUSE, PAUSED, "keep all that is unaccepted"},
    {PAUSED, ON_RESUME, REWINDING, "let the lane empty"},
    {REWINDING, ON_LANE_CLEAR, FLOWING, "resend from the refused one"},
    {PAUSED, ON_FAILURE, FLOWING, "they all fail"},
};

const struct weir_machine weir_outbox_machine = {
    WEIR_MACHINE_OUTBOX,
    "outbox",
    "The sender's side of matched messages to one peer. It keeps each put and get until the peer "
    "has "
    "accepted it, so that a refusal loses nothing.",
    &weir_outbox_state_words,
    &weir_outbox_trigger_words,
    edges,
    WEIR_LEN(edges),
};

static void step(struct weir_match_peer *peer, unsigned on)
{
    weir_state_step(&peer->outbox.state, &weir_outbox_machine, &peer->endpoint->owner, on);
}

static struct weir_exchange *exchange_at(struct weir_link *link)
{
    return WEIR_ITEM(link, struct weir_exchange, outbox_link);
}

bool weir_outbox_is_held_up(const struct weir_match_peer *peer)
{
    return peer->outbox.backlog.count || peer->outbox.state.is != FLOWING;
}

static void park(struct weir_match_peer *peer)
{
    struct weir_outbox *outbox = &peer->outbox;
    bool flowing = outbox->state.is == FLOWING;
    struct weir_exchange *first =
        exchange_at(flowing ? outbox->backlog.first : outbox->unaccepted.first);
    if (!first) {
        weir_wake(peer->context->recorder, &outbox->parking);
        return;
    }
    struct weir_park_record reason = {
        WEIR_WAITER_OUTBOX,
        flowing ? WEIR_LACKS_BALANCE : WEIR_LACKS_RESUME,
        flowing ? WEIR_LEDGER_MATCH_WINDOW : WEIR_NO_LEDGER,
        WEIR_LANE_HIGH,
        outbox->backlog.count + (flowing ? 0 : outbox->unaccepted.count),
        first->reporting.id,
        first->envelope.length,
        first->envelope.match_bits,
    };
    weir_park(peer->context->recorder, &outbox->parking, peer->endpoint->owner.peer, &reason);
}

/* The peer's count comes home in its own messages, if it has any. Asking every half window makes
 * sure that a full window always has a request in it. */
static bool time_to_ask(struct weir_match_peer *peer)
{
    struct weir_outbox *outbox = &peer->outbox;
    uint32_t unasked =
        WEIR_MIN(outbox->next_number - outbox->asked, outbox->next_number - outbox->accepted);
    if (unasked < (peer->context->settings.match_window + 1) / 2)
        return false;
    outbox->asked = outbox->next_number;
    return true;
}

static void pump(struct weir_match_peer *peer)
{
    struct weir_outbox *outbox = &peer->outbox;
    while (outbox->state.is == FLOWING && outbox->window.value > 0 && outbox->backlog.count) {
        struct weir_exchange *exchange = exchange_at(weir_list_pop(&outbox->backlog));
        weir_list_append(&outbox->unaccepted, &exchange->outbox_link);
        weir_account_move(&outbox->window, -1, WEIR_WHY_SEND);
        outbox->in_lane++;
        exchange->envelope.number = outbox->next_number++;
        exchange->envelope.flags &= ~WEIR_ENVELOPE_WANTS_ACCEPT;
        exchange->envelope.flags |= time_to_ask(peer) ? WEIR_ENVELOPE_WANTS_ACCEPT : 0;
        weir_request_send(exchange);
    }
    park(peer);
}

void weir_outbox_add(struct weir_exchange *exchange)
{
    exchange->in_outbox = true;
    weir_list_append(&exchange->peer->outbox.backlog, &exchange->outbox_link);
    pump(exchange->peer);
}

const char *weir_outbox_accepted(struct weir_match_peer *peer, uint32_t accepted)
{
    struct weir_outbox *outbox = &peer->outbox;
    int32_t news = (int32_t)(accepted - outbox->accepted);
    if (news <= 0)
        return NULL; /* The two lanes' counts can overtake each other. */
    if ((size_t)news > outbox->unaccepted.count - outbox->in_lane || outbox->state.is != FLOWING)
        return "accepts what was not sent";
    outbox->accepted = accepted;
    for (int32_t i = 0; i < news; i++) {
        struct weir_exchange *exchange = exchange_at(weir_list_pop(&outbox->unaccepted));
        exchange->in_outbox = false;
        weir_exchange_release_if_idle(exchange);
    }
    weir_account_move(&outbox->window, news, WEIR_WHY_RETURN);
    pump(peer);
    return NULL;
}

static void rewind_if_clear(struct weir_match_peer *peer)
{
    struct weir_outbox *outbox = &peer->outbox;
    if (outbox->state.is != REWINDING || outbox->in_lane)
        return;
    step(peer, ON_LANE_CLEAR);
    weir_account_move(&outbox->window, (int64_t)outbox->unaccepted.count, WEIR_WHY_REFUND);
    for (struct weir_link *place = NULL, *link; (link = weir_list_pop(&outbox->unaccepted));
         place = link)
        weir_list_insert(&outbox->backlog, place, link);
    outbox->next_number = outbox->asked = outbox->accepted;
    pump(peer);
}

void weir_outbox_posted(struct weir_match_peer *peer)
{
    peer->outbox.in_lane--;
    rewind_if_clear(peer);
}

const char *weir_outbox_refused(struct weir_match_peer *peer)
{
    if (peer->outbox.state.is != FLOWING || !peer->outbox.unaccepted.count)
        return "refuses what was not sent";
    step(peer, ON_REFUSE);
    park(peer);
    return NULL;
}

const char *weir_outbox_resumed(struct weir_match_peer *peer)
{
    if (peer->outbox.state.is != PAUSED)
        return "follows no refusal";
    step(peer, ON_RESUME);
    rewind_if_clear(peer);
    return NULL;
}

/* By now every send has ended, so the outbox cannot still be rewinding. */
void weir_outbox_reset(struct weir_match_peer *peer)
{
    struct weir_outbox *outbox = &peer->outbox;
    if (outbox->state.is != FLOWING)
        step(peer, ON_FAILURE);
    weir_account_move(&outbox->window, (int64_t)outbox->unaccepted.count, WEIR_WHY_REFUND);
    WEIR_LIST_EACH (exchange, &peer->exchanges, struct weir_exchange, link)
        exchange->in_outbox = false;
    outbox->backlog = outbox->unaccepted = (struct weir_list){0};
    outbox->next_number = outbox->accepted = outbox->asked = 0;
    park(peer);
}
