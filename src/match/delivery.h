/* What the target does with a put or a get. */
#ifndef WEIR_MATCH_DELIVERY_H
#define WEIR_MATCH_DELIVERY_H

#include "match/matcher.h"

<<<<<<< HEAD
/* What a kept put costs in overflow_bytes, besides its data. */
enum {
    WEIR_UNEXPECTED_HEADER_BYTES = 64
};
=======
#define WEIR_NO_MEMORY_FAULT "could not be handled: out of memory"
>>>>>>> 6b65afb1ef79b9066183a62767ac76527475cb7a

struct weir_placement {
    struct weir_entry *entry; /* On either list; NULL if nothing matches. */
    uint8_t lacking;          /* The ledger that is too low for it, or WEIR_NO_LEDGER. */
};

/* Where the message would go now. Changes nothing. */
struct weir_placement weir_delivery_plan(struct weir_match_peer *peer,
                                         const struct weir_envelope *envelope);
const char *weir_delivery_make(struct weir_match_peer *peer, const struct weir_envelope *envelope,
                               const void *data, const struct weir_placement *placement);

/* Gives a new entry the unexpected puts that match it. Gives whether it is left to be linked. */
bool weir_delivery_catch_up(struct weir_context *context, struct weir_entry *entry);
/* Drops a failed peer's unexpected puts whose data never came. */
void weir_delivery_forget(struct weir_match_peer *peer);

#endif
