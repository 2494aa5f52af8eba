/* One alarm an id, in a list by time, behind one timer descriptor that the thread watches. */
#include <sys/timerfd.h>

#include "base/posix.h"
#include "rdmacm/cm.h"

static int timer;
static struct weir_list alarms;

static struct weir_cm_id *id_at(struct weir_link *link)
{
    return WEIR_ITEM(link, struct weir_cm_id, alarm_link);
}

/* Setting the timer also clears it. */
static void wind(void)
{
    uint64_t ns = alarms.first ? id_at(alarms.first)->alarm_ns : 0;
    struct itimerspec next = {.it_value = weir_timespec_of(ns)};
    timerfd_settime(timer, TFD_TIMER_ABSTIME, &next, NULL);
}

int weir_cm_alarms_open(void)
{
    return timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
}

void weir_cm_alarm_cancel(struct weir_cm_id *id)
{
    weir_list_exclude(&alarms, &id->alarm_link);
}

void weir_cm_alarm_set(struct weir_cm_id *id, uint64_t wait_ns)
{
    id->alarm_ns = weir_clock_read_ns(CLOCK_MONOTONIC) + wait_ns;
    struct weir_link *place = alarms.last;
    while (place && id_at(place)->alarm_ns > id->alarm_ns)
        place = place->previous;
    weir_list_insert(&alarms, place, &id->alarm_link);
    wind();
}

void weir_cm_alarms_ring(void)
{
    uint64_t now_ns = weir_clock_read_ns(CLOCK_MONOTONIC);
    while (alarms.first && id_at(alarms.first)->alarm_ns <= now_ns)
        weir_cm_time_is_up(id_at(weir_list_pop(&alarms)));
    wind();
}
