/* The target's half of flow.h. */
#include "match/delivery.h"
#include "match/flow.h"
#include "match/queue.h"

/* clang-format off */
#define STATES(X) \
    X(ACCEPTING, "accepting", "each put and get is matched or kept, in order") \
    X(REFUSING, "refusing", "one found no room; it and those behind it are dropped") \
    X(RESUMING, "resuming", "the peer is told to resend; strays from before are still dropped")

#define TRIGGERS(X) \
    X(ON_NO_ROOM, "no-room", "overflow_bytes or the entry's event queue is used up") \
    X(ON_ROOM, "room", "memory or a slot was freed, or a matching entry appended") \
    X(ON_RESENT, "resent", "the refused message has come again") \
    X(ON_FAILURE, "failure", "the connection has failed")

enum { STATES(WEIR_AS_ENUM) };
enum { TRIGGERS(WEIR_AS_ENUM) };
/* clang-format on */

WEIR_DEFINE_WORDS(weir_inbox_state_words, "state", STATES);
WEIR_DEFINE_WORDS(weir_inbox_trigger_words, "trigger", TRIGGERS);

static const struct weir_edge edges[] = {
    {ACCEPTING, ON_NO_ROOM, REFUSING, "send REFUSE"},
    {REFUSING, ON_ROOM, RESUMING, "send RESUME"},
    {RESUMING, ON_RESENT, ACCEPTING, "try it afresh"},
    {REFUSING, ON_FAILURE, ACCEPTING, "forget it"},
    {RESUMING, ON_FAILURE, ACCEPTING, "forget it"},
};

const struct weir_machine weir_inbox_machine = {
    WEIR_MACHINE_INBOX,
    "inbox",
    "The target's side of matched messages from one peer. Refusing keeps the memory for unexpected "
    "messages bounded, and holds back that sender alone.",
    &weir_inbox_state_words,
    &weir_inbox_trigger_words,
    edges,
    WEIR_LEN(edges),
};

static void step(struct weir_match_peer *peer, unsigned on)
{
    weir_state_step(&peer->inbox.state, &weir_inbox_machine, &peer->endpoint->owner, on);
}

static void speak(struct weir_match_peer *peer);

static void spoken(WEIR_UNUSED struct weir_context *context, struct weir_task *task)
{
    struct weir_match_peer *peer = WEIR_OWNER(task, struct weir_match_peer, inbox.word.task);
    peer->inbox.speaking = false;
    if (peer->inbox.word.status == WEIR_OK)
        speak(peer);
}

static void speak(struct weir_match_peer *peer)
{
    struct weir_inbox *inbox = &peer->inbox;
    /* A closing connection's farewell says the same, and does not need another connection. */
    inbox->owes_accept &= peer->endpoint->state.is == WEIR_CONNECTED;
    if (inbox->speaking || !(inbox->owes_refuse || inbox->owes_resume || inbox->owes_accept))
        return;
    struct weir_envelope word = {WEIR_MESSAGE_ACCEPT, .accepted = inbox->expected};
    if (inbox->owes_refuse) {
        word.type = WEIR_MESSAGE_REFUSE;
        inbox->owes_refuse = false;
    } else if (inbox->owes_resume) {
        word.type = WEIR_MESSAGE_RESUME;
        inbox->owes_resume = false;
    }
    inbox->owes_accept = false;
    inbox->speaking = true;
    inbox->word.task.run = spoken;
    weir_envelope_seal(&word, NULL, &inbox->word);
    weir_channel_submit(&peer->endpoint->channels[WEIR_LANE_HIGH], &inbox->word);
}

static void park(struct weir_match_peer *peer, uint8_t lacking)
{
    const struct weir_envelope *refused = &peer->inbox.refused;
    struct weir_park_record reason = {WEIR_WAITER_INBOX,
                                      WEIR_LACKS_BALANCE,
                                      lacking,
                                      WEIR_LANE_HIGH,
                                      1,
                                      .length = refused->length,
                                      .match_bits = refused->match_bits};
    weir_park(peer->context->recorder, &peer->inbox.parking, peer->endpoint->owner.peer, &reason);
}

static void refuse(struct weir_match_peer *peer, const struct weir_envelope *envelope,
                   uint8_t lacking)
{
    struct weir_matcher *matcher = peer->context->matcher;
    step(peer, ON_NO_ROOM);
    peer->inbox.refused = *envelope;
    peer->inbox.owes_refuse = true;
    weir_list_append(&matcher->refused, &peer->inbox.link);
    park(peer, lacking);
    if (!matcher->disabled_event_queued) {
        matcher->disabled_event_queued = true;
        weir_report(peer->context, &(struct weir_reporting){0},
                    &(struct weir_event){.type = WEIR_EVENT_PT_DISABLED,
                                         .peer = peer->endpoint->owner.peer},
                    WEIR_HOLDS_NOTHING);
    }
}

const char *weir_inbox_receive(struct weir_match_peer *peer, const struct weir_envelope *envelope,
                               const void *data)
{
    struct weir_inbox *inbox = &peer->inbox;
    bool in_turn = envelope->number == inbox->expected;
    if (inbox->state.is != ACCEPTING && !in_turn)
        return NULL;
    if (!in_turn || inbox->state.is == REFUSING || inbox->owes_resume)
        return "is out of turn";
    if (inbox->state.is == RESUMING)
        step(peer, ON_RESENT);

    const char *fault = NULL;
    struct weir_placement placement = weir_delivery_plan(peer, envelope);
    if (placement.lacking != WEIR_NO_LEDGER) {
        refuse(peer, envelope, placement.lacking);
    } else {
        inbox->expected++; /* First, so that any answer says that it was accepted. */
        inbox->owes_accept |= (envelope->flags & WEIR_ENVELOPE_WANTS_ACCEPT) != 0;
        fault = weir_delivery_make(peer, envelope, data, &placement);
    }
    speak(peer);
    weir_inboxes_review(
        peer->context); /* An entry with a full queue may just have left the list. */
    return fault;
}

static void stop_refusing(struct weir_match_peer *peer)
{
    weir_list_remove(&peer->context->matcher->refused, &peer->inbox.link);
    weir_wake(peer->context->recorder, &peer->inbox.parking);
}

void weir_inboxes_review(struct weir_context *context)
{
    WEIR_LIST_EACH (peer, &context->matcher->refused, struct weir_match_peer, inbox.link) {
        if (peer->inbox.parking.reason.ledger == WEIR_LEDGER_EVENT_SLOTS &&
            weir_flawed(&context->settings, WEIR_FLAW_EVENTS_DROPPED))
            continue;
        uint8_t lacking = weir_delivery_plan(peer, &peer->inbox.refused).lacking;
        if (lacking != WEIR_NO_LEDGER) {
            park(peer, lacking);
            continue;
        }
        step(peer, ON_ROOM);
        stop_refusing(peer);
        peer->inbox.owes_resume = true;
        speak(peer);
    }
}

void weir_inbox_reset(struct weir_match_peer *peer)
{
    struct weir_inbox *inbox = &peer->inbox;
    if (inbox->state.is == REFUSING)
        stop_refusing(peer);
    if (inbox->state.is != ACCEPTING)
        step(peer, ON_FAILURE);
    inbox->expected = 0;
    inbox->owes_accept = inbox->owes_refuse = inbox->owes_resume = false;
}
