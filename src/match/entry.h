/* Entries, their two lists, and the rules by which a message finds one. */
#ifndef WEIR_MATCH_ENTRY_H
#define WEIR_MATCH_ENTRY_H

#include "match/queue.h"

/* The part of an entry's buffer that a message gets. */
struct weir_share {
    uint8_t *start;
    size_t length;
};

bool weir_entry_matches(const struct weir_entry *entry, int peer,
                        const struct weir_envelope *envelope);
/* The first in the list that matches, or NULL. */
struct weir_entry *weir_entry_find(const struct weir_list *list, int peer,
                                   const struct weir_envelope *envelope);

/* Gives a message its share, and unlinks the entry if that uses it up. The entry stays alive until
 * the same caller lets go, after reporting the message. */
struct weir_share weir_entry_claim(struct weir_context *context, struct weir_entry *entry,
                                   const struct weir_envelope *envelope);
void weir_entry_let_go(struct weir_context *context, struct weir_entry *entry);
/* Reports what became of a message. */
void weir_entry_report(struct weir_context *context, struct weir_entry *entry, int peer,
                       const struct weir_envelope *envelope, struct weir_share share,
                       enum weir_event_type type, enum weir_status status);
void weir_entry_report_life(struct weir_context *context, const struct weir_entry *entry,
                            enum weir_event_type type);

/* Ends the use-once entries that only this peer could match. */
void weir_entries_fail(struct weir_context *context, int peer, enum weir_status status);

#endif
