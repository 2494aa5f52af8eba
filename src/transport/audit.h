/* The ledgers say what the transport meant to do; the tallies count what went over the wire. A
 * channel compares them after each post and arrival, so that even a flight trace, which forgets
 * almost everything, keeps the moment at which they first parted. */
#ifndef WEIR_TRANSPORT_AUDIT_H
#define WEIR_TRANSPORT_AUDIT_H

#include "transport/channel.h"

/* Both follow a change to that direction's tally. */
void weir_audit_outbound(struct weir_channel *channel);
void weir_audit_inbound(struct weir_channel *channel);

#endif
