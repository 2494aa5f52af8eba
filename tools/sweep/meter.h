/* Turns one run's records into figures. */
#ifndef WEIR_SWEEP_METER_H
#define WEIR_SWEEP_METER_H

#include "base/settings.h"
#include "record/record.h"
#include "sweep/measure.h"

struct weir_meter;

/* The settings are resolved. Timing starts once `warm_up` messages have been received. */
struct weir_meter *weir_meter_new(const struct weir_settings *settings, uint32_t ranks,
                                  uint64_t warm_up);
void weir_meter_free(struct weir_meter *meter);
/* A weir_tap, whose `user` is the meter. Give it every record, a send before its arrival. */
void weir_meter_note(void *user, const struct weir_record *record, const void *extra);
/* A run that did not finish has counts and memory, but no speed. */
void weir_meter_read(struct weir_meter *meter, bool finished, struct weir_figures *figures);

#endif
