/* A recorded packet, as the Ethernet frame that RoCE v2 would make of it. */
#ifndef WEIR_EXPORT_ROCE_H
#define WEIR_EXPORT_ROCE_H

#include <stddef.h>

#include "nic/packet.h"
#include "trace/trace.h"

enum {
    /* Ethernet, IPv4, UDP, the BTH, the longest of the further headers, a payload and the ICRC. */
    WEIR_LONGEST_FRAME = 14 + 20 + 8 + 12 + 28 + WEIR_MODEL_MAX_MTU + 4,
};

/* Gives the frame's length. */
size_t weir_roce_frame(uint8_t frame[WEIR_LONGEST_FRAME], const struct weir_moment *packet);

#endif
