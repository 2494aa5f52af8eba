/* Making a connection. See handshake.c. */
#ifndef WEIR_TRANSPORT_HANDSHAKE_H
#define WEIR_TRANSPORT_HANDSHAKE_H

#include "transport/endpoint.h"

void weir_handshake_start(struct weir_endpoint *endpoint, enum weir_endpoint_trigger on);
void weir_handshake_request(struct weir_endpoint *endpoint, const struct weir_greeting *request);
void weir_handshake_abort(struct weir_endpoint *endpoint, const struct weir_greeting *abort);
/* Any other greeting of the handshake, about the current epoch. */
void weir_handshake_greeting(struct weir_endpoint *endpoint, const struct weir_greeting *greeting);
void weir_handshake_qp_ready(struct weir_channel *channel);
/* Whether the peer had the right to send on a lane yet. */
bool weir_handshake_data_came(struct weir_endpoint *endpoint);

#endif
