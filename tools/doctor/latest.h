/* A table of the latest record about each thing. */
#ifndef WEIR_DOCTOR_LATEST_H
#define WEIR_DOCTOR_LATEST_H

#include <glib.h>

#include "record/record.h"

/* What a record is about. Two records with the same subject replace one another. It is the table's
 * key, so g_hash_table_remove() forgets one. */
struct weir_subject {
    uint64_t id;
    uint32_t rank;
    int32_t peer;
    uint32_t kind, which, lane, unused;
};

GHashTable *weir_latest_new(void);
void weir_latest_keep(GHashTable *latest, struct weir_subject subject,
                      const struct weir_record *record);
/* NULL if there is none. */
const struct weir_record *weir_latest_find(GHashTable *latest, struct weir_subject subject);
/* By rank and age. To be unreffed. */
GPtrArray *weir_latest_list(GHashTable *latest, enum weir_kind kind);

#endif
