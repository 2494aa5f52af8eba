#include "transport/wire.h"

#include "base/bytes.h"

_Static_assert((int)WEIR_GREETING_BYTES <= WEIR_OOB_BYTES, "a greeting is one out-of-band message");

void weir_header_encode(const struct weir_header *header, uint8_t *message)
{
    weir_put(&message, WEIR_WIRE_VERSION, 1);
    weir_put(&message, header->type, 1);
    weir_put(&message, header->tag, 1);
    weir_put(&message, header->head_length, 1);
    weir_put(&message, header->number, 4);
    for (int currency = 0; currency < WEIR_CURRENCIES; currency++)
        weir_put(&message, header->returns[currency], 2);
    weir_put(&message, 0, 2);
}

const char *weir_header_decode(struct weir_header *header, const uint8_t *message, size_t length)
{
    *header = (struct weir_header){0};
    if (length < WEIR_HEADER_BYTES)
        return "is shorter than a header";
    if (weir_take(&message, 1) != WEIR_WIRE_VERSION)
        return "has another wire version";
    header->type = weir_take(&message, 1);
    header->tag = weir_take(&message, 1);
    header->head_length = weir_take(&message, 1);
    header->number = weir_take(&message, 4);
    for (int currency = 0; currency < WEIR_CURRENCIES; currency++)
        header->returns[currency] = weir_take(&message, 2);
    if (header->type == WEIR_MESSAGE_NONE || header->type >= WEIR_MESSAGE_COUNT)
        return "has an unknown type";
    if (header->head_length > WEIR_MIN(length - WEIR_HEADER_BYTES, (size_t)WEIR_LONGEST_HEAD))
        return "has a head that is too long";
    return NULL;
}

void weir_greeting_encode(const struct weir_greeting *greeting, uint8_t *bytes)
{
    weir_put(&bytes, WEIR_WIRE_VERSION, 1);
    weir_put(&bytes, greeting->type, 1);
    weir_put(&bytes, greeting->status, 1);
    weir_put(&bytes, greeting->lost, 1);
    weir_put(&bytes, greeting->heard, 1);
    weir_put(&bytes, greeting->read_depth, 1);
    weir_put(&bytes, greeting->ports, 1);
    weir_put(&bytes, greeting->port, 1);
    weir_put(&bytes, greeting->from, 4);
    weir_put(&bytes, greeting->to, 4);
    weir_put(&bytes, greeting->epoch, 4);
    weir_put(&bytes, greeting->newest, 4);
    weir_put(&bytes, greeting->farewell, 4);
    weir_put(&bytes, greeting->incarnation, 8);
    for (int term = 0; term < WEIR_TERMS; term++)
        weir_put(&bytes, greeting->terms[term], 4);
    for (int port = 0; port < WEIR_MAX_PORTS; port++)
        weir_put(&bytes, greeting->subnets[port], 8);
    memcpy(bytes, greeting->qps, sizeof greeting->qps);
}

enum weir_status weir_greeting_decode(struct weir_greeting *greeting, const uint8_t *bytes,
                                      size_t length)
{
    *greeting = (struct weir_greeting){0};
    if (length > 0 && weir_take(&bytes, 1) != WEIR_WIRE_VERSION)
        return WEIR_ERR_MISMATCH;
    if (length != WEIR_GREETING_BYTES)
        return WEIR_ERR_PROTOCOL;
    greeting->type = weir_take(&bytes, 1);
    greeting->status = weir_take(&bytes, 1);
    greeting->lost = weir_take(&bytes, 1);
    greeting->heard = weir_take(&bytes, 1);
    greeting->read_depth = weir_take(&bytes, 1);
    greeting->ports = weir_take(&bytes, 1);
    greeting->port = weir_take(&bytes, 1);
    greeting->from = weir_take(&bytes, 4);
    greeting->to = weir_take(&bytes, 4);
    greeting->epoch = weir_take(&bytes, 4);
    greeting->newest = weir_take(&bytes, 4);
    greeting->farewell = weir_take(&bytes, 4);
    greeting->incarnation = weir_take(&bytes, 8);
    for (int term = 0; term < WEIR_TERMS; term++)
        greeting->terms[term] = weir_take(&bytes, 4);
    for (int port = 0; port < WEIR_MAX_PORTS; port++)
        greeting->subnets[port] = weir_take(&bytes, 8);
    memcpy(greeting->qps, bytes, sizeof greeting->qps);

    bool sound = greeting->type != WEIR_GREETING_NONE && greeting->type < WEIR_GREETING_COUNT &&
                 greeting->ports <= WEIR_MAX_PORTS && greeting->port < greeting->ports &&
                 greeting->read_depth > 0;
    return sound ? WEIR_OK : WEIR_ERR_PROTOCOL;
}
