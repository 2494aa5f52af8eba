/* Ending a connection gracefully. See closing.c. */
#ifndef WEIR_TRANSPORT_CLOSING_H
#define WEIR_TRANSPORT_CLOSING_H

#include "transport/endpoint.h"

void weir_closing_begin(struct weir_endpoint *endpoint);
void weir_closing_fin_handled(struct weir_endpoint *endpoint);
/* DRAINED or CLOSED, about the current epoch. */
void weir_closing_greeting(struct weir_endpoint *endpoint, const struct weir_greeting *greeting);
void weir_closing_peer_gone(struct weir_endpoint *endpoint, enum weir_oob_news news);

/* Once both sides are known to have drained, no error can lose anything: it merely ends the close.
 */
bool weir_closing_finish_if_safe(struct weir_endpoint *endpoint);
/* Tells those who wait for the close that the connection has failed instead. */
void weir_closing_abandon(struct weir_endpoint *endpoint, enum weir_status status);
/* What is unfinished with this peer, apart from what is in its channels. */
enum weir_business weir_closing_business(const struct weir_endpoint *endpoint);

#endif
