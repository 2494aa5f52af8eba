/* The QPs' timers, in a binary heap so that the soonest is known without a scan.
 *
 * Places count from 1, so the parent of place p is p / 2. Ties go to the lower QP number, which
 * makes the order of firing independent of the order of arming. */
#include <stdlib.h>

#include "nic/model.h"

bool weir_model_timers_reserve(struct weir_model_device *device, uint32_t count)
{
    if (count < device->timer_room)
        return true;
    uint32_t room = 2 * count + 2;
    struct weir_model_qp **timers = realloc(device->timers, room * sizeof(struct weir_model_qp *));
    if (!timers)
        return false;
    device->timers = timers;
    device->timer_room = room;
    return true;
}

static bool sooner(const struct weir_model_qp *a, const struct weir_model_qp *b)
{
    return a->deadline_ns != b->deadline_ns ? a->deadline_ns < b->deadline_ns
                                            : a->number < b->number;
}

static void put(struct weir_model_qp *qp, uint32_t place)
{
    qp->device->timers[place] = qp;
    qp->timer_place = place;
}

/* Finds the QP's place, starting from a hole at `place`. */
static void sift(struct weir_model_qp *qp, uint32_t place)
{
    struct weir_model_qp **heap = qp->device->timers;
    uint32_t count = qp->device->timer_count;
    for (; place > 1 && sooner(qp, heap[place / 2]); place /= 2)
        put(heap[place / 2], place);
    for (uint32_t child = 2 * place; child <= count; child = 2 * place) {
        if (child < count && sooner(heap[child + 1], heap[child]))
            child++;
        if (!sooner(heap[child], qp))
            break;
        put(heap[child], place);
        place = child;
    }
    put(qp, place);
}

void weir_model_timer_set(struct weir_model_qp *qp, uint64_t wait_ns)
{
    struct weir_model_device *device = qp->device;
    if (wait_ns != WEIR_NEVER) {
        qp->deadline_ns = device->now_ns + wait_ns;
        sift(qp, qp->timer_place ? qp->timer_place : ++device->timer_count);
    } else if (qp->timer_place) {
        struct weir_model_qp *last = device->timers[device->timer_count--];
        if (last != qp)
            sift(last, qp->timer_place);
        qp->timer_place = 0;
    }
}

static uint64_t soonest_timer_ns(const struct weir_model_device *device)
{
    return device->timer_count ? device->timers[1]->deadline_ns : WEIR_NEVER;
}

uint64_t weir_model_deadline_ns(const struct weir_model_device *device)
{
    uint64_t timer_ns = soonest_timer_ns(device);
    return device->late.qp ? WEIR_MIN(timer_ns, device->late.deadline_ns) : timer_ns;
}

void weir_model_advance(struct weir_model_device *device, uint64_t now_ns)
{
    device->now_ns = now_ns;
    if (device->late.qp && device->late.deadline_ns <= now_ns)
        weir_model_settle(device);
    while (device->timer_count && soonest_timer_ns(device) <= now_ns) {
        struct weir_model_qp *qp = device->timers[1];
        weir_model_timer_set(qp, WEIR_NEVER);
        weir_model_timer_fire(qp);
        weir_model_qp_update(qp);
    }
}
