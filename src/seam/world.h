/* The three seams together are everything that a context can see. */
#ifndef WEIR_SEAM_WORLD_H
#define WEIR_SEAM_WORLD_H

#include "record/recorder.h"
#include "seam/clock.h"
#include "seam/nic.h"
#include "seam/oob.h"

struct weir_world {
    struct weir_nic *nic;
    struct weir_oob *oob;
    struct weir_clock *clock;
    struct weir_recorder *recorder;
    /* The last act of freeing a context, or of failing to create one. May be NULL. */
    void (*release)(void *owner);
    void *owner;
};

#endif
