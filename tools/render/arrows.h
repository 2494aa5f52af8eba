/* Arrows: which records are the two ends of one message, and what sort of message it is. */
#ifndef WEIR_RENDER_ARROWS_H
#define WEIR_RENDER_ARROWS_H

#include "trace/trace.h"

enum weir_arrow {
    WEIR_ARROW_NONE,
    WEIR_ARROW_HANDSHAKE,
    WEIR_ARROW_SEND,
    WEIR_ARROW_RING,
    WEIR_ARROW_CREDIT,
    WEIR_ARROW_WRITE,
    WEIR_ARROW_READ,
    WEIR_ARROW_ATOMIC,
    WEIR_ARROWS,
};

/* What one record is to an arrow. */
struct weir_arrow_end {
    enum weir_arrow arrow;
    uint32_t from, to; /* Who posted it, and to whom. */
    bool arrives;      /* This is the head, and not the tail. */
    bool one_sided;    /* A tail that will have no head, since its target records nothing. */
    uint64_t tail;     /* The caller's number for the tail; 0 if the trace lacks that record. */
    /* At a tail: the balance that it was paid from, and what a verbs program marked it as
     * returning. Either ledger may be WEIR_NO_LEDGER. */
    struct weir_payment {
        uint8_t ledger;
        int64_t count;
    } left, returns;
};

const char *weir_arrow_name(enum weir_arrow arrow);

/* Remembers only the messages that are on their way. */
struct weir_arrows;
struct weir_arrows *weir_arrows_new(const struct weir_trace *trace);
void weir_arrows_free(struct weir_arrows *arrows);
/* Takes every record in the cursor's order, with any number but 0 that the caller will know it by.
 * False if no arrow begins or ends there. */
bool weir_arrows_follow(struct weir_arrows *arrows, const struct weir_record *record,
                        uint64_t number, struct weir_arrow_end *end);

#endif
