/* A subject is the one thing that a run of records is about: an account, a state machine or a
 * waiter. Its latest record is its state, so whoever follows a trace keeps a table of subjects. */
#ifndef WEIR_RENDER_SUBJECT_H
#define WEIR_RENDER_SUBJECT_H

#include <glib.h>

#include "trace/trace.h"

/* One that has an id is the same subject whatever its peer. */
struct weir_subject {
    uint64_t id;
    uint32_t rank;
    int32_t peer;
    uint16_t kind;  /* A wake's is that of its park, and a leave's of its enter. */
    uint16_t which; /* The ledger, the machine, the sort of waiter, or a verbs grant's currency. */
    uint32_t lane;
};

/* Operations are waiters that come and go. The others, such as queues, stay and stall. */
bool weir_waiter_is_operation(unsigned waiter);
/* Of a credit, state, park, wake or withhold. Any other record's is its rank and kind. */
struct weir_subject weir_subject_of(const struct weir_record *record);
/* A set of structs that each begin with a subject. */
GHashTable *weir_subjects_new(GDestroyNotify free_entry);
/* Its entry, which if new is so many bytes of zeroes but for the subject. */
void *weir_subjects_find(GHashTable *subjects, const struct weir_subject *subject, size_t bytes);

#endif
