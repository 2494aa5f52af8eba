/* What the transport has undertaken to do. A bug that drops something leaves no park record behind,
 * so the program would get the blame if nobody had kept count. */
#ifndef WEIR_DOCTOR_PROMISES_H
#define WEIR_DOCTOR_PROMISES_H

#include <glib.h>

#include "record/record.h"

struct weir_promises;

struct weir_promises *weir_promises_new(void);
void weir_promises_free(struct weir_promises *promises);
void weir_promises_note(struct weir_promises *promises, const struct weir_record *record);

/* The calls whose operations have been neither posted nor ended, in no order. To be unreffed. */
GPtrArray *weir_promises_unposted(const struct weir_promises *promises);
/* Likewise the sends, gets, receives, closes and one-sided operations that have not ended. */
GPtrArray *weir_promises_unended(const struct weir_promises *promises);
/* For a parked lane: its retry timer's record, if that fired and nothing was then tried. */
const struct weir_record *weir_promises_spent_timer(const struct weir_promises *promises,
                                                    const struct weir_record *park);

#endif
