#include "fabric/agenda.h"

#include <assert.h>

#include "base/macros.h"

static inline void file(struct weir_agenda *agenda, struct weir_alarm *alarm)
{
    unsigned wheel =
        (63U - (unsigned)__builtin_clzll((alarm->at ^ agenda->now) | 1)) / WEIR_DIGIT_BITS;
    unsigned digit = (alarm->at >> wheel * WEIR_DIGIT_BITS) % WEIR_DIGITS;
    unsigned page = wheel * WEIR_DIGITS + digit;
    alarm->place = page + 1;
    agenda->in_use[wheel] |= UINT64_C(1) << digit;
    weir_list_append(&agenda->pages[page], &alarm->link);
}

void weir_alarm_set(struct weir_agenda *agenda, struct weir_alarm *alarm, uint64_t at, bool hopeful)
{
    assert(at >= agenda->now);
    weir_alarm_cancel(agenda, alarm);
    if (at == WEIR_NEVER)
        return;
    alarm->at = at;
    alarm->hopeful = hopeful;
    agenda->count++;
    agenda->hopes += hopeful;
    file(agenda, alarm);
}

static inline unsigned first_page(const struct weir_agenda *agenda)
{
    unsigned wheel = 0;
    while (!agenda->in_use[wheel])
        wheel++;
    return wheel * WEIR_DIGITS + (unsigned)__builtin_ctzll(agenda->in_use[wheel]);
}

uint64_t weir_agenda_next(const struct weir_agenda *agenda)
{
    uint64_t next = WEIR_NEVER;
    if (!agenda->count)
        return next;
    unsigned page = first_page(agenda);
    WEIR_LIST_EACH (alarm, &agenda->pages[page], struct weir_alarm, link) {
        next = alarm->at < next ? alarm->at : next;
        if (page < WEIR_DIGITS)
            break; /* A page of the finest wheel is one instant. */
    }
    return next;
}

/* Moves the clock to the first alarm of a coarse page, and files the page again from there. */
WEIR_SELDOM static void turn_to(struct weir_agenda *agenda, unsigned page)
{
    agenda->now = weir_agenda_next(agenda);
    struct weir_list alarms = agenda->pages[page];
    agenda->pages[page] = (struct weir_list){0};
    agenda->in_use[page / WEIR_DIGITS] &= ~(UINT64_C(1) << page % WEIR_DIGITS);
    WEIR_LIST_EACH (alarm, &alarms, struct weir_alarm, link)
        file(agenda, alarm);
}

void weir_agenda_step(struct weir_agenda *agenda)
{
    if (!agenda->in_use[0])
        turn_to(agenda, first_page(agenda));
    struct weir_alarm *alarm = WEIR_OWNER(agenda->pages[__builtin_ctzll(agenda->in_use[0])].first,
                                          struct weir_alarm, link);
    agenda->now = alarm->at;
    weir_alarm_cancel(agenda, alarm);
    alarm->ring(alarm);
}
