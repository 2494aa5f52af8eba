/* The clock seam. The transport reads the time once per API call, and sleeps only here. */
#ifndef WEIR_SEAM_CLOCK_H
#define WEIR_SEAM_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

struct weir_sleep {
    uint64_t until;      /* Or WEIR_NEVER. */
    uint64_t idle_since; /* When progress last found something. */
    int nic_fd, oob_fd;  /* What the two seams' `arm` gave. */
    /* Work can appear without a descriptor saying so: a ring write makes no completion, and another
     * thread may take the one that would have woken us. */
    bool unannounced;
};

struct weir_clock {
    uint64_t (*now)(struct weir_clock *clock);
    /* May return early. Unlike every other seam call, it is made without the context's lock. */
    void (*sleep)(struct weir_clock *clock, const struct weir_sleep *sleep);
    /* For this long after finding work, a waiter polls rather than pay for a sleep. */
    uint64_t spin_ns;
};

#endif
