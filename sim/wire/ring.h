/* A ring carries packets one way between two processes, through a file that both map.
 *
 * It has one writer and one reader, and each publishes a single counter when its work is complete.
 * So neither takes a lock, and one that dies leaves no half-written packet in view. A frame never
 * wraps: it runs on into spare room past the end. */
#ifndef WEIR_WIRE_RING_H
#define WEIR_WIRE_RING_H

#include "nic/packet.h"
#include "wire/hall.h"

struct weir_frame {
    uint64_t due_ns; /* It is held back until then. */
    struct weir_model_packet packet;
    uint8_t payload[];
};

struct weir_wire_ring_shared {
    _Alignas(WEIR_CACHE_LINE) _Atomic uint64_t head; /* Bytes written. */
    _Atomic uint32_t writer_waits;
    _Alignas(WEIR_CACHE_LINE) _Atomic uint64_t tail; /* Bytes read. */
    _Atomic uint64_t answered;                       /* Bytes read whose answers have been sent. */
    _Alignas(WEIR_CACHE_LINE) uint8_t bytes[];
};

/* One end. Each keeps the other's counter as last seen, so that the cache lines move rarely. */
struct weir_wire_ring {
    struct weir_wire_ring_shared *shared; /* NULL if there is no ring. */
    size_t mapped, size;
    uint64_t head, tail;
};

/* The rings are named by tenant. Both give 0 or an errno. `population` decides the size. */
int weir_wire_ring_lay(struct weir_wire_ring *ring, const char *folder, uint32_t from, uint32_t to,
                       uint32_t population);
int weir_wire_ring_adopt(struct weir_wire_ring *ring, const char *folder, uint32_t from,
                         uint32_t to);
/* For a ring that its reader did not live to adopt. */
void weir_wire_ring_unlink(const char *folder, uint32_t from, uint32_t to);
void weir_wire_ring_close(struct weir_wire_ring *ring);

/* Whether the longest packet fits with room left for acknowledgements. If this or a put fails, the
 * reader is asked to ring when it has made room. */
bool weir_wire_ring_has_room(struct weir_wire_ring *ring);
bool weir_wire_ring_put(struct weir_wire_ring *ring, const struct weir_model_packet *packet,
                        uint64_t due_ns);

/* Looks for new frames, and gives whether any wait. */
bool weir_wire_ring_look(struct weir_wire_ring *ring);
/* The next of those, or NULL. It stays valid until weir_wire_ring_release(). */
struct weir_frame *weir_wire_ring_next(struct weir_wire_ring *ring);
/* Gives whether the writer asked to be rung. */
bool weir_wire_ring_release(struct weir_wire_ring *ring);

#endif
