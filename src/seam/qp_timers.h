/* A QP takes its timers as five-bit codes. Settings are in real units; these translate. */
#ifndef WEIR_SEAM_QP_TIMERS_H
#define WEIR_SEAM_QP_TIMERS_H

#include <stdint.h>

/* 4.096 us times 2^code, for codes 1 to 31. Gives the shortest that is at least `ns`. */
static inline uint8_t weir_ack_timeout_code(uint64_t ns)
{
    uint8_t code = 1;
    while (code < 31 && UINT64_C(4096) << code < ns)
        code++;
    return code;
}

/* 10 us, 20, 30, 40, 60, 80, 120 and so on for codes 1 to 31. Code 0 is the longest, 655 ms. */
static inline uint8_t weir_rnr_timer_code(uint64_t ns)
{
    for (uint8_t code = 1; code < 32; code++)
        if ((code > 1 && code % 2 ? UINT64_C(15000) : UINT64_C(10000)) << code / 2 >= ns)
            return code;
    return 0;
}

#endif
