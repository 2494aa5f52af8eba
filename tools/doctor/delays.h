/* Where a run lost its time: how long each rank's sends to each peer stood still, and for what. */
#ifndef WEIR_DOCTOR_DELAYS_H
#define WEIR_DOCTOR_DELAYS_H

#include "doctor/verdict.h"
#include "record/record.h"

struct weir_delays;

struct weir_delays *weir_delays_new(uint32_t ranks);
/* NULL is allowed. */
void weir_delays_free(struct weir_delays *delays);
void weir_delays_note(struct weir_delays *delays, const struct weir_record *record);
/* Counts what is still parked up to `end_ns`, and keeps only the largest totals. */
void weir_delays_end(struct weir_delays *delays, uint64_t end_ns);

/* Both take NULL for none. The evidence names only what took a good part of the run. */
void weir_delays_cite(const struct weir_delays *delays, struct weir_verdict *verdict);
json_object *weir_delays_json(const struct weir_delays *delays);

#endif
