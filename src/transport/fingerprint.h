/* The transport's part of a fingerprint. See fingerprint.c. */
#ifndef WEIR_TRANSPORT_FINGERPRINT_H
#define WEIR_TRANSPORT_FINGERPRINT_H

#include "base/fingerprint.h"
#include "transport/channel.h"

/* Between two API calls. */
void weir_transport_fingerprint(const struct weir_context *context, uint64_t now,
                                struct weir_fingerprint *print);
/* Whoever owns `data` adds its contents. */
void weir_send_fingerprint(const struct weir_send *send, struct weir_fingerprint *print);

#endif
