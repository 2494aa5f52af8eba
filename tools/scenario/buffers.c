/* Tasks, their buffers, and the patterns that fill them.
 *
 * A finished task waits on a list for its size, so a steady run allocates nothing and shows the
 * registration cache the same addresses again, as a real program would. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fabric/fabric.h"
#include "scenario/actor.h"

enum {
    SMALLEST_CLASS = 3 /* Room for an atomic's word. */
};

static size_t capacity_of(const struct weir_task *task)
{
    return (size_t)1 << task->size_class;
}

/* Buffers of a page or more have pages of their own, which `remap` can replace. */
static bool is_mapped(const struct weir_task *task)
{
    return capacity_of(task) >= (size_t)getpagesize();
}

static uint8_t *map_pages(void *where, size_t length)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (where ? MAP_FIXED : 0);
    void *pages = mmap(where, length, PROT_READ | PROT_WRITE, flags, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

struct weir_task *weir_task_new(struct weir_actor *actor, const struct weir_step *step, int peer,
                                size_t length)
{
    unsigned size_class = MAX(g_bit_storage(MAX(length, 1) - 1), SMALLEST_CLASS);
    struct weir_task *task = WEIR_LIST_POP(&actor->idle[size_class], struct weir_task, link);
    uint8_t *buffer = task ? task->buffer : NULL;
    task = task ? task : g_new(struct weir_task, 1);
    *task = (struct weir_task){{0}, actor, step, peer, 0, buffer, length, size_class};
    if (!buffer)
        task->buffer =
            is_mapped(task) ? map_pages(NULL, capacity_of(task)) : g_malloc(capacity_of(task));
    if (!task->buffer) {
        weir_actor_report(actor, task, WEIR_ERR_NO_MEMORY, "no memory for a buffer of %s",
                          weir_size_text(length).text);
        g_free(task);
        return NULL;
    }
    if (actor->on_board)
        memset(task->buffer, 0, length);
    weir_list_append(&actor->busy, &task->link);
    return task;
}

bool weir_task_started(struct weir_task *task, enum weir_status status)
{
    if (status != WEIR_OK)
        weir_task_done(task->actor->context, task, status);
    return status != WEIR_AGAIN;
}

void weir_task_settle(struct weir_task *task, enum weir_status status)
{
    struct weir_actor *actor = task->actor;
    if (actor->awaited == task)
        actor->awaited = NULL;
    /* Only freeing the context cancels a task, and then there is nobody left to tell. */
    if (status == WEIR_OK || status == WEIR_AGAIN || status == WEIR_ERR_CANCELLED)
        return;
    struct weir_partner *partner =
        weir_partner_of(actor, task->peer < 0 ? actor->rank : task->peer);
    if (!partner->failed)
        weir_actor_report(actor, task, status, "%s", weir_status_message(status));
    partner->failed = true;
}

void weir_task_release(struct weir_task *task)
{
    weir_list_remove(&task->actor->busy, &task->link);
    weir_list_insert(&task->actor->idle[task->size_class], NULL, &task->link);
}

void weir_task_done(WEIR_UNUSED struct weir_context *context, void *task, enum weir_status status)
{
    weir_task_settle(task, status);
    weir_task_release(task);
}

/* A stale registration would now read or write the old pages, and the payload check would fail. */
void weir_tasks_remap(struct weir_actor *actor)
{
    for (unsigned size_class = 0; size_class < WEIR_SIZE_CLASSES; size_class++)
        WEIR_LIST_EACH (task, &actor->idle[size_class], struct weir_task, link) {
            if (!is_mapped(task))
                continue;
            weir_fabric_unmapping(actor->context, task->buffer);
            if (!map_pages(task->buffer, capacity_of(task)))
                g_error("cannot remap a buffer: %s", strerror(errno));
        }
}

static void free_list(struct weir_list *list)
{
    WEIR_LIST_EACH (task, list, struct weir_task, link) {
        if (is_mapped(task))
            munmap(task->buffer, capacity_of(task));
        else
            g_free(task->buffer);
        g_free(task);
    }
}

void weir_tasks_free(struct weir_actor *actor)
{
    free_list(&actor->busy);
    for (unsigned size_class = 0; size_class < WEIR_SIZE_CLASSES; size_class++)
        free_list(&actor->idle[size_class]);
}

/* Odd, so that multiplying by it loses nothing. */
#define SCRAMBLE UINT64_C(0x9e3779b97f4a7c15)

static uint64_t mix(uint64_t value)
{
    value *= SCRAMBLE;
    return value ^ value >> 32;
}

uint64_t weir_pattern_seed(int from, int to, uint64_t which)
{
    return mix(mix(mix(which) + (uint64_t)from) + (uint64_t)to);
}

static uint64_t word_at(uint64_t seed, size_t offset)
{
    return GUINT64_TO_LE(mix(seed + offset / 8));
}

/* `offset` is a multiple of 8. */
void weir_pattern_fill(uint8_t *bytes, size_t length, uint64_t seed, size_t offset)
{
    size_t at = 0;
    for (; at + 8 <= length; at += 8)
        memcpy(bytes + at, &(uint64_t){word_at(seed, offset + at)}, 8);
    memcpy(bytes + at, &(uint64_t){word_at(seed, offset + at)}, length - at);
}

void weir_pattern_check(const struct weir_task *task, size_t length, uint64_t seed)
{
    uint8_t wanted[1024];
    for (size_t at = 0; at < length; at += sizeof wanted) {
        size_t count = MIN(length - at, sizeof wanted), good = 0;
        weir_pattern_fill(wanted, count, seed, at);
        if (memcmp(task->buffer + at, wanted, count) == 0)
            continue;
        while (good < count - 1 && task->buffer[at + good] == wanted[good])
            good++;
        weir_actor_report(task->actor, task, WEIR_ERR_CORRUPTION,
                          "byte %zu of %zu from rank %d is 0x%02x, and should be 0x%02x", at + good,
                          length, task->peer, task->buffer[at + good], wanted[good]);
        return;
    }
}
