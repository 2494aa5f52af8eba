/* A put or a get, at the rank that makes it. */
#ifndef WEIR_MATCH_REQUEST_H
#define WEIR_MATCH_REQUEST_H

#include "match/matcher.h"

/* Its turn has come, for the first time or again. */
void weir_request_send(struct weir_exchange *exchange);
/* A get has found no entry. */
void weir_request_missed(struct weir_exchange *exchange);

#endif
