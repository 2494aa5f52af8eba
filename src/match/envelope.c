#include "match/envelope.h"

#include "base/bytes.h"

enum {
    SHORT_BYTES = 40,
    LONG_BYTES = 64
};

static bool carries_data(enum weir_message type)
{
    return type == WEIR_MESSAGE_EAGER || type == WEIR_MESSAGE_REPLY ||
           type == WEIR_MESSAGE_FRAGMENT;
}

void weir_envelope_seal(const struct weir_envelope *envelope, void *data, struct weir_send *send)
{
    bool with_data = carries_data(envelope->type);
    send->path = WEIR_PATH_SEND;
    send->type = envelope->type;
    send->head_length = with_data ? SHORT_BYTES : LONG_BYTES;
    send->data = with_data ? data : NULL;
    send->length = with_data ? envelope->length : 0;

    uint8_t *at = send->head;
    weir_put(&at, envelope->number, 4);
    weir_put(&at, envelope->accepted, 4);
    weir_put(&at, envelope->handle, 4);
    weir_put(&at, envelope->flags, 4);
    weir_put(&at, envelope->match_bits, 8);
    weir_put(&at, envelope->header_data, 8);
    weir_put(&at, envelope->offset, 8);
    weir_put(&at, envelope->length, 8);
    weir_put(&at, envelope->remote.address, 8);
    weir_put(&at, envelope->remote.key, 8);
}

const char *weir_envelope_open(struct weir_envelope *envelope, const struct weir_incoming *message)
{
    bool with_data = carries_data(message->type);
    if (message->head_length != (with_data ? SHORT_BYTES : LONG_BYTES) ||
        (!with_data && message->length))
        return "has the wrong length for its type";
    if (message->lane != (message->type == WEIR_MESSAGE_FRAGMENT ? WEIR_LANE_LOW : WEIR_LANE_HIGH))
        return "is on the wrong lane";

    const uint8_t *at = message->head;
    *envelope = (struct weir_envelope){message->type, .length = message->length};
    envelope->number = weir_take(&at, 4);
    envelope->accepted = weir_take(&at, 4);
    envelope->handle = weir_take(&at, 4);
    envelope->flags = weir_take(&at, 4);
    envelope->match_bits = weir_take(&at, 8);
    envelope->header_data = weir_take(&at, 8);
    envelope->offset = weir_take(&at, 8);
    if (!with_data) {
        envelope->length = weir_take(&at, 8);
        envelope->remote.address = weir_take(&at, 8);
        envelope->remote.key = weir_take(&at, 8);
    }
    return NULL;
}
