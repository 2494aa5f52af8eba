#include "wire/ring.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/units.h"

#define SMALLEST_KIB 16
#define ROOM_FOR_ACKNOWLEDGEMENTS (2 * WEIR_KIB)

static size_t frame_bytes(uint32_t payload)
{
    return (sizeof(struct weir_frame) + payload + WEIR_CACHE_LINE - 1) & -(size_t)WEIR_CACHE_LINE;
}

struct path {
    char text[PATH_MAX];
};

static struct path path_of(const char *folder, uint32_t from, uint32_t to)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/ring-%u-%u", folder, from, to);
    return path;
}

static int map(struct weir_wire_ring *ring, const char *path, size_t bytes)
{
    struct weir_wire_ring_shared *shared = weir_shared_map(path, &bytes);
    if (!shared)
        return errno;
    madvise(shared, bytes, MADV_DONTFORK);
    *ring =
        (struct weir_wire_ring){.shared = shared,
                                .mapped = bytes,
                                .size = bytes - sizeof *shared - frame_bytes(WEIR_MODEL_MAX_MTU)};
    return 0;
}

/* Rings grow in number with the square of the population, so they shrink as it grows: 48 processes
 * that all talk to one another fit in a container's 64 MiB. */
int weir_wire_ring_lay(struct weir_wire_ring *ring, const char *folder, uint32_t from, uint32_t to,
                       uint32_t population)
{
    size_t kib = population <= 6 ? 256 : population <= 14 ? 64 : SMALLEST_KIB;
    struct path path = path_of(folder, from, to);
    return map(ring, path.text, kib * WEIR_KIB) ? map(ring, path.text, SMALLEST_KIB * WEIR_KIB) : 0;
}

/* With no name left, the memory is freed when both ends have gone, however they go. */
int weir_wire_ring_adopt(struct weir_wire_ring *ring, const char *folder, uint32_t from,
                         uint32_t to)
{
    int failure = map(ring, path_of(folder, from, to).text, 0);
    if (!failure)
        weir_wire_ring_unlink(folder, from, to);
    return failure;
}

void weir_wire_ring_unlink(const char *folder, uint32_t from, uint32_t to)
{
    unlink(path_of(folder, from, to).text);
}

void weir_wire_ring_close(struct weir_wire_ring *ring)
{
    if (ring->shared)
        munmap(ring->shared, ring->mapped);
    *ring = (struct weir_wire_ring){0};
}

static bool fits_as_seen(const struct weir_wire_ring *ring, size_t bytes)
{
    return ring->head - ring->tail + bytes <= ring->size;
}

static bool fits(struct weir_wire_ring *ring, size_t bytes)
{
    if (fits_as_seen(ring, bytes))
        return true;
    ring->tail = ring->shared->tail;
    if (fits_as_seen(ring, bytes))
        return true;
    /* Ask, and then look again: the reader may have finished in between. */
    ring->shared->writer_waits = 1;
    ring->tail = ring->shared->tail;
    return fits_as_seen(ring, bytes);
}

bool weir_wire_ring_has_room(struct weir_wire_ring *ring)
{
    return fits(ring, frame_bytes(WEIR_MODEL_MAX_MTU) + ROOM_FOR_ACKNOWLEDGEMENTS);
}

static struct weir_frame *frame_at(const struct weir_wire_ring *ring, uint64_t position)
{
    return (struct weir_frame *)(ring->shared->bytes + position % ring->size);
}

bool weir_wire_ring_put(struct weir_wire_ring *ring, const struct weir_model_packet *packet,
                        uint64_t due_ns)
{
    if (!fits(ring, frame_bytes(packet->length)))
        return false;
    struct weir_frame *frame = frame_at(ring, ring->head);
    frame->due_ns = due_ns;
    frame->packet = *packet;
    memcpy(frame->payload, packet->payload, packet->length);
    ring->head += frame_bytes(packet->length);
    atomic_store_explicit(&ring->shared->head, ring->head, memory_order_release);
    return true;
}

bool weir_wire_ring_look(struct weir_wire_ring *ring)
{
    ring->head = ring->shared->head;
    return ring->head != ring->tail;
}

struct weir_frame *weir_wire_ring_next(struct weir_wire_ring *ring)
{
    if (ring->tail == ring->head)
        return NULL;
    struct weir_frame *frame = frame_at(ring, ring->tail);
    ring->tail += frame_bytes(frame->packet.length);
    return frame;
}

bool weir_wire_ring_release(struct weir_wire_ring *ring)
{
    ring->shared->tail = ring->tail;
    return ring->shared->writer_waits && atomic_exchange(&ring->shared->writer_waits, 0);
}
