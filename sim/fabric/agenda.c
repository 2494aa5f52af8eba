#include "fabric/agenda.h"

#include <assert.h>
#include <glib.h>

static bool before(const struct weir_appointment *a, const struct weir_appointment *b)
{
    return a->at != b->at ? a->at < b->at : a->serial < b->serial;
}

static void seat(struct weir_agenda *agenda, uint32_t place, struct weir_appointment appointment)
{
    agenda->heap[place] = appointment;
    appointment.alarm->place = place;
}

/* Moves a hole at `place` up or down until the appointment belongs in it. */
static void settle(struct weir_agenda *agenda, uint32_t place, struct weir_appointment appointment)
{
    const struct weir_appointment *heap = agenda->heap;
    for (; place > 1 && before(&appointment, &heap[place / 2]); place /= 2)
        seat(agenda, place, heap[place / 2]);
    while (2 * place <= agenda->count) {
        uint32_t child = 2 * place;
        child += child < agenda->count && before(&heap[child + 1], &heap[child]);
        if (!before(&heap[child], &appointment))
            break;
        seat(agenda, place, heap[child]);
        place = child;
    }
    seat(agenda, place, appointment);
}

void weir_alarm_cancel(struct weir_agenda *agenda, struct weir_alarm *alarm)
{
    if (!alarm->place)
        return;
    struct weir_appointment last = agenda->heap[agenda->count--];
    if (last.alarm != alarm)
        settle(agenda, alarm->place, last);
    alarm->place = 0;
    agenda->hopes -= alarm->hopeful;
}

void weir_alarm_set(struct weir_agenda *agenda, struct weir_alarm *alarm, uint64_t at, bool hopeful)
{
    assert(at >= agenda->now);
    weir_alarm_cancel(agenda, alarm);
    if (at == WEIR_NEVER)
        return;
    if (++agenda->count >= agenda->room) {
        agenda->room = 2 * agenda->room + 16;
        agenda->heap = g_renew(struct weir_appointment, agenda->heap, agenda->room);
    }
    alarm->hopeful = hopeful;
    agenda->hopes += hopeful;
    settle(agenda, agenda->count, (struct weir_appointment){at, agenda->serial++, alarm});
}

void weir_agenda_step(struct weir_agenda *agenda)
{
    struct weir_alarm *alarm = agenda->heap[1].alarm;
    agenda->now = agenda->heap[1].at;
    weir_alarm_cancel(agenda, alarm);
    alarm->ring(alarm);
}

void weir_agenda_clear(struct weir_agenda *agenda)
{
    g_free(agenda->heap);
    *agenda = (struct weir_agenda){0};
}
