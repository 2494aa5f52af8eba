/* The simulator's check that ledgers are conserved. It listens to every rank's records, and after
 * each turn makes sure that the lanes which that turn touched still sum, at each end and across the
 * two. What it finds goes into the trace as an `imbalance`. */
#ifndef WEIR_AUDIT_AUDITOR_H
#define WEIR_AUDIT_AUDITOR_H

#include "audit/books.h"
#include "record/recorder.h"

struct weir_auditor {
    struct weir_books *books;
    struct weir_list touched; /* Of weir_side. */
};

void weir_auditor_init(struct weir_auditor *auditor, uint32_t ranks);
void weir_auditor_clear(struct weir_auditor *auditor);
void weir_auditor_hear(struct weir_auditor *auditor, const struct weir_record *record);
/* The rank that has the recorder is between two calls. */
void weir_auditor_check(struct weir_auditor *auditor, struct weir_recorder *recorder);

#endif
