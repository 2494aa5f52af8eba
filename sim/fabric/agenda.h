/* Virtual time: the clock, and a heap of everything that is going to happen.
 *
 * The clock moves only by jumping to the next alarm. Alarms for one instant ring in the order in
 * which they were set, so that the heap's shape never shows in a run. An alarm lives inside what it
 * is about, and so can be moved or cancelled without a search. */
#ifndef WEIR_FABRIC_AGENDA_H
#define WEIR_FABRIC_AGENDA_H

#include <stdbool.h>
#include <stdint.h>

#include "base/units.h"

struct weir_alarm {
    void (*ring)(struct weir_alarm *alarm);
    uint32_t place; /* In the heap, from 1; 0 when it is not set. */
    bool hopeful;   /* While such an alarm is set, a quiet run is not yet stalled. */
};

struct weir_agenda {
    uint64_t now, serial;
    struct weir_appointment {
        uint64_t at, serial;
        struct weir_alarm *alarm;
    } * heap;
    uint32_t count, room, hopes;
};

/* Sets or moves an alarm. `at` is not in the past; WEIR_NEVER cancels it. */
void weir_alarm_set(struct weir_agenda *agenda, struct weir_alarm *alarm, uint64_t at,
                    bool hopeful);
void weir_alarm_cancel(struct weir_agenda *agenda, struct weir_alarm *alarm);
/* Moves the clock to the first alarm, and rings it. */
void weir_agenda_step(struct weir_agenda *agenda);
void weir_agenda_clear(struct weir_agenda *agenda);

static inline uint64_t weir_alarm_time(const struct weir_agenda *agenda,
                                       const struct weir_alarm *alarm)
{
    return alarm->place ? agenda->heap[alarm->place].at : WEIR_NEVER;
}

static inline uint64_t weir_agenda_next(const struct weir_agenda *agenda)
{
    return agenda->count ? agenda->heap[1].at : WEIR_NEVER;
}

/* A sum of times that stops at WEIR_NEVER. */
static inline uint64_t weir_later(uint64_t time, uint64_t by)
{
    return by > WEIR_NEVER - time ? WEIR_NEVER : time + by;
}

#endif
