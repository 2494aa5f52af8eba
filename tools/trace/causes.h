/* Causes: which record of one file must come before which record of another.
 *
 * A channel is one direction of one lane in one epoch, or one type of handshake message. Its
 * messages are numbered in the order sent, so it is enough to know which stretches of numbers the
 * sender's file has. Memory therefore grows with connections, and not with messages. */
#ifndef WEIR_TRACE_CAUSES_H
#define WEIR_TRACE_CAUSES_H

#include <glib.h>
#include <stdbool.h>

#include "record/record.h"

struct weir_channel_key {
    uint32_t from, to, epoch;
    uint32_t way; /* A lane, or a handshake message's type beyond those. */
};

/* One end of a message. */
struct weir_message_end {
    struct weir_channel_key key;
    uint32_t number;
    bool sent;
};

struct weir_stretch {
    uint32_t first, count;
};

struct weir_stamp {
    uint32_t number;
    uint64_t t;
    uint64_t by; /* An arrival had certainly happened by this time. */
};

/* The times of every 2^thinning-th message, for comparing clocks. */
struct weir_stamps {
    struct weir_stamp *stamp;
    uint8_t count, thinning;
};

struct weir_channel {
    struct weir_channel_key key;
    uint32_t index; /* Counts channels from 0. */
    uint32_t stretch_count;
    struct weir_stretch *stretches;
    struct weir_stamps sent, arrived;
};

/* False if the record is neither a message leaving nor one arriving. */
bool weir_message_end_of(const struct weir_record *record, struct weir_message_end *end);

/* A set of struct weir_channel. */
GHashTable *weir_channels_new(void);
/* Notes one end of a message. Gives the channel if it kept the time, and otherwise NULL. */
struct weir_channel *weir_channels_note(GHashTable *channels, const struct weir_message_end *end,
                                        uint64_t t);
/* Says when the arrivals noted since the last such call had certainly happened. */
void weir_channel_bound_arrivals(struct weir_channel *channel, uint64_t by);
/* The message's place among those that the sender's file has, from 1; or 0 if it is not there. */
uint64_t weir_channel_place(const struct weir_channel *channel, uint32_t number);

#endif
