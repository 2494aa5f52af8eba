/* Virtual time: the clock, and everything that is going to happen.
 *
 * The clock moves only by jumping to the next alarm. Alarms for one instant ring in the order in
 * which they were set. An alarm lives inside what it is about, and so can be moved or cancelled
 * without a search.
 *
 * The agenda is a hierarchical timing wheel. Read a time as digits in base 64: an alarm is filed
 * under the highest digit in which it differs from the clock, as a diary has pages for the days of
 * this month and one for each later month. When the clock reaches a coarse page, its alarms are
 * filed again on finer ones. So no operation costs more when there are more alarms, and a timeout
 * that is cancelled, as nearly all are, is never sorted at all. */
#ifndef WEIR_FABRIC_AGENDA_H
#define WEIR_FABRIC_AGENDA_H

#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"
#include "base/units.h"

enum {
    WEIR_DIGIT_BITS = 6,
    WEIR_DIGITS = 1 << WEIR_DIGIT_BITS,
    WEIR_WHEELS = 64 / WEIR_DIGIT_BITS + 1,
};

struct weir_alarm {
    struct weir_link link;
    void (*ring)(struct weir_alarm *alarm);
    uint64_t at;
    uint32_t place; /* Its page, from 1; 0 when it is not set. */
    bool hopeful;   /* While such an alarm is set, a quiet run is not yet stalled. */
};

/* All zeroes is an empty agenda. */
struct weir_agenda {
    uint64_t now;
    uint32_t count, hopes;
    uint64_t in_use[WEIR_WHEELS]; /* A bit for each page that has an alarm. */
    struct weir_list pages[WEIR_WHEELS * WEIR_DIGITS];
};

/* Sets or moves an alarm. `at` is not in the past; WEIR_NEVER cancels it. */
void weir_alarm_set(struct weir_agenda *agenda, struct weir_alarm *alarm, uint64_t at,
                    bool hopeful);
/* When the first alarm is to ring, or WEIR_NEVER. */
uint64_t weir_agenda_next(const struct weir_agenda *agenda);
/* Moves the clock to the first alarm, and rings it. */
void weir_agenda_step(struct weir_agenda *agenda);

static inline void weir_alarm_cancel(struct weir_agenda *agenda, struct weir_alarm *alarm)
{
    if (!alarm->place)
        return;
    uint32_t page = alarm->place - 1;
    weir_list_remove(&agenda->pages[page], &alarm->link);
    if (!agenda->pages[page].count)
        agenda->in_use[page / WEIR_DIGITS] &= ~(UINT64_C(1) << page % WEIR_DIGITS);
    alarm->place = 0;
    agenda->count--;
    agenda->hopes -= alarm->hopeful;
}

static inline uint64_t weir_alarm_time(const struct weir_alarm *alarm)
{
    return alarm->place ? alarm->at : WEIR_NEVER;
}

/* Whether an alarm is set for this very instant. */
static inline bool weir_agenda_is_due(const struct weir_agenda *agenda)
{
    return agenda->in_use[0] >> agenda->now % WEIR_DIGITS & 1;
}

#endif
