/* A two-way channel of small messages, over one QP. You implement it in channel.c.
 * This file is given: the check uses its own copy. */
#ifndef CHANNEL_H
#define CHANNEL_H

#include "link.h"

enum {
    RECEIVES = 6,   /* The QP's receive queue holds this many. */
    SEND_SLOTS = 3, /* Its send queue holds this many, and it cannot send inline. */
    DEPTH = 3,      /* A sender must always be able to get this far ahead of the reader. */
};

struct message {
    uint32_t number;
    uint8_t bytes[28];
};

/* Called once in each process, before the other can send. The QP is in RTS. */
void channel_open(struct link *link);

/* None of the rest may wait: each does what it can at once, and returns. */

/* Takes a copy of the message and gives true; or gives false, which means "not yet". */
bool channel_send(const struct message *message);
/* Gives the oldest message that has not been read; or false, if none has come. */
bool channel_receive(struct message *message);
/* The application calls this again and again, even when it neither sends nor reads. */
void channel_progress(void);

#endif
